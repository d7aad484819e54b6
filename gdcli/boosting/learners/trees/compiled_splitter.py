"""The plain splitter's offers, from compiled loops. Threads share the columns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gdcli.boosting.learners.compiled import tree_kernels as kernels
from gdcli.boosting.learners.compiled.threads import ThreadPool
from gdcli.boosting.learners.trees.binned_table import BinnedTable
from gdcli.boosting.learners.trees.criterion import Targets
from gdcli.boosting.learners.trees.grower import Level, Offers
from gdcli.data.columns import Integers

_MOST_KEPT = 8_000_000  # numbers in the histograms of one level


class CompiledSplitter:
    """A node's histogram is its parent's less its sibling's, so only the smaller one is counted.

    That needs the histograms of the level before. They are kept if they fit, and if every node
    uses the same columns.
    """

    def __init__(self, table: BinnedTable, least: int, pool: ThreadPool, draws: bool) -> None:
        self._table, self._least, self._pool, self._draws = table, least, pool, draws
        self._by_row = kernels.transposed(table.codes)
        self._rows, self._spare = np.empty((2, table.rows), np.int32)
        self._layout = table.is_text, table.missing_code, table.offered
        self._bins = int(table.missing_code.max()) + 1

    def start(self, targets: Targets) -> None:
        self._targets = targets
        self._rows[:] = np.arange(len(self._rows), dtype=np.int32)
        self._kept = np.zeros((0, 0, 0, 0), np.int64)
        self._parents: Integers = np.zeros(1, int)

    def offers(self, level: Level) -> Offers:
        (nodes, count), line = level.columns.shape, 2 * self._targets.signed.shape[1] + 1
        offers = Offers(
            np.empty((nodes, count)),
            np.empty((nodes, count, 4), np.int64),
            np.empty((nodes, count, 2, line), np.int64),
        )
        keeps = nodes * count * self._bins * line <= _MOST_KEPT
        keeps &= not (self._draws or level.is_last)
        histograms = np.empty((nodes if keeps else 2, count, self._bins, line), np.int64)
        self._pool.share(
            count,
            lambda _, columns: kernels.find_offers(
                (self._by_row, self._rows, self._targets.signed, self._targets.mass),
                self._layout,
                (level.ranges, level.columns, level.places, self._parents),
                (self._kept, histograms),
                tuple(offers),
                (columns.start, columns.stop, self._least),
            ),
        )
        self._kept = histograms if keeps else histograms[:0]
        return offers

    def partition(self, nodes: Integers, ranges: Integers, splits: Integers) -> None:
        self._parents = nodes
        self._pool.share(
            len(nodes),
            lambda _, some: kernels.partition(
                self._table.codes, self._layout, self._rows, self._spare, ranges[some], splits[some]
            ),
        )

    def spread(self, ranges: Integers, values: NDArray[Any]) -> NDArray[Any]:
        outputs = np.empty((self._table.rows, values.shape[1]), values.dtype)
        kernels.spread(self._rows, ranges, values, outputs)
        return outputs
