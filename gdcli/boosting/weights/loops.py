"""The passes over every row that a round makes. `learners/compiled` has quicker twins."""

from typing import TYPE_CHECKING, Protocol

import numpy as np

from gdcli.boosting.weights.signs import Signs
from gdcli.boosting.weights.ticks import to_ticks
from gdcli.data.columns import Mask

if TYPE_CHECKING:
    from gdcli.boosting.weights.distribution import Weights
    from gdcli.boosting.weights.scores import Scores


class RowLoops(Protocol):
    def count_ticks(self, weights: "Weights") -> int:
        """Work out `signed` from `values`, and return all its ticks."""

    def multiply_wrong(self, weights: "Weights", votes: Signs, factor: float) -> int:
        """Multiply `values` where the votes are wrong, renew `signed`, and return all its ticks."""

    def add_votes(self, scores: "Scores", votes: Signs, alpha: float) -> Mask:
        """Add alpha × votes to `values`, and return the rows that are now misjudged."""


class PlainLoops:
    def count_ticks(self, weights: "Weights") -> int:
        ticks = to_ticks(weights.values)
        np.multiply(ticks, weights.signs, out=weights.signed)
        return int(ticks.sum())

    def multiply_wrong(self, weights: "Weights", votes: Signs, factor: float) -> int:
        weights.values *= np.array([1.0, factor]).take(votes != weights.signs)
        return self.count_ticks(weights)

    def add_votes(self, scores: "Scores", votes: Signs, alpha: float) -> Mask:
        scores.values += alpha * votes
        return scores.misjudged()
