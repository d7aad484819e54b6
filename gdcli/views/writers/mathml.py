"""The LaTeX that `tex` and `maths` write, as MathML, which browsers show with no script."""

import re
from html import escape

from gdcli.views.writers.tex import SYMBOLS, plain_text

_TOKEN = re.compile(r"\\(?:begin|end)\{\w+\}|\\[A-Za-z]+|\\.|\d+(?:\.\d+)?|.", re.DOTALL)
_SIGNS = {tex: sign for sign, tex in SYMBOLS.items()} | {
    r"\infty": "∞",
    r"\dots": "…",
    r"\cdots": "⋯",
    r"\ne": "≠",
    r"\sum": "∑",
    r"\top": "⊤",
    r"\|": "‖",
    r"\{": "{",
    r"\}": "}",
    r"\%": "%",
    "'": "′",
}
_SPACES = {r"\quad": 1, r"\qquad": 2, r"\,": 0.17, r"\;": 0.28, "\\ ": 0.3, "~": 0.3}
_FUNCTION = re.compile(r"\\((?:arc)?(?:sin|cos|tan)h?|exp|ln|log|min|max|det)")
_WORDS = {r"\text": "mtext", r"\mathit": 'mi class="name"', r"\mathrm": 'mi mathvariant="normal"'}
_RELATIONS = ("<mo>=</mo>", "<mo>≈</mo>")
_SIGN = '<mo form="prefix" lspace="0" rspace="0">{}</mo>'


class UnknownNotationError(ValueError):
    pass


def mathml(tex: str) -> str:
    """Browsers never break a formula, so a chain of equations is cut before each later `=`."""
    pieces, has_relation = [""], False
    for element in _Parser(tex).row():
        if element in _RELATIONS and has_relation:
            pieces.append("<mspace></mspace>")
        pieces[-1] += element
        has_relation |= element in _RELATIONS
        if element.startswith('<mspace width="1em"'):
            pieces.append("")
            has_relation = False
    return "".join(f'<math displaystyle="true">{piece}</math>' for piece in pieces)


class _Parser:
    def __init__(self, tex: str) -> None:
        self._tokens: list[str] = _TOKEN.findall(tex)[::-1]

    def row(self, *ends: str) -> list[str]:
        """Elements up to one of `ends`, which is left unread."""
        elements: list[str] = []
        while (token := self._peek()) and token not in ends:
            if token in ("^", "_"):
                tag = "msup" if self._tokens.pop() == "^" else "msub"
                base = elements.pop() if elements else "<mrow></mrow>"
                elements.append(f"<{tag}>{base}{self._element()}</{tag}>")
            elif token in ("-", "+") and (not elements or _expects_operand(elements[-1])):
                elements.append(_SIGN.format(_SIGNS.get(self._tokens.pop(), "+")))
            else:
                elements.append(self._element())
        return elements

    def _peek(self) -> str:
        while self._tokens and self._tokens[-1].isspace():
            self._tokens.pop()
        return self._tokens[-1] if self._tokens else ""

    def _next(self) -> str:
        if not self._peek():
            raise UnknownNotationError
        return self._tokens.pop()

    def _group(self, end: str) -> str:
        inside = "".join(self.row(end))
        self._next()
        return f"<mrow>{inside}</mrow>"

    def _element(self) -> str:
        match token := self._next():
            case "{":
                return self._group("}")
            case r"\frac" | r"\dfrac" | r"\tfrac":
                size = ' displaystyle="false"' * (token == r"\tfrac")
                return f"<mfrac{size}>{self._element()}{self._element()}</mfrac>"
            case r"\sqrt" if self._peek() == "[":
                self._next()
                degree = self._group("]")
                return f"<mroot>{self._element()}{degree}</mroot>"
            case r"\sqrt":
                return f"<msqrt>{self._element()}</msqrt>"
            case r"\hat":
                return f'<mover accent="true">{self._element()}<mo>ˆ</mo></mover>'
            case r"\left":
                opening, inside, closing = self._next(), self._group(r"\right"), self._next()
                return _fenced(_SIGNS.get(opening, opening), inside, _SIGNS.get(closing, closing))
            case r"\begin{bmatrix}":
                return _fenced("[", self._table(), "]")
            case _ if token in _WORDS:
                return f"<{_WORDS[token]}>{self._words()}</{_WORDS[token].split()[0]}>"
        return _symbol(token)

    def _table(self) -> str:
        table, after = "<mtable><mtr>", ""
        while after != r"\end{bmatrix}":
            cell = "".join(self.row("&", r"\\", r"\end{bmatrix}"))
            table += f"<mtd>{cell}</mtd>"
            after = self._next()
            table += "</mtr><mtr>" * (after == r"\\")
        return f"{table}</mtr></mtable>"

    def _words(self) -> str:
        tex, depth = self._next(), 1
        while depth and self._tokens:
            tex += (token := self._tokens.pop())
            depth += (token == "{") - (token == "}")
        return escape(plain_text(tex)).replace(" ", "\xa0")


def _symbol(token: str) -> str:
    if token in _SPACES:
        return f'<mspace width="{_SPACES[token]}em"></mspace>'
    if function := _FUNCTION.fullmatch(token):
        return f'<mi class="function">{function[1]}</mi>'
    sign = _SIGNS.get(token, token)
    if sign.startswith("\\"):
        raise UnknownNotationError
    if sign[0].isdigit():
        return f"<mn>{sign}</mn>"
    if sign.isalpha():
        return f"<mi>{sign}</mi>"
    if sign in "∂∇∞′/":
        return f'<mi mathvariant="normal">{sign}</mi>'
    if sign in "()[]{}|‖":
        return f'<mo stretchy="false" lspace="0" rspace="0">{sign}</mo>'
    return f"<mo>{escape(sign)}</mo>"


def _fenced(opening: str, inside: str, closing: str) -> str:
    return f"<mrow><mo>{escape(opening)}</mo>{inside}<mo>{escape(closing)}</mo></mrow>"


def _expects_operand(element: str) -> bool:
    """After an operator or an opening bracket, a minus is a sign and keeps to its number."""
    return element.startswith(("<mo>", "<mspace")) or element.endswith(("(</mo>", "[</mo>"))
