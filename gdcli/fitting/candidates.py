"""Draw candidates on the data's own scales, with no table of known models.

A parameter may be of any size, but the term that it stands in may not: k*x matters inside exp only
if it changes by about 1 over the table, and the m of x - m only if it lies among the x. So a size
is drawn for the term, and the parameter is solved from it.
"""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gdcli.data.columns import Floats, Integers, Mask
from gdcli.expression.program import array_program
from gdcli.expression.tidy import Product, TermWriter, as_terms
from gdcli.expression.tree import ZERO, Node, names_in, symbol, walk
from gdcli.fitting.curve import WAVES, Curve, Sample, least_gap

_ARITHMETIC = ("+", "-", "*", "/", "neg")
_ROWS_EACH = 6  # the first is where a term gets its size; together they show how much it changes
# The ranges from which a term's size is drawn.
_NEAR_ONE = (0.1, 10)
_BESIDE_OTHERS = (0.01, 100)  # as a multiple of the terms that it is added to
_OFFSET = (0.003, 3)  # from a row, as a share of the table's span
_CHANGE = (0.1, 50)  # over the table
_MOST_TURNS = 100  # more are found only by their peak in the spectrum
_MOST_BINS = 1 << 16  # of a spectrum
_PADDING = 4  # frequencies are tried this many times as densely as the span can tell them apart
_PEAKS = 6


class _Term(NamedTuple):
    """A part of the equation of the form `parameter`^`power` × `factor` + `others`."""

    parameter: str
    power: float
    factor: Node
    others: Node  # ZERO if the term stands alone
    outer: Node | None  # the call or the power that it is an argument of

    @property
    def is_an_angle(self) -> bool:
        return self.outer is not None and self.outer.op in WAVES


class _Seen(NamedTuple):
    """The parts of a term at each candidate's rows."""

    factor: Floats
    others: Floats
    exponent: Floats  # of the power around the term
    columns: Mapping[str, Floats]
    observed: Floats


class CandidateMaker:
    def __init__(
        self,
        curve: Curve,
        data: Mapping[str, Floats],
        observed: Floats,
        random: np.random.Generator,
    ) -> None:
        self._names, self._random, self._columns = curve.nonlinear, random, set(data)
        self._box = curve.box
        terms = _terms_of(curve.residual, tuple(curve.nonlinear), tuple(curve.linear))
        self._programs = {
            term: array_program(
                [term.factor, term.others, _exponent(term)], [*curve.nonlinear, *data]
            )
            for term in sorted(terms, key=self._place_in_order)
        }
        self._order = list(dict.fromkeys([*(t.parameter for t in self._programs), *self._names]))
        angles = (term.factor for term in terms if term.is_an_angle)
        in_angles = self._columns.intersection(names_in(*angles))
        self._frequencies = {name: _strong_frequencies(data[name], observed) for name in in_angles}
        self._fastest_wave = np.pi * min(len(observed), 2 * _MOST_TURNS)

    def drawn(self, count: int, rows: Sample) -> Floats:
        shape = (count, len(self._names))
        return self._redrawn(
            np.zeros(shape), np.ones(shape, bool), rows, np.ones(len(rows.weights))
        )

    def near(self, point: Floats, count: int, rows: Sample, residuals: Floats) -> Floats:
        """Redraw up to three parameters of `point`, mostly for the rows that it fits worst."""
        redraws = np.zeros((count, len(point)), bool)
        redraws[np.arange(count), self._random.integers(len(point), size=(3, count))] = True
        return self._redrawn(np.tile(point, (count, 1)), redraws, rows, residuals**2)

    def _place_in_order(self, term: _Term) -> tuple[int, bool, int]:
        """A term is sized after the parameters inside it, and a constant after its neighbours."""
        inside, beside = (len({*names_in(n)} - self._columns) for n in (term.factor, term.others))
        return inside, not self._varies(term.factor), beside

    def _varies(self, node: Node) -> bool:
        return not self._columns.isdisjoint(names_in(node))

    def _redrawn(self, points: Floats, redraws: Mask, rows: Sample, interest: Floats) -> Floats:
        """A row is chosen, to size a term at, in proportion to its `interest`."""
        chances = interest / interest.sum() if 0 < interest.sum() < np.inf else None
        for name in self._order:
            chosen = self._random.integers(len(interest), size=(len(points), _ROWS_EACH))
            chosen[:, 0] = self._random.choice(len(interest), len(points), p=chances)
            values, place = self._values(name, points, rows, chosen), self._names.index(name)
            if self._box:
                values = self._between(values, self._box.lows[place], self._box.highs[place])
            points[:, place] = np.where(redraws[:, place], values, points[:, place])
        return points

    def _between(self, values: Floats, low: float, high: float) -> Floats:
        """A value out of bounds gives way to its opposite, or else to a draw within them."""
        if np.isfinite(high - low):
            inside = self._random.uniform(low, high, len(values))
        else:
            inside = low + np.abs(values) if np.isfinite(low) else high - np.abs(values)
        for other in (-values, values):
            inside = np.where((low <= other) & (other <= high), other, inside)
        return inside

    def _values(self, name: str, points: Floats, rows: Sample, chosen: Integers) -> Floats:
        """Each candidate takes one of its terms' proposals, or failing that a number near 1."""
        columns = {column: values[chosen] for column, values in rows.columns.items()}
        proposals = []
        for term in (term for term in self._programs if term.parameter == name):
            parts = self._programs[term](1, *points.T[:, :, None], *columns.values())
            factor, others, exponent = (np.broadcast_to(part, chosen.shape) for part in parts)
            seen = _Seen(factor, others, exponent, columns, rows.observed[chosen[:, 0]])
            proposals += [_root(value, term.power) for value in self._multipliers(term, seen)]
        near_one = self._sizes(_NEAR_ONE, len(points))
        if not proposals:
            return near_one
        picks = self._random.integers(len(proposals), size=len(points))
        values = np.array(proposals)[picks, np.arange(len(points))]
        return np.where(np.isfinite(values) & (values != 0), values, near_one)

    def _multipliers(self, term: _Term, seen: _Seen) -> Iterator[Floats]:
        """Values of parameter^power: one for each way in which the term could matter."""
        count, factor, others = len(seen.factor), seen.factor[:, 0], seen.others[:, 0]
        yield self._sizes(_NEAR_ONE, count) / factor
        if term.others is not ZERO:
            yield others * self._sizes(_BESIDE_OTHERS, count) / factor
        if self._varies(term.others):  # it cancels them at a row, or not far from one
            yield -others / factor
            yield (np.ptp(seen.others, axis=1) * self._sizes(_OFFSET, count) - others) / factor
        if self._varies(term.factor):
            change = (1, self._fastest_wave) if term.is_an_angle else _CHANGE
            yield self._sizes(change, count) / np.ptp(seen.factor, axis=1)
        if self._varies(_exponent(term)):  # the base of b^x
            base = np.exp(self._sizes(_CHANGE, count) / np.ptp(seen.exponent, axis=1))
            yield (base - others) / factor
        if term.is_an_angle:
            for column in sorted(self._frequencies.keys() & names_in(term.factor)):
                span = np.ptp(seen.columns[column], axis=1)
                frequencies = self._random.choice(self._frequencies[column], count)
                yield frequencies * span / np.ptp(seen.factor, axis=1)
        elif self._random.random() < 0.5:  # it sets the height, as in 1/(a + b*x) or sqrt(a*x)
            yield seen.observed ** self._random.choice([1.0, -1, 2, -2], count) / factor

    def _sizes(self, between: tuple[float, float], count: int) -> Floats:
        """Log-uniform, with both signs."""
        low, high = np.log(between)
        sizes: Floats = np.exp(self._random.uniform(low, high, count))
        return np.where(self._random.integers(2, size=count), sizes, -sizes)


@lru_cache(maxsize=16)
def _terms_of(residual: Node, nonlinear: tuple[str, ...], linear: tuple[str, ...]) -> list[_Term]:
    """A term with a linear parameter has no size of its own, so it is passed over."""
    write, terms = TermWriter(decimals=True), []
    for part, outer in _sums(residual):
        products = [p for p in as_terms(part) if not {*linear} & {*names_in(*p.powers)}]
        for product in products:
            others = write.sum(other for other in products if other is not product)
            for name in nonlinear:
                if power := product.powers.get(symbol(name)):
                    factor = write.product(product * Product(powers={symbol(name): -power}))
                    terms.append(_Term(name, float(power), factor, others, outer))
    return list(dict.fromkeys(terms))


def _sums(residual: Node) -> Iterator[tuple[Node, Node | None]]:
    """Each whole sum or lone product, with the call or power around it, if there is one."""
    yield residual, None
    for node in walk(residual):
        for argument in () if node.op in ("+", "-") else node.args:
            if node.op not in _ARITHMETIC and not _is_part_of_a_product(argument, node):
                yield argument, node
            elif argument.op in ("+", "-"):
                yield argument, None


def _is_part_of_a_product(argument: Node, outer: Node) -> bool:
    """The s of 1/(2*s^2) belongs to the product around it."""
    return outer.op == "^" and outer.args[1].op == "number" and argument.op == "name"


def _strong_frequencies(x: Floats, y: Floats) -> Floats:
    """The highest peaks of y's spectrum, in radians for each unit of x.

    Chance alone would seldom hit the frequency of a wave with hundreds of turns.
    """
    span, rows = np.ptp(x), len(x)
    if not 0 < span < np.inf:
        return np.ones(1)
    # Uneven rows can show a wave with more turns than rows, but among a few that is coincidence.
    bins = round(min(span / least_gap(x) + 1, max(rows, rows**2 / 4), _MOST_BINS))
    along = (x - x.min()) / span
    centred = along - along.mean()
    without_trend = y - y.mean() - centred * (centred @ y) / (centred @ centred)
    sums = np.bincount(np.rint(along * (bins - 1)).astype(int), without_trend, bins)
    size = _PADDING << bins.bit_length()
    power = np.abs(np.fft.rfft(sums, size))
    peaks = 1 + np.flatnonzero((power[1:-1] >= power[:-2]) & (power[1:-1] >= power[2:]))
    highest = peaks[np.argsort(-power[peaks], kind="stable")[:_PEAKS]] if len(peaks) else np.ones(1)
    frequencies: Floats = 2 * np.pi * highest / size * (bins - 1) / span
    return frequencies


def _exponent(term: _Term) -> Node:
    """If the term is the base of a power."""
    if term.outer is None or term.outer.op != "^" or term.parameter in names_in(term.outer.args[1]):
        return ZERO
    return term.outer.args[1]


def _root(value: Floats, power: float) -> Floats:
    size: Floats = np.abs(value) ** (1 / power)
    return np.copysign(size, value) if power % 2 == 1 else size
