"""All that is learned from models of a part of the training rows.

That is the plan under `--auto`, the folds of `--cv`, the scale of the probabilities, and the
cutoff. Rows of `--test` and `--holdout` never come here.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import islice
from statistics import fmean
from threading import Event
from typing import NamedTuple

from gdcli.boosting.adaboost import Round
from gdcli.boosting.booster import Plan, TrainingRows, start_booster
from gdcli.boosting.calibration import calibrated, fit_scale, pooled
from gdcli.boosting.gradient_boosting import RegressionRound
from gdcli.boosting.measures import Evaluator, Scored, evaluate_numbers
from gdcli.boosting.options import Boosting, Listener, Testing
from gdcli.boosting.splitters import (
    FEWEST_ROWS_FOR_FOLDS,
    LARGE_TABLE,
    Division,
    divisions,
    inner_divisions,
    scale_divisions,
)

# Train on some of the training rows, and score the others.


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
        self._booster = start_booster(
            replace(train, threads=1) if _side_by_side(rows) else train, plan
        )
        scorer = rows.engine.held_out(held_out.columns)
        self._evaluator = Evaluator(train.data, held_out, self._booster.start, scorer)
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


def _side_by_side(rows: TrainingRows) -> bool:
    return rows.threads > 1 and _ROWS_WORTH_A_THREAD <= len(rows.data) < LARGE_TABLE


def run_folds(rows: TrainingRows, folds: Iterable[Fold], until: int | None = None) -> list[Scored]:
    """Side by side, unless the table is so large that one fold keeps every thread busy."""
    if not _side_by_side(rows):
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


# `--auto`: choose the depth and the rounds by the loss on held-out training rows.


MOST_ROUNDS = 400
_CLASS_DEPTHS, _CLASS_TREE_RATE = (1, 4, 8), 0.3
_NUMBER_DEPTHS = (1, 2, 4, 8)

_CHECK_GROWTH = 1.15  # the loss is measured each time that the rounds have grown by this factor
_REAL_GAIN = 0.001  # of the loss, relative
# A depth is given up when it has run half as long again as at its last gain, and 20 rounds more.
_PATIENCE_FACTOR, _PATIENCE_ROUNDS = 1.5, 20


class TriedPlan(NamedTuple):
    plan: Plan  # with its best number of rounds
    loss: float  # the log loss after scaling, or the RMSE


class Choice(NamedTuple):
    plan: Plan
    candidates: tuple[TriedPlan, ...]
    folds: Sequence[Scored]  # the held-out rows' scores under that plan


def candidate_plans(boosting: Boosting, has_classes: bool, seed: int) -> list[Plan]:
    """What the user fixed stays fixed. `--rounds` is the most to try."""
    depths = _CLASS_DEPTHS if has_classes else _NUMBER_DEPTHS
    plans = []
    for depth in [boosting.depth] if boosting.depth else depths:
        plan = replace(boosting, depth=depth).plan(has_classes)
        if has_classes and depth > 1:
            plan = replace(plan, rate=float(boosting.lr or _CLASS_TREE_RATE), seed=seed)
        plans.append(replace(plan, rounds=plan.rounds or MOST_ROUNDS))
    return plans


def choose(
    rows: TrainingRows, plans: Sequence[Plan], seed: int, listener: Listener, stage: str
) -> Choice:
    """Of equal losses, the earlier plan wins."""
    divisions = inner_divisions(rows.data, seed)
    tried = []
    for plan in plans:
        listener.begin(f"{stage} depth {plan.depth}", len(divisions) * plan.most_rounds)
        tried.append(_best_rounds(rows, divisions, plan, listener))
    best, folds = min(tried, key=lambda pair: pair[0].loss)
    return Choice(best.plan, tuple(candidate for candidate, _ in tried), folds)


def _best_rounds(
    rows: TrainingRows, divisions: Sequence[Division], plan: Plan, listener: Listener
) -> tuple[TriedPlan, list[Scored]]:
    """The folds go forward together, so that they can all stop once rounds no longer help."""
    folds = [Fold(rows, division, plan, listener.advance) for division in divisions]
    best: tuple[TriedPlan, list[Scored]] | None = None
    last_gain, loss_at_last_gain = 0, math.inf
    for rounds in _checkpoints(plan.most_rounds):
        scored = run_folds(rows, folds, rounds)
        loss = _loss(scored)
        if best is None or loss < best[0].loss:
            best = TriedPlan(replace(plan, rounds=rounds), loss), scored
        if loss < (1 - _REAL_GAIN) * loss_at_last_gain:
            last_gain, loss_at_last_gain = rounds, loss
        is_futile = rounds >= _PATIENCE_FACTOR * last_gain + _PATIENCE_ROUNDS
        if is_futile or all(fold.has_ended for fold in folds):
            break
    assert best
    return best


def _checkpoints(most: int) -> Iterator[int]:
    rounds = 1
    while rounds < most:
        yield rounds
        rounds = math.ceil(rounds * _CHECK_GROWTH)
    yield most


def _loss(folds: Sequence[Scored]) -> float:
    if not folds[0].rows.classes:
        return evaluate_numbers(folds).rmse
    return fit_scale(pooled(folds, fmean(fold.total_alpha for fold in folds))).loss


class Validation:
    def __init__(
        self, rows: TrainingRows, boosting: Boosting, testing: Testing, listener: Listener
    ) -> None:
        self._rows, self._listener = rows, listener
        self._cutoff, self._seed = boosting.cutoff, int(testing.seed)
        has_classes = bool(rows.data.classes)
        self._is_tiny = len(rows.data) < FEWEST_ROWS_FOR_FOLDS
        if boosting.auto and self._is_tiny:
            listener.notify(
                f"--auto needs {FEWEST_ROWS_FOR_FOLDS} training rows to compare anything, "
                "so it is left out."
            )
        self.folds: Sequence[Scored] = ()  # of --cv
        if boosting.auto and not self._is_tiny:
            self._plans = candidate_plans(boosting, has_classes, self._seed)
            self.choice = choose(rows, self._plans, self._seed, listener, "Trying")
            if testing.cv:
                self.folds = self._cross_validate_the_choice(int(testing.cv))
        else:
            self.choice = Choice(boosting.plan(has_classes), (), ())
            if testing.cv:
                self.folds = self._cross_validate(int(testing.cv))

    def calibrated(self, model: Scored, rounds: int) -> Scored:
        """The final model, with its scale and cutoff. Folds are run only if none were yet."""
        data, folds = self._rows.data, self.choice.folds or self.folds
        if not folds and (self._cutoff == "auto" or not self._is_tiny):
            divide = inner_divisions if self._cutoff == "auto" else scale_divisions
            parts, plan = divide(data, self._seed), replace(self.choice.plan, rounds=rounds)
            self._listener.begin("Fitting the probabilities", len(parts) * rounds)
            folds = self._run(parts, plan)
        return calibrated(model, len(data), folds, self._cutoff)

    def _run(self, parts: Iterable[Division], plan: Plan, with_curve: bool = False) -> list[Scored]:
        rows, advance = self._rows, self._listener.advance
        return run_folds(rows, (Fold(rows, part, plan, advance, with_curve) for part in parts))

    def _cross_validate(self, count: int) -> list[Scored]:
        """Each fold's scale and cutoff come from the scores of the other folds."""
        rows, plan, listener = self._rows, self.choice.plan, self._listener
        listener.begin("Cross-validating", count * plan.most_rounds)
        folds = self._run(divisions(rows.data, count, self._seed), plan, with_curve=True)
        return [
            calibrated(
                fold, len(rows.data) - len(fold.rows), folds[:at] + folds[at + 1 :], self._cutoff
            )
            for at, fold in enumerate(folds)
        ]

    def _cross_validate_the_choice(self, count: int) -> list[Scored]:
        """Each fold chooses for itself, since the folds that make a choice would flatter it."""
        rows, listener, folds = self._rows, self._listener, []
        for number, division in enumerate(divisions(rows.data, count, self._seed), 1):
            train, stage = rows.take(division.train), f"Fold {number} of {count}"
            choice = choose(train, self._plans, self._seed, listener, f"{stage}: trying")
            listener.begin(stage, choice.plan.most_rounds)
            fold = Fold(rows, division, choice.plan, listener.advance).run()
            folds.append(calibrated(fold, len(train.data), choice.folds, self._cutoff))
        return folds
