"""AdaBoost, as in the article. With more than two classes it is Schapire and Singer's AdaBoost.MH.

The rows are (x, y), with y = +1 or -1. Each round finds a weak learner h, and moves the weights D
towards the rows that h gets wrong. The search for h and the arithmetic behind D are passed in.

The article's h is a stump: x >= threshold, with a polarity of +1 or -1 (`trees/tree.py`).
Its thresholds, such as 1:1:9, are read in `trees/candidates.py`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import log, sqrt
from typing import Protocol

import numpy as np

from gdcli.boosting.dataset import Dataset
from gdcli.boosting.rounds import Round
from gdcli.boosting.weights import Exp, FractionWeights, Scores, Weights
from gdcli.data.columns import Floats, Integers
from gdcli.trees.stumps import Hypothesis, RowLoops
from gdcli.trees.tree import TIE

LEAST_ERROR = 1e-10  # keeps a perfect learner's alpha finite


class LearnerSearch(Protocol):
    def best(self, weights: Weights) -> Hypothesis:
        """A weak learner for these weights, and what it says of each training row."""


@dataclass(frozen=True)
class AdaBoostRound(Round):
    error: float  # ε
    shrink: float  # exp(-alpha), for the rows that the learner gets right
    grow: float  # exp(alpha), for the others
    z: float  # the sum of the weights after that, which they are then divided by
    bound: float  # the training error is at most this


def starting_weights(data: Dataset, loops: RowLoops, fractions: bool = False) -> Weights:
    """D(i) = 1/m. Rows that come with weights of their own get their share of those.

    `loops` does the arithmetic on every row, in NumPy or compiled.
    """
    m = len(data)
    start = 1 / m if data.weights is None else data.weights
    scores = Scores(data, winners, loops)
    return Weights(start, scores, loops, FractionWeights(data) if fractions else None)


def adaboost(
    search: LearnerSearch, weights: Weights, rounds: int, rate: float = 1.0
) -> Iterator[AdaBoostRound]:
    """Ends early when the learner does no better than chance, or when it is perfect."""
    scores = weights.scores
    product_of_z = 1.0
    for number in range(1, rounds + 1):
        # Of every threshold and both polarities, the h with the least error
        h = search.best(weights)

        # ε = the sum of D(i) over the rows where h(x) ≠ y
        error = weights.error_of(h)
        if error >= 1 / 2 - TIE:
            return

        # α = 1/2 × ln((1 - ε) / ε), with ε kept above 0. The article's rate is 1.
        epsilon = max(error, LEAST_ERROR)
        alpha = rate * 0.5 * log((1 - epsilon) / epsilon)

        # score(x) = Σ α × h(x)
        scores.add(alpha, h.votes)

        # D = D × exp(-α × y × h(x)), where y × h(x) is +1 for a right row and -1 for a wrong one
        shrink, grow = Exp(-alpha), Exp(alpha)
        z = weights.multiply(h, right=shrink, wrong=grow)

        # D = D / sum(D)
        weights.normalise()

        # Beyond the article: the training error is at most the product of every round's Z.
        product_of_z *= z
        bound = sqrt(scores.classes - 1) * product_of_z
        perfect = error == 0 and np.array_equal(h.votes, weights.signs)
        figures = error, float(shrink), float(grow), z, bound
        yield AdaBoostRound(number, h.learner, alpha, scores.error, perfect, *figures)
        if perfect:
            return


def winners(scores: Floats, total_alpha: float) -> Integers:
    """The final classifier, H(x) = sign(Σ α × h(x)), as a class's number for each row of scores.

    A score of 0 is positive. Of more classes the highest score wins, and the first wins a tie.
    """
    rounding = TIE * total_alpha
    if scores.shape[1] == 1:
        return (scores[:, 0] >= -rounding).astype(np.int32)
    by_class = scores.T.copy()  # NumPy is several times slower along short rows
    first, is_later = np.zeros(len(scores), np.int32), np.ones(len(scores), bool)
    for is_behind in by_class < by_class.max(axis=0) - rounding:
        is_later &= is_behind
        first += is_later
    return first
