"""Student's t distribution, for prediction intervals."""

from functools import cache

import mpmath

_DIGITS = 30
_HALVINGS = 55  # of a range whose ends differ by a factor of 2, for all of a float's digits


@cache
def t_multiplier(level: float, freedom: int) -> float:
    """The t for which ±t holds the share `level` of the distribution: 2.228 for 0.95 and 10."""
    precise = mpmath.mp.clone()
    precise.dps = _DIGITS

    def holds_enough(t: float) -> bool:
        square = precise.mpf(t) ** 2
        share = precise.betainc(0.5, freedom / 2, 0, square / (freedom + square), regularized=True)
        return bool(share >= level)

    low = high = level  # t is larger, since the density is below 1/2
    while not holds_enough(high):
        low, high = high, 2 * high
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (low, middle) if holds_enough(middle) else (middle, high)
    return high
