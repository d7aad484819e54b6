"""Cut typed or pasted maths into tokens that remember their place in the text."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from gdcli.errors import ExpressionError
from gdcli.expression.syntax.spellings import LIBRARIES, RESERVED, function_named
from gdcli.expression.syntax.words import Known, Next, UnclearWordError, read_word, unknown_function
from gdcli.expression.tree import CONSTANTS

MAX_LENGTH = 100_000
CLOSERS = {"(": ")", "[": "]", "{": "}"}

_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ˣʸⁿ"
_LOWER_THE_RAISED = str.maketrans(_RAISED, "0123456789+-xyn")
_SIGNS = dict(zip("−–—‐×·⋅∙∗÷⁄∕∣", "----*****///|", strict=True))
_FRACTIONS = "¼-¾⅐-⅞"
_LETTER = rf"[^\W\d_π{_RAISED}{_FRACTIONS}]"
_TOKEN = re.compile(
    rf"""(?P<space>[\s$\u200b\u2061\u2062\ufeff]+|\\(?:left|right)(?![a-z])|\\[,;!\ ]|;\s*$)
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)
    |(?P<raised>[{_RAISED}]+)
    |(?P<fraction>(?<![0-9])[{_FRACTIONS}])
    |(?P<root>(?:\\?sqrt|√)\[[0-9a-z]+\](?=\s*[{{(])|∛)
    |(?P<quoted>`[^`]+`)
    |(?P<sign>\*\*|\.[*/^]|\\(?:cdot|times|d?frac)|[-+*/^=,|√π()\[\]{{}}])
    |(?:{"|".join(LIBRARIES)})\.(?P<in_library>[a-z]\w*)
    |\\(?:operatorname|mathrm)\{{(?P<upright>[A-Za-z]+)\}}
    |(?P<logarithm>\\log_(?:[0-9]+|\{{[0-9]+\}}))
    |(?P<element>(?!(?:{"|".join(RESERVED)})\[){_LETTER}+\[[0-9]+\])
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
_VALUE_AHEAD = re.compile(r"\s*(?:\w|\\(?!cdot|times|right))")
_FUNCTION_POWER = re.compile(rf"[{_RAISED}]+|\^[0-9]+|\^\{{[0-9]+\}}")
_MAY_HAVE_A_POWER = re.compile(r"(?:sin|cos|tan)h?$|^(?:sen|tg)h?$")


class Token(NamedTuple):
    kind: str  # number, end, the kind of a word's `Part`, or the sign itself
    text: str
    start: int
    end: int


def tokenize(text: str, known: Known) -> list[Token]:
    """The last token is always of kind `end`."""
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
    """Turn look-alikes such as 𝑥 and − into ASCII, one for one, so that an error's ^ lines up.

    Raised characters stay: NFKC alone would turn x² into x2.
    """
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
        case "in_library":
            yield _library_member(match["in_library"])
        case "element":  # x[0] is the variable x0
            name = re.sub(r"[][]", "", found)
            yield "name", known.find(name) or name
        case "word" | "upright" | "logarithm":
            word = re.sub(r"[\\{}]", "", match[match.lastgroup])
            if not word.isidentifier() or unicodedata.normalize("NFKC", word) != word:
                raise UnclearWordError(f"'{word}' is not a name.", "Type powers with ^, as in x^a.")
            yield from read_word(word, known, _after(word, match.string, match.end()))


def _library_member(word: str) -> tuple[str, str]:
    if word in CONSTANTS:
        return "constant", word
    if function := function_named(word, bracket_follows=True):
        return "function", function
    raise unknown_function(word)


def _after(word: str, text: str, position: int) -> Next:
    """In sin^2(x), the argument stands after the power."""
    if _MAY_HAVE_A_POWER.search(word) and (power := _FUNCTION_POWER.match(text, position)):
        position = power.end()
    if _BRACKET_AHEAD.match(text, position):
        return Next.BRACKET
    return Next.VALUE if _VALUE_AHEAD.match(text, position) else Next.OTHER


def _as_if_typed(text: str, known: Known) -> Iterator[tuple[str, str]]:
    return ((token.kind, token.text) for token in tokenize(text, known)[:-1])
