"""A linear part, a date's parts and a floor, in every use of a model."""

import calendar
import csv
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

import gdcli as library
from gdcli.api.saved import Model
from gdcli.boosting.calendar import part_of, with_calendar, with_calendar_like
from gdcli.boosting.dataset import Dataset
from gdcli.boosting.losses import LOG, SQUARED
from gdcli.boosting.model import Ensemble, Term
from gdcli.boosting.profile import with_profile
from gdcli.boosting.scorecard import Levels, Slope
from gdcli.data.columns import DAY, Form, NumberColumn, TextColumn
from gdcli.data.schema import Feature, Schema, feature_of
from gdcli.trees.tree import Question, Tree

pytestmark = pytest.mark.filterwarnings("ignore::gdcli.errors.GdcliWarning")

X, SHOP, AT, WEEKDAY, MONTH, HOUR = range(6)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
NEW = {
    "x": [-5.0, 0.0, 2.5, 10.0, 99.0, None, 1.0, 7.0],
    "shop": ["a", "b", "new", None, "a", "b", "a", "b"],
    "at": [
        *("1900-02-28 23:59:59", "1969-12-31 06:00:00", "2000-02-29 12:00:00", None),
        *("2100-03-01 00:00:00", "1970-07-04 18:30:30", "1971-01-02 05:59:59", "1970-03-07 07:00"),
    ],
}


def training_rows(days=500, scale="datetime", classes=()):
    random, rows = np.random.default_rng(0), 60
    columns = [
        NumberColumn("x", np.append(random.uniform(0, 10, rows - 1), np.nan)),
        TextColumn("shop", random.integers(-1, 2, rows), ("a", "b")),
        NumberColumn("at", np.linspace(0, days * DAY, rows).round(), Form(scale)),
    ]
    features = tuple(feature_of(column, place) for place, column in enumerate(columns))
    schema = Schema(Feature("y", 4, None), classes, features, 4, True, ",")
    return schema, Dataset(columns, random.integers(0, 3, rows), classes)


def save_blend(depth=2, classes=(), least=None, without=()):
    """With three classes, their points are 1, 0 and -1 times those of a number."""
    schema, data = with_calendar(*training_rows(classes=classes))
    votes = np.array([1.0, 0, -1] if classes else [1.0])

    def points(amount):
        return tuple((amount * votes).tolist())

    linear = {
        X: Slope(0.0, 10.0, points(4), points(-1)),
        SHOP: Levels({"a": points(2), "b": points(-0.5)}, points(0.25)),
        AT: Slope(0.0, 500.0 * DAY, points(-3), points(0)),
        MONTH: Levels({"February": points(1.5)}, points(0)),
    }
    saturday, morning = Question(WEEKDAY, None, "Saturday", False), Question(HOUR, 5.5, None, False)
    nodes, leaves = {
        0: ((), []),
        1: ((saturday, None, None), [0, 16]),
        2: ((saturday, morning, None, None, None), [16, 0, 2]),
    }[depth]
    trees = [Tree.of(nodes, np.outer(leaves, votes), np.ones(len(leaves), int))] if depth else []
    model = Ensemble(
        schema,
        tuple(Term(tree, 0.5) for tree in trees),
        LOG if classes else SQUARED,
        points(-1),
        linear={column: part for column, part in linear.items() if column not in without},
        least=least,
    )
    model = Model(with_profile(model, data))
    model.save("model.json")
    with Path("new.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([NEW, *zip(*NEW.values(), strict=True)])
    return model


def score_by_hand(x, shop, at, depth):
    score = -1 + (-1 if x is None else 0.4 * min(max(x, 0), 10))
    score += {"a": 2, "b": -0.5, None: 0.25}.get(shop, 0)
    if at is None:
        return score
    moment = datetime.fromisoformat(at).replace(tzinfo=UTC)
    score += -3 * min(max((moment - EPOCH) / timedelta(500), 0), 1) + 1.5 * (moment.month == 2)
    if moment.weekday() == calendar.SATURDAY:
        return score + 8 * (depth > 0)
    return score + (depth == 2 and moment.hour >= 6)


def scores_by_hand(depth):
    return [score_by_hand(*row, depth) for row in zip(*NEW.values(), strict=True)]


@pytest.mark.parametrize("depth", [0, 1, 2])
def test_the_parts_add_up_and_stop_at_the_floor(depth):
    saved, model = save_blend(depth, least=0.0), library.load("model.json")
    found, expected = model.predict("new.csv", why=True).to_pydict(), scores_by_hand(depth)
    assert model == saved
    assert min(expected) < 0
    assert found["prediction"] == pytest.approx(np.maximum(expected, 0))
    assert np.sum([found[name] for name in found if "points" in name], 0) == pytest.approx(expected)


@pytest.mark.parametrize("shape", [(0, (), 0.0), (1, (), None), (2, (), 0.5), (2, tuple("pqr"))])
def test_the_query_gives_the_same(run, shape):
    model = save_blend(*shape)
    found = run(model.to_sql(dialect=run.dialect), NEW)
    for name, expected in model.predict("new.csv").to_pydict().items():
        assert found[name] == pytest.approx(expected, abs=1e-12)


def test_one_query_finds_the_weekday_and_month_of_a_date_in_every_database(run):
    schema, data = with_calendar(*training_rows(scale="date"))
    days = [datetime(1899, 12, 25) + timedelta(367 * n + n * n % 29) for n in range(210)]
    linear = {
        WEEKDAY: Levels({name: (float(n),) for n, name in enumerate(calendar.day_name)}, (0.0,)),
        MONTH: Levels(
            {name: (10.0 * n,) for n, name in enumerate(calendar.month_name) if n}, (0.0,)
        ),
    }
    model = Model(with_profile(Ensemble(schema, (), SQUARED, (0.0,), linear=linear), data))
    table, expected = (
        {"at": [f"{d:%Y-%m-%d}" for d in days]},
        [10 * d.month + d.weekday() for d in days],
    )
    assert run(model.to_sql(), table)["prediction"] == expected
    assert model.predict(table)["prediction"].to_pylist() == expected


def test_a_dates_part_is_a_reason_in_words():
    model = save_blend(without=[AT])
    reasons = model.predict("new.csv", reasons=1)["reason_1"].to_pylist()
    assert reasons[5:] == ["weekday of at = Saturday"] * 3
    assert "weekday of at" in model.importance
    assert "at" not in model.importance


@pytest.mark.parametrize(
    ("days", "scale", "parts"),
    [
        (500, "datetime", ["weekday", "month", "hour"]),
        (500, "date", ["weekday", "month"]),
        (30, "datetime", ["weekday", "hour"]),
        (59, "datetime", ["weekday"]),  # every row is at midnight
        (1, "datetime", []),
        (500, "number", []),
    ],
)
def test_a_date_offers_the_parts_that_vary_and_come_round_again(days, scale, parts):
    schema, data = training_rows(days, scale)
    wider, added = with_calendar(schema, data)
    assert [feature.name for feature in wider.features[3:]] == [f"{part} of at" for part in parts]
    for ours, again in zip(added.columns, with_calendar_like(wider, data).columns, strict=True):
        np.testing.assert_equal(vars(ours), vars(again))


def test_a_missing_date_has_no_parts():
    dates = NumberColumn("at", np.array([np.nan, 0]))
    for part in ("weekday", "month", "hour"):
        assert part_of(dates, part).missing.tolist() == [True, False]


def test_show_gives_the_linear_part_as_points(gdcli):
    save_blend(least=0.0)
    lines = [" ".join(line.split()) for line in gdcli("show", "model.json").stdout.splitlines()]
    assert lines[1] == "Model a linear part and 1 tree of depth 2 on 6 columns"
    assert {"x rising from 0 to 10 4.0000", "x missing -1.0000", "shop is a 2.0000"} <= set(lines)
    assert "weekday of at = Saturday → 16.0000 (1 row)" in lines
    assert "which is never put below 0." in " ".join(lines)
    leaves = gdcli("show", "model.json", "--format", "csv").stdout.splitlines()
    assert {"0,x rising from 0 to 10,4.0,", "0,month of at is February,1.5,"} <= set(leaves)


def test_a_picture_of_the_points_has_the_slope():
    [panel] = save_blend(depth=0).animation().picture(["x"]).panels
    line = panel.moment(0)[0]
    assert np.interp([-1, 0, 5, 10, 11], line.x, line.y) == pytest.approx([0, 0, 2, 4, 4])


@pytest.mark.parametrize(
    ("key", "place", "damage", "words"),
    [
        ("linear", 0, {"low": 11}, "'low'"),
        ("linear", 0, {"rise": [1, 2]}, "'linear'"),
        ("linear", 0, {"rise": [1e308]}, "out of range"),
        ("linear", 1, {"feature": "z"}, "'feature'"),
        ("features", WEEKDAY, {"position": 1}, "'part'"),
        ("features", WEEKDAY, {"part": "hour"}, "'part'"),
        ("drivers", 0, {"class": 0}, "'class'"),
    ],
)
def test_damage_is_refused(gdcli, write, key, place, damage, words):
    save_blend()
    document = json.loads(Path("model.json").read_text())
    document[key][place] |= damage
    assert words in gdcli.refusal("show", write(json.dumps(document), "model.json"), code=1)
