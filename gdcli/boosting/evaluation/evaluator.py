"""A model's scores for some labelled rows, added up as its rounds arrive."""

from dataclasses import dataclass, replace

import numpy as np

from gdcli.boosting.adaboost import winners
from gdcli.boosting.dataset import Dataset
from gdcli.boosting.learners.stump import Stump
from gdcli.data.columns import Floats, Integers


@dataclass(frozen=True, eq=False)
class Scored:
    rows: Dataset  # without its columns
    predicted: Integers
    guess: int  # the commonest class in training
    curve: tuple[float, ...] = ()  # the error after each round

    @property
    def error(self) -> float:
        return self.rows.share(self.predicted != self.rows.labels)


def scored_rows(train: Dataset, rows: Dataset, scores: Floats, total_alpha: float) -> Scored:
    """`scores` are from a model of `train`, which may lack some of the classes."""
    class_of = np.array([rows.classes.index(name) for name in train.classes])
    return Scored(
        replace(rows, columns=[]),
        class_of[winners(scores, total_alpha)],
        int(class_of[train.class_sizes().argmax()]),
    )


class Evaluator:
    def __init__(self, train: Dataset, test: Dataset) -> None:
        self._train, self._test = train, test
        self._class_of = np.array([test.classes.index(name) for name in train.classes])
        self._scores = np.zeros((len(test), train.votes))
        self._total_alpha = 0.0
        self._curve: list[float] = []

    def add(self, learner: Stump, alpha: float) -> float:
        """Returns the error so far."""
        self._scores += alpha * learner.predict(self._test.columns)
        self._total_alpha += alpha
        predicted = self._class_of[winners(self._scores, self._total_alpha)]
        self._curve.append(self._test.share(predicted != self._test.labels))
        return self._curve[-1]

    def scored(self) -> Scored:
        scored = scored_rows(self._train, self._test, self._scores, self._total_alpha)
        return replace(scored, curve=tuple(self._curve))
