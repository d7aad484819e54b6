"""The article's weights D, one for each row and vote.

D is `values / total`. Dividing the weights by their sum therefore changes only `total`, and a
factor that all the rows share can be left out: a round touches only the rows that it gets wrong.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from gdcli.boosting.learners.stump import Stump
from gdcli.boosting.learners.tree import Tree
from gdcli.boosting.weights.loops import RowLoops
from gdcli.boosting.weights.rational import FractionWeights
from gdcli.boosting.weights.scores import Scores
from gdcli.boosting.weights.signs import Signs, vote_shares
from gdcli.boosting.weights.ticks import MOST_TICKS, to_full_scale
from gdcli.data.columns import Floats

_LEAST_ERROR_IN_TICKS = 1e-11  # a high rate can leave less, and rounding to ticks would blur that
_LEAST_FLOAT = float(np.finfo(float).tiny)


@dataclass(frozen=True, slots=True)
class Exp:
    """e to a power. It is kept as that power, so that no rate can make it overflow."""

    power: float

    def __truediv__(self, other: Self) -> Self:
        return type(self)(self.power - other.power)

    def __float__(self) -> float:
        try:
            return math.exp(self.power)
        except OverflowError:
            return math.inf


class Hypothesis(NamedTuple):
    """A weak learner h, and what it says of the training rows."""

    learner: Stump | Tree
    votes: Signs  # h(x)
    wrong_ticks: int  # the weight of the wrong votes, which its search has already summed


class Weights:
    def __init__(
        self,
        start: Floats | float,
        scores: Scores,
        loops: RowLoops,
        fractions: FractionWeights | None = None,
    ) -> None:
        """D starts in proportion to `start`. Any `fractions` follow each step."""
        self.scores, self.signs, self.fractions = scores, scores.signs, fractions
        self._start, self._loops = start, loops
        self.values = np.empty(self.signs.shape)
        self.signed = np.empty(self.signs.shape, np.int64)  # y × values in ticks, for the searches
        self._rescale()
        self._new_total: int | None = self.total

    def normalised(self) -> Floats:
        return self.values / self.total

    def error_of(self, h: Hypothesis) -> float:
        error = h.wrong_ticks / self.total
        if error > _LEAST_ERROR_IN_TICKS:
            return error
        wrong = np.sort(self.values[h.votes != self.signs])  # so that the rows' order cannot matter
        return float(wrong.sum()) / self.total

    def multiply(self, h: Hypothesis, right: Exp, wrong: Exp) -> float:
        """Multiply each weight by one of two factors, and return their new sum, Z."""
        error, factor = self.error_of(h), wrong / right
        room = (MOST_TICKS - self.total) / (error * self.total + self.values.size)
        fits = room > 1 and factor.power < math.log(room)
        self._new_total = self._loops.multiply_wrong(self, h.votes, float(factor)) if fits else None
        if self.fractions:
            self.fractions.multiply(h.votes)
        if error == 0 and np.array_equal(h.votes, self.signs):
            return float(right)
        # An error too small for a float is rounded up, or the product of Z would be no bound.
        return (1 - error) * float(right) + max(error, _LEAST_FLOAT) * float(wrong)

    def normalise(self) -> None:
        """Divide the weights by their sum."""
        if self._new_total is None:
            self._rescale()
        else:
            self.total = self._new_total
        if self.fractions:
            self.fractions.normalise()

    def _rescale(self) -> None:
        """Work out the weights afresh: at the start, and whenever they outgrow their ticks.

        All the rounds' factors come to exp(-y × score). With the largest as 1, none overflows.
        """
        values = np.multiply(-self.signs, self.scores.values, out=self.values)
        values -= values.max()
        np.exp(values, out=values)
        if isinstance(self._start, float):  # a factor that all the rows share
            values *= vote_shares(self.signs)
        else:
            rows = np.maximum(to_full_scale(self._start.copy()), _LEAST_FLOAT)
            values *= rows[:, None] * vote_shares(self.signs)
        to_full_scale(values)
        self.total = self._loops.count_ticks(self)
