"""Periods and intervals, which pandas and DuckDB hand over as bare counts or as structures."""

import json

import numpy as np
import pyarrow as pa

from gdcli.data.columns import DAY

_MONTHS_IN = {"Y": 12, "A": 12, "Q": 3, "M": 1}
_NUMPY_UNITS = {"D": "D", "H": "h", "T": "m", "min": "m", "S": "s", "L": "ms", "U": "us", "N": "ns"}
_MONTHS = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC"
_DAYS_IN_A_MONTH = 30  # as DuckDB counts them


def as_pandas_shows(values: pa.Array, field: pa.Field) -> pa.Array:
    """A period is its start, a band is text such as (0, 10], and a span of time is a duration."""
    if pa.types.is_dictionary(values.type):
        return as_pandas_shows(values.dictionary, field).take(values.indices)
    if pa.types.is_interval(values.type):
        spans = values.to_pylist()
        return pa.array([span and _microseconds(*span) for span in spans], pa.duration("us"))
    noted = field.metadata or {}  # where the type is, unless pandas has been imported
    name = noted.get(b"ARROW:extension:name", b"").decode()
    details = noted.get(b"ARROW:extension:metadata", b"")
    if isinstance(values.type, pa.ExtensionType):
        name, details = values.type.extension_name, values.type.__arrow_ext_serialize__()
        values = values.storage if name.startswith("pandas.") else values
    if name == "pandas.period":
        return _starts(values, json.loads(details)["freq"])
    return _bands(values, json.loads(details)["closed"]) if name == "pandas.interval" else values


def _microseconds(months: int, days: int, nanoseconds: int) -> int:
    return (months * _DAYS_IN_A_MONTH + days) * DAY * 10**6 + nanoseconds // 1000


def _starts(periods: pa.Array, frequency: str) -> pa.Array:
    """They count from 1970. A frequency such as Q-MAR or W-SUN names where a year or week ends."""
    unit, _, end = frequency.lstrip("0123456789").partition("-")
    counts = periods.fill_null(0).to_numpy()
    if unit in _MONTHS_IN:
        early = 11 - _MONTHS.split().index(end or "DEC")
        starts = (counts * _MONTHS_IN[unit] - early).astype("M8[M]")
    elif unit == "W":
        last_day = np.busday_offset(np.datetime64("1969-12-28"), 0, "forward", end.title())
        starts = last_day + 7 * counts - 6
    elif unit == "B":
        starts = np.busday_offset(np.datetime64("1970-01-01"), counts)
    else:
        starts = counts.astype(f"M8[{_NUMPY_UNITS.get(unit, unit)}]")
    return pa.array(starts.astype("M8[us]"), mask=np.asarray(periods.is_null()))


def _bands(intervals: pa.Array, closed: str) -> pa.Array:
    opening = "[" if closed in ("left", "both") else "("
    closing = "]" if closed in ("right", "both") else ")"
    ends = intervals.to_pylist()
    return pa.array([e and f"{opening}{e['left']}, {e['right']}{closing}" for e in ends], "string")
