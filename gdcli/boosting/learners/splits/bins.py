"""A sorted column cut into so few bins that a byte names one. Bins end only where splits can."""

import numpy as np

from gdcli.boosting.learners.splits.candidates import Candidates
from gdcli.data.columns import Integers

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
