"""The test for corners, flat bottoms and valleys, where second derivatives cannot tell.

A careful descent starts from points on a small ring around the place. At a minimum it comes back
every time, or ends on a valley floor of the very same height.
"""

from collections.abc import Callable, Iterator
from decimal import Decimal

import numpy as np

from gdcli.descent.closeup.settling import settle
from gdcli.descent.closeup.terrain import Spot, Terrain, decimals, length
from gdcli.descent.diagnosis.verdict import Landmark, Verdict
from gdcli.descent.problem.objective import Point

_RAYS = 16  # seeded random directions, each tried both ways
_MOST_AXES = 32  # so that the work does not grow as the square of the number of variables
_DESCENDED_RAYS = 2  # the lowest of them, from whose two ends a descent starts
_ATTEMPTS = 3  # a descent may stick short of the bottom, and one from the ring get further
_MARGIN = 100  # a hundredth of a length or a height is as good as none of it
_STRIDE, _WIDEST = Decimal("1.5"), 1000  # in following level ground, to this many times the size


def probed_landmark(terrain: Terrain, is_near: Callable[[Point], bool]) -> Landmark | None:
    saddle = None
    for kind, terrain.sign in ((Verdict.MINIMUM, 1), (Verdict.MAXIMUM, -1)):
        lower: Spot | None = terrain.tidy(terrain.at(terrain.start))
        for _ in range(_ATTEMPTS):
            if not lower:
                break
            centre, at_rest = settle(terrain, lower, lambda s: is_near(terrain.point(s.place)))
            if not (at_rest and (ring := _Ring(terrain, terrain.tidy(centre))).is_continuous):
                break
            if (lower := ring.way_down()) and ring.is_saddle():
                saddle, lower = ring.landmark(Verdict.SADDLE), None
            elif (
                not lower and ring.no_descent_escapes() and (ring.rises or kind is Verdict.MINIMUM)
            ):
                return ring.landmark(kind)
    return saddle


class _Ring:
    def __init__(self, terrain: Terrain, centre: Spot) -> None:
        self._terrain, self._centre, (place, value, gradient) = terrain, centre, centre
        axes = np.eye(min(len(place), _MOST_AXES), len(place))
        self._axes = decimals(np.vstack([axes, -axes]))
        drawn = np.random.default_rng(0).uniform(
            -1, 1, (_RAYS if len(place) > 1 else 1, len(place))
        )
        rays = [ray / length(ray) for ray in decimals(drawn)]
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
        self.rises = any(spot.value > value + _MARGIN * self._blur for spot in self._spots)
        # At a pole, a jump or the domain's edge, the value changes as much close by as on the ring.
        heights = [abs(spot.value - value) for spot in self._spots]
        self.is_continuous = all(map(Decimal.is_finite, heights)) and (
            max(heights) > _MARGIN * self._blur or max(heights) <= terrain.noise
        )

    def way_down(self) -> Spot | None:
        if (lowest := min(self._spots, key=lambda spot: spot.value)).value < self._floor:
            return lowest
        radius, place = self._terrain.ring, self._centre.place
        home = 0 if self._terrain.has_few_variables else radius / _MARGIN  # to save a long crawl

        def is_under_way(spot: Spot) -> bool:
            return home <= length(spot.place - place) < _MARGIN * radius

        for start in self._starts:
            end, _ = settle(self._terrain, start, is_under_way)
            if length(end.place - place) > radius / _MARGIN:
                if end.value < self._floor:
                    return end
                self._strays.append(end)
        return None

    def is_saddle(self) -> bool:
        """Given a way down, whether there is a way up too, and every slope vanishes."""
        place, _, gradient = self._centre
        steepest = np.abs([spot.gradient for spot in self._spots]).max(axis=0)
        is_stationary = (np.abs(gradient) <= steepest * self._terrain.ring / _MARGIN).all()
        return bool(is_stationary) and self.rises and self._terrain.can_tell_level(place)

    def no_descent_escapes(self) -> bool:
        """Every descent came back, or else ended on a floor that is truly level and has walls."""
        if not self._strays:
            return True
        place, value, _ = self._centre
        is_level = all(end.value <= value + self._blur for end in self._strays)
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
            while reach < _WIDEST * (1 + length(place)):
                if abs(change := self._terrain.at(place + reach * axis).value - value) > self._blur:
                    yield change
                    break
                further = reach * (_STRIDE if reach * _MARGIN > 1 else _MARGIN)
                reach = to_zero if reach < to_zero < further else further
