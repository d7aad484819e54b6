"""CSV and its dialects: which separator a file has, and its chunks as columns of cells.

pyarrow reads a regular chunk as it is. Any other chunk is first evened out, line by line.
"""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from gdcli.data.columns import Integers
from gdcli.data.layout import (
    FIRST_LINES,
    MAX_CELL,
    MAX_COLUMNS,
    Layout,
    Line,
    find_layout,
    too_wide,
    usual_width,
)
from gdcli.data.likeness import is_figure
from gdcli.data.numbers import read_plain
from gdcli.data.options import NO_DELIMITER, Expected, ReadOptions
from gdcli.data.sources import Batch, Places, T, TableFile
from gdcli.data.sources.chunks import (
    MAX_ROW,
    Chunk,
    TextInput,
    count_lines,
    record_pattern,
    unclosed_quote,
)
from gdcli.data.stored import is_text
from gdcli.data.text import PADDING, TOKENS, matches, starts_and_bytes
from gdcli.errors import DataError

DELIMITERS = ("\t", ";", "|", ",", " ")  # the first wins a tie: 1,5;2,5 has decimal commas
_SAMPLE_CELLS, _END_ROWS = 40, 10  # of each row, and at each end of the first rows
_FEWEST_EVEN_ROWS = 3
_SCORE_OF_WIDTH_ALONE = 0.25  # what rows of one width earn, even if no cell is clean

_LEAST_CHUNK, _QUICKEST_CHUNK, _MOST_CHUNK = 2 << 20, 4 << 20, 32 << 20  # bytes
_CHUNK_PER_COLUMN = 1 << 14
_CHUNKS_IN_A_HELD_FILE = 16
_MISSING = sorted(TOKENS | {token.upper() for token in TOKENS})  # only for columns of numbers
_WIDE, _BYTES_WORTH_A_COLUMN = 1000, 200  # see `_parse_few_rows`
_QUOTED = '"(?:[^"]|"")*"'


class DelimitedFile(TableFile):
    takes = ("delimiter", "header", "skip")

    def __init__(self, text: TextInput, options: ReadOptions, expected: Expected) -> None:
        self.name, self.options, self.expected = text.name, options, expected
        self._text = text
        lines = text.first_lines()
        delimiter = options.delimiter or _choose_delimiter(lines, expected)
        if delimiter != " " and any(line.count(delimiter) > 10 * MAX_COLUMNS for line in lines):
            raise too_wide(self.name)  # before they are split, which would take gigabytes
        rows = _split_lines(lines, delimiter, options.skip or 0)
        self.layout = find_layout(rows, delimiter, self.name, options, expected)
        self._first_rows = [row for row in rows if row.start >= self.layout.data_start]
        self.likely_rows = text.size * len(lines) // sum(map(len, lines))

    def scan(self, work: Callable[[Batch], T], numbers: Places | None = None) -> Iterator[T]:
        layout, is_held = self.layout, numbers is not None
        size = chunk_size(len(self.names), self._text.size if is_held else 0)
        # Parsing a number while the line is split saves a third of the time.
        is_usual = self.options.decimal != "," and not self.options.missing
        is_long = self._text.size > 2 * size or not self._text.size
        places = numbers if numbers and is_usual and is_long else ()
        types = {place: kind for place in places if (kind := self._plain_type(place))}
        chunks = self._text.chunks(layout.data_start, layout.delimiter, size, is_held)
        return self.map(lambda chunk: work(self._batch(chunk, types)), chunks)

    def _batch(self, chunk: Chunk, types: Mapping[int, pa.DataType]) -> Batch:
        """The columns in `types` come as numbers, if all their cells are that or missing."""
        # The first chunk stays text, in which its numbers prove their decimal mark.
        is_typed = types and chunk.first_line > self.layout.data_start + 1
        batch = (
            (_regular_batch(chunk, self.layout, types) if is_typed else None)
            or _regular_batch(chunk, self.layout, {})
            or _evened_batch(chunk, self.layout, self.name)
        )
        for name, cells in zip(self.names, batch.columns, strict=True):
            may_be_large = len(chunk.data) > MAX_CELL and is_text(cells) and cells.nbytes > MAX_CELL
            if may_be_large and pc.max(sizes := pc.binary_length(cells)).as_py() > MAX_CELL:
                place = self.locate(batch.lines[np.argmax(sizes.to_numpy())], name)
                raise DataError(f"{place}: the cell is larger than the limit of 1 MB.")
        return batch

    def _plain_type(self, place: int) -> pa.DataType | None:
        """Of a column whose first cells are whole numbers, or prove a decimal point."""
        cells = [row.cells[place] for row in self._first_rows if place < len(row.cells)]
        plain = read_plain(pa.array(cells, pa.string()))
        if plain is None or plain.mark == "," or np.isnan(plain.values).all():
            return None
        return pa.float64() if plain.mark else pa.int64()


def chunk_size(width: int, held: int) -> int:
    """Each column of each chunk costs a few calls, so a wide table needs larger chunks.

    They are also worth their memory where much more, `held` bytes of the file, is kept anyway.
    """
    affordable = min(held // _CHUNKS_IN_A_HELD_FILE, _QUICKEST_CHUNK)
    return min(max(_LEAST_CHUNK, affordable, width * _CHUNK_PER_COLUMN), _MOST_CHUNK)


def _split_lines(lines: Sequence[str], delimiter: str, lines_above: int = 0) -> list[Line]:
    """Leaves out blank lines, but not "", which is a missing cell in a table of one column."""
    csv.field_size_limit(2 * MAX_ROW)
    even = (line.replace("\t", " ").strip() + "\n" for line in lines) if delimiter == " " else lines
    reader = csv.reader(even, delimiter=delimiter, skipinitialspace=True)
    rows, start = [], 0
    for cells in islice(reader, FIRST_LINES):
        cells = [cell.strip(PADDING) for cell in cells]
        if len(cells) > 1 or any(cells) or lines[start].startswith('""'):
            end = lines_above + reader.line_num
            rows.append(Line(cells, lines_above + start, end, lines[start].strip()))
        start = reader.line_num
    return rows


def _choose_delimiter(lines: Sequence[str], expected: Expected) -> str:
    first = next((line.strip() for line in lines if line.strip()), "")
    if declared := re.fullmatch(r'"?sep=([,;|])"?', first, re.IGNORECASE):  # Excel's own hint
        return declared[1]
    if first.strip('"').casefold() in map(str.casefold, expected.names):
        return NO_DELIMITER
    if len(first) > MAX_CELL:  # too long to try every separator on
        return max(DELIMITERS, key=first.count)
    lines = [line for line in lines if not line.startswith("#")] or lines
    present = [d for d in DELIMITERS if any(d in line for line in lines[:FIRST_LINES])]
    if expected.width == 2 and not expected.names:
        # One feature and no header: San Jose and 2,5 must not pass for a feature and a label.
        present = [d for d in present if d not in " ," or d == expected.delimiter]
    scores = {delimiter: _score(lines, delimiter) for delimiter in present}
    best = max(scores, key=lambda delimiter: scores[delimiter], default=NO_DELIMITER)
    return best if scores.get(best, (0, 0))[0] > 0 else NO_DELIMITER


def _score(lines: Sequence[str], delimiter: str) -> tuple[float, float]:
    """A right separator gives rows of one width, and cells free of the other separators.

    Settings may outnumber the rows, so the last run of even rows can also win, by its figures.
    """
    if delimiter == " ":  # keep tabs in sight, or a tab-separated file would score here too
        lines = [re.sub(r"(?<=\S)\t(?=\S)", "|", line) for line in lines[:FIRST_LINES]]

    def quality(rows: list[Line]) -> tuple[float, int, int]:
        sample = rows[:_END_ROWS] + rows[_END_ROWS:][-_END_ROWS:]
        cells = [cell for row in sample for cell in row.cells[:_SAMPLE_CELLS]]
        words = [cell for cell in cells if not is_figure(cell)]
        quoted = "".join(n for row in sample for n in lines[row.start : row.end] if '"' in n)
        mixed = sum(bool(re.search(r"[\t;|,]", w)) and f'"{w}"' not in quoted for w in words)
        return _SCORE_OF_WIDTH_ALONE + 1 - mixed / len(cells), len(cells) - len(words), len(cells)

    rows = _split_lines(lines, delimiter)
    width, scores = usual_width(rows), [(0.0, 0.0)]
    if width > 1:
        regular = [row for row in rows if row.reach <= width <= len(row.cells)]
        score, figures, cells = quality(regular)
        last = rows[-_END_ROWS:]  # they count twice, as settings stand above a table
        score *= len(regular) / len(rows) * len({*last} & {*regular}) / len(last)
        scores.append((round(score, 6), figures / cells))
    runs = (list(run) for size, run in groupby(rows, lambda row: len(row.cells)) if size > 1)
    for run in [run for run in runs if _FEWEST_EVEN_ROWS <= len(run) < len(rows)][-1:]:
        score, figures, cells = quality(run)
        if delimiter != " " or 2 * figures > cells:  # Hall 1 is one cell
            scores.append((score * figures / (figures + 1), len(run)))
    return max(scores)


def _regular_batch(chunk: Chunk, layout: Layout, types: Mapping[int, pa.DataType]) -> Batch | None:
    if _has_padded_quote(chunk.data) or (layout.delimiter == " " and _has_uneven_gaps(chunk.data)):
        return None
    width = len(layout.headings)
    with suppress(pa.ArrowInvalid):
        columns = _parse(chunk.data, layout.delimiter, layout.cells_per_line, types)
        spilled = any(matches(cells, r"\S").any() for cells in columns[width:])
        rows = len(columns[0])
        if rows in (chunk.lines, chunk.lines - _blank_lines_at_end(chunk.data)) and not spilled:
            text = chunk.data if len(columns) == width and rows == chunk.lines else None
            return Batch(columns[:width], chunk.first_line + np.arange(rows), text=text)
    return None


def _blank_lines_at_end(data: bytes) -> int:
    end = data[-100:]
    return count_lines(end[len(end.rstrip(b"\r\n")) :]) - 1


def _has_padded_quote(data: bytes) -> bool:
    """After a space, pyarrow would take a quote for text."""
    codes = np.frombuffer(data, np.uint8)
    return b'"' in data and bool(((codes[:-1] == ord(" ")) & (codes[1:] == ord('"'))).any())


def _has_uneven_gaps(data: bytes) -> bool:
    """Between spaces, pyarrow would find empty cells."""
    codes = np.frombuffer(b"\n" + data, np.uint8)
    blank, space = codes <= ord(" "), codes == ord(" ")
    return b"\t" in data or bool((space[1:-1] & (blank[:-2] | blank[2:])).any())


def _evened_batch(chunk: Chunk, layout: Layout, name: str) -> Batch:
    delimiter, width = layout.delimiter, len(layout.headings)
    records, lines = _records(chunk, delimiter, name)
    records = _tidy(records, delimiter, quotes=b'"' in chunk.data)
    filled = pc.utf8_rtrim(records, delimiter + " ")
    most, fewest = _count_cells(records, delimiter), _count_cells(filled, delimiter)
    regular = (fewest <= width) & (width <= most)
    # Among rows such as #1 and #2, a short #3 is a damaged row and no comment.
    opening = "# " if (regular & matches(filled, "^#")).any() else "#"
    comments = ~regular & matches(filled, f"^(?:{opening}|```)")
    # In a table of one column, a blank line is a missing cell.
    is_row = regular | ~(comments | matches(filled, "^[\0\x1a]*$"))
    if not is_row.any():
        return Batch([pa.array([], pa.string())] * width, lines[is_row], int(comments.sum()))
    ragged = is_row & ~regular
    found = zip(most[ragged].tolist(), records.filter(ragged).to_pylist(), strict=True)
    misfits = dict(zip(lines[ragged].tolist(), found, strict=True))
    if (is_wide := is_row & (fewest > width)).any():
        folded = [_folded(row, delimiter, width) for row in filled.filter(is_wide).to_pylist()]
        filled = pc.replace_with_mask(filled, pa.array(is_wide), pa.array(folded))
    padding = pc.binary_repeat(delimiter, np.maximum(width - fewest, 0))
    even = pc.binary_join_element_wise(filled, padding, "\n", "").filter(is_row)
    columns = _parse(pa.py_buffer(starts_and_bytes(even)[1]), delimiter, width, {})
    return Batch(columns, lines[is_row], int(comments.sum()), misfits=misfits)


def _folded(record: str, delimiter: str, width: int) -> str:
    """With the cells beyond the table's width joined to its last one."""
    cells = next(csv.reader([record], delimiter=delimiter))
    cells = [*cells[: width - 1], delimiter.join(cells[width - 1 :]), *[""] * (width - len(cells))]
    return delimiter.join('"' + cell.replace('"', '""') + '"' for cell in cells[:width])


def _records(chunk: Chunk, delimiter: str, name: str) -> tuple[pa.Array, Integers]:
    if b'"' not in chunk.data:
        records = pa.array(chunk.data.splitlines(), pa.binary()).cast(pa.string())
        return records, chunk.first_line + np.arange(len(records))
    record = record_pattern(delimiter)
    pieces = re.findall(b"%b|(?s:.+)" % record.pattern, chunk.data)
    records = pa.array(pieces, pa.binary()).cast(pa.string())
    heights = pc.count_substring_regex(records, r"\r\n|\r|\n").to_numpy()
    lines = chunk.first_line + np.cumsum(heights) - heights
    if not record.fullmatch(pieces[-1]):
        raise unclosed_quote(f"{name}, line {lines[-1]}")
    return records, lines


def _tidy(records: pa.Array, delimiter: str, quotes: bool) -> pa.Array:
    """Take out spaces that would hide an opening quote or count as empty cells."""
    records = pc.utf8_trim(records, " \t\r\n".replace(delimiter, "") + " ")
    if delimiter != " ":
        before_quote = f"({_escape(delimiter)}|^) *({_QUOTED})"
        return pc.replace_substring_regex(records, before_quote, r"\1\2") if quotes else records
    if quotes:
        return pc.replace_substring_regex(records, rf"({_QUOTED}|[^ \t]+)(?:[ \t]+|$)", r"\1 ")
    return pc.binary_join(pc.ascii_split_whitespace(records), " ")


def _count_cells(records: pa.Array, delimiter: str) -> Integers:
    if pc.any(pc.match_substring(records, '"')).as_py():
        records = pc.replace_substring_regex(records, f"({_escape(delimiter)}|^){_QUOTED}", r"\1_")
    records = pc.utf8_rtrim(records, " ")
    counts: Integers = pc.count_substring(records, delimiter).to_numpy() + 1
    return counts


def _escape(delimiter: str) -> str:
    return rf"\x{ord(delimiter):02x}"


def _parse(
    data: bytes | pa.Buffer, delimiter: str, width: int, types: Mapping[int, pa.DataType]
) -> list[pa.Array]:
    if width > _WIDE and len(data) < width * _BYTES_WORTH_A_COLUMN:
        return _parse_few_rows(bytes(data).decode(), delimiter, width)
    names = [str(place) for place in range(width)]
    table = arrow_csv.read_csv(
        pa.BufferReader(data),
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        arrow_csv.ParseOptions(
            delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=width > 1
        ),
        arrow_csv.ConvertOptions(
            column_types={str(p): types.get(p, pa.string()) for p in range(width)},
            null_values=_MISSING,
            check_utf8=False,
        ),
    )
    return [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]


def _parse_few_rows(text: str, delimiter: str, width: int) -> list[pa.Array]:
    """pyarrow sets aside more time and room for each column than so few cells are worth."""
    rows = list(filter(None, csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)))
    if any(len(row) != width for row in rows):
        raise pa.ArrowInvalid("The rows differ in width.")
    cells = pa.array([row[place] for place in range(width) for row in rows], pa.string())
    return [cells.slice(place * len(rows), len(rows)) for place in range(width)]
