"""Where an expression may have a pole."""

from collections.abc import Sequence

from gdcli.expression.tree import Node, apply, depending_on, walk


def denominators(root: Node, variables: Sequence[str]) -> list[Node]:
    """The factors that the expression divides by. Each changes sign as a step passes its zero."""
    varying = depending_on(variables, root)
    pending = [bottom for node in walk(root) if node in varying and (bottom := _bottom(node))]
    found: dict[Node, None] = {}
    while pending:
        node = pending.pop()
        if node.op in ("*", "^", "abs"):
            pending += node.args[: 1 + (node.op == "*")]
        elif node in varying or node.op == "cos":
            found[node] = None
    return list(found)


def _bottom(node: Node) -> Node | None:
    match node:
        case Node(op="/", args=(_, bottom)) | Node(op="^", args=(bottom, Node(op="neg"))):
            return bottom
        case Node(op="tan", args=(angle,)):
            return apply("cos", angle)
    return None
