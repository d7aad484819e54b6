"""`StumpSearch`'s split, found without looking at most rows.

Histograms give the exact edge at the end of each bin, and a ceiling on the edges inside it. Only
bins whose ceiling could win or tie are walked row by row.

The ceiling rests on a bin's swing: how far the signed sum strays, inside the bin, from the mean of
its values at the two ends. The swing is at most the bin's weight. A walk finds it exactly, and it
then grows only as the bin's weight does, so most bins need no walk for several rounds.
"""

import math
from typing import NamedTuple

import numpy as np

from gdcli.data.columns import Mask
from gdcli.parallel import ThreadPool
from gdcli.trees.bins import BINS, MAX_BINS, bin_ends
from gdcli.trees.candidates import Candidates
from gdcli.trees.compiled.compiling import FAR_AHEAD, Array, helper, kernel, prefetch, u64
from gdcli.trees.stumps import (
    Hypothesis,
    Places,
    RowLoops,
    RowScores,
    RowWeights,
    StumpSearch,
    slack_of,
)
from gdcli.trees.tree import TIE, Signs

BLOCK = 32768  # rows handled together, so that their bins stay in the processor's cache
TILE = 7  # columns handled together, so that their histograms do
NEVER = 2**63 - 1  # an edge that no split reaches
_BINS_PER_THREAD = 20_000  # counted once for each vote; fewer do not pay for waking a thread


class BinState(NamedTuple):
    """Each is indexed [column, bin]. A column's last bin holds its missing cells."""

    ends: Array  # places in sorted order
    has_inner_cuts: Array
    ends_in_split: Array  # whether the sums of whole bins give a real split's edge at its end
    signed: Array  # y × ticks, for each vote
    mass: Array
    swing: Array
    edge: Array  # the best one known in the bin
    ceiling: Array


class BinnedSearch(StumpSearch):
    def __init__(self, candidates: Candidates, votes: int, pool: ThreadPool) -> None:
        super().__init__(candidates, votes)
        self._pool, self._bins = pool, _cut_bins(candidates, votes, pool)
        self._column_pool = pool.at_most(self._bins.signed.size // _BINS_PER_THREAD)
        self.loops = self._counter = BinLoops(candidates, self._bins, pool)

    def best(self, weights: RowWeights) -> Hypothesis:
        """The weights must be multiplied by `loops`, which so keep the histograms up to date."""
        table, bins, histograms = self.candidates, self._bins, self._counter.histograms
        self._column_pool.share(
            len(bins.ends),
            lambda _, some: bound_bins(bins, histograms, table.is_text, some.start, some.stop),
        )
        total, slack, threads = bins.signed[0].sum(axis=0), slack_of(weights), self._pool.size

        def walk(chosen: Array, floor: int, needed: int = NEVER) -> int:
            layout = table.order, table.cut_bits, table.is_text
            return walk_bins(bins, chosen, (floor, slack, needed), layout, weights.signed, total)

        floor = self._edge_needed(bins.edge.max(), weights, total)
        hopeful = (bins.ceiling.ravel() >= floor).nonzero()[0]
        hopeful = hopeful.take(bins.ceiling.take(hopeful).argsort()[::-1])
        self._pool.share(threads, lambda part, _: walk(hopeful[part::threads].copy(), floor))

        needed, split = self._edge_needed(bins.edge.max(), weights, total), table.constant
        first = int((bins.edge >= needed).argmax())
        column, code = divmod(first, bins.ends.shape[1])
        if bins.edge[column, code] >= needed:
            cut = int(bins.ends[column, code]) if code < bins.ends.shape[1] - 1 else None
            if bins.has_inner_cuts[column, code]:
                cut = walk(np.array([first]), 0, needed)
            split = table.split_at(column, cut)
        before = sums_before(bins, table.order, weights.signed, column, self._places(split))
        return self._stump(split, weights, before)


def _cut_bins(candidates: Candidates, votes: int, pool: ThreadPool) -> BinState:
    most = min(MAX_BINS, math.isqrt(candidates.rows) + 2)  # more cost more than they spare
    columns, present = range(len(candidates.columns)), candidates.present
    found = pool.map(lambda at: bin_ends(candidates.is_cut(at), present[at], most), columns)
    all_ends = np.repeat(present[:, None], max(map(len, found)) + 1, axis=1)
    all_ends[:, -1] = candidates.rows
    has_inner_cuts, ends_in_split = np.zeros((2, *all_ends.shape), bool)
    ends_in_split[:, -1] = candidates.has_gaps
    for column, ends in enumerate(found):
        is_cut, starts = candidates.is_cut(column), np.append(0, ends[:-1])
        is_inner_cut = is_cut.copy()
        is_inner_cut[starts] = is_inner_cut[ends] = False
        inner = np.logical_or.reduceat(is_inner_cut, starts)
        all_ends[column, : len(ends)], has_inner_cuts[column, : len(ends)] = ends, inner
        ends_in_split[column, : len(ends)] = is_cut[ends] & ~(inner & candidates.is_text[column])
    signed = np.zeros((*all_ends.shape, votes), np.int64)
    figures = np.zeros((4, *all_ends.shape), np.int64)
    return BinState(all_ends, has_inner_cuts, ends_in_split, signed, *figures)


class CompiledLoops(RowLoops):
    """Threads share the rows."""

    def __init__(self, pool: ThreadPool) -> None:
        self._pool = pool

    def multiply_wrong(self, weights: RowWeights, votes: Signs, factor: float) -> int:
        def work(_: int, rows: slice) -> int:
            values, signed = weights.values[rows].ravel(), weights.signed[rows].ravel()
            signs = weights.signs[rows].ravel()
            return _multiply_wrong(values, signed, signs, votes[rows].ravel(), factor)

        return sum(self._pool.share(len(votes), work))

    def add_votes(self, scores: RowScores, votes: Signs, alpha: float) -> Mask:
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


class BinLoops(CompiledLoops):
    """Row loops that add each change of a weight to that row's bins, in the same pass.

    The histograms are indexed [thread, vote, tile, sign, column in the tile, bin]. They sum
    y × ticks over the rows with y = +1 (sign 0) or y = -1 (sign 1).
    """

    def __init__(self, candidates: Candidates, bins: BinState, pool: ThreadPool) -> None:
        super().__init__(pool)
        tiles = [slice(first, first + TILE) for first in range(0, len(bins.ends), TILE)]
        self._bins, self._codes = bins, np.zeros((len(tiles), candidates.rows, TILE), np.uint8)
        pool.map(
            lambda n: assign_bins(candidates.order[tiles[n]], bins.ends[tiles[n]], self._codes[n]),
            range(len(tiles)),
        )
        shape = pool.size, bins.signed.shape[2], len(tiles), 2, TILE, BINS
        self.histograms = np.zeros(shape, np.int64)

    def count_ticks(self, weights: RowWeights) -> int:
        for array in (weights.signed, self.histograms, self._bins.mass, self._bins.swing):
            array[:] = 0
        return self._grow(weights, -weights.signs, 1.0)  # every weight grows, from nothing

    def multiply_wrong(self, weights: RowWeights, votes: Signs, factor: float) -> int:
        return weights.total + self._grow(weights, votes, factor)

    def _grow(self, weights: RowWeights, votes: Signs, factor: float) -> int:
        arrays = weights.values, weights.signed, weights.signs, votes

        def work(part: int, rows: slice) -> int:
            histogram = self.histograms[part]
            return grow_wrong(histogram, self._codes, arrays, factor, rows.start, rows.stop)

        return sum(self._pool.share(len(votes), work))


@kernel
def assign_bins(orders: Array, ends: Array, codes: Array) -> None:
    """Fill `codes` [row, column] from the places in sorted order at which each bin `ends`."""
    # Scattering within one short array stays in the cache, and copying it out then streams.
    of_column = np.empty(len(codes), np.uint8)
    for column in range(len(orders)):
        order, start = orders[column], 0
        for code in range(ends.shape[1]):
            for place in range(start, ends[column, code]):
                of_column[u64(order[u64(place)])] = code
            start = ends[column, code]
        for row in range(len(codes)):
            codes[row, column] = of_column[row]


@helper
def add_rows(histogram: Array, codes: Array, rows: Array, amounts: Array) -> None:
    """Add `amounts` to the bins of `rows`. `codes` is indexed [tile, row, column in the tile]."""
    for tile in range(len(codes)):
        # Flat, with constant strides, the inner loop unrolls to one addition per column.
        bins, both_signs = codes[tile].ravel(), histogram[tile].ravel()
        for index in range(len(rows)):
            first, amount = u64(rows[index]) * u64(TILE), amounts[index]
            prefetch(bins, (rows[index] + FAR_AHEAD) * TILE)
            sums = both_signs[u64(amount < 0) * u64(TILE * BINS) :]
            for column in range(TILE):
                sums[u64(column * BINS) + u64(bins[first + u64(column)])] += amount


@kernel
def grow_wrong(
    histogram: Array, codes: Array, arrays: tuple[Array, ...], factor: float, start: int, stop: int
) -> int:
    """Multiply the weights of the wrong votes, and add to the histogram what they grow by.

    Returns that growth, in ticks.
    """
    values, signed, signs = arrays[0].ravel(), arrays[1].ravel(), arrays[2].ravel()
    flat_votes, width = arrays[3].ravel(), arrays[3].shape[1]
    rows, growth, total = np.empty(BLOCK, np.int32), np.empty(BLOCK, np.int64), 0
    for first in range(start, stop, BLOCK):
        for vote in range(width):
            wrong = 0
            for row in range(first, min(first + BLOCK, stop)):
                # Written always and kept sometimes: a branch here would be a coin toss.
                rows[u64(wrong)], place = row, u64(row * width + vote)
                wrong += flat_votes[place] != signs[place]
            for index in range(wrong):
                place = u64(rows[index] * width + vote)
                value = values[place] * factor
                ticks = np.int64(np.rint(value)) * signs[place]
                growth[index] = change = ticks - signed[place]
                values[place], signed[place] = value, ticks
                total += abs(change)
            add_rows(histogram[vote], codes, rows[:wrong], growth)
    return total


@helper
def edge(side: Array, total: Array, missing: Array) -> int:
    apart = together = 0
    for vote in range(len(total)):
        gap = total[vote] - 2 * side[vote]
        apart += abs(gap)
        together += abs(gap - 2 * missing[vote])
    return max(apart, together)


@kernel
def bound_bins(bins: BinState, histograms: Array, is_text: Array, start: int, stop: int) -> None:
    """Sum the threads' histograms, and note each bin's edge at its end and its ceiling.

    An edge inside a bin is at most the mean of those at its two ends, plus its swing. Weights only
    grow, and a bin's swing can grow by no more than its mass does.
    """
    (_, width, votes), last = bins.signed.shape, bins.signed.shape[1] - 1
    total, side = np.zeros(votes, np.int64), np.zeros(votes, np.int64)
    for column in range(start, stop):
        signed, mass, swing = bins.signed[column], bins.mass[column], bins.swing[column]
        for code in range(width):
            swing[code] -= mass[code]
        signed[:], mass[:], total[:], side[:] = 0, 0, 0, 0
        for part in range(len(histograms)):
            for vote in range(votes):
                positive = histograms[part, vote, column // TILE, 0, column % TILE]
                negative = histograms[part, vote, column // TILE, 1, column % TILE]
                for code in range(width):
                    signed[code, vote] += positive[code] + negative[code]
                    total[vote] += positive[code] + negative[code]
                    mass[code] += positive[code] - negative[code]
        missing = signed[last]
        before = edge(side, total, missing)
        for code in range(last):
            swing[code] += mass[code]
            for vote in range(votes):
                side[vote] = signed[code, vote] + (0 if is_text[column] else side[vote])
            after = edge(side, total, missing)
            ceiling = before // 2 + after // 2 + 1 + swing[code]
            bins.edge[column, code] = after if bins.ends_in_split[column, code] else -1
            bins.ceiling[column, code] = ceiling if bins.has_inner_cuts[column, code] else -1
            if not is_text[column]:
                before = after
        has_gaps, bins.ceiling[column, last] = bins.ends_in_split[column, last], -1
        side[:] = 0
        bins.edge[column, last] = edge(missing, total, side) if has_gaps else -1


@kernel
def sums_before(bins: BinState, order: Array, signed: Array, column: int, places: Places) -> Array:
    """See `StumpSearch._stump`. Whole bins come from the histogram, and the rest from the rows."""
    sums, ends = np.zeros((len(places), signed.shape[1] + 1), np.int64), bins.ends[column]
    for index in range(len(places)):
        code = 0
        while code < len(ends) and ends[code] <= places[index]:
            for vote in range(signed.shape[1]):
                sums[index, vote] += bins.signed[column, code, vote]
            sums[index, -1] += bins.mass[column, code]
            code += 1
        for place in range(ends[code - 1] if code else 0, places[index]):
            for vote in range(signed.shape[1]):
                sums[index, vote] += signed[order[column, place], vote]
                sums[index, -1] += abs(signed[order[column, place], vote])
    return sums


@kernel
def walk_bins(
    bins: BinState,
    chosen: Array,
    limits: tuple[int, int, int],
    layout: tuple[Array, Array, Array],
    of_rows: Array,
    total: Array,
) -> int:
    """Walk the rows of the `chosen` bins, and note each one's best edge and true swing.

    The bins come highest ceiling first, so the walk ends at one that cannot tie with `floor` or
    with an edge found since. Returns the first cut whose edge is `needed`, if there is one.
    """
    (order, cut_bits, is_text), (floor, slack, needed) = layout, limits
    ends, signed = bins.ends, bins.signed
    side, middle = np.zeros(len(total), np.int64), np.zeros(len(total), np.int64)
    for index in chosen:
        column, code = divmod(index, ends.shape[1])
        if bins.ceiling[column, code] < floor - slack:
            break
        side[:] = 0
        for vote in range(len(total)):
            for earlier in range(0 if is_text[column] else code):
                side[vote] += signed[column, earlier, vote]
            middle[vote] = 2 * side[vote] + signed[column, code, vote]  # doubled, to stay whole
        rates_all = len(total) > 1 or is_text[column]
        start, stop = ends[column, code - 1] if code else 0, ends[column, code]
        rows, cuts, missing = order[column], cut_bits[column], signed[column, -1]
        top, widest, lowest, highest, running = -1, 0, NEVER, -NEVER, side[0]
        for place in range(start, stop):
            prefetch(of_rows, rows[u64(min(place + FAR_AHEAD, stop - 1))] * len(total))
            running += of_rows[rows[u64(place)], 0]
            for vote in range(1, len(total)):
                side[vote] += of_rows[rows[u64(place)], vote]
            is_cut = cuts[u64((place + 1) >> 3)] >> ((place + 1) & 7) & 1
            # With one vote, only a new lowest or highest sum can be best.
            if not is_cut & ((running < lowest) | (running > highest) | rates_all):
                continue
            side[0], lowest, highest = running, min(lowest, running), max(highest, running)
            top, apart = max(top, edge(side, total, missing)), 0
            if top >= needed:
                return int(place + 1)
            for vote in range(len(total)):
                apart += abs(middle[vote] - 2 * side[vote])
            widest = max(widest, apart)
            if is_text[column]:
                side[:] = running = 0
        bins.edge[column, code], bins.swing[column, code] = top, widest
        floor = max(floor, top)
    return -1
