"""Mini-batches: an epoch is one shuffled pass, with a step for each batch."""

import numpy as np

from gdcli.descent.gradient_descent import Optimizer, State
from gdcli.descent.problem.objective import Objective, Point


class Batched:
    def __init__(
        self, objective: Objective, inner: Optimizer, size: int, random: np.random.Generator
    ) -> None:
        self._objective, self._inner, self._size, self._random = objective, inner, size, random

    def step(self, point: Point, value: float, gradient: Point) -> tuple[Point, State]:
        rows = self._random.permutation(self._objective.rows)
        for start in range(0, len(rows), self._size):
            value, *gradient = self._objective.evaluate_batch(
                point, rows[start : start + self._size]
            )
            point, state = self._inner.step(point, value, gradient)
        return point, {"rate": state["rate"]}
