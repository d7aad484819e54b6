import math
import random

import numpy as np
import pytest
import sympy

from gdcli.expression.derivative import gradient
from gdcli.expression.functions import FUNCTIONS
from gdcli.expression.parser import parse
from gdcli.expression.printer import to_text
from gdcli.expression.program import evaluate, scalar_program
from gdcli.expression.rounding import rounding_bound, stabilise, stable_gradient
from gdcli.expression.tidy import tidy_gradient
from gdcli.expression.tree import apply, names_in, number, symbol, walk

POINT = {"x": np.float64(0.7), "y": np.float64(1.3)}
X, Y = sympy.symbols("x y", real=True)
IN_SYMPY = {
    "+": sympy.Add,
    "*": sympy.Mul,
    "^": sympy.Pow,
    "ln": sympy.log,
    "abs": sympy.Abs,
    "-": lambda a, b: a - b,
    "/": lambda a, b: a / b,
    "neg": lambda a: -a,
    **{name: getattr(sympy, name) for name in ("sin", "cos", "atan", "tanh", "exp", "sqrt")},
    "sigmoid": lambda a: 1 / (1 + sympy.exp(-a)),
}


def random_tree(rng, depth):
    if depth == 0 or rng.random() < 0.15:
        return rng.choice([symbol("x"), symbol("y"), number(rng.choice([1, 2, 3, 0.5, -2, 0.1]))])
    op = rng.choice([*IN_SYMPY, *"+-*/*^"])
    return apply(op, *(random_tree(rng, depth - 1) for _ in range(2 if op in "+-*/^" else 1)))


def defined_trees(count):
    """Those with a value of ordinary size, and a slope, at POINT. 0^y has one only as a limit."""
    rng, trees = random.Random(0), []
    while len(trees) < count:
        tree = random_tree(rng, 4)
        try:
            results = scalar_program([tree, *gradient(tree, "xy")], "xy")(0.7, 1.3)
        except (ArithmeticError, ValueError):
            continue
        bases = (node.args[0] for node in walk(tree) if node.op == "^")
        if max(map(abs, results)) < 1e6 and all(evaluate(base, POINT) for base in bases):
            trees.append(tree)
    return trees


def to_sympy(node):
    if not node.args:
        return {"x": X, "y": Y}.get(node.name) or sympy.Rational(repr(node.value))
    return IN_SYMPY[node.op](*map(to_sympy, node.args))


@pytest.mark.parametrize("name", [name for name in FUNCTIONS if name != "unless_level"])
@pytest.mark.parametrize("at", [(0.3, 0.8), (0.6, -0.2)])
def test_each_row_of_the_table_against_finite_differences(name, at):
    row, names = FUNCTIONS[name], "uv"[: len(FUNCTIONS[name].slopes)]
    point = np.array(at[: len(names)]) + (name == "acosh")
    assert row.array(*point) == pytest.approx(row.scalar(*point.tolist()), rel=1e-14)
    slopes = scalar_program(gradient(apply(name, *map(symbol, names)), names), names)(*point)
    for slope, step in zip(slopes, 1e-6 * np.eye(len(names)), strict=True):
        estimate = (
            row.scalar(*(point + step).tolist()) - row.scalar(*(point - step).tolist())
        ) / 2e-6
        assert slope == pytest.approx(estimate, abs=1e-8)


def test_printed_trees_and_derivatives_read_back_to_the_same_values():
    for tree in defined_trees(400):
        for node in (tree, *gradient(stabilise(tree), "xy")):
            again = evaluate(parse(to_text(node)), POINT)
            assert again == pytest.approx(evaluate(node, POINT), rel=1e-9, abs=1e-12), to_text(node)


@pytest.mark.parametrize("differentiate", [gradient, stable_gradient])
def test_derivatives_agree_with_sympy(differentiate):
    for tree in defined_trees(150):
        for ours, variable in zip(differentiate(stabilise(tree), "xy"), (X, Y), strict=True):
            theirs = complex(to_sympy(tree).diff(variable).evalf(30, subs={X: 0.7, Y: 1.3}))
            assert evaluate(ours, POINT) == pytest.approx(theirs, rel=1e-8, abs=1e-9), to_text(tree)


@pytest.mark.parametrize(
    ("typed", "slope"),
    [
        ("x^2+x-6", "2*x + 1"),
        ("x^3/3-x", "x^2 - 1"),
        ("0.1x^3", "0.3*x^2"),
        ("sqrt(1+x^2)", "x/sqrt(1 + x^2)"),
        ("abs(x)", "sign(x)"),
        ("mean((x*t-y)^2)", "mean(2*t*(x*t - y))"),
        ("1/(1+exp(-x))", "(1 - sigmoid(x))*sigmoid(x)"),
        (
            "mean(-y*ln(sigmoid(x*t+b)) - (1-y)*ln(1-sigmoid(x*t+b)))",
            "mean(t*(sigmoid(x*t + b) - y))",
        ),
        ("x*sqrt(1-x^2)", "(1 - 2*x^2)/sqrt(1 - x^2)"),
        ("(t-x*y)^2/2", "y*(x*y - t)"),
        ("cbrt(x)^4", "4*cbrt(x)/3"),
        ("x*cbrt(x)", "4*cbrt(x)/3"),
        ("x*sqrt(x)", "3*sqrt(x)/2"),
        ("1/sqrt(x)", "-1/(2*x^(3/2))"),
        ("(x+3)(x-2)", "2*x + 1"),
        ("x^4-3x^3+2", "4*x^3 - 9*x^2"),
        ("(2x^2+6x)/(x-5)", "(2*x^2 - 20*x - 30)/(x - 5)^2"),
        ("x/(1+x^2)", "(1 - x^2)/(1 + x^2)^2"),
        ("x+1/x", "1 - 1/x^2"),
        ("x*ln(x)", "ln(x) + 1"),
        ("x*exp(-x)", "(1 - x)*exp(-x)"),
        ("x*x^n", "x^n + n*x^n"),
        ("atan(sqrt(x))", "1/(2*sqrt(x)*(1 + x))"),
        ("(1-x)^2+100(y-x^2)^2", "-2*(1 - x) - 400*x*(y - x^2)"),
        ("(x^2)^0.5", "x/sqrt(x^2)"),
        ("x^2/1001", "2*x/1001"),
        ("x^2/8.314", "x/4.157"),
        ("1e200*x*1e200", "1e+200*1e+200"),
    ],
)
def test_derivatives_are_written_as_a_person_would(typed, slope):
    assert to_text(tidy_gradient(stabilise(parse(typed)), "x")[0]) == slope


@pytest.mark.parametrize("x", [0.7, -0.7])
def test_tidying_keeps_the_value(x):
    point = POINT | {"x": np.float64(x)}
    for tree in defined_trees(150):
        for plain, tidy in zip(gradient(tree, "xy"), tidy_gradient(tree, "xy"), strict=True):
            expected = evaluate(plain, point)
            if np.isfinite(expected + evaluate(tree, point)):
                again = evaluate(parse(to_text(tidy)), point)
                assert again == pytest.approx(expected, rel=1e-8, abs=1e-9), to_text(tree)


def test_a_logistic_loss_survives_a_large_score():
    tree = stabilise(parse("-ln(1 - 1/(1+exp(-x)))"))
    assert scalar_program([tree, *gradient(tree, "x")], "x")(500.0) == (500, 1)


@pytest.mark.parametrize(("dtype", "x"), [("float64", 400), ("float32", 50)])
@pytest.mark.parametrize(
    ("typed", "slope"),
    [
        ("-ln(exp(x)/(exp(x)+exp(x+1))) + x", 1),
        ("(e^x-e^-x)/(e^x+e^-x) + x", 1),
        ("ln(3/cosh(x))", -1),
        ("ln(cosh(x)^-1)", -1),
    ],
)
def test_a_huge_denominator_keeps_its_slope(gdcli, typed, slope, dtype, x):
    report = gdcli.json("descend", typed, "--x0", x, "--dtype", dtype, "--lr", 0.1, exits=(3,))
    assert report["epochs"][0]["gradient"]["x"] == pytest.approx(slope, rel=1e-6)


def test_a_power_law_has_a_slope_at_zero():
    assert scalar_program(gradient(parse("x^b"), "b"), "xb")(0.0, 1.5) == (0,)


@pytest.mark.parametrize("h", [0.6, 1.0, 1.5])
@pytest.mark.parametrize(
    "curve",
    [
        "1/(1+(x/k)^h)",
        "1/(1+(k/x)^h)",
        "1/(1+10^((k-log10(x))*h))",
        "1/(1+exp(h*(ln(x)-ln(k))))",
        "(1-exp(-k*x))^h",
        "sqrt(h*x/k)",
        "exp(-k/x^h)",
        "erf(ln(x/k)/h)",
        "max(0, x-k)^h",
        "sqrt(max(0, x-k)) + h*(x-k)",
    ],
)
def test_a_row_at_zero_has_the_slopes_that_differences_show(curve, h):
    def at(node, **steps):
        point = {"k": 0.8, "h": h, "x": np.array([0.0, 2.0])}
        return evaluate(node, {name: value + steps.get(name, 0) for name, value in point.items()})

    tree = stabilise(parse(curve))
    assert not np.isnan(at(rounding_bound(tree, "kh"))).any()
    for node in (tree, *stable_gradient(tree, "kh")):
        for name, slope in zip("kh", stable_gradient(node, "kh"), strict=True):
            estimate = (at(node, **{name: 1e-6}) - at(node, **{name: -1e-6})) / 2e-6
            assert at(slope) + np.zeros(2) == pytest.approx(estimate, abs=1e-7)


@pytest.mark.parametrize(("curve", "k"), [("cos(sqrt(k*x))", 0.0), ("(x-5)^k", 2.0)])
def test_a_slope_that_the_chain_rule_cannot_give_is_not_called_zero(curve, k):
    (slope,) = stable_gradient(parse(curve), "k")
    assert np.isnan(evaluate(slope, {"k": np.float64(k), "x": np.ones(1)})).all()


def test_a_linear_parameter_stays_linear_beside_a_root():
    assert names_in(*stable_gradient(parse("a/(1+sqrt(x/k))"), "ak")[:1]) == ["k", "x"]


@pytest.mark.parametrize(("typed", "slope"), [("relu(x)", 0), ("max(x, 0)", 0.5), ("abs(x)", 0)])
def test_slopes_at_a_corner(typed, slope):
    assert evaluate(gradient(parse(typed), "x")[0], {"x": 0.0}) == slope


@pytest.mark.parametrize("name", ["erf", "erfc"])
def test_the_error_function_on_arrays_has_the_digits_of_the_math_library(name):
    x = np.r_[np.random.default_rng(0).uniform(-7, 26, 3000), 1e-300, -1e-9, 0, 40, np.inf, np.nan]
    found, expected = FUNCTIONS[name].array(x), np.array([*map(getattr(math, name), x)])
    np.testing.assert_allclose(found[x < 6], expected[x < 6], rtol=2e-15)
    np.testing.assert_allclose(found, expected, rtol=1e-13)
    assert FUNCTIONS[name].array(np.float32(1)).dtype == np.float32


def test_a_long_polynomial_needs_no_recursion():
    tree = parse("+".join(f"x^{n}" for n in range(1, 2001)))
    value, slope = scalar_program([tree, *gradient(tree, "x")], "x")(1.0)
    assert (value, slope) == (2000, math.comb(2001, 2))


def test_the_working_gives_a_row_at_zero_its_slope(gdcli, write):
    path = write("x,y\n0,0\n1,0.44\n2,0.64\n4,0.9\n")
    report = gdcli("descend", "y = sqrt(2*x/g)", "--data", path, "--explain").stdout
    first_row = next(line for line in report.splitlines() if line.startswith("   1  0.0000"))
    assert first_row.split() == ["1", *["0.0000"] * 6]
