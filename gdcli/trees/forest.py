"""A sum of trees, laid out as one table of nodes so that a row walks all of them at once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from types import ModuleType

import numpy as np

from gdcli.data.columns import Column, Floats, Integers, TextColumn
from gdcli.parallel import computed_once
from gdcli.trees.tree import LEAF, Tree, as_numbers

# A step is one row passing one node. NumPy takes so many while Numba loads.
STEPS_WORTH_COMPILING = 50_000_000
_COST_OF_POINTS = 2  # steps, for each that is also credited to a column
_WALKERS = 1 << 15  # rows times trees at once, so that their nodes stay in the processor's cache


class Forest:
    """Each tree comes with its alpha. Rows are given as a column for each of `width` features."""

    def __init__(self, trees: Sequence[tuple[Tree, float]], width: int) -> None:
        self._trees, self._steps_taken = trees, 0
        self._depth = max(tree.depth for tree, _ in trees)
        asked = np.concatenate([tree.column for tree, _ in trees])
        self.columns: list[int] = np.unique(asked[asked != LEAF]).tolist()
        self.categories = _categories(trees)

        coded = [TextColumn("", asked[:0], self.categories.get(c, ())) for c in range(width)]
        steps = np.concatenate([tree.steps(coded) for tree, _ in trees])
        column, self._low, self._high, missing_above, below, _ = steps.T.copy()
        sizes = [len(tree.nodes) for tree, _ in trees]
        self._roots = np.cumsum([0, *sizes[:-1]])
        self._below = below.astype(np.intp) + self._roots.repeat(sizes)
        self._place = np.searchsorted(self.columns, column)  # among the columns in use
        self._missing_above = missing_above > 0
        self._nodes = self._place, self._low, self._high, self._missing_above, self._below
        gains = np.concatenate([alpha * tree.values for tree, alpha in trees])
        self._gains = np.zeros((len(asked), gains.shape[1]))  # [node, vote], for the leaves
        self._gains[asked == LEAF] = gains

    @computed_once
    def base(self) -> Floats:
        """For each vote, the points that no column earns."""
        base: Floats = self._means[self._roots].sum(axis=0)
        return base

    def add(self, scores: Floats, columns: Sequence[Column]) -> None:
        """Trees are added in order, so that no row's score depends on the other rows."""
        cells = self._cells(columns)
        if loops := self._compiled(len(cells)):
            loops.add_forest(cells, self._roots, self._depth, self._nodes, self._gains, scores)
            return
        for rows in self._blocks(len(cells)):
            *_, leaves = self._walk(cells[rows])
            gains = self._gains.take(leaves, axis=0)
            gains[0] += scores[rows]
            scores[rows] = np.add.accumulate(gains)[-1]

    def points(self, columns: Sequence[Column], votes: Integers) -> Floats:
        """[column in use, row, choice], for the `votes` that each row chooses.

        A question earns its column the change that it makes to the tree's mean output, over the
        training rows that come to the node. So `base` and a row's points add up to its score.
        """
        cells = self._cells(columns)
        points = np.zeros((len(self.columns), *votes.shape))
        if loops := self._compiled(votes.size * _COST_OF_POINTS):
            walk = cells, self._roots, self._depth, self._nodes
            loops.add_points(*walk, self._means, np.ascontiguousarray(votes, np.intp), points)
            return points
        for rows in self._blocks(len(cells)):
            block = points[:, rows]
            count = block.shape[1]
            for parents, children in pairwise(self._walk(cells[rows])):
                earners = (self._place.take(parents) * count + np.arange(count)).ravel()
                for choice, vote in enumerate(votes[rows].T):
                    earned = self._means[children, vote] - self._means[parents, vote]
                    sums = np.bincount(earners, earned.ravel(), len(block) * count)
                    block[:, :, choice] += sums.reshape(-1, count)
        return points

    def _compiled(self, rows: int) -> ModuleType | None:
        """The compiled loops, once this forest has had enough work to pay for loading them."""
        self._steps_taken += rows * len(self._roots) * self._depth
        if self._steps_taken > STEPS_WORTH_COMPILING:
            with suppress(ImportError, OSError):  # Numba only saves time
                from gdcli.trees.compiled import forest

                return forest
        return None

    def _walk(self, cells: Floats) -> Iterator[Integers]:
        """[tree, row]: the node at each level, from the root. A row stays at its leaf."""
        row_starts, has_gaps = np.arange(len(cells)) * cells.shape[1], np.isnan(cells).any()
        nodes = self._roots[:, None].repeat(len(cells), axis=1)
        yield nodes
        for _ in range(self._depth):
            cell = cells.take(self._place.take(nodes) + row_starts)
            above = cell >= self._low.take(nodes)
            if self.categories:
                above &= cell <= self._high.take(nodes)
            if has_gaps:
                above |= np.isnan(cell) & self._missing_above.take(nodes)
            nodes = self._below.take(nodes) + above
            yield nodes

    def _cells(self, columns: Sequence[Column]) -> Floats:
        """[row, column in use]. Text is its place among the `categories`, or the place after."""
        cells = np.empty((len(columns[0]), len(self.columns)))
        for place, index in enumerate(self.columns):
            column = columns[index]
            if isinstance(column, TextColumn):
                column = coded_by(column, self.categories.get(index, ()))
            cells[:, place] = as_numbers(column)
        return cells

    def _blocks(self, rows: int) -> Iterator[slice]:
        size = max(1, _WALKERS // len(self._roots))
        return (slice(start, start + size) for start in range(0, rows, size))

    @computed_once
    def _means(self) -> Floats:
        return np.concatenate([alpha * tree.node_means for tree, alpha in self._trees])


def coded_by(column: TextColumn, categories: tuple[str, ...]) -> TextColumn:
    """Any other value gets the code after the last, as one unseen in training already has."""
    places, other = {category: code for code, category in enumerate(categories)}, len(categories)
    codes = np.array([*(places.get(label, other) for label in column.labels), other, -1])
    return TextColumn(column.name, codes[column.codes], categories)


def _categories(trees: Sequence[tuple[Tree, float]]) -> dict[int, tuple[str, ...]]:
    """By column, the values that are asked about."""
    named = defaultdict(set)
    for tree, _ in trees:
        for column, _, category, _ in tree.questions:
            if column is not None and category is not None:
                named[column].add(category)
    return {column: tuple(sorted(values)) for column, values in named.items()}
