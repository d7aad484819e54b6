"""Open a table from any source, and read it whole into typed columns.

A file's first bytes tell its kind, whatever its name is. A column's type comes from all its rows.
"""

import io
import os
import weakref
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from gdcli.data.cells import Cells, Kind, different_numbers
from gdcli.data.columns import Column, Floats, Form, Integers, Mask, NumberColumn
from gdcli.data.options import Expected, ReadOptions, TableSource
from gdcli.data.readings import AsNumbers, AsText, Reading, read_if_certain, type_columns
from gdcli.data.rows import Role, judged_batches
from gdcli.data.sources.arff import ArffFile, is_arff
from gdcli.data.sources.arrow import ParquetFile, PythonTable
from gdcli.data.sources.chunks import TextInput, open_bytes, source_name
from gdcli.data.sources.delimited import DelimitedFile
from gdcli.data.table_file import Batch, TableFile
from gdcli.data.text import PADDING
from gdcli.errors import DataError, Notify, listing, plural, shorten

_PARQUET = (b"PAR1\x15", b"PAR1")  # its mark, and then a Thrift field or the end
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # a ZIP archive, or the container of .xls

# Bytes in a column, less what repeats within a batch. Arrow's strings end at 2 GB, and tidying
# their spellings can triple them.
MAX_TEXT = 700 * 10**6
_MOST_RESERVED = 300_000_000  # cells, as the estimate of a file's rows may be wrong

# Given a column's different numbers, and how many rows have one.
MeasurementTest = Callable[[Floats, int], bool]


def open_table(
    source: TableSource, options: ReadOptions, notify: Notify, expected: Expected | None = None
) -> TableFile:
    """`source` may be "-" for standard input."""
    expected = expected or Expected()
    options = replace(options, missing=options.missing + expected.missing)
    if isinstance(source, str | os.PathLike):
        path = os.fspath(source)
        stream = open_bytes(path)
        with ExitStack() as on_failure:
            on_failure.enter_context(stream)
            file = _open_file(stream, source_name(path), options, expected, notify)
            weakref.finalize(file, on_failure.pop_all().close)  # it may be read more than once
    else:
        file = PythonTable(source, options, expected)
    _tell_what_was_passed_over(file, notify)
    return file


def _open_file(
    stream: io.BufferedReader, name: str, options: ReadOptions, expected: Expected, notify: Notify
) -> TableFile:
    if stream.peek(5)[:5] in _PARQUET:
        return ParquetFile(stream, name, options, expected)
    if stream.peek(4)[:4] in _WORKBOOK:
        from gdcli.data.sources.workbook import Workbook

        return Workbook(stream, name, options, expected, notify)
    text = TextInput(stream, name, options)
    kind = ArffFile if is_arff(text.first_lines()) else DelimitedFile
    return kind(text, options, expected)


def _tell_what_was_passed_over(file: TableFile, notify: Notify) -> None:
    layout = file.layout
    for where, rows in (
        ("above the table", layout.titles),
        ("under the header", layout.subheadings),
    ):
        if rows:
            first = shorten(rows[0].text.strip(PADDING + layout.delimiter))
            notify(f"{file.name}: skipped {plural(len(rows), file.row_word)} {where}: '{first}'.")
    if not layout.has_header and any(line.reach > 1 for line in layout.titles[-1:]):
        notify(
            f"{file.name}: no names line up with its columns, so they are {listing(file.names)}. "
            "If the table was misread, give --delimiter or --skip."
        )
    renamed = [
        n for n, heading in zip(file.names, layout.headings, strict=True) if heading not in ("", n)
    ]
    if renamed:
        notify(f"{file.name} repeats a column's name, so the later one is {listing(renamed)}.")
    given = (name for name in ("delimiter", "header", "skip", "sheet") if name not in file.takes)
    if idle := [f"--{name}" for name in given if getattr(file.options, name) is not None]:
        notify(f"{listing(idle)} has no effect on {file.name}.")


@dataclass(frozen=True)
class Table:
    columns: dict[int, Column]  # by place in the file
    lines: Integers

    def take(self, rows: Mask | Integers) -> "Table":
        if rows.dtype == bool and rows.all():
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
    # The target stays as cells, since a label such as +1 is printed as it was written.
    is_label = target is not None and not isinstance(readings[target], AsNumbers)
    at_first = {p: AsText() if is_label and p == target else r for p, r in readings.items()}
    found, lines = _gather(file, at_first, notify)
    cells = None if target is None else found[target]
    is_class = isinstance(cells, Cells) and _holds_classes(cells, readings, is_measurement)
    del cells  # so that they are freed once they have a type
    columns = type_columns(file, readings, found, notify, target if is_class else None)
    pa.default_memory_pool().release_unused()  # or Arrow would keep it all through training
    return Table(columns, lines)


def _with_text_option(file: TableFile, readings: Mapping[int, Reading]) -> dict[int, Reading]:
    """--text, or a categorical type, settles the columns whose reading is open."""
    named = file.choose_all(file.options.text, "--text") if None in readings.values() else ()
    as_text = {place: AsText(place in named, None) for place in (*named, *file.categorical)}
    return {place: reading or as_text.get(place) for place, reading in readings.items()}


def _holds_classes(
    cells: Cells, readings: Mapping[int, Reading], is_measurement: MeasurementTest | None
) -> bool:
    if (reading := readings[cells.place]) is not None:
        return isinstance(reading, AsText)
    is_number = cells.kind == Kind.NUMBER
    return not (is_number and is_measurement and is_measurement(*different_numbers(cells)))


def _gather(
    file: TableFile, readings: Mapping[int, Reading], notify: Notify
) -> tuple[dict[int, NumberColumn | Cells], Integers]:
    """Whole columns, holding as little text as possible, and the line of each row."""

    def read(batch: Batch) -> tuple[list[NumberColumn | Cells], Integers]:
        cells, lines = batch.columns, batch.lines
        return [read_if_certain(file, p, cells[p], lines, r) for p, r in readings.items()], lines

    likely_rows = min(file.likely_rows, _MOST_RESERVED // len(file.names))
    collectors = {place: _Collector(likely_rows) for place in readings}
    untyped = [place for place, reading in readings.items() if reading is None]
    line_parts = [np.zeros(0, int)]
    for parts, lines in file.map(read, _data_batches(file, untyped, notify)):
        line_parts.append(lines)
        for collector, part in zip(collectors.values(), parts, strict=True):
            collector.add(part)
    if not len(lines := np.concatenate(line_parts)):
        is_text = file.layout.has_header and file.layout.delimiter
        hint = "If its one line is data, give --no-header." if is_text else ""
        raise DataError(f"{file.name} has no rows of data.", hint)
    # Where batches disagree, the column is read again as cells, to be judged as a whole.
    disputed = {place: AsText() for place, collector in collectors.items() if not collector.agrees}
    columns = _gather(file, disputed, lambda _: None)[0] if disputed else {}
    agreed = [place for place in readings if place not in columns]
    columns |= zip(agreed, file.map(lambda p: collectors.pop(p).whole(lines), agreed), strict=True)
    return columns, lines


def _data_batches(file: TableFile, numbers: list[int], notify: Notify) -> Iterator[Batch]:
    """After the last, notices say what was left out."""
    skipped = Counter[str]()
    notes, second_table = list[int](), list[int]()
    for batch, roles in judged_batches(file, numbers):
        skipped["empty row"] += int(np.count_nonzero(roles == Role.EMPTY))
        skipped["repeated header"] += int(np.count_nonzero(roles == Role.HEADER))
        skipped["comment line"] += batch.comments
        notes += batch.lines[(roles == Role.NOTE) | (roles == Role.TOTAL)].tolist()
        second_table += batch.lines[roles == Role.SECOND_TABLE][:1].tolist()
        yield batch.take(roles == Role.DATA)
    for what, count in (+skipped).items():
        notify(f"{file.name}: skipped {plural(count, what)}.")
    hint = "" if file.options.keep_rows else " If that is data, give --keep-rows."
    if notes:
        where = f"{file.row_word}{'s' * (len(notes) > 1)} {listing(list(map(str, notes)), 6)}"
        notify(f"{file.name}: left out the totals or notes on {where}.{hint}")
    if second_table:
        where = f"{file.row_word} {second_table[0]}"
        notify(f"{file.name}: left out a second table, which starts on {where}.{hint}")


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
        if len(self._forms) < 2:
            return next(iter(self._forms), Form())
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
            for form in self._forms
        }
        return forms.pop() if len(forms) == 1 else None
