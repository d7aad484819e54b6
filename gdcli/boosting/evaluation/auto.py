"""`--auto`: choose the depth and the rounds by the loss on held-out training rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from gdcli.boosting.booster import Plan, TrainingRows
from gdcli.boosting.evaluation.calibration import fit_scale, pooled
from gdcli.boosting.evaluation.divisions import Division, inner_divisions
from gdcli.boosting.evaluation.evaluator import Scored
from gdcli.boosting.evaluation.folds import Fold, run_folds
from gdcli.boosting.evaluation.regression import evaluate_numbers
from gdcli.boosting.options import Boosting, Listener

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
