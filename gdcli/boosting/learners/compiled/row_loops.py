"""The compiled twins of `PlainLoops`."""

import numpy as np

from gdcli.boosting.learners.compiled.compiling import Array, kernel
from gdcli.boosting.learners.compiled.threads import ThreadPool
from gdcli.boosting.learners.stump import TIE
from gdcli.boosting.weights.distribution import Weights
from gdcli.boosting.weights.scores import Scores
from gdcli.boosting.weights.signs import Signs
from gdcli.data.columns import Mask


class CompiledLoops:
    def __init__(self, pool: ThreadPool) -> None:
        self._pool = pool

    def multiply_wrong(self, weights: Weights, votes: Signs, factor: float) -> int:
        def work(_: int, rows: slice) -> int:
            values, signed = weights.values[rows].ravel(), weights.signed[rows].ravel()
            signs = weights.signs[rows].ravel()
            return _multiply_wrong(values, signed, signs, votes[rows].ravel(), factor)

        return sum(self._pool.share(len(votes), work))

    def add_votes(self, scores: Scores, votes: Signs, alpha: float) -> Mask:
        misjudged, rounding = np.empty(len(votes), bool), TIE * scores.total_alpha

        def work(_: int, rows: slice) -> None:
            _add_votes(scores.values[rows].ravel(), votes[rows].ravel(), alpha)
            _judge(scores.values[rows], scores.labels[rows], rounding, misjudged[rows])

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
def _add_votes(scores: Array, votes: Array, alpha: float) -> None:
    for place in range(len(scores)):
        scores[place] += alpha * votes[place]


@kernel
def _judge(scores: Array, labels: Array, rounding: float, misjudged: Array) -> None:
    """Whether `winners` would differ from the label."""
    flat, votes = scores.ravel(), scores.shape[1]
    if votes == 1:
        for row in range(len(flat)):
            misjudged[row] = (flat[row] >= -rounding) != (labels[row] == 1)
        return
    for row in range(len(scores)):
        top, winner = -np.inf, 0
        for vote in range(votes):
            top = max(top, scores[row, vote])
        while scores[row, winner] < top - rounding:
            winner += 1
        misjudged[row] = winner != labels[row]
