"""Where the table is in a file: the rows above it, and its column names."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import dropwhile

from gdcli.data.layout.header import Body
from gdcli.data.layout.rows import Row, is_ordered, reach_of, usual_width
from gdcli.data.options import Expected, ReadOptions
from gdcli.data.values.missing import PADDING, missing_tokens
from gdcli.errors import DataError, listing, shorten

MAX_COLUMNS = 100_000
MAX_CELL = 1_000_000

_MAX_TITLE_ROWS = 50


@dataclass(frozen=True)
class Layout:
    headings: list[str]  # as in the file: "" where a column has no name
    has_header: bool
    delimiter: str = ","
    data_start: int = 0  # lines above the first row of data
    titles: tuple[str, ...] = ()
    cells_per_line: int = 0  # more than the headings if lines end in a separator

    @property
    def names(self) -> list[str]:
        """Unnamed columns are x1, x2, ... by position."""
        taken = {heading.casefold() for heading in self.headings}
        return [
            heading or (f"x{place}" if f"x{place}" not in taken else f"column_{place}")
            for place, heading in enumerate(self.headings, 1)
        ]


def find_layout(
    rows: list[Row], delimiter: str, name: str, options: ReadOptions, expected: Expected
) -> Layout:
    """`rows` start below those that --skip names."""
    tokens = missing_tokens(options.missing)
    known = {known_name.casefold() for known_name in expected.names}
    # For a headerless model, a row of the right width is data however empty it is.
    widths = (expected.width, expected.width - 1) if expected.width and not known else ()
    rows = list(dropwhile(lambda row: not row.filled and len(row.cells) not in widths, rows))
    if not rows:
        raise DataError(f"{name} has no rows.")
    is_placed = options.skip is not None or len(rows[0].cells) in widths
    start = 0 if is_placed else _table_start(rows, tokens, known)
    first, below = rows[start], [row for row in rows[start + 1 :] if row.filled]
    if len(others := [row for row in below if row.cells != first.cells]) >= 0.95 * len(below):
        below = others  # where files were joined, the header recurs
    has_header = options.header
    if has_header is None:
        has_header = _has_header(first, Body(below, tokens), known, expected)
    if has_header is None:
        raise DataError(
            f"{name}, line {first.start + 1}: "
            f"'{shorten(first.text)}' could be column names or a row of data.",
            "Say which with --header or --no-header.",
        )
    skipped = rows[:start]
    if has_header:
        unruled = list(dropwhile(lambda row: _is_ruling(row, Body(below[1:], tokens)), below))
        skipped += below[: len(below) - len(unruled)]
        quoted = bool(unruled) and unruled[0].text.startswith('"')
        headings = _headings(first, unruled, may_name_rows=quoted or delimiter == " ")
        data_start = max(row.end for row in (first, *skipped))
    else:
        headings = [""] * _headerless_width(rows[start:], expected)
        data_start = first.start
    check_headings(headings, name)
    titles = tuple(row.text.strip(PADDING + delimiter) for row in skipped if row.filled)
    cells_per_line = max(usual_width(below), len(headings))
    return Layout(headings, has_header, delimiter, data_start, titles, cells_per_line)


def check_headings(headings: Sequence[str], name: str) -> None:
    if len(headings) > MAX_COLUMNS:
        raise too_wide(name)
    if max(map(len, headings), default=0) > MAX_CELL:
        raise DataError(f"{name} has a column name of more than the limit of 1 MB.")
    if repeated := [heading for heading, n in Counter(headings).items() if heading and n > 1]:
        raise DataError(
            f"{name} has more than one column named {listing(repeated)}.",
            "Rename them, or give --no-header if that line is a row of data.",
        )


def too_wide(name: str) -> DataError:
    return DataError(f"{name} has more than the limit of {MAX_COLUMNS:,} columns.")


def _table_start(rows: Sequence[Row], tokens: frozenset[str], known: set[str]) -> int:
    """Pass over titles and comments. Nothing that could be a row of data counts as one."""
    table = [row for row in rows if row.filled and not row.cells[0].startswith("#")] or rows
    width = usual_width(table)
    reach = max(row.reach for row in table if len(row.cells) == width)
    start = 0
    for place, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        body = Body(rows[place + 1 :], tokens)
        if _is_title(row, width, body, known):
            start += start == place
        elif len(row.cells) >= reach and all(row.cells[1:reach]):
            return place if body.is_clear_header(row) else start
    return min(start, len(rows) - 1)


def _is_title(row: Row, width: int, body: Body, known: set[str]) -> bool:
    first = row.cells[0]
    if not row.filled:
        return True
    if first.startswith("#") and body.is_word(first) and not body.starts_with_hashes():
        # np.savetxt puts its header behind a #, and a column of row numbers may be headed #.
        names = _without_hash(row, width)
        return len(names) != width or not all(names) or body.starts_with_header()
    alone = row.filled == 1 and body.is_word(first) and first.casefold() not in known
    return width > 1 and alone and not body.recurs(row.cells, 0)


def _without_hash(row: Row, width: int) -> list[str]:
    if row.cells[0] == "#" and len(row.cells) == width + 1:
        return row.cells[1:]
    return [row.cells[0].removeprefix("# "), *row.cells[1:]]


def _has_header(first: Row, body: Body, known: set[str], expected: Expected) -> bool | None:
    if any(cell.casefold() in known and not is_ordered(cell) for cell in first.cells):
        return True
    if known and known <= {cell.casefold() for cell in first.cells}:
        return True
    if expected.width and not known:
        return body.is_clear_header(first)
    return body.is_header(first)


def _is_ruling(row: Row, body: Body) -> bool:
    """Under the header: Markdown's dashes, or the column numbers of a printed table."""
    cells = row.cells[: row.reach]
    counted = [cell.strip("()") for cell in cells] == [str(n) for n in range(1, len(cells) + 1)]
    numbered = counted and len(cells) > 2 and (cells[0] == "(1)" or body.has_words(len(cells)))
    return numbered or all(re.fullmatch(":?--+:?|", cell) for cell in cells)


def _headings(header: Row, below: Sequence[Row], may_name_rows: bool) -> list[str]:
    width = usual_width(below)
    headings = _without_hash(header, width)
    names_rows = may_name_rows and len({row.cells[0] for row in below}) == len(below) > 1
    if names_rows and len(headings) == width - 1 and all(row.reach == width for row in below):
        return ["", *headings]  # R's write.table gives its row names no heading
    filled = max([reach_of(headings), *(row.reach for row in below)])
    return headings[:filled]


def _headerless_width(rows: Sequence[Row], expected: Expected) -> int:
    width = usual_width(rows)
    if expected.width and width in (expected.width, expected.width - 1):
        return width
    return max(max(row.reach for row in rows if len(row.cells) == width), 1)
