"""Formulas. Each piece writes itself as plain text, as TeX, and as MathML for a page."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

from gdcli.expression.printer import ATOM, PRODUCT, SIGNED, binding, name_text, spelled, to_text
from gdcli.expression.tokens import GREEK_NAMES
from gdcli.expression.tree import Node, walk
from gdcli.views.text import DEFAULT_PRECISION, Maths, brief, printable

_LONGEST_TREE = 1000  # characters
MOST_TERMS, _TERMS_PER_LINE = 50, 5  # of a sum

# Characters in TeX, where users' text must stay text.

_GREEK = {
    unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA").lower(): letter
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}
_SIGNS = r"\rightarrow \times \cdot \pm \nabla \partial \approx \le \ge \infty {}^2 {}^3 -"
_SYMBOLS = (
    {letter: f"\\{name}" for name, letter in _GREEK.items()}
    | {c.upper(): f"\\{name.title()}" for name, c in _GREEK.items() if c in "γδθλξπσφψω"}
    | dict(zip("→×·±∇∂≈≤≥∞²³−", _SIGNS.split(), strict=True))
    | {"ε": r"\varepsilon"}
)
_IN_TEXT = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "`": r"\textasciigrave{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "\xa0": "~",
}
_IN_MATHS = {character: "\\" + character for character in "&%$#_{} "} | {
    "\\": r"\backslash ",
    "~": r"\sim ",
    "^": r"\wedge ",
    "`": "'",
}


def text_tex(text: str) -> str:
    escaped = "".join(map(_text_character, unicodedata.normalize("NFC", printable(text))))
    return re.sub(r"([-,'])(?=\1)", r"\1{}", escaped)  # -- would become a dash


def _text_character(character: str) -> str:
    if character.isascii() or character in _IN_TEXT:
        return _IN_TEXT.get(character, character)
    if character in _SYMBOLS:
        return f"${_SYMBOLS[character]}$"
    # pdflatex stops at any character that its Latin fonts lack.
    accented = re.fullmatch(
        "[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327\u0328]",
        unicodedata.normalize("NFD", character),
    )
    if (accented and character < "\u0180") or character in "ßæÆøØłŁđĐıœŒ£€¥°µ§–—‘’“”…«»":
        return character
    return f"{{[}}U+{ord(character):04X}{{]}}"


def _maths_character(character: str) -> str:
    if character in _SYMBOLS:
        return f"{{{_SYMBOLS[character]}}}"
    if character.isascii():
        return _IN_MATHS.get(character, character)
    return rf"\text{{{_text_character(character)}}}"


# MathML, which browsers show with no script.

_GAP = '<mspace width="1em"></mspace>'
# Every report builds its MathML, and importing `html` would take 1% of a short run.
_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", " ": "\xa0"})


def math_elements(formula: Maths) -> str:
    """Browsers never break a formula, so it is cut at each gap and before each later `=`."""
    pieces = []
    for clause in formula.mathml.replace(_GAP, f"{_GAP}\n").split("\n"):
        left, *links = re.split("(?=<mo>[=≈]</mo>)", clause)
        pieces += [left + "".join(links[:1]), *(f"<mspace></mspace>{x}" for x in links[1:])]
    return "".join(f'<math displaystyle="true">{piece}</math>' for piece in pieces)


def _element(tag: str, text: str) -> str:
    return f"<{tag}>{text.translate(_ESCAPES)}</{tag}>"


def _symbol_element(sign: str, is_prefix: bool = False) -> str:
    sign = {"-": "−", "'": "′"}.get(sign, sign)
    if is_prefix:  # a sign keeps to its number, where an operator stands apart
        return f'<mo form="prefix" lspace="0" rspace="0">{sign}</mo>'
    if sign in "∂∇∞′/":
        return f'<mi mathvariant="normal">{sign}</mi>'
    if sign in "()[]|":
        return f'<mo stretchy="false" lspace="0" rspace="0">{sign}</mo>'
    return _element("mn" if sign[0].isdigit() else "mi" if sign.isalpha() else "mo", sign)


def _fenced(opening: str, closing: str, inside: str = "%s") -> str:
    return f"<mrow><mo>{opening}</mo>{inside}<mo>{closing}</mo></mrow>"


def _grouped(markup: str) -> str:
    """As one element. A lone letter stays bare, or its index would sit too low."""
    return markup if markup.count("</") == 1 else f"<mrow>{markup}</mrow>"


# The three forms together.


def _form(text: str, tex: str, mathml: str) -> Callable[..., Maths]:
    """A way to lay out parts, each of which takes the place of a %s."""
    return lambda *parts: Maths(
        text % tuple(part.text for part in parts),
        tex % tuple(part.tex for part in parts),
        mathml % tuple(_grouped(part.mathml) for part in parts),
    )


_POWER = _form("%s^%s", "%s^{%s}", "<msup>%s%s</msup>")
_INDEX = _form("%s_%s", "%s_{%s}", "<msub>%s%s</msub>")
_FRACTION = _form("%s/%s", r"\frac{%s}{%s}", "<mfrac>%s%s</mfrac>")
_GROUP = _form("%s", "{%s}", "%s")
_BRACKETS = _form("(%s)", r"\left(%s\right)", _fenced("(", ")"))
_LAYOUTS = {  # of the operations that need no brackets around their arguments
    "/": _FRACTION,
    "sqrt": _form("√(%s)", r"\sqrt{%s}", "<msqrt>%s</msqrt>"),
    "cbrt": _form("∛(%s)", r"\sqrt[3]{%s}", "<mroot>%s<mn>3</mn></mroot>"),
    "abs": _form("|%s|", r"\left|%s\right|", _fenced("|", "|")),
    "floor": _form("⌊%s⌋", r"\left\lfloor %s\right\rfloor", _fenced("⌊", "⌋")),
    "ceil": _form("⌈%s⌉", r"\left\lceil %s\right\rceil", _fenced("⌈", "⌉")),
}
_MARKS = {  # on the piece before them
    "²": _form("%s²", "{%s}^2", "<msup>%s<mn>2</mn></msup>"),
    "ᵀ": _form("%sᵀ", "%s^T", "<msup>%s<mi>T</mi></msup>"),
    "_hat": _form("%s_hat", r"\hat{%s}", '<mover accent="true">%s<mo>ˆ</mo></mover>'),
}
_IDIOMS = {
    "1/2": Maths(
        "1/2", r"\tfrac{1}{2}", '<mfrac displaystyle="false"><mn>1</mn><mn>2</mn></mfrac>'
    ),
    ",  ": Maths(",  ", r",\quad ", f"<mo>,</mo>{_GAP}"),
    "...": Maths("...", r"\dots", "<mo>…</mo>"),
    " ": Maths(" ", " ", ""),
}
_IN_TEX = re.compile(r"(sin|cos|tan)h?|arc(sin|cos|tan)|exp|ln|log|min|max")
_PIECE = re.compile(
    r"""(?P<script>[_^])?\{(?P<field>\w*)\}|√\((?P<root>[^()]*)\)|(?P<index>(?<=[α-ω])[0-9])
    |(?P<function>\b(?:ln|exp)(?=\())|(?P<words>\b[a-z]{2,}(?:\ [a-z]{2,})*\b\ ?)
    |(?P<sign>(?<![\w})])[-+](?!\ ))|1/2\b|,\ \ |\.\.\.|_hat\b|[0-9]+(?:\.[0-9]+)?|.""",
    re.VERBOSE,
)


def maths(template: str, *fields: Maths, **named: Maths) -> Maths:
    """Fill in a template in plain notation, such as "α = 1/2 × ln({})"."""
    numbered = {str(place): field for place, field in enumerate(fields)}
    return _filled(template, iter(fields), numbered | named)


def _filled(template: str, fields: Iterator[Maths], named: Mapping[str, Maths]) -> Maths:
    pieces: list[Maths] = []
    for match in _PIECE.finditer(template):
        found, kind = match[0], match.lastgroup
        if kind == "field":
            piece = named[match["field"]] if match["field"] else next(fields)
            if match["script"]:
                piece = (_POWER if match["script"] == "^" else _INDEX)(pieces.pop(), piece)
        elif kind == "root":
            piece = _LAYOUTS["sqrt"](_filled(match["root"], fields, named))
        elif kind == "index":
            piece = replace(_INDEX(pieces[-1], figure(found)), text=pieces.pop().text + found)
        else:
            piece = _MARKS[found](pieces.pop()) if found in _MARKS else _literal(found, kind)
        pieces.append(piece)
    text = tex = mathml = ""
    for piece in pieces:
        joins_a_command = piece.tex[:1].isalpha() and tex[-1:].isalpha()  # as x would in \partial x
        text, mathml = text + piece.text, mathml + piece.mathml
        tex += " " * joins_a_command + piece.tex
    return Maths(text, tex, mathml)


def _literal(text: str, kind: str | None = None) -> Maths:
    if kind == "function":
        tex = f"\\{text}" if _IN_TEX.fullmatch(text) else rf"\mathrm{{{text}}}"
        return Maths(text, tex, f'<mi class="function">{text}</mi>')
    if kind == "words":
        return Maths(text, rf"\text{{{text}}}", _element("mtext", text))
    tex = _SYMBOLS.get(text, text)
    return _IDIOMS.get(text) or Maths(text, tex, _symbol_element(text, is_prefix=kind == "sign"))


def joined(separator: str, parts: Iterable[Maths]) -> Maths:
    fields = list(parts)
    return maths(separator.join(["{}"] * len(fields)), *fields)


def equation(*sides: Maths) -> Maths:
    return joined(" = ", sides)


def matrix(left: Maths, rows: Sequence[Sequence[Maths]]) -> Maths:
    """`left = ` and a matrix."""
    widths = [max(len(cell.text) for cell in column) for column in zip(*rows, strict=True)]
    lines = ("  ".join(c.text.rjust(w) for c, w in zip(row, widths, strict=True)) for row in rows)
    text = ("\n" + " " * len(f"{left} = ")).join(f"[ {line} ]" for line in lines)
    body = r" \\ ".join(" & ".join(cell.tex for cell in row) for row in rows)
    cells = ("".join(f"<mtd>{cell.mathml}</mtd>" for cell in row) for row in rows)
    table = _fenced("[", "]", f"<mtable><mtr>{'</mtr><mtr>'.join(cells)}</mtr></mtable>")
    return equation(left, Maths(text, rf"\begin{{bmatrix}} {body} \end{{bmatrix}}", table))


def figure(text: str) -> Maths:
    """A number that is already written, such as -0.5, 3/4 or 1e-05."""
    if text.startswith("-"):
        return maths("-{}", figure(text[1:]))
    if "/" in text:
        return _FRACTION(*map(figure, text.split("/")))
    if "e" in text:
        digits, exponent = text.split("e")
        return replace(maths("{} × 10^{}", figure(digits), figure(str(int(exponent)))), text=text)
    if text == "inf":
        return Maths(text, r"\infty", _symbol_element("∞"))
    return Maths(text, text, _element("mn", text))


def number(value: float | Fraction, precision: int = DEFAULT_PRECISION) -> Maths:
    return figure(brief(value, precision))


def operand(value: float | Fraction, precision: int = DEFAULT_PRECISION) -> Maths:
    """A number beside an operator, in brackets where it could be misread."""
    shown = number(value, precision)
    if value < 0:
        return maths("({})", shown)
    if "e" in shown.text:
        return replace(maths("({})", shown), text=shown.text)
    return replace(shown, text=f"({shown.text})") if "/" in shown.text else shown


def name(text: str) -> Maths:
    """A letter, which may have an index, or else a word."""
    match = re.fullmatch(rf"([A-Za-zΑ-Ωα-ω]|{GREEK_NAMES})(?:_?([0-9]+)|_([A-Za-z]))?", text)
    letter = _GREEK.get(match[1], match[1]) if match else ""
    if not match or not (letter.isascii() or letter in _SYMBOLS):
        word = _element("mi", printable(text)).replace("<mi>", '<mi class="name">')
        tex = "".join(map(_maths_character, printable(text)))
        return Maths(name_text(text), rf"\mathit{{{tex}}}", word)
    shown = Maths(letter, _SYMBOLS.get(letter, letter), _element("mi", letter))
    index = match[2] or match[3]
    return replace(_INDEX(shown, maths(index)) if index else shown, text=name_text(text))


def indexed(variable: str, index: int | str) -> Maths:
    """x after one step is x1; x1 after one step needs brackets."""
    base, place = name(variable), maths(str(index))
    if len(variable) > 1:
        return replace(_POWER(_GROUP(base), maths("({})", place)), text=f"{base}[{index}]")
    text = f"{base}{index}" if isinstance(index, int) else f"{base}[{index}]"
    return replace(_INDEX(base, place), text=text)


def weighted_sum(letter: str, weights: Sequence[float], precision: int) -> list[Maths]:
    """The lines of a sum such as 0.5·h1 + h2. A long one skips to its last term."""

    def term(place: int) -> Maths:
        part, weight = indexed(letter, place + 1), weights[place]
        return part if weight == 1 else maths("{}·{}", number(weight, precision), part)

    if len(weights) <= MOST_TERMS:
        terms = [term(place) for place in range(len(weights))]
    else:
        terms = [*map(term, range(3)), maths("..."), term(len(weights) - 1)]
    starts = range(0, len(terms), _TERMS_PER_LINE)
    first, *others = (joined(" + ", terms[at : at + _TERMS_PER_LINE]) for at in starts)
    return [first, *(maths("+ {}", line) for line in others)]


def tree(root: Node) -> Maths:
    if not (text := to_text(root, _LONGEST_TREE)):
        return replace(maths("(too long to show)"), text="(too long to show; --format json has it)")
    shown: dict[Node, Maths] = {}
    for node in walk(root := root.rewritten(spelled)):
        shown[node] = _typeset(node, shown)
    return replace(shown[root], text=text)


def as_on_paper(root: Node) -> Maths:
    """2x and (x + 3)(x - 2), without the signs for multiplying."""
    shown = tree(root)
    text = re.sub(r"(?<![\w^/.])([0-9.]+)\*(?![eE0-9])", r"\1", shown.text)
    return replace(shown, text=text.replace(")*(", ")("))


def _typeset(node: Node, shown: Mapping[Node, Maths]) -> Maths:
    def beside(part: Node, weakest: int) -> Maths:
        has_exponent = part.op == "number" and "e" in shown[part].text and weakest == ATOM
        is_whole = binding(part) >= weakest and not has_exponent
        return shown[part] if is_whole else _BRACKETS(shown[part])

    parts = [shown[argument] for argument in node.args]
    match node.op, node.args:
        case "number", _:
            return figure(to_text(node) or "")
        case _, ():
            return name({"pi": "π", "e": "e"}.get(node.op, node.name))
        case "+" | "-", (_, v):
            return maths(f"{{}} {node.op} {{}}", parts[0], beside(v, PRODUCT))
        case "*", (u, v):
            template = "{} {}" if _needs_no_dot(u, v) else "{} · {}"
            return maths(template, beside(u, SIGNED), beside(v, PRODUCT))
        case "^", (u, _):
            return _POWER(beside(u, ATOM), parts[1])
        case "neg", (u,):
            return maths("-{}", beside(u, PRODUCT))
    if node.op in _LAYOUTS:
        return _LAYOUTS[node.op](*parts)
    word, base = re.split("(?=[0-9])|$", re.sub("^a(?=(sin|cos|tan)$)", "arc", node.op), maxsplit=1)
    function = _literal(word, "function")
    function = _INDEX(function, figure(base)) if base else function
    return maths("{}{}", function, _BRACKETS(joined(", ", parts)))


def _needs_no_dot(left: Node, right: Node) -> bool:
    """2x and (x + 3)(x - 2) do not, but 2·3^x and m·age do."""
    while right.op in ("^", "*"):
        right = right.args[0]
    return binding(right) < SIGNED or (left.op == "number" and right.op not in ("number", "/"))
