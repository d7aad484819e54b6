"""The expression tree.

Equal subtrees are one object, so shared work is done once and `is` compares whole trees.
Nothing here recurses: a 2,000-term polynomial is a tree 2,000 levels deep.
"""

import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Any

CONSTANTS = {"pi": math.pi, "e": math.e}
REDUCTIONS = ("mean", "sum")
OPERATORS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": operator.pow,
    "neg": operator.neg,
}


@dataclass(frozen=True, eq=False, slots=True, repr=False)
class Node:
    """`op` is number, name, a constant, + - * / ^, neg, a function or a reduction.

    Arithmetic on nodes builds the tree just as it is written, and simplifies nothing.
    """

    op: str
    args: tuple["Node", ...] = ()
    value: float = 0.0
    name: str = ""  # of a number, its digits, if more were typed than a float holds

    @property
    def as_typed(self) -> Fraction:
        """A number's exact value: 1/10 for 0.1, which no float is."""
        return Fraction(Decimal(self.name or repr(self.value)))

    @property
    def is_whole(self) -> bool:
        return self.op == "number" and self.value.is_integer()

    @property
    def first_reduction(self) -> str | None:
        return next((node.op for node in walk(self) if node.op in REDUCTIONS), None)

    def uses(self, names: Iterable[str]) -> bool:
        return not set(names_in(self)).isdisjoint(names)

    def uses_only(self, names: Iterable[str]) -> bool:
        return set(names_in(self)).issubset(names)

    def parts_using(self, sources: Iterable["str | Node"]) -> set["Node"]:
        """The nodes whose value changes with any of these names or nodes."""
        found = {symbol(source) if isinstance(source, str) else source for source in sources}
        for node in walk(self):
            if not found.isdisjoint(node.args):
                found.add(node)
        return found

    def rewritten(self, rule: Callable[["Node"], "Node"]) -> "Node":
        """Rebuilt from the leaves up, with each node passed through `rule`."""
        new: dict[Node, Node] = {}
        for node in walk(self):
            arguments = [new[argument] for argument in node.args]
            new[node] = rule(apply(node.op, *arguments) if arguments else node)
        return new[self]

    def substituted(self, trees: Mapping["Node", "Node"]) -> "Node":
        return self.rewritten(lambda node: trees.get(node, node))

    def __add__(self, other: "Node") -> "Node":
        return apply("+", self, other)

    def __sub__(self, other: "Node") -> "Node":
        return apply("-", self, other)

    def __mul__(self, other: "Node") -> "Node":
        return apply("*", self, other)

    def __truediv__(self, other: "Node") -> "Node":
        return apply("/", self, other)

    def __pow__(self, exponent: float) -> "Node":
        return apply("^", self, number(exponent))

    def __neg__(self) -> "Node":
        return apply("neg", self)

    def __reduce__(self) -> tuple[Callable[..., "Node"], tuple[list["_Row"]]]:
        """Pickle and copy a tree as a flat list, which comes back as the shared nodes."""
        places = {node: place for place, node in enumerate(walk(self))}
        rows = [(n.op, [places[arg] for arg in n.args], n.value, n.name) for n in places]
        return _from_rows, (rows,)


_Row = tuple[str, list[int], float, str]  # a node, with its arguments by their places in a list
_ALL_NODES: dict[object, Node] = {}


def _node(op: str, args: tuple[Node, ...] = (), value: float = 0.0, name: str = "") -> Node:
    """The one node with these fields. `setdefault` keeps it the only one across threads."""
    fields = (op, args, value, name)
    return _ALL_NODES.get(fields) or _ALL_NODES.setdefault(fields, Node(*fields))


def _from_rows(rows: list[_Row]) -> Node:
    nodes: list[Node] = []
    for op, places, value, name in rows:
        nodes.append(_node(op, tuple(nodes[place] for place in places), value, name))
    return nodes[-1]


def apply(op: str, *args: Node) -> Node:
    return _node(op, args, CONSTANTS.get(op, 0.0))


def number(value: float) -> Node:
    return _node("number", value=value + 0.0)  # integers become floats, and -0.0 becomes 0.0


def typed_number(digits: str) -> Node:
    value = float(digits)
    is_held = not value or Decimal(digits) == Decimal(repr(value))
    return _node("number", value=value, name="" if is_held else digits)


def symbol(name: str) -> Node:
    return _node("name", name=name)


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


def names_in(*roots: Node, leaves: tuple[str, ...] = ()) -> list[str]:
    """The names in a tree, in natural order: x2 comes before x10."""
    return list(_names_in(roots, leaves))


@lru_cache(maxsize=256)  # one equation is often fitted to many small tables
def _names_in(roots: tuple[Node, ...], leaves: tuple[str, ...]) -> list[str]:
    names = (node.name for node in walk(*roots, leaves=leaves) if node.op == "name")
    return sorted(names, key=_natural_order)


def _natural_order(name: str) -> tuple[str, str]:
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), name.casefold()), name
