"""The rounds again in exact fractions. At rate 1, no logarithm is left in the weights."""

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gdcli.boosting.dataset import Dataset
from gdcli.boosting.learners.stump import Stump
from gdcli.boosting.weights.ticks import class_signs, vote_shares
from gdcli.data.columns import Mask

MAX_ROWS = 10_000
MAX_DIGITS = 12  # denominators can double in length each round


class ExactWeights:
    def __init__(self, data: Dataset) -> None:
        self._columns = data.columns
        self._signs = class_signs(data)
        given = [1] * len(data) if data.weights is None else data.weights.tolist()
        rows = np.array([Fraction(repr(weight)) for weight in given])
        self._rows = rows / rows.sum()
        start = rows[:, None] * vote_shares(self._signs).astype(object)
        self.values: NDArray[Any] = start / start.sum()

    @property
    def is_readable(self) -> bool:
        return all(weight.denominator < 10**MAX_DIGITS for weight in self.values.flat)

    def error(self, stump: Stump) -> Fraction:
        return Fraction(self.values[self._wrong(stump)].sum())

    def share(self, rows: Mask) -> Fraction:
        return Fraction(self._rows[rows].sum())

    def update(self, stump: Stump) -> None:
        """Afterwards the wrong rows hold exactly half of the weight."""
        if error := self.error(stump):
            self.values = (
                self.values / np.array([2 * (1 - error), 2 * error])[self._wrong(stump).astype(int)]
            )

    def _wrong(self, stump: Stump) -> Mask:
        wrong: Mask = stump.predict(self._columns) != self._signs
        return wrong
