import csv
import io
import json
import math
import random
from pathlib import Path

import pytest

from tests.support import ROOT

FIXTURES = ROOT / "tests" / "fixtures"


@pytest.fixture
def predict(gdcli):
    def predict(model, path, *flags):
        return list(csv.DictReader(io.StringIO(gdcli("predict", model, path, *flags).stdout)))

    return predict


@pytest.fixture
def model_of(gdcli, write):
    def model_of(text, *flags):
        gdcli("boost", write(text, "train.csv"), "--save", "model.json", *flags)
        return "model.json"

    return model_of


@pytest.mark.parametrize("name", ["two-classes", "three-classes"])
def test_version_1_models_always_predict_the_same(predict, name):
    """Never regenerate these files: they stand for models that users have saved."""
    with (FIXTURES / f"{name}-v1.csv").open(encoding="utf-8") as stream:
        expected = list(csv.DictReader(stream))
    rows = predict(FIXTURES / f"{name}-v1.json", FIXTURES / "orders.csv")
    assert [row["prediction"] for row in rows] == [row["prediction"] for row in expected]
    assert [float(row["probability"]) for row in rows] == pytest.approx(
        [float(row["probability"]) for row in expected]
    )


@pytest.mark.parametrize("target", ["species", "sex", "island"])
def test_predict_reproduces_the_training_error(gdcli, predict, target):
    flags = ("--target", target, "--rounds", 7, "--save", "model.json")
    reported = gdcli.json("boost", "samples/penguins.csv", *flags)["result"]["train_error"]
    rows = [row for row in predict("model.json", "samples/penguins.csv") if row[target] != "NA"]
    assert sum(row[target] != row["prediction"] for row in rows) / len(rows) == reported > 0


@pytest.mark.parametrize("target", ["species", "sex"])
def test_the_scorecard_and_the_reasons_sum_to_the_score_of_the_stumps(gdcli, predict, target):
    gdcli("boost", "samples/penguins.csv", "--target", target, "--save", "model.json")
    model, card = (
        json.loads(Path("model.json").read_text()),
        gdcli.json("show", "model.json")["scorecard"],
    )

    def vote(stump, row, index):
        cell = row.get(stump["feature"], "NA")
        if cell == "NA":
            above = stump["missing"] == "above"
        else:
            above = (
                cell == stump["category"]
                if stump["threshold"] is None
                else float(cell) >= stump["threshold"]
            )
        return (1 if above else -1) * (stump["polarity"] or stump["votes"][index])

    def applies(line, row):
        cell = row.get(line["feature"])
        if line["kind"] in ("base", "missing") or cell == "NA":
            return line["kind"] == ("missing" if cell == "NA" else "base")
        if line["kind"] == "range":
            return (line["low"] or -math.inf) <= float(cell) < (line["high"] or math.inf)
        listed = [other["category"] for other in card if other["feature"] == line["feature"]]
        return cell == line["category"] or (line["kind"] == "other" and cell not in listed)

    for row in predict("model.json", "samples/penguins.csv", "--why"):
        index, score = model["classes"].index(row["prediction"]), float(row["score"])
        points = [line["points"] for line in card if applies(line, row)]
        assert sum(float(cell) for name, cell in row.items() if "points" in name) == pytest.approx(
            score, abs=1e-12
        )
        assert sum(s["alpha"] * vote(s, row, index) for s in model["rounds"]) == pytest.approx(
            score, abs=1e-12
        )
        assert sum(p if target == "sex" else p[index] for p in points) == pytest.approx(
            score, abs=1e-12
        )
        if target == "sex":
            assert float(row["probability"]) == pytest.approx(1 / (1 + math.exp(-2 * abs(score))))


@pytest.mark.parametrize(
    ("train", "flags", "new", "labels"),
    [
        ("u,v,y\n1,9,a\n9,1,b\n", (), "V,note,U\n9,hi,1\n,,\n1,,9\n", "abb"),
        ("u,v,y\n1,9,a\n9,1,b\n", (), "u\n1\n\n9\n", "abb"),
        ("x1,x2,y\n1,9,a\n9,1,b\n", (), "9,1\n1,9\n", "ba"),
        ("u;y\n1,5;a\n9,5;b\n", (), "u\n2,5\n8,5\n", "ab"),
        ("c,y\nred,a\nred,a\nblue,b\n", (), "c,n\nBLUE,1\ngreen,1\n", "ba"),
        ("c,y\n007,b\n7,a\n", ("--text", "c"), "c,n\n7,1\n007,1\n", "ab"),
        ("a,1,5\na,2,6\nb,8,5\nb,9,6\n", ("--target", 1), "1,9\n9,1\n", "ab"),
        ("a,1,5\na,2,6\nb,8,5\nb,9,6\n", ("--target", 1), "b,1,\n", "a"),
        ("red,x,a\nred,x,a\nblue,x,b\nblue,x,b\n", (), "blue,x\n", "b"),
        ("n;y\n900;a\n1.200,5;b\n", (), "n;k\n1.300;1\n", "b"),
        ("k;n;y\n2,5;950;a\n2,5;1.200;b\n", ("--drop", "k"), "n\n1.200\n800\n", "ba"),
        ("n;y\nRp950;a\nRp20.000;b\n", (), "n\n25.000\n", "b"),
        ("1,2,a\n2,3,a\n5,6,b\n", (), ",\n6,7\n", "ab"),
        ("c,y\n-A,a\n+B,b\n+B,b\n", (), "c,n\n'-A,1\n'+B,1\n", "ab"),
        ("d,y\n13/01/2024,a\n15/03/2024,b\n", (), "d,k\n01/04/2024,1\n2024-01-04,1\n", "ba"),
        ("x,y\n-1,b\n1,a\n2,a\n9,b\n", ("--missing", -1), "x,k\n-1,1\n0,1\n", "ba"),
    ],
)
def test_new_rows_are_read_as_training_read_its_own(
    predict, model_of, write, train, flags, new, labels
):
    assert (
        "".join(row["prediction"] for row in predict(model_of(train, *flags), write(new))) == labels
    )


@pytest.mark.parametrize(
    ("train", "new", "words"),
    [
        ("height,v,y\n1,9,a\n9,1,b\n", "v,w\n9,1\n", "lacks height"),
        ("label,x1,x2\n0,1,9\n1,9,9\n", "0,1,9\n1,9,9\n", "needs a header"),
        ("x1,x2,y\n1,9,a\n9,1,b\n", "7,1,9,0\n8,9,1,0\n", "needs a header"),
        ("v,x1,y\n5,1,a\n5,9,b\n", ",v,y\n0,5,a\n1,5,b\n", "lacks x1"),
        ("1,9,5,a\n9,1,5,b\n", "1,9\n", "has 2 columns, but the training file had 4"),
        ("x,y\n1,a\n9,b\n", "x,k\n1,1\nten,1\n", "line 3, column 'x': 'ten'"),
        ("n;y\n900;a\n1.200,5;b\n", "n,k\n1.300,1\n", "--decimal"),
        ("n;y\n900;a\n1.200,5;b\n", "n;k\n1.300;0.5\n", "--decimal"),
        ("x,y\n10%,a\n90%,b\n", "x,k\n0.9,1\n", "unit (%)"),
        ("x,y\n0.1,a\n0.9,b\n", "x,k\n10%,1\n", "unit (none)"),
    ],
)
def test_rows_that_do_not_fit_the_model_are_refused(gdcli, model_of, write, train, new, words):
    assert words in gdcli.refusal("predict", model_of(train), write(new), code=1)


def test_an_old_prediction_column_gives_way(predict, model_of, write):
    (row,) = predict(model_of("x,y\n1,a\n9,b\n"), write("x,prediction\n9,old\n"))
    assert (row["input_prediction"], row["prediction"]) == ("old", "b")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('{"format_version": 1, "rou', "damaged"),
        ('{"format_version": 999}', "999"),
        ("[" * 99_999, "damaged"),
    ],
    ids=["cut short", "newer", "nested"],
)
def test_unusable_models_are_refused(gdcli, write, content, words):
    assert words in gdcli.refusal("show", write(content, "model.json"), code=1)


def test_any_damage_to_a_model_gives_a_result_or_a_refusal(gdcli, write):
    rng, text = random.Random(0), (FIXTURES / "three-classes-v1.json").read_text("utf-8")
    codes = set()
    for _ in range(150):
        document = node = json.loads(text)
        while isinstance(node, dict | list) and node and (node is document or rng.random() < 0.8):
            parent, key = (
                node,
                rng.choice(list(node) if isinstance(node, dict) else range(len(node))),
            )
            node = parent[key]
        parent[key] = rng.choice([None, 0, -1, 10**400, math.nan, "", "x", "\ud800", [], {}, True])
        path = write(json.dumps(document), "model.json")
        codes.add(gdcli("predict", path, FIXTURES / "orders.csv", exits=(0, 1)).exit_code)
        gdcli("show", path, exits=(0, 1))
    assert codes == {0, 1}
