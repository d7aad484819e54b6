"""The optimizers: a recipe for each, the settings of one run, and how they are put together."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from typing import Any, NamedTuple, NoReturn

import numpy as np

from gdcli.descent import directions
from gdcli.descent.careful import careful
from gdcli.descent.directions import Direction, along_sides, averaging, steepest
from gdcli.descent.gradient_descent import Epoch, Move, Optimizer, step
from gdcli.descent.objective import Point
from gdcli.descent.problem import Problem
from gdcli.descent.rates import Constant, Doubling, Line, Pace, Rate, Search, Timetable, pace_of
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
    auto: Rate  # what --lr auto stands for. A number is one that solves the article's function
    constants: Mapping[str, float] = {}  # PyTorch's, with the customary momentum
    needs_all_rows: bool = False

    @property
    def usual_rate(self) -> float | None:
        """Of those that average past gradients. They need not go downhill, so search no line."""
        return self.auto.value if isinstance(self.auto, Constant) else None

    @property
    def is_adaptive(self) -> bool:
        """It divides by the root of past squared gradients, so a step ignores the slope's size."""
        return "eps" in self.constants


def _averaged(rule: Callable[..., Any], rate: float, **constants: float) -> Recipe:
    return Recipe(partial(averaging, rule), Constant(rate), constants)


_RECIPES = {
    Method.GD: Recipe(lambda _: steepest, Search.AUTO),
    Method.MOMENTUM: _averaged(directions.momentum, 0.05, beta=0.9),
    Method.NESTEROV: _averaged(directions.nesterov, 0.05, beta=0.9),
    Method.ADAGRAD: _averaged(directions.adagrad, 0.5, eps=1e-10),
    Method.RMSPROP: _averaged(directions.rmsprop, 0.01, beta=0.99, eps=1e-8),
    Method.ADAM: _averaged(directions.adam, 0.1, beta=0.9, beta2=0.999, eps=1e-8),
    Method.NEWTON: Recipe(directions.Newton, Search.AUTO, needs_all_rows=True),
    Method.CG: Recipe(directions.FletcherReeves, Search.EXACT, needs_all_rows=True),
    Method.BFGS: Recipe(directions.BFGS, Search.EXACT, needs_all_rows=True),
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
    def meant_rate(self) -> Rate:
        """With auto replaced by what it stands for."""
        return self.optimizer.recipe.auto if self.rate is Search.AUTO else self.rate

    @property
    def fixed_rate(self) -> float | None:
        """The rate, if it is the same number in every epoch."""
        return rate.value if isinstance(rate := self.meant_rate, Constant) else None

    @property
    def search(self) -> Search | None:
        """How each step is found by trying the function, unless the rate is known beforehand."""
        return rate if isinstance(rate := self.meant_rate, Search) else None

    @property
    def only_descends(self) -> bool:
        """Whether each step is checked to go downhill, so that the rate is never to blame."""
        return self.search is not None

    @property
    def is_damped_newton(self) -> bool:
        return self.optimizer is Method.NEWTON and self.rate is Search.AUTO

    @property
    def is_the_articles(self) -> bool:
        return self.optimizer is Method.GD and isinstance(self.rate, Constant)

    @property
    def is_plain(self) -> bool:
        """The article's descent on all rows, which loses ground only if its rate is too large."""
        return self.is_the_articles and not self.batch


def make_optimizer(problem: Problem, settings: Settings) -> Optimizer:
    if settings.is_damped_newton:
        return careful(problem, problem.objective.needs_corner_steps)
    if settings.batch and settings.search:
        return InCheckedBatches(Stepper(problem, steepest, 0), settings)
    return assemble(problem, settings, lambda: pace_of(settings.meant_rate, settings.all_constants))


def assemble(problem: Problem, settings: Settings, new_pace: Callable[[], Pace]) -> Optimizer:
    """A method as the books have it, at a pace that may remember its last rate."""
    recipe = settings.optimizer.recipe
    if settings.optimizer is Method.COORDINATE:
        axes = (partial(_axis, place) for place in range(len(problem.start)))
        return ByCoordinates([Stepper(problem, axis, new_pace()) for axis in axes])
    constants = settings.all_constants if recipe.constants else {}
    direction = recipe.direction(problem.objective, **constants)
    if settings.search and recipe.needs_all_rows and not problem.region.is_whole:
        direction = along_sides(problem.region, direction)
    stepper = Stepper(problem, direction, new_pace())
    return InBatches(stepper, settings) if settings.batch else stepper


@dataclass
class Stepper:
    """Most optimizers are two choices that know nothing of each other: a direction, and a rate."""

    problem: Problem
    direction: Direction
    pace: Pace

    def choose(self, number: int, point: Point, value: float, gradient: Point) -> Move:
        pace = self.pace.rate_at(number) if isinstance(self.pace, Timetable) else self.pace
        direction, state = self.direction(point, gradient)
        if not callable(pace):
            return self.problem.move(point, pace, direction, state)
        rate, search = pace(Line(self.problem, point, value, gradient, direction))
        return self.problem.move(point, rate, direction, state, search)


# Epochs made of many small steps: one for each batch of rows, or one for each variable.

KEPT_STEPS = 12  # of an epoch, for the working
KEPT_ROWS = 20  # of a batch


class Sweep(NamedTuple):
    steps: Sequence[Epoch]  # the first few, numbered within the epoch
    rows: Sequence[Sequence[int]] = ()  # the first few of each of their batches


class InBatches:
    """Robbins and Monro (1951), "A stochastic approximation method"."""

    def __init__(self, stepper: Stepper, settings: Settings) -> None:
        self._stepper, self._objective = stepper, stepper.problem.objective
        self._size = settings.batch or self._objective.rows
        shuffled = np.random.default_rng(settings.seed).permutation
        self._order = shuffled if settings.shuffle else np.arange

    def choose(self, number: int, point: Point, value: float, gradient: Point) -> Move:
        order, steps, batches = self._order(self._objective.rows), [], []
        for count, first in enumerate(range(0, len(order), self._size), 1):
            rows = order[first : first + self._size]
            value, *gradient = self._objective.evaluate_batch(point, rows)
            last = _small_step(self._stepper, number, count, point, value, gradient)
            point = last.next
            if count <= KEPT_STEPS:
                steps.append(last)
                batches.append(rows[:KEPT_ROWS].tolist())
        return Move(last.move.rate, (), Sweep(steps, batches), landing=point)


class InCheckedBatches:
    """`--lr auto`: redo a pass at half the rate until the value on all rows falls."""

    def __init__(self, stepper: Stepper, settings: Settings) -> None:
        self._stepper = stepper
        self._batches, self._rates = InBatches(stepper, settings), Doubling()

    def choose(self, number: int, point: Point, value: float, gradient: Point) -> Move:
        line = Line(self._stepper.problem, point, value, gradient, gradient)
        passes: list[Move] = []

        def lowers_the_value(line: Line, rate: float) -> bool:
            self._stepper.pace = rate
            passes.append(self._batches.choose(number, point, value, gradient))
            return line.objective.value(passes[-1].landing) <= value

        _, search = self._rates(line, lowers_the_value)
        return passes[-1]._replace(search=search)


@dataclass
class ByCoordinates:
    """Cyclic coordinate descent: each variable in turn, from where the one before it left off.

    Wright (2015), "Coordinate descent algorithms".
    """

    axes: Sequence[Stepper]

    def choose(self, number: int, point: Point, value: float, gradient: Point) -> Move:
        steps = []
        for count, stepper in enumerate(self.axes, 1):
            if count > 1:
                value, *gradient = stepper.problem.objective.evaluate(*point)
                if not all(map(math.isfinite, (value, *gradient))):
                    break
            last = _small_step(stepper, number, count, point, value, gradient)
            point = last.next
            if count <= KEPT_STEPS:
                steps.append(last)
        rate = last.move.rate if last.move.search is None or len(point) == 1 else math.nan
        return Move(rate, (), Sweep(steps), landing=point)


def _axis(variable: int, point: Point, gradient: Point) -> tuple[Point, None]:
    return [slope if place == variable else 0 for place, slope in enumerate(gradient)], None


def _small_step(
    stepper: Stepper, number: int, count: int, point: Point, value: float, gradient: Point
) -> Epoch:
    move = stepper.choose(number, point, value, gradient)
    following = move.landing or step(point, move.rate, move.direction)
    return Epoch(count, point, value, gradient, following, math.dist(point, following), move)
