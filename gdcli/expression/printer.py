"""Print a tree as text that can be typed back in."""

from functools import cache

from gdcli.expression.derivative import fill_in
from gdcli.expression.functions import FUNCTIONS
from gdcli.expression.tokens import is_plain_name
from gdcli.expression.tree import Node

Pieces = tuple[str | Node, ...]

SUM, SIGNED, PRODUCT, POWER, ATOM = range(5)
_BINDING = {"+": SUM, "-": SUM, "neg": SIGNED, "*": PRODUCT, "/": PRODUCT, "^": POWER}


def to_text(root: Node, limit: int = 10**6, quote_names: bool = False) -> str | None:
    """The text, or None if it is longer than `limit`: shared subtrees can print exponentially."""
    written: list[str] = []
    stack: list[str | Node] = [root]
    while stack and limit >= 0:
        piece = stack.pop()
        if isinstance(piece, str):
            written.append(piece)
            limit -= len(piece)
        elif quote_names and piece.op == "name":
            stack.append(f"`{piece.name}`")
        else:
            stack += _pieces(piece)[::-1]
    return "".join(written) if limit >= 0 else None


def spelled(node: Node) -> Node:
    """A function that users cannot type, in terms of those that they can."""
    spelling = FUNCTIONS[node.op].spelling if node.op in FUNCTIONS else ""
    return fill_in(spelling, node) if spelling else node


def binding(node: Node) -> int:
    """How tightly a node holds together without brackets."""
    return SIGNED if node.op == "number" and node.value < 0 else _BINDING.get(node.op, ATOM)


def number_text(value: float) -> str:
    return repr(value).removesuffix(".0")


def name_text(name: str) -> str:
    return name if is_plain_name(name) else f"`{name}`"


def _operand(node: Node, weakest: int) -> Pieces:
    return (node,) if binding(node) >= weakest else ("(", node, ")")


@cache
def _pieces(node: Node) -> Pieces:
    if spelled(node) is not node:
        return _operand(spelled(node), ATOM)
    if node.op == "number":
        return (number_text(node.value),)
    if not node.args:
        return (name_text(node.name) if node.op == "name" else node.op,)
    u, v = node.args[0], node.args[-1]
    match node.op:
        case "+" | "-":
            return (u, f" {node.op} ", *_operand(v, PRODUCT))
        case "*":
            return (*_operand(u, SIGNED), "*", *_operand(v, PRODUCT))
        case "/":
            return (*_operand(u, SIGNED), "/", *_operand(v, POWER))
        case "^":
            return (*_operand(u, ATOM), "^", *_operand(v, ATOM))
        case "neg":
            return ("-", *_operand(u, PRODUCT))
    return (f"{node.op}(", u, ", ", v, ")") if len(node.args) == 2 else (f"{node.op}(", u, ")")
