"""Read a table batch by batch, with the column types that a model dictates."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from gdcli.data.columns import Column, Form, Integers, Mask
from gdcli.data.sources.batch import Batch, spelled
from gdcli.data.sources.table_file import TableFile
from gdcli.data.trained.census import Census, Input, Tally, matched
from gdcli.data.trained.matching import find_columns, reading_for
from gdcli.data.trained.schema import Schema
from gdcli.data.values.typed import AsText, read_as
from gdcli.errors import Notify
from gdcli.parallel import in_parallel

T = TypeVar("T")


def stream_table(
    file: TableFile, readings: Mapping[int, Form | AsText]
) -> Iterator[tuple[Batch, dict[int, Column]]]:
    """Every row, untouched and typed."""

    def read(batch: Batch) -> tuple[Batch, dict[int, Column]]:
        typed = {p: read_as(file, p, batch.columns[p], batch.lines, r) for p, r in readings.items()}
        return batch._replace(columns=list(map(spelled, batch.columns))), typed

    return file.scan(read)


@dataclass(frozen=True)
class Rows:
    """Some rows of the table. One that is no data, such as a total, has every value missing."""

    batch: Batch
    positions: Integers  # among the table's rows, from 0
    is_data: Mask
    places: Sequence[int]  # in the file, of the features that were asked for
    columns: Sequence[Column]  # those features; text is coded by its trained values

    def __len__(self) -> int:
        return len(self.is_data)

    def take(self, rows: Integers) -> "Rows":
        columns = [column.take(rows) for column in self.columns]
        batch = Batch([cells.take(rows) for cells in self.batch.columns], self.batch.lines[rows])
        return Rows(batch, self.positions[rows], self.is_data[rows], self.places, columns)


class TableStream:
    def __init__(
        self, file: TableFile, schema: Schema, inputs: Sequence[Input], notify: Notify
    ) -> None:
        self._file, self._inputs, self._notify = file, inputs, notify
        self._places = find_columns(schema, file, [feature for feature, _ in inputs])

    def map(self, work: Callable[[Rows], T], most_rows: int) -> Iterator[T]:
        """Do `work` on all cores, on up to `most_rows` at a time. The results keep their order."""
        census = Census(self._inputs)

        def read_and_work(rows: Rows) -> tuple[T, list[Tally]]:
            columns, tallies = matched(self._inputs, rows.columns)
            return work(replace(rows, columns=columns)), tallies

        for result, tallies in in_parallel(read_and_work, self._parts(most_rows)):
            census.add(tallies)
            yield result
        for notice in census.notices():
            self._notify(f"{self._file.name}: {notice}")

    def _parts(self, most_rows: int) -> Iterator[Rows]:
        readings = {p: reading_for(f) for p, (f, _) in zip(self._places, self._inputs, strict=True)}
        done = 0
        for batch, typed in stream_table(self._file, readings):
            positions = np.arange(done, done := done + len(batch.lines))
            rows = Rows(
                batch,
                positions,
                np.ones(len(batch.lines), bool),
                self._places,
                list(typed.values()),
            )
            for start in range(0, len(rows), most_rows):
                yield rows.take(np.arange(start, min(start + most_rows, len(rows))))
