"""Sum any figures of the rows over every split of some columns, in a few array operations."""

from typing import Self

import numpy as np

from gdcli.boosting.learners.splits.candidates import Candidates, Split
from gdcli.boosting.weights.ticks import Ticks
from gdcli.data.columns import Integers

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
