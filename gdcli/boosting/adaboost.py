"""AdaBoost, as in the article."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from gdcli.boosting.learners.search import PlainSearch
from gdcli.boosting.learners.stump import TIE, Stump

LEAST_ERROR = 1e-10  # keeps a perfect stump's alpha finite


class Round(NamedTuple):
    number: int
    stump: Stump
    error: float
    alpha: float
    train_error: float
    perfect: bool

    @property
    def normaliser(self) -> float:
        """Z, the sum of the weights after they are multiplied. Its product bounds the error."""
        grow = math.exp(min(self.alpha, 700))
        return (1 - self.error) / grow + self.error * grow


def boost(search: PlainSearch, rounds: int, rate: float = 1.0) -> Iterator[Round]:
    """Ends early when no stump beats chance, or when one is perfect."""
    weights = search.weights
    for number in range(1, rounds + 1):
        stump, error = search.best()
        if error >= 0.5 - TIE:
            return
        epsilon = max(error, LEAST_ERROR)
        alpha = rate * 0.5 * math.log((1 - epsilon) / epsilon)
        mistakes = weights.update(stump, alpha, error)
        yield Round(number, stump, error, alpha, weights.train_error, perfect=mistakes == 0)
        if mistakes == 0:
            return
