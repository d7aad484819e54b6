"""Where a table starts, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import dropwhile, pairwise, takewhile
from math import prod
from typing import NamedTuple

from gdcli.data.dates import looks_like_date
from gdcli.data.numbers import looks_like_number
from gdcli.data.options import Expected, ReadOptions
from gdcli.data.text import PADDING, missing_tokens
from gdcli.errors import DataError, shorten

# The first rows of a table. Every source offers them alike, so one set of rules fits all.


SAMPLE_ROWS = 200  # the layout is decided from this many


class Row(NamedTuple):
    cells: list[str]  # without the spaces around them
    start: int  # lines above this row
    end: int  # lines above the next row
    text: str  # as the user would know it, for messages

    @property
    def reach(self) -> int:
        return reach_of(self.cells)

    @property
    def is_comment(self) -> bool:
        """A # with no space after it may start a colour or a ticket's number instead."""
        return self.cells[0] == "#" or self.cells[0].startswith(("# ", "#\t", "##"))

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")


def reach_of(cells: Sequence[str]) -> int:
    """The number of cells up to the last one that is filled."""
    return next((n for n in range(len(cells), 0, -1) if cells[n - 1]), 0)


def usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def is_ordered(cell: str) -> bool:
    """Whether the cell is a number, a date or a time, and not a word."""
    return looks_like_number(cell) or looks_like_date(cell)


# Whether a row names the columns below it, judged by how each cell compares with its column.


TARGET_NAMES = ("class", "label", "target")

# Chances that a row of data brings a value which its column has not had.
UNUSUAL = 0.5
SURPRISING = 0.1
ASTONISHING = 0.01

_MOST_COLUMNS = 200  # that are looked at
_MOST_VALUES = 25  # of a column, to tell whether it holds numbers
# In a row of text, one kind of word decides if it outnumbers the other this many times.
_UNUSUAL_FOR_NAMES, _KNOWN_FOR_DATA = 2, 5
_YEAR = re.compile("(?:19|20)[0-9]{2}")


class Body:
    """The rows below a possible header."""

    def __init__(self, rows: Sequence[Row], tokens: frozenset[str]) -> None:
        self._rows = rows
        self._tokens = tokens
        self._column = cache(self._count_column)

    def is_header(self, row: Row) -> bool | None:
        """None if the evidence points both ways."""
        cells = row.cells[: row.reach]
        if self._counts_like_pandas(cells):
            return True
        words = [place for place, cell in enumerate(cells) if self.is_word(cell)]
        numbers = [place for place, cell in enumerate(cells) if is_ordered(cell)]
        if not numbers and any(self._is_name(cells[place], place) for place in words):
            return True
        known = [place for place in words if self.recurs(cells, place)]
        chances = [self.novelty(place) for place in words if place not in known]
        unusual = sum(chance < UNUSUAL for chance in chances)
        if not numbers:
            return _weigh_words(len(words), len(known), unusual)
        fitting = sum(self._fits(cells[place], place) for place in numbers[:_MOST_COLUMNS])
        figures = [cells[place] for place in numbers]
        if names := sum(self._is_name(cells[place], place) for place in words):
            # Among numbers that fit their columns, a word may be a stray in a row of data.
            is_series = _count_evenly(figures) or _are_years(figures)
            return True if is_series or not fitting or names + unusual > 2 * fitting else None
        if known or not words:
            return False
        if _are_years(figures) and not fitting:
            return True
        return None if prod(chances) < SURPRISING or (unusual and not fitting) else False

    def is_clear_header(self, row: Row) -> bool:
        """Words over most number columns, or surprising ones over most text: no data looks so."""
        places = range(min(len(row.cells), _MOST_COLUMNS))
        if numeric := [place for place in places if self.is_numeric(place)]:
            return 2 * sum(self.is_word(row.cells[place]) for place in numeric) > len(numeric)
        new = [p for p in places[: row.reach] if not self.recurs(row.cells, p)]
        return 2 * sum(self.novelty(p) < SURPRISING / 2 for p in new) > len(places[: row.reach])

    def starts_with_header(self) -> bool:
        rows = [row for row in self._rows if row.filled]
        if not rows:
            return False
        return rows[0].is_comment or bool(Body(rows[1:], self._tokens).is_header(rows[0]))

    def is_word(self, cell: str) -> bool:
        return cell.lower() not in self._tokens and not is_ordered(cell)

    def is_numeric(self, place: int) -> bool:
        sample = list(self._column(place).items())[:_MOST_VALUES]
        return 2 * sum(n for cell, n in sample if is_ordered(cell)) > sum(n for _, n in sample)

    def holds_only_words(self, place: int) -> bool:
        """A single word proves nothing."""
        column = self._column(place)
        return column.total() > 1 and not any(map(is_ordered, column))

    def recurs(self, cells: Sequence[str], place: int) -> bool:
        return _bare(cells[place]) in self._column(place)

    def novelty(self, place: int) -> float:
        """The chance of a new value: about the share of values seen only once (Good, 1953)."""
        column = self._column(place)
        return (list(column.values()).count(1) + 1) / (column.total() + 1)

    def _is_name(self, word: str, place: int) -> bool:
        """A word over numbers, or a target's usual name. A dash only stands for no value."""
        if _bare(word) in self._column(place) and not self.is_numeric(place):
            return False
        return word.lower() in TARGET_NAMES or (self.is_numeric(place) and bool(word.strip("-–.")))

    def _fits(self, number: str, place: int) -> bool:
        """Whether it lies no further from its column's values than they lie from each other."""
        if not self.is_numeric(place):
            return _bare(number) in self._column(place)
        with suppress(ValueError):  # dates and money get the benefit of the doubt
            value = float(number.replace(",", "."))
            below = [float(c.replace(",", ".")) for c in self._column(place) if is_ordered(c)]
            span = max(below) - min(below)
            return min(below) - span <= value <= max(below) + span
        return True

    def _counts_like_pandas(self, cells: Sequence[str]) -> bool:
        """0, 1, 2 and so on, perhaps after a blank for the index, or before a named target."""
        names = cells[1:] if cells[:1] == [""] else cells
        counted = [cell == str(place) for place, cell in enumerate(names)]
        counts = len(names) >= 2 and (all(counted) or (len(names) > 2 and all(counted[:-1])))
        last_fits = counts and (counted[-1] or self.is_word(names[-1]))
        return last_fits and bool(self._rows) and not self.recurs(cells, len(cells) - 1)

    def _count_column(self, place: int) -> Counter[str]:
        cells = (row.cells[place] for row in self._rows if place < len(row.cells))
        return Counter(_bare(cell) for cell in cells if cell.lower() not in self._tokens)


def _weigh_words(words: int, known: int, unusual: int) -> bool | None:
    """In a table of text, words that recur below speak for data, and unusual ones for names.

    A header seldom has a name that is also a value, but a long row often has one rare value.
    """
    if not known or unusual >= _UNUSUAL_FOR_NAMES * known:
        return words > 0
    return False if known >= _KNOWN_FOR_DATA * unusual else None


def _count_evenly(numbers: Sequence[str]) -> bool:
    """As the names 1, 2, 3 or 400, 450, 500 do."""
    if len(numbers) < 3 or not all(re.fullmatch("[0-9]{1,9}", number) for number in numbers):
        return False
    steps = {int(after) - int(before) for before, after in pairwise(numbers)}
    return len(steps) == 1 and steps.pop() > 0


def _are_years(numbers: Sequence[str]) -> bool:
    return list(numbers) == sorted(set(numbers)) and all(map(_YEAR.fullmatch, numbers))


def _bare(cell: str) -> str:
    return cell.lower().removesuffix(".0").removesuffix(".")


# Rows between the header and the data: rulings, column numbers, units and question wording.


_MOST_ROWS = 4
FEWEST_SURE_NUMBERS = 5  # a row of data may well read 1, 2, 3, but hardly counts further


def count_subheadings(rows: Sequence[Row], tokens: frozenset[str], keep_rows: bool) -> int:
    """How many of the rows under the header hold no data."""
    wordy = list(takewhile(lambda row: not any(map(is_ordered, row.cells)), rows[:_MOST_ROWS]))
    count = 0
    for row in rows[:_MOST_ROWS]:
        below = rows[count + 1 :]
        # Further rows of units would hide that the columns hold numbers.
        body = Body(
            below if len(wordy) == _MOST_ROWS else rows[max(len(wordy), count + 1) :], tokens
        )
        guessed = _describes_columns(row, body) or (
            numbers_the_columns(row, body) and row.reach >= FEWEST_SURE_NUMBERS
        )
        if not (_is_ruling(row) or (guessed and not keep_rows)):
            break
        count += 1
    return count


def numbers_the_columns(row: Row, body: Body) -> bool:
    """1, 2, 3 and so on, where one of those numbers stands over a column of words."""
    places = range(row.reach)
    counts = len(places) > 2 and row.cells[: row.reach] == [str(place + 1) for place in places]
    return counts and any(map(body.holds_only_words, places))


def _is_ruling(row: Row) -> bool:
    """Markdown's dashes, or the (1) (2) (3) of a printed table."""
    cells = row.cells[: row.reach]
    numbered = len(cells) > 2 and cells == [f"({n})" for n in range(1, len(cells) + 1)]
    return numbered or all(re.fullmatch(":?--+:?|", cell) for cell in cells)


def _describes_columns(row: Row, body: Body) -> bool:
    """No cell is like those below it. One odd cell alone is rather a stray in a row of data."""
    if any(map(is_ordered, row.cells)):
        return False
    words = [place for place, cell in enumerate(row.cells) if body.is_word(cell)]
    if any(body.recurs(row.cells, place) for place in words):
        return False
    units = [place for place in words if body.is_numeric(place)]
    chances = [body.novelty(place) for place in words if place not in units]
    unusual = sum(chance < UNUSUAL for chance in chances)
    if not units:
        return unusual > 1 and prod(chances) < ASTONISHING
    has_no_other_word = not any(
        row.cells[place].strip("-–") for place in words if place not in units
    )
    return len(units) + unusual > 1 or (has_no_other_word and len(row.cells) > 1)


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
