"""The grower, as each kind of boosting asks for it."""

import numpy as np

from gdcli.boosting.learners.tree import Tree
from gdcli.boosting.learners.trees.criterion import ClassTargets, NumberTargets, parts
from gdcli.boosting.learners.trees.grower import Grower
from gdcli.boosting.weights.distribution import Hypothesis, Weights
from gdcli.boosting.weights.loops import RowLoops
from gdcli.data.columns import Floats


class ClassTreeSearch:
    def __init__(self, grower: Grower, loops: RowLoops) -> None:
        self._grower, self.loops = grower, loops

    def best(self, weights: Weights) -> Hypothesis:
        tree, votes, sums = self._grower.grow(ClassTargets.of(weights.signed))
        signed, mass = parts(sums)
        return Hypothesis(tree, votes, int(np.sum(mass - tree.values * signed)) // 2)


class NumberTreeSearch:
    def __init__(self, grower: Grower) -> None:
        self._grower = grower

    def best(self, residuals: Floats, weights: Floats | None) -> tuple[Tree, Floats]:
        tree, outputs, _ = self._grower.grow(NumberTargets.of(residuals, weights))
        return tree, outputs[:, 0]
