"""A loss's own curvature, and controls at a dose of 0."""

import numpy as np
import pytest
from scipy.optimize import curve_fit

from gdcli import descend
from gdcli.descent.objective import Objective
from gdcli.expression.derivative import linear_parameters
from gdcli.expression.parser import parse
from gdcli.expression.program import evaluate
from gdcli.fitting.equation import Equation
from gdcli.fitting.losses import LeastSquares, LogLoss
from gdcli.views.charts.equation import curve
from gdcli.views.charts.picture import Axis


@pytest.mark.parametrize("rows", [30, 20_000])
@pytest.mark.parametrize(
    ("loss", "right"),
    [
        (LeastSquares, "a*exp(-k*x) + c"),
        (LeastSquares, "a*(x - mean(k*x^c))"),
        (LogLoss, "sigmoid(a + k*x + c*x^2)"),
        (LogLoss, "sigmoid(a*tanh(k*x + c))"),
        (LogLoss, "a*x^c/(k + x^c)"),
    ],
)
def test_the_hessian_is_that_of_the_printed_loss(loss, right, rows):
    random = np.random.default_rng(0)
    table = {"x": random.uniform(0.1, 3, rows), "y": random.integers(2, size=rows).astype(float)}
    sides, names, point = (parse("y"), parse(right)), ["a", "c", "k"], [0.8, 0.3, 1.2]
    equation = Equation(names, observed=sides[0], modelled=sides[1], loss=loss, schema=None)
    plain = Objective(equation.tree, names, table)
    assert loss(*sides, names, table).hessian(point) == pytest.approx(plain.hessian(point))


def test_a_parameter_under_a_step_is_not_linear():
    assert linear_parameters(parse("a*floor(k*x) + sign(x - w) + b"), "w", "a", "b", "k") == [
        "a",
        "b",
    ]


DOSES = np.repeat([0, *np.logspace(-9, -5, 9)], 2)
RESPONSES = {
    "b + (t-b)/(1+(x/k)^h)": 1e-7,
    "b + (t-b)/(1+(k/x)^h)": 1e-7,
    "b + t*x^h/(k^h+x^h)": 1e-7,
    "b + (t-b)/(1+exp(h*(ln(x)-ln(k))))": 1e-7,
    "b + (t-b)/(1+10^((k-log10(x))*h))": -7,
    "b + (t-b)*exp(-(x/k)^h)": 1e-7,
}


@pytest.mark.parametrize(("right", "k"), RESPONSES.items())
def test_a_control_is_an_ordinary_row(right, k):
    truth = np.array([8, 1.2, k, 100])

    def response(x, *shares):
        return evaluate(parse(right), {"x": x, **dict(zip("bhkt", shares * truth, strict=True))})

    y = response(DOSES, 1, 1, 1, 1) + np.random.default_rng(1).normal(0, 2, len(DOSES))
    shares, covariance = curve_fit(response, DOSES, y, np.ones(4), xtol=1e-12, ftol=1e-12)
    run = descend(f"y = {right}", data={"x": DOSES, "y": y})
    assert run.verdict == "minimum"
    assert list(run.point.values()) / truth == pytest.approx(shares, rel=1e-4)
    errors = list(run.standard_errors.values()) / np.abs(truth)
    assert errors == pytest.approx(np.sqrt(covariance.diagonal()), rel=1e-3)
    (control,) = run.predict({"x": [0.0]}, interval=0.95).to_pylist()
    assert control["lower"] < control["prediction"] < control["upper"]
    assert control["prediction"] == pytest.approx(response(DOSES, *shares)[0], rel=1e-4)
    drawn = curve(run.fit.fits.first, Axis("x", (-1e-6, 1.1e-5)), 0, "fit")
    assert drawn.y[drawn.x == 0] == pytest.approx([control["prediction"]])


def test_controls_that_are_certain_add_nothing_to_a_logistic_fit():
    dose = np.repeat([0, 1, 2, 4, 8, 16.0], 20)
    died = (np.random.default_rng(0).random(120) < dose / (dose + 5)).astype(float)
    whole, treated = (
        descend("y = sigmoid(a + b*ln(x))", data={"x": dose[n:], "y": died[n:]}, loss="log")
        for n in (0, 20)
    )
    assert whole.point == pytest.approx(treated.point)
    assert whole.standard_errors == pytest.approx(treated.standard_errors)
