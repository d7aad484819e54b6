"""Whether a row names the columns below it, judged by how each cell compares with its column."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise
from math import prod

from gdcli.data.layout.rows import Row, is_ordered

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
