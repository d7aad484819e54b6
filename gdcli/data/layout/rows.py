"""The first rows of a table. Every source offers them alike, so one set of rules fits all."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from gdcli.data.values.date_spellings import looks_like_date
from gdcli.data.values.numbers import looks_like_number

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
