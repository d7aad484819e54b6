import re
import shlex
from itertools import cycle

import pytest

CASES = {
    "minimum": [
        "x^4+1",
        "x^4-4x^3+6x^2-4x+1 --x0 3",
        "(x-y)^2 --x0 1,0 --lr 0.1",
        "(x*y-1)^2 --x0 2,3",
        "(x+10y)^2+5(z-w)^2+(y-2z)^4+10(x-w)^4 --optimizer newton --x0 1,3,-1,0",
        "abs(x-2)+abs(y+1.3)",
        "10abs(x-y)+(x+y)^2/100 --x0 3,1 --optimizer newton",
        "max(0,x)",
        "max(0,x+5)+1 --x0 -100",
        "max(0,5-x)^2+1 --x0 100",
        "abs(x-10)+abs(x-90) --x0 50",
        "(x-y)^2+1 --x0 300,500",
        "x/y+y/x --x0 20,30",
        "x^2+0y --x0 1,1000",
        "sqrt(x^2+y^2) --x0 1,2",
        "-sin(x)/x",
        "(x-0.3)^2+1e12",
        "(x-1e8)^2",
        "1e-20(x-3)^2",
        "x^2 --tol 0 --lr 0.15",
        "x^2 --lr 0.01 --optimizer momentum",
        "sqrt((x-2)^2)",
        "sqrt(abs(x))+sqrt(abs(y)) --x0 0",
        "x^2*y^2 --x0 -1,2 --lr 0.1",
        "x^2*y --x0 0,1",
        "x^20+1",
        "x^2+0.2x*y+0.01y^2",
        "x^4-4x^3+6x^2-4x+1 --x0 3 --dtype float32",
        "abs(x-30)+exp(-x^2) --optimizer newton",
        "ln(x^2+1e-40)",
    ],
    "maximum": [
        "cos(x) --x0 0",
        "-x^4 --x0 0",
        "-abs(x) --x0 0",
        "x^2*y --x0 0,-1",
        "cos(x) --x0 0.5 --optimizer newton --lr 1",
        "-x^4 --optimizer newton --lr 1",
    ],
    "saddle": [
        "x^2-y^2 --x0 1,0 --lr 0.1",
        "x^3 --x0 0",
        "x^2-y^4 --x0 1,0",
        "x*y*z --x0 0",
        "x^2+y^9 --x0 1,0",
        "abs(x-0.3y)+(x+y)^5 --x0 0",
        "x^2-y^2 --optimizer newton --lr 1",
        "x^3 --x0 -1 --optimizer newton --lr 1",
        "(y-x^2)(y-2x^2) --x0 0",
    ],
    "stalled": [
        "x^2+x-6 --lr 1e-5",
        "-exp(-x^2) --x0 5 --lr 0.1",
        "exp(-x^2) --x0 30",
        "tanh(x) --x0 -400",
        "x^2+exp(-y) --x0 1,40 --lr 0.1",
        "min(x^2,1) --x0 5",
        "10abs(x-y)+(x+y)^2/100 --x0 3,1",
        "sqrt(x)",
        "x-x+3",
        "abs(x)+sign(-x)",
        "min(abs(x),1)+y^2 --x0 5",
        "(x-y)^2+1e-100y",
        "(x-y)^2+exp(-x-y) --x0 500",
        "x^2 --lr 0.1/t^2",
        "x^2 --lr 0.03-0.01t --epochs 3",
        "x^3-3x --x0 0 --optimizer newton --lr 1",
        "2abs(x-y)+abs(x+y-8) --optimizer coordinate",
        "sqrt(abs(y-x^2))+0.1x --x0 1,2",
        "mean(ln(1+exp(-sign(x-3.2)(a*x+c)))) --data samples/points.csv",
    ],
    "diverged": [
        "x^2+x-6 --lr 1.1",
        "x^2 --lr 1.001",
        "x+1/x --x0 3 --lr 2.5",
        "x^2 --lr 1.1 --epochs 1",
        "x^4-3x^3+2 --x0 6 --lr 0.1",
        "x^3-3x --x0 2 --lr 1",
        "100x^2+y^2 --x0 0.001,10 --lr 0.011 --epochs 35",
        "x^2 --lr 5 --optimizer momentum",
        "x^2 --lr 5/t --epochs 3",
        "cbrt(x)^4 --optimizer newton --lr 1 --epochs 3",
        "sqrt(1+x^2) --x0 2 --optimizer newton --lr 1",
        "x^2+10y^2 --optimizer bfgs --lr 3",
        "-x^2 --maximize --lr 1.5",
        "y=m*x+b --data samples/points.csv --lr 0.1",
    ],
    "cycle": [
        "x^2+x-6 --lr 1",
        "abs(x) --lr 0.3 --epochs 10",
        "sin(x) --lr 3",
        "x^4/4-x^2+2x --x0 0 --optimizer newton --lr 1",
        "sqrt(1+x^2) --lr 3",
    ],
    "unbounded": [
        "x",
        "x+y^2 --lr 0.1",
        "x^2+2xy+y^2+x",
        "(x-y)^2+1e-40y",
        "x^2-y^2 --lr exact",
        "-x^2 --lr 0.1 --epochs 5",
        "x^3 --x0 -1",
        "-ln(x) --lr 0.1",
        "-abs(x) --lr 0.1",
        "x^2-y^2 --optimizer newton",
        "x^2 --maximize",
        "-1/x^2",
        "1/x --x0 -1",
        "tan(x)",
        "-sqrt(x)",
        "ln(x^2/(1+cosh(x)^2)) --x0 3",
        "ln(x^2/(1+cosh(x)^2)) --lr 1",
    ],
    "undefined": [
        "x-ln(x) --x0 3 --lr 5",
        "1/x --x0 0",
        "sqrt(x) --x0 0",
        "abs(cbrt(x)+0.2) --x0 0",
        "x+9^9^9^9",
    ],
    "limit": [
        "x^2 --x0 1000 --lr 0.0001",
        "x^2 --lr 0.999",
        "cos(x) --x0 0.5 --optimizer newton --lr 0.001",
        "exp(-x)",
    ],
}


TAILS = [
    "1/x",
    "1/ln(x)",
    "-x/(1+x)",
    "(x+1)/(x-1)",
    "-x^2/(1+x^2)",
    "x/(1+x^2)",
    "x/(1+x^2)-3",
    "abs(x)/(1+x^2)",
    "-abs(x)/(1+abs(x))",
    "-tanh(abs(x))",
    "-(1+1/x)^x",
    "1/(x^2+y^2)",
    "y^2-x/(1+x)",
    "-(x+y)/(1+x+y)",
]
METHODS = ["", "--lr 0.1", "--optimizer newton", "--dtype float32"]


def result_of(gdcli, line, *more):
    return gdcli.json("descend", *shlex.split(line), *more, exits=(0, 3))["result"]


@pytest.mark.parametrize(("verdict", "line"), [(v, line) for v in CASES for line in CASES[v]])
def test_verdict_and_exit_code(gdcli, verdict, line):
    exits = (0,) if verdict == "minimum" else (3,)
    assert gdcli.json("descend", *shlex.split(line), exits=exits)["result"]["verdict"] == verdict


@pytest.mark.parametrize(("tail", "flags"), list(zip(TAILS, cycle(METHODS))))
def test_an_asymptote_is_no_landmark_and_no_endless_fall(gdcli, tail, flags):
    result = result_of(gdcli, f"{tail} --x0 3 {flags}")
    assert result["verdict"] in ("limit", "stalled")
    assert not re.search("ahead|without limit", result["message"])


@pytest.mark.parametrize(
    "line",
    [
        *CASES["diverged"],
        *CASES["cycle"],
        "x^4 --x0 3 --lr 0.5",
        "x^2+x-6 --lr 1e-5",
        "x-ln(x) --x0 3 --lr 5",
        "x^2 --x0 1000 --lr 0.0001",
        "x^2 --lr 0.03-0.01t --epochs 3",
        "x^3-3x --x0 0 --optimizer newton --lr 1",
        "(1-x)^2+100(y-x^2)^2 --x0 -1.2,1 --lr 0.01",
    ],
)
def test_each_suggestion_does_what_it_says(gdcli, line):
    failed = result_of(gdcli, line)
    cure, epochs = re.search(r"Try (--.*?), which reaches \D*([\d,]*)", failed["message"]).groups()
    for option in re.findall(r"--\S+", cure):
        line = re.sub(rf" {option} \S+", "", line)
    cured = result_of(gdcli, f"{line} {cure}")
    assert cured["verdict"] == ("maximum" if "--maximize" in line else "minimum")
    assert epochs in ("", f"{cured['epochs']:,}")
    if failed["verdict"] in ("diverged", "cycle") and failed["suggested_lr"]:
        assert failed["suggested_lr"] < failed["lr"]


def test_a_lucky_leap_over_a_pole_is_not_suggested(gdcli):
    result = result_of(gdcli, "(2x^2+6x)/(x-5) --lr 0.01")
    assert result["suggested_lr"] is None
    assert "falls without limit" in result["message"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("ln(x) --x0 -1", "ln(x) needs ln of -1"),
        ("x^(1/3) --x0 -8", "cbrt"),
        ("sqrt(x) --x0 0", "The derivative has no real value"),
        ("x^4 --x0 0", "inconclusive"),
        ("x^2+x-6 --lr 1e-5", "1.5 short of the minimum at x = -0.5"),
        ("x^3 --lr 0.1", "The saddle point ahead is at x = 0"),
        ("0.1x^2+2y^2 --x0 -5,-2 --lr 0.4 --epochs 20", "at x = 0, y = 0, where f = 0."),
        ("x^20+1", "at x = 0, where f = 1."),
        ("abs(x-1e-12)", "at x = 1e-12, where f = 0."),
        ("(x-1/3)^2+(x+y-1/3)^2", "at x = 0.3333, y = 0, where f = 0."),
        ("-abs(x-1)+5 --maximize", "global maximum at x = 1, where f = 5."),
        ("x^3-3x --x0 2 --lr 1", "thrown past the minimum at x = 1, where f = -2,"),
        ("cos(x) --x0 0.5 --optimizer newton --lr 1 --epochs 1", "The maximum ahead is at x = 0"),
        ("x^2 --lr 0.03-0.01t", "reaches 0 at t = 3. The run is still 0.9408 short"),
        ("x^2 --lr 5/t --epochs 3", "The rates of 5/t are too large"),
        ("ln(x)", "falls without limit"),
        ("y=a*ln(x-b) --data samples/points.csv --x0 1", "line 2 of samples/points.csv"),
    ],
)
def test_the_message_names_the_cause(gdcli, line, words):
    assert words in result_of(gdcli, line)["message"]


def test_epochs_that_were_asked_for_are_an_answer(gdcli):
    result = gdcli.json("descend", "x+1/x", "--x0", 5, "--lr", 0.1, "--epochs", 3)["result"]
    assert result["verdict"] == "limit"


def test_a_minimum_is_no_answer_when_climbing(gdcli):
    diagnosis = gdcli("descend", "x^2", "--x0", 0, "--maximize", exits=(3,))
    assert "Result: minimum" in diagnosis.stdout
    assert "gradient is zero at the start" in diagnosis.stderr


def test_a_start_that_is_stationary_up_to_rounding_gets_a_notice(gdcli):
    assert "gradient is zero at the start" in gdcli("descend", "cos(x)", "--x0", "pi").stderr
    assert "gradient is zero" not in gdcli("descend", "1e20+(x-2)^2", "--x0", 7).stderr


def test_growth_runs_to_the_last_epoch_while_it_is_finite(gdcli):
    flags = ("descend", "x^2", "--x0", 10, "--lr", 1.1)
    assert gdcli.json(*flags, "--epochs", 10, exits=(3,))["result"]["point"]["x"] == pytest.approx(
        61.917364
    )
    document = gdcli.json(*flags, "--epochs", 9999, exits=(3,))
    assert document["result"]["point"] == document["epochs"][-1]["point"]
    assert document["result"]["value"] > 1e307


@pytest.mark.parametrize(
    ("line", "label"),
    [
        ("x^2 --lr 0.1 --epochs 2", "done"),
        ("x^2 --lr 0.001", "out of epochs"),
        ("x^2 --lr 1", "bouncing"),
    ],
)
def test_reports_use_plain_words(gdcli, line, label):
    assert f"Result: {label}. " in gdcli("descend", *line.split(), exits=(0, 3)).stdout


@pytest.mark.parametrize(("x0", "verdict"), [(0.0099, "minimum"), (0.0101, "stalled")])
def test_near_is_a_hundred_tolerances(gdcli, x0, verdict):
    assert result_of(gdcli, f"x^2 --lr 1e-9 --x0 {x0}")["verdict"] == verdict


@pytest.mark.parametrize(("x0", "verdict"), [(50.49, "minimum"), (50.52, "stalled")])
def test_near_is_at_most_a_hundredth_of_the_size(gdcli, x0, verdict):
    assert result_of(gdcli, f"(x-50)^2 --lr 1e-9 --tol 0.1 --x0 {x0}")["verdict"] == verdict


def test_a_minimum_is_in_sight_from_rounding_dust_beside_a_corner(gdcli):
    result = result_of(gdcli, "abs(x)+abs(y) --x0 1,2 --lr exact --epochs 8")
    assert "still 1 short of the minimum at x = 0, y = 0" in result["message"]


def test_dust_is_printed_as_0_where_the_function_has_a_hole(gdcli):
    assert "at x = 0, where f = 1." in result_of(gdcli, "sin(x)/x --maximize")["message"]
