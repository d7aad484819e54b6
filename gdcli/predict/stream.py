"""A new table as a stream of rows, with the columns that a model needs read as in training."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdcli.data.batch import is_text
from gdcli.data.columns import Column, Integers, Mask
from gdcli.data.matching import (
    Census,
    ColumnCensus,
    Input,
    Vocabulary,
    find_columns,
    matched,
    reading_for,
)
from gdcli.data.readings import read_as
from gdcli.data.rows import Role, judged_batches
from gdcli.data.schema import Schema
from gdcli.data.table_file import Batch, TableFile
from gdcli.errors import Notify, UsageError, plural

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
        done, oddities = 0, Counter[tuple[str, str]]()
        vocabularies = (seen for _, seen in self._inputs if isinstance(seen, Vocabulary))
        values = (value for vocabulary in vocabularies for value in vocabulary.values)
        for batch, roles in chain(
            _subheadings(self._file), judged_batches(self._file, None, values)
        ):
            oddities[_COMMENTS] += batch.comments
            if not (count := len(batch.lines)):
                continue
            is_data = np.isin(roles, (Role.DATA, Role.EMPTY))
            rows = Rows(batch, np.arange(done, done + count), is_data, self._places)
            done += count
            oddities[_NO_DATA] += int(np.count_nonzero(~is_data))
            oddities[_EMPTY_ROWS] += int(np.count_nonzero(roles == Role.EMPTY))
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

    def _read(self, rows: Rows) -> Iterator[Column]:
        for place, (feature, _) in zip(self._places, self._inputs, strict=True):
            cells = rows.batch.columns[place]
            if not rows.is_data.all():
                cells = pc.if_else(rows.is_data, cells, "" if is_text(cells) else None)
            yield read_as(self._file, place, cells, rows.batch.lines, reading_for(feature))


def _subheadings(file: TableFile) -> Iterator[tuple[Batch, Integers]]:
    """They are written out too, so that each answer stays beside its row."""
    width = len(file.names)
    for line in file.layout.subheadings:
        cells = [pa.array([cell]) for cell in [*line.cells, *[""] * width][:width]]
        yield Batch(cells, np.array([line.start + 1])), np.array([Role.NOTE])


def _kept_apart(needed: Input) -> Input:
    """--text: no spelling stands for another."""
    feature, seen = needed
    if not isinstance(seen, Vocabulary):
        raise UsageError(f"--text names '{feature.name}', but the model needs it as numbers.")
    exactly = Vocabulary(seen.values, verbatim=True, is_complete=seen.is_complete)
    return Input(replace(feature, verbatim=True), exactly)
