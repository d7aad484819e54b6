"""The rows that the search looks at, so that a million cost no more than a few thousand."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gdcli.data.columns import Floats, Integers

_TRIAL_ROWS = 160
_JUDGING_ROWS = 2000
_EXTREME_SHARE = 0.05  # of a sample is the highest rows, and as many are the lowest


class Sample(NamedTuple):
    columns: Mapping[str, Floats]
    observed: Floats
    weights: Floats  # of each residual, so that the squares add up to their mean over the table


class Sampler:
    """A narrow peak holds few rows, so a sample gets the highest and lowest ones as well."""

    def __init__(
        self, data: Mapping[str, Floats], observed: Floats, random: np.random.Generator
    ) -> None:
        self._data, self._observed, self._random = data, observed, random
        self._count = len(observed)
        # A candidate that has no value somewhere usually has none at the end of a column.
        self._ends = np.array([end(x) for x in data.values() for end in (np.argmin, np.argmax)])
        most = min(int(_JUDGING_ROWS * _EXTREME_SHARE), self._count // 2)
        order = np.argpartition(observed, [most - 1, self._count - most - 1])
        lowest, highest = order[:most], order[self._count - most :]
        self._extremes = np.column_stack(
            [lowest[observed[lowest].argsort()], highest[(-observed[highest]).argsort()]]
        )

    def for_judging(self) -> Sample:
        """Weighted so that its loss estimates that of the whole table."""
        certain = np.union1d(self._ends, self._extremes)
        drawn = np.setdiff1d(self._drawn(_JUDGING_ROWS), certain)
        stands_for = (self._count - len(certain)) / max(len(drawn), 1)
        counts = np.repeat([1, stands_for], [len(certain), len(drawn)])
        return self._rows(np.concatenate([certain, drawn]), counts)

    def for_a_trial(self) -> Sample:
        """Extreme rows may also be mere outliers, so only every other sample has them."""
        extremes = self._extremes[: self._random.integers(2) * int(_TRIAL_ROWS * _EXTREME_SHARE)]
        chosen = np.unique([*self._drawn(_TRIAL_ROWS), *self._ends, *extremes.ravel()])
        return self._rows(chosen, np.ones(len(chosen)))

    def _drawn(self, count: int) -> Integers:
        return self._random.choice(self._count, min(count, self._count), replace=False)

    def _rows(self, chosen: Integers, counts: Floats) -> Sample:
        columns = {name: values[chosen] for name, values in self._data.items()}
        return Sample(columns, self._observed[chosen], np.sqrt(counts / counts.sum()))
