"""Users' text and expression trees in LaTeX."""

import re
import unicodedata

from gdcli.expression.printer import ATOM, PRODUCT, Pieces, binding, number_text, spell
from gdcli.expression.tree import Node
from gdcli.expression.words import GREEK_NAMES
from gdcli.views.text import printable

_GREEK = {
    letter: "\\" + unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA").lower()
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}
_GREEK |= {letter.upper(): _GREEK[letter].title() for letter in "γδθλξπσφψω"} | {
    "ε": r"\varepsilon"
}
SYMBOLS = _GREEK | {
    "→": r"\rightarrow",
    "×": r"\times",
    "·": r"\cdot",
    "±": r"\pm",
    "∇": r"\nabla",
    "∂": r"\partial",
    "≈": r"\approx",
    "≤": r"\le",
    "≥": r"\ge",
    "²": "{}^2",
    "³": "{}^3",
    "−": "-",
}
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
_UNSPELLED = {
    tex.removesuffix("{}").strip(): character
    for character, tex in (*SYMBOLS.items(), *_IN_TEXT.items(), *_IN_MATHS.items())
} | {r"\text": ""}
_NAMED_FUNCTIONS = {
    "asin": "arcsin",
    "acos": "arccos",
    "atan": "arctan",
    "log2": "log_2",
    "log10": "log_{10}",
} | {
    name: name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "exp", "ln", "min", "max")
}


def text_tex(text: str) -> str:
    escaped = "".join(map(_text_character, unicodedata.normalize("NFC", printable(text))))
    return re.sub(r"([-,'])(?=\1)", r"\1{}", escaped)  # -- would become a dash


def plain_text(tex: str) -> str:
    """The words that `text_tex` or `name_tex` spelled."""
    return re.sub(
        r"\\[A-Za-z]+ ?|\\.|[{}$~]",
        lambda match: _UNSPELLED.get(match[0].strip(), match[0][1:]),
        with_any_script(tex),
    )


def with_any_script(tex: str) -> str:
    """For a reader that has more fonts than pdflatex: each character in place of its code."""

    def character(code: re.Match[str]) -> str:
        found = chr(int(code[1], 16))
        return found if not found.isascii() and printable(found) == found else code[0]

    return re.sub(r"\{\[\}U\+([0-9A-F]{4,5})\{\]\}", character, tex)


def name_tex(name: str) -> str:
    match = re.fullmatch(
        rf"([A-Za-z{''.join(_GREEK)}]|{GREEK_NAMES})(?:_?([0-9]+)|_([A-Za-z]))?", name
    )
    if not match:
        return rf"\mathit{{{''.join(map(_maths_character, printable(name)))}}}"
    letter = _GREEK.get(match[1], match[1] if len(match[1]) == 1 else "\\" + match[1])
    return f"{letter}_{{{index}}}" if (index := match[2] or match[3]) else letter


def number_tex(text: str) -> str:
    text = re.sub(r"(\d+)/(\d+)", r"\\frac{\1}{\2}", text).replace("inf", r"\infty")
    return re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", text)


def tree_tex(root: Node, limit: int) -> str | None:
    return spell(root, _pieces, limit)


def _text_character(character: str) -> str:
    if character.isascii() or character in _IN_TEXT:
        return _IN_TEXT.get(character, character)
    if character in SYMBOLS:
        return f"${SYMBOLS[character]}$"
    # pdflatex stops at any character that its Latin fonts lack.
    accented = re.fullmatch(
        "[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327\u0328]",
        unicodedata.normalize("NFD", character),
    )
    if (accented and character < "\u0180") or character in "ßæÆøØłŁđĐıœŒ£€¥°µ§–—‘’“”…«»":
        return character
    return f"{{[}}U+{ord(character):04X}{{]}}"


def _maths_character(character: str) -> str:
    if character.isascii():
        return _IN_MATHS.get(character, character)
    return (
        f"{{{SYMBOLS[character]}}}"
        if character in SYMBOLS
        else rf"\text{{{_text_character(character)}}}"
    )


def _operand(node: Node, weakest: int) -> Pieces:
    has_exponent = node.op == "number" and "e" in repr(node.value) and weakest == ATOM
    is_whole = binding(node) >= weakest and not has_exponent
    return (node,) if is_whole else (r"\left(", node, r"\right)")


def _pieces(node: Node) -> Pieces:
    if node.op == "number":
        return (number_tex(number_text(node.value)),)
    if not node.args:
        return (name_tex(node.name) if node.op == "name" else {"pi": r"\pi", "e": "e"}[node.op],)
    u, v = node.args[0], node.args[-1]
    match node.op:
        case "+" | "-":
            return (u, f" {node.op} ", *_operand(v, PRODUCT))
        case "*":
            return (
                *_operand(u, PRODUCT - 1),
                " " if _needs_no_dot(u, v) else r" \cdot ",
                *_operand(v, PRODUCT),
            )
        case "/":
            return (r"\frac{", u, "}{", v, "}")
        case "^":
            return (*_operand(u, ATOM), "^{", v, "}")
        case "neg":
            return ("-", *_operand(u, PRODUCT))
        case "sqrt" | "cbrt":
            return (r"\sqrt{" if node.op == "sqrt" else r"\sqrt[3]{", u, "}")
        case "abs":
            return (r"\left|", u, r"\right|")
    known = _NAMED_FUNCTIONS.get(node.op)
    arguments = (u, ", ", v) if len(node.args) == 2 else (u,)
    return (f"\\{known}" if known else rf"\mathrm{{{node.op}}}", r"\left(", *arguments, r"\right)")


def _needs_no_dot(left: Node, right: Node) -> bool:
    """2x and (x + 3)(x - 2) do not, but 2·3^x and m·age do."""
    while right.op in ("^", "*"):
        right = right.args[0]
    return binding(right) < PRODUCT - 1 or (left.op == "number" and right.op not in ("number", "/"))
