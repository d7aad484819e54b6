import math
from contextlib import suppress

import numpy as np
import pytest
from scipy import special

from gdcli.errors import ExpressionError
from gdcli.expression.parser import asks_to_maximize, parse, parse_statement
from gdcli.expression.printer import to_text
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
    "max(max(0, 5*x), y)": ["max(0,5x,y)", "np.maximum(torch.maximum(0,5x),y)"],
    "mu*nu + xi": ["mu nu + xi", r"\mu\nu+\xi"],
    "Vmax*S - Tmin + xmean": ["Vmax S-Tmin+xmean"],
    "V*max(x, 1)": ["Vmax(x,1)"],
    "X*x": ["f(X, x) = X x"],
    "x^2 + 1": [
        "lambda x: x**2+1",
        "f = lambda x : math.pow(x, 2)+1",
        "def f(x):\n    return np.square(x) + 1",
        "@(x) x.^2+1",
        "f = @(x) power(x,2)+1;",
    ],
    "ab*sin(pi*x)": ["lambda x, ab: ab*np.sin(np.pi*x)", r"f(x,ab)=ab\operatorname{sen}(\pi x)"],
    "e^x*ln(1 + x)": ["math.e**x*torch.log1p(x)", r"\mathrm{e}^x\ln(1+x)"],
    "x1^2 + 3*x2": ["lambda x: x[1]**2+3*x[2]", "@(x) x(1)^2+3*x(2)"],
    "x*ln(x) + 1": [r"x\ln x+1", "xln x + 1", "x*log x+1"],
    "log2(x) - log10(x)": [r"\log_2 x-\log_{10}x", r"\log_2x-log_10(x)"],
    "ln(x)/ln(3)": [r"\log_3 x", "log_3(x)"],
    "sin(x)^2*cos(theta)": [r"\sin^2 x\cos\theta", "sen²(x) cos theta", "sen^2 x*cos(theta)"],
    "x*tan(x) + atan(x)": ["xtg(x)+arctg(x)", "x tg x + arctg x"],
    "a*atanh(x)": ["a*atanh(x)", "a arctanh x", "a*np.arctanh(x)", "aatanh(x)", "a*ATANH(x)"],
    "k*sinh(x)": ["ksinh(x)"],
    "a*erf(x)": ["aerf(x)", "a*scipy.special.erf(x)", r"a\operatorname{erf}(x)", "a erf x"],
    "floor + ceil*ceil(x)": ["floor + ceil*ceiling(x)"],
    "max(x, 0) + relu(x)": ["pmax(x,0)+ReLU(x)", "np.fmax(x,0)+torch.relu(x)"],
    "gamma*(x + 1)": [r"\gamma(x+1)", "f(gamma, x) = gamma(x+1)"],
    "2^T*e^T*x^Tmax*x^T": ["2^T*e^T*x^Tmax*x^T"],
    "sens + power + square": ["sens+power+square"],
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
        ("senx", 0, "sen(x)"),
        (r"\sin 2x", 0, "sin(2x)"),
        (r"\sin x/2", 0, "sin(x/2)"),
        ("cos w*t", 0, "cos(w*t)"),
        (r"\sec x", 0, "1/cos"),
        (r"\log_b x", 0, "ln(...)/ln(b)"),
        ("lambda x: np.sinc(x)", 10, "The functions are"),
        ("gamma(x+1)", 0, "The functions are"),
        ("j0(2x)", 0, "The functions are"),
        ("np.where(x < 1, 0, x)", 0, "max(0, x - p)"),
        ("x*(x>0)", 4, "max(0, x - p)"),
        ("round(x)", 0, "floor(x + 1/2)"),
        ("Asin(x)", 0, "asin(...) or A*sin(...)"),
        ("x^T*A*x", 2, "each entry"),
        ("x^TAx", 2, "each entry"),
        ("(y-w)^{T}(y-w)", 6, "each entry"),
        (r"x^\top A x", 2, "each entry"),
        ("x'*A*x", 1, "each entry"),
        ("x.T@x", 1, "each entry"),
        ("||A*x-b||^2", 0, "each entry"),
        ("minimize 1/2x", 12, "1/(2*x)"),
        ("pow(x,2,3)", 0, "pow(x, 2)"),
        ("X^2 - 4x + 1", 0, "--x0 X=1,x=1"),
        ("f(t) = t + T^2", 11, "--x0 T=1,t=1"),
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


def test_no_function_of_a_library_is_split_into_a_product():
    libraries = (math, np, special)
    for name in {n for lib in libraries for n in dir(lib) if callable(getattr(lib, n))}:
        with suppress(ExpressionError):
            assert names_in(parse(f"{name}(x+1)")) == ["x"], name


@pytest.mark.parametrize(
    ("words", "is_up"),
    [
        *((words, False) for words in ("minimize", "Minimise:", "min", r"\min_{x}", "argmin")),
        *((words, False) for words in ("find the minimum of f(x) =", "minimalkan fungsi")),
        *((words, True) for words in ("MAXIMIZE", "max", "maksimumkan", "memaksimalkan")),
        ("Tentukan nilai maksimum dari y =", True),
        ("", None),
    ],
)
@pytest.mark.parametrize("formula", ["-x^2 + 4*x", "(x - 1)^2"])
def test_leading_words_say_which_way_to_go(words, is_up, formula):
    assert to_text(parse_statement(f"{words} {formula}").right) == formula
    assert asks_to_maximize(f"{words} {formula}") is is_up


@pytest.mark.parametrize(
    "text", ["max (x, 0)", "max - min = a*x", "maximum = a*x", "minutes x", "min_temp ~ a*x"]
)
def test_a_name_or_a_call_is_no_instruction(text):
    assert asks_to_maximize(text) is None


def test_the_instruction_reaches_the_run(gdcli):
    result = gdcli.json("descend", "maksimumkan 4x-x^2")["result"]
    assert (result["verdict"], result["point"]["x"]) == ("maximum", pytest.approx(2, abs=1e-3))
    assert "says to minimize" in gdcli("descend", "minimize x^2", "--maximize", exits=(2,)).stderr


def test_a_tilde_is_an_equals_sign_outside_backticks():
    left, right = parse_statement("`a~b` ~ k*x", columns=["a~b", "x"])
    assert (left.name, to_text(right)) == ("a~b", "k*x")


def test_a_letter_matches_another_case_only_if_the_other_columns_do():
    assert names_in(parse_statement("y = mx", columns=["X", "Y"]).right) == ["m", "X"]
    assert "n" in names_in(parse_statement("y = x^n", ["n"], ["x", "y", "N"]).right)
    for text in ("y = a*x^n", "y = nx"):
        with pytest.raises(ExpressionError) as raised:
            parse_statement(text, columns=["x", "y", "N"])
        assert "Type N for the column" in raised.value.hint
        assert "--x0 n=1" in raised.value.hint


def test_a_column_of_errors_inside_the_curve_is_named(gdcli, write):
    path = write("x,y,sigma\n1,2,1\n2,4.1,1.2\n3,5.9,1.1\n")
    assert "'sigma' is read as" in gdcli("descend", "y = a*x/sigma", "--data", path).stderr
    assert "is read as" not in gdcli("descend", "y = a*sigma", "--data", path).stderr


def test_known_names_stay_whole():
    tree = parse_statement("cost + xy + AGE + e^2", ["cost", "xy"], ["Age", "e"]).right
    assert names_in(tree) == ["Age", "cost", "e", "xy"]


def test_only_columns_match_in_any_case():
    tree = parse_statement("n + N + X + TIME", ["x"], ["n", "time"]).right
    assert names_in(tree) == ["N", "n", "time", "X"]


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("mx + b", "m*x + b"),
        ("a*x^2 + bx", "a*x^2 + b*x"),
        ("ae^(-kt)", "a*e^(-k*t)"),
        ("ab^x", "a*b^x"),
        ("ab**-(2*kx)", "a*b^(-2*k*x)"),
        ("ab^sqrt(x)", "a*b^sqrt(x)"),
        ("x^n/(Kd^n + x^n)", "x^n/(Kd^n + x^n)"),
        ("Kd^2*x", "Kd^2*x"),
        ("Kd^(n+1)*x", "Kd^(n + 1)*x"),
        ("V/(1 + Km/x)", "V/(1 + Km/x)"),
        ("C0*e^(-ke*t)", "C0*e^(-ke*t)"),
        ("a*(x - xc)", "a*(x - `xc`)"),
        ("a·(x - xc)", "a*(x - `xc`)"),
        ("xa + t**2", "x*a + t^2"),
        ("a*xe^t", "a*x*e^t"),
        ("d*t + ex", "d*t + `e`*x"),
        ("e*(e)^x", "e*e^x"),
        ("e*x + np.e", "`e`*x + e"),
        ("mu*u", "mu*u"),
    ],
)
def test_short_names_beside_columns(typed, read):
    assert to_text(parse_statement(f"y = {typed}", columns=["x", "y", "t", "u"]).right) == read


@pytest.mark.parametrize("left", ["ln(y)", "log(y)", "np.log(y)", r"\ln y"])
def test_a_function_of_a_column_is_no_heading(left):
    assert to_text(parse_statement(f"{left} = a*x", columns=["x", "y"]).left) == "ln(y)"


@pytest.mark.parametrize("heading", ["y(x) =", "Y(x) =", "y = lambda x, a:"])
def test_a_heading_may_name_a_column(heading):
    assert parse_statement(f"{heading} a*x", columns=["x", "y"]).left.name == "y"


def test_a_start_may_name_both_cases():
    assert names_in(parse_statement("X*x", names=["x", "X"]).right) == ["X", "x"]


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
