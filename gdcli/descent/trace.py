"""A whole run held compactly, for the table, the working and the pictures."""

from array import array
from math import hypot

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.gradient_descent import Epoch, Move
from gdcli.descent.optimizers.stepping import Safeguard

MAX_TRACED_VARIABLES = 10
_FIGURES = 4  # the value, the slope, the error and the rate come before the vectors


class Trace:
    """One row of floats for each epoch, which holds `width` variables: all of them, or none."""

    def __init__(self, variables: int, explained: int = 0, any_width: bool = False) -> None:
        self.width = variables if any_width or variables <= MAX_TRACED_VARIABLES else 0
        self.first: list[Epoch] = []  # those to be explained, whole
        self.exact: list[Epoch] | None = None  # the first ones in fractions, if asked for
        self.safeguards: dict[int, Safeguard] = {}  # by the epoch's number
        self._explained = explained
        self._numbers = array("d")
        self._last: Epoch | None = None

    def add(self, epoch: Epoch) -> None:
        if epoch.number <= self._explained:
            self.first.append(epoch)
        if safeguard := getattr(epoch.move.state, "safeguard", None):
            self.safeguards[epoch.number] = safeguard
        slope = epoch.gradient[0] if self.width == 1 else hypot(*epoch.gradient)
        self._numbers.extend((epoch.value, slope, epoch.error, epoch.move.rate))
        if self.width:
            self._numbers.extend((*epoch.point, *epoch.gradient))
        self._last = epoch

    def __len__(self) -> int:
        return self._last.number if self._last else 0

    def epoch(self, index: int) -> Epoch:
        """Without the figures that explain its move."""
        assert self._last
        size = _FIGURES + 2 * self.width
        value, _, error, rate, *vectors = self._numbers[index * size : (index + 1) * size]
        after = (index + 1) * size + _FIGURES
        following = self._numbers[after : after + self.width].tolist() or self._last.next
        point, gradient = vectors[: self.width], vectors[self.width :]
        return Epoch(index + 1, point, value, gradient, following, error, Move(rate, ()))

    @property
    def values(self) -> Floats:
        return self._table[:, 0]

    @property
    def slopes(self) -> Floats:
        """The derivative for one variable, and the gradient's length for more."""
        return self._table[:, 1]

    @property
    def errors(self) -> Floats:
        return self._table[:, 2]

    @property
    def rates(self) -> Floats:
        return self._table[:, 3]

    @property
    def path(self) -> Floats:
        """The start, and the point after each epoch."""
        end = [self._last.next[: self.width]] if self._last else np.zeros((0, self.width))
        return np.vstack([self._table[:, _FIGURES : _FIGURES + self.width], end])

    @property
    def gradients(self) -> Floats:
        return self._table[:, _FIGURES + self.width :]

    @property
    def _table(self) -> Floats:
        table = np.frombuffer(self._numbers).reshape(-1, _FIGURES + 2 * self.width)
        table.flags.writeable = False
        return table
