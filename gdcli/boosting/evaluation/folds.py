"""Train on some of the training rows, and score the others."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from threading import Event

from gdcli.boosting.adaboost import Round
from gdcli.boosting.booster import Plan, TrainingRows, start_booster
from gdcli.boosting.evaluation.divisions import LARGE_TABLE, Division
from gdcli.boosting.evaluation.evaluator import Evaluator, Scored
from gdcli.boosting.gradient_boosting import RegressionRound

_ROWS_WORTH_A_THREAD = 2000  # with fewer, a round is mostly Python, which one thread runs at a time
_MOST_AT_ONCE = 10  # each fold has a copy of the table


class Fold:
    def __init__(
        self,
        rows: TrainingRows,
        division: Division,
        plan: Plan,
        on_round: Callable[[], None],
        with_curve: bool = False,
    ) -> None:
        train, held_out = rows.take(division.train), rows.data.take(division.held_out)
        self._booster = start_booster(train, plan)
        self._evaluator = Evaluator(train.data, held_out, self._booster.start)
        self._on_round, self._with_curve, self._rounds = on_round, with_curve, 0

    @property
    def has_ended(self) -> bool:
        return self._booster.stop is not None

    def run(self, until: int | None = None, abandoned: Event | None = None) -> Scored:
        """Go on to that round, or to the end."""
        rounds: Iterator[Round | RegressionRound] = self._booster
        for found in islice(rounds, until and until - self._rounds):
            self._evaluator.add(found.learner, found.alpha)
            if self._with_curve:
                self._evaluator.record_loss()
            self._rounds += 1
            self._on_round()
            if abandoned and abandoned.is_set():
                break
        return self._evaluator.scored()


def run_folds(rows: TrainingRows, folds: Iterable[Fold], until: int | None = None) -> list[Scored]:
    """Side by side, unless the table is so large that one fold keeps every thread busy."""
    if rows.threads == 1 or not _ROWS_WORTH_A_THREAD <= len(rows.data) < LARGE_TABLE:
        return list(map(partial(Fold.run, until=until), folds))  # frees each before the next
    waiting, abandoned = iter(folds), Event()
    scored: list[Scored] = []
    with ThreadPoolExecutor(rows.threads) as pool:
        try:
            while batch := list(islice(waiting, _MOST_AT_ONCE)):
                scored += pool.map(partial(Fold.run, until=until, abandoned=abandoned), batch)
        finally:
            abandoned.set()  # or Ctrl-C would wait for the folds to end
    return scored
