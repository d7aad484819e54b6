"""Rows kept out of training, and how a model does on them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from gdcli.boosting.dataset import Dataset
from gdcli.boosting.learners.stump import Stump
from gdcli.boosting.model.decision import winners
from gdcli.data.columns import Floats, Integers, Mask
from gdcli.errors import UsageError


@dataclass(frozen=True)
class Evaluation:
    rows: int
    error: float
    baseline: float  # the error of always guessing the commonest class in training
    confusion: Floats  # [actual, predicted]; a last row for labels that training never saw
    curve: list[float]  # the error after each round
    fold_errors: tuple[float, ...] = ()

    @property
    def recall(self) -> Floats:
        return _ratio(self.confusion.diagonal(), self.confusion[:-1].sum(axis=1))

    @property
    def precision(self) -> Floats:
        return _ratio(self.confusion.diagonal(), self.confusion.sum(axis=0))

    def error_after(self, rounds: int) -> float:
        """A fold that stopped early keeps its last error."""
        return self.curve[min(rounds, len(self.curve)) - 1] if self.curve else self.error


class Examiner:
    """Scores held-out rows as the rounds arrive."""

    def __init__(self, train: Dataset, test: Dataset) -> None:
        self._test = test
        self._class_of = np.array([test.classes.index(name) for name in train.classes])
        self._commonest = self._class_of[train.class_sizes().argmax()]
        self._scores = np.zeros((len(test), train.votes))
        self._total_alpha = 0.0
        self._curve: list[float] = []

    def add(self, stump: Stump, alpha: float) -> float:
        self._scores += alpha * stump.predict(self._test.columns)
        self._total_alpha += alpha
        self._curve.append(self._test.share(self._predictions() != self._test.labels))
        return self._curve[-1]

    def evaluation(self) -> Evaluation:
        test, predicted, classes = self._test, self._predictions(), len(self._test.classes)
        cells = np.bincount(
            test.labels * classes + predicted, test.weights, (classes + 1) * classes
        )
        return Evaluation(
            len(test),
            test.share(predicted != test.labels),
            test.share(test.labels != self._commonest),
            cells.reshape(-1, classes).astype(float),
            self._curve,
        )

    def _predictions(self) -> Integers:
        return self._class_of[winners(self._scores, self._total_alpha)]


def pool_folds(folds: Sequence[Evaluation]) -> Evaluation:
    longest = max(len(fold.curve) for fold in folds)
    return Evaluation(
        sum(fold.rows for fold in folds),
        fmean(fold.error for fold in folds),
        fmean(fold.baseline for fold in folds),
        np.sum([fold.confusion for fold in folds], axis=0),
        [fmean(fold.error_after(number) for fold in folds) for number in range(1, longest + 1)],
        tuple(fold.error for fold in folds),
    )


def holdout_rows(data: Dataset, share: float, seed: int) -> Mask:
    """The same share of each class, but never a class's last row."""
    sizes = np.bincount(data.labels)
    counts = np.floor(sizes * share).astype(int)
    spare = np.flatnonzero(counts + 1 < sizes)
    by_remainder = spare[np.argsort((counts - sizes * share)[spare], kind="stable")]
    counts[by_remainder[: max(0, round(len(data) * share) - counts.sum())]] += 1
    if not counts.any():
        message = f"--holdout {share:g} of {len(data):,} rows leaves no row to test on."
        raise UsageError(message, "Give a larger share.")
    order = _shuffled_by_class(data, seed)
    rank_in_class = np.arange(len(data)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    held_out = np.zeros(len(data), bool)
    held_out[order] = rank_in_class < np.repeat(counts, sizes)
    return held_out


def fold_numbers(data: Dataset, folds: int, seed: int) -> Integers:
    """Deal each class out over the folds, like cards."""
    if folds > len(data):
        raise UsageError(
            f"--cv {folds} needs at least that many rows, and there are {len(data):,}."
        )
    numbers = np.empty(len(data), int)
    numbers[_shuffled_by_class(data, seed)] = np.arange(len(data)) % folds
    return numbers


def without_absent_classes(data: Dataset) -> Dataset:
    """A class whose only rows are held out must not get a vote."""
    present, labels = np.unique(data.labels, return_inverse=True)
    if len(present) < 2:
        return data
    classes = tuple(data.classes[code] for code in present)
    return replace(data, labels=labels.astype(np.int32), classes=classes)


def _shuffled_by_class(data: Dataset, seed: int) -> Integers:
    shuffled = np.random.default_rng(seed).permutation(len(data))
    return shuffled[np.argsort(data.labels[shuffled], kind="stable")]


def _ratio(part: Floats, whole: Floats) -> Floats:
    return part / np.where(whole > 0, whole, np.nan)
