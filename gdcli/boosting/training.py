"""One training run: the loop, its stop rule, and whatever else is to be recorded of each round."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gdcli.boosting.adaboost import Round, boost
from gdcli.boosting.dataset import Dataset
from gdcli.boosting.evaluation.unseen import (
    Evaluation,
    Examiner,
    fold_numbers,
    pool_folds,
    without_absent_classes,
)
from gdcli.boosting.learners.choice import is_large, open_search
from gdcli.boosting.learners.thresholds import Grid
from gdcli.boosting.model.ensemble import Term
from gdcli.boosting.weights.rational import MAX_DIGITS, ExactWeights
from gdcli.boosting.working import Amount, Notebook, Working, current_weights
from gdcli.data.columns import Floats
from gdcli.errors import Notify

DEFAULT_ROUNDS = 50


@dataclass(frozen=True)
class Plan:
    grid: Grid = None
    rounds: int | None = None  # None: until the training error is 0, or DEFAULT_ROUNDS
    rate: float = 1.0
    threads: int = 1
    explained_rounds: int = 0
    record_weights: bool = False
    fractions: bool = False
    sampled_rows: int = 0  # how many rows' weights to record for a picture

    @property
    def most_rounds(self) -> int:
        return self.rounds or DEFAULT_ROUNDS


class Step(NamedTuple):
    round: Round
    test_error: float | None = None
    exact_errors: tuple[Fraction, Fraction] | None = None  # of the stump, and in training
    weights: NDArray[Any] | None = None  # [row, vote], after the round
    working: Working | None = None
    sampled_weights: Floats | None = None  # of `Training.sample`, after the round

    @property
    def errors(self) -> tuple[Amount, Amount]:
        """Of the stump, and in training. They are fractions while those last."""
        return self.exact_errors or (self.round.error, self.round.train_error)


class Training:
    """Iterate it once for the steps; then `stop`, `terms` and `evaluation` hold the outcome."""

    def __init__(
        self, data: Dataset, plan: Plan, notify: Notify, test: Dataset | Evaluation | None = None
    ) -> None:
        """`test` is rows to examine as the rounds arrive, or a finished cross-validation."""
        self.data, self.plan, self._notify = data, plan, notify
        self.rounds: list[Round] = []
        self.stop = "chance"
        self._examiner = Examiner(data, test) if isinstance(test, Dataset) else None
        self._folds = test if isinstance(test, Evaluation) else None
        self.sample = np.linspace(0, len(data) - 1, min(len(data), plan.sampled_rows)).astype(int)

    def __iter__(self) -> Iterator[Step]:
        data, plan = self.data, self.plan
        exact = ExactWeights(data) if plan.fractions else None
        fast = is_large(data, plan.most_rounds)
        with open_search(data, plan.grid, fast, plan.threads, self._notify) as search:
            notebook = Notebook(search, exact) if plan.explained_rounds else None
            for found in boost(search, plan.most_rounds, plan.rate):
                self.rounds.append(found)
                exact_errors = None
                if exact:
                    exact_errors = exact.error(found.stump), exact.share(search.weights.misjudged())
                    exact.update(found.stump)
                weights = current_weights(search.weights, exact) if plan.record_weights else None
                working = notebook.close(found) if notebook else None
                sampled = search.weights.values[self.sample].sum(axis=1) / search.weights.total
                yield Step(found, self._test_error(found), exact_errors, weights, working, sampled)
                if stop := self._stop_reason(found):
                    self.stop = stop
                    return
                if exact and not exact.is_readable:
                    self._notify(
                        f"Fractions pass {MAX_DIGITS} digits in round {found.number}."
                        " Decimals follow."
                    )
                    exact = None
                notebook = Notebook(search, exact) if found.number < plan.explained_rounds else None

    @property
    def terms(self) -> tuple[Term, ...]:
        return tuple(Term(found.stump, found.alpha) for found in self.rounds)

    @property
    def evaluation(self) -> Evaluation | None:
        return self._examiner.evaluation() if self._examiner else self._folds

    def _test_error(self, found: Round) -> float | None:
        if self._examiner:
            return self._examiner.add(found.stump, found.alpha)
        return self._folds.error_after(found.number) if self._folds else None

    def _stop_reason(self, found: Round) -> str | None:
        if found.perfect:
            return "perfect"
        if self.plan.rounds is None and found.train_error == 0:
            return "fitted"
        return "rounds" if found.number == self.plan.most_rounds else None


def cross_validate(
    data: Dataset, plan: Plan, folds: int, seed: int, notify: Notify, on_round: Callable[[], None]
) -> Evaluation:
    plan = replace(plan, explained_rounds=0, record_weights=False, fractions=False)
    numbers = fold_numbers(data, folds, seed)
    evaluations = []
    for fold in range(folds):
        train = without_absent_classes(data.take(numbers != fold))
        examiner = Examiner(train, data.take(numbers == fold))
        for step in Training(train, plan, notify):
            examiner.add(step.round.stump, step.round.alpha)
            on_round()
        evaluations.append(examiner.evaluation())
    return pool_folds(evaluations)
