from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

from gdcli.expression.derivative import exact_gradient
from gdcli.expression.functions import FUNCTIONS
from gdcli.expression.parser import parse
from gdcli.expression.program import precise_program, precision
from gdcli.expression.rational import evaluate_exactly
from gdcli.expression.tree import apply, number, symbol


def precisely(tree, x):
    with precision(100):
        return precise_program([tree], ["x"])(Decimal(x))[0]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_function_agrees_with_its_float_version(name):
    function = FUNCTIONS[name]
    others = [0.5] * (len(function.slopes) - 1)
    tree = apply(name, symbol("x"), *map(number, others))
    for x in (-np.inf, -2.5, -0.3, 0.0, 0.7, 3.0, 1e5, np.nan):
        expected = float(function.array(x, *others))
        assert float(precisely(tree, x)) == pytest.approx(expected, rel=1e-12, nan_ok=True), x


@pytest.mark.parametrize(
    "identity", ["0.1+0.2-0.3+0x", "sin(pi)*x", "ln(e)-x^0", "(x^0.25)^4-x", "2^x-exp(x*ln(2))"]
)
def test_identities_hold_to_nearly_every_digit(identity):
    assert abs(precisely(parse(identity), "1.7")) < 1e-95


def test_a_gradient_keeps_its_constants_apart():
    (slope,) = exact_gradient(parse("0.123456789123*(0.987654321987x)"), ["x"])
    assert precisely(slope, 1) == Decimal("0.123456789123") * Decimal("0.987654321987")


@pytest.mark.parametrize(("text", "expected"), [("exp(exp(x))", np.inf), ("exp(-exp(x))", 0)])
def test_a_tower_overflows_as_a_float_would(text, expected):
    assert float(precisely(parse(text), 4000)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("floor(x)", -3),
        ("ceil(x)", -2),
        ("relu(x)+relu(-x)", Fraction(7, 3)),
        ("sign(x)/3", "-1/3"),
    ],
)
def test_corners_and_steps_are_exact_in_fractions(text, expected):
    assert evaluate_exactly([parse(text)], {"x": Fraction(-7, 3)}, 1) == [Fraction(expected)]


def test_a_step_is_seen_beyond_a_floats_digits():
    assert precisely(parse("floor(1-x) + 10ceil(1+x)"), "1e-60") == 20


@pytest.mark.parametrize(
    ("text", "start", "verdict"),
    [
        ("x^2+floor(x)", 0, "stalled"),  # the slope is 0, but just to the left it is 1 lower
        ("(x-1)^2+floor(x)", 1.7, "stalled"),
        ("x^2-ceil(x)", -0.6, "stalled"),
        ("(x-1.5)^2+floor(x)", 1.7, "minimum"),
    ],
)
def test_the_top_of_a_step_is_no_minimum(gdcli, text, start, verdict):
    report = gdcli.json("descend", text, "--x0", start, "--lr", 0.1, exits=(0, 3))
    assert report["result"]["verdict"] == verdict
