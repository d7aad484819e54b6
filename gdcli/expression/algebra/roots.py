"""The factors and real roots of a SymPy polynomial. How many roots there are is never a guess."""

from itertools import pairwise
from typing import Any, NamedTuple

import sympy

from gdcli.expression.algebra.limits import GiveUp, Omission

DIGITS = 100  # of a root that has no closed form
_SURE_DIGITS = 80  # those that survive the arithmetic that is done with it


class Root(NamedTuple):
    x: Any  # a closed form, or a Float
    multiplicity: int
    factor: Any  # the polynomial of least degree that is zero there


def factors_of(poly: Any) -> list[tuple[Any, int]]:
    """With their powers. SymPy factors over few kinds of number, but finds repeats in any."""
    repeated = poly.sqf_list()[1]
    return [(factor, power) for part, power in repeated for factor, _ in part.factor_list()[1]]


def real_roots(poly: Any) -> list[Root]:
    """From left to right."""
    roots = [Root(x, power, factor) for factor, power in factors_of(poly) for x in _roots(factor)]
    roots.sort(key=lambda root: decimal(root.x))
    if any(agree(left.x, right.x) for left, right in pairwise(roots)):
        raise GiveUp(Omission.NOT_EXACT)
    return roots


def height_at(poly: Any, root: Root) -> Any:
    """The root's factor is zero there, so the remainder by it will do, and is often a constant."""
    remainder = poly.rem(root.factor)
    terms = [coefficient * root.x**power for (power,), coefficient in remainder.terms()]
    height = sympy.expand(sum(terms))
    if not height.has(sympy.Float):
        return height
    is_rounding = agree(size := sum(map(abs, terms)), size + height)
    return sympy.Float(0) if is_rounding else decimal(height)


def sign(value: Any) -> int:
    """Gives up on a zero in disguise, such as sin(1)^2 + cos(1)^2 - 1."""
    value = sympy.expand(value)
    try:
        return int(sympy.sign(value.evalf(strict=True, maxn=4 * DIGITS)))
    except sympy.PrecisionExhausted:
        raise GiveUp(Omission.NOT_EXACT) from None


def decimal(value: Any, digits: int = DIGITS) -> Any:
    return value.evalf(digits, maxn=4 * digits)


def agree(first: Any, second: Any) -> bool:
    """Whether they are equal as far as their digits can be trusted."""
    first, second = decimal(first), decimal(second)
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
        sympy.Poly([sympy.Rational(decimal(c, digits)) for c in factor.all_coeffs()], factor.gen)
        for digits in (DIGITS, 2 * DIGITS)
    )
    if not (fine.discriminant() and agree(rough.discriminant(), fine.discriminant())):
        raise GiveUp(Omission.NOT_EXACT)
    return fine


def _isolated_roots(poly: Any) -> list[Any]:
    """Each is the middle of an interval that is proved to hold one root."""
    sizes = [abs(coefficient) for coefficient in poly.coeffs()]
    least_root = sizes[-1] / (sizes[-1] + max(sizes))  # Cauchy's bound
    intervals = poly.intervals(eps=least_root / 10**DIGITS, fast=True, sqf=True)
    return [sympy.Float((low + high) / 2, DIGITS) for low, high in intervals]
