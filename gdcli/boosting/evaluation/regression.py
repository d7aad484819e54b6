"""How near a model comes to a number, on one set of rows or on several folds together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gdcli.boosting.averages import root_mean_square
from gdcli.boosting.evaluation.evaluator import Scored, joint_weights, padded_curves
from gdcli.data.columns import Floats


@dataclass(frozen=True, eq=False)
class NumberEvaluation:
    rows: int
    is_weighted: bool
    rmse: float
    baseline: float  # the RMSE of always guessing the training rows' mean
    r_squared: float  # NaN where the rows all have the same target
    mean_absolute_error: float
    curve: tuple[float, ...]  # the RMSE after each round
    fold_losses: tuple[float, ...]
    targets: Floats
    predictions: Floats

    @property
    def loss(self) -> float:
        return self.rmse

    @property
    def beats_guessing(self) -> bool:
        return self.rmse < self.baseline or self.rmse == 0


def evaluate_numbers(folds: Sequence[Scored]) -> NumberEvaluation:
    """Folds are pooled, since the mean of their RMSEs would shrink with the folds' size."""
    targets = np.concatenate([fold.rows.labels for fold in folds])
    predictions = np.concatenate([fold.scores[:, 0] for fold in folds])
    sizes, weights = [len(fold.rows) for fold in folds], joint_weights(folds)
    shares = weights / weights.sum()
    fold_shares = np.add.reduceat(shares, np.cumsum([0, *sizes[:-1]]))
    rmse = root_mean_square(targets - predictions, weights)
    spread = root_mean_square(targets - shares @ targets, weights)
    unexplained = rmse / spread if spread and np.ptp(targets) else math.nan
    return NumberEvaluation(
        len(targets),
        folds[0].rows.weights is not None,
        rmse,
        root_mean_square(targets - np.repeat([fold.guess for fold in folds], sizes), weights),
        1 - unexplained * unexplained,
        float(shares @ np.abs(targets - predictions)),
        tuple(root_mean_square(row, fold_shares) for row in np.transpose(padded_curves(folds))),
        tuple(fold.loss for fold in folds) if len(folds) > 1 else (),
        targets,
        predictions,
    )
