"""Cut typed or pasted maths into tokens that remember their place in the text."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from gdcli.errors import ExpressionError
from gdcli.expression.syntax.words import Known, UnclearWordError, read_word

MAX_LENGTH = 100_000

_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ˣʸⁿ"
_LOWER_THE_RAISED = str.maketrans(_RAISED, "0123456789+-xyn")
_SIGNS = dict(zip("−–—‐×·⋅∙∗÷⁄∕∣", "----*****///|", strict=True))
_FRACTIONS = "¼-¾⅐-⅞"
_LETTER = rf"[^\W\d_π{_RAISED}{_FRACTIONS}]"
_TOKEN = re.compile(
    rf"""(?P<space>[\s$\u200b\u2061\u2062\ufeff]+|\\(?:left|right)(?![a-z])|\\[,;!\ ])
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)
    |(?P<raised>[{_RAISED}]+)
    |(?P<fraction>(?<![0-9])[{_FRACTIONS}])
    |(?P<root>(?:\\?sqrt|√)\[[0-9a-z]+\](?=\s*[{{(])|∛)
    |(?P<quoted>`[^`]+`)
    |(?P<sign>\*\*|\.[*/^]|\\(?:cdot|times|d?frac)|[-+*/^=,|√π()\[\]{{}}])
    |(?P<word>\\?{_LETTER}(?:{_LETTER}|_\{{\w+\}}|[0-9_])*)""",
    re.VERBOSE,
)
_SAME_SIGN = {
    "**": "^",
    ".^": "^",
    ".*": "*",
    "./": "/",
    r"\cdot": "*",
    r"\times": "*",
    r"\dfrac": r"\frac",
}
_BRACKET_AHEAD = re.compile(r"\s*(?:\\left)?[(\[{]")
_POWER_THEN_BRACKET = re.compile(rf"(?:[{_RAISED}]+|\^[0-9]+|\^\{{[0-9]+\}})\(")


class Token(NamedTuple):
    kind: str  # number, name, constant, function, end, or the sign itself
    text: str
    start: int
    end: int


def tokenize(text: str, known: Known) -> list[Token]:
    if len(text) > MAX_LENGTH:
        message = f"The expression is longer than the limit of {MAX_LENGTH:,} characters."
        raise ExpressionError(message, text, MAX_LENGTH)
    plain = text if text.isascii() else "".join(map(_plain_character, text))
    tokens: list[Token] = []
    position = 0
    while position < len(plain):
        match = _TOKEN.match(plain, position)
        if not match:
            raise ExpressionError(f"'{text[position]}' has no meaning here.", text, position)
        try:
            tokens += [Token(*piece, *match.span()) for piece in _read(match, text, known)]
        except UnclearWordError as error:
            raise ExpressionError(error.args[0], text, position, error.args[1]) from None
        position = match.end()
    return [*tokens, Token("end", "", len(text), len(text))]


def _plain_character(character: str) -> str:
    """One character for one, so that carets stay in place. NFKC alone would turn x² into x2."""
    plain = unicodedata.normalize("NFKC", character)
    if character in _RAISED or len(plain) > 1 or "super" in unicodedata.decomposition(character):
        return character
    return _SIGNS.get(plain, plain)


def _read(match: re.Match[str], text: str, known: Known) -> Iterator[tuple[str, str]]:
    found = match[0]
    match match.lastgroup:
        case "number":
            yield "number", found
        case "raised":
            yield from _as_if_typed(f"^({found.translate(_LOWER_THE_RAISED)})", known)
        case "fraction":
            yield from _as_if_typed(f"({unicodedata.normalize('NFKC', found)})", known)
        case "root" if found[-2:] in ("∛", "2]", "3]") and len(re.findall("[0-9]", found)) < 2:
            yield "function", "sqrt" if "2" in found else "cbrt"
        case "root":
            raise UnclearWordError("Only square and cube roots have a sign.", "Type x^(1/4).")
        case "quoted":
            name = text[match.start() + 1 : match.end() - 1]
            yield "name", known.find(name) or name
        case "sign" if found == "π":
            yield "constant", "pi"
        case "sign":
            yield _SAME_SIGN.get(found, found), found
        case "word":
            word = re.sub(r"[\\{}]", "", found)
            if not word.isidentifier() or unicodedata.normalize("NFKC", word) != word:
                raise UnclearWordError(f"'{word}' is not a name.", "Type powers with ^, as in x^a.")
            raised_call = _POWER_THEN_BRACKET.match(match.string, match.end()) and re.search(
                "(sin|cos|tan)h?$", word
            )
            bracket = raised_call or _BRACKET_AHEAD.match(match.string, match.end())
            yield from read_word(word, known, bool(bracket))


def _as_if_typed(text: str, known: Known) -> Iterator[tuple[str, str]]:
    return ((token.kind, token.text) for token in tokenize(text, known)[:-1])
