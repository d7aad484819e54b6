"""Open a table from any source. A file's first bytes tell its kind, whatever its name is."""

import io
import os
import weakref
from contextlib import ExitStack
from dataclasses import replace

from gdcli.data.options import Expected, ReadOptions, TableSource
from gdcli.data.sources.arff import ArffFile, is_arff
from gdcli.data.sources.arrow import ParquetFile, PythonTable
from gdcli.data.sources.chunks import TextInput
from gdcli.data.sources.delimited import DelimitedFile
from gdcli.data.sources.raw import open_bytes, source_name
from gdcli.data.table_file import TableFile
from gdcli.data.text import PADDING
from gdcli.errors import Notify, listing, plural, shorten

_PARQUET = (b"PAR1\x15", b"PAR1")  # its mark, and then a Thrift field or the end
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # a ZIP archive, or the container of .xls


def open_table(
    source: TableSource, options: ReadOptions, notify: Notify, expected: Expected | None = None
) -> TableFile:
    """`source` may be "-" for standard input."""
    expected = expected or Expected()
    options = replace(options, missing=options.missing + expected.missing)
    if isinstance(source, str | os.PathLike):
        path = os.fspath(source)
        stream = open_bytes(path)
        with ExitStack() as on_failure:
            on_failure.enter_context(stream)
            file = _open_file(stream, source_name(path), options, expected, notify)
            weakref.finalize(file, on_failure.pop_all().close)  # it may be read more than once
    else:
        file = PythonTable(source, options, expected)
    _tell_what_was_passed_over(file, notify)
    return file


def _open_file(
    stream: io.BufferedReader, name: str, options: ReadOptions, expected: Expected, notify: Notify
) -> TableFile:
    if stream.peek(5)[:5] in _PARQUET:
        return ParquetFile(stream, name, options, expected)
    if stream.peek(4)[:4] in _WORKBOOK:
        from gdcli.data.sources.workbook import Workbook

        return Workbook(stream, name, options, expected, notify)
    text = TextInput(stream, name, options)
    kind = ArffFile if is_arff(text.first_lines()) else DelimitedFile
    return kind(text, options, expected)


def _tell_what_was_passed_over(file: TableFile, notify: Notify) -> None:
    layout = file.layout
    for where, rows in (
        ("above the table", layout.titles),
        ("under the header", layout.subheadings),
    ):
        if rows:
            first = shorten(rows[0].text.strip(PADDING + layout.delimiter))
            notify(f"{file.name}: skipped {plural(len(rows), file.row_word)} {where}: '{first}'.")
    if not layout.has_header and any(line.reach > 1 for line in layout.titles[-1:]):
        notify(
            f"{file.name}: no names line up with its columns, so they are {listing(file.names)}. "
            "If the table was misread, give --delimiter or --skip."
        )
    renamed = [
        n for n, heading in zip(file.names, layout.headings, strict=True) if heading not in ("", n)
    ]
    if renamed:
        notify(f"{file.name} repeats a column's name, so the later one is {listing(renamed)}.")
    given = (name for name in ("delimiter", "header", "skip", "sheet") if name not in file.takes)
    if idle := [f"--{name}" for name in given if getattr(file.options, name) is not None]:
        notify(f"{listing(idle)} has no effect on {file.name}.")
