"""Where a run ended, and why. A short step does not prove a minimum, so the end is examined."""

import math
from dataclasses import dataclass, replace

from gdcli.descent.diagnosis.landmarks import ENDLESS, Landmark, look_downhill
from gdcli.descent.diagnosis.trend import has_lost_ground, is_bouncing, is_rising
from gdcli.descent.diagnosis.verdict import Verdict
from gdcli.descent.problem.objective import Point
from gdcli.descent.run import FinishedRun
from gdcli.expression.numeric.rounding import Fault


@dataclass(frozen=True)
class Finding:
    """In terms of the objective, which is minimised."""

    verdict: Verdict
    point: Point | None  # the last one reached where the function has a value
    value: float
    landmark: Landmark | None = None  # the one that the run is at, or the minimum ahead
    fault: Fault | None = None
    fault_point: Point = ()
    in_derivative: bool = False
    bottomless: bool = False  # careful steps fall without limit
    overshot: bool = False  # thrown out of its valley, and now falling without limit


def near_radius(point: Point, tolerance: float) -> float:
    size = max(1, math.hypot(*point))
    return max(tolerance, min(100 * tolerance, 0.01 * size)) or 1e-8 * size


def examine(run: FinishedRun, look_ahead: bool = True) -> Finding:
    """The first verdict that fits. Without `look_ahead`, `unbounded` may pass for `limit`."""
    problem, settings, recent = run.problem, run.settings, run.recent
    objective = problem.objective
    end = recent[-1].next if recent else problem.start
    value = objective.value(end)
    finite_step = not recent or math.isfinite(recent[-1].error)
    if not (finite_step and all(map(math.isfinite, objective.evaluate(*end)))):
        return _examine_breakdown(run, end, value if finite_step else math.nan)

    finding = Finding(Verdict.LIMIT, end, value)
    if not settings.only_descends and _is_rising(run, end, value):
        return replace(finding, verdict=Verdict.DIVERGED)
    if value < ENDLESS:
        return _falling(run, finding)
    if found := problem.landmark_near(end, near_radius(end, settings.tolerance)):
        return replace(finding, verdict=found.kind, landmark=found)
    ahead, unbounded = look_downhill(problem.precise, end) if look_ahead else (None, False)
    finding = replace(finding, landmark=ahead)
    stalled = _has_stalled(run)
    # At a pole, or far out, the run has used up the floats: the fall shows only from further back.
    if look_ahead and not ahead and not unbounded and (stalled or math.hypot(*end) > 1e50):
        unbounded = look_downhill(problem.precise, problem.start).unbounded
    if stalled:
        verdict = Verdict.UNBOUNDED if unbounded and settings.only_descends else Verdict.STALLED
        return replace(finding, verdict=verdict, bottomless=unbounded)
    if not settings.only_descends and is_bouncing(recent):
        return replace(finding, verdict=Verdict.CYCLE)
    if settings.is_plain:
        if value > objective.value(problem.start) + 16 * problem.rounding(end):
            return replace(finding, verdict=Verdict.DIVERGED, landmark=None)
        if has_lost_ground(recent):
            return replace(finding, verdict=Verdict.CYCLE)
    return _falling(run, finding) if unbounded else finding


def _examine_breakdown(run: FinishedRun, end: Point, value: float) -> Finding:
    """The numbers stopped being finite: by leaving the domain, or by growing."""
    objective, recent = run.problem.objective, run.recent
    has_value = math.isfinite(value)
    fault = objective.fault(end, in_gradient=has_value) if all(map(math.isfinite, end)) else None
    finding = Finding(Verdict.UNDEFINED, end, value, None, fault, end, has_value)
    if not has_value:
        last = recent[-1] if recent else None
        finding = replace(
            finding, point=last.point if last else None, value=last.value if last else math.nan
        )
    in_a_pole = value < -1e30  # where a slope's denominator rounds to zero
    if not recent or (fault and not fault.overflow and not in_a_pole):
        return finding
    rising = value == math.inf or finding.value > objective.value(run.problem.start)
    if not run.settings.only_descends and rising:
        return replace(finding, verdict=Verdict.DIVERGED)
    return _falling(run, finding)


def _is_rising(run: FinishedRun, end: Point, value: float) -> bool:
    problem, settings = run.problem, run.settings
    start_value = problem.objective.value(problem.start)
    if value <= min(start_value, run.recent[-1].value):
        return False
    return is_rising(run.recent, start_value, value, problem.rounding(end), settings.is_plain)


def _has_stalled(run: FinishedRun) -> bool:
    """Epochs that run out just as momentum turns do not make a stall."""
    settings, last = run.settings, list(run.recent)[-1 if run.settings.is_the_articles else -3 :]
    is_short = all(epoch.error < settings.tolerance or epoch.error == 0 for epoch in last)
    return is_short or run.epochs < settings.most_epochs


def _falling(run: FinishedRun, finding: Finding) -> Finding:
    """The rate is to blame if careful steps from the same start find a minimum."""
    problem = run.problem
    if not run.settings.only_descends and (
        missed := look_downhill(problem.precise, problem.start).minimum
    ):
        return replace(finding, verdict=Verdict.DIVERGED, landmark=missed, overshot=True)
    return replace(finding, verdict=Verdict.UNBOUNDED)
