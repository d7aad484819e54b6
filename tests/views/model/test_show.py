import csv
import io
import json
import math
from pathlib import Path

import numpy as np
import pytest

import gdcli as library
from gdcli.boosting.model import Calibration
from tests.models import FIXTURES, KINDS, save_random_model, scores_by_the_book

PLANS = "plan,left\n" + "".join(
    f"{plan},{label}\n"
    for plan, labels in {"Monthly": "yyyn", "One year": "nny", "Two year": "nnnn", "": "n"}.items()
    for label in labels
)


def words(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def applies(line, cell, scorecard):
    if line["kind"] in ("base", "missing") or cell is None:
        return line["kind"] == "base" or (line["kind"] == "missing" and cell is None)
    if line["kind"] == "range":
        return (line["low"] or -math.inf) <= cell < (line["high"] or math.inf)
    listed = [other["category"] for other in scorecard if other["feature"] == line["feature"]]
    return cell == line["category"] or (line["kind"] == "other" and cell not in listed)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "stumps" in kind])
def test_the_scorecards_lines_sum_to_the_score_and_count_their_rows(gdcli, kind):
    table = save_random_model(*KINDS[kind], rounds=30)
    scores, scorecard = scores_by_the_book(table), gdcli.json("show", "model.json")["scorecard"]
    sums = np.zeros_like(scores)
    for line in scorecard:
        taken = np.array([applies(line, c, scorecard) for c in table[line["feature"] or "size"]])
        sums[taken] += line["points"]
        assert line["rows"] == (taken.sum() if line["feature"] else None)
    assert sums == pytest.approx(scores, abs=1e-12)


def test_a_manager_sees_each_lines_rows_and_share_and_the_other_values(gdcli, model_of):
    model = model_of(PLANS, "--rounds", 1)
    assert words(gdcli("show", model).stdout)[3:7] == [
        "Column when points rows share y",
        "plan is Monthly 0.8047 4 0.7500",
        "plan any other value (Two year, One year) -0.8047 7 0.1429",
        "plan missing -0.8047 1 0.0000",
    ]
    other = gdcli.json("show", model)["scorecard"][1]
    assert (other["share"], other["other_values"]) == (1 / 7, ["Two year", "One year"])
    other = list(csv.DictReader(io.StringIO(gdcli("show", model, "--format", "csv").stdout)))[1]
    assert list(other.items())[-3:] == [
        ("rows", "7"),
        ("share_y", str(1 / 7)),
        ("other_values", "Two year, One year"),
    ]


def test_a_format_1_scorecard_has_no_rows_to_show(gdcli):
    assert words(gdcli("show", FIXTURES / "two-classes-v1.json").stdout)[3] == "Column when points"


def test_the_scorecard_says_which_sum_the_cutoff_is(gdcli):
    save_random_model(2, 0, calibration=Calibration(0.5), cutoff=0.2)
    assert "A sum of -2.7726 or more means y'es" in " ".join(
        words(gdcli("show", "model.json").stdout)
    )


def test_trees_are_indented_rules_below_the_importances(gdcli, write):
    save_random_model(0, 3)
    document = json.loads(Path("model.json").read_text())
    nodes = {"nodes": [0, -1, 2, -1, -1], "splits": [0.5, "red"], "missing": "ba"}
    document["rounds"].insert(0, nodes | {"alpha": 0.1, "leaves": [1, 2, 3], "rows": [1, 20, 30]})
    lines = gdcli("show", write(json.dumps(document), "model.json")).stdout.splitlines()
    first = lines.index("Tree 1, rate 0.1000")
    assert words(lines[3]) == ["Column importance"]
    assert "Start from 7.2500." in " ".join(lines[:first])
    assert lines[first + 1 : first + 5] == [
        "  size < 0.5 or missing → 1.0000 (1 row)",
        "  size >= 0.5",
        "    it's = red or missing → 3.0000 (30 rows)",
        "    it's != red → 2.0000 (20 rows)",
    ]
    leaves = gdcli("show", "model.json", "--format", "csv").stdout.splitlines()
    assert leaves[1:5] == [
        "0,always,7.25,51",
        "1,(size < 0.5 or missing),0.1,1",
        f"1,size >= 0.5 and (it's = red or missing),{0.1 * 3},30",
        "1,size >= 0.5 and it's != red,0.2,20",
    ]


def test_a_leaf_names_the_classes_that_it_votes_for(gdcli, write):
    save_random_model(4, 3)
    document = json.loads(Path("model.json").read_text())
    nodes = {"nodes": [1, -1, -1], "splits": [None], "missing": "a", "rows": [2, 3]}
    document["rounds"].append(nodes | {"alpha": 1, "leaves": ["----", "+-+-"]})
    assert gdcli("show", write(json.dumps(document), "model.json"), "--all").stdout.splitlines()[
        -2:
    ] == [
        '  a"b; -- is missing → no, maybe (3 rows)',
        '  a"b; -- is not missing → no class (2 rows)',
    ]


@pytest.mark.parametrize("flags", [(), ("--format", "markdown")])
def test_a_long_model_is_cut_short_unless_all_is_asked_for(gdcli, flags):
    save_random_model(0, 4, rounds=200)
    short, whole = (gdcli("show", "model.json", *flags, *more).stdout for more in ((), ["--all"]))
    assert len(short.splitlines()) < 130
    assert whole.count("Tree ") == 200
    assert f"shows the {200 - short.count('Tree ')} other trees." in short
    assert str(library.load("model.json")) + "\n" == gdcli("show", "model.json").stdout


def test_a_leaf_of_two_classes_names_the_one_that_it_predicts(gdcli, model_of):
    corner = [f"{u},{v},{'in' if u > 2 and v > 1 else 'out'}\n" for u in range(5) for v in range(4)]
    lines = words(gdcli("show", model_of("u,v,y\n" + "".join(corner), "--depth", 2)).stdout)
    assert lines[:2] == ["Target y: in, out", "Model 1 tree of depth 2 on 2 columns"]
    assert lines[-4:] == [
        "u < 2.5 → out (12 rows)",
        "u >= 2.5",
        "v < 1.5 → out (4 rows)",
        "v >= 1.5 → in (4 rows)",
    ]


def test_python_draws_the_commands_picture(gdcli, model_of):
    gdcli("show", model_of(PLANS), "--save-plot", "a.png", "--title", "Plans")
    library.load("model.json").save_plot("b.png", title="Plans")
    assert Path("a.png").read_bytes() == Path("b.png").read_bytes()
