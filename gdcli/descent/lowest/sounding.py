"""A function and its constraints, as intervals show them: floors under boxes, values at points.

The last axis of every array runs over boxes or points. Values leave out the function's constant
term, in which small differences would drown.
"""

import math
import operator
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import reduce
from itertools import chain, product
from typing import NamedTuple

import numpy as np

from gdcli.data.columns import Floats, Mask
from gdcli.descent.region import Constraint, Region
from gdcli.expression.intervals import SIDES, Enclosure, Interval, add, around, multiply, subtract
from gdcli.expression.rational import CONSTANT, Monomial, multiplied_out, rounded_down
from gdcli.expression.tree import ONE, ZERO, Node, apply, names_in, symbol

# A proof may leave this gap, as a share of how much the function varies within _NEARBY of the
# point. In case that is mostly one steep wall, it is a share of the value too, if that is above 1.
_NEGLIGIBLE, _NEARBY = 1e-6, 0.1
_ROUNDING = 2.0**-51  # of a coordinate
_WIDE = 4096  # a range whose ends are this many times apart is cut by ratio, not by length
_NEWTON_STEPS = 5  # to move a point onto the constraints
_HELD, _RIDGE = 1e-6, 1e-13  # in least squares: the weight of a variable at a bound, and damping
_APPROACH, _AS_FAR = (1e-4, 1e-7, 1e-10), 0.99  # to a pole, as shares of a coordinate's size
_FAR_OUT = 1e20  # a best point beyond it is where an unbounded search gave up
_ALLOWED = {"=": (0, 0), "<=": (-math.inf, 0), ">=": (0, math.inf)}


class Sounding(NamedTuple):
    """What is found of some boxes."""

    ends: Interval
    floor: Floats  # no allowed point of the box is lower; infinite if it has none
    point: Floats
    sample: Floats  # about the value at that point
    steepness: Floats  # along each variable; NaN where slopes are no guide
    slopes: Interval  # NaN unless the box is unbroken and wholly allowed


class _Gaps(NamedTuple):
    """Left minus right, with a row for each constraint."""

    values: Interval
    normals: Floats  # about the middle of each slope
    slopes: Interval
    is_unbroken: Mask
    may_hold: Mask
    must_hold: Mask


class Sounder:
    def __init__(self, tree: Node, variables: Sequence[str], region: Region) -> None:
        self.tree, constant = _without_constant(tree, variables)
        self.function = Enclosure(self.tree, variables)
        self.constant = Enclosure(constant, []).at(np.empty((0, 1)))
        self.constraints = [wall.constraint for wall in region.walls if not wall.side]
        self._gaps = [Enclosure(each.gap, variables) for each in self.constraints]
        allowed = np.reshape([_ALLOWED[each.relation] for each in self.constraints], (-1, 2, 1))
        self._least_gaps, self._most_gaps = allowed.swapaxes(0, 1)
        self.cost = sum(each.cost + len(variables) for each in (self.function, *self._gaps))

        endless = np.full(len(variables), math.inf)
        limits = (-endless, endless) if region.is_whole else (region.lows, region.highs)
        self._lows, self._highs = np.array(limits, float)[..., None]
        self.box = np.vectorize(_as_typed)(np.stack([self._lows, self._highs], axis=1), SIDES)
        widths = self._highs - self._lows
        self.unit = np.where((widths > 0) & (widths < 1), widths, 1)  # a coordinate's size near 0

    def sound(self, ends: Interval, level: float = math.inf) -> Sounding | None:
        """Of the boxes that may reach down to `level`, if there are any.

        Besides the function's own interval, a floor comes from the mean value theorem: the value at
        a point, plus the slopes times the way from there. On a small box this is far better. With
        constraints it is that of f - Σ λg, which is at most f wherever they hold.
        """
        value, own_slopes, is_unbroken = self.function(ends)
        is_left = value[0] <= level
        if not is_left.any():
            return None
        ends, own_slopes = ends[..., is_left], own_slopes[..., is_left]
        floor, is_unbroken = value[0, is_left], is_unbroken[is_left]
        slopes, is_free, multipliers = own_slopes, is_unbroken, []
        steepness = np.abs(slopes).max(axis=1)
        if self._gaps:
            gaps = self._gaps_on(ends)
            floor[~gaps.may_hold.all(axis=0)] = math.inf
            is_free = is_unbroken & gaps.must_hold.all(axis=0)
            is_unbroken = is_unbroken & gaps.is_unbroken.all(axis=0)
            multipliers = list(self._multipliers(ends, slopes, gaps))
            steepness = _as_shares(steepness, ends)
            for weight, normal, holds in zip(multipliers, gaps.slopes, gaps.must_hold, strict=True):
                steepness += np.where(holds, 0, _as_shares(np.abs(normal).max(axis=1), ends))
                parts = (multiply(weight, part) for part in normal)
                slopes = np.array([*map(subtract, slopes, parts)])
        points = _best_centres(ends, np.where(is_unbroken, slopes, math.nan))
        total = self.function.at(points)
        for weight, gap in zip(multipliers, self._gaps, strict=True):
            total = subtract(total, multiply(weight, gap.at(points)))
        sample = np.fmin(total[1], math.inf)
        for slope, side, centre in zip(slopes, ends, points, strict=True):
            total = add(total, multiply(slope, subtract(side, centre[None])))
        floor = np.fmax(floor, np.where(is_unbroken, total[0], -math.inf))
        steepness = np.where(is_unbroken, steepness, math.nan)
        own_slopes = np.where(is_free, own_slopes, math.nan)
        return Sounding(ends, floor, points, sample, steepness, own_slopes)

    def allowed_near(self, points: Floats) -> tuple[Floats, Interval]:
        """Points that meet the constraints up to rounding, with their values; or else NaN."""
        points = points.clip(self._lows, self._highs)
        if not self._gaps:
            return points, self.function.at(points)
        binds = self._least_gaps == self._most_gaps
        for step in range(_NEWTON_STEPS + 1):
            around = self.around(points, _ROUNDING * np.abs(points))
            gaps = self._gaps_on(around)
            holds = gaps.may_hold & gaps.is_unbroken
            if holds.all() or step == _NEWTON_STEPS:
                break
            binds = binds | ~holds
            rows = gaps.normals * binds[:, None]
            free_rows = rows * self._mobility(points, points)
            shares = _solved(rows, free_rows, gaps.values.mean(axis=1) * binds)
            moved = points - np.nan_to_num((free_rows * shares[:, None]).sum(axis=0))
            points = np.where(holds.all(axis=0), points, moved.clip(self._lows, self._highs))
        values = self.function(around, with_slopes=False).value
        return points, np.where(holds.all(axis=0), values, math.nan)

    def negligible_gap(self, point: Floats) -> float:
        steps = (SIDES * _NEARBY * 3.0 ** -np.arange(6)).ravel()
        ways = np.column_stack([np.eye(len(point)), np.ones(len(point))]) * self.size(point)
        probes = (point + np.kron(ways, steps)).clip(self._lows, self._highs)
        here, there = self.function.at(point), self.function.at(probes)
        changes = np.maximum(there[0] - here[1], here[0] - there[1])
        return _NEGLIGIBLE * float(min(np.nanmax(changes, initial=0), max(1, abs(here[1, 0]))))

    def falls_towards(self, point: Floats) -> bool:
        """Evidence of a pole or an endless slope: each thousandfold step falls as far."""
        ways = np.kron(np.eye(len(point)), SIDES.T) * self.size(point)
        probes = [point + ways * step for step in _APPROACH]
        if np.abs(point).max() > _FAR_OUT:
            probes = [point * step for step in reversed(_APPROACH)]
        far, near, nearest = (self.allowed_near(each)[1] for each in probes)
        falls = (far[0] > near[1]) & (near[0] - nearest[1] >= _AS_FAR * (far[1] - near[0]))
        return bool((falls & (self.function.at(point)[1] < nearest[0])).any())

    def around(self, points: Floats, reach: Floats) -> Interval:
        ends = points[:, None] + SIDES * reach[:, None]
        return np.asarray(ends.clip(self._lows[:, None], self._highs[:, None]))

    def size(self, points: Floats) -> Floats:
        return np.maximum(np.abs(points), self.unit)

    def _gaps_on(self, ends: Interval) -> _Gaps:
        enclosed = zip(*(gap(ends) for gap in self._gaps), strict=True)
        values, slopes, is_unbroken = map(np.array, enclosed)
        lows, highs = values.swapaxes(0, 1)
        may_hold = (highs >= self._least_gaps) & (lows <= self._most_gaps)
        must_hold = (lows >= self._least_gaps) & (highs <= self._most_gaps) & is_unbroken
        return _Gaps(values, slopes.mean(axis=2), slopes, is_unbroken, may_hold, must_hold)

    def _multipliers(self, ends: Interval, slopes: Interval, gaps: _Gaps) -> Interval:
        """Those that best balance the slopes. Any will do for a floor, if their signs are right."""
        rows = gaps.normals * ~gaps.must_hold[:, None]
        free_rows = rows * self._mobility(ends[:, 0], ends[:, 1])
        found = _solved(rows, free_rows, (free_rows * slopes.mean(axis=1)).sum(axis=1))
        found[((found < 0) & (self._most_gaps > 0)) | ((found > 0) & (self._least_gaps < 0))] = 0
        return np.stack([found, found], axis=1)

    def _mobility(self, lows: Floats, highs: Floats) -> Floats:
        """A variable at one of its bounds is held by that, so constraints lean on the others."""
        return np.where((lows <= self._lows) | (highs >= self._highs), _HELD, 1.0)


def middle(lows: Floats, highs: Floats) -> Floats:
    """A very wide range has its middle at 0, and its parts ever further out."""
    near, far = np.maximum(np.maximum(lows, -highs), 1), np.maximum(-lows, highs)
    if not (is_wide := far > _WIDE * near).any():
        return lows / 2 + highs / 2
    side = np.sign(np.sign(lows) + np.sign(highs))
    outward = side * np.sqrt(near) * np.minimum(np.sqrt(far), 4 * near)
    return np.where(is_wide, np.nan_to_num(outward), lows / 2 + highs / 2)


def _best_centres(ends: Interval, slopes: Interval) -> Floats:
    """From where the mean value theorem gives the highest floor (Baumann's centre)."""
    lows, highs = ends.swapaxes(0, 1)
    down, up = np.maximum(-slopes[:, 0], 0), np.maximum(slopes[:, 1], 0)
    share = 1 / (1 + up / down)
    centres = np.where(share == 1, highs, np.where(share == 0, lows, lows + share * (highs - lows)))
    if not (is_finite := np.isfinite(centres)).all():
        centres = np.where(is_finite, centres, middle(lows, highs))
    return np.asarray(centres.clip(lows, highs))


def _as_shares(steepness: Floats, ends: Interval) -> Floats:
    """So that the function and each constraint have a like say in where a box is cut."""
    change = (steepness * (ends[:, 1] - ends[:, 0])).sum(axis=0)
    return np.where(change == 0, 0, steepness / change)


def _solved(rows: Floats, weighted_rows: Floats, right: Floats) -> Floats:
    """The normal equations of least squares, for each box. 0 where they have no solution."""
    matrices = np.einsum("ivn,jvn->nij", rows, weighted_rows)
    sizes = np.sqrt(np.einsum("nii->ni", matrices))[..., None]
    sizes[sizes == 0] = 1
    matrices /= sizes * sizes.swapaxes(1, 2)
    matrices[~np.isfinite(matrices).all(axis=(1, 2))] = np.eye(len(rows))
    solutions = np.linalg.solve(matrices + _RIDGE * np.eye(len(rows)), right.T[..., None] / sizes)
    return np.asarray(np.nan_to_num((solutions / sizes)[..., 0].T, posinf=0, neginf=0))


def _without_constant(tree: Node, variables: Sequence[str]) -> tuple[Node, Node]:
    """The terms of a sum that vary, and those that do not."""
    varying = tree.parts_using(variables)
    terms: dict[bool, list[tuple[str, Node]]] = {True: [], False: []}
    pending = [("+", tree)]
    while pending:
        sign, node = pending.pop()
        if node.op in ("+", "-", "neg"):
            last = sign if node.op == "+" else "-" if sign == "+" else "+"
            pending += [(last, node.args[-1]), *((sign, first) for first in node.args[:-1])]
        else:
            terms[node in varying].append((sign, node))
    rest, constant = (
        reduce(lambda total, term: apply(term[0], total, term[1]), part, ZERO)
        for part in terms.values()
    )
    return (rest, constant) if terms[False] else (tree, ZERO)


def _as_typed(bound: float, side: float) -> float:
    """A bound such as 0.1 or pi is no float, so the box reaches a little beyond it."""
    is_exact = math.isinf(bound) or Fraction(repr(float(bound))) == bound
    return bound if is_exact else bound + side * abs(bound) * _ROUNDING


# What the terms of a multiplied-out function show of a region too large to be cut into boxes.

_MOST_TERMS = 60
_MOST_INEQUALITIES = 300
_LEAST_SPARE = 0.01  # of a highest power, once others are paid from it: far above any rounding
_LARGEST = 1e300

Inequality = dict[Monomial | None, Fraction]  # a sum that is at most 0; None is the function itself
Box = dict[str, Interval]


def at_most_zero(constraints: Iterable[Constraint]) -> list[Node]:
    """An equation is two of them."""
    sides = ({"<=": [c.gap], ">=": [-c.gap], "=": [c.gap, -c.gap]}[c.relation] for c in constraints)
    return list(chain.from_iterable(sides))


def implied_bound(tree: Node, limits: Sequence[Node], box: Box) -> float:
    """The bound that adding up inequalities gives: infinite if they contradict each other.

    Each term counts as a variable of its own, and is eliminated (Fourier and Motzkin).
    This is exact for a linear programme. Each of `limits` is at most 0.
    """
    rows: list[Inequality] = []
    for part, own in [(tree, -1), *((limit, 0) for limit in limits)]:
        if (polynomial := multiplied_out(part)) and len(polynomial) <= _MOST_TERMS:
            rows.append(dict([*polynomial.items(), (None, Fraction(own))]))
    terms = list({term: None for row in rows for term in row if term})
    for term in terms:
        for sign, end in zip((-1, 1), _span(term, box)[:, 0], strict=True):
            if math.isfinite(end):
                rows.append({term: Fraction(sign), CONSTANT: -sign * Fraction(end)})
    for term in terms:
        above, below = ([row for row in rows if sign * row.get(term, 0) > 0] for sign in (1, -1))
        rows = [row for row in rows if not row.get(term)]
        if len(rows) + len(above) * len(below) > _MOST_INEQUALITIES:
            continue  # to forget inequalities only weakens the bound
        for up, down in product(above, below):
            rise, fall = up[term], down[term]
            rows.append({key: up.get(key, 0) / rise - down.get(key, 0) / fall for key in up | down})
    if any(row.get(CONSTANT, 0) > 0 and not row.get(None) for row in rows):
        return math.inf
    bounds = (-row.get(CONSTANT, 0) / row[None] for row in rows if row.get(None))
    return max(map(rounded_down, bounds), default=-math.inf)


@np.errstate(all="ignore")
def reach(tree: Node, level: float, box: Box) -> dict[str, float]:
    """How far from 0 each unbounded variable can be while `tree` is at most `level`.

    It is known if each has a highest power z = c|x|^d that outgrows the rest. Any other term is at
    most K Π z^s, and that is at most K ρ^Σs for the largest z, ρ. If Σs is 1 it is also at most
    K Σ s z (the inequality of the means), and the highest powers must be able to pay that.
    """
    polynomial = multiplied_out(tree)
    if not polynomial or len(polynomial) > _MOST_TERMS:
        return {}
    unbounded = {symbol(name) for name in names_in(tree) if np.isinf(box[name]).any()}
    highest: dict[Node, tuple[int, float]] = {}
    negative: list[tuple[dict[Node, int], float]] = []
    for term, coefficient in polynomial.items():
        powers = {base: power for base, power in term if base in unbounded}
        least = multiply(around(coefficient), _span(term, box))[0, 0]
        factor = np.abs(ends := multiply(around(coefficient), _span(term - {*powers.items()}, box)))
        if least > -math.inf:
            level += abs(level) * 1e-9 + max(-least, 0)
        else:
            negative.append((powers, factor.max()))
        if least >= 0 and len(powers) == 1 and ends.prod() > 0:
            ((base, power),) = powers.items()
            highest[base] = max(highest.get(base, (0, 0)), (power, factor.min()))
    if not highest or len(highest) < len(unbounded):
        return {}
    paid: dict[Node, float] = defaultdict(float)
    slower = [(max(level, 0), 0.0)]
    for powers, size in negative:
        shares = {base: Fraction(power, highest[base][0]) for base, power in powers.items()}
        size /= np.prod([highest[base][1] ** float(share) for base, share in shares.items()])
        if sum(shares.values()) < 1:
            slower.append((size, float(sum(shares.values()))))
            continue
        for base, share in shares.items():
            paid[base] += size * float(share) if sum(shares.values()) == 1 else math.inf
    spare = 1 - np.max([0, *paid.values()])
    largest = 1.0
    while spare > _LEAST_SPARE and largest < _LARGEST:
        if spare * largest > 2 * sum(size * largest**share for size, share in slower):
            radii = {base.name: (2 * largest / c) ** (1 / d) for base, (d, c) in highest.items()}
            return {name: 2 ** np.ceil(np.log2(radius)) for name, radius in radii.items()}
        largest *= 4
    return {}


def _span(term: Monomial, box: Box) -> Interval:
    # In a fixed order, so that it rounds alike in every run.
    ordered = sorted(term, key=lambda pair: (names_in(pair[0]), pair[0].op, pair[1]))
    tree = reduce(operator.mul, [base**power for base, power in ordered] or [ONE])
    names = names_in(tree)
    ends = np.array([box[name] for name in names]).reshape(-1, 2, 1)
    return Enclosure(tree, names)(ends, with_slopes=False).value
