"""Read a whole table into typed columns. A column's type comes from all its rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gdcli.data.cells import Batch, empty_rows
from gdcli.data.columns import Column, Floats, Form, Integers, Mask, NumberColumn
from gdcli.data.files import TableFile
from gdcli.data.meaning import Cells
from gdcli.data.missing import missing_tokens
from gdcli.data.numbers import Plain, read_plain
from gdcli.data.totals import Suspect, ends_in_bare_total, find_suspects, worded_totals
from gdcli.errors import DataError, Notify, listing, plural
from gdcli.parallel import in_parallel


class AsText(NamedTuple):
    """Read a column as text, whatever it holds."""

    verbatim: bool = False


Reading = Form | AsText | None  # None: as the cells suggest


@dataclass(frozen=True)
class Table:
    columns: dict[int, Column]  # by place in the file
    lines: Integers

    def take(self, rows: Mask) -> "Table":
        if rows.all():
            return self
        return Table({p: column.take(rows) for p, column in self.columns.items()}, self.lines[rows])


class _Piece(NamedTuple):
    columns: dict[int, Plain | pa.Array]
    lines: Integers
    empty: int
    suspects: list[Suspect]


class _Collector:
    """One column's pieces. Numbers go into a buffer that grows in place, so none is held twice."""

    def __init__(self) -> None:
        self.numbers = bytearray()
        self.marks: set[str] = set()
        self.texts: list[pa.Array] = []

    def add(self, part: Plain | pa.Array) -> None:
        if isinstance(part, Plain):
            self.numbers += part.values.data
            self.marks.update(part.mark)
        elif len(part):
            self.texts.append(part)


def read_table(
    file: TableFile, readings: Mapping[int, Reading], notify: Notify, labels: int | None = None
) -> Table:
    """Read the columns in `readings`. The one at `labels` is text, but may hold no stray."""
    quick = {p for p, reading in readings.items() if p != labels and suits_plain(reading)}
    collectors = {place: _Collector() for place in readings}
    pieces = []
    for piece in file.scan(partial(_read_piece, file, list(readings), quick), again=True):
        for place, collector in collectors.items():
            collector.add(piece.columns.pop(place))
        pieces.append(piece)
    lines = np.concatenate([np.zeros(0, int), *(piece.lines for piece in pieces)])
    if not len(lines):
        hint = "If its one line is data, give --no-header." if file.layout.has_header else ""
        raise DataError(f"{file.name} has no rows of data.", hint)
    if empty := sum(piece.empty for piece in pieces):
        notify(f"{file.name}: skipped {plural(empty, 'empty row')}.")
    plain, texts = _join(file, collectors)
    suspects = [suspect for piece in pieces for suspect in piece.suspects]
    totals = worded_totals(suspects, lines, lambda: _rough_numbers(file, plain, texts, lines))
    if totals:
        notify(f"{file.name}: left out the totals on {_name_lines(file, lines[totals])}.")
        kept = np.delete(np.arange(len(lines)), totals)
        plain = {p: Plain(values[kept], mark) for p, (values, mark) in plain.items()}
        texts, lines = {p: cells.take(kept) for p, cells in texts.items()}, lines[kept]
    cells = dict(in_parallel(lambda p: (p, Cells(file, p, texts.pop(p), lines)), list(texts)))
    table = Table(type_columns(file, readings, plain, cells, notify, labels), lines)
    if len(lines) and ends_in_bare_total(list(table.columns.values())):
        notify(f"{file.name}: left out {_name_lines(file, lines[-1:])}, which sums the rows above.")
        return table.take(lines < lines[-1])
    return table


def suits_plain(reading: Reading) -> bool:
    if isinstance(reading, Form):
        return reading.scale == "number" and reading.suffix != "%"
    return reading is None


def type_columns(
    file: TableFile,
    readings: Mapping[int, Reading],
    plain: Mapping[int, Plain],
    cells: Mapping[int, Cells],
    notify: Notify,
    labels: int | None = None,
) -> dict[int, Column]:
    """Cells of columns that are not in `readings` only help to settle the decimal mark."""

    def proven_mark(place: int) -> str | None:
        undecided = isinstance(readings.get(place), AsText) or cells[place].kind != "number"
        return None if undecided else cells[place].proven_mark

    marks = {*in_parallel(proven_mark, cells), *(column.mark for column in plain.values())} - {
        None,
        "",
    }
    usual_mark = marks.pop() if len(marks) == 1 else None

    def type_column(place: int) -> Column:
        reading = readings[place]
        if place in plain:
            return NumberColumn(
                file.names[place], plain[place].values, Form(decimal=plain[place].mark or None)
            )
        column = cells[place]
        if isinstance(reading, AsText):
            return column.as_text(reading.verbatim, notify)
        if reading and reading.scale == "number":
            return column.as_numbers(usual_mark or reading.decimal, reading)
        if reading or (column.kind == "date" and place != labels):
            return column.as_dates(reading)
        if column.kind == "number" and place != labels:
            return column.as_numbers(usual_mark)
        if column.kind == "number":
            column.refuse_strays()
        elif place != labels:
            column.mention_numbers(notify)
        return column.as_text(False, notify)

    return {place: type_column(place) for place in readings}


def try_plain(file: TableFile, cells: pa.Array) -> Plain | None:
    plain = read_plain(cells, missing_tokens(file.options.missing))
    return plain if plain and plain.mark in ("", file.options.decimal or plain.mark) else None


def _read_piece(
    file: TableFile, places: Sequence[int], quick: Collection[int], batch: Batch
) -> _Piece:
    empty = empty_rows(batch)
    if empty.any():
        batch = Batch([cells.filter(~empty) for cells in batch.columns], batch.lines[~empty])
    columns = {
        place: (place in quick and try_plain(file, batch.columns[place])) or batch.columns[place]
        for place in places
    }
    leading = [
        p for p in range(min(3, len(batch.columns))) if not isinstance(columns.get(p), Plain)
    ]
    return _Piece(columns, batch.lines, int(empty.sum()), find_suspects(batch, leading))


def _join(
    file: TableFile, collectors: dict[int, _Collector]
) -> tuple[dict[int, Plain], dict[int, pa.Array]]:
    """A column that stops being plain part-way is read again, as it would be from row 2."""
    plain: dict[int, Plain] = {}
    texts: dict[int, pa.Array] = {}
    mixed = []
    for place in list(collectors):
        found = collectors.pop(place)
        if not found.numbers:
            texts[place] = _concatenate(found.texts)
        elif found.texts or len(found.marks) > 1:
            mixed.append(place)
        else:
            plain[place] = Plain(np.frombuffer(found.numbers), "".join(found.marks))
    again = list(file.scan(partial(_read_piece, file, mixed, ()))) if mixed else []
    return plain, texts | {p: _concatenate([piece.columns[p] for piece in again]) for p in mixed}


def _concatenate(parts: Sequence[pa.Array]) -> pa.ChunkedArray:
    return pa.chunked_array(parts, pa.string())


def _rough_numbers(
    file: TableFile, plain: Mapping[int, Plain], texts: Mapping[int, pa.Array], lines: Integers
) -> list[Floats]:
    columns = (Cells(file, place, cells, lines) for place, cells in texts.items())
    rough = [column.rough_numbers() for column in columns if column.kind == "number"]
    return [*(column.values for column in plain.values()), *rough]


def _name_lines(file: TableFile, lines: Integers) -> str:
    return f"{file.row_word}{'s' * (len(lines) > 1)} {listing([str(line) for line in lines], 6)}"
