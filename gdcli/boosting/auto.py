"""`--auto`: blend two boosters that err in different ways, with every choice made out of fold.

One starts from a linear model, and its trees take the best splits of what that leaves. The other
starts from the mean, and its deeper trees try one random threshold in each column, which makes
their sum smooth. Both run until the folds stop gaining, and one share then weighs their scores.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gdcli.boosting.calibration import calibrated
from gdcli.boosting.dataset import Dataset, mean, root_mean_square
from gdcli.boosting.folds import Folds
from gdcli.boosting.linear import LinearFit, with_constant
from gdcli.boosting.losses import LOG, LOSSES, POISSON, SQUARED, GradientLoss
from gdcli.boosting.options import BoostOptions
from gdcli.boosting.run import Plan
from gdcli.boosting.scored import Scored
from gdcli.boosting.splitters import Division
from gdcli.data.columns import Floats

USUAL_CANDIDATES = 3
MOST_ROUNDS, MOST_STUMPS = 2000, 300  # of both boosters together, and of a scorecard
_TREE_RATE, _STUMP_RATE, _HIGHEST_RATE = 0.15, 0.5, 0.5
_LEAST_JOURNEY = 10  # the rate times the rounds: where --rounds is small, the rate makes up for it
_ROWS_IN_A_LEAF = 32  # on average, if the deeper trees were full
_DEPTHS, _LEVELS_LESS = (5, 10), 2  # of the deeper trees, and how much less the others have
_ROWS_OF_DOUBT = 2  # a leaf is shrunk as if it had so many more rows, with no residual
_PENALTIES = (3000, 1000, 300, 100, 30, 10, 3, 1, 0.1, 0.01)  # of the linear model, in rows too
_SHARES = np.linspace(0, 1, 11)

_CHECK_GROWTH = 1.15  # the loss is measured each time that the rounds have grown by this factor
_REAL_GAIN = 0.003  # of the loss, relative
# A booster is given up when it has run a quarter as long again as at its last gain, and 15 more.
_PATIENCE_FACTOR, _PATIENCE_ROUNDS = 1.25, 15


class Candidate(NamedTuple):
    plan: Plan  # with its best number of rounds
    loss: float  # the log loss, or the RMSE
    folds: Sequence[Scored] = ()  # the held-out rows' scores under that plan
    is_cut_short: bool = False  # the folds were still gaining at the most rounds allowed


class Choice(NamedTuple):
    chosen: Candidate
    candidates: tuple[Candidate, ...] = ()  # the two boosters, their blend, and the scorecard


def choose(folds: Folds, options: BoostOptions, stage: str = "", compares: bool = True) -> Choice:
    """A scorecard is trained if it is asked for. To say what it costs, it `compares` both."""
    data, wants_scorecard = folds.rows.data, options.depth == 1
    divisions = list(folds.splitter.inner_divisions(data))
    tried: list[Candidate] = []
    if compares or not wants_scorecard:
        folds.listener.begin(f"{stage}Trying linear models")
        lines = [(*_best_penalty(divisions, loss), loss) for loss in _losses(options, data)]
        _, penalty, loss = min(lines, key=lambda line: line[0])
        for plan in _boosters(_common_plan(options, data, loss), options, data, penalty):
            tried.append(_best_rounds(folds, divisions, plan, stage))
        tried.append(_best_blend(*tried))
    if compares or wants_scorecard:
        plan = _common_plan(options, data, _losses(options, data)[0])
        plan = replace(plan, rounds=options.rounds or MOST_STUMPS, rate=options.lr or _STUMP_RATE)
        tried.append(_best_rounds(folds, divisions, plan, stage))
    chosen = tried[-1 if wants_scorecard else 2]
    return Choice(chosen, tuple(candidate._replace(folds=()) for candidate in tried))


def cross_validate(folds: Folds, options: BoostOptions) -> list[Scored]:
    """Each fold chooses for itself, since the folds that make a choice would flatter it."""
    count, found = options.cv or 0, []
    for number, division in enumerate(folds.splitter.divisions(folds.rows.data, count), 1):
        train, stage = folds.rows.part(division.train), f"Fold {number} of {count}: "
        plan, _, inner, _ = choose(
            replace(folds, rows=train), options, stage, compares=False
        ).chosen
        folds.listener.begin(f"{stage}Boosting", plan.most_rounds)
        (scored,) = folds.run([folds.start(division, plan)])
        found.append(calibrated(scored, train.data.size, inner, options.cutoff))
    return found


def _losses(options: BoostOptions, data: Dataset) -> list[GradientLoss]:
    """Under the Poisson loss, effects multiply, as they often do in counts and prices."""
    if isinstance(given := LOSSES.get(options.loss or ""), GradientLoss):
        return [given]
    if data.classes:
        return [LOG]
    return [SQUARED, POISSON] if data.labels.min() >= 0 else [SQUARED]


def _common_plan(options: BoostOptions, data: Dataset, loss: GradientLoss) -> Plan:
    """What the user fixed stays fixed."""
    one_row = loss.usual_curvature(data) * data.total_weight / data.size
    least = 0.0 if not data.classes and data.labels.min() >= 0 else None
    return Plan(loss=loss, l2=options.l2 or _ROWS_OF_DOUBT * one_row, least=least)


def _boosters(plan: Plan, options: BoostOptions, data: Dataset, penalty: float) -> list[Plan]:
    rounds = max((options.rounds or MOST_ROUNDS) // 2, 1)
    rate = options.lr or min(max(_TREE_RATE, _LEAST_JOURNEY / rounds), _HIGHEST_RATE)
    deep = int(np.clip(round(math.log2(len(data) / _ROWS_IN_A_LEAF)), *_DEPTHS))
    given = options.depth if options.depth != 1 else None
    plan = replace(plan, rounds=rounds, rate=rate)
    return [
        replace(plan, depth=given or deep - _LEVELS_LESS, penalty=penalty),
        replace(plan, depth=given or deep, seed=options.seed),
    ]


def _best_penalty(divisions: Sequence[Division], loss: GradientLoss) -> tuple[float, float]:
    """The least loss of a linear model, and its penalty. Each fit starts from the one before."""
    fits = [LinearFit.of(train, loss) for train, _ in divisions]
    held_out = [division.held_out.sample(len(fits[0].data)) for division in divisions]
    terms = [with_constant(fit.terms(rows)) for fit, rows in zip(fits, held_out, strict=True)]
    found, best = [fit.first_guess for fit in fits], (math.inf, float(_PENALTIES[0]))
    for penalty in _PENALTIES:
        found = [fit.coefficients(penalty, last) for fit, last in zip(fits, found, strict=True)]
        cost = _loss(loss, held_out, list(map(np.matmul, terms, found)))
        if not cost < best[0]:
            break
        best = cost, penalty
    return best


def _best_rounds(folds: Folds, divisions: Sequence[Division], plan: Plan, stage: str) -> Candidate:
    """The folds go forward together, so that they can all stop once rounds no longer help."""
    folds.listener.begin(f"{stage}Trying {plan.method}", len(divisions) * plan.most_rounds)
    started = [folds.start(division, plan) for division in divisions]
    best: Candidate | None = None
    for rounds in _checkpoints(plan.most_rounds):
        found = _candidate(replace(plan, rounds=rounds), folds.run(started, rounds))
        if best is None or found.loss < (1 - _REAL_GAIN) * best.loss:
            best = found
        is_futile = rounds >= _PATIENCE_FACTOR * best.plan.most_rounds + _PATIENCE_ROUNDS
        if is_futile or all(fold.run.stop for fold in started):
            break
    assert best
    return best._replace(is_cut_short=best.plan.rounds == plan.rounds)


def _checkpoints(most: int) -> Iterator[int]:
    rounds = 1
    while rounds * _CHECK_GROWTH < most:
        yield rounds
        rounds = math.ceil(rounds * _CHECK_GROWTH)
    yield most


def _best_blend(first: Candidate, second: Candidate) -> Candidate:
    def blend(share: float) -> Candidate:
        pairs = zip(first.folds, second.folds, strict=True)
        folds = [one.blended(other, share) for one, other in pairs]
        return _candidate(Plan.blend({first.plan: share, second.plan: 1 - share}), folds)

    return min(first, second, *map(blend, _SHARES[1:-1].tolist()), key=lambda found: found.loss)


def _candidate(plan: Plan, folds: Sequence[Scored]) -> Candidate:
    assert isinstance(plan.loss, GradientLoss)
    rows, scores = [fold.rows for fold in folds], [fold.scores for fold in folds]
    return Candidate(plan, _loss(plan.loss, rows, scores), folds)


def _loss(loss: GradientLoss, folds: Sequence[Dataset], scores: Sequence[Floats]) -> float:
    """Numbers are judged by their RMSE under any loss, so that losses can be compared."""
    y, joined = np.concatenate([loss.targets(rows) for rows in folds]), np.concatenate(scores)
    weights = np.concatenate([rows.row_weights for rows in folds])
    if loss.has_classes:
        return mean(loss.costs(y, joined), weights)
    return root_mean_square((y - loss.predict(joined))[:, 0], weights)
