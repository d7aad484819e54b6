"""What a run of letters means: one name, a function, or a product such as `xy` or `xln`."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from gdcli.expression.functions import ALIASES, FUNCTIONS
from gdcli.expression.tree import CONSTANTS, REDUCTIONS

CALLABLE = {
    **{name: name for name, function in FUNCTIONS.items() if not function.spelling},
    **{name: name for name in REDUCTIONS},
    **ALIASES,
}
GREEK_NAMES = "alpha|beta|gamma|delta|epsilon|theta|lambda|rho|sigma|tau|phi|psi|omega"
WORD = r"[^\W\d_]\w*"

_RECIPROCALS = {"sec": "cos", "csc": "sin", "cosec": "sin", "cot": "tan", "sech": "cosh"}
_LETTER = r"[^\W\d_]"
_CALLABLE = "|".join(sorted(CALLABLE, key=len, reverse=True))
_ENDS_IN_CALL = re.compile(rf"(\w{{1,12}}?)({_CALLABLE})")
_HIDDEN_CALL = re.compile(rf"({_CALLABLE}|pi)")
_INDEXED_FACTORS = re.compile(rf"(?:{_LETTER}[0-9]+)+{_LETTER}[0-9]*")


class Part(NamedTuple):
    kind: str  # name, constant or function
    text: str


class Known(NamedTuple):
    """The user's own names, which are never split into letters."""

    exact: frozenset[str] = frozenset()
    any_case: Mapping[str, str] = {}  # by their folded spelling

    def find(self, word: str) -> str | None:
        return word if word in self.exact else self.any_case.get(word.casefold())


class UnclearWordError(Exception):
    """Carries the message and the hint; the tokenizer knows the place."""


def read_word(word: str, known: Known, before_bracket: bool) -> list[Part]:
    """Split a word into its factors."""
    lower = word.lower()
    if lower in CALLABLE and (before_bracket or not known.find(word)):
        return [Part("function", CALLABLE[lower])]
    if word in CONSTANTS and word not in known.exact:
        return [Part("constant", word)]
    if name := known.find(word):
        return [Part("name", name)]
    if lower == "pi":
        return [Part("constant", "pi")]
    if lower in ("inf", "infinity", "nan"):
        raise UnclearWordError(f"'{word}' is not a number that can be worked with.", "")
    call = _ENDS_IN_CALL.fullmatch(word) if before_bracket else None
    if call and _may_multiply_a_bracket(call[1], known):
        return [*read_word(call[1], known, False), Part("function", CALLABLE[call[2]])]
    if before_bracket and not _may_multiply_a_bracket(word, known):
        raise UnclearWordError(
            f"There is no function called '{word}'.",
            f"Type 1/{_RECIPROCALS[lower]}(...)."
            if lower in _RECIPROCALS
            else f"For a product, type {word}*(...). The functions are {', '.join(CALLABLE)}.",
        )
    _refuse_hidden_call(word)
    if _is_product(word):
        letters = re.findall(rf"{_LETTER}[0-9]*", word)
        return [part for letter in letters for part in read_word(letter, known, False)]
    return [Part("name", word)]


def is_plain_name(name: str) -> bool:
    """Whether `name` reads back as itself without backticks."""
    if not re.fullmatch(r"[A-Za-zΑ-Ωα-ορ-ω][A-Za-z0-9_]*", name):
        return False
    try:
        return read_word(name, Known(), False) == [Part("name", name)]
    except UnclearWordError:
        return False


def _is_product(word: str) -> bool:
    two_letters = len(word) == 2 and word.isalpha()
    return two_letters or bool(re.fullmatch("[xyz]{3,}", word) or _INDEXED_FACTORS.fullmatch(word))


def _may_multiply_a_bracket(word: str, known: Known) -> bool:
    """`x(x+1)` and `xy(x+1)` are products, but `foo(x)` and `tg(x)` are meant as calls."""
    return bool(
        known.find(word)
        or re.fullmatch(rf"(?:{_LETTER}|{GREEK_NAMES})(?:_\w+|[0-9]*)|pi", word)
        or (_is_product(word) and re.search("[xyz0-9]", word))
    )


def _refuse_hidden_call(word: str) -> None:
    """`sinx` and `pir` are more often a slip than a name; `distance` only happens to hold `tan`."""
    pieces = _HIDDEN_CALL.split(word)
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
