"""Each textbook method, against a few lines of its definition and against published figures."""

import shlex

import numpy as np
import pytest

from gdcli import descend
from gdcli.errors import DataError

CURVED, START = "x^4 + x*y + (1+y)^2 + exp(x/2)", [1.5, -0.5]


def f(p):
    x, y = p
    return x**4 + x * y + (1 + y) ** 2 + np.exp(x / 2)


def gradient(p):
    x, y = p
    return np.array([4 * x**3 + y + np.exp(x / 2) / 2, x + 2 * (1 + y)])


def hessian(p):
    return np.array([[12 * p[0] ** 2 + np.exp(p[0] / 2) / 4, 1], [1, 2]])


def exact(t, x, d):
    low = 0.0
    for stride in 10.0 ** -np.arange(2, 15):
        while gradient(x + (low + stride) * d) @ d < 0:
            low += stride
    return low


def backtrack(t, x, d):
    rate = 1.0
    while f(x + rate * d) > f(x) + 0.3 * rate * gradient(x) @ d:
        rate *= 0.8
    return rate


RATES = {
    "1/20": lambda t, x, d: 0.05,
    "0.1/sqrt(t+1)": lambda t, x, d: 0.1 / (t + 1) ** 0.5,
    "exact": exact,
    "backtrack": backtrack,
}


def textbook(method, rate, epochs):
    x, d, inverse = np.array(START), None, np.eye(2)
    for t in range(1, epochs + 1):
        g = gradient(x)
        if method == "coordinate":
            for axis in np.eye(2):
                d = -gradient(x) * axis
                x = x + rate(t, x, d) * d
            yield x
            continue
        if method == "cg" and d is not None:
            d = -g + (g @ g) / (g_last @ g_last) * d  # noqa: F821
        else:
            d = -np.linalg.solve(hessian(x), g) if method == "newton" else -inverse @ g
        s, g_last = rate(t, x, d) * d, g  # noqa: F841
        x = x + s
        if method == "bfgs":
            y = gradient(x) - g
            left = np.eye(2) - np.outer(s, y) / (y @ s)
            inverse = left @ inverse @ left.T + np.outer(s, s) / (y @ s)
        yield x


def path(run):
    return np.array([list(epoch.next.values()) for epoch in run.epochs])


@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize("method", ["gd", "newton", "cg", "bfgs", "coordinate"])
def test_follows_its_definition(method, rate):
    constants = {"armijo": 0.3, "shrink": 0.8} if rate == "backtrack" else {}
    options = {"x0": START, "optimizer": method, "lr": rate, "epochs": 4, "tol": 0, **constants}
    expected = np.array(list(textbook(method, RATES[rate], 4)))
    assert path(descend(CURVED, **options)) == pytest.approx(expected, abs=1e-9)
    assert path(descend(f"-({CURVED})", maximize=True, **options)) == pytest.approx(expected)


def test_boyds_backtracking():
    function = "exp(x1+3x2-0.1)+exp(x1-3x2-0.1)+exp(-x1-0.1)"
    run = descend(function, x0=[-1, 1], lr="backtrack", armijo=0.1, shrink=0.7, epochs=5)
    assert [epoch.rate for epoch in run.epochs] == pytest.approx(0.7 ** np.array([7, 4, 5, 4, 5]))


def test_nocedal_and_wrights_newton_with_the_default_backtracking():
    run = descend("100(y-x^2)^2+(1-x)^2", x0=[-1.2, 1], optimizer="newton", lr="backtrack")
    assert [epoch.rate for epoch in run.epochs[:4]] == [1, 0.125, 1, 1]
    assert run.point == pytest.approx({"x": 1, "y": 1})


def test_plain_newton_may_end_on_a_maximum():
    run = descend("cos(x)", x0=0.5, optimizer="newton", lr=1)
    assert (run.verdict, run.has_answer) == ("maximum", False)
    assert descend("cos(x)", x0=0.5, optimizer="newton").point == pytest.approx({"x": np.pi})


def test_plain_newton_on_a_fit_takes_the_true_hessian(write):
    # f = (a² - 4)², so f' = 4a³ - 16a and f'' = 12a² - 16. Gauss-Newton would have 8a².
    run = descend("y = a^2*x", data=write("x,y\n1,4\n1,4\n"), x0=3, optimizer="newton", lr=1)
    assert run.epochs[0].next["a"] == pytest.approx(3 - 60 / 92)


@pytest.mark.parametrize("method", ["cg", "bfgs"])
def test_a_quadratic_in_n_variables_takes_n_steps(method):
    bowl = "3x^2/2 + 2y^2 + 3z^2/2 + x*z + 2y*z - 3x - z"
    run = descend(bowl, x0=0, optimizer=method, epochs=3, tol=0)
    assert run.point == pytest.approx({"x": 1, "y": 0, "z": 0}, abs=1e-12)


def test_conjugate_gradients_restart_where_the_formula_leads_uphill():
    run = descend("x^2", optimizer="cg", lr=1.5, epochs=2)  # g = 2, then -4, and β = 4
    assert [epoch.next["x"] for epoch in run.epochs] == [-2, 4]
    assert "restarted" in str(run)


def test_bfgs_keeps_its_estimate_where_the_curve_bends_down():
    run = descend("cos(x)", x0=0.1, optimizer="bfgs", lr=1, epochs=2)
    assert run.epochs[1].next["x"] == pytest.approx(0.1 + np.sin(0.1) + np.sin(0.1 + np.sin(0.1)))


ROWS = [(1, 1), (2, 3), (4, 3), (3, 2), (5, 5)]
TABLE = "x,y\n" + "".join(f"{x},{y}\n" for x, y in ROWS)


@pytest.mark.parametrize("size", [1, 2])
def test_batches_in_the_files_order_with_a_schedule(write, size):
    a = b = 0
    for t in (1, 2):
        for first in range(0, 5, size):
            x, y = np.array(ROWS[first : first + size]).T
            pull = 0.01 / t * 2 * (a + b * x - y)
            a, b = a - pull.mean(), b - (pull * x).mean()
    options = {"x0": 0, "lr": "0.01/t", "batch": size, "shuffle": False, "epochs": 2}
    run = descend("y = a + b*x", data=write(TABLE), **options)
    assert run.point == pytest.approx({"a": a, "b": b}, abs=1e-15)


def test_standardizing_scales_only_the_right_side(write):
    run = descend("y = a + b*x", data=write(TABLE), standardize=True)
    assert run.point == pytest.approx({"a": 2.8, "b": 0.8 * 2**0.5})
    assert run.to_dict()["standardized"] == {"x": pytest.approx({"mean": 3, "sd": 2**0.5})}
    assert "\nx       3.0000  1.4142\n" in str(run)


def test_a_constant_column_cannot_be_standardized(write):
    with pytest.raises(DataError, match="'x' has the same value"):
        descend("y = a + b*x", data=write("x,y\n0.1,1\n0.1,2\n0.1,4\n"), standardize=True)


@pytest.mark.parametrize(
    ("line", "epochs", "cause"),
    [
        ("x^2 --lr 0.3-0.1t", 2, "reaches 0 at t = 3"),
        ("x^2 --lr 0.9-0.3t", 2, "reaches 0 at t = 3"),
        ("x^2 --lr 0.25-0.1t", 2, "is negative, -0.05, at t = 3"),
        ("x^2 --lr 0.1/(3-t)", 2, "has no finite value at t = 3"),
        ("x^2 --lr sqrt(2.5-t)/9", 2, "has no finite value at t = 3"),
        ("(x+y)^2+x --optimizer newton --lr 1", 0, "The Hessian here is singular"),
        ("x^3-3x --x0 0 --optimizer newton --lr 1", 0, "The second derivative here is 0"),
        ("x^3-3x --x0 -2 --optimizer newton --lr backtrack", 0, "not positive definite"),
        ("x^3-3x --x0 2 --optimizer newton --lr exact --maximize", 0, "not negative definite"),
        ("x^2+4y^2-4xy+5x --x0 3,1 --optimizer cg", 1, "no minimum along the line"),
        ("x^3 --lr exact", 0, "no minimum along the line: the value keeps falling as far"),
        ("exp(-x) --lr exact", 0, "no minimum along the line"),
        ("x^2 --lr exact --maximize", 0, "no maximum along the line"),
        ("ln(x) --x0 2 --lr exact", 0, "up to α = 4, where"),
        ("-1/x^2 --lr exact", 0, "up to α = 0.5, where"),
        ("ln(abs(x-0.3)) --lr exact", 0, "up to α = 0.49, where"),
    ],
)
def test_a_method_that_cannot_step_names_the_cause(gdcli, line, epochs, cause):
    result = gdcli.json("descend", *shlex.split(line), "--epochs", 9, exits=(3,))["result"]
    assert cause in result["message"]
    assert result["epochs"] == epochs


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--lr 1-1", "out of range"),
        ("--lr 1/0", "out of range"),
        ("--lr 0.1/ln(t)", "no finite value at t = 1"),
        ("--lr 1/k", "a formula of the epoch t"),
        ("--lr 0,3/t", "decimal comma"),
        ("--lr 0.1,", "is not a rate"),
        ("--lr exact --optimizer adam", "leads downhill"),
        ("--armijo 0.1", "--lr backtrack"),
        ("--lr backtrack --beta 0.5", "--shrink"),
        ("--lr backtrack --shrink 3/2", "range"),
        ("--optimizer SGD", "--batch"),
        ("--x0 (0,5;1,5)", "not a finite number"),
        ("--no-shuffle", "--batch"),
        ("--alpha 0.1", "Use --lr"),
        ("--standardize", "--data"),
        ("--fractions --dtype float32", "float32"),
        ("--data samples/points.csv --batch 2 --lr exact", "needs all rows"),
        ("--data samples/points.csv --batch 2 --optimizer cg", "needs all the rows"),
    ],
)
def test_bad_usage(gdcli, flags, words):
    assert words in gdcli.refusal("descend", "x^2", *flags.split(), code=2)


@pytest.mark.parametrize(
    ("start", "point"),
    [
        ("(-1.5, 2)^T", [-1.5, 2]),
        ("[-1.5; 2]", [-1.5, 2]),
        ("[1.5 -2]'", [1.5, -2]),
        ("(sqrt(4), max(1, 3))", [2, 3]),
        ("(1 -2)", [-1, -1]),
        ("(1+2)*(3+4)", [21, 21]),
        ("(1+2),(3+4)", [3, 7]),
    ],
)
def test_a_start_as_the_sheet_prints_it(start, point):
    assert list(descend("x^2+y^2", x0=start, epochs=1).epochs[0].point.values()) == point


def test_constants_as_the_sheet_prints_them(gdcli):
    flags = ("--lr", "backtrack", "--shrink", "1/3", "--armijo", "1/4", "--tol", "10^-6")
    report = gdcli("descend", "x^2", *flags).stdout
    assert "armijo 0.25, shrink 0.333333, tolerance 1e-06" in report


@pytest.mark.parametrize(
    ("function", "lr", "rate"),
    [("x^2+3y^2", 0.1, 0.1), ("x^2+3y^2", "exact", None), ("x^2", "exact", 0.5)],
)
def test_a_sweep_has_a_rate_only_if_its_steps_share_one(function, lr, rate):
    run = descend(function, optimizer="coordinate", lr=lr, epochs=1)
    assert run.to_dict()["epochs"][0]["rate"] == pytest.approx(rate)
