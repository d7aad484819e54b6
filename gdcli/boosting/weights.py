"""The article's weights D, one for each row and vote.

D is `values / total`. Dividing the weights by their sum therefore changes only `total`, and a
factor that all the rows share can be left out: a round touches only the rows that it gets wrong.
Sums are taken in "ticks", whole numbers in which any order gives the same sum (`trees/ticks.py`).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gdcli.boosting.dataset import Dataset
from gdcli.data.columns import Floats, Integers, Mask
from gdcli.trees.stumps import Hypothesis, RowLoops
from gdcli.trees.ticks import MOST_TICKS, to_full_scale, to_ticks
from gdcli.trees.tree import Signs, Stump, Tree

MAX_ROWS = 10_000  # with fractions
MAX_DIGITS = 12  # denominators can double in length each round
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


class Weights:
    def __init__(
        self,
        start: Floats | float,
        scores: "Scores",
        loops: RowLoops,
        fractions: "FractionWeights | None" = None,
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
        """Multiply each weight by one of two factors, and return their new sum, Z.

        A factor that all rows share changes no D. So the wrong rows' `values` are multiplied by
        the ratio of the two, in `RowLoops.multiply_wrong`, and the others are left alone.
        """
        error, factor = self.error_of(h), wrong / right
        # The largest factor after which the ticks still fit in an integer. Beyond it, start afresh.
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


class Scores:
    """Each training row's score so far, Σ α·h(x), and the error of going by it."""

    def __init__(
        self,
        data: Dataset,
        winners: Callable[[Floats, float], Integers],
        loops: RowLoops,
    ) -> None:
        self.labels, self.classes, self.signs = data.labels, len(data.classes), class_signs(data)
        self.values = np.zeros(self.signs.shape)  # [row, vote]
        self.total_alpha = 0.0
        self.error = 1.0  # the weighted share of the rows that is misjudged
        self._row_ticks = None
        if data.weights is not None:  # however light a row is, it counts for something
            self._row_ticks = np.maximum(to_ticks(to_full_scale(data.weights.copy())), 1)
        self._winners, self._loops = winners, loops

    def add(self, alpha: float, votes: Signs) -> None:
        self.total_alpha += alpha
        misjudged = self._loops.add_votes(self, votes, alpha)
        if self._row_ticks is None:
            self.error = int(np.count_nonzero(misjudged)) / len(misjudged)
        else:
            self.error = int(self._row_ticks @ misjudged) / int(self._row_ticks.sum())

    def misjudged(self) -> Mask:
        """The rows that the learners so far get wrong together."""
        wrong: Mask = self._winners(self.values, self.total_alpha) != self.labels
        return wrong


class FractionWeights:
    """The weights again, in exact fractions. At rate 1, no logarithm is left in them."""

    def __init__(self, data: Dataset) -> None:
        self._columns, self._signs = data.columns, class_signs(data)
        given = [1] * len(data) if data.weights is None else data.weights.tolist()
        rows = np.array([Fraction(repr(weight)) for weight in given])
        self._rows = rows / rows.sum()
        self.values: NDArray[Any] = rows[:, None] * vote_shares(self._signs).astype(object)
        self.last_error = Fraction(0)  # of the latest round's learner
        self.normalise()

    @property
    def is_readable(self) -> bool:
        return all(weight.denominator < 10**MAX_DIGITS for weight in self.values.flat)

    def error_of(self, learner: Stump | Tree) -> Fraction:
        return Fraction(self.values[learner.predict(self._columns) != self._signs].sum())

    def share(self, rows: Mask) -> Fraction:
        """Of the starting weights."""
        return Fraction(self._rows[rows].sum())

    def multiply(self, votes: Signs) -> None:
        """The wrong rows' factor over the right rows' is exp(2α), which is (1 - ε) / ε."""
        wrong = votes != self._signs
        error = self.last_error = Fraction(self.values[wrong].sum())
        if error:
            self.values = np.where(wrong, self.values * ((1 - error) / error), self.values)

    def normalise(self) -> None:
        self.values = self.values / self.values.sum()


def class_signs(data: Dataset) -> Signs:
    """The article's y. Two classes share one vote, and more classes have a vote each."""
    voted_on = [1] if len(data.classes) == 2 else range(len(data.classes))
    return np.where(data.labels[:, None] == np.array(voted_on), np.int8(1), np.int8(-1))


def vote_shares(signs: Signs) -> NDArray[np.int8]:
    """Of many classes, a row's own starts with as much weight as all the others together."""
    return (signs > 0) * np.int8(max(signs.shape[1] - 2, 0)) + np.int8(1)
