"""Most optimizers are two choices that know nothing of each other: a direction, and a rate."""

from collections.abc import Callable
from enum import StrEnum

import numpy as np

from gdcli.descent.gradient_descent import Move
from gdcli.descent.problem.objective import Objective, Point
from gdcli.descent.rates.line import Line, LineSearch, step_as

# From a point and its gradient: the direction to step against, and the figures behind it.
Direction = Callable[[Point, Point], tuple[Point, object]]


class Safeguard(StrEnum):
    """A way in which a step left its method's formula. A state names it as its `safeguard`."""

    DAMPED = "damped"
    TURNED = "turned"
    LINEAR = "linear"
    STAYED = "stayed"
    RESTARTED = "restarted"
    SKIPPED = "skipped"


def steepest(point: Point, gradient: Point) -> tuple[Point, None]:
    """The article's direction, from Cauchy (1847)."""
    return gradient, None


class AtSetRate:
    """The rate is known beforehand, from the epoch's number."""

    def __init__(
        self, objective: Objective, direction: Direction, rate_at: Callable[[int], float]
    ) -> None:
        self._objective, self._direction, self._rate_at = objective, direction, rate_at
        self._rounds = objective.dtype is np.float32

    def choose(self, number: int, point: Point, value: float, gradient: Point) -> Move:
        rate = self._rate_at(number)
        direction, state = self._direction(point, gradient)
        landing = step_as(self._objective, point, rate, direction) if self._rounds else ()
        return Move(rate, direction, state, None, landing)


class AtSearchedRate:
    """The rate is found by trying the function along the direction."""

    def __init__(self, objective: Objective, direction: Direction, search: LineSearch) -> None:
        self._objective, self._direction, self._search = objective, direction, search

    def choose(self, number: int, point: Point, value: float, gradient: Point) -> Move:
        direction, state = self._direction(point, gradient)
        line = Line(self._objective, point, value, gradient, direction)
        rate, search = self._search(line)
        return Move(rate, direction, state, search, line.at(rate))
