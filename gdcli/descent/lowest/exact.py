"""Polynomials in one variable, and quadratics, whose least value exact arithmetic settles.

The article's own run comes here, so nothing heavy is imported.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.objective import SAME_VALLEY, Point, size_of
from gdcli.descent.region import Region
from gdcli.expression.rational import Polynomial, as_fraction, multiplied_out, rounded_down
from gdcli.expression.tree import Node

_MOST_VARIABLES, _MOST_PRODUCTS = 500, 40_000  # of a quadratic, and in completing its squares
_GRID = 10**40  # steps to the smallest turning point that the coefficients allow
_MOST_BITS = 12_000  # in a polynomial's value on that grid, for an answer within a second


class Narrowing(NamedTuple):
    """Of a search by boxes."""

    examined: int
    left: int
    bound: float
    best: float
    gap: float


class Survey:
    """What has been proved of a function's least value. This one knows that it has none."""

    bound = -math.inf  # no value is below it
    falls = True  # without limit
    points: Sequence[Point] = ()  # the lowest that are known, the one nearest the origin first
    has_more = False  # points that may be as low
    rounds: Sequence[Narrowing] = ()  # none, if it is exact
    left_at_first: Floats | None = None  # the boxes that outlast the first cut

    def is_lowest(self, minimum: Point) -> bool | None:
        """None if neither is proved."""
        return False


class Bowl(Survey):
    """A function that never curves down, so that any minimum is the global one."""

    falls = False

    def __init__(self, bound: float = -math.inf, *points: Point, is_trough: bool = False) -> None:
        self.bound, self.points, self.has_more = bound, points, is_trough

    def is_lowest(self, minimum: Point) -> bool | None:
        return True


class Curve(Survey):
    """A polynomial in one variable, known by the bottom of each of its valleys."""

    def __init__(self, valleys: dict[float, bool], bound: float) -> None:
        """`valleys` tells of each bottom whether it is as low as any."""
        self._valleys, self.bound, self.falls = valleys, bound, bound == -math.inf
        self.points = [[x] for x in sorted(valleys, key=lambda x: (abs(x), -x)) if valleys[x]]

    def is_lowest(self, minimum: Point) -> bool | None:
        return False if self.falls else self.is_in_a_lowest_valley(minimum)

    def is_in_a_lowest_valley(self, minimum: Point) -> bool | None:
        nearest = min(self._valleys, key=lambda x: abs(x - minimum[0]), default=math.inf)
        is_its_own = abs(nearest - minimum[0]) <= SAME_VALLEY * size_of(minimum)
        return self._valleys[nearest] if is_its_own else None


def exact_survey(tree: Node, variables: Sequence[str], region: Region) -> Survey | None:
    """None for any other function."""
    if len(variables) > _MOST_VARIABLES or not region.is_box:
        return None
    polynomial = multiplied_out(tree) or {}
    if any(base.op != "name" for term in polynomial for base, _ in term):
        return None
    polynomial = {term: c for term, c in polynomial.items() if c}
    degree = max((sum(power for _, power in term) for term in polynomial), default=0)
    try:
        if degree in (1, 2) and region.is_whole:
            return _complete_the_squares(polynomial, variables)
        if degree and len(variables) == 1:
            by_power = {sum(power for _, power in term): c for term, c in polynomial.items()}
            coefficients = [by_power.get(power, Fraction(0)) for power in range(degree + 1)]
            return _compare_valleys(coefficients, [*region.lows, *region.highs])
    except OverflowError:  # the answer is beyond the floats
        pass
    return None


def _complete_the_squares(quadratic: Polynomial, variables: Sequence[str]) -> Survey | None:
    """With a last variable that is always 1, the quadratic is xᵀMx, and this is M's elimination."""
    last, allowance = len(variables), _MOST_PRODUCTS
    matrix = np.zeros((last + 1, last + 1), object)
    for term, coefficient in quadratic.items():
        places = [variables.index(base.name) for base, power in term for _ in range(power)]
        row, column, *_ = *places, last, last
        matrix[row, column] += coefficient / 2
        matrix[column, row] += coefficient / 2
    for place, row in enumerate(matrix[:last]):
        later = place + 1 + np.flatnonzero(row[place + 1 :])
        if row[place] < 0 or (row[place] == 0 and len(later)):
            return Survey()
        if (allowance := allowance - len(later) ** 2) < 0:
            return None
        matrix[np.ix_(later, later)] -= np.outer(row[later] / row[place], row[later])
    point = np.array([0] * last + [1], object)
    for place in reversed(range(last)):
        if pivot := matrix[place, place]:
            later = place + 1 + np.flatnonzero(matrix[place, place + 1 :])
            point[place] = -sum(matrix[place, later] * point[later]) / pivot
    least, is_trough = rounded_down(matrix[last, last]), not all(matrix.diagonal()[:last])
    return Bowl(least, [*map(float, point[:last])], is_trough=is_trough)


def _compare_valleys(coefficients: list[Fraction], bounds: Sequence[float]) -> Survey | None:
    """On a grid so fine, and in units so small, that every number is whole."""
    degree, sizes = len(coefficients) - 1, [abs(c) for c in coefficients[1:] if c]
    limits = [as_fraction(x) if math.isfinite(x) else None for x in bounds] or [None, None]
    known = [limit for limit in limits if limit is not None]
    # Cauchy's bounds on the size of a root of the derivative.
    reach = math.ceil(2 + max(sizes) / sizes[-1] + sum(map(abs, known)))
    steps = _GRID * math.ceil(degree * max(sizes) / sizes[0])
    steps *= math.prod(limit.denominator for limit in known)
    unit = math.lcm(*(c.denominator for c in coefficients))
    if degree * (steps * reach).bit_length() + unit.bit_length() > _MOST_BITS:
        return None
    unit *= steps**degree
    whole = [int(c * unit / steps**power) for power, c in enumerate(coefficients)]
    sides = zip(limits, (-reach, reach), strict=True)
    ends = [int((far if limit is None else limit) * steps) for limit, far in sides]
    marks = _turning_marks(whole, *ends)
    heights = [math.inf, *(_value(whole, mark) for mark in marks), math.inf]
    triples = zip(marks, heights, heights[1:], heights[2:], strict=False)
    valleys = {mark: int(here) for mark, before, here, after in triples if before > here <= after}
    open_ends = [end for end, limit in zip(ends, limits, strict=True) if limit is None]
    falls = any([valleys.pop(end, None) is not None for end in open_ends])  # noqa: C419
    # Within one step, the curve sags below its ends by less than its second derivative.
    curvature = [*map(abs, _derivative(_derivative(whole)))]
    floors = {mark: _value(whole, mark) - _value(curvature, abs(mark) + 1) for mark in marks}
    least = min(valleys.values(), default=0)
    bound = -math.inf if falls else rounded_down(Fraction(min(floors.values()), unit))
    return Curve({mark / steps: floors[mark] <= least for mark in valleys}, bound)


def _turning_marks(polynomial: list[int], low: int, high: int) -> list[int]:
    """Between two of them the polynomial does not turn, unless they are one step apart."""
    if len(polynomial) <= 2:
        return sorted({low, high})
    slope = _derivative(polynomial)
    marks = _turning_marks(slope, low, high)
    for left, right in pairwise(marks[:]):
        if (first := _value(slope, left)) * _value(slope, right) < 0:
            while right - left > 1:
                middle = (left + right) // 2
                is_as_at_first = (_value(slope, middle) > 0) == (first > 0)
                left, right = (middle, right) if is_as_at_first else (left, middle)
            marks += left, right
    return sorted({*marks})


def _derivative(polynomial: list[int]) -> list[int]:
    return [power * coefficient for power, coefficient in enumerate(polynomial)][1:]


def _value(polynomial: list[int], x: int) -> int:
    total = 0
    for coefficient in reversed(polynomial):
        total = total * x + coefficient
    return total
