"""The plain search's stumps, found without looking at most rows.

Histograms give the exact edge at the end of each bin, and a ceiling on the edges inside it. Only
bins whose ceiling could win or tie are scanned row by row.

The ceiling rests on a bin's swing: how far the signed sum strays, inside the bin, from the mean of
its values at the two ends. The swing is at most the bin's weight. A scan finds it exactly, and it
then grows only as the bin's weight does, so most bins need no scan for several rounds.
"""

from collections.abc import Callable
from concurrent.futures import Executor
from itertools import pairwise
from typing import TypeVar

import numpy as np

from gdcli.boosting.dataset import Dataset
from gdcli.boosting.learners.bins import Bins
from gdcli.boosting.learners.candidates import Candidates, Split
from gdcli.boosting.learners.compiled import kernels
from gdcli.boosting.learners.search import PlainSearch, Sums
from gdcli.boosting.learners.stump import TIE, Stump
from gdcli.boosting.weights.ticks import Weights
from gdcli.data.columns import Integers

T = TypeVar("T")


class Crew:
    """Shares a range of rows or columns among threads."""

    def __init__(self, pool: Executor, size: int) -> None:
        self._pool = pool
        self.size = size

    def share(self, count: int, work: Callable[[int, slice], T]) -> list[T]:
        bounds = [count * part // self.size for part in range(self.size + 1)]
        first, *rest = enumerate(slice(*pair) for pair in pairwise(bounds))
        others = [self._pool.submit(work, *job) for job in rest]
        return [work(*first), *(other.result() for other in others)]


class BinnedWeights(Weights):
    """Weights that keep their sums per bin up to date."""

    def __init__(self, data: Dataset, bins: Bins, crew: Crew) -> None:
        self.bins, self.crew = bins, crew
        padded_columns = len(bins.codes) * kernels.TILE
        self._histograms = np.zeros(
            (crew.size, data.votes, 2, padded_columns, kernels.BINS), np.int64
        )
        self.signed = np.zeros((*bins.ends.shape, data.votes), np.int64)
        self.mass = np.zeros(bins.ends.shape, np.int64)
        self.swing = np.zeros(bins.ends.shape, np.int64)
        super().__init__(data)

    def _reweight(self, stump: Stump, alpha: float, factor: float) -> tuple[int, int]:
        above, votes = stump.above(self.data.columns), np.array(stump.votes)
        labels, slack = self.data.labels, TIE * self.total_alpha

        def work(part: int, rows: slice) -> tuple[int, int]:
            histogram, codes = self._histograms[part], self.bins.codes
            mistakes = kernels.reweight(
                histogram,
                codes,
                self.values,
                self.signs,
                above,
                votes,
                factor,
                rows.start,
                rows.stop,
            )
            return mistakes, kernels.add_scores(
                self.scores[rows],
                above[rows],
                alpha * votes,
                labels[rows],
                self._row_ticks[rows],
                slack,
            )

        mistakes, misjudged = map(sum, zip(*self.crew.share(len(labels), work), strict=True))
        self.total = self._merge()
        return mistakes, misjudged

    def _recount(self) -> int:
        self.crew.share(
            len(self.values),
            lambda part, rows: kernels.fill_histogram(
                self._histograms[part],
                self.bins.codes,
                self.values,
                self.signs,
                rows.start,
                rows.stop,
            ),
        )
        self.mass[:] = self.swing[:] = 0  # the scale has changed, so earlier scans tell nothing
        return self._merge()

    def _merge(self) -> int:
        self.crew.share(
            len(self.mass),
            lambda _, columns: kernels.merge_histograms(
                self._histograms, self.signed, self.mass, self.swing, columns.start, columns.stop
            ),
        )
        return int(self.mass[0].sum())


class FastSearch(PlainSearch):
    weights: BinnedWeights

    def __init__(self, candidates: Candidates, weights: BinnedWeights) -> None:
        super().__init__(candidates, weights)
        self._bins = weights.bins
        self._edge = np.zeros(weights.mass.shape, np.int64)
        self._ceiling = np.zeros(weights.mass.shape, np.int64)

    def _best_split(self) -> Split:
        weights, bins, best, ceiling = self.weights, self._bins, self._edge, self._ceiling
        total, is_text = weights.signed[0].sum(axis=0), self.candidates.is_text
        weights.crew.share(
            len(best),
            lambda _, c: kernels.bound_bins(
                weights.signed[c], weights.swing[c], total, is_text[c], best[c], ceiling[c]
            ),
        )
        best[~bins.ends_in_split] = -1
        floor = self._edge_needed(int(best.max()), total)
        hopeful = np.argwhere(bins.has_inner_cuts & (ceiling >= floor))
        hopeful = hopeful[np.argsort(-ceiling[tuple(hopeful.T)])]
        threads = weights.crew.size
        weights.crew.share(
            threads, lambda part, _: self._scan(hopeful[part::threads], floor, kernels.NEVER)
        )

        needed = self._edge_needed(int(best.max()), total)
        if best.max() < needed:
            return self.candidates.constant
        column, code = divmod(int(np.argmax(best >= needed)), bins.count)
        cut = int(bins.ends[column, code]) if code < bins.count - 1 else None
        if bins.has_inner_cuts[column, code] and cut:
            cut = self._scan(np.array([[column, code]]), 0, needed)
        return self.candidates.split_at(column, cut)

    def _scan(self, bins: Integers, floor: int, needed: int) -> int:
        candidates, weights = self.candidates, self.weights
        return kernels.scan_bins(
            np.ascontiguousarray(bins),
            floor,
            self.slack,
            needed,
            (candidates.order, candidates.is_cut, candidates.is_text, self._bins.ends),
            (weights.values, weights.signs, weights.signed, weights.signed[0].sum(axis=0)),
            (self._edge, self._ceiling, weights.swing),
        )

    def _sums(self, column: int, start: int, stop: int) -> Sums:
        low, high = self._sums_before(column, start), self._sums_before(column, stop)
        return Sums(high.signed - low.signed, high.mass - low.mass)

    def _sums_before(self, column: int, place: int) -> Sums:
        """Whole bins from the histogram, and the rest from the rows."""
        ends, weights = self._bins.ends[column], self.weights
        whole = int(np.searchsorted(ends, place, "right"))
        rest = super()._sums(column, int(ends[whole - 1]) if whole else 0, place)
        signed = weights.signed[column, :whole].sum(axis=0) + rest.signed
        return Sums(signed, int(weights.mass[column, :whole].sum()) + rest.mass)
