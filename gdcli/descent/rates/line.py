"""The line that a step follows, and what a search along it provides."""

import math
from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np

from gdcli.descent.gradient_descent import Move, NoStepError, step
from gdcli.descent.problem.objective import Objective, Point


class Line(NamedTuple):
    objective: Objective
    point: Point
    value: float
    gradient: Point
    direction: Point

    def at(self, rate: float) -> Point:
        return step_as(self.objective, self.point, rate, self.direction)

    @property
    def fall(self) -> float:
        """g·d: how fast the value falls as the rate grows from 0."""
        return sum(g * d for g, d in zip(self.gradient, self.direction, strict=True))

    def require_downhill(self) -> None:
        """Only Newton's direction can fail this. The others restart, or cannot turn uphill."""
        if not all(map(math.isfinite, self.direction)):
            raise NoStepError("The direction has overflowed, so there is no line to search.")
        length = math.hypot(*self.direction)  # g·d itself may underflow
        if length and not np.dot(self.gradient, np.divide(self.direction, length)) > 0:
            fault = "Newton's direction does not lead {}, as the Hessian is not {} definite here."
            raise NoStepError(
                fault.format("downhill", "positive"), fault.format("uphill", "negative")
            )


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
