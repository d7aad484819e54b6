"""The plain search for the stump of least error: try every split. It is the reference.

Searches compare edges, in ticks: the weight that a stump gets right, less the weight it gets wrong.
"""

from typing import NamedTuple

import numpy as np

from gdcli.boosting.learners.candidates import Candidates, Split
from gdcli.boosting.learners.stump import TIE, Stump
from gdcli.boosting.weights.ticks import Ticks, Weights, to_ticks

_COARSE = 1e-11  # at a high rate, an error this small may be lost between ticks


class Sums(NamedTuple):
    """Of some rows: weight × y for each vote, and all their weight."""

    signed: Ticks
    mass: int


def edges(side: Ticks, total: Ticks, missing: Ticks) -> Ticks:
    """Each split's edge under its best votes, from the signed sums on one of its sides."""
    gap = total - 2 * side
    edge: Ticks = np.abs(gap).sum(axis=-1)
    return np.maximum(edge, np.abs(gap - 2 * missing).sum(axis=-1)) if missing.any() else edge


class PlainSearch:
    def __init__(self, candidates: Candidates, weights: Weights) -> None:
        self.candidates = candidates
        self.weights = weights

    @property
    def slack(self) -> int:
        """Edges this close are tied."""
        return int(2 * TIE * self.weights.total)

    def best(self) -> tuple[Stump, float]:
        """The stump of least weighted error, and that error."""
        return self.settle(self._best_split())

    def settle(self, split: Split) -> tuple[Stump, float]:
        """Choose a split's votes, and the side for its missing cells."""
        column, rows = split.column or 0, self.candidates.rows
        everything = self._sums(column, 0, rows)
        above = self._sums(column, split.start, split.stop)
        is_rule = split.stop <= self.candidates.present[column] and split.column is not None
        missing = self._sums(
            column, int(self.candidates.present[column]) if is_rule else rows, rows
        )
        gaps = {True: 2 * (above.signed + missing.signed) - everything.signed}
        gaps[False] = 2 * above.signed - everything.signed
        gain = int(np.abs(gaps[True]).sum()) - int(np.abs(gaps[False]).sum())
        heavier = 2 * above.mass + missing.mass - everything.mass >= -self.slack // 2
        missing_above = gain > 0 if abs(gain) > self.slack else heavier
        gap = gaps[missing_above]
        votes = np.where(gap >= -self.slack // 2 if len(gap) > 1 else gap >= 0, 1, -1)
        error = (everything.mass - int(votes @ gap)) / (2 * everything.mass)
        stump = self.candidates.stump(split, tuple(votes.tolist()), missing_above)
        return stump, error if error > _COARSE else self.weights.error_of(stump)

    def best_of_each_column(self) -> list[Split]:
        signed, total = self._signed_ticks()
        found = (self._edges(c, signed, total) for c in range(len(self.candidates.columns)))
        return [self._first(c, e, e.max() - self.slack) for c, e in enumerate(found) if len(e)]

    def _best_split(self) -> Split:
        signed, total = self._signed_ticks()
        columns = range(len(self.candidates.columns))
        peaks = np.array([self._edges(column, signed, total).max(initial=-1) for column in columns])
        needed = self._edge_needed(int(peaks.max()), total)
        if peaks.max() < needed:
            return self.candidates.constant
        column = int(np.argmax(peaks >= needed))
        return self._first(column, self._edges(column, signed, total), needed)

    def _signed_ticks(self) -> tuple[Ticks, Ticks]:
        signed = to_ticks(self.weights.values) * self.weights.signs
        return signed, signed.sum(axis=0)

    def _first(self, column: int, found: Ticks, needed: int) -> Split:
        first, cuts = np.argmax(found >= needed), self.candidates.cuts(column)
        return self.candidates.split_at(column, int(cuts[first]) if first < len(cuts) else None)

    def _edges(self, column: int, signed: Ticks, total: Ticks) -> Ticks:
        """For each cut of a column, and then for "is missing"."""
        candidates = self.candidates
        running = np.zeros((candidates.rows + 1, len(total)), np.int64)
        np.cumsum(signed.take(candidates.order[column], axis=0), axis=0, out=running[1:])
        sides = running.take(candidates.cuts(column), axis=0)
        if candidates.is_text[column]:
            sides = np.diff(sides, axis=0, prepend=0)
        missing = total - running[candidates.present[column]]
        found = edges(sides, total, missing)
        return (
            np.append(found, np.abs(total - 2 * missing).sum())
            if candidates.has_gaps[column]
            else found
        )

    def _edge_needed(self, best: int, total: Ticks) -> int:
        """To tie with the best split, or with the constant stump if that is better."""
        constant = int(np.abs(total).sum()) if self.candidates.has_constant else 0
        return max(max(best, constant) - self.slack, 0)

    def _sums(self, column: int, start: int, stop: int) -> Sums:
        rows = self.candidates.order[column, start:stop]
        ticks = to_ticks(self.weights.values.take(rows, axis=0))
        return Sums((ticks * self.weights.signs.take(rows, axis=0)).sum(axis=0), int(ticks.sum()))
