"""The weak learners. A stump asks one question about a column, and a tree asks several in turn.

Rows go down trees in one place: a `TreeSum`, with its compiled twins in `compiled/walks.py`.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gdcli.data.columns import Column, Floats, Integers, Mask, NumberColumn, TextColumn
from gdcli.parallel import computed_once

TIE = 1e-12  # errors this close are equal
MAX_DEPTH = 16
LEAF = -1  # in place of a column

# A step is one row passing one node. NumPy takes so many while Numba loads.
STEPS_WORTH_COMPILING = 50_000_000
_COST_OF_POINTS = 2  # steps, for each that is also credited to a column
# So many are walked together, so that their nodes and their cells stay in the processor's cache.
_WALKERS, _ROWS_AT_ONCE = 1 << 15, 4096  # rows times trees, and rows
_steps_so_far: Counter[str] = Counter()  # by the kind of walk, in this process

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
            cells, least = column.stored, column.stored_threshold(self.threshold)
            return ~(cells < least) if self.missing_above else cells >= least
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

    @property
    def columns(self) -> set[int]:
        return set() if self.question.column is None else {self.question.column}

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

    # For each node, the parts of its question. A forest has too many to make each an object.
    column: Integers  # or LEAF
    splits: Sequence[float | str | None]  # a threshold or a category
    missing_above: Mask

    values: NDArray[Any]  # [leaf, vote]: +1 or -1 for AdaBoost, or else what a score gains
    sizes: Integers  # the training rows in each leaf

    @classmethod
    def of(cls, nodes: Sequence[Question | None], values: NDArray[Any], sizes: Integers) -> Self:
        """None is a leaf."""
        asked = [question or Question(LEAF, missing_above=False) for question in nodes]
        splits = [q.category if q.threshold is None else q.threshold for q in asked]
        column, _, _, missing_above = zip(*asked, strict=True)
        return cls(np.array(column), splits, np.array(missing_above), values, sizes)

    def checked(self) -> Self:
        asking = np.flatnonzero(self.column != LEAF)
        if (
            len(self.column) != 2 * len(asking) + 1
            or {len(self.values), len(self.sizes)} != {len(asking) + 1}
            or (asking > 2 * np.arange(len(asking))).any()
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

    def question(self, node: int) -> Question:
        """Of an inner node."""
        split, missing_above = self.splits[node], bool(self.missing_above[node])
        if isinstance(split, str):
            return Question(int(self.column[node]), None, split, missing_above)
        return Question(int(self.column[node]), split, None, missing_above)

    @computed_once
    def nodes(self) -> tuple[Question | None, ...]:
        asked = enumerate(self.column.tolist())
        return tuple(None if column == LEAF else self.question(node) for node, column in asked)

    @property
    def questions(self) -> tuple[Question, ...]:
        return tuple(filter(None, self.nodes))

    @property
    def columns(self) -> set[int]:
        return {*self.column.tolist()} - {LEAF}

    @computed_once
    def below(self) -> Integers:
        """Each node's first child. The one for the rows above is next. A leaf names itself."""
        asks = self.column != LEAF
        return np.where(asks, 2 * np.cumsum(asks) - 1, np.arange(len(asks)))

    @computed_once
    def depth(self) -> int:
        first, stop, depth, asked = 0, 1, 0, self.column.tolist()
        while stop < len(asked):
            level = asked[first:stop]
            first, stop, depth = stop, stop + 2 * (len(level) - level.count(LEAF)), depth + 1
        return depth

    @computed_once
    def node_sizes(self) -> Integers:
        return self._summed_upwards(self.sizes.astype(np.int64))

    @computed_once
    def node_means(self) -> Floats:
        """[node, vote]: the mean value that the tree gives to the training rows of each node."""
        shares = self.sizes[:, None] / self.sizes.sum()
        sums = self._summed_upwards(np.hstack([shares, self.values * shares]))
        means: Floats = sums[:, 1:] / sums[:, :1]
        means[self.column == LEAF] = self.values
        return means

    def leaves(self, columns: Sequence[Column]) -> Integers:
        """The leaf that each row reaches, as a place in `values`."""
        places = np.cumsum(self.column == LEAF) - 1
        leaves: Integers = places.take(TreeSum([(self, 1)]).ends(columns)[0])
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


class TreeSum:
    """A sum of trees, each with its alpha. Rows are given as a column for each feature.

    The trees are laid out as one table of nodes, so that a row walks all of them at once.
    """

    def __init__(self, trees: Sequence[tuple[Tree, float]]) -> None:
        self._trees, self._depths = trees, np.array([tree.depth for tree, _ in trees])
        asked = np.concatenate([tree.column for tree, _ in trees])
        asks, splits = asked != LEAF, [split for tree, _ in trees for split in tree.splits]
        self.columns: list[int] = np.flatnonzero(np.bincount(asked[asks])).tolist()

        # A cell is above from `low` to `high`. For text, both are its place among the `categories`.
        low = np.array(
            [np.nan if split is None or type(split) is str else split for split in splits]
        )
        high, self.categories = np.full(len(low), np.inf), dict[int, tuple[str, ...]]()
        for column, values in _values_asked(asked, splits, asks & np.isnan(low)).items():
            categories = self.categories[column] = tuple(sorted({*values.values()}))
            codes = {category: code for code, category in enumerate(categories)}
            low[[*values]] = high[[*values]] = [codes[value] for value in values.values()]

        sizes = [len(tree.column) for tree, _ in trees]
        self._roots = np.cumsum([0, *sizes[:-1]])
        below = np.concatenate([tree.below for tree, _ in trees]) + self._roots.repeat(sizes)
        self._place = np.searchsorted(self.columns, asked)  # among the columns in use
        missing_above = np.concatenate([tree.missing_above for tree, _ in trees])
        self._nodes = self._place, low, high, missing_above, below
        gains = np.concatenate([alpha * tree.values for tree, alpha in trees])
        self._gains = np.zeros((len(asks), gains.shape[1]))  # [node, vote], for the leaves
        self._gains[~asks] = gains

    @computed_once
    def base(self) -> Floats:
        """For each vote, the points that no column earns."""
        base: Floats = self._means[self._roots].sum(axis=0)
        return base

    def ends(self, columns: Sequence[Column]) -> Integers:
        """[tree, row]: the node at which the row ends."""
        ends = np.empty((len(self._roots), len(columns[0])), np.intp)
        for rows, cells in self._blocks(columns):
            ends[:, rows] = self._walk(cells)
        return ends

    def add(self, scores: Floats, columns: Sequence[Column]) -> None:
        """Trees are added in order, so that no row's score depends on the other rows."""
        loops = self._compiled("scores", len(scores))
        for rows, cells in self._blocks(columns, loops):
            if loops:
                loops.add_scores(
                    cells, self._roots, self._depths, self._nodes, self._gains, scores[rows]
                )
                continue
            gains = self._gains.take(self._walk(cells), axis=0)
            gains[0] += scores[rows]
            scores[rows] = np.add.accumulate(gains)[-1]

    def points(self, columns: Sequence[Column], votes: Integers) -> Floats:
        """[column in use, row, choice], for the `votes` that each row chooses.

        A question earns its column the change that it makes to the tree's mean output, over the
        training rows that come to the node. So `base` and a row's points add up to its score.
        """
        points = np.empty((len(self.columns), *votes.shape))
        loops = self._compiled("points", votes.size * _COST_OF_POINTS)
        for rows, cells in self._blocks(columns, loops):
            chosen = np.ascontiguousarray(votes[rows], np.intp)
            block = np.zeros((len(points), *chosen.shape))
            if loops:
                loops.add_points(
                    cells, self._roots, self._depths, self._nodes, self._means, chosen, block
                )
            else:
                self._walk(cells, partial(self._credit, block, chosen))
            points[:, rows] = block
        return points

    def _credit(self, points: Floats, votes: Integers, nodes: Integers, children: Integers) -> None:
        rows = len(votes)
        earners = (self._place.take(nodes) * rows + np.arange(rows)).ravel()
        means, width = self._means, self._means.shape[1]
        before, after = nodes * width, children * width
        for choice, vote in enumerate(votes.T):
            earned = means.take(after + vote) - means.take(before + vote)
            sums = np.bincount(earners, earned.ravel(), len(points) * rows)
            points[:, :, choice] += sums.reshape(-1, rows)

    def _walk(
        self, cells: Floats, on_step: Callable[[Integers, Integers], None] | None = None
    ) -> Integers:
        """[tree, row]: the nodes at which the rows end. A row stays at its leaf."""
        place, low, high, missing_above, below = self._nodes
        row_starts, has_gaps = np.arange(len(cells)) * cells.shape[1], np.isnan(cells).any()
        reached = self._roots[:, None].repeat(len(cells), axis=1)
        for level in range(self._depths.max()):
            nodes = reached[is_deeper := self._depths > level]
            cell = cells.take(place.take(nodes) + row_starts)
            above = cell >= low.take(nodes)
            if self.categories:
                above &= cell <= high.take(nodes)
            if has_gaps:
                above |= np.isnan(cell) & missing_above.take(nodes)
            reached[is_deeper] = children = below.take(nodes) + above
            if on_step:
                on_step(nodes, children)
        return reached

    def _blocks(
        self, columns: Sequence[Column], loops: ModuleType | None = None
    ) -> Iterator[tuple[slice, Floats]]:
        """Some rows at a time, with their cells [row, column in use]."""
        used = [self._as_numbers(index, columns[index]) for index in self.columns]
        size = _ROWS_AT_ONCE if loops else max(1, _WALKERS // len(self._roots))
        for start in range(0, len(columns[0]), size):
            rows = slice(start, min(start + size, len(columns[0])))
            cells = np.empty((rows.stop - start, len(used)))
            for place, values in enumerate(used):
                cells[:, place] = values[rows]
            yield rows, cells

    def _as_numbers(self, index: int, column: Column) -> Floats:
        if isinstance(column, TextColumn):
            column = coded_by(column, self.categories.get(index, ()))
        return as_numbers(column)

    def _compiled(self, kind: str, rows: int) -> ModuleType | None:
        """The compiled loops, once there has been enough work to pay for loading them."""
        _steps_so_far[kind] += rows * int(self._depths.sum())
        if _steps_so_far[kind] > STEPS_WORTH_COMPILING:
            with suppress(ImportError, OSError):  # Numba only saves time
                from gdcli.trees.compiled import walks

                return walks
        return None

    @computed_once
    def _means(self) -> Floats:
        return np.concatenate([alpha * tree.node_means for tree, alpha in self._trees])


def _values_asked(asked: Integers, splits: Sequence[Any], nodes: Mask) -> dict[int, dict[int, str]]:
    """By column and node, the categories that some nodes ask about."""
    values = defaultdict[int, dict[int, str]](dict)
    for node, column in zip(np.flatnonzero(nodes).tolist(), asked[nodes].tolist(), strict=True):
        if splits[node] is not None:
            values[column][node] = splits[node]
    return values


def coded_by(column: TextColumn, categories: tuple[str, ...]) -> TextColumn:
    """Any other value gets the code after the last, as one unseen in training already has."""
    codes = np.append(np.full(len(column.labels) + 1, len(categories)), -1)
    for code, category in enumerate(categories):
        if category in column.code_of:
            codes[column.code_of[category]] = code
    return TextColumn(column.name, codes[column.codes], categories)


def as_numbers(column: Column) -> Floats:
    """Text is its codes. A missing cell is NaN."""
    if isinstance(column, NumberColumn):
        return column.values
    return np.where(column.codes < 0, np.nan, column.codes)
