"""Evaluate a tree to as many digits as are wanted.

The numbers are Python's decimals. They hold a typed 0.1 exactly, are quick, and under
`precision` give NaN and infinity as floats do. mpmath supplies the functions that they lack,
and is not loaded for a polynomial.
"""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from decimal import Context, Decimal, getcontext, localcontext
from functools import cache, lru_cache, partial

from gdcli.expression.functions import FUNCTIONS, in_library
from gdcli.expression.program import Program, build_program
from gdcli.expression.tree import Node

MOST_DIGITS = 800
_LARGEST_EXPONENT = 2000  # room for any float's sixth power, while exp(exp(x)) stays quick
_LARGEST_BITS = 8 * _LARGEST_EXPONENT  # a power of two that is safely beyond it
_EXPONENTIALS = ("exp", "sinh", "cosh", "tanh", "sigmoid", "erf", "erfc")
_NAN = Decimal("nan")


def precision(digits: int) -> AbstractContextManager[Context]:
    """The context that a precise program must run in."""
    return localcontext(Context(digits, Emin=-_LARGEST_EXPONENT, Emax=_LARGEST_EXPONENT, traps=[]))


def precise_program(outputs: Sequence[Node], inputs: Sequence[str]) -> Program:
    """Decimals in and out."""
    functions = {name: partial(_call, name) for name in FUNCTIONS}
    return build_program(outputs, inputs, functions | {"power": _power}, _constant)


def _power(u: Decimal, v: Decimal) -> Decimal:
    if v != v.to_integral_value() and u > 0:  # this is faster than the decimals' own power
        return _through_mpmath("exp", v * _ln_of_base(u, getcontext().prec))
    return u**v if v else Decimal(1)


@lru_cache(maxsize=16)
def _ln_of_base(u: Decimal, digits: int) -> Decimal:
    """A base is most often a constant, as in e^x. `digits` only keeps precisions apart."""
    return _through_mpmath("ln", u)


def _call(name: str, *arguments: Decimal) -> Decimal:
    if FUNCTIONS[name].is_exact:
        return Decimal(FUNCTIONS[name].scalar(*arguments))
    return arguments[0].sqrt() if name == "sqrt" else _through_mpmath(name, *arguments)


def _through_mpmath(name: str, u: Decimal) -> Decimal:
    import mpmath

    if not u.is_finite():
        return Decimal(float(FUNCTIONS[name].array(float(u))))
    if name in _EXPONENTIALS:  # beyond this the result is the same, and ever slower to work out
        u = max(Decimal(-_LARGEST_BITS), min(u, Decimal(_LARGEST_BITS)))
    with mpmath.workdps(getcontext().prec):
        result = in_library(mpmath, name, mpmath.fdiv(*u.as_integer_ratio()))
        if not isinstance(result, mpmath.mpf):  # complex
            return _NAN
        if not mpmath.isfinite(result):
            return Decimal(float(result))
        mantissa, exponent = result.man_exp
    exponent = max(-_LARGEST_BITS, min(exponent, _LARGEST_BITS))
    return int(-mantissa if result < 0 else mantissa) * Decimal(2) ** int(exponent)


@cache
def _constant(value: float) -> Decimal:
    with precision(MOST_DIGITS):
        if value == math.pi:
            return _through_mpmath("acos", Decimal(-1))
        return _through_mpmath("exp", Decimal(1)) if value == math.e else Decimal(repr(value))
