"""Each verdict in words: what happened, why, and what to try."""

import math
from collections.abc import Iterator
from decimal import ROUND_UP, Context, Decimal
from itertools import chain

from gdcli.descent.methods import Method
from gdcli.descent.objective import Point
from gdcli.descent.run import Run
from gdcli.descent.verdict import Landmark, Verdict
from gdcli.descent.verdict.diagnosis import Diagnosis, Multiplier
from gdcli.errors import listing, plural, shorten
from gdcli.expression.printer import name_text, to_text
from gdcli.fitting.equation import Equation, scaling_of
from gdcli.fitting.judgement import quality_of, remarks_of
from gdcli.fitting.losses import LeastSquares
from gdcli.views.descend.notation import point_text
from gdcli.views.descend.quality import doubts
from gdcli.views.text import DEFAULT_PRECISION, brief

_PLAIN_WORDS = {
    Verdict.LIMIT: "out of epochs",
    Verdict.CYCLE: "bouncing",
    Verdict.SADDLE: "saddle point",
    Verdict.TOO_FEW_ROWS: "too few rows",
}
_COSTLY_OFFSET = 100  # a column's distance from 0, as a multiple of its spread
_MOST_NAMED, _MOST_EQUALS = 10, 5


def verdict_label(verdict: Verdict) -> str:
    """For people. JSON has the verdict's own word."""
    return _PLAIN_WORDS.get(verdict, verdict.value)


def ending_label(diagnosis: Diagnosis) -> str:
    """A run that stopped where it was told to has not failed."""
    is_done = diagnosis.verdict is Verdict.LIMIT and diagnosis.did_as_asked
    return "done" if is_done else verdict_label(diagnosis.verdict)


def verdict_message(diagnosis: Diagnosis, precision: int = DEFAULT_PRECISION) -> str:
    if diagnosis.verdict is Verdict.TOO_FEW_ROWS:
        return diagnosis.run.obstacle or ""
    words = _Words(diagnosis, precision)
    sentences = chain(words.cause(), words.warnings(), words.elsewhere(), words.advice())
    return " ".join(filter(None, sentences))


def typed_multipliers(diagnosis: Diagnosis) -> list[Multiplier]:
    """Of the constraints, without the bounds."""
    return diagnosis.multipliers[: len(diagnosis.run.problem.region.constraints)]


def edge_message(diagnosis: Diagnosis) -> str:
    active = (each.constraint for each in diagnosis.multipliers if each.is_active)
    texts = [constraint.text for constraint in active if constraint.relation != "="]
    return f"It is on the edge of {listing(texts, _MOST_NAMED)}." * bool(texts)


def search_message(diagnosis: Diagnosis, precision: int = DEFAULT_PRECISION) -> str:
    """What --global proved of a minimum, for a report that has no verdict in full."""
    if not (diagnosis.is_searched and diagnosis.optimum):
        return ""
    scope = "global" if diagnosis.standing.is_global else "local"
    elsewhere = _Words(diagnosis, precision).elsewhere()
    return " ".join(filter(None, [f"The {diagnosis.goal} is {scope}.", *elsewhere]))


class _Words:
    def __init__(self, diagnosis: Diagnosis, precision: int) -> None:
        self._diagnosis, self._precision = diagnosis, precision
        self._settings = diagnosis.run.settings
        self._formula = diagnosis.run.problem.formula
        self._goal = diagnosis.goal
        self._climbs = diagnosis.run.problem.maximize
        self._gains, self._loses = ("rises", "falls") if self._climbs else ("falls", "rises")
        landmark = diagnosis.landmark
        self._minimum = landmark if landmark and landmark.kind is self._goal else None
        self._epochs = plural(diagnosis.run.epochs, "epoch")
        self._is_plain_newton = (
            self._settings.optimizer is Method.NEWTON and not self._settings.is_damped_newton
        )

    def cause(self) -> Iterator[str]:
        diagnosis, obstacle = self._diagnosis, self._diagnosis.run.obstacle
        # Far out, a diverging run meets obstacles that are only overflow.
        if obstacle and diagnosis.verdict not in (self._goal, Verdict.DIVERGED):
            yield obstacle
        match diagnosis.verdict:
            case self._goal:
                scope = "global" if diagnosis.standing.is_global else "local"
                yield f"After {self._epochs}, the run is near the {scope} {self._landmark()}."
                if diagnosis.landmark and not diagnosis.landmark.is_curved:
                    yield "The curvature there is inconclusive, so points around it were tried."
                yield edge_message(diagnosis)
            case Verdict.INFEASIBLE:
                yield "No point meets all the constraints."
            case _ if not diagnosis.run.problem.starts_inside:
                yield "No point that meets all the constraints was found, though one may exist."
            case Verdict.MINIMUM | Verdict.MAXIMUM | Verdict.SADDLE:
                yield f"The run stopped near the {self._landmark()}."
                if diagnosis.verdict is Verdict.SADDLE:
                    yield "It is neither a minimum nor a maximum."
                if self._is_plain_newton:
                    yield "Newton's method makes for any point where the gradient is zero."
            case Verdict.STALLED:
                yield from self._stalled(is_blocked=bool(obstacle))
            case Verdict.LIMIT:
                yield self._limit()
                yield self._ahead() or self._separable() or f"No {self._goal} is in sight yet."
            case Verdict.CYCLE:
                yield f"The run bounces between points: {self._blame()} to settle."
                yield self._ahead()
            case Verdict.DIVERGED:
                yield from self._diverged()
            case Verdict.UNBOUNDED:
                yield f"The function {self._gains} without limit, whatever the rate."
            case Verdict.UNDEFINED:
                yield self._undefined()

    def warnings(self) -> Iterator[str]:
        diagnosis, formula = self._diagnosis, self._formula
        is_fitted = diagnosis.verdict is Verdict.MINIMUM
        if is_fitted and isinstance(formula, Equation) and (quality := quality_of(diagnosis)):
            yield from doubts(quality, remarks_of(diagnosis), formula.row_word, self._precision)

    def elsewhere(self) -> Iterator[str]:
        """What is known of the rest of the region."""
        diagnosis, standing = self._diagnosis, self._diagnosis.standing
        problem, lower, equals = diagnosis.run.problem, standing.lower, standing.equals
        low = "high" if self._climbs else "low"
        is_told_as_advice = diagnosis.lower_minimum and not diagnosis.is_searched
        if lower and lower.kind is not Verdict.UNBOUNDED and not is_told_as_advice:
            yield f"There is a {low}er {self._landmark(landmark=lower)}."
            if lower.kind is self._goal and not (diagnosis.is_searched or standing.falls):
                yield f"--global looks for the {low}est."
        if standing.falls and diagnosis.verdict is not Verdict.UNBOUNDED:
            yield f"Elsewhere the function {self._gains} without limit."
        if equals:
            places = [self._point(point) for point in equals[:_MOST_EQUALS]]
            more = f", and at {len(equals) - _MOST_EQUALS} more" * (len(equals) > _MOST_EQUALS)
            yield f"It is as {low} at {'; at '.join(places)}{more}."
        yield f"Other points may be as {low}." * standing.has_more
        is_settled = standing.is_global or standing.falls or diagnosis.verdict is Verdict.UNBOUNDED
        if diagnosis.is_searched and diagnosis.point and not (is_settled or diagnosis.cure):
            if standing.bound is None:
                yield f"Nothing could be proved, so a {low}er point may exist."
            elif gap := float(Context(2, ROUND_UP).abs(Decimal(diagnosis.value - standing.bound))):
                yield f"The proof leaves a gap: a point may be {low}er by up to {gap:g}."
            limits = (*problem.region.lows, *problem.region.highs)
            is_bounded = not problem.region.is_whole and all(map(math.isfinite, limits))
            yield f"{'Narrower' if is_bounded else 'Finite'} --bounds may allow a proof."
        lookout = diagnosis.lookout if standing.is_global or diagnosis.is_searched else None
        if lookout and lookout.negative_base:
            base = shorten(to_text(lookout.negative_base) or "a base")
            yield (
                f"Points where {base} < 0 are left out, since a fractional power "
                "of a negative number has no value. For real odd roots, type cbrt(u)^2 for "
                "u^(2/3), or sign(u)*abs(u)^(1/5) for u^(1/5)."
            )

    def advice(self) -> Iterator[str]:
        diagnosis, scaling = self._diagnosis, scaling_of(self._formula)
        if (lower := diagnosis.lower_minimum) and not diagnosis.is_searched:
            yield f"This start misses a lower {self._landmark(landmark=lower)}."
            method = "" if self._settings.is_damped_newton else "--optimizer newton, --lr auto and "
            yield f"A run with {method}no --x0 finds it."
        if diagnosis.has_answer or lower:
            return
        if not diagnosis.run.problem.starts_inside:
            is_empty = diagnosis.verdict is Verdict.INFEASIBLE
            yield "Check their signs." if is_empty else "If you know one, give it with --x0."
            return
        objective = diagnosis.run.problem.objective
        is_uneven = isinstance(objective, LeastSquares) and objective.has_uneven_columns
        if is_uneven and not (scaling or self._settings.optimizer is Method.NEWTON):
            yield "The columns' sizes hold descent back, and --standardize evens them out."
        if diagnosis.steady_rate:
            yield f"--lr {diagnosis.steady_rate:g} is steady, but may need many epochs."
        if diagnosis.cure:
            yield self._cure(diagnosis.cure)
        elif diagnosis.is_searched and diagnosis.point:  # no other start would do better
            is_endless = diagnosis.verdict is Verdict.UNBOUNDED
            yield "Check its signs, or narrow it with --bounds." * is_endless
        elif diagnosis.verdict is Verdict.UNBOUNDED or diagnosis.bottomless:
            yield f"Check its signs, or start nearer a local {self._goal} with --x0."
        elif diagnosis.verdict in (self._goal.mirrored, Verdict.SADDLE):
            other = "leave out" if self._climbs else "add"
            turn = f", or {other} --maximize" * (diagnosis.verdict is not Verdict.SADDLE)
            yield f"Start elsewhere with --x0{turn}."
        elif diagnosis.fault and diagnosis.fault.depends_on.isdisjoint(self._formula.variables):
            rows = "leave out such rows, or " * (diagnosis.fault.row is not None)
            rows = "leave out --standardize, or " if rows and scaling else rows
            yield f"No start can mend that: {rows}change the expression."
        elif diagnosis.separable:
            yield "Leave out the column that splits them, or add a penalty on the parameters' size."
        elif offset := objective.offset_column(_COSTLY_OFFSET):
            column = name_text(offset[0])
            yield (
                f"The column {column} lies far from 0 for its spread, which costs digits: "
                f"type ({column} - {offset[1]:.12g}) in its place."
            )
        elif diagnosis.verdict is Verdict.LIMIT and self._minimum:
            yield f"--epochs allows more than {self._settings.most_epochs:,}."
        elif diagnosis.verdict is Verdict.STALLED and self._minimum:
            yield "Start nearer to it with --x0."
        elif len(diagnosis.run.problem.found) == len(diagnosis.run.end) and not diagnosis.fault:
            yield "The search found no better start, so try a simpler equation, or another one."
        else:
            yield "Try another start with --x0."

    def _limit(self) -> str:
        if self._diagnosis.run.meets_gtol:
            return f"After {self._epochs}, the gradient is shorter than {self._settings.gtol:g}."
        if self._settings.epochs == 0:
            return "No step was asked for."
        if self._diagnosis.did_as_asked:
            return f"The run stopped after {self._epochs}, as asked."
        progress = "moving" if self._is_plain_newton else "making progress"
        return f"The run was still {progress} after {self._epochs}."

    def _stalled(self, is_blocked: bool) -> Iterator[str]:
        diagnosis = self._diagnosis
        tiny = "gradient is" if diagnosis.run.meets_gtol else "steps are"
        stop = "The run" if is_blocked else f"After {self._epochs} the {tiny} tiny, but the run"
        if self._minimum and diagnosis.point:
            gap = brief(math.dist(diagnosis.point, self._minimum.point), self._precision)
            yield f"{stop} is still {gap} short of the {self._landmark()}."
            return
        is_in_doubt = not (diagnosis.landmark or diagnosis.bottomless or diagnosis.separable)
        if is_in_doubt and not self._formula.region.is_box:
            yield f"{stop} cannot be shown to be near a {self._goal}:"
            yield "the region may have a cusp, or the function may level out."
            yield "If its domain ends here, give that edge with --bounds."
            return
        yield f"{stop} is not near a {self._goal}."
        if diagnosis.bottomless:
            yield f"The function {self._gains} without limit on this path."
        else:
            level = "the function may level out, or its domain may end here"
            if isinstance(self._formula, Equation):
                level = "the loss may keep falling as a parameter grows or nears a bound"
            yield self._ahead() or self._separable() or f"None is in sight either: {level}."

    def _diverged(self) -> Iterator[str]:
        blame = self._blame()
        blame = blame[0].upper() + blame[1:]
        if self._diagnosis.overshot:
            beyond = f"where the value {self._gains} without limit"
            yield f"{blame}: the run was thrown past the {self._landmark()}, to {beyond}."
            return
        overshoots = f"{blame}: the run overshoots"
        cause = "Newton's steps run away" if self._is_plain_newton else overshoots
        yield f"{cause}, and the value {self._loses}."
        if self._diagnosis.bottomless:
            yield f"With smaller steps the function {self._gains} without limit."

    def _blame(self) -> str:
        if self._is_plain_newton:
            return "Newton's steps are too long"
        if rate := self._settings.fixed_rate:
            return f"a rate of {rate:g} is too large"
        return f"the rates of {self._settings.rate} are too large"

    def _undefined(self) -> str:
        end, fault = self._diagnosis.run.end, self._diagnosis.fault
        what = "derivative" if self._diagnosis.ends_with_value else "function"
        cause = f": {fault.description}" if fault else ""
        if fault and fault.row is not None and self._formula.lines is not None:
            cause += f", for line {self._formula.lines[fault.row]} of {self._formula.source}"
        return f"The {what} has no real value at {self._point(end)}{cause}."

    def _cure(self, cure: Run) -> str:
        failed, tried = self._settings, cure.settings
        # With a table or a region, the default optimizer depends on the other options.
        is_implied = tried.optimizer == failed.optimizer and (
            tried.fixed_rate or (not self._formula.data and self._formula.region.is_whole)
        )
        flags = [] if is_implied else [f"--optimizer {tried.optimizer}"]
        if tried.rate != failed.rate:
            flags.append(f"--lr {tried.fixed_rate:g}" if tried.fixed_rate else "--lr auto")
        # A trial that was cut short proves nothing of a longer run, which may wander off again.
        was_cut_short = cure.epochs == tried.most_epochs < failed.most_epochs
        if was_cut_short or cure.epochs > failed.most_epochs:
            flags.append(f"--epochs {cure.epochs}")
        dropped = ["batch"] if failed.batch != tried.batch else []
        dropped += ["no-shuffle"] if failed.shuffle != tried.shuffle else []
        dropped += [x.replace("_", "-") for x in failed.constants if x not in tried.constants]
        if dropped:
            flags.append(f"without --{' or --'.join(dropped)}")
        # An equation under newton may find a start of its own, and then takes another path.
        has_count = not (isinstance(self._formula, Equation) and tried.optimizer is Method.NEWTON)
        count = f" in {plural(cure.epochs, 'epoch')}" * has_count
        return f"Try {' '.join(flags)}, which reaches a {self._goal}{count}."

    def _separable(self) -> str:
        return self._diagnosis.separable * (
            "The model can tell the classes of some or all rows apart perfectly, so the loss has "
            "no minimum: it keeps falling as the parameters grow."
        )

    def _ahead(self) -> str:
        return f"The {self._landmark(' ahead is')}." if self._diagnosis.landmark else ""

    def _landmark(self, link: str = "", landmark: Landmark | None = None) -> str:
        landmark = landmark or self._diagnosis.landmark
        assert landmark
        kind = "point" if landmark.kind is Verdict.STALLED else verdict_label(landmark.kind)
        value = brief(landmark.value, self._precision)
        height = f"the loss is {value}" if self._formula.data else f"f = {value}"
        return f"{kind}{link} at {self._point(landmark.point)}, where {height}"

    def _point(self, point: Point) -> str:
        return point_text(self._formula.variables, point, self._precision)
