"""One run of the algorithm that suits the target, on some rows, and the rules for when it stops."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self, TypeVar

import numpy as np

from gdcli.boosting.adaboost import Round, adaboost, starting_weights
from gdcli.boosting.dataset import Dataset
from gdcli.boosting.gradient_boosting import RegressionRound, gradient_boosting, starting_value
from gdcli.data.columns import Floats, Mask
from gdcli.trees.engine import Engine
from gdcli.trees.grower import Shape

DEFAULT_ROUNDS = 50

AnyRound = TypeVar("AnyRound", Round, RegressionRound)


class Stop(StrEnum):
    ROUNDS = "rounds"  # all the rounds were run
    FITTED = "fitted"  # no training row is wrong, and no number of rounds was asked for
    PERFECT = "perfect"  # a weak learner left nothing to correct
    CHANCE = "chance"  # no weak learner helps


@dataclass(frozen=True)
class Plan:
    rounds: int | None = None  # None: until no training row is wrong, or DEFAULT_ROUNDS
    rate: float = 1.0
    depth: int = 1
    seed: int | None = None  # with one, each node of a tree may use only a random few columns

    @property
    def most_rounds(self) -> int:
        return self.rounds or DEFAULT_ROUNDS


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """With one thread, their search can run beside others."""

    engine: Engine
    data: Dataset
    threads: int = 1

    def take(self, rows: Mask) -> Self:
        return replace(self, data=self.data.take(rows).without_absent_classes())


class Booster(Iterator[AnyRound]):
    """Gives each round once. `stop` is None until it is known that no round follows."""

    def __init__(self, data: Dataset, plan: Plan, start: float, rounds: Iterator[AnyRound]) -> None:
        self.data, self.plan = data, plan
        self.start = start  # each row's score before the first round
        self.stop: Stop | None = None
        self._rounds: Iterator[AnyRound] = rounds

    def __next__(self) -> AnyRound:
        found = None if self.stop else next(self._rounds, None)
        if found is None:
            self.stop = self.stop or Stop.CHANCE
            raise StopIteration
        is_fitted = isinstance(found, Round) and found.train_error == 0
        if found.perfect:
            self.stop = Stop.PERFECT
        elif is_fitted and self.plan.rounds is None:
            self.stop = Stop.FITTED
        elif found.number == self.plan.most_rounds:
            self.stop = Stop.ROUNDS
        return found


class ClassBooster(Booster[Round]):
    def __init__(self, rows: TrainingRows, plan: Plan, fractions: bool = False) -> None:
        data, most = rows.data, plan.most_rounds
        shape = Shape(data.votes, plan.depth, plan.seed)
        self.search = rows.engine.vote_search(data.columns, shape, most, alone=rows.threads == 1)
        self.weights = starting_weights(data, self.search.loops, fractions)
        rounds = adaboost(self.search, self.weights, most, plan.rate)
        super().__init__(data, plan, 0.0, rounds)

    @property
    def scores(self) -> Floats:
        """Of the training rows, so far."""
        return self.weights.scores.values


class NumberBooster(Booster[RegressionRound]):
    def __init__(self, rows: TrainingRows, plan: Plan) -> None:
        data, most = rows.data, plan.most_rounds
        shape = Shape(depth=plan.depth, weights=data.weights)
        self.search = rows.engine.slope_search(data.columns, shape, most, alone=rows.threads == 1)
        start = starting_value(data.labels, data.weights)
        self.scores = np.full((len(data), 1), start)  # of the training rows, so far
        rounds = gradient_boosting(
            self.search, data.labels, self.scores, data.weights, most, plan.rate
        )
        super().__init__(data, plan, start, rounds)


def start_booster(
    rows: TrainingRows, plan: Plan, fractions: bool = False
) -> ClassBooster | NumberBooster:
    return ClassBooster(rows, plan, fractions) if rows.data.classes else NumberBooster(rows, plan)
