"""Gradient boosting (Friedman, 2001), which joins the two articles.

It is gradient descent, x = x - rate × gradient, where x is every row's score F and the function is
a loss. For the squared error, 1/2 × (y - F)², minus the gradient is the residual, y - F. Each step
follows a tree that imitates the residuals, because a tree also has an answer for new rows.
"""

from collections.abc import Iterator

from gdcli.boosting.dataset import Dataset
from gdcli.boosting.losses import GradientLoss
from gdcli.boosting.rounds import Round
from gdcli.data.columns import Floats
from gdcli.trees.grower import SlopeSearch
from gdcli.trees.tree import TIE

OVERSHOOTING_RATE = 2  # from here up, a step overshoots by as much as it corrects


def gradient_boosting(
    search: SlopeSearch, loss: GradientLoss, data: Dataset, scores: Floats, rounds: int, rate: float
) -> Iterator[Round]:
    """Moves `scores`, which are F. Ends early when no split helps, or when every row is fitted."""
    y = loss.targets(data)
    rounding = TIE * loss.error(data, scores, 0)  # an RMSE this small counts as 0
    for number in range(1, rounds + 1):
        # Each row's slope is its prediction less its y, which is minus the residual.
        slopes, curvatures = loss.slopes(y, scores)

        # Each leaf of the tree h holds Newton's step: for the squared error, its mean residual.
        tree = search.best(slopes, curvatures)
        if len(tree.values) == 1:
            return

        # F = F + rate × h(x)
        search.add(scores, rate)

        error = loss.error(data, scores, number * rate)
        perfect = error <= rounding and not loss.has_classes  # a probability can always improve
        yield Round(number, tree, rate, error, perfect)
        if perfect:
            return
