import re
from itertools import pairwise

import pytest

from gdcli.descent.optimizers.fixed_rate import OPTIMIZERS

ROSENBROCK = ("descend", "(1-x)^2+100(y-x^2)^2", "--x0", "-1.2,1")


@pytest.mark.parametrize(
    ("optimizer", "rate", "x", "y"),
    [  # PyTorch 2.13 in float64, after 50 steps
        ("momentum", 0.0002, -0.8899058402629939, 0.8281169026695874),
        ("nesterov", 0.0002, -0.943680904295932, 0.8985992793905252),
        ("adagrad", 0.1, -1.0324556778006626, 1.0722238032038849),
        ("rmsprop", 0.001, -1.0992887671405664, 1.1016228960012748),
        ("adam", 0.05, -0.9985842631407017, 1.0010263411605043),
    ],
)
def test_follows_pytorch(gdcli, optimizer, rate, x, y):
    flags = ("--optimizer", optimizer, "--lr", rate, "--epochs", 50, "--tol", 0)
    point = gdcli.json(*ROSENBROCK, *flags)["result"]["point"]
    assert point == pytest.approx({"x": x, "y": y}, abs=1e-12)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_each_default_rate_solves_the_articles_function(gdcli, optimizer, dtype):
    result = gdcli.json("descend", "x^2+x-6", "--optimizer", optimizer, "--dtype", dtype)["result"]
    assert result["verdict"] == "minimum"
    assert result["point"]["x"] == pytest.approx(-0.5, abs=3e-3 if dtype == "float32" else 1e-4)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_climbing_mirrors_descent(gdcli, optimizer):
    down = gdcli.json("descend", "x^2-4x", "--optimizer", optimizer)
    up = gdcli.json("descend", "-(x^2-4x)", "--optimizer", optimizer, "--maximize")
    assert [(e["next"], -e["value"], -e["gradient"]["x"]) for e in up["epochs"]] == [
        (e["next"], e["value"], e["gradient"]["x"]) for e in down["epochs"]
    ]
    assert (up["result"]["verdict"], up["derivatives"]["x"]) == ("maximum", "-2*x + 4")


@pytest.mark.parametrize("optimizer", ["gd", "newton"])
def test_self_tuning_methods_only_go_downhill(gdcli, optimizer):
    epochs = gdcli.json(*ROSENBROCK, "--optimizer", optimizer, exits=(0, 3))["epochs"]
    assert all(b["value"] <= a["value"] for a, b in pairwise(epochs))


@pytest.mark.parametrize("optimizer", ["gd", "newton"])
@pytest.mark.parametrize(
    ("expression", "start", "lowest"),
    [
        ("-x(20-2x)^2", 1, 10 / 3),
        ("x+1/x", 3, 1),
        ("x+1/x", 5, 1),
        ("x+1/x", 100, 1),
        ("cos(x)", 1.6, 3.14159),
        ("x*ln(x)", 3, 0.36788),
        ("(x^2-1)/(x-1)+x^2", 3, -0.5),
    ],
)
def test_stays_in_its_valley(gdcli, optimizer, expression, start, lowest):
    result = gdcli.json("descend", expression, "--x0", start, "--optimizer", optimizer)["result"]
    assert result["point"]["x"] == pytest.approx(lowest, abs=1e-3)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("climb", [(), ("--maximize",)])
def test_every_line_of_the_working_adds_up(gdcli, optimizer, climb):
    expression = "-(x^4+x)" if climb else "x^4+x"
    flags = ("--optimizer", optimizer, "--explain", "--precision", 12, "--epochs", 3, *climb)
    report = gdcli("descend", expression, *flags, exits=(0, 3)).stdout
    sums = re.findall(r"^  (?:[mvd]|[mv]_hat|x\d) = (.*[×/+].*) = (\S+)$", report, re.MULTILINE)
    assert len(sums) >= 3
    for formula, result in sums:
        for paper, python in (("×", "*"), ("²", "**2"), ("^", "**"), ("√", "sqrt")):
            formula = formula.replace(paper, python)
        assert eval(formula, {"sqrt": lambda v: v**0.5}) == pytest.approx(float(result), abs=1e-8)
