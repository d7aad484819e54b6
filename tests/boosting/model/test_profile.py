from dataclasses import replace

import numpy as np
import pytest

import gdcli as library
from gdcli.boosting.model import Term
from gdcli.data.columns import NumberColumn, TextColumn
from gdcli.data.schema import Feature, Schema, feature_of
from gdcli.trees.tree import Question, Stump, Tree, TreeSum
from tests.models import KINDS, NAMES, build_ensemble, save_random_model

X = NumberColumn("x", np.array([1.0, 2, 3, np.nan]))
CITY = TextColumn("city", np.array([0, 2, 2, 1]), ("Oslo", "Pisa", "Rome", "never seen"))
FEATURES = (feature_of(X, 0), feature_of(CITY, 1))
SCHEMA = Schema(Feature("y", 3, None), ("a", "b", "c"), FEATURES, 3, True, ",")


def test_importance_is_the_weighted_spread_of_the_points_averaged_over_the_classes():
    terms = [
        Term(Stump(Question(0, 2.5), (1, 1, -1)), 1.0),
        Term(
            Stump(Question(0, 2.5), (1, -1, 1)), 1.0
        ),  # only the first class is left with any points
        Term(Stump(Question(1, category="Oslo"), (1, -1, 1)), 1.0),
    ]
    labels, weights = np.array([0, 1, 2, 2]), np.array([2.0, 3, 1, 4])
    city, x = build_ensemble(SCHEMA, terms, [X, CITY], labels, weights).profile
    # x: ±2 on half the weight each, for one class in three. city: ±1 on 0.2 and 0.8 of it.
    assert (city.importance, x.importance) == pytest.approx(
        (0.8 / (0.8 + 2 / 3), 2 / 3 / (0.8 + 2 / 3))
    )
    assert city.average_points == pytest.approx((-0.6, 0.6, -0.6))
    assert city.values == ("Rome", "Oslo", "Pisa")
    assert [line.rows for line in city.lines] == [1, 3, 0]
    assert [line.means for line in city.lines] == [(1, 0, 0), (0, 3 / 8, 5 / 8), ()]


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "many" not in kind])
def test_importance_is_the_spread_of_the_points_that_why_gives(kind):
    save_random_model(*KINDS[kind], rounds=30)
    model = library.load("model.json")
    points = model.predict("rows.csv", why=True)
    spreads = {name: np.std(points[f"points_{name}"].to_numpy()) for name in NAMES}
    assert model.importance == pytest.approx(
        {n: s / sum(spreads.values()) for n, s in spreads.items()}
    )
    assert list(model.importance) == sorted(NAMES, key=spreads.get, reverse=True)


def test_trees_are_measured_on_a_sample_that_follows_the_weights():
    rows = 50_000
    random = np.random.default_rng(0)
    columns = [NumberColumn(name, random.random(rows)) for name in "uv"]
    nodes = Question(0, 0.5), Question(1, 0.5), Question(1, 0.5), None, None, None, None
    tree = Tree.of(nodes, np.array([[-4.0], [-2], [2], [4]]), np.ones(4, int))
    features = tuple(feature_of(column, place) for place, column in enumerate(columns))
    schema = Schema(SCHEMA.target, (), features, 3, True, ",")
    for weights, spread in ((None, 3), (1 + 8.0 * (columns[0].values < 0.5), 1.8)):
        model = build_ensemble(schema, [Term(tree, 1)], columns, np.zeros(rows), weights)
        assert model.importance()[0] == pytest.approx(spread / (spread + 1), abs=0.01)


@pytest.mark.parametrize("classes", [("no", "yes"), ()], ids=["a share", "a mean"])
def test_a_lines_mean_target_follows_the_weights(classes):
    schema, terms = replace(SCHEMA, classes=classes), [Term(Stump(Question(0, 2.5), (1,)), 1.0)]
    targets, weights = np.array([1, 0, 1, 0]), np.array([1.0, 3, 5, 7])
    [x] = build_ensemble(schema, terms, [X, CITY], targets, weights).profile
    assert [line.rows for line in x.lines] == [2, 1, 1]
    assert [line.means[0] for line in x.lines] == pytest.approx([0.25, 1, 0])


def test_the_sample_is_smaller_where_a_row_has_many_points(monkeypatch):
    sizes, measure = [], TreeSum.points

    def counted(forest, columns, votes):
        sizes.append(len(columns[0]))
        return measure(forest, columns, votes)

    monkeypatch.setattr(TreeSum, "points", counted)
    for classes in (2, 100):
        save_random_model(classes, 4, rounds=4, rows=10_001)
    assert sizes == [10_000, 1_000_000 // (100 * len(NAMES))]
