"""The weights again, in exact fractions. At rate 1, no logarithm is left in them."""

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gdcli.boosting.dataset import Dataset
from gdcli.boosting.learners.stump import Stump
from gdcli.boosting.learners.tree import Tree
from gdcli.boosting.weights.signs import Signs, class_signs, vote_shares
from gdcli.data.columns import Mask

MAX_ROWS = 10_000
MAX_DIGITS = 12  # denominators can double in length each round


class FractionWeights:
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
