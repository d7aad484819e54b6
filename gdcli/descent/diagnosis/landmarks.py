"""Find the minimum, maximum or saddle near a point, or what lies downhill from it."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.diagnosis.probing import Surroundings
from gdcli.descent.diagnosis.verdict import Verdict
from gdcli.descent.gradient_descent import Epoch
from gdcli.descent.optimizers.assembly import careful_descent
from gdcli.descent.problem.objective import Objective, Point
from gdcli.descent.problem.quadratic import Quadratic, norm

ENDLESS = -1e290  # a value this low is on its way to overflow


class Landmark(NamedTuple):
    kind: Verdict  # minimum, maximum or saddle
    point: list[float]
    value: float
    conclusive: bool  # by its curvature alone


class Outlook(NamedTuple):
    """Where careful descent leads."""

    landmark: Landmark | None
    unbounded: bool

    @property
    def minimum(self) -> Landmark | None:
        return self.landmark if self.landmark and self.landmark.kind == Verdict.MINIMUM else None


class _Root(NamedTuple):
    point: Floats
    uncertainty: float
    model: Quadratic


def landmark_near(
    objective: Objective, point: Point, radius: float, blur: float = 1
) -> Landmark | None:
    """Within `radius`, or equal in value up to rounding, which `blur` widens for float32."""
    value, slack = objective.value(point), 8 * blur * objective.rounding(point)

    def is_near(other: Floats) -> bool:
        place = other.tolist()
        return math.dist(place, point) <= radius or abs(objective.value(place) - value) <= slack

    found = _smooth_landmark(objective, point, is_near)
    if not found and objective.is_kinked:
        found = _corner_minimum(objective, point, is_near)
    if found and found.kind == Verdict.MINIMUM and not found.conclusive:
        return None if objective.hides_a_slope(found.point) else found
    return found


def look_downhill(objective: Objective, point: Point) -> Outlook:
    path = _slide(objective, point)
    if not path:
        return Outlook(None, False)
    end = path[-1].next
    if not objective.value(end) > ENDLESS or not math.isfinite(path[-1].error):
        return Outlook(None, True)
    found = landmark_near(objective, end, 1e-4 * max(1, math.hypot(*end)))
    is_a_positive_loss = objective.rows and path[-1].value >= 0
    return Outlook(found, not found and not is_a_positive_loss and _runs_away(path))


def _smooth_landmark(
    objective: Objective, point: Point, is_near: Callable[[Floats], bool]
) -> Landmark | None:
    if not (root := _gradient_root(objective, np.array(point), is_near)):
        return None
    around = Surroundings(objective, root.point, root.uncertainty)
    if kind := around.kind_by_curvature(root.model):
        return _landmark(objective, kind, root.point, root.uncertainty, True)
    kind = around.kind_by_probes(root.model)
    # On a ridge of corners every probe may rise, though the ridge itself runs downhill.
    if not kind or (kind == Verdict.MINIMUM and objective.is_kinked):
        return None
    if kind == Verdict.MINIMUM and _has_a_curved_way_down(objective, root):
        kind = Verdict.SADDLE
    return _landmark(objective, kind, root.point, root.uncertainty, False)


def _gradient_root(
    objective: Objective, point: Floats, is_near: Callable[[Floats], bool]
) -> _Root | None:
    """Undamped Newton on the gradient. It must converge: on a tail it only marches on."""
    lengths: list[float] = []
    previous = np.zeros(len(point))
    for _ in range(300):
        model = objective.curvature(point.tolist())
        along_axes = model.to_stationary()
        step = model.unscale(along_axes)
        point = point + step
        lengths.append(norm(step))
        if not (math.isfinite(lengths[-1]) and is_near(point)):
            return None
        converged = lengths[-1] <= 1e-6 * lengths[0] or (np.abs(step) <= 1e-9 * np.abs(point)).all()
        turns_back = step @ previous < 0
        if converged or (
            turns_back and abs(model.gain(along_axes)) <= objective.rounding(point.tolist())
        ):
            # Along an axis too flat to resolve, Newton cannot close in any further.
            floor = 1e-6 * max(1, norm(point)) if model.slopes[~model.resolved].any() else 0
            return _Root(point, max(lengths[-1], floor), model)
        if len(lengths) > 10 and lengths[-1] > 0.9 * lengths[-11]:
            return None
        previous = step
    return None


def _has_a_curved_way_down(objective: Objective, root: _Root) -> bool:
    """(y - x²)(y - 2x²) rises along every line through 0, yet falls along a parabola."""
    if len(root.point) == 1:
        return False
    centre = root.point.tolist()
    flattest = root.model.axes[:, np.abs(root.model.curvatures).argmin()] / root.model.scale
    offset = 1e-3 * max(1, norm(root.point)) * flattest / norm(flattest)
    value, rounding = objective.value(centre), objective.rounding(centre)
    promised = abs(root.model.gain(root.model.to_stationary()))
    for start in (root.point + offset, root.point - offset):
        path = careful_descent(objective, start.tolist(), 6)
        for epoch in path:
            # The centre is itself uncertain, and a step towards the true one is no way down.
            away = math.dist(epoch.next, centre) > 1000 * root.uncertainty
            level = value - 1000 * (rounding + objective.rounding(epoch.next)) - promised
            if away and objective.value(epoch.next) < level:
                return True
    return False


def _corner_minimum(
    objective: Objective, point: Point, is_near: Callable[[Floats], bool]
) -> Landmark | None:
    """A slide can end early on a ridge, so there are two."""
    best = np.array(point)
    for seed in range(2):
        path = _slide(objective, best.tolist(), seed)
        if not path or not is_near(np.array(path[-1].next)):
            return None
        if objective.value(path[-1].next) < objective.value(best.tolist()):
            best = np.array(path[-1].next)
    uncertainty = 1e-9 * max(1, norm(best))
    around = Surroundings(objective, best, uncertainty)
    if around.kind_by_probes(objective.curvature(best.tolist())) == Verdict.MINIMUM:
        return _landmark(objective, Verdict.MINIMUM, best, uncertainty, False)
    return None


def _slide(objective: Objective, point: Point, seed: int = 0) -> list[Epoch]:
    """Go down until nothing more is gained, on a budget that keeps large problems quick."""
    size = len(point)
    if objective.is_kinked:
        steps = min(300 + 100 * size, max(100, int(2e7 / (objective.cost + size**2 / 10))))
        # Exactly on a corner, every first step may go up.
        nudge = 1e-7 * np.random.default_rng(seed).standard_normal(size)
        point = (point + nudge * np.maximum(np.abs(point), 1e-3)).tolist()
    else:
        steps = min(300, max(40, int(2e7 / (5 * objective.cost + 4 * size**2))))
    path = []
    for epoch in careful_descent(objective, point, steps, objective.is_kinked):
        path.append(epoch._replace(move=epoch.move._replace(state=None)))
        if epoch.error <= 1e-14 * math.hypot(*epoch.next):
            break
    return path


def _runs_away(path: list[Epoch]) -> bool:
    """Off to infinity or into a pole, with falls that do not shrink as those of exp(-x) do."""
    first, last = path[0], path[-1]
    far = math.hypot(*last.next) > 1e10 * max(1, math.hypot(*first.point))
    steep = math.hypot(*last.gradient) > 1e10 * math.hypot(*first.gradient)
    third = len(path) // 3
    earlier, middle = path[-1 - 2 * third].value, path[-1 - third].value
    kept_pace = (middle - last.value) / (earlier - middle) if earlier > middle else 0
    return (steep and kept_pace >= 0.3) or (far and kept_pace >= 0.9 and last.value < 0)


def _landmark(
    objective: Objective, kind: Verdict, point: Floats, uncertainty: float, conclusive: bool
) -> Landmark:
    """Digits below the uncertainty are noise: a minimum at 3e-19 is at 0."""
    tidy = np.where(np.abs(point) <= (1 if conclusive else 100) * uncertainty, 0.0, point).tolist()
    value, tidy_value = objective.value(point.tolist()), objective.value(tidy)
    rounding = 8 * objective.rounding(point.tolist())
    if tidy_value == 0 or abs(tidy_value - value) <= rounding:
        return Landmark(kind, tidy, tidy_value * (abs(tidy_value) > rounding) + 0.0, conclusive)
    return Landmark(kind, point.tolist(), value, conclusive)
