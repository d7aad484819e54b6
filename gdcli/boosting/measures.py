"""How good a model is on some labelled rows. The measures are defined as in scikit-learn."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import NamedTuple, Self

import numpy as np

from gdcli.boosting.dataset import Dataset, root_mean_square
from gdcli.boosting.linear import linear_scores, scaled
from gdcli.boosting.losses import ADABOOST, LOG, Loss
from gdcli.boosting.model import Calibration, Term, decide
from gdcli.boosting.rounds import Round
from gdcli.boosting.run import Run
from gdcli.boosting.scorecard import Linear
from gdcli.data.columns import Column, Floats, Integers, Mask
from gdcli.trees.engine import HeldOut
from gdcli.trees.tree import TIE, as_numbers

_LEAST_PROBABILITY = float(np.finfo(float).eps)  # keeps the loss of a sure mistake finite
_CLEARLY_BEHIND = 1e-6  # of the total alpha: far more than a tie allows
_RARE_SHARE = 1 / 3  # of two classes, the other is then at least twice as common
_USEFUL_AUC = 0.6
_TABLED_RECALLS = (0.25, 0.5, 0.7, 0.8, 0.9, 0.95)
_MOST_REPLAYED = 10_000  # rows times votes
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


class Replay(NamedTuple):
    """A model and some of its held-out rows, to find out later what each column did for them."""

    terms: tuple[Term, ...]
    linear: Linear
    rows: Dataset
    places: Integers  # among all the held-out rows


@dataclass(frozen=True, eq=False)
class Scored:
    """Some rows, and what one model makes of them."""

    rows: Dataset  # without its columns
    loss: Loss
    scores: Floats  # [row, vote]
    total_alpha: float
    guess: float  # with no model: the commonest class in training, or the target's mean there
    curve: tuple[float, ...] = ()  # the error after each round, where it was asked for
    calibration: Calibration = field(default_factory=Calibration)
    cutoff: float | None = None
    shift: float = 0.0  # what calibrating has added to the scores
    least: float | None = None  # no number is predicted lower
    replay: Replay | None = None

    @classmethod
    def of_training(cls, run: Run, total_alpha: float) -> Self:
        rows, plan = replace(run.data, columns=[]), run.plan
        return cls(rows, plan.loss, run.scores, total_alpha, rows.best_guess, least=plan.least)

    @property
    def numbers(self) -> Floats:
        """The predictions, if the target is a number."""
        return self.loss.numbers(self.scores, self.least)

    def blended(self, other: "Scored", share: float) -> Self:
        """These scores have that share, and the `other` model's the rest."""
        replay = self.replay
        if replay and other.replay:
            shares = (replay, share), (other.replay, 1 - share)
            terms = (Term(tree, own * alpha) for part, own in shares for tree, alpha in part.terms)
            replay = replay._replace(terms=tuple(terms), linear=scaled(replay.linear, share))
        return replace(self, scores=share * self.scores + (1 - share) * other.scores, replay=replay)

    def stretched(self, total_alpha: float) -> Floats:
        """The scores before any shift, as they stand for a model with that total alpha.

        Otherwise a fold that found a perfect learner, with its huge alpha, would outweigh the rest.
        """
        if self.loss != ADABOOST or total_alpha == self.total_alpha:
            return self.scores - self.shift
        return (self.scores - self.shift) / (self.total_alpha or 1) * total_alpha

    def judged_like(self, model: "Scored") -> Self:
        """With the probabilities and the cutoff that were fitted for `model`."""
        scores = self.stretched(model.total_alpha) + model.shift
        return replace(
            self,
            scores=scores,
            shift=model.shift,
            calibration=model.calibration,
            cutoff=model.cutoff,
        )

    @property
    def error(self) -> float:
        """Before any cutoff."""
        return self.loss.error(self.rows, self.scores, self.total_alpha)


class Evaluator:
    """Follows the model of a run on the rows of `test`, as its rounds arrive."""

    def __init__(self, run: Run, test: Dataset, held_out: HeldOut | None = None) -> None:
        train, self._loss, self._least = run.data, run.plan.loss, run.plan.least
        self._held_out, self._rows = held_out or HeldOut(test.columns), replace(test, columns=[])
        # A fold's training rows may lack a class, and then so do its model's votes.
        self._known = [test.classes.index(name) for name in train.classes]
        self._guess = self._known[int(train.best_guess)] if train.classes else train.best_guess
        self._scores = linear_scores(run.start, run.linear, test.columns)
        self._columns, self._total_alpha = test.columns, 0.0
        self._terms: list[Term] = []
        places = np.flatnonzero(
            test.labels < len(test.classes) if test.classes else test.row_weights
        )
        places = places[:: math.ceil(len(test) * test.votes / _MOST_REPLAYED)]
        self._replay = Replay((), run.linear, test.take(places), places)
        self._curve: list[float] = []

    def add(self, found: Round) -> None:
        self._held_out.add(self._scores, found.learner, found.alpha)
        self._total_alpha += found.alpha
        self._terms.append(Term(found.learner, found.alpha))

    def add_linear(self, linear: Linear) -> None:
        self._scores += linear_scores(np.zeros(self._scores.shape[1]), linear, self._columns)

    def record_error(self) -> float:
        scores = self._scores_of_every_class()
        self._curve.append(self._loss.error(self._rows, scores, self._total_alpha))
        return self._curve[-1]

    def scored(self) -> Scored:
        scores, curve = self._scores_of_every_class().copy(), tuple(self._curve)
        scored = Scored(self._rows, self._loss, scores, self._total_alpha, self._guess, curve)
        is_whole = len(self._known) == len(self._rows.classes)
        replay = self._replay._replace(terms=tuple(self._terms)) if is_whole else None
        return replace(scored, least=self._least, replay=replay)

    def _scores_of_every_class(self) -> Floats:
        """A class that the model does not know comes last."""
        scores, classes = self._scores, len(self._rows.classes)
        if len(self._known) == classes:
            return scores
        if len(self._known) == 2:
            scores = np.hstack([-scores, scores])
        last = scores.min(axis=1, keepdims=True) - _CLEARLY_BEHIND * (self._total_alpha or 1)
        widened = np.repeat(last, classes, axis=1)
        widened[:, self._known] = scores
        return widened


def joint_weights(folds: Sequence[Scored]) -> Floats:
    return np.concatenate([fold.rows.row_weights for fold in folds])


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
