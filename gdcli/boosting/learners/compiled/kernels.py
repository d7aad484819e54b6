"""The compiled loops of the fast search.

A histogram is indexed [vote, sign, column, bin]: the ticks of the rows with y = +1 (sign 0) or
y = -1 (sign 1). A column's last bin holds its missing cells.
"""

import numpy as np

from gdcli.boosting.learners.compiled.compiling import Array, inlined, kernel, u64

BLOCK = 32768  # rows handled together, so that their bins stay in the processor's cache
BINS = 256  # so that a bin's code is one byte
TILE = 7  # columns handled together, so that their histograms do
NEVER = 2**63 - 1  # an edge that no split reaches


@kernel
def assign_bins(order: Array, ends: Array, codes: Array) -> None:
    """`ends` are the places in sorted order at which each bin stops."""
    start = 0
    for code in range(len(ends)):
        for place in range(start, ends[code]):
            codes[u64(order[u64(place)])] = code
        start = ends[code]


@kernel
def add_rows(histogram: Array, codes: Array, rows: Array, ticks: Array, count: int) -> None:
    """Add `ticks` to the bins of `rows`. `codes` is indexed [tile, row, column in the tile]."""
    for tile in range(codes.shape[0]):
        # Flat, with constant strides, the inner loop unrolls to one addition per column.
        bins, counts = codes[tile].ravel(), histogram[tile * TILE : (tile + 1) * TILE].ravel()
        for index in range(count):
            first, amount = u64(rows[index]) * u64(TILE), ticks[index]
            for column in range(TILE):
                counts[u64(column * BINS) + u64(bins[first + u64(column)])] += amount


@kernel
def fill_histogram(
    histogram: Array, codes: Array, values: Array, signs: Array, start: int, stop: int
) -> None:
    histogram[:] = 0
    rows, ticks = np.empty(BLOCK + 1, np.int32), np.empty(BLOCK + 1, np.int64)
    for first in range(start, stop, BLOCK):
        for vote in range(signs.shape[1]):
            for sign in range(2):
                count = 0
                for row in range(first, min(first + BLOCK, stop)):
                    rows[u64(count)] = row
                    ticks[u64(count)] = np.int64(np.rint(values[u64(row), vote]))
                    count += signs[u64(row), vote] == 1 - 2 * sign
                add_rows(histogram[vote, sign], codes, rows, ticks, count)


@kernel
def reweight(
    histogram: Array,
    codes: Array,
    values: Array,
    signs: Array,
    above: Array,
    votes: Array,
    factor: float,
    start: int,
    stop: int,
) -> int:
    """Multiply the wrong rows' weights, and move the histogram by just those changes."""
    rows, changes = np.empty(BLOCK + 1, np.int32), np.empty(BLOCK, np.int64)
    flat_values, flat_signs, width = values.ravel(), signs.ravel(), len(votes)
    mistakes = 0
    for first in range(start, stop, BLOCK):
        for vote in range(width):
            # Wrong rows with y = +1 are listed from the front, and the others from the back.
            front, back, says_positive_above = 0, BLOCK, votes[vote] > 0
            for row in range(first, min(first + BLOCK, stop)):
                # Written always and kept sometimes: a branch here would be a coin toss.
                rows[u64(front)] = rows[u64(back)] = row
                is_positive = flat_signs[u64(row * width + vote)] > 0
                says_positive = above[u64(row)] == says_positive_above
                front += is_positive > says_positive
                back -= is_positive < says_positive
            for sign in range(2):
                wrong = rows[back + 1 :] if sign else rows[:front]
                for index in range(len(wrong)):
                    place = u64(wrong[index] * width + vote)
                    old = flat_values[place]
                    flat_values[place] = old * factor
                    changes[index] = np.int64(np.rint(old * factor)) - np.int64(np.rint(old))
                add_rows(histogram[vote, sign], codes, wrong, changes, len(wrong))
                mistakes += len(wrong)
    return mistakes


@kernel
def add_scores(
    scores: Array, above: Array, points: Array, labels: Array, row_ticks: Array, slack: float
) -> int:
    """Add a stump's points, and return the ticks of the rows that are now misjudged."""
    misjudged = 0
    if len(points) == 1:
        flat, point = scores.ravel(), points[0]
        for row in range(len(flat)):
            flat[row] += point if above[row] else -point
            misjudged += row_ticks[row] * ((flat[row] >= -slack) != (labels[row] == 1))
        return misjudged
    for row in range(len(scores)):
        top, winner = -np.inf, 0
        for vote in range(len(points)):
            scores[row, vote] += points[vote] if above[row] else -points[vote]
            top = max(top, scores[row, vote])
        while scores[row, winner] < top - slack:
            winner += 1
        misjudged += row_ticks[row] * (winner != labels[row])
    return misjudged


@inlined
def edge(side: Array, total: Array, missing: Array) -> int:
    apart = together = 0
    for vote in range(len(total)):
        gap = total[vote] - 2 * side[vote]
        apart += abs(gap)
        together += abs(gap - 2 * missing[vote])
    return max(apart, together)


@inlined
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
                positive = histograms[part, vote, 0, column]
                negative = histograms[part, vote, 1, column]
                for code in range(mass.shape[1]):
                    signed[column, code, vote] += positive[code] - negative[code]
                    mass[column, code] += positive[code] + negative[code]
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
def scan_bins(
    bins: Array,
    floor: int,
    slack: int,
    needed: int,
    layout: tuple[Array, Array, Array, Array],
    weights: tuple[Array, Array, Array, Array],
    bounds: tuple[Array, Array, Array],
) -> int:
    """Walk the rows of `bins` (column, bin), and note each one's best edge and true swing.

    The bins come highest ceiling first, so the walk ends at one that cannot tie with `floor` or
    with an edge found since. Returns the first cut whose edge is `needed`, if there is one.
    """
    order, is_cut, is_text, ends = layout
    values, signs, signed, total = weights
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
        ticks = gather(values, signs, order[column, start:stop])
        cuts, missing = is_cut[column, start + 1 : stop + 1], signed[column, -1]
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


@kernel
def gather(values: Array, signs: Array, rows: Array) -> Array:
    """Signed ticks. In a loop this bare, the processor waits for many rows at once."""
    votes = values.shape[1]
    ticks = np.empty((len(rows), votes), np.int64)
    for vote in range(votes):
        for place in range(len(rows)):
            row = u64(rows[place])
            ticks[place, vote] = np.int64(np.rint(values[row, vote])) * signs[row, vote]
    return ticks


@kernel
def extremes(ticks: Array, cuts: Array) -> tuple[Array, Array]:
    """With one vote, only the lowest and highest running sums can be best: two rows stand in."""
    running, lowest, highest = 0, NEVER, -NEVER
    for place in range(len(cuts)):
        running += ticks[place, 0]
        lowest = min(lowest, running if cuts[place] else NEVER)
        highest = max(highest, running if cuts[place] else -NEVER)
    ticks[0, 0], ticks[1, 0] = lowest, highest - lowest
    return ticks[:2], np.ones(2, np.bool_)
