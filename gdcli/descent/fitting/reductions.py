"""`mean` and `sum` inside an equation are facts of the whole table, whichever rows are at hand."""

from collections.abc import Mapping
from typing import Any

from gdcli.expression.numeric.program import evaluate
from gdcli.expression.tree import REDUCTIONS, Node, names_in, number, rewrite


def with_reductions_fixed(root: Node, values: Mapping[str, Any], rows: int) -> Node:
    """Put its number in place of each reduction that `values` are enough to work out."""

    def fixed(node: Node) -> Node:
        is_known = node.op in REDUCTIONS and values.keys() >= {*names_in(node)}
        return number(float(evaluate(node, values, rows))) if is_known else node

    return rewrite(root, fixed)
