"""The text of a file or a pipe, which may have to be read more than once."""

import io
import os
from collections.abc import Iterator

from gdcli.data.options import ReadOptions
from gdcli.data.sources.raw import text_pieces
from gdcli.data.sources.text.chunks import Chunk, ChunkReader

HEAD_SIZE = 1 << 20
_HEAD_LINES = 1000


class TextInput:
    """It starts below the lines that --skip names."""

    def __init__(self, stream: io.BufferedReader, name: str, options: ReadOptions) -> None:
        self.name, self._options = name, options
        self._stream = stream
        self._start = stream.tell() if stream.seekable() else None
        self.size = os.fstat(stream.fileno()).st_size  # 0 for a pipe
        self._kept: list[Chunk] = []
        self._unused_reader: ChunkReader | None = self._open()

    def first_lines(self, size: int = 0, most: int | None = _HEAD_LINES) -> list[str]:
        assert self._unused_reader
        return self._unused_reader.head(size or HEAD_SIZE, most)

    def chunks(self, skip: int, delimiter: str | None, size: int, again: bool) -> Iterator[Chunk]:
        """Below `skip` more lines. With `again`, a pipe's chunks are kept for the next call."""
        reader, self._unused_reader = self._unused_reader, None
        if reader is None and self._start is None:
            yield from self._kept
            return
        if reader is None:
            self._stream.seek(self._start or 0)
            reader = self._open()
        reader.skip(skip)
        for chunk in reader.chunks(delimiter, size):
            if again and self._start is None:
                self._kept.append(chunk)
            yield chunk

    def _open(self) -> ChunkReader:
        encoding = self._options.encoding
        reader = ChunkReader(text_pieces(self._stream, self.name, encoding), self.name, encoding)
        reader.skip(self._options.skip or 0)
        return reader
