"""The article's algebra for a polynomial: its factors, roots and critical points.

Each part is exact, or it is an Omission that says why it was left out. SymPy does the algebra,
and never gets text. It cannot be interrupted, so it is given only what it finishes in seconds.
"""

import math
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import reduce
from itertools import pairwise, product
from typing import Any, NamedTuple, TypeVar

import sympy

from gdcli.expression.polynomial import (
    DIGITS,
    MAX_HARD_DEGREE,
    GiveUpError,
    Omission,
    as_polynomial,
    constant_tree,
    polynomial_tree,
    sign,
)
from gdcli.expression.rational import as_fraction
from gdcli.expression.tidy import Product, TermWriter, as_product
from gdcli.expression.tree import Node, walk

_MAX_SOLVED_VARIABLES, _MAX_SOLUTIONS = 3, 27  # for critical points, counting complex ones
_MAX_SOLVED_SIZE = 400  # that count × the terms × the root of the digits in a coefficient
_SURE_DIGITS = 80  # those that survive the arithmetic that is done with it

T = TypeVar("T")


class Real(NamedTuple):
    value: float
    form: Node | None  # its closed form, if it has one that can be written down
    fraction: Fraction | None  # if it is rational


class Stationary(NamedTuple):
    point: tuple[Real, ...]
    value: Real
    kind: str  # minimum, maximum, saddle or inconclusive; on a boundary, edge or corner
    is_global: bool | None = None  # None if that is not known
    minors: tuple[Real, ...] = ()  # the Hessian's leading ones, for the second-derivative test


class Analysis(NamedTuple):
    derivatives: list[Node] | Omission  # multiplied out
    factors: Node | Omission | None  # None if it does not factor
    roots: list[Real] | Omission | None  # None for several variables
    stationary: list[Stationary] | Omission  # in the order of their coordinates
    boundary: list[Stationary] | Omission  # the candidates there, of an interval or a rectangle


def analyse(
    root: Node, names: Sequence[str], ranges: Sequence[tuple[float, float]] = ()
) -> Analysis | Omission | None:
    """None if `root` is no polynomial. Critical points outside the `ranges` are left out."""
    poly = _attempt(lambda: as_polynomial(root, names))
    if poly is None or isinstance(poly, Omission):
        return poly
    if poly.is_ground:
        return None
    writer, is_curve = TermWriter.like(walk(root)), len(names) == 1
    return Analysis(
        _attempt(lambda: [polynomial_tree(poly.diff(x), names, writer) for x in poly.gens]),
        _attempt(lambda: _factored(poly, names, writer)),
        _attempt(lambda: [_real(root.x) for root in _real_roots(poly)]) if is_curve else None,
        _attempt(lambda: _within(ranges, (_turning_points if is_curve else _flat_points)(poly))),
        _attempt(lambda: _within(ranges, _on_the_boundary(poly, ranges))),
    )


def _attempt(work: Callable[[], T]) -> T | Omission:
    try:
        return work()
    except GiveUpError as given_up:
        reason: Omission = given_up.args[0]
        return reason


def _factored(poly: Any, names: Sequence[str], writer: TermWriter) -> Node | None:
    factors = _factors_of(poly)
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
    roots = _real_roots(poly.diff())
    heights = [_height_at(poly, root) for root in roots]
    extreme = None if is_odd else (min if ends_rising else max)(heights, key=_decimal)
    points = []
    for root, height in zip(roots, heights, strict=True):
        turns = root.multiplicity % 2 == 1
        kind = ("maximum" if rising else "minimum") if turns else "saddle"
        rising ^= turns
        is_global = kind == ("minimum" if ends_rising else "maximum") and not is_odd
        is_global = is_global and _agree(height, extreme)
        bend = _real(_height_at(poly.diff().diff(), root))
        points.append(Stationary((_real(root.x),), _real(height), kind, is_global, (bend,)))
    return points


def _flat_points(poly: Any) -> list[Stationary]:
    """With several variables. Descartes' rule of signs tells which curvatures there are."""
    points, hessian = _zeros_of_the_gradient(poly), sympy.hessian(poly.as_expr(), poly.gens)
    minors = [hessian[:size, :size].det("berkowitz") for size in range(1, len(poly.gens) + 1)]
    characteristic, found = hessian.charpoly().all_coeffs(), []
    for point in points:
        signs = [sign(_value_at(sympy.Poly(c, *poly.gens), point)) for c in characteristic]
        # There is a positive root if the signs change, and a negative one if they do for -x.
        up, down = ({-1, 1} <= {s * side**n for n, s in enumerate(signs)} for side in (1, -1))
        kind = "saddle" if up and down else "minimum" if up else "maximum"
        kind = kind if kind == "saddle" or signs[-1] else "inconclusive"
        is_global = kind != "saddle" if poly.total_degree() == 2 else None
        value, *tests = (
            _real(_value_at(sympy.Poly(p, *poly.gens), point)) for p in (poly, *minors)
        )
        found.append(Stationary(tuple(map(_real, point)), value, kind, is_global, tuple(tests)))
    return found


def _zeros_of_the_gradient(poly: Any) -> list[tuple[Any, ...]]:
    """Elimination leaves an equation in each variable alone, and their roots are then paired."""
    slopes, variables = [poly.diff(x) for x in poly.gens], poly.gens
    equations = [slope.as_expr() for slope in slopes]
    if poly.total_degree() <= 2:
        solutions = sympy.linsolve(equations, variables)
        if solutions.free_symbols:
            raise GiveUpError(Omission.NOT_APART)
        return [tuple(sympy.expand(sympy.radsimp(x)) for x in point) for point in solutions]
    count = math.prod(max(slope.total_degree(), 1) for slope in slopes)
    digits = len(str(poly.clear_denoms()[1].max_norm()))
    if (
        len(variables) > _MAX_SOLVED_VARIABLES
        or count > _MAX_SOLUTIONS
        or count * poly.length() * math.sqrt(digits) > _MAX_SOLVED_SIZE
    ):
        raise GiveUpError(Omission.TOO_SLOW)
    coordinates = []
    for last in variables:
        order = [*(x for x in variables if x != last), last]
        basis = sympy.groebner(equations, *order, order="grevlex", field=True)
        if basis.exprs == [1]:
            return []
        if not basis.is_zero_dimensional:
            raise GiveUpError(Omission.NOT_APART)
        alone = next(p for p in basis.fglm("lex").exprs if p.free_symbols == {last})
        coordinates.append([root.x for root in _real_roots(sympy.Poly(alone, last))])
    return [
        point
        for point in product(*coordinates)
        if all(_value_at(slope, [*map(_decimal, point)]).is_zero for slope in slopes)
    ]


def _on_the_boundary(poly: Any, ranges: Sequence[tuple[float, float]]) -> list[Stationary]:
    """The corners, and the points of each edge at which the slope along it is zero."""
    is_closed = all(-math.inf < low <= high < math.inf for low, high in ranges)
    if len(ranges) not in (1, 2) or not is_closed:
        return []
    ends = [[sympy.Rational(as_fraction(end)) for end in pair] for pair in ranges]
    kinds = dict.fromkeys(product(*ends), "corner")
    for held, free in ((0, 1), (1, 0)) if len(ranges) == 2 else ():
        for end in ends[held]:
            slope = poly.diff(poly.gens[free]).eval(poly.gens[held], end)
            for root in () if slope.is_ground else _real_roots(slope):
                kinds.setdefault((root.x, end) if held else (end, root.x), "edge")
    return [
        Stationary(tuple(map(_real, point)), _real(_value_at(poly, point)), kind)
        for point, kind in kinds.items()
    ]


def _within(ranges: Sequence[tuple[float, float]], points: list[Stationary]) -> list[Stationary]:
    return [
        each
        for each in points
        if all(low <= x.value <= high for x, (low, high) in zip(each.point, ranges, strict=False))
    ]


def _real(value: Any) -> Real:
    form = _attempt(lambda: constant_tree(value, TermWriter(decimals=False)))
    fraction = Fraction(value.p, value.q) if value.is_Rational else None
    return Real(float(_decimal(value)), form if isinstance(form, Node) else None, fraction)


# The factors and real roots. How many roots there are is never a guess.


class _Root(NamedTuple):
    x: Any  # a closed form, or a Float
    multiplicity: int
    factor: Any  # the polynomial of least degree that is zero there


def _factors_of(poly: Any) -> list[tuple[Any, int]]:
    """With their powers. SymPy factors over few kinds of number, but finds repeats in any."""
    if poly.is_multivariate and poly.total_degree() > MAX_HARD_DEGREE:
        raise GiveUpError(Omission.TOO_SLOW)
    repeated = poly.sqf_list()[1]
    return [(factor, power) for part, power in repeated for factor, _ in part.factor_list()[1]]


def _real_roots(poly: Any) -> list[_Root]:
    """From left to right."""
    roots = [_Root(x, power, factor) for factor, power in _factors_of(poly) for x in _roots(factor)]
    roots.sort(key=lambda root: _decimal(root.x))
    if any(_agree(left.x, right.x) for left, right in pairwise(roots)):
        raise GiveUpError(Omission.NOT_EXACT)
    return roots


def _height_at(poly: Any, root: _Root) -> Any:
    """The root's factor is zero there, so the remainder by it will do, and is often a constant."""
    return _value_at(poly.rem(root.factor), [root.x])


def _value_at(poly: Any, point: Sequence[Any]) -> Any:
    terms = [c * sympy.prod(map(operator.pow, point, powers)) for powers, c in poly.terms()]
    height = sympy.expand(sum(terms))
    if not height.has(sympy.Float):
        return height
    is_rounding = _agree(size := sum(map(abs, terms)), size + height)
    return sympy.Float(0) if is_rounding else _decimal(height)


def _decimal(value: Any, digits: int = DIGITS) -> Any:
    return value.evalf(digits, maxn=4 * digits)


def _agree(first: Any, second: Any) -> bool:
    """Whether they are equal as far as their digits can be trusted."""
    first, second = _decimal(first), _decimal(second)
    return bool(abs(first - second) * 10**_SURE_DIGITS <= abs(first))


def _roots(factor: Any) -> list[Any]:
    sign(factor.LC())  # gives up if the degree is not what it seems
    match factor.all_coeffs():
        case [a, b]:
            return [sympy.expand(-b / a)]
        case [a, b, c]:
            discriminant = sympy.expand(b**2 - 4 * a * c)
            sides = (-1, 1) if sign(discriminant) > 0 else ()
            return [sympy.expand((-b + s * sympy.sqrt(discriminant)) / (2 * a)) for s in sides]
    return _isolated_roots(_with_rational_coefficients(factor))


def _with_rational_coefficients(factor: Any) -> Any:
    """Rounding changes the number of real roots only by taking the discriminant through zero."""
    if all(coefficient.is_Rational for coefficient in factor.coeffs()):
        return sympy.Poly(factor.all_coeffs(), factor.gen)
    rough, fine = (
        sympy.Poly([sympy.Rational(_decimal(c, digits)) for c in factor.all_coeffs()], factor.gen)
        for digits in (DIGITS, 2 * DIGITS)
    )
    if not (fine.discriminant() and _agree(rough.discriminant(), fine.discriminant())):
        raise GiveUpError(Omission.NOT_EXACT)
    return fine


def _isolated_roots(poly: Any) -> list[Any]:
    """Each is the middle of an interval that is proved to hold one root."""
    sizes = [abs(coefficient) for coefficient in poly.coeffs()]
    least_root = sizes[-1] / (sizes[-1] + max(sizes))  # Cauchy's bound
    intervals = poly.intervals(eps=least_root / 10**DIGITS, fast=True, sqf=True)
    return [sympy.Float((low + high) / 2, DIGITS) for low, high in intervals]
