"""The stump of least squared error, from every midpoint. It comes as a tree of one question."""

from typing import Protocol

import numpy as np

from gdcli.boosting.learners.splits.candidates import Candidates, Split
from gdcli.boosting.learners.splits.ranges import SplitRanges
from gdcli.boosting.learners.tree import LEAF, Tree
from gdcli.boosting.learners.trees.criterion import (
    NO_GAIN,
    NumberTargets,
    first_best,
    gains,
    placements,
    tie_with,
)
from gdcli.data.columns import Floats


class GainScan(Protocol):
    def best_split(self, targets: NumberTargets) -> Split | None:
        """Of those that tie, the first column's lowest."""


class RegressionStumpSearch:
    def __init__(self, candidates: Candidates, scan: GainScan) -> None:
        self.candidates, self._scan = candidates, scan

    def best(self, residuals: Floats, weights: Floats | None) -> tuple[Tree, Floats]:
        targets = NumberTargets.of(residuals, weights)
        return self.settle(self._scan.best_split(targets), targets)

    def settle(self, split: Split | None, targets: NumberTargets) -> tuple[Tree, Floats]:
        """The stump with this split, and its value for each row. A useless one is a single leaf."""
        candidates, total = self.candidates, targets.sums(slice(None))
        if split is not None and split.column is not None:
            order, compares = candidates.order[split.column], candidates.compares(split)
            missing = order[candidates.present[split.column] if compares else len(order) :]
            side = targets.sums(order[split.start : split.stop])
            above, missing_above = placements(side[None], targets.sums(missing)[None], total)
            choice = 0, first_best(gains(above[0], total, least=1))
            sums = np.array([total - above[choice], above[choice]])
            means = targets.values(sums)
            if targets.differ(means[:1], means[1:]).all():
                stump = candidates.stump(split, (1,), bool(missing_above[choice]))
                threshold = np.nan if stump.threshold is None else stump.threshold
                tree = Tree(
                    np.array([split.column, LEAF, LEAF], np.int32),
                    np.array([threshold, np.nan, np.nan]),
                    (stump.category, None, None),
                    np.array([stump.missing_above, True, True]),
                    means,
                    sums[:, -1],
                )
                return tree, means[:, 0].take(stump.above(candidates.columns))
        mean = targets.values(total[None])
        no_question = np.array([LEAF], np.int32), np.array([np.nan]), (None,), np.array([True])
        return Tree(*no_question, mean, total[-1:]), np.full(candidates.rows, mean[0, 0])


class PlainGainScan:
    def __init__(self, candidates: Candidates) -> None:
        self._groups = SplitRanges.of_all_columns(candidates, figures=3)

    def best_split(self, targets: NumberTargets) -> Split | None:
        lines, total = targets.lines(slice(None)), targets.sums(slice(None))
        leaders = []
        for group in self._groups:
            side, missing = group.sums(lines)
            found = gains(side, total, least=1)
            if missing is not None:
                found = np.maximum(found, gains(side + missing, total, least=1))
            places = np.flatnonzero(found >= tie_with(found.max(initial=0)))
            leaders.append((group, places, found[places]))
        needed = tie_with(max(found.max(initial=NO_GAIN) for *_, found in leaders))
        for group, places, found in leaders:
            if (found >= needed).any():
                return group.split(places[np.argmax(found >= needed)])
        return None
