"""What a model of trees adds for each value of one column, on average over the other columns.

This is Friedman's partial dependence (Greedy function approximation, 2001). A question about
another column sends a row both ways, in the shares that the training rows took.
"""

from collections.abc import Sequence

import numpy as np

from gdcli.boosting.learners.tree import LEAF, Tree
from gdcli.boosting.model.ensemble import Ensemble
from gdcli.boosting.model.scorecard import Card, line_examples
from gdcli.data.columns import Column, Floats


def average_card(model: Ensemble, column: int) -> Card:
    """Points are counted from the average training row's."""
    terms = [(t, alpha) for t, alpha in model.trees if column in t.column]
    asked = [
        t.question(node) for t, _ in terms for node in np.flatnonzero(t.column == column).tolist()
    ]
    feature = model.schema.features[column]
    thresholds, categories, examples = line_examples(feature, asked)
    points = np.zeros((len(examples), model.schema.votes))
    for tree, alpha in terms:
        points += alpha * (_expected(tree, column, [examples] * (column + 1)) - tree.node_means[0])
    return Card(feature, thresholds, categories, points)


def _expected(tree: Tree, column: int, examples: Sequence[Column]) -> Floats:
    """[example, vote]."""
    reach = np.ones((len(tree.column), len(examples[0])))  # the share that arrives at each node
    level = np.array([0])
    while len(level := level[tree.column[level] != LEAF]):
        below = tree.below[level]
        shares = np.repeat(
            (tree.node_sizes[below + 1] / tree.node_sizes[level])[:, None], reach.shape[1], 1
        )
        for place in np.flatnonzero(tree.column[level] == column):
            shares[place] = tree.question(level[place]).above(examples)
        reach[below], reach[below + 1] = reach[level] * (1 - shares), reach[level] * shares
        level = np.concatenate([below, below + 1])
    expected: Floats = reach[tree.column == LEAF].T @ tree.values
    return expected
