"""The compiled twins of `TreeSum.add` and `TreeSum.points`. They add in the same order."""

import numpy as np

from gdcli.trees.compiled.compiling import Array, helper, kernel, u64

_ROWS_ABREAST = 64  # no row waits for another, so the processor overlaps their steps

# For each node: its column's place, the least and greatest cell above, whether a gap is, its child.
Nodes = tuple[Array, Array, Array, Array, Array]


@helper
def _is_above(cell: float, low: float, high: float, missing_above: bool) -> bool:
    """It takes no arrays, since counting the references to them would cost ten times the work."""
    return missing_above if np.isnan(cell) else (low <= cell) & (cell <= high)


@kernel
def add_scores(
    cells: Array, roots: Array, depths: Array, nodes: Nodes, gains: Array, scores: Array
) -> None:
    place, low, high, missing_above, below = nodes
    reached = np.empty(_ROWS_ABREAST, np.uint64)
    for first in range(0, len(cells), _ROWS_ABREAST):
        block, sums = cells[first : first + _ROWS_ABREAST], scores[first : first + _ROWS_ABREAST]
        for tree in range(len(roots)):
            for row in range(len(block)):
                reached[row] = roots[tree]
            for _ in range(depths[tree]):
                for row in range(len(block)):
                    node = reached[row]
                    cell = block[row, u64(place[node])]
                    above = _is_above(cell, low[node], high[node], missing_above[node])
                    reached[row] = below[node] + above
            for vote in range(gains.shape[1]):
                for row in range(len(block)):
                    sums[row, vote] += gains[reached[row], vote]


@kernel
def add_points(
    cells: Array,
    roots: Array,
    depths: Array,
    nodes: Nodes,
    means: Array,
    votes: Array,
    points: Array,
) -> None:
    place, low, high, missing_above, below = nodes
    sums = np.empty((len(points), _ROWS_ABREAST, votes.shape[1]))
    reached = np.empty((len(roots), _ROWS_ABREAST), np.uint64)
    for first in range(0, len(cells), _ROWS_ABREAST):
        block, chosen = cells[first : first + _ROWS_ABREAST], votes[first : first + _ROWS_ABREAST]
        for level in range(depths.max()):
            sums.fill(0)
            for tree in range(len(roots)):
                for row in range(len(block) if level < depths[tree] else 0):
                    node = reached[tree, row] if level else u64(roots[tree])
                    earner = u64(place[node])
                    above = _is_above(
                        block[row, earner], low[node], high[node], missing_above[node]
                    )
                    child = reached[tree, row] = u64(below[node] + above)
                    for choice in range(votes.shape[1]):
                        vote = u64(chosen[row, choice])
                        sums[earner, row, choice] += means[child, vote] - means[node, vote]
            for column in range(len(points)):
                for row in range(len(block)):
                    for choice in range(votes.shape[1]):
                        points[column, first + row, choice] += sums[column, row, choice]
