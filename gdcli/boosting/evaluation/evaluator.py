"""A model's scores for some labelled rows, added up as its rounds arrive."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gdcli.boosting.adaboost import winners
from gdcli.boosting.averages import root_mean_square
from gdcli.boosting.dataset import Dataset
from gdcli.boosting.learners.stump import Stump
from gdcli.boosting.learners.tree import Tree
from gdcli.boosting.model.decision import Calibration
from gdcli.data.columns import Floats

_CLEARLY_BEHIND = 1e-6  # of the total alpha: far more than a tie allows


@dataclass(frozen=True, eq=False)
class Scored:
    """Some rows, and what one model makes of them."""

    rows: Dataset  # without its columns
    scores: Floats  # [row, vote]. In regression they are the predictions
    total_alpha: float
    guess: float  # with no model: the commonest class in training, or the target's mean there
    curve: tuple[float, ...] = ()  # the loss after each round, where it was asked for
    calibration: Calibration | None = None
    cutoff: float | None = None

    @property
    def loss(self) -> float:
        """The share of the rows that the scores' sign gets wrong, or in regression the RMSE."""
        if self.rows.classes:
            return self.rows.share(winners(self.scores, self.total_alpha) != self.rows.labels)
        return root_mean_square(self.rows.labels - self.scores[:, 0], self.rows.weights)


class Evaluator:
    """Follows a model of `train` on the rows of `test`."""

    def __init__(self, train: Dataset, test: Dataset, start: float = 0.0) -> None:
        self._test, self._rows = test, replace(test, columns=[])
        # A fold's training rows may lack a class, and then so do its model's votes.
        self._known = [test.classes.index(name) for name in train.classes]
        self._guess = self._known[train.commonest_class] if train.classes else start
        self._scores = np.full((len(test), train.votes), start)
        self._total_alpha = 0.0
        self._curve: list[float] = []

    def add(self, learner: Stump | Tree, alpha: float) -> None:
        self._scores += alpha * learner.predict(self._test.columns)
        self._total_alpha += alpha

    def record_loss(self) -> float:
        self._curve.append(self._so_far().loss)
        return self._curve[-1]

    def scored(self) -> Scored:
        so_far = self._so_far()
        return replace(so_far, scores=so_far.scores.copy(), curve=tuple(self._curve))

    def _so_far(self) -> Scored:
        return Scored(self._rows, self._scores_of_every_class(), self._total_alpha, self._guess)

    def _scores_of_every_class(self) -> Floats:
        """A class that the model does not know comes last."""
        scores, classes = self._scores, len(self._test.classes)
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
    """A fold that stopped early keeps its last loss."""
    longest = max(len(fold.curve) for fold in folds)
    return [
        fold.curve + (fold.loss,) * spare if (spare := longest - len(fold.curve)) else fold.curve
        for fold in folds
    ]
