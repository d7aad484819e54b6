"""--save-predictions."""

import csv
from pathlib import Path

import pytest
from sklearn import metrics

from tests.support import shell

SEX = ("boost", "samples/penguins.csv", "--target", "sex", "--rounds", 5)


def saved(name="unseen.csv"):
    return list(csv.DictReader(Path(name).read_text().splitlines()))


@pytest.mark.parametrize("unseen", [("--holdout", 0.3), ("--cv", 3, "--cutoff", 0.3)])
def test_the_rows_give_the_reports_figures(gdcli, unseen):
    result = gdcli.json(*SEX, *unseen, "--save-predictions", "unseen.csv")["result"]
    rows = saved()
    actual, chances = [r["sex"] for r in rows], [float(r["probability_male"]) for r in rows]
    confusion = metrics.confusion_matrix(actual, [row["prediction"] for row in rows])
    assert confusion.tolist() == result["confusion"]
    assert metrics.log_loss(actual, chances) == pytest.approx(result["log_loss"])
    assert metrics.roc_auc_score(actual, chances) == pytest.approx(result["auc"])
    assert {row.get("fold") for row in rows} == ({"1", "2", "3"} if "--cv" in unseen else {None})


def test_a_test_files_rows_are_as_predict_writes_them(gdcli, write):
    test = write('note,x1,x2,y,prediction\n"=1+1",1,6,1,old\n"a, b",4,7,-1,old\n', "test.csv")
    words = ("--test", test, "--save", "m.json", "--save-predictions", "unseen.csv")
    gdcli("boost", "samples/data.csv", *words)
    assert Path("unseen.csv").read_text() == gdcli("predict", "m.json", test).stdout


def test_rows_of_a_pipe_are_found_past_those_that_were_left_out(write):
    write("Report\n\nx,y\n1,1\n\n2,\n3,1\n7,5.5\n8,5.5\nTotal,13\n")
    words = "--task regression --cv 4 --rounds 1 --save-predictions unseen.csv"
    assert shell(f"cat table.csv | gdcli boost {words}").returncode == 0
    assert [(row["x"], float(row["prediction"])) for row in saved()] == [
        ("1", 1),
        ("3", 1),
        ("7", 5.5),
        ("8", 5.5),
    ]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--save-predictions", "unseen.csv"), "--holdout or --cv"),
        (("--cv", 2, "--save-predictions", "samples/penguins.csv"), "write over an input"),
        (("--cv", 2, "--save", "out", "--save-predictions", "out"), "the same file"),
    ],
)
def test_refusals(gdcli, flags, words):
    assert words in gdcli.refusal(*SEX, *flags, code=2)


def test_csv_is_not_saved_under_a_workbooks_name(gdcli):
    args = ("boost", "samples/data.csv", "--cv", 2, "--save-predictions", "unseen.xlsx")
    assert "Name it unseen.csv" in gdcli.refusal(*args, code=2)


def test_a_targets_range_is_rounded(gdcli, write):
    path = write("x,y\n1,-2.3250307746388343\n2,0.5\n3,1.3664634705496859\n")
    assert "from -2.325 to 1.3665\n" in gdcli("boost", path).stdout
