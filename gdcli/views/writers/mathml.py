"""MathML, which browsers show with no script."""

import re

from gdcli.views.document import Matrix
from gdcli.views.text import Maths

GAP = '<mspace width="1em"></mspace>'
# A sign keeps to its number, where an operator stands apart.
SIGN = {sign: f'<mo form="prefix" lspace="0" rspace="0">{sign}</mo>' for sign in "+−"}
SIGN["-"] = SIGN["−"]
# Every report builds its MathML, and importing `html` would take 1% of a short run.
_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", " ": "\xa0"})


def mathml(formula: Maths | Matrix) -> str:
    """Browsers never break a formula, so it is cut at each gap and before each later `=`."""
    if isinstance(formula, Matrix):
        rows = ("".join(f"<mtd>{cell.mathml}</mtd>" for cell in row) for row in formula.rows)
        table = f"<mtable><mtr>{'</mtr><mtr>'.join(rows)}</mtr></mtable>"
        pieces = [f"{formula.name.mathml}<mo>=</mo>{fenced('[', table, ']')}"]
    else:
        pieces = []
        for clause in formula.mathml.replace(GAP, f"{GAP}\n").split("\n"):
            left, *links = re.split("(?=<mo>[=≈]</mo>)", clause)
            pieces += [left + "".join(links[:1]), *(f"<mspace></mspace>{x}" for x in links[1:])]
    return "".join(f'<math displaystyle="true">{piece}</math>' for piece in pieces)


def element(tag: str, text: str) -> str:
    return f"<{tag}>{text.translate(_ESCAPES)}</{tag}>"


def symbol_element(sign: str) -> str:
    sign = {"-": "−", "'": "′"}.get(sign, sign)
    if sign in "∂∇∞′/":
        return f'<mi mathvariant="normal">{sign}</mi>'
    if sign in "()[]|":
        return f'<mo stretchy="false" lspace="0" rspace="0">{sign}</mo>'
    return element("mn" if sign[0].isdigit() else "mi" if sign.isalpha() else "mo", sign)


def fenced(opening: str, inside: str, closing: str) -> str:
    return f"<mrow><mo>{opening}</mo>{inside}<mo>{closing}</mo></mrow>"


def grouped(markup: str) -> str:
    """As one element. A lone letter stays bare, or its index would sit too low."""
    return markup if markup.count("</") == 1 else f"<mrow>{markup}</mrow>"
