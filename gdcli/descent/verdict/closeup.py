"""A close-up of the objective around one point, in as many digits as that point needs.

The ring test is for places where second derivatives cannot tell. A careful descent starts from
points on a small ring around the place. At a minimum it comes back every time, or ends on a valley
floor of the very same height. The same descent follows a fall that floats can follow no further.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from decimal import Context, Decimal, Overflow, Underflow
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.careful import Spot, WolfeSearch, bfgs, even_axes
from gdcli.descent.objective import Objective, Point, size_of
from gdcli.descent.verdict import Landmark, Verdict
from gdcli.expression.derivative import exact_gradient
from gdcli.expression.program import MOST_DIGITS, Program, precise_program, precision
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
_RAYS = 16  # seeded random directions, each tried both ways
_MOST_AXES = 32  # so that the work does not grow as the square of the number of variables
_DESCENDED_RAYS = 2  # the lowest of them, from whose two ends a descent starts
_ATTEMPTS = 3  # a descent may stick short of the bottom, and one from the ring get further
MARGIN = 100  # a hundredth of a length or a height is as good as none of it
_STRIDE, _WIDEST = Decimal("1.5"), 1000  # in following level ground, to this many times the size
_EASING = "0.3"  # far below the usual 0.9, at which a flat bottom is slow going
# In rings. A round share would land exactly on a corner, where the slope of 0 misleads.
_FIRST_STEP = Decimal("0.618")
# Along a tail such as exp(-x), steps keep their length and never arrive. A descent is given up
# after this many such stretches, of this many steps for each variable.
_STRETCHES, _STRETCH = 3, 8
NEAR_OVERFLOW = -1e290  # a value this low is on its way to overflow
_STAGE, _STAGES = 10**10, 3  # a fall is followed in 3 stages, each this many times further out
_STEADY = Decimal("0.99")  # the share of its pace that an endless fall keeps: ln(x), not 1/x

Stage = tuple[Decimal, Decimal]  # a length, and the value there


def ring_test(
    objective: Objective, point: Point, is_near: Callable[[Point], bool]
) -> Landmark | None:
    terrain = _Terrain(objective, point)
    with terrain.precision(), suppress(_InconclusiveError):
        return _probed_landmark(terrain, is_near)
    return None


def follow_the_fall(
    objective: Objective, point: Point, stages: Sequence[Stage] = ()
) -> Landmark | None:
    """Go on in high precision. The fall leads to a landmark, into a pole, or ever further out.

    Where it comes to rest it is only stalled, until that place has been tested.
    """
    terrain, far = _Terrain(objective, point), _STAGE * Decimal(size_of(point))

    def is_in_this_stage(spot: Spot) -> bool:
        return _length(spot.place) < far and spot.value > NEAR_OVERFLOW

    with terrain.precision(), suppress(_InconclusiveError):
        end, at_rest = _settle(terrain, terrain.at(terrain.start), is_in_this_stage)
        if at_rest:
            uphill = end.gradient / _length(end.gradient)
            ring, resolution = terrain.ring, terrain.resolution
            gaps = ring, (ring * resolution).sqrt(), 1000 * resolution
            stages = [(gap, terrain.at(end.place + gap * uphill).value) for gap in gaps]
        else:
            stages = [*stages, (_length(end.place), end.value)]
        if end.value <= NEAR_OVERFLOW or _keeps_pace(stages, terrain.noise):
            return Landmark(Verdict.UNBOUNDED, tuple(point), -math.inf)
        if at_rest:
            return Landmark(Verdict.STALLED, tuple(terrain.point(end.place)), float(end.value))
        if len(stages) < _STAGES:
            return follow_the_fall(objective, terrain.point(end.place), stages)
    return None


class _InconclusiveError(Exception):
    """The examination would go on too long, so it shows nothing."""


class _Terrain:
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
            self.start, ring, step = _decimals(np.zeros(len(point))), _DATA_RING, _DATA_STEP
            self.noise = Decimal(objective.rounding(point))
        else:
            self._evaluate, self._every_term = _programs(objective.tree, *objective.variables)
            self.start = _decimals(self._origin)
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
            raise _InconclusiveError
        if self._objective.rows:
            value, *slopes = self._objective.evaluate(*self.point(place))
            value, gradient = Decimal(value), _decimals(slopes @ self._axes)
        else:
            value, *slopes = self._evaluate(*place)
            gradient = np.array(slopes)
        return Spot(place, self.sign * value, self.sign * gradient)

    def advance(self, here: Spot, rate: Decimal, direction: Decimals) -> Spot:
        spot = self.at(here.place + rate * direction)
        return spot if spot.value.is_finite() else spot._replace(value=Decimal("nan"))

    def tidy(self, spot: Spot) -> Spot:
        """Drop the digits beyond a descent's reach, so that a corner at 2 is exactly at 2."""
        tidy = self.at(np.array([round(x / self.resolution) * self.resolution for x in spot.place]))
        return tidy if tidy.value.is_finite() and tidy.value <= spot.value + self.noise else spot

    def can_tell_level(self, place: Decimals) -> bool:
        """Whether ground that looks level here is level, and no tail too faint to be seen."""
        if self._objective.rows:
            return not self._objective.may_hide_a_slope
        least, largest = self._magnitudes(place)
        return self.ring.scaleb(least - largest) >= self.resolution

    def _magnitudes(self, place: Decimals) -> tuple[int, int]:
        """The least and the largest power of ten among 1 and the terms of the calculation.

        Their gap is the number of digits that it takes to see every term. A term that only passes
        through 0 here does not count, and shows itself by growing from one ring to a wider one.
        """
        with precision(self._digits) as context:
            offset = _decimals(np.random.default_rng(0).uniform(1, 2, len(place)) / 10**_RING)
            near, far = (self._every_term(*(place + times * offset)) for times in (1, 10))
            if context.flags[Underflow] or context.flags[Overflow]:
                return context.Emin, 0
            pairs = zip(near, far, strict=True)
            powers = [0, *(a.adjusted() for a, b in pairs if 2 * abs(a - b) < abs(a))]
        return min(powers), max(powers)


def _probed_landmark(terrain: _Terrain, is_near: Callable[[Point], bool]) -> Landmark | None:
    saddle = None
    for kind, terrain.sign in ((Verdict.MINIMUM, 1), (Verdict.MAXIMUM, -1)):
        lower: Spot | None = terrain.tidy(terrain.at(terrain.start))
        for _ in range(_ATTEMPTS):
            if not lower:
                break
            centre, at_rest = _settle(terrain, lower, lambda s: is_near(terrain.point(s.place)))
            if not (at_rest and (ring := _Ring(terrain, terrain.tidy(centre))).is_continuous):
                break
            if not (lower := ring.way_down()):
                if ring.no_descent_escapes() and (ring.rises or kind is Verdict.MINIMUM):
                    return ring.landmark(kind)
            elif ring.is_saddle():
                saddle, lower = ring.landmark(Verdict.SADDLE), None
    return saddle


class _Ring:
    def __init__(self, terrain: _Terrain, centre: Spot) -> None:
        self._terrain, self._centre, (place, value, gradient) = terrain, centre, centre
        axes = np.eye(min(len(place), _MOST_AXES), len(place))
        self._axes = _decimals(np.vstack([axes, -axes]))
        shape = _RAYS if len(place) > 1 else 1, len(place)
        drawn = np.random.default_rng(0).uniform(-1, 1, shape)
        rays = [ray / _length(ray) for ray in _decimals(drawn)]
        pairs = [[terrain.at(place + terrain.ring * side) for side in (r, -r)] for r in rays]
        pairs.sort(key=lambda pair: min(spot.value for spot in pair))
        self._starts = [spot for pair in pairs[:_DESCENDED_RAYS] for spot in pair]
        self._spots = [terrain.at(place + terrain.ring * axis) for axis in self._axes]
        self._spots += [spot for pair in pairs for spot in pair]
        self._strays: list[Spot] = []  # where descents ended that did not come back
        # The blur is how much the value changes within the doubt about where the centre is.
        close = (terrain.at(place + terrain.resolution * side) for side in (rays[0], -rays[0]))
        self._blur = max(abs(spot.value - value) for spot in close) + terrain.noise
        by_slope = terrain.resolution * sum(map(abs, gradient)) + terrain.noise
        self._floor = value - min(self._blur, by_slope)  # the true bottom is no lower
        self.rises = any(spot.value > value + MARGIN * self._blur for spot in self._spots)
        # At a pole, a jump or the domain's edge, the value changes as much close by as on the ring.
        heights = [abs(spot.value - value) for spot in self._spots]
        self.is_continuous = all(map(Decimal.is_finite, heights)) and (
            max(heights) > MARGIN * self._blur or max(heights) <= terrain.noise
        )

    def way_down(self) -> Spot | None:
        if (lowest := min(self._spots, key=lambda spot: spot.value)).value < self._floor:
            return lowest
        radius, place = self._terrain.ring, self._centre.place
        home = 0 if self._terrain.has_few_variables else radius / MARGIN  # to save a long crawl

        def is_under_way(spot: Spot) -> bool:
            return home <= _length(spot.place - place) < MARGIN * radius

        for start in self._starts:
            end, _ = _settle(self._terrain, start, is_under_way)
            if _length(end.place - place) > radius / MARGIN:
                if end.value < self._floor:
                    return end
                self._strays.append(end)
        return None

    def is_saddle(self) -> bool:
        """Given a way down, whether there is a way up too, and every slope vanishes."""
        place, _, gradient = self._centre
        steepest = np.abs([spot.gradient for spot in self._spots]).max(axis=0)
        is_stationary = (np.abs(gradient) <= steepest * self._terrain.ring / MARGIN).all()
        return bool(is_stationary) and self.rises and self._terrain.can_tell_level(place)

    def no_descent_escapes(self) -> bool:
        """Every descent came back, or else ended on a floor that is truly level and has walls."""
        if not self._strays:
            return True
        place, value, _ = self._centre
        doubts = (self._terrain.resolution * sum(map(abs, end.gradient)) for end in self._strays)
        is_level = max(end.value for end in self._strays) <= value + self._blur + max(doubts)
        if not (is_level and self._terrain.can_tell_level(place)):
            return False
        changes = list(self._first_changes())
        return bool(changes or self.rises) and all(change > 0 for change in changes)

    def landmark(self, kind: Verdict) -> Landmark:
        place, value, _ = self._centre
        # Coordinates that are all but 0 are set to 0, even where sin(x)/x has no value.
        place = place * (np.abs(place) > self._terrain.resolution)
        whole = place * (np.abs(place) > self._terrain.ring)
        place = whole if abs(self._terrain.at(whole).value - value) <= self._blur else place
        height = self._terrain.sign * float(value) if abs(value) > self._blur else 0.0
        return Landmark(kind, tuple(x + 0.0 for x in self._terrain.point(place)), height, False)

    def _first_changes(self) -> Iterator[Decimal]:
        """Along each axis. min(x², 1) is level around 5, but that ground ends in a fall."""
        place, value, _ = self._centre
        for axis in self._axes:
            reach, to_zero = self._terrain.ring, -(axis @ place)
            while reach < _WIDEST * (1 + _length(place)):
                if abs(change := self._terrain.at(place + reach * axis).value - value) > self._blur:
                    yield change
                    break
                further = reach * (_STRIDE if reach * MARGIN > 1 else MARGIN)
                reach = to_zero if reach < to_zero < further else further


def _settle(terrain: _Terrain, here: Spot, is_allowed: Callable[[Spot], bool]) -> tuple[Spot, bool]:
    """Where a descent ends, and whether it came to rest before it left the allowed region.

    It is BFGS, which copes with corners, flat bottoms and valleys alike.
    """
    size, steps = len(here.place), list[Decimal]()
    kind: Any = object if terrain.has_few_variables else float
    first_rate = _FIRST_STEP * terrain.ring / _length(here.gradient)
    inverse = np.diag([first_rate] * size).astype(kind)  # of the Hessian
    if not is_allowed(here):
        return here, False
    finest = terrain.shortest_step * terrain.ring
    search = WolfeSearch(terrain.advance, _EASING, lambda _, gap: gap > finest, is_allowed)
    for there, _, _, has_eased in bfgs(here, inverse, search):
        steps.append(_length(there.place - here.place))
        if not has_eased or (len(steps) > size and max(steps[-size - 1 :]) < terrain.shortest_step):
            return there, is_allowed(there)
        if _never_slows(steps, _STRETCH * (size + 1)):
            raise _InconclusiveError
        if not is_allowed(here := there):
            break
    return here, False


def _never_slows(steps: list[Decimal], stretch: int) -> bool:
    if len(steps) % stretch or len(steps) < _STRETCHES * stretch:
        return False
    longest = [max(steps[n : n + stretch]) for n in range(0, len(steps), stretch)][-_STRETCHES:]
    return all(earlier / 2 < later < 2 * earlier for earlier, later in pairwise(longest))


def _keeps_pace(stages: Sequence[Stage], noise: Decimal) -> bool:
    """Whether the value falls by as much for each further power of ten in the length."""
    paces = [(a[1] - b[1] - noise) / abs((a[0] / b[0]).log10()) for a, b in pairwise(stages)]
    return len(stages) == _STAGES and paces[0] > 0 and paces[-1] >= _STEADY * paces[0]


def _decimals(numbers: Floats | Decimals) -> Decimals:
    return np.array(np.frompyfunc(Decimal, 1, 1)(numbers))


def _length(vector: Decimals) -> Decimal:
    """The largest change in any coordinate."""
    longest: Decimal = max(map(abs, vector))
    return longest


@lru_cache(maxsize=4)
def _programs(tree: Node, *variables: str) -> tuple[Program, Program]:
    """One for the value and the gradient, and one for every term on the way to them."""
    outputs = [tree, *exact_gradient(tree, variables)]
    return precise_program(outputs, variables), precise_program(walk(*outputs), variables)
