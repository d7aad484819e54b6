"""The article's algebra for a polynomial: its factors, roots and turning points.

Each part is exact, or it is an Omission that says why it was left out.
"""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import Any, NamedTuple

import sympy

from gdcli.expression.algebra.conversion import as_polynomial, constant_tree, polynomial_tree
from gdcli.expression.algebra.limits import GiveUp, Omission, attempt
from gdcli.expression.algebra.products import Product, TermWriter, as_product
from gdcli.expression.algebra.roots import agree, decimal, factors_of, height_at, real_roots, sign
from gdcli.expression.tree import Node, walk


class Real(NamedTuple):
    value: float
    form: Node | None  # its closed form, if it has one that can be written down
    fraction: Fraction | None  # if it is rational


class Stationary(NamedTuple):
    point: tuple[Real, ...]
    value: Real
    kind: str  # minimum, maximum or saddle
    is_global: bool


@dataclass(frozen=True)
class Analysis:
    derivatives: list[Node] | Omission  # multiplied out
    factors: Node | Omission | None  # None if it does not factor
    roots: list[Real] | Omission | None  # None for several variables
    stationary: list[Stationary] | Omission | None  # None if there is no method for them


def analyse(root: Node, names: Sequence[str]) -> Analysis | Omission | None:
    """None if `root` is no polynomial."""
    poly = attempt(lambda: as_polynomial(root, names))
    if poly is None or isinstance(poly, Omission):
        return poly
    if poly.is_ground:
        return None
    writer, is_curve = TermWriter.like(walk(root)), len(names) == 1
    return Analysis(
        attempt(lambda: [polynomial_tree(poly.diff(x), names, writer) for x in poly.gens]),
        attempt(lambda: _factored(poly, names, writer)),
        attempt(lambda: [_real(root.x) for root in real_roots(poly)]) if is_curve else None,
        attempt(lambda: _turning_points(poly) if is_curve else _flat_point(poly)),
    )


def _factored(poly: Any, names: Sequence[str], writer: TermWriter) -> Node | None:
    factors = factors_of(poly)
    if sum(power for _, power in factors) < 2:
        return None
    # As in the article: (x + 3)(x - 2), in the order of the roots.
    factors.sort(key=lambda pair: (pair[0].total_degree(), -float(pair[0].coeffs()[-1])))
    coefficient = poly.LC() / sympy.prod(factor.LC() ** power for factor, power in factors)
    powers = (
        Product(powers={polynomial_tree(factor, names, writer): Fraction(power)})
        for factor, power in factors
    )
    first = as_product(constant_tree(sympy.expand(coefficient), writer))
    return writer.product(reduce(operator.mul, powers, first))


def _turning_points(poly: Any) -> list[Stationary]:
    """The slope changes sign at each root of odd multiplicity, and ends with its leading sign."""
    ends_rising, is_odd = sign(poly.LC()) > 0, poly.degree() % 2 == 1
    rising = ends_rising == is_odd
    roots = real_roots(poly.diff())
    heights = [height_at(poly, root) for root in roots]
    extreme = None if is_odd else (min if ends_rising else max)(heights, key=decimal)
    points = []
    for root, height in zip(roots, heights, strict=True):
        turns = root.multiplicity % 2 == 1
        kind = ("maximum" if rising else "minimum") if turns else "saddle"
        rising ^= turns
        is_global = kind == ("minimum" if ends_rising else "maximum") and not is_odd
        is_global = is_global and agree(height, extreme)
        points.append(Stationary((_real(root.x),), _real(height), kind, is_global))
    return points


def _flat_point(poly: Any) -> list[Stationary] | None:
    """With several variables, only a quadratic's gradient is a linear system."""
    if poly.total_degree() != 2:
        return None
    hessian = sympy.hessian(poly.as_expr(), poly.gens)
    minors = [sign(hessian[:size, :size].det()) for size in range(1, len(poly.gens) + 1)]
    if not minors[-1]:
        return None
    solution = hessian.solve(sympy.Matrix([-poly.coeff_monomial(x) for x in poly.gens]))
    point = [sympy.expand(sympy.radsimp(x)) for x in solution]
    kind = "saddle"  # unless Sylvester's criterion shows a bowl, one way up or the other
    if all(minor == minors[0] ** size for size, minor in enumerate(minors, 1)):
        kind = "minimum" if minors[0] > 0 else "maximum"
    height = _real(sympy.expand(poly.as_expr(*point)))
    return [Stationary(tuple(map(_real, point)), height, kind, kind != "saddle")]


def _real(value: Any) -> Real:
    try:
        form = constant_tree(value, TermWriter(decimals=False))
    except GiveUp as given_up:
        if given_up.args[0] is Omission.TOO_SLOW:
            raise
        form = None
    fraction = Fraction(value.p, value.q) if value.is_Rational else None
    return Real(float(decimal(value)), form, fraction)
