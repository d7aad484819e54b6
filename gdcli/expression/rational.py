"""Expressions and linear systems in fractions."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from gdcli.expression.functions import FUNCTIONS
from gdcli.expression.tree import OPERATORS, Node, walk

READABLE = 10**8  # a fraction can be read while both its numbers are below this
_SIMPLE = 10**6  # the largest denominator that a float can vouch for
_MOST_BITS = 1000  # in a power, which keeps it within the range of floats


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
        elif node.op in ("sum", "mean"):
            total = np.broadcast_to(arguments[0], rows).sum()
            known[node] = total / rows if node.op == "mean" else total
        else:
            known[node] = np.frompyfunc(partial(_apply, node.op), len(arguments), 1)(*arguments)
    return [known[node] for node in outputs]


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
    return Fraction((OPERATORS.get(op) or FUNCTIONS[op].scalar)(*arguments))
