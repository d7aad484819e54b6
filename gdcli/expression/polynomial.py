"""From our tree to SymPy's polynomial and back, with nothing rounded.

SymPy cannot be interrupted, so a polynomial that it would not finish in seconds is refused here.
"""

import math
import operator
from collections.abc import Sequence
from enum import Enum
from fractions import Fraction
from functools import reduce
from typing import Any

import sympy

from gdcli.expression.functions import FUNCTIONS, RESERVED, in_library
from gdcli.expression.program import evaluate
from gdcli.expression.tidy import (
    LONGEST_INTEGER,
    Product,
    TermWriter,
    as_product,
    is_decimal,
    unbracketed,
)
from gdcli.expression.tree import OPERATORS, Node, apply, symbol, walk

_MAX_DEGREE = 40
_MAX_TERMS = 200
_MAX_VARIABLES = 8
_MAX_DIGITS = 60
# Factoring is far slower with several variables, or with irrational constants such as sqrt(2).
MAX_HARD_DEGREE = 8
_MAX_MIXED_DEGREE = 3  # with constants of two kinds, such as sqrt(2) and pi
_MAX_IRRATIONALS = 3  # as `_weight` counts them
_MAX_OPERATIONS = 20  # in one constant
_LARGEST_CONSTANT_POWER = 200
DIGITS = 100  # of a root that has no closed form
_CONSTANTS = {"pi": sympy.pi, "e": sympy.E}


class Omission(Enum):
    TOO_LARGE = (
        f"the limits are degree {_MAX_DEGREE}, {_MAX_TERMS} terms, "
        f"{_MAX_VARIABLES} variables and {_MAX_DIGITS} digits"
    )
    TOO_SLOW = "they would take too long to work out"
    NOT_EXACT = "they could not be worked out exactly"
    NOT_APART = "the gradient has a whole curve of zeros, real or complex"


class GiveUpError(Exception):
    """Carries an Omission."""


def as_polynomial(root: Node, names: Sequence[str]) -> Any:
    """None if `root` is no polynomial. Coefficients such as pi and sqrt(3) stay what they are."""
    varying = root.parts_using(names)
    nodes = walk(root)
    if not all(_keeps_polynomial(node, varying) for node in nodes if node in varying):
        return None
    if len(names) > _MAX_VARIABLES:
        raise GiveUpError(Omission.TOO_LARGE)
    variables = sympy.symbols(f"v:{len(names)}")
    found = {
        symbol(name): sympy.Poly(variable, *variables)
        for name, variable in zip(names, variables, strict=True)
    }
    irrationals: set[Any] = set()
    for node in (node for node in nodes if node not in varying):
        if (value := _constant(node, [found[argument] for argument in node.args])) is None:
            return None
        found[node] = value
        irrationals |= value.atoms(sympy.Pow, sympy.Function, sympy.NumberSymbol)
        if sum(map(_weight, irrationals)) > _MAX_IRRATIONALS or value.count_ops() > _MAX_OPERATIONS:
            raise GiveUpError(Omission.TOO_SLOW)
    kinds = len({bool(constant.is_algebraic) for constant in irrationals})
    most = (_MAX_DEGREE, MAX_HARD_DEGREE, _MAX_MIXED_DEGREE)[kinds]
    if kinds and len(names) > 1:
        most = 2  # a quadratic
    for node in (node for node in nodes if node not in found):
        found[node] = _polynomial_step(node, [found[argument] for argument in node.args], most)
        if found[node] is None:
            return None
    return sympy.Poly(found[root].as_expr(), *variables, extension=True)


def _weight(constant: Any) -> int:
    """How many new numbers it brings: cbrt(2) brings its square too, and (1 + pi)^3 brings pi's."""
    if not (constant.is_Pow and constant.exp.is_Rational):
        return 1
    return int(constant.exp.q - 1 + (abs(constant.exp.p) - 1) * constant.base.is_Add)


def _keeps_polynomial(node: Node, varying: set[Node]) -> bool:
    if node.op not in ("/", "^"):
        return node.op == "name" or node.op in OPERATORS
    if node.args[1] in varying:
        return False
    second = float(evaluate(node.args[1]))
    return second != 0 if node.op == "/" else second >= 0 and second.is_integer()


def _constant(node: Node, arguments: list[Any]) -> Any:
    """None if it has no real value."""
    if not node.args:
        return _CONSTANTS.get(node.op, sympy.Rational(node.as_typed))
    if node.op == "^" and abs(arguments[1]) > _LARGEST_CONSTANT_POWER:
        raise GiveUpError(Omission.TOO_LARGE)
    if node.op in OPERATORS:
        value = OPERATORS[node.op](*arguments)
    elif FUNCTIONS[node.op].is_exact:
        sign(arguments[0] - sum(arguments[1:]))  # gives up if the two cannot be compared
        value = FUNCTIONS[node.op].scalar(*arguments)
        value = sympy.Rational(value) if isinstance(value, float) else value
    else:
        value = in_library(sympy, node.op, *arguments)
    _check_digits(value)
    return value if value.is_real and math.isfinite(value) else None


def _polynomial_step(node: Node, arguments: list[Any], quick_degree: int) -> Any:
    u, v = arguments[0], arguments[-1]
    if node.op == "/":
        return _checked(u * (1 / v), quick_degree) if v != 0 else None
    if node.op != "^":
        return _checked(OPERATORS[node.op](*arguments), quick_degree)
    if not v.is_Integer:
        return None
    if v > _MAX_DEGREE:
        raise GiveUpError(Omission.TOO_LARGE)
    return reduce(lambda so_far, _: _checked(so_far * u, quick_degree), range(v), u.one)


def _checked(poly: Any, quick_degree: int) -> Any:
    if poly.length() > _MAX_TERMS or poly.total_degree() > _MAX_DEGREE:
        raise GiveUpError(Omission.TOO_LARGE)
    if poly.total_degree() > quick_degree:
        raise GiveUpError(Omission.TOO_SLOW)
    _check_digits(*poly.coeffs())
    return poly


def _check_digits(*values: Any) -> None:
    fractions = (fraction for value in values for fraction in value.atoms(sympy.Rational))
    if any(max(abs(fraction.p), fraction.q) > 10**_MAX_DIGITS for fraction in fractions):
        raise GiveUpError(Omission.TOO_LARGE)


def constant_tree(value: Any, writer: TermWriter) -> Node:
    """Gives up where a tree, whose numbers are floats, cannot hold the value exactly."""
    if value.is_Rational:
        fraction = Fraction(value.p, value.q)
        if max(abs(value.p), value.q) > LONGEST_INTEGER and not is_decimal(fraction):
            raise GiveUpError(Omission.NOT_EXACT)
        return writer.product(Product(fraction))
    if value in _CONSTANTS.values():
        return apply(str(value).lower())
    parts = [constant_tree(argument, writer) for argument in value.args]
    if value.is_Add:
        return writer.sum(map(as_product, parts))
    if value.is_Mul:
        return writer.product(reduce(operator.mul, map(as_product, parts)))
    if value.is_Pow:
        return writer.product(as_product(apply("^", *parts)))
    if (name := RESERVED.get(value.func.__name__, value.func.__name__)) not in FUNCTIONS:
        raise GiveUpError(Omission.NOT_EXACT)
    return apply(name, *parts)


def polynomial_tree(poly: Any, names: Sequence[str], writer: TermWriter) -> Node:
    terms = []
    for exponents, coefficient in poly.terms():
        powers = dict(zip(map(symbol, names), map(Fraction, exponents), strict=True))
        factor = as_product(constant_tree(coefficient, writer))
        terms += unbracketed(factor * Product(powers=powers))
    return writer.sum(terms)


def sign(value: Any) -> int:
    """Gives up on a zero in disguise, such as sin(1)^2 + cos(1)^2 - 1."""
    value = sympy.expand(value)
    try:
        return int(sympy.sign(value.evalf(strict=True, maxn=4 * DIGITS)))
    except sympy.PrecisionExhausted:
        raise GiveUpError(Omission.NOT_EXACT) from None
