"""What is recorded of the splits: those that a stump was chosen from, and each node of a tree."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gdcli.boosting.learners.splits.candidates import Candidates, Split
from gdcli.boosting.learners.stump import TIE
from gdcli.boosting.learners.tree import LEAF, Tree
from gdcli.data.columns import Column, Floats

MAX_LISTED_ROWS = 60
MAX_LISTED_SPLITS = 200


class NodeSums(NamedTuple):
    """Over the rows of each node. Each is indexed [node, vote]."""

    mass: Floats  # Σw
    signed: Floats  # Σw·y

    @property
    @np.errstate(over="ignore", invalid="ignore")  # squares of huge targets, which are only shown
    def merits(self) -> Floats:
        """(Σw·y)²/Σw, summed over the votes. A node takes the split whose sides have the most."""
        merits: Floats = (self.signed * self.means).sum(axis=1)
        return merits

    @property
    def means(self) -> Floats:
        return self.signed / np.where(self.mass > 0, self.mass, np.inf)


def node_sums(tree: Tree, columns: Sequence[Column], weights: Floats, y: Floats) -> NodeSums:
    """`weights` and `y` are indexed [row, vote]."""
    leaves, is_leaf = tree.leaves(columns), tree.column == LEAF
    sums = np.zeros((len(is_leaf), 3, y.shape[1]))
    for kind, terms in enumerate((weights, weights * y, weights * np.abs(y))):
        sums[is_leaf, kind] = np.transpose([np.bincount(leaves, vote) for vote in terms.T])
    for node in np.flatnonzero(~is_leaf)[::-1]:
        sums[node] = sums[tree.below[node]] + sums[tree.below[node] + 1]
    return NodeSums(sums[:, 0], without_rounding(sums[:, 1], sums[:, 2]))


def without_rounding(sums: Floats, sizes: Floats | float) -> Floats:
    """Where terms of these sizes cancel, a reader should see 0, as on paper, and not 5.5511e-17."""
    return np.where(np.abs(sums) <= TIE * sizes, 0.0, sums)


def every_split(candidates: Candidates) -> list[Split] | None:
    """None if there are too many to list.

    The two values of a two-valued column make the same split, so only the first is listed.
    """
    if candidates.rows > MAX_LISTED_ROWS or candidates.count_cuts() > MAX_LISTED_SPLITS:
        return None
    listed = []
    for column in range(len(candidates.columns)):
        splits = list(candidates.splits(column))
        if candidates.is_text[column] and len(candidates.cuts(column)) == 2:
            del splits[1]
        listed += splits
    return listed
