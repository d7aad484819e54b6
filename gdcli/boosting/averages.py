"""Weighted averages that do not overflow."""

import math

import numpy as np

from gdcli.data.columns import Floats


def root_mean_square(values: Floats, weights: Floats | None) -> float:
    """In units of a power of two near the largest value, so that no square overflows."""
    unit = 2.0 ** math.frexp(max(values.max(), -values.min()))[1]
    return unit * math.sqrt(mean(np.square(values / unit), weights))


def mean(values: Floats, weights: Floats | None) -> float:
    return float(np.average(values, weights=None if weights is None else weights / weights.max()))
