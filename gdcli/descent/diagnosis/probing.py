"""Tell a minimum from a maximum, a saddle or a plateau, by trying the function around a point."""

import math
from typing import NamedTuple

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.diagnosis.verdict import Verdict
from gdcli.descent.problem.objective import Objective
from gdcli.descent.problem.quadratic import Quadratic, norm

_VISIBLE = 16  # a change counts when it is this many times the rounding error
_RANDOM_DIRECTIONS = 8


class Change(NamedTuple):
    """The first visible change along a ray: 0 if there is none, NaN at the edge of the domain."""

    amount: float
    distance: float


class Surroundings:
    def __init__(self, objective: Objective, centre: Floats, uncertainty: float) -> None:
        self._objective, self._centre = objective, centre
        self._value = objective.value(centre.tolist())
        self._rounding = objective.rounding(centre.tolist())
        self._uncertainty = uncertainty
        self._size = max(1, norm(centre))

    def kind_by_curvature(self, model: Quadratic) -> Verdict | None:
        """The second-derivative test, if the function really follows its parabola."""
        if not model.resolved.all():
            return None
        for curvature, axis in zip(model.curvatures, model.axes.T, strict=True):
            direction = axis / model.scale
            visible = math.sqrt(2000 * self._rounding / abs(curvature))
            reach = max(
                visible, self._least_distance(direction / norm(direction)) / norm(direction)
            )
            expected = curvature * reach * reach / 2
            if not all(
                0.5 < self._rise(side * reach * direction) / expected < 2 for side in (1, -1)
            ):
                return None
        return _kind({*np.sign(model.curvatures).tolist()})

    def kind_by_probes(self, model: Quadratic) -> Verdict | None:
        """None on a slope, on a plateau, at a pole and at the edge of the domain."""
        if self._is_pole():
            return None
        slopes = np.array(self._objective.evaluate(*self._centre.tolist())[1:])
        signs = set()
        for direction in self._directions(model):
            rays = (direction, -direction)
            changes = [self._first_change(ray) for ray in rays]
            for ray, (amount, distance) in zip(rays, changes, strict=True):
                on_a_slope = amount < 0 and (
                    slopes @ ray * distance < amount / 2 or self._is_straight(distance * ray)
                )
                if math.isnan(amount) or on_a_slope or self._is_plateau(ray, changes):
                    return None
                signs.add(float(np.sign(amount)))
        return _kind(signs)

    def _is_pole(self) -> bool:
        """All around a pole the values rise too, but distance × slope does not fade towards it.

        With several variables a cusp is doubted too: its valley may curve away downhill unseen.
        """
        steepening = 70 if len(self._centre) == 1 else 3
        direction = np.random.default_rng(0).standard_normal(len(self._centre))
        offset = 1e-7 * self._size * direction / norm(direction)
        for side in (offset, -offset):
            near, far = ((self._centre + times * side).tolist() for times in (1, 100))
            inner, outer = (
                abs(float(side @ self._objective.evaluate(*p)[1:])) for p in (near, far)
            )
            if inner > max(steepening * outer, _VISIBLE * self._objective.rounding(near)):
                return True
        return False

    def _is_straight(self, offset: Floats) -> bool:
        """Far out on a tail the gradient may have underflowed to 0, but the values still tell."""
        fall = self._rise(offset)
        return all(0.8 < self._rise(times * offset) / (times * fall) < 1.25 for times in (-1, 2))

    def _is_plateau(self, ray: Floats, changes: list[Change]) -> bool:
        """Level only as far as floats can show, as on the tail of exp(-x)."""
        if max(change.distance for change in changes) < 0.1 * self._size:
            return False
        aside = self._centre + 0.05 * self._size * ray
        if self._objective.underflows((aside * (np.abs(aside) > 1e-30)).tolist()):
            return True
        if self._is_asymptote(ray):
            return True
        if all(change.amount for change in changes):
            return False
        if self._objective.has_corners:  # max(0, x) is truly level on one side
            return any(change.amount < 0 for change in changes)
        far = self._centre + 4 * self._size * ray
        noise = self._rounding + self._objective.rounding(far.tolist())
        return not abs(self._rise(far - self._centre)) <= 1e6 * noise

    def _is_asymptote(self, ray: Floats) -> bool:
        """x/(1 + x) is level from 1e16 on. Back towards 0 it bends, as no flat valley does."""
        level = -float(self._centre @ ray)
        foot = self._centre + level * ray
        # A slanted ray is not exact, and would drift out of its valley close to the origin.
        nearest, visible = (1, 1e6) if np.count_nonzero(ray) > 1 else (1e-30, 100)

        def bend(reach: float) -> float:
            place = (foot - reach * ray).tolist()
            noise = self._rounding + self._objective.rounding(place)
            return abs(self._objective.value(place) - self._value) / (visible * noise)

        while level > nearest and not bend(level / 4) > 1:
            level /= 4
        if level <= nearest or not self._objective.has_corners:
            return level > nearest
        bent = level / 4
        for _ in range(8):
            middle = (level + bent) / 2
            level, bent = (level, middle) if bend(middle) > 1 else (middle, bent)
        return bend(bent) < 10  # past a corner, the change is sudden

    def _directions(self, model: Quadratic) -> list[Floats]:
        size = len(self._centre)
        random = np.random.default_rng(0).standard_normal((_RANDOM_DIRECTIONS * (size > 1), size))
        found = np.vstack([model.axes.T / model.scale, np.eye(size), random, self._centre])
        units = [
            row / norm(row) * np.sign(row[np.abs(row).argmax()]) + 0.0 for row in found if row.any()
        ]
        return list({unit.tobytes(): unit for unit in units}.values())

    def _first_change(self, ray: Floats) -> Change:
        distance = self._least_distance(ray)
        while distance < 8 * self._size:
            rise = self._rise(distance * ray)
            if not abs(rise) <= _VISIBLE * self._rounding:
                there = self._objective.rounding((self._centre + distance * ray).tolist())
                if not abs(rise) <= _VISIBLE * there:
                    return Change(rise, distance)
            distance *= 8 if distance < 0.01 * self._size else 2
        return Change(0, distance)

    def _least_distance(self, ray: Floats) -> float:
        """Well outside the doubt about where the centre is."""
        return max(
            100 * self._uncertainty, 1e-9 * max(1, float(np.abs(ray) @ np.abs(self._centre)))
        )

    def _rise(self, offset: Floats) -> float:
        return self._objective.value((self._centre + offset).tolist()) - self._value


def _kind(signs: set[float]) -> Verdict:
    return (
        Verdict.MINIMUM
        if -1 not in signs
        else Verdict.MAXIMUM
        if 1 not in signs
        else Verdict.SADDLE
    )
