"""The article's weights D, one per row and vote.

They are kept unnormalised, scaled so that they total about 2^60, and summed as whole "ticks".
Integer sums are exact in any order, so neither row order, threads nor the choice of search can
change a stump.
"""

import math

import numpy as np
from numpy.typing import NDArray

from gdcli.boosting.dataset import Dataset
from gdcli.boosting.learners.stump import Stump
from gdcli.boosting.model.ensemble import winners
from gdcli.data.columns import Floats, Mask

Ticks = NDArray[np.int64]

_FULL_SCALE = 60
_MOST_TICKS = 3 << 60  # twice any sum still fits in 63 bits


def to_ticks(values: Floats) -> Ticks:
    return np.rint(values).astype(np.int64)


def to_full_scale(values: Floats) -> Floats:
    """Scale by powers of two, which changes no digit."""
    values = np.ldexp(values, -math.frexp(values.max())[1])
    return np.ldexp(values, _FULL_SCALE - math.frexp(values.sum())[1])


def class_signs(data: Dataset) -> NDArray[np.int8]:
    """y: +1 or -1 for each row and vote."""
    voted_on = [1] if len(data.classes) == 2 else range(len(data.classes))
    return np.where(data.labels[:, None] == np.array(voted_on), np.int8(1), np.int8(-1))


def vote_shares(signs: NDArray[np.int8]) -> NDArray[np.int8]:
    """Of many classes, a row's own starts with as much weight as all the others together."""
    return np.where(signs > 0, np.int8(max(signs.shape[1] - 1, 1)), np.int8(1))


class Weights:
    def __init__(self, data: Dataset) -> None:
        self.data = data
        self.signs = class_signs(data)
        self.scores = np.zeros(self.signs.shape)
        self.total_alpha = 0.0
        self.train_error = 1.0
        rows = to_full_scale(np.ones(len(data)) if data.weights is None else data.weights)
        self._start = rows[:, None] * vote_shares(self.signs)
        self._row_ticks = np.maximum(to_ticks(rows), 1)
        self._all_row_ticks = int(self._row_ticks.sum())
        self.values = to_full_scale(self._start)
        self.total = self._recount()

    def normalised(self) -> Floats:
        return self.values / self.total

    def error_of(self, stump: Stump) -> float:
        wrong = stump.predict(self.data.columns) != self.signs
        return float(np.sort(self.values[wrong]).sum()) / self.total  # sorted, so in any row order

    def misjudged(self) -> Mask:
        """The rows that the stumps so far get wrong together."""
        wrong: Mask = winners(self.scores, self.total_alpha) != self.data.labels
        return wrong

    def update(self, stump: Stump, alpha: float, error: float) -> int:
        """D = D × exp(-alpha·y·h). Returns the number of votes that the stump got wrong.

        Up to scale, that leaves the right rows alone and multiplies the wrong ones by exp(2·alpha).
        """
        self.total_alpha += alpha
        room = (_MOST_TICKS - self.total) / (error * self.total + self.values.size)
        fits = room > 1 and 2 * alpha < math.log(room)
        mistakes, misjudged = self._reweight(stump, alpha, math.exp(2 * alpha) if fits else 1.0)
        self.train_error = misjudged / self._all_row_ticks
        if not fits:
            self._restart_from_scores()
        return mistakes

    def _reweight(self, stump: Stump, alpha: float, factor: float) -> tuple[int, int]:
        guesses = stump.predict(self.data.columns)
        wrong = guesses != self.signs
        self.scores += alpha * guesses
        self.values *= np.where(wrong, factor, 1.0)
        self.total = self._recount()
        return int(np.count_nonzero(wrong)), int(self._row_ticks @ self.misjudged())

    def _restart_from_scores(self) -> None:
        """All the rounds' factors at once, which stays finite at any rate."""
        exponents = -self.signs * self.scores
        exponents -= exponents.max()
        self.values = to_full_scale(self._start * np.exp(exponents, out=exponents))
        self.total = self._recount()

    def _recount(self) -> int:
        return int(to_ticks(self.values).sum())
