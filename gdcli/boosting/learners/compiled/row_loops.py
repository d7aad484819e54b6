"""The compiled twins of `PlainLoops`."""

import numpy as np

from gdcli.boosting.learners.compiled.compiling import Array, kernel
from gdcli.boosting.learners.compiled.threads import ThreadPool
from gdcli.boosting.learners.stump import TIE
from gdcli.boosting.weights.distribution import Weights
from gdcli.boosting.weights.scores import Scores
from gdcli.boosting.weights.signs import Signs


class CompiledLoops:
    def __init__(self, pool: ThreadPool) -> None:
        self._pool = pool

    def multiply_wrong(self, weights: Weights, votes: Signs, factor: float) -> int:
        def work(_: int, rows: slice) -> int:
            values, signed = weights.values[rows].ravel(), weights.signed[rows].ravel()
            signs = weights.signs[rows].ravel()
            return _multiply_wrong(values, signed, signs, votes[rows].ravel(), factor)

        return sum(self._pool.share(len(votes), work))

    def add_votes(self, scores: Scores, votes: Signs, alpha: float) -> int:
        def work(_: int, rows: slice) -> int:
            labels, ticks = scores.labels[rows], scores.row_ticks[rows]
            rounding = TIE * scores.total_alpha
            return _add_votes(scores.values[rows], votes[rows], alpha, labels, ticks, rounding)

        return sum(self._pool.share(len(votes), work))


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
def _add_votes(
    scores: Array, votes: Array, alpha: float, labels: Array, row_ticks: Array, rounding: float
) -> int:
    flat_scores, flat_votes, misjudged = scores.ravel(), votes.ravel(), 0
    if scores.shape[1] == 1:
        for row in range(len(scores)):
            flat_scores[row] += alpha * flat_votes[row]
            misjudged += row_ticks[row] * ((flat_scores[row] >= -rounding) != (labels[row] == 1))
        return misjudged
    for place in range(len(flat_scores)):
        flat_scores[place] += alpha * flat_votes[place]
    for row in range(len(scores)):
        top, winner = -np.inf, 0
        for vote in range(scores.shape[1]):
            top = max(top, scores[row, vote])
        while scores[row, winner] < top - rounding:
            winner += 1
        misjudged += row_ticks[row] * (winner != labels[row])
    return misjudged
