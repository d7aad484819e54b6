import pickle
from dataclasses import replace

import numpy as np
import pytest

from gdcli.data.columns import NumberColumn, TextColumn
from gdcli.trees import tree as tree_module
from gdcli.trees.tree import Question, Tree

NAN = np.nan
SMALL, RED, GAP = Question(0, 2.0), Question(1, None, "red", missing_above=False), Question(0)
# x < 2: 10. Otherwise colour = red: 40. Otherwise x is missing: 30, or else 20.
TREE = Tree.of(
    nodes=(SMALL, None, RED, GAP, None, None, None),
    values=np.array([[10.0], [40], [20], [30]]),
    sizes=np.array([4, 2, 1, 1]),
)
COLUMNS = [
    NumberColumn("x", np.array([1, 2, 3, NAN, NAN, 5, 2])),
    TextColumn("colour", np.array([1, 1, 0, 2, 1, -1, 2]), ("blue", "red", "white")),
]


@pytest.mark.parametrize("block", [3, 100])
def test_each_row_reaches_its_leaf(block, monkeypatch):
    monkeypatch.setattr(tree_module, "_WALKERS", block)
    assert TREE.predict(COLUMNS)[:, 0].tolist() == [10, 40, 20, 30, 40, 20, 20]


def test_what_the_order_of_the_nodes_implies():
    assert (TREE.depth, TREE.below.tolist()) == (3, [1, 1, 3, 5, 4, 5, 6])
    assert TREE.node_sizes.tolist() == [8, 4, 4, 2, 2, 1, 1]
    assert TREE.node_means[:, 0].tolist() == [21.25, 10, 32.5, 25, 40, 20, 30]
    assert TREE.questions == (SMALL, RED, GAP)
    assert TREE.column.tolist() == [0, -1, 1, 0, -1, -1, -1]


def test_a_single_leaf_gives_every_row_its_value():
    votes = np.array([[1, -1, -1]], np.int8)
    leaf = Tree.of((None,), votes, np.array([7]))
    assert leaf.predict(COLUMNS).tolist() == [[1, -1, -1]] * 7


@pytest.mark.parametrize(
    "damage",
    [
        {"nodes": (None, SMALL, RED, GAP, None, None, None)},
        {"nodes": (SMALL, None, RED, GAP, GAP, None, None)},
        {"sizes": np.array([4, 2, 1])},
        {"values": np.ones((3, 1))},
    ],
    ids=["own parent", "no children", "few leaves", "few values"],
)
def test_nodes_that_form_no_tree_are_refused(damage):
    with pytest.raises(ValueError, match="do not form a tree"):
        Tree.of(
            **{"nodes": TREE.nodes, "values": TREE.values, "sizes": TREE.sizes} | damage
        ).checked()


def test_trees_compare_by_value():
    assert pickle.loads(pickle.dumps(TREE)) == TREE != replace(TREE, values=-TREE.values)
