"""Where a number column may be cut. The arithmetic is decimal, as it would be by hand."""

import math
from decimal import Context, Decimal
from fractions import Fraction
from functools import lru_cache

import numpy as np

from gdcli.data.columns import Floats
from gdcli.errors import UsageError, shorten

MAX_THRESHOLDS = 1_000_000
_EXACT = Context(prec=700)  # digits enough for the sum of any two floats

Grid = Floats | int | None  # these thresholds; so many per column; or every midpoint


def parse_thresholds(text: str) -> Floats | None:
    if text.strip().lower() == "auto":
        return None
    if ":" not in text:
        return np.unique([float(_decimal(part, text)) for part in text.split(",")])
    parts = [_decimal(part, text) for part in text.split(":")]
    if len(parts) > 3:
        raise _unreadable(text)
    start, step, stop = parts if len(parts) == 3 else (parts[0], Fraction(1), parts[1])
    if step == 0 or (stop - start) / step < 0:
        message = f"--thresholds {text} never gets from its start to its stop."
        raise UsageError(message, "The order is START:STEP:STOP, as in 1:1:9.")
    count = (stop - start) // step + 1
    if count > MAX_THRESHOLDS:
        message = f"--thresholds {text} has more than the limit of {MAX_THRESHOLDS:,} values."
        raise UsageError(message, "Leave it out: the default tries every threshold that matters.")
    return _steps(start, step, count)


def evenly_spaced(low: float, high: float, count: int) -> Floats:
    start, stop = Fraction(repr(low)), Fraction(repr(high))
    return _steps(start, (stop - start) / (count - 1), count)


@lru_cache(maxsize=1 << 16)  # trees ask for the same ones again and again
def midpoint(low: float, high: float) -> float:
    """Above `low` and at most `high`, even where the two are neighbouring floats."""
    middle = float(_EXACT.divide(_EXACT.add(Decimal(repr(low)), Decimal(repr(high))), 2))
    return middle if low < middle <= high else high


def _steps(start: Fraction, step: Fraction, count: int) -> Floats:
    scale = start.denominator * step.denominator
    first, stride = int(start * scale), int(step * scale)
    return np.unique([(first + index * stride) / scale for index in range(count)])


def _decimal(part: str, text: str) -> Fraction:
    try:
        value = float(part)
    except ValueError:
        raise _unreadable(text) from None
    if not math.isfinite(value):
        raise _unreadable(text)
    return Fraction(repr(value))


def _unreadable(text: str) -> UsageError:
    return UsageError(
        f"--thresholds cannot read '{shorten(text)}'.",
        "Give auto, START:STEP:STOP, START:STOP or a list such as 2,4.5,6, with decimal points.",
    )
