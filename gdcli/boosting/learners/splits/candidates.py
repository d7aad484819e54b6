"""Every split that a search may choose. Each column is sorted once, here."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from typing import NamedTuple, Self

import numpy as np

from gdcli.boosting.learners.splits.sorting import SubsetSorter, sort
from gdcli.boosting.learners.stump import Stump
from gdcli.boosting.learners.thresholds import Grid, evenly_spaced, midpoint
from gdcli.data.columns import Column, Floats, Integers, Mask, NumberColumn, TextColumn
from gdcli.errors import UsageError, listing


class Split(NamedTuple):
    """The rows at `start:stop` in a column's sorted order are above. No column: all are."""

    column: int | None
    start: int
    stop: int


class Candidates:
    """Columns in sorted order, missing cells last, and the places where each may be cut.

    For numbers, a cut is the count of rows below a threshold. For text, it is the end of one
    value's rows.
    """

    def __init__(
        self,
        columns: Sequence[Column],
        grid: Grid,
        executor: Executor,
        sorter: Callable[[int, Floats], tuple[Integers, Floats]] = lambda _, values: sort(values),
    ) -> None:
        self.columns = columns
        self.rows = len(columns[0])
        self.has_constant = grid is None
        self.is_text = np.array([isinstance(column, TextColumn) for column in columns])
        self.order = np.empty((len(columns), self.rows), np.int32)
        self.cut_bits = np.zeros((len(columns), self.rows // 8 + 1), np.uint8)  # see `is_cut`
        self._grid, self._executor, self._sorter = grid, executor, sorter
        self._grids: dict[int, Floats] = {}
        self.present = np.array(list(executor.map(self._sort, range(len(columns)))))
        self.has_gaps = (self.present > 0) & (self.present < self.rows)
        self.constant = Split(None, 0, self.rows)

    def take(self, columns: Sequence[Column], rows: Mask) -> Self:
        """Those of some rows alone, with no second sort. `columns` holds just those rows."""
        return type(self)(columns, self._grid, self._executor, SubsetSorter(self.order, rows))

    def grid_of(self, column: int) -> Floats | None:
        """A number column's thresholds, unless every midpoint is one."""
        return self._grids.get(column)

    def is_cut(self, column: int) -> Mask:
        """For each place from 0 to the number of rows."""
        return np.unpackbits(self.cut_bits[column], count=self.rows + 1, bitorder="little").view(
            bool
        )

    def cuts(self, column: int) -> Integers:
        return np.flatnonzero(self.is_cut(column))

    def count_cuts(self, columns: int | slice = slice(None)) -> int:
        return int(np.bitwise_count(self.cut_bits[columns]).sum())

    def ranges(self, column: int) -> Integers:
        """The start of each split, and below it the stop, in the order in which ties are broken."""
        cuts, present = self.cuts(column), self.present[column]
        if self.is_text[column]:
            ranges = np.array([np.append(0, cuts)[:-1], cuts], np.int32)
        else:
            ranges = np.array([cuts, np.full(len(cuts), present)], np.int32)
        is_missing = np.array([[present], [self.rows]], np.int32)
        return np.hstack([ranges, is_missing]) if self.has_gaps[column] else ranges

    def compares(self, split: Split) -> bool:
        """Whether it has a threshold or a category, unlike "is missing" and the constant."""
        return split.column is not None and split.stop <= self.present[split.column]

    def split_at(self, column: int, cut: int | None) -> Split:
        """With no cut, the split "is missing"."""
        if cut is None:
            return Split(column, int(self.present[column]), self.rows)
        if not self.is_text[column]:
            return Split(column, cut, int(self.present[column]))
        earlier = self.is_cut(column)[:cut]
        return Split(column, cut - 1 - int(earlier[::-1].argmax()) if earlier.any() else 0, cut)

    def splits(self, column: int) -> Iterator[Split]:
        return (Split(column, *ends) for ends in self.ranges(column).T.tolist())

    def stump(self, split: Split, votes: tuple[int, ...], missing_above: bool) -> Stump:
        if split.column is None or not self.compares(split):
            return Stump(votes, split.column)
        column = self.columns[split.column]
        if isinstance(column, TextColumn):
            category = column.labels[column.codes[self.order[split.column, split.start]]]
            return Stump(votes, split.column, None, category, missing_above)
        return Stump(votes, split.column, float(self.thresholds(split)[0]), None, missing_above)

    def thresholds(self, split: Split) -> Floats:
        """Those that make this split, lowest first. A grid may have several between two values."""
        if split.column is None or not self.compares(split):
            return np.zeros(0)
        column, order = self.columns[split.column], self.order[split.column]
        if isinstance(column, TextColumn):
            return np.zeros(0)
        low = float(column.values[order[split.start - 1]]) if split.start else -np.inf
        high = float(column.values[order[split.start]]) if split.start < split.stop else np.inf
        if self._grid is None:
            return np.array([midpoint(low, high)])
        grid = self._grids[split.column]
        return grid[slice(*np.searchsorted(grid, [low, high], "right"))]

    def require_a_split(self) -> None:
        """Refuse a grid that misses every column."""
        inner = (self.is_cut(index)[1 : self.present[index]] for index in self._grids)
        if self._grid is None or any(is_cut.any() for is_cut in inner):
            return
        numbers = (column for column in self.columns if isinstance(column, NumberColumn))
        ranges = [_range(column) for column in numbers if not column.missing.all()]
        raise UsageError(
            f"The thresholds split no column: {listing(ranges) or 'none holds numbers'}.",
            "Leave out --thresholds and --grid to try every threshold that matters.",
        )

    def _sort(self, index: int) -> int:
        column, is_cut = self.columns[index], np.zeros(self.rows + 1, bool)
        is_number = isinstance(column, NumberColumn)
        values = (
            column.values
            if isinstance(column, NumberColumn)
            else np.where(column.missing, np.nan, column.codes)
        )
        self.order[index], ordered = self._sorter(index, values)
        if not (present := int(np.searchsorted(ordered, np.nan))):
            return 0
        ordered = ordered[:present]
        if is_number and self._grid is not None:
            grid = self._grid
            if isinstance(grid, int):
                grid = evenly_spaced(float(ordered[0]), float(ordered[-1]), grid)
            self._grids[index] = grid
            is_cut[np.searchsorted(ordered, grid)] = True
        else:
            is_cut[1:present] = ordered[1:] != ordered[:-1]
            is_cut[present] = not is_number and ordered[0] != ordered[-1]
        self.cut_bits[index] = np.packbits(is_cut, bitorder="little")
        return present


def _range(column: NumberColumn) -> str:
    low, high = (column.form.spell(float(end(column.values))) for end in (np.nanmin, np.nanmax))
    return f"{column.name} runs from {low} to {high}"
