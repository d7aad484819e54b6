"""Columns made of Python's own values, as a workbook or a caller's lists give them."""

from contextlib import suppress
from datetime import timedelta
from numbers import Real
from typing import Any

import pyarrow as pa

from gdcli.data.sources.batch import WHOLE_NUMBERS


def column_of(values: Any) -> tuple[pa.Array | pa.ChunkedArray, frozenset[str]]:
    """Cells of one type keep it. Mixed ones are spelled, and the fractions among them named."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values, frozenset()
    # Left to itself, Arrow would take 5 for a date if dates came before it.
    if getattr(values, "dtype", object) != object or _are_alike(values):  # noqa: E721
        with suppress(pa.ArrowException, TypeError, OverflowError):
            return pa.array(values, from_pandas=True), frozenset()
    cells = [spell(value) for value in values]
    pairs = zip(values, cells, strict=True)
    stored = frozenset(c for v, c in pairs if isinstance(v, Real | timedelta) and "." in c)
    return pa.array(cells, pa.string()), stored


def spell(value: object) -> str:
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if isinstance(value, bool):
        return str(value).lower()  # as Arrow spells a column of them
    if isinstance(value, float) and value.is_integer() and abs(value) <= WHOLE_NUMBERS:
        return str(int(value))
    return "" if value is None or str(value) == "<NA>" else str(value)


def _are_alike(values: Any) -> bool:
    kinds = set(map(type, values)) - {type(None)}
    return len(kinds) <= 1 or (bool not in kinds and all(issubclass(kind, Real) for kind in kinds))
