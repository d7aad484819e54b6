"""Read a whole table into typed columns. A column's type comes from all its rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from gdcli.data.columns import Column, Floats, Integers, Mask
from gdcli.data.layout.clutter import empty_rows, repeated_headers
from gdcli.data.layout.totals import Suspect, ends_in_bare_total, find_suspects, summary_rows
from gdcli.data.sources.batch import Batch
from gdcli.data.sources.table_file import TableFile
from gdcli.data.values.meaning import Cells
from gdcli.data.values.numbers import Plain
from gdcli.data.values.typed import Reading, marks_elsewhere, suits_plain, try_plain, type_columns
from gdcli.errors import DataError, Notify, listing, plural
from gdcli.parallel import in_parallel

_Raw: TypeAlias = Plain | pa.ChunkedArray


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
    skipped: dict[str, int]
    suspects: list[Suspect]


class _Collector:
    """One column's pieces. Numbers go into a buffer that grows in place, so none is held twice."""

    def __init__(self) -> None:
        self._numbers = bytearray()
        self._marks: set[str] = set()
        self._texts: list[pa.Array] = []

    def add(self, part: Plain | pa.Array) -> None:
        if isinstance(part, Plain):
            self._numbers += part.values.data
            self._marks.update(part.mark)
        elif len(part):
            self._texts.append(part)

    def whole(self) -> _Raw | None:
        """None if the column stops being plain part-way."""
        if not self._numbers:
            return pa.chunked_array(self._texts, pa.string())
        if self._texts or len(self._marks) > 1:
            return None
        return Plain(np.frombuffer(self._numbers), "".join(self._marks))


def read_table(
    file: TableFile, readings: Mapping[int, Reading], notify: Notify, labels: int | None = None
) -> Table:
    """Read the columns in `readings`. The one at `labels` holds classes."""
    quick = {p for p, reading in readings.items() if p != labels and suits_plain(reading)}
    raw, pieces = _collect(file, list(readings), quick)
    lines = np.concatenate([np.zeros(0, int), *(piece.lines for piece in pieces)])
    if not len(lines):
        hint = "If its one line is data, give --no-header." if file.layout.has_header else ""
        raise DataError(f"{file.name} has no rows of data.", hint)
    for what in pieces[0].skipped:
        if count := sum(piece.skipped[what] for piece in pieces):
            notify(f"{file.name}: skipped {plural(count, what)}.")
    suspects = [suspect for piece in pieces for suspect in piece.suspects]
    summaries = summary_rows(suspects, lines, partial(_rough_numbers, file, raw, lines))
    if len(summaries):
        notify(
            f"{file.name}: left out the totals or notes on {_name_lines(file, lines[summaries])}."
        )
        kept = np.delete(np.arange(len(lines)), summaries)
        for place, column in raw.items():
            raw[place] = (
                column._replace(values=column.values[kept])
                if isinstance(column, Plain)
                else column.take(kept)
            )
        lines = lines[kept]

    def other_marks() -> set[str]:
        unused = len(readings) < len(file.names)
        return set().union(*(file.scan(partial(marks_elsewhere, file, readings)) if unused else ()))

    texts = [place for place, column in raw.items() if not isinstance(column, Plain)]
    cells = dict(in_parallel(lambda p: (p, Cells(file, p, raw.pop(p), lines)), texts))
    table = Table(type_columns(file, readings, raw | cells, other_marks, notify, labels), lines)
    if ends_in_bare_total(list(table.columns.values())):
        notify(f"{file.name}: left out {_name_lines(file, lines[-1:])}, which sums the rows above.")
        return table.take(lines < lines[-1])
    return table


def _collect(
    file: TableFile, places: Sequence[int], quick: Collection[int]
) -> tuple[dict[int, _Raw], list[_Piece]]:
    """A column that stops being plain is read again, as it would have been from row 2."""
    collectors = {place: _Collector() for place in places}
    pieces = []
    for piece in file.scan(partial(_read_piece, file, places, quick), again=True):
        for place, collector in collectors.items():
            collector.add(piece.columns.pop(place))
        pieces.append(piece)
    raw = {place: collectors.pop(place).whole() for place in places}
    if mixed := [place for place, column in raw.items() if column is None]:
        raw |= _collect(file, mixed, quick=())[0]
    return {place: column for place, column in raw.items() if column is not None}, pieces


def _read_piece(
    file: TableFile, places: Sequence[int], quick: Collection[int], batch: Batch
) -> _Piece:
    empty, lone = empty_rows(batch)
    skipped = {"empty row": empty, "repeated header": repeated_headers(batch, file.layout)}
    counts = {what: int(rows.sum()) for what, rows in skipped.items()}
    counts["comment line"] = batch.comments
    if not (kept := ~np.any(list(skipped.values()), axis=0)).all():
        batch = Batch([cells.filter(kept) for cells in batch.columns], batch.lines[kept])
    columns = {
        place: (place in quick and try_plain(file, batch.columns[place])) or batch.columns[place]
        for place in places
    }
    leading = [p for p in range(len(batch.columns))[:3] if not isinstance(columns.get(p), Plain)]
    return _Piece(columns, batch.lines, counts, find_suspects(batch, leading, lone[kept]))


def _rough_numbers(file: TableFile, raw: Mapping[int, _Raw], lines: Integers) -> list[Floats]:
    found = (c if isinstance(c, Plain) else Cells(file, p, c, lines) for p, c in raw.items())
    return [
        c.values if isinstance(c, Plain) else c.rough_numbers()
        for c in found
        if isinstance(c, Plain) or c.kind == "number"
    ]


def _name_lines(file: TableFile, lines: Integers) -> str:
    return f"{file.row_word}{'s' * (len(lines) > 1)} {listing([str(line) for line in lines], 6)}"
