"""The ways to write a function's name: on paper, in other languages and in pasted code."""

import re
from collections.abc import Callable
from functools import reduce

from gdcli.expression.functions import FUNCTIONS
from gdcli.expression.tree import ONE, REDUCTIONS, ZERO, Node, apply, number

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
