"""Labelled rows, ready to train or test on."""

import math
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gdcli.data.columns import Column, Floats, Integers, Mask
from gdcli.data.schema import vote_count

_TINY = 1e-280  # a sum of squares that is larger has lost no digits


@dataclass(frozen=True, eq=False)
class Dataset:
    columns: list[Column]
    # Places in `classes`, with one past the end for a class that training never saw. In
    # regression there are no classes, and these are the target's numbers.
    labels: NDArray[Any]
    classes: tuple[str, ...]
    weights: Floats | None = None
    kept_rows: Integers | None = None  # their places in the table, if others were left out
    lines: Integers | None = None  # where each row starts in its file
    groups: Integers | None = None  # rows with the same number are held out together
    times: Floats | None = None  # held-out rows are later than the others
    are_counts: bool = False  # each row stands for as many cases as its weight

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def size(self) -> int:
        """How many cases there are to learn from."""
        return int(self.total_weight) if self.are_counts else len(self)

    @property
    def votes(self) -> int:
        return vote_count(self.classes)

    @property
    def row_numbers(self) -> Integers:
        """From 1, as a reader counts them in the table."""
        return 1 + (np.arange(len(self)) if self.kept_rows is None else self.kept_rows)

    @property
    def row_weights(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def total_weight(self) -> float:
        return float(self.row_weights.sum())

    @property
    def best_guess(self) -> float:
        """With no model: the commonest class, or the mean. Both go by weight."""
        if self.classes:
            return int(np.bincount(self.labels, self.weights).argmax())
        return mean(self.labels, self.weights)

    def take(self, rows: Mask | Integers) -> Self:
        if rows.dtype == bool:  # once, or NumPy would look for the rows again in every column
            return self.take(np.flatnonzero(rows))
        of_rows = {name: value for name, value in vars(self).items() if type(value) is np.ndarray}
        taken: dict[str, Any] = {name: value[rows] for name, value in of_rows.items()}
        taken["kept_rows"] = self.row_numbers[rows] - 1
        return replace(self, columns=[column.take(rows) for column in self.columns], **taken)

    def sample(self, most: int) -> Self:
        """Drawn by weight, so that a few heavy rows are not missed."""
        if len(self) <= most:
            return self
        chances = None if self.weights is None else self.weights / self.weights.sum()
        rows = np.random.default_rng(0).choice(len(self), most, chances is not None, chances)
        return replace(self.take(np.sort(rows)), weights=None, are_counts=False)

    def without_absent_classes(self) -> Self:
        """A class whose only rows are held out must not get a vote."""
        if not self.classes:
            return self
        labels, classes = present_classes(self.labels, self.classes)
        if len(classes) == len(self.classes) or len(classes) < 2:
            return self
        return replace(self, labels=labels, classes=classes)

    def share(self, rows: Mask) -> float:
        """The weighted share of the rows that is in `rows`."""
        if self.weights is None:
            return int(np.count_nonzero(rows)) / len(self)
        scaled = self.weights / self.weights.max()
        return float(scaled[rows].sum() / scaled.sum())


def present_classes(labels: Integers, classes: tuple[str, ...]) -> tuple[Integers, tuple[str, ...]]:
    """The labels, numbered among only the classes that some row has, and those classes."""
    is_present = np.bincount(labels, minlength=len(classes)) > 0
    new_places = np.cumsum(is_present, dtype=np.int32) - 1
    return new_places[labels], tuple(compress(classes, is_present))


def root_mean_square(values: Floats, weights: Floats | None) -> float:
    """Where squares would overflow or vanish, the unit is a power of two near the largest."""
    if weights is None and _TINY < (squares := np.einsum("r,r", values, values)) < math.inf:
        return math.sqrt(squares / len(values))
    unit = 2.0 ** math.frexp(max(values.max(), -values.min()))[1]
    return unit * math.sqrt(mean(np.square(values / unit), weights))


def mean(values: Floats, weights: Floats | None) -> float:
    return float(np.average(values, weights=None if weights is None else weights / weights.max()))
