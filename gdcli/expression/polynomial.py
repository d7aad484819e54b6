"""The article's algebra for a polynomial: its factors, roots and turning points, exactly.

SymPy gets our tree, never the user's text.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import sympy

from gdcli.expression import builders
from gdcli.expression.numeric.program import evaluate
from gdcli.expression.tree import ONE, Node, apply, depending_on, number, symbol, walk

# Past these, factoring can take minutes and the result fills pages.
MAX_DEGREE = 40
MAX_TERMS = 200
MAX_VARIABLES = 8
_MAX_DIGITS = 60


class Exact(NamedTuple):
    """A real number, with its closed form if it has a short one."""

    value: float
    form: Node | None


class Stationary(NamedTuple):
    point: tuple[Exact, ...]
    value: Exact
    kind: str  # minimum, maximum or saddle
    is_global: bool


@dataclass(frozen=True)
class Analysis:
    derivatives: list[Node]
    factors: Node | None = None
    roots: list[Exact] | None = None  # None where they are not a finite list
    stationary: list[Stationary] | None = None


class TooLargeError(Exception):
    """The polynomial is past the limits of exact analysis."""


def analyse(root: Node, names: Sequence[str]) -> Analysis | None:
    """None if `root` is no polynomial."""
    converted = _polynomial(root, names)
    if converted is None or converted[0].is_ground:
        return None
    poly, rational = converted
    slopes = [poly.diff(variable) for variable in poly.gens]
    derivatives = [_tree(slope, names) for slope in slopes] if rational else []
    factors = _factors(poly, names) if rational else None
    if len(names) > 1:
        return Analysis(derivatives, factors, stationary=_quadratic_stationary(poly, rational))
    roots = [_exact(x, rational) for x, _ in poly.real_roots(multiple=False)]
    return Analysis(derivatives, factors, roots, _turning_points(poly, rational))


def _polynomial(root: Node, names: Sequence[str]) -> tuple[Any, bool] | None:
    """The polynomial, and whether its coefficients are exact (pi is rounded)."""
    varying = depending_on(names, root)
    if not all(_keeps_polynomial(node, varying) for node in walk(root) if node in varying):
        return None
    if len(names) > MAX_VARIABLES:
        raise TooLargeError
    ring, *generators = sympy.ring([f"v{index}" for index in range(len(names))], sympy.QQ)
    found = dict(zip(map(symbol, names), generators, strict=True))
    rational = True
    for node in walk(root):
        if node in found:
            continue
        term = _operation(node, [found[argument] for argument in node.args])
        if term is None:
            value = float(evaluate(node))
            if not math.isfinite(value):
                return None
            rational &= node.op == "number" or value.is_integer()
            term = ring(sympy.Rational(repr(value)))
        _check_size(term)
        found[node] = term
    return sympy.Poly(found[root].as_expr(), *ring.symbols, domain=sympy.QQ), rational


def _keeps_polynomial(node: Node, varying: set[Node]) -> bool:
    if node.op not in ("/", "^"):
        return node.op in ("name", "+", "-", "*", "neg")
    if node.args[1] in varying:
        return False
    second = float(evaluate(node.args[1]))
    return second != 0 if node.op == "/" else second >= 0 and second.is_integer()


def _operation(node: Node, terms: list[Any]) -> Any:
    match node.op, terms:
        case "+", [u, v]:
            return u + v
        case "-", [u, v]:
            return u - v
        case "*", [u, v]:
            return u * v
        case "neg", [u]:
            return -u
        case "/", [u, v] if v != 0:
            return u.quo_ground(v.LC)
        case "^", [u, v] if v.LC.denominator == 1 and v.LC >= 0:
            if v.LC > MAX_DEGREE:
                raise TooLargeError
            return reduce(lambda so_far, _: _check_size(so_far * u), range(int(v.LC)), u.ring.one)
    return None


def _check_size(term: Any) -> Any:
    sizes = (max(abs(c.numerator), c.denominator) for c in term.coeffs())
    if len(term) > MAX_TERMS or max(map(sum, term.monoms()), default=0) > MAX_DEGREE:
        raise TooLargeError
    if max(sizes, default=0) > 10**_MAX_DIGITS:
        raise TooLargeError
    return term


def _factors(poly: Any, names: Sequence[str]) -> Node | None:
    coefficient, factors = poly.factor_list()
    if sum(count for _, count in factors) < 2:
        return None
    factors.sort(
        key=lambda pair: (pair[0].length() > 1, pair[0].total_degree(), -pair[0].coeffs()[-1])
    )
    powers = [builders.power(_tree(factor, names), number(count)) for factor, count in factors]
    return builders.times(_fraction(coefficient), reduce(lambda a, b: apply("*", a, b), powers))


def _turning_points(poly: Any, rational: bool) -> list[Stationary]:
    """The slope changes sign at each root of odd multiplicity, and ends with its leading sign."""
    slope = poly.diff()
    roots = slope.real_roots(multiple=False)
    rising = (slope.LC() > 0) == (slope.degree() % 2 == 0)
    points = []
    for x, multiplicity in roots:
        kind = "saddle" if multiplicity % 2 == 0 else "maximum" if rising else "minimum"
        rising ^= multiplicity % 2 == 1
        closed = rational and not x.has(sympy.CRootOf)
        height = sympy.expand(poly.as_expr().subs(poly.gen, x if closed else x.evalf(80)))
        points.append(Stationary((_exact(x, rational),), _exact(height, closed), kind, False))
    if poly.degree() % 2:
        return points
    best = (min if poly.LC() > 0 else max)(point.value.value for point in points)
    return [point._replace(is_global=point.value.value == best) for point in points]


def _quadratic_stationary(poly: Any, rational: bool) -> list[Stationary] | None:
    """With several variables, only a quadratic's gradient is a linear system."""
    if poly.total_degree() != 2:
        return None
    hessian = sympy.hessian(poly.as_expr(), poly.gens)
    if hessian.det() == 0:
        return None
    point = hessian.solve(sympy.Matrix([-poly.coeff_monomial(x) for x in poly.gens]))
    kind = "saddle"
    if hessian.is_positive_definite or hessian.is_negative_definite:
        kind = "minimum" if hessian[0, 0] > 0 else "maximum"
    height = _exact(poly(*point), rational)
    return [Stationary(tuple(_exact(x, rational) for x in point), height, kind, kind != "saddle")]


def _exact(value: Any, wanted: bool) -> Exact:
    return Exact(float(value.evalf(30)), _closed_form(value) if wanted else None)


def _closed_form(value: Any) -> Node | None:
    """A tree for a fraction or a quadratic surd, if floats can hold its integers."""
    if value.is_Rational:
        return _fraction(value) if max(abs(value.p), value.q) < 10**15 else None
    if value.is_Pow and value.exp == sympy.S.Half and (inner := _closed_form(value.base)):
        return apply("sqrt", inner)
    parts = [
        part
        for part in map(_closed_form, value.args if value.is_Add or value.is_Mul else ())
        if part
    ]
    if not parts or len(parts) < len(value.args):
        return None
    return reduce(builders.plus if value.is_Add else builders.times, parts)


def _fraction(value: Any) -> Node:
    top = number(float(value.p))
    return top if value.q == 1 else apply("/", top, number(float(value.q)))


def _tree(poly: Any, names: Sequence[str]) -> Node:
    terms = []
    for exponents, coefficient in poly.terms():
        powers = (
            builders.power(symbol(n), number(k)) for n, k in zip(names, exponents, strict=True)
        )
        terms.append(builders.times(_fraction(coefficient), reduce(builders.times, powers, ONE)))
    return builders.total(terms)
