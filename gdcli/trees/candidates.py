"""Every split that a stump may choose, from each column's rows in sorted order.

Thresholds are worked out in decimal, as they would be by hand.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gdcli.data.columns import Column, Floats, Integers, Mask, NumberColumn, TextColumn
from gdcli.errors import UsageError, listing, shorten
from gdcli.parallel import ThreadPool
from gdcli.trees.ticks import Ticks
from gdcli.trees.tree import Question, as_numbers

MAX_THRESHOLDS = 1_000_000
_DIGITS = 15  # a float holds so many of any decimal
_CELLS_AT_ONCE = 100_000  # short columns share their array operations, up to what a cache holds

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


def require_a_split(columns: Sequence[Column], grid: Floats | int) -> None:
    """Refuse a grid that misses every column."""
    ranges = []
    for column in columns:
        if isinstance(column, NumberColumn) and not column.missing.all():
            low, high = float(np.nanmin(column.values)), float(np.nanmax(column.values))
            thresholds = _thresholds(grid, low, high)
            if ((low < thresholds) & (thresholds <= high)).any():
                return
            spell = column.form.spell
            ranges.append(f"{column.name} runs from {spell(low)} to {spell(high)}")
    raise UsageError(
        f"The thresholds split no column: {listing(ranges) or 'none holds numbers'}.",
        "Leave out --thresholds and --grid to try every threshold that matters.",
    )


def midpoint(low: float, high: float) -> float:
    """Above `low` and at most `high`, even where the two are neighbouring floats.

    Rounding takes off what binary arithmetic adds: 0.1 and 0.2 give 0.15, not 0.15000000000000002.
    """
    middle = low / 2 + high / 2
    rounded = round(middle, _DIGITS - 1 - math.floor(math.log10(max(-low, high))))
    if low < rounded < high:
        return rounded + 0.0  # never -0
    return middle if low < middle <= high else high


def _thresholds(grid: Floats | int, low: float, high: float) -> Floats:
    if not isinstance(grid, int):
        return grid
    start, stop = Fraction(repr(low)), Fraction(repr(high))
    return _steps(start, (stop - start) / (grid - 1), grid)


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


class Sorted(NamedTuple):
    """For numbers, a cut is the count of rows below a threshold. For text, it ends one value."""

    order: Integers  # the rows, with those of missing cells last
    is_cut: Mask  # for each place from 0 to the number of rows
    present: int  # the cells that are not missing
    thresholds: Floats | None  # unless every midpoint is one


def sort_column(column: Column, grid: Grid) -> Sorted:
    order, ordered = sort(as_numbers(column))
    present, is_text = int(ordered.searchsorted(np.nan)), isinstance(column, TextColumn)
    ordered, is_cut, thresholds = ordered[:present], np.zeros(len(order) + 1, bool), None
    if present and (is_text or grid is None):
        is_cut[1:present] = ordered[1:] != ordered[:-1]
        is_cut[present] = is_text and ordered[0] != ordered[-1]
    elif present and grid is not None:
        thresholds = _thresholds(grid, float(ordered[0]), float(ordered[-1]))
        is_cut[ordered.searchsorted(thresholds)] = True
    return Sorted(order, is_cut, present, thresholds)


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


class Split(NamedTuple):
    """The rows at `start:stop` in a column's sorted order are above. No column: all are."""

    column: int | None
    start: int
    stop: int


class Candidates:
    """The columns in sorted order, and the places where each may be cut. See `Sorted`."""

    def __init__(self, columns: Sequence[Column], grid: Grid, pool: ThreadPool) -> None:
        self.columns, self.rows = columns, len(columns[0])
        self.has_constant, self.constant = grid is None, Split(None, 0, self.rows)
        self.is_text = np.array([isinstance(column, TextColumn) for column in columns])
        self.order = np.empty((len(columns), self.rows), np.uint32)
        self.cut_bits = np.empty((len(columns), self.rows // 8 + 1), np.uint8)
        self.present = np.empty(len(columns), np.int64)

        def keep(index: int) -> Floats | None:
            self.order[index], is_cut, self.present[index], kept = sort_column(columns[index], grid)
            self.cut_bits[index] = np.packbits(is_cut, bitorder="little")
            return kept

        self._grids = pool.map(keep, range(len(columns)))
        self.has_gaps = (self.present > 0) & (self.present < self.rows)

    def is_cut(self, column: int) -> Mask:
        bits = np.unpackbits(self.cut_bits[column], count=self.rows + 1, bitorder="little")
        return bits.view(bool)

    def cuts(self, column: int) -> Integers:
        return np.flatnonzero(self.is_cut(column))

    def count_cuts(self) -> int:
        return int(np.bitwise_count(self.cut_bits).sum())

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

    def first_missing(self, split: Split) -> int:
        """The place from which the rows may join either side."""
        return int(self.present[split.column]) if self.compares(split) else self.rows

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
        nearest = column.take(order[max(split.start - 1, 0) : split.start + 1]).values.tolist()
        low = nearest[0] if split.start else -np.inf
        high = nearest[-1] if split.start < split.stop else np.inf
        if (grid := self._grids[split.column]) is None:
            return np.array([midpoint(low, high)])
        return grid[slice(*np.searchsorted(grid, [low, high], "right"))]


class SplitRanges:
    """Some columns' sorted rows laid end to end, and each split as a range of those.

    So a few array operations sum any figures of the rows over every split, in the order of ties.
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


def first_best(
    groups: Sequence[SplitRanges],
    rate: Callable[[SplitRanges], NDArray[Any]],
    tie_with: Callable[[Any], Any],
) -> Split | None:
    """The first split that ties with the highest rated. Those rated under 0 are not allowed."""
    leaders = []
    for group in groups:
        ratings = rate(group)
        places = np.flatnonzero(ratings >= tie_with(ratings.max(initial=-1)))
        leaders.append((group, places, ratings[places]))
    needed = tie_with(max(ratings.max(initial=-1) for *_, ratings in leaders))
    for group, places, ratings in leaders:
        if (ratings >= needed).any():
            return group.split(places[np.argmax(ratings >= needed)])
    return None
