"""Labelled rows, ready to train or test on."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gdcli.data.columns import Column, Floats, Integers, Mask


@dataclass(frozen=True, eq=False)
class Dataset:
    columns: list[Column]
    labels: Integers  # places in `classes`; one past the end for a class that training never saw
    classes: tuple[str, ...]
    weights: Floats | None = None
    kept_rows: Integers | None = None  # their places in the table, if others were left out

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def votes(self) -> int:
        """Per stump: two classes share one."""
        return 1 if len(self.classes) == 2 else len(self.classes)

    @property
    def row_numbers(self) -> Integers:
        """From 1, as a reader counts them in the table."""
        return 1 + (np.arange(len(self)) if self.kept_rows is None else self.kept_rows)

    def take(self, rows: Mask | Integers) -> Self:
        columns = [column.take(rows) for column in self.columns]
        weights = None if self.weights is None else self.weights[rows]
        return type(self)(
            columns, self.labels[rows], self.classes, weights, self.row_numbers[rows] - 1
        )

    def without_absent_classes(self) -> Self:
        """A class whose only rows are held out must not get a vote."""
        present, labels = np.unique(self.labels, return_inverse=True)
        if len(present) < 2:
            return self
        classes = tuple(self.classes[code] for code in present)
        return replace(self, labels=labels.astype(np.int32), classes=classes)

    def share(self, rows: Mask) -> float:
        """The weighted share of the rows that is in `rows`."""
        if self.weights is None:
            return int(np.count_nonzero(rows)) / len(self)
        scaled = self.weights / self.weights.max()
        return float(scaled[rows].sum() / scaled.sum())

    def class_sizes(self) -> Floats:
        return np.bincount(self.labels, self.weights, len(self.classes)).astype(float)
