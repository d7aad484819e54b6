"""`--auto`: blend models that err in different ways, with every choice made out of fold.

One booster starts from a linear model, and its trees take the best splits of what that leaves. The
other starts from the mean, and its deeper trees try one random threshold in each column, which
makes their sum smooth. Both run until the folds stop gaining. For the classes of a small table, a
random forest joins them. Each model's scores then get a share.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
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
from gdcli.trees.tree import MAX_DEPTH

USUAL_CANDIDATES = 3  # on a table large enough for it to matter
MOST_ROUNDS, MOST_STUMPS = 2000, 300  # of all the models together, and of a scorecard
_TREE_RATE, _STUMP_RATE, _HIGHEST_RATE = 0.15, 0.5, 0.5
_LEAST_JOURNEY = 10  # the rate times the rounds: where --rounds is small, the rate makes up for it
_ROWS_IN_A_LEAF = 32  # on average, if the deeper trees were full
_DEPTHS, _LEVELS_LESS = (5, 10), 2  # of the deeper trees, and how much less the others have
_ROWS_OF_DOUBT = 2  # a leaf is shrunk as if it had so many more rows, with no residual
_PENALTIES = (3000, 1000, 300, 100, 30, 10, 3, 1, 0.1, 0.01)  # of the linear model, in rows too

# A forest's size grows with the rows times the classes, and on a large table it has little to add.
_FOREST_TREES, _MOST_FOREST_CELLS = 50, 7000
_FOREST_JOURNEY = 8  # the score of a class with every vote, over that of one with none

_SHARE_STEPS = 10
_PULL_TO_EVEN = 10  # in all the rows' log loss, for each squared distance from even shares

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
    candidates: tuple[Candidate, ...] = ()  # the models, their blend, and the scorecard


def choose(folds: Folds, options: BoostOptions, stage: str = "", compares: bool = True) -> Choice:
    """A scorecard is trained if it is asked for. To say what it costs, it `compares` both."""
    data, wants_scorecard = folds.rows.data, options.depth == 1
    divisions = list(folds.splitter.inner_divisions(data))
    tried: list[Candidate] = []
    if compares or not wants_scorecard:
        folds.listener.begin(f"{stage}Trying linear models")
        lines = [(*_best_penalty(divisions, loss), loss) for loss in _losses(options, data)]
        _, penalty, loss = min(lines, key=lambda line: line[0])
        for plan in _models(_common_plan(options, data, loss), options, data, penalty):
            tried.append(_best_rounds(folds, divisions, plan, stage))
        tried.append(best := _best_blend(tried))
    if compares or wants_scorecard:
        plan = _common_plan(options, data, _losses(options, data)[0])
        plan = replace(plan, rounds=options.rounds or MOST_STUMPS, rate=options.lr or _STUMP_RATE)
        plan = replace(plan, is_binned=not wants_scorecard)  # near enough for a comparison
        tried.append(scorecard := _best_rounds(folds, divisions, plan, stage))
    chosen = scorecard if wants_scorecard else best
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
        (scored,) = folds.run(plan, [folds.start(division, plan)])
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


def _models(plan: Plan, options: BoostOptions, data: Dataset, penalty: float) -> list[Plan]:
    most, given = options.rounds or MOST_ROUNDS, options.depth if options.depth != 1 else None
    allows_forest = most >= MOST_ROUNDS and not (given or options.lr or options.l2)
    suits_forest = 0 < len(data) * len(data.classes) <= _MOST_FOREST_CELLS
    trees = _FOREST_TREES if allows_forest and suits_forest else 0
    rounds = max((most - trees) // 2, 1)
    rate = options.lr or min(max(_TREE_RATE, _LEAST_JOURNEY / rounds), _HIGHEST_RATE)
    deep = int(np.clip(round(math.log2(len(data) / _ROWS_IN_A_LEAF)), *_DEPTHS))
    plan = replace(plan, rounds=rounds, rate=rate)
    models = [
        replace(plan, depth=given or deep - _LEVELS_LESS, penalty=penalty),
        replace(plan, depth=given or deep, seed=options.seed),
    ]
    if trees:
        rate = _FOREST_JOURNEY / trees
        models.append(Plan(trees, rate, MAX_DEPTH, options.seed, plan.loss, is_forest=True))
    return models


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
    if plan.is_forest:  # more of its trees never do harm
        return _candidate(plan, folds.run(plan, started))
    best: Candidate | None = None
    for rounds in _checkpoints(plan.most_rounds):
        found = _candidate(replace(plan, rounds=rounds), folds.run(plan, started, rounds))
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


def _best_blend(models: Sequence[Candidate]) -> Candidate:
    """A forest makes a model far larger, so it joins only if that lowers the loss."""
    blends = [_blended([model for model in models if not model.plan.is_forest])]
    if any(model.plan.is_forest for model in models):
        blends.append(_blended(models))
    return min(blends, key=lambda blend: blend.loss)


def _blended(models: Sequence[Candidate]) -> Candidate:
    parts = [(model, share) for model, share in zip(models, _shares(models), strict=True) if share]
    if len(parts) == 1:
        return parts[0][0]
    plan, count = Plan.blend({model.plan: share for model, share in parts}), len(models[0].folds)
    folds = ([(model.folds[at], share) for model, share in parts] for at in range(count))
    return _candidate(plan, list(map(Scored.blend, folds)))


def _shares(models: Sequence[Candidate]) -> list[float]:
    """Those of least loss. A few rows of classes tell little, and favour uneven shares by chance.

    So there they are pulled towards even ones, as long as no model does better alone.
    """
    loss, rows = models[0].plan.loss, [fold.rows for fold in models[0].folds]
    assert isinstance(loss, GradientLoss)
    scores = np.array([np.concatenate([fold.scores for fold in model.folds]) for model in models])
    steps = np.array(list(product(range(_SHARE_STEPS, -1, -1), repeat=len(models))))
    shares = steps[steps.sum(axis=1) == _SHARE_STEPS] / _SHARE_STEPS  # [way, model]
    losses = np.array([_loss(loss, rows, [np.einsum("m,mrv", way, scores)]) for way in shares])

    best_alone = losses[shares.max(axis=1) == 1].min()
    losses[losses > best_alone] = np.inf
    if loss.has_classes:
        unevenness = np.square(shares - 1 / len(models)).sum(axis=1)
        losses += _PULL_TO_EVEN * unevenness / sum(fold.size for fold in rows)
    return list(shares[losses.argmin()].tolist())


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
