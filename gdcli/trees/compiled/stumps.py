"""The plain scan's split, found without looking at most rows.

Histograms give the exact edge at the end of each bin, and a ceiling on the edges inside it. Only
bins whose ceiling could win or tie are walked row by row.

The ceiling rests on a bin's swing: how far the signed sum strays, inside the bin, from the mean of
its values at the two ends. The swing is at most the bin's weight. A walk finds it exactly, and it
then grows only as the bin's weight does, so most bins need no walk for several rounds.
"""

import numpy as np

from gdcli.boosting.weights import Scores, Signs, Weights
from gdcli.data.columns import Integers, Mask
from gdcli.parallel import ThreadPool
from gdcli.trees.candidates import BINS, Candidates, Split, bin_ends
from gdcli.trees.compiled import stump_kernels as kernels
from gdcli.trees.compiled.compiling import AHEAD, Array, inlined, kernel, prefetch, u64
from gdcli.trees.criterion import NO_GAIN, NumberTargets, first_best, tie_with
from gdcli.trees.stumps import Sums, edge_needed, slack_of, sums_of
from gdcli.trees.ticks import Ticks
from gdcli.trees.tree import TIE

# The compiled twins of `PlainLoops`.


class CompiledLoops:
    def __init__(self, pool: ThreadPool) -> None:
        self._pool = pool

    def count_ticks(self, weights: Weights) -> int:
        return self.multiply_wrong(weights, weights.signs, 1.0)

    def multiply_wrong(self, weights: Weights, votes: Signs, factor: float) -> int:
        def work(_: int, rows: slice) -> int:
            values, signed = weights.values[rows].ravel(), weights.signed[rows].ravel()
            signs = weights.signs[rows].ravel()
            return _multiply_wrong(values, signed, signs, votes[rows].ravel(), factor)

        return sum(self._pool.share(len(votes), work))

    def add_votes(self, scores: Scores, votes: Signs, alpha: float) -> Mask:
        misjudged, rounding = np.empty(len(votes), bool), TIE * scores.total_alpha

        def work(_: int, rows: slice) -> None:
            values, labels = scores.values[rows], scores.labels[rows]
            _add_and_judge(values, votes[rows], alpha, labels, rounding, misjudged[rows])

        self._pool.share(len(votes), work)
        return misjudged


@kernel
def _multiply_wrong(values: Array, signed: Array, signs: Array, votes: Array, factor: float) -> int:
    total = 0
    for place in range(len(values)):
        value = values[place] * (factor if votes[place] != signs[place] else 1.0)
        ticks = np.int64(np.rint(value))
        values[place], signed[place] = value, ticks if signs[place] > 0 else -ticks
        total += ticks  # type: ignore[assignment]
    return total


@kernel
def _add_and_judge(
    scores: Array, votes: Array, alpha: float, labels: Array, rounding: float, misjudged: Array
) -> None:
    """Add alpha × votes, and in the same pass note where `winners` would differ from the label."""
    flat_scores, flat_votes, width = scores.ravel(), votes.ravel(), scores.shape[1]
    if width == 1:
        for row in range(len(flat_scores)):
            score = flat_scores[row] = flat_scores[row] + alpha * flat_votes[row]
            misjudged[row] = (score >= -rounding) != (labels[row] == 1)
        return
    for place in range(len(flat_scores)):
        flat_scores[place] += alpha * flat_votes[place]
    for row in range(len(scores)):
        top, winner = -np.inf, 0
        for vote in range(width):
            top = max(top, scores[row, vote])
        while scores[row, winner] < top - rounding:
            winner += 1
        misjudged[row] = winner != labels[row]


# Each column's bins, and the weights' sums in them, which follow the weights as those grow.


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


# The compiled twin of `PlainGainScan`: one walk along each sorted column.


_MARGIN = 1 - 1e-9  # far more than the rounding of a gain


class CompiledGainScan:
    def __init__(self, candidates: Candidates, pool: ThreadPool) -> None:
        self._candidates, self._pool = candidates, pool

    def best_split(self, targets: NumberTargets) -> Split | None:
        candidates, signed, mass = self._candidates, targets.signed.ravel(), targets.mass
        total = int(signed.sum()), int(mass.sum())
        if mass.min() == mass.max():
            mass = mass[:1]  # which spares fetching it for each row

        def walk(column: int, needed: float = np.inf) -> tuple[float, int]:
            layout = candidates.order[column], candidates.is_cut(column)
            kind = candidates.is_text[column], candidates.present[column]
            return _walk(layout, kind, (signed, mass), total, needed)

        peaks = np.array([gain for gain, _ in self._pool.map(walk, range(len(candidates.order)))])
        if peaks.max() == NO_GAIN:
            return None
        column = int(first_best(peaks))
        _, cut = walk(column, float(tie_with(peaks.max())))
        return candidates.split_at(column, cut if cut >= 0 else None)


@kernel
def _walk(
    layout: tuple[Array, Array],
    kind: tuple[bool, int],
    targets: tuple[Array, Array],
    total: tuple[int, int],
    needed: float,
) -> tuple[float, int]:
    """A column's best gain, or its first gain that is `needed` and that cut. -1 is "is missing"."""
    (order, is_cut), (is_text, present), (signed, mass) = layout, kind, targets
    has_weights = len(mass) > 1
    missing_signed = missing_mass = side_signed = side_mass = 0
    for row in order[present:]:
        missing_signed += signed[row]
        missing_mass += mass[row * has_weights]
    best = _gain(missing_signed, missing_mass, total, NO_GAIN) if is_cut[0] else NO_GAIN
    if best >= needed:
        return best, 0
    for place in range(present):
        row, coming = order[place], order[u64(min(place + 2 * AHEAD, present - 1))]
        prefetch(signed, coming)
        prefetch(mass, coming * has_weights)
        side_signed += signed[u64(row)]
        side_mass += mass[u64(row * has_weights)]
        if is_cut[place + 1]:
            best = _gain(side_signed, side_mass, total, best)
            if missing_mass:
                best = _gain(side_signed + missing_signed, side_mass + missing_mass, total, best)
            if best >= needed:
                return best, place + 1
            if is_text:
                side_signed = side_mass = 0
    return _gain(missing_signed, missing_mass, total, best), -1


@inlined
def _gain(signed: int, mass: int, total: tuple[int, int], best: float) -> float:
    """The gain of these sums on one side, if it beats `best`. Most are ruled out undivided."""
    square, other_square = float(signed) ** 2, float(total[0] - signed) ** 2
    weight, other_weight = float(mass), float(total[1] - mass)
    if square * other_weight + other_square * weight <= best * _MARGIN * weight * other_weight:
        return best
    return max(best, other_square / other_weight + square / weight)
