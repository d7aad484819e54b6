"""The compiled loops of the fast search.

A histogram is indexed [vote, sign, column, bin]: the ticks of the rows with y = +1 (sign 0) or
y = -1 (sign 1). A column's last bin holds its missing cells.
"""

import numpy as np

from gdcli.boosting.compiling import Array, inlined, kernel, u64

BLOCK = 16384  # rows handled together, so that their bins stay in the processor's cache
TILE = 14  # columns handled together, so that their histograms do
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
        bins, counts = codes[tile], histogram[tile * TILE : (tile + 1) * TILE]
        for index in range(count):
            row, amount = u64(rows[index]), ticks[index]
            for column in range(TILE):
                counts[column, bins[row, column]] += amount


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
    rows, changes = np.empty((2, BLOCK + 1), np.int32), np.empty(BLOCK, np.int64)
    mistakes = 0
    for first in range(start, stop, BLOCK):
        for vote in range(len(votes)):
            positives = negatives = 0
            says_positive_above = votes[vote] > 0
            for row in range(first, min(first + BLOCK, stop)):
                # Written always and counted sometimes: a branch here would be a coin toss.
                rows[0, u64(positives)] = rows[1, u64(negatives)] = row
                is_positive = signs[u64(row), vote] > 0
                says_positive = above[u64(row)] == says_positive_above
                positives += is_positive > says_positive
                negatives += is_positive < says_positive
            mistakes += positives + negatives
            for sign in range(2):
                count = negatives if sign else positives
                for index in range(count):
                    wrong = u64(rows[sign, index])
                    old = values[wrong, vote]
                    values[wrong, vote] = old * factor
                    changes[index] = np.int64(np.rint(old * factor)) - np.int64(np.rint(old))
                add_rows(histogram[vote, sign], codes, rows[sign], changes, count)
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


@kernel
def merge_histograms(histograms: Array, signed: Array, mass: Array, start: int, stop: int) -> None:
    """Sum the threads' histograms into `signed` [column, bin, vote] and `mass` [column, bin]."""
    for column in range(start, stop):
        signed[column], mass[column] = 0, 0
        for part in range(len(histograms)):
            for vote in range(signed.shape[2]):
                positive = histograms[part, vote, 0, column]
                negative = histograms[part, vote, 1, column]
                for code in range(len(positive)):
                    signed[column, code, vote] += positive[code] - negative[code]
                    mass[column, code] += positive[code] + negative[code]


@kernel
def bound_bins(
    signed: Array, mass: Array, total: Array, is_text: Array, at_end: Array, ceiling: Array
) -> None:
    """For each bin: the edge at its end, and a ceiling on the edge of any cut inside it.

    A row moves an edge by at most twice its weight, so inside a bin the edge rises at most the
    bin's mass above the mean of its two ends.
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
            ceiling[column, code] = before // 2 + after // 2 + 1 + mass[column, code]
            if not is_text[column]:
                before = after
        at_end[column, last] = edge(missing, total, nothing)


@kernel
def scan_bins(
    bins: Array,
    ceilings: Array,
    floor: int,
    slack: int,
    needed: int,
    layout: tuple[Array, Array, Array, Array],
    weights: tuple[Array, Array, Array, Array],
    best: Array,
) -> int:
    """Walk the rows of `bins` (column, bin), highest ceiling first, and note each one's best edge.

    Stops at bins that cannot tie with `floor` or with an edge found since. Returns the first cut
    whose edge is `needed`, if there is one.
    """
    order, is_cut, is_text, ends = layout
    values, signs, signed, total = weights
    side = np.zeros(len(total), np.int64)
    for index in range(len(bins)):
        if ceilings[index] < floor - slack:
            break
        column, code = bins[index, 0], bins[index, 1]
        start, stop = ends[column, code - 1] if code else 0, ends[column, code]
        rows, cuts = order[column, start:stop], is_cut[column, start + 1 : stop + 1]
        missing = signed[column, -1]
        side[:] = 0
        for earlier in range(0 if is_text[column] else code):
            for vote in range(len(total)):
                side[vote] += signed[column, earlier, vote]
        if len(total) == 1 and not is_text[column] and needed == NEVER:
            top = best_of_one_vote(values.ravel(), signs.ravel(), rows, cuts, side, total, missing)
        else:
            top, place = first_or_best(
                values, signs, rows, cuts, side, total, missing, is_text[column], needed
            )
            if top >= needed:
                return int(start + place + 1)
        best[column, code] = top
        floor = max(floor, top)
    return -1


@kernel
def first_or_best(
    values: Array,
    signs: Array,
    rows: Array,
    cuts: Array,
    side: Array,
    total: Array,
    missing: Array,
    is_text: bool,
    needed: int,
) -> tuple[int, int]:
    top = -1
    for place in range(len(rows)):
        row = u64(rows[place])
        for vote in range(len(total)):
            side[vote] += np.int64(np.rint(values[row, vote])) * signs[row, vote]
        if cuts[place]:
            top = max(top, edge(side, total, missing))
            if top >= needed:
                return top, place
            if is_text:
                side[:] = 0
    return top, -1


@kernel
def best_of_one_vote(
    values: Array, signs: Array, rows: Array, cuts: Array, side: Array, total: Array, missing: Array
) -> int:
    """The common case. An edge is convex in the running sum, so only the sum's extremes count."""
    running, lowest, highest = side[0], NEVER, -NEVER
    for place in range(len(rows)):
        row = u64(rows[place])
        running += np.int64(np.rint(values[row])) * signs[row]
        lowest = min(lowest, running if cuts[place] else NEVER)
        highest = max(highest, running if cuts[place] else -NEVER)
    side[0] = lowest
    at_lowest = edge(side, total, missing)
    side[0] = highest
    return max(at_lowest, edge(side, total, missing))
