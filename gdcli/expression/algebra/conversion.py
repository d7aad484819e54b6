"""From our tree to SymPy's polynomial and back, with nothing rounded. SymPy never gets text."""

import math
import operator
from collections.abc import Sequence
from fractions import Fraction
from functools import reduce
from typing import Any

import sympy

from gdcli.expression.algebra.limits import (
    MAX_DEGREE,
    MAX_DIGITS,
    MAX_TERMS,
    MAX_VARIABLES,
    GiveUp,
    Omission,
)
from gdcli.expression.algebra.products import (
    LONGEST_INTEGER,
    Product,
    TermWriter,
    as_product,
    is_decimal,
    unbracketed,
)
from gdcli.expression.numeric.program import evaluate
from gdcli.expression.tree import Node, apply, depending_on, symbol, walk

_ARITHMETIC: dict[str, Any] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "neg": operator.neg,
}
_SAME_NAME = ("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "exp", "sign")
_CALLS = {name: getattr(sympy, name) for name in _SAME_NAME} | {"ln": sympy.log, "abs": sympy.Abs}
_CONSTANTS = {"pi": sympy.pi, "e": sympy.E}
_OUR_NAMES = {theirs: ours for ours, theirs in (_CALLS | _CONSTANTS).items()}
_IN_SYMPY = {
    **_ARITHMETIC,
    **_CALLS,
    "/": operator.truediv,
    "^": operator.pow,
    "sqrt": sympy.sqrt,
    "cbrt": lambda u: sympy.real_root(u, 3),
    "log2": lambda u: sympy.log(u, 2),
    "log10": lambda u: sympy.log(u, 10),
    "min": sympy.Min,
    "max": sympy.Max,
    "sigmoid": lambda u: 1 / (1 + sympy.exp(-u)),
}
_LARGEST_CONSTANT_POWER = 200  # a huge one is a single step, which no clock can interrupt


def as_polynomial(root: Node, names: Sequence[str]) -> Any:
    """None if `root` is no polynomial. Coefficients such as pi and sqrt(3) stay what they are."""
    varying = depending_on(names, root)
    nodes = walk(root)
    if not all(_keeps_polynomial(node, varying) for node in nodes if node in varying):
        return None
    if len(names) > MAX_VARIABLES:
        raise GiveUp(Omission.TOO_LARGE)
    variables = sympy.symbols(f"v:{len(names)}")
    found = {
        symbol(name): sympy.Poly(variable, *variables)
        for name, variable in zip(names, variables, strict=True)
    }
    for node in nodes:
        if node not in found:
            operation = _polynomial_step if node in varying else _constant
            found[node] = operation(node, [found[argument] for argument in node.args])
        if found[node] is None:
            return None
    return sympy.Poly(found[root].as_expr(), *variables, extension=True)


def _keeps_polynomial(node: Node, varying: set[Node]) -> bool:
    if node.op not in ("/", "^"):
        return node.op == "name" or node.op in _ARITHMETIC
    if node.args[1] in varying:
        return False
    second = float(evaluate(node.args[1]))
    return second != 0 if node.op == "/" else second >= 0 and second.is_integer()


def _constant(node: Node, arguments: list[Any]) -> Any:
    """None if it has no real value."""
    if not node.args:
        return _CONSTANTS.get(node.op, sympy.Rational(repr(node.value)))
    if node.op == "^" and abs(arguments[1]) > _LARGEST_CONSTANT_POWER:
        raise GiveUp(Omission.TOO_LARGE)
    value = _IN_SYMPY[node.op](*arguments)
    _check_digits(value)
    return value if value.is_real and math.isfinite(value) else None


def _polynomial_step(node: Node, arguments: list[Any]) -> Any:
    u, v = arguments[0], arguments[-1]
    if node.op == "/":
        return _checked(u * (1 / v)) if v != 0 else None
    if node.op != "^":
        return _checked(_ARITHMETIC[node.op](*arguments))
    if not v.is_Integer:
        return None
    if v > MAX_DEGREE:
        raise GiveUp(Omission.TOO_LARGE)
    return reduce(lambda so_far, _: _checked(so_far * u), range(v), u.one)


def _checked(poly: Any) -> Any:
    if poly.length() > MAX_TERMS or poly.total_degree() > MAX_DEGREE:
        raise GiveUp(Omission.TOO_LARGE)
    _check_digits(*poly.coeffs())
    return poly


def _check_digits(*values: Any) -> None:
    fractions = (fraction for value in values for fraction in value.atoms(sympy.Rational))
    if any(max(abs(fraction.p), fraction.q) > 10**MAX_DIGITS for fraction in fractions):
        raise GiveUp(Omission.TOO_LARGE)


def constant_tree(value: Any, writer: TermWriter) -> Node:
    """Gives up where a tree, whose numbers are floats, cannot hold the value exactly."""
    if value.is_Rational:
        fraction = Fraction(value.p, value.q)
        if max(abs(value.p), value.q) > LONGEST_INTEGER and not is_decimal(fraction):
            raise GiveUp(Omission.NOT_EXACT)
        return writer.product(Product(fraction))
    if value in _OUR_NAMES:
        return apply(_OUR_NAMES[value])
    parts = [constant_tree(argument, writer) for argument in value.args]
    if value.is_Add:
        return writer.sum(map(as_product, parts))
    if value.is_Mul:
        return writer.product(reduce(operator.mul, map(as_product, parts)))
    if value.is_Pow:
        return writer.product(as_product(apply("^", *parts)))
    if value.func not in _OUR_NAMES:
        raise GiveUp(Omission.NOT_EXACT)
    return apply(_OUR_NAMES[value.func], *parts)


def polynomial_tree(poly: Any, names: Sequence[str], writer: TermWriter) -> Node:
    terms = []
    for exponents, coefficient in poly.terms():
        powers = dict(zip(map(symbol, names), map(Fraction, exponents), strict=True))
        factor = as_product(constant_tree(coefficient, writer))
        terms += unbracketed(factor * Product(powers=powers))
    return writer.sum(terms)
