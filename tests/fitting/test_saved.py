import csv
import json
import math
import pickle
from pathlib import Path

import numpy as np
import pytest

from gdcli import descend, load
from gdcli.errors import DataError, GdcliWarning
from gdcli.fitting.quality import t_multiplier

LINE = ("y = m*x + b", "--data", "samples/points.csv")
T_95_10 = 2.228138851986


@pytest.fixture
def saved(gdcli):
    def saved(*arguments):
        gdcli("descend", *arguments, "--save", "fit.json")
        return "fit.json"

    return saved


def column(result, name="prediction"):
    cells = (row[name] for row in csv.DictReader(result.stdout.splitlines()))
    return [float(cell) if cell else None for cell in cells]


@pytest.mark.parametrize(
    ("level", "freedom", "t"),
    [
        (0.95, 10, T_95_10),
        (0.5, 1, 1),
        (0.999999, 1, math.tan(0.999999 * math.pi / 2)),
        (0.8, 2, 0.8 * math.sqrt(2 / (1 - 0.8**2))),
        (0.95, 10**14, 1.959963984540),
        (1e-9, 1, 1e-9 * math.pi / 2),
    ],
)
def test_students_t(level, freedom, t):
    assert t_multiplier(level, freedom) == pytest.approx(t, rel=1e-9, abs=0)


def test_a_lines_interval_is_the_textbooks(gdcli, saved, write):
    x, y = np.loadtxt("samples/points.csv", delimiter=",", skiprows=1).T
    line, new = np.poly1d(np.polyfit(x, y, 1)), np.array([3, 10])
    s = math.sqrt(((y - line(x)) ** 2).sum() / 10)
    margin = T_95_10 * s * np.sqrt(1 + 1 / 12 + (new - x.mean()) ** 2 / (12 * x.var()))
    result = gdcli("predict", saved(*LINE), write("x\n3\n10\n"), "--interval", 0.95)
    assert column(result) == pytest.approx(line(new))
    assert column(result, "lower") == pytest.approx(line(new) - margin)
    assert column(result, "upper") == pytest.approx(line(new) + margin)
    assert "column 'x' has 1 cell outside the range" in result.stderr


@pytest.mark.parametrize(
    ("right", "options"),
    [
        ("a*x^3 + b*x^2 + c*x + d", {}),
        ("a*x^3 + b*x^2 + c*x + d", {"standardize": True}),
        ("a*(x - mean(x))^3 + b*(x - mean(x))^2 + c*x + d", {}),
    ],
)
@pytest.mark.filterwarnings("ignore:The fit.s residuals")
def test_the_interval_does_not_depend_on_how_the_curve_is_written(right, options):
    x = np.arange(2000, 2020.0)
    table = {"x": x, "y": np.sin(x / 3) + np.random.default_rng(0).normal(0, 0.1, 20)}
    plain = descend("y = a*(x-2010)^3 + b*(x-2010)^2 + c*(x-2010) + d", data=table)
    descend(f"y = {right}", data=table, **options).save("fit.json")
    new = {"x": [2000, 2003.5]}
    expected = plain.predict(new, interval=0.9).to_pydict()
    for name, values in load("fit.json").predict(new, interval=0.9).to_pydict().items():
        assert values == pytest.approx(expected[name], abs=1e-5)


def test_parameters_that_trade_off_give_the_interval_of_their_product():
    plain, doubled = (descend(f"y = {m}*x + b", data="samples/points.csv") for m in ("m", "m*k"))
    with pytest.warns(GdcliWarning, match="could not pin down k, m"):
        upper = doubled.predict({"x": [2]}, interval=0.95)["upper"].to_pylist()
    assert upper == pytest.approx(plain.predict({"x": [2]}, interval=0.95)["upper"].to_pylist())


def test_a_function_on_the_left_is_what_is_predicted(gdcli, saved, write):
    fit = saved("ln(y) = a + b*x", "--data", write("x,y\n0,1\n1,10\n2,100\n"))
    result = gdcli("predict", fit, write("x\n1.5\n"))
    assert column(result) == pytest.approx([1.5 * math.log(10)])
    assert "the value of ln(y), not of y" in result.stderr


def test_dates_count_in_days_as_they_did(gdcli, saved, write):
    table = "day,sold\n2024-01-01,5\n2024-01-03,9\n2024-01-11,25\n"
    fit = saved("sold = a + b*day", "--data", write(table), "--standardize")
    result = gdcli("predict", fit, write("day\n2024-01-01\n2024-01-06\n2024-01-11\n"))
    assert (column(result), result.stderr) == (pytest.approx([5, 15, 25]), "")
    assert "2024-01-01  2024-01-11" in gdcli("show", fit).stdout


def test_yes_and_no_are_one_and_zero_in_new_rows_too(gdcli, saved, write):
    fit = saved("y = a + b*member", "--data", write("member,y\nyes,5\nno,2\n,9\nyes,7\n"))
    assert column(gdcli("predict", fit, write("member\nno\nTrue\n"))) == pytest.approx([2, 6])


def test_a_row_without_a_value_gets_empty_cells(gdcli, saved, write):
    fit = saved("y = a*ln(x) + b", "--data", "samples/points.csv")
    result = gdcli("predict", fit, write("id,x\n1,1\n2,\n3,0\n4,-1\n"), "--interval", 0.5)
    for name in ("prediction", "lower", "upper"):
        assert [cell is None for cell in column(result, name)] == [False, True, True, True]


def test_top_and_columns(gdcli, saved, write):
    new = write("id,x\na,1\nb,5\nc,\nd,3\n")
    result = gdcli("predict", saved(*LINE), new, "--top", 2, "--columns", "id,guess=prediction")
    assert [line.partition(",")[0] for line in result.stdout.splitlines()] == ["id", "b", "d"]
    assert column(result, "guess") == pytest.approx([11.190, 7.201], abs=1e-3)


def test_awkward_names_come_back(saved, write):
    table = write("out [kg],pi,xy\n3,1,0\n5,1,1\n9,2,1\n13,3,1\n")
    fit = load(saved("`out [kg]` = e*pi + `sin`*xy + mu", "--data", table))
    assert fit.parameters == pytest.approx({"e": 4, "sin": 2, "mu": -1})
    assert fit.predict(table)["prediction"].to_pylist() == pytest.approx([3, 5, 9, 13])


def test_show_and_python_agree_with_the_run(gdcli, saved):
    run, shown = descend(LINE[0], data=LINE[2]), gdcli.json("show", saved(*LINE))
    assert shown == run.fit.to_dict() == pickle.loads(pickle.dumps(load("fit.json"))).to_dict()
    assert {row["parameter"]: row["value"] for row in shown["parameters"]} == run.point
    assert load("fit.json").standard_errors == run.standard_errors
    assert (shown["equation"], shown["rows"], shown["rmse"]) == (LINE[0], 12, run.rmse)
    assert shown["covariance"][0][1] == pytest.approx(-3.25 * run.standard_errors["m"] ** 2)
    assert (
        gdcli("show", "fit.json", "--format", "csv").stdout.splitlines()[2].startswith("m,1.9944")
    )


def test_a_failed_run_saves_nothing_and_keeps_the_old_file(gdcli, write):
    result = gdcli("descend", *LINE, "--lr", 5, "--save", write("old", "fit.json"), exits=(3,))
    assert "fit.json was not written" in result.stderr
    assert Path("fit.json").read_text() == "old"


@pytest.mark.parametrize(
    "arguments",
    [("x^2",), ("mean((m*x - y)^2)", *LINE[1:]), ("y^p = m*x", *LINE[1:])],
    ids=["function", "loss", "parameters on both sides"],
)
def test_what_cannot_be_saved_is_refused_before_the_run(gdcli, arguments):
    assert "--save needs" in gdcli.refusal("descend", *arguments, "--save", "fit.json", code=2)


def test_save_does_not_write_over_the_data(gdcli):
    assert "write over" in gdcli.refusal("descend", *LINE, "--save", LINE[2], code=2)


@pytest.mark.parametrize(
    ("arguments", "option", "words"),
    [
        (LINE, "--why", "boosted model"),
        ((*LINE, "--lr", 0.01, "--epochs", 2), "--interval=0.9", "reached its minimum"),
        (("y = m*x + b", "--data", "two.csv"), "--interval=0.9", "more rows"),
        (
            ("passed = sigmoid(w*hours + b)", "--data", "samples/exam.csv", "--loss", "log"),
            "--interval=0.9",
            "0 or 1",
        ),
    ],
)
def test_options_that_a_fit_cannot_honour(gdcli, saved, write, arguments, option, words):
    write("x,y\n1,2\n2,5\n", "two.csv")
    assert words in gdcli.refusal("predict", saved(*arguments), arguments[2], option, code=2)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("right", "__import__('os').remove('fit.json')"),
        ("right", "m*x + c"),
        ("right", "mean(x)*m + b"),
        ("right", "(" * 200 + "x" + ")" * 200),
        ("left", "x"),
        ("loss", "cubic"),
        ("parameters", []),
        ("parameters.0.name", "m"),
        ("parameters.0.name", "x"),
        ("parameters.0.value", math.inf),
        ("parameters.0.covariance_root", None),
        ("parameters.0.covariance_root", [1]),
        ("parameters.0.covariance_root", [1, "2"]),
        ("columns", []),
        ("columns.0.min", 99),
        ("columns.0.standardized", {"mean": 0, "sd": 0}),
        ("classes", ["a", "b"]),
        ("degrees_of_freedom", 0),
        ("degrees_of_freedom", 13),
        ("rows", 10**400),
        ("rmse", -1),
        ("accuracy", 7),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_damaged_file_is_refused(key, value):
    descend(LINE[0], data=LINE[2]).save("fit.json")
    document = holder = json.loads(Path("fit.json").read_text())
    *path, last = (int(part) if part.isdigit() else part for part in key.split("."))
    for part in path:
        holder = holder[part]
    holder[last] = value
    Path("fit.json").write_text(json.dumps(document))
    with pytest.raises(DataError, match="damaged"):
        load("fit.json")
    assert Path("fit.json").exists()
