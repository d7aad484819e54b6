"""The compiled loops of the binned scan.

Columns come in tiles. A histogram is indexed [vote, tile, sign, column in the tile, bin], and sums
y × ticks over the rows with y = +1 (sign 0) or y = -1 (sign 1). A column's last bin holds its
missing cells.
"""

import numpy as np

from gdcli.trees.candidates import BINS
from gdcli.trees.compiled.compiling import FAR_AHEAD, Array, helper, kernel, prefetch, u64

BLOCK = 32768  # rows handled together, so that their bins stay in the processor's cache
TILE = 7  # columns handled together, so that their histograms do
NEVER = 2**63 - 1  # an edge that no split reaches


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
    histogram: Array,
    codes: Array,
    weights: tuple[Array, Array, Array],
    votes: Array,
    factor: float,
    start: int,
    stop: int,
) -> int:
    """Multiply the weights of the wrong votes, and add to the histogram what they grow by.

    Returns that growth, in ticks.
    """
    values, signed, signs = weights[0].ravel(), weights[1].ravel(), weights[2].ravel()
    flat_votes, width = votes.ravel(), votes.shape[1]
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


@helper
def distance(side: Array, middle: Array) -> int:
    apart = 0
    for vote in range(len(middle)):
        apart += abs(middle[vote] - 2 * side[vote])
    return apart


@kernel
def merge_histograms(
    histograms: Array, signed: Array, mass: Array, swing: Array, start: int, stop: int
) -> None:
    """Sum the threads' histograms into `signed` [column, bin, vote] and `mass` [column, bin].

    Weights only grow, and a bin's swing can grow by no more than its mass does.
    """
    for column in range(start, stop):
        for code in range(mass.shape[1]):
            swing[column, code] -= mass[column, code]
        signed[column], mass[column] = 0, 0
        for part in range(len(histograms)):
            for vote in range(signed.shape[2]):
                positive = histograms[part, vote, column // TILE, 0, column % TILE]
                negative = histograms[part, vote, column // TILE, 1, column % TILE]
                for code in range(mass.shape[1]):
                    signed[column, code, vote] += positive[code] + negative[code]
                    mass[column, code] += positive[code] - negative[code]
        for code in range(mass.shape[1]):
            swing[column, code] += mass[column, code]


@kernel
def bound_bins(
    signed: Array, swing: Array, total: Array, is_text: Array, at_end: Array, ceiling: Array
) -> None:
    """For each bin: the edge at its end, and a ceiling on the edge of any cut inside it.

    That edge is at most the mean of the edges at the bin's two ends, plus the bin's `swing`.
    """
    side, nothing = np.zeros(len(total), np.int64), np.zeros(len(total), np.int64)
    last = signed.shape[1] - 1
    for column in range(len(signed)):
        missing = signed[column, last]
        side[:] = 0
        before = edge(side, total, missing)
        for code in range(last):
            for vote in range(len(total)):
                side[vote] = signed[column, code, vote] + (0 if is_text[column] else side[vote])
            after = at_end[column, code] = edge(side, total, missing)
            ceiling[column, code] = before // 2 + after // 2 + 1 + swing[column, code]
            if not is_text[column]:
                before = after
        at_end[column, last] = edge(missing, total, nothing)


@kernel
def walk_bins(
    bins: Array,
    limits: tuple[int, int, int],
    layout: tuple[Array, Array, Array, Array],
    weights: tuple[Array, Array, Array],
    bounds: tuple[Array, Array, Array],
) -> int:
    """Walk the rows of `bins` (column, bin), and note each one's best edge and true swing.

    The bins come highest ceiling first, so the walk ends at one that cannot tie with `floor` or
    with an edge found since. Returns the first cut whose edge is `needed`, if there is one.
    """
    order, cut_bits, is_text, ends = layout
    floor, slack, needed = limits
    of_rows, signed, total = weights
    best, ceiling, swing = bounds
    side, middle = np.zeros(len(total), np.int64), np.zeros(len(total), np.int64)
    for index in range(len(bins)):
        column, code = bins[index, 0], bins[index, 1]
        if ceiling[column, code] < floor - slack:
            break
        side[:] = 0
        for vote in range(len(total)):
            for earlier in range(0 if is_text[column] else code):
                side[vote] += signed[column, earlier, vote]
            middle[vote] = 2 * side[vote] + signed[column, code, vote]  # doubled, to stay whole
        start, stop = ends[column, code - 1] if code else 0, ends[column, code]
        ticks = gather(of_rows, order[column, start:stop])
        cuts, missing = unpack(cut_bits[column], start + 1, stop + 1), signed[column, -1]
        if len(total) == 1 and not is_text[column] and needed == NEVER:
            ticks, cuts = extremes(ticks, cuts)
        top, widest = -1, 0
        for place in range(len(cuts)):
            for vote in range(len(total)):
                side[vote] += ticks[place, vote]
            if cuts[place]:
                top = max(top, edge(side, total, missing))
                widest = max(widest, distance(side, middle))
                if top >= needed:
                    return int(start + place + 1)
                if is_text[column]:
                    side[:] = 0
        best[column, code], swing[column, code] = top, widest
        floor = max(floor, top)
    return -1


@helper
def gather(signed: Array, rows: Array) -> Array:
    width = signed.shape[1]
    ticks = np.empty((len(rows), width), np.int64)
    for vote in range(width):
        for place in range(len(rows)):
            prefetch(signed, rows[u64(min(place + FAR_AHEAD, len(rows) - 1))] * width + vote)
            ticks[place, vote] = signed[u64(rows[place]), vote]
    return ticks


@helper
def unpack(bits: Array, start: int, stop: int) -> Array:
    flags = np.empty(stop - start, np.bool_)
    for place in range(start, stop):
        flags[u64(place - start)] = bits[u64(place >> 3)] >> (place & 7) & 1
    return flags


@helper
def extremes(ticks: Array, cuts: Array) -> tuple[Array, Array]:
    """With one vote, only the lowest and highest running sums can be best: two rows stand in."""
    running, lowest, highest = 0, NEVER, -NEVER
    for place in range(len(cuts)):
        running += ticks[place, 0]
        lowest = min(lowest, running if cuts[place] else NEVER)
        highest = max(highest, running if cuts[place] else -NEVER)
    ticks[0, 0], ticks[1, 0] = lowest, highest - lowest
    return ticks[:2], np.ones(2, np.bool_)
