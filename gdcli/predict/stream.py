"""A new table as a stream of rows, with the columns that a model needs read as in training."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import TypeVar

import numpy as np
import pyarrow as pa

from gdcli.data.columns import Integers, Mask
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
from gdcli.data.table import Table
from gdcli.data.table_file import Batch, TableFile
from gdcli.errors import Notify, UsageError, plural

T = TypeVar("T")

# Each notice, and the noun that it counts.
_COMMENTS = "skipped {}.", "comment line"
_NO_DATA = "no prediction for {} of totals, notes or headings.", "row"
_EMPTY_ROWS = "took every value as missing in {}.", "empty row"


class TableStream:
    def __init__(
        self, file: TableFile, schema: Schema, inputs: Sequence[Input], notify: Notify
    ) -> None:
        self._file, self._notify = file, notify
        self._places = find_columns(schema, file, [feature for feature, _ in inputs])
        exact = file.choose_all(file.options.text, "--text")
        self._inputs = [
            _kept_apart(needed) if place in exact else needed
            for place, needed in zip(self._places, inputs, strict=True)
        ]

    def map(self, work: Callable[[Batch, Mask, Table], T], most_rows: int) -> Iterator[T]:
        """Do `work` in threads, on up to `most_rows` at a time. The results keep their order.

        It gets a batch whose `lines` count the table's rows from 0, which of them are data, and
        those as a table of the model's inputs, with their text coded by the trained values.
        """
        census = Census(self._file.name, self._inputs)

        def read_and_work(part: tuple[Batch, Mask, int]) -> tuple[T, list[ColumnCensus]]:
            batch, is_data, first = part
            data = batch.take(is_data)
            read = (
                read_as(self._file, place, data.columns[place], data.lines, reading_for(feature))
                for place, (feature, _) in zip(self._places, self._inputs, strict=True)
            )
            columns, tallies = matched(self._inputs, read)
            table = Table(dict(zip(self._places, columns, strict=True)), data.lines)
            batch = batch._replace(lines=first + np.arange(len(is_data)))
            return work(batch, is_data, table), tallies if is_data.any() else []

        for result, tallies in self._file.map(read_and_work, self._parts(most_rows)):
            census.add(tallies)
            yield result
        census.report(self._notify)

    def _parts(self, most_rows: int) -> Iterator[tuple[Batch, Mask, int]]:
        """Some rows, which of them are data, and how many came before."""
        file, done, oddities = self._file, 0, Counter[tuple[str, str]]()
        vocabularies = (seen for _, seen in self._inputs if isinstance(seen, Vocabulary))
        values = (value for vocabulary in vocabularies for value in vocabulary.values)
        for batch, roles in chain(_subheadings(file), judged_batches(file, values=values)):
            is_data = np.isin(roles, (Role.DATA, Role.EMPTY))
            oddities[_COMMENTS] += batch.comments
            oddities[_NO_DATA] += int(np.count_nonzero(~is_data))
            oddities[_EMPTY_ROWS] += int(np.count_nonzero(roles == Role.EMPTY))
            count = len(roles)
            for rows in np.array_split(np.arange(count), -(-count // most_rows)) if count else ():
                yield batch if len(rows) == count else batch.take(rows), is_data[rows], done
                done += len(rows)
        if not done:  # the results still need their columns
            none = np.zeros(0, int)
            yield Batch([pa.array([], pa.string())] * len(file.names), none), none.astype(bool), 0
        for (sentence, noun), count in (+oddities).items():
            self._notify(f"{file.name}: {sentence.format(plural(count, noun))}")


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
