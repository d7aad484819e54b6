"""Verdicts on fits and on typed losses."""

import pickle
import warnings

import numpy as np
import pytest

import gdcli as library

RANDOM = np.random.default_rng(0)
U, NOISE = RANDOM.standard_normal((2, 40))
T = np.linspace(0.1, 5, 40)
TABLE = {
    "u": U,
    "t": T,
    "noise": NOISE,
    "y": 2 * U + 3 + NOISE,
    "line": 2 * T + 1,
    "decay": 3 * np.exp(-T) + 1 + NOISE / 20,
    "mixed": (U + NOISE > 0) * 1.0,
    "coin": (NOISE > 0) * 1.0,
    "split": (U > 0) * 1.0,
    "other": (U <= 0) * 1.0,
    "partly": ((U > 0) | (NOISE > 0)) * 1.0,
}


def fit(expression, **options):
    return library.descend(expression, data=TABLE, **options)


@pytest.mark.parametrize(
    "loss",
    [
        "mean(max(0.9(y-a*u-c), -0.1(y-a*u-c)))",
        "sum(abs(y-c))",
        "mean((a*u+b*t-y)^2) + 50(abs(a)+abs(b))",
        "mean(max(0, 1-sign(u)*(a*u+c)))",
        "mean(abs(a*exp(-b*t)+c-decay))",
        "mean((a*u+b*u-y)^2)",
    ],
)
def test_corners_and_valleys_of_a_loss_are_minima(loss):
    assert fit(loss, optimizer="newton").verdict == "minimum"


@pytest.mark.parametrize(
    "loss",
    [
        "mean(((a+b)*u-y)^2) + a/1000",
        "mean(abs(a*u-y)) + exp(-b)",
        "sign(u) = tanh(a*u+c)",
    ],
)
def test_a_loss_that_falls_on_has_no_minimum(loss):
    run = fit(loss, optimizer="newton", epochs=100, x0=1)
    assert run.verdict in ("limit", "stalled", "unbounded")
    assert "the minimum" not in run.message.lower()


@pytest.mark.parametrize(("errors", "verdict"), [(0.09, "minimum"), (0.11, "stalled")])
def test_a_fit_is_near_within_a_tenth_of_a_standard_error(errors, verdict):
    (m, b), covariance = np.polyfit(U, TABLE["y"], 1, cov=True)
    start = {"m": m, "b": b + errors * covariance[1, 1] ** 0.5}
    assert fit("y = m*u + b", x0=start, lr=1e-12, tol=1e-9).verdict == verdict


@pytest.mark.parametrize(("unexplained", "verdict"), [(0.9e-4, "minimum"), (1.1e-4, "stalled")])
def test_a_perfect_fit_is_near_by_r_squared(unexplained, verdict):
    start = {"m": 2, "b": 1 + (unexplained * TABLE["line"].var()) ** 0.5}
    assert fit("line = m*t + b", x0=start, lr=1e-12, tol=1e-9).verdict == verdict


def test_a_narrow_valley_that_bends_has_a_minimum():
    x = np.linspace(7.4, 12.3, 150)
    y = -2500 * (46 + x) ** (-1 / 0.93) + 0.002 * np.random.default_rng(0).standard_normal(150)
    run = library.descend("y = a*(b+x)^(-1/c)", data={"x": x, "y": y}, x0=[-2500, 46, 0.93])
    assert run.verdict == "minimum"


@pytest.mark.parametrize(
    ("equation", "names", "words"),
    [
        ("y = a*b*u + c", ["a", "b"], "cannot tell a, b apart"),
        ("y = a*split + b*other + c + d*u", ["a", "b", "c"], "cannot tell a, b, c apart"),
        ("decay = a*exp(b-k*t) + c", ["a", "b"], "cannot tell a, b apart"),
        ("y = a*u + b*split*other", ["b"], "cannot determine b"),
    ],
)
def test_undetermined_parameters_are_named(equation, names, words):
    run = fit(equation)
    assert (run.verdict, run.to_dict()["result"]["undetermined"]) == ("minimum", names)
    assert words in run.message


@pytest.mark.parametrize(
    ("equation", "loss", "is_empty"),
    [
        ("noise = a*t + b", "squared", True),
        ("y = a*u + b", "squared", False),
        ("coin = sigmoid(a*t + b)", "log", True),
        ("mixed = sigmoid(a*u + b)", "log", False),
    ],
)
def test_a_fit_that_explains_nothing_says_so(equation, loss, is_empty):
    run = fit(equation, loss=loss)
    assert (run.verdict, "next to nothing" in run.message) == ("minimum", is_empty)


@pytest.mark.parametrize(
    ("equation", "loss"),
    [
        ("split = sigmoid(a*u + b)", "log"),
        ("partly = sigmoid(a*split + b)", "log"),
        ("split = sigmoid(a*u + b)", "squared"),
    ],
)
def test_separable_classes_have_no_minimum(equation, loss):
    run = fit(equation, loss=loss, epochs=50, x0=1)
    assert run.verdict in ("limit", "stalled")
    assert "the loss has no minimum" in run.message


@pytest.mark.parametrize("line", ["x^4", "x^2+2xy+y^2+x", "exp(x^2)"])
def test_a_verdict_raises_no_warning_and_survives_pickling(line):
    with np.errstate(all="warn"), warnings.catch_warnings(action="error"):
        run = library.descend(line, x0=3, lr=0.02)
        assert pickle.loads(pickle.dumps(run)).to_dict() == run.to_dict()


@pytest.mark.parametrize(("equation", "helps"), [("y = a*x + b", True), ("y = a*x", False)])
def test_standardizing_is_suggested_where_it_leaves_the_model_the_same(equation, helps):
    table = {"x": 2000 + 500 * U, "y": TABLE["y"]}
    assert ("--standardize" in library.descend(equation, data=table, lr=0.1).message) == helps
    assert library.descend(equation, data=table, lr=0.1, standardize=True).verdict == "minimum"


def test_advice_on_mini_batches_holds_when_it_is_followed(gdcli, write):
    data = write("x,y\n1,0\n2,0\n3,1\n4,0\n5,1\n")
    fit = "descend", "y=sigmoid(a*x+b)", "--data", data, "--loss", "log", "--x0", 3, "--batch", 2
    message = gdcli.json(*fit, "--lr", 1e-5, exits=(3,))["result"]["message"]
    flags, _, promise = message.partition("Try ")[2].partition(", which ")
    result = gdcli.json(*fit, *flags.split())["result"]
    assert promise == f"reaches a {result['verdict']} in {result['epochs']} epochs."


LASSO = "mean((y-b-w1*x1-w2*x2)^2)/2 + 0.5*(|w1|+|w2|)"
FIVE_ROWS = {"x1": [1, 2, 3, 4, 5], "x2": [2, 1, 4, 3, 6], "y": [3, 5, 7, 9, 10]}


@pytest.mark.parametrize("optimizer", ["newton", "coordinate", "gd", "bfgs"])
def test_a_lasso_is_shown_its_minimum_with_exact_zeros(optimizer):
    """With w2 at 0, w1 is (cov(x1, y) - 0.5) / var(x1) = (3.6 - 0.5) / 2."""
    run = library.descend(LASSO, data=FIVE_ROWS, optimizer=optimizer)
    assert "minimum at b = 2.15, w1 = 1.55, w2 = 0, where" in run.message
    assert run.has_answer == (optimizer in ("newton", "coordinate"))
    assert run.point["w2"] == 0


def test_a_tiny_parameter_beside_a_corner_is_kept():
    run = library.descend("mean(abs(w*x - y))", data={"x": [1e14, 2e14, 4e14], "y": [2.1, 3.9, 8]})
    assert run.point["w"] == pytest.approx(2e-14, rel=1e-4, abs=0)


def test_a_network_on_a_plateau_is_not_told_that_its_classes_are_separable():
    network = "y = sigmoid(v1*tanh(w11*x1+w12*x2+b1) + v2*tanh(w21*x1+w22*x2+b2) + c)"
    xor = {"x1": [0, 0, 1, 1], "x2": [0, 1, 0, 1], "y": [0, 1, 1, 0]}
    run = library.descend(network, data=xor, loss="log", lr=0.5, epochs=2000, x0="random", seed=2)
    assert run.value == pytest.approx(np.log(2), abs=1e-3)
    assert "apart perfectly" not in run.message
