"""`gdcli.descend`."""

import dataclasses
import pickle
from pathlib import Path

import numpy as np
import pytest

from gdcli import descend, load
from gdcli.errors import ExpressionError, GdcliWarning, UsageError

POINTS = "samples/points.csv"


def test_the_articles_run(capsys):
    run = descend("x^2+x-6", x0=1, lr=0.15)
    assert (run.verdict, run.has_answer, len(run.epochs)) == ("minimum", True, 25)
    assert (run.point["x"], run.value) == pytest.approx((-0.5, -6.25), abs=3e-4)
    assert run.epochs[0] == (1, {"x": 1}, -4, {"x": 3}, {"x": 0.55}, pytest.approx(0.45), 0.15)
    assert run.epochs[-1].next == run.point
    assert [epoch.epoch for epoch in run.epochs[1:6:2]] == [2, 4, 6]
    assert capsys.readouterr() == ("", "")


WIDE = "+".join(f"(x{n}-{n})^2" for n in range(12))


@pytest.mark.parametrize(
    ("expression", "keywords", "flags"),
    [
        ("x^2+x-6", {"lr": 0.15, "tol": 0.01}, "--lr 0.15 --tol 0.01"),
        ("x^2+y^2", {"x0": np.array([2, 3]), "epochs": 4}, "--x0 2,3 --epochs 4"),
        ("x^2+y^2", {"x0": {"y": "pi"}, "dtype": "float32"}, "--x0 y=pi --dtype float32"),
        ("x^2", {"x0": [[2], "random"], "seed": 3}, "--x0 2 --x0 random --seed 3"),
        ("-x^2", {"lr": iter([0.1, "auto"]), "maximize": True}, "--lr 0.1,auto --maximize"),
        (
            "x^4",
            {"optimizer": ["gd", "adam"], "beta": 0.5, "beta2": 0.6, "eps": 0.1, "epochs": 3},
            "--optimizer gd,adam --beta 0.5 --beta2 0.6 --eps 0.1 --epochs 3",
        ),
        ("y = m*x+b", {"data": POINTS}, f"--data {POINTS}"),
        (
            "y = m*x+b",
            {"data": POINTS, "batch": 5, "lr": 0.01, "epochs": 2, "header": True},
            f"--data {POINTS} --batch 5 --lr 0.01 --epochs 2 --header",
        ),
        (WIDE, {"lr": 0.4}, "--lr 0.4"),
        ("ln(x)", {"x0": -1}, "--x0 -1"),
    ],
)
def test_it_gives_what_the_command_prints(gdcli, expression, keywords, flags):
    run = descend(expression, **keywords, explain=True, precision=3)
    words = ("descend", expression, *flags.split(), "--precision", 3)
    exits = (0,) if run.has_answer else (3,)
    assert run.to_dict() == gdcli.json(*words, "--explain", exits=exits)
    assert f"{run}\n" == gdcli(*words, "--explain", exits=exits).stdout


def test_compared_runs_stand_alone():
    compared = descend("x^2+x-6", lr=[1.1, 0.15])
    assert {label: run.verdict for label, run in compared.runs.items()} == {
        "lr=1.1": "diverged",
        "lr=0.15": "minimum",
    }
    assert compared.point == compared.runs["lr=0.15"].point
    assert compared.runs["lr=1.1"].to_dict() == descend("x^2+x-6", lr=1.1).to_dict()


def test_a_table_may_be_a_mapping():
    fit = descend("y = m*x + b", data={"x": [1, 2, 3], "y": np.array([2.0, 5.0, 6.0])})
    assert fit.point == pytest.approx({"b": 1 / 3, "m": 2})


def test_it_writes_the_files_that_the_command_writes():
    fit = descend("y = m*x + b", data=POINTS, save="fit.json", save_plot="fit.svg")
    assert load("fit.json").parameters == fit.point
    assert "The fit" in Path("fit.svg").read_text("utf-8")


def test_a_fit_has_its_figures():
    fit = descend("y = m*x + b", data=POINTS)
    assert fit.standard_errors == pytest.approx({"b": 0.3101, "m": 0.0843}, abs=1e-4)
    assert (fit.rmse, fit.r_squared) == pytest.approx((0.459971, 0.982459), abs=1e-6)


@pytest.mark.parametrize(
    ("expression", "keywords"),
    [("x^4+x", {"optimizer": "adam,newton"}), ("y = a*x^b", {"data": POINTS})],
)
def test_a_result_is_frozen_and_can_be_pickled(expression, keywords):
    run = descend(expression, **keywords, explain=True)
    copy = pickle.loads(pickle.dumps(run))
    assert (copy.to_dict(), str(copy)) == (run.to_dict(), str(run))
    with pytest.raises(dataclasses.FrozenInstanceError):
        run.value = 0


@pytest.mark.parametrize(
    "keywords",
    [
        {"lr": -1},
        {"lr": "fast"},
        {"lr": True},
        {"x0": float("nan")},
        {"x0": [1, 2]},
        {"x0": 1j},
        {"optimizer": "adamm"},
        {"dtype": "float16"},
        {"epochs": 1.5},
        {"tol": "small"},
        {"precision": -1},
        {"explain_steps": 0},
        {"epoch": 3},
    ],
    ids=str,
)
def test_a_bad_keyword_is_named(keywords):
    with pytest.raises(UsageError, match=next(iter(keywords)).replace("_", "-")):
        descend("x^2", **keywords)


def test_a_bad_expression_gives_its_place():
    with pytest.raises(ExpressionError) as caught:
        descend("x^2+*x")
    assert caught.value.position == 4


def test_a_notice_is_a_warning():
    with pytest.warns(GdcliWarning, match="gradient is zero at the start"):
        descend("x^2", x0=0)


def test_a_start_in_a_pandas_series_goes_by_its_labels():
    pandas = pytest.importorskip("pandas")
    for start in (pandas.Series({"y": 5, "x": 2}), pandas.Series([2, 5])):
        assert descend("x^2+y^2", x0=start, epochs=1).epochs[0].point == {"x": 2, "y": 5}
