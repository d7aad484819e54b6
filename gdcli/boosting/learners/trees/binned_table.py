"""The training table as a tree sees it: one byte for each cell, which names the cell's bin."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gdcli.boosting.learners.compiled.threads import ThreadPool
from gdcli.boosting.learners.splits.bins import MAX_BINS, bin_ends
from gdcli.boosting.learners.splits.candidates import Candidates
from gdcli.boosting.learners.thresholds import midpoint
from gdcli.data.columns import NumberColumn, TextColumn

Question = tuple[float, str | None]  # a threshold or NaN, and a category


@dataclass(frozen=True)
class _ColumnBins:
    count: int
    offered: int  # the first so many bins may be asked about
    question: Callable[[int, int], Question]


class BinnedTable:
    """Bins that no question can tell apart are never split, so a tree's rows follow its rules.

    A number column has a bin for each value, or with over 255 of them for each quantile. A text
    column has a bin for each value, or with over 255 for the 254 commonest and one for the rest.
    The bin after a column's last is for its missing cells.
    """

    def __init__(self, candidates: Candidates, pool: ThreadPool) -> None:
        columns = candidates.columns
        self.rows, self.is_text = candidates.rows, candidates.is_text
        self.codes = np.empty((len(columns), self.rows), np.uint8)

        def cut(index: int) -> _ColumnBins:
            column = columns[index]
            if isinstance(column, TextColumn):
                return self._cut_text(index, column)
            return self._cut_numbers(index, column, candidates)

        self._bins = pool.map(cut, range(len(columns)))
        self.missing_code = np.array([bins.count for bins in self._bins])
        self.offered = np.array([bins.offered for bins in self._bins])
        self.can_split = (self.missing_code > 1) | candidates.has_gaps

    def question(self, column: int, code: int, next_code: int) -> Question:
        """For a split after the bin `code`, where the next bin with rows is `next_code`."""
        bins = self._bins[column]
        return (np.nan, None) if code == bins.count else bins.question(code, next_code)

    def _cut_numbers(self, index: int, column: NumberColumn, candidates: Candidates) -> _ColumnBins:
        order, ends = candidates.order[index], bin_ends(candidates, index, empty_first=False)
        sizes = np.diff([0, *ends, self.rows])
        self.codes[index, order] = np.arange(len(sizes), dtype=np.uint8).repeat(sizes)
        below, above = column.values[order[[ends[:-1] - 1, ends[:-1]]]].tolist()
        grid, is_exact = candidates.grid_of(index), len(ends) > candidates.count_cuts(index)

        def question(code: int, next_code: int) -> Question:
            if grid is not None:
                return float(grid[np.searchsorted(grid, below[code], "right")]), None
            # With every value at hand, go midway between the node's own two values.
            return midpoint(below[code], above[next_code - 1 if is_exact else code]), None

        return _ColumnBins(len(ends), len(ends), question)

    def _cut_text(self, index: int, column: TextColumn) -> _ColumnBins:
        sizes = column.counts()
        offered = present = np.flatnonzero(sizes)
        if len(present) > MAX_BINS:
            offered = np.sort(np.argsort(-sizes, kind="stable")[: MAX_BINS - 1])
        count = min(len(present), MAX_BINS)
        code_of = np.full(len(sizes) + 1, len(offered), np.uint8)
        code_of[offered], code_of[-1] = range(len(offered)), count
        self.codes[index] = code_of[column.codes]
        labels = [column.labels[code] for code in offered]
        return _ColumnBins(count, len(offered), lambda code, _: (np.nan, labels[code]))
