"""The expression tree.

Equal subtrees are one object, so shared work is done once and `is` compares whole trees.
Nothing here recurses: a 2,000-term polynomial is a tree 2,000 levels deep.
"""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache

CONSTANTS = {"pi": math.pi, "e": math.e}
REDUCTIONS = ("mean", "sum")


@dataclass(frozen=True, eq=False, slots=True, repr=False)
class Node:
    """`op` is number, name, a constant, + - * / ^, neg, a function or a reduction."""

    op: str
    args: tuple["Node", ...] = ()
    value: float = 0.0
    name: str = ""


@cache
def apply(op: str, *args: Node) -> Node:
    return Node(op, args, CONSTANTS.get(op, 0.0))


@cache
def _number(value: float) -> Node:
    return Node("number", value=value)


def number(value: float) -> Node:
    return _number(value + 0.0)  # adding 0.0 turns integers into floats, and -0.0 into 0.0


@cache
def symbol(name: str) -> Node:
    return Node("name", name=name)


ZERO = number(0)
ONE = number(1)


def walk(*roots: Node, leaves: tuple[str, ...] = ()) -> list[Node]:
    """List each node once, after its arguments. Operations in `leaves` are not entered."""
    done: dict[Node, None] = {}
    stack = [(root, False) for root in reversed(roots)]
    while stack:
        node, entered = stack.pop()
        if node in done:
            continue
        if entered or not node.args or node.op in leaves:
            done[node] = None
        else:
            stack.append((node, True))
            stack.extend([(arg, False) for arg in reversed(node.args)])
    return list(done)


def rewrite(root: Node, rule: Callable[[Node], Node]) -> Node:
    """Rebuild a tree from the leaves up, passing each node through `rule`."""
    new: dict[Node, Node] = {}
    for node in walk(root):
        new[node] = rule(apply(node.op, *(new[arg] for arg in node.args)) if node.args else node)
    return new[root]


def names_in(*roots: Node, leaves: tuple[str, ...] = ()) -> list[str]:
    """The names in a tree, in natural order: x2 comes before x10."""
    names = (node.name for node in walk(*roots, leaves=leaves) if node.op == "name")
    return sorted(names, key=_natural_order)


def first_reduction(root: Node) -> str | None:
    return next((node.op for node in walk(root) if node.op in REDUCTIONS), None)


def depending_on(names: Iterable[str], root: Node) -> set[Node]:
    """The nodes whose value changes with any of `names`."""
    found = {symbol(name) for name in names}
    for node in walk(root):
        if not found.isdisjoint(node.args):
            found.add(node)
    return found


def _natural_order(name: str) -> tuple[str, str]:
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), name.casefold()), name
