"""A close-up of the objective around one point, in as many digits as that point needs.

The ring is a small circle of trial points around a place. Whether the function is higher or lower
there shows what kind of place it is.
"""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from decimal import Context, Decimal, Overflow, Underflow
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.directions import updated_inverse
from gdcli.descent.objective import Objective, Point
from gdcli.descent.redundancy import even_axes, may_hide_a_slope
from gdcli.descent.searches import weak_wolfe
from gdcli.expression.precise import MOST_DIGITS, precise_gradient, precise_program, precision
from gdcli.expression.program import Program
from gdcli.expression.tree import Node, walk

Decimals = np.ndarray[Any, np.dtype[Any]]  # an array of `Decimal` objects

_DIGITS = 160  # so that even x^30 shows on the ring
_MOST_SPAN = 60  # orders of magnitude. A term smaller than that is ignored.
# The ring's radius and the shortest step of a descent, as negative powers of ten.
_RING, _STEP = 5, 32
_STEP_OF_MANY = 15  # with many variables, a descent keeps its matrix in floats
_FEW_VARIABLES = 8
_DATA_RING, _DATA_STEP = 4, 11  # a table is evaluated in floats
_LEAST_DATA_SIZE = 1e-3  # the unit of length, for parameters near 0, unless the loss is smaller
_WORK = 3e7  # for one terrain, in the units of Objective.cost: a few seconds
_EVALUATIONS = (1000, 20_000)  # the fewest and the most that this work may buy


class Spot(NamedTuple):
    place: Decimals
    value: Decimal
    gradient: Decimals


class InconclusiveError(Exception):
    """The examination would go on too long, so it shows nothing."""


class Terrain:
    """Use it within its `precision()`. With `sign` set to -1, it is upside down."""

    def __init__(self, objective: Objective, point: Point) -> None:
        self._objective, self._origin, self.sign = objective, np.array(point), 1
        self._evaluations = float(np.clip(_WORK / objective.cost, *_EVALUATIONS))
        self.has_few_variables = len(point) <= _FEW_VARIABLES
        self._digits = _DIGITS
        if objective.rows:  # in coordinates where the columns' units do not matter
            axes = even_axes(objective, point)
            size = math.hypot(*np.linalg.lstsq(axes, self._origin)[0])
            least_size = min(_LEAST_DATA_SIZE, abs(objective.value(point)) or math.inf)
            self._axes = axes * max(size, least_size)
            self.start, ring, step = decimals(np.zeros(len(point))), _DATA_RING, _DATA_STEP
            self.noise = Decimal(objective.rounding(point))
        else:
            self._evaluate, self._every_term = _programs(objective.tree, *objective.variables)
            self.start = decimals(self._origin)
            least, largest = self._magnitudes(self.start)
            span = min(largest - least, _MOST_SPAN)
            ring, step = _RING, _STEP + span if self.has_few_variables else _STEP_OF_MANY
            self._digits = min(_DIGITS + span + largest, MOST_DIGITS)
            self.noise = Decimal(f"1e{largest - self._digits + ring}")  # rounding, in a value
        self.ring = Decimal(f"1e-{ring}")  # how far from a place its surroundings are tried
        self.shortest_step = Decimal(f"1e-{step}")  # a descent with steps this short has arrived
        self.resolution = Decimal(f"100e-{step}")  # and is within this of where it was going

    def precision(self) -> AbstractContextManager[Context]:
        return precision(self._digits)

    def point(self, place: Decimals) -> list[float]:
        floats = place.astype(float)
        if self._objective.rows:
            floats = self._origin + self._axes @ floats
        return list(map(float, floats))

    def at(self, place: Decimals) -> Spot:
        self._evaluations -= 1
        if self._evaluations < 0:
            raise InconclusiveError
        if self._objective.rows:
            value, *slopes = self._objective.evaluate(*self.point(place))
            value, gradient = Decimal(value), decimals(slopes @ self._axes)
        else:
            value, *slopes = self._evaluate(*place)
            gradient = np.array(slopes)
        return Spot(place, self.sign * value, self.sign * gradient)

    def tidy(self, spot: Spot) -> Spot:
        """Drop the digits beyond a descent's reach, so that a corner at 2 is exactly at 2."""
        tidy = self.at(np.array([round(x / self.resolution) * self.resolution for x in spot.place]))
        return tidy if tidy.value.is_finite() and tidy.value <= spot.value + self.noise else spot

    def can_tell_level(self, place: Decimals) -> bool:
        """Whether ground that looks level here is level, and no tail too faint to be seen."""
        if self._objective.rows:
            return not may_hide_a_slope(self._objective)
        least, largest = self._magnitudes(place)
        return self.ring.scaleb(least - largest) >= self.resolution

    def _magnitudes(self, place: Decimals) -> tuple[int, int]:
        """The least and the largest power of ten among 1 and the terms of the calculation.

        Their gap is the number of digits that it takes to see every term. A term that only passes
        through 0 here does not count, and shows itself by growing from one ring to a wider one.
        """
        with precision(self._digits) as context:
            offset = decimals(np.random.default_rng(0).uniform(1, 2, len(place)) / 10**_RING)
            near, far = (self._every_term(*(place + times * offset)) for times in (1, 10))
            if context.flags[Underflow] or context.flags[Overflow]:
                return context.Emin, 0
            pairs = zip(near, far, strict=True)
            powers = [0, *(a.adjusted() for a, b in pairs if 2 * abs(a - b) < abs(a))]
        return min(powers), max(powers)


def decimals(numbers: Floats | Decimals) -> Decimals:
    return np.array(np.frompyfunc(Decimal, 1, 1)(numbers))


def length(vector: Decimals) -> Decimal:
    """The largest change in any coordinate."""
    longest: Decimal = max(map(abs, vector))
    return longest


@lru_cache(maxsize=4)
def _programs(tree: Node, *variables: str) -> tuple[Program, Program]:
    """One for the value and the gradient, and one for every term on the way to them."""
    outputs = [tree, *precise_gradient(tree, variables)]
    return precise_program(outputs, variables), precise_program(walk(*outputs), variables)


_EASING = "0.3"  # far below the usual 0.9, at which a flat bottom is slow going
# In rings. A round share would land exactly on a corner, where the slope of 0 misleads.
_FIRST_STEP = Decimal("0.618")
# Along a tail such as exp(-x), steps keep their length and never arrive. A descent is given up
# after this many such stretches, of this many steps for each variable.
_STRETCHES, _STRETCH = 3, 8


def settle(terrain: Terrain, here: Spot, is_allowed: Callable[[Spot], bool]) -> tuple[Spot, bool]:
    """Where a descent ends, and whether it came to rest before it left the allowed region.

    It is BFGS, which copes with corners, flat bottoms and valleys alike.
    """
    size, steps = len(here.place), list[Decimal]()
    kind: Any = object if terrain.has_few_variables else float
    first_rate = _FIRST_STEP * terrain.ring / length(here.gradient)
    inverse = np.diag([first_rate] * size).astype(kind)  # of the Hessian
    while is_allowed(here):
        direction = -decimals(inverse @ here.gradient.astype(kind))
        there, has_eased = _search(terrain, here, direction, is_allowed)
        steps.append(length(there.place - here.place))
        if not has_eased or (len(steps) > size and max(steps[-size - 1 :]) < terrain.shortest_step):
            return there, is_allowed(there)
        if _never_slows(steps, _STRETCH * (size + 1)):
            raise InconclusiveError
        step, change = there.place - here.place, there.gradient - here.gradient
        here, inverse = there, updated_inverse(inverse, step.astype(kind), change.astype(kind))
    return here, False


def _search(
    terrain: Terrain, here: Spot, direction: Decimals, is_allowed: Callable[[Spot], bool]
) -> tuple[Spot, bool]:
    """A spot far enough down, and whether the slope eases there. Before a wall it never does."""
    slope, spots = sum(direction * here.gradient, Decimal()), {Decimal(0): here}
    if not slope.is_finite():
        return here, False

    def probe(rate: Decimal) -> tuple[Decimal, Decimal]:
        spot = spots[rate] = terrain.at(here.place + rate * direction)
        if not spot.value.is_finite():
            return Decimal("nan"), slope
        there = sum(direction * spot.gradient, Decimal())
        is_out = there < 0 and not is_allowed(spot)  # so the search goes no further
        return spot.value, Decimal(0) if is_out else there

    finest = terrain.shortest_step * terrain.ring / length(direction)
    rate, has_eased = weak_wolfe(probe, here.value, slope, _EASING, lambda _, gap: gap > finest)
    return spots[rate], has_eased


def _never_slows(steps: list[Decimal], stretch: int) -> bool:
    if len(steps) % stretch or len(steps) < _STRETCHES * stretch:
        return False
    longest = [max(steps[n : n + stretch]) for n in range(0, len(steps), stretch)][-_STRETCHES:]
    return all(earlier / 2 < later < 2 * earlier for earlier, later in pairwise(longest))
