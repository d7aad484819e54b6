"""The fits of several groups as one table, and `gdcli show` for a saved fit."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

from gdcli.descent.objective import Point
from gdcli.descent.verdict import Verdict
from gdcli.descent.verdict.diagnosis import Diagnosis
from gdcli.errors import listing, plural
from gdcli.expression.printer import to_text
from gdcli.fitting.equation import Equation, quality_of, remarks_of, scaling_of
from gdcli.fitting.fit import Fits, FittedEquation, plain_unit
from gdcli.fitting.groups import Groups
from gdcli.fitting.quality import FitQuality
from gdcli.predict.fitted import caveats
from gdcli.views.descend.quality import (
    chi_squared_doubts,
    doubts,
    figure,
    parameter_blocks,
    parameter_table,
    quality_facts,
    quality_record,
    scaling_blocks,
    sum_name,
)
from gdcli.views.descend.records import result_record
from gdcli.views.descend.report import formula_facts, report_blocks
from gdcli.views.descend.verdicts import verdict_label, verdict_message
from gdcli.views.document import (
    Block,
    Cell,
    Conclusion,
    Facts,
    Heading,
    Paragraph,
    ReportTable,
    text_line,
)
from gdcli.views.maths import maths, tree
from gdcli.views.records import Record, Records, csv_line, json_line
from gdcli.views.text import Maths, brief

_MOST_REMARKS = 20  # groups
_SUMS = ("residual_sum", "degrees_of_freedom", "aic")


def group_blocks(groups: Groups, precision: int) -> Iterator[Block]:
    outcomes, formula = groups.outcomes, groups.formula
    yield Facts([*formula_facts(formula), _grouping_fact(groups.column, outcomes, groups.shared)])
    yield from scaling_blocks(formula)
    for label, results in (
        {"All groups": groups.together} if groups.together else groups.results
    ).items():
        if results.explained:
            yield Heading(f"{groups.column}: {label}")
            yield from report_blocks(results, precision)
    yield from [Heading("The groups")] * any(each.explained for each in groups.results.values())
    ends = {
        label: (
            each.point if each.has_answer else None,
            quality_of(each),
            each.run.problem.objective.rows,
        )
        for label, each in outcomes.items()
    }
    verdicts = [verdict_label(each.verdict) for each in outcomes.values()]
    yield _group_table(groups.column, formula.variables, ends, precision, verdicts)
    if (whole := _whole(groups)) and (quality := quality_of(whole)) and whole.point:
        yield parameter_table(whole.point, quality, groups.shared, precision)
        yield Facts(quality_facts(quality, precision))
    elif groups.has_answer and (sums := _sums(groups)):
        yield Facts([("AIC of all groups", figure(sums["aic"], precision))])
    yield from _remark_blocks(dict(_remarks(groups, precision)))
    yield Conclusion("", groups_message(groups), groups.has_answer)


def group_result_lines(groups: Groups, precision: int) -> Iterator[str]:
    """For standard error, beside a format that has no place for words."""
    yield from (f"{label}: {text}" for label, text in _remarks(groups, precision))
    yield f"Result: {groups_message(groups)}"


def groups_message(groups: Groups) -> str:
    failed = [label for label, results in groups.results.items() if not results.has_answer]
    fitted = f"{len(groups.results) - len(failed):,} of " * bool(failed)
    sentences = [f"Fitted {fitted}{plural(len(groups.results), 'group')}."]
    sentences += [f"There is no answer for {listing(failed)}."] * bool(failed)
    quality = quality_of(whole) if (whole := _whole(groups)) else None
    return " ".join([*sentences, *(chi_squared_doubts(quality) if quality else ())])


def _whole(groups: Groups) -> Diagnosis | None:
    together = groups.together
    return together.outcomes[together.best] if together and together.has_answer else None


def _sums(groups: Groups) -> Record:
    """Over the groups that have an answer. Its AIC tells whether a parameter may be shared."""
    whole = _whole(groups)
    ends = [whole] if whole else [each for each in groups.outcomes.values() if each.has_answer]
    if not (qualities := [*filter(None, map(quality_of, ends))]):
        return {}
    figures = ((each.residual_sum, each.spare_rows, each.aic) for each in qualities)
    sums = dict(zip(_SUMS, map(sum, zip(*figures, strict=True)), strict=True))
    return sums | ({"chi_squared": sums["residual_sum"]} if qualities[0].has_known_errors else {})


def _remarks(groups: Groups, precision: int) -> Iterator[tuple[str, str]]:
    """Groups that have no answer come first."""
    row_word = groups.formula.row_word if isinstance(groups.formula, Equation) else ""
    for label, outcome in sorted(groups.outcomes.items(), key=lambda pair: pair[1].has_answer):
        if outcome.verdict is not Verdict.MINIMUM or outcome.lower_minimum:
            yield f"{groups.column} {label}", verdict_message(outcome, precision)
        elif (quality := quality_of(outcome)) and (
            text := " ".join(doubts(quality, remarks_of(outcome), row_word, precision))
        ):
            yield f"{groups.column} {label}", text


def _remark_blocks(remarks: Mapping[str, str]) -> Iterator[Block]:
    if shown := [*remarks.items()][:_MOST_REMARKS]:
        yield Facts(shown)
    if more := len(remarks) - len(shown):
        yield Paragraph(f"--format json has the remarks on {plural(more, 'more group')}.")


def _grouping_fact(column: str, labels: Iterable[str], shared: Sequence[str]) -> tuple[str, str]:
    sharing = f", which share {listing(shared)}" * bool(shared)
    return "Groups", f"{plural(len([*labels]), 'value')} of {column}{sharing}"


def _group_table(
    column: str,
    names: Sequence[str],
    ends: Mapping[str, tuple[Point | None, FitQuality | None, int]],
    precision: int,
    verdicts: Sequence[str] = (),
) -> ReportTable:
    """A typed loss has no standard errors, and a group without an answer has no figures."""
    some = next((quality for point, quality, _ in ends.values() if point and quality), None)
    figures = ["R²", sum_name(some)] if some else []
    headers = [
        "rows",
        *(h for name in names for h in [name, *[f"± {name}"] * bool(some)]),
        *figures,
    ]
    rows: list[list[Cell]] = []
    for label, (point, quality, count) in ends.items():
        cells = [_digits(x, precision + 2) for x in point or ()]
        if point and quality:
            errors = (_digits(error, precision - 1) for error in quality.standard_errors)
            cells = [cell for pair in zip(cells, errors, strict=True) for cell in pair]
            cells += [_digits(x, precision) for x in (quality.r_squared, quality.residual_sum)]
        rows.append([label, count, *(cells or ["-"] * (len(headers) - 1))])
    if has_verdicts := any(verdict != Verdict.MINIMUM for verdict in verdicts):
        rows = [[*row, verdict] for row, verdict in zip(rows, verdicts, strict=True)]
    return ReportTable.of([column, *headers, *["verdict"] * has_verdicts], rows, 1, headers)


def _digits(value: float, count: int) -> str:
    """Significant ones, since the table is wide. A whole number keeps all of its own."""
    if not 0 < abs(value) < 1e12:
        return figure(value, count)
    return f"{value:.0f}" if abs(value) >= 10**count - 1 else f"{value:.{max(count, 1)}g}"


class GroupRecords(Records):
    key = "groups"

    def __init__(self, groups: Groups) -> None:
        self._groups, self._names = groups, groups.formula.variables

    def text_lines(self, precision: int) -> Iterator[str]:
        for label, outcome in self._groups.outcomes.items():
            point = zip(
                self._names, outcome.point or () if outcome.has_answer else (), strict=False
            )
            values = (f"{name}: {brief(x, precision + 2)}" for name, x in point)
            yield text_line([label, *values, verdict_label(outcome.verdict)], precision)

    def csv_lines(self) -> Iterator[str]:
        """A row for each parameter of each group."""
        yield csv_line(["group", *_KEYS, "rows", "verdict"])
        for label, outcome in self._groups.outcomes.items():
            has_answer, ending = (
                outcome.has_answer,
                (outcome.run.problem.objective.rows, outcome.verdict),
            )
            point = outcome.point if has_answer and outcome.point else [math.nan] * len(self._names)
            for row in _parameter_rows(
                self._names, point, quality_of(outcome) if has_answer else None
            ):
                yield _csv_row([label, *row, *ending])

    def json_lines(self) -> Iterator[str]:
        for label, outcome in self._groups.outcomes.items():
            rows = outcome.run.problem.objective.rows
            yield json_line({"group": label, "rows": rows, "result": result_record(outcome)})

    def head(self) -> Record:
        groups, formula = self._groups, self._groups.formula
        return {
            "expression": to_text(formula.tree),
            "variables": formula.variables,
            "rows": len(next(iter(formula.data.values()))),
            "columns": list(formula.data),
            "standardized": {name: scale._asdict() for name, scale in scaling_of(formula).items()},
            "by": groups.column,
            "shared": groups.shared,
        }

    def tail(self) -> Record:
        groups = self._groups
        failed = [label for label, results in groups.results.items() if not results.has_answer]
        return {"result": {"message": groups_message(groups), "failed": failed, **_sums(groups)}}


_KEYS = ("parameter", "value", "standard_error", "lower", "upper")


def _parameter_rows(
    names: Iterable[str], point: Point, quality: FitQuality | None
) -> Iterator[tuple[Cell, ...]]:
    errors = quality.standard_errors if quality else [math.nan] * len(point)
    intervals = quality.intervals(point) if quality else {}
    for name, value, error in zip(names, point, errors, strict=True):
        yield name, value, error, *(intervals.get(name) or (math.nan, math.nan))


def _csv_row(cells: Iterable[object]) -> str:
    return csv_line(None if isinstance(x, float) and math.isnan(x) else x for x in cells)


# A saved fit.


def fit_blocks(fits: Fits, precision: int) -> Iterator[Block]:
    fit, equations = fits.first, fits.equations
    rows = sum(each.quality.rows for each in equations.values())
    facts: list[tuple[str, str | Maths]] = [
        ("Equation", maths("{} = {}", tree(fit.left), tree(fit.right))),
        ("Fitted", f"to {plural(rows, 'row')}, by {fit.loss.method}"),
    ]
    if fit.weighting:
        facts.append(
            ("Error" if fit.weighting.is_absolute else "Weight", tree(fit.weighting.formula))
        )
    facts += [("Penalty", tree(fit.penalty))] if fit.penalty else []
    facts += [_grouping_fact(fits.by, equations, fit.quality.shared)] if fits.by else []
    yield Facts(facts)
    yield _column_table(fits, precision)
    if fit.scaling:
        yield Paragraph("In the equation, each of these columns stands for (value - mean)/sd.")
    remarks = {
        f"{fits.by} {label}": text
        for label, each in equations.items()
        if (text := " ".join(doubts(each.quality, each.remarks, "line", precision)))
    }
    if fits.by:
        ends = {label: (_point(x), x.quality, x.quality.rows) for label, x in equations.items()}
        yield _group_table(fits.by, list(fit.parameters), ends, precision)
        yield from _remark_blocks(remarks)
    else:
        yield from parameter_blocks(_point(fit), fit.quality, precision)
        yield from map(Paragraph, remarks.values())
    yield from map(Paragraph, caveats(fits))


def _point(fit: FittedEquation) -> Point:
    return list(fit.parameters.values())


def _column_table(fits: Fits, precision: int) -> ReportTable:
    rows: list[list[Cell]] = []
    for feature in fits.first.schema.features[: len(fits.first.ranges)]:
        form, ends = feature.form, fits.range_of(feature.name)
        is_time = form and form.scale != "number"
        cells = [
            form.spell(round(end * plain_unit(form))) if form and is_time else brief(end, precision)
            for end in ends
        ]
        scale = fits.first.scaling.get(feature.name, ())
        rows.append([feature.name, *cells, *(brief(x, precision + 2) for x in scale)])
    headers = ["Column", "from", "to", *(["mean", "sd"] if fits.first.scaling else [])]
    return ReportTable.of(headers, rows, right_aligned=headers[1:])


class FitRecords(Records):
    key = "parameters"

    def __init__(self, fits: Fits) -> None:
        self._fits, self._keys = fits, ["group"] * bool(fits.by) + [*_KEYS]
        self._rows = [
            [*[label] * bool(fits.by), *row]
            for label, fit in fits.equations.items()
            for row in _parameter_rows(fit.parameters, _point(fit), fit.quality)
        ]

    def text_lines(self, precision: int) -> Iterator[str]:
        return (text_line(row, precision) for row in self._rows)

    def csv_lines(self) -> Iterator[str]:
        yield csv_line(self._keys)
        yield from map(_csv_row, self._rows)

    def json_lines(self) -> Iterator[str]:
        return (json_line(dict(zip(self._keys, row, strict=True))) for row in self._rows)

    def head(self) -> Record:
        fit, weighting = self._fits.first, self._fits.first.weighting
        weights = weighting and to_text(weighting.formula)
        return {
            "equation": f"{to_text(fit.left)} = {to_text(fit.right)}",
            "loss": fit.loss.name,
            "sigma" if fit.quality.has_known_errors else "weight": weights,
            "penalty": fit.penalty and to_text(fit.penalty),
            "rows": sum(each.quality.rows for each in self._fits.equations.values()),
            "columns": list(fit.ranges),
            "standardized": {name: scale._asdict() for name, scale in fit.scaling.items()},
        }

    def tail(self) -> Record:
        fits = self._fits
        results = {
            label: {
                "point": fit.parameters,
                **quality_record(_point(fit), fit.quality, fit.remarks),
                "covariance": fit.quality.covariance,
            }
            for label, fit in fits.equations.items()
        }
        if not fits.by:
            return results[""]
        groups = [{"group": label, "result": result} for label, result in results.items()]
        return {"by": fits.by, "shared": fits.first.quality.shared, "groups": groups}
