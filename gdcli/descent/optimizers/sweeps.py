"""Epochs made of many small steps: one for each batch of rows, or one for each variable."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from gdcli.descent.gradient_descent import Epoch, Move, Optimizer
from gdcli.descent.optimizers.stepping import AtSetRate, Direction, steepest
from gdcli.descent.problem.objective import Objective, Point
from gdcli.descent.rates.doubling import Doubling
from gdcli.descent.rates.line import Line, landing

KEPT_STEPS = 12  # of an epoch, for the working
KEPT_ROWS = 20  # of a batch


class Sweep(NamedTuple):
    steps: Sequence[Epoch]  # the first few, numbered within the epoch
    rows: Sequence[Sequence[int]] = ()  # the first few of each of their batches


class Batches:
    """Robbins and Monro (1951), "A stochastic approximation method"."""

    def __init__(self, objective: Objective, size: int, seed: int, shuffle: bool) -> None:
        self.objective, self._size = objective, size
        self._order = np.random.default_rng(seed).permutation if shuffle else np.arange

    def take_pass(self, optimizer: Optimizer, number: int, point: Point) -> Move:
        order, steps, batches = self._order(self.objective.rows), [], []
        for count, first in enumerate(range(0, len(order), self._size), 1):
            rows = order[first : first + self._size]
            value, *gradient = self.objective.evaluate_batch(point, rows)
            move = optimizer.choose(number, point, value, gradient)
            before, point = point, landing(point, move)
            if count <= KEPT_STEPS:
                steps.append(_small_step(count, before, value, gradient, point, move))
                batches.append(rows[:KEPT_ROWS].tolist())
        return Move(move.rate, (), Sweep(steps, batches), landing=point)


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


class ByCoordinates:
    """Cyclic coordinate descent: each variable in turn, from where the one before it left off.

    Wright (2015), "Coordinate descent algorithms".
    """

    def __init__(self, objective: Objective, along: Callable[[Direction], Optimizer]) -> None:
        self._objective = objective
        self._axes = [along(partial(_axis, n)) for n in range(len(objective.variables))]

    def choose(self, number: int, point: Point, value: float, gradient: Point) -> Move:
        steps = []
        for count, optimizer in enumerate(self._axes, 1):
            if count > 1:
                value, *gradient = self._objective.evaluate(*point)
                if not all(map(math.isfinite, (value, *gradient))):
                    break
            move = optimizer.choose(number, point, value, gradient)
            before, point = point, landing(point, move)
            if count <= KEPT_STEPS:
                steps.append(_small_step(count, before, value, gradient, point, move))
        has_one_rate = move.search is None or len(point) == 1
        return Move(move.rate if has_one_rate else math.nan, (), Sweep(steps), landing=point)


def _axis(variable: int, point: Point, gradient: Point) -> tuple[Point, None]:
    return [slope if place == variable else 0 for place, slope in enumerate(gradient)], None


def _small_step(
    count: int, point: Point, value: float, gradient: Point, following: Point, move: Move
) -> Epoch:
    return Epoch(count, point, value, gradient, following, math.dist(point, following), move)
