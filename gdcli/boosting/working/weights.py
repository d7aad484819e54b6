"""A round of AdaBoost: the learners that were compared, and each row's weight before and after."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gdcli.boosting.adaboost import Round, winners
from gdcli.boosting.booster import ClassBooster
from gdcli.boosting.dataset import Dataset
from gdcli.boosting.learners.stump import Stump
from gdcli.boosting.learners.stumps.search import StumpSearch
from gdcli.boosting.learners.tree import Tree
from gdcli.boosting.model.ensemble import Term
from gdcli.boosting.weights.distribution import Weights
from gdcli.boosting.weights.signs import Signs, class_signs
from gdcli.boosting.working.splits import (
    MAX_LISTED_ROWS,
    MAX_LISTED_SPLITS,
    NodeSums,
    every_split,
    node_sums,
    without_rounding,
)
from gdcli.data.columns import Amount, Column, Floats, Mask, TextColumn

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
            stump, error = search.settle(split, weights)
            trial = self._trial(stump, exact.error_of(stump) if exact else error)
            self._trials.append(trial)
            if self._lists_every_split:
                for threshold in candidates.thresholds(split)[1:_MOST_ALIKE].tolist():
                    alike = replace(trial.stump, threshold=threshold)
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
    column = columns[stump.column or 0]
    if not isinstance(column, TextColumn) or column.labels[:-1] != (stump.category,):
        return stump
    votes = tuple(-vote for vote in stump.votes)
    return Stump(votes, stump.column, None, column.labels[1], not stump.missing_above)
