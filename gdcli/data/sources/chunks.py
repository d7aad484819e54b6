"""The text of a file or a pipe, in chunks of whole records that know the line they start on."""

import codecs
import gzip
import io
import os
import re
import zlib
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from gdcli.data.options import ReadOptions
from gdcli.errors import DataError

PIECE = 1 << 20

MAX_ROW = 64 << 20
HEAD_SIZE, _HEAD_LINES = 1 << 20, 1000
_NEWLINE, _RETURN, _QUOTE = b'\n\r"'


def _decoded(stream: io.BufferedReader, name: str, encoding: str) -> Iterator[str]:
    """A byte-order mark overrules `encoding`. The caller gives a UnicodeError its line."""
    import webencodings

    unpacked = gzip.GzipFile(fileobj=stream) if stream.peek(2)[:2] == b"\x1f\x8b" else stream
    pieces = iter(lambda: unpacked.read(PIECE), b"")
    try:
        if encoding.startswith("utf-32"):  # the web has none, and takes its mark for UTF-16's
            yield from codecs.iterdecode(pieces, encoding)
        else:
            unless_marked = webencodings.Encoding(encoding, codecs.lookup(encoding))
            yield from webencodings.iter_decode(pieces, unless_marked, "strict")[0]
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"{name} is damaged or cut short: {error}.") from None


class Chunk(NamedTuple):
    data: bytes  # UTF-8, ending with a line end
    first_line: int
    lines: int


class TextInput:
    """It may be read more than once."""

    def __init__(self, stream: io.BufferedReader, name: str, options: ReadOptions) -> None:
        self.name, self._stream, self._options = name, stream, options
        self.size = os.fstat(stream.fileno()).st_size  # 0 for a pipe
        self._start = stream.tell() if stream.seekable() else None
        self._kept: list[Chunk] | None = None  # once `chunks` has been called
        self._begin()

    def first_lines(self, size: int = 0, most: int | None = _HEAD_LINES) -> list[str]:
        """Below those that --skip names, with their ends, and without using them up."""
        self._pass_over(self._options.skip or 0)
        self._fill(size or HEAD_SIZE)
        while not self._ended and len(self._pending) < MAX_ROW and count_lines(self._pending) < 3:
            self._fill(2 * len(self._pending))
        if b"\0" in self._pending[:2]:  # UTF-16 without its mark decodes as UTF-8
            raise self._not_text(self.name)
        lines = self._pending.splitlines(keepends=True)
        if not self._ended and len(lines) == 1:
            raise self._unfinished()
        return [line.decode() for line in (lines if self._ended else lines[:-1])[:most]]

    def chunks(self, above: int, delimiter: str | None, size: int, again: bool) -> Iterator[Chunk]:
        """Without the first lines, `above` the rows. With `again`, a pipe's chunks are kept.

        With no delimiter, every line is a record, whatever quotes it has.
        """
        if self._kept is not None:
            if self._start is None:
                yield from self._kept
                return
            self._stream.seek(self._start)
            self._begin()
        self._kept = []
        self._pass_over(above)
        while chunk := self._next_chunk(delimiter, size):
            if again and self._start is None:
                self._kept.append(chunk)
            yield chunk

    def _begin(self) -> None:
        self._pieces = _decoded(self._stream, self.name, self._options.encoding)
        self._pending, self._line, self._ended = b"", 1, False

    def _pass_over(self, last_line: int) -> None:
        while self._line <= last_line and (chunk := self._next_chunk(None, 1)):
            unread = chunk.data.splitlines(keepends=True)[last_line + 1 - chunk.first_line :]
            self._pending = b"".join([*unread, self._pending])
            self._line -= len(unread)

    def _next_chunk(self, delimiter: str | None, size: int) -> Chunk | None:
        self._fill(size)
        while not (end := self._last_record_end(delimiter)):
            if not self._pending:
                return None
            if self._ended or len(self._pending) > MAX_ROW:
                raise self._unfinished()
            self._fill(2 * len(self._pending))
        data, self._pending = self._pending[:end], self._pending[end:]
        chunk = Chunk(data, self._line, count_lines(data))
        self._line += chunk.lines
        return chunk

    def _last_record_end(self, delimiter: str | None) -> int:
        data = self._pending
        # A final \r may be half of a \r\n.
        stop = len(data) - (data.endswith(b"\r") and not self._ended)
        end = data.rfind(b"\n", 0, stop) + 1
        end = max(end, data.rfind(b"\r", end, stop) + 1)
        if delimiter is None or _quotes_pair_up_on_each_line(data, end):
            return end
        # A few at a time, since a repeat remembers each of its steps.
        records, done = re.compile(b"(?:%b){1,64}" % record_pattern(delimiter).pattern), 0
        while found := records.match(data, done, end):
            done = found.end()
        return done

    def _fill(self, size: int) -> None:
        parts = [self._pending]
        held = len(self._pending)
        try:
            while held < size and not self._ended:
                piece = next(self._pieces, None)
                self._ended = piece is None
                parts.append((piece or "").encode())
                held += len(parts[-1])
        except UnicodeError as error:
            before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
            line = self._line + count_lines(b"".join([*parts, before]))
            raise self._not_text(f"{self.name}, line {line}") from None
        self._pending = b"".join(parts)
        if self._ended and self._pending[-1:] not in b"\r\n":
            self._pending += b"\n"

    def _not_text(self, place: str) -> DataError:
        return DataError(
            f"{place}: this is not {self._options.encoding.upper()} text.",
            "Name the file's encoding, as in --encoding cp1252 (Windows) or --encoding utf-16-le.",
        )

    def _unfinished(self) -> DataError:
        place = f"{self.name}, line {self._line}"
        if b'"' not in self._pending:
            return DataError(f"{place}: the row is longer than the limit of {MAX_ROW >> 20} MB.")
        return unclosed_quote(place)


@cache
def record_pattern(delimiter: str) -> re.Pattern[bytes]:
    """One record with its line end. A quote opens a cell only at the cell's start: 5" is text."""
    gap = re.escape(delimiter.encode()) if delimiter != " " else rb" \t"
    padding = b"" if delimiter == " " else b" *+"
    rest = rb"[^%b\r\n]*+" % gap
    # Python 3.11.2 mishandles a possessive group, (?:...)*+, but not an atomic one.
    over_lines = rb'"(?>(?:[^"]++|"")*)"%b(?=[%b\r\n])' % (padding, gap)
    on_one_line = rb'"(?>(?:[^"\r\n]++|"")*)"' + rest
    cell = rb'%b(?>%b|%b|(?!")%b)' % (padding, over_lines, on_one_line, rest)
    return re.compile(rb"%b(?>(?:[%b]%b)*)(?:\r\n|\r|\n)" % (cell, gap, cell))


def count_lines(data: bytes) -> int:
    codes = np.frombuffer(data, np.uint8)
    lines = np.count_nonzero(codes == _NEWLINE)
    if b"\r" in data:
        returns = np.flatnonzero(codes == _RETURN)
        lines += np.count_nonzero(codes[np.minimum(returns + 1, len(codes) - 1)] != _NEWLINE)
    return int(lines)


def unclosed_quote(place: str) -> DataError:
    return DataError(
        f"{place}: a cell opens with a quote that is never closed.",
        'Close it, and double any quote inside a quoted cell: "5"" nail".',
    )


def _quotes_pair_up_on_each_line(data: bytes, end: int) -> bool:
    if b'"' not in data:
        return True
    codes = np.frombuffer(data, np.uint8, end)
    line_ends = np.flatnonzero((codes == _NEWLINE) | (codes == _RETURN))
    is_quote = (codes == _QUOTE).view(np.uint8)
    return not (end and np.bitwise_xor.reduceat(is_quote, np.append(0, line_ends)).any())
