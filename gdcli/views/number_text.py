"""Numbers for people to read."""

import math
from fractions import Fraction

from gdcli.views.formats import DEFAULT_PRECISION

_LARGEST_PLAIN = 1e12
SMALL = 0.01  # below this, `precision` counts significant digits and not decimals


def fixed(value: float | Fraction, precision: int) -> str:
    """With `precision` decimals, but never a non-zero number as 0.0000, nor one of 30 digits."""
    if isinstance(value, Fraction):
        return str(value)
    if math.isnan(value):
        return "-"
    text = f"{value + 0.0:.{precision}f}"
    if abs(value) >= _LARGEST_PLAIN or (value and not float(text)):
        return f"{value:.{precision}e}"
    return text


def brief(value: float | Fraction, precision: int = DEFAULT_PRECISION) -> str:
    """For a sentence or a formula: no trailing zeros, and a small number keeps its digits."""
    if isinstance(value, Fraction):
        return str(value)
    if abs(value) < SMALL or abs(value) >= _LARGEST_PLAIN or math.isnan(value):
        return f"{value + 0.0:.{max(precision, 1)}g}"
    text = f"{value:.{max(precision, 1)}f}"
    return text.rstrip("0").removesuffix(".")
