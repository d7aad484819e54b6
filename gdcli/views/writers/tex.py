"""Users' text in LaTeX, where it must stay text."""

import re
import unicodedata

from gdcli.views.text import printable

GREEK = {
    unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA").lower(): letter
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}
_SIGNS = r"\rightarrow \times \cdot \pm \nabla \partial \approx \le \ge \infty {}^2 {}^3 -"
SYMBOLS = (
    {letter: f"\\{name}" for name, letter in GREEK.items()}
    | {c.upper(): f"\\{name.title()}" for name, c in GREEK.items() if c in "γδθλξπσφψω"}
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


def word_tex(word: str) -> str:
    """A name of several letters, inside a formula."""
    return rf"\mathit{{{''.join(map(_maths_character, printable(word)))}}}"


def with_any_script(tex: str) -> str:
    """For a reader that has more fonts than pdflatex: each character in place of its code."""

    def character(code: re.Match[str]) -> str:
        found = chr(int(code[1], 16))
        return found if not found.isascii() and printable(found) == found else code[0]

    return re.sub(r"\{\[\}U\+([0-9A-F]{4,5})\{\]\}", character, tex)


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
    tex = _text_character(character)
    return f"{{{SYMBOLS[character]}}}" if character in SYMBOLS else rf"\text{{{tex}}}"
