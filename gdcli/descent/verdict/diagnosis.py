"""Where a run ended, why, and what to try. A short step proves no minimum, so the end is examined.

A run is near a point that is within --tol, or within 100 × --tol and 1% of its own size, or level
with it up to rounding. Other settings are suggested only after they have been run.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.methods import DEFAULT_EPOCHS, DEFAULT_TOLERANCE, Method, Settings
from gdcli.descent.objective import SAME_VALLEY, Point, size_of
from gdcli.descent.quadratic import norm
from gdcli.descent.rates import Constant
from gdcli.descent.region import Constraint
from gdcli.descent.run import Run, Trace
from gdcli.descent.verdict import Landmark, Verdict
from gdcli.descent.verdict.landmarks import landmark_near, look_downhill, separates_classes
from gdcli.descent.verdict.lookout import Lookout, Standing
from gdcli.expression.rounding import Fault

# A run that stops on a step of `tol` is still several such steps short of its minimum.
_NEAR_STEPS = 100
_LEAST_RADIUS = 1e-8  # of the point's size, for --tol 0
_BALANCED = 1e-6  # the share of a gradient that multipliers may leave unexplained

LookDownhill = Callable[[Point], Landmark]


class Multiplier(NamedTuple):
    constraint: Constraint
    is_active: bool
    value: float  # λ in ∇f = Σ λ ∇(left - right). NaN if no multipliers make that hold
    force: float  # the same as μ, which for an inequality is never negative


@dataclass(frozen=True)
class Diagnosis:
    """How a run ended, in terms of the function as it was typed.

    All that examines a run sees only the objective, which is minimised. Under --maximize, what it
    finds is turned the right way up here and in `diagnose`.
    """

    run: Run
    verdict: Verdict
    point: Point | None  # the last one reached where the function has a value
    value: float
    landmark: Landmark | None = None  # the one that the run is at, is heading for, or has missed
    fault: Fault | None = None  # why the run's last point has no value, or no gradient
    bottomless: bool = False  # careful steps fall without limit
    separable: bool = False  # a logistic loss that falls for ever, as its parameters grow
    overshot: bool = False  # thrown out of its valley, and now falling without limit
    cure: Run | None = None  # under other settings, which reaches the goal
    steady_rate: float | None = None  # at least goes downhill, where no rate is a cure
    find_lower: Callable[["Diagnosis"], Landmark | None] | None = None
    lookout: Lookout | None = None  # over the rest of the region
    trace: Trace = field(default_factory=Trace)  # empty unless the run was recorded
    label: str = ""  # among compared runs
    compared: tuple["Diagnosis", ...] = ()  # the best of several runs holds them all

    @property
    def runs(self) -> dict[str, "Diagnosis"]:
        """Each by its label. A lone run's label is empty."""
        return {each.label: each for each in self.compared or [self]}

    @property
    def goal(self) -> Verdict:
        return Verdict.MAXIMUM if self.run.problem.maximize else Verdict.MINIMUM

    @property
    def has_answer(self) -> bool:
        return self.verdict is self.goal or (self.did_as_asked and not self.is_searched)

    @property
    def is_searched(self) -> bool:
        """Whether --global was given."""
        return bool(self.lookout and self.lookout.is_asked)

    @property
    def optimum(self) -> Point | None:
        """The minimum that the run reached, or under --maximize the maximum."""
        return self.landmark.point if self.landmark and self.verdict is self.goal else None

    @cached_property
    def lower_minimum(self) -> Landmark | None:
        """One that this start of a fit missed. The search may take longer than the run did."""
        return self.find_lower(self) if self.find_lower else None

    @cached_property
    def standing(self) -> Standing:
        if self.lower_minimum and not self.is_searched:
            return Standing(False, lower=self.lower_minimum)
        standing = self.lookout.standing(self.optimum) if self.lookout else Standing()
        return standing.mirrored if self.run.problem.maximize else standing

    @property
    def did_as_asked(self) -> bool:
        """Whether it was still on its way at the point where it was told to stop."""
        asked, heads_for_a_landmark = self.run.settings.epochs, bool(self.landmark)
        if self.verdict is not Verdict.LIMIT:
            return asked == 0 and heads_for_a_landmark
        return asked == self.run.epochs or (self.run.meets_gtol and heads_for_a_landmark)

    @cached_property
    @np.errstate(all="ignore")
    def multipliers(self) -> list[Multiplier]:
        """One for each wall, at the landmark that the run reached, or else at its end."""
        problem, walls = self.run.problem, self.run.problem.region.walls
        if not walls or self.point is None:
            return [Multiplier(wall.constraint, False, math.nan, math.nan) for wall in walls]
        reached = self.landmark if self.landmark and self.landmark.kind is self.verdict else None
        point = reached.point if reached else self.point
        gradient = np.array(problem.precise.evaluate(*point)[1:])
        face = problem.region.face(point, np.nan_to_num(gradient).tolist())
        is_curved = bool(reached and reached.is_curved)
        is_balanced = is_curved or norm(face.rest) <= _BALANCED * norm(gradient)
        are_known = is_balanced and np.isfinite(gradient).all()
        found = []
        for wall in walls:
            is_active = wall in face.forces
            force = face.forces.get(wall, 0.0) if are_known or not is_active else math.nan
            value = 0.0 - problem.sign * wall.sign * force  # never -0
            found.append(Multiplier(wall.constraint, is_active, value, force))
        return found

    @cached_property
    def derivatives(self) -> tuple[Floats, Floats]:
        """The gradient and the Hessian where the run ended."""
        problem, end = self.run.problem, self.run.end
        gradient, hessian = problem.objective.evaluate(*end)[1:], problem.objective.hessian(end)
        return problem.sign * np.array(gradient) + 0.0, problem.sign * hessian + 0.0  # never -0.0

    @property
    def ends_with_value(self) -> bool:
        """Whether the function has a value where the last step landed."""
        return math.isfinite(_end_value(self.run))


@np.errstate(all="ignore")  # runs overflow on purpose, and the verdict says so
def diagnose(run: Run) -> Diagnosis:
    if not run.problem.starts_inside:  # which alone does not show that the region is empty
        verdict = Verdict.INFEASIBLE if run.problem.is_proved_empty else Verdict.STALLED
        return Diagnosis(run, verdict, None, math.nan)
    found = _examine(run, partial(look_downhill, run.problem))
    if not (found.verdict is Verdict.MINIMUM or found.did_as_asked):
        found = _with_remedies(found)
    if found.point:
        found = replace(found, point=run.problem.in_float64.without_dust(found.point))
    if run.problem.maximize:
        verdict, landmark = found.verdict.mirrored, found.landmark and found.landmark.mirrored
        found = replace(found, verdict=verdict, value=0 - found.value, landmark=landmark)
    return found


def _examine(run: Run, look_downhill: LookDownhill) -> Diagnosis:
    problem, end, value = run.problem, run.end, _end_value(run)
    if not math.isfinite(value):
        return _examine_breakdown(run, value, look_downhill)
    found, rounding = Diagnosis(run, Verdict.LIMIT, tuple(end), value), problem.rounding(end)
    heading = _newtons_target(run)
    is_climbing = heading is not None and heading.kind is not Verdict.MINIMUM
    may_overshoot = not (run.settings.only_descends or is_climbing)
    if may_overshoot and _is_rising(run, value, rounding):
        return _from_the_start(replace(found, verdict=Verdict.DIVERGED), look_downhill)
    has_slope = problem.has_slope(end)  # not on a cone's tip
    radius = near_radius(end, has_slope * run.settings.tolerance)
    if near := (has_slope and run.landmark) or landmark_near(problem, end, radius):
        return replace(found, verdict=near.kind, landmark=near)
    if not has_slope:
        return _examine_breakdown(run, value, look_downhill)

    ahead = heading or look_downhill(end)
    if ahead.kind is Verdict.UNBOUNDED:
        found = replace(found, bottomless=True)
    elif ahead.kind is Verdict.STALLED:
        found = replace(found, separable=separates_classes(problem.precise, end, ahead.point))
    else:
        found = replace(found, landmark=ahead)
    if _minimum(ahead) and problem.precise.is_as_good(end, ahead.point):
        return replace(found, verdict=Verdict.MINIMUM)
    if run.settings.epochs == 0 or (run.meets_gtol and _minimum(ahead)):
        return found
    if _has_stalled(run):
        is_endless = found.bottomless and not may_overshoot
        return replace(found, verdict=Verdict.UNBOUNDED if is_endless else Verdict.STALLED)
    if may_overshoot and _is_bouncing(run, rounding):
        return replace(found, verdict=Verdict.CYCLE)
    if run.settings.is_plain and value > problem.objective.value(problem.start) + rounding:
        return _from_the_start(replace(found, verdict=Verdict.DIVERGED), look_downhill)
    if found.bottomless:
        return _from_the_start(replace(found, verdict=Verdict.UNBOUNDED), look_downhill)
    return found


def _examine_breakdown(run: Run, value: float, look_downhill: LookDownhill) -> Diagnosis:
    """The numbers stopped being finite: by leaving the domain, or by growing."""
    objective, has_value = run.problem.objective, math.isfinite(value)
    fault = objective.fault(run.end, in_gradient=has_value)
    point = tuple(run.end) if has_value else None
    found = Diagnosis(run, Verdict.UNDEFINED, point, value, fault=fault)
    if not run.recent:
        return found
    if not has_value:
        found = replace(found, point=tuple(run.recent[-1].point), value=run.recent[-1].value)
    has_grown = not fault or fault.overflow
    has_risen = value == math.inf or found.value > objective.value(run.problem.start)
    if has_grown and has_risen and not run.settings.only_descends:
        found = replace(found, verdict=Verdict.DIVERGED)
    elif value == -math.inf or (
        (has_value or has_grown) and look_downhill(found.point or ()).kind is Verdict.UNBOUNDED
    ):
        found = replace(found, verdict=Verdict.UNBOUNDED)
    return _from_the_start(found, look_downhill)


def _from_the_start(found: Diagnosis, look_downhill: LookDownhill) -> Diagnosis:
    """Add what careful steps would have found. If it is a minimum, the rate caused any fall."""
    if found.run.settings.only_descends:
        return found
    below = look_downhill(found.run.problem.start)
    if _minimum(below) and found.verdict is Verdict.UNBOUNDED:
        found = replace(found, verdict=Verdict.DIVERGED, overshot=True)
    return replace(found, landmark=_minimum(below), bottomless=below.kind is Verdict.UNBOUNDED)


def _end_value(run: Run) -> float:
    """1/x has a value at infinity, but that is no point."""
    return run.problem.objective.value(run.end) if math.isfinite(math.hypot(*run.end)) else math.nan


def _minimum(landmark: Landmark | None) -> Landmark | None:
    return landmark if landmark and landmark.kind is Verdict.MINIMUM else None


def near_radius(point: Point, tolerance: float) -> float:
    size = size_of(point)
    return max(tolerance, min(_NEAR_STEPS * tolerance, SAME_VALLEY * size), _LEAST_RADIUS * size)


def _newtons_target(run: Run) -> Landmark | None:
    """Plain Newton makes for any point of zero gradient, uphill as gladly as down."""
    if run.settings.optimizer is not Method.NEWTON or run.settings.only_descends or not run.recent:
        return None
    last = run.recent[-1]
    found = landmark_near(run.problem, run.end, _NEAR_STEPS * last.error / min(last.move.rate, 1))
    gaps = [math.dist(point, found.point) for point in (last.point, last.next)] if found else []
    return found if gaps and gaps[1] <= gaps[0] else None


# What the last epochs show: growth, bouncing or a standstill.

_STREAK = 3  # epochs in a row that make a trend
_LONGEST_CYCLE = 16
_RETURN = 1e-7  # of a step's length: this close to an earlier point, the run is back at it
_LEAST_SAMPLE = 10  # epochs, before two stretches of a run are compared
_OFTEN = 0.2  # the share of epochs that go up, in a run that jumps about
_LEAST_GAIN = 0.25  # of the values' own scatter


def _is_rising(run: Run, end_value: float, rounding: float) -> bool:
    """Above the start, and at a new height within the last quarter of the epochs."""
    start_value = run.problem.objective.value(run.problem.start)
    values = [*(epoch.value for epoch in run.recent), end_value]
    quarter = max(1, len(values) // 4)
    record = max([start_value, *values[:-quarter]])
    if max(values[-quarter:]) > record + rounding and end_value > start_value + rounding:
        return True
    # One variable may blow up while the others' progress still hides it in the total.
    climbs = [b > a + rounding for a, b in pairwise(values[-_STREAK - 1 :])]
    grows = [b.error > a.error for a, b in pairwise(run.recent[-_STREAK:])]
    return run.settings.is_plain and sum(climbs) == _STREAK and all(grows)


def _is_bouncing(run: Run, rounding: float) -> bool:
    """Back at an earlier point, or jumping about with no gain to show for it."""
    last, earlier = run.recent[-1], run.recent[-_LONGEST_CYCLE - 1 : -1]
    if any(math.dist(epoch.point, last.next) < _RETURN * last.error for epoch in earlier):
        return True
    values = np.array([epoch.value for epoch in run.recent])
    half, quarter = len(values) // 2, len(values) // 4
    has_lost_ground = half >= _LEAST_SAMPLE and min(values[half:]) > min(values[:half]) + rounding
    if run.settings.is_plain and has_lost_ground:
        return True
    if quarter < _LEAST_SAMPLE:
        return False
    before, after = values[-2 * quarter : -quarter], values[-quarter:]
    goes_up_often = np.mean(np.diff(after) > rounding) >= _OFTEN
    return bool(goes_up_often and before.mean() - after.mean() <= _LEAST_GAIN * after.std())


def _has_stalled(run: Run) -> bool:
    """One short step stops the article's method, but momentum takes one at every turn."""
    settings = run.settings
    last = run.recent[-1 if settings.is_the_articles else -_STREAK :]
    is_short = all(epoch.error < settings.shortest_step or epoch.error == 0 for epoch in last)
    return is_short or run.epochs < settings.most_epochs


# Settings that work.

_WORK = 1e7  # for all trials of rates, in the units of Objective.cost: about half a second
_BATCH_COST = 2000  # of taking one mini-batch, in the same units
_PROJECTION_COST = 5000  # of moving a step back into a region that is no box
_LEAST_TRIALS, _FEWEST_EPOCHS = 4, 20  # whatever they cost
_NEWTON_WORK = 2.5e7  # each of its epochs costs the cube of the number of variables
_FACTORS = (1, 0.5, 0.1, 2, 0.01, 10, 1e-3, 100, 1e-4, 1e-6)  # of the best guess, likeliest first
_FALLBACKS = (0.1, 1e-3)  # of the rate that failed
_TOO_FAST = (Verdict.DIVERGED, Verdict.CYCLE, Verdict.UNDEFINED)


def _with_remedies(found: Diagnosis) -> Diagnosis:
    """Try other rates, and then the methods that find their own steps."""
    problem, failed, objective = found.run.problem, found.run.settings, found.run.problem.objective
    if found.bottomless or found.verdict is Verdict.UNBOUNDED:
        return found  # only a lucky leap could reach a minimum
    ahead = found.landmark or Landmark(Verdict.STALLED, tuple(found.run.end), found.value)
    too_fast = found.verdict in _TOO_FAST
    if not (_minimum(ahead) or too_fast or failed.only_descends):
        ahead = look_downhill(problem, problem.start)
    if not (_minimum(ahead) or found.verdict in (Verdict.DIVERGED, Verdict.CYCLE)):
        return found
    cost = objective.cost + (_BATCH_COST * objective.rows / failed.batch if failed.batch else 0)
    cost += 0 if problem.region.is_box else _PROJECTION_COST
    left = max(int(_WORK / cost), _LEAST_TRIALS * _FEWEST_EPOCHS)
    epochs = min(left // _LEAST_TRIALS, DEFAULT_EPOCHS)
    usual = replace(failed, epochs=epochs, tolerance=failed.tolerance or DEFAULT_TOLERANCE)

    def attempt(settings: Settings) -> Diagnosis:
        return _examine(Run(problem, settings).finish(), lambda _: ahead)

    steady: dict[float, float] = {}  # the value that each steady rate reached
    for rate in _rates(found.run, _minimum(ahead), too_fast):
        trial = attempt(replace(usual, rate=Constant(rate)))
        if trial.verdict is Verdict.MINIMUM:
            return replace(found, cure=trial.run)
        if trial.verdict not in _TOO_FAST and trial.value < objective.value(problem.start):
            steady[rate] = trial.value
        left -= trial.run.epochs
        if (left <= 0 or not _minimum(ahead)) and (steady or not too_fast):
            break
    if steady and too_fast:
        found = replace(found, steady_rate=min(steady, key=steady.__getitem__))
    epochs = min(epochs, max(_FEWEST_EPOCHS, int(_NEWTON_WORK / len(problem.start) ** 3)))
    methods = [Method.NEWTON] if failed.optimizer is Method.NEWTON else [Method.GD, Method.NEWTON]
    for method in methods:  # each with the same limits, but its own steps and all the rows
        other = Settings(method, epochs=usual.epochs, tolerance=usual.tolerance, gtol=usual.gtol)
        if other != replace(usual, seed=other.seed):
            trial = attempt(replace(other, epochs=epochs))
            if trial.verdict is Verdict.MINIMUM:
                return replace(found, cure=trial.run)
    return found


def _rates(run: Run, minimum: Landmark | None, too_fast: bool) -> Iterator[float]:
    """Round numbers around the best guess, which for plain descent is 1 over the curvature."""
    rate, method = run.settings.fixed_rate, run.settings.optimizer
    if not rate or method is Method.NEWTON:
        return
    if not (guess := method.recipe.usual_rate if method.recipe.is_adaptive else None):
        points = [run.problem.start, *([minimum.point] if minimum else [])]
        hessians = np.abs([run.problem.precise.hessian(point) for point in points])
        guess = 1 / np.nanmax(hessians.sum(axis=2), initial=0)  # bounds the largest eigenvalue
    rates = [*(guess * factor for factor in _FACTORS), *(rate * factor for factor in _FALLBACKS)]
    ceiling = rate if too_fast else math.inf
    rounded = (_round_down(value) for value in rates if 0 < value < math.inf)
    yield from (value for value in dict.fromkeys(rounded) if 0 < value < ceiling and value != rate)


def _round_down(rate: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    digits, exponent = f"{rate:e}".split("e")
    return float(f"{max(digit for digit in (1, 2, 5) if digit <= float(digits))}e{exponent}")
