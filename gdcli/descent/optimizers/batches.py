"""Mini-batches: an epoch is one pass over the rows, with a step for each batch.

Robbins and Monro (1951), "A stochastic approximation method".
"""

import numpy as np

from gdcli.descent.gradient_descent import Move, Optimizer
from gdcli.descent.optimizers.stepping import AtSetRate, steepest
from gdcli.descent.problem.objective import Objective, Point
from gdcli.descent.rates.doubling import Doubling
from gdcli.descent.rates.line import Line, landing


class Batches:
    """Takes the passes, each in a new order."""

    def __init__(self, objective: Objective, size: int, seed: int) -> None:
        self.objective, self._size = objective, size
        self._random = np.random.default_rng(seed)

    def take_pass(self, optimizer: Optimizer, number: int, point: Point) -> Move:
        order = self._random.permutation(self.objective.rows)
        for first in range(0, len(order), self._size):
            rows = order[first : first + self._size]
            value, *gradient = self.objective.evaluate_batch(point, rows)
            move = optimizer.choose(number, point, value, gradient)
            point = landing(point, move)
        return Move(move.rate, (), landing=point)


class InBatches:
    def __init__(self, batches: Batches, optimizer: Optimizer) -> None:
        self._batches, self._optimizer = batches, optimizer

    def choose(self, number: int, point: Point, value: float, gradient: Point) -> Move:
        return self._batches.take_pass(self._optimizer, number, point)


class InCheckedBatches:
    """`--lr auto`: redo a pass at half the rate until the value on all rows falls."""

    def __init__(self, batches: Batches) -> None:
        self._batches, self._rates = batches, Doubling()

    def choose(self, number: int, point: Point, value: float, gradient: Point) -> Move:
        objective = self._batches.objective
        passes: list[Move] = []

        def lowers_the_value(rate: float) -> bool:
            plain = AtSetRate(objective, steepest, lambda _: rate)
            passes.append(self._batches.take_pass(plain, number, point))
            return objective.value(passes[-1].landing) <= value

        line = Line(objective, point, value, gradient, gradient)
        _, search = self._rates.search(line, lowers_the_value)
        return passes[-1]._replace(search=search)
