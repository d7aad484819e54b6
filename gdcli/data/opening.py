"""Open a table from any source."""

from gdcli.data.options import Expected, ReadOptions
from gdcli.data.sources.arrow import ParquetFile
from gdcli.data.sources.raw import open_bytes, source_name
from gdcli.data.sources.table_file import TableFile
from gdcli.data.sources.text.delimited import TextFile
from gdcli.errors import Notify, plural, shorten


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
