"""Give each column its type, with the decimal mark that the columns prove between them."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import pyarrow as pa

from gdcli.data.columns import Column, Form, NumberColumn
from gdcli.data.sources.batch import Batch
from gdcli.data.sources.table_file import TableFile
from gdcli.data.values.meaning import Cells
from gdcli.data.values.missing import missing_tokens
from gdcli.data.values.numbers import Plain, read_plain
from gdcli.errors import Notify
from gdcli.parallel import in_parallel

_MOST_WITNESSES = 100


class AsText(NamedTuple):
    """Read a column as text, whatever it holds."""

    verbatim: bool = False


Reading = Form | AsText | None  # None: as the cells suggest


def suits_plain(reading: Reading) -> bool:
    if isinstance(reading, Form):
        return reading.scale == "number" and reading.suffix != "%"
    return reading is None


def try_plain(file: TableFile, cells: pa.Array) -> Plain | None:
    plain = read_plain(cells, missing_tokens(file.options.missing))
    return plain if plain and plain.mark in ("", file.options.decimal or plain.mark) else None


def marks_elsewhere(file: TableFile, readings: Mapping[int, Reading], batch: Batch) -> set[str]:
    """The marks that the unused columns prove: dropping a column must not change its neighbour."""
    marks = set()
    for place in [p for p in range(len(batch.columns)) if p not in readings][:_MOST_WITNESSES]:
        cells = batch.columns[place]
        found = try_plain(file, cells) or Cells(file, place, pa.chunked_array([cells]), batch.lines)
        marks.add(found.mark)
    return marks


def type_columns(
    file: TableFile,
    readings: Mapping[int, Reading],
    columns: Mapping[int, Plain | Cells],
    other_marks: Callable[[], Iterable[str]],
    notify: Notify,
    labels: int | None = None,
) -> dict[int, Column]:
    """The column at `labels` is text, but if it holds numbers it may hold no stray."""
    numeric = [columns[p] for p, reading in readings.items() if not isinstance(reading, AsText)]
    slow = [column for column in numeric if isinstance(column, Cells)]
    marks = {*in_parallel(lambda cells: cells.mark, slow), *(column.mark for column in numeric)}
    if not file.options.decimal and any(cells.needs_a_mark for cells in slow):
        marks.update(other_marks())
    marks.discard("")
    usual_mark = file.options.decimal or (marks.pop() if len(marks) == 1 else None)

    def type_column(place: int, notify: Notify) -> Column:
        reading, column = readings[place], columns[place]
        if isinstance(column, Plain):
            form = Form(decimal=column.mark or usual_mark)
            return NumberColumn(file.names[place], column.values, form)
        if isinstance(reading, AsText):
            return column.as_text(reading.verbatim, notify)
        if place == labels:
            return column.as_labels(notify)
        kind = column.kind if reading is None else "number" if reading.scale == "number" else "date"
        if kind == "number":
            return column.as_numbers(usual_mark, reading, notify)
        if kind == "date":
            return column.as_dates(reading)
        column.mention_lookalikes(notify)
        return column.as_text(False, notify)

    # Each column keeps its notices until its turn, so that threads cannot shuffle them.
    notices: dict[int, list[str]] = {place: [] for place in readings}
    typed = {}
    results = in_parallel(lambda place: type_column(place, notices[place].append), readings)
    for place, column in zip(readings, results, strict=True):
        typed[place] = column
        for notice in notices[place]:
            notify(notice)
    return typed
