"""A table with a model's answers beside it: all rows or the top ones, and the chosen columns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdcli.data.columns import Floats, Integers
from gdcli.data.sources.batch import spelled
from gdcli.data.sources.table_file import TableFile
from gdcli.data.trained.census import Input
from gdcli.data.trained.headers import make_room, output_columns
from gdcli.data.trained.options import PredictOptions
from gdcli.data.trained.schema import Schema
from gdcli.data.trained.stream import Rows, TableStream
from gdcli.errors import Notify

T = TypeVar("T")

# How many numbers one thread works on at a time. A block of the file is limited by its bytes,
# which says nothing of what a model with many classes or columns makes of them.
NUMBERS_AT_ONCE = 1 << 19


class Predictor(Protocol):
    """A boosted model or a fitted equation, set up for one run."""

    schema: Schema
    inputs: Sequence[Input]
    names: Sequence[str]  # of the columns that it adds

    def predict(self, rows: Rows) -> list[pa.Array]:
        """A column for each name."""

    def ranks(self, rows: Rows) -> Floats:
        """The score or value by which `--top` sorts."""


class OutputRows(NamedTuple):
    """Some rows of the output."""

    columns: list[pa.Array]  # the input's, and then the added ones
    positions: Integers  # among the input's rows, from 0
    text: bytes | None = None  # the input's lines, if they hold just these rows and cells


class PredictedTable:
    def __init__(
        self, file: TableFile, predictor: Predictor, options: PredictOptions, notify: Notify
    ) -> None:
        self.file, self.predictor, self._top = file, predictor, options.top
        names = [*make_room(file.names, predictor.names), *predictor.names]
        chosen = output_columns(names, options.columns)
        self.is_chosen = bool(chosen)
        self.headers = list(chosen or names)
        self._places = list(chosen.values() or range(len(names)))  # in each part's columns
        for given, written in zip(file.names, names, strict=False):
            if given != written and not chosen:
                notify(f"The input's column '{given}' is written as '{written}'.")
        self._stream = TableStream(file, predictor.schema, predictor.inputs, notify)

    def map(self, finish: Callable[[OutputRows], T]) -> Iterator[T]:
        """`finish` each part of the output, in threads. There is at least one, if only empty.

        The table can be read only once.
        """
        most_rows = max(
            1, NUMBERS_AT_ONCE // (self.predictor.schema.votes + len(self.predictor.names))
        )
        if self._top is None:
            return self._stream.map(lambda rows: finish(self._part(rows)), most_rows)
        candidates = self._stream.map(self._candidates, most_rows)
        return map(finish, _highest(candidates, self._top, most_rows))

    def shown(self, part: OutputRows) -> list[pa.Array]:
        """A column for each of the headers. The input's cells are text, whatever their source."""
        cells = ((place, part.columns[place]) for place in self._places)
        return [spelled(c) if place < len(self.file.names) else c for place, c in cells]

    def to_arrow(self) -> pa.Table:
        """The chosen columns, or else the added ones, and with `top` each row's position."""
        first = 0 if self.is_chosen else len(self.file.names)
        numbered = self._top is not None and not self.is_chosen
        names = ["row"] * numbered + self.headers[first:]

        def as_table(part: OutputRows) -> pa.Table:
            columns = [part.columns[place] for place in self._places[first:]]
            return pa.table([part.positions] * numbered + columns, names)

        return pa.concat_tables(self.map(as_table))

    def _part(self, rows: Rows) -> OutputRows:
        added = self.predictor.predict(rows)
        if not rows.is_data.all():
            added = [pc.if_else(rows.is_data, column, None) for column in added]
        return OutputRows([*rows.batch.columns, *added], rows.positions, rows.batch.text)

    def _candidates(self, rows: Rows) -> tuple[Floats, OutputRows]:
        """Only the rows that could be among the top ones get their probabilities and reasons."""
        ranks = self.predictor.ranks(rows)
        ranked = np.flatnonzero(rows.is_data & ~np.isnan(ranks))
        best = ranked[_descending(ranks[ranked])[: self._top]]
        return ranks[best], self._part(rows.take(best))


def _highest(
    candidates: Iterable[tuple[Floats, OutputRows]], count: int, most_rows: int
) -> Iterator[OutputRows]:
    held: list[tuple[Floats, OutputRows]] = []
    rows = 0
    for ranks, part in candidates:
        held.append((ranks, part))
        rows += len(ranks)
        if rows > 2 * count:  # so that no row is sorted more than a few times
            held, rows = [_merged(held, count)], count
    _, top = _merged(held, count)
    for start in range(0, max(len(top.positions), 1), most_rows):
        piece = slice(start, start + most_rows)
        yield OutputRows([column[piece] for column in top.columns], top.positions[piece])


def _merged(
    candidates: Sequence[tuple[Floats, OutputRows]], count: int
) -> tuple[Floats, OutputRows]:
    ranks = np.concatenate([ranks for ranks, _ in candidates])
    parts = [part for _, part in candidates]
    best = _descending(ranks)[:count]
    chunks = zip(*(part.columns for part in parts), strict=True)
    positions = np.concatenate([part.positions for part in parts])
    return ranks[best], OutputRows(
        [pa.concat_arrays(c).take(best) for c in chunks], positions[best]
    )


def _descending(ranks: Floats) -> Integers:
    """Of equal rows, the earlier comes first."""
    return np.argsort(-ranks, kind="stable")
