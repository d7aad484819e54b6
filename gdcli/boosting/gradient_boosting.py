"""Gradient boosting for numbers (Friedman, 2001), which joins the two articles.

It is gradient descent, x = x - rate × gradient, where x is every row's prediction F and the
function is the squared error, 1/2 × (y - F)². Minus its gradient is the residual, y - F. Each step
follows a tree that imitates the residuals, because a tree also has an answer for new rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gdcli.boosting.dataset import mean, root_mean_square
from gdcli.data.columns import Floats
from gdcli.errors import DataError
from gdcli.trees.grower import SlopeSearch
from gdcli.trees.tree import TIE, Tree

MAX_TARGET = 1e290  # leaves room to sum any number of rows
OVERSHOOTING_RATE = 2  # from here up, a step overshoots by as much as it corrects


@dataclass(frozen=True, slots=True)
class RegressionRound:
    number: int
    learner: Tree
    alpha: float  # what the tree's values are multiplied by, which is the rate
    train_rmse: float
    perfect: bool


def starting_value(y: Floats, weights: Floats | None) -> float:
    """F = the mean of y, which is the constant with the least squared error."""
    if np.abs(y).max() > MAX_TARGET:
        raise DataError(f"The target has a value beyond ±{MAX_TARGET:g}.", "Use larger units.")
    return mean(y, weights)


def gradient_boosting(
    search: SlopeSearch,
    y: Floats,
    predictions: Floats,
    weights: Floats | None,
    rounds: int,
    rate: float,
) -> Iterator[RegressionRound]:
    """Moves `predictions` [row, 1]. Ends early when no split helps, or when every row is fitted."""
    # The gradient is F - y, which is minus the residual.
    slopes = predictions - y[:, None]
    rounding = TIE * root_mean_square(slopes[:, 0], weights)  # an RMSE this small counts as 0
    for number in range(1, rounds + 1):
        # Each leaf of the tree h holds the mean residual of its rows.
        tree = search.best(slopes)
        if len(tree.nodes) == 1:
            return

        # F = F + rate × h(x)
        search.add(predictions, rate)

        slopes = predictions - y[:, None]

        rmse = root_mean_square(slopes[:, 0], weights)
        perfect = rmse <= rounding
        yield RegressionRound(number, tree, rate, rmse, perfect)
        if perfect:
            return
