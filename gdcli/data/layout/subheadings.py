"""Rows between the header and the data: rulings, column numbers, units and question wording."""

import re
from collections.abc import Sequence
from itertools import takewhile
from math import prod

from gdcli.data.layout.header import ASTONISHING, UNUSUAL, Body
from gdcli.data.layout.rows import Row, is_ordered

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
