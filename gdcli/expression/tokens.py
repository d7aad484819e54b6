"""Cut typed or pasted maths into tokens that remember their place in the text."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple, NoReturn

from gdcli.errors import ExpressionError, shorten
from gdcli.expression.tree import CONSTANTS
from gdcli.expression.words import (
    FOR_CONDITIONS,
    FOR_MATRICES,
    GREEK_NAMES,
    RESERVED,
    WORD,
    Known,
    Next,
    UnclearWordError,
    function_named,
    read_word,
    unknown_function,
)

MAX_LENGTH = 100_000
CLOSERS = {"(": ")", "[": "]", "{": "}"}

_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ˣʸⁿ"
_LOWER_THE_RAISED = str.maketrans(_RAISED, "0123456789+-xyn")
_SIGNS = dict(zip("−–—‐×·⋅∙∗÷⁄∕∣", "----*****///|", strict=True))
_FRACTIONS = "¼-¾⅐-⅞"
_LETTER = rf"[^\W\d_π{_RAISED}{_FRACTIONS}]"
_LIBRARIES = "np|numpy|jnp|math|Math|torch|sympy|sp|scipy|special"
_TOKEN = re.compile(
    rf"""(?P<space>[\s$\u200b\u2061\u2062\ufeff]+|\\(?:left|right)(?![a-z])|\\[,;!\ ]|;\s*$)
    |(?P<matrix>[ᵀ⊤‖@]|'(?=\s*[*A-Za-z])|%\*%|\.T\b|\\(?:top|intercal|\|))
    |(?P<condition>[<>≤≥])
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)
    |(?P<raised>[{_RAISED}]+)
    |(?P<fraction>(?<![0-9])[{_FRACTIONS}])
    |(?P<root>(?:\\?sqrt|√)\[[0-9a-z]+\](?=\s*[{{(])|∛)
    |(?P<quoted>`[^`]+`)
    |(?P<sign>\*\*|\.[*/^]|\\(?:cdot|times|d?frac)|[-+*/^=,|√π()\[\]{{}}])
    |(?:(?:{_LIBRARIES})\.)+(?P<in_library>[a-z]\w*)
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
_FUNCTION_POWER = rf"[{_RAISED}]+|\^[0-9]+|\^\{{[0-9]+\}}"
# The x^T of x^T*A*x or x^TAx, but not a power such as 2^T, e^T or x^Tmax.
_TRANSPOSE = (
    rf"(?:(?!\be){_LETTER}[0-9]*|[)\]])\s*(?:\^|\*\*)\s*"
    rf"(?P<power>[{{(]T[}})]|T(?=[A-Z]?[a-z]?\b))(?=\s*(?:[*(\[\\]|{_LETTER}))"
)
NO_MATRICES = "This is matrix notation, but each name here stands for one number."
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
    for found in re.finditer(_TRANSPOSE, plain) if "T" in plain else ():
        word = re.findall(WORD, plain[found.start("power") : found.end() + 2])[0]
        if not known.find(word) and not known.find("T"):
            hint = f"{FOR_MATRICES} For a power, type `{word}` in backticks."
            raise ExpressionError(NO_MATRICES, text, found.start("power"), hint)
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
        case "matrix":
            raise UnclearWordError(NO_MATRICES, FOR_MATRICES)
        case "condition":
            raise UnclearWordError("An expression cannot hold a comparison.", FOR_CONDITIONS)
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
        case "word" if re.fullmatch(rf"\\({GREEK_NAMES})", found):  # \gamma is always the letter
            yield from read_word(found[1:], known)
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
    raise unknown_function(word, may_be_a_product=False)


def _after(word: str, text: str, position: int) -> Next:
    """In sin^2(x), the argument stands after the power."""
    if _MAY_HAVE_A_POWER.search(word) and (
        power := re.compile(_FUNCTION_POWER).match(text, position)
    ):
        position = power.end()
    if _BRACKET_AHEAD.match(text, position):
        return Next.BRACKET
    return Next.VALUE if _VALUE_AHEAD.match(text, position) else Next.OTHER


def _as_if_typed(text: str, known: Known) -> Iterator[tuple[str, str]]:
    return ((token.kind, token.text) for token in tokenize(text, known)[:-1])


def _settle_short_names(tokens: list[Token], known: Known) -> list[Token]:
    """Replace each token of kind `pair` or `e`, whose meaning depends on the rest of the text.

    In a function, `ab` is a product and `e` is 2.718... In an equation that is fitted to a table,
    `Km` and `e` are usually parameters, so letters are split only where something shows a product.
    """
    tokens = list(_split_pairs(tokens, known))
    is_constant = not known.columns or any(
        token.kind == "e" and _is_raised(tokens, place) for place, token in enumerate(tokens)
    )
    kind, text = ("constant", "e") if is_constant else ("name", known.find("e") or "e")
    return [t._replace(kind=kind, text=text) if t.kind == "e" else t for t in tokens]


def _split_pairs(tokens: list[Token], known: Known) -> Iterator[Token]:
    uses_stars = any(token.kind == "*" for token in tokens)
    exponent_ends = _operand_ends(tokens)
    nearest_column = len(tokens)
    settled: list[list[Token]] = []
    # From the right, so that in ab^(kx) the exponent is read before its base.
    for place, token in reversed(list(enumerate(tokens))):
        parts = [token]
        if token.kind == "pair":
            first, second = token.text[0], token.text[1]
            is_base = tokens[place + 1].kind == "^"
            is_product = (
                not known.columns
                or known.is_column(second)  # mx
                or (is_base and second == "e")  # ae^x
                or (is_base and nearest_column < exponent_ends[place + 2])  # ab^x
                or (known.is_column(first) and not uses_stars)  # xa + b
            )
            letters = (*read_word(first, known), *read_word(second, known))
            read = letters if is_product else [("name", token.text)]
            parts = [token._replace(kind=kind, text=text) for kind, text in read]
        if any(part.kind == "name" and part.text in known.columns for part in parts):
            nearest_column = place
        settled.append(parts)
    return (token for parts in reversed(settled) for token in parts)


def _operand_ends(tokens: list[Token]) -> list[int]:
    """For each token, the place just after the exponent that would start with it."""
    ends = list(range(1, len(tokens) + 1))
    closers: list[int] = []
    for place in reversed(range(len(tokens) - 1)):
        kind = tokens[place].kind
        if kind in CLOSERS.values():
            closers.append(place)
        elif kind in CLOSERS and closers:
            ends[place] = closers.pop() + 1
        elif kind in ("+", "-", "function", "√"):
            ends[place] = ends[place + 1]
    return ends


def _is_raised(tokens: list[Token], place: int) -> bool:
    """As in e^x, or in (e)^x."""
    in_brackets = tokens[place - 1].kind in CLOSERS and tokens[place + 1].kind in CLOSERS.values()
    return tokens[place + 1 + in_brackets].kind == "^"


_STARTS_A_FACTOR = {"number", "name", "constant", "function", "√", r"\frac", *CLOSERS}


class Cursor:
    """The parser's place among the tokens, and the refusals that point at that place."""

    def __init__(self, text: str, known: Known) -> None:
        self.text = text
        self.tokens = _settle_short_names(tokenize(text, known), known)
        self.index = 0
        self.inside_bars = False

    @property
    def next(self) -> Token:
        return self.tokens[self.index]

    def take(self, *kinds: str) -> Token | None:
        token = self.next
        if token.kind not in kinds:
            return None
        self.index += 1
        return token

    def ahead(self, count: int) -> list[str]:
        return [token.kind for token in self.tokens[self.index : self.index + count]]

    def at_factor(self) -> bool:
        kind = self.next.kind
        return kind in _STARTS_A_FACTOR or (kind == "|" and not self.inside_bars)

    def refuse_loose_factor(self, first: Token, operator: Token, place: str) -> None:
        """In 1/2x, e^2x and √2x, the x may or may not belong to the operator before it."""
        if not self.at_factor() or self.next.kind == "number":
            return
        last, loose = self.tokens[self.index - 1], self.next
        inner = last.text if last.start == loose.start else self.text[operator.end : last.end]
        inner = shorten(inner.strip(), 20)
        factor = loose.text if loose.kind in ("name", "constant") else "..."
        head = self.text[first.start : operator.end][-20:]
        self.refuse(
            f"It is unclear whether this belongs {place}.",
            f"Type {head}({inner}*{factor}) if it does, or {head}{inner}*{factor} if not.",
        )

    def refuse_undefined_call(self, name: Token) -> None:
        """`f(x)` is meant as a call, unlike `x(y)` and `a(x+1)`."""
        looks_called = self.ahead(3) in (["(", "name", ")"], ["(", "name", ","])
        if looks_called and name.text not in ("x", "y", "z"):
            hint = f"Type its formula, or {name.text}*(...) for a product."
            self.refuse(f"There is no function called '{name.text}'.", hint, name)

    def unexpected(self, wanted: str) -> NoReturn:
        token = self.next
        if token.kind == "end":
            self.refuse(f"The expression ends where {wanted} should be.")
        if decimal := re.search(
            r"([0-9]+),([0-9]+)$", self.text[: self.tokens[self.index + 1].end]
        ):
            hint = f"Type {decimal[1]}.{decimal[2]} with a point"
            thousands = f", or {decimal[1]}{decimal[2]} for thousands" * (len(decimal[2]) == 3)
            self.refuse("A number in an expression cannot hold a comma.", f"{hint}{thousands}.")
        if token.kind == ",":
            hint = "For a base, type ln(x)/ln(2)."
            self.refuse("Only min, max and pow take several arguments.", hint)
        self.refuse(f"Expected {wanted}, but found '{token.text}'.")

    def refuse(self, message: str, hint: str = "", at: Token | None = None) -> NoReturn:
        raise ExpressionError(message, self.text, (at or self.next).start, hint)
