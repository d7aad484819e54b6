"""The stump of least weighted error: a scan finds its split, and its votes are settled here.

`plain_scan.py` is the scan to read first.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from gdcli.boosting.weights import Hypothesis, RowLoops, Weights
from gdcli.data.columns import Floats, Integers
from gdcli.trees.candidates import Candidates, Split, SplitRanges
from gdcli.trees.criterion import NO_GAIN, NumberTargets, first_best, gains, placements, tie_with
from gdcli.trees.ticks import Ticks
from gdcli.trees.tree import TIE, Stump, Tree

# Find the best split by trying every one. This is the reference for the binned scan.
#
# A stump's edge is the weight that it gets right, less the weight that it gets wrong: 1 - 2ε. As
# the
# article notes, the other polarity has the error 1 - ε, and so the opposite edge. The stump of
# least
# error is therefore at the split whose edge is largest in size. Edges are counted in whole
# ticks: see `weights/ticks.py`.


class Sums(NamedTuple):
    """Of some rows: weight × y for each vote, and all their weight."""

    signed: Ticks
    mass: int


def sums_of(weights: Weights, rows: Integers) -> Sums:
    signed = weights.signed.take(rows, axis=0)
    return Sums(signed.sum(axis=0), int(np.abs(signed).sum()))


def slack_of(weights: Weights) -> int:
    """Edges this close are tied."""
    return int(2 * TIE * weights.total)


def edge_needed(best: int, total: Ticks, slack: int, has_constant: bool) -> int:
    """To tie with the best split, or with the constant stump if that is better."""
    constant = int(np.abs(total).sum()) if has_constant else 0
    return max(max(best, constant) - slack, 0)


class PlainScan:
    def __init__(self, candidates: Candidates, votes: int) -> None:
        self._candidates = candidates
        self._groups = SplitRanges.of_all_columns(candidates, votes)

    def best_split(self, weights: Weights) -> Split:
        total = weights.signed.sum(axis=0)
        leaders = [_leaders(group, weights, total) for group in self._groups]
        best = max(int(edges.max(initial=-1)) for _, edges in leaders)
        needed = edge_needed(best, total, slack_of(weights), self._candidates.has_constant)
        for group, (places, edges) in zip(self._groups, leaders, strict=True):
            if (edges >= needed).any():
                return group.split(places[np.argmax(edges >= needed)])
        return self._candidates.constant

    def sums(self, weights: Weights, column: int, start: int, stop: int) -> Sums:
        return sums_of(weights, self._candidates.order[column, start:stop])


def best_of_each_column(candidates: Candidates, weights: Weights) -> list[Split]:
    total = weights.signed.sum(axis=0)
    splits: list[Split] = []
    for column in range(len(candidates.columns)):
        group = SplitRanges(candidates, range(column, column + 1))
        places, _ = _leaders(group, weights, total)
        splits += map(group.split, places[:1])
    return splits


def _leaders(group: SplitRanges, weights: Weights, total: Ticks) -> tuple[Integers, Ticks]:
    """The places of the splits that tie for the group's best edge, and their edges.

    Each has its best votes, and the missing cells on their better side.
    """
    above, missing = group.sums(weights.signed)
    gap = total - 2 * above
    edges = np.abs(gap).sum(axis=1)
    if missing is not None:
        edges = np.maximum(edges, np.abs(gap - 2 * missing).sum(axis=1))
    places = np.flatnonzero(edges >= edges.max(initial=0) - slack_of(weights))
    return places, edges[places]


class Scan(Protocol):
    def best_split(self, weights: Weights) -> Split:
        """Of those that tie, the first column's lowest."""

    def sums(self, weights: Weights, column: int, start: int, stop: int) -> Sums:
        """Of a range of a column's sorted rows, under the weights just given to `best_split`."""


class StumpSearch:
    def __init__(self, candidates: Candidates, scan: Scan, loops: RowLoops) -> None:
        self.candidates, self.loops, self._scan = candidates, loops, scan

    def best(self, weights: Weights) -> Hypothesis:
        split = self._scan.best_split(weights)
        return self._settle(split, weights, partial(self._scan.sums, weights))

    def settle(self, split: Split, weights: Weights) -> tuple[Stump, float]:
        """The best stump with this split, and its error, for a reader who compares them."""
        order = self.candidates.order
        h = self._settle(split, weights, lambda c, a, b: sums_of(weights, order[c, a:b]))
        assert isinstance(h.learner, Stump)
        return h.learner, weights.error_of(h)

    def best_of_each_column(self, weights: Weights) -> list[Split]:
        return best_of_each_column(self.candidates, weights)

    def _settle(
        self, split: Split, weights: Weights, sums: Callable[[int, int, int], Sums]
    ) -> Hypothesis:
        """Missing cells join the side that errs less, or in a tie the heavier side."""
        candidates, slack = self.candidates, slack_of(weights)
        column, rows = split.column or 0, candidates.rows
        everything, above = sums(column, 0, rows), sums(column, split.start, split.stop)
        present = int(candidates.present[column]) if candidates.compares(split) else rows
        missing = sums(column, present, rows)

        # A gap is the edge of voting +1 above: without the missing cells there, and with them.
        gap_without = 2 * above.signed - everything.signed
        gap_with = gap_without + 2 * missing.signed
        gain = int(np.abs(gap_with).sum()) - int(np.abs(gap_without).sum())
        heavier = 2 * above.mass + missing.mass - everything.mass >= -slack // 2
        missing_above = gain > 0 if abs(gain) > slack else heavier

        gap = gap_with if missing_above else gap_without
        votes = np.where(gap >= -slack // 2 if len(gap) > 1 else gap >= 0, 1, -1)
        stump = Stump(candidates.question(split, missing_above), tuple(votes.tolist()))
        wrong_ticks = (everything.mass - int(votes @ gap)) // 2
        return Hypothesis(stump, stump.predict(candidates.columns), wrong_ticks)


# The stump of least squared error, from every midpoint. It comes as a tree of one question.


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
                question = candidates.question(split, bool(missing_above[choice]))
                tree = Tree((question, None, None), means, sums[:, -1])
                return tree, means[:, 0].take(question.above(candidates.columns))
        mean = targets.values(total[None])
        return Tree((None,), mean, total[-1:]), np.full(candidates.rows, mean[0, 0])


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
