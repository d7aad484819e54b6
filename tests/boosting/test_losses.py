"""`--loss`, `--l2` and `--start`."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

import gdcli as package

DOSAGES = "dosage,effect\n10,-10\n20,7\n25,8\n35,-7\n"
FLAGS = ("--loss", "squared", "--depth", 2, "--lr", 0.3, "--start", 0.5, "--rounds", 1)


def table_for(loss, classes=2, rows=300):
    """Columns have few values, so that both libraries try the same splits."""
    random = np.random.default_rng(0)
    u, v = random.integers(0, 12, (2, rows)).astype(float)
    signal = np.sin(u) + u * v / 60
    y = {
        "squared": signal + random.standard_normal(rows),
        "poisson": random.poisson(np.exp(signal)).astype(float),
        "log": (signal + random.logistic(size=rows)).argsort().argsort() * classes // rows,
    }
    return {"u": u, "v": v, "y": y[loss]}


@pytest.mark.parametrize("l2", [0, 3])
@pytest.mark.parametrize("loss", ["squared", "log", "poisson"])
def test_predictions_are_those_of_scikit_learns_histogram_booster(loss, l2):
    table = table_for(loss)
    x = np.column_stack([table["u"], table["v"]])
    weights = np.random.default_rng(1).uniform(1, 2, len(x))
    options = {"loss": loss, "l2": l2, "depth": 2, "rounds": 8, "lr": 0.3, "weight": "w"}
    ours = package.boost(table | {"w": weights}, target="y", **options).model.predict(table)
    same = {"max_depth": 2, "max_iter": 8, "learning_rate": 0.3, "min_samples_leaf": 5}
    if loss == "log":
        peer = HistGradientBoostingClassifier(l2_regularization=l2, **same)
        found = ours["probability_1"]
        expected = peer.fit(x, table["y"], weights).predict_proba(x)[:, 1]
    else:
        name = {"squared": "squared_error"}.get(loss, loss)
        peer = HistGradientBoostingRegressor(loss=name, l2_regularization=l2, **same)
        found, expected = ours["prediction"], peer.fit(x, table["y"], weights).predict(x)
    assert found.to_numpy() == pytest.approx(expected, abs=1e-5)


def test_with_several_classes_each_leaf_holds_newtons_step_for_each():
    table = table_for("log", classes=3)
    trained = package.boost(table, loss="log", rounds=1, lr=0.5, l2=2, threads=1)
    y, stump = np.eye(3)[table["y"]], trained.rounds[0].learner.question(0)
    shares, above = y.mean(axis=0), table["uv"[stump.column]] >= stump.threshold
    scores = np.tile(np.log(shares), (len(y), 1))
    for side in (above, ~above):
        scores[side] += 0.5 * (y[side] - shares).sum(0) / (side.sum() * shares * (1 - shares) + 2)
    answers = trained.model.predict(table, probabilities=True)
    found = np.transpose([answers[f"probability_{name}"] for name in "012"])
    assert found == pytest.approx(np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True))


def test_the_working_has_the_similarities_and_gains_of_the_tutorials(gdcli, write):
    report = gdcli("boost", write(DOSAGES), *FLAGS, "--explain").stdout
    lines = [line.split() for line in report.splitlines() if line.startswith("dosage >=")]
    assert [[line[2], *line[-3:]] for line in lines[:5]] == [
        ["15", "14.0833", "110.2500", "120.3333"],
        ["22.5", "0.0000", "8.0000", "4.0000"],
        ["30", "56.2500", "4.0833", "56.3333"],
        ["22.5", "0.0000", "42.2500", "28.1667"],
        ["30", "56.2500", "98.0000", "140.1667"],
    ]


def test_a_penalty_shrinks_the_leaves(model_of, predict, write):
    rows = predict(model_of(DOSAGES, *FLAGS, "--l2", 1), write("dosage\n10\n20\n35\n"))
    expected = [0.5 + 0.3 * leaf for leaf in (-10.5 / 2, 14 / 3, -7.5 / 2)]
    assert [float(row["prediction"]) for row in rows] == pytest.approx(expected)


@pytest.mark.parametrize("depth", [1, 3])
@pytest.mark.parametrize(("loss", "classes"), [("log", 2), ("log", 3), ("poisson", 0)])
def test_a_saved_model_gives_the_same_answers_in_python_and_in_sql(loss, classes, depth):
    table = table_for(loss, classes)
    trained = package.boost(table, loss=loss, depth=depth, rounds=5, save="m.json")
    model, column = package.load("m.json"), "probability" if classes else "prediction"
    assert model.predict(table) == trained.model.predict(table)
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE data (u, v)")
        database.executemany(
            "INSERT INTO data VALUES (?, ?)", zip(table["u"], table["v"], strict=True)
        )
        database.row_factory = sqlite3.Row
        found = [row[column] for row in database.execute(model.to_sql())]
    assert found == pytest.approx(model.predict(table)[column].to_pylist())


def test_a_rare_large_count_does_not_send_the_prediction_astray():
    table = {"x": np.arange(100) // 99, "y": 1000.0 * (np.arange(100) // 99)}
    model = package.boost(table, loss="poisson", features="x").model
    assert model.predict({"x": [0, 1]})["prediction"].to_pylist() == pytest.approx(
        [0, 1000], abs=0.01
    )


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--l2 1", "Add --loss log"),
        ("--start 0.5", "Add --loss log"),
        ("--loss log --start 1", "between 0 and 1"),
        ("--loss log --fractions", "AdaBoost's weights"),
        ("--loss log --task regression", "is for classification"),
        ("--loss poisson", "has -1"),
        ("--loss squared --lr 2", "overshoots"),
    ],
)
def test_refusals(gdcli, flags, words):
    assert words in gdcli("boost", "samples/data.csv", *flags.split(), exits=(1, 2)).stderr


@pytest.mark.parametrize("flags", [("--cv", 3), ("--holdout", 0.5), ("--test", "table.csv")])
def test_a_huge_target_is_refused_wherever_its_row_falls(gdcli, write, flags):
    rows = "x,y\n1,1.5\n2,2.5\n3,0.5\n4,7.5\n5,3.5\n"
    huge = write(rows + "6,1e308\n")
    train = write(rows, "train.csv") if "--test" in flags else huge
    assert "beyond ±1e+290" in gdcli.refusal("boost", train, *flags, code=1)
