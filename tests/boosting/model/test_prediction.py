import json
from pathlib import Path

import numpy as np
import pytest

import gdcli as library
from gdcli.boosting.model import Calibration
from gdcli.errors import GdcliWarning, UsageError
from gdcli.predict import predicted
from gdcli.trees import tree
from tests.models import CLASSES, KINDS, NAMES, save_random_model, scores_by_the_book

LOANS = "id,x,y\n" + "".join(f"k{x},{x},{y}\n" for x, y in enumerate("nnnnynyyyy"))


def column(rows, name):
    return np.array([float(row[name]) for row in rows])


@pytest.mark.parametrize("target", ["species", "sex", "island"])
def test_predict_reproduces_the_training_error(gdcli, predict, target):
    flags = ("--target", target, "--rounds", 7, "--save", "model.json")
    reported = gdcli.json("boost", "samples/penguins.csv", *flags)["result"]["train_error"]
    rows = [row for row in predict("model.json", "samples/penguins.csv") if row[target] != "NA"]
    assert sum(row[target] != row["prediction"] for row in rows) / len(rows) == reported > 0


@pytest.mark.parametrize("kind", KINDS)
def test_predictions_and_points_follow_from_the_model_file(predict, kind):
    classes = KINDS[kind][0]
    scores = scores_by_the_book(save_random_model(*KINDS[kind], calibration=Calibration(0.6)))
    rows = predict("model.json", "rows.csv", "--why", *["--probabilities"] * bool(classes))
    points = [column(rows, name) for name in rows[0] if "points" in name]
    assert column(rows, "score") == pytest.approx(scores.max(axis=1), abs=1e-12)
    assert sum(points) == pytest.approx(scores.max(axis=1), abs=1e-12)
    if not classes:
        assert column(rows, "prediction") == pytest.approx(scores[:, 0], abs=1e-12)
        assert "probability" not in rows[0]
        return
    powers = np.exp(0.6 * (np.hstack([0 * scores, scores]) if classes == 2 else scores))
    shares = powers / powers.sum(axis=1, keepdims=True)
    assert [row["prediction"] for row in rows] == [CLASSES[c] for c in shares.argmax(axis=1)]
    assert column(rows, "probability") == pytest.approx(shares.max(axis=1))
    for name, expected in zip(CLASSES, shares.T, strict=False):
        assert column(rows, f"probability_{name}") == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["many-class trees", "regression trees"])
def test_the_compiled_loops_give_the_same_bits(monkeypatch, kind):
    compiled = pytest.importorskip("gdcli.trees.compiled.walks")
    save_random_model(*KINDS[kind], rows=150)
    files = [Path("model.json").read_bytes()]
    expected = library.load("model.json").predict("rows.csv", why=True)
    monkeypatch.setattr(tree, "STEPS_WORTH_COMPILING", 0)
    monkeypatch.delattr(tree.TreeSum, "_walk")
    save_random_model(*KINDS[kind], rows=150)
    assert [Path("model.json").read_bytes()] == files
    assert library.load("model.json").predict("rows.csv", why=True) == expected
    assert len(compiled.add_points.signatures) == 1  # each would be compiled on its own


def with_rounds(rounds, write):
    """The saved model, with other rounds that ask about the same columns."""
    document = json.loads(Path("model.json").read_text())
    for profile in document["profile"]:
        profile.update(rows=[], means=[])
    return write(json.dumps(document | {"rounds": rounds}), "changed.json")


@pytest.mark.parametrize("flags", [(), ("--cutoff", 0.5)])
def test_a_score_of_0_predicts_the_positive_class(predict, model_of, write, flags):
    model_of("x,y\n1,a\n9,b\n")
    stump = {"feature": "x", "threshold": 5, "category": None, "missing": "above"}
    votes = ((0.1, 1), (0.2, 1), (0.3, -1))  # in floats, their sum is not quite 0
    model = with_rounds([stump | {"alpha": a, "polarity": p} for a, p in votes], write)
    rows = predict(model, write("x\n1\n9\n"), "--why", *flags)
    assert -1e-15 < float(rows[0]["score"]) < 0
    assert [row["prediction"] for row in rows] == ["b", "b"]


def test_a_trees_points_go_to_the_columns_on_the_rows_path(predict, write):
    save_random_model(0, 3)
    nodes = {"nodes": [0, 1, 2, -1, 3, -1, -1, -1, -1], "splits": [0, 0, "red", "red"]}
    leaves = {"leaves": [8, -4, 0, 2, 6], "rows": [1, 3, 1, 1, 2]}
    model = with_rounds([{"alpha": 0.5, "missing": "bbbb"} | nodes | leaves], write)
    [row] = predict(model, write('size,"a""b; --",it\'s,select\n-1,1,red,red\n'), "--why")
    # The mean output is 10/8 at the root, then 22/4, then 14/3, and 6 in the leaf.
    expected = [7.25 + 10 / 16, (22 / 4 - 10 / 8) / 2, (14 / 3 - 22 / 4) / 2, 0, (6 - 14 / 3) / 2]
    assert [float(cell) for name, cell in row.items() if "points" in name] == pytest.approx(
        expected
    )


def test_a_cutoff_moves_the_class_and_not_the_probabilities(predict):
    save_random_model(2, 0, cutoff=0.9)
    remembered, given = (predict("model.json", "rows.csv", *f) for f in ((), ("--cutoff", 0.1)))
    positive = column(remembered, "probability_y'es")
    assert ((positive > 0.1) & (positive < 0.5)).any()
    assert ((positive > 0.5) & (positive < 0.9)).any()
    for rows, cutoff in ((remembered, 0.9), (given, 0.1)):
        assert [row["prediction"] for row in rows] == [CLASSES[int(p >= cutoff)] for p in positive]
        own = np.where(positive >= cutoff, positive, 1 - positive)
        assert column(rows, "probability") == pytest.approx(own)


@pytest.mark.parametrize("kind", KINDS)
def test_reasons_are_the_strongest_pushes_away_from_the_average_row(predict, kind):
    save_random_model(*KINDS[kind], rounds=30)
    rows = predict("model.json", "rows.csv", "--why", "--reasons", 5)
    document = json.loads(Path("model.json").read_text())
    averages = {p["feature"]: p["average_points"] for p in document["profile"]}
    if "many" not in kind:
        for name in NAMES:
            assert averages[name] == pytest.approx([column(rows, f"points_{name}").mean()])
    for row in rows:
        vote = CLASSES.index(row["prediction"]) if "many" in kind else 0
        pushes = {name: float(row[f"points_{name}"]) - averages[name][vote] for name in NAMES}
        low = sum(pushes.values()) < 0 if "regression" in kind else row["prediction"] == "no"
        sign = -1 if low and "many" not in kind else 1
        strongest = sorted(
            (n for n in NAMES if sign * pushes[n] > 1e-9), key=lambda n: -sign * pushes[n]
        )
        texts = [f"{n} = {row[n]}" if row[n] else f"{n} is missing" for n in strongest]
        assert [row[f"reason_{n}"] for n in range(1, 6)] == [*texts, *[""] * 5][:5]


@pytest.mark.parametrize("count", [1, 7, 500])
@pytest.mark.parametrize("kind", ["stumps", "many-class trees", "regression trees"])
def test_top_rows_are_the_first_of_a_stable_sort(predict, monkeypatch, kind, count):
    save_random_model(*KINDS[kind], rounds=4)
    flags = ("model.json", "rows.csv", "--why")
    ranked = sorted(predict(*flags), key=lambda row: -float(row["score"]))
    monkeypatch.setattr(predicted, "NUMBERS_AT_ONCE", 100)
    assert predict(*flags, "--top", count) == ranked[:count]


def test_a_top_row_keeps_its_number_in_a_table(gdcli, model_of, write):
    flags = ("--top", 1, "--format", "table", "--columns", "id")
    assert gdcli("predict", model_of(LOANS), write("id,x\na,1\nb,9\n"), *flags).stdout.split() == [
        "Row",
        "id",
        "2",
        "b",
    ]


@pytest.mark.parametrize(
    ("lists", "output"),
    [
        (["id,y=prediction"], "id,y\nk,y\n"),
        (["Guess = PREDICTION", "ID"], "Guess,id\ny,k\n"),
        (["2,n=3"], "x,n\n9,2\n"),
        (["a,b", "new=a,b", "x=1"], '"a,b",new,x\n2,2,3\n'),
        (["old=input_prediction,x=1"], "old,x\nold,3\n"),
    ],
)
def test_columns_are_chosen_and_renamed(gdcli, model_of, write, lists, output):
    table = write('id,x,"a,b",1,prediction\nk,9,2,3,old\n')
    flags = [word for names in lists for word in ("--columns", names)]
    assert gdcli("predict", model_of(LOANS), table, *flags).stdout == output


def test_an_old_prediction_column_gives_way(gdcli, predict, model_of, write):
    flags = model_of("x,y\n1,a\n9,b\n"), write("x,prediction,input_prediction\n9,old,older\n")
    [row] = predict(*flags)
    assert list(row.items())[1:4] == [
        ("input_input_prediction", "old"),
        ("input_prediction", "older"),
        ("prediction", "b"),
    ]
    assert "'prediction' is written as 'input_input_prediction'" in gdcli("predict", *flags).stderr


@pytest.mark.parametrize(
    ("classes", "flags", "words"),
    [
        (2, ("--columns", "sise"), "Its columns are size"),
        (2, ("--columns", "reason_1"), "--reasons N adds"),
        (2, ("--columns", "prediction=Survived"), "The new name comes first"),
        (2, ("--columns", "size,size=prediction"), "twice"),
        (2, ("--interval", 0.9), "predicts a number"),
        (0, ("--interval", 0.9), "--auto or --cv"),
        (4, ("--cutoff", 0.2), "two classes"),
        (0, ("--cutoff", 0.2), "predicts classes"),
        (0, ("--probabilities",), "predicts classes"),
    ],
)
def test_options_that_do_not_suit_the_model_are_refused(gdcli, classes, flags, words):
    save_random_model(classes, 1)
    assert words in gdcli.refusal("predict", "model.json", "rows.csv", *flags, code=2)


def test_python_gets_the_added_columns(gdcli, model_of, write, capsys):
    model, table = library.load(model_of(LOANS)), write("id|x\na|1\nb|9\nc|?\n")
    rows = gdcli.json("predict", "model.json", table, "--reasons", 1)["predictions"]
    added = [{name: row[name] for name in list(row)[2:]} for row in rows]
    assert model.predict(table, reasons=1, delimiter="|").to_pylist() == added
    assert model.predict(write("x\n1\n9\n"), top=1).select([0, 1]).to_pylist() == [
        {"row": 1, "prediction": "y"}
    ]
    assert model.predict(write("x,k\n9,a\n"), columns="k,y=prediction").to_pydict() == {
        "k": ["a"],
        "y": ["y"],
    }
    assert model.to_dict() == gdcli.json("show", "model.json")
    with pytest.warns(GdcliWarning, match="empty in every row"):
        model.predict(write("x,k\n,1\n"))
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("options", [{}, {"top": 1}, {"reasons": 1, "why": True}])
def test_a_table_with_no_rows_gets_the_usual_columns(gdcli, model_of, write, options):
    model = library.load(model_of(LOANS))
    empty = model.predict({"x": []}, **options)
    assert (len(empty), empty.schema) == (0, model.predict({"x": [1]}, **options).schema)
    result = gdcli("predict", "model.json", write("x\n"))
    assert (result.stdout, result.stderr) == ("x,prediction,probability,probability_y\n", "")


@pytest.mark.parametrize("options", [{"top": 0}, {"cutoff": 1}, {"reasons": "3"}, {"topp": 1}])
def test_python_callers_options_are_checked(model_of, options):
    with pytest.raises(UsageError, match=next(iter(options))):
        library.load(model_of(LOANS)).predict("train.csv", **options)
