import pytest

from gdcli.errors import ExpressionError
from gdcli.expression.syntax.parser import parse, parse_statement
from gdcli.expression.syntax.printer import to_text
from gdcli.expression.tree import names_in

READINGS = {
    "x^2 + x - 6": ["x**2+x-6", "x²+x−6", "x^{2}+x-6", "y(x) = x^{2}+x-6", "$y = 𝑥^2+𝑥–6$"],
    "2*x": ["2x", "2×x", "2·x", r"2\cdot x", "2 x", "２ｘ"],
    "(x + 3)*(x - 2)": ["(x+3)(x-2)", r"\left(x+3\right)[x-2]"],
    "x*(x + 1)": ["x(x+1)"],
    "2*e^x": ["2e^x"],
    "x*e^x": ["xe^x"],
    "2000 + 0.2*x": ["2e3+2e-1x"],
    "2*e - x": ["2e-x"],
    "x*ln(x)": ["xln(x)", "x log(x)", "x*LN(x)"],
    "x^2*y": ["x^2y", "x²y"],
    "-x^2": ["-x^2"],
    "2^(-x)": ["2^-x"],
    "x^(2^3)": ["x^2^3"],
    "x^(-1)": ["x⁻¹"],
    "sin(x)^2": ["sin^2(x)", "sin²(x)", r"\sin^{2}(x)"],
    "atan(x)": ["arctan(x)"],
    "pi*r^2": ["πr²", "pi r^2"],
    "sqrt(x) + sqrt(x + 1)": ["√x+√(x+1)", r"\sqrt{x}+sqrt(x+1)"],
    "abs(abs(x) - 1) + 2*abs(y)": ["||x|-1|+2|y|"],
    "1/2*x^2": ["½x²"],
    "cbrt(x)": [r"\sqrt[3]{x}", "∛(x)"],
    "x/2": [r"\frac{x}{2}"],
    "a*x + x*y*z": ["ax+xyz"],
    "x1*x2": ["x1x2", "x₁x₂"],
    "theta*w_0 + price + distance": ["theta*w_{0}+price+distance"],
    "θ^2": ["J(θ) = θ²"],
    "x*y": ["f(x,y) = xy"],
    "`petal width`^2": ["`petal width`²"],
    "max(max(0, 5*x), y)": ["max(0,5x,y)"],
}


@pytest.mark.parametrize(("typed", "read"), [(t, r) for r, all in READINGS.items() for t in all])
def test_reads_maths_as_on_paper(typed, read):
    assert to_text(parse_statement(typed).right) == read


@pytest.mark.parametrize(
    ("typed", "caret", "advice"),
    [
        ("1/2x", 3, "1/(2*x)"),
        ("x/2(x+1)", 3, "x/(2*...)"),
        ("e^2x", 3, "e^(2*x)"),
        ("2^xy", 2, "2^(x*y)"),
        ("√2x", 2, "√(2*x)"),
        ("0,5x", 1, "0.5"),
        ("x+2 3", 4, "operator"),
        ("(x+1)2", 5, "operator"),
        ("foo(x)", 0, "sigmoid"),
        ("x+f(x)", 2, "formula"),
        ("sinx", 0, "sin(x)"),
        ("sin x", 0, "sin(x)"),
        ("sin2x", 0, "sin(2x)"),
        ("cost", 0, "cos(t)"),
        ("pir", 0, "pi*r"),
        ("sin^-1(x)", 0, "asin(x)"),
        (r"\sqrt[4]{x}", 0, "x^(1/4)"),
        ("xᵃ", 0, "x^a"),
        ("2½x", 1, ""),
        ("σ(x)", 0, "formula"),
        ("sec(x)", 0, "1/cos"),
        ("sin x^2", 0, "sin(x^2)"),
        ("log(x,2)", 5, "ln(x)/ln(2)"),
        ("x+1,000", 3, "1000 for thousands"),
        ("min(x)", 0, "min(x, 0)"),
        ("x^2+*x", 4, ""),
        ("2*(x+1", 2, ")"),
        ("x+1e999", 2, "1e308"),
        ("__import__('os')", 0, ""),
    ],
)
def test_refuses_with_a_place_and_advice(typed, caret, advice):
    with pytest.raises(ExpressionError) as raised:
        parse_statement(typed)
    assert raised.value.position == caret
    assert advice in raised.value.hint


def test_known_names_stay_whole():
    tree = parse("cost + xy + AGE + e", names=["cost", "xy"], columns=["Age", "e"])
    assert names_in(tree) == ["Age", "cost", "e", "xy"]


def test_only_columns_match_in_any_case():
    assert names_in(parse("n + N + X + T", names=["x"], columns=["n", "t"])) == ["N", "n", "t", "X"]


def test_names_sort_naturally():
    assert names_in(parse("x10+x2+b+x1")) == ["b", "x1", "x2", "x10"]


@pytest.mark.parametrize(
    ("opening", "closing"), [("(", ")"), ("sin(", ")"), ("x^", ""), ("max(1,", ")")]
)
def test_nesting_limit(opening, closing):
    assert names_in(parse(opening * 100 + "x" + closing * 100)) == ["x"]
    with pytest.raises(ExpressionError, match="100 levels"):
        parse(opening * 101 + "x" + closing * 101)


def test_length_limit():
    assert names_in(parse("x+" * 49_999 + "x")) == ["x"]
    with pytest.raises(ExpressionError, match="100,000"):
        parse("x+" * 50_000 + "x")
