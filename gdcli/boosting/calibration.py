"""Fit the scale of the probabilities, and the cutoff, to scores of rows that were held out.

A model is too sure of the rows that it was trained on, so their own scores are of no use here.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gdcli.boosting.linear import Regression, with_constant
from gdcli.boosting.losses import ADABOOST, LOG
from gdcli.boosting.measures import Ranking
from gdcli.boosting.model import Calibration
from gdcli.boosting.options import Cutoff
from gdcli.boosting.scored import Scored, joint_weights
from gdcli.boosting.splitters import FEWEST_ROWS_FOR_FOLDS
from gdcli.data.columns import Floats, Integers
from gdcli.trees.tree import TIE

_LEAST_LOG_ODDS = 1e-6  # of the surest row, when scores say nothing: the scale must stay above 0
_TOLERANCE = 1e-6  # of the scale, relative
_MOST_STEPS = 100
_SHIFTED_BELOW = 0.2  # the share of the rarer class
_REAL_GAIN = 2  # in the log likelihood: chance gives one more number less, 19 times in 20
_LEAST_SLOPE = 0.01  # in log odds for each standard deviation of the scores


class Pooled(NamedTuple):
    """The rows of several folds together."""

    scores: Floats
    labels: Integers
    weights: Floats
    cases: int

    @property
    def doubt(self) -> float:
        """The part of each target that is spread over all the classes, as Platt smooths them.

        Without it, rows that are all right would send the scale to infinity.
        """
        return 2 / (self.cases + 2)


class ScaleFit(NamedTuple):
    scale: float
    loss: float
    shift: float = 0.0  # added to each score first


def calibrated(
    model: Scored, train_rows: int, folds: Sequence[Scored], cutoff: Cutoff = None
) -> Scored:
    """`model`, with probabilities and a cutoff that suit `folds`. Regression needs neither."""
    if not model.loss.has_classes:
        return model
    shift = 0.0
    if model.loss != ADABOOST:
        calibration = Calibration(scale=1)  # its scores are log odds already
    elif train_rows < FEWEST_ROWS_FOR_FOLDS:
        calibration = Calibration(cap=(train_rows + 1) / (train_rows + 2))
    else:
        held_out = pooled(folds, model.total_alpha)
        scale, _, shift = _with_shift(held_out, fit_scale(held_out))
        calibration = Calibration(scale)
    if isinstance(cutoff, str):
        scores, labels, weights, _ = pooled(folds, model.total_alpha)
        probabilities = calibration.probabilities(scores + shift)[:, 1]
        cutoff = _aimed_cutoff(Ranking.of(probabilities, labels == 1, weights), cutoff)
    scores = model.scores + (shift - model.shift)
    return replace(model, scores=scores, shift=shift, calibration=calibration, cutoff=cutoff)


def pooled(folds: Sequence[Scored], total_alpha: float) -> Pooled:
    return Pooled(
        np.concatenate([fold.stretched(total_alpha) for fold in folds]),
        np.concatenate([fold.rows.labels for fold in folds]),
        joint_weights(folds),
        sum(fold.rows.size for fold in folds),
    )


def fit_scale(held_out: Pooled) -> ScaleFit:
    """The `a` for which softmax(a × score) has the least log loss.

    The loss is convex in `a`, so Newton's method finds it, kept inside a shrinking bracket.
    """
    (scores, labels, weights, _), doubt = held_out, held_out.doubt
    if scores.shape[1] == 1:  # the logistic function is the softmax of 0 and the score
        scores = np.hstack([np.zeros_like(scores), scores])
    rows = len(scores)
    gaps = np.ascontiguousarray(scores.T) - scores.max(axis=1)  # [class, row], 0 for the winner
    widest = float(-gaps.min()) or 1.0
    gaps /= widest
    shares = weights / weights.sum()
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


def _with_shift(held_out: Pooled, plain: ScaleFit) -> ScaleFit:
    """A score of 0 is seldom even odds where one of two classes is rare.

    With a scale alone, that class's probabilities would add up to more rows than it has.
    """
    scores, labels, weights, cases = held_out
    share = np.average(labels == 1, weights=weights)
    if scores.shape[1] > 1 or not 0 < min(share, 1 - share) < _SHIFTED_BELOW:
        return plain
    y = ((1 - held_out.doubt) * labels + held_out.doubt / 2)[:, None]
    unit = np.abs(scores).max() or 1.0
    x = with_constant(scores / unit)
    line = Regression(x[:, 1:], y, weights, LOG).fit(np.array([[np.log(share / (1 - share))], [0]]))
    if line[1, 0] < (least := _LEAST_SLOPE / (x[:, 1].std() or 1)):  # the scores say nothing
        middle = np.average(x[:, 1], weights=weights)
        line = np.array([[np.log(share / (1 - share)) - least * middle], [least]])
    loss = float(np.average(LOG.costs(y, x @ line), weights=weights))
    if cases * (plain.loss - loss) < _REAL_GAIN:
        return plain
    intercept, slope = line[:, 0]
    return ScaleFit(float(slope / unit), loss, float(intercept / slope * unit))


def _aimed_cutoff(ranking: Ranking | None, aim: str) -> float:
    """The probability that meets the aim, or comes nearest, with no more digits than it needs."""
    if ranking is None:
        return 0.5
    measure, _, figure = aim.partition("=")
    if measure == "recall":
        step = int(np.argmax(ranking.recalls >= float(figure) - TIE))
    elif measure == "precision":
        wanted = min(float(figure), ranking.precisions.max())
        step = int(np.flatnonzero(ranking.precisions >= wanted - TIE)[-1])
    elif (step := ranking.best_step) + 1 == len(ranking.scores):
        return 0.5  # no cutoff does better than giving every row the same class
    return ranking.cutoff_under(step)
