"""Which rows are kept out of training. Every division of a table is made by one `Splitter`.

A score holds on new rows only if the held-out rows are new in the same way: other patients, or
later days. `new_rows.py` chooses the splitter that suits a table.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np

from gdcli.boosting.dataset import Dataset
from gdcli.data.columns import Floats, Integers, Mask

INNER_FOLDS = 5
FEWEST_ROWS_FOR_FOLDS = 30  # folds of a smaller table tell nothing
# So many held-out scores, with so many rows outside the commonest class, stand for all five folds.
_ENOUGH_TO_CHOOSE = 10_000, 500
_ENOUGH_TO_SCALE = 500, 200  # one number that is fitted to n rows costs 1 / 2n in log loss
LARGE_TABLE = 50_000  # one fold is enough
_MOST_SAMPLED_ROWS = 250_000
_GROUPS_PER_NEWCOMER = 3  # where groups last through time, one of so many stands in for a new one


class Division(NamedTuple):
    train: Dataset
    held_out: Dataset


@dataclass(frozen=True)
class Splitter(ABC):
    kind: ClassVar[str]
    seed: int = 0

    @abstractmethod
    def most_folds(self, data: Dataset) -> int: ...

    @abstractmethod
    def holdout(self, data: Dataset, share: float) -> Division:
        """The rows of `--holdout`."""

    @abstractmethod
    def divisions(self, data: Dataset, folds: int, wanted: int | None = None) -> Iterator[Division]:
        """Each fold in turn is held out, or only so many as are `wanted`."""

    def inner_divisions(self, data: Dataset) -> Iterator[Division]:
        """Of the training rows, for the choices that training makes itself."""
        return self._inner(data, inner_fold_count(data))

    def scale_divisions(self, data: Dataset) -> Iterator[Division]:
        """Enough to fit the scale of the probabilities: on a large table, one fold of a sample."""
        if len(data) > _MOST_SAMPLED_ROWS:
            data = data.take(np.sort(self._random().permutation(len(data))[:_MOST_SAMPLED_ROWS]))
        return self._inner(data, scale_fold_count(data))

    def _inner(self, data: Dataset, wanted: int) -> Iterator[Division]:
        if len(data) == 1:  # as an early fold in time may have. Its choices hardly matter
            return iter([Division(data, data)])
        if (most := self.most_folds(data)) < 2:  # one day, or one group
            return Shuffled(self.seed)._inner(replace(data, groups=None), wanted)
        folds = min(INNER_FOLDS, most)
        return self.divisions(data, folds, min(wanted, folds))

    def _random(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)


class Shuffled(Splitter):
    """Rows, or whole groups of them, are drawn at random, with the same share of each class."""

    kind = "shuffle"

    def most_folds(self, data: Dataset) -> int:
        return len(_units(data)[1])

    def holdout(self, data: Dataset, share: float) -> Division:
        """Never a class's last row."""
        unit_of_row, strata = _units(data)
        sizes = np.bincount(strata)
        counts = np.floor(sizes * share).astype(int)
        spare = np.flatnonzero(counts + 1 < sizes)
        by_remainder = spare[np.argsort((counts - sizes * share)[spare], kind="stable")]
        counts[by_remainder[: max(0, round(len(strata) * share) - counts.sum())]] += 1
        rank_in_class = np.arange(len(strata)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        held_out = np.zeros(len(strata), bool)
        held_out[self._order(strata)] = rank_in_class < np.repeat(counts, sizes)
        return _parted(data, held_out[unit_of_row])

    def divisions(self, data: Dataset, folds: int, wanted: int | None = None) -> Iterator[Division]:
        numbers = self.fold_numbers(data, folds)
        return (_parted(data, numbers == fold) for fold in range(wanted or folds))

    def fold_numbers(self, data: Dataset, folds: int) -> Integers:
        """Deal each class out over the folds, like cards."""
        unit_of_row, strata = _units(data)
        numbers = np.empty(len(strata), int)
        numbers[self._order(strata)] = np.arange(len(strata)) % folds
        return numbers[unit_of_row]

    def _order(self, strata: Integers) -> Integers:
        shuffled = self._random().permutation(len(strata))
        return shuffled[np.argsort(strata[shuffled], kind="stable")]


class Counted(Splitter):
    """Each row counts some cases, and the cases are drawn at random, as if they were written out.

    Holding out a whole row would leave only the opposite answer in its cell.
    """

    kind = "counts"

    def most_folds(self, data: Dataset) -> int:
        return data.size

    def holdout(self, data: Dataset, share: float) -> Division:
        return self._thinned(data, self._dealt(data, np.array([share, 1 - share]))[0])

    def divisions(self, data: Dataset, folds: int, wanted: int | None = None) -> Iterator[Division]:
        dealt = self._dealt(data, np.full(folds, 1 / folds))
        return (self._thinned(data, counts) for counts in dealt[:wanted])

    def _dealt(self, data: Dataset, shares: Floats) -> Integers:
        """[part, row]. The parts' sizes are fixed, so that none is left empty by chance."""
        left, random, parts = data.row_weights.astype(np.int64), self._random(), []
        for size in np.diff(np.rint(np.cumsum(shares) * data.size), prepend=0):
            parts.append(random.multivariate_hypergeometric(left, int(size)))
            left = left - parts[-1]
        return np.array(parts)

    @staticmethod
    def _thinned(data: Dataset, held_out: Integers) -> Division:
        parts = data.row_weights - held_out, held_out.astype(float)
        return Division(*(replace(data, weights=counts).take(counts > 0) for counts in parts))


class InTimeOrder(Splitter):
    """Held-out rows are later than every training row. Rows of one time stay together."""

    kind = "time"

    def most_folds(self, data: Dataset) -> int:
        return len(_moments(data)[1]) - 1

    def holdout(self, data: Dataset, share: float) -> Division:
        moment_of_row, rows_so_far = _moments(data)
        last = np.abs(rows_so_far[:-1] - (1 - share) * len(data)).argmin()
        return self._divided(data, moment_of_row <= last, moment_of_row > last)

    def divisions(self, data: Dataset, folds: int, wanted: int | None = None) -> Iterator[Division]:
        """The time is cut into one more stretch than there are folds, of about equal rows."""
        moment_of_row, rows_so_far = _moments(data)
        ends = np.searchsorted(rows_so_far, np.arange(1, folds + 1) * len(data) / (folds + 1))
        # However many rows share a time, each stretch gets one time of its own at least.
        places, spare = np.arange(folds), len(rows_so_far) - folds - 1
        ends = np.maximum.accumulate(np.clip(ends - places, 0, spare)) + places
        stretch = np.searchsorted(ends, moment_of_row)
        for fold in range(folds - (wanted or folds), folds):
            yield self._divided(data, stretch <= fold, stretch == fold + 1)

    def _divided(self, data: Dataset, earlier: Mask, later: Mask) -> Division:
        if data.groups is not None:
            # Only those groups are tested that training lacks. A few are taken from it for that.
            lasting = self._random().permutation(
                np.intersect1d(data.groups[earlier], data.groups[later])
            )
            is_taken = np.isin(data.groups, lasting[::_GROUPS_PER_NEWCOMER])
            if (earlier & ~is_taken).any():
                earlier = earlier & ~is_taken
                later = later & ~np.isin(data.groups, data.groups[earlier])
        return Division(data.take(earlier), data.take(later))


def inner_fold_count(data: Dataset, enough: tuple[int, int] = _ENOUGH_TO_CHOOSE) -> int:
    """How many of the five folds are worth running."""
    rare_rows = len(data) - np.bincount(data.labels).max() if data.classes else len(data)
    share = max(enough[0] / (len(data) * data.votes), enough[1] / max(rare_rows, 1))
    return math.ceil(INNER_FOLDS * min(share, 1))


def scale_fold_count(data: Dataset) -> int:
    """Rows of one group or one stretch of time are alike, and so tell less than their number."""
    if len(data) >= LARGE_TABLE:
        return 1
    are_alike = data.groups is not None or data.times is not None
    return inner_fold_count(data, _ENOUGH_TO_CHOOSE if are_alike else _ENOUGH_TO_SCALE)


def _parted(data: Dataset, held_out: Mask) -> Division:
    return Division(data.take(~held_out), data.take(held_out))


def _units(data: Dataset) -> tuple[Integers, Integers]:
    """A unit is a group, or else a row. Returns each row's unit, and each unit's first class."""
    strata = data.labels if data.classes else np.zeros(len(data), int)
    if data.groups is None:
        return np.arange(len(data)), strata
    _, first_rows, unit_of_row = np.unique(data.groups, return_index=True, return_inverse=True)
    return unit_of_row, strata[first_rows]


def _moments(data: Dataset) -> tuple[Integers, Integers]:
    """Each row's place among the different times, and how many rows there are up to each."""
    assert data.times is not None
    _, moment_of_row, sizes = np.unique(data.times, return_inverse=True, return_counts=True)
    return moment_of_row, sizes.cumsum()
