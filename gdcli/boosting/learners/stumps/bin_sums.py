"""Each column's bins, and the weights' sums in them, which follow the weights as those grow."""

import numpy as np

from gdcli.boosting.learners.compiled import stump_kernels as kernels
from gdcli.boosting.learners.compiled.row_loops import CompiledLoops
from gdcli.boosting.learners.compiled.threads import ThreadPool
from gdcli.boosting.learners.splits.bins import BINS, bin_ends
from gdcli.boosting.learners.splits.candidates import Candidates
from gdcli.boosting.weights.distribution import Weights
from gdcli.boosting.weights.signs import Signs


class Bins:
    """Arrays are indexed [column, bin]. A column's last bin holds its missing cells."""

    def __init__(self, candidates: Candidates, pool: ThreadPool) -> None:
        columns = range(len(candidates.columns))
        found = pool.map(lambda column: bin_ends(candidates, column), columns)
        self.ends = np.repeat(candidates.present[:, None], max(map(len, found)) + 1, axis=1)
        self.ends[:, -1] = candidates.rows
        self.has_inner_cuts = np.zeros(self.ends.shape, bool)
        # Whether the sums of whole bins give a real split's edge at this bin's end.
        self.ends_in_split = np.zeros(self.ends.shape, bool)
        self.ends_in_split[:, -1] = candidates.has_gaps
        for column, ends in enumerate(found):
            is_cut, starts = candidates.is_cut(column), np.append(0, ends[:-1])
            is_inner_cut = is_cut.copy()
            is_inner_cut[starts] = is_inner_cut[ends] = False
            inner = np.logical_or.reduceat(is_inner_cut, starts)
            self.ends[column, : len(ends)] = ends
            self.has_inner_cuts[column, : len(ends)] = inner
            mixes_values = inner & candidates.is_text[column]
            self.ends_in_split[column, : len(ends)] = is_cut[ends] & ~mixes_values
        tiles = [slice(first, first + kernels.TILE) for first in columns[:: kernels.TILE]]
        self.codes = np.zeros((len(tiles), candidates.rows, kernels.TILE), np.uint8)
        pool.map(
            lambda n: kernels.assign_bins(
                candidates.order[tiles[n]], self.ends[tiles[n]], self.codes[n]
            ),
            range(len(tiles)),
        )


class BinSums(CompiledLoops):
    """Row loops that add each change of a weight to that row's bins, in the same pass."""

    def __init__(self, candidates: Candidates, votes: int, pool: ThreadPool) -> None:
        super().__init__(pool)
        self.bins = bins = Bins(candidates, pool)
        shape = pool.size, votes, len(bins.codes), 2, kernels.TILE, BINS
        self._histograms = np.zeros(shape, np.int64)  # each thread's own
        self.signed = np.zeros((*bins.ends.shape, votes), np.int64)
        self.mass = np.zeros(bins.ends.shape, np.int64)
        self.swing = np.zeros(bins.ends.shape, np.int64)

    def count_ticks(self, weights: Weights) -> int:
        for array in (weights.signed, self._histograms, self.mass, self.swing):
            array[:] = 0
        return self._grow(weights, -weights.signs, 1.0)  # every weight grows, from nothing

    def multiply_wrong(self, weights: Weights, votes: Signs, factor: float) -> int:
        return weights.total + self._grow(weights, votes, factor)

    def merge(self, columns: slice) -> None:
        """Bring those columns of `signed`, `mass` and `swing` up to date."""
        kernels.merge_histograms(
            self._histograms, self.signed, self.mass, self.swing, columns.start, columns.stop
        )

    def _grow(self, weights: Weights, votes: Signs, factor: float) -> int:
        codes, arrays = self.bins.codes, (weights.values, weights.signed, weights.signs)

        def work(part: int, rows: slice) -> int:
            histogram = self._histograms[part]
            return kernels.grow_wrong(
                histogram, codes, arrays, votes, factor, rows.start, rows.stop
            )

        return sum(self._pool.share(len(votes), work))
