"""Exact derivatives, as trees. One backward pass gives the slope by every variable."""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import cache, lru_cache, reduce

from gdcli.expression.functions import FUNCTIONS, STEPPED
from gdcli.expression.parser import parse
from gdcli.expression.tree import ONE, REDUCTIONS, ZERO, Node, apply, names_in, number, symbol, walk

_LARGEST = Fraction(10**150)  # two such coefficients multiply without overflow
_LONGEST_DENOMINATOR = 1000
_UNROUNDED_RULES = {("/", 0): "1/v", ("/", 1): "-u/v^2", ("^", 0): "v*u^(v-1)"}


def chain_rule(outer: Node, node: Node, place: int) -> Node:
    return times(outer, slope(node, place))


def gradient(
    root: Node,
    names: Sequence[str],
    share: Callable[[Node, Node, int], Node] = chain_rule,
    add: Callable[[Iterable[Node]], Node] | None = None,
) -> list[Node]:
    """Backpropagation: from the root down, each node hands its arguments a share of its slope.

    `share(slope of the root by node, node, place)` is the part that goes to argument `place`.
    """
    varying, add = root.parts_using(names), add or total
    shares: dict[Node, list[Node]] = defaultdict(list, {root: [ONE]})
    for node in reversed(walk(root, leaves=REDUCTIONS)):
        if not node.args or node not in varying:
            continue
        outer = add(reversed(shares.pop(node, [])))
        if node.op in REDUCTIONS:
            for name, inner in zip(names, gradient(node.args[0], names, share, add), strict=True):
                if inner is not ZERO:
                    shares[symbol(name)].append(times(outer, apply(node.op, inner)))
            continue
        for place, argument in reversed(list(enumerate(node.args))):
            if argument in varying:
                shares[argument].append(share(outer, node, place))
    return [add(reversed(shares[symbol(name)])) for name in names]


def exact_gradient(root: Node, names: Sequence[str]) -> list[Node]:
    """The usual gradient joins constants, which rounds them to floats. This one joins none."""

    def share(outer: Node, node: Node, place: int) -> Node:
        inner = exact_slope(node, place)
        if ZERO in (outer, inner):
            return ZERO
        return inner if outer is ONE else outer if inner is ONE else outer * inner

    def add(terms: Iterable[Node]) -> Node:
        return reduce(operator.add, [term for term in terms if term is not ZERO] or [ZERO])

    return gradient(root, names, share, add)


def exact_slope(node: Node, place: int) -> Node:
    """`slope` would turn 1/1001 into 0.000999..."""
    u, v = node.args[0], node.args[-1]
    if (node.op, place) == ("^", 0) and v.is_whole and v.value - 1 == v.as_typed - 1:
        return ZERO if v is ZERO else v * power(u, number(v.value - 1))
    rule = _UNROUNDED_RULES.get((node.op, place))
    return fill_in(rule, node) if rule else slope(node, place)


def slope(node: Node, place: int) -> Node:
    """The derivative of one operation by its first (0) or second (1) argument."""
    u, v = node.args[0], node.args[-1]
    match node.op, place:
        case ("+", _) | ("-", 0):
            return ONE
        case ("-", 1) | ("neg", _):
            return number(-1)
        case "*", _:
            return u if place else v
        case "/", 0:
            return over(ONE, v)
        case "/", 1:
            return negative(over(u, v**2))
        case "^", 0:
            return times(v, power(u, plus(v, number(-1))))
        case "^", 1:
            return node if u.op == "e" else times(node, apply("ln_of_base", u))
    return fill_in(FUNCTIONS[node.op].slopes[place], node)


def fill_in(formula: str, call: Node) -> Node:
    """A formula of the function table, with the call's arguments for `u` and `v`."""
    return _parsed(formula).substituted({symbol("u"): call.args[0], symbol("v"): call.args[-1]})


_parsed = cache(parse)


# These builders waste no work: no `1*x`, no `x + 0`, and numbers fold into one coefficient. Each
# looks only one level deep, so a tree of any size is quick. `tidy` writes derivatives for reading.


def negative(a: Node) -> Node:
    return times(number(-1), a)


def plus(a: Node, b: Node) -> Node:
    if a is ZERO or b is ZERO:
        return b if a is ZERO else a
    (first, rest), (second, other) = _split(a), _split(b)
    if rest is other:
        return _scaled(first + second, rest)
    return a - _scaled(-second, other) if second < 0 else a + b


def total(terms: Iterable[Node]) -> Node:
    return reduce(plus, terms, ZERO)


def times(a: Node, b: Node) -> Node:
    if a is ONE or b is ONE:
        return b if a is ONE else a
    (first, left), (second, right) = _split(a), _split(b)
    if left is ONE or right is ONE:
        rest = right if left is ONE else left
    elif _is_reciprocal(left) or _is_reciprocal(right):
        top, bottom = (left, right.args[1]) if _is_reciprocal(right) else (right, left.args[1])
        rest = ONE if top is bottom else top / bottom
    else:
        rest = left * right
    return _scaled(first * second, rest)


def over(a: Node, b: Node) -> Node:
    (first, top), (second, bottom) = _split(a), _split(b)
    if second == 0:
        return a / b
    return _scaled(first / second, top if bottom is ONE else top / bottom)


def power(base: Node, exponent: Node) -> Node:
    if exponent is ZERO:
        return ONE
    return base if exponent is ONE else apply("^", base, exponent)


@cache
def _split(node: Node) -> tuple[Fraction, Node]:
    """A node as coefficient × rest. Coefficients are decimal, so that 0.1 × 3 is 0.3."""
    match node:
        case Node(op="number") if _is_foldable(node):
            return Fraction(repr(node.value)), ONE
        case Node(op="neg", args=(inner,)) if inner.op == "number":
            return -_split(inner)[0], _split(inner)[1]
        case Node(op="neg", args=(inner,)):
            return Fraction(-1), inner
        case Node(op="*", args=(first, rest)) if _is_foldable(first):
            return _split(first)[0], rest
        case Node(op="/", args=(top, bottom)) if _is_foldable(bottom) and bottom is not ZERO:
            coefficient, rest = _split(top) if top.op != "/" else (Fraction(1), top)
            if 1 / _LARGEST < abs(coefficient / _split(bottom)[0]) < _LARGEST:
                return coefficient / _split(bottom)[0], rest
        case Node(op="/", args=(top, bottom)) if _is_foldable(top):
            factor, rest = _split(bottom) if bottom.op == "*" else (Fraction(1), bottom)
            if factor and 1 / _LARGEST < abs(_split(top)[0] / factor) < _LARGEST:
                return _split(top)[0] / factor, ONE / rest
    return Fraction(1), node


def _is_reciprocal(node: Node) -> bool:
    return node.op == "/" and node.args[0] is ONE


def _is_foldable(node: Node) -> bool:
    """A number that can join a coefficient without overflow or underflow."""
    return node.op == "number" and (node.value == 0 or 1e-150 < abs(node.value) < 1e150)


def _scaled(coefficient: Fraction, rest: Node) -> Node:
    """The tree for coefficient × rest: the reverse of `_split`."""
    if coefficient == 0:
        return ZERO
    is_recurring = 10**9 % coefficient.denominator  # x/3 is exact, and 0.333*x is not
    if is_recurring and coefficient.denominator < _LONGEST_DENOMINATOR:
        return _scaled(Fraction(coefficient.numerator), rest) / number(coefficient.denominator)
    factor = number(float(coefficient))
    if rest is ONE:
        return factor
    if _is_reciprocal(rest):
        return factor / rest.args[1]
    if abs(coefficient) == 1:
        return rest if coefficient == 1 else -rest
    return factor * rest


@lru_cache(maxsize=16)
def linear_parameters(residual: Node, *names: str) -> Sequence[str]:
    """Those that enter linearly all together. Of a*b*x, that is a or b, but not both."""
    slopes = dict(zip(names, map(names_in, gradient(residual, names)), strict=True))
    under_a_step = names_in(*(node for node in walk(residual) if node.op in STEPPED))
    linear: list[str] = []
    for name in names:
        if name not in under_a_step and not {name, *linear}.intersection(slopes[name]):
            linear.append(name)
    return linear


def is_linear(tree: Node, names: Sequence[str]) -> bool:
    return len(linear_parameters(tree, *names)) == len(names)
