"""Find the best split by trying every one. This is the reference for the binned scan.

A stump's edge is the weight that it gets right, less the weight that it gets wrong: 1 - 2ε. As the
article notes, the other polarity has the error 1 - ε, and so the opposite edge. The stump of least
error is therefore at the split whose edge is largest in size. Edges are counted in whole
ticks: see `weights/ticks.py`.
"""

from typing import NamedTuple

import numpy as np

from gdcli.boosting.learners.splits.candidates import Candidates, Split
from gdcli.boosting.learners.splits.ranges import SplitRanges
from gdcli.boosting.learners.stump import TIE
from gdcli.boosting.weights.distribution import Weights
from gdcli.boosting.weights.ticks import Ticks
from gdcli.data.columns import Integers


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
