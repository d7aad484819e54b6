"""The scores of a sum of trees, and each column's part in them."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from gdcli.boosting.learners.tree import LEAF
from gdcli.boosting.model.ensemble import Ensemble
from gdcli.data.columns import Column, Floats, Integers


class Forest:
    """A question earns its column the change that it makes to the tree's mean output.

    The mean is over the training rows that come to a node. So the root's mean, which goes into
    `base`, and the changes along a row's path add up to the output of its leaf.
    """

    def __init__(self, model: Ensemble) -> None:
        self._trees = model.trees
        self._start = np.full(model.schema.votes, model.start)
        asked = np.concatenate([tree.column for tree, _ in self._trees])
        self.columns: list[int] = np.unique(asked[asked != LEAF]).tolist()

    @cached_property
    def base(self) -> Floats:
        return sum((alpha * tree.node_means[0] for tree, alpha in self._trees), self._start)

    def categories(self, column: int) -> tuple[str, ...]:
        named = {
            tree.category[node]
            for tree, _ in self._trees
            for node in np.flatnonzero(tree.column == column).tolist()
        }
        return tuple(sorted(category for category in named if category is not None))

    def scores(self, columns: Sequence[Column]) -> Floats:
        scores = np.tile(self._start, (len(columns[0]), 1))
        for tree, alpha in self._trees:
            scores += (alpha * tree.values).take(tree.leaves(columns), axis=0)
        return scores

    def points(self, columns: Sequence[Column], votes: Integers) -> Floats:
        return self._points(columns, votes[:, None])[:, :, 0]

    def points_for_every_vote(self, columns: Sequence[Column]) -> Floats:
        """[column in use, row, vote]."""
        return self._points(columns, np.arange(len(self._start))[None, :])

    def _points(self, columns: Sequence[Column], votes: Integers) -> Floats:
        """Climb from each row's leaf to the root. The root is its own parent, and adds nothing."""
        points = np.zeros((len(self.columns), len(columns[0]), votes.shape[1]))
        # Flat indices, because they are several times quicker than a pair of arrays.
        cells = np.arange(math.prod(points.shape[1:])).reshape(points.shape[1:])
        for tree, alpha in self._trees:
            parents = np.append(0, np.flatnonzero(tree.column != LEAF).repeat(2))
            changes = alpha * (tree.node_means - tree.node_means[parents])
            offsets = np.searchsorted(self.columns, tree.column[parents]) * cells.size
            nodes = np.flatnonzero(tree.column == LEAF).take(tree.leaves(columns))[:, None]
            for _ in range(tree.depth):
                earned = changes.take(nodes * changes.shape[1] + votes)
                np.add.at(points.ravel(), (offsets.take(nodes) + cells).ravel(), earned.ravel())
                nodes = parents.take(nodes)
        return points
