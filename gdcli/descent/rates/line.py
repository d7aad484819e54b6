"""The line that a step follows, and what a search along it provides."""

from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np

from gdcli.descent.gradient_descent import Move, step
from gdcli.descent.problem.objective import Objective, Point


class Line(NamedTuple):
    objective: Objective
    point: Point
    value: float
    gradient: Point
    direction: Point

    def at(self, rate: float) -> Point:
        return step_as(self.objective, self.point, rate, self.direction)


# Gives the rate to step at, and the figures that show how it was found.
LineSearch = Callable[[Line], tuple[float, object]]


def step_as(objective: Objective, point: Point, rate: float, direction: Point) -> Point:
    """The article's step, in the objective's arithmetic."""
    if objective.dtype is not np.float32:
        return step(point, rate, direction)
    # One float32 factor makes NumPy round each operation to float32.
    return list(map(float, step(point, cast(float, np.float32(rate)), direction)))


def landing(point: Point, move: Move) -> Point:
    return move.landing or step(point, move.rate, move.direction)
