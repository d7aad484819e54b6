"""The training table as a tree sees it: one byte for each cell, which names the cell's bin.

A number column has a bin for each value, or with over 255 of them for each quantile. A text column
has a bin for each value, or with over 255 for the 254 commonest. Two more bins follow a column's
own: one for its missing cells, and one for any rarer text. Values that no threshold of a grid can
tell apart share a bin, so a tree's rows always follow its questions.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gdcli.data.columns import Column, Integers, Mask, NumberColumn, TextColumn
from gdcli.parallel import ThreadPool
from gdcli.trees.candidates import Grid, midpoint, sort_column
from gdcli.trees.tree import LEAF

BINS = 256
MAX_BINS = BINS - 1  # the last is for missing cells
# On a small table, searching the bins takes longer than counting the rows, and finer ones predict
# new rows no better.
_ROWS_IN_A_QUANTILE, _FEWEST_QUANTILES = 10, 100

Codes = NDArray[np.uint8]
# From a split's code, and the next code that has rows: its threshold or its category.
Test = Callable[[int, int], float | str]


class Bins(NamedTuple):
    """All the columns' bins are numbered on, from one column to the next."""

    by_row: Codes  # [row, column], for counting scattered rows
    by_column: Codes  # [column, row]
    starts: Integers  # each column's first bin, and then the number of bins
    is_text: Mask
    last_above: Integers  # for each bin, the last one that is above a split there


def bin_table(
    columns: Sequence[Column], grid: Grid, pool: ThreadPool
) -> tuple[Bins, Callable[[int, int, int], float | str | None]]:
    """The bins, and the threshold or category that a node's column and codes stand for."""
    codes = np.empty((len(columns), len(columns[0])), np.uint8)

    def cut(index: int) -> tuple[int, Test]:
        column = columns[index]
        if isinstance(column, TextColumn):
            return _cut_text(column, codes[index])
        return _cut_numbers(column, grid, codes[index])

    counts, tests = zip(*pool.map(cut, range(len(columns))), strict=True)
    starts = np.append(0, np.cumsum(np.add(counts, 2)))
    is_text = np.array([isinstance(column, TextColumn) for column in columns])
    last_above = np.arange(starts[-1])
    for column in np.flatnonzero(~is_text):
        last_above[starts[column] :][: counts[column]] = starts[column] + counts[column] - 1
    bins = Bins(np.ascontiguousarray(codes.T), codes, starts, is_text, last_above)

    @cache
    def split(column: int, code: int, next_code: int) -> float | str | None:
        return None if column == LEAF or code == counts[column] else tests[column](code, next_code)

    return bins, split


def bin_ends(is_cut: Mask, present: int, most: int) -> Integers:
    """The places in a column's sorted order at which each bin of present cells stops.

    With too many cuts, the bins are of about equal size. A very common value gets one to itself,
    and a cut below every value keeps its bin of no rows.
    """
    ends = cuts = np.flatnonzero(np.append(is_cut[:present], True))
    count = most
    while len(ends) > most:
        after = np.searchsorted(cuts, -(-np.arange(1, count + 1) * present // count))
        before = np.maximum(after - 1, 0)
        is_end = cuts == 0
        is_end[after] = is_end[before[cuts[after] - cuts[before] >= present / count]] = True
        ends = cuts[is_end]
        count -= (len(ends) - most + 1) // 2
    return ends


def _cut_numbers(column: NumberColumn, grid: Grid, codes: Codes) -> tuple[int, Test]:
    order, is_cut, present, thresholds = sort_column(column, grid)
    is_cut[0] = False
    is_exact = np.count_nonzero(is_cut[:present]) < MAX_BINS
    quantiles = min(max(present // _ROWS_IN_A_QUANTILE, _FEWEST_QUANTILES), MAX_BINS)
    ends = bin_ends(is_cut, present, MAX_BINS if is_exact else quantiles)
    sizes = np.diff(np.concatenate([[0], ends, [len(codes)]]))
    codes[order] = np.arange(len(sizes), dtype=np.uint8).repeat(sizes)
    # The values on each side of the end of each bin
    below, above = column.take(order[[ends[:-1] - 1, ends[:-1]]]).values.tolist()

    def test(code: int, next_code: int) -> float:
        if thresholds is not None:
            return float(thresholds[np.searchsorted(thresholds, below[code - 1], "right")])
        # With every value at hand, go midway between the node's own two values.
        return midpoint(below[code - 1], above[(next_code if is_exact else code) - 1])

    return len(ends), test


def _cut_text(column: TextColumn, codes: Codes) -> tuple[int, Test]:
    sizes = column.counts()
    offered = np.flatnonzero(sizes)
    code_of = np.full(len(sizes) + 1, MAX_BINS, np.uint8)
    if len(offered) > MAX_BINS:
        offered = np.sort(np.argsort(-sizes, kind="stable")[: MAX_BINS - 1])
    code_of[offered], code_of[-1] = range(len(offered)), len(offered)
    codes[:] = code_of[column.codes]
    labels = [column.labels[code] for code in offered]
    return len(offered), lambda code, _: labels[code]
