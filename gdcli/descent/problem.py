"""What is to be descended: the expression as it was read, its data and its start."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from gdcli.data.columns import Floats, Integers
from gdcli.descent.objective import DType, Objective, Point, size_of
from gdcli.descent.region import Bound, Region, read_constraints, region_of
from gdcli.descent.start import Start
from gdcli.descent.verdict import Landmark
from gdcli.descent.verdict.landmarks import landmark_near
from gdcli.errors import ExpressionError, UsageError
from gdcli.expression.parser import parse_statement
from gdcli.expression.rounding import stabilise
from gdcli.expression.tidy import tidy_gradient
from gdcli.expression.tree import Node, apply, first_reduction, names_in, symbol

MAX_VARIABLES = 2000  # the verdict needs the eigenvectors of a square matrix of this size
# A slope is as good as 0 if, over the start's own size, it changes the value by this share.
_NO_SLOPE = 1e-13
_NEAR_LOSS = 1e-3  # the share of the loss's scale that a run near a landmark may still be off by


@dataclass(frozen=True)
class Formula:
    """A function of its `variables`; every other name in it is a column of `data`."""

    tree: Node
    variables: list[str]
    data: Mapping[str, Floats] = field(default_factory=dict)
    source: str = ""
    lines: Integers | None = None  # of each row in the source
    region: Region = field(default_factory=Region)

    def within(self, bounds: Sequence[Bound], texts: Sequence[str]) -> Self:
        """A constraint may bring in a variable of its own, though not for a fit."""
        constraints = read_constraints(texts, [*self.variables, *self.data])
        known = {name.casefold() for name in self.variables}  # X beside x is a slip
        added = (n for c in constraints for n in names_in(c.gap) if n.casefold() not in known)
        variables = self.variables if self.data else names_in(self.tree, *map(symbol, added))
        return replace(self, variables=variables, region=region_of(variables, bounds, constraints))

    def objective(self, dtype: DType, maximize: bool) -> Objective:
        tree = apply("neg", self.tree) if maximize else self.tree
        return Objective(tree, self.variables, self.data, dtype)


def read_formula(text: str, start: Start) -> Formula:
    left, tree = parse_statement(text, start.named)
    variables = names_in(tree)
    if left and (left.op != "name" or left.name in variables or not variables):
        hint = "Type only the function to descend. To fit an equation to a table, add --data FILE."
        raise ExpressionError("This is an equation, not a function.", text, text.index("="), hint)
    if reduction := first_reduction(tree):
        message = f"{reduction}(...) runs over the rows of a table."
        raise ExpressionError(message, text, max(text.find(reduction), 0), "Add --data FILE.")
    if not variables:
        raise ExpressionError("There is no variable to descend on.", text, 0, "Try x^2+x-6.")
    return Formula(tree, variables)


class Problem:
    """`objective` is always minimised: to climb, it is the formula negated."""

    def __init__(
        self,
        formula: Formula,
        start: Start,
        seed: int = 0,
        dtype: DType = np.float64,
        maximize: bool = False,
        found: Mapping[str, float] | None = None,
    ) -> None:
        """`found` has starts for variables that `start` leaves open."""
        if len(formula.variables) > MAX_VARIABLES:
            raise UsageError(
                f"The expression has more than the limit of {MAX_VARIABLES:,} variables."
            )
        if not formula.region.is_whole:
            raise UsageError("No optimizer keeps to --bounds or --subject-to yet.")
        self.formula, self.region, self.maximize = formula, formula.region, maximize
        self.objective = formula.objective(dtype, maximize)
        point = start.point(formula.variables, seed, self._has_value)
        self.found: Mapping[str, float] = {}
        if found:
            better = [*map(found.get, formula.variables, point)]
            if self._has_value(better):  # it may not, in float32 or on a row that was not sampled
                point, self.found = better, found
        self.start: Point = np.array(point, dtype).tolist()
        if not all(map(math.isfinite, self.start)):
            raise UsageError("--x0 is too large for float32.")
        # The stop rule and the verdict ask about the same last point.
        self._last_found: tuple[Point, float, Landmark] | None = None

    @cached_property
    def precise(self) -> Objective:
        """In float64, for judging a float32 run."""
        if self.objective.dtype is np.float64:
            return self.objective
        return self.formula.objective(np.float64, self.maximize)

    @cached_property
    def derivatives(self) -> list[Node]:
        return tidy_gradient(stabilise(self.formula.tree), self.formula.variables)

    @property
    def starts_stationary(self) -> bool:
        """Up to rounding, as sin(x) is at pi/2."""
        value, *slopes = self.precise.evaluate(*self.start)
        change = math.hypot(*slopes) * size_of(self.start)
        if not (math.isfinite(value) and change <= _NO_SLOPE * max(1, abs(value))):
            return False
        # The slope that is left is what rounding the start itself would give.
        curvatures = np.nan_to_num(np.abs(self.precise.hessian(self.start)))
        return bool((np.abs(slopes) <= curvatures @ np.spacing(np.abs(self.start))).all())

    def landmark_near(self, point: Point, radius: float) -> Landmark | None:
        if self._last_found and self._last_found[0] == point and self._last_found[1] <= radius:
            return self._last_found[2]
        found = landmark_near(self.precise, point, radius, self.rounding(point))
        if found and self.formula.data and not self._has_a_like_loss(point, found):
            found = None
        self._last_found = (point, radius, found) if found else None
        return found

    def rounding(self, point: Point) -> float:
        """How far the run's own arithmetic may have moved the value."""
        return self.objective.coarseness * self.precise.rounding(point)

    def _has_a_like_loss(self, point: Point, landmark: Landmark) -> bool:
        """Parameters have the data's units, so a distance of 0.001 may be the whole way."""
        scale = max(abs(landmark.value), self.precise.value_without_a_fit) or math.inf
        excess = abs(self.precise.value(point) - landmark.value)
        return excess <= _NEAR_LOSS * scale + self.rounding(point)

    def _has_value(self, point: Point) -> bool:
        return math.isfinite(sum(self.objective.evaluate(*point)))
