"""Derivatives as a person would write them. They are for reading: runs compute with `gradient`.

Each rule of differentiation is followed by tidying. A sum is tried as it stands, and with its
common factors taken out and the rest multiplied out; the shorter text wins.
"""

import math
from collections.abc import Sequence
from fractions import Fraction

from gdcli.expression.algebra.products import (
    MINUS,
    Product,
    TermWriter,
    as_product,
    as_terms,
    collected,
    is_sum,
    unbracketed,
)
from gdcli.expression.builders import negative
from gdcli.expression.derivative import fill_in, gradient, slope
from gdcli.expression.syntax.printer import to_text
from gdcli.expression.tree import ONE, REDUCTIONS, Node, apply, depending_on, rewrite, symbol, walk

# Nobody reads the derivative of a longer expression, and tidying it would delay the run.
MAX_NODES = 150
_MOST_TERMS = 32
_LONGEST_TEXT = 2000
# Brackets show where a derivative came from, so they go only where that saves a real share.
_COST_OF_MULTIPLYING_OUT = 1.2
# `slope` folds numbers into floats as it goes, which would turn 1/1001 into 0.000999...
_UNROUNDED_RULES = {("/", 0): "1/v", ("/", 1): "-u/v^2", ("^", 0): "v*u^(v-1)"}


def tidy_gradient(root: Node, names: Sequence[str]) -> list[Node]:
    nodes = walk(root)
    if len(nodes) <= MAX_NODES:
        try:
            return [_derivative(nodes, name, TermWriter.like(nodes)) for name in names]
        except OverflowError:  # a coefficient such as 1e200 × 1e200
            pass
    return gradient(root, names)


def _derivative(nodes: list[Node], name: str, writer: TermWriter) -> Node:
    """`nodes` lists arguments first, so each operation finds their derivatives ready."""
    varying = depending_on([name], nodes[-1])
    slopes = {symbol(name): [Product()]}
    for node in nodes:
        if not node.args or node not in varying:
            continue
        first, last = slopes.get(node.args[0], []), slopes.get(node.args[-1], [])
        if is_sum(node):
            slopes[node] = first + (last if node.op == "+" else [MINUS * term for term in last])
        elif node.op in REDUCTIONS:
            inner = writer.sum(_tidy(first, writer))
            slopes[node] = [as_product(apply(node.op, inner))] if collected(first) else []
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
            return apply("-", ONE, apply("sigmoid", negative(part.args[0])))
        is_new_sum = is_sum(part) and part not in typed
        return writer.sum(collected(as_terms(part))) if is_new_sum else part

    rule = _UNROUNDED_RULES.get((node.op, place))
    return as_product(rewrite(fill_in(rule, node) if rule else slope(node, place), tidied))


def _is_mirrored(argument: Node, typed: list[Node]) -> bool:
    """Beside sigmoid(z), books write sigmoid(-z) as 1 - sigmoid(z), and then much cancels."""
    twins = (apply(op, negative(argument)) for op in ("sigmoid", "softplus"))
    return as_product(argument).coefficient < 0 and any(twin in typed for twin in twins)


def _tidy(terms: list[Product], writer: TermWriter) -> list[Product]:
    terms = collected(part for term in terms for part in unbracketed(term))
    if len(terms) < 2:
        return list(map(_without_minus, terms))
    common = _common_factor(terms)
    rest = collected(part for term in terms for part in unbracketed(term * common**-1))
    factored, multiplied_out = (
        collected(unbracketed(common * _bracketed(inside, writer)))
        for inside in (rest, _multiplied_out(rest))
    )
    choices = ((terms, 1.0), (factored, 1.0), (multiplied_out, _COST_OF_MULTIPLYING_OUT))
    return min(choices, key=lambda choice: choice[1] * _length(writer.sum(choice[0])))[0]


def _without_minus(term: Product) -> Product:
    """-x*(a - b) is x*(b - a)."""
    for base, exponent in term.powers.items():
        if term.coefficient == -1 and base.op == "-" and exponent == 1 and len(as_terms(base)) == 2:
            reverse = apply("-", *reversed(base.args))
            return MINUS * term * as_product(base) ** -1 * as_product(reverse)
    return term


def _bracketed(terms: list[Product], writer: TermWriter) -> Product:
    if len(terms) < 2:
        return terms[0] if terms else Product(Fraction(0))
    if all(term.coefficient < 0 for term in terms):
        return MINUS * _bracketed([MINUS * term for term in terms], writer)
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
            return sorted(collected(done), key=_degree, reverse=True)
        term = pending.pop()
        brackets = (base for base, power in term.powers.items() if is_sum(base) and power >= 1)
        if bracket := next(brackets, None):
            rest = term * as_product(bracket) ** -1
            pending += [rest * part for part in reversed(as_terms(bracket))]
        else:
            done.append(term)
    return terms


def _degree(term: Product) -> Fraction | int:
    return sum(exponent for base, exponent in term.powers.items() if base.op == "name")


def _length(tree: Node) -> float:
    text = to_text(tree, _LONGEST_TEXT)
    return len(text) if text else math.inf
