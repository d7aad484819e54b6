"""Read a whole table into typed columns. A column's type comes from all its rows."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from gdcli.data.cells import Cells, Kind
from gdcli.data.columns import Column, Floats, Form, Integers, Mask, NumberColumn, TextColumn
from gdcli.data.readings import AsText, Reading, different_numbers, read_if_certain, type_columns
from gdcli.data.table_file import Batch, TableFile
from gdcli.data.totals import (
    LEADING_COLUMNS,
    Suspect,
    empty_rows,
    ends_in_total_class,
    find_suspects,
    repeated_headers,
    summary_rows,
    unnamed_lines,
)
from gdcli.errors import DataError, Notify, listing, plural

# Gather a table's batches into whole columns, holding as little text as possible.


# Bytes in a column, less what repeats within a batch. Arrow's strings end at 2 GB, and tidying
# their spellings can triple them.
MAX_TEXT = 700 * 10**6
_MOST_RESERVED = 300_000_000  # cells, as the estimate of a file's rows may be wrong


@dataclass
class Gathered:
    """The rows of one batch, or of all."""

    columns: dict[int, NumberColumn | Cells]
    lines: Integers
    skipped: Counter[str]  # how many of each kind of clutter
    suspects: list[Suspect]
    unnamed: Integers  # the lines that may be a total with no word


def gather(file: TableFile, readings: Mapping[int, Reading], target: int | None) -> Gathered:
    """The target stays as cells, since a label such as +1 is printed as it was written."""
    readings = {place: AsText() if place == target else r for place, r in readings.items()}
    likely_rows = min(file.likely_rows, _MOST_RESERVED // len(file.names))
    collectors = {place: _Collector(likely_rows) for place in readings}
    parts = []
    untyped = [place for place, reading in readings.items() if reading is None]
    for part in file.scan_numbers(partial(_read_batch, file, readings, target), untyped):
        for place, collector in collectors.items():
            collector.add(part.columns.pop(place))
        parts.append(part)
    lines = np.concatenate([np.zeros(0, int), *(part.lines for part in parts)])
    if not len(lines):
        is_text = file.layout.has_header and file.layout.delimiter
        hint = "If its one line is data, give --no-header." if is_text else ""
        raise DataError(f"{file.name} has no rows of data.", hint)
    # Where batches disagree, the column is read again as cells, to be judged as a whole.
    disputed = [place for place, collector in collectors.items() if not collector.agrees]
    columns = gather(file, dict.fromkeys(disputed, AsText()), target).columns if disputed else {}
    agreed = [place for place in readings if place not in columns]
    columns |= zip(agreed, file.map(lambda p: collectors.pop(p).whole(lines), agreed), strict=True)
    skipped = sum((part.skipped for part in parts), Counter[str]())
    suspects = [suspect for part in parts for suspect in part.suspects]
    return Gathered(columns, lines, skipped, suspects, np.concatenate([p.unnamed for p in parts]))


def _read_batch(
    file: TableFile, readings: Mapping[int, Reading], target: int | None, batch: Batch
) -> Gathered:
    empty, lone = empty_rows(batch)
    headers = repeated_headers(batch, file.layout)
    counts = {"empty row": empty.sum(), "repeated header": headers.sum()}
    skipped = Counter(
        {what: int(n) for what, n in counts.items()} | {"comment line": batch.comments}
    )
    kept = ~(empty | headers)
    batch = batch.take(kept)
    columns = {
        place: read_if_certain(file, place, batch.columns[place], batch.lines, reading)
        for place, reading in readings.items()
    }
    wordy = [
        place
        for place in range(len(batch.columns))[:LEADING_COLUMNS]
        if place != target and not isinstance(columns.get(place), NumberColumn)
    ]
    suspects = find_suspects(batch, wordy, lone[kept])
    return Gathered(columns, batch.lines, skipped, suspects, unnamed_lines(batch, target))


class _Collector:
    """One column's parts. Numbers go straight into one buffer, so that none is held twice."""

    def __init__(self, likely_rows: int) -> None:
        self._likely_rows = likely_rows
        self._size = 0
        self._name = ""
        self._numbers = np.empty(0)
        self._forms: set[Form] = set()
        self._cells: list[Cells] = []
        self._text_size = 0

    def add(self, part: NumberColumn | Cells) -> None:
        self._name = part.name
        if isinstance(part, Cells):
            self._add_cells(part)
            return
        start, self._size = self._size, self._size + len(part)
        if self._size > len(self._numbers):  # room that is never written to takes no memory
            room = np.empty(max(2 * self._size, self._likely_rows * 5 // 4))
            room[:start] = self._numbers[:start]
            self._numbers = room
        self._numbers[start : self._size] = part.values
        if part.form not in self._forms and not part.missing.all():
            self._forms.add(part.form)

    @property
    def agrees(self) -> bool:
        return not self._size or (not self._cells and self._form() is not None)

    def whole(self, lines: Integers) -> NumberColumn | Cells:
        if self._cells:
            return Cells.joined(self._cells, lines)
        self._numbers.resize(self._size, refcheck=False)
        return NumberColumn(self._name, self._numbers, self._form() or Form())

    def _add_cells(self, part: Cells) -> None:
        self._cells += [part] if len(part.codes) else []
        self._text_size += part.distinct.nbytes
        if self._text_size > MAX_TEXT:
            raise DataError(
                f"{part.file.name}: column '{part.name}' holds more than the limit of "
                f"{MAX_TEXT // 10**6} MB of text.",
                "Leave it out with --drop.",
            )

    def _form(self) -> Form | None:
        """One batch may prove a mark or an order, or have a clock, where another does not."""
        mark = next((form.decimal for form in self._forms if form.decimal), None)
        order = next((form.date_order for form in self._forms if form.date_order), None)
        has_clock = any(form.scale == "datetime" for form in self._forms)
        forms = {
            replace(
                form,
                scale="datetime" if has_clock and form.scale == "date" else form.scale,
                decimal=form.decimal or mark,
                date_order=form.date_order or order,
            )
            for form in self._forms or [Form()]
        }
        return forms.pop() if len(forms) == 1 else None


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
