from itertools import pairwise

import pytest

from gdcli.descent.methods import Method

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
@pytest.mark.parametrize("optimizer", Method)
def test_each_default_rate_solves_the_articles_function(gdcli, optimizer, dtype):
    result = gdcli.json("descend", "x^2+x-6", "--optimizer", optimizer, "--dtype", dtype)["result"]
    assert result["verdict"] == "minimum"
    assert result["point"]["x"] == pytest.approx(-0.5, abs=3e-3 if dtype == "float32" else 1e-4)


@pytest.mark.parametrize("optimizer", Method)
def test_climbing_mirrors_descent(gdcli, optimizer):
    down = gdcli.json("descend", "x^2-4x", "--optimizer", optimizer)
    up = gdcli.json("descend", "-(x^2-4x)", "--optimizer", optimizer, "--maximize")
    assert [(e["next"], -e["value"], -e["gradient"]["x"]) for e in up["epochs"]] == [
        (e["next"], e["value"], e["gradient"]["x"]) for e in down["epochs"]
    ]
    assert (up["result"]["verdict"], up["derivatives"]["x"]) == ("maximum", "4 - 2*x")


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


def by_hand(optimizer, beta=0.0, beta2=0.0, eps=0.0):
    """Three steps on x² from 1, at the rate 0.1."""
    x, m, v = 1.0, 0.0, 0.0
    for t in (1, 2, 3):
        g = 2 * x
        m = beta * m + (1 - beta) * g if optimizer == "adam" else beta * m + g
        decay = beta2 if optimizer == "adam" else beta
        v = v + g * g if optimizer == "adagrad" else decay * v + (1 - decay) * g * g
        directions = {
            "momentum": m,
            "nesterov": g + beta * m,
            "adam": m / (1 - beta**t) / ((v / (1 - beta2**t)) ** 0.5 + eps),
        }
        x -= 0.1 * directions.get(optimizer, g / (v**0.5 + eps))
    return x


@pytest.mark.parametrize(
    ("optimizer", "constants"),
    [
        ("momentum", {"beta": 0.3}),
        ("nesterov", {"beta": 0.3}),
        ("adagrad", {"eps": 0.5}),
        ("rmsprop", {"beta": 0.3, "eps": 0.5}),
        ("adam", {"beta": 0.3, "beta2": 0.6, "eps": 0.5}),
    ],
)
def test_each_constant_reaches_the_step(gdcli, optimizer, constants):
    flags = [f"--{name}={value}" for name, value in constants.items()]
    run = gdcli.json("descend", "x^2", "--optimizer", optimizer, "--lr", 0.1, "--epochs", 3, *flags)
    assert run["result"]["point"]["x"] == pytest.approx(by_hand(optimizer, **constants), abs=1e-14)


def test_a_rate_scales_newtons_step(gdcli):
    run = gdcli.json("descend", "3x^2", "--optimizer", "newton", "--lr", 0.25, "--epochs", 2)
    assert [epoch["next"]["x"] for epoch in run["epochs"]] == pytest.approx([0.75, 0.5625])


def test_a_pass_over_the_batches_is_redone_until_the_loss_falls(gdcli):
    flags = ("--data", "samples/points.csv", "--batch", 2, "--epochs", 15)
    epochs = gdcli.json("descend", "y = m*x + b", *flags, exits=(0, 3))["epochs"]
    assert all(b["value"] <= a["value"] for a, b in pairwise(epochs))
    assert any(b["rate"] < a["rate"] for a, b in pairwise(epochs))
