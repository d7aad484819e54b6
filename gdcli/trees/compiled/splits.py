"""The compiled twins of `trees/splits.py`, and loops that grow a whole branch or walk a tree."""

import numpy as np

from gdcli.trees import splits
from gdcli.trees.bins import BINS, Bins
from gdcli.trees.compiled.compiling import AHEAD, Array, add_pair, helper, kernel, prefetch, u64
from gdcli.trees.splits import (
    CODE,
    COLUMN,
    MISSING_ABOVE,
    NEXT_CODE,
    NO_MERIT,
    NO_SEED,
    START,
    STOP,
    Growth,
    Rules,
)

_BLOCK = 2048  # rows handled together, so that their cells stay in the processor's cache
_WALKERS = 128  # rows that go down a tree together, so that none waits for its own last step
_BITS_OF_2_52 = u64(0x4330000000000000)  # a whole number under 2^52 fits in its last digits

merit, tie_with, draw = helper(splits.merit), helper(splits.tie_with), helper(splits.draw)
unsplit_merit, may_split = helper(splits.unsplit_merit), helper(splits.may_split)
takes_missing, note_children = helper(splits.takes_missing), helper(splits.note_children)


@kernel
def grow_branch(bins: Bins, growth: Growth, rules: Rules, top: int, counted: Array) -> None:
    """Split `top`, whose histogram is `counted`, and every node under it.

    Only the smaller child's rows are counted. The parent's histogram less that is the larger's.
    """
    histograms = np.empty((rules.depth + 1, *counted.shape), np.int64)
    first, given = histograms.ravel(), counted.ravel()
    for place in range(len(given)):
        first[place] = given[place]
    nodes, waiting, slot = growth.nodes, np.empty(len(histograms), np.int64), 0
    waiting[0] = top
    while slot >= 0:
        node, histogram = waiting[slot], histograms[slot]
        if not (
            may_split(growth, rules, node) and split_node(bins, growth, rules, node, histogram)
        ):
            slot -= 1
            continue
        start, stop = nodes[node, START], nodes[node, STOP]
        middle = partition(bins, growth, node, start, stop)
        smaller = 2 * node + (stop - middle < middle - start)
        if not (may_split(growth, rules, smaller) or may_split(growth, rules, smaller ^ 1)):
            slot -= 1
            continue
        waiting[slot], waiting[slot + 1] = smaller ^ 1, smaller
        slot += 1
        rows = growth.rows[nodes[smaller, START] : nodes[smaller, STOP]]
        count_bins(bins, growth.pairs, rows, histograms[slot])
        whole, part = histogram.ravel(), histograms[slot].ravel()
        for place in range(len(whole)):
            whole[place] -= part[place]


@kernel
def to_pairs(
    figures: tuple[Array, Array], scales: tuple[float, float], row_bits: int, pairs: Array, at: int
) -> Array:
    total = np.empty((len(pairs), 2), np.int64)
    slopes, curvatures, votes = figures[0].ravel(), figures[1].ravel(), len(pairs)
    for vote in range(votes):
        flat, all_pull, all_mass = pairs[vote, at:].ravel(), 0, 0
        for row in range(len(figures[0])):
            slope, curvature = slopes[u64(row * votes + vote)], curvatures[u64(row * votes + vote)]
            exact = slope * scales[0]
            pull = int(np.copysign(max(np.rint(abs(exact)), 1.0 if exact else 0.0), exact))
            mass = (int(max(np.rint(curvature * scales[1]), 1.0)) << row_bits) + 1
            flat[u64(2 * row)], flat[u64(2 * row + 1)] = pull, mass
            all_pull, all_mass = all_pull + pull, all_mass + mass
        total[vote, 0], total[vote, 1] = all_pull, all_mass
    return total


@kernel
def count_bins(bins: Bins, pairs: Array, rows: Array, histogram: Array) -> None:
    codes, starts, columns = bins.by_row, bins.starts, len(bins.is_text)
    for vote in range(len(pairs)):
        sums, of_rows = histogram[vote].ravel(), pairs[vote].ravel()
        for place in range(len(sums)):
            sums[place] = 0
        for index in range(len(rows)):
            row, coming = rows[index], rows[u64(min(index + AHEAD, len(rows) - 1))]
            prefetch(codes, coming * columns)
            prefetch(codes, coming * columns + columns - 1)
            prefetch(of_rows, 2 * coming)
            pull, mass = of_rows[u64(2 * row)], of_rows[u64(2 * row + 1)]
            for column in range(columns):
                add_pair(sums, starts[column] + codes[row, column], pull, mass)
        for column in range(columns):
            if not bins.is_text[column]:
                pull = mass = 0
                for place in range(starts[column + 1] - 3, starts[column] - 1, -1):
                    pull = sums[u64(2 * place)] = pull + sums[u64(2 * place)]
                    mass = sums[u64(2 * place + 1)] = mass + sums[u64(2 * place + 1)]


@kernel
def split_node(bins: Bins, growth: Growth, rules: Rules, node: int, histogram: Array) -> bool:
    total, starts, mask = growth.sums[node], bins.starts, (1 << rules.row_bits) - 1
    found, best = np.empty((2, histogram.shape[1])), NO_MERIT
    peaks, tried = np.empty(len(starts)), np.empty((len(starts), 2), np.int64)
    for column in range(len(starts) - 1):
        start = starts[column]
        stop = missing_bin = starts[column + 1] - 2
        if rules.seed != NO_SEED and not bins.is_text[column]:
            most = ((total[0, 1] - histogram[0, missing_bin, 1]) & mask) - rules.least
            while start < stop and histogram[0, start, 1] & mask > most:
                start += 1
            while start < stop and histogram[0, stop - 1, 1] & mask < rules.least:
                stop -= 1
            if start < stop:
                start += draw(rules.seed, node, column) % (stop - start)
                stop = start + 1
        tried[column, 0], tried[column, 1] = start, stop
        peaks[column] = _rate(histogram, (start, stop, missing_bin), total, rules, found)
        best = max(best, peaks[column])
    if best < tie_with(unsplit_merit(total, rules)):
        return False

    needed, column = tie_with(best), 0
    while peaks[column] < needed:
        column += 1
    first, missing_bin = starts[column], starts[column + 1] - 2
    missing, is_best, place = histogram[:, missing_bin], (True, False), missing_bin
    for other in range(tried[column, 0], tried[column, 1]):
        ties = found[0, other] >= needed, found[int(missing[0, 1] != 0), other] >= needed
        if ties[0] or ties[1]:
            is_best, place = ties, other
            break
    following, side, fields = place, histogram[:, place], growth.nodes[node]
    while following < bins.last_above[place] and histogram[0, following + 1, 1] == side[0, 1]:
        following += 1
    fields[COLUMN], fields[CODE], fields[NEXT_CODE] = column, place - first, following - first
    fields[MISSING_ABOVE] = takes_missing(side, missing, total, is_best, rules.row_bits)
    note_children(growth, node, side, missing, rules.row_bits)
    return True


@helper
def _as_float(whole: int) -> float:
    """Exactly `float(whole)`, which most processors cannot do for several numbers at once.

    Each half of its bits becomes the last digits of a large float, which is then subtracted.
    """
    bits = u64(whole)
    high = u64(bits >> u64(32) ^ u64(0x4530000080000000)).view(np.float64)
    low = u64(bits & u64(0xFFFFFFFF) | _BITS_OF_2_52).view(np.float64)
    return float((high - (2.0**84 + 2.0**63 + 2.0**52)) + low)


@helper
def _rate(
    sides: Array, places: tuple[int, int, int], total: Array, rules: Rules, found: Array
) -> float:
    """Note `merits` in `found`, from `start` to `stop` and for "is missing". Returns the best.

    The inner loop has no branch, so the processor rates several splits at once. Floats above 0
    are ordered as their bits are, which lets it keep the best in the same way.
    """
    (start, stop, missing_bin), bits, l2 = places, rules.row_bits, rules.l2
    flat, mask, best = sides.ravel(), (1 << bits) - 1, np.float64(NO_MERIT).view(np.int64)
    rows, gaps = total[0, 1] & mask, sides[0, missing_bin, 1] & mask
    for turn in range(3 if gaps else 1):  # missing cells go below, then above, then alone
        joins, fewest, most = turn == 1, rules.least, rows - max(rules.least, gaps + 1)
        if joins:
            fewest, most = max(rules.least, gaps + 1), rows - rules.least
        elif turn == 2:
            start, stop, most = missing_bin, missing_bin + 1, rows - rules.least
        for vote in range(len(total)):
            all_pull, all_mass = total[vote, 0], float(total[vote, 1] >> bits)
            gap_pull, gap_mass = sides[vote, missing_bin, 0], sides[vote, missing_bin, 1]
            for place in range(start, stop):
                at, slot = u64(vote * sides.shape[1] + place), u64(place)
                pull = flat[u64(2) * at] + gap_pull * joins
                pair = flat[u64(2) * at + u64(1)] + gap_mass * joins
                mass = u64(u64(pair) >> u64(bits) | _BITS_OF_2_52).view(np.float64) - 2.0**52
                earlier = found[u64(joins), slot]
                value = (earlier if vote else 0.0) + merit(
                    _as_float(pull), mass + l2, _as_float(all_pull - pull), all_mass - mass + l2
                )
                value = value if (fewest <= pair & mask) & (pair & mask <= most) else NO_MERIT
                found[u64(joins), slot] = value
                best = max(best, np.float64(value).view(np.int64))
    return np.int64(best).view(np.float64)


@kernel
def partition(bins: Bins, growth: Growth, node: int, start: int, stop: int) -> int:
    """Each side keeps its order, so that a node's rows are read from memory in one direction."""
    fields, rows, spare = growth.nodes[node], growth.rows, growth.spare
    column, code, is_above = fields[COLUMN], fields[CODE], np.empty(BINS + 1, np.uint8)
    missing_code = bins.starts[column + 1] - bins.starts[column] - 2
    for other in range(missing_code + 2):
        is_above[other] = other == code if bins.is_text[column] else other >= code
    is_above[missing_code] = fields[MISSING_ABOVE] or code == missing_code
    codes, below, above = bins.by_column[column], start, start
    for place in range(start, stop):
        # Written to both lists and kept in one: a branch here would be a coin toss.
        row = rows[u64(below)] = spare[u64(above)] = rows[u64(place)]
        goes_above = int(is_above[codes[row]])
        above += goes_above
        below += 1 - goes_above
    for moved in range(stop - below):
        rows[u64(below + moved)] = spare[u64(start + moved)]
    return below


@kernel
def add_leaves(growth: Growth, leaves: Array, values: Array, scores: Array) -> None:
    for leaf in range(len(leaves)):
        for vote in range(scores.shape[1]):
            value = values[leaf, vote]
            for place in range(growth.nodes[leaves[leaf], START], growth.nodes[leaves[leaf], STOP]):
                scores[growth.rows[u64(place)], vote] += value


@kernel
def walk_column(
    column: tuple[Array, Array, bool, int], pairs: Array, total: Array, rules: Rules, needed: float
) -> tuple[float, int]:
    """A sorted column's best merit, or its first cut whose merit is `needed`. 0 is no cut.

    Merit is the same whichever side is summed, so a threshold's side is the rows before it.
    """
    (order, cut_bits, is_text, present), best, count = column, NO_MERIT, 0
    sides = np.zeros((len(pairs), _BLOCK + 2, 2), np.int64)  # then the missing cells, and a carry
    cuts, found = np.empty(_BLOCK, np.int64), np.empty((2, _BLOCK + 1))
    for vote in range(len(pairs)):
        for row in order[present:]:
            sides[vote, _BLOCK, 0] += pairs[vote, row, 0]
            sides[vote, _BLOCK, 1] += pairs[vote, row, 1]
    for first in range(0, present, _BLOCK):
        for vote in range(len(pairs)):
            of_rows, sums = pairs[vote].ravel(), sides[vote].ravel()
            pull, mass, count = sides[vote, -1, 0], sides[vote, -1, 1], 0
            for place in range(first, min(first + _BLOCK, present)):
                prefetch(of_rows, 2 * order[u64(min(place + 2 * AHEAD, present - 1))])
                pull += of_rows[u64(2 * order[u64(place)])]
                mass += of_rows[u64(2 * order[u64(place)] + 1)]
                sums[u64(2 * count)], sums[u64(2 * count + 1)] = pull, mass
                cuts[u64(count)] = cut = place + 1
                is_cut = cut_bits[u64(cut >> 3)] >> (cut & 7) & 1
                count += is_cut
                if is_text and is_cut:
                    pull = mass = 0
            sides[vote, -1, 0], sides[vote, -1, 1] = pull, mass
        best = max(best, _rate(sides, (0, count, _BLOCK), total, rules, found))
        for index in range(count if best >= needed else 0):
            if max(found[0, index], found[int(present < len(order)), index]) >= needed:
                return best, cuts[index]
    return best, 0


@kernel
def add_tree(cells: Array, steps: Array, depth: int, values: Array, scores: Array) -> None:
    """Add a tree's values for the rows of `cells` [row, column] to `scores`. See `Tree.steps`."""
    nodes = np.empty(_WALKERS, np.int64)
    for first in range(0, len(cells), _WALKERS):
        count, nodes[:] = min(_WALKERS, len(cells) - first), 0
        for _ in range(depth):
            for row in range(count):
                node = u64(nodes[row])
                cell = cells[u64(first + row), u64(int(steps[node, 0]))]
                is_above = (steps[node, 1] <= cell) & (cell <= steps[node, 2])
                is_above |= np.isnan(cell) & (steps[node, 3] > 0)
                nodes[row] = int(steps[node, 4]) + is_above
        for row in range(count):
            for vote in range(scores.shape[1]):
                scores[first + row, vote] += values[int(steps[nodes[row], 5]), vote]
