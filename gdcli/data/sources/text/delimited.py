"""CSV and its dialects."""

from collections.abc import Callable, Iterator

from gdcli.data.layout.placement import find_layout
from gdcli.data.options import Expected, ReadOptions
from gdcli.data.sources.batch import Batch
from gdcli.data.sources.table_file import T, TableFile
from gdcli.data.sources.text.first_rows import choose_delimiter, refuse_wide_lines, split_rows
from gdcli.data.sources.text.splitting import split_cells
from gdcli.data.sources.text.text_input import TextInput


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

    def scan(self, work: Callable[[Batch], T], again: bool = False) -> Iterator[T]:
        layout, size = self.layout, chunk_size(len(self.names))
        above = layout.data_start - (self.options.skip or 0)
        chunks = self._text.chunks(above, layout.delimiter, size, again)
        return self.map(lambda chunk: work(split_cells(chunk, layout, self.name)), chunks)


def chunk_size(width: int) -> int:
    """Each column of each chunk costs a few calls, so a wide table needs larger chunks."""
    return min(max(4 << 20, width << 14), 32 << 20)
