"""Numbers, times and durations that a workbook, Parquet or Python holds as such.

A column of a batch is text, or else such stored values. They never pass through text, unless they
are to be read as text.
"""

from contextlib import suppress
from datetime import timedelta
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdcli.data.columns import DAY, Floats, Form, Scale
from gdcli.data.text import StandIns, as_mask, highest_character

_WHOLE_NUMBERS = 2**53  # floats hold every one up to here
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}

# For each exponent of a 32-bit float, the finest decimal grid that such floats can tell apart.
# Powers of ten are exact up to 1e22.
_FLOAT32_GRIDS = 10.0 ** np.floor((150 - np.arange(256)) * np.log10(2)).clip(0, 22)


def is_text(cells: pa.Array) -> bool:
    return bool(cells.type == pa.string())


def may_hold_words(cells: pa.Array) -> bool:
    """A quick sieve: digits, signs and decimal marks all sort before the letters."""
    return is_text(cells) and highest_character(cells) >= "A"


def column_of(values: Any) -> tuple[pa.Array | pa.ChunkedArray, frozenset[str]]:
    """Python's values of one type keep it. Mixed ones are spelled, and their fractions named."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values, frozenset()
    if isinstance(kind := getattr(values, "dtype", object), np.dtype):
        values = getattr(values, "values", values)  # Arrow takes a pandas Series more slowly
        if kind.kind in "mM" and np.datetime_data(kind)[0] not in _PER_SECOND:  # Arrow's only units
            values = values.astype(f"{kind.kind}8[s]")
    with suppress(pa.ArrowException, TypeError, ValueError, OverflowError):
        column = pa.array(values, from_pandas=True)
        if kind != object or is_text(column) or _are_alike(values, column):  # noqa: E721
            return column, frozenset()
    cells = [spell(value) for value in values]
    pairs = zip(values, cells, strict=True)
    stored = frozenset(c for v, c in pairs if isinstance(v, Real | timedelta) and "." in c)
    return pa.array(cells, pa.string()), stored


def _are_alike(values: Any, column: pa.Array) -> bool:
    """Left to itself, Arrow would take 5 for a date if dates came before it."""
    filled = compress(values, as_mask(column.is_valid()).tolist()) if column.null_count else values
    kinds = set(map(type, filled))
    return len(kinds) <= 1 or (bool not in kinds and all(issubclass(kind, Real) for kind in kinds))


def text_or_stored(values: pa.Array) -> pa.Array:
    """Whatever is no number, time or duration becomes a string, to be read as a CSV's cell is."""
    if pa.types.is_dictionary(values.type):
        labels = text_or_stored(values.dictionary)
        values = labels.take(values.indices)
    kind = values.type
    is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    if is_number or (pa.types.is_temporal(kind) and not pa.types.is_interval(kind)):
        return values.cast(pa.float32()) if pa.types.is_float16(kind) else values
    try:
        # A slice shares its bytes with the whole column, and some searches run over all of them.
        text = pa.concat_arrays([values]).cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, structures and raw bytes
        text = pa.array([None if v is None else str(v) for v in values.to_pylist()], pa.string())
    return text.fill_null("")


def spell(value: object) -> str:
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if isinstance(value, bool):
        return str(value).lower()  # as Arrow spells a column of them
    if isinstance(value, float) and value.is_integer() and abs(value) <= _WHOLE_NUMBERS:
        return str(int(value))
    is_missing = not isinstance(value, str) and str(value) in ("None", "nan", "NaT", "<NA>")
    return "" if is_missing else str(value)


def spelled(cells: pa.Array) -> pa.Array:
    """Any column of a batch as strings, with "" for no value."""
    if is_text(cells):
        return cells
    if pa.types.is_duration(cells.type):
        cells = pa.array(_seconds_in(cells), from_pandas=True)
    elif pa.types.is_timestamp(cells.type):  # in UTC, which needs no database of zones
        cells = _clock_text(cells.cast(pa.timestamp(cells.type.unit)), "Z" if cells.type.tz else "")
    elif pa.types.is_time(cells.type):
        cells = _clock_text(cells, "")
    text = cells.cast(pa.string())
    if pa.types.is_float64(cells.type):  # Arrow would write a phone number as 8.1234567e+10
        whole = pc.and_(
            pc.equal(pc.floor(cells), cells), pc.less_equal(pc.abs(cells), _WHOLE_NUMBERS)
        )
        text = pc.coalesce(pc.if_else(whole, cells, None).cast(pa.int64()).cast(pa.string()), text)
    return text.fill_null("")


def _clock_text(moments: pa.Array, zone: str) -> pa.Array:
    """Without the zeros of 10:30:00.000."""
    text = moments.cast(pa.string())
    return pc.replace_substring_regex(text, r"(\.0+)?$", zone, max_replacements=1)


def read_stored(
    cells: pa.Array, stand_ins: StandIns, trained: Form | None
) -> tuple[Floats, Scale] | None:
    """None if the values do not suit the column, which their spelling then shows in a message."""
    values, scale = _values(cells, bool(trained and trained.raw_durations))
    if scale == "number":
        values = stand_ins.blanked(values, are_stored=True)
    if trained is None:
        whole_days = scale == "datetime" and not (values % DAY > 0).any()
        scale = "date" if whole_days else scale
    elif {scale, trained.scale} == {"date", "datetime"}:
        values, scale = values // DAY * DAY if scale == "datetime" else values, trained.scale
    elif scale != trained.scale or trained.suffix == "%":  # 0.45 may mean 45% or 0.45%
        return None
    return None if np.isinf(values).any() else (values, scale)


def _seconds_in(cells: pa.Array) -> Floats:
    """Of a duration, or since 1970 or midnight."""
    seconds: Floats = _counts(cells) / _PER_SECOND[cells.type.unit]
    return seconds


def _values(cells: pa.Array, raw_durations: bool) -> tuple[Floats, Scale]:
    kind = cells.type
    if pa.types.is_date(kind):
        return _counts(cells.cast(pa.date32(), safe=False)) * DAY, "date"
    if pa.types.is_timestamp(kind):
        return _seconds_in(cells), "datetime"
    if pa.types.is_time(kind):
        return _seconds_in(cells), "time"
    if pa.types.is_duration(kind):
        return _counts(cells) if raw_durations else _seconds_in(cells), "number"
    if pa.types.is_float32(kind):
        return _as_written(cells.to_numpy(zero_copy_only=False)), "number"
    if pa.types.is_decimal(kind):
        return _floats(cells).round(kind.scale), "number"  # the cast can be off by a last bit
    return _floats(cells), "number"


def _counts(cells: pa.Array) -> Floats:
    return _floats(cells.view(pa.int32() if cells.type.bit_width == 32 else pa.int64()))


def _floats(cells: pa.Array) -> Floats:
    values: Floats = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return values


def _as_written(short: np.ndarray) -> Floats:
    """0.7 in 32 bits is 0.699999988, which would fall on the wrong side of a threshold of 0.7."""
    grid = _FLOAT32_GRIDS[(short.view(np.uint32) >> 23).astype(np.uint8)]
    rounded = np.rint(short * grid) / grid
    return np.where(rounded.astype(np.float32) == short, rounded, short)
