"""A trained model: a sum of weak learners, what its scores mean, and what it remembers.

Scores are [row, vote]: two classes share one vote, and more classes have one each.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from gdcli.boosting.adaboost import winners
from gdcli.boosting.losses import Loss, softmax
from gdcli.boosting.scorecard import Scorecard
from gdcli.data.columns import Floats, Integers
from gdcli.data.matching import Input, Vocabulary
from gdcli.data.schema import Schema
from gdcli.parallel import computed_once
from gdcli.trees.forest import Forest
from gdcli.trees.tree import TIE, Stump, Tree

Link = Literal["softmax", "logistic"]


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
    """What is saved of a model. `gdcli.Model` adds the tables, files and reports around it."""

    schema: Schema
    terms: tuple[Term, ...]
    loss: Loss
    start: tuple[float, ...]  # for each vote, the score before the first term
    calibration: Calibration = field(default_factory=Calibration)
    cutoff: float | None = None  # the least probability that makes a row positive
    profile: Sequence[ColumnProfile] = ()  # the most important column comes first

    @computed_once
    def scorer(self) -> Scorecard | Forest:
        """The terms in a form that scores rows quickly, and splits a score among the columns."""
        if self.is_scorecard:
            return self.scorecard()
        return Forest(self.trees, np.array(self.start, float), len(self.schema.features))

    def scorecard(self, rounds: int | None = None) -> Scorecard:
        """Of a model of stumps, or of its first `rounds`."""
        return Scorecard.of(self.terms[:rounds], np.array(self.start, float), self.schema.features)

    @computed_once
    def inputs(self) -> dict[int, Input]:
        """The columns in use, in order, and the values that those of text may have."""
        schema, asked = self.schema, self.scorer.categories
        inputs = {index: Input(schema.features[index]) for index in self.scorer.columns}
        for index, (feature, _) in inputs.items():
            if not feature.form:
                seen = next(column.values for column in self.profile if column.column == index)
                known = tuple(dict.fromkeys((*asked.get(index, ()), *seen)))
                vocabulary = Vocabulary(known, feature.verbatim, schema.rules, bool(seen))
                inputs[index] = Input(feature, vocabulary)
        return inputs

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

    @property
    def is_scorecard(self) -> bool:
        """Whether each column adds its points whatever the other columns hold."""
        return self.depth == 1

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
