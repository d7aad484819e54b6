"""Which rows are totals, judged by their figures. What could be data is data."""

from collections.abc import Iterable, Sequence
from enum import Enum, auto
from functools import reduce

import numpy as np

from gdcli.data.columns import Floats, Integers, Mask
from gdcli.data.layout.suspects import Claim, Suspect, rows_of
from gdcli.data.layout.tally import Tally, tallies_between

_FEWEST_UNDER_A_BARE_TOTAL = 5  # of fewer rows, the next is easily their sum


class _Finding(Enum):
    DATA = auto()
    NO_DATA = auto()  # whatever its figures are
    TABLE_SUM = auto()
    GROUP_SUM = auto()  # of the rows above it, back to the last summary or to the top
    GROUP_OF_ONE = auto()
    STATISTIC = auto()


class Totals:
    """Judges a whole table at once, or its batches in order."""

    def __init__(
        self, summable: Mask, quantity: int | None, ordinary_words: Iterable[str] = ()
    ) -> None:
        """`summable` marks the number columns whose sum proves a total.

        Under the one at `quantity`, which is a number to predict, a total needs no word.
        """
        self._summable, self._quantity = summable, quantity
        self._nothing = Tally.of_row(np.full(len(summable), np.nan))
        self._above = self._group = self._nothing
        self._group_is_closed = False
        self._ordinary_words = set(ordinary_words)
        self._group_sums = 0

    @np.errstate(all="ignore")  # sums of huge numbers overflow, and then match nothing
    def find(
        self,
        suspects: Sequence[Suspect],
        lines: Integers,
        numbers: Sequence[Floats],
        cannot_be_data: Mask,
        shares_label: Mask,
        unnamed: Integers,
        ends_table: bool = True,
    ) -> Mask:
        """Which of the rows on `lines` are summaries. The two masks are over the suspects.

        The `unnamed` lines have an empty cell where a total would have its word.
        """
        rows = rows_of(suspects, lines)
        stretches = tallies_between(numbers, rows)
        earlier = self._above
        whole = reduce(Tally.plus, stretches, earlier)
        findings = []
        for n, (suspect, row) in enumerate(zip(suspects, rows, strict=True)):
            self._add(stretches[n])
            values = np.array([column[row] for column in numbers])
            finding = _Finding.NO_DATA if cannot_be_data[n] else self._judge(suspect, values, whole)
            if finding == _Finding.DATA:
                self._ordinary_words.add(suspect.word)
                self._add(Tally.of_row(values))
            else:
                self._group_is_closed = True
            findings.append(
                _Finding.DATA if finding == _Finding.STATISTIC and shares_label[n] else finding
            )
        self._add(stretches[-1])
        self._group_sums += findings.count(_Finding.GROUP_SUM)
        at_foot = (rows + np.arange(len(rows))[::-1] == len(lines) - 1) & ends_table
        summaries = np.zeros(len(lines), bool)
        summaries[rows] = list(map(self._is_summary, suspects, findings, at_foot))
        if ends_table and self._quantity is not None:
            quantities = numbers[self._quantity]
            data = np.flatnonzero(~summaries & ~np.isnan(quantities))
            if len(data) and lines[data[-1]] in unnamed:
                summaries[data[-1]] = _ends_in_sum(earlier.column(self._quantity), quantities[data])
        return summaries

    def _judge(self, suspect: Suspect, values: Floats, whole: Tally) -> _Finding:
        if suspect.word in self._ordinary_words:
            return _Finding.DATA
        if suspect.claim == Claim.SUM:
            sums = np.where(self._summable, values, np.nan)
            if whole.summed_by(sums).any():
                return _Finding.TABLE_SUM
            if self._group.summed_by(sums).any() or self._above.summed_by(sums).any():
                return _Finding.GROUP_SUM
            return _Finding.GROUP_OF_ONE if self._group.is_repeated_by(sums) else _Finding.DATA
        above = self._above
        statistics = {Claim.MEAN: above.mean, Claim.MAX: above.high, Claim.MIN: above.low}
        if suspect.claim in statistics and above.is_stated_by(values, statistics[suspect.claim]):
            return _Finding.STATISTIC
        return _Finding.DATA

    def _is_summary(self, suspect: Suspect, finding: _Finding, at_foot: bool) -> bool:
        """Figures count only under a word that starts no ordinary row, above or below."""
        if finding == _Finding.NO_DATA or suspect.word in self._ordinary_words:
            return finding == _Finding.NO_DATA
        # Early in a table, one row is easily the sum or the largest of the few above it.
        return {
            _Finding.DATA: False,
            _Finding.TABLE_SUM: True,
            _Finding.GROUP_SUM: at_foot or self._group_sums > 1,
            _Finding.GROUP_OF_ONE: self._group_sums > 0,
            _Finding.STATISTIC: at_foot,
        }[finding]

    def _add(self, rows: Tally) -> None:
        if self._group_is_closed and rows.size.any():
            self._group, self._group_is_closed = self._nothing, False
        self._above, self._group = self._above.plus(rows), self._group.plus(rows)


def _ends_in_sum(earlier: Tally, values: Floats) -> bool:
    """Whether the last of `values` sums the others and the `earlier` ones."""
    others, _ = tallies_between([values], np.array([len(values) - 1]))
    above = earlier.plus(others)
    return bool(above.size[0] >= _FEWEST_UNDER_A_BARE_TOTAL and above.summed_by(values[-1:])[0])
