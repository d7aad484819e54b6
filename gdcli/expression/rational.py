"""Expressions, polynomials and linear systems in fractions."""

import math
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from gdcli.expression.functions import FUNCTIONS
from gdcli.expression.tree import ONE, OPERATORS, REDUCTIONS, Node, names_in, walk

READABLE = 10**8  # a fraction can be read while both its numbers are below this
_SIMPLE = 10**6  # the largest denominator that a float can vouch for
_MOST_BITS = 1000  # in a power, which keeps it within the range of floats
_MOST_PRODUCT_BITS = 100_000  # in any result, since repeated squaring would never end
_MOST_TERMS, _MOST_PRODUCTS = 1000, 10_000  # of a polynomial, and of terms in multiplying it out
_LARGEST = Fraction(sys.float_info.max)

Monomial = frozenset[tuple[Node, int]]  # bases with their exponents
Polynomial = dict[Monomial, Fraction]
CONSTANT: Monomial = frozenset()


class NotRationalError(ArithmeticError):
    """A result is no fraction, or none of a reasonable size."""


def is_readable(number: Fraction) -> bool:
    return max(abs(number.numerator), number.denominator) < READABLE


def as_fraction(number: float) -> Fraction:
    """The fraction that a typed number stands for: 1/10 for 0.1, and 1/3 for 0.333..."""
    if not math.isfinite(number):
        raise NotRationalError
    simple = Fraction(number).limit_denominator(_SIMPLE)
    is_it = abs(simple - number) <= 2 * math.ulp(number)
    return simple if is_it else Fraction(repr(float(number)))


def rounded_down(number: Fraction) -> float:
    """The greatest float that is not above it."""
    nearest = float(max(-_LARGEST, min(number, _LARGEST)))
    return nearest if nearest <= number else math.nextafter(nearest, -math.inf)


def evaluate_exactly(outputs: Sequence[Node], values: Mapping[str, Any], rows: int) -> list[Any]:
    """A value is a fraction, or for a column an array of them."""
    known: dict[Node, Any] = {}
    for node in walk(*outputs):
        arguments = [known[argument] for argument in node.args]
        if node.op == "name":
            known[node] = values[node.name]
        elif node.op == "number":
            known[node] = as_fraction(node.value)
        elif not node.args:
            raise NotRationalError
        elif node.op in REDUCTIONS:
            total = np.broadcast_to(arguments[0], rows).sum()
            known[node] = total / rows if node.op == "mean" else total
        else:
            known[node] = np.frompyfunc(partial(_apply, node.op), len(arguments), 1)(*arguments)
    return [known[node] for node in outputs]


def rational_constants(nodes: Sequence[Node]) -> dict[Node, Fraction]:
    """The exact value of each part that is a fraction. `nodes` lists arguments first."""
    known: dict[Node, Fraction] = {}
    for node in nodes:
        if node.op == "number":
            known[node] = node.as_typed
        elif node.args and all(argument in known for argument in node.args):
            with suppress(ArithmeticError):
                known[node] = _apply(node.op, *(known[argument] for argument in node.args))
    return known


def multiplied_out(root: Node) -> Polynomial | None:
    """None if it is too long. Whatever is no sum, product or whole power is a base, as a name is.

    A term that cancels is kept, with a coefficient of 0, since its base may limit the domain.
    """
    nodes = walk(root)
    constants, allowance = rational_constants(nodes), _MOST_PRODUCTS
    known: dict[Node, Polynomial] = {node: {CONSTANT: c} for node, c in constants.items()}
    for node in (node for node in nodes if node not in constants):
        parts = [known[argument] for argument in node.args]
        last = constants.get(node.args[-1]) if node.args else None
        result, factors = _alone(node), []
        if node.op in ("+", "-", "neg"):
            result = {} if node.op == "neg" else dict(parts[0])
            for term, c in parts[-1].items():
                result[term] = result.get(term, 0) + (c if node.op == "+" else -c)
        elif node.op == "*":
            result, *factors = parts
        elif node.op == "/" and last:
            result, factors = parts[0], [{CONSTANT: 1 / last}]
        elif node.op == "/" and not names_in(node.args[1]):  # as in x/pi
            result, factors = parts[0], [_alone(ONE / node.args[1])]
        elif node.op == "^" and last and last % 1 == 0 and 0 < last < _MOST_TERMS:
            result, *factors = parts[:1] * int(last)
        for factor in factors:
            if (allowance := allowance - len(result) * len(factor)) < 0:
                return None
            result = _product(result, factor)
        if len(result) > _MOST_TERMS or (factors and any(map(_is_too_long, result.values()))):
            return None
        known[node] = result
    return known[root]


def _alone(base: Node) -> Polynomial:
    return {frozenset({(base, 1)}): Fraction(1)}


def _product(first: Polynomial, second: Polynomial) -> Polynomial:
    result: Polynomial = {}
    for (left, a), (right, b) in product(first.items(), second.items()):
        both = left and right and frozenset((Counter(dict(left)) + Counter(dict(right))).items())
        term = both or left or right
        result[term] = result.get(term, 0) + a * b
    return result


def _is_too_long(number: Fraction) -> bool:
    return number.numerator.bit_length() + number.denominator.bit_length() > _MOST_PRODUCT_BITS


def solve_exactly(matrix: Any, right: Sequence[Any]) -> list[Any]:
    """Gauss-Jordan elimination."""
    rows = [[*map(Fraction, row), value] for row, value in zip(matrix, right, strict=True)]
    for place in range(len(rows)):
        rows[place:] = sorted(rows[place:], key=lambda row: row[place] == 0)
        pivot = [entry / rows[place][place] for entry in rows[place]]
        rows = [[a - row[place] * b for a, b in zip(row, pivot, strict=True)] for row in rows]
        rows[place] = pivot
    return [row[-1] for row in rows]


def _apply(op: str, *arguments: Fraction) -> Fraction:
    if op == "^":
        base, exponent = arguments
        bits = max(abs(base.numerator), base.denominator).bit_length() - 1
        if exponent.denominator != 1 or bits * abs(exponent) > _MOST_BITS:
            raise NotRationalError
    elif op in FUNCTIONS and not FUNCTIONS[op].is_exact:
        raise NotRationalError
    result = Fraction((OPERATORS.get(op) or FUNCTIONS[op].scalar)(*arguments))
    if _is_too_long(result):
        raise NotRationalError
    return result
