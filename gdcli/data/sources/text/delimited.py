"""CSV and its dialects."""

import io
from collections.abc import Callable, Iterator

from gdcli.data.layout.placement import find_layout
from gdcli.data.options import Expected, ReadOptions
from gdcli.data.sources.batch import Batch
from gdcli.data.sources.raw import text_pieces
from gdcli.data.sources.table_file import T, TableFile
from gdcli.data.sources.text.chunks import Chunk, ChunkReader
from gdcli.data.sources.text.first_rows import choose_delimiter, refuse_wide_lines, split_rows
from gdcli.data.sources.text.splitting import split_cells
from gdcli.parallel import in_parallel

HEAD_SIZE = 1 << 20


class TextFile(TableFile):
    def __init__(
        self, stream: io.BufferedReader, name: str, options: ReadOptions, expected: Expected
    ) -> None:
        self.name, self.options, self.expected = name, options, expected
        self._stream = stream
        self._start = stream.tell() if stream.seekable() else None
        self._kept: list[Chunk] = []
        self._reader: ChunkReader | None = self._open()
        lines = self._reader.head(HEAD_SIZE)
        delimiter = options.delimiter or choose_delimiter(lines, expected)
        refuse_wide_lines(lines, delimiter, name)
        rows = split_rows(lines, delimiter, options.skip or 0)
        self.layout = find_layout(rows, delimiter, name, options, expected)

    def scan(self, work: Callable[[Batch], T], again: bool = False) -> Iterator[T]:
        return in_parallel(
            lambda chunk: work(split_cells(chunk, self.layout, self.name)), self._chunks(again)
        )

    def _open(self) -> ChunkReader:
        encoding = self.options.encoding
        reader = ChunkReader(text_pieces(self._stream, self.name, encoding), self.name, encoding)
        reader.skip(self.options.skip or 0)
        return reader

    def _chunks(self, again: bool) -> Iterator[Chunk]:
        reader, self._reader = self._reader, None
        if reader is None and self._start is None:
            yield from self._kept
            return
        if reader is None:
            self._stream.seek(self._start or 0)
            reader = self._open()
        reader.skip(self.layout.data_start - (self.options.skip or 0))
        for chunk in reader.chunks(self.layout.delimiter, chunk_size(len(self.names))):
            if again and self._start is None:
                self._kept.append(chunk)
            yield chunk


def chunk_size(width: int) -> int:
    """Each column of each chunk costs a few calls, so a wide table needs larger chunks."""
    return min(max(4 << 20, width << 14), 32 << 20)
