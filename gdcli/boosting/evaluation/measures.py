"""Measures of ranking and of probabilities, defined as scikit-learn defines them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gdcli.data.columns import Floats, Integers, Mask

_LEAST_PROBABILITY = float(np.finfo(float).eps)  # keeps the loss of a sure mistake finite


@dataclass(frozen=True, eq=False)
class Ranking:
    """Go down the rows from the highest score. Rows that tie are passed in one step."""

    scores: Floats  # of each step
    hits: Floats  # the weight of the positive rows so far
    false_alarms: Floats  # and of the negative ones

    @classmethod
    def of(cls, scores: Floats, is_positive: Mask, weights: Floats) -> Self | None:
        """None unless both classes are there to be ranked."""
        if is_positive.all() or not is_positive.any():
            return None
        steps, step_of_row = np.unique(-scores, return_inverse=True)
        hits, false_alarms = (
            np.bincount(step_of_row, weights * rows).cumsum()
            for rows in (is_positive, ~is_positive)
        )
        return cls(-steps, hits, false_alarms)

    @property
    def roc_curve(self) -> tuple[Floats, Floats]:
        """The shares of the negative and of the positive rows so far, from (0, 0) to (1, 1)."""
        return (
            np.append(0, self.false_alarms / self.false_alarms[-1]),
            np.append(0, self.hits / self.hits[-1]),
        )

    @property
    def auc(self) -> float:
        """The chance that a positive row outranks a negative one. A tie counts half."""
        false_alarms, hits = self.roc_curve
        return float(np.trapezoid(hits, false_alarms))

    @property
    def average_precision(self) -> float:
        """The precision at each step, weighted by the share of the positive rows that it adds."""
        precision = self.hits / (self.hits + self.false_alarms)
        return float(np.diff(self.roc_curve[1]) @ precision)

    @property
    def positive_share(self) -> float:
        return float(self.hits[-1] / (self.hits[-1] + self.false_alarms[-1]))

    @property
    def best_step(self) -> int:
        """Calling this step and those above it positive gives the best balanced accuracy."""
        false_alarms, hits = self.roc_curve
        return int((hits - false_alarms)[1:].argmax())


def log_loss(probabilities: Floats, labels: Integers, weights: Floats) -> float:
    """The mean of -ln(the probability given to the true class)."""
    of_true_class = probabilities[np.arange(len(labels)), labels]
    losses = -np.log(np.maximum(of_true_class, _LEAST_PROBABILITY))
    return float(np.average(losses, weights=weights))
