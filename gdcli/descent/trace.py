"""A whole run held compactly, for the table, the working and the pictures."""

from array import array
from math import hypot

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.gradient_descent import Epoch

MAX_TRACED_VARIABLES = 10


class Trace:
    """One row of floats per epoch. With many variables, only the sizes of their vectors."""

    def __init__(self, variables: int, whole_epochs: int = 0) -> None:
        self.width = variables if variables <= MAX_TRACED_VARIABLES else 0
        self.first: list[Epoch] = []
        self._whole_epochs = whole_epochs
        self._numbers = array("d")
        self._last: Epoch | None = None

    def add(self, epoch: Epoch) -> None:
        if epoch.number <= self._whole_epochs:
            self.first.append(epoch)
        slope = epoch.gradient[0] if self.width == 1 else hypot(*epoch.gradient)
        self._numbers.extend((epoch.value, slope, epoch.error, epoch.state["rate"]))
        self._numbers.extend(epoch.point[: self.width])
        self._last = epoch

    def __len__(self) -> int:
        return self._last.number if self._last else 0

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
        return np.vstack([self._table[:, 4:], end])

    @property
    def _table(self) -> Floats:
        return np.frombuffer(self._numbers).reshape(-1, 4 + self.width)
