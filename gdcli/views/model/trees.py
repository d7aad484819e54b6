"""Trees as rules: indented for people, and a record for each leaf for programs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gdcli.boosting.learners.tree import LEAF, Tree
from gdcli.boosting.model.ensemble import Ensemble
from gdcli.data.trained.schema import Schema
from gdcli.errors import listing, plural
from gdcli.views.boost.rules import Pairs, condition
from gdcli.views.document import Block, Heading, Paragraph, Preformatted, ReportTable, text_line
from gdcli.views.model.overview import decision_rule, model_head, points_headers, points_value
from gdcli.views.number_text import fixed
from gdcli.views.records import Record, Records, csv_line, json_line


class Branch(NamedTuple):
    conditions: tuple[str, ...]  # from the root down
    leaf: int | None  # its place in the tree's values, if the branch ends here


def branches(tree: Tree, schema: Schema, pairs: Pairs) -> Iterator[Branch]:
    """Every node, each followed by all that hang from it."""
    leaves = np.cumsum(tree.column == LEAF) - 1

    def visit(node: int, conditions: tuple[str, ...]) -> Iterator[Branch]:
        if tree.column[node] == LEAF:
            yield Branch(conditions or ("always",), int(leaves[node]))
            return
        if conditions:
            yield Branch(conditions, None)
        question = tree.question(node)
        for above in (False, True) if question.threshold is not None else (True, False):
            side = condition(question, schema, above, pairs)
            yield from visit(int(tree.below[node]) + above, (*conditions, side))

    return visit(0, ())


def tree_lines(tree: Tree, schema: Schema, precision: int, pairs: Pairs) -> Iterator[str]:
    for conditions, leaf in branches(tree, schema, pairs):
        line = "  " * (len(conditions) - 1) + conditions[-1]
        if leaf is not None:
            output = _output(tree.values[leaf].tolist(), schema.classes, precision)
            line += f" → {output} ({plural(int(tree.sizes[leaf]), 'row')})"
        yield line


def tree_blocks(model: Ensemble, precision: int, most_trees: int | None) -> Iterator[Block]:
    """A column of two values reads `!= N` and not `= Y`, since a new row may hold a third."""
    schema, trees = model.schema, model.trees
    shares = model.importance().items()
    yield ReportTable.of(
        ["Column", "importance"], [[schema.features[c].name, s] for c, s in shares]
    )
    yield Paragraph(f"{_how_to_add(model, precision)} {decision_rule(model, precision)}")
    for number, (tree, alpha) in enumerate(trees[:most_trees], 1):
        weight = "alpha" if schema.classes else "rate"
        yield Heading(f"Tree {number}, {weight} {fixed(alpha, precision)}")
        yield Preformatted(list(tree_lines(tree, schema, precision, pairs={})))
    if most_trees and len(trees) > most_trees:
        yield Paragraph(f"--all shows the {plural(len(trees) - most_trees, 'other tree')}.")


class LeafRecords(Records):
    """A row's score is the model's start, plus the points of one leaf of each tree."""

    key = "leaves"

    def __init__(self, model: Ensemble) -> None:
        self._model = model

    def text_lines(self, precision: int) -> Iterator[str]:
        for tree, conditions, _, points in self._leaves():
            yield text_line([tree, _rule(conditions), *points], precision)

    def csv_lines(self) -> Iterator[str]:
        yield csv_line(["tree", "rule", *points_headers(self._model.schema), "rows"])
        for tree, conditions, rows, points in self._leaves():
            yield csv_line([tree, _rule(conditions), *points, rows])

    def json_lines(self) -> Iterator[str]:
        for tree, conditions, rows, points in self._leaves():
            record = {"tree": tree, "conditions": conditions, "points": points_value(points)}
            yield json_line(record | {"rows": rows})

    def head(self) -> Record:
        return model_head(self._model)

    def _leaves(self) -> Iterator[tuple[int, Sequence[str], int, list[float]]]:
        """The start comes first, as tree 0, so that the records alone add up to the score."""
        model, trees = self._model, self._model.trees
        if model.start:
            yield 0, ("always",), int(trees[0][0].sizes.sum()), [model.start] * model.schema.votes
        for number, (tree, alpha) in enumerate(trees, 1):
            points, sizes = (alpha * tree.values).tolist(), tree.sizes.tolist()
            for conditions, leaf in branches(tree, model.schema, pairs={}):
                if leaf is not None:
                    yield number, conditions, sizes[leaf], points[leaf]


def _rule(conditions: Sequence[str]) -> str:
    return " and ".join(f"({c})" if c.endswith(" or missing") else c for c in conditions)


def _output(values: Sequence[float], classes: Sequence[str], precision: int) -> str:
    if not classes:
        return fixed(values[0], precision)
    if len(classes) == 2:
        return classes[values[0] > 0]
    favoured = [name for name, vote in zip(classes, values, strict=True) if vote > 0]
    return listing(favoured, len(classes)) or "no class"


def _how_to_add(model: Ensemble, precision: int) -> str:
    classes = model.schema.classes
    if not classes:
        start = fixed(model.start, precision)
        return f"Start from {start}. Follow each tree to a leaf, and add its value times the rate."
    if len(classes) == 2:
        sum_up = f"Add its alpha if the leaf says {classes[1]}, and subtract it otherwise."
    else:
        sum_up = "Add its alpha to each class that the leaf names, and subtract it from the others."
    return f"Follow each tree to a leaf. {sum_up}"
