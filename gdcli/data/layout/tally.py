"""The sum, mean and range of some rows, and whether a row of figures states them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gdcli.data.columns import Floats, Integers, Mask

_MOST_ROUNDING = 0.02  # of a figure: 3.25 may be shown as 3.3, and 33 + 33 + 33 as 100
_MOST_DECIMALS = 6
# Where a column's range has fewer steps of its last digit, ordinary rows hit a figure by chance.
_STEPS_FOR_A_STATISTIC = 5
_STEPS_FOR_A_SUM = 1000  # if the sum lies among the values, as that of gains and losses does


class Tally(NamedTuple):
    """Each field has an entry for each number column."""

    size: Floats
    total: Floats
    low: Floats
    high: Floats

    @classmethod
    def of_row(cls, values: Floats) -> "Tally":
        return cls(1.0 * ~np.isnan(values), np.nan_to_num(values), values, values)

    def column(self, place: int) -> "Tally":
        return Tally(*(field[[place]] for field in self))

    def plus(self, other: "Tally") -> "Tally":
        low, high = np.fmin(self.low, other.low), np.fmax(self.high, other.high)
        return Tally(self.size + other.size, self.total + other.total, low, high)

    def summed_by(self, values: Floats) -> Mask:
        """The columns in which `values` has the sum, and could hardly have it by chance."""
        outside = (values > self.high) | (values < self.low)
        is_telling = outside | self._has_steps(values, _STEPS_FOR_A_SUM)
        return _is_rounded(values, self.total, self.size + 1) & is_telling & (self.size > 1)

    def is_repeated_by(self, values: Floats) -> bool:
        """As a group of one row is by its subtotal."""
        return bool(self.size.max(initial=0) == 1 and (values == self.total).any())

    def is_stated_by(self, values: Floats, statistic: Floats) -> bool:
        """Whether every number of the row, two at least, is this statistic of its column."""
        given = ~np.isnan(values)
        is_telling = given.sum() > 1 and self._has_steps(values, _STEPS_FOR_A_STATISTIC).any()
        return bool(is_telling and _is_rounded(values, statistic, 1)[given].all())

    @property
    def mean(self) -> Floats:
        return self.total / np.where(self.size, self.size, np.nan)

    def _has_steps(self, values: Floats, steps: int) -> Mask:
        return self.high - self.low > steps * _last_digit(values)


def tallies_between(columns: Sequence[Floats], rows: Integers) -> list[Tally]:
    """Of the stretches above, between and below `rows`, which themselves are left out."""
    starts = np.append(0, rows)
    fields = np.empty((len(starts), len(Tally._fields), len(columns)))
    for place, column in enumerate(columns):
        values = column.copy()
        values[rows] = np.nan
        present = ~np.isnan(values)
        fields[:, 0, place] = np.add.reduceat(present, starts, dtype=float)
        fields[:, 1, place] = np.add.reduceat(np.where(present, values, 0), starts)
        fields[:, 2, place] = np.fmin.reduceat(values, starts)
        fields[:, 3, place] = np.fmax.reduceat(values, starts)
    return [Tally(*stretch) for stretch in fields]


def _is_rounded(shown: Floats, exact: Floats, roundings: Floats | int) -> Mask:
    """Each rounding moves a figure by up to half of its last digit."""
    allowed = np.minimum(roundings * _last_digit(shown) / 2, _MOST_ROUNDING * np.abs(exact))
    return np.abs(shown - exact) <= allowed + 1e-12 * np.abs(exact)


def _last_digit(values: Floats) -> Floats:
    """0.01 for 3.25, and 1 for 1200."""
    step = np.full(len(values), 10.0**-_MOST_DECIMALS)
    for decimals in reversed(range(_MOST_DECIMALS)):
        step[values.round(decimals) == values] = 10.0**-decimals
    return step
