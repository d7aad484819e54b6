"""What a split is judged by: Σ (Σ w·y)² / Σ w, over both its sides and each vote.

The code calls that its gain, and the working calls it merit. For classes it is Gini's criterion,
and for numbers the squared error.

A set of rows is summed up in one line of whole numbers: Σ w·y for each vote, Σ w for each vote,
and its row count.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from gdcli.data.columns import Floats, Integers, Mask
from gdcli.trees.ticks import FULL_SCALE, Ticks, times_power_of_two, to_ticks
from gdcli.trees.tree import TIE

NO_GAIN = -1.0  # of a split that is not allowed
# A leaf needs one row for each 20 in the table, up to 5.
_LARGEST_LEAF_MINIMUM = 5
_TABLE_ROWS_PER_LEAF_ROW = 20


def least_rows(rows: int) -> int:
    """The fewest rows in a leaf. A table small enough to check by hand may have leaves of one."""
    return min(_LARGEST_LEAF_MINIMUM, max(1, rows // _TABLE_ROWS_PER_LEAF_ROW))


@dataclass(frozen=True, eq=False)
class Targets:
    """The training rows, in ticks."""

    signed: Ticks  # w·y for each row and vote
    mass: Ticks  # w for each row. It is empty for classes, where w is the size of w·y

    def lines(self, rows: Integers | slice) -> Ticks:
        signed = self.signed[rows]
        mass = self.mass[rows, None] if len(self.mass) else np.abs(signed)
        return np.hstack([signed, mass, np.ones((len(signed), 1), np.int64)])


@dataclass(frozen=True, eq=False)
class ClassTargets(Targets):
    @classmethod
    def of(cls, signed: Ticks) -> Self:
        return cls(signed, np.zeros(0, np.int64))

    def values(self, sums: Ticks) -> Integers:
        """Each vote goes with the heavier sign, and is +1 in a tie."""
        signed, mass = parts(sums)
        return np.where(signed >= -TIE * mass, np.int8(1), np.int8(-1))

    def differ(self, first: Integers, second: Integers) -> Mask:
        differ: Mask = (first != second).any(axis=1)
        return differ

    def is_pure(self, sums: Ticks) -> Mask:
        signed, mass = parts(sums)
        is_pure: Mask = (np.abs(signed) == mass).all(axis=1)
        return is_pure


@dataclass(frozen=True, eq=False)
class NumberTargets(Targets):
    power: int  # Σ w·y / Σ w in ticks, times 2 to this power, is a mean
    rounding: float  # means this close are equal

    @classmethod
    def of(cls, residuals: Floats, weights: Floats | None) -> Self:
        if weights is None:
            products, mass, mass_power = residuals, np.ones(len(residuals), np.int64), 0
        else:
            weights = times_power_of_two(weights, -math.frexp(weights.max())[1])
            products, mass_power = weights * residuals, FULL_SCALE - math.frexp(weights.sum())[1]
            mass = np.maximum(to_ticks(times_power_of_two(weights, mass_power)), 1)
        size = float(np.abs(products).sum())
        power = FULL_SCALE - math.frexp(size)[1]
        signed = to_ticks(times_power_of_two(products, power))[:, None]
        typical = size / (len(mass) if weights is None else float(weights.sum()))
        return cls(signed, mass, mass_power - power, TIE * typical)

    def sums(self, rows: Integers | slice) -> Ticks:
        mass = self.mass[rows]
        return np.array([self.signed[:, 0][rows].sum(), mass.sum(), len(mass)])

    def values(self, sums: Ticks) -> Floats:
        signed, mass = parts(sums)
        return times_power_of_two(signed / mass, self.power)

    def differ(self, first: Floats, second: Floats) -> Mask:
        return np.abs(first - second)[:, 0] > self.rounding

    def is_pure(self, sums: Ticks) -> Mask:
        """Sums cannot show that numbers are all equal. Their splits are pruned afterwards."""
        return np.zeros(len(sums), bool)


def parts(sums: Ticks) -> tuple[Ticks, Ticks]:
    """Σ w·y and Σ w."""
    votes = sums.shape[-1] // 2
    return sums[..., :votes], sums[..., votes:-1]


def gains(above: Ticks, total: Ticks, least: int) -> Floats:
    """Of splits that put these sums above. The kernels take the same steps, to the bit."""
    below = total - above
    of_votes = _purity(below) + _purity(above)
    gain = of_votes.cumsum(axis=-1)[..., -1]  # `sum` would add them in an order of its own
    return np.where(np.minimum(below[..., -1], above[..., -1]) >= least, gain, NO_GAIN)


def placements(side: Ticks, missing: Ticks, total: Ticks) -> tuple[Ticks, Mask]:
    """[split, 2]: the sums above with the missing cells on each side, and whether that is above.

    The heavier side comes first, so it wins a tie.
    """
    is_heavier = parts(side)[1].sum(axis=-1) >= parts(total - missing - side)[1].sum(axis=-1)
    missing_above = np.stack([is_heavier, ~is_heavier], axis=1)
    return side[:, None] + missing[:, None] * missing_above[..., None], missing_above


def tie_with(best: Floats) -> Floats:
    """The least gain that counts as equal."""
    return best - TIE * np.abs(best)


def first_best(gains: Floats) -> Integers:
    """Along the last axis, the first that ties with the highest."""
    first: Integers = (gains >= tie_with(gains.max(axis=-1, keepdims=True))).argmax(axis=-1)
    return first


def _purity(sums: Ticks) -> Floats:
    signed, mass = parts(sums)
    purity: Floats = np.square(signed.astype(float)) / np.maximum(mass, 1)
    return purity
