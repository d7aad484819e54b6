"""Open a table from any source, and read it whole into typed columns.

A file's first bytes tell its kind, whatever its name is. A column's type comes from all its rows,
and one column may bear on another, by its decimal mark or by what it means by NA.
"""

import io
import os
import weakref
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdcli.data.cells import AsNumbers, AsText, Cells, Kind, Reading
from gdcli.data.columns import Column, Floats, Form, Integers, Mask, NumberColumn
from gdcli.data.dates import Dates
from gdcli.data.numbers import Numbers
from gdcli.data.options import Expected, ReadOptions, TableSource, open_bytes, source_name
from gdcli.data.readings import (
    keep_quiet,
    ordered_column,
    read_if_certain,
    rough_numbers,
    text_column,
    waits_for_a_mark,
)
from gdcli.data.rows import Role, judged_batches
from gdcli.data.sources import Batch, TableFile
from gdcli.data.sources.arff import ArffFile, is_arff
from gdcli.data.sources.arrow import ParquetFile, PythonTable
from gdcli.data.sources.chunks import TextInput
from gdcli.data.sources.delimited import DelimitedFile
from gdcli.data.stored import is_text
from gdcli.data.text import DIGITS, PADDING, has_any, matches, trim
from gdcli.errors import DataError, Notify, listing, plural, shorten

_PARQUET = (b"PAR1\x15", b"PAR1")  # its mark, and then a Thrift field or the end
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # a ZIP archive, or the container of .xls

# Bytes in a column, less what repeats within a batch. Arrow's strings end at 2 GB, and tidying
# their spellings can triple them.
MAX_TEXT = 700 * 10**6
_MOST_RESERVED = 300_000_000  # cells, as the estimate of a file's rows may be wrong

_MOST_SEARCHED = 100  # unused columns that are searched for a decimal mark
_SAMPLE = 1000  # distinct cells that are enough to tell what a column looks like
_FEW_VALUES = 10  # up to here, 5 kg and 10 kg serve well enough as text
_WITH_UNIT = r"^[-+]?[0-9.,]+ ?[^\d\s_-]{1,6}$"  # as 50 kg is, and the code 7590-VHVEG is not
_YES_OR_NO = "^(?:TRUE|FALSE|YES|NO|T|F|Y|N)$"
_OPEN_READINGS = (None, AsText(kept_words=None))  # the cells say which of their words are values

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
    skipped = {"above the table": layout.titles, "under the header": layout.subheadings}
    for where, rows in skipped.items():
        if rows:
            first = shorten(rows[0].text.strip(PADDING + layout.delimiter))
            notify(f"{file.name}: skipped {plural(len(rows), file.row_word)} {where}: '{first}'.")
    if not layout.has_header and any(line.reach > 1 for line in layout.titles[-1:]):
        notify(
            f"{file.name}: no names line up with its columns, so they are {listing(file.names)}. "
            "If the table was misread, give --delimiter or --skip."
        )
    named = zip(file.names, layout.headings, strict=True)
    if renamed := [name for name, heading in named if heading not in ("", name)]:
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
    # --text, or a categorical type, settles the columns whose reading is open.
    named = file.choose_all(file.options.text, "--text") if None in readings.values() else ()
    as_text = {place: AsText(place in named, None) for place in (*named, *file.categorical)}
    readings = {place: reading or as_text.get(place) for place, reading in readings.items()}
    # The target stays as cells, since a label such as +1 is printed as it was written.
    as_cells = [] if target is None or readings[target] == AsNumbers() else [target]
    found, lines = _gather(file, readings, as_cells, notify)
    labels = next((p for p in as_cells if _holds_classes(found[p], is_measurement)), None)
    columns = _type_columns(file, found, labels, notify)
    # A model's own tokens need not be in every new table.
    typed_now = () if file.expected.width else file.options.missing
    if idle := [f"'{token}'" for token in typed_now if not file.stand_ins.was_met(token)]:
        notify(f"--missing {listing(idle)} matched no cell in the columns that were read.")
    pa.default_memory_pool().release_unused()  # or Arrow would keep it all through training
    return Table(columns, lines)


def _gather(
    file: TableFile, readings: Mapping[int, Reading], as_cells: Collection[int], notify: Notify
) -> tuple[dict[int, NumberColumn | Cells], Integers]:
    """Whole columns, holding as little text as possible, and the line of each row."""

    def read(batch: Batch) -> tuple[list[NumberColumn | Cells], Integers]:
        parts: list[NumberColumn | Cells] = []
        for place, reading in readings.items():
            read_part = Cells.of if place in as_cells else read_if_certain
            parts.append(read_part(file, place, batch.columns[place], batch.lines, reading))
        return parts, batch.lines

    likely_rows = min(file.likely_rows, _MOST_RESERVED // len(file.names))
    collectors = {place: _Collector(file.names[place], likely_rows) for place in readings}
    untyped = [place for place in readings if readings[place] is None and place not in as_cells]
    line_parts = [np.zeros(0, int)]
    for parts, lines in file.map(read, _data_batches(file, untyped, notify)):
        line_parts.append(lines)
        for collector, part in zip(collectors.values(), parts, strict=True):
            collector.add(part)
    if not len(lines := np.concatenate(line_parts)):
        has_header_line = file.layout.has_header and file.layout.delimiter
        hint = "If its one line is data, give --no-header." if has_header_line else ""
        raise DataError(f"{file.name} has no rows of data.", hint)
    # Where batches disagree, the column is read again as cells, to be judged as a whole.
    disputed = {p: readings[p] for p, collector in collectors.items() if collector.is_disputed}
    again = _gather(file, disputed, disputed, keep_quiet)[0] if disputed else {}
    columns = file.map(lambda p: again.get(p) or collectors.pop(p).whole(lines), readings)
    return dict(zip(readings, columns, strict=True)), lines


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


@dataclass
class _Collector:
    """One column's parts. Numbers go straight into one buffer, so that none is held twice."""

    name: str
    likely_rows: int
    size: int = 0  # of the numbers so far
    numbers: Floats = field(default_factory=lambda: np.empty(0))
    form: Form | None = None
    forms_differ: bool = False
    cells: list[Cells] = field(default_factory=list)
    text_size: int = 0

    def add(self, part: NumberColumn | Cells) -> None:
        if isinstance(part, Cells):
            self.cells += [part] if len(part.codes) else []
            self.text_size += part.distinct.nbytes
            if self.text_size > MAX_TEXT:
                raise DataError(
                    f"{part.file.name}: column '{part.name}' holds more than the limit of "
                    f"{MAX_TEXT // 10**6} MB of text.",
                    "Leave it out with --drop.",
                )
            return
        start, self.size = self.size, self.size + len(part)
        if self.size > len(self.numbers):  # room that is never written to takes no memory
            room = np.empty(max(2 * self.size, self.likely_rows * 5 // 4))
            room[:start] = self.numbers[:start]
            self.numbers = room
        self.numbers[start : self.size] = part.values
        if part.form != self.form and not part.missing.all():
            earlier, self.form = self.form, _filled_in(part.form, self.form)
            self.forms_differ |= bool(earlier and _filled_in(earlier, part.form) != self.form)

    @property
    def is_disputed(self) -> bool:
        return self.forms_differ or bool(self.size and self.cells)

    def whole(self, lines: Integers) -> NumberColumn | Cells:
        if self.cells:
            return Cells.joined(self.cells, lines)
        self.numbers.resize(self.size, refcheck=False)
        return NumberColumn(self.name, self.numbers, self.form or Form())


def _filled_in(form: Form, other: Form | None) -> Form:
    """One batch may prove a mark or an order, or have a clock, where another does not."""
    if other is None:
        return form
    scale = other.scale if (form.scale, other.scale) == ("date", "datetime") else form.scale
    mark, order = form.decimal or other.decimal, form.date_order or other.date_order
    return replace(form, scale=scale, decimal=mark, date_order=order)


def _holds_classes(cells: NumberColumn | Cells, is_measurement: MeasurementTest | None) -> bool:
    assert isinstance(cells, Cells)
    if cells.reading is not None:
        return cells.kind == Kind.TEXT
    if cells.kind != Kind.NUMBER or not is_measurement:
        return True
    is_number = ~np.isnan(values := rough_numbers(cells.as_values))
    return not is_measurement(np.unique(values[is_number]), cells.as_values.count(is_number))


def _type_columns(
    file: TableFile, columns: dict[int, NumberColumn | Cells], labels: int | None, notify: Notify
) -> dict[int, Column]:
    """Empties `columns`, to free their cells. The one at `labels` holds classes."""
    usual_mark, na_place = _usual_mark(file, columns, labels), _where_na_is_a_value(file, columns)
    places = list(columns)
    notices = {place: list[str]() for place in places}  # held back, or threads would shuffle them
    lost_words = {place: set[str]() for place in places}

    def type_column(place: int) -> Column:
        cells, tell = columns.pop(place), notices[place].append
        if isinstance(cells, NumberColumn):
            if usual_mark and cells.form.scale == "number" and not cells.form.decimal:
                return replace(cells, form=replace(cells.form, decimal=usual_mark))
            return cells
        if place == labels:
            cells = _class_labels(cells)
        elif cells.kind != Kind.TEXT:
            return ordered_column(cells, usual_mark, tell)
        elif cells.reading is None:
            _mention_lookalikes(cells.as_values, tell)
        column = text_column(cells, place == na_place, tell)
        if cells.reading in _OPEN_READINGS:
            words = cells.distinct.filter(cells.says_missing).to_pylist()
            lost_words[place] = {f"'{word}'" for word in {*words} - {*column.kept_words, "?"}}
        return column

    typed = {}
    for place, column in zip(places, file.map(type_column, places), strict=True):
        typed[place] = column
        for notice in notices[place]:
            notify(notice)
    if names := [f"'{file.names[place]}'" for place in places if lost_words[place]]:
        words = listing(sorted(set[str]().union(*lost_words.values())))
        notify(f"Took {words} as missing in {listing(names)}. --text keeps such a word as a value.")
    return typed


def _class_labels(cells: Cells) -> Cells:
    """Classes that are numbers have the gaps and the strays of any other column of numbers."""
    is_verbatim = isinstance(cells.reading, AsText) and cells.reading.verbatim
    if is_verbatim or cells.likely_kind != Kind.NUMBER:
        return cells
    if cells.reading is None:
        cells.as_values.refuse_strays(~cells.as_values.numbers.readable, "is not a number")
    return cells.as_values


def _usual_mark(
    file: TableFile, columns: Mapping[int, NumberColumn | Cells], labels: int | None
) -> str | None:
    """The decimal mark that the columns prove, if they agree on one."""

    def mark_of(column: NumberColumn | Cells) -> str | None:
        if isinstance(column, NumberColumn):
            return column.form.decimal
        return column.as_values.proven_mark if column.kind == Kind.NUMBER else None

    def unused_marks(batch: Batch) -> set[str | None]:
        found = (read_if_certain(file, p, batch.columns[p], batch.lines, None) for p in unused)
        return set(map(mark_of, found))

    marks = set(file.map(mark_of, columns.values()))
    waiting = (c for place, c in columns.items() if place != labels and isinstance(c, Cells))
    # Dropping a column should not change its neighbour. Between commas, though, a column of
    # "1,2" and "2,4" is as likely to hold lists.
    unused = [place for place in range(len(file.names)) if place not in columns][:_MOST_SEARCHED]
    if unused and file.layout.delimiter not in (",", "") and any(map(waits_for_a_mark, waiting)):
        marks.update(*file.scan(unused_marks))
    marks.discard(None)
    return marks.pop() if len(marks) == 1 else None


def _where_na_is_a_value(
    file: TableFile, columns: Mapping[int, NumberColumn | Cells]
) -> int | None:
    """A file that writes NA for a missing cell is likely to have it in other columns too."""

    def has_na_elsewhere(batch: Batch) -> bool:
        others = (cells for p, cells in enumerate(batch.columns) if p != place and is_text(cells))
        return any(pc.equal(trim(cells), "NA").true_count for cells in others)

    for place, cells in columns.items():
        if isinstance(cells, Cells) and _has_na_among_codes(cells):
            return None if any(list(file.scan(has_na_elsewhere))) else place
    return None


def _has_na_among_codes(cells: Cells) -> bool:
    """Beside EU or ZA, NA may be North America or Namibia. Beside TRUE or HIGH, it is R's."""
    if cells.reading not in _OPEN_READINGS or not pc.equal(cells.distinct, "NA").true_count:
        return False
    codes = cells.as_values.distinct
    return bool(
        matches(codes, "^[A-Z]{2,5}$").all()
        and matches(codes, "^(?:..|APAC|ASIA|EMEA|LATAM)$").any()
        and not matches(codes, _YES_OR_NO).any()
    )


def _mention_lookalikes(cells: Cells, notify: Notify) -> None:
    """Say why a column that looks ordered was read as text."""
    sample, counts = cells.distinct[:_SAMPLE], cells.counts[:_SAMPLE]
    if not has_any(sample, DIGITS):
        return
    ordered = Numbers(sample).readable | Dates(sample).readable
    measured = matches(sample, _WITH_UNIT) & (len(sample) > _FEW_VALUES)
    if 2 * counts[ordered | measured].sum() >= counts.sum():
        example = shorten(sample[int(np.argmax(counts * ~ordered))].as_py())
        notify(
            f"Column '{cells.name}' is read as text, because many cells, such as '{example}', "
            "are neither numbers nor dates. Take units out, or give --missing for 'no value'."
        )
