"""`--lr auto`: plain descent that finds its own rate each epoch."""

import math
from functools import partial

import numpy as np

from gdcli.descent.gradient_descent import State
from gdcli.descent.optimizers.batches import Batched
from gdcli.descent.optimizers.fixed_rate import Plain
from gdcli.descent.problem.objective import Objective, Point

# Of the fall that the slope promises. Near a half, a step never goes far past the valley's floor.
ENOUGH = 0.45


class LineSearch:
    """Try twice the last rate, and halve it until the value falls enough.

    Rates are powers of two, which are easy to check by hand.
    """

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self._rate = 0.0

    def step(self, point: Point, value: float, gradient: Point) -> tuple[Point, State]:
        rate = first = min(2 * self._rate, 2.0**1000) or self._first_rate(point, gradient)
        following = self._move(point, gradient, rate)
        while rate and not self._accepts(point, following, value, gradient, rate):
            rate /= 2
            following = self._move(point, gradient, rate)
        self._rate = rate
        return following, {"rate": rate, "first_rate": first}

    def _first_rate(self, point: Point, gradient: Point) -> float:
        """Small against both the start and the curvature, so that the run stays in its valley."""
        size = math.hypot(*gradient)
        if not 0 < size < math.inf:
            return 1.0
        direction = np.divide(gradient, size)
        curvature = abs(float(direction @ self._objective.hessian(point) @ direction))
        rate = min(0.1 * max(1, math.hypot(*point)) / size, 2.0**1000)
        return math.ldexp(
            0.5, math.frexp(1 / curvature if 1 < rate * curvature < math.inf else rate)[1]
        )

    def _move(self, point: Point, gradient: Point, rate: float) -> Point:
        return Plain(rate, self._objective.dtype).step(point, 0, gradient)[0]

    def _accepts(
        self, point: Point, following: Point, value: float, gradient: Point, rate: float
    ) -> bool:
        if not all(map(math.isfinite, following)):  # 1/x has a value there, but it is no point
            return False
        reached, size = self._objective.value(following), math.hypot(*gradient)
        if reached == value:  # the fall is lost in rounding, so ask the slope instead
            return bool(np.dot(gradient, self._objective.evaluate(*following)[1:]) >= 0)
        enough = reached <= value - ENOUGH * rate * size * size
        return enough and not self._objective.jumps_a_pole(point, following)


class BatchedLineSearch(LineSearch):
    """Redo a pass over the mini-batches at half the rate until the value on all rows falls."""

    def __init__(self, objective: Objective, size: int, seed: int) -> None:
        super().__init__(objective)
        self._passes = partial(Batched, objective, size=size, random=np.random.default_rng(seed))

    def _move(self, point: Point, gradient: Point, rate: float) -> Point:
        return self._passes(Plain(rate, self._objective.dtype)).step(point, 0, gradient)[0]

    def _accepts(
        self, point: Point, following: Point, value: float, gradient: Point, rate: float
    ) -> bool:
        return self._objective.value(following) <= value
