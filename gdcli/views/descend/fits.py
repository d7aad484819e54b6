"""The fits of several groups as one table, and `gdcli show` for a saved fit."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from functools import partial
from typing import NamedTuple

from gdcli.descent.objective import Point
from gdcli.descent.verdict import Verdict
from gdcli.descent.verdict.diagnosis import Diagnosis
from gdcli.errors import listing, plural
from gdcli.expression.printer import to_text
from gdcli.fitting.equation import Equation, scaling_of
from gdcli.fitting.fit import Fits, FittedEquation, plain_unit
from gdcli.fitting.groups import Groups
from gdcli.fitting.judgement import quality_of, remarks_of
from gdcli.fitting.quality import FitQuality
from gdcli.predict.fitted import caveats
from gdcli.views.descend.quality import (
    chi_squared_doubts,
    doubts,
    figure,
    parameter_blocks,
    parameter_rows,
    quality_record,
    scaling_blocks,
    sum_name,
)
from gdcli.views.descend.records import result_record
from gdcli.views.descend.report import formula_facts, region_facts, report_blocks
from gdcli.views.descend.verdicts import (
    edge_message,
    search_message,
    verdict_label,
    verdict_message,
)
from gdcli.views.document import (
    Block,
    Cell,
    Conclusion,
    Fact,
    Facts,
    Heading,
    Paragraph,
    ReportTable,
    text_lines,
)
from gdcli.views.maths import equation, tree
from gdcli.views.records import Record, Records, csv_line
from gdcli.views.text import LARGEST_PLAIN, brief

_MOST_REMARKS = 20  # groups
_KEYS = ("parameter", "value", "standard_error", "lower", "upper")


class _Line(NamedTuple):
    """A group's figures. One without an answer has no point, and a typed loss has no quality."""

    label: str
    rows: int
    point: Point | None
    quality: FitQuality | None
    verdict: Verdict = Verdict.MINIMUM


def _lines(groups: Groups) -> Iterator[_Line]:
    for label, end in groups.diagnoses.items():
        point, quality = (end.point, quality_of(end)) if end.has_answer else (None, None)
        yield _Line(label, end.run.problem.objective.rows, point, quality, end.verdict)


def group_blocks(groups: Groups, precision: int) -> Iterator[Block]:
    diagnoses, formula = groups.diagnoses, groups.formula
    grouping = _grouping_fact(groups.column, diagnoses, groups.shared)
    yield Facts([*formula_facts(formula), *region_facts(formula.region), grouping])
    yield from scaling_blocks(formula)
    runs = {"all": groups.together} if groups.together else groups.diagnoses
    explained = {label: diagnosis for label, diagnosis in runs.items() if diagnosis.trace.explained}
    for label, diagnosis in explained.items():
        yield Heading(f"{groups.column}: {label}")
        yield from report_blocks(diagnosis, precision)
    yield from [Heading("The groups")] * bool(explained)
    yield _group_table(groups.column, formula.variables, [*_lines(groups)], precision)
    if (whole := _whole(groups)) and (quality := quality_of(whole)) and whole.point:
        yield from parameter_blocks(whole.point, quality, precision, only=groups.shared)
    elif groups.has_answer and (sums := _sums(groups)):
        yield Facts([("AIC of all groups", figure(sums["aic"], precision))])
    yield from _remark_blocks(dict(_remarks(groups, precision)))
    yield Conclusion("", _message(groups), groups.has_answer)


def group_result_lines(groups: Groups, precision: int) -> Iterator[str]:
    """For standard error, beside a format that has no place for words."""
    yield from (f"{label}: {text}" for label, text in _remarks(groups, precision))
    yield f"Result: {_message(groups)}"


def _message(groups: Groups) -> str:
    failed = groups.failed
    fitted = f"{len(groups.diagnoses) - len(failed):,} of " * bool(failed)
    sentences = [f"Fitted {fitted}{plural(len(groups.diagnoses), 'group')}."]
    sentences += [f"There is no answer for {listing(failed)}."] * bool(failed)
    if (whole := _whole(groups)) and (quality := quality_of(whole)):
        sentences += [search_message(whole), *chi_squared_doubts(quality)]
    return " ".join(filter(None, sentences))


def _whole(groups: Groups) -> Diagnosis | None:
    together = groups.together
    return together if together and together.has_answer else None


def _sums(groups: Groups) -> Record:
    """Over the groups that have an answer. Its AIC tells whether a parameter may be shared."""
    whole = _whole(groups)
    ends = [whole] if whole else [each for each in groups.diagnoses.values() if each.has_answer]
    if not (qualities := [*filter(None, map(quality_of, ends))]):
        return {}
    sums = {
        "residual_sum": sum(each.residual_sum for each in qualities),
        "degrees_of_freedom": sum(each.spare_rows for each in qualities),
        "aic": sum(each.aic for each in qualities),
    }
    return sums | ({"chi_squared": sums["residual_sum"]} if qualities[0].has_known_errors else {})


def _remarks(groups: Groups, precision: int) -> Iterator[tuple[str, str]]:
    """Groups that have no answer come first."""
    row_word = groups.formula.row_word if isinstance(groups.formula, Equation) else ""
    for label, diagnosis in sorted(groups.diagnoses.items(), key=lambda pair: pair[1].has_answer):
        quality = quality_of(diagnosis)
        sentences = [edge_message(diagnosis), search_message(diagnosis, precision)]
        if diagnosis.verdict is not diagnosis.goal or diagnosis.lower_minimum:
            sentences = [verdict_message(diagnosis, precision)]
        elif quality and quality.spare_rows <= 0:
            sentences += ["It has no rows to spare, so nothing tests its fit."]
        elif quality:
            sentences += doubts(quality, remarks_of(diagnosis), row_word, precision)
        if text := " ".join(filter(None, sentences)):
            yield f"{groups.column} {label}", text


def _remark_blocks(remarks: Mapping[str, str]) -> Iterator[Block]:
    if shown := [*remarks.items()][:_MOST_REMARKS]:
        yield Facts(shown)
    if more := len(remarks) - len(shown):
        yield Paragraph(f"--format json has the remarks on {plural(more, 'more group')}.")


def _grouping_fact(column: str, labels: Sized, shared: Sequence[str]) -> Fact:
    sharing = f", which share {listing(shared)}" * bool(shared)
    return "Groups", f"{plural(len(labels), 'value')} of {column}{sharing}"


def _group_table(
    column: str, names: Sequence[str], lines: Sequence[_Line], precision: int
) -> ReportTable:
    headers = list(names)
    if some := next((line.quality for line in lines if line.quality), None):
        headers = [*(text for name in names for text in (name, f"± {name}")), "R²", sum_name(some)]
    has_verdicts = any(line.verdict is not Verdict.MINIMUM for line in lines)
    rows: list[list[Cell]] = []
    for label, count, point, quality, verdict in lines:
        cells = [_digits(x, precision + 2) for x in point or [math.nan] * len(headers)]
        if quality:
            errors = (_digits(error, precision - 1) for error in quality.standard_errors)
            cells = [cell for pair in zip(cells, errors, strict=True) for cell in pair]
            cells += [_digits(x, precision) for x in (quality.r_squared, quality.residual_sum)]
        rows.append([label, count, *cells, *[verdict_label(verdict)] * has_verdicts])
    return ReportTable.of([column, "rows", *headers, *["verdict"] * has_verdicts], rows, 1, headers)


def _digits(value: float, count: int) -> str:
    """Significant ones, since the table is wide. A whole number keeps all of its own."""
    if not 0 < abs(value) < LARGEST_PLAIN:
        return figure(value, count)
    return f"{value:.0f}" if abs(value) >= 10**count - 1 else f"{value:.{max(count, 1)}g}"


def group_records(groups: Groups) -> Records:
    formula, names = groups.formula, groups.formula.variables

    def text_rows(precision: int) -> Iterator[list[str]]:
        for line in _lines(groups):
            point = zip(names, line.point or (), strict=False)
            values = (f"{name}: {brief(x, precision + 2)}" for name, x in point)
            yield [line.label, *values, verdict_label(line.verdict)]

    def csv_lines() -> Iterator[str]:
        """A row for each parameter of each group."""
        yield csv_line(["group", *_KEYS, "rows", "verdict"])
        for line in _lines(groups):
            for row in parameter_rows(names, line.point or [math.nan] * len(names), line.quality):
                yield _csv_row([line.label, *row, line.rows, line.verdict])

    items = (
        {"group": label, "rows": end.run.problem.objective.rows, "result": result_record(end)}
        for label, end in groups.diagnoses.items()
    )
    head = {
        "expression": to_text(formula.tree),
        "variables": names,
        "rows": len(next(iter(formula.data.values()))),
        "columns": list(formula.data),
        "standardized": {name: scale._asdict() for name, scale in scaling_of(formula).items()},
        "by": groups.column,
        "shared": groups.shared,
    }
    result = {"message": _message(groups), "failed": groups.failed, **_sums(groups)}
    return Records(
        "groups",
        items,
        csv_lines(),
        lambda precision: text_lines(text_rows(precision), precision),
        head=lambda: head,
        tail=lambda: {"result": result},
    )


def _csv_row(cells: Iterable[object]) -> str:
    return csv_line(None if isinstance(x, float) and math.isnan(x) else x for x in cells)


# A saved fit.


def fit_blocks(fits: Fits, precision: int) -> Iterator[Block]:
    fit, equations = fits.first, fits.equations
    rows = sum(each.quality.rows for each in equations.values())
    facts: list[Fact] = [
        ("Equation", equation(tree(fit.left), tree(fit.right))),
        ("Fitted", f"to {plural(rows, 'row')}, by {fit.loss.method}"),
    ]
    if fit.weighting:
        label = "Error" if fit.weighting.is_absolute else "Weight"
        facts.append((label, tree(fit.weighting.formula)))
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
        lines = [_Line(x, f.quality.rows, _point(f), f.quality) for x, f in equations.items()]
        yield _group_table(fits.by, list(fit.parameters), lines, precision)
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


def fit_records(fits: Fits) -> Records:
    keys = [*["group"] * bool(fits.by), *_KEYS]
    rows: list[Sequence[Cell]] = [
        [*[label] * bool(fits.by), *row]
        for label, fit in fits.equations.items()
        for row in parameter_rows(list(fit.parameters), _point(fit), fit.quality)
    ]
    return Records(
        "parameters",
        (dict(zip(keys, row, strict=True)) for row in rows),
        map(_csv_row, [keys, *rows]),
        partial(text_lines, rows),
        head=lambda: _equation_record(fits),
        tail=lambda: _results_record(fits),
    )


def _equation_record(fits: Fits) -> Record:
    fit = fits.first
    weights = fit.weighting and to_text(fit.weighting.formula)
    return {
        "equation": f"{to_text(fit.left)} = {to_text(fit.right)}",
        "loss": fit.loss.name,
        "sigma" if fit.quality.has_known_errors else "weight": weights,
        "penalty": fit.penalty and to_text(fit.penalty),
        "rows": sum(each.quality.rows for each in fits.equations.values()),
        "columns": list(fit.ranges),
        "standardized": {name: scale._asdict() for name, scale in fit.scaling.items()},
    }


def _results_record(fits: Fits) -> Record:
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
