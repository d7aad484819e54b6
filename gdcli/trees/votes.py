"""What AdaBoost's searches are given and give back, and the passes over every row in a round."""

from typing import NamedTuple, Protocol

import numpy as np

from gdcli.data.columns import Floats, Integers, Mask
from gdcli.trees.grower import Grower
from gdcli.trees.ticks import Ticks, to_ticks
from gdcli.trees.tree import Signs, Stump, Tree


class RowWeights(Protocol):
    """Each array is indexed [row, vote]."""

    signs: Signs  # y
    values: Floats
    signed: Ticks  # y × values
    total: int  # of the values, in ticks


class RowScores(Protocol):
    values: Floats
    labels: Integers
    total_alpha: float

    def misjudged(self) -> Mask: ...


class Hypothesis(NamedTuple):
    """A weak learner h, and what it says of the training rows."""

    learner: Stump | Tree
    votes: Signs  # h(x)
    wrong_ticks: int  # the weight of the wrong votes


class RowLoops:
    """In NumPy. `compiled/votes.py` has quicker twins."""

    def count_ticks(self, weights: RowWeights) -> int:
        """Work out `signed` from `values`, and return all its ticks."""
        return self.multiply_wrong(weights, weights.signs, 1.0)

    def multiply_wrong(self, weights: RowWeights, votes: Signs, factor: float) -> int:
        """Multiply `values` where the votes are wrong, renew `signed`, and return all its ticks."""
        weights.values *= np.array([1.0, factor]).take(votes != weights.signs)
        ticks = to_ticks(weights.values)
        np.multiply(ticks, weights.signs, out=weights.signed)
        return int(ticks.sum())

    def add_votes(self, scores: RowScores, votes: Signs, alpha: float) -> Mask:
        """Add alpha × votes to `values`, and return the rows that are now misjudged."""
        scores.values += alpha * votes
        return scores.misjudged()


class TreeSearch(NamedTuple):
    grower: Grower
    loops: RowLoops

    def best(self, weights: RowWeights) -> Hypothesis:
        tree, votes = self.grower.best_votes(weights.values, weights.signs, weights.total)
        edge = int(np.einsum("rv,rv", weights.signed, votes))
        return Hypothesis(tree, votes, (weights.total - edge) // 2)
