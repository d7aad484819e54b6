"""A term as coefficient × powers, the form in which like factors cancel and like terms add up."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import reduce

from gdcli.expression.tree import CONSTANTS, ONE, ZERO, Node, apply, names_in, number

_HALF = Fraction(1, 2)
_LARGEST_FOLDED_POWER = 64  # 2^3 becomes 8, but 1.001^5000 stays as it is
_PLAIN_DENOMINATOR = 100  # 2*x/3 is plain, but 500*x/4157 was typed as x/8.314
LONGEST_INTEGER = 10**15  # a float keeps that many digits


@dataclass(frozen=True)
class Product:
    coefficient: Fraction = Fraction(1)
    powers: Mapping[Node, Fraction] = field(default_factory=dict)  # exponents, by their bases

    def __mul__(self, other: "Product") -> "Product":
        powers = dict(self.powers)
        for base, exponent in other.powers.items():
            powers[base] = powers.get(base, 0) + exponent
        return Product(self.coefficient * other.coefficient, _merged(powers))

    def __pow__(self, exponent: int) -> "Product":
        powers = {base: own * exponent for base, own in self.powers.items()}
        return Product(self.coefficient**exponent, _merged(powers))


MINUS = Product(Fraction(-1))


def is_sum(node: Node) -> bool:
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
            return MINUS * as_product(u)
        case "*", (u, v):
            return as_product(u) * as_product(v)
        case "/", (u, v) if (bottom := as_product(v)).coefficient:
            return as_product(u) * bottom**-1
        case "sqrt", (u,):
            return Product(powers={u: _HALF})
        case "^", (u, v) if (exponent := _rational(v)) is not None:
            return _power(u, exponent)
    return Product(powers={node: Fraction(1)})


def as_terms(node: Node) -> list[Product]:
    if not is_sum(node):
        return [as_product(node)]
    left, right = map(as_terms, node.args)
    return left + (right if node.op == "+" else [MINUS * term for term in right])


def unbracketed(term: Product) -> list[Product]:
    """The terms of (a + b) or -(a + b). Any other product is one term."""
    match list(term.powers.items()):
        case [(base, 1)] if is_sum(base) and abs(term.coefficient) == 1:
            return [Product(term.coefficient) * part for part in as_terms(base)]
    return [term]


def collected(terms: Iterable[Product]) -> list[Product]:
    """Add up like terms, each in the place of its first."""
    found: dict[frozenset[tuple[Node, Fraction]], Product] = {}
    for term in terms:
        key = frozenset(term.powers.items())
        so_far = found.get(key, Product(Fraction(0), term.powers))
        found[key] = Product(so_far.coefficient + term.coefficient, so_far.powers)
    return [term for term in found.values() if term.coefficient]


@dataclass(frozen=True)
class TermWriter:
    """Writes terms back as a tree."""

    decimals: bool  # 0.25*x rather than x/4, for those who typed decimals

    @classmethod
    def like(cls, typed: Iterable[Node]) -> "TermWriter":
        return cls(any(node.op == "number" and not node.value.is_integer() for node in typed))

    def sum(self, terms: Iterable[Product]) -> Node:
        tree = None
        for term in terms:
            if tree is None:
                tree = self.product(term)
            elif term.coefficient < 0:
                tree = apply("-", tree, self.product(MINUS * term))
            else:
                tree = apply("+", tree, self.product(term))
        return tree or ZERO

    def product(self, term: Product) -> Node:
        """The coefficient, then names, then brackets and calls; negative powers below the line."""
        top, bottom = self._ratio(term.coefficient)
        above, below = [top], [bottom]
        for base in sorted(term.powers, key=_place_in_a_product):
            exponent = term.powers[base]
            (above if exponent > 0 else below).append(self._power(base, abs(exponent)))
        if top is number(-1) and len(above) > 1:
            above[:2] = [apply("neg", above[1])]
        numerator, denominator = _multiplied(above), _multiplied(below)
        return numerator if denominator is ONE else apply("/", numerator, denominator)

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
    terms = collected(as_terms(node))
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
            exponent = collected([*as_terms(base.args[1]), Product(powers.pop(u))])
            joined = apply("^", u, TermWriter(decimals=True).sum(exponent))
            powers[joined] = powers.pop(base) + powers.get(joined, 0)
    return {base: exponent for base, exponent in powers.items() if exponent}


def _place_in_a_product(base: Node) -> tuple[int, str]:
    if base.op in CONSTANTS or base.op == "number":
        return 0, ""
    if base.op == "name":
        return 1, base.name.casefold()
    return (2 if is_sum(base) and names_in(base) else 3), ""


def _multiplied(factors: list[Node]) -> Node:
    kept = [factor for factor in factors if factor is not ONE]
    return reduce(lambda a, b: apply("*", a, b), kept) if kept else ONE
