"""Every split that a search may choose. Each column is sorted once, here."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from decimal import Context, Decimal
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from gdcli.data.columns import Column, Floats, Integers, Mask, NumberColumn, TextColumn
from gdcli.errors import UsageError, listing, shorten
from gdcli.trees.ticks import Ticks
from gdcli.trees.tree import Question

# Where a number column may be cut. The arithmetic is decimal, as it would be by hand.


MAX_THRESHOLDS = 1_000_000
_EXACT = Context(prec=700)  # digits enough for the sum of any two floats

Grid = Floats | int | None  # these thresholds; so many per column; or every midpoint


def parse_thresholds(text: str) -> Floats | None:
    if text.strip().lower() == "auto":
        return None
    if ":" not in text:
        return np.unique([float(_decimal(part, text)) for part in text.split(",")])
    parts = [_decimal(part, text) for part in text.split(":")]
    if len(parts) > 3:
        raise _unreadable(text)
    start, step, stop = parts if len(parts) == 3 else (parts[0], Fraction(1), parts[1])
    if step == 0 or (stop - start) / step < 0:
        message = f"--thresholds {text} never gets from its start to its stop."
        raise UsageError(message, "The order is START:STEP:STOP, as in 1:1:9.")
    count = (stop - start) // step + 1
    if count > MAX_THRESHOLDS:
        message = f"--thresholds {text} has more than the limit of {MAX_THRESHOLDS:,} values."
        raise UsageError(message, "Leave it out: the default tries every threshold that matters.")
    return _steps(start, step, count)


def evenly_spaced(low: float, high: float, count: int) -> Floats:
    start, stop = Fraction(repr(low)), Fraction(repr(high))
    return _steps(start, (stop - start) / (count - 1), count)


@lru_cache(maxsize=1 << 16)  # trees ask for the same ones again and again
def midpoint(low: float, high: float) -> float:
    """Above `low` and at most `high`, even where the two are neighbouring floats."""
    middle = float(_EXACT.divide(_EXACT.add(Decimal(repr(low)), Decimal(repr(high))), 2))
    return middle if low < middle <= high else high


def _steps(start: Fraction, step: Fraction, count: int) -> Floats:
    scale = start.denominator * step.denominator
    first, stride = int(start * scale), int(step * scale)
    return np.unique([(first + index * stride) / scale for index in range(count)])


def _decimal(part: str, text: str) -> Fraction:
    try:
        value = float(part)
    except ValueError:
        raise _unreadable(text) from None
    if not math.isfinite(value):
        raise _unreadable(text)
    return Fraction(repr(value))


def _unreadable(text: str) -> UsageError:
    return UsageError(
        f"--thresholds cannot read '{shorten(text)}'.",
        "Give auto, START:STEP:STOP, START:STOP or a list such as 2,4.5,6, with decimal points.",
    )


# Put a column's rows in order of their values, with the missing cells last.


def sort(values: Floats) -> tuple[Integers, Floats]:
    """The order, and the values in that order.

    NumPy sorts whole numbers about four times as fast as it finds an order. So each value's leading
    bits are sorted with its row's number in place of the rest, and the few values that differ only
    in that rest are put right afterwards.
    """
    row_bits = (1 << len(values).bit_length()) - 1
    bits = values.view(np.int64)
    keys = bits >> 63  # a negative float's bits run backwards, and are flipped here
    keys &= np.iinfo(np.int64).max
    keys ^= bits
    keys &= ~row_bits
    keys |= np.arange(len(values))
    keys.sort()
    keys &= row_bits
    ordered = values.take(keys)
    if ((ordered[:-1] <= ordered[1:]) | np.isnan(ordered[1:])).all():
        return keys, ordered
    repair = np.argsort(ordered, kind="stable")  # which is quick on what is nearly in order
    return keys.take(repair), ordered.take(repair)


class SubsetSorter:
    """Finds the order of some rows from the order of all of them, without sorting."""

    def __init__(self, orders: Integers, rows: Mask) -> None:
        self._orders = orders
        self._new_numbers = np.where(rows, np.cumsum(rows) - 1, -1).astype(np.int32)

    def __call__(self, column: int, values: Floats) -> tuple[Integers, Floats]:
        numbers = self._new_numbers.take(self._orders[column])
        order = numbers.compress(numbers >= 0)
        return order, values.take(order)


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

    def question(self, split: Split, missing_above: bool) -> Question:
        if split.column is None or not self.compares(split):
            return Question(split.column)
        column = self.columns[split.column]
        if isinstance(column, TextColumn):
            category = column.labels[column.codes[self.order[split.column, split.start]]]
            return Question(split.column, None, category, missing_above)
        return Question(split.column, float(self.thresholds(split)[0]), None, missing_above)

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


# A sorted column cut into so few bins that a byte names one. Bins end only where splits can.


BINS = 256
MAX_BINS = BINS - 1  # the last is for missing cells


def bin_ends(candidates: Candidates, column: int, empty_first: bool = True) -> Integers:
    """The places in sorted order at which each bin of present cells stops.

    A grid may have a threshold below every value. With `empty_first`, a bin of no rows ends there.
    """
    is_end = candidates.is_cut(column)
    is_end[0] &= empty_first
    is_end[candidates.present[column]] = True
    bounds = np.flatnonzero(is_end)
    return bounds if len(bounds) <= MAX_BINS else _quantiles(bounds)


def _quantiles(bounds: Integers) -> Integers:
    """Bins of about equal size. A very common value gets one to itself."""
    present, count = int(bounds[-1]), MAX_BINS
    while True:
        after = np.searchsorted(bounds, -(-np.arange(1, count + 1) * present // count))
        before = bounds[np.maximum(after - 1, 0)]
        is_common = bounds[after] - before >= present / count
        ends = np.unique([*bounds[after], *before[is_common], *bounds[:1][bounds[:1] == 0]])
        if len(ends) <= MAX_BINS:
            return ends
        count -= (len(ends) - MAX_BINS + 1) // 2


# Sum any figures of the rows over every split of some columns, in a few array operations.


_CELLS_AT_ONCE = 100_000  # short columns share their array operations, up to what a cache holds


class SplitRanges:
    """Some columns' sorted rows laid end to end, and each split as a range of those.

    The splits are in the order in which ties are broken.
    """

    def __init__(self, candidates: Candidates, columns: range) -> None:
        self._first, self._rows = columns.start, candidates.rows
        self._order = candidates.order[columns.start : columns.stop].ravel()
        ranges = [candidates.ranges(column) for column in columns]
        self._counts = [len(starts) for starts, _ in ranges]
        offsets = np.arange(len(columns), dtype=np.int32) * self._rows
        self._starts, self._stops = np.hstack(ranges) + offsets.repeat(self._counts)
        self._gaps = offsets + candidates.present[columns], offsets + self._rows
        self._is_missing_splits = (np.cumsum(self._counts) - 1)[candidates.has_gaps[columns]]

    @classmethod
    def of_all_columns(cls, candidates: Candidates, figures: int) -> list[Self]:
        size = max(1, _CELLS_AT_ONCE // (candidates.rows * figures))
        columns = range(len(candidates.columns))
        return [cls(candidates, columns[first : first + size]) for first in columns[::size]]

    def split(self, place: int) -> Split:
        column = int(np.searchsorted(np.cumsum(self._counts), place, "right"))
        start, stop = (
            int(ends[place]) - column * self._rows for ends in (self._starts, self._stops)
        )
        return Split(self._first + column, start, stop)

    def sums(self, figures: Ticks) -> tuple[Ticks, Ticks | None]:
        """[split, figure]: of the rows above, and of missing cells that may join either side."""
        # The running sum may wrap round past 2^63. Its differences are right all the same.
        running = np.zeros((len(self._order) + 1, figures.shape[1]), np.int64)
        np.cumsum(figures.take(self._order, axis=0), axis=0, out=running[1:])

        def between(starts: Integers, stops: Integers) -> Ticks:
            return running.take(stops, axis=0) - running.take(starts, axis=0)

        missing = None
        if len(self._is_missing_splits):
            missing = between(*self._gaps).repeat(self._counts, axis=0)
            missing[self._is_missing_splits] = 0
        return between(self._starts, self._stops), missing
