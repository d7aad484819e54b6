import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from gdcli.boosting.adaboost import adaboost, starting_weights, winners
from gdcli.boosting.dataset import Dataset
from gdcli.data.columns import NumberColumn, TextColumn
from gdcli.trees.grower import Shape
from tests.boosting.engines import opened, rounds, steps
from tests.support import random_dataset


def stumps(found):
    return [step.round.learner for step in found]


def every_split(data, grid):
    """(column, threshold, category, rows above, missing rows), in the order that breaks ties."""
    for index, column in enumerate(data.columns):
        missing, nobody = column.missing, np.zeros(len(data), bool)
        if isinstance(column, TextColumn):
            codes = np.unique(column.codes[~missing])
            for code in codes if len(codes) > 1 else ():
                yield index, None, column.labels[code], column.codes == code, missing
        else:
            midpoints = [(a + b) / 2 for a, b in pairwise(np.unique(column.values[~missing]))]
            for threshold in midpoints if grid is None else grid:
                yield index, threshold, None, column.values >= threshold, missing
        if missing.any():
            yield index, None, None, missing, nobody
    if grid is None:
        yield None, None, None, ~nobody, nobody


def by_the_book(data, count, grid):
    """AdaBoost and AdaBoost.MH with no cleverness, sharing no code with gdcli."""
    k = len(data.classes)
    y = np.where(data.labels[:, None] == (np.arange(k) if k > 2 else [1]), 1, -1)
    weights = np.where(y > 0, max(k - 1, 1), 1) * (
        1 if data.weights is None else data.weights[:, None]
    )
    for _ in range(count):
        weights = weights / weights.sum()
        trials = []
        for *split, above, missing in every_split(data, grid):
            options = {}
            for to_above in (True, False):
                side = np.where(above | (missing & to_above), 1, -1)[:, None]
                h = side * np.where((weights * y * side).sum(axis=0) >= -1e-12, 1, -1)
                options[to_above] = weights[h != y].sum(), h
            gain = options[False][0] - options[True][0]
            heavier = weights[above].sum() >= weights[~above & ~missing].sum() - 1e-12
            to_above = bool(gain > 0 if abs(gain) > 1e-12 else heavier)
            if split[1] is None and split[2] is None:
                to_above = True
            trials.append((*options[to_above], (*split, to_above)))
        least = min(error for error, *_ in trials)
        error, h, split = next(trial for trial in trials if trial[0] <= least + 1e-12)
        yield split, error
        weights = weights * np.exp(-0.5 * math.log((1 - error) / error) * y * h)


@pytest.mark.parametrize(
    "grid", [None, np.array([-9, -0.5, 0, 1, 1.5, 2, 9])], ids=["auto", "grid"]
)
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("seed", range(5))
def test_agrees_with_a_search_by_the_book(seed, classes, grid):
    data = random_dataset(seed, 24, classes, weighted=seed % 2)
    for step, (split, error) in zip(
        steps(data, grid=grid), by_the_book(data, 12, grid), strict=True
    ):
        stump = step.round.learner
        assert (*stump.question,) == pytest.approx(split)
        assert step.round.error == pytest.approx(error, abs=1e-12)


@pytest.mark.parametrize("seed", range(8))
def test_the_last_stump_is_worthless_under_the_new_weights(seed):
    data = random_dataset(seed, 80, weighted=seed % 2)
    for step in steps(data, 40):
        wrong = (step.round.learner.predict(data.columns)[:, 0] > 0) != data.labels
        assert step.weights.sum() == pytest.approx(1, abs=1e-12)
        assert step.weights[wrong].sum() == pytest.approx(0.5, abs=1e-12)


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("seed", range(4))
def test_training_error_stays_under_the_bound(seed, classes):
    bound = math.sqrt(classes - 1)
    for found, *_ in steps(random_dataset(seed, 80, classes), 60):
        assert found.z == pytest.approx(2 * math.sqrt(found.error * (1 - found.error)))
        bound *= found.z
        assert found.train_error <= found.bound == pytest.approx(bound)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(("seed", "depth"), [(0, 1), (1, 1), (2, 1), (3, 3)])
def test_shuffling_changes_not_a_bit(seed, depth, classes):
    data = random_dataset(seed, 60, classes, weighted=True)
    shuffled = data.take(np.random.default_rng(seed).permutation(60))
    assert rounds(shuffled, 40, depth=depth) == rounds(data, 40, depth=depth)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("seed", range(4))
def test_a_weight_of_two_is_a_repeated_row(seed, classes):
    data = random_dataset(seed, 40, classes, weighted=True)
    repeated = replace(data.take(np.repeat(np.arange(40), data.weights.astype(int))), weights=None)
    weighted_steps, repeated_steps = steps(data), steps(repeated)
    assert stumps(weighted_steps) == stumps(repeated_steps)
    for (first, _), (second, _) in zip(weighted_steps, repeated_steps, strict=True):
        assert (first.error, first.train_error) == pytest.approx((second.error, second.train_error))


@pytest.mark.parametrize("rate", [1e-9, 0.1, 3, 70, 1e6, 1e250])
@pytest.mark.parametrize("weights", [None, np.logspace(-200, 200, 30)], ids=["equal", "far apart"])
def test_weights_stay_finite_and_the_bound_holds_at_any_rate(weights, rate):
    with np.errstate(all="raise", under="ignore"):
        found = steps(replace(random_dataset(0, 30), weights=weights), 100, rate=rate)
    for step in found:
        assert step.weights.sum() == pytest.approx(1)
        assert math.isfinite(step.round.alpha)
        assert step.round.train_error <= step.round.bound + 1e-15


def test_exact_fractions_equal_the_floats():
    data = random_dataset(1, 12, 3, weighted=True)
    with opened(data.columns) as engine:
        search = engine.vote_search(data.columns, Shape(data.votes), 3)
    weights = starting_weights(data, search.loops, fractions=True)
    exact = weights.fractions
    for found in adaboost(search, weights, 3):
        assert exact.values.sum() == 1
        assert exact.values.astype(float) == pytest.approx(weights.normalised())
        assert exact.last_error == pytest.approx(found.error)
        assert exact.share(weights.scores.misjudged()) == pytest.approx(found.train_error)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("rate", [0.4, 1, 3])
def test_each_round_is_the_articles_update(rate, classes):
    data = random_dataset(2, 50, classes)
    y = np.where(data.labels[:, None] == (np.arange(classes) if classes > 2 else [1]), 1, -1)
    weights, scores = np.where(y > 0, classes - 1.0, 1), 0
    weights /= weights.sum()
    for found, after in steps(data, 5, rate=rate):
        h = found.learner.predict(data.columns)
        assert found.error == pytest.approx(weights[h != y].sum())
        weights, scores = weights * np.exp(-found.alpha * y * h), scores + found.alpha * h
        assert (found.shrink, found.grow) == pytest.approx(np.exp([-found.alpha, found.alpha]))
        assert found.z == pytest.approx(weights.sum())
        weights /= weights.sum()
        assert after == pytest.approx(weights)
        assert found.train_error == pytest.approx(np.mean(winners(scores, 0) != data.labels))


def test_a_score_of_zero_is_positive_and_the_first_class_wins_a_tie():
    assert winners(np.array([[0], [-1e-16], [-1e-9]]), 1).tolist() == [1, 1, 0]
    assert winners(np.array([[0, 1, 1 + 1e-15], [0, 1, 1 + 1e-9]]), 1).tolist() == [1, 2]


@pytest.mark.parametrize("rate", [0.3, 2])
def test_the_rate_scales_alpha_and_the_update(rate):
    data = random_dataset(0, 40)
    (step,) = steps(data, 1, rate=rate)
    odds = (1 - step.round.error) / step.round.error
    assert step.round.alpha == pytest.approx(rate / 2 * math.log(odds))
    assert step.weights.max() / step.weights.min() == pytest.approx(odds**rate)


@pytest.mark.parametrize(
    ("x", "expected"), [([0, 1, 0, 1], []), ([0, 0, 1, 1], [True])], ids=["chance", "perfect"]
)
def test_it_stops_at_chance_and_after_a_perfect_round(x, expected):
    data = Dataset([NumberColumn("x", np.array(x, float))], np.array([0, 0, 1, 1]), ("a", "b"))
    assert [found.perfect for found in rounds(data)] == expected
