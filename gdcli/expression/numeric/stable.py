"""Equal forms that survive floating point.

Typed as on paper, a logistic loss takes ln(1 - sigmoid(z)), which is ln(0) from z = 37 on.
"""

from collections.abc import Sequence

from gdcli.expression.builders import negative, over, times
from gdcli.expression.derivative import chain_rule, gradient
from gdcli.expression.tree import ONE, Node, apply, rewrite


def stabilise(root: Node) -> Node:
    return rewrite(root, _stable_form)


def stable_gradient(root: Node, names: Sequence[str]) -> list[Node]:
    """For computing with. The textbook form is the one to print."""
    return gradient(root, names, _stable_share)


def _stable_share(outer: Node, node: Node, place: int) -> Node:
    """The v² of -u/v² overflows long before u/v does, and would turn the slope into 0."""
    match node, place:
        case Node(op="/", args=(_, bottom)), 1:
            return negative(over(times(outer, node), bottom))
        case Node(op="^", args=(bottom, Node(op="neg", args=(Node(op="number"),)) as power)), 0:
            return times(power, over(times(outer, node), bottom))
    return chain_rule(outer, node, place)


def _stable_form(node: Node) -> Node:
    match node:
        case Node(op="/", args=(top, bottom)) if top is ONE and (z := _one_plus_exp(bottom)):
            return apply("sigmoid", negative(z))
        case Node(op="-", args=(left, Node(op="sigmoid", args=(z,)))) if left is ONE:
            return apply("sigmoid", negative(z))
        case Node(op="ln", args=(Node(op="sigmoid", args=(z,)),)):
            return apply("neg", apply("softplus", negative(z)))
        case Node(op="ln", args=(inner,)) if z := _one_plus_exp(inner):
            return apply("softplus", z)
    return node


def _one_plus_exp(node: Node) -> Node | None:
    """The z of 1 + exp(z), in either order and either spelling."""
    if node.op != "+" or ONE not in node.args:
        return None
    match node.args[node.args[0] is ONE]:
        case Node(op="exp", args=(z,)) | Node(op="^", args=(Node(op="e"), z)):
            return z
    return None
