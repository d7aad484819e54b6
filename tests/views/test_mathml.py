import re
from xml.etree import ElementTree

import pytest
from matplotlib.mathtext import MathTextParser

from gdcli.expression.functions import FUNCTIONS
from gdcli.expression.parser import parse
from gdcli.expression.tree import apply, symbol
from gdcli.views import maths as m


def shape(formula):
    """The MathML with no attributes, and with brackets for tags."""
    markup = re.sub(r"</?(?:math|m[ino]|mtext)\b[^>]*>", "", m.math_elements(formula))
    return re.sub(r"</\w+>", "]", re.sub(r"<m(\w+)[^>]*>", r"\1[", markup)).replace("row[", "[")


@pytest.mark.parametrize(
    ("typed", "tex", "expected"),
    [
        ("(x+1)/2.5", r"\frac{x + 1}{2.5}", "frac[[x+1]2.5]"),
        ("x_i^2", "x_{i}^{2}", "sup[[sub[xi]]2]"),
        ("sqrt(x)*cbrt(y)", r"\sqrt{x} \cdot \sqrt[3]{y}", "sqrt[x]·root[y3]"),
        ("asin(alpha)", r"\arcsin\left(\alpha\right)", "arcsin[(α)]"),
        ("log10(x)", r"\log_{10}\left(x\right)", "sub[log10][(x)]"),
        ("erf(-x)", r"\mathrm{erf}\left(-x\right)", "erf[([−x])]"),
        ("2floor(x)", r"2 \left\lfloor x\right\rfloor", "2[⌊x⌋]"),
        ("1e-20^x", r"\left(1 \times 10^{-20}\right)^{x}", "sup[[[([1×sup[10[−20]]])]]x]"),
    ],
)
def test_a_tree_keeps_its_shape(typed, tex, expected):
    formula = m.tree(parse(typed))
    assert (formula.tex, shape(formula)) == (tex, expected)


def test_a_template_keeps_its_shape():
    formula = m.maths("m_hat / √({v} + β2) = {}² sᵀ", m.number(-3), v=m.name("v"))
    assert formula.text == "m_hat / √(v + β2) = -3² sᵀ"
    assert formula.tex == r"\hat{m} / \sqrt{v + \beta_{2}} = {-3}^2 s^T"
    assert shape(formula) == "over[mˆ]/sqrt[[v+sub[β2]]]=sup[[−3]2]sup[sT]"


def test_a_matrix_keeps_its_shape():
    matrix = m.matrix(m.maths("H"), [[m.number(x) for x in row] for row in ((1, 2), (3, 4))])
    assert shape(matrix) == "H=[[table[tr[td[1]td[2]]tr[td[3]td[4]]]]]"


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_function_can_be_typeset(name):
    formula = m.tree(apply(name, *[symbol("x")] * len(FUNCTIONS[name].slopes)))
    assert MathTextParser("path").parse(f"${formula.tex}$").width > 0
    assert "x" in ElementTree.fromstring(m.math_elements(formula)).itertext()


@pytest.mark.parametrize("name", ["a_b c", r"\y{$z$}~^#", "é节α%", "a&b<i>"])
def test_a_name_in_a_formula_stays_itself(name):
    spelled = name.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    assert shape(m.name(name)) == spelled.replace(" ", "\xa0")


@pytest.mark.parametrize(
    ("template", "pieces"), [("x = 1", 1), ("x = 1 + 1 = 2", 2), ("x = 1,  y = 2 ≈ 2", 3)]
)
def test_a_chain_of_equations_may_break(template, pieces):
    assert m.math_elements(m.maths(template)).count("<math") == pieces


@pytest.mark.parametrize(
    ("template", "signs"), [("-1 - 2", 1), ("x = -1", 1), ("(-1) - [+2]", 2), ("a,  -1 + i-2", 1)]
)
def test_a_sign_keeps_to_its_number_and_an_operator_stands_apart(template, signs):
    assert m.math_elements(m.maths(template)).count('form="prefix"') == signs


def test_each_symbol_is_of_its_kind():
    elements = re.findall(
        r"<(m[ino]|mtext)\b[^>]*>([^<]*)", m.math_elements(m.maths("∂f/2 + if,ln("))
    )
    kinds = [("mi", "∂"), ("mi", "f"), ("mi", "/"), ("mn", "2"), ("mo", "+"), ("mtext", "if")]
    assert elements == [*kinds, ("mo", ","), ("mi", "ln"), ("mo", "(")]
