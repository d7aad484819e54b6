"""Derivatives as a person would write them. They are for reading: runs compute with `gradient`.

Each rule of differentiation is followed by tidying. A sum is tried as it stands, and with its
common factors taken out and the rest multiplied out; the shorter text wins.
"""

import math
import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

from gdcli.expression.derivative import exact_slope, gradient, negative
from gdcli.expression.printer import to_text
from gdcli.expression.tree import (
    CONSTANTS,
    ONE,
    REDUCTIONS,
    ZERO,
    Node,
    apply,
    names_in,
    number,
    symbol,
    walk,
)

# Nobody reads the derivative of a longer expression, and tidying it would delay the run.
_MAX_NODES = 150
_MOST_TERMS = 32
_LONGEST_TEXT = 2000
# Brackets show where a derivative came from, so they go only where that saves a real share.
_COST_OF_MULTIPLYING_OUT = 1.2
_HALF = Fraction(1, 2)
_LARGEST_FOLDED_POWER = 64  # 2^3 becomes 8, but 1.001^5000 stays as it is
_PLAIN_DENOMINATOR = 100  # 2*x/3 is plain, but 500*x/4157 was typed as x/8.314
LONGEST_INTEGER = 10**15  # a float keeps that many digits


def tidy_gradient(root: Node, names: Sequence[str]) -> list[Node]:
    nodes = walk(root)
    if len(nodes) <= _MAX_NODES:
        try:
            return [_derivative(nodes, name, TermWriter.like(nodes)) for name in names]
        except OverflowError:  # a coefficient such as 1e200 × 1e200
            pass
    return gradient(root, names)


@dataclass(frozen=True)
class Product:
    """A term as coefficient × powers, in which like factors cancel and like terms add up."""

    coefficient: Fraction = Fraction(1)
    powers: Mapping[Node, Fraction] = field(default_factory=dict)  # exponents, by their bases

    def __mul__(self, other: "Product") -> "Product":
        powers = dict(self.powers)
        for base, exponent in other.powers.items():
            powers[base] = powers.get(base, 0) + exponent
        return Product(self.coefficient * other.coefficient, _merged(powers))

    def __truediv__(self, other: "Product") -> "Product":
        return self * other**-1

    def __pow__(self, exponent: int) -> "Product":
        powers = {base: own * exponent for base, own in self.powers.items()}
        return Product(self.coefficient**exponent, _merged(powers))


_MINUS = Product(Fraction(-1))


def _is_sum(node: Node) -> bool:
    return node.op in ("+", "-")


def is_decimal(value: Fraction) -> bool:
    """Whether a float prints as exactly this value."""
    return Fraction(repr(float(value))) == value


def as_product(node: Node) -> Product:
    """Sums and calls are bases, and are not entered. Numbers are decimal: 0.1 × 3 is 0.3."""
    match node.op, node.args:
        case "number", _:
            return Product(Fraction(repr(node.value)))
        case "neg", (u,):
            return _MINUS * as_product(u)
        case "*", (u, v):
            return as_product(u) * as_product(v)
        case "/", (u, v) if (bottom := as_product(v)).coefficient:
            return as_product(u) / bottom
        case "sqrt", (u,):
            return Product(powers={u: _HALF})
        case "^", (u, v) if (exponent := _rational(v)) is not None:
            return _power(u, exponent)
    return Product(powers={node: Fraction(1)})


def as_terms(node: Node) -> list[Product]:
    if not _is_sum(node):
        return [as_product(node)]
    left, right = map(as_terms, node.args)
    return left + (right if node.op == "+" else [_MINUS * term for term in right])


def unbracketed(term: Product) -> list[Product]:
    """The terms of (a + b) or -(a + b). Any other product is one term."""
    match list(term.powers.items()):
        case [(base, 1)] if _is_sum(base) and abs(term.coefficient) == 1:
            return [Product(term.coefficient) * part for part in as_terms(base)]
    return [term]


def _collected(terms: Iterable[Product]) -> list[Product]:
    """Add up like terms, each in the place of its first."""
    found: dict[frozenset[tuple[Node, Fraction]], Product] = {}
    for term in terms:
        key = frozenset(term.powers.items())
        so_far = found.get(key, Product(Fraction(0), term.powers))
        found[key] = Product(so_far.coefficient + term.coefficient, so_far.powers)
    return [term for term in found.values() if term.coefficient]


class TermWriter(NamedTuple):
    """Writes terms back as a tree."""

    decimals: bool  # 0.25*x rather than x/4, for those who typed decimals

    @classmethod
    def like(cls, typed: Iterable[Node]) -> "TermWriter":
        return cls(any(node.op == "number" and not node.is_whole for node in typed))

    def sum(self, terms: Iterable[Product]) -> Node:
        tree = None
        for term in terms:
            if tree is None:
                tree = self.product(term)
            elif term.coefficient < 0:
                tree = tree - self.product(_MINUS * term)
            else:
                tree = tree + self.product(term)
        return tree or ZERO

    def product(self, term: Product) -> Node:
        """The coefficient, then names, then brackets and calls; negative powers below the line."""
        top, bottom = self._ratio(term.coefficient)
        above, below = [top], [bottom]
        for base in sorted(term.powers, key=_place_in_a_product):
            exponent = term.powers[base]
            (above if exponent > 0 else below).append(self._power(base, abs(exponent)))
        if top is number(-1) and len(above) > 1:
            above[:2] = [-above[1]]
        numerator, denominator = _multiplied(above), _multiplied(below)
        return numerator if denominator is ONE else numerator / denominator

    def _ratio(self, value: Fraction) -> tuple[Node, Node]:
        if (self.decimals and is_decimal(value)) or value.denominator > LONGEST_INTEGER:
            return number(float(value)), ONE
        if self.decimals and value.denominator > _PLAIN_DENOMINATOR and is_decimal(1 / value):
            return number(1 if value > 0 else -1), number(float(1 / abs(value)))
        return number(float(value.numerator)), number(value.denominator)

    def _power(self, base: Node, exponent: Fraction) -> Node:
        if exponent == _HALF:
            return apply("sqrt", base)
        return base if exponent == 1 else apply("^", base, self.product(Product(exponent)))


def _rational(node: Node) -> Fraction | None:
    terms = _collected(as_terms(node))
    if any(term.powers for term in terms):
        return None
    return terms[0].coefficient if terms else Fraction(0)


def _power(base: Node, exponent: Fraction) -> Product:
    """Only a whole power goes inside a product: (x^2)^(1/2) is not x."""
    inner = as_product(base)
    stays_small = abs(inner.coefficient) == 1 or abs(exponent) <= _LARGEST_FOLDED_POWER
    if exponent.denominator == 1 and inner.coefficient and stays_small:
        return inner ** int(exponent)
    return Product(powers={base: exponent})


def _merged(powers: dict[Node, Fraction]) -> dict[Node, Fraction]:
    """Join u with the other ways to write a power of u: cbrt(u), and u^v for any v."""
    for base in list(powers):
        u = base.args[0] if base.op in ("cbrt", "^") else None
        if u is None or not powers.get(u) or base not in powers:
            continue
        if base.op == "cbrt" and powers[u].denominator == 1:
            powers[base] += 3 * powers.pop(u)
        elif base.op == "^" and powers[base] == 1:
            exponent = _collected([*as_terms(base.args[1]), Product(powers.pop(u))])
            joined = apply("^", u, TermWriter(decimals=True).sum(exponent))
            powers[joined] = powers.pop(base) + powers.get(joined, 0)
    return {base: exponent for base, exponent in powers.items() if exponent}


def _place_in_a_product(base: Node) -> tuple[int, str]:
    if base.op in CONSTANTS or base.op == "number":
        return 0, ""
    if base.op == "name":
        return 1, base.name.casefold()
    return (2 if _is_sum(base) and names_in(base) else 3), ""


def _multiplied(factors: list[Node]) -> Node:
    return reduce(operator.mul, [factor for factor in factors if factor is not ONE] or [ONE])


def _derivative(nodes: list[Node], name: str, writer: TermWriter) -> Node:
    """`nodes` lists arguments first, so each operation finds their derivatives ready."""
    varying = nodes[-1].parts_using([name])
    slopes = {symbol(name): [Product()]}
    for node in nodes:
        if not node.args or node not in varying:
            continue
        first, last = slopes.get(node.args[0], []), slopes.get(node.args[-1], [])
        if _is_sum(node):
            slopes[node] = first + (last if node.op == "+" else [_MINUS * term for term in last])
        elif node.op in REDUCTIONS:
            inner = writer.sum(_tidy(first, writer))
            slopes[node] = [as_product(apply(node.op, inner))] if _collected(first) else []
        else:
            chain_rule = [
                _outer_slope(node, place, nodes, writer)
                * _bracketed(_tidy(slopes[u], writer), writer)
                for place, u in enumerate(node.args)
                if u in varying
            ]
            slopes[node] = _tidy(chain_rule, writer)
    return writer.sum(_tidy(slopes.get(nodes[-1], []), writer))


def _outer_slope(node: Node, place: int, typed: list[Node], writer: TermWriter) -> Product:
    """Sums that the rule brings in are tidied too, such as the 1 + u^2 of atan(sqrt(x))."""

    def tidied(part: Node) -> Node:
        if part.op == "sigmoid" and _is_mirrored(part.args[0], typed):
            return ONE - apply("sigmoid", negative(part.args[0]))
        is_new_sum = _is_sum(part) and part not in typed
        return writer.sum(_collected(as_terms(part))) if is_new_sum else part

    return as_product(exact_slope(node, place).rewritten(tidied))


def _is_mirrored(argument: Node, typed: list[Node]) -> bool:
    """Beside sigmoid(z), books write sigmoid(-z) as 1 - sigmoid(z), and then much cancels."""
    twins = (apply(op, negative(argument)) for op in ("sigmoid", "softplus"))
    return as_product(argument).coefficient < 0 and any(twin in typed for twin in twins)


def _tidy(terms: list[Product], writer: TermWriter) -> list[Product]:
    terms = _collected(part for term in terms for part in unbracketed(term))
    if len(terms) < 2:
        return list(map(_without_minus, terms))
    common = _common_factor(terms)
    rest = _collected(part for term in terms for part in unbracketed(term / common))
    factored, multiplied_out = (
        _collected(unbracketed(common * _bracketed(inside, writer)))
        for inside in (rest, _multiplied_out(rest))
    )
    choices = ((terms, 1.0), (factored, 1.0), (multiplied_out, _COST_OF_MULTIPLYING_OUT))
    return min(choices, key=lambda choice: choice[1] * _length(writer.sum(choice[0])))[0]


def _without_minus(term: Product) -> Product:
    """-x*(a - b) is x*(b - a)."""
    for base, exponent in term.powers.items():
        if term.coefficient == -1 and base.op == "-" and exponent == 1 and len(as_terms(base)) == 2:
            return _MINUS * term / as_product(base) * as_product(base.args[1] - base.args[0])
    return term


def _bracketed(terms: list[Product], writer: TermWriter) -> Product:
    if len(terms) < 2:
        return terms[0] if terms else Product(Fraction(0))
    if all(term.coefficient < 0 for term in terms):
        return _MINUS * _bracketed([_MINUS * term for term in terms], writer)
    if len(terms) == 2 and terms[0].coefficient < 0:  # 1 - x, not -x + 1
        terms = terms[::-1]
    return as_product(writer.sum(terms))


def _common_factor(terms: list[Product]) -> Product:
    """With the common denominator. A polynomial, such as 4x^3 - 9x^2, is left as it is."""
    bases = {base: None for term in terms for base in term.powers}
    least = {base: min(term.powers.get(base, Fraction(0)) for term in terms) for base in bases}
    common = {base: exponent for base, exponent in least.items() if exponent}
    is_polynomial = not any(base.args or exponent < 0 for base, exponent in least.items())
    return Product() if is_polynomial else Product(powers=common)


def _multiplied_out(terms: list[Product]) -> list[Product]:
    """Highest degree first. The terms come back as they are if there would be too many."""
    pending = terms[::-1]
    done: list[Product] = []
    for _ in range(2 * _MOST_TERMS):
        if not pending:
            return sorted(_collected(done), key=_degree, reverse=True)
        term = pending.pop()
        brackets = (base for base, power in term.powers.items() if _is_sum(base) and power >= 1)
        if bracket := next(brackets, None):
            rest = term / as_product(bracket)
            pending += [rest * part for part in reversed(as_terms(bracket))]
        else:
            done.append(term)
    return terms


def _degree(term: Product) -> Fraction | int:
    return sum(exponent for base, exponent in term.powers.items() if base.op == "name")


def _length(tree: Node) -> float:
    text = to_text(tree, _LONGEST_TEXT)
    return len(text) if text else math.inf
