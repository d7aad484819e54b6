"""Formulas written once, and shown as plain text or as LaTeX."""

import re
from fractions import Fraction
from functools import cache

from gdcli.expression.printer import name_text, to_text
from gdcli.expression.tree import Node
from gdcli.views.document import Maths
from gdcli.views.formats import DEFAULT_PRECISION
from gdcli.views.text import brief
from gdcli.views.writers.tex import SYMBOLS, name_tex, number_tex, tree_tex

_LONGEST_TREE = 1000


def maths(template: str, *fields: Maths, **named: Maths) -> Maths:
    """Fill in a template in plain notation, such as "α = 1/2 × ln({})"."""
    texts, texs = ({key: getattr(f, kind) for key, f in named.items()} for kind in ("text", "tex"))
    return Maths(
        template.format(*(field.text for field in fields), **texts),
        _tex_template(template).format(*(field.tex for field in fields), **texs),
    )


@cache
def _tex_template(template: str) -> str:
    """The fields stand aside, as NUL characters, while the notation around them is translated."""
    fields = iter(re.findall(r"\{\w*\}", template))
    tex = re.sub(r"\{\w*\}", "\0", template)
    tex = re.sub(r"\b(?!(?:ln|exp)\()[a-z]{2,}(?: [a-z]{2,})*\b ?", r"\\text{{\g<0>}}", tex)
    tex = re.sub(r"√\(([^()]*)\)", r"\\sqrt{{\1}}", tex).replace("^\0", "^{{\0}}")
    tex = re.sub(r"\b(ln|exp)\(", r"\\\1(", tex).replace("1/2", r"\tfrac{{1}}{{2}}")
    tex = re.sub(r"\b(\w)_hat\b", r"\\hat{{\1}}", tex).replace(",  ", r",\quad ")
    tex = re.sub(r"(?<=[α-ω])([0-9])", r"_\1", tex).replace("\0²", "{{\0}}^2")
    tex = "".join(f"{SYMBOLS[c].replace('{}', '')} " if c in SYMBOLS else c for c in tex)
    return re.sub("\0", lambda _: next(fields), tex)


def joined(separator: str, parts: list[Maths]) -> Maths:
    return maths(separator.join(["{}"] * len(parts)), *parts)


def number(value: float | Fraction, precision: int = DEFAULT_PRECISION) -> Maths:
    text = brief(value, precision)
    return Maths(text, number_tex(text))


def operand(value: float | Fraction, precision: int = DEFAULT_PRECISION) -> Maths:
    """A number beside an operator, in brackets where it could be misread."""
    shown = number(value, precision)
    if value < 0:
        return maths("({})", shown)
    if "e" in shown.text:
        return Maths(shown.text, f"({shown.tex})")
    return Maths(f"({shown.text})", shown.tex) if "/" in shown.text else shown


def name(text: str) -> Maths:
    return Maths(name_text(text), name_tex(text))


def indexed(variable: str, index: int | str) -> Maths:
    """x after one step is x1; x1 after one step needs brackets."""
    base = name(variable)
    if len(variable) == 1:
        return Maths(
            f"{base.text}{index}" if isinstance(index, int) else f"{base.text}[{index}]",
            f"{base.tex}_{{{index}}}",
        )
    return Maths(f"{base.text}[{index}]", f"{{{base.tex}}}^{{({index})}}")


def tree(root: Node) -> Maths:
    text, tex = to_text(root, _LONGEST_TREE), tree_tex(root, 10 * _LONGEST_TREE)
    if text and tex:
        return Maths(text, tex)
    return Maths("(too long to show; --format json has it)", r"\text{(too long to show)}")


def as_on_paper(root: Node) -> Maths:
    """2x and (x + 3)(x - 2), without the signs for multiplying."""
    shown = tree(root)
    text = re.sub(r"(?<![\w^/.])([0-9.]+)\*(?![eE0-9])", r"\1", shown.text)
    return Maths(text.replace(")*(", ")("), shown.tex)
