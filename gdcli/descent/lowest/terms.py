"""What the terms of a multiplied-out function show of a region too large to be cut into boxes."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import partial, reduce
from itertools import product

import numpy as np

from gdcli.descent.region import Constraint
from gdcli.expression.intervals import Enclosure, Interval, around, multiply
from gdcli.expression.rational import CONSTANT, Monomial, multiplied_out, rounded_down
from gdcli.expression.tree import ONE, Node, apply, names_in, number, symbol

_MOST_TERMS = 60
_MOST_INEQUALITIES = 300
_LEAST_SPARE = 0.01  # of a highest power, once others are paid from it: far above any rounding
_LARGEST = 1e300

Inequality = dict[Monomial | None, Fraction]  # a sum that is at most 0; None is the function itself
Box = dict[str, Interval]


def at_most_zero(constraints: Iterable[Constraint]) -> list[Node]:
    """An equation is two of them."""
    return [
        side
        for c in constraints
        for side, other in ((c.gap, ">="), (apply("neg", c.gap), "<="))
        if c.relation != other
    ]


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
            shares = {
                key: up.get(key, 0) / up[term] - down.get(key, 0) / down[term] for key in up | down
            }
            rows.append(shares)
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
    powers = [apply("^", base, number(power)) for base, power in ordered]
    tree = reduce(partial(apply, "*"), powers or [ONE])
    names = names_in(tree)
    ends = np.array([box[name] for name in names]).reshape(-1, 2, 1)
    return Enclosure(tree, names)(ends, with_slopes=False).value
