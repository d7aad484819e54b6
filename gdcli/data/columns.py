"""Typed columns: what the reader hands to the engines."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.integer]
Mask = NDArray[np.bool_]
Amount = float | Fraction  # exact under --fractions

_PACKED = range(1 - 2**24, 2**24)  # whole numbers that a float32 holds exactly

DAY = 86_400
FIRST_YEAR = 1940  # of those written with two digits: old enough for most birth dates
Scale = Literal["number", "date", "datetime", "time"]


@dataclass(frozen=True)
class Form:
    """How an ordered column is written. Dates are held as seconds since 1970 in UTC."""

    scale: Scale = "number"
    prefix: str = ""
    suffix: str = ""
    decimal: str | None = None
    date_order: str | None = None
    first_year: int = FIRST_YEAR
    raw_durations: bool = False  # counted in their file's own unit, and not in seconds
    zero_or_one: bool = False  # training saw nothing else, so True and yes stand for 1

    def spell(self, value: float) -> str:
        """Print a threshold with every digit needed to apply it."""
        if self.scale == "number":
            digits = repr(abs(value)).removesuffix(".0")
            if self.prefix and "e" not in digits and Decimal(digits).as_tuple().exponent == -1:
                digits += "0"
            return f"{'-' * (value < 0)}{self.prefix}{digits}{self.suffix}"
        # A date is at or past noon on the 30th exactly when it is at or past the 31st.
        seconds = -(-value // DAY) * DAY if self.scale == "date" else value
        try:
            moment = datetime(1970, 1, 1) + timedelta(seconds=seconds)
        except OverflowError:
            return repr(value)
        day, time = moment.isoformat().split("T")
        return {"date": day, "time": time, "datetime": f"{day} {time}"}[self.scale]


@dataclass(frozen=True, eq=False)
class NumberColumn:
    name: str
    stored: NDArray[Any]  # the values, or once `packed` the values times `divisor`
    form: Form = Form()
    divisor: float | None = None

    def __len__(self) -> int:
        return len(self.stored)

    @property
    def values(self) -> Floats:
        """NaN where missing."""
        return np.divide(self.stored, self.divisor, dtype=float) if self.divisor else self.stored

    @property
    def missing(self) -> Mask:
        missing: Mask = np.isnan(self.stored)
        return missing

    def take(self, rows: Mask | Integers) -> Self:
        return replace(self, stored=self.stored[rows])

    def packed(self) -> Self:
        """In half the memory, if that loses nothing. It suits decimals of up to seven digits."""
        values = self.values
        largest = np.fmax.reduce(np.abs(values), initial=1)
        divisor = 10.0 ** math.floor(math.log10(_PACKED[-1] / largest))
        packed = replace(self, stored=np.rint(values * divisor).astype(np.float32), divisor=divisor)
        return packed if ((packed.values == values) | self.missing).all() else self

    def stored_threshold(self, threshold: float) -> float:
        """What to compare `stored` with, which is quicker than unpacking it."""
        if not (divisor := self.divisor):
            return threshold
        return _PACKED.start + bisect_left(_PACKED, threshold, key=lambda whole: whole / divisor)


@dataclass(frozen=True, eq=False)
class TextColumn:
    name: str
    codes: Integers  # places in `labels`, or -1 where missing
    labels: tuple[str, ...]  # sorted
    verbatim: bool = False  # spellings such as Yes and yes were kept apart
    kept_words: tuple[str, ...] = ()  # values that mean 'missing' elsewhere, as NA beside EU

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def missing(self) -> Mask:
        return self.codes < 0

    @cached_property
    def code_of(self) -> dict[str, int]:
        return {label: code for code, label in enumerate(self.labels)}

    def counts(self) -> Integers:
        """How many rows have each label."""
        return np.bincount(self.codes + 1, minlength=len(self.labels) + 1)[1:]

    def take(self, rows: Mask | Integers) -> Self:
        return replace(self, codes=self.codes[rows])


Column = NumberColumn | TextColumn


MOST_POINTS = 1500  # as many as a picture can show


def sample_rows(rows: int) -> Integers:
    """Evenly spaced rows that stand for a long table in a picture."""
    return np.linspace(0, rows - 1, min(rows, MOST_POINTS)).astype(int)
