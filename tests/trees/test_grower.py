from itertools import pairwise

import numpy as np
import pytest

from gdcli.boosting.adaboost import winners
from gdcli.boosting.dataset import Dataset
from gdcli.boosting.weights import class_signs
from gdcli.data.columns import NumberColumn, TextColumn
from gdcli.trees.grower import Shape
from gdcli.trees.tree import LEAF
from tests.boosting.engines import opened, regression, rounds, steps
from tests.support import random_dataset


def table(labels, **columns):
    numbers = [NumberColumn(name, np.array(values, float)) for name, values in columns.items()]
    return Dataset(numbers, np.array(labels, np.int32), ("a", "b"))


def every_side(columns, rows, weights):
    """The rows above, for each split of a node, in the order that breaks ties."""
    for column in columns:
        missing = column.missing & rows
        if isinstance(column, TextColumn):
            codes = np.unique(column.codes[rows & ~missing])
            sides = [column.codes == code for code in codes if len(codes) > 1]
        else:
            values = np.unique(column.values[rows & ~missing])
            sides = [column.values >= (a + b) / 2 for a, b in pairwise(values)]
        for side in sides:
            is_heavier = weights[side & rows].sum() >= weights[~side & rows & ~missing].sum()
            yield from [side & rows | missing, side & rows][:: 1 if is_heavier else -1]
        yield missing


def by_the_book(columns, y, weights, rows, depth, least, l2=0):
    """The mean of y in each row's leaf, by a recursion that shares no code with gdcli."""

    def purity(side):
        return ((weights * y)[side].sum(axis=0) ** 2 / (weights[side].sum(axis=0) + l2)).sum()

    sides = every_side(columns, rows, weights) if depth else ()
    sides = [side for side in sides if min(side.sum(), (rows & ~side).sum()) >= least]
    gains = np.array([purity(side) + purity(rows & ~side) for side in sides])
    if not sides or gains.max() < purity(rows) * (1 - 1e-12):
        return rows[:, None] * (weights * y)[rows].sum(axis=0) / (weights[rows].sum(axis=0) + l2)
    best = sides[np.argmax(gains >= gains.max() * (1 - 1e-12))]
    return sum(
        by_the_book(columns, y, weights, s, depth - 1, least, l2) for s in (best, rows & ~best)
    )


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(("rows", "least"), [(24, 1), (65, 3), (130, 5)])
def test_trees_of_classes_agree_with_the_book(rows, least, classes):
    data = random_dataset(rows, rows, classes, weighted=True)
    y = class_signs(data)
    for (_, weights), (found, _) in pairwise(steps(data, 3, depth=3, rate=0.5)):
        means = by_the_book(data.columns, y, weights, np.ones(rows, bool), 3, least)
        votes = found.learner.predict(data.columns)
        assert (votes == np.where(means >= -1e-12, 1, -1)).all()
        assert found.error == pytest.approx(weights[votes != y].sum())
        assert found.learner.sizes.min() >= least


@pytest.mark.parametrize(("depth", "least"), [(1, 1), (3, 4)])
@pytest.mark.parametrize("seed", range(3))
def test_trees_of_numbers_agree_with_the_book(seed, depth, least):
    data = random_dataset(seed, 90, 8, weighted=True)
    y = data.labels + 5 * data.columns[5].missing + np.random.default_rng(seed).random(90)
    residuals = (y - np.average(y, weights=data.weights))[:, None]
    for found in regression(data.columns, y, 4, weights=data.weights, depth=depth):
        everyone = np.ones(90, bool)
        means = by_the_book(data.columns, residuals, data.weights[:, None], everyone, depth, least)
        assert found.learner.predict(data.columns) == pytest.approx(means)
        residuals -= means


@pytest.mark.parametrize("seed", [None, 7], ids=["every threshold", "drawn"])
@pytest.mark.parametrize(
    ("rows", "classes", "depth", "grid"),
    [
        (9, 2, 2, None),
        (120, 2, 6, None),
        (120, 5, 4, np.array([-9.0, 0, 0.5, 1, 9])),
        (1500, 2, 4, None),
        (1500, 3, 3, 700),
    ],
)
def test_compiled_trees_are_the_plain_ones_and_rows_follow_their_rules(
    rows, classes, depth, grid, seed
):
    data = random_dataset(rows + classes, rows, classes, weighted=rows == 120)
    settings = {"depth": depth, "grid": grid, "seed": seed, "rate": 0.7}
    found = rounds(data, 6, compiled=True, **settings)
    assert found == rounds(data, 6, **settings)
    for tree in (step.learner for step in found):
        assert tree.depth <= depth
        assert np.bincount(tree.leaves(data.columns)).tolist() == tree.sizes.tolist()
    scores = sum(step.alpha * step.learner.predict(data.columns) for step in found)
    assert found[-1].train_error == pytest.approx(data.share(winners(scores, 1) != data.labels))


@pytest.mark.parametrize("grid", [None, np.array([-9.0, 0, 0.5, 1, 9])], ids=["auto", "list"])
@pytest.mark.parametrize(("depth", "count"), [(1, 30), (4, 4)])
@pytest.mark.parametrize(("rows", "weighted"), [(12, False), (200, True), (3000, False)])
def test_compiled_regression_is_the_plain_one(rows, weighted, depth, count, grid):
    data = random_dataset(rows, rows, 8, weighted)
    y = data.labels + 3.0 * data.columns[5].missing
    compiled, plain = (
        regression(data.columns, y, count, 0.8, data.weights, depth, compiled=choice, grid=grid)
        for choice in (True, False)
    )
    assert (len(compiled), compiled) == (count, plain)


def test_threads_and_limits_on_memory_change_nothing(monkeypatch):
    data = random_dataset(0, 100_000)
    expected = rounds(data, 2, depth=4, compiled=True)
    assert rounds(data, 2, depth=4, compiled=True, threads=3) == expected
    monkeypatch.setattr("gdcli.trees.splits._CELLS_AT_ONCE", 12_000)
    assert rounds(data, 2, depth=4) == expected


def test_exclusive_or_takes_a_first_split_that_gains_nothing():
    (found,) = rounds(table([0, 1, 1, 0], u=[0, 0, 1, 1], v=[0, 1, 0, 1]), depth=2)
    assert (found.perfect, found.learner.column.tolist()) == (True, [0, 1, 1, *[LEAF] * 4])


def test_a_split_that_changes_no_vote_is_pruned():
    tree = rounds(table([0, 0, 1, 0, 0, 0, 1, 1, 1, 1], x=range(10)), 1, depth=2)[0].learner
    assert (tree.depth, tree.question(0).threshold, tree.sizes.tolist()) == (1, 5.5, [6, 4])


def test_a_threshold_is_midway_between_its_own_nodes_values():
    data = table([0, 1, 0, 0, 0, 0, 0], u=[0, 0, 1, 1, 1, 1, 1], v=[0.1, 0.8, 0.2, 0.7, 0.9, 1, 2])
    assert [q.threshold for q in rounds(data, depth=2)[0].learner.nodes[:2]] == [0.5, 0.45]


def test_with_a_seed_each_threshold_that_leaves_room_is_as_likely():
    column, slopes = [NumberColumn("x", np.arange(100.0) // 4)], np.arange(100.0)[:, None]

    def roots(seed):
        with opened(column, compiled=True) as engine:
            search = engine.slope_search(column, Shape(depth=2, seed=seed), 1)
            return [search.best(slopes).question(0).threshold for _ in range(2200)]

    thresholds, counts = np.unique(first := roots(0), return_counts=True)
    assert thresholds.tolist() == [n + 0.5 for n in range(1, 23)]  # a leaf needs 5 rows
    assert 65 < counts.min() <= counts.max() < 135
    assert roots(0) == first != roots(1)


def newton_trees(data, compiled, count=3, threads=1, **settings):
    """Softmax boosting. Each tree comes with the slopes and curvatures that it was grown from."""
    y, found = class_signs(data) > 0, []
    scores = np.zeros(y.shape)
    with opened(data.columns, compiled, threads=threads) as engine:
        shape = Shape(data.votes, weights=data.weights, **settings)
        search = engine.slope_search(data.columns, shape, count)
        for _ in range(count):
            p = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
            found.append((search.best(p - y, p * (1 - p)), p - y, p * (1 - p)))
            search.add(scores, 0.5)
    assert (scores == sum(0.5 * tree.predict(data.columns) for tree, *_ in found)).all()
    return found


@pytest.mark.parametrize(("depth", "least"), [(1, 1), (3, 4)])
@pytest.mark.parametrize("l2", [0, 2.5])
def test_newton_trees_agree_with_the_book(l2, depth, least):
    data = random_dataset(1, 90, 3, weighted=True)
    for tree, g, h in newton_trees(data, False, depth=depth, l2=l2):
        mass, everyone = data.weights[:, None] * h, np.ones(90, bool)
        steps = by_the_book(data.columns, -g / h, mass, everyone, depth, least, l2)
        assert tree.predict(data.columns) == pytest.approx(steps)


@pytest.mark.parametrize(
    "settings", [{"depth": 1}, {"depth": 5}, {"depth": 4, "seed": 3, "most_step": 1.5}]
)
@pytest.mark.parametrize(("rows", "l2"), [(40, 1), (30_000, 0)])
def test_compiled_newton_trees_are_the_plain_ones(rows, l2, settings):
    data = random_dataset(2, rows, 3, weighted=True)
    compiled, plain = (
        [tree for tree, *_ in newton_trees(data, choice, 2, 3, l2=l2, **settings)]
        for choice in (True, False)
    )
    assert compiled == plain
    assert max(np.abs(tree.values).max() for tree in plain) <= settings.get("most_step", np.inf)


@pytest.mark.parametrize("compiled", [False, True])
def test_statquests_dosages(compiled):
    """With l2 = 1, the split of 7 and 8 loses similarity, so it is not made."""
    column, slopes = (
        [NumberColumn("dose", np.array([10.0, 20, 25, 35]))],
        0.5 - np.c_[[-10, 7, 8, -7]],
    )
    with opened(column, compiled) as engine:
        search = engine.slope_search(column, Shape(depth=3, l2=1.0), 1)
        tree = search.best(slopes)
        trials = search.trials(tree, slopes)
    assert tree.predict(column)[:, 0].tolist() == [-10.5 / 2, 14 / 3, 14 / 3, -7.5 / 2]
    assert {
        node: [(t.question.threshold, *t.slopes[:, 0], *t.curvatures[:, 0]) for t in tried]
        for node, tried in trials.items()
    } == {
        0: [(15, 10.5, -6.5, 1, 3), (22.5, 4, 0, 2, 2), (30, -3.5, 7.5, 3, 1)],
        2: [(22.5, -6.5, 0, 1, 2), (30, -14, 7.5, 2, 1)],
    }


@pytest.mark.parametrize("depth", [1, 3])
def test_each_node_takes_the_best_of_its_trials(depth):
    data = random_dataset(3, 50, 3, weighted=True)
    ((tree, g, h),) = newton_trees(data, False, 1, depth=depth)
    with opened(data.columns) as engine:
        search = engine.slope_search(data.columns, Shape(3, depth, weights=data.weights), 1)
        tried = search.trials(tree, g, h).values()
    best = [max(some, key=lambda t: (t.slopes**2 / t.curvatures).sum().round(9)) for some in tried]
    assert [trial.question for trial in best] == list(tree.questions)


def test_equal_targets_need_one_round_whatever_the_weights():
    x = np.arange(50_000.0) % 4
    weights = np.random.default_rng(0).random(len(x))
    (found,) = regression([NumberColumn("x", x)], 0.1 * (x > 1), 5, weights=weights, depth=2)
    assert (found.perfect, len(found.learner.values)) == (True, 2)


@pytest.mark.parametrize("distinct", [255, 256, 2550])
def test_a_column_of_many_values_offers_254_quantiles(distinct):
    x = np.arange(2550) * distinct // 2550
    column = [NumberColumn("x", x.astype(float))]
    (found,) = regression(column, np.arange(2550.0), 1, depth=16, compiled=True)
    thresholds = np.sort([question.threshold for question in found.learner.questions])
    assert len(thresholds) in ((254,) if distinct != 256 else range(240, 255))
    assert distinct != 2550 or thresholds.tolist() == [10 * n - 0.5 for n in range(1, 255)]


@pytest.mark.parametrize(
    ("rows", "gaps", "step"),
    [(255, 0, 1), (300, 0, 3), (1000, 0, 10), (1500, 0, 10), (400, 900, 4)],
)
def test_a_short_column_of_many_values_offers_fewer_quantiles(rows, gaps, step):
    x = np.append(np.arange(rows), [np.nan] * gaps)
    with opened(column := [NumberColumn("x", x)], compiled=True) as engine:
        search = engine.slope_search(column, Shape(depth=16, is_forest=True), 1)
        tree = search.best(np.nan_to_num(x)[:, None])
    thresholds = {question.threshold for question in tree.questions} - {None}
    assert sorted(thresholds) == [n - 0.5 for n in range(step, rows, step)]


@pytest.mark.parametrize("best", ["a", "b", "c"])
def test_a_compiled_stump_sums_each_category_alone_however_long_it_is(best):
    column = TextColumn("kind", np.arange(9000) % 3, ("a", "b", "c"))
    y = 3.0 * (column.codes == column.code_of[best]) + np.arange(9000) % 2
    (found,) = regression([column], y, 1, compiled=True)
    assert found.learner.question(0).category == best


def test_text_of_many_values_offers_the_commonest():
    codes = np.append(np.arange(400).repeat(5), [399] * 5)
    column = [TextColumn("town", codes, tuple(f"{n:03}" for n in range(400)))]
    (found,) = regression(column, (codes == 399) + 0.5 * (codes == 300), 1, depth=2)
    assert found.learner.question(0).category == "399"
    assert "300" not in [question.category for question in found.learner.questions]


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("outlier", [0, -1])
def test_a_column_ties_with_its_mirror_image_under_any_l2(outlier, compiled):
    x, slopes = np.arange(100_000.0), np.zeros((100_000, 1))
    columns, slopes[outlier] = [NumberColumn("x", x), NumberColumn("minus x", -x)], 1000
    with opened(columns, compiled) as engine:
        stump = engine.slope_search(columns, Shape(l2=0.3), 1).best(slopes)
    assert stump.question(0)[:2] == (0, x[outlier] + (0.5 if outlier == 0 else -0.5))
