"""AdaBoost's stump of least weighted error, found by trying every split.

A stump's edge is the weight that it gets right, less the weight that it gets wrong: 1 - 2ε. As the
article notes, the other polarity has the error 1 - ε, and so the opposite edge. The stump of least
error is therefore at the split whose edge is largest in size. Edges are counted in whole ticks.

This is the reference for `compiled/stumps.py`, which finds the same split sooner.
"""

from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from gdcli.data.columns import Floats, Integers, Mask
from gdcli.parallel import computed_once
from gdcli.trees.candidates import Candidates, Split, SplitRanges, first_best
from gdcli.trees.ticks import Ticks, to_ticks
from gdcli.trees.tree import TIE, Signs, Stump, Tree

Places = tuple[int, int, int, int]  # in a column's sorted order


class RowWeights(Protocol):
    """Each array is indexed [row, vote]."""

    signs: Signs  # y
    values: Floats
    signed: Ticks  # y × values
    total: int  # of the values, in ticks


class RowScores(Protocol):
    values: Floats
    labels: Integers
    total_alpha: float

    def misjudged(self) -> Mask: ...


class Hypothesis(NamedTuple):
    """A weak learner h, and what it says of the training rows."""

    learner: Stump | Tree
    votes: Signs  # h(x)
    wrong_ticks: int  # the weight of the wrong votes


class RowLoops:
    """A round's passes over every row, in NumPy. `compiled/stumps.py` has quicker twins."""

    def count_ticks(self, weights: RowWeights) -> int:
        """Work out `signed` from `values`, and return all its ticks."""
        return self.multiply_wrong(weights, weights.signs, 1.0)

    def multiply_wrong(self, weights: RowWeights, votes: Signs, factor: float) -> int:
        """Multiply `values` where the votes are wrong, renew `signed`, and return all its ticks."""
        weights.values *= np.array([1.0, factor]).take(votes != weights.signs)
        ticks = to_ticks(weights.values)
        np.multiply(ticks, weights.signs, out=weights.signed)
        return int(ticks.sum())

    def add_votes(self, scores: RowScores, votes: Signs, alpha: float) -> Mask:
        """Add alpha × votes to `values`, and return the rows that are now misjudged."""
        scores.values += alpha * votes
        return scores.misjudged()


class StumpSearch:
    def __init__(self, candidates: Candidates, votes: int) -> None:
        self.candidates, self.loops, self._votes = candidates, RowLoops(), votes

    def best(self, weights: RowWeights) -> Hypothesis:
        """Of the splits that tie, the first column's lowest."""
        total = weights.signed.sum(axis=0)
        needed = partial(self._edge_needed, weights=weights, total=total)
        split = first_best(self._groups, partial(_edges, weights, total), needed)
        return self.settle(split or self.candidates.constant, weights)

    def best_of_each_column(self, weights: RowWeights) -> list[Split]:
        edges, slack = partial(_edges, weights, weights.signed.sum(axis=0)), slack_of(weights)
        columns = range(len(self.candidates.columns))
        groups = (SplitRanges(self.candidates, columns[at : at + 1]) for at in columns)
        found = (first_best([group], edges, lambda best: best - slack) for group in groups)
        return [split for split in found if split]

    def settle(self, split: Split, weights: RowWeights) -> Hypothesis:
        """The best stump with this split."""
        order = self.candidates.order[split.column or 0]
        ticks = weights.signed.take(order, axis=0)
        running = np.zeros((len(order) + 1, self._votes + 1), np.int64)
        running[1:, :-1], running[1:, -1] = ticks, np.abs(ticks).sum(axis=1)
        return self._stump(split, weights, running.cumsum(axis=0).take(self._places(split), axis=0))

    @computed_once
    def _groups(self) -> list[SplitRanges]:
        return SplitRanges.of_all_columns(self.candidates, self._votes)

    def _edge_needed(self, best: int, weights: RowWeights, total: Ticks) -> int:
        """To tie with the best split, or with the constant stump if that is better."""
        constant = sum(map(abs, total.tolist())) if self.candidates.has_constant else 0
        return max(max(int(best), constant) - slack_of(weights), 0)

    def _places(self, split: Split) -> Places:
        """Where the rows above start and stop, and where those of missing cells do."""
        table = self.candidates
        return split.start, split.stop, table.first_missing(split), table.rows

    def _stump(self, split: Split, weights: RowWeights, before: Ticks) -> Hypothesis:
        """`before` sums the rows before each of the `_places`: w·y for each vote, and then all w.

        Missing cells join the side that errs less, or in a tie the heavier side.
        """
        start, stop, present, everything = before
        # How far the rows above lead the others: without the missing cells, and with them.
        lead = 2 * (stop - start) - everything
        *without, mass_without = lead.tolist()
        *together, mass_together = (lead + 2 * (everything - present)).tolist()
        gain, slack = sum(map(abs, together)) - sum(map(abs, without)), slack_of(weights)
        is_heavier = (mass_without + mass_together) // 2 >= -slack // 2
        missing_above = gain > 0 if abs(gain) > slack else is_heavier

        leads, least = together if missing_above else without, -slack // 2 * (self._votes > 1)
        votes = tuple(1 if lead >= least else -1 for lead in leads)
        stump = Stump(self.candidates.question(split, missing_above), votes)
        edge = sum(vote * lead for vote, lead in zip(votes, leads, strict=True))
        return Hypothesis(
            stump, stump.predict(self.candidates.columns), (weights.total - edge) // 2
        )


def slack_of(weights: RowWeights) -> int:
    """Edges this close are tied."""
    return int(2 * TIE * weights.total)


def _edges(weights: RowWeights, total: Ticks, group: SplitRanges) -> Ticks:
    """Of each split with its best votes, and with the missing cells on their better side."""
    above, missing = group.sums(weights.signed)
    gap = total - 2 * above
    edges: Ticks = np.abs(gap).sum(axis=1)
    return edges if missing is None else np.maximum(edges, np.abs(gap - 2 * missing).sum(axis=1))
