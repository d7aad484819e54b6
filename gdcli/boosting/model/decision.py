"""How scores become classes and probabilities.

Scores are [row, vote]: two classes share one vote, and more classes have one each.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gdcli.boosting.adaboost import winners
from gdcli.boosting.learners.stump import TIE
from gdcli.data.columns import Floats, Integers

Link = Literal["softmax", "logistic"]


@dataclass(frozen=True)
class Calibration:
    """The logistic function of `scale` × score, or for more than two classes the softmax."""

    scale: float = 2.0  # the textbook's: AdaBoost's score estimates half the log odds
    cap: float = 1.0  # no probability is higher
    link: Link = "softmax"  # format 1 took each class's logistic function, and normalised them

    def probabilities(self, scores: Floats) -> Floats:
        """[row, class]."""
        two_classes = scores.shape[1] == 1
        logs = self.scale * (np.hstack([-scores, scores]) if two_classes else scores)
        if two_classes or self.link == "logistic":
            logs = -np.logaddexp(0, -logs)
        shares = _softmax(logs)
        if self.cap < 1:
            rows, classes = np.nonzero(shares > self.cap)
            logs[rows, classes] = -np.inf  # the other classes share what the cap leaves
            shares[rows] = (1 - self.cap) * _softmax(logs[rows])
            shares[rows, classes] = self.cap
        return shares

    def least_positive_score(self, cutoff: float | None) -> float:
        """For two classes. It is infinite if the cap keeps every probability on one side."""
        if cutoff is None:
            return 0.0
        if not 1 - self.cap < cutoff <= self.cap:
            return math.copysign(math.inf, cutoff - 0.5)
        return math.log(cutoff / (1 - cutoff)) / self.scale


def decide(
    scores: Floats, total_alpha: float, calibration: Calibration, cutoff: float | None
) -> Integers:
    """Each row's class. With a cutoff, a row is positive from that probability up."""
    if cutoff is None:
        return winners(scores, total_alpha)
    positive = calibration.probabilities(scores + TIE * total_alpha)[:, 1]
    return (positive >= cutoff).astype(np.int32)


def _softmax(logs: Floats) -> Floats:
    powers: Floats = np.exp(logs - logs.max(axis=1, keepdims=True))
    powers /= powers.sum(axis=1, keepdims=True)
    return powers
