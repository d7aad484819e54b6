"""The figures behind a round, as someone who works it by hand writes them down."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gdcli.boosting.adaboost import AdaBoostRound, winners
from gdcli.boosting.dataset import Dataset
from gdcli.boosting.losses import GradientLoss
from gdcli.boosting.model import Term
from gdcli.boosting.rounds import Round, Working
from gdcli.boosting.run import Run
from gdcli.boosting.weights import Weights, class_signs
from gdcli.data.columns import Amount, Column, Floats, Mask, TextColumn
from gdcli.trees.candidates import Candidates, Split
from gdcli.trees.grower import SlopeSearch, Trial
from gdcli.trees.stumps import StumpSearch
from gdcli.trees.tree import LEAF, TIE, Question, Signs, Stump, Tree

MAX_LISTED_ROWS = 60
MAX_LISTED_SPLITS = 200
_MOST_ALIKE = 20  # thresholds listed between the same two values


def open_working(run: Run) -> Callable[[Round], Working]:
    """Call it before a round changes the weights and scores, and what it returns after."""
    if run.weights:
        return WeightRecorder(run, run.weights).close
    before = run.scores.copy()
    return lambda found: _slope_working(run, before, found)


class NodeSums(NamedTuple):
    """Over the rows of each node. Each is indexed [node, vote]."""

    mass: Floats  # of AdaBoost's weights, or of the curvatures with λ
    signed: Floats  # of the weights times y, or of the residuals

    @property
    @np.errstate(over="ignore", invalid="ignore")  # squares of huge targets, which are only shown
    def merits(self) -> Floats:
        """signed² / mass, summed over the votes. A node takes the split whose sides have most."""
        merits: Floats = (self.signed * self.means).sum(axis=1)
        return merits

    @property
    def means(self) -> Floats:
        return self.signed / np.where(self.mass > 0, self.mass, np.inf)


def _node_sums(
    tree: Tree, columns: Sequence[Column], mass: Floats, signed: Floats, l2: float = 0
) -> NodeSums:
    """Of figures that are indexed [row, vote]."""
    leaves, is_leaf = tree.leaves(columns), tree.column == LEAF
    sums = np.zeros((len(is_leaf), 3, mass.shape[1]))
    for kind, terms in enumerate((mass, signed, np.abs(signed))):
        sums[is_leaf, kind] = np.transpose([np.bincount(leaves, vote) for vote in terms.T])
    for node in np.flatnonzero(~is_leaf)[::-1]:
        sums[node] = sums[tree.below[node]] + sums[tree.below[node] + 1]
    return NodeSums(sums[:, 0] + l2, without_rounding(sums[:, 1], sums[:, 2]))


def without_rounding(sums: Floats, sizes: Floats | float) -> Floats:
    """Where terms of these sizes cancel, a reader should see 0, as on paper, and not 5.5511e-17."""
    return np.where(np.abs(sums) <= TIE * sizes, 0.0, sums)


def _every_split(candidates: Candidates) -> list[Split] | None:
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
class WeightWorking(Working):
    trials: Sequence[StumpTrial]  # for a stump
    lists_every_split: bool  # or only the best of each column
    chosen: StumpTrial | None
    nodes: NodeSums | None  # for a tree
    rows: RowFigures | None  # only for a small table


class WeightRecorder:
    def __init__(self, run: Run, weights: Weights) -> None:
        self._weights, self._columns = weights, run.data.columns
        self._is_small = len(run.data) <= MAX_LISTED_ROWS
        self._before = current_weights(weights)
        self._trials: list[StumpTrial] = []
        self._lists_every_split = False
        if isinstance(run.search, StumpSearch):
            self._try_stumps(run.search)

    def close(self, found: Round) -> WeightWorking:
        assert isinstance(found, AdaBoostRound)
        learner, signs, exact = found.learner, self._weights.signs, self._weights.fractions
        chosen = nodes = rows = None
        if isinstance(learner, Tree):
            mass = self._before.astype(float)
            nodes = _node_sums(learner, self._columns, mass, mass * signs)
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
        splits = _every_split(candidates)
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


NodeTrial = tuple[Question, NodeSums]  # a split that a node could make, and its two sides


class SlopeRows(NamedTuple):
    """Each is indexed [row, vote]."""

    targets: Floats
    scores: Floats  # F
    predictions: Floats
    residuals: Floats
    curvatures: Floats


@dataclass(frozen=True, eq=False)
class SlopeWorking(Working):
    trials: Mapping[int, Sequence[NodeTrial]]  # by node, for a small table
    nodes: NodeSums
    squared_errors: tuple[float, float]  # before the round, and after
    rows: tuple[SlopeRows, Floats, SlopeRows] | None  # of a small table: before, h(x), and after


@np.errstate(over="ignore", invalid="ignore")  # squares of huge targets, which are only shown
def _slope_working(run: Run, scores: Floats, found: Round) -> SlopeWorking:
    data, loss, tree, l2 = run.data, run.plan.loss, found.learner, run.plan.l2
    assert isinstance(loss, GradientLoss)
    assert isinstance(run.search, SlopeSearch)
    assert isinstance(tree, Tree)
    before, after = (_slope_rows(loss, data, f) for f in (scores, run.scores.copy()))
    weights = data.row_weights[:, None]
    sums = weights * before.curvatures, weights * before.residuals
    trials, rows = {}, None
    if len(data) <= MAX_LISTED_ROWS:
        rows = before, tree.predict(data.columns), after
        size = float(np.abs(sums[1]).sum())
        for node, tried in run.search.trials(tree, -before.residuals, before.curvatures).items():
            if len(tried) <= MAX_LISTED_SPLITS:
                trials[node] = [_node_trial(trial, size, l2) for trial in tried]
    errors = [float((weights * each.residuals**2).sum()) for each in (before, after)]
    return SlopeWorking(
        trials, _node_sums(tree, data.columns, *sums, l2), (errors[0], errors[1]), rows
    )


def _slope_rows(loss: GradientLoss, data: Dataset, scores: Floats) -> SlopeRows:
    y, predictions = loss.targets(data), loss.predict(scores)
    curvatures = loss.curvatures(predictions)
    residuals = without_rounding(y - predictions, np.abs(predictions))
    curvatures = np.ones_like(scores) if curvatures is None else curvatures
    return SlopeRows(y, scores, predictions, residuals, curvatures)


def _node_trial(trial: Trial, size: float, l2: float) -> NodeTrial:
    return trial.question, NodeSums(trial.curvatures + l2, without_rounding(-trial.slopes, size))
