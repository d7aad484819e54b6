"""Exact derivatives, as trees. One backward pass gives the slope by every variable."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache

from gdcli.expression.builders import negative, over, plus, power, times, total
from gdcli.expression.functions import FUNCTIONS
from gdcli.expression.syntax.parser import parse
from gdcli.expression.tree import (
    ONE,
    REDUCTIONS,
    ZERO,
    Node,
    apply,
    depending_on,
    number,
    rewrite,
    symbol,
    walk,
)


def chain_rule(outer: Node, node: Node, place: int) -> Node:
    return times(outer, slope(node, place))


def gradient(
    root: Node, names: Sequence[str], share: Callable[[Node, Node, int], Node] = chain_rule
) -> list[Node]:
    """Backpropagation: from the root down, each node hands its arguments a share of its slope.

    `share(slope of the root by node, node, place)` is the part that goes to argument `place`.
    """
    varying = depending_on(names, root)
    shares: dict[Node, list[Node]] = defaultdict(list, {root: [ONE]})
    for node in reversed(walk(root, leaves=REDUCTIONS)):
        if not node.args or node not in varying:
            continue
        outer = total(reversed(shares.pop(node, [])))
        if node.op in REDUCTIONS:
            for name, inner in zip(names, gradient(node.args[0], names, share), strict=True):
                if inner is not ZERO:
                    shares[symbol(name)].append(times(outer, apply(node.op, inner)))
            continue
        for place, argument in reversed(list(enumerate(node.args))):
            if argument in varying:
                shares[argument].append(share(outer, node, place))
    return [total(reversed(shares[symbol(name)])) for name in names]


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
            return negative(over(u, power(v, number(2))))
        case "^", 0:
            return times(v, power(u, plus(v, number(-1))))
        case "^", 1:
            return node if u.op == "e" else times(node, apply("ln_of_base", u))
    return fill_in(FUNCTIONS[node.op].slopes[place], node)


def fill_in(formula: str, call: Node) -> Node:
    """A formula of the function table, with the call's arguments for `u` and `v`."""
    arguments = {symbol("u"): call.args[0], symbol("v"): call.args[-1]}
    return rewrite(_parsed(formula), lambda node: arguments.get(node, node))


@cache
def _parsed(formula: str) -> Node:
    return parse(formula)
