"""Branch and bound: cut the region into boxes, and rule out each that cannot hold the lowest point.

A box is ruled out if it breaks a constraint, if the function is everywhere higher on it than at a
point that is known, or if the function slopes one way all across it. The rest are cut again, until
the floor under each is as near the best value as floats allow. Work is counted in operations, and
nothing is drawn at random, so a slow machine proves what a fast one does.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from gdcli.data.columns import Floats, Mask
from gdcli.descent.lowest.exact import Narrowing, Survey
from gdcli.descent.lowest.sounding import Sounder, at_most_zero, implied_bound, middle, reach
from gdcli.descent.objective import Point
from gdcli.descent.region import Region
from gdcli.expression.intervals import SIDES, Enclosure, Interval, add
from gdcli.expression.rational import rational_constants
from gdcli.expression.tree import ZERO, Node, walk

# Work is in interval operations, of which a machine does some 50 million in a second.
QUICK_WORK, FULL_WORK = 4e6, 2e8
_UPKEEP, _WAITING = 40, 4  # what a box costs besides its operations, and for each round it waits
_FEWEST_BOXES, _MOST_BOXES = 400, 16_000  # in a round: NumPy takes as long for fewer
_TRIED = 24  # points in a round

_EQUAL = 1e-3  # of a negligible gap: values that differ by less are as low as each other
_ROUNDINGS = 8  # a floor this many rounding errors below the best value cannot be bettered

# Lengths, as shares of a coordinate's size.
_FINEST, _FINEST_AT_ZERO = 1e-15, 1e-13
_PAST_ROUNDING = 1e-12
_DOUBT = 1e-7  # about the place of a run's minimum
_LOCATED, _APART = 1e-6, 1e-3  # a box that is as good as a point, and two points that differ
_FAR = 1e30  # where the search of an unbounded region gives up

_MOST_LISTED = 30


class Boxes(NamedTuple):
    """Each with what its `Sounding` found."""

    ends: Interval
    floor: Floats
    sample: Floats
    steepness: Floats
    can_be_cut: Mask

    def only(self, chosen: Any) -> "Boxes":
        return Boxes._make(column[..., chosen] for column in self)


def is_proved_empty(region: Region, variables: Sequence[str]) -> bool:
    search = BoxSearch(ZERO, variables, region)
    search.work(QUICK_WORK)
    return search.bound == math.inf


@np.errstate(all="ignore")
def negative_base(tree: Node, variables: Sequence[str], region: Region) -> Node | None:
    """The base of a fractional power, if it is found to be negative somewhere in the region."""
    nodes, varying = walk(tree), tree.parts_using(variables)
    whole = {node for node, value in rational_constants(nodes).items() if value % 1 == 0}
    powers = (node.args for node in nodes if node.op == "^")
    bases = dict.fromkeys(base for base, power in powers if base in varying and power not in whole)
    for base in bases:
        search = BoxSearch(base, variables, region)
        search.work(QUICK_WORK / len(bases))
        for point in np.array(search.points)[..., None, None]:
            # All around it, since a point may break a constraint by a rounding error.
            around = point + SIDES * _PAST_ROUNDING * np.abs(point)
            if Enclosure(base, variables)(around, with_slopes=False).value[1, 0] < 0:
                return base
    return None


class BoxSearch(Survey):
    falls = False

    def __init__(self, tree: Node, variables: Sequence[str], region: Region) -> None:
        self._sounder = sounder = Sounder(tree, variables, region)
        self._box = dict(zip(variables, sounder.box, strict=True))
        self._limits, self._cost = at_most_zero(sounder.constraints), sounder.cost + _UPKEEP
        floor, sample, can_be_cut = np.full(1, -math.inf), np.zeros(1), np.ones(1, bool)
        self._boxes = Boxes(sounder.box, floor, sample, sounder.unit, can_be_cut)
        self._implied = -math.inf  # a floor under every box
        self._is_confined = bool(np.isfinite(sounder.box).all())
        self._best: Floats | None = None
        self._least, self._rounding = math.inf, 0.0  # the most that its value is, and the doubt
        self.rounds: list[Narrowing] = []

    @property
    def is_finished(self) -> bool:
        return not self._is_open().any()

    @np.errstate(all="ignore")
    def consider(self, point: Point) -> None:
        """A low point that is known rules out much at once."""
        if all(map(math.isfinite, point)):
            self._try(np.array(point, float)[:, None])

    @np.errstate(all="ignore")
    def work(self, allowance: float) -> None:
        if not self.rounds:
            self._begin()
        spent = 0.0
        while (is_open := self._is_open()).any():
            if (affordable := min(allowance - spent, QUICK_WORK) / self._cost) < _FEWEST_BOXES:
                break
            # The lowest floors narrow the gap, and the lowest samples lead to better points.
            order = self._boxes.floor if len(self.rounds) % 2 else self._boxes.sample
            examined = self._refine(_first(order, is_open, int(min(affordable, _MOST_BOXES) / 2)))
            self._close_round(examined)
            spent += max(examined, _FEWEST_BOXES) * self._cost + _WAITING * len(is_open)
        self.bound = self._with_constant(self._floor)
        if self._best is not None:
            self.points = [self._plainest(self._best)]
            self.falls = self.bound == -math.inf and self._sounder.falls_towards(self._best)

    @np.errstate(all="ignore")
    def is_lowest(self, minimum: Point) -> bool | None:
        sounder, point = self._sounder, np.array(minimum, float)[:, None]
        negligible = sounder.negligible_gap(point)
        near = sounder.sound(sounder.around(point, _DOUBT * sounder.size(point)))
        if near and self._least < near.floor[0] - _EQUAL * negligible < math.inf:
            return False
        return bool(abs(sounder.function.at(point)[1, 0] - self._floor) <= negligible) or None

    @np.errstate(all="ignore")
    def find_equals(self) -> None:
        """If the gap is closed, narrow down the boxes that are left, nearest the origin first."""
        if self._best is None or not self.is_lowest(self.points[0]):
            return
        for _ in range(int(QUICK_WORK / (self._cost * _FEWEST_BOXES + len(self._boxes.floor)))):
            if not (is_wide := self._is_wider(self._boxes.ends, _LOCATED)).any():
                break
            distance = np.abs(np.clip(0, *self._boxes.ends.swapaxes(0, 1))).sum(axis=0)
            self._refine(_first(distance, is_wide, _MOST_LISTED))
        is_wide = self._is_wider(self._boxes.ends, _LOCATED)
        located = self._boxes.only(_first(self._boxes.sample, ~is_wide, _MOST_BOXES))
        centres = located.ends.mean(axis=1)
        self.has_more = bool(is_wide.any())
        self.points = [*map(self._plainest, self._one_for_each_valley(self._best, centres))]

    # The rounds.

    def _begin(self) -> None:
        sounder = self._sounder
        if self._limits:
            self._implied = implied_bound(sounder.tree, self._limits, self._box)
        is_empty = (sounder.box[:, 0] > sounder.box[:, 1]).any() or np.isnan(sounder.constant).any()
        self._boxes = self._boxes.only(slice(0)) if is_empty else self._examined(sounder.box)
        self._close_round(1)

    def _confine(self) -> None:
        """The terms may show that all points that are allowed, or lower, are within some box."""
        self._is_confined, ends = self._best is not None, self._boxes.ends.copy()
        for tree, level in [(self._sounder.tree, self._least), *((g, 0) for g in self._limits)]:
            for name, radius in reach(tree, level, self._box).items():
                lows, highs = ends[list(self._box).index(name)]
                lows[lows < -radius], highs[highs > radius] = -radius, radius
        self._boxes = self._boxes._replace(ends=ends).only((ends[:, 0] <= ends[:, 1]).all(axis=0))

    def _refine(self, is_chosen: Mask) -> int:
        """How many boxes the chosen ones were cut into."""
        pieces = self._cut(self._boxes.only(is_chosen))
        new = self._examined(pieces)
        old = self._boxes.only(~is_chosen & (self._boxes.floor <= self._least))
        self._boxes = Boxes(*(np.concatenate(pair, -1) for pair in zip(old, new, strict=True)))
        self.left_at_first = new.ends if self.left_at_first is None else self.left_at_first
        return int(pieces.shape[-1])

    def _cut(self, boxes: Boxes) -> Interval:
        """In two, again and again, across the variable along which the function may change most."""
        ends, steepness = boxes.ends, boxes.steepness
        for _ in range(max(1, int(math.log2(1.5 * _FEWEST_BOXES / len(boxes.floor))))):
            widths = self._widths(ends, _FINEST)
            change = np.where(widths, steepness * (ends[:, 1] - ends[:, 0]), 0)
            change /= change.max(axis=0)
            across = np.where(np.isnan(change.sum(axis=0)), widths, change).argmax(axis=0)
            each = np.flatnonzero(widths.any(axis=0))
            across, halves = across[each], ends.shape[-1] + np.arange(len(each))
            cuts = middle(*ends[across, :, each].T)
            ends, steepness = (np.concatenate([a, a[..., each]], -1) for a in (ends, steepness))
            ends[across, 1, each] = ends[across, 0, halves] = cuts
        return ends

    def _examined(self, ends: Interval) -> Boxes:
        """Without those that are ruled out."""
        if not (found := self._sounder.sound(ends, self._least)):
            return self._boxes.only(slice(0))
        ends, floor = found.ends, np.maximum(found.floor, self._implied)
        self._try(found.point[:, _first(found.sample, floor < self._least, _TRIED)])
        # Where the function slopes one way, a lower point is next door, unless the region ends.
        (lows, highs), (first, last) = ends.swapaxes(0, 1), self._sounder.box.swapaxes(0, 1)
        rises = (found.slopes[:, 0] > 0) & (lows < highs) & (lows > -math.inf)
        falls = (found.slopes[:, 1] < 0) & (lows < highs) & (highs < math.inf)
        leads_on = ((rises & (lows > first)) | (falls & (highs < last))).any(axis=0)
        highs[rises], lows[falls] = lows[rises], highs[falls]
        boxes = Boxes(ends, floor, found.sample, found.steepness, self._is_wider(ends, _FINEST))
        return boxes.only((floor <= self._least) & (floor < math.inf) & ~leads_on)

    def _try(self, points: Floats) -> None:
        if points.size:
            points, values = self._sounder.allowed_near(points)
            place = int(np.fmin(values[1], math.inf).argmin())
            if values[1, place] < self._least:
                self._best, self._least = points[:, [place]], float(values[1, place])
                self._rounding = float(np.nan_to_num(np.ptp(values[:, place]), posinf=0))

    def _close_round(self, examined: int) -> None:
        if not self._is_confined and (self._best is not None or not self.rounds):
            self._confine()
        bound, best = map(self._with_constant, (self._floor, self._least))
        gap = self._least - self._floor if self._floor < math.inf else 0.0
        self.rounds.append(Narrowing(examined, len(self._boxes.floor), bound, best, gap))

    # The points that are found.

    def _one_for_each_valley(self, best: Floats, centres: Floats) -> Iterator[Floats]:
        sounder = self._sounder
        points, (_, values) = sounder.allowed_near(np.hstack([best, centres]))
        negligible = sounder.negligible_gap(best)
        # Of two that are as near the origin, the positive one comes first.
        distance = np.abs(points).sum(axis=0) - _APART * points.sum(axis=0)
        is_left, kept = values <= max(self._least + negligible, values[0]), points[:, :0]
        for _ in range(_MOST_LISTED):
            if not is_left.any():
                return
            first = points[:, [np.where(is_left, distance, math.inf).argmin()]]
            is_beside = (np.abs(points - first) <= _APART * sounder.size(first)).all(axis=0)
            lowest = points[:, [np.where(is_left & is_beside, values, math.inf).argmin()]]
            is_left &= ~is_beside
            between = lowest + (kept - lowest) / math.e  # halfway there is often another minimum
            heights = sounder.function.at(between)[1] if kept.size else np.empty(0)
            if (abs(heights - self._least) <= negligible).any():
                self.has_more = True  # on one level floor
            else:
                kept = np.hstack([kept, lowest])
                yield lowest
        self.has_more |= bool(is_left.any())

    def _plainest(self, point: Floats) -> Point:
        """1 for 0.99999999, if that is as low."""
        rounded = [[round(x, digits) + 0.0 for x in point[:, 0].tolist()] for digits in (0, 3, 6)]
        without_dust = np.where(np.abs(point) > _LOCATED * self._sounder.unit, point, 0)
        plainer = np.column_stack([*rounded, without_dust, point])
        points, (_, values) = self._sounder.allowed_near(plainer)
        is_close = (np.abs(points - point) <= _APART * self._sounder.size(point)).all(axis=0)
        is_as_low = is_close & (values <= values[-1] + self._rounding)
        return list(points[:, is_as_low.argmax() if is_as_low.any() else -1].tolist())

    # Measures.

    @property
    def _floor(self) -> float:
        return float(self._boxes.floor.min(initial=self._least))

    def _with_constant(self, value: float) -> float:
        if math.isinf(value) or not self._sounder.constant.any():
            return value
        return float(np.fmax(add(np.full((2, 1), value), self._sounder.constant)[0, 0], -math.inf))

    def _is_open(self) -> Mask:
        is_open = self._boxes.floor < self._least - _ROUNDINGS * self._rounding
        return is_open & self._boxes.can_be_cut

    def _is_wider(self, ends: Interval, least: float) -> Mask:
        return np.asarray(self._widths(ends, least).any(axis=0))

    def _widths(self, ends: Interval, least: float) -> Floats:
        """As shares of the coordinates' sizes, and 0 for one that is not to be cut."""
        (lows, highs), unit = ends.swapaxes(0, 1), self._sounder.unit
        sizes = np.maximum(-lows, highs)
        is_wide = highs - lows > np.maximum(least * sizes, max(least, _FINEST_AT_ZERO) * unit)
        widths = (highs - lows) / np.maximum(sizes, unit) * is_wide
        if (is_endless := sizes == math.inf).any():  # these come first, from the nearest on
            near = np.maximum(np.maximum(lows, -highs), 1)
            is_too_far = (is_endless & (near > _FAR)).any(axis=0)
            widths = np.where(is_endless, 2 + 1 / np.log2(1 + near), widths) * ~is_too_far
        return np.asarray(widths)


def _first(order: Floats, is_wanted: Mask, count: int) -> Mask:
    """The `count` wanted ones that come first. Of equals, the earlier, which are the larger."""
    places = np.flatnonzero(is_wanted)
    if len(places) <= count:
        return is_wanted
    last = np.partition(keys := order[places], count - 1)[count - 1]
    is_chosen = np.zeros_like(is_wanted)
    is_chosen[np.concatenate([places[keys < last], places[keys == last]])[:count]] = True
    return is_chosen
