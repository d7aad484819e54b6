"""How scores become classes and probabilities."""

import numpy as np

from gdcli.boosting.learners.stump import TIE
from gdcli.data.columns import Floats, Integers


def winners(scores: Floats, total_alpha: float) -> Integers:
    """A score of 0 is positive, and the first class wins a tie, whatever rounding did."""
    slack = TIE * total_alpha
    if scores.shape[1] == 1:
        return (scores[:, 0] >= -slack).astype(np.int32)
    first: Integers = (scores >= scores.max(axis=1, keepdims=True) - slack).argmax(axis=1)
    return first


def probabilities(scores: Floats, chosen: Integers) -> Floats:
    """Of the chosen classes: the logistic function of twice each score, normalised."""
    if scores.shape[1] == 1:
        scores = np.hstack([-scores, scores])
    logs = -np.logaddexp(0, -2 * scores)
    shares = np.exp(logs - logs.max(axis=1, keepdims=True))
    result: Floats = shares[np.arange(len(chosen)), chosen] / shares.sum(axis=1)
    return result
