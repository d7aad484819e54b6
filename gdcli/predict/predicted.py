"""A table with a model's answers beside it: all rows or the top ones, and the chosen columns."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdcli.data.batch import spelled
from gdcli.data.columns import Floats, Integers
from gdcli.data.matching import Input
from gdcli.data.schema import Schema
from gdcli.data.table_file import TableFile
from gdcli.errors import Notify, UsageError, listing, shorten
from gdcli.predict.options import PredictOptions
from gdcli.predict.stream import Rows, TableStream

# The names of the output's columns, and those that `--columns` chooses.


_ADDED_BY = {
    "probability_": "--probabilities",
    "reason_": "--reasons N",
    "points_": "--why",
    "base_points": "--why",
    "score": "--why",
    "lower": "--interval",
    "upper": "--interval",
}


def make_room(names: Sequence[str], added: Collection[str]) -> list[str]:
    """The input's names. A script that asks for `prediction` must get the new one."""
    added, taken = set(added), {*names, *added}

    def free(name: str) -> str:
        while name in taken:
            name = f"input_{name}"
        taken.add(name)
        return name

    return [free(name) if name in added else name for name in names]


def output_columns(names: Sequence[str], lists: str | Sequence[str]) -> dict[str, int]:
    """Each new name's place in `names`, from lists such as `id,Survived=prediction` or `1,2`."""
    places = {str(place + 1): place for place in range(len(names))}
    places |= {name.casefold(): place for place, name in reversed(list(enumerate(names)))}
    places |= {name: place for place, name in enumerate(names)}

    def find(name: str) -> int | None:
        return places.get(name, places.get(name.casefold()))

    chosen: dict[str, int] = {}
    for text in [lists] if isinstance(lists, str) else lists:
        # A name may hold a comma or an equals sign itself.
        renamed, _, source = text.partition("=")
        is_one = find(text) is not None or ("," not in renamed and find(source) is not None)
        for item in map(str.strip, [text] if is_one else text.removesuffix(",").split(",")):
            new, old = "", item
            if find(item) is None and "=" in item:
                new, old = map(str.strip, item.split("=", 1))
            if (place := find(old)) is None:
                raise _no_such_column(old, names, is_reversed=find(new) is not None)
            if (new := new or names[place]) in chosen:
                raise UsageError(f"--columns names '{shorten(new)}' twice.")
            chosen[new] = place
    return chosen


def _no_such_column(name: str, names: Sequence[str], is_reversed: bool) -> UsageError:
    hint = f"Its columns are {listing(names, 40)}."
    if option := next((o for start, o in _ADDED_BY.items() if name.startswith(start)), None):
        hint = f"{option} adds such columns. {hint}"
    elif is_reversed:
        hint = "The new name comes first, as in Survived=prediction."
    return UsageError(f"--columns: the output has no column '{shorten(name)}'.", hint)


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
