"""Equal forms that survive floating point.

Typed as on paper, a logistic loss takes ln(1 - sigmoid(z)), which is ln(0) from z = 37 on.
"""

from gdcli.expression.algebra import negative
from gdcli.expression.tree import ONE, Node, apply, rewrite


def stabilise(root: Node) -> Node:
    return rewrite(root, _stable_form)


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
