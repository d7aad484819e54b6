"""The compiled twins of `RowLoops`. Threads share the rows."""

import numpy as np

from gdcli.data.columns import Mask
from gdcli.parallel import ThreadPool
from gdcli.trees.compiled.compiling import Array, kernel
from gdcli.trees.tree import TIE, Signs
from gdcli.trees.votes import RowLoops, RowScores, RowWeights


class CompiledLoops(RowLoops):
    def __init__(self, pool: ThreadPool) -> None:
        self._pool = pool

    def multiply_wrong(self, weights: RowWeights, votes: Signs, factor: float) -> int:
        def work(_: int, rows: slice) -> int:
            values, signed = weights.values[rows].ravel(), weights.signed[rows].ravel()
            signs = weights.signs[rows].ravel()
            return _multiply_wrong(values, signed, signs, votes[rows].ravel(), factor)

        return sum(self._pool.share(len(votes), work))

    def add_votes(self, scores: RowScores, votes: Signs, alpha: float) -> Mask:
        misjudged, rounding = np.empty(len(votes), bool), TIE * scores.total_alpha

        def work(_: int, rows: slice) -> None:
            values, labels = scores.values[rows], scores.labels[rows]
            _add_and_judge(values, votes[rows], alpha, labels, rounding, misjudged[rows])

        self._pool.share(len(votes), work)
        return misjudged


@kernel
def _multiply_wrong(values: Array, signed: Array, signs: Array, votes: Array, factor: float) -> int:
    total = 0
    for place in range(len(values)):
        value = values[place] * (factor if votes[place] != signs[place] else 1.0)
        ticks = np.int64(np.rint(value))
        values[place], signed[place] = value, ticks if signs[place] > 0 else -ticks
        total += ticks  # type: ignore[assignment]
    return total


@kernel
def _add_and_judge(
    scores: Array, votes: Array, alpha: float, labels: Array, rounding: float, misjudged: Array
) -> None:
    """Add alpha × votes, and in the same pass note where `winners` would differ from the label."""
    flat_scores, flat_votes, width = scores.ravel(), votes.ravel(), scores.shape[1]
    if width == 1:
        for row in range(len(flat_scores)):
            score = flat_scores[row] = flat_scores[row] + alpha * flat_votes[row]
            misjudged[row] = (score >= -rounding) != (labels[row] == 1)
        return
    for place in range(len(flat_scores)):
        flat_scores[place] += alpha * flat_votes[place]
    for row in range(len(scores)):
        top, winner = -np.inf, 0
        for vote in range(width):
            top = max(top, scores[row, vote])
        while scores[row, winner] < top - rounding:
            winner += 1
        misjudged[row] = winner != labels[row]
