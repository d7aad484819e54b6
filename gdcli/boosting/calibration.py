"""Fit the scale of the probabilities, and the cutoff, to scores of rows that were held out.

A model is too sure of the rows that it was trained on, so their own scores are of no use here.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gdcli.boosting.losses import ADABOOST
from gdcli.boosting.measures import Ranking, Scored, joint_weights
from gdcli.boosting.model import Calibration
from gdcli.boosting.options import Cutoff
from gdcli.boosting.splitters import FEWEST_ROWS_FOR_FOLDS
from gdcli.data.columns import Floats, Integers

_LEAST_LOG_ODDS = 1e-6  # of the surest row, when scores say nothing: the scale must stay above 0
_TOLERANCE = 1e-6  # of the scale, relative
_MOST_STEPS = 100


class Pooled(NamedTuple):
    """The rows of several folds together."""

    scores: Floats
    labels: Integers
    weights: Floats


class ScaleFit(NamedTuple):
    scale: float
    loss: float


def calibrated(
    model: Scored, train_rows: int, folds: Sequence[Scored], cutoff: Cutoff = None
) -> Scored:
    """`model`, with probabilities and a cutoff that suit `folds`. Regression needs neither."""
    if not model.loss.has_classes:
        return model
    if model.loss != ADABOOST:
        calibration = Calibration(scale=1)  # its scores are log odds already
    elif train_rows < FEWEST_ROWS_FOR_FOLDS:
        calibration = Calibration(cap=(train_rows + 1) / (train_rows + 2))
    else:
        calibration = Calibration(fit_scale(pooled(folds, model.total_alpha)).scale)
    if cutoff == "auto":
        cutoff = _balanced_cutoff(pooled(folds, model.total_alpha), calibration)
    return replace(model, calibration=calibration, cutoff=cutoff)


def pooled(folds: Sequence[Scored], total_alpha: float) -> Pooled:
    """Each fold's scores are stretched to the total alpha of the model that they stand for.

    Otherwise one fold that found a perfect learner, with its huge alpha, would outweigh the rest.
    """
    return Pooled(
        np.concatenate([fold.scores / (fold.total_alpha or 1) * total_alpha for fold in folds]),
        np.concatenate([fold.rows.labels for fold in folds]),
        joint_weights(folds),
    )


def fit_scale(held_out: Pooled) -> ScaleFit:
    """The `a` for which softmax(a × score) has the least log loss.

    The targets are smoothed as Platt's are, or rows that are all right would send it to infinity.
    The loss is convex in `a`, so Newton's method finds it, kept inside a shrinking bracket.
    """
    scores, labels, weights = held_out
    if scores.shape[1] == 1:  # the logistic function is the softmax of 0 and the score
        scores = np.hstack([np.zeros_like(scores), scores])
    rows = len(scores)
    gaps = np.ascontiguousarray(scores.T) - scores.max(axis=1)  # [class, row], 0 for the winner
    widest = float(-gaps.min()) or 1.0
    gaps /= widest
    shares = weights / weights.sum()
    doubt = 2 / (rows + 2)  # the part of each target that is spread over all the classes
    target = shares @ ((1 - doubt) * gaps[labels, np.arange(rows)] + doubt * gaps.mean(axis=0))

    scale, low, high = 1.0, _LEAST_LOG_ODDS, np.inf
    for _ in range(_MOST_STEPS):
        powers = np.exp(scale * gaps)
        sums = powers.sum(axis=0)
        means = np.einsum("cr,cr->r", powers, gaps) / sums
        slope = shares @ means - target
        curvature = shares @ (np.einsum("cr,cr,cr->r", powers, gaps, gaps) / sums - means**2)
        low, high = (scale, high) if slope < 0 else (low, scale)
        following = scale - slope / curvature if curvature > 0 else low
        if not low <= following <= high:
            following = np.sqrt(low * high)
        if abs(following - scale) <= _TOLERANCE * scale:
            break
        scale = following
    return ScaleFit(float(scale / widest), float(shares @ np.log(sums) - scale * target))


def _balanced_cutoff(held_out: Pooled, calibration: Calibration) -> float:
    """The best balanced accuracy, at a probability with no more digits than it needs."""
    probabilities = calibration.probabilities(held_out.scores)[:, 1]
    ranking = Ranking.of(probabilities, held_out.labels == 1, held_out.weights)
    if ranking is None or ranking.best_step + 1 == len(ranking.scores):
        return 0.5  # no cutoff does better than giving every row the same class
    least_positive, most_negative = ranking.scores[ranking.best_step :][:2].tolist()
    middle = (least_positive + most_negative) / 2
    rounded = (float(f"{middle:.{digits}g}") for digits in range(2, 18))
    return next((p for p in rounded if most_negative < p < least_positive), least_positive)
