"""Whether a row names the columns below it."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache

from gdcli.data.layout.rows import Row, is_ordered

TARGET_NAMES = ("class", "label", "target")
_YEAR = re.compile("(?:19|20)[0-9]{2}")


class Body:
    """The rows below a possible header."""

    def __init__(self, rows: Sequence[Row], tokens: frozenset[str]) -> None:
        self._rows = rows
        self._tokens = tokens
        self._column = cache(self._count_column)

    def is_header(self, row: Row) -> bool | None:
        """None if the row could as well be either."""
        cells = row.cells[: row.reach]
        words = [place for place, cell in enumerate(cells) if self.is_word(cell)]
        if any(self.is_numeric(place) for place in words) or self._counts_like_pandas(cells):
            return True
        if not any(map(is_ordered, cells)):
            return bool(words) and 2 * sum(self.recurs(cells, p) for p in words) <= len(words)
        if not words or any(self.recurs(cells, place) for place in words):
            return False
        # Names such as 2019 and 2020 look like data, so only the words can tell.
        if any(cells[place].lower() in TARGET_NAMES for place in words) or self._are_years(cells):
            return True
        return None if any(self._is_settled(place) for place in words) else False

    def is_clear_header(self, row: Row) -> bool:
        """Words over most numeric columns, or new ones over settled text: no data looks so."""
        numeric = [place for place in range(min(len(row.cells), 200)) if self.is_numeric(place)]
        if not numeric:
            places = range(min(row.reach, 200))
            new = sum(self._is_settled(p) and not self.recurs(row.cells, p) for p in places)
            return 2 * new > len(places)
        return 2 * sum(self.is_word(row.cells[place]) for place in numeric) > len(numeric)

    def starts_with_header(self) -> bool:
        rows = [row for row in self._rows if row.filled]
        if not rows:
            return False
        return rows[0].cells[0].startswith("#") or bool(
            Body(rows[1:], self._tokens).is_header(rows[0])
        )

    def starts_with_hashes(self) -> bool:
        """As a column of colours or ticket numbers does."""
        return bool(self._rows) and all(row.cells[0].startswith("#") for row in self._rows[-3:])

    def is_word(self, cell: str) -> bool:
        return cell.lower() not in self._tokens and not is_ordered(cell)

    def is_numeric(self, place: int) -> bool:
        column = self._column(place)
        sample = list(column.items())[:25]
        return 2 * sum(n for cell, n in sample if is_ordered(cell)) > sum(n for _, n in sample)

    def has_words(self, width: int) -> bool:
        """Whether one of the first columns holds nothing but words. A single one proves nothing."""
        columns = map(self._column, range(width))
        return any(column.total() > 1 and not any(map(is_ordered, column)) for column in columns)

    def recurs(self, cells: Sequence[str], place: int) -> bool:
        return _plain(cells[place]) in self._column(place)

    def _is_settled(self, place: int) -> bool:
        """A few values, each seen often: a new one on top would be a surprise."""
        column = self._column(place)
        return column.total() >= 20 and min(column.values()) >= 5

    def _are_years(self, cells: Sequence[str]) -> bool:
        """Rising from column to column, over columns that hold other numbers."""
        places = [place for place, cell in enumerate(cells) if is_ordered(cell)]
        years = [cells[place] for place in places]
        below = [cell for place in places[:50] for cell in self._column(place)]
        rising = years == sorted(set(years)) and all(map(_YEAR.fullmatch, years))
        return rising and 4 * sum(bool(_YEAR.fullmatch(cell)) for cell in below) < len(below) - 2

    def _counts_like_pandas(self, cells: Sequence[str]) -> bool:
        first = cells[:1] == [""]  # pandas leaves its index column unnamed
        names = cells[first:]
        counted = [cell == str(place) for place, cell in enumerate(names)]
        counts = len(names) >= 2 and (all(counted) or (len(names) > 2 and all(counted[:-1])))
        last_fits = counts and (counted[-1] or self.is_word(names[-1]))
        return last_fits and bool(self._rows) and not self.recurs(cells, len(cells) - 1)

    def _count_column(self, place: int) -> Counter[str]:
        cells = (row.cells[place] for row in self._rows if place < len(row.cells))
        return Counter(_plain(cell) for cell in cells if cell.lower() not in self._tokens)


def _plain(cell: str) -> str:
    return cell.lower().removesuffix(".0").removesuffix(".")
