"""A table file, text or Parquet, as a stream of batches of cells."""

import io
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property
from typing import TypeVar

import numpy as np
import pyarrow as pa

from gdcli.data.layout.placement import Layout, check_headings, find_layout
from gdcli.data.options import Expected, ReadOptions
from gdcli.data.sources.blocks import Block, BlockReader
from gdcli.data.sources.cells import Batch, split_cells
from gdcli.data.sources.raw import open_bytes, source_name, text_pieces
from gdcli.errors import DataError, Notify, UsageError, listing, plural, shorten
from gdcli.parallel import in_parallel

T = TypeVar("T")

HEAD_SIZE = 1 << 20
_PANDAS_INDEX = "__index_level_"


class TableFile(ABC):
    """A table whose layout is known, but whose rows are not read yet."""

    name: str
    options: ReadOptions
    layout: Layout
    expected = Expected()
    row_word = "line"

    @cached_property
    def names(self) -> list[str]:
        return self.layout.names

    @abstractmethod
    def scan(self, work: Callable[[Batch], T], again: bool = False) -> Iterator[T]:
        """Do `work` on each batch, on all cores. With `again`, a pipe is kept for another scan."""

    def locate(self, line: int, column: str) -> str:
        return f"{self.name}, {self.row_word} {line}, column '{shorten(column)}'"

    def find(self, name: str) -> int | None:
        """A column's place: by its exact name, or else in any letter case."""
        place = self._places.get(name)
        return self._places.get(_fold(name)) if place is None else place

    def choose(self, reference: str, option: str) -> int:
        """The column that the user means by a name or by a position from 1."""
        place = self.find(reference)
        if place is not None:
            return place
        if reference.isascii() and reference.isdigit() and 1 <= float(reference) <= len(self.names):
            return int(reference) - 1
        close = get_close_matches(reference, self.names[:1000], 1)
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
    def _places(self) -> dict[str, int]:
        places = list(enumerate(self.names))
        return {_fold(n): p for p, n in reversed(places)} | {n: p for p, n in places}


class TextFile(TableFile):
    def __init__(
        self, stream: io.BufferedReader, name: str, options: ReadOptions, expected: Expected
    ) -> None:
        self.name, self.options, self.expected = name, options, expected
        self._stream = stream
        self._start = stream.tell() if stream.seekable() else None
        self._kept: list[Block] = []
        self._reader: BlockReader | None = self._open()
        self.layout = find_layout(self._reader.head(HEAD_SIZE), name, options, expected)

    def scan(self, work: Callable[[Batch], T], again: bool = False) -> Iterator[T]:
        return in_parallel(
            lambda block: work(split_cells(block, self.layout, self.name)), self._blocks(again)
        )

    def _open(self) -> BlockReader:
        encoding = self.options.encoding
        reader = BlockReader(text_pieces(self._stream, self.name, encoding), self.name, encoding)
        reader.skip(self.options.skip or 0)
        return reader

    def _blocks(self, again: bool) -> Iterator[Block]:
        reader, self._reader = self._reader, None
        if reader is None and self._start is None:
            yield from self._kept
            return
        if reader is None:
            self._stream.seek(self._start or 0)
            reader = self._open()
        reader.skip(self.layout.data_start)
        for block in reader.blocks(self.layout.delimiter, block_size(len(self.names))):
            if again and self._start is None:
                self._kept.append(block)
            yield block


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


def open_table(
    path: str, options: ReadOptions, notify: Notify, expected: Expected | None = None
) -> TableFile:
    stream, name = open_bytes(path), source_name(path)
    if stream.peek(5)[:5] in (b"PAR1\x15", b"PAR1"):  # the mark, then a Thrift field
        return ParquetFile(stream, name, options)
    file = TextFile(stream, name, options, expected or Expected())
    if titles := file.layout.titles:
        notify(
            f"{name}: skipped {plural(len(titles), 'line')} above the table: "
            f"'{shorten(titles[0])}'."
        )
    return file


def block_size(width: int) -> int:
    """Each column of each block costs a few calls, so a wide table needs larger blocks."""
    return min(max(4 << 20, width << 14), 32 << 20)


def _fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())
