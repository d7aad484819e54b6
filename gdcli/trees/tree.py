"""The weak learners. A stump asks one question about a column, and a tree asks several in turn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray

from gdcli.data.columns import Column, Floats, Integers, Mask, NumberColumn, TextColumn
from gdcli.parallel import computed_once

TIE = 1e-12  # errors this close are equal
MAX_DEPTH = 16
LEAF = -1  # in place of a column
_BLOCK = 16384  # rows walked together, so that their cells stay in the processor's cache

Signs = NDArray[np.int8]  # +1 or -1 for each row and vote


class Question(NamedTuple):
    """Rows are "above" where `x >= threshold` or `x = category`.

    With neither, the missing cells are above. With no column, every row is.
    """

    column: int | None = None
    threshold: float | None = None
    category: str | None = None
    missing_above: bool = True

    def above(self, columns: Sequence[Column]) -> Mask:
        if self.column is None:
            return np.ones(len(columns[0]), bool)
        column = columns[self.column]
        if isinstance(column, NumberColumn) and self.threshold is not None:
            # Any comparison with NaN is false, which places the missing cells in one pass.
            values = column.values
            return ~(values < self.threshold) if self.missing_above else values >= self.threshold
        if not isinstance(column, NumberColumn) and self.category is not None:
            matching: Mask = column.codes == column.labels.index(self.category)
            return matching | (column.missing & self.missing_above)
        return column.missing


@dataclass(frozen=True)
class Stump:
    """The rows above get `votes`, and the rest get their opposite.

    Two classes share one vote, the article's polarity. More classes have one each.
    """

    question: Question
    votes: tuple[int, ...]

    @property
    def questions(self) -> tuple[Question, ...]:
        """Those that it asks of a column, as for a tree."""
        return () if self.question.column is None else (self.question,)

    def predict(self, columns: Sequence[Column]) -> Signs:
        """h(x): +1 or -1 for each row and vote."""
        votes = np.array(self.votes, np.int8)
        signs = self.question.above(columns).view(np.int8)[:, None] * (2 * votes)
        signs -= votes
        return signs


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes are listed level by level, from the root.

    That order implies the links: the k-th question, counted from 0, sends the rows below it to
    node 2k + 1 and the rows above it to node 2k + 2.
    """

    nodes: tuple[Question | None, ...]  # None is a leaf
    values: NDArray[Any]  # [leaf, vote]: +1 or -1 for AdaBoost, or else what a score gains
    sizes: Integers  # the training rows in each leaf

    def checked(self) -> Self:
        asking = [node for node, question in enumerate(self.nodes) if question]
        if (
            len(self.nodes) != 2 * len(asking) + 1
            or {len(self.values), len(self.sizes)} != {len(asking) + 1}
            or any(node > 2 * earlier for earlier, node in enumerate(asking))
        ):
            raise ValueError("the nodes do not form a tree")
        return self

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Tree)
            and self.nodes == other.nodes
            and np.array_equal(self.values, other.values)
            and np.array_equal(self.sizes, other.sizes)
        )

    @computed_once
    def questions(self) -> tuple[Question, ...]:
        return tuple(filter(None, self.nodes))

    @computed_once
    def column(self) -> Integers:
        """For each node: the column that it asks about, or `LEAF`."""
        return np.array([question.column if question else LEAF for question in self.nodes])

    @computed_once
    def below(self) -> Integers:
        """Each node's first child. The one for the rows above is next. A leaf names itself."""
        asks = self.column != LEAF
        return np.where(asks, 2 * np.cumsum(asks) - 1, np.arange(len(asks)))

    @computed_once
    def depth(self) -> int:
        first, stop, depth = 0, 1, 0
        while stop < len(self.nodes):
            level = self.nodes[first:stop]
            first, stop, depth = stop, stop + 2 * (len(level) - level.count(None)), depth + 1
        return depth

    @computed_once
    def node_sizes(self) -> Integers:
        return self._summed_upwards(self.sizes.astype(np.int64))

    @computed_once
    def node_means(self) -> Floats:
        """[node, vote]: the mean value that the tree gives to the training rows of each node."""
        shares = self.sizes / self.sizes.sum()
        means = self._summed_upwards(self.values * shares[:, None])
        means /= self._summed_upwards(shares)[:, None]
        means[self.column == LEAF] = self.values
        return means

    def question(self, node: int) -> Question:
        """Of an inner node."""
        question = self.nodes[node]
        assert question
        return question

    def steps(self, columns: Sequence[Column]) -> Floats:
        """The tree as numbers, with a line for each node. A text cell counts as its code.

        A line has the column, the least and the greatest cell that is above, whether a missing cell
        is, the node below, and the leaf's place in `values`. No cell is above a leaf.
        """
        lines: list[Any] = []
        asked = 0
        for node, question in enumerate(self.nodes):
            if not question:
                lines += 0, np.nan, np.nan, False, node, node - asked
                continue
            index, low, high = question.column or 0, question.threshold, np.inf
            if question.category is not None:
                low = high = cast(TextColumn, columns[index]).labels.index(question.category)
            lines += index, low, high, question.missing_above, 2 * asked + 1, 0
            asked += 1
        return np.array(lines, float).reshape(-1, 6)

    def leaves(self, columns: Sequence[Column]) -> Integers:
        """The leaf that each row reaches, as a place in `values`."""
        column, low, high, missing_above, below, leaf = self.steps(columns).T.copy()
        used = np.unique(self.column[self.column != LEAF])
        places, below = np.searchsorted(used, column), below.astype(np.intp)
        has_text, nodes = np.isfinite(high).any(), np.zeros(len(columns[0]), np.intp)
        for start in range(0, len(nodes) if len(used) else 0, _BLOCK):
            rows = slice(start, start + _BLOCK)
            cells = np.array([as_numbers(columns[index], rows) for index in used], float)
            numbers, offsets = np.arange(cells.shape[1]), places * cells.shape[1]
            has_gaps, node = np.isnan(cells).any(), nodes[rows]
            for _ in range(self.depth):
                cell = cells.take(offsets.take(node) + numbers)
                above = cell >= low.take(node)
                if has_text:
                    above &= cell <= high.take(node)
                if has_gaps:
                    above |= np.isnan(cell) & (missing_above > 0).take(node)
                node = below.take(node) + above
            nodes[rows] = node
        leaves: Integers = leaf.astype(np.intp).take(nodes)
        return leaves

    def predict(self, columns: Sequence[Column]) -> NDArray[Any]:
        """h(x), for each row and vote."""
        return self.values.take(self.leaves(columns), axis=0)

    def _summed_upwards(self, of_leaves: NDArray[Any]) -> NDArray[Any]:
        sums = np.zeros((len(self.column), *of_leaves.shape[1:]), of_leaves.dtype)
        asks = self.column != LEAF
        sums[~asks] = of_leaves
        for _ in range(self.depth):
            sums[asks] = sums[1::2] + sums[2::2]
        return sums


def as_numbers(column: Column, rows: slice = slice(None)) -> Floats:
    """Text is its codes. A missing cell is NaN."""
    if isinstance(column, NumberColumn):
        return column.values[rows]
    codes = column.codes[rows]
    return np.where(codes < 0, np.nan, codes)
