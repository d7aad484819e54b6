"""The article's algebra for a polynomial: its factors, roots and turning points.

Each part is exact, or it is an Omission that says why it was left out.
"""

import inspect
import math
import operator
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from fractions import Fraction
from functools import reduce
from itertools import pairwise
from types import FrameType
from typing import Any, NamedTuple, TypeVar

import sympy

from gdcli.expression.functions import FUNCTIONS, in_library
from gdcli.expression.program import evaluate
from gdcli.expression.tidy import (
    LONGEST_INTEGER,
    Product,
    TermWriter,
    as_product,
    is_decimal,
    unbracketed,
)
from gdcli.expression.tree import OPERATORS, Node, apply, depending_on, symbol, walk
from gdcli.expression.words import RESERVED

# Why a part of the algebra may be left out, and the clock that ends a slow one.


# Past these, the results fill pages.
MAX_DEGREE = 40
MAX_TERMS = 200
MAX_VARIABLES = 8
MAX_DIGITS = 60
SECONDS = 2

T = TypeVar("T")


class Omission(Enum):
    TOO_LARGE = auto()
    TOO_SLOW = auto()
    NOT_EXACT = auto()


class GiveUp(BaseException):
    """Carries an Omission. It is no Exception, because SymPy catches those and carries on."""


def attempt(work: Callable[[], T]) -> T | Omission:
    """Run `work`, unless it gives up or is still inside SymPy after SECONDS.

    An alarm signal exists neither on Windows nor off the main thread, and a thread cannot be
    stopped. A trace function runs at each call in this thread, and may raise.
    """
    deadline = time.monotonic() + SECONDS

    def check_the_clock(frame: FrameType, event: str, argument: object) -> None:
        if time.monotonic() > deadline and _may_interrupt(frame):
            raise GiveUp(Omission.TOO_SLOW)

    debugger = sys.gettrace()
    sys.settrace(check_the_clock)
    try:
        return work()
    except GiveUp as given_up:
        reason: Omission = given_up.args[0]
        return reason
    finally:
        sys.settrace(debugger)


def _may_interrupt(frame: FrameType) -> bool:
    """Not in a generator: one that is being discarded would swallow the exception."""
    in_sympy = frame.f_globals.get("__name__", "").startswith("sympy.")
    return in_sympy and not frame.f_code.co_flags & inspect.CO_GENERATOR


# From our tree to SymPy's polynomial and back, with nothing rounded. SymPy never gets text.


_CONSTANTS = {"pi": sympy.pi, "e": sympy.E}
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
        return node.op == "name" or node.op in OPERATORS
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


def _polynomial_step(node: Node, arguments: list[Any]) -> Any:
    u, v = arguments[0], arguments[-1]
    if node.op == "/":
        return _checked(u * (1 / v)) if v != 0 else None
    if node.op != "^":
        return _checked(OPERATORS[node.op](*arguments))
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
        raise GiveUp(Omission.NOT_EXACT)
    return apply(name, *parts)


def polynomial_tree(poly: Any, names: Sequence[str], writer: TermWriter) -> Node:
    terms = []
    for exponents, coefficient in poly.terms():
        powers = dict(zip(map(symbol, names), map(Fraction, exponents), strict=True))
        factor = as_product(constant_tree(coefficient, writer))
        terms += unbracketed(factor * Product(powers=powers))
    return writer.sum(terms)


# The factors and real roots of a SymPy polynomial. How many roots there are is never a guess.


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
