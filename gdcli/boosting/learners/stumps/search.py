"""The stump of least weighted error: a scan finds its split, and its votes are settled here.

`plain_scan.py` is the scan to read first.
"""

from collections.abc import Callable
from functools import partial
from typing import Protocol

import numpy as np

from gdcli.boosting.learners.splits.candidates import Candidates, Split
from gdcli.boosting.learners.stump import Stump
from gdcli.boosting.learners.stumps.plain_scan import Sums, best_of_each_column, slack_of, sums_of
from gdcli.boosting.weights.distribution import Hypothesis, Weights
from gdcli.boosting.weights.loops import RowLoops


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
        stump = candidates.stump(split, tuple(votes.tolist()), missing_above)
        wrong_ticks = (everything.mass - int(votes @ gap)) // 2
        return Hypothesis(stump, stump.predict(candidates.columns), wrong_ticks)
