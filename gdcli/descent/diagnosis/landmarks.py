"""Find the minimum, maximum or saddle near a point, or what lies downhill from it."""

import math
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gdcli.descent.closeup.settling import settle
from gdcli.descent.closeup.terrain import InconclusiveError, Terrain, length
from gdcli.descent.diagnosis.curvature import curved_landmark
from gdcli.descent.diagnosis.separation import separates_classes
from gdcli.descent.diagnosis.surroundings import probed_landmark
from gdcli.descent.diagnosis.verdict import Landmark, Verdict
from gdcli.descent.optimizers.assembly import careful_descent
from gdcli.descent.problem.objective import Objective, Point, size_of
from gdcli.descent.problem.quadratic import EPSILON

_NEAR_OVERFLOW = -1e290  # a value this low is on its way to overflow
_LEVEL_REACH = 0.25  # of the point's size: how far off a landmark of the same value may be
_SLIDE_WORK, _SLIDE_STEPS = 2e7, (40, 300)  # in the units of Objective.cost; fewest and most
_SLIDE_MISS = 1e-4  # of the point's size: how close floats get to the bottom
_NUDGE = 1e-7  # exactly on a corner, every first step may go up
_STAGE, _STAGES = 10**10, 3  # a fall is followed in 3 stages, each this many times further out
_STEADY = Decimal("0.99")  # the share of its pace that an endless fall keeps: ln(x), not 1/x

Stage = tuple[Decimal, Decimal]  # a length, and the value there


class Outlook(NamedTuple):
    """Where careful descent leads."""

    landmark: Landmark | None = None
    bottomless: bool = False  # the value falls without limit
    separable: bool = False

    @property
    def minimum(self) -> Landmark | None:
        return self.landmark if self.landmark and self.landmark.kind is Verdict.MINIMUM else None


@np.errstate(all="ignore")
def landmark_near(
    objective: Objective, point: Point, radius: float, rounding: float = 0
) -> Landmark | None:
    """Within `radius`, or so level with the point that the run's `rounding` hides the way."""
    value, slack = objective.value(point), max(rounding, objective.rounding(point))

    def is_near(other: Point) -> bool:
        if (distance := math.dist(other, point)) <= radius:
            return True
        is_in_reach = objective.rows or distance <= _LEVEL_REACH * size_of(point)
        return bool(is_in_reach) and abs(objective.value(other) - value) <= slack

    if found := curved_landmark(objective, point, is_near):
        return found
    if objective.is_kinked or not objective.rows:
        terrain = Terrain(objective, point)
        with terrain.precision(), suppress(InconclusiveError):
            return probed_landmark(terrain, is_near)
    return None


def look_downhill(objective: Objective, point: Point) -> Outlook:
    end = _slide(objective, point)
    value = objective.value(end)
    if value < _NEAR_OVERFLOW:
        return Outlook(bottomless=True)
    if found := _landmark_at(objective, end):
        return Outlook(found)
    if math.isfinite(value) and not (objective.rows and value >= 0):  # a loss stops at 0
        with suppress(InconclusiveError):
            return _follow_the_fall(objective, end)
    return Outlook(separable=separates_classes(objective, end))


def _slide(objective: Objective, point: Point) -> Point:
    """Go down in floats until nothing more is gained, on a budget that keeps large fits quick."""
    steps = int(np.clip(_SLIDE_WORK / (5 * objective.cost + 4 * len(point) ** 2), *_SLIDE_STEPS))
    start = point
    if objective.is_kinked:
        steps *= len(point) + 1  # BFGS learns the curvature one direction at a time
        nudge = _NUDGE * np.random.default_rng(0).standard_normal(len(point))
        dust = 0 if objective.rows else EPSILON * max(map(abs, point))  # as good as 0
        start = (point + nudge * np.where(np.abs(point) > dust, np.abs(point), 1)).tolist()
    for epoch in careful_descent(objective, start, steps, across_corners=objective.is_kinked):
        if not 0 < epoch.error < math.inf:
            break
        point = epoch.next
    return point


def _follow_the_fall(objective: Objective, point: Point, stages: Sequence[Stage] = ()) -> Outlook:
    """Go on in high precision. The fall leads to a landmark, into a pole, or ever further out."""
    terrain, far = Terrain(objective, point), _STAGE * Decimal(size_of(point))
    with terrain.precision():
        start = terrain.at(terrain.start)
        end, at_rest = settle(
            terrain, start, lambda s: length(s.place) < far and s.value > _NEAR_OVERFLOW
        )
        if at_rest:
            uphill = end.gradient / length(end.gradient)
            gaps = (
                terrain.ring,
                (terrain.ring * terrain.resolution).sqrt(),
                1000 * terrain.resolution,
            )
            stages = [(gap, terrain.at(end.place + gap * uphill).value) for gap in gaps]
        else:
            stages = [*stages, (length(end.place), end.value)]
        if end.value <= _NEAR_OVERFLOW or _keeps_pace(stages, terrain.noise):
            return Outlook(bottomless=True)
    if at_rest:
        return Outlook(_landmark_at(objective, terrain.point(end.place)))
    is_last = len(stages) == _STAGES
    return Outlook() if is_last else _follow_the_fall(objective, terrain.point(end.place), stages)


def _keeps_pace(stages: Sequence[Stage], noise: Decimal) -> bool:
    """Whether the value falls by as much for each further power of ten in the length."""
    paces = [(a[1] - b[1] - noise) / abs((a[0] / b[0]).log10()) for a, b in pairwise(stages)]
    return len(stages) == _STAGES and paces[0] > 0 and paces[-1] >= _STEADY * paces[0]


def _landmark_at(objective: Objective, point: Point) -> Landmark | None:
    return landmark_near(objective, point, _SLIDE_MISS * size_of(point))
