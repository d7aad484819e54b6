"""Grow a tree from each row's slope g and curvature h. A leaf holds Newton's step, -Σg / (Σh + l2).

Each node takes its best split (see `splits.py`), until the depth is reached. A stump does the same
with every midpoint of the sorted columns, in place of their bins.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from random import Random
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from gdcli.data.columns import Column, Floats, Integers, Mask
from gdcli.parallel import ThreadPool, computed_once
from gdcli.trees import splits
from gdcli.trees.bins import bin_table
from gdcli.trees.candidates import Candidates, Grid, Split, SplitRanges, first_best
from gdcli.trees.splits import COLUMN, FIELDS, MISSING_ABOVE, ROOT, START, STOP, Growth, Rules
from gdcli.trees.stumps import Hypothesis, RowLoops, RowWeights
from gdcli.trees.ticks import FULL_SCALE, Ticks, times_power_of_two
from gdcli.trees.tree import LEAF, TIE, Question, Signs, Tree

CELLS_PER_THREAD = 200_000  # fewer do not pay for waking a thread
_PAIRS_PER_THREAD = 50_000
_CELLS_OF_A_BRANCH = 1_000_000  # a smaller node is not worth dividing in Python
_PAIR_BITS = 62  # which H and the count of rows share
_MOST_MASS_BITS = 51  # so that H is exact as a float
_LARGEST_POWER = 900  # of two, that a kernel may multiply by
_OVERWHELMING_L2 = 1e90  # in ticks. More would change no tree, and would overflow a merit
# A leaf needs one row for each 20 in the table, up to 5.
_LARGEST_LEAF_MINIMUM = 5
_TABLE_ROWS_PER_LEAF_ROW = 20


@dataclass(frozen=True, eq=False)
class Shape:
    """The trees that are wanted."""

    votes: int = 1  # values in a leaf
    depth: int = 1
    seed: int | None = None  # with one, a node of a tree tries one random threshold in each column
    weights: Floats | None = None  # of the rows
    l2: float = 0.0
    most_step: float = math.inf  # no leaf's value is larger in size
    is_binned: bool = False  # even as a stump, which then tries fewer thresholds
    is_forest: bool = False  # its trees go on until they tell every row apart

    @property
    def is_exact(self) -> bool:
        return self.depth == 1 and not self.is_binned

    def least_rows(self, rows: int) -> int:
        """In a leaf. A stump, or a table small enough to check by hand, may have leaves of one."""
        least = min(_LARGEST_LEAF_MINIMUM, rows // _TABLE_ROWS_PER_LEAF_ROW)
        return max(least, 1) if self.depth > 1 and not self.is_forest else 1

    def most_questions(self, rows: int) -> int:
        """Roughly, in one tree."""
        return min((1 << self.depth) - 1, rows // (2 * self.least_rows(rows)))


class Trial(NamedTuple):
    """A split that a node could have made. Its weighted sums are [below or above, vote]."""

    question: Question
    slopes: Floats
    curvatures: Floats


@dataclass(eq=False)
class SlopeSearch(ABC):
    """What trees and stumps share: the rows as pairs of ticks, and the steps that those give."""

    columns: Sequence[Column]
    grid: Grid
    shape: Shape
    pool: ThreadPool
    loops: ModuleType  # `splits`, or its compiled twin

    def __post_init__(self) -> None:
        rows, shape = len(self.columns[0]), self.shape
        self._least, self._row_bits = shape.least_rows(rows), rows.bit_length()
        self._random = None if shape.seed is None else Random(shape.seed)
        self._pairs = np.empty((shape.votes, rows, 2), np.int64)
        self._mass_bits = min(_PAIR_BITS - self._row_bits, _MOST_MASS_BITS)
        self._pair_pool = self.pool.at_most(rows * shape.votes // _PAIRS_PER_THREAD)
        self._weights, self._weight_power = None, 0
        if shape.weights is not None:
            # Rounded here, a weight is the same in G as in H, so equal slopes give an exact mean.
            power = -_exponent(shape.weights.max())
            power -= _exponent(times_power_of_two(shape.weights, power).sum() * shape.votes)
            ticks = np.rint(times_power_of_two(shape.weights, power + self._mass_bits - 1))
            self._weights = times_power_of_two(np.maximum(ticks, 1), 1 - self._mass_bits)[:, None]
            self._weight_power = power

    @abstractmethod
    def best(self, slopes: Floats, curvatures: Floats | None = None) -> Tree:
        """Both are [row, vote], and None is curvatures of 1. One leaf means no split helps."""

    @abstractmethod
    def add(self, scores: Floats, rate: float) -> None:
        """Add rate × the latest tree's values to the training rows' scores."""

    def trials(
        self, tree: Tree, slopes: Floats, curvatures: Floats | None = None
    ) -> dict[int, list[Trial]]:
        """Every split of each inner node, for a table that is small enough to check by hand."""
        weights = np.ones(len(slopes)) if self.shape.weights is None else self.shape.weights
        figures = np.array([slopes, np.ones_like(slopes) if curvatures is None else curvatures])
        figures *= weights[:, None]
        candidates = Candidates(self.columns, self.grid, self.pool)
        reached, found = [np.ones(len(slopes), bool)], {}
        for node, question in enumerate(tree.nodes):
            if question:
                rows, above = reached[node], question.above(self.columns)
                found[node] = list(self._trials(candidates, rows, figures))
                reached += [rows & ~above, rows & above]
        return found

    def _trials(self, candidates: Candidates, rows: Mask, figures: Floats) -> Iterator[Trial]:
        """Of a column's splits that divide the rows alike, only the first."""
        if candidates.has_constant:  # no grid, so thresholds lie midway between these rows' values
            some = [column.take(rows) for column in self.columns]
            candidates = Candidates(some, None, self.pool)
        for column in range(len(self.columns)):
            distinct: dict[frozenset[bytes], Trial] = {}
            for split in candidates.splits(column):
                options = []
                for missing_above in (True, False):
                    question = candidates.question(split, missing_above)
                    sides = rows & (question.above(self.columns) == [[False], [True]])
                    if sides.sum(axis=1).min() >= self._least:
                        options.append((Trial(question, *(sides @ figures)), sides))
                if options:
                    trial, sides = max(options, key=lambda option: self._rank(option[0]))
                    distinct.setdefault(frozenset(map(bytes, sides)), trial)
            yield from distinct.values()

    @np.errstate(all="ignore")  # squares of huge targets, which are only shown
    def _rank(self, trial: Trial) -> tuple[float, float]:
        """Missing cells take the side with more merit, or in a tie the heavier one."""
        merit = (trial.slopes**2 / (trial.curvatures + self.shape.l2)).sum()
        return merit, trial.curvatures[int(trial.question.missing_above)].sum()

    def _load(self, slopes: Floats, curvatures: Floats | None) -> Ticks:
        """Round the rows to ticks, as finely as their sums allow. Returns those sums."""
        if curvatures is None:
            curvatures = self._ones
        if self._weights is not None:
            slopes, curvatures = slopes * self._weights, curvatures * self._weights
        size, mass = float(np.abs(slopes).sum()), float(curvatures.sum())
        powers = FULL_SCALE - _exponent(size), self._mass_bits - _exponent(mass)
        l2 = self.shape.l2 * 2.0 ** min(powers[1] + self._weight_power, _LARGEST_POWER)
        rounding = TIE * size / mass if mass else 0.0
        self._set_rules(min(l2, _OVERWHELMING_L2), powers[1] - powers[0], rounding)
        if max(powers) > _LARGEST_POWER:
            slopes, curvatures = map(times_power_of_two, (slopes, curvatures), powers)
            powers = 0, 0
        return self._to_pairs(slopes, curvatures, (-(2.0 ** powers[0]), 2.0 ** powers[1]))

    def _set_rules(self, l2: float, unit: int, rounding: float, only_votes: bool = False) -> None:
        seed = self._random.getrandbits(31) if self._random else splits.NO_SEED
        self._rules = Rules(
            depth=self.shape.depth,
            least=self._least,
            row_bits=self._row_bits,
            most_step=float(self.shape.most_step),
            seed=seed,
            l2=l2,
            unit=unit,
            rounding=rounding,
            only_votes=only_votes,
        )

    @computed_once
    def _ones(self) -> Floats:
        return np.ones(self._pairs.shape[1::-1])

    def _to_pairs(self, slopes: Floats, curvatures: Floats, scales: tuple[float, float]) -> Ticks:
        def work(_: int, rows: slice) -> Any:
            figures = slopes[rows], curvatures[rows]
            return self.loops.to_pairs(figures, scales, self._row_bits, self._pairs, rows.start)

        total: Ticks = reduce(np.add, self._pair_pool.share(len(slopes), work))
        return total


class Grower(SlopeSearch):
    def __post_init__(self) -> None:
        super().__post_init__()
        columns, shape = self.columns, self.shape
        self._bins, self._split_of = bin_table(columns, self.grid, self.pool)
        self._every_row = np.arange(len(columns[0]), dtype=np.uint32)
        nodes = np.zeros((2 << shape.depth, len(FIELDS)), np.int64)
        sums = np.empty((len(nodes), shape.votes, 2), np.int64)
        rows, spare = np.empty((2, len(columns[0])), np.uint32)
        self._growth = Growth(self._pairs, rows, spare, nodes, sums)
        self._histograms = np.empty((shape.depth, shape.votes, 2, self._bins.starts[-1]), np.int64)

    def best(self, slopes: Floats, curvatures: Floats | None = None) -> Tree:
        self._grow(self._load(slopes, curvatures))
        return self._finish(float)

    def best_votes(self, weights: Floats, y: Signs, ticks: int) -> tuple[Tree, Signs]:
        """AdaBoost's tree, and its votes on the training rows. The weights sum to `ticks`."""
        scale = 2.0 ** (self._mass_bits - ticks.bit_length())
        self._set_rules(l2=0.0, unit=0, rounding=0.0, only_votes=True)
        self._grow(self._to_pairs(weights * y, weights, (scale, scale)))
        tree, votes = self._finish(np.int8), np.zeros(y.shape, y.dtype)
        self.loops.add_leaves(self._growth.rows, self._nodes, tree.values, votes)
        return tree, votes

    def add(self, scores: Floats, rate: float) -> None:
        self.loops.add_leaves(self._growth.rows, self._nodes, rate * self._tree.values, scores)

    def _grow(self, total: Ticks) -> None:
        """Threads share the rows of a large node, and then take whole branches in turn."""
        bins, growth, rules, loops = self._bins, self._growth, self._rules, self.loops
        growth.rows[:], growth.sums[ROOT] = self._every_row, total
        growth.nodes[ROOT, STOP], growth.nodes[ROOT, COLUMN] = len(growth.rows), LEAF
        if self.pool.size == 1 and loops is not splits:
            loops.grow_branch(bins, growth, rules, ROOT, self._histograms)
            return
        pool = self._pool_for(len(growth.rows))
        counted = pool.share(len(growth.rows), lambda _, part: self._count(growth.rows[part]))
        waiting, branches = [(ROOT, reduce(np.add, counted))], []
        while waiting:
            node, histogram = waiting.pop()
            if self._is_branch(node):
                branches.append((self._size(node), node, histogram))
            elif splits.may_split(growth, rules, node) and loops.split_node(
                bins, growth, rules, node, histogram
            ):
                waiting += self._divide(node, histogram)

        def grow(branch: tuple[int, int, Ticks]) -> None:
            _, top, counted = branch
            histograms = np.empty_like(self._histograms)
            histograms[0] = counted
            loops.grow_branch(bins, growth, rules, top, histograms)

        self.pool.at_most(len(branches)).map(grow, sorted(branches, reverse=True))  # largest first

    def _is_branch(self, node: int) -> bool:
        """Whether one thread grows all that is under it, in one compiled call."""
        size, threads = self._size(node), self.pool.size
        is_small = node >= threads and size * len(self.columns) < _CELLS_OF_A_BRANCH
        return self.loops is not splits and (is_small or size <= len(self._every_row) // threads)

    def _pool_for(self, rows: int) -> ThreadPool:
        return self.pool.at_most(rows * len(self.columns) * self.shape.votes // CELLS_PER_THREAD)

    def _size(self, node: int) -> int:
        return int(self._growth.nodes[node, STOP] - self._growth.nodes[node, START])

    def _count(self, rows: Integers) -> Ticks:
        histogram: Ticks = np.empty_like(self._histograms[0])
        self.loops.count_bins(self._bins, self._pairs, rows, histogram)
        return histogram

    def _divide(self, node: int, histogram: Ticks) -> list[tuple[int, Ticks]]:
        """Part a node's rows. Its histogram less the smaller child's is the larger child's."""
        growth, size, start = self._growth, self._size(node), int(self._growth.nodes[node, START])
        smaller = min(2 * node, 2 * node + 1, key=self._size)
        is_last = smaller >> self.shape.depth

        def work(_: int, part: slice) -> Any:
            first, stop = start + part.start, start + part.stop
            middle = self.loops.partition(self._bins, growth, node, first, stop)
            sides = growth.rows[first:middle], growth.rows[middle:stop]
            return *sides, 0 if is_last else self._count(sides[smaller % 2])

        pool = self._pool_for(size)
        below, above, counted = zip(*pool.share(size, work), strict=True)
        if pool.size > 1:
            growth.rows[start : start + size] = np.concatenate(below + above)
        part = reduce(np.add, counted)
        return [] if is_last else [(smaller ^ 1, histogram - part), (smaller, part)]

    def _finish(self, kind_of_value: type) -> Tree:
        self._nodes, values, sizes = self.loops.finish(self._growth, self._rules)
        nodes, values = self._nodes, values.astype(kind_of_value, copy=False)
        asked = list(map(self._split_of, *nodes[:, COLUMN:MISSING_ABOVE].T.tolist()))
        self._tree = Tree(
            nodes[:, COLUMN].copy(), asked, nodes[:, MISSING_ABOVE] > 0, values, sizes
        )
        return self._tree


class TreeSearch(NamedTuple):
    """AdaBoost's, where a stump is not enough."""

    grower: Grower
    loops: RowLoops

    def best(self, weights: RowWeights) -> Hypothesis:
        tree, votes = self.grower.best_votes(weights.values, weights.signs, weights.total)
        edge = int(np.vdot(weights.signed, votes))
        return Hypothesis(tree, votes, (weights.total - edge) // 2)


class SlopeStumps(SlopeSearch):
    """Each stump comes as a tree of one question."""

    @computed_once
    def candidates(self) -> Candidates:
        return Candidates(self.columns, self.grid, self.pool)

    def best(self, slopes: Floats, curvatures: Floats | None = None) -> Tree:
        total = self._load(slopes, curvatures)
        split = self._scan(total) if self.loops is splits else self._walk(total)
        question, sums = self._settle(split, total) if split else (None, total[None])
        steps = self._steps(sums)
        if not (np.abs(steps[0] - steps[-1]) > self._rules.rounding).any():
            question, sums, steps = None, total[None], self._steps(total[None])
        nodes = (question, None, None) if question else (None,)
        self._tree = Tree.of(nodes, steps, sums[:, 0, 1] & (1 << self._row_bits) - 1)
        return self._tree

    def add(self, scores: Floats, rate: float) -> None:
        above = (self._tree.nodes[0] or Question()).above(self.columns)
        scores += (rate * self._tree.values).take(above, axis=0, mode="clip")

    def _steps(self, sums: Ticks) -> Floats:
        steps: Floats = splits.newton_step(sums[..., 0], sums[..., 1], self._rules)
        return steps

    @computed_once
    def _groups(self) -> list[SplitRanges]:
        return SplitRanges.of_all_columns(self.candidates, 2 * self.shape.votes)

    def _scan(self, total: Ticks) -> Split | None:
        lines = self._pairs.swapaxes(0, 1).reshape(self.candidates.rows, -1)

        def rate(group: SplitRanges) -> Any:
            above, missing = group.sums(lines)
            both = above, np.zeros_like(above) if missing is None else missing
            sides, gaps = (sums.T.reshape(*total.shape, len(above)) for sums in both)
            return splits.merits(sides, gaps, total, self._rules).max(axis=0)

        return first_best(self._groups, rate, splits.tie_with)

    def _walk(self, total: Ticks) -> Split | None:
        """The compiled twin of `_scan`."""
        table = self.candidates

        def walk(column: int, needed: float = math.inf) -> Any:
            order, cuts = table.order[column], table.cut_bits[column]
            sorted_column = order, cuts, table.is_text[column], table.present[column]
            return self.loops.walk_column(sorted_column, self._pairs, total, self._rules, needed)

        peaks = [merit for merit, _ in self.pool.map(walk, range(len(table.order)))]
        needed = splits.tie_with(max(peaks))
        column = next((column for column, peak in enumerate(peaks) if peak >= needed), None)
        return None if column is None else table.split_at(column, walk(column, needed)[1] or None)

    def _settle(self, split: Split, total: Ticks) -> tuple[Question | None, Ticks]:
        """Place the missing cells, and return the question with the sums of its leaves."""
        table, rules, column = self.candidates, self._rules, split.column or 0
        order, present = table.order[column], table.first_missing(split)
        side = splits.total_of(self._pairs.take(order[split.start : split.stop], axis=1))
        missing = splits.total_of(self._pairs.take(order[present:], axis=1))
        merits = splits.merits(side[..., None], missing[..., None], total, rules)[:, 0]
        if merits.max() < splits.tie_with(splits.unsplit_merit(total, rules)):
            return None, total[None]
        is_best = (merits >= splits.tie_with(merits.max())).tolist()
        missing_above = splits.takes_missing(side, missing, total, is_best, rules.row_bits)
        above = side + missing * missing_above
        return table.question(split, missing_above), np.array([total - above, above])


def _exponent(value: float) -> int:
    return math.frexp(value)[1]
