"""`--auto`: choose the depth and the rounds by the loss on held-out training rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from gdcli.boosting.calibration import calibrated, fit_scale, pooled
from gdcli.boosting.folds import Folds
from gdcli.boosting.losses import ADABOOST
from gdcli.boosting.measures import ClassEvaluation, Scored, evaluate
from gdcli.boosting.options import BoostOptions
from gdcli.boosting.run import Plan

USUAL_CANDIDATES = 3
MOST_ROUNDS = 400
_CLASS_DEPTHS, _CLASS_TREE_RATE = (1, 4, 8), 0.3
_NUMBER_DEPTHS = (1, 2, 4, 8)

_CHECK_GROWTH = 1.15  # the loss is measured each time that the rounds have grown by this factor
_REAL_GAIN = 0.001  # of the loss, relative
# A depth is given up when it has run half as long again as at its last gain, and 20 rounds more.
_PATIENCE_FACTOR, _PATIENCE_ROUNDS = 1.5, 20


class Candidate(NamedTuple):
    plan: Plan  # with its best number of rounds
    loss: float  # the log loss after scaling, or the RMSE


class Choice(NamedTuple):
    plan: Plan
    candidates: tuple[Candidate, ...] = ()
    folds: Sequence[Scored] = ()  # the held-out rows' scores under that plan


def choose(folds: Folds, options: BoostOptions, stage: str = "Trying") -> Choice:
    """Of equal losses, the earlier plan wins."""
    plans = candidate_plans(options, folds.rows.data.classes)
    tried = [_best_rounds(folds, plan, stage) for plan in plans]
    best, scored = min(tried, key=lambda pair: pair[0].loss)
    return Choice(best.plan, tuple(candidate for candidate, _ in tried), scored)


def cross_validate(folds: Folds, options: BoostOptions) -> list[Scored]:
    """Each fold chooses for itself, since the folds that make a choice would flatter it."""
    count, found = options.cv or 0, []
    for number, division in enumerate(folds.splitter.divisions(folds.rows.data, count), 1):
        train, stage = folds.rows.part(division.train), f"Fold {number} of {count}"
        choice = choose(replace(folds, rows=train), options, f"{stage}: trying")
        folds.listener.begin(stage, choice.plan.most_rounds)
        (scored,) = folds.run([folds.start(division, choice.plan)])
        found.append(calibrated(scored, train.data.size, choice.folds, options.cutoff))
    return found


def candidate_plans(options: BoostOptions, classes: tuple[str, ...]) -> list[Plan]:
    """What the user fixed stays fixed. `--rounds` is the most to try."""
    depths = _CLASS_DEPTHS if classes else _NUMBER_DEPTHS
    plans = []
    for depth in [options.depth] if options.depth else depths:
        plan = replace(options, depth=depth).plan(classes)
        if plan.loss == ADABOOST and depth > 1:
            plan = replace(plan, rate=options.lr or _CLASS_TREE_RATE, seed=options.seed)
        plans.append(replace(plan, rounds=plan.rounds or MOST_ROUNDS))
    return plans


def _best_rounds(folds: Folds, plan: Plan, stage: str) -> tuple[Candidate, list[Scored]]:
    """The folds go forward together, so that they can all stop once rounds no longer help."""
    divisions = list(folds.splitter.inner_divisions(folds.rows.data))
    folds.listener.begin(f"{stage} depth {plan.depth}", len(divisions) * plan.most_rounds)
    started = [folds.start(division, plan) for division in divisions]
    best: tuple[Candidate, list[Scored]] | None = None
    last_gain, loss_at_last_gain = 0, math.inf
    for rounds in _checkpoints(plan.most_rounds):
        scored = folds.run(started, rounds)
        loss = _loss(scored)
        if best is None or loss < best[0].loss:
            best = Candidate(replace(plan, rounds=rounds), loss), scored
        if loss < (1 - _REAL_GAIN) * loss_at_last_gain:
            last_gain, loss_at_last_gain = rounds, loss
        is_futile = rounds >= _PATIENCE_FACTOR * last_gain + _PATIENCE_ROUNDS
        if is_futile or all(fold.run.stop for fold in started):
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
    if folds[0].loss == ADABOOST:
        return fit_scale(pooled(folds, fmean(fold.total_alpha for fold in folds))).loss
    found = evaluate([calibrated(fold, 0, ()) for fold in folds])
    return found.log_loss or 0 if isinstance(found, ClassEvaluation) else found.error
