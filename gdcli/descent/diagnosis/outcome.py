"""A finished run in the user's terms: its verdict, whether that is an answer, and what to try."""

import math
from dataclasses import dataclass, replace

import numpy as np

from gdcli.descent.diagnosis.examination import Finding, examine
from gdcli.descent.diagnosis.landmarks import look_downhill
from gdcli.descent.diagnosis.remedy import Remedies, find_remedies
from gdcli.descent.diagnosis.verdict import Verdict
from gdcli.descent.problem.least_squares import FitQuality
from gdcli.descent.run import FinishedRun


@dataclass(frozen=True)
class Outcome:
    run: FinishedRun
    finding: Finding
    has_answer: bool
    remedies: Remedies
    fit: FitQuality | None

    @property
    def verdict(self) -> Verdict:
        return self.as_asked(self.finding.verdict)

    @property
    def value(self) -> float:
        return self.unflipped(self.finding.value)

    def as_asked(self, kind: str) -> Verdict:
        """A minimum of the objective is the maximum that --maximize asked for."""
        return Verdict(kind).mirrored if self.run.problem.maximize else Verdict(kind)

    def unflipped(self, value: float) -> float:
        return 0.0 - value if self.run.problem.maximize else value


@np.errstate(all="ignore")  # runs overflow on purpose, and the verdict says so
def conclude(run: FinishedRun) -> Outcome:
    problem, settings, finding = run.problem, run.settings, examine(run)
    at_minimum = finding.verdict == Verdict.MINIMUM
    has_answer = at_minimum or (finding.verdict == Verdict.LIMIT and settings.epochs is not None)
    remedies = Remedies()
    if (
        run.recent
        and not has_answer
        and finding.verdict not in (Verdict.UNBOUNDED, Verdict.MAXIMUM, Verdict.SADDLE)
    ):
        if not finding.landmark and finding.verdict in (Verdict.DIVERGED, Verdict.UNDEFINED):
            outlook = look_downhill(problem.precise, problem.start)
            finding = replace(finding, landmark=outlook.minimum, bottomless=outlook.unbounded)
        remedies = find_remedies(problem, settings, finding)
    fit = None
    if finding.point is not None and math.isfinite(finding.value):
        fit = problem.fit_quality(finding.point, at_minimum)
    return Outcome(run, finding, has_answer, remedies, fit)
