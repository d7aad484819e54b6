"""Numbers, times and durations that their source stored as such. They never pass through text."""

from contextlib import suppress
from functools import cache

import numpy as np
import pyarrow as pa

from gdcli.data.columns import DAY, Floats, Form, Scale

_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}

# For each exponent of a 32-bit float, the finest decimal grid that such floats can tell apart.
# Powers of ten are exact up to 1e22.
_FLOAT32_GRIDS = 10.0 ** np.floor((150 - np.arange(256)) * np.log10(2)).clip(0, 22)


def read_stored(
    cells: pa.Array, tokens: frozenset[str], trained: Form | None
) -> tuple[Floats, Scale] | None:
    """None if the values do not suit the column, which their spelling then shows in a message."""
    values, scale = _values(cells, bool(trained and trained.raw_durations))
    if scale == "number" and (stand_ins := _numbers_among(tokens)):
        values = np.where(np.isin(values, stand_ins), np.nan, values)
    if trained is None:
        whole_days = scale == "datetime" and not (values % DAY > 0).any()
        scale = "date" if whole_days else scale
    elif {scale, trained.scale} == {"date", "datetime"}:
        values, scale = values // DAY * DAY if scale == "datetime" else values, trained.scale
    elif scale != trained.scale or trained.suffix == "%":  # 0.45 may mean 45% or 0.45%
        return None
    return None if np.isinf(values).any() else (values, scale)


def seconds_in(cells: pa.Array) -> Floats:
    """Of a duration, or since 1970 or midnight."""
    seconds: Floats = _counts(cells) / _PER_SECOND[cells.type.unit]
    return seconds


def _values(cells: pa.Array, raw_durations: bool) -> tuple[Floats, Scale]:
    kind = cells.type
    if pa.types.is_date(kind):
        return _counts(cells.cast(pa.date32(), safe=False)) * DAY, "date"
    if pa.types.is_timestamp(kind):
        return seconds_in(cells), "datetime"
    if pa.types.is_time(kind):
        return seconds_in(cells), "time"
    if pa.types.is_duration(kind):
        return _counts(cells) if raw_durations else seconds_in(cells), "number"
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


@cache
def _numbers_among(tokens: frozenset[str]) -> list[float]:
    """Such as the -999 of --missing -999."""
    numbers = []
    for token in tokens:
        with suppress(ValueError):
            numbers.append(float(token))
    return [number for number in numbers if not np.isnan(number)]
