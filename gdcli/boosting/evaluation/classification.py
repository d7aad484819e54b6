"""How well a model tells classes apart, on one set of rows or on several folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from gdcli.boosting.dataset import Dataset
from gdcli.boosting.evaluation.evaluator import Scored, joint_weights, padded_curves
from gdcli.boosting.evaluation.measures import Ranking, log_loss
from gdcli.boosting.learners.stump import TIE
from gdcli.boosting.model.decision import Calibration, decide
from gdcli.data.columns import Floats, Integers

_RARE_SHARE = 1 / 3  # of two classes, the other is then at least twice as common
_USEFUL_AUC = 0.6


@dataclass(frozen=True, eq=False)
class ClassEvaluation:
    rows: int
    is_weighted: bool
    error: float  # of folds, their mean
    baseline: float  # the error of always guessing the commonest class in training
    guess: int  # that class
    confusion: Floats  # [actual, predicted]; a last row for labels that training never saw
    curve: tuple[float, ...]  # the error after each round, before any cutoff
    fold_losses: tuple[float, ...]
    has_cutoff: bool
    log_loss: float | None = None
    ranking: Ranking | None = None  # of two classes

    @property
    def loss(self) -> float:
        return self.error

    @property
    def recall(self) -> Floats:
        return _ratio(self.confusion.diagonal(), self.confusion[:-1].sum(axis=1))

    @property
    def precision(self) -> Floats:
        return _ratio(self.confusion.diagonal(), self.confusion.sum(axis=0))

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that have rows."""
        return float(np.nanmean(self.recall))

    @property
    def class_shares(self) -> Floats:
        return _ratio(self.confusion[:-1].sum(axis=1), self.confusion.sum())

    @property
    def never_predicted(self) -> list[int]:
        """Of the classes that have rows."""
        unused = (self.confusion.sum(axis=0) == 0) & (self.class_shares > 0)
        return [int(code) for code in np.flatnonzero(unused)]

    @property
    def beats_guessing(self) -> bool:
        """A cutoff accepts more errors on purpose, so it is judged by balanced accuracy."""
        if self.has_cutoff and self.class_shares.all():
            return self.balanced_accuracy > 1 / 2 + TIE
        return self.error < self.baseline - TIE or self.error == 0

    @property
    def neglected_class(self) -> int | None:
        """The rare one of two classes, if most of its rows are missed."""
        rare = int(self.class_shares.argmin())
        is_rare = len(self.recall) == 2 and 0 < self.class_shares[rare] < _RARE_SHARE
        return rare if is_rare and self.recall[rare] < 1 / 2 else None

    @property
    def would_gain_by_cutoff(self) -> bool:
        """The classes are treated unequally, though the scores may well rank the rows."""
        is_lopsided = self.neglected_class is not None or self.has_cutoff
        ranks_well = self.ranking is None or self.ranking.auc >= _USEFUL_AUC
        return is_lopsided and ranks_well


def predicted_classes(fold: Scored) -> Integers:
    return decide(fold.scores, fold.total_alpha, fold.calibration or Calibration(), fold.cutoff)


def evaluate_classes(folds: Sequence[Scored], with_probabilities: bool) -> ClassEvaluation:
    pairs = [(fold.rows, predicted_classes(fold)) for fold in folds]
    errors = [rows.share(predicted != rows.labels) for rows, predicted in pairs]
    return ClassEvaluation(
        sum(len(fold.rows) for fold in folds),
        folds[0].rows.weights is not None,
        fmean(errors),
        fmean(fold.rows.share(fold.rows.labels != fold.guess) for fold in folds),
        int(folds[0].guess),
        np.sum([_confusion(*pair) for pair in pairs], axis=0),
        tuple(map(fmean, zip(*padded_curves(folds), strict=True))),
        tuple(errors) if len(folds) > 1 else (),
        folds[0].cutoff is not None,
        *(_probability_measures(folds) if with_probabilities else (None, None)),
    )


def _confusion(rows: Dataset, predicted: Integers) -> Floats:
    classes = len(rows.classes)
    counts = np.bincount(rows.labels * classes + predicted, rows.weights, (classes + 1) * classes)
    return counts.reshape(-1, classes).astype(float)


def _probability_measures(folds: Sequence[Scored]) -> tuple[float, Ranking | None]:
    """Of all the folds' rows together. A label that training never saw has no probability."""
    calibrations = [fold.calibration or Calibration() for fold in folds]
    pairs = list(zip(folds, calibrations, strict=True))
    labels = np.concatenate([fold.rows.labels for fold in folds])
    known = labels < len(folds[0].rows.classes)
    labels, weights = labels[known], joint_weights(folds)[known]
    probabilities = np.concatenate([rule.probabilities(fold.scores) for fold, rule in pairs])
    loss = log_loss(probabilities[known], labels, weights)
    if probabilities.shape[1] > 2:
        return loss, None
    # The log odds rank rows as their probabilities do, but never round to a tie near 0 or 1.
    log_odds = np.concatenate([rule.scale * fold.scores[:, 0] for fold, rule in pairs])
    return loss, Ranking.of(log_odds[known], labels == 1, weights)


def _ratio(part: Floats, whole: Floats) -> Floats:
    return part / np.where(whole > 0, whole, np.nan)
