"""Find and make one node's best split, in NumPy. `compiled/splits.py` must match it to the bit.

A split's merit is Σ G² / (H + l2), over its two sides and each vote. G sums the rows' pulls, which
are minus their slopes, and H their curvatures. For the squared error that is the split with the
least error. With AdaBoost's w·y and w, it is the one with the least Gini impurity.

Pulls and curvatures are rounded to ticks (see `ticks.py`). A set of rows is then a pair of integers
for each vote: G, and H with the number of rows in its lowest bits. One addition updates all three.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gdcli.data.columns import Floats, Integers, Mask
from gdcli.trees.bins import Bins
from gdcli.trees.ticks import Ticks
from gdcli.trees.tree import LEAF, TIE

NO_MERIT = -1.0  # of a split that is not allowed
NO_SEED = -1
ROOT = 1  # node n has the rows below its question in node 2n, and those above in 2n + 1

# What is noted of a node: where its rows are in `Growth.rows`, and then its split. CODE is the
# first bin above a threshold, or the bin of a category or of the missing cells. NEXT_CODE is the
# first bin from there on that holds any of the node's rows.
START, STOP, COLUMN, CODE, NEXT_CODE, MISSING_ABOVE = FIELDS = tuple(range(6))

_CELLS_AT_ONCE = 1_000_000  # bounds the memory for a long or a wide table


class Rules(NamedTuple):
    depth: int
    least: int  # rows in a leaf
    row_bits: int  # how many bits of a pair count its rows
    most_step: float  # no step is larger in size
    seed: int  # unless it is NO_SEED, a node tries one random threshold in each column
    l2: float  # in ticks
    unit: int  # G / H in ticks, times 2 to this power, is a step
    rounding: float  # steps this close are equal
    only_votes: bool  # a leaf keeps only the sign of G


class Growth(NamedTuple):
    """A tree in the making."""

    pairs: Ticks  # [vote, row, 2]
    rows: Integers  # each node's are together
    spare: Integers  # room to rearrange them
    nodes: Integers  # [node, field]
    sums: Ticks  # [node, vote, 2]


# These are compiled as they stand.


def merit(pull: Any, mass: Any, other_pull: Any, other_mass: Any) -> Any:
    """From G and H + l2 on each side, as floats, with a single division.

    It must treat the sides alike, to the bit, since a search may sum either of them.
    """
    return (pull * pull * other_mass + other_pull * other_pull * mass) / (mass * other_mass)


def tie_with(best: float) -> float:
    """The least merit that counts as equal. A split that is not allowed never does."""
    return max(best - TIE * best, 0.0)


def unsplit_merit(total: Ticks, rules: Rules) -> float:
    """A split is made unless it has less than this, which takes an l2.

    One that gains nothing is made because the next may gain: exclusive-or needs two.
    """
    found = 0.0
    for vote in range(len(total)):
        pull = float(total[vote, 0])
        found += pull * pull / ((total[vote, 1] >> rules.row_bits) + rules.l2)
    return found


def draw(seed: int, node: int, column: Any) -> Any:
    """A random whole number that does not depend on the order in which nodes are grown."""
    mixed = seed
    for part in (node, column, 0):
        mixed = (mixed + part) * 0x2C1B3C6D & 0x7FFFFFFF
        mixed ^= mixed >> 15
    return mixed


def may_split(growth: Growth, rules: Rules, node: int) -> bool:
    """Not at the full depth, nor with too few rows, nor where they all ask for the same value."""
    start, stop, sums = growth.nodes[node, START], growth.nodes[node, STOP], growth.sums
    if node >> rules.depth or stop - start < 2 * rules.least:
        return False
    pairs, first = growth.pairs, growth.rows[start]
    for vote in range(len(pairs)):
        if rules.only_votes:
            if abs(sums[node, vote, 0]) != sums[node, vote, 1] >> rules.row_bits:
                return True
            continue
        for place in range(start + 1, stop):
            for k in range(2):
                if pairs[vote, growth.rows[place], k] != pairs[vote, first, k]:
                    return True
    return False


def takes_missing(
    side: Ticks, missing: Ticks, total: Ticks, is_best: Sequence[bool], row_bits: int
) -> bool:
    """Whether missing cells go above. `is_best` says if the split is best without and with them.

    In a tie they join the heavier side.
    """
    lead = 0.0  # of the side above, with a margin for rounding
    for vote in range(len(total)):
        mass = total[vote, 1] >> row_bits
        lead += 2 * (side[vote, 1] >> row_bits) + (missing[vote, 1] >> row_bits) - mass + TIE * mass
    return bool(is_best[1] and (lead >= 0 or not is_best[0]))


def note_children(growth: Growth, node: int, side: Ticks, missing: Ticks, row_bits: int) -> None:
    nodes, sums, below, above = growth.nodes, growth.sums, 2 * node, 2 * node + 1
    for vote in range(len(side)):
        for k in range(2):
            sums[above, vote, k] = side[vote, k] + missing[vote, k] * nodes[node, MISSING_ABOVE]
            sums[below, vote, k] = sums[node, vote, k] - sums[above, vote, k]
    middle = nodes[node, START] + (sums[below, 0, 1] & (1 << row_bits) - 1)
    nodes[below, START], nodes[below, STOP] = nodes[node, START], middle
    nodes[above, START], nodes[above, STOP] = middle, nodes[node, STOP]
    nodes[below, COLUMN] = nodes[above, COLUMN] = LEAF


def newton_step(pull: Any, pair: Any, rules: Rules) -> Any:
    step = np.ldexp(pull / ((pair >> rules.row_bits) + rules.l2), rules.unit)
    return np.minimum(np.maximum(step, -rules.most_step), rules.most_step)


def level_order(nodes: Integers) -> Integers:
    """The nodes that were reached, in a `Tree`'s order."""
    order = np.empty(len(nodes), np.int64)
    order[0], place, count = ROOT, 0, 1
    while place < count:
        if nodes[order[place], COLUMN] != LEAF:
            order[count], order[count + 1] = 2 * order[place], 2 * order[place] + 1
            count += 2
        place += 1
    return order[:count]


def prune(growth: Growth, rules: Rules, order: Integers) -> Floats:
    """Drop each question under which all leaves agree. Returns the values, as [node, vote]."""
    nodes, votes = growth.nodes, len(growth.pairs)
    values = np.empty((len(nodes), votes))
    for place in range(len(order) - 1, -1, -1):
        node, below, above = order[place], 2 * order[place], 2 * order[place] + 1
        asks = nodes[node, COLUMN] != LEAF
        matters = asks and (nodes[below, COLUMN] != LEAF or nodes[above, COLUMN] != LEAF)
        for vote in range(votes):
            pull, pair = growth.sums[node, vote, 0], growth.sums[node, vote, 1]
            if rules.only_votes:  # each goes with the heavier sign, and is +1 in a tie
                values[node, vote] = 1 if pull >= -TIE * (pair >> rules.row_bits) else -1
            else:
                values[node, vote] = newton_step(pull, pair, rules)
            if asks and abs(values[below, vote] - values[above, vote]) > rules.rounding:
                matters = True
        if not matters:
            nodes[node, COLUMN] = LEAF
    return values


def finish(growth: Growth, rules: Rules) -> tuple[Integers, Floats, Integers]:
    """The pruned tree: its nodes' fields in order, and its leaves' values and sizes."""
    nodes, votes, order = growth.nodes, len(growth.pairs), level_order(growth.nodes)
    values, count = prune(growth, rules, order), len(order)
    fields, kept, leaves = np.empty((count, len(FIELDS)), np.int64), 0, 0
    leaf_values, sizes = np.empty((count // 2 + 1, votes)), np.empty(count // 2 + 1, np.int64)
    for place in range(count):
        node = order[place]
        if node == ROOT or nodes[node >> 1, COLUMN] != LEAF:
            is_leaf = nodes[node, COLUMN] == LEAF
            for field in range(len(FIELDS)):
                fields[kept, field] = 0 if is_leaf and field > COLUMN else nodes[node, field]
            kept += 1
            if is_leaf:
                for vote in range(votes):
                    leaf_values[leaves, vote] = values[node, vote]
                sizes[leaves] = nodes[node, STOP] - nodes[node, START]
                leaves += 1
    return fields[:kept], leaf_values[:leaves], sizes[:leaves]


# Each of these has a compiled twin.


def to_pairs(
    figures: tuple[Floats, Floats],
    scales: tuple[float, float],
    row_bits: int,
    pairs: Ticks,
    at: int,
) -> Ticks:
    """Round slopes and curvatures [row, vote] into `pairs`, from row `at` on. Returns their sum.

    However light a row is, it counts for a tick.
    """
    pulls, masses = figures[0].T * scales[0], figures[1].T * scales[1]
    pairs = pairs[:, at : at + pulls.shape[1]]
    pairs[..., 0] = np.sign(pulls) * np.maximum(np.rint(np.abs(pulls)), 1)
    pairs[..., 1] = (np.maximum(np.rint(masses), 1).astype(np.int64) << row_bits) + 1
    return total_of(pairs)


def count_bins(bins: Bins, pairs: Ticks, rows: Integers, histogram: Ticks) -> None:
    """Fill in [vote, 2, bin]: the sum of those rows that would be above a split at each bin."""
    histogram[:] = 0
    firsts, columns = bins.starts[:-1], len(bins.is_text)
    step = max(1, _CELLS_AT_ONCE // columns)
    for some in (rows[first : first + step] for first in range(0, len(rows), step)):
        places = (bins.by_row.take(some, axis=0) + firsts).ravel()
        for sums, of_rows in zip(histogram, pairs.take(some, axis=1), strict=True):
            np.add.at(sums[0], places, of_rows[:, 0].repeat(columns))
            np.add.at(sums[1], places, of_rows[:, 1].repeat(columns))
    # The running sum may wrap round past 2^63. Its differences are right all the same.
    running = histogram.cumsum(axis=2)
    histogram += running.take(bins.last_above, axis=2) - running


def split_node(bins: Bins, growth: Growth, rules: Rules, node: int, histogram: Ticks) -> bool:
    """Note the node's best split and its children, if it has one. Of ties, the first wins."""
    total, widths = growth.sums[node], np.diff(bins.starts)
    missing_bins = bins.starts[1:] - 2
    missing = histogram.take(missing_bins.repeat(widths), axis=2)
    missing[..., missing_bins] = 0  # the split "is missing" has none to place
    rows = histogram[0, 1] & (1 << rules.row_bits) - 1
    is_tried = rows > 0
    is_tried[missing_bins + 1] = False
    if rules.seed != NO_SEED:
        present = (total[0, 1] - missing[0, 1]) & (1 << rules.row_bits) - 1
        is_roomy = (rules.least <= rows) & (rows <= present - rules.least)
        is_tried &= _drawn(bins, is_roomy, rules.seed, node)
    tried = np.flatnonzero(is_tried)
    found = merits(histogram.take(tried, axis=2), missing.take(tried, axis=2), total, rules)
    best = found.max(initial=NO_MERIT)
    if best < tie_with(unsplit_merit(total, rules)):
        return False

    is_best = found >= tie_with(best)
    first = is_best.any(axis=0).argmax()
    place = tried[first]
    column = np.searchsorted(bins.starts, place, "right") - 1
    code, side, gaps = place - bins.starts[column], histogram[..., place], missing[..., place]
    empty_bins = np.count_nonzero(rows[place + 1 : bins.last_above[place] + 1] == rows[place])
    missing_above = takes_missing(side, gaps, total, is_best[:, first].tolist(), rules.row_bits)
    missing_above |= place == missing_bins[column]
    growth.nodes[node, COLUMN:] = column, code, code + empty_bins, missing_above
    note_children(growth, node, side, gaps, rules.row_bits)
    return True


def partition(bins: Bins, growth: Growth, node: int, start: int, stop: int) -> int:
    """Of some of a node's rows, put those below its split first. Returns where they end."""
    column, code, _, missing_above = growth.nodes[node, COLUMN:].tolist()
    rows, missing_code = growth.rows[start:stop], bins.starts[column + 1] - bins.starts[column] - 2
    codes = bins.by_column[column].take(rows)
    above = codes == code if bins.is_text[column] else codes >= code
    above[codes == missing_code] = missing_above
    rows[:] = np.append(rows[~above], rows[above])
    return stop - int(np.count_nonzero(above))


def add_leaves(rows: Integers, nodes: Integers, values: NDArray[Any], scores: NDArray[Any]) -> None:
    """`nodes` and `values` are those from `finish`."""
    ranges = nodes[nodes[:, COLUMN] == LEAF, :COLUMN].tolist()
    for (start, stop), value in zip(ranges, values, strict=True):
        scores[rows[start:stop]] += value


def merits(sides: Ticks, missing: Ticks, total: Ticks, rules: Rules) -> Floats:
    """[2, split]: without the missing cells above, and with them. Sums are [vote, 2, split]."""
    bits, mask = rules.row_bits, (1 << rules.row_bits) - 1
    rows, gaps, all_rows = sides[0, 1] & mask, missing[0, 1] & mask, total[0, 1] & mask
    compares = (rows > 0) & (rows < all_rows - gaps)

    def rate(above: Ticks) -> Floats:
        pull, mass = above[:, 0], above[:, 1] >> bits
        other_pull, other_mass = total[:, :1] - pull, (total[:, 1:] >> bits) - mass
        with np.errstate(invalid="ignore", divide="ignore"):  # an empty side is not allowed
            of_votes = merit(1.0 * pull, mass + rules.l2, 1.0 * other_pull, other_mass + rules.l2)
        count = above[0, 1] & mask
        is_allowed = compares & (np.minimum(count, all_rows - count) >= rules.least)
        return np.where(is_allowed, sum(of_votes), NO_MERIT)  # NumPy's sum has an order of its own

    alone = rate(sides)
    return np.array([alone, rate(sides + missing) if gaps.any() else alone])


def total_of(pairs: Ticks) -> Ticks:
    total: Ticks = np.einsum("vrk->vk", pairs)  # several times as quick as `sum` on this shape
    return total


def _drawn(bins: Bins, is_roomy: Mask, seed: int, node: int) -> Mask:
    """All but thresholds, and for each number column one that leaves room on both sides."""
    is_drawn: Mask = bins.is_text.repeat(np.diff(bins.starts))
    is_drawn[bins.starts[1:] - 2] = True
    thresholds = np.flatnonzero(is_roomy & ~is_drawn)
    ends = np.searchsorted(thresholds, bins.starts)
    columns = np.flatnonzero(np.diff(ends))
    chosen = draw(seed, node, columns) % np.diff(ends)[columns]
    is_drawn[thresholds[ends[columns] + chosen]] = True
    return is_drawn
