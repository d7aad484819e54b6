"""Find the minimum, maximum or saddle near a point, or what lies downhill from it.

That nothing changes around a point proves nothing, because rounding can hide a slope. So a landmark
must pass a test. The second-derivative test, here, settles most points in plain floats. Corners,
flat bottoms and valleys go on to the ring test in `closeup`.

On the edge of a region the test is made along the walls that push, and the function must rise
away from each of them. Where that does not settle it, the ring test is made behind a fence.
"""

import math
from collections.abc import Callable

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.careful import careful, nudged
from gdcli.descent.gradient_descent import descend
from gdcli.descent.objective import DUST, Objective, Point, size_of
from gdcli.descent.problem import Problem
from gdcli.descent.quadratic import EPSILON, Quadratic, norm
from gdcli.descent.region import Face
from gdcli.descent.verdict import Landmark, Verdict
from gdcli.descent.verdict.closeup import MARGIN, NEAR_OVERFLOW, follow_the_fall, ring_test
from gdcli.expression.derivative import gradient
from gdcli.expression.program import array_program
from gdcli.expression.tree import Node, names_in

_NEWTON_STEPS = 20  # where the curvature is real, a handful are enough
_CONVERGED = 1e-6  # a step this much shorter than the first
_MISFIT = 2  # the factor by which a probe's rise may differ from the parabola's
_LEVEL_REACH = 0.25  # of the point's size: how far off a landmark of the same value may be
_SLIDE_WORK, _SLIDE_STEPS = 2e7, (40, 300)  # in the units of Objective.cost; fewest and most
_SLIDE_MISS = 1e-4  # of the point's size: how close floats get to the bottom
_OVERFLOW_STEPS = 700  # enough for a trust radius to grow across the whole range of floats
_NEAR_LOSS = 1e-3  # the share of the loss's scale that a run near a landmark may still be off by


@np.errstate(all="ignore")
def landmark_near(run_problem: Problem, point: Point, radius: float) -> Landmark | None:
    """Within `radius`, or so level with the point that the run's rounding hides the way."""
    problem, objective = run_problem.in_float64, run_problem.precise
    value, slack = objective.value(point), run_problem.rounding(point)

    def is_near(other: Point) -> bool:
        if (distance := math.dist(other, point)) <= radius:
            return True
        is_in_reach = objective.rows or distance <= _LEVEL_REACH * size_of(point)
        return bool(is_in_reach) and abs(objective.value(other) - value) <= slack

    found = _by_curvature(problem, point, radius, is_near) or _by_ring(problem, point, is_near)
    if found and objective.rows:
        # Parameters have the data's units, so a distance of 0.001 may be the whole way.
        scale = max(abs(found.value), objective.value_without_a_fit) or math.inf
        return found if abs(value - found.value) <= _NEAR_LOSS * scale + slack else None
    return found


def _by_curvature(
    problem: Problem, point: Point, radius: float, is_near: Callable[[Point], bool]
) -> Landmark | None:
    objective, region = problem.objective, problem.region
    if region.is_whole:
        return _curved_landmark(objective, region.face(point, point), point, is_near)
    for reach in (0, radius):  # on the walls that it touches, or on those that it is near
        start = problem.off_the_sides(point)
        if not problem.has_slope(start):
            return None
        face = region.face(start, objective.evaluate(*start)[1:], reach)
        start = problem.off_the_sides(face.onto(start))
        found = _curved_landmark(objective, face, start, is_near) if is_near(start) else None
        if found and (found := _between_walls(problem, face, found)):
            return found
    return None


def _between_walls(problem: Problem, face: Face, found: Landmark) -> Landmark | None:
    """What a landmark along a face is, when the other ways into the region are open too."""
    objective, point = problem.objective, problem.off_the_sides(found.point)
    if not (problem.region.allows(point) and problem.has_slope(point)):
        return None
    functions = [objective, *(wall.gap for wall in face.held if not wall.side)]
    gaps = (np.abs(each.per_row(gap, point)).min() for each in functions for gap in each.corners)
    if face.held and any(gap < _SLIDE_MISS * size_of(point) for gap in gaps):
        return None  # at a corner, one gradient does not tell the slope in every direction
    gradient = np.array(objective.evaluate(*point)[1:])
    touched = problem.region.face(point, gradient.tolist()).forces
    if found.kind is Verdict.SADDLE and touched.keys() - face.held:
        return None  # the way down may be shut, as that of x*y is at 0 for x, y >= 0
    normals = np.reshape([wall.normal(point) for wall in face.held], (-1, len(point)))
    normals /= np.hypot.reduce(normals, axis=1, initial=0)[:, None]
    if not np.isfinite(normals).all() or np.linalg.matrix_rank(normals) < len(normals):
        return None  # a constraint says nothing of the shape where its gradient vanishes
    value, visible = objective.value(point), MARGIN * objective.rounding(point)
    for wall, inward in zip(face.held, -np.linalg.pinv(normals).T, strict=True):
        if wall.is_equality:
            continue
        way = inward / norm(inward)  # away from this wall, and along all the others
        reach = max(2 * visible / (gradient @ way), DUST * np.abs(way) @ np.abs(point))
        is_close = gradient @ way > 0 and reach < _SLIDE_MISS * size_of(point)
        if not (is_close and objective.value((point + reach * way).tolist()) > value + visible):
            return None
        if found.kind is Verdict.MAXIMUM:
            found = found._replace(kind=Verdict.SADDLE)
    point = problem.without_dust(problem.region.clip(point))
    if any(wall.side and wall.excess(point) for wall in face.held):
        return None  # it has no value on the side itself, as ln(x) has none at 0
    return found._replace(point=point, value=objective.clean_value(point))


def _by_ring(problem: Problem, point: Point, is_near: Callable[[Point], bool]) -> Landmark | None:
    objective, region = problem.objective, problem.region
    if objective.rows and not (objective.is_kinked or region.has_corners):
        return None
    found = ring_test(problem.fenced(point).objective, point, is_near)
    if not found or region.is_whole:
        return found and found._replace(point=problem.without_dust(found.point))
    inside = problem.without_dust(problem.unfenced(found.point))
    is_beside = math.dist(inside, found.point) <= DUST * size_of(inside)
    if not (is_near(inside) and (region.is_box or is_beside)):
        return None  # the fence was too low
    if found.kind is not Verdict.MINIMUM and region.face(inside, inside).forces:
        return None  # the way up may be the fence itself
    return found._replace(point=inside, value=objective.clean_value(inside))


@np.errstate(all="ignore")
def look_downhill(run_problem: Problem, point: Point) -> Landmark:
    """Where careful descent leads."""
    problem, objective = run_problem.in_float64, run_problem.precise
    end = _slide(problem, point)
    value = objective.value(end)
    if value < NEAR_OVERFLOW:
        return Landmark(Verdict.UNBOUNDED, tuple(end), value)
    found = _landmark_at(problem, end)
    may_fall_on = math.isfinite(value) and not (objective.rows and value >= 0)  # a loss stops at 0
    if may_fall_on and not found and problem.region.is_box:  # a fall may run through other fences
        found = follow_the_fall(problem.fenced(end).objective, end)
        if found and found.kind is not Verdict.UNBOUNDED:
            found = _landmark_at(problem, problem.unfenced(found.point))
    return found or Landmark(Verdict.STALLED, tuple(end), value)


def _slide(problem: Problem, point: Point) -> Point:
    """Go down in floats until nothing more is gained, on a budget that keeps large fits quick."""
    objective, region = problem.objective, problem.region
    steps = int(np.clip(_SLIDE_WORK / (5 * objective.cost + 4 * len(point) ** 2), *_SLIDE_STEPS))
    start = problem.off_the_sides(problem.without_dust(point))
    across_corners = objective.is_kinked if region.is_whole else objective.needs_corner_steps
    if across_corners:
        steps *= len(point) + 1  # BFGS learns the curvature one direction at a time
    elif not (region.is_box or objective.rows):
        steps = _OVERFLOW_STEPS
    if across_corners and region.is_whole:
        start = nudged(start, dust=0 if objective.rows else EPSILON * max(map(abs, point)))
    for epoch in descend(objective, careful(problem, across_corners), start, steps, tolerance=0):
        if not 0 < epoch.error < math.inf:
            break
        point = epoch.next
    return point


def _landmark_at(problem: Problem, point: Point) -> Landmark | None:
    return landmark_near(problem, point, _SLIDE_MISS * size_of(point))


def _curved_landmark(
    objective: Objective, face: Face, point: Point, is_near: Callable[[Point], bool]
) -> Landmark | None:
    """Newton's method finds where the gradient vanishes, and the function must bear it out."""
    centre, lengths = np.array(point), list[float]()
    for _ in range(_NEWTON_STEPS):
        face = face.at(centre.tolist(), objective)
        model = face.restrict(objective.curvature(centre.tolist()), centre.tolist())
        along_axes = model.to_stationary()
        last, centre = centre, np.array(face.place((centre + model.unscale(along_axes)).tolist()))
        lengths.append(norm(along_axes))
        if not (math.isfinite(lengths[-1]) and is_near(centre.tolist())):
            return None
        is_proved = model.is_bowl and objective.is_parabola_between(last.tolist(), centre.tolist())
        enough = _CONVERGED * lengths[0] + EPSILON * norm(model.scale * centre)
        if is_proved or lengths[-1] <= enough:
            break
    if not (is_proved or _follows_parabola(objective, face, centre, model, lengths[-1])):
        return None
    if not model.resolved.all():  # a level direction may be a tail that floats have lost
        is_perfect = objective.clean_value([*centre]) == objective.least_value
        rank = model.resolved.sum() + len(face.held)
        if not (objective.rows and (is_perfect or rank >= _best_rank(objective))):
            return None
    rises = model.curvatures[model.resolved] > 0
    kind = Verdict.MINIMUM if rises.all() else Verdict.SADDLE if rises.any() else Verdict.MAXIMUM
    # A coordinate that is smaller than the doubt about it is only rounding error.
    doubt = np.abs(model.axes) @ np.abs(along_axes) + EPSILON * norm(model.scale * centre)
    is_dust = np.abs(centre) <= doubt / model.scale + np.finfo(float).tiny
    place = np.where(is_dust & model.axes.any(axis=1), 0, centre)
    value = objective.clean_value((last if is_proved else place).tolist())  # saves a pass over rows
    return Landmark(kind, tuple(place.tolist()), value - is_proved * model.gain(along_axes), True)


def _follows_parabola(
    objective: Objective, face: Face, centre: Floats, model: Quadratic, doubt: float
) -> bool:
    """Both ways along each curved axis. A tail, a pole and a flat bottom all fail this.

    A probe goes far enough that neither rounding nor the `doubt` about the centre can mislead it.
    """
    value, visible = objective.value(centre.tolist()), MARGIN * objective.rounding(centre.tolist())
    for wall in (wall for wall in face.held if not wall.side):  # a probe is on it only to rounding
        visible += MARGIN * abs(face.forces[wall]) * wall.gap.rounding(centre.tolist())
    for index, (curvature, axis) in enumerate(zip(model.curvatures, model.axes.T, strict=True)):
        reach = max(MARGIN * doubt, DUST * np.abs(axis) @ np.abs(model.scale * centre))
        if is_curved := model.resolved[index]:
            reach = max(reach, math.sqrt(2 * visible / abs(curvature)))
        expected = curvature * reach * reach / 2
        for side in (reach, -reach):
            probe = face.place((centre + side * axis / model.scale).tolist())
            rise = objective.value(probe) - value
            if is_curved and rise / expected >= _MISFIT:  # the valley may bend away from the probe
                rise -= model.gain_across(index, np.array(objective.evaluate(*probe)[1:]))
            if not (1 / _MISFIT < rise / expected < _MISFIT if is_curved else rise > -visible):
                return False
    return bool(model.resolved.any()) or not len(model.resolved)  # a vertex has no axis


# What a table can and cannot pin down.

_ORDINARY = (0.5, 2.0)  # the range of parameters at which no term of a model fades away
_ORDINARY_POINTS = 2
_SPARE_GROUPS = 8  # of rows, beyond one for each parameter
_OFF_CENTRE = 10  # a column's distance from 0, as a multiple of its spread
_CERTAIN = 20  # log-odds beyond which a probability is 0 or 1 to eight digits
_SPENT = 1e-9  # of the loss at even odds: a gain that is not worth having


def _best_rank(objective: Objective) -> int:
    """The most combinations of the parameters that the data tells apart at any ordinary point.

    For a*b*x that is 1, so its level valley is real. A direction that is lost only on a tail, or
    among the powers of a timestamp, comes back with ordinary parameters and columns.
    """
    size, ranks = len(objective.variables), []
    groups = min(objective.rows, size + _SPARE_GROUPS)
    program = array_program(
        [*objective.gradient, objective.tree], [*objective.variables, *objective.data]
    )
    columns = list(objective.data.values())
    for table in (columns, [_ordinary(np.asarray(values, float)) for values in columns]):
        for point in np.random.default_rng(0).uniform(*_ORDINARY, (_ORDINARY_POINTS, size)):
            parts = ([values[n::groups] for values in table] for n in range(groups))
            slopes = np.array([program(len(part[0]), *point, *part) for part in parts])
            if np.isfinite(slopes).all():
                ranks.append(int(Quadratic.spanned_by([slopes], 1).resolved.sum()))
    return max(ranks, default=size)


def _ordinary(values: Floats) -> Floats:
    """A column in units near 1. Only one far from 0 is shifted, as that can undo a dependence."""
    if abs(values.mean()) > _OFF_CENTRE * values.std() > 0:
        values = values - values.min() + values.std()
    return values / (np.abs(values).max() or 1)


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
        now, then = (objective.per_row(log_odds, place) for place in (point, end))
        is_certain = np.abs(then) > _CERTAIN
        is_linear = {*names}.isdisjoint(names_in(*gradient(log_odds, names)))
        return bool(is_certain.any() and (is_linear or (now * then > 0)[is_certain].all()))

    log_odds = (node.args[0] for node in objective.varying if node.op in logistic)
    if not (value < at_even_odds and any(map(becomes_certain, log_odds))):
        return False
    model = objective.quadratic(end)
    return abs(model.gain(model.to_stationary())) <= _SPENT * at_even_odds
