"""Dates and times, read as seconds since 1970 (UTC) or since midnight."""

import re
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdcli.data.columns import DAY, FIRST_YEAR, Floats, Integers, Mask, Scale
from gdcli.data.options import DATE_ORDERS
from gdcli.data.values.arrays import as_mask, matches
from gdcli.data.values.shapes import Shapes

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
_MONTH = "|".join(_MONTH_NUMBERS)
_WEEKDAY = (
    "^(?:(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?"
    "|senin|selasa|rabu|kamis|jum'?at|sabtu|minggu),? )?"
)
# Hours ahead of UTC. A name that several zones share stands for the most populous or best known.
_ZONES = {
    name: hours
    for hours, names in {
        -10: "hst",
        -9: "akst",
        -8: "pst akdt",
        -7: "mst pdt",
        -6: "cst mdt",
        -5: "est cdt",
        -4: "ast edt",
        -3.5: "nst",
        -3: "adt art brt",
        -2.5: "ndt",
        0: "z utc gmt wet",
        1: "bst cet wat west",
        2: "cat cest eet sast",
        3: "eat eest msk trt",
        4: "gst",
        5: "pkt",
        5.5: "ist",
        7: "ict wib",
        8: "awst hkt myt pht sgt wita",
        9: "jst kst wit",
        9.5: "acst",
        10: "aest",
        10.5: "acdt",
        11: "aedt",
        12: "nzst",
        13: "nzdt",
    }.items()
    for name in names.split()
}
_CLOCK, _CLOCK_OR_DOTS = (
    rf"(?P<hour>[0-9]{{1,2}}){mark}(?P<minute>[0-9]{{2}})"
    rf"(?:{mark}(?P<second>[0-9]{{2}}(?:\.[0-9]+)?))?"
    "[ \u202f]?(?P<half>am|pm|) ?"
    for mark in (":", "[:.]")  # 08.30 is a time only after a date
)
_OFFSET, _SHORT_OFFSET = (
    rf"(?P<ahead>[-+][0-9]{{{digits}}}):?(?P<ahead_minutes>[0-9]{{2}})?" for digits in ("2", "1,2")
)
_ZONE = rf"(?:(?:utc|gmt)?{_SHORT_OFFSET}|(?P<zone>{'|'.join(_ZONES)}|))"
_THEN_CLOCK = rf"(?:(?:t|,? +){_CLOCK_OR_DOTS}{_ZONE})?$"
_DAY, _YEAR = "(?P<day>[0-9]{1,2})", "(?P<year>[0-9]{4}|[0-9]{2})"
_SPELLINGS = (
    rf"(?P<year>[12][0-9]{{3}}|9999)[-/.](?P<month>[0-9]{{1,2}})[-/.]{_DAY}{_THEN_CLOCK}",
    r"(?P<year>(?:19|20)[0-9]{2})-(?P<month>0[1-9]|1[0-2])$",
    rf"{_DAY}[-/ ]?(?P<name>{_MONTH})\.?[-/ ]?{_YEAR}{_THEN_CLOCK}",
    rf"(?P<name>{_MONTH})\.? {_DAY},? {_YEAR}{_THEN_CLOCK}",
    rf"(?P<name>{_MONTH})\.?[- ](?P<year>[0-9]{{4}})$",
    rf"(?P<name>{_MONTH})-{_YEAR}$",
    rf"(?P<first>[0-9]{{1,2}})[-/](?P<middle>[0-9]{{1,2}})[-/]{_YEAR}{_THEN_CLOCK}",
    rf"(?P<first>[0-9]{{1,2}})\.(?P<middle>[0-9]{{1,2}})\.(?P<year>[0-9]{{4}}){_THEN_CLOCK}",
    # With a short year, points need two digits throughout: 1.2.10 is a version.
    rf"(?P<first>[0-9]{{2}})\.(?P<middle>[0-9]{{2}})\.(?P<year>[0-9]{{2}}){_THEN_CLOCK}",
    rf"{_CLOCK}(?:z|utc|gmt|{_OFFSET}|)$",
)
_ANY_PATTERN = _WEEKDAY + re.sub(r"\?P<\w+>", "?:", f"(?:{'|'.join(_SPELLINGS)})")
_CLOCK_FIELDS = ("hour", "minute", "second", "half", "ahead", "ahead_minutes", "zone")
_FIELDS = ("year", "month", "day", "first", "middle", *_CLOCK_FIELDS)
# The fields that are words, and the number that each word stands for.
_WORDS: dict[str, Mapping[str, float]] = {
    "name": _MONTH_NUMBERS,
    "half": {"": np.nan, "am": 0, "pm": 12},
    "zone": _ZONES | {"": 0},
}


def looks_like_date(cell: str) -> bool:
    # The long pattern takes milliseconds to compile, and most tables never need it.
    return bool(
        re.search(r"[0-9]\D*[0-9]\D*[0-9]|-[0-9]{2}", cell) and re.match(_ANY_PATTERN, cell.lower())
    )


def shaped_like_dates(cells: pa.Array) -> Mask:
    return matches(pc.ascii_lower(cells), _ANY_PATTERN)


class Dates:
    """Cells taken apart into their fields, before the order of day and month is known."""

    def __init__(self, cells: pa.Array, first_year: int = FIRST_YEAR) -> None:
        self._first_year = first_year
        self._fields = {name: np.full(len(cells), np.nan) for name in _FIELDS}
        self._values: dict[str, Floats] = {}
        # The digits decide whether a cell is a date, but its shape decides how it is spelled.
        dated = np.flatnonzero(shaped_like_dates(cells))
        shapes = Shapes(pc.ascii_lower(cells.take(dated)))
        for spelling in _SPELLINGS:
            if (spelled := shapes.matches(_WEEKDAY + spelling)).any():
                for name, texts in shapes.groups(_WEEKDAY + spelling):
                    self._store(name, texts.filter(spelled), dated[spelled])
        self.needs_order: Mask = ~np.isnan(self._fields["first"])
        self.has_day: Mask = ~np.isnan(self._fields["year"])
        self.has_clock: Mask = ~np.isnan(self._fields["hour"])
        # 24-01-31 may start with its year; people do not write that with slashes or points.
        may_start_with_year = shapes.matches(_WEEKDAY + r"[0-9]{2}-[0-9]{2}-[0-9]{2}\b").any()
        self.orders = DATE_ORDERS if may_start_with_year else DATE_ORDERS[:2]

    def _store(self, name: str, texts: pa.Array, rows: Integers) -> None:
        if words := _WORDS.get(name):
            numbers = pa.array(words.values(), pa.float64())
            numbers = numbers.take(pc.index_in(texts, pa.array(list(words))))
        else:
            numbers = pc.cast(pc.if_else(as_mask(pc.equal(texts, "")), None, texts), pa.float64())
        field = "month" if name == "name" else name
        self._fields[field][rows] = numbers.to_numpy(zero_copy_only=False)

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
        given = self._fields
        placed = dict(zip(order, (given["first"], given["middle"], given["year"]), strict=True))
        year, month, day = (
            np.nan_to_num(np.where(self.needs_order, placed[name[0]], given[name]), nan=1).astype(
                int
            )
            for name in ("year", "month", "day")
        )
        year = np.where(year < 100, self._first_year + (year - self._first_year) % 100, year)
        start = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
        date = start.astype("datetime64[D]") + (day - 1)
        real = self.has_day & (month >= 1) & (month <= 12) & (date.astype("datetime64[M]") == start)
        return np.where(real, date.astype(int), np.nan)

    def _seconds(self) -> Floats:
        clock = (np.nan_to_num(self._fields[name]) for name in _CLOCK_FIELDS)
        hour, minute, second, half, ahead, ahead_minutes, zone = clock
        has_half = ~np.isnan(self._fields["half"])
        real = (hour <= np.where(has_half, 12, 24)) & (minute < 60) & (second < 61)
        hour = np.where(has_half, hour % 12 + half, hour) - ahead - zone
        seconds = hour * 3600 + (minute - np.copysign(ahead_minutes, ahead)) * 60 + second
        return np.where(real, seconds, np.nan)
