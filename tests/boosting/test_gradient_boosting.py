import numpy as np
import pytest

from gdcli.data.columns import NumberColumn
from tests.boosting.engines import regression

LI_HANG = np.array([5.56, 5.7, 5.91, 6.4, 6.8, 7.05, 8.9, 8.7, 9, 9.05])


def columns(*values):
    return [NumberColumn(str(n), np.array(cells, float)) for n, cells in enumerate(values)]


@pytest.mark.parametrize("unit", [1, 1e200, 1e-200])
def test_li_hangs_example_in_any_unit(unit):
    """Statistical Learning Methods, example 8.2."""
    with np.errstate(all="raise"):
        found = regression(columns(range(1, 11)), LI_HANG * unit, 6)
    assert [step.learner.question(0).threshold for step in found] == [6.5, 3.5, 6.5, 4.5, 6.5, 2.5]
    assert [step.train_error / unit for step in found] == pytest.approx(
        [0.4393186012, 0.2829620116, 0.2186340169, 0.1748025341, 0.1512994469, 0.1312166396]
    )


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("rows", "depth", "rate"), [(30, 1, 1), (600, 1, 0.5), (200, 3, 0.1)])
def test_agrees_with_scikit_learn(rows, depth, rate, weighted):
    ensemble = pytest.importorskip("sklearn.ensemble")
    random = np.random.default_rng(rows)
    x, new = random.standard_normal((2, 3, rows)).astype(np.float32)  # all that it tells apart
    y = x[0] * x[1] + np.sin(3 * x[2]) + random.standard_normal(rows) / 4
    weights = random.uniform(0.5, 3, rows) if weighted else None
    peer = ensemble.GradientBoostingRegressor(
        n_estimators=15,
        learning_rate=rate,
        max_depth=depth,
        min_samples_leaf=1 if depth == 1 else 5,
        random_state=0,
    ).fit(x.T, y, weights)
    found = regression(columns(*x), y, 15, rate, weights, depth)
    assert [step.train_error**2 for step in found] == pytest.approx(peer.train_score_)
    steps = sum(step.alpha * step.learner.predict(columns(*new))[:, 0] for step in found)
    assert np.average(y, weights=weights) + steps == pytest.approx(peer.predict(new.T))


@pytest.mark.parametrize("depth", [1, 3])
@pytest.mark.parametrize(
    ("x", "y", "expected"),
    [
        ([1, 2, 3, 4], [1, 1, 5, 5], [(0, True)]),
        ([1, 2, 3], [0.1, 0.1, 0.1], []),
        ([7, 7, 7], [1, 2, 4], []),
        ([1, 1, 2, 2], [0.1, 0.3, 1.1, 1.3], [(pytest.approx(0.1), False)]),
        ([1], [3], []),
    ],
    ids=["exact", "constant target", "constant column", "nothing left", "one row"],
)
def test_it_stops_when_no_split_helps(x, y, expected, depth):
    found = regression(columns(x), np.array(y, float), 9, depth=depth)
    assert [(step.train_error, step.perfect) for step in found] == expected


@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_a_weight_of_two_is_a_repeated_row_in_any_unit(unit):
    x, counts = np.arange(10), np.arange(10) % 3 + 1
    weighted = regression(columns(x), LI_HANG, 6, weights=counts * unit)
    repeated = regression(columns(x.repeat(counts)), LI_HANG.repeat(counts), 6)
    assert [step.train_error for step in weighted] == pytest.approx(
        [s.train_error for s in repeated]
    )


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("depth", [1, 2])
@pytest.mark.parametrize(("lead", "threshold"), [(1e-14, 0.5), (1e-10, 2.5)], ids=["tie", "no tie"])
def test_of_splits_that_tie_but_for_rounding_the_first_wins(lead, threshold, depth, compiled):
    y = np.array([-1, 0, 0, 1 + lead])
    (found,) = regression(columns(range(4)), y, 1, depth=depth, compiled=compiled)
    assert found.learner.question(0).threshold == threshold
    twins = columns([0, 1, 1, 1], [0, 0, 0, 1])
    (found,) = regression(twins, y, 1, depth=depth, compiled=compiled)
    assert found.learner.column[0] == (threshold > 1)
