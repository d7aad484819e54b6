"""Each verdict in words: what happened, why, and what to try."""

from collections.abc import Sequence

from gdcli.descent.diagnosis.landmarks import Landmark
from gdcli.descent.diagnosis.outcome import Outcome
from gdcli.descent.problem.objective import Point
from gdcli.descent.rates.kinds import Search
from gdcli.descent.settings import DEFAULT_EPOCHS
from gdcli.errors import listing, plural
from gdcli.expression.syntax.printer import name_text
from gdcli.views.number_text import brief


def point_text(variables: Sequence[str], point: Point, precision: int = 4) -> str:
    pairs = zip(variables, point, strict=True)
    return listing([f"{name} = {brief(x, precision)}" for name, x in pairs], 10)


def verdict_message(outcome: Outcome, precision: int = 4) -> str:
    words = _Words(outcome, precision)
    cause: str = getattr(words, outcome.finding.verdict)()
    return " ".join(filter(None, (cause, words.remedy())))


class _Words:
    """One method for each verdict on the objective, which --maximize has turned upside down."""

    def __init__(self, outcome: Outcome, precision: int) -> None:
        self._outcome, self._precision = outcome, precision
        self._finding, self._settings = outcome.finding, outcome.run.settings
        self._formula = outcome.run.problem.formula
        self._goal = outcome.as_asked("minimum")
        self._gains, self._loses = (
            ("rises", "falls") if outcome.run.problem.maximize else ("falls", "rises")
        )
        self._epochs = plural(outcome.run.epochs, "epoch")

    def minimum(self) -> str:
        landmark = self._finding.landmark
        assert landmark
        doubt = " The curvature there is inconclusive, so points around it were tried instead."
        return (
            f"After {self._epochs}, the run is near the local {self._goal} "
            f"at {self._place(landmark)}." + doubt * (not landmark.conclusive)
        )

    def maximum(self) -> str:
        stop = self._stopped_at(self._outcome.as_asked("maximum"))
        other = "leave out" if self._outcome.run.problem.maximize else "add"
        return f"{stop} Start elsewhere with --x0, or {other} --maximize."

    def saddle(self) -> str:
        stop = self._stopped_at("saddle point")
        return f"{stop} It is neither a minimum nor a maximum. Start elsewhere with --x0."

    def undefined(self) -> str:
        finding, fault = self._finding, self._finding.fault
        what = "derivative" if finding.in_derivative else "function"
        cause = f": {fault.description}" if fault else ""
        if fault and fault.row is not None and self._formula.lines is not None:
            cause += f", for line {self._formula.lines[fault.row]} of {self._formula.source}"
        return f"The {what} has no real value at {self._point(finding.fault_point)}{cause}."

    def diverged(self) -> str:
        blame = f"A rate of {self._settings.fixed_rate:g} is too large"
        if self._finding.overshot and self._finding.landmark:
            missed = f"the {self._goal} at {self._place(self._finding.landmark)}"
            beyond = f"where the value {self._gains} without limit"
            return f"{blame}: it threw the run past {missed}, to {beyond}."
        hopeless = f" With smaller steps it {self._gains} without limit." * self._finding.bottomless
        return f"{blame}: the steps overshoot, and the value {self._loses}.{hopeless}"

    def stalled(self) -> str:
        stop = f"After {self._epochs} the steps are short, but there is no {self._goal} near."
        level = "None is in sight either: the function may level out, or its domain may end here."
        if self._finding.bottomless:
            level = f"The function {self._gains} without limit on this path."
        return f"{stop} {self._ahead() or level}"

    def cycle(self) -> str:
        blame = f"a rate of {self._settings.fixed_rate:g} is too large to settle"
        return f"The run bounces between points: {blame}. {self._ahead()}".strip()

    def unbounded(self) -> str:
        return (
            f"The function {self._gains} without limit, whatever the rate. "
            f"Check its signs, or start nearer a local {self._goal} with --x0."
        )

    def limit(self) -> str:
        ahead = self._ahead() or f"No {self._goal} is in sight yet."
        return f"The run was still making progress after {self._epochs}. {ahead}"

    def remedy(self) -> str:
        cure, calm_rate = self._outcome.remedies
        verdict = self._finding.verdict
        if self._outcome.has_answer or verdict in ("maximum", "saddle", "unbounded"):
            return ""
        advice = []
        if calm_rate:
            advice.append(f"--lr {calm_rate:g} is steady, but may need many epochs.")
        if cure:
            same = cure.settings.optimizer == self._settings.optimizer
            flags = [] if same else [f"--optimizer {cure.settings.optimizer}"]
            if rate := cure.settings.fixed_rate:
                flags.append(f"--lr {rate:g}")
            elif self._settings.rate is not Search.AUTO:
                flags.append("--lr auto")
            if self._settings.batch and not cure.settings.batch:
                flags.append("without --batch")
            if self._settings.constants and not cure.settings.constants:
                flags.append(f"without --{' or --'.join(self._settings.constants)}")
            advice.append(
                f"Try {' '.join(flags)}, which reaches a {self._goal} "
                f"in {plural(cure.epochs, 'epoch')}."
            )
        elif offset := self._outcome.run.problem.objective.offset_column(100):
            column = name_text(offset[0])
            advice.append(
                f"The column {column} lies far from 0 for its spread, which costs digits: "
                f"type ({column} - {offset[1]:.12g}) in its place."
            )
        elif verdict == "limit" and self._finding.landmark:
            advice.append(f"--epochs allows more than {DEFAULT_EPOCHS:,}.")
        return " ".join(advice) or "Try another start with --x0."

    def _stopped_at(self, kind: str) -> str:
        assert self._finding.landmark
        return f"The run stopped near the {kind} at {self._place(self._finding.landmark)}."

    def _ahead(self) -> str:
        if not (landmark := self._finding.landmark):
            return ""
        kind = self._outcome.as_asked(landmark.kind).replace("saddle", "saddle point")
        return f"The {kind} ahead is at {self._place(landmark)}."

    def _place(self, landmark: Landmark) -> str:
        value = brief(self._outcome.unflipped(landmark.value), self._precision)
        height = f"the loss is {value}" if self._formula.data else f"f = {value}"
        return f"{self._point(landmark.point)}, where {height}"

    def _point(self, point: Point) -> str:
        return point_text(self._formula.variables, point, self._precision)
