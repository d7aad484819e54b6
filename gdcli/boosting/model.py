"""A trained model: a sum of weak learners, what its scores mean, and what it remembers.

Scores are [row, vote]: two classes share one vote, and more classes have one each.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

import numpy as np

from gdcli.boosting.adaboost import winners
from gdcli.boosting.losses import Loss, softmax
from gdcli.boosting.scorecard import Linear, Scorecard
from gdcli.data.columns import Column, Floats, Integers
from gdcli.data.matching import FittedRange, Input, Vocabulary
from gdcli.data.schema import Schema
from gdcli.parallel import computed_once
from gdcli.trees.tree import TIE, Question, Stump, Tree, TreeSum

Link = Literal["softmax", "logistic"]

_ROWS_IN_A_BAND, _MOST_BANDS = 60, 12  # so many errors give their mean size to about a tenth
_MOST_RATIOS = 199  # enough for a level of 0.99
_LEAST_SIZE = 0.01  # of the mean error, for a band that happened to have none


class Term(NamedTuple):
    """Adds `alpha` × the learner's output to each row's score."""

    learner: Stump | Tree
    alpha: float


class LineProfile(NamedTuple):
    """The training rows on one line of a scorecard."""

    rows: int
    # Their mean target: the share of positives, each class's share, or the mean of a number.
    means: tuple[float, ...]  # empty if there are no rows


@dataclass(frozen=True)
class ColumnProfile:
    """How a column in use behaved on the training rows. Format 1 kept only its importance."""

    column: int
    importance: float
    average_points: tuple[float, ...] = ()  # for each vote
    values: tuple[str, ...] = ()  # of a text column, commonest first
    lines: tuple[LineProfile, ...] = ()  # if the model is a scorecard
    span: tuple[float, ...] = ()  # of a column of dates, the first and the last


class Driver(NamedTuple):
    """The question about a column that best divides the target, on the training rows."""

    question: Question
    label: int | None  # the class whose shares these are. A number has means in their place
    above: float
    below: float


class UnseenFigures(NamedTuple):
    """How the model did on rows that it was not trained on. Measures are named as in `MEASURES`."""

    rows: str  # such as "80 other patients"
    measures: Mapping[str, float]  # with "error" for classes, and "rmse" for a number
    guessing: Mapping[str, float]  # some of the same, for always giving one answer
    top_tenth: float | None = None  # the share of the positive rows that rank there


MEASURES = {  # and their labels, after a word such as Test
    "error": "{} error",
    "balanced_accuracy": "Balanced accuracy",
    "auc": "AUC",
    "average_precision": "Average precision",
    "log_loss": "Log loss",
    "rmse": "{} RMSE",
    "r_squared": "{} R²",
    "mae": "{} MAE",
}


class Fingerprint(NamedTuple):
    """Enough to know the training table again, and too little to tell what it held."""

    lines: tuple[int, ...] = ()  # where a few training rows start in it
    checksum: int = 0  # of their cells


class Residuals(NamedTuple):
    """How far a number was from its prediction, on rows that the model had not seen.

    This is conformal prediction with scaled errors (Lei and others, 2018). Errors often grow with
    the prediction, so each is divided by the usual size there. The ratios keep their signs, so
    that a skewed target gets a lopsided interval.
    """

    predictions: tuple[float, ...]  # rising
    sizes: tuple[float, ...]  # the mean absolute error around each
    ratios: tuple[float, ...]  # rising. A new one is as likely to fall in any gap, or at either end

    @classmethod
    def of(cls, predicted: Floats, truths: Floats, weights: Floats | None = None) -> Self:
        errors, shares = truths - predicted, np.ones(len(truths)) if weights is None else weights
        shares = shares / shares.mean()
        count = min(max(len(errors) // _ROWS_IN_A_BAND, 1), _MOST_BANDS)
        edges = np.quantile(predicted, np.arange(1, count) / count)
        _, bands = np.unique(np.searchsorted(edges, predicted), return_inverse=True)
        centres, sizes = (
            np.bincount(bands, values * shares) / np.bincount(bands, shares)
            for values in (predicted, np.abs(errors))
        )
        sizes = np.maximum(sizes, _LEAST_SIZE * sizes.mean() or 1)
        if len(sizes) > 1 and sizes[-1] > sizes[0] and predicted.max() > centres[-1]:
            # A long tail lies far beyond the last centre, and its errors go on growing.
            growth = (sizes[-1] - sizes[0]) / (centres[-1] - centres[0])
            sizes = np.append(sizes, sizes[-1] + growth * (predicted.max() - centres[-1]))
            centres = np.append(centres, predicted.max())
        ratios = errors / np.interp(predicted, centres, sizes)
        order = np.argsort(ratios)
        ranks = np.cumsum(shares[order]) + (1 - shares[order]) / 2
        levels = _even_levels(min(len(ratios), _MOST_RATIOS))
        kept = np.interp(levels, ranks / (len(ratios) + 1), ratios[order])
        return cls(tuple(centres.tolist()), tuple(sizes.tolist()), tuple(kept.tolist()))

    @property
    def highest_level(self) -> float:
        return (len(self.ratios) - 1) / (len(self.ratios) + 1)

    def bounds(self, predicted: Floats, level: float) -> Floats:
        """[lower or upper, row]."""
        tails = (1 - level) / 2, (1 + level) / 2
        ends = np.interp(tails, _even_levels(len(self.ratios)), self.ratios)
        return predicted + np.outer(ends, np.interp(predicted, self.predictions, self.sizes))


def _even_levels(count: int) -> Floats:
    return np.arange(1, count + 1) / (count + 1)


@dataclass(frozen=True)
class Calibration:
    """How scores [row, vote] become probabilities: the logistic function of `scale` × score, or
    for more than two classes the softmax.
    """

    scale: float = 2.0  # the textbook's: AdaBoost's score estimates half the log odds
    cap: float = 1.0  # no probability is higher
    link: Link = "softmax"  # format 1 took each class's logistic function, and normalised them

    def probabilities(self, scores: Floats) -> Floats:
        """[row, class]."""
        two_classes = scores.shape[1] == 1
        logs = self.scale * (np.hstack([-scores, scores]) if two_classes else scores)
        if two_classes or self.link == "logistic":
            logs = -np.logaddexp(0, -logs)
        shares = softmax(logs)
        if self.cap < 1:
            rows, classes = np.nonzero(shares > self.cap)
            logs[rows, classes] = -np.inf  # the other classes share what the cap leaves
            shares[rows] = (1 - self.cap) * softmax(logs[rows])
            shares[rows, classes] = self.cap
        return shares

    def least_positive_score(self, cutoff: float | None) -> float:
        """For two classes. It is infinite if the cap keeps every probability on one side."""
        if cutoff is None:
            return 0.0
        if not 1 - self.cap < cutoff <= self.cap:
            return math.copysign(math.inf, cutoff - 0.5)
        return math.log(cutoff / (1 - cutoff)) / self.scale


@dataclass(frozen=True)
class Ensemble:
    """A row's score is `start`, plus the `linear` points of its cells, plus the `terms`.

    This is what is saved. `gdcli.Model` adds the tables, files and reports around it.
    """

    schema: Schema
    terms: tuple[Term, ...]
    loss: Loss
    start: tuple[float, ...]  # for each vote
    calibration: Calibration = field(default_factory=Calibration)
    cutoff: float | None = None  # the least probability that makes a row positive
    linear: Linear = field(default_factory=dict)
    least: float | None = None  # no number is predicted lower
    residuals: Residuals | None = None
    unseen: UnseenFigures | None = None
    # `with_profile` measures these.
    profile: Sequence[ColumnProfile] = ()  # the most important column comes first
    drivers: Sequence[Driver] = ()
    fingerprint: Fingerprint = field(default_factory=Fingerprint)

    def scores(self, columns: Sequence[Column]) -> Floats:
        """`columns` has one for each feature."""
        scores = self.scorecard.scores(columns)
        if self._tree_sum:
            self._tree_sum.add(scores, columns)
        return scores

    def numbers(self, scores: Floats) -> Floats:
        """The predictions, if the target is a number."""
        return self.loss.numbers(scores, self.least)

    def points(self, columns: Sequence[Column], votes: Integers) -> Floats:
        """[column in use, row, choice], for the `votes` that each row chooses.

        With `base`, they add up to the scores.
        """
        points, used = np.zeros((len(self.columns), *votes.shape)), self.columns
        for index, card in self.scorecard.cards.items():
            own = card.points_for(columns[index])
            points[used.index(index)] = np.take_along_axis(own, votes, axis=1)
        if trees := self._tree_sum:
            points[np.searchsorted(used, trees.columns)] += trees.points(columns, votes)
        return points

    def every_point(self, columns: Sequence[Column]) -> dict[int, Floats]:
        """By column in use, as [row, vote]."""
        every_vote = np.tile(np.arange(self.schema.votes), (len(columns[0]), 1))
        return dict(zip(self.columns, self.points(columns, every_vote), strict=True))

    @property
    def base(self) -> Floats:
        """For each vote, the points that no column earns."""
        return self.scorecard.base + (self._tree_sum.base if self._tree_sum else 0)

    @computed_once
    def scorecard(self) -> Scorecard:
        """The whole of a model of stumps. Of one with trees, all but those."""
        return self.scorecard_after(len(self.terms))

    def scorecard_after(self, rounds: int) -> Scorecard:
        stumps = self.terms[:rounds] if self.is_scorecard else ()
        return Scorecard.of(self.start, self.linear, stumps, self.schema.features)

    @computed_once
    def _tree_sum(self) -> TreeSum | None:
        return None if self.is_scorecard else TreeSum(self.trees)

    @computed_once
    def columns(self) -> list[int]:
        """The features in use, in order."""
        asked = {column for learner, _ in self.terms for column in learner.columns}
        return sorted({*asked, *self.linear})

    @computed_once
    def sources(self) -> list[int]:
        """The features that are read from a new table: those in use, or the dates behind them."""
        features = self.schema.features
        return sorted(
            {self.schema.source_of(features[c]) if features[c].part else c for c in self.columns}
        )

    @computed_once
    def inputs(self) -> dict[int, Input]:
        """The `sources`, and what they held in training."""
        schema, profiles = self.schema, {column.column: column for column in self.profile}
        inputs = {}
        for index in self.sources:
            feature, profile = schema.features[index], profiles.get(index, ColumnProfile(index, 0))
            if feature.form:
                inputs[index] = Input(feature, FittedRange(*profile.span) if profile.span else None)
                continue
            known = tuple(dict.fromkeys((*self.categories(index), *profile.values)))
            seen = Vocabulary(known, feature.verbatim, schema.rules, bool(profile.values))
            inputs[index] = Input(feature, seen)
        return inputs

    def categories(self, index: int) -> tuple[str, ...]:
        """The values of a column of text that the model treats apart from the rest."""
        card = self.scorecard.cards.get(index)
        asked = self._tree_sum.categories.get(index, ()) if self._tree_sum else ()
        return tuple(dict.fromkeys((*asked, *(card.categories if card else ()))))

    @computed_once
    def total_alpha(self) -> float:
        return sum(term.alpha for term in self.terms)

    @property
    def trees(self) -> list[tuple[Tree, float]]:
        """Each with its alpha. A model of stumps has none."""
        return [(tree, alpha) for tree, alpha in self.terms if isinstance(tree, Tree)]

    @computed_once
    def depth(self) -> int:
        """The most questions that a learner asks of one row, counting any stump as one."""
        return max([1, *(tree.depth for tree, _ in self.trees)])

    @computed_once
    def is_scorecard(self) -> bool:
        """Whether each column adds its points whatever the other columns hold."""
        return all(tree.depth <= 1 for tree, _ in self.trees)

    def importance(self) -> dict[int, float]:
        """Each used column's share of the effect on the training rows, largest first."""
        return {column.column: column.importance for column in self.profile}


def decide(
    scores: Floats, total_alpha: float, calibration: Calibration, cutoff: float | None
) -> Integers:
    """Each row's class. With a cutoff, a row is positive from that probability up."""
    if cutoff is None:
        return winners(scores, total_alpha)
    positive = calibration.probabilities(scores + TIE * total_alpha)[:, 1]
    return (positive >= cutoff).astype(np.int32)
