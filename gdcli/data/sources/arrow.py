"""Tables whose columns have types: Parquet files, and the tables of a Python caller.

pandas and DuckDB hand periods and intervals over as bare counts or as structures. They are turned
into what pandas shows.
"""

import io
import json
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Set
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa

from gdcli.data.columns import DAY
from gdcli.data.layout import Layout, check_headings
from gdcli.data.options import Expected, ReadOptions
from gdcli.data.sources import Batch, Places, T, TableFile, rows_per_batch
from gdcli.data.stored import column_of, text_or_stored
from gdcli.errors import DataError, UsageError, plural, shorten

_UNNAMED_INDEX = "__index_level_"

_MONTHS_IN = {"Y": 12, "A": 12, "Q": 3, "M": 1}
_NUMPY_UNITS = {"D": "D", "H": "h", "T": "m", "min": "m", "S": "s", "L": "ms", "U": "us", "N": "ns"}
_MONTHS = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC"
_DAYS_IN_A_MONTH = 30  # as DuckDB counts them


class _ArrowTable(TableFile):
    row_word = "row"
    _failure = "cannot be read"

    def _lay_out(self, schema: pa.Schema, rows: int) -> None:
        """pandas stores its index last, where it would pass for the target. It goes first."""
        pandas = schema.pandas_metadata or {}
        index = pandas.get("index_columns", ())
        self.likely_rows, self._counter = rows, range(0)
        # An evenly spaced index is only described, and the description may be out of date.
        for described in (i for i in index if isinstance(i, dict) and i.get("name") is not None):
            counter = range(described["start"], described["stop"], described["step"])
            if len(counter) == rows > 0 and str(described["name"]) not in schema.names:
                self._counter, index = counter, [str(described["name"])]
                schema = schema.append(pa.field(index[0], pa.int64()))
        is_index = [name in index or name.startswith(_UNNAMED_INDEX) for name in schema.names]
        order = sorted(range(len(schema)), key=lambda place: not is_index[place])
        self._fields = {place: schema.field(place) for place in order}
        self.index_width = sum(is_index)
        # Parquet keeps a dictionary of text alone, and pandas notes its other categories.
        noted = {c["name"] for c in pandas.get("columns", ()) if c["pandas_type"] == "categorical"}
        self.categorical = {
            place
            for place, field in enumerate(self._fields.values())
            if pa.types.is_dictionary(field.type) or field.name in noted
        }
        names = (field.name for field in self._fields.values())
        headings = ["" if name.startswith(_UNNAMED_INDEX) else name.strip() for name in names]
        check_headings(headings, self.name)
        self.layout = Layout(headings, has_header=True)

    @abstractmethod
    def _record_batches(self, rows: int) -> Iterator[pa.RecordBatch]: ...

    def scan(self, work: Callable[[Batch], T], numbers: Places | None = None) -> Iterator[T]:
        return self.map(lambda numbered: work(self._batch(*numbered)), self._numbered_batches())

    def _numbered_batches(self) -> Iterator[tuple[pa.RecordBatch, int]]:
        first = 1
        with self._refusing_faults():
            for rows in self._record_batches(rows_per_batch(len(self.names))):
                yield rows, first
                first += len(rows)

    def _batch(self, rows: pa.RecordBatch, first: int) -> Batch:
        lines, stored = first + np.arange(len(rows)), rows.columns
        if self._counter:
            stored.append(pa.array(self._counter.start + self._counter.step * (lines - 1)))
        with self._refusing_faults():
            columns = [stored[place] for place in self._fields]
            if self.expected.rules >= 3:
                columns = list(map(_as_pandas_shows, columns, self._fields.values()))
            return Batch(list(map(text_or_stored, columns)), lines)

    @contextmanager
    def _refusing_faults(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError, ValueError) as error:
            raise DataError(f"{self.name} {self._failure}: {shorten(str(error), 120)}") from None


class ParquetFile(_ArrowTable):
    _failure = "is a damaged Parquet file"

    def __init__(
        self, stream: io.BufferedReader, name: str, options: ReadOptions, expected: Expected
    ) -> None:
        from pyarrow import parquet

        self.name, self.options, self.expected = name, options, expected
        with self._refusing_faults():
            source = stream if stream.seekable() else pa.BufferReader(stream.read())
            self._file = parquet.ParquetFile(
                source,
                pre_buffer=False,
                buffer_size=1 << 18,
                coerce_int96_timestamp_unit="us",  # nanoseconds wrap round in the year 2262
            )
            self._lay_out(self._file.schema_arrow, self._file.metadata.num_rows)

    def _record_batches(self, rows: int) -> Iterator[pa.RecordBatch]:
        # Arrow's own threads cannot be limited for one file.
        yield from self._file.iter_batches(rows, use_threads=self.options.threads is None)


class PythonTable(_ArrowTable):
    name = "the table"

    def __init__(self, source: Any, options: ReadOptions, expected: Expected) -> None:
        self.options, self.expected = options, expected
        levels = _named_levels(source) if _is_frame(source) else []
        with self._refusing_faults():
            if isinstance(source, Mapping) or _is_frame(source):
                table = self._from_columns([*levels, *source.items()])
            elif hasattr(source, "__arrow_c_stream__"):
                table = pa.RecordBatchReader.from_stream(source).read_all()
            else:
                raise UsageError(
                    f"A table cannot be read from a {type(source).__name__}.",
                    "Give a path, a mapping of columns, or a table of pandas, Polars or DuckDB.",
                )
            # What is left of a frame's row numbers after filtering is not one of its columns.
            unnamed = [name for name in table.column_names if name.startswith(_UNNAMED_INDEX)]
            self._table = table.drop_columns(unnamed)
            self._lay_out(self._table.schema, len(self._table))
        self.index_width += len(levels)

    def _record_batches(self, rows: int) -> Iterator[pa.RecordBatch]:
        yield from self._table.to_batches(rows)

    def _from_columns(self, pairs: list[tuple[Any, Any]]) -> pa.Table:
        columns: list[pa.Array | pa.ChunkedArray] = []
        stored = {}
        for place, (name, values) in enumerate(pairs):
            is_list = hasattr(values, "__len__") and getattr(values, "ndim", 1) == 1
            if not is_list or isinstance(values, str | bytes | Mapping | Set):
                raise DataError(f"Column '{name}' is not a list with a value for each row.")
            column, stored[place] = column_of(values)
            if columns and len(column) != len(columns[0]):
                raise DataError(
                    f"Column '{name}' has {plural(len(column), 'row')}, "
                    f"but '{pairs[0][0]}' has {len(columns[0]):,}."
                )
            columns.append(column)
        self.stored_numbers = {place: found for place, found in stored.items() if found}
        # Saved models know the heading ("sales", 2024) as Arrow spells it, with each part as text.
        names = [str(tuple(map(str, n)) if isinstance(n, tuple) else n) for n, _ in pairs]
        return pa.table(columns, names)


def _is_frame(source: Any) -> bool:
    """pandas' own export is slower, and gives mixed cells the type of the first."""
    return hasattr(source, "itertuples")


def _named_levels(frame: Any) -> list[tuple[Any, Any]]:
    """The parts of its index that are columns of the table."""
    named = (p for p, name in enumerate(frame.index.names) if name not in (None, *frame.columns))
    return [(frame.index.names[place], frame.index.get_level_values(place)) for place in named]


def _as_pandas_shows(values: pa.Array, field: pa.Field) -> pa.Array:
    """A period is its start, a band is text such as (0, 10], and a span of time is a duration."""
    if pa.types.is_dictionary(values.type):
        labels = _as_pandas_shows(values.dictionary, field)
        return pa.DictionaryArray.from_arrays(values.indices, labels)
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
