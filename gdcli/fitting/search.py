"""Search for a curve's lowest minimum, with no table of known models.

Each round draws many candidates, keeps those that fit a sample of the rows best, and polishes them.
Every second round varies the best point so far, which mends a fit that has found one peak of two.
Rounds end when several bring no progress.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from gdcli.data.columns import Floats, Mask
from gdcli.expression.program import array_program
from gdcli.expression.tidy import Product, TermWriter, as_terms
from gdcli.expression.tree import ZERO, Node, names_in, symbol, walk
from gdcli.fitting.curve import WAVES, Curve, Rows, Sampler, Values, least_gap

_CANDIDATES = 1000
_POLISHING = ((48, 6), (12, 12))  # how many of the best go on, and for how many steps
_FINALISTS, _FINAL_STEPS = 3, 25
_LAST_STEPS = 200
_PROGRESS = 0.999  # a round that leaves more of the loss has found nothing new
_PATIENCE = 3  # rounds without progress, for each nonlinear parameter after the first
_MOST_ROUNDS = 40
_MOST_WORK = 4000  # rounds × nodes, so that a long equation does not take minutes


@np.errstate(all="ignore")  # most candidates are absurd
def search(curve: Curve, seed: int) -> Values:
    """Empty if no candidate gives the curve a value."""
    random = np.random.default_rng(seed)
    sampler = Sampler(curve.table, random)
    rows, point = sampler.for_judging(), np.empty(0)
    if curve.nonlinear:
        points, losses = _finalists(curve, CandidateMaker(curve, random), sampler, rows)
        if not np.isfinite(losses[0]):
            return {}
        points = points[rows.ties(losses, losses[0])]
        slowest = curve.wave_speeds.half_turns(points, rows.columns).argmin()
        point = _conventional(curve, points[slowest], rows)
    (loss,), (linear,), *_ = curve.solve(point[None], rows)
    return curve.named(linear, point) if np.isfinite([loss, *linear, *point]).all() else {}


def _finalists(
    curve: Curve, candidates: "CandidateMaker", sampler: Sampler, judging: Rows
) -> tuple[Floats, Floats]:
    """The best points of all rounds and their losses, the best first."""
    # One round covers a lone parameter's range. More bring other combinations, and other rows.
    patience = _PATIENCE * (len(curve.nonlinear) - 1) + sampler.leaves_rows_out
    best, least, idle = np.ones(len(curve.nonlinear)), np.inf, 0
    finalists = []
    for trial in range(int(np.clip(_MOST_WORK / len(walk(curve.residual)), 2, _MOST_ROUNDS))):
        # Extreme rows may be mere outliers, so both kinds of round also go without them.
        rows = sampler.for_a_trial(with_extremes=trial % 4 in (0, 3))
        if trial % 2:
            residuals = curve.solve(best[None], rows).residuals[0]
            points = candidates.near(best, _CANDIDATES, rows, residuals)
        else:
            points = candidates.drawn(_CANDIDATES, rows)
        points = points[curve.losses(points, rows).argsort(kind="stable")]
        for count, steps in _POLISHING:
            points, losses = _best_first(*curve.polish(points[:count], rows, steps))
        points = points[:_FINALISTS]
        if sampler.leaves_rows_out or len(curve.nonlinear) > 1:
            points, losses = _best_first(*curve.polish(points, judging, _FINAL_STEPS))
        finalists.append(points)
        idle = idle + 1 if judging.ties(_PROGRESS * least, losses[0]) else 0
        if losses[0] < least:
            best, least = points[0], losses[0]
        if idle >= patience and least < np.inf:
            break
    points = np.vstack(finalists)
    points = points[curve.losses(points, judging).argsort(kind="stable")]
    return _best_first(*curve.polish(points[: 4 * _FINALISTS], judging, _LAST_STEPS))


def _best_first(points: Floats, losses: Floats) -> tuple[Floats, Floats]:
    order = losses.argsort(kind="stable")
    return points[order], losses[order]


def _conventional(curve: Curve, point: Floats, rows: Rows) -> Floats:
    """Of several points that fit equally well, the one that a person would write down.

    Widths and amplitudes come out positive, and a parameter that makes no difference is 1.
    """
    are_sizes = np.isin(range(len(point)), curve.phases.places, invert=True)
    least = curve.losses(point[None], rows)[0]
    for _ in range(3 * len(point)):
        changed = [point, *sign_changes(point), *curve.phases.half_turned(point)]
        variants = curve.phases.wrapped(np.array(changed))
        variants = variants[rows.ties(curve.losses(variants, rows), least)]
        oddness = (  # the last counts most
            np.abs(np.log(np.abs(variants[:, are_sizes]))).sum(axis=1),
            (curve.solve(variants, rows).linear < 0).sum(axis=1),
            (variants[:, are_sizes] < 0).sum(axis=1),
        )
        if not len(variants) or (plainest := np.lexsort(oddness)[0]) == 0:
            break
        point = variants[plainest]
    return point


def sign_changes(point: Floats) -> Iterator[Floats]:
    """Of one parameter or two. And 1 in place of each, in case it makes no difference."""
    places = np.arange(len(point))
    for changed in (*combinations(places, 1), *combinations(places, 2)):
        yield np.where(np.isin(places, changed), -point, point)
    for place in places:
        yield np.where(places == place, 1.0, point)


# Candidates are drawn on the data's own scales. A parameter may be of any size, but the term that
# it stands in may not: k*x matters inside exp only if it changes by about 1 over the table, and the
# m of x - m only if it lies among the x. So a size is drawn for the term, and gives the parameter.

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

    @property
    def exponent(self) -> Node:
        """ZERO unless the term is the base of a power."""
        if self.outer and self.outer.op == "^" and not self.outer.args[1].uses([self.parameter]):
            return self.outer.args[1]
        return ZERO


class CandidateMaker:
    def __init__(self, curve: Curve, random: np.random.Generator) -> None:
        data, observed, _ = curve.table
        self._names, self._box = curve.nonlinear, curve.box
        self._random, self._columns = random, set(data)
        terms = _terms_of(curve.residual, tuple(curve.nonlinear), tuple(curve.linear))
        self._programs = {
            term: array_program([term.factor, term.others, term.exponent], [*self._names, *data])
            for term in sorted(terms, key=self._place_in_order)
        }
        self._order = list(dict.fromkeys([*(t.parameter for t in self._programs), *self._names]))
        angles = (term.factor for term in terms if term.is_an_angle)
        in_angles = self._columns.intersection(names_in(*angles))
        self._frequencies = {name: _strong_frequencies(data[name], observed) for name in in_angles}
        self._fastest_wave = np.pi * min(len(observed), 2 * _MOST_TURNS)

    def drawn(self, count: int, rows: Rows) -> Floats:
        redraws = np.ones((count, len(self._names)), bool)
        return self._redrawn(np.zeros(redraws.shape), redraws, rows, np.ones(len(rows.weights)))

    def near(self, point: Floats, count: int, rows: Rows, residuals: Floats) -> Floats:
        """Redraw up to three parameters of `point`, mostly for the rows that it fits worst."""
        redraws = np.zeros((count, len(point)), bool)
        redraws[np.arange(count), self._random.integers(len(point), size=(3, count))] = True
        return self._redrawn(np.tile(point, (count, 1)), redraws, rows, residuals**2)

    def _place_in_order(self, term: _Term) -> tuple[int, bool, int]:
        """A term is sized after the parameters inside it, and a constant after its neighbours."""
        inside, beside = (len({*names_in(n)} - self._columns) for n in (term.factor, term.others))
        return inside, not term.factor.uses(self._columns), beside

    def _redrawn(self, points: Floats, redraws: Mask, rows: Rows, interest: Floats) -> Floats:
        """A row is chosen, to size a term at, in proportion to its `interest`."""
        chances = interest / interest.sum() if 0 < interest.sum() < np.inf else None
        for name in self._order:
            chosen = self._random.integers(len(interest), size=(len(points), _ROWS_EACH))
            chosen[:, 0] = self._random.choice(len(interest), len(points), p=chances)
            values, place = self._values(name, points, rows.take(chosen)), self._names.index(name)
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

    def _values(self, name: str, points: Floats, rows: Rows) -> Floats:
        """Each candidate takes one of its terms' proposals, or failing that a number near 1."""
        proposals = [
            _root(value, term.power)
            for term in self._programs
            if term.parameter == name
            for value in self._multipliers(term, points, rows)
        ]
        near_one = self._sizes(_NEAR_ONE, len(points))
        if not proposals:
            return near_one
        picks = self._random.integers(len(proposals), size=len(points))
        values = np.array(proposals)[picks, np.arange(len(points))]
        return np.where(np.isfinite(values) & (values != 0), values, near_one)

    def _multipliers(self, term: _Term, points: Floats, rows: Rows) -> Iterator[Floats]:
        """Values of parameter^power: one for each way in which the term could matter."""
        parts = self._programs[term](1, *points.T[:, :, None], *rows.columns.values())
        factors, sums, exponents = (np.broadcast_to(part, rows.observed.shape) for part in parts)
        count, factor, others = len(points), factors[:, 0], sums[:, 0]
        yield self._sizes(_NEAR_ONE, count) / factor
        if term.others is not ZERO:
            yield others * self._sizes(_BESIDE_OTHERS, count) / factor
        if term.others.uses(self._columns):  # it cancels them at a row, or not far from one
            yield -others / factor
            yield (np.ptp(sums, axis=1) * self._sizes(_OFFSET, count) - others) / factor
        if term.factor.uses(self._columns):
            change = (1, self._fastest_wave) if term.is_an_angle else _CHANGE
            yield self._sizes(change, count) / np.ptp(factors, axis=1)
        if term.exponent.uses(self._columns):  # the base of b^x
            base = np.exp(self._sizes(_CHANGE, count) / np.ptp(exponents, axis=1))
            yield (base - others) / factor
        if term.is_an_angle:
            for column in sorted(self._frequencies.keys() & names_in(term.factor)):
                span = np.ptp(rows.columns[column], axis=1)
                frequencies = self._random.choice(self._frequencies[column], count)
                yield frequencies * span / np.ptp(factors, axis=1)
        elif self._random.random() < 0.5:  # it sets the height, as in 1/(a + b*x) or sqrt(a*x)
            yield rows.observed[:, 0] ** self._random.choice([1.0, -1, 2, -2], count) / factor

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
        products = [p for p in as_terms(part) if not any(base.uses(linear) for base in p.powers)]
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


def _root(value: Floats, power: float) -> Floats:
    size: Floats = np.abs(value) ** (1 / power)
    return np.copysign(size, value) if power % 2 == 1 else size
