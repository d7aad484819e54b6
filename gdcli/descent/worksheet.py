"""Figures that a run never needs, but that someone checking it by hand writes down.

Given a point in fractions, they come back in fractions.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, partial
from typing import Any, cast

import numpy as np

from gdcli.data.columns import Integers
from gdcli.descent.gradient_descent import Epoch, NoStepError, descend
from gdcli.descent.methods import assemble
from gdcli.descent.objective import DUST, Objective, Point
from gdcli.descent.problem import Problem
from gdcli.descent.rates import ExactSearch, Found, Line, Pace, Search, Timetable, pace_of
from gdcli.descent.run import MAX_TRACED_VARIABLES, Run, Trace
from gdcli.expression.derivative import gradient, plus, times
from gdcli.expression.program import evaluate
from gdcli.expression.rational import (
    NotRationalError,
    as_fraction,
    evaluate_exactly,
    is_readable,
    solve_exactly,
)
from gdcli.expression.rounding import stabilise
from gdcli.expression.tree import Node, number, symbol, walk

# A problem's objective, evaluated in fractions.

_MOST_ROWS = 200

ExactPoint = Sequence[Any]


class RationalObjective:
    """What the textbook optimizers ask of an `Objective`. Raises where a value is no fraction."""

    dtype = object

    def __init__(self, problem: Problem) -> None:
        formula = problem.formula
        self.variables, self.rows = formula.variables, problem.objective.rows
        if self.rows > _MOST_ROWS or len(self.variables) > MAX_TRACED_VARIABLES:
            raise NotRationalError
        self._tree = problem.tree
        self._gradient = gradient(self._tree, self.variables)
        self._data = {
            name: np.array(list(map(as_fraction, values.tolist())), object)
            for name, values in formula.data.items()
        }

    def value(self, point: ExactPoint) -> Any:
        return self.values_of([self._tree], point)[0]

    def evaluate(self, *point: Any) -> list[Any]:
        return self.values_of([self._tree, *self._gradient], point)

    def evaluate_batch(self, point: ExactPoint, rows: Integers) -> list[Any]:
        return self.values_of([self._tree, *self._gradient], point, rows)

    def hessian(self, point: ExactPoint) -> Any:
        return np.array([self.values_of(row, point) for row in self._hessian], object)

    def values_of(
        self, outputs: Sequence[Node], point: ExactPoint, rows: Integers | None = None
    ) -> list[Any]:
        chosen = np.arange(self.rows) if rows is None else rows
        values = {name: column[chosen] for name, column in self._data.items()}
        values |= dict(zip(self.variables, point, strict=True))
        return evaluate_exactly(outputs, values, len(chosen))

    @cached_property
    def _hessian(self) -> list[list[Node]]:
        return [gradient(slope, self.variables) for slope in self._gradient]


# For the working of one step.

_HIGHEST_DEGREE = 12  # of a polynomial worth writing out
_RATE = "α"


def on_rows(problem: Problem, part: Node, point: Point, rows: Sequence[int]) -> list[Any]:
    """The value of a part of the formula on each of these rows."""
    values, chosen = None, np.array(rows)
    if isinstance(point[0], Fraction):
        with suppress(ArithmeticError):
            (values,) = RationalObjective(problem).values_of([part], point, chosen)
    if values is None:
        known = dict(zip(problem.formula.variables, np.array(point, float), strict=True))
        known |= {name: column[chosen] for name, column in problem.formula.data.items()}
        values = evaluate(stabilise(part), known, len(rows))
    return list(np.broadcast_to(values, len(rows)).tolist())


def exact_value(problem: Problem, point: Point) -> Fraction | None:
    with suppress(ArithmeticError):
        if isinstance(point[0], Fraction):
            return Fraction(RationalObjective(problem).values_of([problem.formula.tree], point)[0])
    return None


def line_polynomial(problem: Problem, point: Point, direction: Point) -> list[Any] | None:
    """The objective at x - α d, as coefficients from the constant up, if it is a polynomial."""
    with suppress(ArithmeticError):
        objective = RationalObjective(problem)
        rates = range(_degree(problem.tree, objective.variables) + 1)
        pairs = [(Fraction(x), Fraction(d)) for x, d in zip(point, direction, strict=True)]
        values = [objective.value([x - rate * d for x, d in pairs]) for rate in rates]
        exact = solve_exactly([[rate**power for power in rates] for rate in rates], values)
        return exact if isinstance(point[0], Fraction) else list(map(float, exact))
    return None


def _degree(tree: Node, variables: Sequence[str]) -> int:
    varying = tree.parts_using(variables)
    degrees: dict[Node, int] = {}
    for node in filter(varying.__contains__, walk(tree)):
        parts = [degrees.get(argument, 0) for argument in node.args]
        match node:
            case Node(op="name"):
                degrees[node] = 1
            case Node(op="+" | "-" | "neg" | "mean" | "sum"):
                degrees[node] = max(parts)
            case Node(op="*" | "/") if node.op == "*" or not parts[1]:
                degrees[node] = sum(parts)
            case Node(op="^", args=(_, Node(op="number", value=n))) if n >= 0 and n % 1 == 0:
                degrees[node] = parts[0] * int(n)
            case _:
                raise NotRationalError
    if degrees[tree] > _HIGHEST_DEGREE:
        raise NotRationalError
    return degrees[tree]


def line_formulas(problem: Problem, point: Point, direction: Point, sign: int) -> tuple[Node, Node]:
    """`sign` times the objective at x - α d as a formula of α, and its derivative."""
    places = {
        symbol(name): plus(number(x), times(number(-d), symbol(_RATE)))
        for name, x, d in zip(problem.formula.variables, point, direction, strict=True)
    }
    typed = problem.formula.tree
    along = (typed if sign == problem.sign else -typed).substituted(places)
    return along, gradient(along, [_RATE])[0]


# Take a finished run's steps again in fractions, for as long as they are rational and readable.
#
# The loop and the optimizers are the run's own. Only the kind of number differs.

_MOST_EPOCHS = 100
_GUESSED_DENOMINATOR = 10**5  # for a rate that is known only as a float, and is then checked


@np.errstate(all="ignore")
def exact_epochs(run: Run, trace: Trace) -> list[Epoch]:
    epochs: list[Epoch] = []
    path = trace.path
    with suppress(ArithmeticError, NoStepError):
        for epoch in _replayed(run, trace):
            numbers: list[Any] = [*epoch.point, *epoch.next]
            if not all(isinstance(x, Fraction) and is_readable(x) for x in numbers):
                break
            # A damped step, or a tie that rounding broke, takes the run another way.
            before, after = path[epoch.number - 1 : epoch.number + 1]
            size = math.hypot(*before, *after, *path[0])
            if math.dist(epoch.next, after) > DUST * size:
                break
            epochs.append(epoch._replace(error=_exact_length(epoch)))
    return epochs


def _replayed(run: Run, trace: Trace) -> Iterator[Epoch]:
    if run.settings.optimizer.recipe.is_adaptive:  # their square roots are no fractions
        raise NotRationalError
    region, rates = run.problem.region, trace.rates
    lows, highs = (tuple(map(_exact, ends)) for ends in (region.lows, region.highs))
    objective = cast(Objective, RationalObjective(run.problem))
    region = replace(region, lows=lows, highs=highs)
    problem = replace(run.problem, objective=objective, region=region)
    constants = {name: _exact(value) for name, value in run.settings.all_constants.items()}
    settings = replace(run.settings, constants=constants)

    def new_pace() -> Pace:
        if settings.search is Search.BACKTRACK:
            return pace_of(Search.BACKTRACK, constants)
        if settings.search is Search.EXACT:
            return partial(_exact_rate, run.problem)
        return Timetable(lambda number: _exact(rates.item(number - 1)))

    optimizer, start = assemble(problem, settings, new_pace), [*map(_exact, problem.start)]
    return descend(objective, optimizer, start, min(len(trace), _MOST_EPOCHS), tolerance=0)


def _exact_rate(in_floats: Problem, line: Line) -> Found:
    """A fraction beside the floats' rate at which the slope is exactly 0."""
    if not any(line.direction):
        return _exact(0), Search.EXACT
    point, gradient, direction = ([*map(float, v)] for v in (line.point, *line[-2:]))
    rounded = Line(in_floats, point, float(line.value), gradient, direction)
    near, d = ExactSearch()(rounded)[0], np.array(line.direction, object)
    curvature = d @ line.objective.hessian(line.point) @ d
    on_a_parabola = [line.fall / curvature] if curvature else []
    for rate in (*on_a_parabola, _exact(near).limit_denominator(_GUESSED_DENOMINATOR)):
        slope = d @ line.objective.evaluate(*line.at(rate))[1:]
        if slope == 0 and math.isclose(rate, near, rel_tol=DUST):
            return rate, Search.EXACT
    raise NotRationalError


def _exact_length(epoch: Epoch) -> Any:
    """A step along one axis has a rational length."""
    changes = [b - a for a, b in zip(epoch.point, epoch.next, strict=True) if a != b]
    return abs(sum(changes, _exact(0))) if len(changes) <= 1 else epoch.error


def _exact(number: float) -> Any:
    """The optimizers are annotated for floats, and work alike on fractions."""
    return as_fraction(number) if math.isfinite(number) else number
