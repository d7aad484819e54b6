import re

import pytest

from gdcli.views import maths as m
from gdcli.views.document import Formulas, Maths
from gdcli.views.formats import Format, Style
from gdcli.views.output import report_lines
from gdcli.views.writers.mathml import mathml


def shape(tex):
    """The MathML with no attributes, and with brackets for tags."""
    markup = re.sub(r"</?(?:math|m[ino]|mtext)\b[^>]*>", "", mathml(tex))
    return re.sub(r"</\w+>", "]", re.sub(r"<m(\w+)[^>]*>", r"\1[", markup)).replace("row[", "[")


@pytest.mark.parametrize(
    ("tex", "expected"),
    [
        (r"\frac{x + 1}{2.5}", "frac[[x+1][2.5]]"),
        (r"x_{i}^{2} - \hat{m}", "sup[sub[x[i]][2]]−over[[m]ˆ]"),
        (r"\sqrt{x} \cdot \sqrt[3]{y}", "sqrt[[x]]·root[[y][3]]"),
        (r"\ln\left(\alpha\right) < \infty", "ln[([α])]&lt;∞"),
        (
            r"\begin{bmatrix} 1 & 2 \\ 3 & 4 \end{bmatrix}",
            "[[table[tr[td[1]td[2]]tr[td[3]td[4]]]]]",
        ),
    ],
)
def test_formulas_keep_their_shape(tex, expected):
    assert shape(tex) == expected


@pytest.mark.parametrize("name", ["a_b c", r"\y{$z$}~^#", "é节α%", "a&b<i>"])
def test_a_name_in_a_formula_stays_itself(name):
    spelled = name.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    assert shape(m.name(name).tex) == spelled.replace(" ", "\xa0")


def test_a_chain_of_equations_may_break_and_unknown_notation_is_text():
    assert mathml("x = 1 + 1 = 2").count("<math") == 2
    blocks = [Formulas([Maths("a < b", r"a \prec b")])]
    assert "<code>a &lt; b</code>" in "".join(report_lines(blocks, Style(Format.HTML)))


@pytest.mark.parametrize(
    ("tex", "signs"), [("-1 - 2", 1), ("x = -1", 1), ("(-1) - [+2]", 2), (r"a,\quad -1 + 2", 1)]
)
def test_a_sign_keeps_to_its_number_and_an_operator_stands_apart(tex, signs):
    assert mathml(tex).count('form="prefix"') == signs


def test_each_symbol_is_of_its_kind():
    elements = re.findall(
        r"<(m[ino]|mtext)\b[^>]*>([^<]*)", mathml(r"\partial f/2 + \text{if} \ln")
    )
    kinds = [("mi", "∂"), ("mi", "f"), ("mi", "/"), ("mn", "2"), ("mo", "+"), ("mtext", "if")]
    assert elements == [*kinds, ("mi", "ln")]
