"""Split a chunk of text into columns of cells.

pyarrow reads a regular chunk as it is. Any other chunk is first evened out, line by line.
"""

import re
from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from gdcli.data.columns import Integers
from gdcli.data.layout.placement import MAX_CELL, Layout
from gdcli.data.layout.suspects import Claim
from gdcli.data.sources.batch import Batch, is_text
from gdcli.data.sources.text.chunks import Chunk, count_lines, record_pattern, unclosed_quote
from gdcli.data.values.arrays import matches, starts_and_bytes
from gdcli.data.values.missing import TOKENS
from gdcli.errors import DataError, plural, shorten

_MISSING = sorted(TOKENS | {token.upper() for token in TOKENS})  # only for columns of numbers
_QUOTED = '"(?:[^"]|"")*"'


def split_cells(chunk: Chunk, layout: Layout, name: str, types: Mapping[int, pa.DataType]) -> Batch:
    """The columns in `types` come as numbers, if all their cells are that or missing."""
    batch = (
        (_regular_batch(chunk, layout, types) if types else None)
        or _regular_batch(chunk, layout, {})
        or _evened_batch(chunk, layout, name)
    )
    for place, cells in enumerate(batch.columns):
        may_be_large = is_text(cells) and cells.nbytes > MAX_CELL
        if may_be_large and pc.max(sizes := pc.binary_length(cells)).as_py() > MAX_CELL:
            line = batch.lines[np.argmax(sizes.to_numpy())]
            raise DataError(
                f"{name}, line {line}, column '{layout.names[place]}': "
                "the cell is larger than the limit of 1 MB."
            )
    return batch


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
    regular |= (fewest == 1) & matches(filled, f'(?i)^"?(?:{Claim.NOTE.value})')  # a footnote
    # Among rows such as #1 and #2, a short #3 is a damaged row and no comment.
    opening = "# " if (regular & matches(filled, "^#")).any() else "#"
    comments = ~regular & matches(filled, f"^(?:{opening}|```)")
    # In a table of one column, a blank line is a missing cell.
    no_row = comments | (~regular & matches(filled, "^[\0\x1a]*$"))
    if (ragged := ~regular & ~no_row).any():
        row = int(ragged.argmax())
        raise DataError(
            f"{name}, line {lines[row]}: the row has {plural(int(most[row]), 'cell')}, "
            f"but the table has {plural(width, 'column')}: '{shorten(records[row].as_py())}'.",
            "Mend or delete that line. If the table was misread, give --delimiter or --skip.",
        )
    if not regular.any():
        return Batch([pa.array([], pa.string())] * width, lines[regular], int(comments.sum()))
    padding = pc.binary_repeat(delimiter, np.maximum(width - fewest, 0))
    even = pc.binary_join_element_wise(filled, padding, "\n", "").filter(regular)
    text = pa.py_buffer(starts_and_bytes(even)[1])
    return Batch(_parse(text, delimiter, width, {}), lines[regular], int(comments.sum()))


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
    names = [str(place) for place in range(width)]
    table = csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        csv.ParseOptions(
            delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=width > 1
        ),
        csv.ConvertOptions(
            column_types={str(p): types.get(p, pa.string()) for p in range(width)},
            null_values=_MISSING,
            check_utf8=False,
        ),
    )
    return [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]
