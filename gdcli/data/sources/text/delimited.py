"""CSV and its dialects."""

from collections.abc import Callable, Collection, Iterator, Mapping

import numpy as np
import pyarrow as pa

from gdcli.data.layout.placement import find_layout
from gdcli.data.options import Expected, ReadOptions
from gdcli.data.sources.batch import Batch
from gdcli.data.sources.table_file import T, TableFile
from gdcli.data.sources.text.chunks import Chunk
from gdcli.data.sources.text.first_rows import choose_delimiter, refuse_wide_lines, split_rows
from gdcli.data.sources.text.splitting import split_cells
from gdcli.data.sources.text.text_input import TextInput
from gdcli.data.values.plain_numbers import read_plain

_LEAST_CHUNK, _QUICKEST_CHUNK, _MOST_CHUNK = 2 << 20, 4 << 20, 32 << 20  # bytes
_CHUNK_PER_COLUMN = 1 << 14
_CHUNKS_IN_A_HELD_FILE = 16


class DelimitedFile(TableFile):
    takes = ("delimiter", "header", "skip")

    def __init__(self, text: TextInput, options: ReadOptions, expected: Expected) -> None:
        self.name, self.options, self.expected = text.name, options, expected
        self._text = text
        lines = text.first_lines()
        delimiter = options.delimiter or choose_delimiter(lines, expected)
        refuse_wide_lines(lines, delimiter, self.name)
        rows = split_rows(lines, delimiter, options.skip or 0)
        self.layout = find_layout(rows, delimiter, self.name, options, expected)
        self._first_rows = [row for row in rows if row.start >= self.layout.data_start]
        self.likely_rows = text.size * len(lines) // sum(map(len, lines))

    def scan(self, work: Callable[[Batch], T], again: bool = False) -> Iterator[T]:
        return self._scan(work, again, chunk_size(len(self.names), 0), {})

    def scan_numbers(self, work: Callable[[Batch], T], places: Collection[int]) -> Iterator[T]:
        """Parsing a number while the line is split saves a third of the time."""
        is_usual = self.options.decimal != "," and not self.options.missing
        size = chunk_size(len(self.names), self._text.size)
        is_long = self._text.size > 2 * size or not self._text.size
        found = {p: self._plain_type(p) for p in places} if is_usual and is_long else {}
        return self._scan(work, True, size, {place: kind for place, kind in found.items() if kind})

    def _scan(
        self, work: Callable[[Batch], T], again: bool, size: int, types: Mapping[int, pa.DataType]
    ) -> Iterator[T]:
        layout = self.layout

        def split_and_work(chunk: Chunk) -> T:
            # The first chunk stays text, in which its numbers prove their decimal mark.
            is_first = chunk.first_line == layout.data_start + 1
            return work(split_cells(chunk, layout, self.name, {} if is_first else types))

        above = layout.data_start - (self.options.skip or 0)
        return self.map(split_and_work, self._text.chunks(above, layout.delimiter, size, again))

    def _plain_type(self, place: int) -> pa.DataType | None:
        """Of a column whose first cells are whole numbers, or prove a decimal point."""
        cells = [row.cells[place] for row in self._first_rows if place < len(row.cells)]
        plain = read_plain(pa.array(cells, pa.string()), self.missing_tokens)
        if plain is None or plain.mark == "," or np.isnan(plain.values).all():
            return None
        return pa.float64() if plain.mark else pa.int64()


def chunk_size(width: int, held: int) -> int:
    """Each column of each chunk costs a few calls, so a wide table needs larger chunks.

    They are also worth their memory where much more, `held` bytes of the file, is kept anyway.
    """
    affordable = min(held // _CHUNKS_IN_A_HELD_FILE, _QUICKEST_CHUNK)
    return min(max(_LEAST_CHUNK, affordable, width * _CHUNK_PER_COLUMN), _MOST_CHUNK)
