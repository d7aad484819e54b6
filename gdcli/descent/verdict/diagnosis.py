"""Where a run ended, and why. A short step does not prove a minimum, so the end is examined."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gdcli.descent.least_squares import FitQuality
from gdcli.descent.objective import Point, size_of
from gdcli.descent.run import FinishedRun, finish
from gdcli.descent.settings import (
    ADAPTIVE,
    AVERAGING,
    DEFAULT_EPOCHS,
    DEFAULT_TOLERANCE,
    Method,
    Settings,
)
from gdcli.descent.verdict.landmarks import Outlook, look_downhill
from gdcli.descent.verdict.verdict import Landmark, Verdict
from gdcli.expression.rounding import Fault

# What the last epochs of a run show: growth, bouncing or a standstill.


_STREAK = 3  # epochs in a row that make a trend
_LONGEST_CYCLE = 16
_RETURN = 1e-7  # of a step's length: this close to an earlier point, the run is back at it
_LEAST_SAMPLE = 10  # epochs, before two stretches of a run are compared
_OFTEN = 0.2  # the share of epochs that go up, in a run that jumps about
_LEAST_GAIN = 0.25  # of the values' own scatter


def is_rising(run: FinishedRun, end_value: float, rounding: float) -> bool:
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


def is_bouncing(run: FinishedRun, rounding: float) -> bool:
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


def has_stalled(run: FinishedRun) -> bool:
    """One short step stops the article's method, but momentum takes one at every turn."""
    settings = run.settings
    last = run.recent[-1 if settings.is_the_articles else -_STREAK :]
    is_short = all(epoch.error < settings.tolerance or epoch.error == 0 for epoch in last)
    return is_short or run.epochs < settings.most_epochs


# A run that stops on a step of `tol` is still several such steps short of its minimum.
_NEAR_STEPS = 100
_NEAR_SHARES = (1e-8, 0.01)  # of the point's size: the radius at --tol 0, and the widest


@dataclass(frozen=True)
class Finding:
    """In terms of the objective, which is minimised."""

    verdict: Verdict
    point: Point | None  # the last one reached where the function has a value
    value: float
    landmark: Landmark | None = None  # the one that the run is at, is heading for, or has missed
    fault: Fault | None = None  # why the run's last point has no value, or no gradient
    bottomless: bool = False  # careful steps fall without limit
    separable: bool = False  # a logistic loss that falls for ever, as its parameters grow
    overshot: bool = False  # thrown out of its valley, and now falling without limit


def examine(run: FinishedRun, look_downhill: Callable[[Point], Outlook]) -> Finding:
    problem, end = run.problem, run.end
    value = problem.objective.value(end) if math.isfinite(math.hypot(*end)) else math.nan
    if not math.isfinite(value):
        return _examine_breakdown(run, value, look_downhill)
    finding, rounding = Finding(Verdict.LIMIT, tuple(end), value), problem.rounding(end)
    heading = _newtons_target(run)
    is_climbing = heading is not None and heading.kind is not Verdict.MINIMUM
    may_overshoot = not (run.settings.only_descends or is_climbing)
    if may_overshoot and is_rising(run, value, rounding):
        return _from_the_start(run, replace(finding, verdict=Verdict.DIVERGED), look_downhill)
    has_slope = all(map(math.isfinite, problem.objective.evaluate(*end)))  # not on a cone's tip
    if found := problem.landmark_near(end, _near_radius(end, has_slope * run.settings.tolerance)):
        return replace(finding, verdict=found.kind, landmark=found)
    if not has_slope:
        return _examine_breakdown(run, value, look_downhill)

    outlook = Outlook(heading) if heading else look_downhill(end)
    landmark, bottomless, separable = outlook
    finding = replace(finding, landmark=landmark, bottomless=bottomless, separable=separable)
    if outlook.minimum and problem.fits_as_well(end, outlook.minimum.point):
        return replace(finding, verdict=Verdict.MINIMUM)
    if has_stalled(run):
        is_endless = bottomless and not may_overshoot
        return replace(finding, verdict=Verdict.UNBOUNDED if is_endless else Verdict.STALLED)
    if may_overshoot and is_bouncing(run, rounding):
        return replace(finding, verdict=Verdict.CYCLE)
    if run.settings.is_plain and value > problem.objective.value(problem.start) + rounding:
        return _from_the_start(run, replace(finding, verdict=Verdict.DIVERGED), look_downhill)
    if bottomless:
        return _from_the_start(run, replace(finding, verdict=Verdict.UNBOUNDED), look_downhill)
    return finding


def _near_radius(point: Point, tolerance: float) -> float:
    least, widest = (share * size_of(point) for share in _NEAR_SHARES)
    return max(tolerance, min(_NEAR_STEPS * tolerance, widest), least)


def _newtons_target(run: FinishedRun) -> Landmark | None:
    """Plain Newton makes for any point of zero gradient, uphill as gladly as down."""
    if run.settings.optimizer is not Method.NEWTON or run.settings.only_descends or not run.recent:
        return None
    last = run.recent[-1]
    found = run.problem.landmark_near(run.end, _NEAR_STEPS * last.error / min(last.move.rate, 1))
    gaps = [math.dist(point, found.point) for point in (last.point, last.next)] if found else []
    return found if gaps and gaps[1] <= gaps[0] else None


def _examine_breakdown(
    run: FinishedRun, value: float, look_downhill: Callable[[Point], Outlook]
) -> Finding:
    """The numbers stopped being finite: by leaving the domain, or by growing."""
    objective, has_value = run.problem.objective, math.isfinite(value)
    fault = objective.fault(run.end, in_gradient=has_value)
    finding = Finding(Verdict.UNDEFINED, tuple(run.end) if has_value else None, value, fault=fault)
    if not run.recent:
        return finding
    if not has_value:
        finding = replace(finding, point=tuple(run.recent[-1].point), value=run.recent[-1].value)
    has_risen = value == math.inf or finding.value > objective.value(run.problem.start)
    if (not fault or fault.overflow) and has_risen and not run.settings.only_descends:
        finding = replace(finding, verdict=Verdict.DIVERGED)
    elif value == -math.inf or (
        (has_value or not fault or fault.overflow) and look_downhill(finding.point or ()).bottomless
    ):
        finding = replace(finding, verdict=Verdict.UNBOUNDED)
    return _from_the_start(run, finding, look_downhill)


def _from_the_start(
    run: FinishedRun, finding: Finding, look_downhill: Callable[[Point], Outlook]
) -> Finding:
    """Add what careful steps would have found. If it is a minimum, the rate caused any fall."""
    if run.settings.only_descends:
        return finding
    outlook = look_downhill(run.problem.start)
    if outlook.minimum and finding.verdict is Verdict.UNBOUNDED:
        finding = replace(finding, verdict=Verdict.DIVERGED, overshot=True)
    return replace(finding, landmark=outlook.minimum, bottomless=outlook.bottomless)


# Find settings that work. Each one is run before it is suggested.


_WORK = 1e7  # for all trials of rates, in the units of Objective.cost: about half a second
_BATCH_COST = 2000  # of taking one mini-batch, in the same units
_LEAST_TRIALS, _FEWEST_EPOCHS = 4, 20  # whatever they cost
_NEWTON_WORK = 2.5e7  # each of its epochs costs the cube of the number of variables
_FACTORS = (1, 0.5, 0.1, 2, 0.01, 10, 1e-3, 100, 1e-4, 1e-6)  # of the best guess, likeliest first
_FALLBACKS = (0.1, 1e-3)  # of the rate that failed
_AUTOMATIC = (Method.GD, Method.NEWTON)
_TOO_FAST = (Verdict.DIVERGED, Verdict.CYCLE, Verdict.UNDEFINED)


class Cure(NamedTuple):
    """Settings that were tried, and the epochs that they took."""

    settings: Settings
    epochs: int


class Remedies(NamedTuple):
    cure: Cure | None = None  # reaches a minimum
    steady_rate: float | None = None  # at least goes downhill, where no rate is a cure


def find_remedies(run: FinishedRun, finding: Finding) -> Remedies:
    problem, failed, objective = run.problem, run.settings, run.problem.objective
    if finding.bottomless or finding.verdict is Verdict.UNBOUNDED:
        return Remedies()  # only a lucky leap could reach a minimum
    outlook, too_fast = Outlook(finding.landmark), finding.verdict in _TOO_FAST
    if not (outlook.minimum or too_fast or failed.only_descends):
        outlook = look_downhill(problem.precise, problem.start)
    if not (outlook.minimum or finding.verdict in (Verdict.DIVERGED, Verdict.CYCLE)):
        return Remedies()
    cost = objective.cost + (_BATCH_COST * objective.rows / failed.batch if failed.batch else 0)
    left = max(int(_WORK / cost), _LEAST_TRIALS * _FEWEST_EPOCHS)
    epochs = min(left // _LEAST_TRIALS, DEFAULT_EPOCHS)
    usual = replace(failed, epochs=epochs, tolerance=failed.tolerance or DEFAULT_TOLERANCE)

    def attempt(settings: Settings) -> tuple[Finding, Cure]:
        trial = finish(problem, settings)
        return examine(trial, lambda _: outlook), Cure(settings, trial.epochs)

    steady: dict[float, float] = {}  # the value that each steady rate reached
    for rate in _rates(run, outlook, too_fast):
        reached, cure = attempt(usual.with_rate(rate))
        if reached.verdict is Verdict.MINIMUM:
            return Remedies(cure)
        if reached.verdict not in _TOO_FAST and reached.value < objective.value(problem.start):
            steady[rate] = reached.value
        left -= cure.epochs
        if (left <= 0 or not outlook.minimum) and (steady or not too_fast):
            break
    steady_rate = min(steady, key=steady.__getitem__) if steady and too_fast else None
    epochs = min(epochs, max(_FEWEST_EPOCHS, int(_NEWTON_WORK / len(problem.start) ** 3)))
    for method in (Method.NEWTON,) if failed.optimizer is Method.NEWTON else _AUTOMATIC:
        if (other := usual.automatic(method)) != replace(usual, seed=other.seed):
            reached, cure = attempt(replace(other, epochs=epochs))
            if reached.verdict is Verdict.MINIMUM:
                return Remedies(cure, steady_rate)
    return Remedies(None, steady_rate)


def _rates(run: FinishedRun, outlook: Outlook, too_fast: bool) -> Iterator[float]:
    """Round numbers around the best guess, which for plain descent is 1 over the curvature."""
    rate, method = run.settings.fixed_rate, run.settings.optimizer
    if not rate or method is Method.NEWTON:
        return
    if method in ADAPTIVE:
        guess = AVERAGING[method].rate
    else:
        points = [run.problem.start, *([outlook.minimum.point] if outlook.minimum else [])]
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


# A finished run in the user's terms: its verdict, whether that is an answer, and what to try.


@dataclass(frozen=True)
class Outcome:
    run: FinishedRun
    finding: Finding
    has_answer: bool
    remedies: Remedies
    fit: FitQuality | None
    lower_minimum: Landmark | None = None  # of a fit, which the given start missed

    @property
    def verdict(self) -> Verdict:
        return self.as_asked(self.finding.verdict)

    @property
    def value(self) -> float:
        return self.unflipped(self.finding.value)

    @property
    def ends_with_value(self) -> bool:
        """Whether the function has a value where the last step landed."""
        return self.finding.point == tuple(self.run.end)

    def as_asked(self, kind: Verdict) -> Verdict:
        """A minimum of the objective is the maximum that --maximize asked for."""
        return kind.mirrored if self.run.problem.maximize else kind

    def unflipped(self, value: float) -> float:
        return 0.0 - value if self.run.problem.maximize else value


@np.errstate(all="ignore")  # runs overflow on purpose, and the verdict says so
def conclude(run: FinishedRun) -> Outcome:
    finding = examine(run, partial(look_downhill, run.problem.precise))
    at_minimum = finding.verdict is Verdict.MINIMUM
    has_answer = at_minimum or (finding.verdict is Verdict.LIMIT and bool(run.settings.epochs))
    remedies = Remedies() if has_answer else find_remedies(run, finding)
    fit = None if finding.point is None else run.problem.fit_quality(finding.point, at_minimum)
    return Outcome(run, finding, has_answer, remedies, fit)
