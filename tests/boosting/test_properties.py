import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from gdcli.boosting.training import Plan, Training
from gdcli.data.columns import TextColumn
from tests.support import random_dataset


def train(data, rounds=12, **plan):
    return list(Training(data, Plan(rounds=rounds, record_weights=True, **plan), print))


def stumps(steps):
    return [step.round.stump for step in steps]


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


def by_the_book(data, rounds, grid):
    """AdaBoost and AdaBoost.MH with no cleverness, sharing no code with gdcli."""
    count = len(data.classes)
    y = np.where(data.labels[:, None] == (np.arange(count) if count > 2 else [1]), 1, -1)
    weights = np.where(y > 0, max(count - 1, 1), 1) * (
        1 if data.weights is None else data.weights[:, None]
    )
    for _ in range(rounds):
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
        train(data, grid=grid), by_the_book(data, 12, grid), strict=True
    ):
        stump = step.round.stump
        assert (
            stump.column,
            stump.threshold,
            stump.category,
            stump.missing_above,
        ) == pytest.approx(split)
        assert step.round.error == pytest.approx(error, abs=1e-12)


@pytest.mark.parametrize("seed", range(8))
def test_the_last_stump_is_worthless_under_the_new_weights(seed):
    data = random_dataset(seed, 80, weighted=seed % 2)
    for step in train(data, 40):
        wrong = (step.round.stump.predict(data.columns)[:, 0] > 0) != data.labels
        assert step.weights.sum() == pytest.approx(1, abs=1e-12)
        assert step.weights[wrong].sum() == pytest.approx(0.5, abs=1e-12)


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("seed", range(4))
def test_training_error_stays_under_the_bound(seed, classes):
    bound = math.sqrt(classes - 1)
    for found, *_ in train(random_dataset(seed, 80, classes), 60):
        bound *= 2 * math.sqrt(found.error * (1 - found.error))
        assert found.train_error <= bound


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("seed", range(4))
def test_shuffling_changes_not_a_bit(seed, classes):
    data = random_dataset(seed, 60, classes, weighted=True)
    shuffled = data.take(np.random.default_rng(seed).permutation(60))
    assert [s.round for s in train(shuffled, 40)] == [s.round for s in train(data, 40)]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("seed", range(4))
def test_a_weight_of_two_is_a_repeated_row(seed, classes):
    data = random_dataset(seed, 40, classes, weighted=True)
    repeated = replace(data.take(np.repeat(np.arange(40), data.weights.astype(int))), weights=None)
    weighted_steps, repeated_steps = train(data), train(repeated)
    assert stumps(weighted_steps) == stumps(repeated_steps)
    assert np.allclose(
        [s.round[2:5] for s in weighted_steps], [s.round[2:5] for s in repeated_steps]
    )


@pytest.mark.parametrize("rate", [1e-9, 0.1, 3, 1e6, 1e250])
def test_weights_stay_finite_at_any_rate(rate):
    for step in train(random_dataset(0, 30), 300, rate=rate):
        assert step.weights.sum() == pytest.approx(1)
        assert math.isfinite(step.round.alpha)


def test_exact_fractions_equal_the_floats():
    data = random_dataset(1, 12, 3, weighted=True)
    for exact, plain in zip(train(data, 3, fractions=True), train(data, 3), strict=True):
        assert exact.weights.sum() == 1
        assert exact.weights.astype(float) == pytest.approx(plain.weights)
        assert exact.exact_errors == pytest.approx((plain.round.error, plain.round.train_error))


@pytest.mark.parametrize("rate", [0.3, 2])
def test_the_rate_scales_alpha_and_the_update(rate):
    data = random_dataset(0, 40)
    (step,) = train(data, 1, rate=rate)
    odds = (1 - step.round.error) / step.round.error
    assert step.round.alpha == pytest.approx(rate / 2 * math.log(odds))
    assert step.weights.max() / step.weights.min() == pytest.approx(odds**rate)
