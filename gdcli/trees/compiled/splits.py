"""The compiled twins of `trees/splits.py`, and a loop that grows a whole branch."""

import numpy as np

from gdcli.trees import splits
from gdcli.trees.bins import BINS, Bins
from gdcli.trees.compiled.compiling import (
    AHEAD,
    Array,
    add_pair,
    calling,
    helper,
    i64,
    kernel,
    prefetch,
    u64,
)
from gdcli.trees.splits import (
    CODE,
    COLUMN,
    MISSING_ABOVE,
    NEXT_CODE,
    NO_MERIT,
    NO_SEED,
    ROOT,
    START,
    STOP,
    Growth,
    Rules,
)
from gdcli.trees.tree import LEAF

_BLOCK = 2048  # rows handled together, so that their cells stay in the processor's cache
_TILE = 4  # columns counted together, so that their histograms do
_SCATTERED = 32  # with under one row in so many, each cell of a column is a fetch of its own
_BELOW, _ABOVE, _ALONE = range(3)  # where the missing cells go, in the order of trying
_BITS_OF_2_52 = u64(0x4330000000000000)  # a whole number under 2^52 fits in its last digits

merit, tie_with, draw = helper(splits.merit), helper(splits.tie_with), helper(splits.draw)
unsplit_merit, may_split = helper(splits.unsplit_merit), kernel(splits.may_split)
takes_missing, note_children = helper(splits.takes_missing), helper(splits.note_children)
prune = helper(calling(splits.prune, helper(splits.newton_step)))
finish = kernel(calling(splits.finish, helper(splits.level_order), prune))


@kernel
def grow_branch(bins: Bins, growth: Growth, rules: Rules, top: int, histograms: Array) -> None:
    """Split `top` and every node under it. Unless it is the root, its histogram is the first.

    Only the smaller child's rows are counted. The parent's histogram less that is the larger's.
    """
    if top == ROOT:
        count_bins(bins, growth.pairs, growth.rows, histograms[0])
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
        for vote in range(len(histogram)):
            for k in range(2):
                for place in range(histogram.shape[2]):
                    histogram[vote, k, place] -= histograms[slot, vote, k, place]


@kernel
def to_pairs(
    figures: tuple[Array, Array], scales: tuple[float, float], row_bits: int, pairs: Array, at: int
) -> Array:
    (slopes, curvatures), total = figures, np.empty((len(pairs), 2), np.int64)
    for vote in range(len(pairs)):
        all_pull = all_mass = 0
        for row in range(len(slopes)):
            exact = slopes[row, vote] * scales[0]
            pull = i64(np.rint(exact)) or i64(exact > 0) - i64(exact < 0)
            mass = ((i64(np.rint(curvatures[row, vote] * scales[1])) or 1) << row_bits) + 1
            pairs[vote, u64(at + row), 0], pairs[vote, u64(at + row), 1] = pull, mass
            all_pull, all_mass = all_pull + pull, all_mass + mass
        total[vote, 0], total[vote, 1] = all_pull, all_mass
    return total


@kernel
def count_bins(bins: Bins, pairs: Array, rows: Array, histogram: Array) -> None:
    by_row, by_column, starts, columns = bins.by_row, bins.by_column, bins.starts, len(bins.is_text)
    tiled = columns // _TILE * _TILE if len(rows) * _SCATTERED >= len(by_row) else 0
    sums = np.empty(2 * starts[-1], np.int64)  # in pairs, so that one instruction adds both
    for vote in range(len(pairs)):
        of_rows = pairs[vote]
        for place in range(len(sums)):
            sums[place] = 0
        for first in range(0, len(rows), _BLOCK):
            for tile in range(0, tiled, _TILE):
                offsets = starts[tile], starts[tile + 1], starts[tile + 2], starts[tile + 3]
                for index in range(first, min(first + _BLOCK, len(rows))):
                    row = rows[u64(index)]
                    pull, mass = of_rows[row, 0], of_rows[row, 1]
                    for k in range(_TILE):
                        add_pair(sums, offsets[k] + by_column[u64(tile + k), row], pull, mass)
        for index in range(len(rows) if tiled < columns else 0):
            row, coming = rows[index], rows[u64(min(index + AHEAD, len(rows) - 1))]
            prefetch(by_row, coming * columns + tiled)
            prefetch(by_row, coming * columns + columns - 1)
            prefetch(of_rows, 2 * coming)
            pull, mass = of_rows[row, 0], of_rows[row, 1]
            for column in range(tiled, columns):
                add_pair(sums, starts[u64(column)] + by_row[row, u64(column)], pull, mass)
        for column in range(columns):
            # Above a threshold are its bin and all the higher ones. Any other bin stands alone.
            alone = starts[column] if bins.is_text[column] else starts[column + 1] - 2
            pull = mass = 0
            for place in range(alone - 1, starts[column] - 1, -1):
                pull = histogram[vote, 0, u64(place)] = pull + sums[u64(2 * place)]
                mass = histogram[vote, 1, u64(place)] = mass + sums[u64(2 * place + 1)]
            for place in range(alone, starts[column + 1]):
                for k in range(2):
                    histogram[vote, k, u64(place)] = sums[u64(2 * place + k)]


@kernel
def split_node(bins: Bins, growth: Growth, rules: Rules, node: int, histogram: Array) -> bool:
    total, starts, mask = growth.sums[node], bins.starts, (1 << rules.row_bits) - 1
    found, best = np.empty((2, histogram.shape[2])), NO_MERIT
    peaks, tried = np.empty(len(starts)), np.empty((len(starts), 2), np.int64)
    for column in range(len(starts) - 1):
        start = starts[column]
        stop = missing_bin = starts[column + 1] - 2
        if rules.seed != NO_SEED and not bins.is_text[column]:
            most = ((total[0, 1] - histogram[0, 1, missing_bin]) & mask) - rules.least
            while start < stop and histogram[0, 1, start] & mask > most:
                start += 1
            while start < stop and histogram[0, 1, stop - 1] & mask < rules.least:
                stop -= 1
            if start < stop:
                start += draw(rules.seed, node, column) % (stop - start)
                stop = start + 1
        tried[column, 0], tried[column, 1] = start, stop
        places = start, stop, missing_bin, bins.is_text[column]
        peaks[column] = _rate(histogram, places, total, rules, found)
        best = max(best, peaks[column])
    if best < tie_with(unsplit_merit(total, rules)):
        return False

    needed, column = tie_with(best), 0
    while peaks[column] < needed:
        column += 1
    first, missing_bin = starts[column], starts[column + 1] - 2
    missing, is_best, place = histogram[:, :, missing_bin], (True, False), missing_bin
    for other in range(tried[column, 0], tried[column, 1]):
        ties = found[0, other] >= needed, found[i64(missing[0, 1] != 0), other] >= needed
        if ties[0] or ties[1]:
            is_best, place = ties, other
            break
    following, side, fields = place, histogram[:, :, place], growth.nodes[node]
    while following < bins.last_above[place] and histogram[0, 1, following + 1] == side[0, 1]:
        following += 1
    fields[COLUMN], fields[CODE], fields[NEXT_CODE] = column, place - first, following - first
    fields[MISSING_ABOVE] = takes_missing(side, missing, total, is_best, rules.row_bits)
    note_children(growth, node, side, missing, rules.row_bits)
    fields[MISSING_ABOVE] |= place == missing_bin  # only now, or its rows would count twice
    return True


@helper
def _small_as_float(whole: int) -> float:
    """Like `_as_float`, for a number from 0 to 2^52."""
    return float(u64(whole | _BITS_OF_2_52).view(np.float64) - 2.0**52)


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
    sides: Array, places: tuple[int, int, int, bool], total: Array, rules: Rules, found: Array
) -> float:
    """Note `merits` in `found`, from `start` to `stop` and for "is missing". Returns the best.

    A number's allowed thresholds lie together, so the inner loop needs no branch, and the processor
    rates several at once. Floats above 0 are ordered as their bits are, which lets it keep the best
    in the same way.
    """
    (start, stop, missing_bin, is_text), bits, l2 = places, rules.row_bits, rules.l2
    mask, best = (1 << bits) - 1, np.float64(NO_MERIT).view(np.int64)
    rows, gaps = total[0, 1] & mask, sides[0, 1, missing_bin] & mask
    for gaps_go in range(1 + (_ALONE if gaps else _BELOW)):
        first, last, joins = start, stop, i64(gaps_go == _ABOVE)
        fewest, most = rules.least, rows - max(rules.least, gaps + 1)
        if joins:
            fewest, most = max(rules.least - gaps, 1), rows - gaps - rules.least
        elif gaps_go == _ALONE:
            first, last, most = missing_bin, missing_bin + 1, rows - rules.least
        while first < last and not fewest <= sides[0, 1, u64(last - 1)] & mask <= most:
            last -= 1
            found[joins, u64(last)] = NO_MERIT
        while first < last:
            if not fewest <= sides[0, 1, u64(first)] & mask <= most:
                found[joins, u64(first)] = NO_MERIT
                first += 1
                continue
            end = first + 1 if is_text else last
            for vote in range(len(total)):
                all_pull, all_mass = total[vote, 0], float(total[vote, 1] >> bits)
                gap_pull = sides[vote, 0, missing_bin] * joins
                gap_pair = sides[vote, 1, missing_bin] * joins
                for place in range(first, end):
                    pull = sides[vote, 0, u64(place)] + gap_pull
                    mass = _small_as_float(u64(sides[vote, 1, u64(place)] + gap_pair) >> u64(bits))
                    other_pull, other_mass = _as_float(all_pull - pull), all_mass - mass
                    value = merit(_as_float(pull), mass + l2, other_pull, other_mass + l2)
                    if vote:
                        value += found[joins, u64(place)]
                    found[joins, u64(place)] = value
                    best = max(best, np.float64(value).view(np.int64))
            first = end
    return np.int64(best).view(np.float64)


@kernel
def partition(bins: Bins, growth: Growth, node: int, start: int, stop: int) -> int:
    """Each side keeps its order, so that a node's rows are read from memory in one direction."""
    fields, rows, spare = growth.nodes[node], growth.rows, growth.spare
    column, code, is_above = fields[COLUMN], fields[CODE], np.empty(BINS + 1, np.uint8)
    missing_code = bins.starts[column + 1] - bins.starts[column] - 2
    for other in range(missing_code + 2):
        is_above[other] = other == code if bins.is_text[column] else other >= code
    is_above[missing_code] = fields[MISSING_ABOVE]
    codes, below, above = bins.by_column[column], start, start
    for place in range(start, stop):
        # Written to both lists and kept in one: a branch here would be a coin toss.
        row = rows[u64(below)] = spare[u64(above)] = rows[u64(place)]
        goes_above = i64(is_above[codes[row]])
        above += goes_above
        below += 1 - goes_above
    for moved in range(stop - below):
        rows[u64(below + moved)] = spare[u64(start + moved)]
    return below


@kernel
def add_leaves(rows: Array, nodes: Array, values: Array, scores: Array) -> None:
    leaf = 0
    for node in range(len(nodes)):
        if nodes[node, COLUMN] == LEAF:
            for vote in range(scores.shape[1]):
                value = values[leaf, vote]
                for place in range(nodes[node, START], nodes[node, STOP]):
                    scores[rows[u64(place)], vote] += value
            leaf += 1


@kernel
def walk_column(
    column: tuple[Array, Array, bool, int], pairs: Array, total: Array, rules: Rules, needed: float
) -> tuple[float, int]:
    """A sorted column's best merit, or its first cut whose merit is `needed`. 0 is no cut.

    Merit is the same whichever side is summed, so a threshold's side is the rows before it.
    """
    (order, cut_bits, is_text, present), best, count = column, NO_MERIT, 0
    sides = np.empty((len(pairs), 2, _BLOCK + 2), np.int64)  # then the missing cells, and a carry
    cuts, found = np.empty(_BLOCK, np.int64), np.empty((2, _BLOCK + 1))
    for vote in range(len(pairs)):
        for k in range(2):
            sides[vote, k, _BLOCK] = sides[vote, k, -1] = 0
            for place in range(present, len(order)):
                sides[vote, k, _BLOCK] += pairs[vote, order[place], k]
    for first in range(0, present, _BLOCK):
        for vote in range(len(pairs)):
            of_rows = pairs[vote]
            pull, mass, count = sides[vote, 0, -1], sides[vote, 1, -1], 0
            for place in range(first, min(first + _BLOCK, present)):
                prefetch(of_rows, 2 * order[u64(min(place + 2 * AHEAD, present - 1))])
                pull += of_rows[order[u64(place)], 0]
                mass += of_rows[order[u64(place)], 1]
                sides[vote, 0, u64(count)], sides[vote, 1, u64(count)] = pull, mass
                cuts[u64(count)] = cut = place + 1
                count += cut_bits[u64(cut >> 3)] >> (cut & 7) & 1
            sides[vote, 0, -1], sides[vote, 1, -1] = pull, mass
            for k in range(2 if is_text else 0):  # a category's side is its own rows alone
                earlier = 0
                for index in range(count):
                    sides[vote, k, index] -= earlier
                    earlier += sides[vote, k, index]
                sides[vote, k, -1] -= earlier
        best = max(best, _rate(sides, (0, count, _BLOCK, is_text), total, rules, found))
        for index in range(count if best >= needed else 0):
            if max(found[0, index], found[i64(present < len(order)), index]) >= needed:
                return best, cuts[index]
    return best, 0
