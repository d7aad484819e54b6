from itertools import pairwise, product

import numpy as np
import pytest

from gdcli.boosting.adaboost import winners
from gdcli.boosting.dataset import Dataset
from gdcli.boosting.weights import class_signs
from gdcli.data.columns import NumberColumn, TextColumn
from gdcli.trees.tree import LEAF
from tests.boosting.engines import regression, rounds, steps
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


def by_the_book(columns, y, weights, rows, depth, least):
    """The mean of y in each row's leaf, by a recursion that shares no code with gdcli."""

    def purity(side):
        return ((weights * y)[side].sum(axis=0) ** 2 / weights[side].sum(axis=0)).sum()

    sides = every_side(columns, rows, weights) if depth else ()
    sides = [side for side in sides if min(side.sum(), (rows & ~side).sum()) >= least]
    if not sides:
        return rows[:, None] * (weights * y)[rows].sum(axis=0) / weights[rows].sum(axis=0)
    gains = np.array([purity(side) + purity(rows & ~side) for side in sides])
    best = sides[np.argmax(gains >= gains.max() * (1 - 1e-12))]
    return sum(by_the_book(columns, y, weights, s, depth - 1, least) for s in (best, rows & ~best))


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


@pytest.mark.parametrize("seed", [None, 7], ids=["all columns", "drawn"])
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
    data = random_dataset(0, 80_000)
    expected = rounds(data, 2, depth=4, compiled=True)
    assert rounds(data, 2, depth=4, compiled=True, threads=3) == expected
    monkeypatch.setattr("gdcli.trees.compiled.grower._MOST_KEPT", 12_000)
    monkeypatch.setattr("gdcli.trees.grower._CELLS_AT_ONCE", 1)
    assert rounds(data, 2, depth=4, compiled=True) == expected == rounds(data, 2, depth=4)


def test_exclusive_or_takes_a_first_split_that_gains_nothing():
    (found,) = rounds(table([0, 1, 1, 0], u=[0, 0, 1, 1], v=[0, 1, 0, 1]), depth=2)
    assert (found.perfect, found.learner.column.tolist()) == (True, [0, 1, 1, *[LEAF] * 4])


def test_a_split_that_changes_no_vote_is_pruned():
    tree = rounds(table([0, 0, 1, 0, 0, 0, 1, 1, 1, 1], x=range(10)), 1, depth=2)[0].learner
    assert (tree.depth, tree.question(0).threshold, tree.sizes.tolist()) == (1, 5.5, [6, 4])


def test_a_threshold_is_midway_between_its_own_nodes_values():
    data = table([0, 1, 0, 0, 0, 0, 0], u=[0, 0, 1, 1, 1, 1, 1], v=[0.1, 0.8, 0.2, 0.7, 0.9, 1, 2])
    assert [q.threshold for q in rounds(data, depth=2)[0].learner.nodes[:2]] == [0.5, 0.45]


def test_with_a_seed_a_tree_stops_before_it_is_perfect():
    u, v = zip(*product(range(6), repeat=2), strict=True)
    data = table([a > 1 and b > 3 for a, b in zip(u, v, strict=True)], u=u, v=v)
    assert [step.perfect for step in rounds(data, depth=4)] == [True]
    found = rounds(data, 20, depth=4, seed=0, rate=0.3)
    assert (len(found), found[0].learner.depth, found[-1].train_error) == (20, 1, 0)


def test_each_node_draws_the_root_of_the_number_of_columns():
    """The columns are twins, so the first one drawn wins: of 3 from 9, that is 0 one time in 3."""
    random = np.random.default_rng(0)
    x = random.random(200)
    data = table(random.random(200) < x, **{str(n): x for n in range(9)})
    first, second = (rounds(data, 120, depth=3, seed=seed, compiled=True) for seed in (0, 1))
    asked = np.concatenate([step.learner.column for step in first])
    assert asked.max() == 6
    assert np.mean(asked[asked != LEAF] == 0) == pytest.approx(1 / 3, abs=0.06)
    assert second != first == rounds(data, 120, depth=3, seed=0, compiled=True)


@pytest.mark.parametrize("distinct", [255, 256, 2550])
def test_a_column_of_many_values_offers_254_quantiles(distinct):
    x = np.arange(2550) * distinct // 2550
    column = [NumberColumn("x", x.astype(float))]
    (found,) = regression(column, np.arange(2550.0), 1, depth=16, compiled=True)
    thresholds = np.sort([question.threshold for question in found.learner.questions])
    assert len(thresholds) in ((254,) if distinct != 256 else range(240, 255))
    assert distinct != 2550 or thresholds.tolist() == [10 * n - 0.5 for n in range(1, 255)]


def test_text_of_many_values_offers_the_commonest():
    codes = np.append(np.arange(400).repeat(5), [399] * 5)
    column = [TextColumn("town", codes, tuple(f"{n:03}" for n in range(400)))]
    (found,) = regression(column, (codes == 399) + 0.5 * (codes == 300), 1, depth=2)
    assert found.learner.question(0).category == "399"
    assert "300" not in [question.category for question in found.learner.questions]
