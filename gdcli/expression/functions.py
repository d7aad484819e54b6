"""The functions that an expression can call: one row each, the value beside the derivative."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Function(NamedTuple):
    scalar: Callable[..., Any]
    array: Callable[..., Any]
    slopes: tuple[str, ...]  # the derivative by each argument, written in `u` and `v`
    kinked: bool = False  # has a corner or a cusp, which second derivatives do not show
    spelling: str = ""  # how a function that users cannot type is printed


def _sign(u: float) -> float:
    return 1.0 if u > 0 else -1.0 if u < 0 else abs(u)  # NaN stays NaN


def _min(u: float, v: float) -> float:
    return u if u < v or u != u else v  # the built-in would hide a NaN


def _max(u: float, v: float) -> float:
    return u if u > v or u != u else v


FUNCTIONS = {
    "sin": Function(math.sin, np.sin, ("cos(u)",)),
    "cos": Function(math.cos, np.cos, ("-sin(u)",)),
    "tan": Function(math.tan, np.tan, ("1/cos(u)^2",)),
    "asin": Function(math.asin, np.arcsin, ("1/sqrt(1-u^2)",)),
    "acos": Function(math.acos, np.arccos, ("-1/sqrt(1-u^2)",)),
    "atan": Function(math.atan, np.arctan, ("1/(1+u^2)",)),
    "sinh": Function(math.sinh, np.sinh, ("cosh(u)",)),
    "cosh": Function(math.cosh, np.cosh, ("sinh(u)",)),
    "tanh": Function(math.tanh, np.tanh, ("1/cosh(u)^2",)),
    "exp": Function(math.exp, np.exp, ("exp(u)",)),
    "ln": Function(math.log, np.log, ("1/u",)),
    "log2": Function(math.log2, np.log2, ("1/(u*ln(2))",)),
    "log10": Function(math.log10, np.log10, ("1/(u*ln(10))",)),
    "sqrt": Function(math.sqrt, np.sqrt, ("1/(2*sqrt(u))",), kinked=True),
    "cbrt": Function(math.cbrt, np.cbrt, ("1/(3*cbrt(u)^2)",), kinked=True),
    "abs": Function(abs, np.abs, ("sign(u)",), kinked=True),
    "sign": Function(_sign, np.sign, ("0",), kinked=True),
    "min": Function(_min, np.minimum, ("(1-sign(u-v))/2", "(1+sign(u-v))/2"), kinked=True),
    "max": Function(_max, np.maximum, ("(1+sign(u-v))/2", "(1-sign(u-v))/2"), kinked=True),
    "sigmoid": Function(
        lambda u: 1 / (1 + math.exp(-u)),
        lambda u: 1 / (1 + np.exp(-u)),
        ("sigmoid(u)*sigmoid(-u)",),
    ),
    # Users cannot type the last two. Softplus is ln(1 + exp(u)), in a form that does not overflow.
    "softplus": Function(
        lambda u: _max(u, 0.0) + math.log1p(math.exp(-abs(u))),
        lambda u: np.maximum(u, 0) + np.log1p(np.exp(-np.abs(u))),
        ("sigmoid(u)",),
        spelling="ln(1 + exp(u))",
    ),
    # The logarithm in d(u^v)/dv = u^v*ln(u). At u = 0 that slope is 0, not 0 × infinity, so this
    # one is 0 there. Otherwise y = a*x^b could not be fitted to a row with x = 0.
    "ln_of_base": Function(
        lambda u: math.log(u or 1.0), lambda u: np.log(u + (u == 0)), ("1/u",), spelling="ln(u)"
    ),
}
