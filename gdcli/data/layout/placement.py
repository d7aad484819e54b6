"""Where a table starts, and what its columns are called."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import dropwhile

from gdcli.data.layout.header import Body
from gdcli.data.layout.rows import Row, is_ordered, reach_of, usual_width
from gdcli.data.layout.subheadings import count_subheadings, numbers_the_columns
from gdcli.data.options import Expected, ReadOptions
from gdcli.data.values.missing import PADDING, missing_tokens
from gdcli.errors import DataError, shorten

MAX_COLUMNS = 100_000
MAX_CELL = 1_000_000

_MAX_TITLE_ROWS = 50
_MOST_REPEATS = 0.05  # of the rows; if more are like the first, they are not a header again


@dataclass(frozen=True)
class Layout:
    headings: list[str]  # as in the file: "" where a column has no name
    has_header: bool
    delimiter: str = ""  # only text has one
    data_start: int = 0  # lines above the first row of data
    titles: tuple[str, ...] = ()  # the rows that were skipped above the header
    subheadings: tuple[str, ...] = ()  # and those under it
    cells_per_line: int = 0  # more than the headings if lines end in a separator

    @property
    def names(self) -> list[str]:
        """Unnamed columns are x1, x2 and so on by position. A second `size` is `size_2`."""
        taken = {heading.casefold() for heading in self.headings}
        uses: dict[str, int] = {}
        names = []
        for place, heading in enumerate(self.headings, 1):
            name = heading or (f"x{place}" if f"x{place}" not in taken else f"column_{place}")
            if heading and heading in uses:
                while name.casefold() in taken:
                    uses[heading] += 1
                    name = f"{heading}_{uses[heading]}"
                taken.add(name.casefold())
            uses.setdefault(heading, 1)
            names.append(name)
        return names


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
    first, below = rows[start], _rows_below(rows, start)
    has_header = options.header
    if has_header is None:
        has_header = _has_header(first, Body(below, tokens), known, expected)
    if has_header is None:
        hint = "Say which with --header or --no-header."
        raise _doubt(name, first, delimiter, "column names", hint)
    subheadings: list[Row] = []
    if has_header:
        count = count_subheadings(below, tokens, options.keep_rows)
        subheadings, below = below[:count], below[count:]
        is_open = below and not options.keep_rows and not expected.width
        if is_open and numbers_the_columns(below[0], Body(below[1:], tokens)):
            hint = "Delete it, or give --keep-rows if it is data."
            raise _doubt(name, below[0], delimiter, "column numbers", hint)
        headings = _headings(first, below, delimiter)
        data_start = (subheadings or [first])[-1].end
    else:
        headings = [""] * _headerless_width(rows[start:], expected)
        data_start = first.start
    check_headings(headings, name)
    titles, under = (
        tuple(row.text.strip(PADDING + delimiter) for row in skipped if row.filled)
        for skipped in (rows[:start], subheadings)
    )
    cells_per_line = max(usual_width(below), len(headings))
    return Layout(headings, has_header, delimiter, data_start, titles, under, cells_per_line)


def check_headings(headings: Sequence[str], name: str) -> None:
    if not headings:
        raise DataError(f"{name} has no columns.")
    if len(headings) > MAX_COLUMNS:
        raise too_wide(name)
    if max(map(len, headings)) > MAX_CELL:
        raise DataError(f"{name} has a column name of more than the limit of 1 MB.")


def too_wide(name: str) -> DataError:
    return DataError(f"{name} has more than the limit of {MAX_COLUMNS:,} columns.")


def _doubt(name: str, row: Row, delimiter: str, what: str, hint: str) -> DataError:
    place = f"{name}, {'line' if delimiter else 'row'} {row.start + 1}"
    return DataError(f"{place}: '{shorten(row.text)}' could be {what} or a row of data.", hint)


def _rows_below(rows: Sequence[Row], start: int) -> list[Row]:
    """Where files were joined the header recurs, which must not make it look like data."""
    below = [row for row in rows[start + 1 :] if row.filled]
    others = [row for row in below if row.cells != rows[start].cells]
    return others if len(below) - len(others) <= _MOST_REPEATS * len(below) else below


def _table_start(rows: Sequence[Row], tokens: frozenset[str], known: set[str]) -> int:
    """Pass over titles and comments. A row that could be data goes only above a clear header."""
    table = [row for row in rows if row.filled and not row.is_comment] or rows
    width = usual_width(table)
    reach = max(row.reach for row in table if len(row.cells) == width)
    start = 0
    for place, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        body = Body(rows[place + 1 :], tokens)
        if _is_title(row, width, body, known):
            start += start == place
        elif len(row.cells) >= reach and all(row.cells[1:reach]):
            if place == 0 and _describes_the_file(rows, width, tokens):
                continue
            return place if place > start and body.is_clear_header(row) else start
    return min(start, len(rows) - 1)


def _describes_the_file(rows: Sequence[Row], width: int, tokens: frozenset[str]) -> bool:
    """A logger's first row is wider than its table, and has a header of the right width below."""
    is_wider = rows[0].reach > width + 1 and len(rows) > 2 and rows[1].reach == width
    return is_wider and Body(rows[2:], tokens).is_clear_header(rows[1])


def _is_title(row: Row, width: int, body: Body, known: set[str]) -> bool:
    first = row.cells[0]
    if not row.filled:
        return True
    if row.is_comment:
        # np.savetxt puts its header behind a #, and a column of row numbers may be headed #.
        names = _without_hash(row, width)
        return len(names) != width or not all(names) or body.starts_with_header()
    if first.startswith("#") and body.is_word(first):  # such as #ff0000 or #1042
        return not row.reach <= width <= len(row.cells)
    alone = row.filled == 1 and body.is_word(first) and first.casefold() not in known
    return width > 1 and alone and not body.recurs(row.cells, 0)


def _without_hash(row: Row, width: int) -> list[str]:
    if row.cells[0] == "#" and len(row.cells) == width + 1:
        return row.cells[1:]
    return [row.cells[0].removeprefix("# "), *row.cells[1:]]


def _has_header(first: Row, body: Body, known: set[str], expected: Expected) -> bool | None:
    """A model knows its column names, or that it had none."""
    if any(cell.casefold() in known and not is_ordered(cell) for cell in first.cells):
        return True
    if known and known <= {cell.casefold() for cell in first.cells}:
        return True
    if expected.width and not known:
        return body.is_clear_header(first)
    return body.is_header(first)


def _headings(header: Row, below: Sequence[Row], delimiter: str) -> list[str]:
    width = usual_width(below)
    headings = _without_hash(header, width)
    # R's write.table gives its row names no heading. They are quoted, unless spaces separate.
    may_name_rows = delimiter == " " or (bool(below) and below[0].text.startswith('"'))
    names_rows = may_name_rows and len({row.cells[0] for row in below}) == len(below) > 1
    if names_rows and len(headings) == width - 1 and all(row.reach == width for row in below):
        return ["", *headings]
    return headings[: max([reach_of(headings), *(row.reach for row in below)])]


def _headerless_width(rows: Sequence[Row], expected: Expected) -> int:
    width = usual_width(rows)
    if expected.width and width in (expected.width, expected.width - 1):
        return width
    return max(max(row.reach for row in rows if len(row.cells) == width), 1)
