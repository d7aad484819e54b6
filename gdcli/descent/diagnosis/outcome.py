"""A finished run in the user's terms: its verdict, whether that is an answer, and what to try."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from gdcli.descent.diagnosis.examination import Finding, examine
from gdcli.descent.diagnosis.landmarks import look_downhill
from gdcli.descent.diagnosis.remedy import Remedies, find_remedies
from gdcli.descent.diagnosis.verdict import Landmark, Verdict
from gdcli.descent.problem.quality import FitQuality
from gdcli.descent.run import FinishedRun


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
