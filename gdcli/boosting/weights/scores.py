"""Each training row's score so far, Σ α·h(x), and the error of going by it."""

from collections.abc import Callable

import numpy as np

from gdcli.boosting.dataset import Dataset
from gdcli.boosting.weights.loops import RowLoops
from gdcli.boosting.weights.signs import Signs, class_signs
from gdcli.boosting.weights.ticks import to_full_scale, to_ticks
from gdcli.data.columns import Floats, Integers, Mask


class Scores:
    def __init__(
        self,
        data: Dataset,
        winners: Callable[[Floats, float], Integers],
        loops: RowLoops,
    ) -> None:
        self.labels, self.classes, self.signs = data.labels, len(data.classes), class_signs(data)
        self.values = np.zeros(self.signs.shape)  # [row, vote]
        self.total_alpha = 0.0
        self.error = 1.0  # the weighted share of the rows that is misjudged
        self._row_ticks = None
        if data.weights is not None:  # however light a row is, it counts for something
            self._row_ticks = np.maximum(to_ticks(to_full_scale(data.weights.copy())), 1)
        self._winners, self._loops = winners, loops

    def add(self, alpha: float, votes: Signs) -> None:
        self.total_alpha += alpha
        misjudged = self._loops.add_votes(self, votes, alpha)
        if self._row_ticks is None:
            self.error = int(np.count_nonzero(misjudged)) / len(misjudged)
        else:
            self.error = int(self._row_ticks @ misjudged) / int(self._row_ticks.sum())

    def misjudged(self) -> Mask:
        """The rows that the learners so far get wrong together."""
        wrong: Mask = self._winners(self.values, self.total_alpha) != self.labels
        return wrong
