"""Dates and times, read as seconds since 1970 (UTC) or since midnight."""

import re
from collections import defaultdict
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gdcli.data.columns import DAY, FIRST_YEAR, Floats, Mask, Scale
from gdcli.data.options import DATE_ORDERS
from gdcli.data.text import LONGEST, Shapes, shape_of

# English and Indonesian.
_MONTHS = (
    "jan|january|januari",
    "feb|february|februari|peb",
    "mar|march|maret",
    "apr|april",
    "may|mei",
    "jun|june|juni",
    "jul|july|juli",
    "aug|august|agu|agt|ags|agustus",
    "sep|sept|september",
    "oct|october|okt|oktober",
    "nov|november|nop",
    "dec|december|des|desember",
)
_MONTH_NUMBERS = {name: n for n, names in enumerate(_MONTHS, 1) for name in names.split("|")}
# Hours ahead of UTC. A name that several zones share stands for the most populous or best known.
_ZONE_TABLE = """
    hst -10, akst -9, pst akdt -8, mst pdt -7, cst mdt -6, est cdt -5, ast edt -4, nst -3.5,
    adt art brt -3, ndt -2.5, z utc gmt wet 0, bst cet wat west 1, cat cest eet sast 2,
    eat eest msk trt 3, gst 4, pkt 5, ist 5.5, ict wib 7, awst hkt myt pht sgt wita 8,
    jst kst wit 9, acst 9.5, aest 10, acdt 10.5, aedt 11, nzst 12, nzdt 13
"""
_ZONES = {
    name: float(hours) for *names, hours in map(str.split, _ZONE_TABLE.split(",")) for name in names
}

# These patterns are for shapes in lower case, in which every digit is 0.
_WEEKDAY = (
    "(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?"
    "|senin|selasa|rabu|kamis|jum'?at|sabtu|minggu),? "
)
_DAY, _YEAR, _NAME = "(?P<day>00?)", "(?P<year>0000|00)", "(?P<name>[a-z]{3,9})"
_THEN_CLOCK = "(?:(?:t|,? +)(?P<clock>0.*))?"
_ANY_YEAR = (0, 9999)
_NO_END = 9999  # the year that databases give to what has not ended
# With the years that each may have: 1234-05 and 5551-12-12 are rather codes.
_DATES = (
    (rf"(?P<year>0000)[-/.](?P<month>00?)[-/.]{_DAY}{_THEN_CLOCK}", (1000, 2999)),
    ("(?P<year>0000)-(?P<month>00)", (1900, 2099)),
    (rf"{_DAY}[-/ ]?{_NAME}\.?[-/ ]?{_YEAR}{_THEN_CLOCK}", _ANY_YEAR),
    (rf"{_NAME}\.? {_DAY},? {_YEAR}{_THEN_CLOCK}", _ANY_YEAR),
    (rf"{_NAME}\.?[- ](?P<year>0000)", _ANY_YEAR),
    (rf"{_NAME}-(?P<year>00)", _ANY_YEAR),
    (rf"(?P<first>00?)[-/](?P<middle>00?)[-/]{_YEAR}{_THEN_CLOCK}", _ANY_YEAR),
    (rf"(?P<first>00?)\.(?P<middle>00?)\.(?P<year>0000){_THEN_CLOCK}", _ANY_YEAR),
    # With a short year, points need two digits throughout: 1.2.10 is a version.
    (rf"(?P<first>00)\.(?P<middle>00)\.(?P<year>00){_THEN_CLOCK}", _ANY_YEAR),
)
_CLOCK = (
    r"(?P<hour>00?)(?P<mark>[:.])(?P<minute>00)(?:[:.](?P<second>00)(?:\.(?P<fraction>0{1,30}))?)?"
    r" *(?P<half>am|pm)? ?(?P<zone>[a-z]{1,4})?"
    r"(?:(?P<side>[-+])(?P<ahead>00?):?(?P<ahead_minutes>00)?)?"
)
_THIN_SPACE = "\u202f".encode()  # which browsers put before AM and PM


class _Spelling(NamedTuple):
    digits: dict[str, tuple[int, int]]  # where each field that is a number starts and ends
    fixed: dict[str, float]  # the fields that the shape itself gives, such as a named month


def looks_like_date(cell: str) -> bool:
    return _spelling(shape_of(cell)) is not None


class Dates:
    """Cells taken apart into their fields, before the order of day and month is known."""

    def __init__(self, cells: pa.Array, first_year: int = FIRST_YEAR) -> None:
        self._first_year = first_year
        self._fields: dict[str, Floats] = defaultdict(lambda: np.zeros(len(cells)))  # 0 if absent
        self._values: dict[str, Floats] = {}
        shapes = Shapes(cells)
        spellings = {n: s for n, s in enumerate(map(_spelling, shapes.shapes)) if s}
        for place, rows, text in shapes.by_shape(list(spellings)):
            for name, (start, end) in spellings[place].digits.items():
                number = np.zeros(len(rows))
                for digit in text.T[start:end]:
                    number = 10 * number + (digit - ord("0"))
                self._fields[name][rows] = number
            for name, value in spellings[place].fixed.items():
                self._fields[name][rows] = value
        self.needs_order: Mask = self._fields["needs_order"] > 0
        self.has_day: Mask = self._fields["latest_year"] > 0
        self.has_clock: Mask = self._fields["latest_hour"] > 0
        self.orders = DATE_ORDERS if self._fields["may_start_with_year"].any() else DATE_ORDERS[:2]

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
        fields = self._fields
        year, month, day = fields["year"], fields["month"], fields["day"]
        if self.needs_order.any():
            placed = dict(zip(order, (fields["first"], fields["middle"], year), strict=True))
            year = np.where(self.needs_order, placed["y"], year)
            month = np.where(self.needs_order, placed["m"], month)
            day = np.where(self.needs_order, placed["d"], day)
        in_range = (fields["earliest_year"] <= year) & (year <= fields["latest_year"])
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
        fields = self._fields
        if not self.has_clock.any():
            return np.zeros(len(self.has_clock))
        hour, minute, second = fields["hour"], fields["minute"], fields["second"]
        real = (hour <= fields["latest_hour"]) & (minute < 60) & (second <= 60)
        if (has_half := fields["latest_hour"] == 12).any():
            hour = np.where(has_half, hour % 12 + fields["half"], hour)
        ahead = fields["side"] * (fields["ahead"] * 60 + fields["ahead_minutes"])
        per_second = np.maximum(fields["per_second"], 1)
        second = (second * per_second + fields["fraction"]) / per_second
        seconds = (hour - fields["zone"]) * 3600 + (minute - ahead) * 60 + second
        return np.where(real, seconds, np.nan)


def _spelling(shape: bytes) -> _Spelling | None:
    """None if no date or time has this shape."""
    may_be_date = len(shape) < LONGEST and b"00" in shape and shape.strip(b"0,") != b""
    return _take_apart(shape) if may_be_date else None


@lru_cache(maxsize=4096)
def _take_apart(shape: bytes) -> _Spelling | None:
    text = shape.replace(_THIN_SPACE, b"   ").lower().decode("latin-1")  # a letter for each byte
    start = weekday.end() if (weekday := re.match(_WEEKDAY, text)) else 0
    for pattern, (earliest, latest) in _DATES:
        if not (date := re.compile(pattern).fullmatch(text, start)):
            continue
        groups = date.groupdict()
        fixed: dict[str, float] = {"earliest_year": earliest, "latest_year": latest}
        fixed["needs_order"] = "first" in groups
        if "day" not in groups:  # a month stands for its first day
            fixed["day"] = 1
        # 24-01-31 may start with its year; people do not write that with slashes or points.
        fixed["may_start_with_year"] = bool(re.match(r"00-00-00\b", text[start:]))
        if "name" in groups:
            if groups["name"] not in _MONTH_NUMBERS:
                return None
            fixed["month"] = _MONTH_NUMBERS[groups["name"]]
        if not groups.get("clock"):
            return _Spelling(_digit_spans(date), fixed)
        clock = _clock(text, date.start("clock"), after_date=True)
        return clock and _Spelling(_digit_spans(date) | clock.digits, fixed | clock.fixed)
    return _clock(text, start, after_date=False)


def _clock(text: str, start: int, after_date: bool) -> _Spelling | None:
    clock = re.compile(_CLOCK).fullmatch(text, start)
    zone = clock and _ZONES.get(clock["zone"] or "utc")
    if not clock or zone is None or (zone and clock["side"]):
        return None
    # With no date before them, 08.30 is a number and 9:00-5:00 a shift.
    if not after_date and (clock["mark"] == "." or clock["ahead"] == "0" or zone):
        return None
    fixed = {
        "zone": zone,
        "side": -1 if clock["side"] == "-" else 1,
        "per_second": 10.0 ** len(clock["fraction"] or ""),
        "latest_hour": 12 if clock["half"] else 24,
        "half": 12 if clock["half"] == "pm" else 0,
    }
    return _Spelling(_digit_spans(clock), fixed)


def _digit_spans(match: re.Match[str]) -> dict[str, tuple[int, int]]:
    return {name: match.span(name) for name, text in match.groupdict("").items() if text.isdigit()}
