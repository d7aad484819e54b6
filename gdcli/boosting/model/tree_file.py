"""A tree in a model file: a few flat lists, since a model may have 70,000 leaves."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gdcli.boosting.learners.tree import LEAF, MAX_DEPTH, Tree
from gdcli.data.trained.saved_file import Fields, checked, require
from gdcli.data.trained.schema import Schema

_MAX_LEAF_ROWS = 1 << 40  # so that their sums fit in an integer


def tree_fields(tree: Tree, schema: Schema) -> dict[str, Any]:
    questions = [tree.question(node) for node in np.flatnonzero(tree.column != LEAF).tolist()]
    leaves = tree.values.tolist()
    return {
        "nodes": tree.column.tolist(),
        "splits": [q.category if q.threshold is None else q.threshold for q in questions],
        "missing": "".join("a" if q.missing_above else "b" for q in questions),
        "leaves": [_signs(leaf) if schema.classes else leaf[0] for leaf in leaves],
        "rows": tree.sizes.tolist(),
    }


def read_tree(fields: Fields, schema: Schema) -> Tree:
    nodes, sizes = fields.items("nodes", int), fields.items("rows", int)
    splits, sides = fields.get("splits", list), fields.get("missing", str)
    questions = [node for node, column in enumerate(nodes) if column != LEAF]
    require(
        all(LEAF <= column < len(schema.features) for column in nodes),
        "a tree uses a column that is not in 'features'",
    )
    require(
        len(splits) == len(sides) == len(questions) and set(sides) <= {"a", "b"},
        "a tree's 'splits' or 'missing' do not match its 'nodes'",
    )
    require(all(0 < size < _MAX_LEAF_ROWS for size in sizes), "a leaf's 'rows' is out of range")
    thresholds, missing_above = np.full(len(nodes), np.nan), np.zeros(len(nodes), bool)
    categories: list[str | None] = [None] * len(nodes)
    missing_above[questions] = [side == "a" for side in sides]
    for node, split in zip(questions, splits, strict=True):
        if split is None:
            require(missing_above[node], "a split on missing cells does not have them above")
        elif schema.features[nodes[node]].form:
            thresholds[node] = checked(split, float, "splits")
        else:
            categories[node] = checked(split, str, "splits")
    values = _values(fields, schema)
    tree = Tree(
        np.array(nodes, int), thresholds, tuple(categories), missing_above, values, np.array(sizes)
    )
    require(tree.depth <= MAX_DEPTH, f"a tree is deeper than the limit of {MAX_DEPTH}")
    return tree


def _signs(votes: list[int]) -> str:
    return "".join(["+" if vote > 0 else "-" for vote in votes])


def _values(fields: Fields, schema: Schema) -> NDArray[Any]:
    if not schema.classes:
        return np.array(fields.items("leaves", float)).reshape(-1, 1)
    leaves = fields.items("leaves", str)
    signs = "".join(leaves)
    require(
        set(map(len, leaves)) == {schema.votes} and set(signs) <= {"+", "-"},
        "a leaf's votes do not match 'classes'",
    )
    is_for = np.frombuffer(signs.encode(), np.uint8) == ord("+")
    return np.where(is_for, 1, -1).astype(np.int8).reshape(-1, schema.votes)
