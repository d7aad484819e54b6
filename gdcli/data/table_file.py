"""An opened table, whatever its source: its column names, and its rows in batches.

A column of a batch is text, or else numbers, times and durations that were stored as such. Stored
values never pass through text, unless they are to be read as text.
"""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from datetime import timedelta
from difflib import get_close_matches
from functools import cached_property
from numbers import Real
from threading import Semaphore
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdcli.data.columns import DAY, Floats, Form, Integers, Mask, Scale
from gdcli.data.layout import Layout
from gdcli.data.options import Expected, ReadOptions
from gdcli.data.text import StandIns, highest_character, missing_tokens
from gdcli.errors import DataError, UsageError, listing, plural, shorten
from gdcli.parallel import in_parallel

Item = TypeVar("Item")
T = TypeVar("T")

_MOST_COMPARED = 1000  # names, in the search for one like a mistyped name
_ROWS_WORTH_THREADS = 2000  # with fewer, Python's own share of the work leaves them nothing to gain
_CELLS_PER_BATCH = 500_000
_FEWEST_ROWS = 1000  # in a batch, or a wide table would be all overhead

_WHOLE_NUMBERS = 2**53  # floats hold every one up to here
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}

# For each exponent of a 32-bit float, the finest decimal grid that such floats can tell apart.
# Powers of ten are exact up to 1e22.
_FLOAT32_GRIDS = 10.0 ** np.floor((150 - np.arange(256)) * np.log10(2)).clip(0, 22)


class Batch(NamedTuple):
    # Untouched strings with no nulls, or else numbers, times or durations as the source had them.
    columns: list[pa.Array]
    lines: Integers  # where each row starts in the file
    comments: int = 0  # lines among the rows that were passed over
    text: bytes | None = None  # the rows as written, if each line holds just one row's cells
    # By line, the rows with too few or too many cells: how many, and their text.
    misfits: Mapping[int, tuple[int, str]] = {}

    def take(self, rows: Mask | Integers) -> "Batch":
        if rows.dtype != bool:
            return Batch([cells.take(rows) for cells in self.columns], self.lines[rows])
        return self if rows.all() else self.take(np.flatnonzero(rows))


def rows_per_batch(width: int) -> int:
    return max(_FEWEST_ROWS, _CELLS_PER_BATCH // width)


class TableFile(ABC):
    """A table whose layout is known, but whose rows are not read yet."""

    name: str
    options: ReadOptions
    layout: Layout
    expected = Expected()
    row_word = "line"
    takes: tuple[str, ...] = ()  # which of the options for a layout apply to this kind of source
    likely_rows = 0  # if it can be told in advance, to reserve memory by
    index_width = 0  # how many of the first columns are the index of a pandas table
    categorical: Collection[int] = ()  # the places of columns whose type says that they are text
    # For a column of both text and stored numbers, the spellings that stand for the latter.
    stored_numbers: Mapping[int, frozenset[str]] = {}

    @cached_property
    def names(self) -> list[str]:
        return self.layout.names

    @cached_property
    def missing_tokens(self) -> frozenset[str]:
        return missing_tokens(self.options.missing)

    @cached_property
    def stand_ins(self) -> StandIns:
        as_spelled = self.expected.missing if self.expected.rules < 3 else ()
        return StandIns(self.options.missing, as_spelled, self.options.decimal)

    @abstractmethod
    def scan(self, work: Callable[[Batch], T], again: bool = False) -> Iterator[T]:
        """Do `work` on each batch, in threads. With `again`, a pipe is kept for another scan."""

    def map(self, work: Callable[[Item], T], items: Iterable[Item]) -> Iterator[T]:
        """In order. However many maps are running, no more threads work than --threads allows."""
        threads = self.options.threads or (
            1 if 0 < self.likely_rows < _ROWS_WORTH_THREADS else None
        )

        def work_in_turn(item: Item) -> T:
            with self._turns:
                return work(item)

        return map(work, items) if threads == 1 else in_parallel(work_in_turn, items, threads)

    def scan_numbers(self, work: Callable[[Batch], T], places: Collection[int]) -> Iterator[T]:
        """Like a `scan` with `again`, where the columns at `places` may come ready parsed."""
        return self.scan(work, again=True)

    def locate(self, line: int, column: str) -> str:
        return f"{self.name}, {self.row_word} {line}, column '{shorten(column)}'"

    def misfit_error(self, line: int, cells: int, text: str) -> DataError:
        misread = " If the table was misread, give --delimiter or --skip."
        return DataError(
            f"{self.name}, {self.row_word} {line}: the row has {plural(cells, 'cell')}, "
            f"but the table has {plural(len(self.names), 'column')}: '{shorten(text)}'.",
            f"Mend or delete that {self.row_word}.{misread if self.layout.delimiter else ''}",
        )

    def find(self, name: str) -> int | None:
        """A column's place: by its exact name, or else in any letter case and with spaces for _."""
        place = self._places.get(name)
        return self._places.get(_fold(name)) if place is None else place

    def choose(self, reference: str, option: str) -> int:
        """The column that the user means by a name or by a position from 1."""
        place = self.find(reference)
        if place is not None:
            return place
        if reference.isascii() and reference.isdigit() and 1 <= float(reference) <= len(self.names):
            return int(reference) - 1
        close = get_close_matches(reference, self.names[:_MOST_COMPARED], 1)
        guess = f"Did you mean '{close[0]}'? " if close else ""
        raise UsageError(
            f"{option}: {self.name} has no column '{shorten(reference)}'.",
            f"{guess}Its columns are {listing(self.names, 30)}.",
        )

    def choose_all(self, lists: Iterable[str], option: str) -> list[int]:
        """Columns from comma-separated lists. A name may hold a comma itself."""
        references = [
            reference.strip()
            for text in lists
            for reference in ([text] if self.find(text) is not None else text.split(","))
        ]
        return sorted({self.choose(reference, option) for reference in references if reference})

    @cached_property
    def _turns(self) -> AbstractContextManager[object]:
        return Semaphore(self.options.threads) if self.options.threads else nullcontext()

    @cached_property
    def _places(self) -> dict[str, int]:
        places = list(enumerate(self.names))
        return {_fold(n): p for p, n in reversed(places)} | {n: p for p, n in places}


def _fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().replace("_", " ").split())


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


def column_of(values: Any) -> tuple[pa.Array | pa.ChunkedArray, frozenset[str]]:
    """Python's values of one type keep it. Mixed ones are spelled, and their fractions named."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values, frozenset()
    is_temporal = isinstance(values, np.ndarray) and values.dtype.kind in "mM"
    if is_temporal and np.datetime_data(values.dtype)[0] not in _PER_SECOND:  # Arrow's only units
        values = values.astype(f"{values.dtype.kind}8[s]")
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
    if isinstance(value, float) and value.is_integer() and abs(value) <= _WHOLE_NUMBERS:
        return str(int(value))
    is_missing = not isinstance(value, str) and str(value) in ("None", "nan", "NaT", "<NA>")
    return "" if is_missing else str(value)


def _are_alike(values: Any) -> bool:
    kinds = set(map(type, values)) - {type(None)}
    return len(kinds) <= 1 or (bool not in kinds and all(issubclass(kind, Real) for kind in kinds))
