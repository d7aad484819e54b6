"""Grow a tree level by level. Each node takes its best split, until the depth is reached."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from gdcli.boosting.weights import Hypothesis, RowLoops, Weights
from gdcli.data.columns import Floats, Integers, NumberColumn, TextColumn
from gdcli.parallel import ThreadPool
from gdcli.trees.candidates import MAX_BINS, Candidates, bin_ends, midpoint
from gdcli.trees.criterion import (
    NO_GAIN,
    ClassTargets,
    NumberTargets,
    Targets,
    first_best,
    gains,
    parts,
    placements,
)
from gdcli.trees.ticks import Ticks
from gdcli.trees.tree import LEAF, Question, Tree

# The training table as a tree sees it: one byte for each cell, which names the cell's bin.


Cut = tuple[float | None, str | None]  # a threshold or NaN, and a category


@dataclass(frozen=True)
class _ColumnBins:
    count: int
    offered: int  # the first so many bins may be asked about
    question: Callable[[int, int], Cut]


class BinnedTable:
    """Bins that no question can tell apart are never split, so a tree's rows follow its rules.

    A number column has a bin for each value, or with over 255 of them for each quantile. A text
    column has a bin for each value, or with over 255 for the 254 commonest and one for the rest.
    The bin after a column's last is for its missing cells.
    """

    def __init__(self, candidates: Candidates, pool: ThreadPool) -> None:
        columns = candidates.columns
        self.rows, self.is_text = candidates.rows, candidates.is_text
        self.codes = np.empty((len(columns), self.rows), np.uint8)

        def cut(index: int) -> _ColumnBins:
            column = columns[index]
            if isinstance(column, TextColumn):
                return self._cut_text(index, column)
            return self._cut_numbers(index, column, candidates)

        self._bins = pool.map(cut, range(len(columns)))
        self.missing_code = np.array([bins.count for bins in self._bins])
        self.offered = np.array([bins.offered for bins in self._bins])
        self.can_split = (self.missing_code > 1) | candidates.has_gaps

    def question(self, column: int, code: int, next_code: int) -> Cut:
        """For a split after the bin `code`, where the next bin with rows is `next_code`."""
        bins = self._bins[column]
        return (None, None) if code == bins.count else bins.question(code, next_code)

    def _cut_numbers(self, index: int, column: NumberColumn, candidates: Candidates) -> _ColumnBins:
        order, ends = candidates.order[index], bin_ends(candidates, index, empty_first=False)
        sizes = np.diff([0, *ends, self.rows])
        self.codes[index, order] = np.arange(len(sizes), dtype=np.uint8).repeat(sizes)
        below, above = column.values[order[[ends[:-1] - 1, ends[:-1]]]].tolist()
        grid, is_exact = candidates.grid_of(index), len(ends) > candidates.count_cuts(index)

        def question(code: int, next_code: int) -> Cut:
            if grid is not None:
                return float(grid[np.searchsorted(grid, below[code], "right")]), None
            # With every value at hand, go midway between the node's own two values.
            return midpoint(below[code], above[next_code - 1 if is_exact else code]), None

        return _ColumnBins(len(ends), len(ends), question)

    def _cut_text(self, index: int, column: TextColumn) -> _ColumnBins:
        sizes = column.counts()
        offered = present = np.flatnonzero(sizes)
        if len(present) > MAX_BINS:
            offered = np.sort(np.argsort(-sizes, kind="stable")[: MAX_BINS - 1])
        count = min(len(present), MAX_BINS)
        code_of = np.full(len(sizes) + 1, len(offered), np.uint8)
        code_of[offered], code_of[-1] = range(len(offered)), count
        self.codes[index] = code_of[column.codes]
        labels = [column.labels[code] for code in offered]
        return _ColumnBins(count, len(offered), lambda code, _: (None, labels[code]))


# A split is a line of these. `CODE` is the last bin below a threshold, the bin of a category, or
# the bin of the missing cells. `NEXT_CODE` is the first bin above a threshold that has rows.
COLUMN, CODE, NEXT_CODE, MISSING_ABOVE = range(4)


class Level(NamedTuple):
    """The nodes of one level that may be split."""

    ranges: Integers  # [node, 2]: where each one's rows start and stop in the splitter's list
    columns: Integers  # [node, n]: the columns that each may use
    places: Integers  # among both children of each node that the level before split
    is_last: bool


class Offers(NamedTuple):
    """The best split of each node in each of its columns."""

    gains: Floats  # [node, n]
    splits: Integers  # [node, n, 4]
    sides: Ticks  # [node, n, 2, line]: the sums below and above; with no split, all are below


class Splitter(Protocol):
    """Does the work that grows with the rows. It keeps a list of them, each node's together."""

    def start(self, targets: Targets) -> None:
        """Begin a tree, with every row at the root."""

    def offers(self, level: Level) -> Offers: ...

    def partition(self, nodes: Integers, ranges: Integers, splits: Integers) -> None:
        """Split these nodes of the level: in each range, put the rows below first."""

    def spread(self, ranges: Integers, values: NDArray[Any]) -> NDArray[Any]:
        """[row, vote]: for each row, the values of the range that it is in."""


class Grown(NamedTuple):
    tree: Tree
    outputs: NDArray[Any]  # for each training row and vote
    sums: Ticks  # of each leaf


@dataclass
class _Nodes:
    """A tree in the making. Each list has an array for each level."""

    ranges: list[Integers]
    sums: list[Ticks] = field(default_factory=list)
    questions: list[Integers] = field(default_factory=list)  # the numbers of the inner nodes
    splits: list[Integers] = field(default_factory=list)


class Grower:
    def __init__(
        self, table: BinnedTable, splitter: Splitter, depth: int, least: int, seed: int | None
    ) -> None:
        """A `seed` makes the trees differ from each other.

        Each node then chooses among a random few columns, and no tree gets every row right.
        """
        self._table, self._splitter, self._depth, self._least = table, splitter, depth, least
        self._random = None if seed is None else np.random.default_rng(seed)
        self._usable = np.flatnonzero(table.can_split) if table.can_split.any() else np.array([0])

    def grow(self, targets: ClassTargets | NumberTargets) -> Grown:
        self._splitter.start(targets)
        nodes = _Nodes([np.array([[0, self._table.rows]])])
        places, first = np.array([0]), 0
        for depth in range(1, self._depth + 1):
            ranges = nodes.ranges[-1][places]
            level = Level(ranges, self._draw_columns(len(places)), places, depth == self._depth)
            offers = self._splitter.offers(level)
            if depth == 1:
                nodes.sums.append(offers.sides[:, 0].sum(axis=1))
            split = np.flatnonzero(offers.gains.max(axis=1) > NO_GAIN)
            best = split, first_best(offers.gains[split])
            ranges, splits, sides = ranges[split], offers.splits[best], offers.sides[best]
            self._splitter.partition(split, ranges, splits)

            nodes.questions.append(first + places[split])
            nodes.splits.append(splits)
            first += len(nodes.ranges[-1])
            children = ranges.repeat(2, axis=0)
            children[0::2, 1] = children[1::2, 0] = ranges[:, 0] + sides[:, 0, -1]
            sums = sides.reshape(-1, sides.shape[-1])
            nodes.ranges.append(children)
            nodes.sums.append(sums)
            places = np.flatnonzero((sums[:, -1] >= 2 * self._least) & ~targets.is_pure(sums))
            if not len(places):
                break
        return self._finish(nodes, targets)

    def _draw_columns(self, nodes: int) -> Integers:
        """All of them, or with a seed ⌈√columns⌉ for each node, as a random forest does."""
        if self._random is None:
            return self._usable[None].repeat(nodes, axis=0)
        count = math.ceil(math.sqrt(len(self._table.codes)))
        shuffled = self._random.random((nodes, len(self._usable))).argsort(axis=1)
        return self._usable[np.sort(shuffled[:, :count], axis=1)]

    def _finish(self, nodes: _Nodes, targets: ClassTargets | NumberTargets) -> Grown:
        ranges, splits = np.concatenate(nodes.ranges), np.concatenate(nodes.splits)
        sums, questions = np.concatenate(nodes.sums), np.concatenate(nodes.questions)
        values: NDArray[Any] = targets.values(sums)
        differ = targets.differ(values[1::2], values[2::2])
        if self._random is not None and len(questions) > 1:
            # A perfect tree would end the boosting, so it stops before its last split.
            differ[-1] &= not np.delete(targets.is_pure(sums), questions).all()
        needed = _needed(questions.tolist(), differ.tolist())

        is_kept = np.append(True, needed.repeat(2))
        of_nodes = np.full((len(sums), splits.shape[1]), LEAF)
        of_nodes[questions[needed]] = splits[needed]
        leaves = np.flatnonzero(is_kept & (of_nodes[:, COLUMN] == LEAF))
        tree = self._tree(of_nodes[is_kept], values[leaves], sums[leaves, -1])
        return Grown(tree, self._splitter.spread(ranges[leaves], tree.values), sums[leaves])

    def _tree(self, splits: Integers, values: NDArray[Any], sizes: Integers) -> Tree:
        nodes = tuple(
            None
            if column == LEAF
            else Question(column, *self._table.question(column, code, next_code), bool(above))
            for column, code, next_code, above in splits.tolist()
        )
        return Tree(nodes, values, sizes)


def _needed(questions: list[int], differ: list[bool]) -> NDArray[np.bool_]:
    """Which questions matter: those whose two sides differ, and those on the way to them.

    A split that gains nothing is still made, since the next may: exclusive-or needs two.
    """
    needed = set()
    for index in reversed(range(len(questions))):
        if differ[index] or 2 * index + 1 in needed or 2 * index + 2 in needed:
            needed.add(questions[index])
    return np.array([node in needed for node in questions], bool)


# Find each node's splits with NumPy. This is the reference for the compiled splitter.


_CELLS_AT_ONCE = 1_000_000  # bounds the memory for a long or a wide table


class PlainSplitter:
    def __init__(self, table: BinnedTable, least: int) -> None:
        self._table, self._least = table, least
        self._bins = int(table.missing_code.max()) + 1

    def start(self, targets: Targets) -> None:
        self._targets, self._rows = targets, np.arange(self._table.rows)

    def offers(self, level: Level) -> Offers:
        found = []
        for (start, stop), columns in zip(level.ranges, level.columns, strict=True):
            rows = self._rows[start:stop]
            lines = self._targets.lines(rows)
            size = max(1, _CELLS_AT_ONCE // (lines.size + self._bins * lines.shape[1]))
            for first in range(0, len(columns), size):
                some = columns[first : first + size]
                found.append(self._best(self._histogram(rows, lines, some), some))
        return Offers(
            *(
                np.concatenate(arrays).reshape(*level.columns.shape, *arrays[0].shape[1:])
                for arrays in zip(*found, strict=True)
            )
        )

    def partition(self, nodes: Integers, ranges: Integers, splits: Integers) -> None:
        table = self._table
        for (start, stop), (column, code, _, missing_above) in zip(ranges, splits, strict=True):
            rows = self._rows[start:stop]
            codes = table.codes[column, rows]
            above = codes == code if table.is_text[column] else codes > code
            above[codes == table.missing_code[column]] = missing_above
            rows[:] = np.append(rows[~above], rows[above])

    def spread(self, ranges: Integers, values: NDArray[Any]) -> NDArray[Any]:
        outputs = np.empty((self._table.rows, values.shape[1]), values.dtype)
        for (start, stop), value in zip(ranges, values, strict=True):
            outputs[self._rows[start:stop]] = value
        return outputs

    def _histogram(self, rows: Integers, lines: Ticks, columns: Integers) -> Ticks:
        """[column, bin, line]."""
        bins = self._table.codes[columns[:, None], rows] + self._bins * np.c_[: len(columns)]
        histogram = np.zeros((lines.shape[1], len(columns) * self._bins), np.int64)
        for sums, amounts in zip(histogram, lines.T, strict=True):
            np.add.at(sums, bins.ravel(), np.tile(amounts, len(columns)))
        return histogram.T.reshape(len(columns), self._bins, -1)

    def _best(self, histogram: Ticks, columns: Integers) -> tuple[Floats, Integers, Ticks]:
        """Each column's gain, split and sides."""
        table, each, codes = self._table, np.arange(len(columns)), np.arange(self._bins)
        missing_code, total = table.missing_code[columns], histogram[0].sum(axis=0)
        missing, has_rows = histogram[each, missing_code], histogram[..., -1] > 0

        # A split is named by a bin with rows, and has other present cells on its other side.
        later = total - missing[:, None] - histogram.cumsum(axis=1)
        sides = np.where(table.is_text[columns, None, None], histogram, later)
        counts, present = sides[..., -1], total[-1] - missing[:, -1:]
        compares = has_rows & (codes < table.offered[columns, None])
        compares &= (counts > 0) & (counts < present)

        above = np.zeros((*has_rows.shape, 2, len(total)), np.int64)
        missing_above = np.ones((*has_rows.shape, 2), bool)
        above[compares], missing_above[compares] = placements(
            sides[compares], missing[np.nonzero(compares)[0]], total
        )
        above[each, missing_code, 0] = missing  # the split "is missing" comes last
        gain, is_split = np.full(missing_above.shape, NO_GAIN), above[..., -1] > 0
        gain[is_split] = gains(above[is_split], total, self._least)

        best = each, *np.divmod(first_best(gain.reshape(len(columns), -1)), 2)
        next_code = (has_rows & (codes > best[1][:, None])).argmax(axis=1)
        splits = np.column_stack([columns, best[1], next_code, missing_above[best]])
        return gain.max(axis=(1, 2)), splits, np.stack([total - above[best], above[best]], axis=1)


# The grower, as each kind of boosting asks for it.


class ClassTreeSearch:
    def __init__(self, grower: Grower, loops: RowLoops) -> None:
        self._grower, self.loops = grower, loops

    def best(self, weights: Weights) -> Hypothesis:
        tree, votes, sums = self._grower.grow(ClassTargets.of(weights.signed))
        signed, mass = parts(sums)
        return Hypothesis(tree, votes, int(np.sum(mass - tree.values * signed)) // 2)


class NumberTreeSearch:
    def __init__(self, grower: Grower) -> None:
        self._grower = grower

    def best(self, residuals: Floats, weights: Floats | None) -> tuple[Tree, Floats]:
        tree, outputs, _ = self._grower.grow(NumberTargets.of(residuals, weights))
        return tree, outputs[:, 0]
