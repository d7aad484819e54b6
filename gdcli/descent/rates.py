"""`--lr`: how far a step goes. A rate is a number, a schedule, or a search along a line."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gdcli.descent.given import split_list
from gdcli.descent.gradient_descent import NoStepError
from gdcli.descent.objective import FIRST_STEP, Objective, Point, size_of
from gdcli.descent.problem import Problem
from gdcli.descent.quadratic import EPSILON
from gdcli.errors import UsageError, shorten
from gdcli.expression.parser import parse
from gdcli.expression.program import evaluate, scalar_program
from gdcli.expression.tree import Node, names_in

EPOCH_NAME = "t"
_ROUNDING = 1e-12  # a fall to this share of the last rate is a 0 that rounding has missed


@dataclass(frozen=True)
class Constant:
    value: float
    text: str = field(default="", compare=False)  # as it was typed, unless as a plain number

    def __post_init__(self) -> None:
        if not 0 < self.value < math.inf:
            raise UsageError(f"--lr {shorten(str(self))} is out of range.", _ABOVE_ZERO)

    def __str__(self) -> str:
        return self.text or str(self.value)


@dataclass(frozen=True)
class Schedule:
    """A formula of the epoch's number, which starts at 1."""

    tree: Node
    text: str = field(compare=False)

    def __post_init__(self) -> None:
        try:
            self.rates()(1)
        except NoStepError as error:
            raise UsageError(str(error), f"t counts the epochs from 1. {_ABOVE_ZERO}") from None

    def __str__(self) -> str:
        return self.text

    def rates(self) -> Callable[[int], float]:
        """For one run, which asks for them in order."""
        program, last = scalar_program([self.tree], [EPOCH_NAME]), 0.0

        def rate_at(number: int) -> float:
            nonlocal last
            try:
                rate: float = program(float(number))[0]
            except (ArithmeticError, ValueError):  # NumPy goes on, to NaN or past an overflow
                rate = float(evaluate(self.tree, {EPOCH_NAME: np.float64(number)}))
            if not _ROUNDING * last < rate < math.inf:
                fault = _fault(0 if abs(rate) <= _ROUNDING * last else rate)
                raise NoStepError(f"The schedule {shorten(self.text)} {fault} at t = {number}.")
            last = rate
            return rate

        return rate_at


class Search(StrEnum):
    AUTO = "auto"  # whatever suits the optimizer
    EXACT = "exact"
    BACKTRACK = "backtrack"


Rate = Constant | Schedule | Search

_ABOVE_ZERO = "A rate is a finite number above 0."


def read_rates(text: str) -> list[Rate]:
    """One rate, or several between commas."""
    parts = split_list(text)
    for whole, decimals in pairwise(parts):
        if re.fullmatch(r"[0-9]+,[0-9]+(?:e-?[0-9]+|[*/].*)?", f"{whole},{decimals}"):
            raise UsageError(
                f"--lr {shorten(text)} looks like a decimal comma.",
                "Write a rate with a point, as in 0.15, and several as in 0.1,0.5 or 1.0,2.0.",
            )
    return [_read_rate(part.strip()) for part in parts]


def _read_rate(text: str) -> Rate:
    if text.lower() in tuple(Search):
        return Search(text.lower())
    with suppress(ValueError):
        return Constant(float(text))
    tree = parse(text) if text else None
    if not tree or tree.first_reduction or {*names_in(tree)} - {EPOCH_NAME}:
        raise UsageError(
            f"--lr: '{shorten(text)}' is not a rate.",
            "Give a number such as 0.1 or 1/4, a formula of the epoch t such as 0.3/t, "
            f"or one of {', '.join(Search)}.",
        )
    return Schedule(tree, text) if names_in(tree) else Constant(float(evaluate(tree)), text)


def _fault(rate: float) -> str:
    if not math.isfinite(rate):
        return "has no finite value"
    return f"is negative, {rate:.4g}," if rate else "reaches 0"


class Line(NamedTuple):
    """That a step is about to follow."""

    problem: Problem
    point: Point
    value: float
    gradient: Point
    direction: Point

    def at(self, rate: float) -> Point:
        return self.problem.place(self.problem.free_step(self.point, rate, self.direction))

    @property
    def objective(self) -> Objective:
        return self.problem.objective

    def promise(self, rate: float, following: Point) -> float:
        """The fall that the slope promises for a step, which a wall may have cut short."""
        if self.problem.region.is_whole:
            return rate * self.fall
        moves = zip(self.gradient, self.point, following, strict=True)
        return max(sum(g * (x - after) for g, x, after in moves), 0)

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
            climbs = self.problem.maximize
            way, sign = ("uphill", "negative") if climbs else ("downhill", "positive")
            raise NoStepError(
                f"Newton's direction does not lead {way}, "
                f"as the Hessian is not {sign} definite here."
            )


class Timetable(NamedTuple):
    rate_at: Callable[[int], float]  # from the epoch's number


Found = tuple[float, object]  # a rate, and the figures that show how it was found
Pace = float | Timetable | Callable[[Line], Found]  # how a run comes by the rate of each step


def pace_of(rate: Rate, constants: Mapping[str, float]) -> Pace:
    if isinstance(rate, Constant):
        return rate.value
    if isinstance(rate, Schedule):
        return Timetable(rate.rates())
    if rate is Search.BACKTRACK:
        return lambda line: _backtrack(line, **constants)
    return ExactSearch() if rate is Search.EXACT else Doubling()


# `--lr backtrack`: from the same rate each epoch, shrink the rate until the value falls enough.
#
# Armijo (1966), "Minimization of functions having Lipschitz continuous first partial derivatives".

_MOST_TRIALS = 10_000
_KEPT_TRIALS = 40


class Attempt(NamedTuple):
    rate: float
    value: float  # there
    bound: float  # that it must not pass


class Attempts(NamedTuple):
    kept: Sequence[Attempt]  # the first ones, and the last, which passed
    tried: int


def _backtrack(line: Line, first_rate: float, armijo: float, shrink: float) -> Found:
    line.require_downhill()
    rate, kept = first_rate, list[Attempt]()
    for tried in range(1, _MOST_TRIALS + 1):
        value = line.objective.value(following := line.at(rate))
        bound = line.value - armijo * line.promise(rate, following)
        kept[_KEPT_TRIALS:] = [Attempt(rate, value, bound)]
        if value <= bound:
            return rate, Attempts(kept, tried)
        rate *= shrink
    raise NoStepError(
        f"None of the {_MOST_TRIALS:,} rates that backtracking tried meets Armijo's condition."
    )


# `--lr auto` for plain descent: try twice the last rate, and halve it until f falls enough.
#
# Rates are powers of two, which are easy to check by hand.

# Of the fall that the slope promises. Near a half, a step never goes far past the valley's floor.
_ENOUGH = 0.45
_LARGEST_RATE = 2.0**1000  # doubling it does not overflow


class Halving(NamedTuple):
    first_rate: float


def _falls_enough(line: Line, rate: float) -> bool:
    objective, following = line.objective, line.at(rate)
    if not all(map(math.isfinite, following)):  # 1/x has a value at infinity, but that is no point
        return False
    reached, size = objective.value(following), math.hypot(*line.gradient)
    if reached == line.value:  # the fall is lost in rounding, so ask the slope instead
        slopes: Point = objective.evaluate(*following)[1:]
        return bool(np.dot(line.gradient, slopes) >= 0)
    if line.problem.region.is_whole:  # in this order, the gradient's square cannot overflow
        enough = reached <= line.value - _ENOUGH * rate * size * size
    else:
        enough = reached <= line.value - _ENOUGH * line.promise(rate, following)
    return enough and not objective.jumps_a_pole(line.point, following)


@dataclass
class Doubling:
    last_rate: float = 0.0

    def __call__(self, line: Line, accepts: Callable[[Line, float], bool] = _falls_enough) -> Found:
        rate = first = min(2 * self.last_rate, _LARGEST_RATE) or _first_rate(line)
        while not accepts(line, rate) and rate:
            rate /= 2
        self.last_rate = rate
        return rate, Halving(first)


def _first_rate(line: Line) -> float:
    """Small against both the start and the curvature, so that the run stays in its valley."""
    size = math.hypot(*line.gradient)
    if not 0 < size < math.inf:
        return 1.0
    unit = np.divide(line.gradient, size)
    curvature = abs(float(unit @ line.objective.hessian(line.point) @ unit))
    rate = min(FIRST_STEP * size_of(line.point) / size, _LARGEST_RATE)
    return _power_of_two_below(1 / curvature if 1 < rate * curvature < math.inf else rate)


def _power_of_two_below(number: float) -> float:
    return math.ldexp(0.5, math.frexp(number)[1])


# `--lr exact`: the first minimum along the direction.
#
# Curry (1944), "The method of steepest descent for non-linear minimization problems". The search
# walks out in strides short enough to hide no valley, until the slope turns, and closes in on that.

_FIRST_STRIDE = 1e-3  # as a share of the start's size
_NEXT_STRIDE = 1 / 16  # in later epochs, as a share of the last rate
_LONGEST_STRIDE = 0.5  # as a share of the point's size, so that nothing near 0 is stepped over
_FINEST_STRIDE = 2.0**-30  # as a share of the way so far. Only a corner or a pole needs it
_BEND = 0.1  # how far the slope may stray from a straight line, as a share of its smaller end
_OFF_CENTRE = 0.382  # a probe at the very middle would miss a symmetric pair of valleys
_MOST_PROBES = 5000  # enough to walk across the whole range of floats
_POLE_SHARE = 0.01  # of the whole fall. Only at a pole does this much come in the finest stride
_CLEARLY = 1000  # a figure this many times another is clearly the larger
_FAR = 1e100  # a point or a value beyond this was stopped by overflow alone


class Probe(NamedTuple):
    rate: float
    value: float
    slope: float  # per unit of length travelled


@dataclass
class ExactSearch:
    last_rate: float = 0.0

    def __call__(self, line: Line) -> Found:
        line.require_downhill()
        open_part = line.problem.region.along_sides(line.point, line.direction)
        if not (length := math.hypot(*open_part)):
            return 0.0, Search.EXACT
        first_stride = _FIRST_STRIDE * size_of(line.point) / length
        stride = min(_NEXT_STRIDE * self.last_rate or first_stride, _FAR)
        self.last_rate = _Walk(line, length).first_minimum(stride)
        return self.last_rate, Search.EXACT


class _Walk:
    def __init__(self, line: Line, length: float) -> None:
        self._line, self._length = line, length
        self._has_corners = line.objective.has_corners or not line.problem.region.is_whole

    def first_minimum(self, stride: float) -> float:
        line = self._line
        low = Probe(0.0, line.value, self._slope(line.point, line.gradient))
        for _ in range(_MOST_PROBES):
            stride = min(stride, _LONGEST_STRIDE * size_of(line.at(low.rate)) / self._length)
            high = self._probe(low.rate + stride)
            is_finest = stride <= _FINEST_STRIDE * low.rate
            if high.rate == low.rate:
                raise self._no_minimum(low, is_blocked=True)
            if not self._may_cross(low, high, is_finest):
                stride /= 2
            elif not self._has_turned(high):
                low, stride = high, 2 * stride
            else:
                return self._checked(self._close_in(low, high), low if is_finest else None)
        raise self._no_minimum(low, is_blocked=False)

    def _checked(self, bottom: Probe, beside: Probe | None) -> float:
        """The slope also turns at a pole, and so far out that it is only rounding."""
        fall, rounding = self._line.value - bottom.value, self._rounding(bottom.rate)
        if beside and beside.value - bottom.value >= _POLE_SHARE * fall + self._rounding(0):
            raise self._no_minimum(bottom, is_blocked=True)
        if fall < _CLEARLY * rounding and rounding > _CLEARLY * self._rounding(0):
            is_near = size_of(self._line.at(bottom.rate)) < _CLEARLY * size_of(self._line.point)
            raise self._no_minimum(bottom, is_blocked=is_near)
        return bottom.rate

    def _probe(self, rate: float) -> Probe:
        place = self._line.at(rate)
        if not all(map(math.isfinite, place)):
            return Probe(rate, math.nan, math.nan)
        value, *gradient = self._line.objective.evaluate(*place)
        return Probe(rate, value, self._slope(place, gradient))

    def _slope(self, place: Point, gradient: Point) -> float:
        """The path bends at each side of the box that it meets, and goes on along it."""
        direction = self._line.problem.region.along_sides(place, self._line.direction)
        return float(-np.divide(direction, self._length) @ gradient)

    def _has_turned(self, probe: Probe) -> bool:
        """Only past a corner is ground truly level. Elsewhere the slope has underflowed."""
        return probe.slope > 0 or (probe.slope == 0 and self._has_corners)

    def _may_cross(self, low: Probe, high: Probe, is_finest: bool) -> bool:
        """Whether the two ends agree with a parabola, so that nothing lies unseen between them."""
        if not (math.isfinite(high.value) and math.isfinite(high.slope)):
            return False
        if self._line.objective.jumps_a_pole(self._line.at(low.rate), self._line.at(high.rate)):
            return False
        if is_finest and (high.slope > 0 or high.value <= low.value):
            return True
        distance = (high.rate - low.rate) * self._length
        leeway = _BEND * min(abs(low.slope), abs(high.slope))
        misfit = abs(high.value - low.value - (low.slope / 2 + high.slope / 2) * distance)
        if high.slope > 0:
            inside = self._probe(low.rate + _OFF_CENTRE * (high.rate - low.rate))
            expected = low.slope + _OFF_CENTRE * (high.slope - low.slope)
            misfit += abs(inside.slope - expected) * distance
        return misfit <= leeway * distance or misfit <= self._rounding(low.rate)

    def _close_in(self, low: Probe, high: Probe) -> Probe:
        """Follow the secant of the slope, which is exact on a parabola. If it is slow, bisect."""
        resolution, is_slow = 2 * EPSILON * self._line.objective.coarseness * high.rate, False
        while (width := high.rate - low.rate) > 2 * resolution > 0:
            share = 0.5 if is_slow or not high.slope else low.slope / (low.slope - high.slope)
            middle = self._probe(low.rate + min(max(share * width, resolution), width - resolution))
            if middle.slope == 0 and not self._has_corners:
                return middle
            low, high = (middle, high) if middle.slope < 0 else (low, middle)
            is_slow = not is_slow and high.rate - low.rate > width / 2
        return high if abs(high.slope) < abs(low.slope) else low

    def _rounding(self, rate: float) -> float:
        return self._line.objective.coarseness * self._line.objective.rounding(self._line.at(rate))

    def _no_minimum(self, last: Probe, is_blocked: bool) -> NoStepError:
        size = max(abs(last.value), last.rate, *map(abs, self._line.at(last.rate)))
        edge = f" up to α = {last.rate:.4g}, where the function has a pole, a jump or no value"
        end = edge if is_blocked and size < _FAR else " as far as it can be followed"
        goal, way = ("maximum", "rising") if self._line.problem.maximize else ("minimum", "falling")
        return NoStepError(
            f"The exact search finds no {goal} along the line: the value keeps {way}{end}."
        )
