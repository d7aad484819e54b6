"""The plain scan's split, found without looking at most rows.

Histograms give the exact edge at the end of each bin, and a ceiling on the edges inside it. Only
bins whose ceiling could win or tie are walked row by row.

The ceiling rests on a bin's swing: how far the signed sum strays, inside the bin, from the mean of
its values at the two ends. The swing is at most the bin's weight. A walk finds it exactly, and it
then grows only as the bin's weight does, so most bins need no walk for several rounds.
"""

import numpy as np

from gdcli.boosting.learners.compiled import stump_kernels as kernels
from gdcli.boosting.learners.compiled.threads import ThreadPool
from gdcli.boosting.learners.splits.bins import BINS, bin_ends
from gdcli.boosting.learners.splits.candidates import Candidates, Split
from gdcli.boosting.learners.stumps.plain_scan import Sums, edge_needed, slack_of, sums_of
from gdcli.boosting.weights.distribution import Weights
from gdcli.boosting.weights.ticks import Ticks
from gdcli.data.columns import Integers


class BinnedScan:
    def __init__(self, candidates: Candidates, votes: int, pool: ThreadPool) -> None:
        self._candidates, self._pool = candidates, pool
        self._bins = _Bins(candidates, pool)
        self._sums = _BinSums(self._bins, votes, pool)
        self._edge = np.zeros(self._bins.ends.shape, np.int64)  # the best one known in each bin
        self._ceiling = np.zeros(self._bins.ends.shape, np.int64)

    def best_split(self, weights: Weights) -> Split:
        candidates, bins, sums, edge = self._candidates, self._bins, self._sums, self._edge
        sums.catch_up(weights)
        total, slack = sums.signed[0].sum(axis=0), slack_of(weights)
        self._pool.share(len(edge), lambda _, columns: self._bound(columns, total))
        edge[~bins.ends_in_split] = -1

        floor = edge_needed(int(edge.max()), total, slack, candidates.has_constant)
        hopeful = np.argwhere(bins.has_inner_cuts & (self._ceiling >= floor))
        hopeful = hopeful[np.argsort(-self._ceiling[tuple(hopeful.T)])]
        threads = self._pool.size
        self._pool.share(
            threads, lambda part, _: self._walk(hopeful[part::threads], weights, total, floor)
        )

        needed = edge_needed(int(edge.max()), total, slack, candidates.has_constant)
        if edge.max() < needed:
            return candidates.constant
        column, code = divmod(int(np.argmax(edge >= needed)), len(edge[0]))
        cut = int(bins.ends[column, code]) if code < len(edge[column]) - 1 else None
        if bins.has_inner_cuts[column, code] and cut:
            cut = self._walk(np.array([[column, code]]), weights, total, 0, needed)
        return candidates.split_at(column, cut)

    def sums(self, weights: Weights, column: int, start: int, stop: int) -> Sums:
        low, high = (self._sums_before(weights, column, place) for place in (start, stop))
        return Sums(high.signed - low.signed, high.mass - low.mass)

    def _sums_before(self, weights: Weights, column: int, place: int) -> Sums:
        """Whole bins from the histogram, and the rest from the rows."""
        ends, sums = self._bins.ends[column], self._sums
        whole = int(np.searchsorted(ends, place, "right"))
        start = ends[whole - 1] if whole else 0
        rest = sums_of(weights, self._candidates.order[column, start:place])
        signed = sums.signed[column, :whole].sum(axis=0) + rest.signed
        return Sums(signed, int(sums.mass[column, :whole].sum()) + rest.mass)

    def _bound(self, columns: slice, total: Ticks) -> None:
        signed, swing = self._sums.signed[columns], self._sums.swing[columns]
        is_text = self._candidates.is_text[columns]
        kernels.bound_bins(
            signed, swing, total, is_text, self._edge[columns], self._ceiling[columns]
        )

    def _walk(
        self,
        bins: Integers,
        weights: Weights,
        total: Ticks,
        floor: int,
        needed: int = kernels.NEVER,
    ) -> int:
        candidates = self._candidates
        return kernels.walk_bins(
            np.ascontiguousarray(bins),
            (floor, slack_of(weights), needed),
            (candidates.order, candidates.cut_bits, candidates.is_text, self._bins.ends),
            (weights.signed, self._sums.signed, total),
            (self._edge, self._ceiling, self._sums.swing),
        )


class _Bins:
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


class _BinSums:
    """The weights' sums in each bin, kept up to date by adding only what has changed."""

    def __init__(self, bins: _Bins, votes: int, pool: ThreadPool) -> None:
        self._codes, self._pool = bins.codes, pool
        tiles, rows, _ = bins.codes.shape
        self._counted = np.zeros((rows, votes), np.int64)
        self._histograms = np.zeros((pool.size, votes, 2, tiles * kernels.TILE, BINS), np.int64)
        self._rescalings = 0
        self.signed = np.zeros((*bins.ends.shape, votes), np.int64)
        self.mass = np.zeros(bins.ends.shape, np.int64)
        self.swing = np.zeros(bins.ends.shape, np.int64)

    def catch_up(self, weights: Weights) -> None:
        if weights.rescalings != self._rescalings:  # then nothing that was found before holds
            self._rescalings = weights.rescalings
            for array in (self._counted, self._histograms, self.mass, self.swing):
                array[:] = 0
        self._pool.share(
            len(self._counted),
            lambda part, rows: kernels.add_growth(
                self._histograms[part],
                self._codes,
                weights.signed,
                self._counted,
                rows.start,
                rows.stop,
            ),
        )
        self._pool.share(
            len(self.mass),
            lambda _, columns: kernels.merge_histograms(
                self._histograms, self.signed, self.mass, self.swing, columns.start, columns.stop
            ),
        )
