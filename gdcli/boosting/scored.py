"""Some rows with a model's scores, and how those are kept up to date as its rounds arrive."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from gdcli.boosting.dataset import Dataset
from gdcli.boosting.linear import blended_linear, linear_scores
from gdcli.boosting.losses import ADABOOST, Loss
from gdcli.boosting.model import Calibration, Term
from gdcli.boosting.rounds import Round
from gdcli.boosting.run import Run
from gdcli.boosting.scorecard import Linear
from gdcli.data.columns import Floats, Integers
from gdcli.trees.tree import Tree, TreeSum

_CLEARLY_BEHIND = 1e-6  # of the total alpha: far more than a tie allows
_MOST_REPLAYED = 10_000  # rows times votes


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

    @staticmethod
    def blend(parts: Sequence[tuple["Scored", float]]) -> "Scored":
        """Of several models on the same rows, each with its share of the scores."""
        (first, _), *_ = parts
        replays = [(part.replay, share) for part, share in parts if part.replay]
        terms = (Term(tree, share * alpha) for own, share in replays for tree, alpha in own.terms)
        linear = blended_linear([(own.linear, share) for own, share in replays])
        replay = first.replay and first.replay._replace(terms=tuple(terms), linear=linear)
        scores = np.sum([share * part.scores for part, share in parts], axis=0)
        return replace(first, scores=scores, replay=replay)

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

    def __init__(self, run: Run, test: Dataset) -> None:
        train, self._loss, self._least = run.data, run.plan.loss, run.plan.least
        self._rows = replace(test, columns=[])
        # A fold's training rows may lack a class, and then so do its model's votes.
        self._known = [test.classes.index(name) for name in train.classes]
        self._guess = self._known[int(train.best_guess)] if train.classes else train.best_guess
        self._scores = linear_scores(run.start, run.linear, test.columns)
        self._columns, self._total_alpha = test.columns, 0.0
        self._terms: list[Term] = []
        self._waiting: list[tuple[Tree, float]] = []  # trees are quicker to walk together
        places = np.flatnonzero(
            test.labels < len(test.classes) if test.classes else test.row_weights
        )
        places = places[:: math.ceil(len(test) * test.votes / _MOST_REPLAYED)]
        self._replay = Replay((), run.linear, test.take(places), places)
        self._curve: list[float] = []

    def add(self, found: Round) -> None:
        if isinstance(found.learner, Tree):
            self._waiting.append((found.learner, found.alpha))
        else:
            self._scores += found.alpha * found.learner.predict(self._columns)
        self._total_alpha += found.alpha
        self._terms.append(Term(found.learner, found.alpha))

    def add_linear(self, linear: Linear) -> None:
        scores = self._scores_so_far()
        scores += linear_scores(np.zeros(scores.shape[1]), linear, self._columns)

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

    def _scores_so_far(self) -> Floats:
        if self._waiting:
            TreeSum(self._waiting).add(self._scores, self._columns)
            self._waiting = []
        return self._scores

    def _scores_of_every_class(self) -> Floats:
        """A class that the model does not know comes last."""
        scores, classes = self._scores_so_far(), len(self._rows.classes)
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
