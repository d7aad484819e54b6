"""What is to be descended: the expression as it was read, its data and its start."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gdcli.data.columns import Floats, Integers
from gdcli.descent.least_squares import (
    FitQuality,
    LeastSquares,
    Loss,
    assess_probabilities,
    log_loss_of_a_row,
)
from gdcli.descent.objective import DType, Objective, Point, size_of
from gdcli.descent.start import Start
from gdcli.descent.verdict.landmarks import landmark_near
from gdcli.descent.verdict.verdict import Landmark
from gdcli.errors import DataError, ExpressionError, UsageError, listing
from gdcli.expression.parser import parse_statement
from gdcli.expression.program import evaluate
from gdcli.expression.rounding import stabilise
from gdcli.expression.tidy import tidy_gradient
from gdcli.expression.tree import Node, apply, first_reduction, names_in

if TYPE_CHECKING:
    from gdcli.data.schema import Schema


# `--standardize`: give each column on the right a mean of 0 and a standard deviation of 1.


class MeanAndSd(NamedTuple):
    mean: float
    sd: float  # with n as the divisor

    def apply(self, values: Floats) -> Floats:
        return (values - self.mean) / self.sd


@np.errstate(over="ignore", invalid="ignore")
def standardized(formula: "Formula") -> "Formula":
    if not formula.equation:
        raise UsageError(
            "--standardize needs an equation, whose right side shows the columns to scale.",
            'Type one such as "y = m*x + b". For logistic regression, add --loss log.',
        )
    observed, modelled = formula.equation.observed, formula.equation.modelled
    columns = [name for name in names_in(modelled) if name in formula.data]
    if shared := [name for name in names_in(observed) if name in columns]:
        raise UsageError(f"--standardize cannot scale {listing(shared)}, which is on both sides.")
    data, scaling = dict(formula.data), {}
    for name in columns:
        scale = MeanAndSd(float(data[name].mean()), float(data[name].std()))
        if data[name].min() == data[name].max() or not 0 < scale.sd < math.inf:
            fault = "has the same value in every row" if scale.sd < math.inf else "is too large"
            raise DataError(f"{formula.source}: '{name}' {fault}, so it cannot be standardized.")
        data[name], scaling[name] = scale.apply(data[name]), scale
    return replace(formula, data=data, scaling=scaling)


MAX_VARIABLES = 2000  # the verdict needs the eigenvectors of a square matrix of this size
# A slope is as good as 0 if, over the start's own size, it changes the value by this share.
_NO_SLOPE = 1e-13
# A fit this close to the best one is as good for every purpose.
_NEAR_STANDARD_ERRORS = 0.1
_NEAR_R_SQUARED = 0.9999  # where the best fit is perfect, and has no standard errors
_NEAR_LOSS = 1e-3  # the share of the loss's scale that a run near a landmark may still be off by


class Equation(NamedTuple):
    observed: Node  # the side without parameters, if there is one
    modelled: Node

    @property
    def residual(self) -> Node:
        return apply("-", self.modelled, self.observed)


@dataclass(frozen=True)
class Formula:
    """A function of its `variables`; every other name in it is a column of `data`."""

    tree: Node
    variables: list[str]
    data: Mapping[str, Floats] = field(default_factory=dict)
    equation: Equation | None = None
    source: str = ""
    lines: Integers | None = None  # of each row in the source
    scaling: Mapping[str, MeanAndSd] = field(default_factory=dict)  # already applied to `data`
    loss: Loss = Loss.SQUARED  # of the equation
    schema: "Schema | None" = None  # how the equation's columns were read, for a saved fit

    @property
    def predicts_data(self) -> bool:
        """Whether it is an equation with no parameter on its observed side."""
        if self.equation is None:
            return False
        return self.data.keys() >= {*names_in(self.equation.observed)}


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
        if maximize and formula.equation:
            raise UsageError(
                "--maximize cannot be used to fit an equation: its error has no maximum."
            )
        self.formula, self.maximize = formula, maximize
        self.objective = self._objective(dtype)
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
        return self.objective if self.objective.dtype is np.float64 else self._objective(np.float64)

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

    def fit_quality(self, point: Point, at_minimum: bool) -> FitQuality | None:
        formula, objective = self.formula, self.precise
        if not formula.equation:
            return None
        side = formula.equation.observed
        observed = evaluate(side, formula.data, objective.rows) if formula.predicts_data else None
        if isinstance(objective, LeastSquares):
            return objective.quality(point, observed, at_minimum)
        values = dict(zip(formula.variables, map(np.float64, point), strict=True)) | objective.data
        chances = evaluate(stabilise(formula.equation.modelled), values, objective.rows)
        model = objective.quadratic(point) if at_minimum else None
        return assess_probabilities(formula.variables, chances, np.asarray(observed), model)

    def fits_as_well(self, point: Point, minimum: Point) -> bool:
        """Whether an equation's parameters differ from the best by less than the data can tell."""
        best, fit = self.fit_quality(minimum, True), self.fit_quality(point, False)
        if not (best and fit):
            return False
        if self.precise.clean_value(minimum) == 0:
            return fit.r_squared >= _NEAR_R_SQUARED
        errors = np.sqrt(np.diagonal(best.covariance))
        return bool((np.abs(np.subtract(point, minimum)) <= _NEAR_STANDARD_ERRORS * errors).all())

    def _has_a_like_loss(self, point: Point, landmark: Landmark) -> bool:
        """Parameters have the data's units, so a distance of 0.001 may be the whole way."""
        scale = max(abs(landmark.value), self._loss_without_a_fit) or math.inf
        excess = abs(self.precise.value(point) - landmark.value)
        return excess <= _NEAR_LOSS * scale + self.rounding(point)

    @cached_property
    def _loss_without_a_fit(self) -> float:
        """That of always guessing the mean, or else with every parameter at 0."""
        formula = self.formula
        if formula.equation and formula.predicts_data:
            observed = evaluate(formula.equation.observed, formula.data, self.precise.rows)
            if np.ptp(observed):
                return float(np.var(observed))
        loss = self.precise.value([0.0] * len(formula.variables))
        return abs(loss) if math.isfinite(loss) else 0.0

    def _has_value(self, point: Point) -> bool:
        return math.isfinite(sum(self.objective.evaluate(*point)))

    def _objective(self, dtype: DType) -> Objective:
        formula = self.formula
        if formula.equation and formula.loss is Loss.LOG:
            tree = apply("mean", log_loss_of_a_row(*formula.equation))
            return Objective(tree, formula.variables, formula.data, dtype)
        if formula.equation:
            return LeastSquares(formula.equation.residual, formula.variables, formula.data, dtype)
        tree = apply("neg", formula.tree) if self.maximize else formula.tree
        return Objective(tree, formula.variables, formula.data, dtype)
