import pytest

from gdcli.expression.polynomial import TooLargeError, analyse
from gdcli.expression.syntax.parser import parse
from gdcli.expression.syntax.printer import to_text
from gdcli.expression.tree import names_in


def analysed(text):
    tree = parse(text)
    return analyse(tree, names_in(tree))


def forms(numbers):
    return [number.form and to_text(number.form) for number in numbers]


def test_the_articles_polynomial():
    analysis = analysed("x^2+x-6")
    (lowest,) = analysis.stationary
    assert to_text(analysis.factors) == "(x + 3)*(x - 2)"
    assert forms(analysis.roots) == ["-3", "2"]
    assert forms([*lowest.point, lowest.value]) == ["-1/2", "-25/4"]


@pytest.mark.parametrize(
    ("text", "points"),
    [
        ("x^4-3x^3+2", [(0, "saddle", False), (2.25, "minimum", True)]),
        ("x^3-3x", [(-1, "maximum", False), (1, "minimum", False)]),
        ("2x^2-x^4", [(-1, "maximum", True), (0, "minimum", False), (1, "maximum", True)]),
        ("(x-1)^4", [(1, "minimum", True)]),
        ("3x", []),
        ("x^2+x*y+y^2-3x", [(2, "minimum", True)]),
        ("x^2-y^2", [(0, "saddle", False)]),
    ],
)
def test_stationary_points(text, points):
    assert [(p.point[0].value, p.kind, p.is_global) for p in analysed(text).stationary] == points


def test_surds_are_exact_and_rounded_coefficients_claim_no_form():
    assert forms(analysed("x^2-2").roots) == ["-sqrt(2)", "sqrt(2)"]
    assert forms(analysed("pi*x^2-x").roots) == [None, None]


@pytest.mark.parametrize("text", ["sin(x)", "1/x", "x^0.5", "2^x", "x-x"])
def test_other_functions_are_left_alone(text):
    assert analysed(text) is None


@pytest.mark.parametrize("text", ["x^1000000", "((x+1)^30)^30", "(x+y+z+w)^40"])
def test_huge_polynomials_are_declined(text):
    with pytest.raises(TooLargeError):
        analysed(text)
