"""Gradient descent, as in the article: step against the slope until the steps become short.

Every method runs through this loop. The article's method uses the gradient itself, and one rate.
The others choose another direction (`directions.py`), or a new rate each epoch (`rates.py`).
The derivative comes from `expression/derivative.py`.
"""

from collections.abc import Callable, Iterator
from math import dist, isfinite
from typing import NamedTuple, Protocol

from gdcli.descent.objective import Objective, Point


def step(point: Point, rate: float, gradient: Point) -> Point:
    """x[i+1] = x[i] - α · df/dx, for each variable."""
    return [x - rate * gradient[variable] for variable, x in enumerate(point)]


def descend(
    objective: Objective,
    optimizer: "Optimizer",
    point: Point,
    epochs: int,
    tolerance: float,
    may_stop: Callable[["Epoch"], bool] = lambda _: True,
) -> Iterator["Epoch"]:
    """Yield each epoch. It also ends where the function, its gradient or the step is not finite."""
    for number in range(1, epochs + 1):
        # y(x) and df/dx
        value, *gradient = objective.evaluate(*point)
        if not (isfinite(value) and all(map(isfinite, gradient))):
            return

        # x[i+1] = x[i] - α · df/dx, unless the optimizer has had to try where it lands
        move = optimizer.choose(number, point, value, gradient)
        following = move.landing or step(point, move.rate, move.direction)

        # error = |x[i+1] - x[i]|
        error = dist(point, following)
        epoch = Epoch(number, point, value, gradient, following, error, move)
        yield epoch

        # In the article a short step always ends the run. For other methods, see `run.py`.
        if not isfinite(error) or (error < tolerance and may_stop(epoch)):
            return
        point = following


class Epoch(NamedTuple):
    number: int
    point: Point  # before the step
    value: float
    gradient: Point
    next: Point
    error: float  # the step's length
    move: "Move"


class Move(NamedTuple):
    """A step as it was chosen, with the figures that explain it."""

    rate: float
    direction: Point  # to step against
    state: object = None  # the optimizer's own figures, such as Adam's two means
    search: object = None  # how the rate was found, if it was searched for
    landing: Point = ()  # given by one that was tried, projected or rounded, or is made of many
    beyond: Point = ()  # where it would have landed, had it not been projected onto the region


class Optimizer(Protocol):
    def choose(self, number: int, point: Point, value: float, gradient: Point) -> Move:
        """Raises `NoStepError` where the method has no step to take."""


class NoStepError(Exception):
    """Its message is a sentence that names the cause."""
