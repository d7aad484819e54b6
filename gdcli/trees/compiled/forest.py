"""The compiled twin of `Forest.scores`."""

import numpy as np

from gdcli.trees.compiled.compiling import Array, kernel, u64

_ROWS_ABREAST = 64  # no row waits for another, so the processor overlaps their steps


@kernel
def add_forest(
    cells: Array,
    roots: Array,
    depth: int,
    place: Array,
    low: Array,
    high: Array,
    missing_above: Array,
    below: Array,
    gains: Array,
    scores: Array,
) -> None:
    nodes = np.empty(_ROWS_ABREAST, np.uint64)
    for first in range(0, len(cells), _ROWS_ABREAST):
        block, sums = cells[first : first + _ROWS_ABREAST], scores[first : first + _ROWS_ABREAST]
        for root in roots:
            for row in range(len(block)):
                nodes[row] = root
            for _ in range(depth):
                for row in range(len(block)):
                    node = nodes[row]
                    cell = block[row, u64(place[node])]
                    above = (low[node] <= cell) & (cell <= high[node])
                    if np.isnan(cell):
                        above = missing_above[node]
                    nodes[row] = below[node] + above
            for vote in range(gains.shape[1]):
                for row in range(len(block)):
                    sums[row, vote] += gains[nodes[row], vote]
