"""Gradient descent, as in the article."""

from collections.abc import Callable, Iterator, Mapping
from math import dist, isfinite
from typing import Any, NamedTuple, Protocol

from gdcli.descent.problem.objective import Objective, Point

State = Mapping[str, Any]  # the numbers behind a step: scalars, or one per variable


class Epoch(NamedTuple):
    number: int
    point: Point  # before the step
    value: float
    gradient: Point
    next: Point
    error: float  # the step's length
    state: State


class Optimizer(Protocol):
    def step(self, point: Point, value: float, gradient: Point) -> tuple[Point, State]: ...


def descend(
    objective: Objective,
    optimizer: Optimizer,
    point: Point,
    epochs: int,
    tolerance: float,
    may_stop: Callable[[Epoch], bool] = lambda _: True,
) -> Iterator[Epoch]:
    """Also ends where the function, its gradient or the step stops being finite."""
    for number in range(1, epochs + 1):
        value, *gradient = objective.evaluate(*point)
        if not (isfinite(value) and all(map(isfinite, gradient))):
            return
        following, state = optimizer.step(point, value, gradient)
        error = dist(point, following)
        epoch = Epoch(number, point, value, gradient, following, error, state)
        yield epoch
        if not isfinite(error) or (error < tolerance and may_stop(epoch)):
            return
        point = following
