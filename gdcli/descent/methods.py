"""Put together the optimizer that a run's settings ask for."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from gdcli.descent.directions import (
    BFGS,
    Adagrad,
    Adam,
    AtSearchedRate,
    AtSetRate,
    Direction,
    FletcherReeves,
    Momentum,
    Nesterov,
    RMSProp,
    steepest,
)
from gdcli.descent.gradient_descent import Epoch, Move, Optimizer, descend
from gdcli.descent.newton import AcrossCorners, DampedNewton, Newton
from gdcli.descent.objective import Objective, Point
from gdcli.descent.rates import Schedule, Search
from gdcli.descent.searches import Backtracking, Doubling, ExactSearch, Line, landing
from gdcli.descent.settings import Method, Settings

# Epochs made of many small steps: one for each batch of rows, or one for each variable.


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


_AVERAGING: Mapping[Method, Callable[..., Direction]] = {
    Method.MOMENTUM: Momentum,
    Method.NESTEROV: Nesterov,
    Method.ADAGRAD: Adagrad,
    Method.RMSPROP: RMSProp,
    Method.ADAM: Adam,
}

# Makes a direction into an optimizer, by giving it a way to choose its rate.
Pace = Callable[[Direction], Optimizer]


def make_optimizer(objective: Objective, settings: Settings) -> Optimizer:
    if settings.is_damped_newton:
        return _careful(objective, objective.needs_corner_steps)
    if settings.batch and settings.search:
        return InCheckedBatches(_batches(objective, settings))
    return assemble(objective, settings, partial(_paced, objective, settings))


def assemble(objective: Objective, settings: Settings, pace: Pace) -> Optimizer:
    if settings.optimizer is Method.COORDINATE:
        return ByCoordinates(objective, pace)
    optimizer = pace(_direction(objective, settings))
    return InBatches(_batches(objective, settings), optimizer) if settings.batch else optimizer


def careful_descent(
    objective: Objective, point: Point, steps: int, across_corners: bool = False
) -> Iterator[Epoch]:
    """Steps that only go downhill, for finding out what lies below a point."""
    return descend(objective, _careful(objective, across_corners), point, steps, tolerance=0)


def _careful(objective: Objective, across_corners: bool) -> Optimizer:
    return AcrossCorners(objective) if across_corners else DampedNewton(objective)


def _direction(objective: Objective, settings: Settings) -> Direction:
    match settings.optimizer:
        case Method.GD:
            return steepest
        case Method.NEWTON:
            return Newton(objective)
        case Method.CG:
            return FletcherReeves(objective.dtype)
        case Method.BFGS:
            return BFGS(objective.dtype)
    return _AVERAGING[settings.optimizer](objective.dtype, **settings.all_constants)


def _paced(objective: Objective, settings: Settings, direction: Direction) -> Optimizer:
    if rate := settings.fixed_rate:
        return AtSetRate(objective, direction, lambda _: rate)
    if isinstance(settings.rate, Schedule):
        return AtSetRate(objective, direction, settings.rate.rates())
    if settings.search is Search.BACKTRACK:
        return AtSearchedRate(objective, direction, Backtracking(**settings.all_constants))
    is_exact = settings.search is Search.EXACT
    return AtSearchedRate(objective, direction, ExactSearch() if is_exact else Doubling())


def _batches(objective: Objective, settings: Settings) -> Batches:
    return Batches(objective, settings.batch or objective.rows, settings.seed, settings.shuffle)
