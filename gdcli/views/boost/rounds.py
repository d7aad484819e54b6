"""The tables of a training run: of its rounds, of its rows, and of the nodes of a tree."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from numpy.typing import NDArray

from gdcli.boosting.adaboost import AdaBoostRound
from gdcli.boosting.losses import Loss
from gdcli.boosting.preparation import TableSummary
from gdcli.boosting.result import TrainingResult
from gdcli.boosting.rounds import Round
from gdcli.data.columns import Amount, Floats
from gdcli.errors import plural
from gdcli.trees.tree import LEAF, Tree
from gdcli.views.document import Block, Cell, Heading, Paragraph, ReportTable
from gdcli.views.model.rules import Wording
from gdcli.views.text import DEFAULT_PRECISION

MOST_NODES = 63  # five levels of questions


def wording_of(table: TableSummary, precision: int = DEFAULT_PRECISION) -> Wording:
    return Wording(table.schema, precision, table.pairs)


def round_figures(step: Round, loss: Loss, with_bound: bool = False) -> dict[str, Amount]:
    """By their headings. Errors are fractions while those last."""
    figures: dict[str, Amount] = {}
    exact = step.exact_errors
    if isinstance(step, AdaBoostRound):
        figures |= {"error": exact[0] if exact else step.error, "alpha": step.alpha}
        figures |= {"Z": step.z, "bound": step.bound} if with_bound else {}
    figures[f"train {loss.measure}"] = exact[1] if exact else step.train_error
    if step.test_error is not None:
        figures[f"test {loss.measure}"] = step.test_error
    return figures


def round_tables(result: TrainingResult, words: Wording) -> Iterator[Block]:
    steps, loss, is_explained = result.rounds, result.plan.loss, bool(result.rounds[0].working)

    def row(index: int) -> list[Cell]:
        step = steps[index]
        figures = round_figures(step, loss, is_explained)
        return [step.number, words.rule(step.learner), *figures.values()]

    learner = "rule" if result.plan.depth == 1 else "tree"
    headers = ["Round", learner, *round_figures(steps[0], loss, is_explained)]
    yield ReportTable(headers, len(steps), row)
    if weights := [(str(step.number), step.weights) for step in steps if step.weights is not None]:
        yield Heading("Weights after each round")
        yield vote_table(result, weights)


def vote_table(result: TrainingResult, columns: Iterable[tuple[str, NDArray[Any]]]) -> ReportTable:
    """A line for each training row, and with more than two classes for each of its classes.

    Each column is a header, and an array that is indexed [row, vote].
    """
    classes, votes = result.schema.classes, result.schema.votes
    keys = ["Row"] if votes == 1 else ["Row", "class"]
    headers, arrays = zip(*columns, strict=True)

    def row(index: int) -> list[Cell]:
        place, vote = divmod(index, votes)
        named = [classes[vote]] if votes > 1 else []
        return [int(result.row_numbers[place]), *named, *(array.item(index) for array in arrays)]

    return ReportTable([*keys, *headers], len(result.row_numbers) * votes, row, len(keys))


def node_origins(tree: Tree, words: Wording) -> list[str]:
    """Which rows each node holds."""
    return ["all rows"] + [
        f"node {node + 1}, {words.condition(question, above)}"
        for node, question in enumerate(tree.nodes)
        if question
        for above in (False, True)
    ]


def tree_blocks(
    tree: Tree, figures: Mapping[str, Floats], words: Wording, use: str
) -> Iterator[Block]:
    origins = node_origins(tree, words)

    def row(node: int) -> list[Cell]:
        leaf = "leaf" if tree.column[node] == LEAF else ""
        numbers = (float(values[node]) for values in figures.values())
        return [node + 1, origins[node], int(tree.node_sizes[node]), *numbers, leaf]

    yield ReportTable(["Node", "holds", "rows", *figures, ""], min(len(origins), MOST_NODES), row)
    if len(origins) > MOST_NODES:
        more = plural(len(origins) - MOST_NODES, "more node")
        yield Paragraph(f"The tree h has {more}. gdcli show prints a saved model's trees whole.")
        return
    yield Paragraph("The tree h:")
    yield words.tree(tree)
    yield Paragraph(use)
