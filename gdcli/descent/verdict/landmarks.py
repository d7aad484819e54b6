"""Find the minimum, maximum or saddle near a point, or what lies downhill from it.

That nothing changes around a point proves nothing, because rounding can hide a slope. So a landmark
must pass a test. The second-derivative test, here, settles most points in plain floats. Corners,
flat bottoms and valleys go on to the ring test in `closeup`.
"""

import math
from collections.abc import Callable

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.methods import careful_descent
from gdcli.descent.objective import Objective, Point, size_of
from gdcli.descent.quadratic import EPSILON, Quadratic, norm
from gdcli.descent.redundancy import best_rank, per_row, without_dust
from gdcli.descent.verdict import Landmark, Verdict
from gdcli.descent.verdict.closeup import NEAR_OVERFLOW, follow_the_fall, ring_test
from gdcli.expression.derivative import gradient
from gdcli.expression.tree import Node, depending_on, names_in

_NEWTON_STEPS = 20  # where the curvature is real, a handful are enough
_CONVERGED = 1e-6  # a step this much shorter than the first
_LEAST_REACH = 1e-9  # of a probe, as a share of the point's size, so that it is another float
_CLEAR = 100  # a probe goes this far beyond the last step, and this far above rounding
_MISFIT = 2  # the factor by which a probe's rise may differ from the parabola's
_LEVEL_REACH = 0.25  # of the point's size: how far off a landmark of the same value may be
_SLIDE_WORK, _SLIDE_STEPS = 2e7, (40, 300)  # in the units of Objective.cost; fewest and most
_SLIDE_MISS = 1e-4  # of the point's size: how close floats get to the bottom
_NUDGE = 1e-7  # exactly on a corner, every first step may go up
_CERTAIN = 20  # log-odds beyond which a probability is 0 or 1 to eight digits
_SPENT = 1e-9  # of the loss at even odds: a gain that is not worth having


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

    if found := _curved_landmark(objective, point, is_near):
        return found
    if objective.is_kinked or not objective.rows:
        found = ring_test(objective, point, is_near)
    return found and found._replace(point=without_dust(objective, found.point))


def look_downhill(objective: Objective, point: Point) -> Landmark:
    """Where careful descent leads."""
    end = _slide(objective, point)
    value = objective.value(end)
    if value < NEAR_OVERFLOW:
        return Landmark(Verdict.UNBOUNDED, tuple(end), value)
    found = _landmark_at(objective, end)
    may_fall_on = math.isfinite(value) and not (objective.rows and value >= 0)  # a loss stops at 0
    if may_fall_on and not found and (bottom := follow_the_fall(objective, end)):
        found = (
            bottom if bottom.kind is Verdict.UNBOUNDED else _landmark_at(objective, bottom.point)
        )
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


def _landmark_at(objective: Objective, point: Point) -> Landmark | None:
    return landmark_near(objective, point, _SLIDE_MISS * size_of(point))


def _curved_landmark(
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
