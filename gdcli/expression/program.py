"""Turn trees into a Python function, so that a million epochs do not walk a tree a million times.

The source holds only numbered slots, operators and names from the function table. None of the
user's text is in it.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from decimal import Context, Decimal, getcontext, localcontext
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gdcli.expression.functions import FUNCTIONS, in_library
from gdcli.expression.tree import Node, symbol, walk

Program = Callable[..., tuple[Any, ...]]

_SCALAR = {"power": math.pow} | {name: row.scalar for name, row in FUNCTIONS.items()}
_ARRAY: dict[str, Callable[..., Any]] = {
    "power": np.power,
    "mean": lambda u, rows: u.sum() / u.size if isinstance(u, np.ndarray) else u,
    "sum": lambda u, rows: np.sum(u) if np.ndim(u) else u * rows,
    **{name: row.array for name, row in FUNCTIONS.items()},
}


def scalar_program(outputs: Sequence[Node], inputs: Sequence[str]) -> Program:
    """Python floats in and out. Raises ArithmeticError or ValueError where there is no value."""
    return _program(outputs, inputs, _SCALAR, float)


def array_program(
    outputs: Sequence[Node], inputs: Sequence[str], dtype: type[np.floating[Any]] = np.float64
) -> Program:
    """NumPy values in and out, with NaN or infinity where there is no value.

    Its first argument is the number of rows, which `sum` needs for a term without a column.
    """
    return _array_program(tuple(outputs), tuple(inputs), np.dtype(dtype))


@lru_cache(maxsize=64)  # one equation is often fitted to many small tables
def _array_program(outputs: Sequence[Node], inputs: Sequence[str], dtype: np.dtype[Any]) -> Program:
    with np.errstate(over="ignore"):
        return _program(outputs, inputs, _ARRAY, dtype.type, first="rows")


def evaluate(root: Node, values: Mapping[str, Any] | None = None, rows: int = 1) -> Any:
    """For a tree that is needed once."""
    values = values or {}
    with np.errstate(all="ignore"):
        return array_program([root], list(values))(rows, *values.values())[0]


def per_row(root: Node, values: Mapping[str, Any], rows: int) -> NDArray[np.float64]:
    """An array with a value for each row, though the tree may use no column."""
    return np.broadcast_to(evaluate(root, values, rows), rows)


def _program(
    outputs: Sequence[Node],
    inputs: Sequence[str],
    functions: Mapping[str, Callable[..., Any]],
    constant: Callable[[float], Any],
    first: str = "",
) -> Program:
    nodes = walk(*outputs)
    slots = {symbol(name): f"in{index}" for index, name in enumerate(inputs)}
    namespace: dict[str, Any] = dict(functions)
    lines = [f"def program({', '.join(filter(None, [first, *slots.values()]))}):"]
    last_use = {argument: node for node in nodes for argument in node.args}
    kept = set(outputs)
    free: list[str] = []  # reusing a slot frees its array, which may hold a million rows
    for index, node in enumerate(nodes):
        if node.args:
            code = _code(node, [slots[argument] for argument in node.args])
            for argument in dict.fromkeys(node.args):
                if argument.args and last_use[argument] is node and argument not in kept:
                    free.append(slots[argument])
            slots[node] = free.pop() if free else f"t{index}"
            lines.append(f" {slots[node]} = {code}")
        elif node.op != "name":
            slots[node] = f"c{index}"
            namespace[slots[node]] = constant(node.value)
    lines.append(f" return {', '.join(slots[node] for node in outputs)},")
    exec("\n".join(lines), namespace)
    program: Program = namespace["program"]
    return program


def _code(node: Node, arguments: list[str]) -> str:
    match node.op:
        case "+" | "-" | "*" | "/":
            return f" {node.op} ".join(arguments)
        case "neg":
            return f"-{arguments[0]}"
        case "^" if node.args[1].is_whole:
            return " ** ".join(arguments)
        case "^":  # ** would return a complex number for a negative base
            return f"power({', '.join(arguments)})"
        case "mean" | "sum":
            return f"{node.op}({arguments[0]}, rows)"
    return f"{node.op}({', '.join(arguments)})"


# To as many digits as are wanted. Python's decimals hold a typed 0.1 exactly, are quick, and under
# `precision` give NaN and infinity as floats do. mpmath supplies the functions that they lack, and
# is not loaded for a polynomial.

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
    return _program(outputs, inputs, functions | {"power": _power}, _constant)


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
