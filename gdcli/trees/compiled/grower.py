"""The compiled loops of the tree grower.

A node's histogram is indexed [column, bin, line], with a line as in `trees/criterion.py`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gdcli.data.columns import Integers
from gdcli.parallel import ThreadPool
from gdcli.trees.compiled.compiling import AHEAD, Array, helper, inlined, kernel, prefetch, u64
from gdcli.trees.criterion import NO_GAIN, Targets
from gdcli.trees.grower import BinnedTable, Level, Offers
from gdcli.trees.tree import TIE

BLOCK = 4096  # rows handled together, so that their cells stay in the processor's cache
CACHE_LINE = 8  # ticks that one fetch brings

Arrays = tuple[Array, ...]


@kernel
def transposed(codes: Array) -> Array:
    by_row = np.empty((codes.shape[1], len(codes)), np.uint8)
    for first in range(0, len(by_row), BLOCK):
        for column in range(len(codes)):
            for row in range(first, min(first + BLOCK, len(by_row))):
                by_row[u64(row), column] = codes[column, u64(row)]
    return by_row


@kernel
def find_offers(
    table: Arrays,
    layout: Arrays,
    level: Arrays,
    histograms: Arrays,
    offers: Arrays,
    job: tuple[int, int, int],
) -> None:
    """Fill in the offers of each node's columns from `first` to `stop`."""
    (ranges, columns, places, parents), (first, stop, least) = level, job
    (kept, new), (gains, splits, sides) = histograms, offers
    is_text, missing_code, offered = layout
    lines, found = np.empty((4, new.shape[3]), np.int64), np.empty((new.shape[2], 2))
    node = 0
    while node < len(ranges):
        has_sibling = node + 1 < len(ranges) and places[node] ^ 1 == places[node + 1]
        smaller = larger = node
        if has_sibling and len(kept):
            is_smaller = ranges[node, 1] - ranges[node, 0] < ranges[node + 1, 1] - ranges[node, 1]
            smaller, larger = (node, node + 1) if is_smaller else (node + 1, node)
        counted, used = new[smaller % len(new), first:stop], columns[smaller, first:stop]
        fill(counted, table, ranges[smaller, 0], ranges[smaller, 1], used, missing_code)
        if larger != smaller:
            parent = kept[parents[places[node] // 2], first:stop]
            subtract(parent, counted, new[larger % len(new), first:stop], used, missing_code)
        for each in range(node, max(smaller, larger) + 1):
            for place in range(first, stop):
                column = splits[each, place, 0] = columns[each, place]
                histogram = new[each % len(new), place, : missing_code[column] + 1]
                offer = splits[each, place], sides[each, place]
                kind = is_text[column], offered[column], least
                gains[each, place] = best_split(histogram, kind, offer, lines, found)
        node = max(smaller, larger) + 1


@helper
def fill(
    histogram: Array, table: Arrays, start: int, stop: int, columns: Array, missing_code: Array
) -> None:
    codes, rows, signed, mass = table
    (_, bins, width), votes, stride = histogram.shape, signed.shape[1], codes.shape[1]
    sums, cells, ticks = histogram.ravel(), codes.ravel(), signed.ravel()
    for place in range(len(columns)):
        for index in range((missing_code[columns[place]] + 1) * width):
            sums[u64(place * bins * width + index)] = 0
    for index in range(start, stop if len(columns) else start):
        row, coming = rows[u64(index)], rows[u64(min(index + AHEAD, stop - 1))]
        prefetch(cells, coming * stride + columns[0])
        prefetch(cells, coming * stride + columns[len(columns) - 1])
        if votes == 1:  # the common case, which is several times as quick without the inner loop
            prefetch(ticks, coming)
            tick = ticks[u64(row)]
            weight = abs(tick)
            if len(mass):
                prefetch(mass, coming)
                weight = mass[u64(row)]
            for place in range(len(columns)):
                line = 3 * (place * bins + cells[u64(row * stride + columns[place])])
                sums[u64(line)] += tick
                sums[u64(line + 1)] += weight
                sums[u64(line + 2)] += 1
        else:
            for vote in range(0, votes, CACHE_LINE):
                prefetch(ticks, coming * votes + vote)
            for place in range(len(columns)):
                line = width * (place * bins + cells[u64(row * stride + columns[place])])
                for vote in range(votes):
                    sums[u64(line + vote)] += ticks[u64(row * votes + vote)]
                for vote in range(votes):
                    sums[u64(line + votes + vote)] += abs(ticks[u64(row * votes + vote)])
                sums[u64(line + 2 * votes)] += 1


@inlined
def clear(numbers: Array) -> None:
    for place in range(len(numbers)):
        numbers[place] = 0


@helper
def subtract(parent: Array, part: Array, rest: Array, columns: Array, missing_code: Array) -> None:
    for place in range(len(columns)):
        whole, taken, left = parent[place].ravel(), part[place].ravel(), rest[place].ravel()
        for index in range((missing_code[columns[place]] + 1) * parent.shape[2]):
            left[index] = whole[index] - taken[index]


@helper
def best_split(
    histogram: Array, kind: tuple[bool, int, int], offer: Arrays, lines: Array, found: Array
) -> float:
    """Note the gain of each split in `found`, then fill in the first that ties with the best."""
    (is_text, offered, least), (split, sides) = kind, offer
    total, side, above, missing = lines[0], lines[1], lines[2], histogram[-1]
    last, width = len(histogram) - 1, len(total)
    clear(total)
    for code in range(last + 1):
        for index in range(width):
            total[index] += histogram[code, index]
    present, best = total[-1] - missing[-1], NO_GAIN
    for index in range(width):
        side[index] = total[index] - missing[index]
    for code in range(last):
        found[code, 0] = found[code, 1] = NO_GAIN
        if code < offered and histogram[code, -1]:
            for index in range(width):
                count = histogram[code, index]
                side[index] = count if is_text else side[index] - count
            if 0 < side[-1] < present:
                found[code, 0] = found[code, 1] = gain(side, total, least)
                if missing[-1]:
                    for index in range(width):
                        above[index] = side[index] + missing[index]
                    found[code, 1] = gain(above, total, least)
                best = max(best, found[code, 0], found[code, 1])
    found[last, 0], found[last, 1] = NO_GAIN, gain(missing, total, least)
    best = max(best, found[last, 1])

    needed, code = best - TIE * abs(best), 0
    while max(found[code, 0], found[code, 1]) < needed:
        code += 1
    clear(side)
    for other in range(code if is_text else code + 1, min(code + 1, last) if is_text else last):
        for index in range(width):
            side[index] += histogram[other, index]
    lead = 0
    for index in range(width // 2, width - 1):
        lead += side[index] - (total[index] - missing[index] - side[index])
    missing_above = found[code, 1] >= needed and (lead >= 0 or found[code, 0] < needed)
    for index in range(width):
        sides[1, index] = side[index] + missing[index] * missing_above
        sides[0, index] = total[index] - sides[1, index]
    following = code + 1
    while following < last and not histogram[following, -1]:
        following += 1
    split[1], split[2], split[3] = code, following, missing_above
    return best


@inlined
def gain(above: Array, total: Array, least: int) -> float:
    votes, result = len(total) // 2, 0.0
    for vote in range(votes):
        signed, mass = above[vote], above[u64(votes + vote)]
        below = float(total[vote] - signed) ** 2 / max(total[u64(votes + vote)] - mass, 1)
        result += below + float(signed) ** 2 / max(mass, 1)
    return result if min(above[-1], total[-1] - above[-1]) >= least else NO_GAIN


@kernel
def partition(
    codes: Array, layout: Arrays, rows: Array, spare: Array, ranges: Array, splits: Array
) -> None:
    """Each side keeps its order, so that a node's rows are read from memory in one direction."""
    is_text, missing_code, _ = layout
    is_above = np.empty(256, np.uint8)
    for node in range(len(ranges)):
        column, code = splits[node, 0], splits[node, 1]
        for other in range(missing_code[column]):
            is_above[other] = other == code if is_text[column] else other > code
        is_above[missing_code[column]] = splits[node, 3]
        cells, start, stop = codes[column], ranges[node, 0], ranges[node, 1]
        below = above = start
        for place in range(start, stop):
            # Written to both lists and kept in one: a branch here would be a coin toss.
            row = rows[u64(below)] = spare[u64(above)] = rows[u64(place)]
            goes_above = is_above[cells[u64(row)]]
            above += goes_above
            below += 1 - goes_above
        for moved in range(stop - below):
            rows[u64(below + moved)] = spare[u64(start + moved)]


@kernel
def spread(rows: Array, ranges: Array, values: Array, outputs: Array) -> None:
    for leaf in range(len(ranges)):
        value = values[leaf]
        for row in rows[ranges[leaf, 0] : ranges[leaf, 1]]:
            for vote in range(len(value)):
                outputs[u64(row), vote] = value[vote]


# The plain splitter's offers, from compiled loops. Threads share the columns.


_MOST_KEPT = 8_000_000  # numbers in the histograms of one level


class CompiledSplitter:
    """A node's histogram is its parent's less its sibling's, so only the smaller one is counted.

    That needs the histograms of the level before. They are kept if they fit, and if every node
    uses the same columns.
    """

    def __init__(self, table: BinnedTable, least: int, pool: ThreadPool, draws: bool) -> None:
        self._table, self._least, self._pool, self._draws = table, least, pool, draws
        self._by_row = transposed(table.codes)
        self._rows, self._spare = np.empty((2, table.rows), np.int32)
        self._layout = table.is_text, table.missing_code, table.offered
        self._bins = int(table.missing_code.max()) + 1

    def start(self, targets: Targets) -> None:
        self._targets = targets
        self._rows[:] = np.arange(len(self._rows), dtype=np.int32)
        self._kept = np.zeros((0, 0, 0, 0), np.int64)
        self._parents: Integers = np.zeros(1, int)

    def offers(self, level: Level) -> Offers:
        (nodes, count), line = level.columns.shape, 2 * self._targets.signed.shape[1] + 1
        offers = Offers(
            np.empty((nodes, count)),
            np.empty((nodes, count, 4), np.int64),
            np.empty((nodes, count, 2, line), np.int64),
        )
        keeps = nodes * count * self._bins * line <= _MOST_KEPT
        keeps &= not (self._draws or level.is_last)
        histograms = np.empty((nodes if keeps else 2, count, self._bins, line), np.int64)
        self._pool.share(
            count,
            lambda _, columns: find_offers(
                (self._by_row, self._rows, self._targets.signed, self._targets.mass),
                self._layout,
                (level.ranges, level.columns, level.places, self._parents),
                (self._kept, histograms),
                tuple(offers),
                (columns.start, columns.stop, self._least),
            ),
        )
        self._kept = histograms if keeps else histograms[:0]
        return offers

    def partition(self, nodes: Integers, ranges: Integers, splits: Integers) -> None:
        self._parents = nodes
        self._pool.share(
            len(nodes),
            lambda _, some: partition(
                self._table.codes, self._layout, self._rows, self._spare, ranges[some], splits[some]
            ),
        )

    def spread(self, ranges: Integers, values: NDArray[Any]) -> NDArray[Any]:
        outputs = np.empty((self._table.rows, values.shape[1]), values.dtype)
        spread(self._rows, ranges, values, outputs)
        return outputs
