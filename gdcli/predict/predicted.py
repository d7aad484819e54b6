"""A table with a model's answers beside it: all rows or the top ones, and the chosen columns."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Protocol, TypeVar

import numpy as np
import pyarrow as pa

from gdcli.data.columns import Floats, Integers, Mask
from gdcli.data.matching import Census, Input, Tally, Vocabulary, find_columns, matched, reading_for
from gdcli.data.readings import read_as
from gdcli.data.rows import Role, judged_batches
from gdcli.data.schema import Schema
from gdcli.data.sources import Batch, TableFile
from gdcli.data.stored import spelled
from gdcli.data.table import Table
from gdcli.errors import Notify, UsageError, listing, plural, shorten
from gdcli.predict.options import PredictOptions

T = TypeVar("T")

# How many numbers one thread works on at a time. A block of the file is limited by its bytes,
# which says nothing of what a model with many classes or columns makes of them.
NUMBERS_AT_ONCE = 1 << 19

_ADDED_BY = {
    "probability_": "--probabilities",
    "reason_": "--reasons N",
    "points_": "--why",
    "base_points": "--why",
    "score": "--why",
    "lower": "--interval",
    "upper": "--interval",
}


class AddedColumns(Protocol):
    """What a boosted model or a fitted equation adds to a table, in one run."""

    schema: Schema
    inputs: Sequence[Input]
    names: Sequence[str]

    def predict(self, table: Table, cells: Batch) -> list[pa.Array]:
        """A column for each name. `table` has the inputs, in order, and `cells` the same rows."""

    def ranks(self, table: Table) -> Floats:
        """The score or value by which `--top` sorts."""

    def closing_notices(self) -> Iterable[str]:
        """What it noticed in the rows, once all have been read."""


class PredictedTable:
    """Each part is a batch of the input's columns and then the added ones, numbered from 0."""

    def __init__(
        self, file: TableFile, added: AddedColumns, options: PredictOptions, notify: Notify
    ) -> None:
        self.file, self.added, self._top, self._notify = file, added, options.top, notify
        names = [*make_room(file.names, added.names), *added.names]
        chosen = output_columns(names, options.columns)
        self.is_chosen = bool(chosen)
        self.headers = list(chosen or names)
        self._places = list(chosen.values() or range(len(names)))  # in each part's columns
        for given, written in zip(file.names, names, strict=False):
            if given != written and not chosen:
                notify(f"The input's column '{given}' is written as '{written}'.")
        places = find_columns(added.schema, file, [feature for feature, _ in added.inputs])
        exact = file.choose_all(file.options.text, "--text")
        self._inputs = {
            place: _kept_apart(needed) if place in exact else needed
            for place, needed in zip(places, added.inputs, strict=True)
        }
        self._most_rows = max(1, NUMBERS_AT_ONCE // (added.schema.votes + len(added.names)))

    def map(self, finish: Callable[[Batch], T]) -> Iterator[T]:
        """`finish` each part of the output, in threads. There is at least one, if only empty.

        The table can be read only once.
        """
        if self._top is None:
            yield from self._read(lambda *rows: finish(self._answered(*rows)))
        else:
            yield from map(finish, _highest(self._read(self._best), self._top, self._most_rows))
        for notice in self.added.closing_notices():
            self._notify(f"{self.file.name}: {notice}")

    def shown(self, part: Batch) -> list[pa.Array]:
        """A column for each of the headers. The input's cells are text, whatever their source."""
        cells = ((place, part.columns[place]) for place in self._places)
        return [spelled(c) if place < len(self.file.names) else c for place, c in cells]

    def to_arrow(self) -> pa.Table:
        """The chosen columns, or else the added ones, and with `top` each row's position."""
        first = 0 if self.is_chosen else len(self.file.names)
        numbered = self._top is not None and not self.is_chosen
        names = ["row"] * numbered + self.headers[first:]
        places = self._places[first:]
        parts = self.map(lambda part: Batch([part.columns[p] for p in places], part.lines))
        whole = _joined(list(parts))
        return pa.table([whole.lines] * numbered + whole.columns, names)

    def _answered(self, batch: Batch, is_data: Mask, table: Table) -> Batch:
        answers = self.added.predict(table, batch.take(is_data))
        if not is_data.all():
            rows = pa.array(np.cumsum(is_data) - 1, mask=~is_data)
            answers = [column.take(rows) for column in answers]
        return batch._replace(columns=[*batch.columns, *answers])

    def _best(self, batch: Batch, is_data: Mask, table: Table) -> tuple[Floats, Batch]:
        """Only the rows that could be among the top ones get their probabilities and reasons."""
        ranks = self.added.ranks(table)
        best = _highest_rows(ranks, self._top)
        chosen = batch.take(np.flatnonzero(is_data)[best])
        return ranks[best], self._answered(chosen, np.ones(len(best), bool), table.take(best))

    def _read(self, work: Callable[[Batch, Mask, Table], T]) -> Iterator[T]:
        """Do `work` in threads, on some rows at a time. The results keep their order.

        It gets a batch whose `lines` count the table's rows from 0, which of them are data, and
        those as a table of the model's inputs, read as in training.
        """
        file, inputs = self.file, list(self._inputs.values())

        def read_and_work(part: tuple[Batch, Mask, int]) -> tuple[T, list[Tally]]:
            batch, is_data, first = part
            data = batch.take(is_data)
            read = (
                read_as(file, place, data.columns[place], data.lines, reading_for(feature))
                for place, (feature, _) in self._inputs.items()
            )
            columns, tallies = matched(inputs, read)
            table = Table(dict(zip(self._inputs, columns, strict=True)), data.lines)
            batch = batch._replace(lines=first + np.arange(len(is_data)))
            return work(batch, is_data, table), tallies if is_data.any() else []

        census = Census(file.name, inputs)
        for result, tallies in file.map(read_and_work, self._batches()):
            census.add(tallies)
            yield result
        census.report(self._notify)

    def _batches(self) -> Iterator[tuple[Batch, Mask, int]]:
        """Some rows, which of them are data, and how many came before."""
        file, done, comments, notes, empty = self.file, 0, 0, 0, 0
        vocabularies = (seen for _, seen in self._inputs.values() if isinstance(seen, Vocabulary))
        values = (value for vocabulary in vocabularies for value in vocabulary.values)
        for batch, roles in chain(_subheadings(file), judged_batches(file, values=values)):
            is_data, count = (roles == Role.DATA) | (roles == Role.EMPTY), len(roles)
            comments += batch.comments
            notes += int(np.count_nonzero(~is_data))
            empty += int(np.count_nonzero(roles == Role.EMPTY))
            for rows in _pieces(count, self._most_rows) if count else ():
                yield batch if len(rows) == count else batch.take(rows), is_data[rows], done
                done += len(rows)
        if not done:  # the results still need their columns
            none = np.zeros(0, int)
            yield Batch([pa.array([], pa.string())] * len(file.names), none), none.astype(bool), 0
        for count, noun, sentence in (
            (comments, "comment line", "skipped {}."),
            (notes, "row", "no prediction for {} of totals, notes or headings."),
            (empty, "empty row", "took every value as missing in {}."),
        ):
            if count:
                self._notify(f"{file.name}: {sentence.format(plural(count, noun))}")


def _pieces(count: int, most_rows: int) -> list[Integers]:
    """The places of so many rows, in at least one piece."""
    return np.array_split(np.arange(count), max(1, -(-count // most_rows)))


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


def _highest(
    candidates: Iterable[tuple[Floats, Batch]], count: int, most_rows: int
) -> Iterator[Batch]:
    held: list[tuple[Floats, Batch]] = []

    def best_held() -> tuple[Floats, Batch]:
        ranks = np.concatenate([ranks for ranks, _ in held])
        best = _highest_rows(ranks, count)
        top = _joined([part for _, part in held]).take(best)
        return ranks[best], top._replace(columns=[cells.combine_chunks() for cells in top.columns])

    for candidate in candidates:
        held.append(candidate)
        if sum(len(ranks) for ranks, _ in held) > 2 * count:  # so no row is sorted many times
            held = [best_held()]
    ranks, top = best_held()
    return map(top.take, _pieces(len(ranks), most_rows))


def _highest_rows(ranks: Floats, count: int | None) -> Integers:
    """Of equal rows, the earlier comes first."""
    return np.argsort(-ranks, kind="stable")[: np.count_nonzero(~np.isnan(ranks))][:count]


def _joined(parts: Sequence[Batch]) -> Batch:
    """A sheet's column may be numbers in one part and have a word in another. Then it is text."""
    parts = [part for part in parts if len(part.lines)] or parts[:1]
    columns = []
    for chunks in zip(*(part.columns for part in parts), strict=True):
        is_mixed = len({chunk.type for chunk in chunks}) > 1
        columns.append(pa.chunked_array(list(map(spelled, chunks)) if is_mixed else chunks))
    return Batch(columns, np.concatenate([part.lines for part in parts]))


def make_room(names: Sequence[str], added: Collection[str]) -> list[str]:
    """The input's names. A script that asks for `prediction` must get the new one."""
    added, taken = set(added), {*names, *added}

    def free(name: str) -> str:
        while name in taken:
            name = f"input_{name}"
        taken.add(name)
        return name

    return [free(name) if name in added else name for name in names]


def output_columns(names: Sequence[str], lists: Sequence[str]) -> dict[str, int]:
    """Each new name's place in `names`, from lists such as `id,Survived=prediction` or `1,2`."""
    places = {str(place + 1): place for place in range(len(names))}
    places |= {name.casefold(): place for place, name in reversed(list(enumerate(names)))}
    places |= {name: place for place, name in enumerate(names)}

    def find(name: str) -> int | None:
        return places.get(name, places.get(name.casefold()))

    chosen: dict[str, int] = {}
    for text in lists:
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
