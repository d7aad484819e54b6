"""A new table as a stream of rows, with the columns that a model needs read as in training."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdcli.data.batch import is_text, spelled
from gdcli.data.cells import Cells
from gdcli.data.columns import Column, Floats, Integers, Mask, NumberColumn
from gdcli.data.matching import (
    Census,
    ColumnCensus,
    Input,
    Vocabulary,
    find_columns,
    locate,
    matched,
    reading_for,
)
from gdcli.data.readings import AsNumbers, read_as, read_if_certain, rough_numbers
from gdcli.data.schema import Schema
from gdcli.data.table_file import Batch, TableFile
from gdcli.data.totals import (
    LEADING_COLUMNS,
    Claim,
    Suspect,
    Totals,
    empty_rows,
    find_suspects,
    label_facts,
    repeated_headers,
    rows_of,
    strays,
    unnamed_lines,
)
from gdcli.errors import Notify, UsageError, plural

# The rows of a stream that hold data. A model has no answer for the others.


# A column is read once more to check rows of totals. A table longer than a report would be
# slowed by that, so from here on only its first few number columns are.
_CELLS_TALLIED_IN_FULL = 1_000_000
_ALWAYS_TALLIED = 3


class _Screened(NamedTuple):
    batch: Batch
    in_body: Mask  # all its rows but repeated headers
    body: Batch
    suspects: list[Suspect]
    empty: int


class DataRows:
    """A row that merely lacks its label or its values is data: it can be predicted."""

    def __init__(
        self,
        file: TableFile,
        number_places: Iterable[int],
        target: int | None,
        values: Set[str],
        is_quantity: bool = False,
    ) -> None:
        """`values` are words that training saw in rows of data, in lower case.

        The `target` holds classes, unless it `is_quantity`.
        """
        self._file, self._values = file, values
        self._classes = None if is_quantity else target
        self._quantity = target if is_quantity else None
        self._number_places = sorted(number_places)
        self._leading = range(len(file.names))[:LEADING_COLUMNS]
        # In a number column, the word itself shows that its row is no data.
        needs_figures = any(place not in self._number_places for place in self._leading)
        self._tallied = [] if self._quantity is None else [self._quantity]
        self._tallied += self._number_places if needs_figures else []
        self._rows_tallied = 0
        summable = np.ones(len(self._tallied), bool)
        self._totals = Totals(summable, None if self._quantity is None else 0, values)

    def mark(self, batches: Iterable[Batch]) -> Iterator[tuple[Batch, Mask, int]]:
        """Each batch, its rows of data, and how many rows are empty.

        A batch waits for the next, which shows whether the table goes on.
        """
        for screened, following in pairwise(chain(map(self._screen, batches), [None])):
            assert screened
            batch, is_data, body, suspects, empty = screened
            ends_table = following is None or len(following.suspects) == len(following.body.lines)
            if is_data.any():
                is_data[is_data] = ~self._summaries(body, suspects, ends_table)
            yield batch, is_data, empty

    def _screen(self, batch: Batch) -> _Screened:
        in_body = ~repeated_headers(batch, self._file.layout)
        body = batch.take(in_body)
        empty, lone = empty_rows(body)
        suspects = find_suspects(body, self._leading, lone)
        return _Screened(batch, in_body, body, suspects, int(empty.sum()))

    def _summaries(self, batch: Batch, suspects: list[Suspect], ends_table: bool) -> Mask:
        rows = rows_of(suspects, batch.lines)
        has_stray, labels = np.zeros(len(rows), bool), None
        if suspects:
            for place in (p for p in self._number_places if is_text(batch.columns[p])):
                cells = batch.columns[place].take(rows)
                has_stray |= strays(Cells.of(self._file, place, cells, batch.lines[rows]))
            if (target := self._classes) is not None:
                labels = Cells.of(self._file, target, spelled(batch.columns[target]), batch.lines)
        is_note = np.array(
            [s.claim == Claim.NOTE and s.word not in self._values for s in suspects], bool
        )
        cannot_be_data = has_stray | is_note
        if self._file.options.keep_rows:
            return np.isin(np.arange(len(batch.lines)), rows[cannot_be_data])
        numbers = self._tallied_numbers(batch)
        shares_label = label_facts(labels, rows)[1]
        unnamed = unnamed_lines(batch, self._quantity)
        return self._totals.find(
            suspects, batch.lines, numbers, cannot_be_data, shares_label, unnamed, ends_table
        )

    def _tallied_numbers(self, batch: Batch) -> list[Floats]:
        rows = self._rows_tallied + np.arange(1, len(batch.lines) + 1)
        self._rows_tallied = int(rows[-1])
        is_late = rows * len(self._tallied) > _CELLS_TALLIED_IN_FULL
        always, rest = self._tallied[:_ALWAYS_TALLIED], self._tallied[_ALWAYS_TALLIED:]
        unread = np.full(len(rows), np.nan)
        return [self._numbers(batch, place) for place in always] + [
            unread if is_late[0] else np.where(is_late, unread, self._numbers(batch, place))
            for place in rest
        ]

    def _numbers(self, batch: Batch, place: int) -> Floats:
        cells, no_numbers = batch.columns[place], np.full(len(batch.lines), np.nan)
        column = read_if_certain(self._file, place, cells, batch.lines, AsNumbers())
        if not isinstance(column, NumberColumn):
            return rough_numbers(column)
        return column.values if column.form.scale == "number" else no_numbers


T = TypeVar("T")

# Each notice, and the noun that it counts.
_COMMENTS = "skipped {}.", "comment line"
_NO_DATA = "no prediction for {} of totals, notes or headings.", "row"
_EMPTY_ROWS = "took every value as missing in {}.", "empty row"


@dataclass(frozen=True)
class Rows:
    """Some rows of the table. One that is no data, such as a total, has every value missing."""

    batch: Batch
    positions: Integers  # among the table's rows, from 0
    is_data: Mask
    places: Sequence[int]  # in the file, of the columns that the model needs
    columns: Sequence[Column] = ()  # those, once read; text is coded by its trained values

    def __len__(self) -> int:
        return len(self.is_data)

    def take(self, rows: Integers) -> "Rows":
        batch = Batch([cells.take(rows) for cells in self.batch.columns], self.batch.lines[rows])
        columns = [column.take(rows) for column in self.columns]
        return Rows(batch, self.positions[rows], self.is_data[rows], self.places, columns)


class TableStream:
    def __init__(
        self, file: TableFile, schema: Schema, inputs: Sequence[Input], notify: Notify
    ) -> None:
        self._file, self._schema, self._notify = file, schema, notify
        self._places = find_columns(schema, file, [feature for feature, _ in inputs])
        exact = file.choose_all(file.options.text, "--text")
        self._inputs = [
            _kept_apart(needed) if place in exact else needed
            for place, needed in zip(self._places, inputs, strict=True)
        ]

    def map(self, work: Callable[[Rows], T], most_rows: int) -> Iterator[T]:
        """Do `work` in threads, on up to `most_rows` at a time. The results keep their order."""
        census = Census(self._file.name, self._inputs)

        def read_and_work(rows: Rows) -> tuple[T, list[ColumnCensus]]:
            columns, tallies = matched(self._inputs, self._read(rows))
            return work(replace(rows, columns=columns)), tallies if rows.is_data.any() else []

        for result, tallies in self._file.map(read_and_work, self._unread(most_rows)):
            census.add(tallies)
            yield result
        census.report(self._notify)

    def _unread(self, most_rows: int) -> Iterator[Rows]:
        """One batch after another, since a total is known by the rows above it."""
        done, oddities = 0, Counter[tuple[str, str]]()
        for batch, is_data, empty in self._data_rows().mark(self._file.scan(lambda batch: batch)):
            oddities[_COMMENTS] += batch.comments
            if not (count := len(batch.lines)):
                continue
            rows = Rows(batch, np.arange(done, done + count), is_data, self._places)
            done += count
            oddities[_NO_DATA] += int(np.count_nonzero(~is_data))
            oddities[_EMPTY_ROWS] += empty
            if count <= most_rows:
                yield rows
            else:
                yield from map(rows.take, np.array_split(np.arange(count), -(-count // most_rows)))
        if not done:  # the results still need their columns
            none = np.zeros(0, int)
            no_cells = Batch([pa.array([], pa.string())] * len(self._file.names), none)
            yield Rows(no_cells, none, none.astype(bool), self._places)
        for (sentence, noun), count in (+oddities).items():
            self._notify(f"{self._file.name}: {sentence.format(plural(count, noun))}")

    def _data_rows(self) -> DataRows:
        file, schema = self._file, self._schema
        # A column of 0 and 1 may come as yes and no, so a word in it proves nothing.
        numbers = [f for f in schema.features if f.form and not f.form.zero_or_one]
        needed = [feature for feature, _ in self._inputs]
        *places, target = locate(schema, file, [*numbers, schema.target], needed)
        vocabularies = (seen for _, seen in self._inputs if isinstance(seen, Vocabulary))
        words = {value.lower() for vocabulary in vocabularies for value in vocabulary.values}
        found = (place for place in places if place is not None)
        return DataRows(file, found, target, words, is_quantity=not schema.classes)

    def _read(self, rows: Rows) -> Iterator[Column]:
        for place, (feature, _) in zip(self._places, self._inputs, strict=True):
            cells = rows.batch.columns[place]
            if not rows.is_data.all():
                cells = pc.if_else(rows.is_data, cells, "" if is_text(cells) else None)
            yield read_as(self._file, place, cells, rows.batch.lines, reading_for(feature))


def _kept_apart(needed: Input) -> Input:
    """--text: no spelling stands for another."""
    feature, seen = needed
    if not isinstance(seen, Vocabulary):
        raise UsageError(f"--text names '{feature.name}', but the model needs it as numbers.")
    exactly = Vocabulary(seen.values, verbatim=True, is_complete=seen.is_complete)
    return Input(replace(feature, verbatim=True), exactly)
