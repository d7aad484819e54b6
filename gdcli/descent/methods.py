"""The optimizers, one record each, and the settings of one run."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import partial
from typing import NamedTuple, NoReturn, Self

import numpy as np

from gdcli.descent.directions import (
    BFGS,
    Adagrad,
    Adam,
    AlongSides,
    AtSearchedRate,
    AtSetRate,
    Direction,
    FletcherReeves,
    Momentum,
    Nesterov,
    RMSProp,
    steepest,
)
from gdcli.descent.gradient_descent import Epoch, Move, Optimizer, step
from gdcli.descent.newton import Newton, careful
from gdcli.descent.objective import Objective, Point
from gdcli.descent.problem import Problem
from gdcli.descent.rates import (
    Backtracking,
    Constant,
    Doubling,
    ExactSearch,
    Line,
    Rate,
    Schedule,
    Search,
)
from gdcli.descent.region import Region
from gdcli.errors import UsageError, shorten

DEFAULT_EPOCHS = 1000
DEFAULT_TOLERANCE = 1e-4


class Method(StrEnum):
    """The names that `--optimizer` takes."""

    GD = "gd"
    MOMENTUM = "momentum"
    NESTEROV = "nesterov"
    ADAGRAD = "adagrad"
    RMSPROP = "rmsprop"
    ADAM = "adam"
    NEWTON = "newton"
    CG = "cg"
    BFGS = "bfgs"
    COORDINATE = "coordinate"

    @property
    def recipe(self) -> "Recipe":
        return _RECIPES[self]

    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        hints = (hint for start, hint in _OTHER_NAMES.items() if str(value).startswith(start))
        hint = next(hints, f"Choose from {', '.join(cls)}.")
        raise UsageError(f"There is no optimizer '{shorten(str(value))}'.", hint)


_OTHER_NAMES = {
    "sgd": "Stochastic descent is the default, gd, with --data and --batch N.",
    "steepest": "Steepest descent is the default, gd. For its line search, give --lr exact.",
    "conjugate": "Conjugate gradients are cg.",
}


class Recipe(NamedTuple):
    direction: Callable[..., Direction]  # made from the objective and the constants
    # What --lr auto stands for: a rate that solves the article's function, the exact search, or
    # an optimizer that finds steps in its own way.
    auto: "float | Search | Callable[[Problem, Settings], Optimizer]"
    constants: Mapping[str, float] = {}  # PyTorch's, with the customary momentum
    needs_all_rows: bool = False

    @property
    def usual_rate(self) -> float | None:
        """Of those that average past gradients. They need not go downhill, so search no line."""
        return self.auto if isinstance(self.auto, float) else None

    @property
    def is_adaptive(self) -> bool:
        """It divides by the root of past squared gradients, so a step ignores the slope's size."""
        return "eps" in self.constants


def _doubling(problem: Problem, settings: "Settings") -> Optimizer:
    if settings.batch:
        return InCheckedBatches(problem, _batches(problem, settings))
    return AtSearchedRate(problem, steepest, Doubling())


def _damped(problem: Problem, _: "Settings") -> Optimizer:
    return careful(problem, problem.objective.needs_corner_steps)


_RECIPES = {
    Method.GD: Recipe(lambda _: steepest, _doubling),
    Method.MOMENTUM: Recipe(Momentum, 0.05, {"beta": 0.9}),
    Method.NESTEROV: Recipe(Nesterov, 0.05, {"beta": 0.9}),
    Method.ADAGRAD: Recipe(Adagrad, 0.5, {"eps": 1e-10}),
    Method.RMSPROP: Recipe(RMSProp, 0.01, {"beta": 0.99, "eps": 1e-8}),
    Method.ADAM: Recipe(Adam, 0.1, {"beta": 0.9, "beta2": 0.999, "eps": 1e-8}),
    Method.NEWTON: Recipe(Newton, _damped, needs_all_rows=True),
    Method.CG: Recipe(FletcherReeves, Search.EXACT, needs_all_rows=True),
    Method.BFGS: Recipe(BFGS, Search.EXACT, needs_all_rows=True),
    Method.COORDINATE: Recipe(lambda _: steepest, Search.EXACT, needs_all_rows=True),
}
BACKTRACKING = {"first_rate": 1.0, "armijo": 1e-4, "shrink": 0.5}


def default_constants(method: Method, rate: Rate) -> Mapping[str, float]:
    return method.recipe.constants or (BACKTRACKING if rate is Search.BACKTRACK else {})


@dataclass(frozen=True)
class Settings:
    optimizer: Method = Method.GD
    rate: Rate = Search.AUTO
    epochs: int | None = None  # None is the default, under which running out is no answer
    tolerance: float = DEFAULT_TOLERANCE
    constants: Mapping[str, float] = field(default_factory=dict)  # those not left at their defaults
    batch: int | None = None
    seed: int = 0
    shuffle: bool = True
    gtol: float | None = None  # the gradient's length to stop at, in place of the tolerance

    def __post_init__(self) -> None:
        method, searches = self.optimizer, self.rate in (Search.EXACT, Search.BACKTRACK)
        if searches and method.recipe.usual_rate:
            raise UsageError(
                f"--lr {self.rate} needs a direction that leads downhill, and {method}'s may not.",
                "Give a number or a schedule, or another optimizer.",
            )
        if self.batch and method.recipe.needs_all_rows:
            raise UsageError(f"--batch cannot be used with {method}, which needs all the rows.")
        if self.batch and searches:
            raise UsageError(f"--batch cannot be used with --lr {self.rate}, which needs all rows.")
        if not (self.shuffle or self.batch):
            raise UsageError("--no-shuffle has no effect without batches.", "Add --batch N.")

    def check_within(self, region: Region) -> None:
        """A line, or one variable, can follow the sides of a box but no other wall."""
        follows_lines = self.optimizer.recipe.auto is Search.EXACT
        if not region.is_box and (follows_lines or self.rate is Search.EXACT):
            raise UsageError(
                f"{self.optimizer if follows_lines else '--lr exact'} keeps to bounds, "
                "but cannot follow other constraints.",
                "Leave it out, or give --lr a number for projected steps of gd.",
            )

    @property
    def most_epochs(self) -> int:
        return DEFAULT_EPOCHS if self.epochs is None else self.epochs

    @property
    def shortest_step(self) -> float:
        """A shorter one may end the run."""
        return 0 if self.gtol else self.tolerance

    @property
    def all_constants(self) -> dict[str, float]:
        return {**default_constants(self.optimizer, self.rate), **self.constants}

    @property
    def fixed_rate(self) -> float | None:
        """The rate, if it is the same number in every epoch."""
        if isinstance(self.rate, Constant):
            return self.rate.value
        return self.optimizer.recipe.usual_rate if self.rate is Search.AUTO else None

    @property
    def search(self) -> Search | None:
        """How each step is found by trying the function, unless the rate is known beforehand."""
        recipe = self.optimizer.recipe
        if recipe.usual_rate or not isinstance(self.rate, Search):
            return None
        return (
            Search.EXACT if (self.rate, recipe.auto) == (Search.AUTO, Search.EXACT) else self.rate
        )

    @property
    def is_damped_newton(self) -> bool:
        return self.optimizer is Method.NEWTON and self.rate is Search.AUTO

    @property
    def only_descends(self) -> bool:
        """Whether each step is checked to go downhill, so that the rate is never to blame."""
        return self.search is not None

    @property
    def is_the_articles(self) -> bool:
        return self.optimizer is Method.GD and isinstance(self.rate, Constant)

    @property
    def is_plain(self) -> bool:
        """The article's descent on all rows, which loses ground only if its rate is too large."""
        return self.is_the_articles and not self.batch

    def with_rate(self, rate: float) -> Self:
        return replace(self, rate=Constant(rate))

    def automatic(self, optimizer: Method) -> Self:
        """The same limits, for a method that finds its own steps on all rows."""
        return type(self)(optimizer, Search.AUTO, self.epochs, self.tolerance, gtol=self.gtol)


# Makes a direction into an optimizer, by giving it a way to choose its rate.
Pace = Callable[[Direction], Optimizer]


def make_optimizer(problem: Problem, settings: Settings) -> Optimizer:
    if settings.rate is Search.AUTO and callable(own := settings.optimizer.recipe.auto):
        return own(problem, settings)
    return assemble(problem, settings, partial(_paced, problem, settings))


def assemble(problem: Problem, settings: Settings, pace: Pace) -> Optimizer:
    recipe = settings.optimizer.recipe
    if settings.optimizer is Method.COORDINATE:
        return ByCoordinates(problem.objective, pace)
    constants = settings.all_constants if recipe.constants else {}
    direction = recipe.direction(problem.objective, **constants)
    if settings.search and recipe.needs_all_rows and not problem.region.is_whole:
        direction = AlongSides(problem.region, direction)
    optimizer = pace(direction)
    return InBatches(_batches(problem, settings), optimizer) if settings.batch else optimizer


def _paced(problem: Problem, settings: Settings, direction: Direction) -> Optimizer:
    if rate := settings.fixed_rate:
        return AtSetRate(problem, direction, lambda _: rate)
    if isinstance(settings.rate, Schedule):
        return AtSetRate(problem, direction, settings.rate.rates())
    if settings.search is Search.BACKTRACK:
        return AtSearchedRate(problem, direction, Backtracking(**settings.all_constants))
    return AtSearchedRate(problem, direction, ExactSearch())


def _batches(problem: Problem, settings: Settings) -> "Batches":
    assert settings.batch
    return Batches(problem.objective, settings.batch, settings.seed, settings.shuffle)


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
            last = _small_step(optimizer, number, count, point, value, gradient)
            point = last.next
            if count <= KEPT_STEPS:
                steps.append(last)
                batches.append(rows[:KEPT_ROWS].tolist())
        return Move(last.move.rate, (), Sweep(steps, batches), landing=point)


class InBatches:
    def __init__(self, batches: Batches, optimizer: Optimizer) -> None:
        self._batches, self._optimizer = batches, optimizer

    def choose(self, number: int, point: Point, value: float, gradient: Point) -> Move:
        return self._batches.take_pass(self._optimizer, number, point)


class InCheckedBatches:
    """`--lr auto`: redo a pass at half the rate until the value on all rows falls."""

    def __init__(self, problem: Problem, batches: Batches) -> None:
        self._problem, self._batches, self._rates = problem, batches, Doubling()

    def choose(self, number: int, point: Point, value: float, gradient: Point) -> Move:
        objective = self._batches.objective
        passes: list[Move] = []

        def lowers_the_value(rate: float) -> bool:
            plain = AtSetRate(self._problem, steepest, lambda _: rate)
            passes.append(self._batches.take_pass(plain, number, point))
            return objective.value(passes[-1].landing) <= value

        line = Line(self._problem, point, value, gradient, gradient)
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
            last = _small_step(optimizer, number, count, point, value, gradient)
            point, move = last.next, last.move
            if count <= KEPT_STEPS:
                steps.append(last)
        rate = move.rate if move.search is None or len(point) == 1 else math.nan
        return Move(rate, (), Sweep(steps), landing=point)


def _axis(variable: int, point: Point, gradient: Point) -> tuple[Point, None]:
    return [slope if place == variable else 0 for place, slope in enumerate(gradient)], None


def _small_step(
    optimizer: Optimizer, number: int, count: int, point: Point, value: float, gradient: Point
) -> Epoch:
    move = optimizer.choose(number, point, value, gradient)
    following = move.landing or step(point, move.rate, move.direction)
    return Epoch(count, point, value, gradient, following, math.dist(point, following), move)
