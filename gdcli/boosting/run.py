"""One run of boosting on some rows: its plan, its rounds, and the rules for when it stops."""

import heapq
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Self

import numpy as np

from gdcli.boosting.adaboost import adaboost, starting_weights
from gdcli.boosting.dataset import Dataset
from gdcli.boosting.gradient_boosting import gradient_boosting
from gdcli.boosting.linear import LinearFit, blended_linear, linear_scores
from gdcli.boosting.losses import ADABOOST, GradientLoss, Loss
from gdcli.boosting.rounds import Round
from gdcli.boosting.scorecard import Linear
from gdcli.boosting.weights import Weights
from gdcli.data.columns import Floats
from gdcli.trees.engine import Engine
from gdcli.trees.grower import Shape, SlopeSearch, TreeSearch
from gdcli.trees.stumps import StumpSearch

DEFAULT_ROUNDS = 50


class Stop(StrEnum):
    ROUNDS = "rounds"  # all the rounds were run
    FITTED = "fitted"  # AdaBoost has no training row wrong, and no number of rounds was asked for
    PERFECT = "perfect"  # a weak learner left nothing to correct
    CHANCE = "chance"  # no weak learner helps


@dataclass(frozen=True)
class Plan:
    rounds: int | None = None  # None: DEFAULT_ROUNDS, or until AdaBoost has no training row wrong
    rate: float = 1.0
    depth: int = 1
    seed: int | None = None  # with one, a node of a tree tries one random threshold in each column
    loss: Loss = ADABOOST
    l2: float = 0.0
    start: float | None = None  # the prediction before the first round
    penalty: float | None = None  # with one, the rounds start from a linear model
    is_binned: bool = False  # its stumps search bins, as trees do, which is quicker
    is_forest: bool = False  # no tree corrects another
    least: float | None = None  # no number is predicted lower
    parts: tuple[tuple["Plan", float], ...] = ()  # of a blend, each with its share of the scores

    @staticmethod
    def blend(shares: Mapping["Plan", float]) -> "Plan":
        first, *_ = shares
        rounds, depth = sum(p.most_rounds for p in shares), max(p.depth for p in shares)
        return replace(first, rounds=rounds, depth=depth, parts=tuple(shares.items()))

    @property
    def shares(self) -> dict["Plan", float]:
        """Of each part. A plan that is no blend is its own only part."""
        return dict(self.parts) or {self: 1}

    @property
    def most_rounds(self) -> int:
        return self.rounds or DEFAULT_ROUNDS

    @property
    def is_textbook(self) -> bool:
        """Whether a round can be checked by hand."""
        return not self.parts and self.seed is None and self.penalty is None

    @property
    def method(self) -> str:
        if self.parts:
            return "blend"
        if self.is_forest:
            return "random forest"
        if self.is_textbook:
            return "stumps" if self.depth == 1 else "trees"
        return "randomised trees" if self.penalty is None else "linear model and trees"


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """With one thread, their search can run beside others."""

    engine: Engine
    data: Dataset
    threads: int = 1

    def part(self, data: Dataset) -> Self:
        return replace(self, data=data.without_absent_classes())


@dataclass(eq=False)
class Run(Iterator[Round]):
    """Gives each round once. `stop` is None until it is known that no round follows."""

    data: Dataset
    plan: Plan
    start: Floats  # for each vote, the score before the first round
    scores: Floats  # of the training rows, so far
    search: StumpSearch | TreeSearch | SlopeSearch
    weights: Weights | None  # AdaBoost's
    _rounds: Iterator[Round]
    linear: Linear = field(default_factory=dict)  # what the scores start from, beside `start`
    stop: Stop | None = None

    def __next__(self) -> Round:
        found = None if self.stop else next(self._rounds, None)
        if found is None:
            self.stop = self.stop or Stop.CHANCE
            raise StopIteration
        if found.perfect:
            self.stop = Stop.PERFECT
        elif self.weights and found.train_error == 0 and self.plan.rounds is None:
            self.stop = Stop.FITTED
        elif found.number == self.plan.most_rounds:
            self.stop = Stop.ROUNDS
        return found


def start_run(rows: TrainingRows, plan: Plan, fractions: bool = False) -> Run:
    """Sort or bin the rows for the search. The rounds run as they are asked for."""
    if plan.parts:
        return _blend(plan, [(start_run(rows, part), share) for part, share in plan.parts])
    data, loss, most, alone = rows.data, plan.loss, plan.most_rounds, rows.threads == 1
    start, shape = loss.start(data, plan.start), Shape(data.votes, plan.depth, plan.seed)
    if isinstance(loss, GradientLoss):
        most_step = loss.most_move / plan.rate
        shape = replace(
            shape,
            weights=data.weights,
            l2=plan.l2,
            most_step=most_step,
            is_binned=plan.is_binned,
            is_forest=plan.is_forest,
        )
        slope_search = rows.engine.slope_search(data.columns, shape, most, alone)
        linear: Linear = {}
        if plan.penalty is not None:
            start, linear = LinearFit.of(data, loss).model(plan.penalty)
        scores = linear_scores(start, linear, data.columns)
        algorithm = _random_forest if plan.is_forest else gradient_boosting
        rounds = algorithm(slope_search, loss, data, scores, most, plan.rate)
        return Run(data, plan, start, scores, slope_search, None, rounds, linear)
    search = rows.engine.vote_search(data.columns, shape, most, alone)
    weights = starting_weights(data, search.loops, fractions)
    rounds = adaboost(search, weights, most, plan.rate)
    return Run(data, plan, start, weights.scores.values, search, weights, rounds)


def _random_forest(
    search: SlopeSearch, loss: GradientLoss, data: Dataset, scores: Floats, rounds: int, rate: float
) -> Iterator[Round]:
    """Every tree learns the first residuals, so their sum counts the trees' votes for each class.

    With random thresholds, these are extremely randomised trees (Geurts and others, 2006).
    """
    slopes, _ = loss.slopes(loss.targets(data), scores)
    for number in range(1, rounds + 1):
        tree = search.best(slopes)
        if len(tree.values) == 1:
            return
        search.add(scores, rate)
        yield Round(number, tree, rate, loss.error(data, scores, number * rate), perfect=False)


def _blend(plan: Plan, parts: list[tuple[Run, float]]) -> Run:
    """Each part learns on its own. Their rounds take turns, so that they end together."""
    (first, _), *_ = parts
    scores = np.sum([share * run.scores for run, share in parts], axis=0)

    def rounds() -> Iterator[Round]:
        turns = (
            [(number / run.plan.most_rounds, place) for number in range(run.plan.most_rounds)]
            for place, (run, _) in enumerate(parts)
        )
        number = 0
        for _, place in heapq.merge(*turns):
            run, share = parts[place]
            if found := next(run, None):
                number, alpha = number + 1, share * found.alpha
                assert isinstance(run.search, SlopeSearch)
                run.search.add(scores, alpha)
                error = plan.loss.error(run.data, scores, number * plan.rate)
                yield Round(number, found.learner, alpha, error, perfect=False)

    start = np.sum([share * run.start for run, share in parts], axis=0)
    linear = blended_linear([(run.linear, share) for run, share in parts])
    return Run(first.data, plan, start, scores, first.search, None, rounds(), linear)
