"""What a run of letters means: one name, a function, or a product such as `xyz` or `xln`.

The name of a function that people know is that function, or is refused as one. It is never split.
"""

import re
from collections.abc import Callable, Mapping
from enum import Enum, auto
from functools import reduce
from typing import NamedTuple

from gdcli.expression.functions import FUNCTIONS
from gdcli.expression.tree import ONE, REDUCTIONS, Node, apply, number

_TYPED = [*(name for name, row in FUNCTIONS.items() if not row.spelling), *REDUCTIONS]
_ALSO_VARIABLES = ("floor", "ceil", "erf", "erfc", "relu")
# In any letter case. These words are never the name of a variable.
RESERVED = (
    {name: name for name in _TYPED if name not in _ALSO_VARIABLES}
    | {f"arc{name[1:]}": name for name in _TYPED if re.match("a(sin|cos|tan)", name)}
    | {"log": "ln", "sgn": "sign"}
)
# The rest are functions only before an argument, so that `floor` and `power` can be variables too.
_OTHER_LANGUAGES = {
    "sen": "sin",
    "senh": "sinh",
    "arcsen": "asin",
    "tg": "tan",
    "tgh": "tanh",
    "arctg": "atan",
}
_IN_CODE = (
    {"absolute": "abs", "fabs": "abs", "expit": "sigmoid", "power": "pow", "ceiling": "ceil"}
    | dict.fromkeys(("maximum", "fmax", "pmax"), "max")
    | dict.fromkeys(("minimum", "fmin", "pmin"), "min")
)
_FORMULAS: dict[str, Callable[..., Node]] = {
    "pow": lambda u, v: apply("^", u, v),
    "square": lambda u: apply("^", u, number(2)),
    "log1p": lambda u: apply("ln", apply("+", ONE, u)),
    "expm1": lambda u: apply("-", apply("exp", u), ONE),
}
TAKE_SEVERAL = ("min", "max", "pow")

# Functions that gdcli lacks, and what to type for them.
FOR_MATRICES = "Write it out with a variable for each entry, as in x1^2 + 2*x1*x2."
FOR_CONDITIONS = "For a bend at p, type max(0, x - p). For a step, type (1 + sign(x - p))/2."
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
        "where ifelse if piecewise heaviside": FOR_CONDITIONS,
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
WORD = r"[^\W\d_]\w*"

_LETTER = r"[^\W\d_]"
_RESERVED, _OTHERS = (
    "|".join(sorted(names, key=len, reverse=True)) for names in (RESERVED, _OTHER_LANGUAGES)
)
# These are compiled only when a word needs them, which saves every run some milliseconds.
_ENDS_IN_CALL = rf"(\w{{1,12}}?)({_RESERVED}|{_OTHERS}|{'|'.join(_ALSO_VARIABLES)})"
_HIDDEN_CALL = rf"({_RESERVED}|(?:{_OTHERS})(?=[0-9]*[xyz][0-9]*$)|pi)"
_STATISTIC_SUFFIX = r"(?<=\w)(?:min|max|mean|sum)[0-9]*$"
_INDEXED_FACTORS = rf"(?:{_LETTER}[0-9]+)+{_LETTER}[0-9]*"
_LOG_WITH_BASE = re.compile(r"log_([2-9]|[1-9][0-9]{1,8})")


class Part(NamedTuple):
    """A name, a constant or a function; or a `pair` or an `e`, which its neighbours settle."""

    kind: str
    text: str


class Next(Enum):
    """What stands after a word."""

    BRACKET = auto()
    VALUE = auto()  # as in `ln x`
    OTHER = auto()


class Known(NamedTuple):
    """The user's own names, which are never split into letters."""

    exact: frozenset[str] = frozenset()
    any_case: Mapping[str, str] = {}  # by their folded spelling
    columns: frozenset[str] = frozenset()

    def find(self, word: str) -> str | None:
        return word if word in self.exact else self.any_case.get(word.casefold())

    def is_column(self, word: str) -> bool:
        return self.find(word) in self.columns


class UnclearWordError(Exception):
    """Carries the message and the hint; the tokenizer knows the place."""


def read_word(word: str, known: Known, after: Next = Next.OTHER) -> list[Part]:
    """Split a word into its factors."""
    lower, name, bracket = word.lower(), known.find(word), after is Next.BRACKET
    if bracket and word[0] == "A" and word[1:] in RESERVED and lower in RESERVED:
        message = f"'{word}' could be {lower}, or A times {word[1:]}."
        raise UnclearWordError(message, f"Type {lower}(...) or A*{word[1:]}(...).")
    if (lower in RESERVED and not name) or (bracket and lower in (*RESERVED, *_ALSO_VARIABLES)):
        return [Part("function", RESERVED.get(lower, lower))]
    if word in ("e", "pi") and word not in known.exact:
        return [Part("e" if word == "e" else "constant", word)]
    if name or len(word) == 1:
        return [Part("name", name or word)]
    if after is not Next.OTHER and (function := function_named(word, bracket)):
        return [Part("function", function)]
    if lower == "pi":
        return [Part("constant", "pi")]
    if lower in ("inf", "infinity", "nan"):
        raise UnclearWordError(f"'{word}' is not a number that can be worked with.", "")
    if bracket and re.fullmatch(_LOOKS_LIKE_A_PRODUCT, word):
        raise unknown_function(word)
    call = None if after is Next.OTHER else re.fullmatch(_ENDS_IN_CALL, word)
    is_name = not bracket and re.search(_STATISTIC_SUFFIX, word)
    if call and not is_name and _may_multiply_a_bracket(call[1], known):
        return [*read_word(call[1], known), *read_word(call[2], Known(), after)]
    meant_as_call = after is Next.VALUE and (word in _INSTEAD or word.startswith("log_"))
    if meant_as_call or (bracket and not _may_multiply_a_bracket(word, known)):
        raise unknown_function(word)
    _refuse_hidden_call(word)
    if _is_pair(word):
        return [Part("pair", word)]
    if _is_product(word):
        letters = re.findall(rf"{_LETTER}[0-9]*", word)
        return [part for letter in letters for part in read_word(letter, known)]
    return [Part("name", word)]


def function_named(word: str, bracket_follows: bool) -> str | None:
    """The function that `word` stands for when an argument follows it."""
    if _LOG_WITH_BASE.fullmatch(word):
        return {"log_2": "log2", "log_10": "log10"}.get(word, word)
    if word in _ALSO_VARIABLES or (bracket_follows and (word in _IN_CODE or word in _FORMULAS)):
        return _IN_CODE.get(word, word)
    return RESERVED.get(word.lower()) or _OTHER_LANGUAGES.get(word)


def call(function: str, arguments: list[Node]) -> Node:
    """The tree for a function that `function_named` gave."""
    if function in _FORMULAS:
        return _FORMULAS[function](*arguments)
    if base := _LOG_WITH_BASE.fullmatch(function):
        return apply("/", apply("ln", *arguments), apply("ln", number(int(base[1]))))
    if function in TAKE_SEVERAL:
        return reduce(lambda a, b: apply(function, a, b), arguments)
    return apply(function, *arguments)


def unknown_function(word: str, may_be_a_product: bool = True) -> UnclearWordError:
    hint = f"The functions are {', '.join(_TYPED)}."
    if word.lower() in _INSTEAD:
        hint = _INSTEAD[word.lower()]
    elif word.startswith("log_"):
        hint = f"For a base, type ln(...)/ln({word.removeprefix('log_')})."
    elif may_be_a_product:
        hint += " If you mean a product, put * between its factors."
    return UnclearWordError(f"There is no function called '{word}'.", hint)


def is_plain_name(name: str) -> bool:
    """Whether `name` is printed without backticks. `Km` is, but `xy` would look like a product."""
    if not re.fullmatch(r"[A-Za-zΑ-Ωα-ορ-ω][A-Za-z0-9_]*", name):
        return False
    try:
        parts = read_word(name, Known())
    except UnclearWordError:
        return False
    if parts == [Part("pair", name)]:
        return not re.search("[xyz]", name)
    return parts == [Part("name", name)]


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
    raise UnclearWordError(
        f"'{word}' could be one name or several things side by side.",
        f"Type {'*'.join(filter(None, factors))}, or `{word}` in backticks for one variable.",
    )
