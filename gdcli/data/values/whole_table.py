"""Give the columns of a whole table their types, where one column may bear on another."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import pyarrow.compute as pc

from gdcli.data.columns import Column, NumberColumn
from gdcli.data.sources.batch import Batch, is_text
from gdcli.data.sources.table_file import TableFile
from gdcli.data.values.cells import Cells, Kind
from gdcli.data.values.missing import NA, trim
from gdcli.data.values.readings import (
    AsText,
    Reading,
    kind_of,
    ordered_column,
    read_if_certain,
    waits_for_a_mark,
)
from gdcli.data.values.text_column import has_na_among_codes, mention_lookalikes, text_column
from gdcli.errors import Notify

_MOST_SEARCHED = 100  # unused columns that are searched for a decimal mark


def type_columns(
    file: TableFile,
    readings: Mapping[int, Reading],
    columns: dict[int, NumberColumn | Cells],
    notify: Notify,
    labels: int | None,
) -> dict[int, Column]:
    """Empties `columns`, to free their cells. The one at `labels` holds classes."""
    usual_mark = _usual_mark(file, readings, columns, labels)
    na_place = _column_where_na_is_a_value(file, readings, columns)

    def type_column(place: int) -> tuple[Column, list[str]]:
        reading, column = readings[place], columns.pop(place)
        notices: list[str] = []  # kept until this column's turn, or threads would shuffle them
        if isinstance(column, NumberColumn):
            form = column.form
            if form.scale == "number" and not form.decimal:
                form = replace(form, decimal=usual_mark)
            return replace(column, form=form), notices
        if place != labels and kind_of(column, reading) != Kind.TEXT:
            return ordered_column(column, reading, usual_mark, notices.append), notices
        wanted = reading if isinstance(reading, AsText) else AsText()
        if place == labels and not wanted.verbatim and column.kind == Kind.NUMBER:
            column = column.as_values
            if reading is None:
                column.refuse_strays(~column.numbers.readable, "is not a number", None)
        elif reading is None and place != labels:
            mention_lookalikes(column, notices.append)
        if place == na_place:
            notices.append(
                f"Column '{column.name}': NA is a value. If it is not, give --missing NA."
            )
        na_is_value = place == na_place or bool(wanted.na_is_value)
        return text_column(column, wanted.verbatim, na_is_value, notices.append), notices

    typed = {}
    for place, (column, notices) in zip(readings, file.map(type_column, readings), strict=True):
        typed[place] = column
        for notice in notices:
            notify(notice)
    return typed


def _usual_mark(
    file: TableFile,
    readings: Mapping[int, Reading],
    columns: Mapping[int, NumberColumn | Cells],
    labels: int | None,
) -> str | None:
    """The decimal mark that the columns prove, if they agree on one."""
    marks = set(file.map(lambda place: _mark_of(columns[place], readings[place]), columns))
    in_doubt = any(
        place != labels and isinstance(column, Cells) and waits_for_a_mark(column, readings[place])
        for place, column in columns.items()
    )
    # Dropping a column should not change its neighbour. Between commas, though, a column of
    # "1,2" and "2,4" is as likely to hold lists.
    unused = [place for place in range(len(file.names)) if place not in readings]
    if in_doubt and unused and file.layout.delimiter not in (",", ""):
        marks.update(*file.scan(partial(_marks_in, file, unused[:_MOST_SEARCHED])))
    marks.discard(None)
    return marks.pop() if len(marks) == 1 else None


def _marks_in(file: TableFile, places: list[int], batch: Batch) -> set[str | None]:
    found = (read_if_certain(file, p, batch.columns[p], batch.lines, None) for p in places)
    return {_mark_of(column, None) for column in found}


def _mark_of(column: NumberColumn | Cells, reading: Reading) -> str | None:
    if isinstance(column, NumberColumn):
        return column.form.decimal
    return column.as_values.proven_mark if kind_of(column, reading) == Kind.NUMBER else None


def _column_where_na_is_a_value(
    file: TableFile, readings: Mapping[int, Reading], columns: Mapping[int, NumberColumn | Cells]
) -> int | None:
    """A file that writes NA for a missing cell is likely to have it in other columns too."""
    if NA.lower() in (token.strip().lower() for token in file.options.missing):
        return None
    undecided = (None, AsText(True, None), AsText(False, None))
    for place, column in columns.items():
        if (
            isinstance(column, Cells)
            and readings[place] in undecided
            and has_na_among_codes(column)
        ):
            return None if any(list(file.scan(partial(_has_na_beside, place)))) else place
    return None


def _has_na_beside(place: int, batch: Batch) -> bool:
    others = (c for p, c in enumerate(batch.columns) if p != place and is_text(c))
    return any(pc.any(pc.equal(trim(cells), NA)).as_py() for cells in others)
