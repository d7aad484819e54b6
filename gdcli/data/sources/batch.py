"""What every source hands over: some rows of a table, column by column."""

from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from gdcli.data.columns import Integers, Mask
from gdcli.data.values.arrays import highest_character
from gdcli.data.values.stored import seconds_in

WHOLE_NUMBERS = 2**53  # floats hold every one up to here
_CELLS_PER_BATCH = 500_000
_FEWEST_ROWS = 1000  # in a batch, or a wide table would be all overhead


class Batch(NamedTuple):
    # Untouched strings with no nulls, or else numbers, times or durations as the source had them.
    columns: list[pa.Array]
    lines: Integers  # where each row starts in the file
    comments: int = 0  # lines among the rows that were passed over
    text: bytes | None = None  # the rows as written, if each line holds just one row's cells

    def take(self, rows: Mask) -> "Batch":
        if rows.all():
            return self
        return Batch([c.filter(rows) for c in self.columns], self.lines[rows], self.comments)


def rows_per_batch(width: int) -> int:
    return max(_FEWEST_ROWS, _CELLS_PER_BATCH // width)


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


def is_text(cells: pa.Array) -> bool:
    return bool(cells.type == pa.string())


def may_hold_words(cells: pa.Array) -> bool:
    """A quick sieve: digits, signs and decimal marks all sort before the letters."""
    return is_text(cells) and highest_character(cells) >= "A"


def spelled(cells: pa.Array) -> pa.Array:
    """Any column of a batch as strings, with "" for no value."""
    if is_text(cells):
        return cells
    if pa.types.is_duration(cells.type):
        cells = pa.array(seconds_in(cells), from_pandas=True)
    elif pa.types.is_timestamp(cells.type):  # in UTC, which needs no database of zones
        cells = _clock_text(cells.cast(pa.timestamp(cells.type.unit)), "Z" if cells.type.tz else "")
    elif pa.types.is_time(cells.type):
        cells = _clock_text(cells, "")
    text = cells.cast(pa.string())
    if pa.types.is_float64(cells.type):  # Arrow would write a phone number as 8.1234567e+10
        whole = pc.and_(
            pc.equal(pc.floor(cells), cells), pc.less_equal(pc.abs(cells), WHOLE_NUMBERS)
        )
        text = pc.coalesce(pc.if_else(whole, cells, None).cast(pa.int64()).cast(pa.string()), text)
    return text.fill_null("")


def _clock_text(moments: pa.Array, zone: str) -> pa.Array:
    """Without the zeros of 10:30:00.000."""
    text = moments.cast(pa.string())
    return pc.replace_substring_regex(text, r"(\.0+)?$", zone, max_replacements=1)
