"""The bytes of a file or a pipe, unpacked and decoded."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

from gdcli.errors import DataError

PIECE = 1 << 20


def source_name(path: str) -> str:
    return "standard input" if path == "-" else path


def open_bytes(path: str) -> io.BufferedReader:
    if path == "-" and sys.stdin is None:
        raise DataError("Standard input is closed.")
    try:
        if path == "-":
            return open(sys.stdin.fileno(), "rb", closefd=False)
        return Path(path).open("rb")
    except OSError as error:
        raise DataError(f"{source_name(path)}: {error.strerror or error}.") from None


def text_pieces(stream: io.BufferedReader, name: str, encoding: str) -> Iterator[str]:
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


def encoding_error(place: str, encoding: str) -> DataError:
    return DataError(
        f"{place}: this is not {encoding.upper()} text.",
        "Name the file's encoding, as in --encoding cp1252 (Windows) or --encoding utf-16-le.",
    )
