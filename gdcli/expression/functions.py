"""The functions that an expression can call. To add one, add its row.

The parser, the derivatives, the printers and each kind of arithmetic all read this table.
"""

import math
import re
from collections.abc import Callable
from enum import Enum, auto
from functools import cache, partial, reduce
from typing import Any, NamedTuple

import numpy as np

from gdcli.expression.tree import ONE, REDUCTIONS, Node, apply, number


class Kink(Enum):
    """Where a function is not smooth, which its derivatives do not show."""

    CUSP = auto()  # the slope is infinite
    CORNER = auto()  # the slope jumps
    STEP = auto()  # the value jumps, and is level elsewhere


class Function(NamedTuple):
    scalar: Callable[..., Any]
    array: Callable[..., Any]
    slopes: tuple[str, ...]  # the derivative by each argument, written in `u` and `v`
    kink: Kink | None = None
    domain: tuple[float, float] | None = None  # if it has no value for some numbers
    span: tuple[float, float] | None = None  # of its values, if they have a limit
    is_exact: bool = False  # `scalar` rounds nothing, and takes any type of number
    # Its value from mpmath or SymPy, the first argument, if they have none of the same name.
    from_library: Callable[[Any, Any], Any] | None = None
    spelling: str = ""  # how a function that users cannot type is printed

    @property
    def has_edge(self) -> bool:
        """Whether its value or slope is infinite somewhere, as ln is at 0."""
        return bool(self.domain) or self.kink is Kink.CUSP


def in_library(library: Any, name: str, u: Any) -> Any:
    """The value of a function that is not exact, by mpmath or SymPy."""
    formula = FUNCTIONS[name].from_library
    return formula(library, u) if formula else getattr(library, name)(u)


def _sign(u: Any) -> Any:
    return 1.0 if u > 0 else -1.0 if u < 0 else abs(u)  # NaN stays NaN


def _min(u: Any, v: Any) -> Any:
    return u if u < v or u != u else v  # the built-in would hide a NaN


def _max(u: Any, v: Any) -> Any:
    return u if u > v or u != u else v


def _floor(u: Any) -> Any:
    return 0 * u + math.floor(u) if math.isfinite(u) else u  # the 0 keeps the type of u


def _unless_level(share: Any, slope: Any, value: Any) -> Any:
    if np.isfinite(share).all():
        return share
    return np.where(~np.isfinite(share) & ((slope == 0) | ~np.isfinite(value)), 0, share)


# NumPy has no error function, and SciPy takes longer to import than most fits take to run.
_ERF_REACH = 28  # beyond it, erfc is below the smallest float
_ERF_GRID = 256  # points for each unit
_GAUSS_RULE = ((0.5 - 0.15**0.5, 5 / 18), (0.5, 8 / 18), (0.5 + 0.15**0.5, 5 / 18))  # on [0, 1]


@cache
def _erf_table(function: Callable[[float], float]) -> Any:
    last = _ERF_REACH * _ERF_GRID
    return np.array([function(place / _ERF_GRID) for place in range(-last, last + 1)])


def _array_erf(function: Callable[[float], float], sign: int, u: Any) -> Any:
    """The value at the nearest point of a table, plus the bell curve's area from there on."""
    x = np.clip(u, -_ERF_REACH, _ERF_REACH, dtype=float)
    place = np.rint(np.fmax(x, -_ERF_REACH) * _ERF_GRID)  # fmax gives NaN a place too
    nearest = place / _ERF_GRID
    width = x - nearest
    height = sum(weight * np.exp(-((nearest + at * width) ** 2)) for at, weight in _GAUSS_RULE)
    known = _erf_table(function)[place.astype(int) + _ERF_REACH * _ERF_GRID]
    return (known + sign * 2 / math.sqrt(math.pi) * width * height).astype(np.result_type(u, 0.0))


_UNIT, _POSITIVE, _FROM_ONE = (-1, 1), (0, math.inf), (1, math.inf)

FUNCTIONS = {
    "sin": Function(math.sin, np.sin, ("cos(u)",)),
    "cos": Function(math.cos, np.cos, ("-sin(u)",)),
    "tan": Function(math.tan, np.tan, ("1/cos(u)^2",)),
    "asin": Function(math.asin, np.arcsin, ("1/sqrt(1-u^2)",), domain=_UNIT),
    "acos": Function(math.acos, np.arccos, ("-1/sqrt(1-u^2)",), domain=_UNIT),
    "atan": Function(math.atan, np.arctan, ("1/(1+u^2)",)),
    "sinh": Function(math.sinh, np.sinh, ("cosh(u)",)),
    "cosh": Function(math.cosh, np.cosh, ("sinh(u)",), span=_FROM_ONE),
    "tanh": Function(math.tanh, np.tanh, ("1/cosh(u)^2",), span=_UNIT),
    "asinh": Function(math.asinh, np.arcsinh, ("1/sqrt(u^2+1)",)),
    "acosh": Function(math.acosh, np.arccosh, ("1/sqrt(u^2-1)",), domain=_FROM_ONE),
    "atanh": Function(math.atanh, np.arctanh, ("1/(1-u^2)",), domain=_UNIT),
    "exp": Function(math.exp, np.exp, ("exp(u)",)),
    "ln": Function(math.log, np.log, ("1/u",), domain=_POSITIVE),
    "log2": Function(
        math.log2,
        np.log2,
        ("1/(u*ln(2))",),
        domain=_POSITIVE,
        from_library=lambda m, u: m.log(u, 2),
    ),
    "log10": Function(
        math.log10,
        np.log10,
        ("1/(u*ln(10))",),
        domain=_POSITIVE,
        from_library=lambda m, u: m.log(u, 10),
    ),
    "sqrt": Function(math.sqrt, np.sqrt, ("1/(2*sqrt(u))",), Kink.CUSP, domain=_POSITIVE),
    "cbrt": Function(
        math.cbrt,
        np.cbrt,
        ("1/(3*cbrt(u)^2)",),
        Kink.CUSP,
        from_library=lambda m, u: m.sign(u) * m.cbrt(abs(u)),
    ),
    "erf": Function(
        math.erf, partial(_array_erf, math.erf, 1), ("2*exp(-u^2)/sqrt(pi)",), span=_UNIT
    ),
    "erfc": Function(math.erfc, partial(_array_erf, math.erfc, -1), ("-2*exp(-u^2)/sqrt(pi)",)),
    "sigmoid": Function(
        lambda u: 1 / (1 + math.exp(-u)),
        lambda u: 1 / (1 + np.exp(-u)),
        ("sigmoid(u)*sigmoid(-u)",),
        span=(0, 1),
        from_library=lambda m, u: 1 / (1 + m.exp(-u)),
    ),
    "abs": Function(abs, np.abs, ("sign(u)",), Kink.CORNER, is_exact=True),
    "min": Function(
        _min, np.minimum, ("(1-sign(u-v))/2", "(1+sign(u-v))/2"), Kink.CORNER, is_exact=True
    ),
    "max": Function(
        _max, np.maximum, ("(1+sign(u-v))/2", "(1-sign(u-v))/2"), Kink.CORNER, is_exact=True
    ),
    "relu": Function(  # its slope at 0 is 0, as in PyTorch, where that of max(u, 0) is 1/2
        lambda u: _max(u, 0.0),
        lambda u: np.maximum(u, 0),
        ("sign(relu(u))",),
        Kink.CORNER,
        is_exact=True,
    ),
    "sign": Function(_sign, np.sign, ("0",), Kink.STEP, is_exact=True),
    "floor": Function(_floor, np.floor, ("0",), Kink.STEP, is_exact=True),
    "ceil": Function(lambda u: 0 - _floor(-u), np.ceil, ("0",), Kink.STEP, is_exact=True),
    # Users cannot type the rest. Softplus is ln(1 + exp(u)), in a form that does not overflow.
    "softplus": Function(
        lambda u: _max(u, 0.0) + math.log1p(math.exp(-abs(u))),
        lambda u: np.maximum(u, 0) + np.log1p(np.exp(-np.abs(u))),
        ("sigmoid(u)",),
        from_library=lambda m, u: max(u, 0) + m.log1p(m.exp(-abs(u))),
        spelling="ln(1 + exp(u))",
    ),
    # The logarithm in d(u^v)/dv = u^v*ln(u). At u = 0 that slope is 0, so this is 0 there too.
    "ln_of_base": Function(
        lambda u: math.log(u or 1.0),
        lambda u: np.log(u + (u == 0)),
        ("1/u",),
        from_library=lambda m, u: m.ln(u or 1),
        spelling="ln(u)",
    ),
    # A share of a slope, but 0 on a row where it is 0 × ∞. See `rounding.stable_gradient`.
    "unless_level": Function(
        lambda share, slope, value: share,
        _unless_level,
        ("1", "0", "0"),
        is_exact=True,
        spelling="u",
    ),
}

CORNERED = tuple(name for name, row in FUNCTIONS.items() if row.kink is Kink.CORNER)
STEPPED = tuple(name for name, row in FUNCTIONS.items() if row.kink is Kink.STEP)


# The words that users type for them.

TYPED = [*(name for name, row in FUNCTIONS.items() if not row.spelling), *REDUCTIONS]
ALSO_VARIABLES = ("floor", "ceil", "erf", "erfc", "relu")
# In any letter case. These words are never the name of a variable.
RESERVED = (
    {name: name for name in TYPED if name not in ALSO_VARIABLES}
    | {f"arc{name[1:]}": name for name in TYPED if re.match("a(sin|cos|tan)", name)}
    | {"log": "ln", "sgn": "sign"}
)
# The rest are functions only before an argument, so that `floor` and `power` can be variables too.
OTHER_LANGUAGES = {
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
    "square": lambda u: u**2,
    "log1p": lambda u: apply("ln", ONE + u),
    "expm1": lambda u: apply("exp", u) - ONE,
}
TAKE_SEVERAL = ("min", "max", "pow")
_LOG_WITH_BASE = re.compile(r"log_([2-9]|[1-9][0-9]{1,8})")


def function_named(word: str, bracket_follows: bool) -> str | None:
    """The function that `word` stands for when an argument follows it."""
    if _LOG_WITH_BASE.fullmatch(word):
        return {"log_2": "log2", "log_10": "log10"}.get(word, word)
    if word in ALSO_VARIABLES or (bracket_follows and (word in _IN_CODE or word in _FORMULAS)):
        return _IN_CODE.get(word, word)
    return RESERVED.get(word.lower()) or OTHER_LANGUAGES.get(word)


def call(function: str, arguments: list[Node]) -> Node:
    """The tree for a function that `function_named` gave."""
    if function in _FORMULAS:
        return _FORMULAS[function](*arguments)
    if base := _LOG_WITH_BASE.fullmatch(function):
        return apply("ln", *arguments) / apply("ln", number(int(base[1])))
    if function in TAKE_SEVERAL:
        return reduce(partial(apply, function), arguments)
    return apply(function, *arguments)
