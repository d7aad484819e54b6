"""Train on some of the training rows, and score the others."""

from collections.abc import Callable, Iterator
from itertools import islice

from gdcli.boosting.adaboost import Round
from gdcli.boosting.booster import Plan, TrainingRows, start_booster
from gdcli.boosting.evaluation.evaluator import Evaluator, Scored
from gdcli.boosting.evaluation.splits import Division
from gdcli.boosting.gradient_boosting import RegressionRound


class Fold:
    def __init__(
        self, rows: TrainingRows, division: Division, plan: Plan, on_round: Callable[[], None]
    ) -> None:
        train = rows.take(division.train)
        self._booster, self._on_round = start_booster(train, plan), on_round
        self._evaluator = Evaluator(
            train.data, rows.data.take(division.held_out), self._booster.start
        )
        self.rounds = 0

    @property
    def has_ended(self) -> bool:
        return self._booster.stop is not None

    def run(self, until: int | None = None, with_curve: bool = False) -> Scored:
        """Go on to that round, or to the end."""
        rounds: Iterator[Round | RegressionRound] = self._booster
        for found in islice(rounds, until and until - self.rounds):
            self._evaluator.add(found.learner, found.alpha)
            if with_curve:
                self._evaluator.record_loss()
            self.rounds += 1
            self._on_round()
        return self._evaluator.scored()
