"""Weights as whole numbers.

They are scaled to total about 2^60, and rounded to whole "ticks" before they are summed. Integer
sums are exact in any order, so neither the order of the rows, the threads nor the choice of search
can change a result.
"""

import math
import sys

import numpy as np
from numpy.typing import NDArray

from gdcli.data.columns import Floats

Ticks = NDArray[np.int64]

FULL_SCALE = 60  # bits
MOST_TICKS = 3 << FULL_SCALE  # twice any sum still fits in 63 bits


def to_ticks(values: Floats) -> Ticks:
    return np.rint(values).astype(np.int64)


def to_full_scale(values: Floats) -> Floats:
    """Scale in place by powers of two, which changes no digit, to a sum of about 2^60."""
    times_power_of_two(values, -math.frexp(values.max())[1], out=values)  # so the sum is finite
    return times_power_of_two(values, FULL_SCALE - math.frexp(values.sum())[1], out=values)


def times_power_of_two(values: Floats, power: int, out: Floats | None = None) -> Floats:
    """Multiplying is several times as quick as `ldexp`, where a float can hold the factor."""
    if abs(power) < sys.float_info.max_exp:
        return np.multiply(values, 2.0**power, out=out)
    return np.ldexp(values, power, out=out)
