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
from gdcli.boosting.learners.splits.candidates import Candidates, Split
from gdcli.boosting.learners.stumps.bin_sums import BinSums
from gdcli.boosting.learners.stumps.plain_scan import Sums, edge_needed, slack_of, sums_of
from gdcli.boosting.weights.distribution import Weights
from gdcli.boosting.weights.ticks import Ticks
from gdcli.data.columns import Integers

_BINS_PER_THREAD = 20_000  # counted once for each vote; fewer do not pay for waking a thread


class BinnedScan:
    def __init__(self, candidates: Candidates, sums: BinSums, pool: ThreadPool) -> None:
        """The weights must be multiplied by `sums`, which so stays up to date."""
        self._candidates, self._pool = candidates, pool
        self._bins, self._sums = sums.bins, sums
        self._column_pool = pool.at_most(sums.signed.size // _BINS_PER_THREAD)
        self._edge = np.zeros(self._bins.ends.shape, np.int64)  # the best one known in each bin
        self._ceiling = np.zeros(self._bins.ends.shape, np.int64)

    def best_split(self, weights: Weights) -> Split:
        candidates, bins, sums, edge = self._candidates, self._bins, self._sums, self._edge
        self._column_pool.share(len(edge), lambda _, columns: sums.merge(columns))
        total, slack = sums.signed[0].sum(axis=0), slack_of(weights)
        self._column_pool.share(len(edge), lambda _, columns: self._bound(columns, total))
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
