"""Which rows are kept out of training. Every division of a table is made by one `Splitter`."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from gdcli.boosting.dataset import Dataset
from gdcli.data.columns import Integers, Mask
from gdcli.errors import UsageError

INNER_FOLDS = 5
FEWEST_ROWS_FOR_FOLDS = 30  # folds of a smaller table tell nothing
# So many held-out rows, with so many outside the commonest class, can stand for all five folds.
_ENOUGH_ROWS, _ENOUGH_RARE_ROWS = 10_000, 500
LARGE_TABLE = INNER_FOLDS * _ENOUGH_ROWS  # one fold is enough
_MOST_SAMPLED_ROWS = 250_000


class Division(NamedTuple):
    train: Mask
    held_out: Mask


class Splitter(ABC):
    @abstractmethod
    def holdout(self, data: Dataset, share: float) -> Mask:
        """The rows of `--holdout`."""

    @abstractmethod
    def fold_numbers(self, data: Dataset, folds: int) -> Integers:
        """The fold of each row."""

    def divisions(self, data: Dataset, folds: int) -> Iterator[Division]:
        """Each fold in turn is held out."""
        numbers = self.fold_numbers(data, folds)
        return (Division(numbers != fold, numbers == fold) for fold in range(folds))

    def inner_divisions(self, data: Dataset) -> list[Division]:
        """Of the training rows, for the choices that training makes itself."""
        folds = self.divisions(data, min(INNER_FOLDS, len(data)))
        return list(islice(folds, inner_fold_count(data)))

    def scale_divisions(self, data: Dataset) -> list[Division]:
        """Enough to fit the scale of the probabilities: on a large table, one fold of a sample."""
        if len(data) < LARGE_TABLE:
            return self.inner_divisions(data)
        numbers = self.fold_numbers(data, INNER_FOLDS * math.ceil(len(data) / _MOST_SAMPLED_ROWS))
        return [Division((numbers > 0) & (numbers < INNER_FOLDS), numbers == 0)]


@dataclass(frozen=True)
class Shuffled(Splitter):
    """Rows are drawn at random, with the same share of each class."""

    seed: int = 0

    def holdout(self, data: Dataset, share: float) -> Mask:
        """Never a class's last row."""
        sizes = np.bincount(_strata(data))
        counts = np.floor(sizes * share).astype(int)
        spare = np.flatnonzero(counts + 1 < sizes)
        by_remainder = spare[np.argsort((counts - sizes * share)[spare], kind="stable")]
        counts[by_remainder[: max(0, round(len(data) * share) - counts.sum())]] += 1
        if not counts.any():
            message = f"--holdout {share:g} of {len(data):,} rows leaves no row to test on."
            raise UsageError(message, "Give a larger share.")
        rank_in_class = np.arange(len(data)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        held_out = np.zeros(len(data), bool)
        held_out[self._order(data)] = rank_in_class < np.repeat(counts, sizes)
        return held_out

    def fold_numbers(self, data: Dataset, folds: int) -> Integers:
        """Deal each class out over the folds, like cards."""
        numbers = np.empty(len(data), int)
        numbers[self._order(data)] = np.arange(len(data)) % folds
        return numbers

    def _order(self, data: Dataset) -> Integers:
        shuffled = np.random.default_rng(self.seed).permutation(len(data))
        return shuffled[np.argsort(_strata(data)[shuffled], kind="stable")]


def inner_fold_count(data: Dataset) -> int:
    """How many of the five folds are worth running."""
    rare_rows = len(data) - np.bincount(data.labels).max() if data.classes else len(data)
    share = max(_ENOUGH_ROWS / len(data), _ENOUGH_RARE_ROWS / max(rare_rows, 1))
    return math.ceil(INNER_FOLDS * min(share, 1))


def _strata(data: Dataset) -> Integers:
    return data.labels if data.classes else np.zeros(len(data), int)
