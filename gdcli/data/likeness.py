"""What a table's columns are like, and how a row compares with them.

A header, a row of units and a note are all known in one way: their cells are unlike the columns.
"""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise
from math import prod

from gdcli.data.dates import looks_like_date
from gdcli.data.numbers import looks_like_number

TARGET_NAMES = ("class", "label", "target")
MOST_COLUMNS = 200  # that are looked at

# Chances that a row of data brings a value which its column has not had.
_UNUSUAL, _SURPRISING, _ASTONISHING = 0.5, 0.1, 0.01
# In a row of text, one kind of word decides if it outnumbers the other this many times.
_UNUSUAL_FOR_NAMES, _KNOWN_FOR_DATA = 2, 5
_MOST_VALUES = 25  # of a column, to tell whether it holds numbers
_MOST_ODD = 0.15  # the share of words among figures, or the reverse, in a column of one kind
_YEAR = re.compile("(?:19|20)[0-9]{2}")


def is_figure(cell: str) -> bool:
    """Whether the cell is a number, a date or a time."""
    return looks_like_number(cell) or looks_like_date(cell)


def has_figure(cells: Sequence[str]) -> bool:
    return any(map(is_figure, cells[:MOST_COLUMNS]))


class Sample:
    """Some rows of data. `tokens` are the spellings of a missing cell."""

    def __init__(self, rows: Sequence[Sequence[str]], tokens: frozenset[str]) -> None:
        self.rows, self._tokens = rows, tokens
        self._column, self._kinds = cache(self._count_values), cache(self._count_kinds)

    def is_word(self, cell: str) -> bool:
        """A dash or a dot only stands for no value."""
        is_missing = cell.lower() in self._tokens or not cell.strip("-–—.")
        return not is_missing and not is_figure(cell)

    def is_numeric(self, place: int) -> bool:
        figures, words = self._kinds(place)
        return figures > words

    def is_mixed(self, place: int) -> bool:
        figures, words = self._kinds(place)
        return min(figures, words) > _MOST_ODD * (figures + words)

    def gaps(self, cells: Sequence[str]) -> int:
        """How many of the cells are empty in a column that never is."""
        empty = (place for place, cell in enumerate(cells) if not cell)
        return sum(self._column(place).total() == len(self.rows) for place in empty)

    def is_unlike(self, cell: str, place: int) -> bool:
        """A word where there are only figures, or the reverse. A single word proves nothing."""
        figures, words = self._kinds(place)
        if self.is_word(cell):
            return figures > 0 and not words
        return words > 1 and not figures and is_figure(cell)

    def recurs(self, cell: str, place: int) -> bool:
        return _bare(cell.lower()) in self._column(place)

    def is_header(self, cells: Sequence[str]) -> bool | None:
        """None if the evidence points both ways."""
        if self._counts_like_pandas(cells):
            return True
        words, known, chances = self._words(cells)
        names = sum(self._is_name(cells[place], place) for place in words)
        unusual = sum(chance < _UNUSUAL for chance in chances)
        figures = {p: cell for p, cell in enumerate(cells[:MOST_COLUMNS]) if is_figure(cell)}
        if not figures:
            # A header seldom has a name that is also a value, but a long row often has a rare one.
            if names or unusual >= _UNUSUAL_FOR_NAMES * known:
                return bool(words)
            return False if known >= _KNOWN_FOR_DATA * unusual else None
        fitting = sum(self._fits(cell, place) for place, cell in figures.items())
        numbers = list(figures.values())
        if names:  # among numbers that fit their columns, a word may be a stray in a row of data
            is_series = _count_evenly(numbers) or _are_years(numbers)
            return True if is_series or not fitting or names + unusual > 2 * fitting else None
        if not words or (known and known >= unusual and (fitting or not unusual)):
            return False
        if _are_years(numbers) and not fitting:
            return True
        return None if prod(chances) < _SURPRISING or (unusual and not fitting) else False

    def is_clear_header(self, cells: Sequence[str]) -> bool:
        """Words over most number columns, or surprising ones over most text: no data looks so."""
        cells = cells[:MOST_COLUMNS]
        if numeric := [place for place in range(len(cells)) if self.is_numeric(place)]:
            return 2 * sum(self.is_word(cells[place]) for place in numeric) > len(numeric)
        _, _, chances = self._words(cells)
        return 2 * sum(chance < _SURPRISING / 2 for chance in chances) > len(cells)

    def is_described_by(self, cells: Sequence[str]) -> bool:
        """As by units or questions. One odd cell alone is rather a stray in a row of data."""
        words, known, chances = self._words(cells)
        # 4a and 3+ are codes among numbers.
        if known or has_figure(cells) or any(re.fullmatch(r"\d+[a-z+]", cell) for cell in cells):
            return False
        units = sum(map(self.is_numeric, words))
        if not units:
            return sum(c < _UNUSUAL for c in chances) > 1 and prod(chances) < _ASTONISHING
        unusual = sum(self._novelty(p) < _UNUSUAL for p in words if not self.is_numeric(p))
        return units + unusual > 1 or (units == len(words) and len(cells) > 1)

    def _words(self, cells: Sequence[str]) -> tuple[list[int], int, list[float]]:
        """Their places, how many of them recur below, and the chance of each of the others."""
        words = [place for place, cell in enumerate(cells[:MOST_COLUMNS]) if self.is_word(cell)]
        chances = [self._novelty(place) for place in words if not self.recurs(cells[place], place)]
        return words, len(words) - len(chances), chances

    def _novelty(self, place: int) -> float:
        """The chance of a new value: about the share of values seen only once (Good, 1953)."""
        column = self._column(place)
        return (list(column.values()).count(1) + 1) / (column.total() + 1)

    def _is_name(self, word: str, place: int) -> bool:
        is_target = word.lower() in TARGET_NAMES and not self.recurs(word, place)
        return is_target or self.is_numeric(place)

    def _fits(self, number: str, place: int) -> bool:
        """Whether it lies no further from its column's values than they lie from each other."""
        if not self.is_numeric(place):
            return self.recurs(number, place)
        with suppress(ValueError):  # dates and money get the benefit of the doubt
            value = float(number.replace(",", "."))
            below = [float(c.replace(",", ".")) for c in self._column(place) if is_figure(c)]
            span = max(below) - min(below)
            return min(below) - span <= value <= max(below) + span
        return True

    def _counts_like_pandas(self, cells: Sequence[str]) -> bool:
        """0, 1, 2 and so on, perhaps after a blank for the index, or before a named target."""
        names = cells[1:] if cells[:1] == [""] else cells
        counted = names[:-1] if len(names) > 2 and self.is_word(names[-1]) else names
        counts = len(counted) > 1 and all(cell == str(n) for n, cell in enumerate(counted))
        return counts and bool(self.rows) and not self.recurs(cells[-1], len(cells) - 1)

    def _count_values(self, place: int) -> Counter[str]:
        cells = [row[place].lower() for row in self.rows if place < len(row)]
        return Counter([_bare(cell) for cell in cells if cell not in self._tokens])

    def _count_kinds(self, place: int) -> tuple[int, int]:
        """How many cells are figures, and how many are words."""
        values = list(self._column(place).items())[:_MOST_VALUES]
        figures = sum(count for cell, count in values if is_figure(cell))
        return figures, sum(count for cell, count in values if self.is_word(cell))


def _count_evenly(numbers: Sequence[str]) -> bool:
    """As the names 1, 2, 3 or 400, 450, 500 do."""
    if len(numbers) < 3 or not all(re.fullmatch("[0-9]{1,9}", number) for number in numbers):
        return False
    steps = {int(after) - int(before) for before, after in pairwise(numbers)}
    return len(steps) == 1 and steps.pop() > 0


def _are_years(numbers: Sequence[str]) -> bool:
    return list(numbers) == sorted(set(numbers)) and all(map(_YEAR.fullmatch, numbers))


def _bare(cell: str) -> str:
    return cell.removesuffix(".0").removesuffix(".")
