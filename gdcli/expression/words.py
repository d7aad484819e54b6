"""What a run of letters means: one name, a function, or a product such as `xyz` or `xln`."""

import re
from collections.abc import Callable, Mapping
from enum import Enum, auto
from functools import reduce
from typing import NamedTuple

from gdcli.expression.functions import FUNCTIONS
from gdcli.expression.tree import ONE, REDUCTIONS, ZERO, Node, apply, number

# The ways to write a function's name: on paper, in other languages and in pasted code.


# In any letter case. These words are never the name of a variable.
RESERVED = {
    **{name: name for name, function in FUNCTIONS.items() if not function.spelling},
    **{name: name for name in REDUCTIONS},
    "log": "ln",
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
    "sgn": "sign",
}
# The rest are functions only before an argument, so that `power` and `tg` can be variables too.
OTHER_LANGUAGES = {
    "sen": "sin",
    "senh": "sinh",
    "arcsen": "asin",
    "tg": "tan",
    "tgh": "tanh",
    "arctg": "atan",
}
_IN_CODE = {
    "absolute": "abs",
    "fabs": "abs",
    "maximum": "max",
    "minimum": "min",
    "expit": "sigmoid",
    "power": "pow",
}
_FORMULAS: dict[str, Callable[..., Node]] = {
    "pow": lambda u, v: apply("^", u, v),
    "square": lambda u: apply("^", u, number(2)),
    "log1p": lambda u: apply("ln", apply("+", ONE, u)),
    "expm1": lambda u: apply("-", apply("exp", u), ONE),
    "relu": lambda u: apply("max", u, ZERO),
}
RECIPROCALS = {
    "sec": "cos",
    "sech": "cosh",
    **dict.fromkeys(("csc", "cosec"), "sin"),
    **dict.fromkeys(("cot", "cotg", "ctg"), "tan"),
}
TAKE_SEVERAL = ("min", "max", "pow")
LIBRARIES = ("np", "numpy", "jnp", "math", "Math", "torch", "sympy", "sp")

_LOG_WITH_BASE = re.compile(r"log_([2-9]|[1-9][0-9]{1,8})")


def function_named(word: str, bracket_follows: bool) -> str | None:
    """The function that `word` stands for when an argument follows it."""
    if _LOG_WITH_BASE.fullmatch(word):
        return {"log_2": "log2", "log_10": "log10"}.get(word, word)
    if bracket_follows and (word in _IN_CODE or word in _FORMULAS):
        return _IN_CODE.get(word, word)
    return RESERVED.get(word.lower()) or OTHER_LANGUAGES.get(word)


def call(function: str, arguments: list[Node]) -> Node:
    """The tree for a function that `function_named` gave."""
    if function in _FORMULAS:
        return _FORMULAS[function](*arguments)
    if base := _LOG_WITH_BASE.fullmatch(function):
        return apply("/", apply("ln", *arguments), apply("ln", number(int(base[1]))))
    if function in TAKE_SEVERAL:
        return reduce(lambda a, b: apply(function, a, b), arguments)
    return apply(function, *arguments)


GREEK_NAMES = (
    "alpha|beta|gamma|delta|epsilon|zeta|eta|theta|kappa|lambda|mu|nu|xi|rho|sigma|tau|phi|chi|psi"
    "|omega"
)
WORD = r"[^\W\d_]\w*"

_LETTER = r"[^\W\d_]"
_RESERVED = "|".join(sorted(RESERVED, key=len, reverse=True))
_OTHER_LANGUAGES = "|".join(sorted(OTHER_LANGUAGES, key=len, reverse=True))
_ENDS_IN_CALL = re.compile(rf"(\w{{1,12}}?)({_RESERVED}|{_OTHER_LANGUAGES})")
_HIDDEN_CALL = re.compile(rf"({_RESERVED}|(?:{_OTHER_LANGUAGES})(?=[0-9]*[xyz][0-9]*$)|pi)")
_STATISTIC_SUFFIX = re.compile(r"(?<=\w)(?:min|max|mean|sum)[0-9]*$")
_INDEXED_FACTORS = re.compile(rf"(?:{_LETTER}[0-9]+)+{_LETTER}[0-9]*")


class Part(NamedTuple):
    """A name, a constant or a function; or a `pair` or an `e`, which `short_names` settles."""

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
    if lower in RESERVED and (bracket or not name):
        return [Part("function", RESERVED[lower])]
    if word in ("e", "pi") and word not in known.exact:
        return [Part("e" if word == "e" else "constant", word)]
    if name:
        return [Part("name", name)]
    if after is not Next.OTHER and (function := function_named(word, bracket)):
        return [Part("function", function)]
    if lower == "pi":
        return [Part("constant", "pi")]
    if lower in ("inf", "infinity", "nan"):
        raise UnclearWordError(f"'{word}' is not a number that can be worked with.", "")
    call = None if after is Next.OTHER else _ENDS_IN_CALL.fullmatch(word)
    is_name = not bracket and _STATISTIC_SUFFIX.search(word)
    if call and not is_name and _may_multiply_a_bracket(call[1], known):
        return [*read_word(call[1], known), *read_word(call[2], Known(), after)]
    meant_as_call = after is Next.VALUE and (word in RECIPROCALS or word.startswith("log_"))
    if meant_as_call or (bracket and not _may_multiply_a_bracket(word, known)):
        raise unknown_function(word)
    _refuse_hidden_call(word)
    if _is_pair(word):
        return [Part("pair", word)]
    if _is_product(word):
        letters = re.findall(rf"{_LETTER}[0-9]*", word)
        return [part for letter in letters for part in read_word(letter, known)]
    return [Part("name", word)]


def unknown_function(word: str) -> UnclearWordError:
    hint = f"For a product, type {word}*(...). The functions are {', '.join(RESERVED)}."
    if word.lower() in RECIPROCALS:
        hint = f"Type 1/{RECIPROCALS[word.lower()]}(...)."
    elif word.startswith("log_"):
        hint = f"For a base, type ln(...)/ln({word.removeprefix('log_')})."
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
    return bool(re.fullmatch("[xyz]{3,}", word) or _INDEXED_FACTORS.fullmatch(word))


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
    pieces = _HIDDEN_CALL.split(_STATISTIC_SUFFIX.sub("", word))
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
