"""What is to be descended: the expression as it was read, its data and its start."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Self, cast

import numpy as np

from gdcli.data.columns import Floats, Integers
from gdcli.descent.given import Bound, Start, points_around, read_constraints, region_of
from gdcli.descent.gradient_descent import Move, NoStepError, step
from gdcli.descent.objective import DUST, DType, Objective, Point, size_of
from gdcli.descent.quadratic import norm
from gdcli.descent.region import Region, Wall, hair
from gdcli.errors import ExpressionError, UsageError
from gdcli.expression.derivative import total
from gdcli.expression.parser import parse_statement
from gdcli.expression.rounding import stabilise
from gdcli.expression.tidy import tidy_gradient
from gdcli.expression.tree import ZERO, Node, apply, names_in, number, symbol

MAX_VARIABLES = 2000  # the verdict needs the eigenvectors of a square matrix of this size
# A slope is as good as 0 if, over the start's own size, it changes the value by this share.
_NO_SLOPE = 1e-13
_FENCE = 10  # how many times steeper than the function a penalty is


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

    def on_rows(self, rows: Integers) -> Self:
        data = {name: values[rows] for name, values in self.data.items()}
        return replace(self, data=data, lines=None if self.lines is None else self.lines[rows])

    def objective(self, dtype: DType, maximize: bool) -> Objective:
        return Objective(-self.tree if maximize else self.tree, self.variables, self.data, dtype)


def read_formula(text: str, start: Start) -> Formula:
    left, tree = parse_statement(text, start.named)
    variables = names_in(tree)
    if left and (left.op != "name" or left.name in variables or not variables):
        hint = "Type only the function to descend. To fit an equation to a table, add --data FILE."
        raise ExpressionError("This is an equation, not a function.", text, text.index("="), hint)
    if reduction := tree.first_reduction:
        message = f"{reduction}(...) runs over the rows of a table."
        raise ExpressionError(message, text, max(text.find(reduction), 0), "Add --data FILE.")
    if not variables:
        raise ExpressionError("There is no variable to descend on.", text, 0, "Try x^2+x-6.")
    return Formula(tree, variables)


@dataclass(frozen=True, eq=False)
class Problem:
    """`objective` is always minimised: to climb, it is the formula negated.

    Every point that a method tries is made by `place`, so none can leave the region.
    """

    formula: Formula
    objective: Objective
    start: Point
    region: Region
    maximize: bool = False
    found: Mapping[str, float] = field(default_factory=dict)  # the part of the start, by a search
    asked_start: Point = ()  # if the run starts elsewhere
    is_replaced: bool = False  # that was a default start of no use, and not just outside

    @property
    def sign(self) -> int:
        """The function as it was typed is this times the objective."""
        return -1 if self.maximize else 1

    @property
    def tree(self) -> Node:
        """The objective's, before anything is done to it for the sake of floats."""
        return -self.formula.tree if self.maximize else self.formula.tree

    def place(
        self, target: Point, held: Collection[Wall] = (), scale: Floats | float = 1.0
    ) -> Point:
        """The nearest allowed point, in the objective's arithmetic. NaNs if none is found."""
        if self.objective.dtype is np.float32:
            target = np.array(target, np.float32).tolist()
        return self.region.project(target, held, scale)

    def free_step(self, point: Point, rate: float, direction: Point) -> Point:
        """The article's step, in the objective's arithmetic. It has yet to be placed."""
        if self.objective.dtype is not np.float32:
            return step(point, rate, direction)
        # One float32 factor makes NumPy round each operation to float32.
        return list(map(float, step(point, cast(float, np.float32(rate)), direction)))

    def move(
        self, point: Point, rate: float, direction: Point, state: object, search: object = None
    ) -> Move:
        if self.region.is_whole and self.objective.dtype is not np.float32:
            return Move(rate, direction, state, search)  # for the article's loop to take
        free = self.free_step(point, rate, direction)
        landing = self.place(free)
        if landing == free or not math.isfinite(sum(free)):
            return Move(rate, direction, state, search, free)
        if math.isnan(sum(landing)):
            raise NoStepError("The step leaves the region, and no way back into it was found.")
        return Move(rate, direction, state, search, landing, beyond=free)

    def has_slope(self, point: Point) -> bool:
        """Whether the value and the gradient are finite."""
        return all(map(math.isfinite, (*point, *self.objective.evaluate(*point))))

    def off_the_sides(self, point: Point) -> Point:
        """A hair inside the box, if the slope has no value on it, as that of √x has none at 0."""
        if self.region.is_whole or self.has_slope(point):
            return point
        ranges = zip(point, self.region.lows, self.region.highs, strict=True)
        return [x + ((x == low) - (x == high)) * hair(x) for x, low, high in ranges]

    def without_dust(self, point: Point) -> tuple[float, ...]:
        """A lasso's zeros as 0, and a point at a side of the box as on it.

        Floats only ever close in on a corner, and leave 1e-17 or 1e-320. A parameter that is tiny
        because its column is huge changes the loss, and so is kept.
        """
        objective, region, swept = self.objective, self.region, list(point)
        corners = [(wall.side.place, wall.side.limit) for wall in region.walls if wall.side]
        if objective.rows and objective.has_corners:
            corners += [(place, 0.0) for place in range(len(point))]
        reach = DUST * size_of(point)
        for place, corner in corners:
            if 0 < abs(swept[place] - corner) < reach:
                value, trial = objective.value(point), [*swept[:place], corner, *swept[place + 1 :]]
                if objective.value(trial) <= value + DUST * abs(value) and region.allows(trial):
                    swept = trial
        return tuple(swept)

    def fenced(self, point: Point) -> "Problem":
        """One without a region, whose minima near `point` are this one's: an exact penalty.

        The function is mirrored in the sides of the box, since it may have no value beyond them.
        """
        objective, region = self.objective, self.region
        if region.is_whole:
            return self
        gradient = objective.evaluate(*point)[1:]
        slope = norm(np.nan_to_num(gradient, posinf=0, neginf=0)) or 1.0
        forces = region.face(point, np.nan_to_num(gradient).tolist()).forces
        terms = [objective.tree]
        for wall in (wall for wall in region.walls if not wall.side):
            force = slope / (norm(np.nan_to_num(wall.normal(point))) or 1)
            weight = number(wall.sign * _FENCE * max(force, abs(forces.get(wall, 0))))
            excess = weight * wall.constraint.gap
            terms.append(apply("abs", excess) if wall.is_equality else apply("max", excess, ZERO))
        ranges = zip(map(symbol, objective.variables), region.lows, region.highs, strict=True)
        tree = total(terms).substituted({x: _mirrored(x, low, high) for x, low, high in ranges})
        fenced = Objective(tree, objective.variables, self.formula.data)
        return Problem(self.formula, fenced, point, Region())

    def unfenced(self, point: Point) -> Point:
        """The allowed point that a point of the `fenced` problem stands for."""
        if self.region.is_whole:
            return point
        inside = np.maximum(point, 2 * np.array(self.region.lows) - point)
        return self.place(np.minimum(inside, 2 * np.array(self.region.highs) - inside).tolist())

    @cached_property
    def precise(self) -> Objective:
        """In float64, for judging a float32 run."""
        if self.objective.dtype is np.float64:
            return self.objective
        return self.formula.objective(np.float64, self.maximize)

    @property
    def in_float64(self) -> "Problem":
        return self if self.precise is self.objective else replace(self, objective=self.precise)

    @cached_property
    def derivatives(self) -> list[Node]:
        return tidy_gradient(stabilise(self.formula.tree), self.formula.variables)

    @cached_property
    def starts_inside(self) -> bool:
        """False if no point of the region was found."""
        return self.region.allows(self.start)

    @cached_property
    def is_proved_empty(self) -> bool:
        from gdcli.descent.lowest.boxes import is_proved_empty

        return is_proved_empty(self.region, self.formula.variables)

    @cached_property
    def starts_stationary(self) -> bool:
        """Up to rounding, as sin(x) is at pi/2. A slope that the walls balance counts as none."""
        value, *gradient = self.precise.evaluate(*self.start)
        if not all(map(math.isfinite, (value, *gradient))):
            return False
        slopes = self.region.face(self.start, gradient).rest
        if not norm(slopes) * size_of(self.start) <= _NO_SLOPE * max(1, abs(value)):
            return False
        # The slope that is left is what rounding the start itself would give.
        curvatures = np.nan_to_num(np.abs(self.precise.hessian(self.start)))
        noise = curvatures @ np.spacing(np.abs(self.start)) + _NO_SLOPE * np.abs(slopes - gradient)
        return bool((np.abs(slopes) <= noise).all())

    def rounding(self, point: Point) -> float:
        """How far the run's own arithmetic may have moved the value."""
        return self.objective.coarseness * self.precise.rounding(point)


def _mirrored(x: Node, low: float, high: float) -> Node:
    """Reflected into its range, as `Problem.unfenced` does it with a number."""
    for pick, limit in (("max", low), ("min", high)):
        if math.isfinite(limit):
            x = apply(pick, x, number(2 * limit) - x)
    # From far out, one image lies beyond the other side.
    return apply("max", x, number(low)) if math.isfinite(high - low) else x


@np.errstate(all="ignore")  # a start may have no value, and the verdict says so
def pose(
    formula: Formula,
    start: Start,
    seed: int = 0,
    dtype: DType = np.float64,
    maximize: bool = False,
    found: Mapping[str, float] | None = None,
) -> Problem:
    """Move the start into the region. `found` has starts for variables that `start` leaves open."""
    if len(formula.variables) > MAX_VARIABLES:
        raise UsageError(f"The expression has more than the limit of {MAX_VARIABLES:,} variables.")
    problem = Problem(formula, formula.objective(dtype, maximize), (), formula.region, maximize)
    point = start.point(formula.variables, seed, lambda p: problem.has_slope(problem.place(p)))
    better = [*map((found or {}).get, formula.variables, point)]
    if found and problem.has_slope(better):  # it may not, in float32 or on a row not sampled
        point, problem = better, replace(problem, found=found)
    point = np.array(point, dtype).tolist()
    if not all(map(math.isfinite, point)):
        raise UsageError("--x0 is too large for float32.")
    if formula.region.allows(point):
        return replace(problem, start=formula.region.clip(point))
    moved = _moved_in(problem, point)
    return replace(problem, start=moved or point, asked_start=point if moved else ())


def _moved_in(problem: Problem, point: Point) -> Point | None:
    """The nearest allowed point. The centre of a circle has none, so others are tried too."""
    region, nearest = problem.region, problem.place(point)
    is_found = region.allows(nearest)
    if is_found and math.isfinite(problem.objective.value(nearest)):
        return nearest
    if not is_found and problem.is_proved_empty:
        return None
    others = filter(region.allows, map(problem.place, points_around(point)))
    first = nearest if is_found else next(others, None)
    return next(filter(problem.has_slope, chain([first], others)), first) if first else None
