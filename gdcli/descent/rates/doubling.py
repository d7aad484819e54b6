"""`--lr auto` for plain descent: try twice the last rate, and halve it until f falls enough.

Rates are powers of two, which are easy to check by hand.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gdcli.descent.problem.objective import Point, size_of
from gdcli.descent.rates.line import Line

# Of the fall that the slope promises. Near a half, a step never goes far past the valley's floor.
_ENOUGH = 0.45
_LARGEST_RATE = 2.0**1000  # doubling it does not overflow
_FIRST_STEP = 0.1  # as a share of the start's size


class Halving(NamedTuple):
    first_rate: float


class Doubling:
    def __init__(self) -> None:
        self._rate = 0.0

    def __call__(self, line: Line) -> tuple[float, Halving]:
        return self.search(line, lambda rate: _falls_enough(line, rate))

    def search(self, line: Line, accepts: Callable[[float], bool]) -> tuple[float, Halving]:
        rate = first = min(2 * self._rate, _LARGEST_RATE) or _first_rate(line)
        while not accepts(rate) and rate:
            rate /= 2
        self._rate = rate
        return rate, Halving(first)


def _first_rate(line: Line) -> float:
    """Small against both the start and the curvature, so that the run stays in its valley."""
    size = math.hypot(*line.gradient)
    if not 0 < size < math.inf:
        return 1.0
    unit = np.divide(line.gradient, size)
    curvature = abs(float(unit @ line.objective.hessian(line.point) @ unit))
    rate = min(_FIRST_STEP * size_of(line.point) / size, _LARGEST_RATE)
    return _power_of_two_below(1 / curvature if 1 < rate * curvature < math.inf else rate)


def _power_of_two_below(number: float) -> float:
    return math.ldexp(0.5, math.frexp(number)[1])


def _falls_enough(line: Line, rate: float) -> bool:
    objective, following = line.objective, line.at(rate)
    if not all(map(math.isfinite, following)):  # 1/x has a value at infinity, but that is no point
        return False
    reached, size = objective.value(following), math.hypot(*line.gradient)
    if reached == line.value:  # the fall is lost in rounding, so ask the slope instead
        slopes: Point = objective.evaluate(*following)[1:]
        return bool(np.dot(line.gradient, slopes) >= 0)
    enough = reached <= line.value - _ENOUGH * rate * size * size
    return enough and not objective.jumps_a_pole(line.point, following)
