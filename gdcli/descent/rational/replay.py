"""Take a finished run's steps again in fractions, for as long as they are rational and readable.

The loop and the optimizers are the run's own. Only the kind of number differs.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any, cast

import numpy as np

from gdcli.descent.gradient_descent import Epoch, NoStepError, Optimizer, descend
from gdcli.descent.optimizers.assembly import assemble
from gdcli.descent.optimizers.stepping import AtSearchedRate, AtSetRate, Direction
from gdcli.descent.problem.objective import Objective
from gdcli.descent.rates.backtracking import Backtracking
from gdcli.descent.rates.exact import ExactSearch, SlopeVanishes
from gdcli.descent.rates.kinds import Search
from gdcli.descent.rates.line import Line
from gdcli.descent.rational.arithmetic import NotRationalError, as_fraction, is_readable
from gdcli.descent.rational.function import RationalObjective
from gdcli.descent.run import FinishedRun, negated
from gdcli.descent.settings import ADAPTIVE
from gdcli.descent.trace import Trace

MOST_EPOCHS = 100
_AGREEMENT = 1e-9  # with the floats, as a share of the point's size
_GUESSED_DENOMINATOR = 10**5  # for a rate that is known only as a float, and is then checked


@np.errstate(all="ignore")
def exact_epochs(run: FinishedRun, trace: Trace) -> list[Epoch]:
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
            if math.dist(epoch.next, after) > _AGREEMENT * size:
                break
            epoch = epoch._replace(error=_exact_length(epoch))
            epochs.append(negated(epoch) if run.problem.maximize else epoch)
    return epochs


def _replayed(run: FinishedRun, trace: Trace) -> Iterator[Epoch]:
    if run.settings.optimizer in ADAPTIVE:  # their square roots are no fractions
        raise NotRationalError
    objective, rates = cast(Objective, RationalObjective(run.problem)), trace.rates
    constants = {name: _exact(value) for name, value in run.settings.all_constants.items()}
    settings = replace(run.settings, constants=constants)

    def pace(direction: Direction) -> Optimizer:
        if settings.search is Search.BACKTRACK:
            return AtSearchedRate(objective, direction, Backtracking(**constants))
        if settings.search is Search.EXACT:
            return AtSearchedRate(objective, direction, lambda line: _exact_rate(run, line))
        return AtSetRate(objective, direction, lambda number: _exact(rates.item(number - 1)))

    start = list(map(_exact, run.problem.start))
    optimizer = assemble(objective, settings, pace)
    return descend(objective, optimizer, start, min(len(trace), MOST_EPOCHS), tolerance=0)


def _exact_rate(run: FinishedRun, line: Line) -> tuple[Any, SlopeVanishes]:
    """A fraction beside the floats' rate at which the slope is exactly 0."""
    if not any(line.direction):
        return Fraction(0), SlopeVanishes()
    point, gradient, direction = ([*map(float, v)] for v in (line.point, *line[-2:]))
    near, _ = ExactSearch()(
        Line(run.problem.objective, point, float(line.value), gradient, direction)
    )
    d = np.array(line.direction, object)
    curvature = d @ line.objective.hessian(line.point) @ d
    on_a_parabola = [line.fall / curvature] if curvature else []
    for rate in (*on_a_parabola, _exact(near).limit_denominator(_GUESSED_DENOMINATOR)):
        slope = d @ line.objective.evaluate(*line.at(rate))[1:]
        if slope == 0 and math.isclose(rate, near, rel_tol=_AGREEMENT):
            return rate, SlopeVanishes()
    raise NotRationalError


def _exact_length(epoch: Epoch) -> Any:
    """A step along one axis has a rational length."""
    changes = [b - a for a, b in zip(epoch.point, epoch.next, strict=True) if a != b]
    return abs(sum(changes, _exact(0))) if len(changes) <= 1 else epoch.error


def _exact(number: float) -> Any:
    """The optimizers are annotated for floats, and work alike on fractions."""
    return as_fraction(number)
