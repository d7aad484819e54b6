"""A tree: a stump's question at each inner node, and a value for each vote at each leaf."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gdcli.data.columns import Column, Floats, Integers, Mask, NumberColumn

# A stump: one question about one column, and a vote for each answer.


TIE = 1e-12  # errors this close are equal


@dataclass(frozen=True)
class Stump:
    """Rows are "above" where `x >= threshold` or `x = category`.

    With neither, the missing cells are above. With no column, every row is.
    Rows above get `votes`, and the rest get their opposite. Two classes share one vote, the
    article's polarity; more classes have one each.
    """

    votes: tuple[int, ...]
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

    def predict(self, columns: Sequence[Column]) -> NDArray[np.int8]:
        """h(x): +1 or -1 for each row and vote."""
        votes = np.array(self.votes, np.int8)
        signs = self.above(columns).view(np.int8)[:, None] * (2 * votes)
        signs -= votes
        return signs


MAX_DEPTH = 16
LEAF = -1  # in place of a column
_BLOCK = 16384  # rows walked together, so that their cells stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes are listed level by level, from the root. A question means what it does in a `Stump`.

    That order implies the links: the k-th question, counted from 0, sends the rows below it to
    node 2k + 1 and the rows above it to node 2k + 2.
    """

    column: Integers  # for each node
    threshold: Floats  # NaN where the question has none
    category: tuple[str | None, ...]
    missing_above: Mask
    values: NDArray[Any]  # [leaf, vote]: +1 or -1 for classes, or a mean residual
    sizes: Integers  # the training rows in each leaf

    def __post_init__(self) -> None:
        nodes, questions = len(self.column), np.flatnonzero(self.column != LEAF)
        if (
            {len(self.threshold), len(self.category), len(self.missing_above)} != {nodes}
            or {len(self.values), len(self.sizes)} != {len(questions) + 1}
            or nodes != 2 * len(questions) + 1
            or (questions > 2 * np.arange(len(questions))).any()
        ):
            raise ValueError("the nodes do not form a tree")

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Tree)
            and self.category == other.category
            and np.array_equal(self.threshold, other.threshold, equal_nan=True)
            and all(
                np.array_equal(getattr(self, name), getattr(other, name))
                for name in ("column", "missing_above", "values", "sizes")
            )
        )

    @cached_property
    def below(self) -> Integers:
        """Each node's first child. The one for the rows above is next. A leaf names itself."""
        asks = self.column != LEAF
        return np.where(asks, 2 * np.cumsum(asks) - 1, np.arange(len(asks)))

    @cached_property
    def depth(self) -> int:
        questions, node, depth = np.flatnonzero(self.column != LEAF), len(self.column) - 1, 0
        while node:
            node, depth = int(questions[(node - 1) // 2]), depth + 1
        return depth

    @cached_property
    def node_sizes(self) -> Integers:
        return self._summed_upwards(self.sizes.astype(np.int64))

    @cached_property
    def node_means(self) -> Floats:
        """[node, vote]: the mean value that the tree gives to the training rows of each node."""
        shares = self.sizes / self.sizes.sum()
        means = self._summed_upwards(self.values * shares[:, None])
        means /= self._summed_upwards(shares)[:, None]
        means[self.column == LEAF] = self.values
        return means

    def question(self, node: int) -> Stump:
        """An inner node's question, as a stump that votes +1 for the rows above."""
        threshold = None if np.isnan(self.threshold[node]) else float(self.threshold[node])
        column, missing_above = int(self.column[node]), bool(self.missing_above[node])
        return Stump((1,), column, threshold, self.category[node], missing_above)

    def leaves(self, columns: Sequence[Column]) -> Integers:
        """The leaf that each row reaches, as a place in `values`."""
        asks = self.column != LEAF
        nodes = np.zeros(len(columns[0]), np.intp)
        used = np.unique(self.column[asks])
        places, missing_above = np.searchsorted(used, self.column), self.missing_above & asks
        low, high = self._ranges(columns)
        for start in range(0, len(nodes) if len(used) else 0, _BLOCK):
            rows = slice(start, start + _BLOCK)
            cells = np.array([_as_numbers(columns[index], rows) for index in used], float)
            numbers, offsets = np.arange(cells.shape[1]), places * cells.shape[1]
            has_gaps, node = np.isnan(cells).any(), nodes[rows]
            for _ in range(self.depth):
                cell = cells.take(offsets.take(node) + numbers)
                above = cell >= low.take(node)
                if high is not None:
                    above &= cell <= high.take(node)
                if has_gaps:
                    above |= np.isnan(cell) & missing_above.take(node)
                node = self.below.take(node) + above
            nodes[rows] = node
        leaf_numbers: Integers = np.cumsum(~asks) - 1
        return leaf_numbers.take(nodes)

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

    def _ranges(self, columns: Sequence[Column]) -> tuple[Floats, Floats | None]:
        """The least and the greatest cell that is above each node. A text cell is its code."""
        if self.category.count(None) == len(self.category):
            return self.threshold, None
        low, high = self.threshold.copy(), np.full(len(self.column), np.inf)
        for node, category in enumerate(self.category):
            if category is not None and not isinstance(
                column := columns[self.column[node]], NumberColumn
            ):
                low[node] = high[node] = column.labels.index(category)
        return low, high


def _as_numbers(column: Column, rows: slice) -> Floats:
    if isinstance(column, NumberColumn):
        return column.values[rows]
    codes = column.codes[rows]
    return np.where(codes < 0, np.nan, codes)
