"""How well a model tells classes apart, on one set of rows or on several folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from gdcli.boosting.evaluation.evaluator import Scored
from gdcli.data.columns import Floats


@dataclass(frozen=True, eq=False)
class ClassEvaluation:
    rows: int
    error: float  # of folds, their mean
    baseline: float  # the error of always guessing the commonest class in training
    guess: int  # that class
    confusion: Floats  # [actual, predicted]; a last row for labels that training never saw
    curve: tuple[float, ...]  # the error after each round
    fold_errors: tuple[float, ...]

    @property
    def recall(self) -> Floats:
        return _ratio(self.confusion.diagonal(), self.confusion[:-1].sum(axis=1))

    @property
    def precision(self) -> Floats:
        return _ratio(self.confusion.diagonal(), self.confusion.sum(axis=0))

    def error_after(self, rounds: int) -> float:
        return self.curve[min(rounds, len(self.curve)) - 1] if self.curve else self.error


def evaluate_classes(folds: Sequence[Scored]) -> ClassEvaluation:
    longest = max(len(fold.curve) for fold in folds)
    # A fold that stopped early keeps its last error.
    curves = [fold.curve + (fold.error,) * (longest - len(fold.curve)) for fold in folds]
    return ClassEvaluation(
        sum(len(fold.rows) for fold in folds),
        fmean(fold.error for fold in folds),
        fmean(fold.rows.share(fold.rows.labels != fold.guess) for fold in folds),
        folds[0].guess,
        np.sum([_confusion(fold) for fold in folds], axis=0),
        tuple(map(fmean, zip(*curves, strict=True))),
        tuple(fold.error for fold in folds) if len(folds) > 1 else (),
    )


def _confusion(fold: Scored) -> Floats:
    rows, classes = fold.rows, len(fold.rows.classes)
    cells = rows.labels * classes + fold.predicted
    counts = np.bincount(cells, rows.weights, (classes + 1) * classes)
    return counts.reshape(-1, classes).astype(float)


def _ratio(part: Floats, whole: Floats) -> Floats:
    return part / np.where(whole > 0, whole, np.nan)
