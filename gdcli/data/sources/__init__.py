"""An opened table, whatever its source: its column names, and its rows in batches.

Each module here opens one kind of source.
"""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from difflib import get_close_matches
from functools import cached_property
from threading import Semaphore
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from gdcli.data.columns import Integers, Mask
from gdcli.data.layout import Layout
from gdcli.data.options import Expected, ReadOptions
from gdcli.data.text import StandIns
from gdcli.errors import DataError, UsageError, listing, plural, shorten
from gdcli.parallel import in_parallel

Item = TypeVar("Item")
T = TypeVar("T")
Places = Collection[int]

_MOST_COMPARED = 1000  # names, in the search for one like a mistyped name
_ROWS_WORTH_THREADS = 2000  # with fewer, Python's own share of the work leaves them nothing to gain
_CELLS_PER_BATCH = 500_000
_FEWEST_ROWS = 1000  # in a batch, or a wide table would be all overhead


class Batch(NamedTuple):
    # Untouched strings with no nulls, or else numbers, times or durations as the source had them.
    columns: list[pa.Array]
    lines: Integers  # where each row starts in the file
    comments: int = 0  # lines among the rows that were passed over
    text: bytes | None = None  # the rows as written, if each line holds just one row's cells
    # By line, the rows with too few or too many cells: how many, and their text.
    misfits: Mapping[int, tuple[int, str]] = {}

    def take(self, rows: Mask | Integers) -> "Batch":
        if rows.dtype != bool:
            return Batch([cells.take(rows) for cells in self.columns], self.lines[rows])
        return self if rows.all() else self.take(np.flatnonzero(rows))


def rows_per_batch(width: int) -> int:
    return max(_FEWEST_ROWS, _CELLS_PER_BATCH // width)


class TableFile(ABC):
    """A table whose layout is known, but whose rows are not read yet."""

    name: str
    options: ReadOptions
    layout: Layout
    expected = Expected()
    row_word = "line"
    takes: tuple[str, ...] = ()  # which of the options for a layout apply to this kind of source
    likely_rows = 0  # if it can be told in advance, to reserve memory by
    index_width = 0  # how many of the first columns are the index of a pandas table
    categorical: Places = ()  # the columns whose type says that they are text
    # For a column of both text and stored numbers, the spellings that stand for the latter.
    stored_numbers: Mapping[int, frozenset[str]] = {}

    @cached_property
    def names(self) -> list[str]:
        return self.layout.names

    @cached_property
    def stand_ins(self) -> StandIns:
        as_spelled = self.expected.missing if self.expected.rules < 3 else ()
        return StandIns(self.options.missing, as_spelled, self.options.decimal)

    @abstractmethod
    def scan(self, work: Callable[[Batch], T], numbers: Places | None = None) -> Iterator[T]:
        """Do `work` on each batch, in threads.

        Whoever holds the whole table says which columns may come ready parsed, if they are
        `numbers`. A pipe is then kept for another scan.
        """

    def map(self, work: Callable[[Item], T], items: Iterable[Item]) -> Iterator[T]:
        """In order. However many maps are running, no more threads work than --threads allows."""
        is_short = 0 < self.likely_rows < _ROWS_WORTH_THREADS
        threads = self.options.threads or (1 if is_short else None)

        def work_in_turn(item: Item) -> T:
            with self._turns:
                return work(item)

        return map(work, items) if threads == 1 else in_parallel(work_in_turn, items, threads)

    def locate(self, line: int, column: str) -> str:
        return f"{self.name}, {self.row_word} {line}, column '{shorten(column)}'"

    def misfit_error(self, line: int, cells: int, text: str) -> DataError:
        misread = " If the table was misread, give --delimiter or --skip."
        return DataError(
            f"{self.name}, {self.row_word} {line}: the row has {plural(cells, 'cell')}, "
            f"but the table has {plural(len(self.names), 'column')}: '{shorten(text)}'.",
            f"Mend or delete that {self.row_word}.{misread if self.layout.delimiter else ''}",
        )

    def find(self, name: str) -> int | None:
        """A column's place: by its exact name, or else in any letter case and with spaces for _."""
        place = self._places.get(name)
        return self._places.get(_fold(name)) if place is None else place

    def choose(self, reference: str, option: str) -> int:
        """The column that the user means by a name or by a position from 1."""
        place = self.find(reference)
        if place is not None:
            return place
        if reference.isascii() and reference.isdigit() and 1 <= float(reference) <= len(self.names):
            return int(reference) - 1
        close = get_close_matches(reference, self.names[:_MOST_COMPARED], 1)
        guess = f"Did you mean '{close[0]}'? " if close else ""
        raise UsageError(
            f"{option}: {self.name} has no column '{shorten(reference)}'.",
            f"{guess}Its columns are {listing(self.names, 30)}.",
        )

    def choose_all(self, lists: Iterable[str], option: str) -> list[int]:
        """Columns from comma-separated lists. A name may hold a comma itself."""
        references = [
            reference.strip()
            for text in lists
            for reference in ([text] if self.find(text) is not None else text.split(","))
        ]
        return sorted({self.choose(reference, option) for reference in references if reference})

    @cached_property
    def _turns(self) -> AbstractContextManager[object]:
        return Semaphore(self.options.threads) if self.options.threads else nullcontext()

    @cached_property
    def _places(self) -> dict[str, int]:
        places = list(enumerate(self.names))
        return {_fold(n): p for p, n in reversed(places)} | {n: p for p, n in places}


def _fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().replace("_", " ").split())
