"""One run of the algorithm on some rows, and the rules for when it stops."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from gdcli.boosting.adaboost import Round, adaboost, starting_weights
from gdcli.boosting.dataset import Dataset
from gdcli.boosting.learners.stumps.search import StumpSearch

DEFAULT_ROUNDS = 50


class Stop(StrEnum):
    ROUNDS = "rounds"  # all the rounds were run
    FITTED = "fitted"  # no training row is wrong, and no number of rounds was asked for
    PERFECT = "perfect"  # one weak learner leaves nothing to correct
    CHANCE = "chance"  # no weak learner helps


@dataclass(frozen=True)
class Plan:
    rounds: int | None = None  # None: until the training error is 0, or DEFAULT_ROUNDS
    rate: float = 1.0

    @property
    def most_rounds(self) -> int:
        return self.rounds or DEFAULT_ROUNDS


class Booster(Iterator[Round]):
    """Gives each round once. `stop` is None until it is known that no round follows."""

    def __init__(
        self, search: StumpSearch, data: Dataset, plan: Plan, fractions: bool = False
    ) -> None:
        self.search, self.data = search, data
        self.weights = starting_weights(data, search.loops, fractions)
        self.stop: Stop | None = None
        self._plan = plan
        self._rounds = adaboost(search, self.weights, plan.most_rounds, plan.rate)

    def __next__(self) -> Round:
        found = None if self.stop else next(self._rounds, None)
        if found is None:
            self.stop = self.stop or Stop.CHANCE
            raise StopIteration
        if found.perfect:
            self.stop = Stop.PERFECT
        elif self._plan.rounds is None and found.train_error == 0:
            self.stop = Stop.FITTED
        elif found.number == self._plan.most_rounds:
            self.stop = Stop.ROUNDS
        return found
