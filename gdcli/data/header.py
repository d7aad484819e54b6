"""Whether a row names the columns below it."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

from gdcli.data.head import Row, is_ordered

TARGET_NAMES = ("class", "label", "target")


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
        if any(cells[place].lower() in TARGET_NAMES for place in words):
            return True
        return None if all(self._is_settled(place) for place in words) else False

    def is_clear_header(self, row: Row) -> bool:
        """Words over most numeric columns: no row of data looks so."""
        numeric = [place for place in range(min(len(row.cells), 200)) if self.is_numeric(place)]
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

    def recurs(self, cells: Sequence[str], place: int) -> bool:
        return _plain(cells[place]) in self._column(place)

    def _is_settled(self, place: int) -> bool:
        """A few values, each seen often: a new one on top would be a surprise."""
        column = self._column(place)
        return column.total() >= 20 and min(column.values()) >= 5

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
