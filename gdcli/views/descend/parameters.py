"""A fit's parameters and how well it fits, for the end of a run and for `show`."""

import math
from collections.abc import Iterator, Sequence

from gdcli.descent.problem.quality import FitQuality
from gdcli.views.document import Block, Facts, ReportTable
from gdcli.views.number_text import brief
from gdcli.views.records import Record


def parameter_blocks(
    point: Sequence[float], quality: FitQuality, precision: int
) -> Iterator[Block]:
    rows = zip(quality.parameters, point, quality.standard_errors, strict=True)
    cells = [[name, brief(x, precision + 2), _figure(error, precision)] for name, x, error in rows]
    headers = ["Parameter", "value", "standard error"]
    yield ReportTable.of(headers, cells, right_aligned=headers[1:])
    if quality.accuracy is None:
        figures = {"RMSE": quality.rmse, "R²": quality.r_squared}
        yield Facts([(label, _figure(x, precision + 2)) for label, x in figures.items()])
    else:
        right = f"{round(quality.accuracy * quality.rows):,} of {quality.rows:,} rows"
        yield Facts([("Classified right", f"{right} ({quality.accuracy:.1%})")])


def quality_record(quality: FitQuality) -> Record:
    record = {
        "standard_errors": dict(zip(quality.parameters, quality.standard_errors, strict=True)),
        "rmse": quality.rmse,
        "r_squared": quality.r_squared,
        "undetermined": quality.undetermined,
    }
    return record if quality.accuracy is None else record | {"accuracy": quality.accuracy}


def _figure(value: float, precision: int) -> str:
    return "-" if math.isnan(value) else brief(value, precision)
