"""Where a run ended, and why. A short step does not prove a minimum, so the end is examined."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from gdcli.descent.diagnosis.landmarks import Outlook
from gdcli.descent.diagnosis.trend import has_stalled, is_bouncing, is_rising
from gdcli.descent.diagnosis.verdict import Landmark, Verdict
from gdcli.descent.problem.objective import Point, size_of
from gdcli.descent.run import FinishedRun
from gdcli.descent.settings import Method
from gdcli.expression.numeric.rounding import Fault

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
