"""A round of AdaBoost: the learners that were compared, and each row's weight before and after."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gdcli.boosting.adaboost import Round, winners
from gdcli.boosting.booster import ClassBooster, NumberBooster
from gdcli.boosting.dataset import Dataset
from gdcli.boosting.gradient_boosting import RegressionRound
from gdcli.boosting.model import Term
from gdcli.boosting.weights import Weights, class_signs
from gdcli.data.columns import Amount, Column, Floats, Mask, TextColumn
from gdcli.trees.candidates import Candidates, Split
from gdcli.trees.grower import SlopeStumps
from gdcli.trees.stumps import StumpSearch
from gdcli.trees.tree import LEAF, TIE, Question, Signs, Stump, Tree

# What is recorded of the splits: those that a stump was chosen from, and each node of a tree.


MAX_LISTED_ROWS = 60
MAX_LISTED_SPLITS = 200


class NodeSums(NamedTuple):
    """Over the rows of each node. Each is indexed [node, vote]."""

    mass: Floats  # Σw
    signed: Floats  # Σw·y

    @property
    @np.errstate(over="ignore", invalid="ignore")  # squares of huge targets, which are only shown
    def merits(self) -> Floats:
        """(Σw·y)²/Σw, summed over the votes. A node takes the split whose sides have the most."""
        merits: Floats = (self.signed * self.means).sum(axis=1)
        return merits

    @property
    def means(self) -> Floats:
        return self.signed / np.where(self.mass > 0, self.mass, np.inf)


def node_sums(tree: Tree, columns: Sequence[Column], weights: Floats, y: Floats) -> NodeSums:
    """`weights` and `y` are indexed [row, vote]."""
    leaves, is_leaf = tree.leaves(columns), tree.column == LEAF
    sums = np.zeros((len(is_leaf), 3, y.shape[1]))
    for kind, terms in enumerate((weights, weights * y, weights * np.abs(y))):
        sums[is_leaf, kind] = np.transpose([np.bincount(leaves, vote) for vote in terms.T])
    for node in np.flatnonzero(~is_leaf)[::-1]:
        sums[node] = sums[tree.below[node]] + sums[tree.below[node] + 1]
    return NodeSums(sums[:, 0], without_rounding(sums[:, 1], sums[:, 2]))


def without_rounding(sums: Floats, sizes: Floats | float) -> Floats:
    """Where terms of these sizes cancel, a reader should see 0, as on paper, and not 5.5511e-17."""
    return np.where(np.abs(sums) <= TIE * sizes, 0.0, sums)


def every_split(candidates: Candidates) -> list[Split] | None:
    """None if there are too many to list.

    The two values of a two-valued column make the same split, so only the first is listed.
    """
    if candidates.rows > MAX_LISTED_ROWS or candidates.count_cuts() > MAX_LISTED_SPLITS:
        return None
    listed = []
    for column in range(len(candidates.columns)):
        splits = list(candidates.splits(column))
        if candidates.is_text[column] and len(candidates.cuts(column)) == 2:
            del splits[1]
        listed += splits
    return listed


_MOST_ALIKE = 20  # thresholds listed between the same two values


class StumpTrial(NamedTuple):
    """A split that was tried: its error with these votes, and with their opposite."""

    stump: Stump
    error: Amount
    opposite: Amount
    wrong: Mask | None  # [row, vote], with these votes. Only for a small table


class RowFigures(NamedTuple):
    """Each is indexed [row, vote]."""

    signs: Signs
    guesses: Signs
    before: NDArray[Any]
    multiplied: Floats
    after: NDArray[Any]


@dataclass(frozen=True, eq=False)
class WeightWorking:
    trials: Sequence[StumpTrial]  # for a stump
    lists_every_split: bool  # or only the best of each column
    chosen: StumpTrial | None
    nodes: NodeSums | None  # for a tree
    rows: RowFigures | None  # only for a small table


class WeightRecorder:
    """Opened before a round changes the weights, and closed after."""

    def __init__(self, booster: ClassBooster) -> None:
        self._weights, self._columns = booster.weights, booster.data.columns
        self._is_small = len(booster.data) <= MAX_LISTED_ROWS
        self._before = current_weights(booster.weights)
        self._trials: list[StumpTrial] = []
        self._lists_every_split = False
        if isinstance(booster.search, StumpSearch):
            self._try_stumps(booster.search)

    def close(self, found: Round) -> WeightWorking:
        learner, signs, exact = found.learner, self._weights.signs, self._weights.fractions
        chosen = nodes = rows = None
        if isinstance(learner, Tree):
            nodes = node_sums(
                learner, self._columns, self._before.astype(float), signs.astype(float)
            )
        else:
            chosen = self._trial(learner, exact.last_error if exact else found.error)
        if self._is_small:
            guesses = learner.predict(self._columns)
            factors = np.where(signs == guesses, found.shrink, found.grow)
            with np.errstate(invalid="ignore"):  # at a huge rate, 0 times infinity
                multiplied = self._before.astype(float) * factors
            after = current_weights(self._weights)
            rows = RowFigures(signs, guesses, self._before, multiplied, after)
        return WeightWorking(self._trials, self._lists_every_split, chosen, nodes, rows)

    def _try_stumps(self, search: StumpSearch) -> None:
        candidates, weights, exact = search.candidates, self._weights, self._weights.fractions
        splits = every_split(candidates)
        self._lists_every_split = splits is not None
        if splits is None:
            splits = search.best_of_each_column(weights)[:MAX_LISTED_SPLITS]
        for split in splits + [candidates.constant] * candidates.has_constant:
            h = search.settle(split, weights)
            stump, error = h.learner, weights.error_of(h)
            assert isinstance(stump, Stump)
            trial = self._trial(stump, exact.error_of(stump) if exact else error)
            self._trials.append(trial)
            if self._lists_every_split:
                for threshold in candidates.thresholds(split)[1:_MOST_ALIKE].tolist():
                    question = trial.stump.question._replace(threshold=threshold)
                    alike = replace(trial.stump, question=question)
                    self._trials.append(trial._replace(stump=alike))

    def _trial(self, stump: Stump, error: Amount) -> StumpTrial:
        stump, opposite = _about_the_last_value(stump, self._columns), 1 - error
        if stump.votes == (-1,):  # the article lists polarity +1 first
            stump, error, opposite = replace(stump, votes=(1,)), opposite, error
        wrong = stump.predict(self._columns) != self._weights.signs if self._is_small else None
        return StumpTrial(stump, error, opposite, wrong)


class FinalVotes(NamedTuple):
    """Each is indexed [row, vote]."""

    signs: Signs
    votes: list[Signs]  # of each round
    scores: Floats
    winners: Signs  # H(x)


def final_votes(data: Dataset, terms: Sequence[Term]) -> FinalVotes:
    votes = [learner.predict(data.columns) for learner, _ in terms]
    scores = np.zeros(votes[0].shape)
    for vote, term in zip(votes, terms, strict=True):
        scores += term.alpha * vote
    total_alpha = sum(term.alpha for term in terms)
    predicted = replace(data, labels=winners(scores, total_alpha))
    scores = without_rounding(scores, total_alpha)
    return FinalVotes(class_signs(data), votes, scores, class_signs(predicted))


def current_weights(weights: Weights) -> NDArray[Any]:
    return weights.fractions.values if weights.fractions else weights.normalised()


def _about_the_last_value(stump: Stump, columns: Sequence[Column]) -> Stump:
    """Of N and Y, books ask about Y. On the training rows it is the same stump."""
    question = stump.question
    column = columns[question.column or 0]
    if not isinstance(column, TextColumn) or column.labels[:-1] != (question.category,):
        return stump
    votes = tuple(-vote for vote in stump.votes)
    return Stump(
        Question(question.column, None, column.labels[1], not question.missing_above), votes
    )


# A round of regression: the residuals, the splits that were compared, and the new predictions.


class SplitTrial(NamedTuple):
    question: Question
    below: float  # the mean residual of each side
    above: float
    squared_error: float  # of the residuals, about those means


class ResidualRows(NamedTuple):
    targets: Floats
    before: Floats  # the predictions
    residuals: Floats
    outputs: Floats  # h(x)
    after: Floats
    left: Floats  # the next round's residuals


@dataclass(frozen=True, eq=False)
class ResidualWorking:
    trials: Sequence[SplitTrial]  # only for a stump on a small table
    nodes: NodeSums
    squared_error: float  # after the round
    rows: ResidualRows | None  # only for a small table


class ResidualRecorder:
    """Follows the rounds from the first, for as long as they are explained."""

    def __init__(self, booster: NumberBooster) -> None:
        self._data, self._weights = booster.data, booster.data.row_weights
        self._predictions = np.full(len(booster.data), booster.start)
        self._search = booster.search

    @np.errstate(over="ignore", invalid="ignore")  # squares of huge targets, which are only shown
    def record(self, found: RegressionRound) -> ResidualWorking:
        data, before = self._data, self._predictions
        outputs = found.learner.predict(data.columns)[:, 0]
        after = self._predictions = before + found.alpha * outputs
        residuals, left = (without_rounding(data.labels - f, np.abs(f)) for f in (before, after))
        rows = ResidualRows(data.labels, before, residuals, outputs, after, left)
        return ResidualWorking(
            self._trials(residuals),
            node_sums(found.learner, data.columns, self._weights[:, None], residuals[:, None]),
            float(self._weights @ left**2),
            rows if len(data) <= MAX_LISTED_ROWS else None,
        )

    def _trials(self, residuals: Floats) -> list[SplitTrial]:
        if not isinstance(self._search, SlopeStumps):
            return []
        candidates = self._search.candidates
        trials = (
            self._trial(candidates, split, residuals) for split in every_split(candidates) or ()
        )
        return [trial for trial in trials if trial]

    def _trial(self, candidates: Candidates, split: Split, residuals: Floats) -> SplitTrial | None:
        """With the missing cells on their better side. None if a side would be empty."""
        trials = []
        for missing_above in (True, False):
            question = candidates.question(split, missing_above)
            sides = question.above(candidates.columns).astype(int)
            if np.bincount(sides, minlength=2).min() > 0:
                sums = np.bincount(sides, self._weights * residuals)
                means = sums / np.bincount(sides, self._weights)
                error = float(self._weights @ (residuals - means[sides]) ** 2)
                trials.append(SplitTrial(question, float(means[0]), float(means[1]), error))
        return min(trials, key=lambda trial: trial.squared_error, default=None)
