"""Find the minimum, maximum or saddle near a point, or what lies downhill from it."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import pairwise

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.methods import careful_descent
from gdcli.descent.objective import Objective, Point, size_of
from gdcli.descent.quadratic import EPSILON, Quadratic, norm
from gdcli.descent.redundancy import best_rank, per_row, without_dust
from gdcli.descent.verdict.closeup import InconclusiveError, Spot, Terrain, decimals, length, settle
from gdcli.descent.verdict.verdict import Landmark, Verdict
from gdcli.expression.derivative import gradient
from gdcli.expression.tree import Node, depending_on, names_in

# The second-derivative test. It is quick, and settles most points in plain floats.


_NEWTON_STEPS = 20  # where the curvature is real, a handful are enough
_CONVERGED = 1e-6  # a step this much shorter than the first
_LEAST_REACH = 1e-9  # of a probe, as a share of the point's size, so that it is another float
_CLEAR = 100  # a probe goes this far beyond the last step, and this far above rounding
_MISFIT = 2  # the factor by which a probe's rise may differ from the parabola's


def curved_landmark(
    objective: Objective, point: Point, is_near: Callable[[Point], bool]
) -> Landmark | None:
    """Newton's method finds where the gradient vanishes, and the function must bear it out."""
    centre, lengths = np.array(point), list[float]()
    for _ in range(_NEWTON_STEPS):
        model = objective.curvature(centre.tolist())
        along_axes = model.to_stationary()
        last, centre = centre, centre + model.unscale(along_axes)
        lengths.append(norm(along_axes))
        if not (math.isfinite(lengths[-1]) and is_near(centre.tolist())):
            return None
        if lengths[-1] <= _CONVERGED * lengths[0] + EPSILON * norm(model.scale * centre):
            break
    is_proved = model.is_bowl and objective.is_parabola_between(last.tolist(), centre.tolist())
    if not (is_proved or _follows_parabola(objective, centre, model, lengths[-1])):
        return None
    if not model.resolved.all():  # a level direction may be a tail that floats have lost
        is_perfect = objective.clean_value([*centre]) == objective.least_value
        if not (objective.rows and (is_perfect or model.resolved.sum() >= best_rank(objective))):
            return None
    rises = model.curvatures[model.resolved] > 0
    kind = Verdict.MINIMUM if rises.all() else Verdict.SADDLE if rises.any() else Verdict.MAXIMUM
    # A coordinate that is smaller than the doubt about it is only rounding error.
    doubt = np.abs(model.axes) @ np.abs(along_axes) + EPSILON * norm(model.scale * centre)
    place = np.where(np.abs(centre) <= doubt / model.scale + np.finfo(float).tiny, 0, centre)
    return Landmark(kind, tuple(place.tolist()), objective.clean_value(place.tolist()), True)


def _follows_parabola(objective: Objective, centre: Floats, model: Quadratic, doubt: float) -> bool:
    """Both ways along each curved axis. A tail, a pole and a flat bottom all fail this."""
    value, visible = objective.value(centre.tolist()), _CLEAR * objective.rounding(centre.tolist())
    for index, (curvature, axis) in enumerate(zip(model.curvatures, model.axes.T, strict=True)):
        reach = max(_CLEAR * doubt, _LEAST_REACH * np.abs(axis) @ np.abs(model.scale * centre))
        if is_curved := model.resolved[index]:
            reach = max(reach, math.sqrt(2 * visible / abs(curvature)))
        expected = curvature * reach * reach / 2
        for side in (reach, -reach):
            probe = (centre + side * axis / model.scale).tolist()
            rise = objective.value(probe) - value
            if is_curved and rise / expected >= _MISFIT:  # the valley may bend away from the probe
                rise -= model.gain_across(index, np.array(objective.evaluate(*probe)[1:]))
            if not (1 / _MISFIT < rise / expected < _MISFIT if is_curved else rise > -visible):
                return False
    return bool(model.resolved.any())


# Why a logistic loss may have no minimum: the model can split some rows' classes perfectly.


_CERTAIN = 20  # log-odds beyond which a probability is 0 or 1 to eight digits
_SPENT = 1e-9  # of the loss at even odds: a gain that is not worth having


def separates_classes(objective: Objective, point: Point, end: Point) -> bool:
    """Whether a run at `point` is bound for `end`, where careful descent found no minimum.

    That descent has brought the loss as low as it goes, and has done so by making rows certain.
    """
    if not objective.rows:
        return False
    value, at_even_odds = objective.value(end), objective.value([0.0] * len(end))
    # A log loss is computed through softplus. Under other losses a row can be certain and wrong
    # with no slope to show for it, so only a perfect fit counts.
    logistic = ("softplus", "sigmoid") if value <= _SPENT * at_even_odds else ("softplus",)
    names = objective.variables

    def becomes_certain(log_odds: Node) -> bool:
        """A network on a plateau may never get there. Linear log-odds have nowhere else to go."""
        now, then = (per_row(objective, log_odds, place) for place in (point, end))
        is_certain = np.abs(then) > _CERTAIN
        is_linear = {*names}.isdisjoint(names_in(*gradient(log_odds, names)))
        return bool(is_certain.any() and (is_linear or (now * then > 0)[is_certain].all()))

    varying = depending_on(names, objective.tree)
    log_odds = (node.args[0] for node in varying if node.op in logistic)
    if not (value < at_even_odds and any(map(becomes_certain, log_odds))):
        return False
    model = objective.quadratic(end)
    return abs(model.gain(model.to_stationary())) <= _SPENT * at_even_odds


# The test for corners, flat bottoms and valleys, where second derivatives cannot tell.
#
# A careful descent starts from points on a small ring around the place. At a minimum it comes back
# every time, or ends on a valley floor of the very same height.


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


_NEAR_OVERFLOW = -1e290  # a value this low is on its way to overflow
_LEVEL_REACH = 0.25  # of the point's size: how far off a landmark of the same value may be
_SLIDE_WORK, _SLIDE_STEPS = 2e7, (40, 300)  # in the units of Objective.cost; fewest and most
_SLIDE_MISS = 1e-4  # of the point's size: how close floats get to the bottom
_NUDGE = 1e-7  # exactly on a corner, every first step may go up
_STAGE, _STAGES = 10**10, 3  # a fall is followed in 3 stages, each this many times further out
_STEADY = Decimal("0.99")  # the share of its pace that an endless fall keeps: ln(x), not 1/x

Stage = tuple[Decimal, Decimal]  # a length, and the value there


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
            found = probed_landmark(terrain, is_near)
    return found and found._replace(point=without_dust(objective, found.point))


def look_downhill(objective: Objective, point: Point) -> Landmark:
    """Where careful descent leads."""
    end = _slide(objective, point)
    value = objective.value(end)
    if value < _NEAR_OVERFLOW:
        return Landmark(Verdict.UNBOUNDED, tuple(end), value)
    found = _landmark_at(objective, end)
    may_fall_on = math.isfinite(value) and not (objective.rows and value >= 0)  # a loss stops at 0
    if may_fall_on and not found:
        with suppress(InconclusiveError):
            found = _follow_the_fall(objective, end)
    return found or Landmark(Verdict.STALLED, tuple(end), value)


def _slide(objective: Objective, point: Point) -> Point:
    """Go down in floats until nothing more is gained, on a budget that keeps large fits quick."""
    steps = int(np.clip(_SLIDE_WORK / (5 * objective.cost + 4 * len(point) ** 2), *_SLIDE_STEPS))
    start: Point = without_dust(objective, point)
    if objective.is_kinked:
        steps *= len(point) + 1  # BFGS learns the curvature one direction at a time
        nudge = _NUDGE * np.random.default_rng(0).standard_normal(len(point))
        dust = 0 if objective.rows else EPSILON * max(map(abs, point))  # as good as 0
        start = (start + nudge * np.where(np.abs(start) > dust, np.abs(start), 1)).tolist()
    for epoch in careful_descent(objective, start, steps, across_corners=objective.is_kinked):
        if not 0 < epoch.error < math.inf:
            break
        point = epoch.next
    return point


def _follow_the_fall(
    objective: Objective, point: Point, stages: Sequence[Stage] = ()
) -> Landmark | None:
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
            return Landmark(Verdict.UNBOUNDED, tuple(point), -math.inf)
    if at_rest:
        return _landmark_at(objective, terrain.point(end.place))
    is_last = len(stages) == _STAGES
    return None if is_last else _follow_the_fall(objective, terrain.point(end.place), stages)


def _keeps_pace(stages: Sequence[Stage], noise: Decimal) -> bool:
    """Whether the value falls by as much for each further power of ten in the length."""
    paces = [(a[1] - b[1] - noise) / abs((a[0] / b[0]).log10()) for a, b in pairwise(stages)]
    return len(stages) == _STAGES and paces[0] > 0 and paces[-1] >= _STEADY * paces[0]


def _landmark_at(objective: Objective, point: Point) -> Landmark | None:
    return landmark_near(objective, point, _SLIDE_MISS * size_of(point))
