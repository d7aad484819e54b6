"""Train on some of the training rows, and score the others.

Rows of `--test` and `--holdout` never come here.
"""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import islice
from threading import Event

from gdcli.boosting.calibration import calibrated
from gdcli.boosting.losses import ADABOOST
from gdcli.boosting.options import Cutoff
from gdcli.boosting.run import Plan, Run, TrainingRows, start_run
from gdcli.boosting.scored import Evaluator, Scored
from gdcli.boosting.splitters import (
    FEWEST_ROWS_FOR_FOLDS,
    LARGE_TABLE,
    Division,
    Splitter,
    inner_fold_count,
    scale_fold_count,
)
from gdcli.errors import Listener

# Cells times depth. With fewer, a round is mostly Python, which one thread runs at a time.
_WORK_WORTH_A_THREAD = 400_000
_MOST_AT_ONCE = 10  # each fold has a copy of the table


@dataclass(eq=False)
class Fold:
    run: Run
    evaluator: Evaluator
    with_curve: bool
    rounds: int = 0


@dataclass(frozen=True)
class Folds:
    """The ways in which training uses the folds of its rows."""

    rows: TrainingRows
    splitter: Splitter
    listener: Listener

    def cross_validate(self, plan: Plan, count: int, cutoff: Cutoff) -> list[Scored]:
        """Each fold's scale and cutoff come from the scores of the other folds."""
        data = self.rows.data
        self.listener.begin("Cross-validating", count * plan.most_rounds)
        divisions = self.splitter.divisions(data, count)
        folds = self.run(plan, (self.start(rows, plan, with_curve=True) for rows in divisions))
        return [
            calibrated(fold, data.size - fold.rows.size, folds[:at] + folds[at + 1 :], cutoff)
            for at, fold in enumerate(folds)
        ]

    def for_probabilities(self, plan: Plan, cutoff: Cutoff) -> list[Scored]:
        """As many as it takes to choose the cutoff, and to scale AdaBoost's probabilities."""
        data = self.rows.data
        if isinstance(cutoff, str):
            divisions, count = self.splitter.inner_divisions(data), inner_fold_count(data)
        elif plan.loss == ADABOOST and data.size >= FEWEST_ROWS_FOR_FOLDS:
            divisions, count = self.splitter.scale_divisions(data), scale_fold_count(data)
        else:
            return []
        self.listener.begin("Fitting the probabilities", count * plan.most_rounds)
        return self.run(plan, (self.start(division, plan) for division in divisions))

    def start(self, division: Division, plan: Plan, with_curve: bool = False) -> Fold:
        train, held_out = self.rows.part(division.train), division.held_out
        run = start_run(replace(train, threads=1) if self._side_by_side(plan) else train, plan)
        return Fold(run, Evaluator(run, held_out), with_curve)

    def run(self, plan: Plan, folds: Iterable[Fold], until: int | None = None) -> list[Scored]:
        """Each goes on to that round, or to its end."""
        abandoned = Event()

        def go_on(fold: Fold) -> Scored:
            for found in islice(fold.run, until and until - fold.rounds):
                fold.evaluator.add(found)
                if fold.with_curve:
                    fold.evaluator.record_error()
                fold.rounds += 1
                self.listener.advance()
                if abandoned.is_set():
                    break
            return fold.evaluator.scored()

        if not self._side_by_side(plan):
            return list(map(go_on, folds))  # frees each before the next is started
        waiting = iter(folds)
        scored: list[Scored] = []
        with ThreadPoolExecutor(self.rows.threads) as pool:
            try:
                while batch := list(islice(waiting, _MOST_AT_ONCE)):
                    scored += pool.map(go_on, batch)
            finally:
                abandoned.set()  # or Ctrl-C would wait for the folds to end
        return scored

    def _side_by_side(self, plan: Plan) -> bool:
        """Not where the table is so large that one fold keeps every thread busy."""
        data = self.rows.data
        work = len(data) * len(data.columns) * data.votes * plan.depth
        is_worth = plan.is_forest or work >= _WORK_WORTH_A_THREAD
        return self.rows.threads > 1 and is_worth and len(data) < LARGE_TABLE
