"""Cut typed or pasted maths into tokens that remember their place in the text.

A run of letters is one name, a function, or a product such as `xyz` or `xln`. The name of a
function that people know is that function, or is refused as one. It is never split.
"""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from typing import NamedTuple

from gdcli.errors import ExpressionError
from gdcli.expression.functions import (
    ALSO_VARIABLES,
    OTHER_LANGUAGES,
    RESERVED,
    TYPED,
    function_named,
)
from gdcli.expression.tree import CONSTANTS

MAX_LENGTH = 100_000
CLOSERS = {"(": ")", "[": "]", "{": "}"}
WORD = r"[^\W\d_]\w*"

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
    # number, name, constant, function, end or the sign itself. A `pair` of letters or an `e` waits
    # for its neighbours to settle what it is.
    kind: str
    text: str
    start: int = 0
    end: int = 0


class Known(NamedTuple):
    """The user's own names, which are never split into letters."""

    exact: frozenset[str] = frozenset()
    any_case: Mapping[str, str] = {}  # by their folded spelling
    columns: frozenset[str] = frozenset()

    def find(self, word: str) -> str | None:
        return word if word in self.exact else self.any_case.get(word.casefold())

    def is_column(self, word: str) -> bool:
        return self.find(word) in self.columns


class _UnclearError(Exception):
    """Carries the message and the hint; `_scan` knows the place."""


class _Next(Enum):
    """What stands after a word."""

    BRACKET = auto()
    VALUE = auto()  # as in `ln x`
    OTHER = auto()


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
    end = Token("end", "", len(text), len(text))
    return _settle_short_names([*_scan(plain, text, known), end], known)


def _scan(plain: str, text: str, known: Known) -> Iterator[Token]:
    position = 0
    while position < len(plain):
        match = _TOKEN.match(plain, position)
        if not match:
            raise ExpressionError(f"'{text[position]}' has no meaning here.", text, position)
        try:
            yield from (Token(t.kind, t.text, *match.span()) for t in _read(match, text, known))
        except _UnclearError as error:
            raise ExpressionError(error.args[0], text, position, error.args[1]) from None
        position = match.end()


def _plain_character(character: str) -> str:
    """Turn look-alikes such as 𝑥 and − into ASCII, one for one, so that an error's ^ lines up.

    Raised characters stay: NFKC alone would turn x² into x2.
    """
    plain = unicodedata.normalize("NFKC", character)
    if character in _RAISED or len(plain) > 1 or "super" in unicodedata.decomposition(character):
        return character
    return _SIGNS.get(plain, plain)


def _read(match: re.Match[str], text: str, known: Known) -> Iterator[Token]:
    found = match[0]
    match match.lastgroup:
        case "matrix":
            raise _UnclearError(NO_MATRICES, FOR_MATRICES)
        case "condition":
            raise _UnclearError("An expression cannot hold a comparison.", _FOR_CONDITIONS)
        case "number":
            yield Token("number", found)
        case "raised":
            yield from _scan(f"^({found.translate(_LOWER_THE_RAISED)})", text, known)
        case "fraction":
            top, bottom = re.findall("[0-9]+", unicodedata.normalize("NFKC", found))
            yield from _scan(f"({top}/{bottom})", text, known)
        case "root" if found[-2:] in ("∛", "2]", "3]") and len(re.findall("[0-9]", found)) < 2:
            yield Token("function", "sqrt" if "2" in found else "cbrt")
        case "root":
            raise _UnclearError("Only square and cube roots have a sign.", "Type x^(1/4).")
        case "quoted":
            name = text[match.start() + 1 : match.end() - 1]
            yield Token("name", known.find(name) or name)
        case "sign" if found == "π":
            yield Token("constant", "pi")
        case "sign":
            yield Token(_SAME_SIGN.get(found, found), found)
        case "in_library" if match["in_library"] in CONSTANTS:
            yield Token("constant", match["in_library"])
        case "in_library" if function := function_named(match["in_library"], bracket_follows=True):
            yield Token("function", function)
        case "in_library":
            raise _unknown_function(match["in_library"], may_be_a_product=False)
        case "element":  # x[0] is the variable x0
            name = re.sub(r"[][]", "", found)
            yield Token("name", known.find(name) or name)
        case "word" if re.fullmatch(rf"\\({GREEK_NAMES})", found):  # \gamma is always the letter
            yield from _read_word(found[1:], known)
        case "word" | "upright" | "logarithm":
            word = re.sub(r"[\\{}]", "", match[match.lastgroup])
            if not word.isidentifier() or unicodedata.normalize("NFKC", word) != word:
                raise _UnclearError(f"'{word}' is not a name.", "Type powers with ^, as in x^a.")
            yield from _read_word(word, known, _after(word, match.string, match.end()))


def _after(word: str, text: str, position: int) -> _Next:
    """In sin^2(x), the argument stands after the power."""
    power = _MAY_HAVE_A_POWER.search(word) and re.compile(_FUNCTION_POWER).match(text, position)
    position = power.end() if power else position
    if _BRACKET_AHEAD.match(text, position):
        return _Next.BRACKET
    return _Next.VALUE if _VALUE_AHEAD.match(text, position) else _Next.OTHER


# What a word means.

# Functions that gdcli lacks, and what to type for them.
FOR_MATRICES = "Write it out with a variable for each entry, as in x1^2 + 2*x1*x2."
_FOR_CONDITIONS = "For a bend at p, type max(0, x - p). For a step, type (1 + sign(x - p))/2."
_INSTEAD = {
    name: hint
    for names, hint in {
        "sec": "Type 1/cos(...).",
        "sech": "Type 1/cosh(...).",
        "csc cosec": "Type 1/sin(...).",
        "cot cotg ctg": "Type 1/tan(...).",
        "exp2": "Type 2^(...).",
        "round rint": "Type floor(x + 1/2).",
        "logit qlogis": "Type ln(p/(1 - p)).",
        "plogis": "Type sigmoid(...).",
        "softplus": "Type ln(1 + exp(...)).",
        "pnorm ndtr": "Type erfc(-x/sqrt(2))/2.",
        "hypot": "Type sqrt(x^2 + y^2).",
        "clip clamp": "Type min(max(x, low), high).",
        "where ifelse if piecewise heaviside": _FOR_CONDITIONS,
        "dot matmul norm transpose det inv mathbf": FOR_MATRICES,
    }.items()
    for name in names.split()
}
# Those of math, NumPy, SciPy and R that would otherwise pass for a product, such as a*max(...).
_LOOKS_LIKE_A_PRODUCT = (
    r"[Gg]amma(ln|sgn)?|beta(ln)?|zeta|psi|[ijky][01]e?|y[nv]|[at](min|max)|[ghpt]mean|fsum|isin"
    r"|isqrt|[a-z]_roots|[dpqr]exp|[ac]log"
)

GREEK_NAMES = (
    "alpha|beta|gamma|delta|epsilon|zeta|eta|theta|kappa|lambda|mu|nu|xi|rho|sigma|tau|phi|chi|psi"
    "|omega"
)

_RESERVED, _OTHERS = (
    "|".join(sorted(names, key=len, reverse=True)) for names in (RESERVED, OTHER_LANGUAGES)
)
# These are compiled only when a word needs them, which saves every run some milliseconds.
_ENDS_IN_CALL = rf"(\w{{1,12}}?)({_RESERVED}|{_OTHERS}|{'|'.join(ALSO_VARIABLES)})"
_HIDDEN_CALL = rf"({_RESERVED}|(?:{_OTHERS})(?=[0-9]*[xyz][0-9]*$)|pi)"
_STATISTIC_SUFFIX = r"(?<=\w)(?:min|max|mean|sum)[0-9]*$"
_INDEXED_FACTORS = rf"(?:{_LETTER}[0-9]+)+{_LETTER}[0-9]*"


def _read_word(word: str, known: Known, after: _Next = _Next.OTHER) -> list[Token]:
    """Split a word into its factors."""
    lower, name, bracket = word.lower(), known.find(word), after is _Next.BRACKET
    if bracket and word[0] == "A" and word[1:] in RESERVED and lower in RESERVED:
        message = f"'{word}' could be {lower}, or A times {word[1:]}."
        raise _UnclearError(message, f"Type {lower}(...) or A*{word[1:]}(...).")
    if (lower in RESERVED and not name) or (bracket and lower in (*RESERVED, *ALSO_VARIABLES)):
        return [Token("function", RESERVED.get(lower, lower))]
    if word in ("e", "pi") and word not in known.exact:
        return [Token("e" if word == "e" else "constant", word)]
    if name or len(word) == 1:
        return [Token("name", name or word)]
    if after is not _Next.OTHER and (function := function_named(word, bracket)):
        return [Token("function", function)]
    if lower == "pi":
        return [Token("constant", "pi")]
    if lower in ("inf", "infinity", "nan"):
        raise _UnclearError(f"'{word}' is not a number that can be worked with.", "")
    if bracket and re.fullmatch(_LOOKS_LIKE_A_PRODUCT, word):
        raise _unknown_function(word)
    call = None if after is _Next.OTHER else re.fullmatch(_ENDS_IN_CALL, word)
    is_name = not bracket and re.search(_STATISTIC_SUFFIX, word)
    if call and not is_name and _may_multiply_a_bracket(call[1], known):
        return [*_read_word(call[1], known), *_read_word(call[2], Known(), after)]
    meant_as_call = after is _Next.VALUE and (word in _INSTEAD or word.startswith("log_"))
    if meant_as_call or (bracket and not _may_multiply_a_bracket(word, known)):
        raise _unknown_function(word)
    _refuse_hidden_call(word)
    if _is_pair(word):
        return [Token("pair", word)]
    if _is_product(word):
        letters = re.findall(rf"{_LETTER}[0-9]*", word)
        return [part for letter in letters for part in _read_word(letter, known)]
    return [Token("name", word)]


def _unknown_function(word: str, may_be_a_product: bool = True) -> _UnclearError:
    hint = f"The functions are {', '.join(TYPED)}."
    if word.lower() in _INSTEAD:
        hint = _INSTEAD[word.lower()]
    elif word.startswith("log_"):
        hint = f"For a base, type ln(...)/ln({word.removeprefix('log_')})."
    elif may_be_a_product:
        hint += " If you mean a product, put * between its factors."
    return _UnclearError(f"There is no function called '{word}'.", hint)


def is_plain_name(name: str) -> bool:
    """Whether `name` is printed without backticks. `Km` is, but `xy` would look like a product."""
    if not re.fullmatch(r"[A-Za-zΑ-Ωα-ορ-ω][A-Za-z0-9_]*", name):
        return False
    try:
        parts = _read_word(name, Known())
    except _UnclearError:
        return False
    if parts == [Token("pair", name)]:
        return not re.search("[xyz]", name)
    return parts == [Token("name", name)]


def _is_pair(word: str) -> bool:
    return len(word) == 2 and word.isalpha() and not re.fullmatch(GREEK_NAMES, word)


def _is_product(word: str) -> bool:
    return bool(re.fullmatch(f"[xyz]{{3,}}|{_INDEXED_FACTORS}", word))


def _may_multiply_a_bracket(word: str, known: Known) -> bool:
    """`x(x+1)` and `xy(x+1)` are products, but `foo(x)` and `sh(x)` are meant as calls."""
    return bool(
        known.find(word)
        or re.fullmatch(rf"(?:{_LETTER}|{GREEK_NAMES})(?:_\w+|[0-9]*)|pi", word)
        or ((_is_pair(word) or _is_product(word)) and re.search("[xyz0-9]", word))
    )


def _refuse_hidden_call(word: str) -> None:
    """`sinx` and `pir` are more often a slip than a name, unlike `distance` and `Vmax`.

    A word is refused when what is left beside the functions in it is no longer than a variable.
    """
    pieces = re.split(_HIDDEN_CALL, re.sub(_STATISTIC_SUFFIX, "", word))
    if len(pieces) == 1 or "_" in word:
        return
    rest = [re.sub(GREEK_NAMES, "x", piece) for piece in pieces[::2]]
    letters = [len(re.findall(_LETTER, piece)) for piece in rest]
    if sum(letters) > len(rest) and not re.fullmatch("[xyz0-9]*", "".join(rest)):
        return
    factors = [pieces[0]]
    for call, argument in zip(pieces[1::2], pieces[2::2], strict=True):
        factors += [call, argument] if call == "pi" else [f"{call}({argument or '...'})"]
    raise _UnclearError(
        f"'{word}' could be one name or several things side by side.",
        f"Type {'*'.join(filter(None, factors))}, or `{word}` in backticks for one variable.",
    )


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
            letters = (*_read_word(first, known), *_read_word(second, known))
            read = letters if is_product else [Token("name", token.text)]
            parts = [token._replace(kind=part.kind, text=part.text) for part in read]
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
