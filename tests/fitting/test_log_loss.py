import numpy as np
import pytest

from gdcli import descend
from gdcli.errors import GdcliWarning

# The table of Wikipedia's "Logistic regression", whose figures are those tested here.
EXAM = {
    "hours": np.array([2, 3, 4, 5, 6, 7, 7, 8, 9, 10, 11, 12, 13, 14, 16, 17, 18, 19, 20, 22]) / 4,
    "passed": [0, 0, 0, 0, 0, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 1, 1, 1, 1, 1],
}


@pytest.mark.parametrize("right", ["sigmoid(w*hours + b)", "1/(1 + e^(-(w*hours + b)))"])
def test_logistic_regression(right):
    run = descend(f"passed = {right}", data=EXAM, loss="log")
    assert run.epochs[0].point == {"b": 0, "w": 0}
    assert run.epochs[0].value == pytest.approx(np.log(2))
    assert run.point == pytest.approx({"b": -4.0777, "w": 1.5046}, abs=1e-4)
    assert run.standard_errors == pytest.approx({"b": 1.7610, "w": 0.6287}, abs=1e-4)
    assert run.accuracy == run.to_dict()["result"]["accuracy"] == 0.8
    assert "16 of 20 rows (80.0%)" in str(run)


@pytest.mark.parametrize("words", [("no", "Yes"), (False, True)])
def test_words_for_true_and_false_count_as_one_and_zero(words):
    table = EXAM | {"passed": [words[passed] for passed in EXAM["passed"]]}
    with pytest.warns(GdcliWarning, match="(?i)(yes|true) as 1"):
        run = descend("passed = sigmoid(w*hours + b)", data=table, loss="log")
    assert run.predict(table)["prediction"][0].as_py() == pytest.approx(0.0347, abs=1e-4)


def test_another_way_to_write_it_finds_its_start():
    table = EXAM | {"hours": EXAM["hours"] * 3600 + 1e6}
    point = descend("passed = sigmoid((hours - m)/s)", data=table, loss="log").point
    assert point == pytest.approx({"m": 1e6 + 3600 * 4.0777 / 1.5046, "s": 3600 / 1.5046}, rel=1e-4)


def test_rows_that_are_certain_and_right_cost_nothing():
    table = {"dose": [0, 0, 1, 1, 1, 1, 500], "hit": [0, 0, 1, 0, 0, 0, 1]}
    run = descend("hit = 1 - exp(-k*dose)", data=table, loss="log")
    assert run.verdict == "minimum"
    assert run.point["k"] == pytest.approx(np.log(4 / 3))


def test_classes_that_a_line_separates_have_no_best_fit():
    table = {"x": [1, 2, 3, 4], "y": [0, 0, 1, 1]}
    assert not descend("y = sigmoid(w*x + b)", data=table, loss="log").has_answer


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (("y = sigmoid(w*x + b)", "--data", "samples/points.csv"), 1, "line 2: y is 2.3"),
        (("mean((w*x - y)^2)", "--data", "samples/points.csv"), 2, "needs an equation"),
        (("x^2",), 2, "needs an equation"),
        (("c*passed = sigmoid(w*hours)", "--data", "samples/exam.csv"), 2, "no parameter"),
    ],
)
def test_refusals(gdcli, arguments, code, words):
    assert words in gdcli.refusal("descend", *arguments, "--loss", "log", code=code)


def test_a_forgotten_sigmoid_is_pointed_out(gdcli):
    flags = ("--data", "samples/exam.csv", "--loss", "log")
    assert "sigmoid(" in gdcli("descend", "passed = w*hours + b", *flags, exits=(3,)).stderr
