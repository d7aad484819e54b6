"""How a round's tree was grown: the sums at each node, and then the tree as rules."""

from collections.abc import Iterator, Mapping

from gdcli.boosting.learners.tree import LEAF, Tree
from gdcli.boosting.result import TableSummary
from gdcli.boosting.working.splits import NodeSums
from gdcli.data.columns import Floats
from gdcli.errors import plural
from gdcli.views.boost.rules import condition
from gdcli.views.document import Block, Cell, Paragraph, Preformatted, ReportTable
from gdcli.views.model.trees import tree_lines

_MOST_NODES = 63  # five levels of questions


def voting_tree_blocks(
    tree: Tree, sums: NodeSums, table: TableSummary, precision: int
) -> Iterator[Block]:
    figures = {"ΣD": sums.mass.sum(axis=1)}
    if table.schema.votes == 1:
        figures["ΣD·y"] = sums.signed[:, 0]
        merit, leaves = "(ΣD·y)²/ΣD over its rows", "A leaf votes as the sign of ΣD·y."
    else:
        merit = "(ΣD·y)²/ΣD over its rows, added up over the classes"
        leaves = "A leaf votes for each class as the sign of that class's ΣD·y."
    yield Paragraph(
        f"A node's merit is {merit}. Each node takes the split whose two sides have the most "
        f"merit together, which is the least Gini impurity. {leaves}"
    )
    yield from _tree_blocks(tree, figures | {"merit": sums.merits}, table, precision)


def residual_tree_blocks(
    tree: Tree, sums: NodeSums, table: TableSummary, precision: int
) -> Iterator[Block]:
    merit = "(Σw·r)²/Σw" if table.weight else "(Σr)²/n"
    yield Paragraph(
        f"A node's merit is {merit} over its rows. Each node takes the split whose two sides have "
        "the most merit together, which leaves the least squared error. A leaf gives its mean r."
    )
    figures = {"mean r": sums.means[:, 0], "merit": sums.merits}
    yield from _tree_blocks(tree, figures, table, precision)


def _tree_blocks(
    tree: Tree, figures: Mapping[str, Floats], table: TableSummary, precision: int
) -> Iterator[Block]:
    origins = ["all rows"]
    for node in (node for node, column in enumerate(tree.column) if column != LEAF):
        sides = (
            condition(tree.question(node), table.schema, a, table.pairs) for a in (False, True)
        )
        origins += [f"node {node + 1}, {side}" for side in sides]

    def row(node: int) -> list[Cell]:
        leaf = "leaf" if tree.column[node] == LEAF else ""
        numbers = (float(values[node]) for values in figures.values())
        return [node + 1, origins[node], int(tree.node_sizes[node]), *numbers, leaf]

    yield ReportTable(["Node", "holds", "rows", *figures, ""], min(len(origins), _MOST_NODES), row)
    if len(origins) > _MOST_NODES:
        more = plural(len(origins) - _MOST_NODES, "more node")
        yield Paragraph(f"The tree h has {more}. gdcli show prints a saved model's trees whole.")
        return
    yield Paragraph("The tree h:")
    yield Preformatted(list(tree_lines(tree, table.schema, precision, table.pairs)))
    yield Paragraph(
        "Its error ε is the weight of the votes that it gets wrong."
        if table.schema.classes
        else "Its values, times the rate, are added to the predictions."
    )
