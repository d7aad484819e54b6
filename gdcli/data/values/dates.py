"""Dates and times, read as seconds since 1970 (UTC) or since midnight."""

from collections import defaultdict
from functools import reduce

import numpy as np
import pyarrow as pa

from gdcli.data.columns import DAY, FIRST_YEAR, Floats, Mask, Scale
from gdcli.data.options import DATE_ORDERS
from gdcli.data.values.date_spellings import spelling_of
from gdcli.data.values.shapes import Shapes

_NO_END = 9999  # the year that databases give to what has not ended


class Dates:
    """Cells taken apart into their fields, before the order of day and month is known."""

    def __init__(self, cells: pa.Array, first_year: int = FIRST_YEAR) -> None:
        self._first_year = first_year
        self._fields: dict[str, Floats] = defaultdict(lambda: np.full(len(cells), np.nan))
        self._size = len(cells)
        self._values: dict[str, Floats] = {}
        shapes = Shapes(cells)
        spellings = {n: s for n, s in enumerate(map(spelling_of, shapes.shapes)) if s}
        for place, rows, text in shapes.by_shape(list(spellings)):
            for name, (start, end) in spellings[place].digits.items():
                number = np.zeros(len(rows))
                for digit in text.T[start:end]:
                    number = 10 * number + (digit - ord("0"))
                self._fields[name][rows] = number
            for name, value in spellings[place].fixed.items():
                self._fields[name][rows] = value
        self.needs_order = self._has("first")
        self.has_day = self._has("year")
        self.has_clock = self._has("hour")
        self.orders = DATE_ORDERS if np.any(self._field("may_start_with_year")) else DATE_ORDERS[:2]

    @property
    def readable(self) -> Mask:
        """The cells that are a real date in some order, or a time."""
        real = [~np.isnan(self.values(order)) for order in self.orders]
        return reduce(np.logical_or, real, self.has_clock & ~self.has_day)

    @property
    def scale(self) -> Scale:
        if not self.has_day.any():
            return "time"
        return "datetime" if self.has_clock.any() else "date"

    def values(self, order: str) -> Floats:
        """NaN where a cell is no real date or time in this order."""
        if self.scale == "time":
            return np.where(self.has_clock, self._seconds(), np.nan)
        order = order if self.needs_order.any() else DATE_ORDERS[0]
        if order not in self._values:
            self._values[order] = self._days(order) * DAY + self._seconds()
        return self._values[order]

    def _days(self, order: str) -> Floats:
        year, month, day = (self._field(name, 1) for name in ("year", "month", "day"))
        if self.needs_order.any():
            placed = dict(
                zip(order, (self._field("first"), self._field("middle"), year), strict=True)
            )
            year, month, day = (
                np.where(self.needs_order, placed[letter], named)
                for letter, named in zip("ymd", (year, month, day), strict=True)
            )
        in_range = (self._field("earliest") <= year) & (year <= self._field("latest"))
        real = self.has_day & (in_range | (year == _NO_END)) & (month >= 1) & (month <= 12)
        if (is_short := year < 100).any():
            year = np.where(is_short, self._first_year + (year - self._first_year) % 100, year)
        # The calendar is consulted once for each month from the first to the last.
        months = ((year - 1970) * 12 + month - 1).astype(int)
        first = months.min(initial=0)
        calendar = np.arange(first, months.max(initial=0) + 2).astype("datetime64[M]")
        starts = calendar.astype("datetime64[D]").astype(int)
        date = starts[months - first] + day - 1
        return np.where(real & (day >= 1) & (date < starts[months - first + 1]), date, np.nan)

    def _seconds(self) -> Floats:
        if not self.has_clock.any():
            return np.zeros(self._size)
        hour, minute, second = (self._field(name) for name in ("hour", "minute", "second"))
        has_half = self._has("half")
        real = (hour <= np.where(has_half, 12, 24)) & (minute < 60) & (second <= 60)
        if has_half.any():
            hour = np.where(has_half, hour % 12 + self._field("half"), hour)
        ahead = self._field("side") * (self._field("ahead") * 60 + self._field("ahead_minutes"))
        per_second = self._field("per_second", 1)
        second = (second * per_second + self._field("fraction")) / per_second
        seconds = (hour - self._field("zone")) * 3600 + (minute - ahead) * 60 + second
        return np.where(real, seconds, np.nan)

    def _has(self, name: str) -> Mask:
        return ~np.isnan(self._fields[name]) if name in self._fields else np.zeros(self._size, bool)

    def _field(self, name: str, absent: float = 0) -> Floats:
        if name not in self._fields:
            return np.broadcast_to(float(absent), self._size)
        has = self._has(name)
        return self._fields[name] if has.all() else np.where(has, self._fields[name], absent)
