"""Parquet."""

import io
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from gdcli.data.layout.placement import Layout, check_headings
from gdcli.data.options import ReadOptions
from gdcli.data.sources.batch import Batch
from gdcli.data.sources.table_file import T, TableFile
from gdcli.errors import DataError, shorten
from gdcli.parallel import in_parallel

_PANDAS_INDEX = "__index_level_"


class ParquetFile(TableFile):
    row_word = "row"

    def __init__(self, stream: io.BufferedReader, name: str, options: ReadOptions) -> None:
        from pyarrow import parquet

        # Numbers reach the reader as text with a point, whatever the user's habits.
        self.name, self.options = name, replace(options, decimal=".")
        try:
            self._file = parquet.ParquetFile(
                stream if stream.seekable() else pa.BufferReader(stream.read())
            )
            stored = self._file.schema_arrow.names
        except (pa.ArrowException, OSError, ValueError) as error:
            raise self._damaged(error) from None
        # pandas stores its index last, where it would pass for the target.
        self._order = sorted(
            range(len(stored)), key=lambda p: not stored[p].startswith(_PANDAS_INDEX)
        )
        headings = [
            "" if stored[p].startswith(_PANDAS_INDEX) else stored[p].strip() for p in self._order
        ]
        if not headings:
            raise DataError(f"{name} has no columns.")
        check_headings(headings, name)
        self.layout = Layout(headings, has_header=True)

    def scan(self, work: Callable[[Batch], T], again: bool = False) -> Iterator[T]:
        return in_parallel(lambda piece: work(self._as_text(*piece)), self._pieces())

    def _pieces(self) -> Iterator[tuple[pa.RecordBatch, int]]:
        first = 1
        try:
            for batch in self._file.iter_batches(max(1000, 500_000 // (len(self.names) + 1))):
                yield batch, first
                first += len(batch)
        except (pa.ArrowException, OSError, ValueError) as error:
            raise self._damaged(error) from None

    def _as_text(self, batch: pa.RecordBatch, first: int) -> Batch:
        columns = [_spelled(batch.column(place)).fill_null("") for place in self._order]
        return Batch(columns, first + np.arange(len(batch)))

    def _damaged(self, error: Exception) -> DataError:
        return DataError(f"{self.name} is a damaged Parquet file: {shorten(str(error), 120)}")


def _spelled(values: pa.Array) -> pa.Array:
    try:
        return values.cast(pa.string())
    except pa.ArrowException:  # lists, structures and raw bytes
        return pa.array([None if v is None else str(v) for v in values.to_pylist()], pa.string())
