"""Which rows are totals, judged by their figures. What could be data is data."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum, auto
from functools import reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdcli.data.batch import is_text, may_hold_words
from gdcli.data.cells import MISSING, MOST_STRAYS, Cells, Kind
from gdcli.data.columns import Column, Floats, Integers, Mask, NumberColumn, TextColumn
from gdcli.data.layout import Layout
from gdcli.data.readings import Reading, kind_of, rough_numbers
from gdcli.data.table_file import Batch
from gdcli.data.text import as_mask, matches, trim

# Rows that may sum up the others or comment on them. Total is also a company, and Max a name.


LEADING_COLUMNS = 3  # where such a row says what it is
_MOST_USES = 1000  # a word that starts more rows of one batch is an ordinary value


class Claim(Enum):
    """What a row says that it is, in English or Indonesian."""

    SUM = r"(?:grand |sub[- ]?)?(?:totals?|jumlah)(?:[ :].{0,30})?|.{1,30} total|sum|all"
    MEAN = "average|avg|mean|rata[- ]rata|rerata"
    MAX = "max|maximum|maksimum|tertinggi"
    MIN = "min|minimum|terendah"
    NOTE = r"[*†©].*|(?:sources?|notes?|sumber|catatan|keterangan) ?:.*"
    NOTHING = ".*"  # words in the first cell, and no other cell filled


_FIGURES = (Claim.SUM, Claim.MEAN, Claim.MAX, Claim.MIN)
_NAMES_A_FIGURE = rf"(?i)^\s*(?:{'|'.join(claim.value for claim in _FIGURES)}):?\s*$"
_SENTENCE_WORDS = 4


class Suspect(NamedTuple):
    line: int
    word: str  # the cell that draws suspicion, in lower case
    claim: Claim


def find_suspects(batch: Batch, places: Iterable[int], lone: Mask) -> list[Suspect]:
    """`places` are searched for words such as Total. `lone` rows have only their first cell."""
    found: dict[int, Suspect] = {}
    first = batch.columns[0]
    if is_text(first) and 0 < np.count_nonzero(lone) <= _MOST_USES:
        for row, word in _words(first, lone & matches(first, r"\pL")):
            found[row] = Suspect(int(batch.lines[row]), word, _note(word, len(batch.columns)))
    for cells in filter(may_hold_words, (batch.columns[place] for place in places)):
        words = _words(cells, matches(cells, _NAMES_A_FIGURE))
        uses = Counter(word for _, word in words)
        for row, word in words:
            if uses[word] <= _MOST_USES:
                found[row] = Suspect(int(batch.lines[row]), word, _figure(word))
    return [found[row] for row in sorted(found)]


def rows_of(suspects: Iterable[Suspect], lines: Integers) -> Integers:
    return np.searchsorted(lines, [suspect.line for suspect in suspects])


def _words(cells: pa.Array, rows: Mask) -> list[tuple[int, str]]:
    words = (cell.strip().lower() for cell in cells.filter(rows).to_pylist())
    return list(zip(np.flatnonzero(rows).tolist(), words, strict=True))


def _figure(word: str) -> Claim:
    claims = (claim for claim in _FIGURES if re.fullmatch(f"(?:{claim.value}):?", word))
    return next(claims, Claim.SUM)


def _note(word: str, width: int) -> Claim:
    """In a table of two columns, a lone sentence may just lack its label."""
    is_sentence = width > 2 and len(word.split()) >= _SENTENCE_WORDS
    return Claim.NOTE if is_sentence or re.match(Claim.NOTE.value, word) else Claim.NOTHING


# The sum, mean and range of some rows, and whether a row of figures states them.


_MOST_ROUNDING = 0.02  # of a figure: 3.25 may be shown as 3.3, and 33 + 33 + 33 as 100
_MOST_DECIMALS = 6
# Where a column's range has fewer steps of its last digit, ordinary rows hit a figure by chance.
_STEPS_FOR_A_STATISTIC = 5
_STEPS_FOR_A_SUM = 1000  # if the sum lies among the values, as that of gains and losses does


class Tally(NamedTuple):
    """Each field has an entry for each number column."""

    size: Floats
    total: Floats
    low: Floats
    high: Floats

    @classmethod
    def of_row(cls, values: Floats) -> "Tally":
        return cls(1.0 * ~np.isnan(values), np.nan_to_num(values), values, values)

    def column(self, place: int) -> "Tally":
        return Tally(*(field[[place]] for field in self))

    def plus(self, other: "Tally") -> "Tally":
        low, high = np.fmin(self.low, other.low), np.fmax(self.high, other.high)
        return Tally(self.size + other.size, self.total + other.total, low, high)

    def summed_by(self, values: Floats) -> Mask:
        """The columns in which `values` has the sum, and could hardly have it by chance."""
        outside = (values > self.high) | (values < self.low)
        is_telling = outside | self._has_steps(values, _STEPS_FOR_A_SUM)
        return _is_rounded(values, self.total, self.size + 1) & is_telling & (self.size > 1)

    def is_repeated_by(self, values: Floats) -> bool:
        """As a group of one row is by its subtotal."""
        return bool(self.size.max(initial=0) == 1 and (values == self.total).any())

    def is_stated_by(self, values: Floats, statistic: Floats) -> bool:
        """Whether every number of the row, two at least, is this statistic of its column."""
        given = ~np.isnan(values)
        is_telling = given.sum() > 1 and self._has_steps(values, _STEPS_FOR_A_STATISTIC).any()
        return bool(is_telling and _is_rounded(values, statistic, 1)[given].all())

    @property
    def mean(self) -> Floats:
        return self.total / np.where(self.size, self.size, np.nan)

    def _has_steps(self, values: Floats, steps: int) -> Mask:
        return self.high - self.low > steps * _last_digit(values)


def tallies_between(columns: Sequence[Floats], rows: Integers) -> list[Tally]:
    """Of the stretches above, between and below `rows`, which themselves are left out."""
    starts = np.append(0, rows)
    fields = np.empty((len(starts), len(Tally._fields), len(columns)))
    for place, column in enumerate(columns):
        values = column.copy()
        values[rows] = np.nan
        present = ~np.isnan(values)
        fields[:, 0, place] = np.add.reduceat(present, starts, dtype=float)
        fields[:, 1, place] = np.add.reduceat(np.where(present, values, 0), starts)
        fields[:, 2, place] = np.fmin.reduceat(values, starts)
        fields[:, 3, place] = np.fmax.reduceat(values, starts)
    return [Tally(*stretch) for stretch in fields]


def _is_rounded(shown: Floats, exact: Floats, roundings: Floats | int) -> Mask:
    """Each rounding moves a figure by up to half of its last digit."""
    allowed = np.minimum(roundings * _last_digit(shown) / 2, _MOST_ROUNDING * np.abs(exact))
    return np.abs(shown - exact) <= allowed + 1e-12 * np.abs(exact)


def _last_digit(values: Floats) -> Floats:
    """0.01 for 3.25, and 1 for 1200."""
    step = np.full(len(values), 10.0**-_MOST_DECIMALS)
    for decimals in reversed(range(_MOST_DECIMALS)):
        step[values.round(decimals) == values] = 10.0**-decimals
    return step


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


# The totals and notes of a table that has been read to its end.


def summary_rows(
    suspects: Sequence[Suspect],
    lines: Integers,
    unnamed: Integers,
    columns: Mapping[int, NumberColumn | Cells],
    readings: Mapping[int, Reading],
    labels: Cells | None,
    is_quantity: bool,
    keep_rows: bool,
) -> Mask:
    """`labels` is the target's column, if there is a target. It holds classes, or a quantity."""
    rows = rows_of(suspects, lines)
    ordinary = np.ones(len(lines), bool)
    ordinary[rows] = False
    if not ordinary.any() or not (suspects or (is_quantity and len(unnamed))):
        return np.zeros(len(lines), bool)
    if not suspects:  # only the target can show a total, so the rest need not be summed
        columns = {place: column for place, column in columns.items() if column is labels}
    numbers: dict[int, Floats] = {}
    has_stray = np.zeros(len(rows), bool)
    for place, column in columns.items():
        if isinstance(column, NumberColumn):
            numbers |= {place: column.values} if column.form.scale == "number" else {}
        elif (kind := _kind_among(column, ordinary, readings[place])) != Kind.TEXT:
            has_stray |= column is not labels and strays(column.take(~ordinary))
            numbers |= {place: rough_numbers(column)} if kind == Kind.NUMBER else {}

    uses = Counter(suspect.word for suspect in suspects)
    # Where many rows have it, the word is rather a value: a dose of 10, 20 or Max.
    is_rare = np.array([uses[s.word] <= max(1, MOST_STRAYS * len(lines)) for s in suspects], bool)
    claims = np.array([suspect.claim for suspect in suspects], object)
    unlabelled, shares_label = label_facts(labels, rows)
    is_note = (claims == Claim.NOTE) & ~shares_label
    if keep_rows:
        ordinary[rows] = ~((claims != Claim.NOTHING) & unlabelled | is_note & (labels is None))
        return ~ordinary
    cannot_be_data = is_note | has_stray & is_rare | unlabelled & (claims != Claim.NOTHING)
    # A few class labels easily sum to another, so theirs counts only if no feature is a number.
    is_target = np.array([columns[place] is labels for place in numbers], bool)
    totals = Totals(
        ~is_target | is_quantity | (len(numbers) == 1),
        int(is_target.argmax()) if is_quantity and is_target.any() else None,
    )
    shares_class = shares_label & (not is_quantity)  # a maximum is always some row's quantity
    figures = list(numbers.values())
    return totals.find(suspects, lines, figures, cannot_be_data, shares_class, unnamed)


def ends_in_total_class(columns: Iterable[Column], labels: TextColumn) -> bool:
    """Whether the last row has a class of its own, such as Total, and sums the rows above."""
    code = labels.codes[-1]
    is_total = code >= 0 and re.fullmatch(Claim.SUM.value, labels.labels[code].lower())
    if not is_total or np.count_nonzero(labels.codes == code) > 1:
        return False
    numbers = [column.values for column in columns if isinstance(column, NumberColumn)]
    above, _ = tallies_between(numbers, np.array([len(labels) - 1]))
    return bool(above.summed_by(np.array([values[-1] for values in numbers])).any())


def label_facts(labels: Cells | None, rows: Integers) -> tuple[Mask, Mask]:
    """Which of `rows` have no label, and which have one that another row has too."""
    if labels is None:
        return np.zeros(len(rows), bool), np.zeros(len(rows), bool)
    codes = labels.codes[rows]
    return codes == MISSING, np.append(labels.counts > 1, [True, False])[codes]


def strays(cells: Cells) -> Mask:
    """The rows whose cell is neither missing, nor a number, nor a date."""
    cells = cells.as_values
    return cells.rows_with(~cells.numbers.readable & ~cells.dates.readable)


def _kind_among(cells: Cells, rows: Mask, reading: Reading) -> Kind:
    others = cells.take(rows)
    is_empty = reading is None and not len(others.distinct)
    return Kind.TEXT if is_empty else kind_of(others, reading)


# Rows that hold no data: bare separators, and the header again where two files were joined.


def empty_rows(batch: Batch) -> tuple[Mask, Mask]:
    """The rows with no cell filled, and those with only the first."""
    rows = np.arange(len(batch.lines))
    empty, lone = np.zeros((2, len(rows)), bool)
    for cells in reversed(batch.columns[1:]):
        rows = rows[~_is_filled(cells if len(rows) == len(cells) else cells.take(rows))]
        if not len(rows):
            return empty, lone
    filled = _is_filled(batch.columns[0].take(rows))
    empty[rows[~filled]] = True
    lone[rows[filled]] = len(batch.columns) > 1
    return empty, lone


def unnamed_lines(batch: Batch, target: int | None) -> Integers:
    """The lines whose first cell outside the target is empty, where a total would say Total."""
    if target is None or len(batch.columns) < 2:
        return batch.lines[:0]
    return batch.lines[~_is_filled(batch.columns[1 if target == 0 else 0])]


def repeated_headers(batch: Batch, layout: Layout) -> Mask:
    """Headings such as 0, 1, 2 could be a real row, so at least one must be a word."""
    worded = next((p for p, heading in enumerate(layout.headings) if heading[:1].isalpha()), None)
    may_repeat = worded is not None and may_hold_words(batch.columns[worded])
    same = np.full(len(batch.lines), may_repeat and all(map(is_text, batch.columns)))
    for cells, heading in zip(batch.columns, layout.headings, strict=True):
        if not same.any():
            break
        same &= as_mask(pc.ends_with(pc.ascii_rtrim_whitespace(cells), heading))  # a quick sieve
        same[same] = as_mask(pc.equal(trim(cells.filter(same)), heading))
    return same


def _is_filled(cells: pa.Array) -> Mask:
    if is_text(cells):
        return as_mask(pc.binary_length(pc.ascii_ltrim_whitespace(cells)).cast(pa.bool_()))
    return ~as_mask(cells.is_null(nan_is_null=True))
