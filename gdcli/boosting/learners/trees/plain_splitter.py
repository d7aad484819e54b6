"""Find each node's splits with NumPy. This is the reference for the compiled splitter."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gdcli.boosting.learners.trees.binned_table import BinnedTable
from gdcli.boosting.learners.trees.criterion import NO_GAIN, Targets, first_best, gains, placements
from gdcli.boosting.learners.trees.grower import Level, Offers
from gdcli.boosting.weights.ticks import Ticks
from gdcli.data.columns import Floats, Integers

_CELLS_AT_ONCE = 1_000_000  # bounds the memory for a long or a wide table


class PlainSplitter:
    def __init__(self, table: BinnedTable, least: int) -> None:
        self._table, self._least = table, least
        self._bins = int(table.missing_code.max()) + 1

    def start(self, targets: Targets) -> None:
        self._targets, self._rows = targets, np.arange(self._table.rows)

    def offers(self, level: Level) -> Offers:
        found = []
        for (start, stop), columns in zip(level.ranges, level.columns, strict=True):
            rows = self._rows[start:stop]
            lines = self._targets.lines(rows)
            size = max(1, _CELLS_AT_ONCE // (lines.size + self._bins * lines.shape[1]))
            for first in range(0, len(columns), size):
                some = columns[first : first + size]
                found.append(self._best(self._histogram(rows, lines, some), some))
        return Offers(
            *(
                np.concatenate(arrays).reshape(*level.columns.shape, *arrays[0].shape[1:])
                for arrays in zip(*found, strict=True)
            )
        )

    def partition(self, nodes: Integers, ranges: Integers, splits: Integers) -> None:
        table = self._table
        for (start, stop), (column, code, _, missing_above) in zip(ranges, splits, strict=True):
            rows = self._rows[start:stop]
            codes = table.codes[column, rows]
            above = codes == code if table.is_text[column] else codes > code
            above[codes == table.missing_code[column]] = missing_above
            rows[:] = np.append(rows[~above], rows[above])

    def spread(self, ranges: Integers, values: NDArray[Any]) -> NDArray[Any]:
        outputs = np.empty((self._table.rows, values.shape[1]), values.dtype)
        for (start, stop), value in zip(ranges, values, strict=True):
            outputs[self._rows[start:stop]] = value
        return outputs

    def _histogram(self, rows: Integers, lines: Ticks, columns: Integers) -> Ticks:
        """[column, bin, line]."""
        bins = self._table.codes[columns[:, None], rows] + self._bins * np.c_[: len(columns)]
        histogram = np.zeros((lines.shape[1], len(columns) * self._bins), np.int64)
        for sums, amounts in zip(histogram, lines.T, strict=True):
            np.add.at(sums, bins.ravel(), np.tile(amounts, len(columns)))
        return histogram.T.reshape(len(columns), self._bins, -1)

    def _best(self, histogram: Ticks, columns: Integers) -> tuple[Floats, Integers, Ticks]:
        """Each column's gain, split and sides."""
        table, each, codes = self._table, np.arange(len(columns)), np.arange(self._bins)
        missing_code, total = table.missing_code[columns], histogram[0].sum(axis=0)
        missing, has_rows = histogram[each, missing_code], histogram[..., -1] > 0

        # A split is named by a bin with rows, and has other present cells on its other side.
        later = total - missing[:, None] - histogram.cumsum(axis=1)
        sides = np.where(table.is_text[columns, None, None], histogram, later)
        counts, present = sides[..., -1], total[-1] - missing[:, -1:]
        compares = has_rows & (codes < table.offered[columns, None])
        compares &= (counts > 0) & (counts < present)

        above = np.zeros((*has_rows.shape, 2, len(total)), np.int64)
        missing_above = np.ones((*has_rows.shape, 2), bool)
        above[compares], missing_above[compares] = placements(
            sides[compares], missing[np.nonzero(compares)[0]], total
        )
        above[each, missing_code, 0] = missing  # the split "is missing" comes last
        gain, is_split = np.full(missing_above.shape, NO_GAIN), above[..., -1] > 0
        gain[is_split] = gains(above[is_split], total, self._least)

        best = each, *np.divmod(first_best(gain.reshape(len(columns), -1)), 2)
        next_code = (has_rows & (codes > best[1][:, None])).argmax(axis=1)
        splits = np.column_stack([columns, best[1], next_code, missing_above[best]])
        return gain.max(axis=(1, 2)), splits, np.stack([total - above[best], above[best]], axis=1)
