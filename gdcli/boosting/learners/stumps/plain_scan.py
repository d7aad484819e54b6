"""Find the best split by trying every one. This is the reference for the binned scan.

Scans compare edges, in ticks: the weight that a stump gets right, less the weight it gets wrong.
"""

from typing import NamedTuple

import numpy as np

from gdcli.boosting.learners.splits.candidates import Candidates, Split
from gdcli.boosting.learners.stump import TIE
from gdcli.boosting.weights.distribution import Weights
from gdcli.boosting.weights.ticks import Ticks
from gdcli.data.columns import Integers

_CELLS_AT_ONCE = 100_000  # short columns share their array operations, up to what a cache holds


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
        size, count = max(1, _CELLS_AT_ONCE // (candidates.rows * votes)), len(candidates.columns)
        self._groups = [
            _Group(candidates, range(first, min(first + size, count)))
            for first in range(0, count, size)
        ]

    def best_split(self, weights: Weights) -> Split:
        total, slack = weights.signed.sum(axis=0), slack_of(weights)
        leaders = [group.leaders(weights.signed, total, slack) for group in self._groups]
        best = max(int(edges.max(initial=-1)) for _, edges in leaders)
        needed = edge_needed(best, total, slack, self._candidates.has_constant)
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
        group = _Group(candidates, range(column, column + 1))
        places, _ = group.leaders(weights.signed, total, slack_of(weights))
        splits += map(group.split, places[:1])
    return splits


class _Group:
    """Some columns' sorted rows laid end to end, and each split as a range of those."""

    def __init__(self, candidates: Candidates, columns: range) -> None:
        self._first, self._rows = columns.start, candidates.rows
        self._order = candidates.order[columns.start : columns.stop].ravel()
        ranges = [candidates.ranges(column) for column in columns]
        self._counts = [len(starts) for starts, _ in ranges]
        offsets = np.arange(len(columns), dtype=np.int32) * self._rows
        self._starts, self._stops = np.hstack(ranges) + offsets.repeat(self._counts)
        self._gaps = offsets + candidates.present[columns], offsets + self._rows
        self._is_missing_splits = (np.cumsum(self._counts) - 1)[candidates.has_gaps[columns]]

    def split(self, place: int) -> Split:
        column = int(np.searchsorted(np.cumsum(self._counts), place, "right"))
        start, stop = (
            int(ends[place]) - column * self._rows for ends in (self._starts, self._stops)
        )
        return Split(self._first + column, start, stop)

    def leaders(self, signed: Ticks, total: Ticks, slack: int) -> tuple[Integers, Ticks]:
        """The places of the splits that tie for the best edge here, and their edges."""
        edges = self._edges(signed, total)
        places = np.flatnonzero(edges >= edges.max(initial=0) - slack)
        return places, edges[places]

    def _edges(self, signed: Ticks, total: Ticks) -> Ticks:
        """Under the best votes, and with the missing cells on their better side."""
        # The running sum may wrap round past 2^63. Its differences are right all the same.
        running = np.zeros((len(self._order) + 1, len(total)), np.int64)
        np.cumsum(signed.take(self._order, axis=0), axis=0, out=running[1:])

        def between(starts: Integers, stops: Integers) -> Ticks:
            return running.take(stops, axis=0) - running.take(starts, axis=0)

        gap = total - 2 * between(self._starts, self._stops)
        edges: Ticks = np.abs(gap).sum(axis=1)
        if len(self._is_missing_splits):
            missing = between(*self._gaps).repeat(self._counts, axis=0)
            missing[self._is_missing_splits] = 0
            edges = np.maximum(edges, np.abs(gap - 2 * missing).sum(axis=1))
        return edges
