"""Read a whole table into typed columns. A column's type comes from all its rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import pyarrow as pa

from gdcli.data.columns import Column, Floats, Integers, Mask, TextColumn
from gdcli.data.gathering import Gathered, gather
from gdcli.data.layout.summaries import ends_in_total_class, summary_rows
from gdcli.data.sources.table_file import TableFile
from gdcli.data.values.cells import Cells, Kind
from gdcli.data.values.number_column import different_numbers
from gdcli.data.values.readings import AsText, Reading
from gdcli.data.values.whole_table import type_columns
from gdcli.errors import Notify, listing, plural

# Given a column's different numbers, and how many rows have one.
MeasurementTest = Callable[[Floats, int], bool]


@dataclass(frozen=True)
class Table:
    columns: dict[int, Column]  # by place in the file
    lines: Integers

    def take(self, rows: Mask) -> "Table":
        if rows.all():
            return self
        return Table({p: column.take(rows) for p, column in self.columns.items()}, self.lines[rows])


def read_table(
    file: TableFile,
    readings: Mapping[int, Reading],
    notify: Notify,
    target: int | None = None,
    is_measurement: MeasurementTest | None = None,
) -> Table:
    """Read the columns in `readings`, without the rows that hold no data.

    The `target` is read as class labels, unless its reading asks for numbers, or it holds numbers
    that pass `is_measurement`. Those come with NaN for missing cells.
    """
    readings = _with_text_option(file, readings)
    found = gather(file, readings, target)
    for what, count in found.skipped.items():
        notify(f"{file.name}: skipped {plural(count, what)}.")
    labels = _place_of_classes(found, readings, target, is_measurement)
    summaries = summary_rows(
        found.suspects,
        found.lines,
        found.unnamed,
        found.columns,
        readings,
        _target_cells(found, target),
        is_quantity=labels != target,
        keep_rows=file.options.keep_rows,
    )
    if summaries.any():
        _leave_out(file, found, target, summaries, notify)
        labels = _place_of_classes(found, readings, target, is_measurement)  # a total may mislead
    columns = type_columns(file, readings, found.columns, notify, labels)
    classes = None if labels is None else columns[labels]
    if isinstance(classes, TextColumn) and ends_in_total_class(columns.values(), classes):
        notify(
            f"{file.locate(found.lines[-1], classes.name)}: this row counts as a class of its own, "
            "although it sums the rows above. If it is their total, delete it."
        )
    pa.default_memory_pool().release_unused()  # or Arrow would keep it all through training
    return Table(columns, found.lines)


def _with_text_option(file: TableFile, readings: Mapping[int, Reading]) -> dict[int, Reading]:
    """--text settles the columns whose type is open. A model's columns have theirs."""
    named = file.choose_all(file.options.text, "--text") if None in readings.values() else ()
    as_text = AsText(verbatim=True, na_is_value=None)
    return {p: as_text if r is None and p in named else r for p, r in readings.items()}


def _leave_out(
    file: TableFile, found: Gathered, target: int | None, rows: Mask, notify: Notify
) -> None:
    labels, keep_rows = _target_cells(found, target), file.options.keep_rows
    lines = [str(line) for line in found.lines[rows]]
    is_guess = not keep_rows and (labels is None or (labels.codes[rows] >= 0).any())
    notify(
        f"{file.name}: left out the totals or notes on {file.row_word}{'s' * (len(lines) > 1)} "
        f"{listing(lines, 6)}." + " If that is data, give --keep-rows." * bool(is_guess)
    )
    for place, column in found.columns.items():  # one at a time, so that none is held twice
        found.columns[place] = column.take(~rows)
    found.lines = found.lines[~rows]


def _target_cells(found: Gathered, target: int | None) -> Cells | None:
    column = None if target is None else found.columns[target]
    return column if isinstance(column, Cells) else None


def _place_of_classes(
    found: Gathered,
    readings: Mapping[int, Reading],
    target: int | None,
    is_measurement: MeasurementTest | None,
) -> int | None:
    """The target's, unless it holds a quantity."""
    if (cells := _target_cells(found, target)) is None:
        return None
    if (reading := readings[cells.place]) is not None:
        return target if isinstance(reading, AsText) else None
    is_number = cells.kind == Kind.NUMBER
    if is_number and is_measurement and is_measurement(*different_numbers(cells)):
        return None
    return target
