"""`gdcli show` for a fitted equation."""

import math
from collections.abc import Iterator

from gdcli.errors import plural
from gdcli.expression.printer import to_text
from gdcli.fitting.fit import FittedEquation, plain_unit
from gdcli.predict.fitted import caveats
from gdcli.views.descend.notation import parameter_blocks, quality_record
from gdcli.views.document import Block, Cell, Facts, Paragraph, ReportTable, text_line
from gdcli.views.maths import maths, tree
from gdcli.views.records import Record, Records, csv_line, json_line
from gdcli.views.text import brief

_KEYS = ("parameter", "value", "standard_error")


def fit_blocks(fit: FittedEquation, precision: int) -> Iterator[Block]:
    yield Facts(
        [
            ("Equation", maths("{} = {}", tree(fit.left), tree(fit.right))),
            ("Fitted", f"to {plural(fit.quality.rows, 'row')}, by {fit.loss.method}"),
        ]
    )
    yield _column_table(fit, precision)
    if fit.scaling:
        yield Paragraph("In the equation, each of these columns stands for (value - mean)/sd.")
    yield from parameter_blocks(list(fit.parameters.values()), fit.quality, precision)
    yield from map(Paragraph, caveats(fit))


def _column_table(fit: FittedEquation, precision: int) -> ReportTable:
    rows: list[list[Cell]] = []
    for feature in fit.schema.features:
        form, ends = feature.form, fit.ranges[feature.name]
        is_time = form and form.scale != "number"
        cells = [
            form.spell(round(end * plain_unit(form))) if form and is_time else brief(end, precision)
            for end in ends
        ]
        scale = fit.scaling.get(feature.name, ())
        rows.append([feature.name, *cells, *(brief(x, precision + 2) for x in scale)])
    headers = ["Column", "from", "to", *(["mean", "sd"] if fit.scaling else [])]
    return ReportTable.of(headers, rows, right_aligned=headers[1:])


class FitRecords(Records):
    key = "parameters"

    def __init__(self, fit: FittedEquation) -> None:
        self._fit = fit
        errors = fit.quality.standard_errors
        self._rows = list(zip(fit.parameters, fit.parameters.values(), errors, strict=True))

    def text_lines(self, precision: int) -> Iterator[str]:
        return (text_line(row, precision) for row in self._rows)

    def csv_lines(self) -> Iterator[str]:
        yield csv_line(_KEYS)
        for name, value, error in self._rows:
            yield csv_line([name, value, None if math.isnan(error) else error])

    def json_lines(self) -> Iterator[str]:
        return (json_line(dict(zip(_KEYS, row, strict=True))) for row in self._rows)

    def head(self) -> Record:
        fit = self._fit
        return {
            "equation": f"{to_text(fit.left)} = {to_text(fit.right)}",
            "loss": fit.loss.name,
            "rows": fit.quality.rows,
            "columns": list(fit.ranges),
            "standardized": {name: scale._asdict() for name, scale in fit.scaling.items()},
        }

    def tail(self) -> Record:
        return {**quality_record(self._fit.quality), "covariance": self._fit.quality.covariance}
