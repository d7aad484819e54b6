"""Grow a tree level by level. Each node takes its best split, until the depth is reached."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from gdcli.boosting.learners.tree import LEAF, Tree
from gdcli.boosting.learners.trees.binned_table import BinnedTable
from gdcli.boosting.learners.trees.criterion import (
    NO_GAIN,
    ClassTargets,
    NumberTargets,
    Targets,
    first_best,
)
from gdcli.boosting.weights.ticks import Ticks
from gdcli.data.columns import Floats, Integers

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
        asked = [
            (np.nan, None) if column == LEAF else self._table.question(column, code, next_code)
            for column, code, next_code, _ in splits.tolist()
        ]
        thresholds, categories = zip(*asked, strict=True)
        column, missing_above = splits[:, COLUMN].astype(np.int32), splits[:, MISSING_ABOVE] != 0
        return Tree(column, np.array(thresholds), categories, missing_above, values, sizes)


def _needed(questions: list[int], differ: list[bool]) -> NDArray[np.bool_]:
    """Which questions matter: those whose two sides differ, and those on the way to them.

    A split that gains nothing is still made, since the next may: exclusive-or needs two.
    """
    needed = set()
    for index in reversed(range(len(questions))):
        if differ[index] or 2 * index + 1 in needed or 2 * index + 2 in needed:
            needed.add(questions[index])
    return np.array([node in needed for node in questions], bool)
