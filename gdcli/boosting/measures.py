"""How good a model is on some labelled rows. The measures are defined as in scikit-learn."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple, Self

import numpy as np

from gdcli.boosting.dataset import Dataset, root_mean_square
from gdcli.boosting.losses import LOG
from gdcli.boosting.model import decide
from gdcli.boosting.scored import Scored, joint_weights
from gdcli.data.columns import Column, Floats, Integers, Mask
from gdcli.trees.tree import TIE, as_numbers

_LEAST_PROBABILITY = float(np.finfo(float).eps)  # keeps the loss of a sure mistake finite
_RARE_SHARE = 1 / 3  # of two classes, the other is then at least twice as common
_USEFUL_AUC = 0.6
_TABLED_RECALLS = (0.25, 0.5, 0.7, 0.8, 0.9, 0.95)
_GIVEN_AWAY = 0.15  # of the errors that a column of noise would leave


class CutoffLine(NamedTuple):
    cutoff: float
    flagged: float  # rows, or their weight
    recall: float
    precision: float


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
    def recalls(self) -> Floats:
        recalls: Floats = self.hits / self.hits[-1]
        return recalls

    @property
    def precisions(self) -> Floats:
        return self.hits / (self.hits + self.false_alarms)

    @property
    def roc_curve(self) -> tuple[Floats, Floats]:
        """The shares of the negative and of the positive rows so far, from (0, 0) to (1, 1)."""
        return np.append(0, self.false_alarms / self.false_alarms[-1]), np.append(0, self.recalls)

    @property
    def auc(self) -> float:
        """The chance that a positive row outranks a negative one. A tie counts half."""
        false_alarms, hits = self.roc_curve
        return float(np.trapezoid(hits, false_alarms))

    @property
    def average_precision(self) -> float:
        """The precision at each step, weighted by the share of the positive rows that it adds."""
        return float(np.diff(self.recalls, prepend=0) @ self.precisions)

    @property
    def positive_share(self) -> float:
        return float(self.precisions[-1])

    @property
    def best_step(self) -> int:
        """Calling this step and those above it positive gives the best balanced accuracy."""
        false_alarms, hits = self.roc_curve
        return int((hits - false_alarms)[1:].argmax())

    def cutoff_under(self, step: int) -> float:
        """Where the scores are probabilities: a short number between this step and the next."""
        above, below = np.append(self.scores, 0)[step : step + 2].tolist()
        rounded = (float(f"{(above + below) / 2:.{digits}g}") for digits in range(2, 18))
        return next((cutoff for cutoff in rounded if below < cutoff < above), above)

    def cutoff_table(self, chosen: float | None) -> list[CutoffLine]:
        """Where the scores are probabilities: what each of a few cutoffs would flag and find."""
        steps = np.searchsorted(self.recalls, np.array(_TABLED_RECALLS) - TIE)
        cutoffs = {int(step): self.cutoff_under(step) for step in steps}
        if chosen and (flagged := int(np.count_nonzero(self.scores >= chosen))):
            cutoffs[flagged - 1] = chosen
        figures = np.array([self.hits + self.false_alarms, self.recalls, self.precisions]).T
        return [CutoffLine(cutoffs[step], *figures[step].tolist()) for step in sorted(cutoffs)]


def gives_class_away(column: Column, labels: Integers) -> bool:
    """Whether rows that are neighbours in this column nearly always share their class."""
    shuffled = np.random.default_rng(0).permutation(len(labels))  # or ties would keep their order
    in_order = labels[shuffled[np.argsort(as_numbers(column)[shuffled], kind="stable")]]
    by_chance = 1 - np.square(np.bincount(labels) / len(labels)).sum()
    return bool(np.mean(in_order[1:] != in_order[:-1]) < _GIVEN_AWAY * by_chance)


def log_loss(probabilities: Floats, labels: Integers, weights: Floats) -> float:
    """The mean of -ln(the probability given to the true class)."""
    of_true_class = probabilities[np.arange(len(labels)), labels]
    losses = -np.log(np.maximum(of_true_class, _LEAST_PROBABILITY))
    return float(np.average(losses, weights=weights))


def padded_curves(folds: Sequence[Scored]) -> list[tuple[float, ...]]:
    """A fold that stopped early keeps its last error."""
    longest = max(len(fold.curve) for fold in folds)
    return [
        fold.curve + (fold.error,) * spare if (spare := longest - len(fold.curve)) else fold.curve
        for fold in folds
    ]


@dataclass(frozen=True, eq=False)
class Evaluation(ABC):
    """On one set of rows, or on several folds."""

    parts: tuple[Dataset, ...]  # the rows of each fold, without their columns
    error: float  # the share of the rows that is wrong, or the RMSE
    baseline: float  # the error of always guessing the commonest class in training, or the mean
    curve: tuple[float, ...]  # the error after each round, before any cutoff
    fold_errors: tuple[float, ...]

    @property
    def rows(self) -> int:
        return sum(part.size for part in self.parts)

    @property
    def is_weighted(self) -> bool:
        return self.parts[0].weights is not None

    @property
    @abstractmethod
    def measures(self) -> dict[str, float]:
        """Those that are known, by the names of `model.MEASURES`."""

    @property
    def beats_guessing(self) -> bool:
        return self.error < (1 - TIE) * self.baseline or self.error == 0


def evaluate(folds: Sequence[Scored], is_unseen: bool = True) -> Evaluation:
    """A model's probabilities for its own training rows prove nothing, so they are not measured."""
    if folds[0].loss.has_classes:
        return _evaluate_classes(folds, with_probabilities=is_unseen)
    return _evaluate_numbers(folds)


@dataclass(frozen=True, eq=False)
class ClassEvaluation(Evaluation):
    guess: int
    confusion: Floats  # [actual, predicted]; a last row for labels that training never saw
    has_cutoff: bool
    log_loss: float | None = None
    ranking: Ranking | None = None  # of two classes

    @property
    def measures(self) -> dict[str, float]:
        found = {"error": self.error}
        if self.has_cutoff:
            found["balanced_accuracy"] = self.balanced_accuracy
        if ranking := self.ranking:
            found |= {"auc": ranking.auc, "average_precision": ranking.average_precision}
        return found if self.log_loss is None else found | {"log_loss": self.log_loss}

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

    def cutoff_table(self, chosen: float | None) -> list[CutoffLine]:
        if not self.ranking:
            return []
        probabilities = LOG.predict(self.ranking.scores[:, None])[:, 0]
        return replace(self.ranking, scores=probabilities).cutoff_table(chosen)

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
        return super().beats_guessing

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


def _predicted_classes(fold: Scored) -> Integers:
    return decide(fold.scores, fold.total_alpha, fold.calibration, fold.cutoff)


def _evaluate_classes(folds: Sequence[Scored], with_probabilities: bool) -> ClassEvaluation:
    pairs = [(fold.rows, _predicted_classes(fold)) for fold in folds]
    errors = [rows.share(predicted != rows.labels) for rows, predicted in pairs]
    return ClassEvaluation(
        tuple(fold.rows for fold in folds),
        fmean(errors),
        fmean(fold.rows.share(fold.rows.labels != fold.guess) for fold in folds),
        tuple(map(fmean, zip(*padded_curves(folds), strict=True))),
        tuple(errors) if len(folds) > 1 else (),
        int(folds[0].guess),
        np.sum([_confusion(*pair) for pair in pairs], axis=0),
        folds[0].cutoff is not None,
        *(_probability_measures(folds) if with_probabilities else (None, None)),
    )


def _confusion(rows: Dataset, predicted: Integers) -> Floats:
    classes = len(rows.classes)
    counts = np.bincount(rows.labels * classes + predicted, rows.weights, (classes + 1) * classes)
    return counts.reshape(-1, classes).astype(float)


def _probability_measures(folds: Sequence[Scored]) -> tuple[float, Ranking | None]:
    """Of all the folds' rows together. A label that training never saw has no probability."""
    labels = np.concatenate([fold.rows.labels for fold in folds])
    known = labels < len(folds[0].rows.classes)
    labels, weights = labels[known], joint_weights(folds)[known]
    probabilities = np.concatenate([fold.calibration.probabilities(fold.scores) for fold in folds])
    loss = log_loss(probabilities[known], labels, weights)
    if probabilities.shape[1] > 2:
        return loss, None
    # The log odds rank rows as their probabilities do, but never round to a tie near 0 or 1.
    log_odds = np.concatenate([fold.calibration.scale * fold.scores[:, 0] for fold in folds])
    return loss, Ranking.of(log_odds[known], labels == 1, weights)


def _ratio(part: Floats, whole: Floats) -> Floats:
    return part / np.where(whole > 0, whole, np.nan)


@dataclass(frozen=True, eq=False)
class NumberEvaluation(Evaluation):
    r_squared: float  # NaN where the rows all have the same target
    mean_absolute_error: float
    targets: Floats
    predictions: Floats

    @property
    def measures(self) -> dict[str, float]:
        found = {"rmse": self.error, "r_squared": self.r_squared, "mae": self.mean_absolute_error}
        return {name: figure for name, figure in found.items() if math.isfinite(figure)}


def _evaluate_numbers(folds: Sequence[Scored]) -> NumberEvaluation:
    """Folds are pooled, since the mean of their RMSEs would shrink with the folds' size."""
    targets = np.concatenate([fold.rows.labels for fold in folds])
    predictions = np.concatenate([fold.numbers for fold in folds])
    sizes, weights = [len(fold.rows) for fold in folds], joint_weights(folds)
    shares = weights / weights.sum()
    fold_shares = np.add.reduceat(shares, np.cumsum([0, *sizes[:-1]]))
    rmse = root_mean_square(targets - predictions, weights)
    errors = (root_mean_square(f.rows.labels - f.numbers, f.rows.weights) for f in folds)
    spread = root_mean_square(targets - shares @ targets, weights)
    unexplained = rmse / spread if spread and np.ptp(targets) else math.nan
    return NumberEvaluation(
        tuple(fold.rows for fold in folds),
        rmse,
        root_mean_square(targets - np.repeat([fold.guess for fold in folds], sizes), weights),
        tuple(root_mean_square(row, fold_shares) for row in np.transpose(padded_curves(folds))),
        tuple(errors) if len(folds) > 1 else (),
        1 - unexplained * unexplained,
        float(shares @ np.abs(targets - predictions)),
        targets,
        predictions,
    )
