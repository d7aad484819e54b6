"""Which rows under the header are data. Every command asks here, so a file has one set of rows.

What could be data is data. A row is judged on all its cells, beside the rows around it, and only
if something draws attention to it: a blank line above, empty cells, or a word such as Total.
"""

import re
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import IntEnum
from functools import partial
from itertools import chain, takewhile
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdcli.data.cells import MOST_STRAYS, AsNumbers
from gdcli.data.columns import Floats, Integers, Mask, NumberColumn
from gdcli.data.layout import reach_of
from gdcli.data.likeness import MOST_COLUMNS, Sample, has_figure
from gdcli.data.readings import read_if_certain, rough_numbers
from gdcli.data.sources import Batch, TableFile
from gdcli.data.stored import is_text, may_hold_words, spelled
from gdcli.data.text import as_mask, is_token, matches, missing_tokens, trim
from gdcli.data.totals import TOTAL_WORD, Suspect, find_totals

# A row is compared with so many above and below it, so that a stream needs little memory.
_NEARBY_ROWS, _NEARBY_CELLS = 20_000, 500_000
_SAMPLE_ROWS = 50  # they show what the columns are like
_FOOT_ROWS, _MOST_NAMELESS = 10, 4
_LEADING_COLUMNS = 3  # where a total says what it is
_MOST_GAPS = 100  # in a batch; with more, blank lines are only the file's spacing
_SENTENCE_WORDS = 4
_REMARK = re.compile(
    r"(?i)[*†©]|[-=<>_~]{3}|[\[<]?(?:end|eof)\b|\([0-9]+ rows?\b"
    r"|(?:sources?|notes?|sumber|catatan|keterangan) ?:"
)


class Role(IntEnum):
    DATA = 0
    EMPTY = 1
    HEADER = 2  # again, where two files were joined
    NOTE = 3
    TOTAL = 4
    SECOND_TABLE = 5


def judged_batches(
    file: TableFile, numbers: Collection[int] | None = None, values: Iterable[str] = ()
) -> Iterator[tuple[Batch, Integers]]:
    """Each batch, with a `Role` for each row. `numbers` is as for `TableFile.scan`.

    `values` are words that a model met in rows of data, so they name no total here.
    """
    known = {value.lower() for value in values}
    # In a table of one column, its name may be a value too.
    headings = [] if known.issuperset(map(str.lower, file.names)) else file.layout.headings
    parts = file.scan(partial(_screen, headings), numbers)
    judge = _Judge(file, known)
    above, waiting = deque[_Part](), deque[_Part]()
    for part in chain(parts, [None]):
        waiting += [part] if part else []
        while waiting and (not part or _rows_after_first(waiting) >= judge.nearby):
            if _draws_attention([*above, *waiting]):
                judge.settle(_Window(above, waiting, ends_table=not part))
            above.append(waiting.popleft())
            yield above[-1].batch, above[-1].roles
            while _rows_after_first(above) >= judge.nearby:
                above.popleft()


class _Part(NamedTuple):
    """A batch, and what its rows show one by one."""

    batch: Batch
    roles: Integers
    is_odd: Mask  # it has words in its first cell alone, or too few or too many cells
    named: Integers  # its place in `words`, or -1
    words: list[tuple[str, int]]  # such as Total, in lower case, each with its column


def _rows_after_first(parts: Sequence[_Part]) -> int:
    return sum(len(part.roles) for part in parts) - len(parts[0].roles)


def _draws_attention(parts: Sequence[_Part]) -> bool:
    """In most tables no row does, and every row is data."""
    if any(part.words or part.roles.any() or part.is_odd.any() for part in parts):
        return True
    batches = [part.batch for part in parts if len(part.roles)]
    rows = sum(len(batch.lines) for batch in batches)
    has_gap = rows and batches[-1].lines[-1] - batches[0].lines[0] >= rows
    edges = (batch.columns[:MOST_COLUMNS][place] for batch in batches for place in (0, -1))
    return bool(has_gap) or not all(_is_filled(cells[-_FOOT_ROWS:]).all() for cells in edges)


def _screen(headings: Sequence[str], batch: Batch) -> _Part:
    first = batch.columns[0]
    roles = np.full(len(first), Role.DATA, np.int8)
    is_odd, named = np.zeros(len(first), bool), np.full(len(first), -1, np.int32)
    words: list[tuple[str, int]] = []
    alone = np.arange(len(first))
    for cells in reversed(batch.columns[1:]):
        alone = alone[~_is_filled(cells if len(alone) == len(cells) else cells.take(alone))]
        if not len(alone):
            break
    roles[alone[~_is_filled(first.take(alone))]] = Role.EMPTY
    roles[_repeats_the_header(batch, headings)] = Role.HEADER
    if len(batch.columns) > 1 and may_hold_words(first):
        is_odd[alone] = matches(first.take(alone), r"\pL")
    for place, cells in reversed(list(enumerate(batch.columns[:_LEADING_COLUMNS]))):
        if may_hold_words(cells) and (found := matches(cells, TOTAL_WORD)).any():
            encoded = cells.filter(found).dictionary_encode()
            named[found] = len(words) + encoded.indices.to_numpy()
            words += [(word.strip().lower(), place) for word in encoded.dictionary.to_pylist()]
    is_odd[np.searchsorted(batch.lines, list(batch.misfits))] = True
    return _Part(batch, roles, is_odd, named, words)


def _repeats_the_header(batch: Batch, headings: Sequence[str]) -> Mask:
    """Headings such as 0, 1, 2 could be a real row, so at least one must be a word."""
    worded = next((p for p, heading in enumerate(headings) if heading[:1].isalpha()), None)
    same = np.full(len(batch.lines), worded is not None and may_hold_words(batch.columns[worded]))
    for cells, heading in zip(batch.columns, headings, strict=False):
        if not same.any() or not is_text(cells):
            return np.zeros_like(same)
        same &= as_mask(pc.ends_with(pc.ascii_rtrim_whitespace(cells), heading))  # a quick sieve
        same[same] = as_mask(pc.equal(trim(cells.filter(same)), heading))
    return same


def _is_filled(cells: pa.Array) -> Mask:
    if is_text(cells):
        return as_mask(pc.binary_length(pc.ascii_ltrim_whitespace(cells)).cast(pa.bool_()))
    return ~as_mask(cells.is_null(nan_is_null=True))


class _Window:
    """The first of the `waiting` parts, with those around it, as one run of rows."""

    def __init__(self, above: Sequence[_Part], waiting: Sequence[_Part], ends_table: bool) -> None:
        parts = self._parts = [*above, *waiting]
        self.part, self.ends_table = waiting[0], ends_table
        self._starts = np.cumsum([0, *(len(part.roles) for part in parts)])
        self.start, self.stop = self._starts[len(above) : len(above) + 2]
        marks = [(part.batch.lines, part.roles, part.is_odd, part.named >= 0) for part in parts]
        joined = map(np.concatenate, zip(*marks, strict=True))
        self.lines, self.roles, self.is_odd, self.is_named = joined
        self.roles[self.roles == Role.TOTAL] = Role.DATA  # totals are judged together, so anew
        self.misfits = {line for part in parts for line in part.batch.misfits}

    def take(self, rows: Integers) -> Iterator[Batch]:
        """In a piece for each batch, as their columns may differ in type."""
        pieces = np.split(rows, np.searchsorted(rows, self._starts[1:-1]))
        for part, start, some in zip(self._parts, self._starts, pieces, strict=False):
            if len(some):
                columns = part.batch.columns[:MOST_COLUMNS]
                yield Batch([cells.take(some - start) for cells in columns], self.lines[some])

    def cells(self, *rows: int) -> list[list[str]]:
        batches = self.take(np.array([row for row in rows if row < len(self.lines)], int))
        texts = ([trim(spelled(cells)).to_pylist() for cells in b.columns] for b in batches)
        return [list(row) for columns in texts for row in zip(*columns, strict=True)]

    def lacking(self, rows: Integers, place: int) -> list[int]:
        """Those of the rows that have no cell in this column."""
        lines = (line for b in self.take(rows) for line in b.lines[~_is_filled(b.columns[place])])
        return [int(np.searchsorted(self.lines, line)) for line in lines]

    def is_apart(self, row: int) -> bool:
        """Whether a blank line, or a row that is no data, parts it from the data above."""
        if not (self.roles[:row] == Role.DATA).any():
            return False
        if gap := self.lines[row] - self.lines[row - 1] - 1:  # unless a cell spans those lines
            gap -= sum(len(cell.splitlines()[1:]) for cell in self.cells(row - 1)[0])
        return bool(gap > 0 or self.roles[row - 1] != Role.DATA)

    def labels(self, values: Collection[str]) -> dict[int, tuple[str, int]]:
        """The rows that may be totals, in order, each with its word and that word's place."""
        labels = dict.fromkeys(self._nameless_foot() if self.ends_table else (), ("", -1))
        for part, start in zip(self._parts, self._starts, strict=False):
            is_new = np.array([*(word not in values for word, _ in part.words), False])
            for row in np.flatnonzero(is_new[part.named]).tolist() if is_new.any() else ():
                labels[row + int(start)] = part.words[part.named[row]]
        is_open = np.isin(self.roles, (Role.DATA, Role.NOTE))
        return {row: labels[row] for row in sorted(labels) if is_open[row]}

    def _nameless_foot(self) -> list[int]:
        """The table's last few rows if they stand apart, or else those with no first cell."""
        last = np.flatnonzero(self.roles == Role.DATA)[-_MOST_NAMELESS:].tolist()
        if apart := [row for row in last if self.is_apart(row)]:
            return [row for row in last if row >= apart[-1] and not self.is_named[row]]
        unnamed = (row for row in reversed(last) if not self.is_named[row])
        nameless = self.lacking(np.array(last, int), 0)
        return list(takewhile(lambda row: row in nameless, unnamed))


class _Judge:
    def __init__(self, file: TableFile, values: set[str]) -> None:
        self._file, self._may_guess = file, not file.options.keep_rows
        self._values = values  # words that rows of data are known to have, in lower case
        self._tokens = missing_tokens(file.options.missing)
        self._sample = Sample([], self._tokens)
        self.nearby = max(_SAMPLE_ROWS, min(_NEARBY_ROWS, _NEARBY_CELLS // len(file.names)))

    def settle(self, window: _Window) -> None:
        """Give the rows of the window's part their roles. One that fits nowhere is refused."""
        self._mark_notes(window)
        if self._may_guess:
            self._mark_totals(window)
        window.part.roles[:] = window.roles[window.start : window.stop]
        for line, (count, text) in window.part.batch.misfits.items():
            if window.roles[np.searchsorted(window.lines, line)] == Role.DATA:
                raise self._file.misfit_error(line, count, text)

    def _mark_notes(self, window: _Window) -> None:
        """Walk down from each row that draws attention, until the rows are data again."""
        roles, done = window.roles, window.start
        gaps = np.flatnonzero((np.diff(window.lines) > 1) | (roles[:-1] != Role.DATA)) + 1
        gaps = gaps[(gaps == done) | ((gaps > done) & (roles[gaps] == Role.DATA))]
        gaps = gaps if len(gaps) <= _MOST_GAPS else np.append(gaps[0], gaps[-_FOOT_ROWS:])
        firsts = {*np.flatnonzero(window.is_odd), *gaps}
        if window.ends_table:
            foot = np.arange(len(roles))[-_FOOT_ROWS:]
            firsts.update(window.lacking(foot, 0), window.lacking(foot, -1))
        for row in sorted(firsts):
            while done <= row < len(roles):
                if row and roles[row - 1] == Role.SECOND_TABLE:  # it ends where the first goes on
                    end = row + np.append(roles[row:] == Role.HEADER, True).argmax()
                    roles[row:end], row = Role.SECOND_TABLE, end
                    done = end + 1
                else:
                    roles[row], done = roles[row] or self._role(window, row), row + 1
                    row += bool(roles[row])

    def _role(self, window: _Window, row: int) -> Role:
        cells, *below = window.cells(row, row + 1)
        is_misfit = window.lines[row] in window.misfits
        may_guess = self._may_guess or is_misfit
        is_apart, is_worded = may_guess and window.is_apart(row), not has_figure(cells)
        if not (is_worded or is_apart or is_misfit):
            return Role.DATA
        sample = self._sample_above(window, row)
        filled = [place for place, cell in enumerate(cells) if cell]
        words = [place for place in filled if sample.is_word(cells[place])]
        unlike = self._unlike(sample, cells)
        is_new = not any(
            sample.recurs(cells[place], place) or cells[place].lower() in self._values
            for place in words
        )
        if is_apart and is_worded and is_new and below and _could_name(cells, below[0]):
            # One sign alone, as in `Zoe,absent`, is rather a stray in a row of data.
            signs = [is_misfit or not cells[-1], any(re.match(TOTAL_WORD, cell) for cell in cells)]
            if sum(signs) + len(unlike) + len(self._unlike(sample, below[0])) > 1:
                return Role.SECOND_TABLE
        # In a table of two columns, a sentence alone may just lack its label.
        is_sentence = filled == [0] and len(cells) > 2 and len(cells[0].split()) >= _SENTENCE_WORDS
        is_remark = is_sentence or ((is_misfit or filled == [0]) and _REMARK.match(cells[0]))
        only_strays = is_worded and unlike and unlike == words
        if only_strays or (may_guess and is_new and is_remark):
            return Role.NOTE
        # Under a blank line, less is enough.
        is_unlike = unlike and (unlike[0] == filled[0] or 2 * len(unlike) > len(filled))
        is_short = is_misfit or sample.gaps(cells) > 1
        is_scrap = is_new and is_short and (is_worded or 0 in words)
        return Role.NOTE if is_apart and (is_unlike or is_scrap) else Role.DATA

    def _mark_totals(self, window: _Window) -> None:
        labels = window.labels(self._values)
        own = [row for row in labels if window.start <= row < window.stop]
        if not own:
            return
        size, sample = len(window.roles), self._sample_above(window, own[-1])
        top, end = max(own[0] - self.nearby, 0), min(own[-1] + self.nearby, size)
        is_data = window.roles == Role.DATA
        numbers = [self._numbers(batch, sample) for batch in window.take(np.arange(top, end))]
        rows = np.array([row for row in labels if top <= row < end])
        filled = np.concatenate([self._other_cells(batch) for batch in window.take(rows)])
        last_plain = np.flatnonzero(is_data & ~window.is_named).max(initial=0)
        foot = last_plain if window.ends_table else size
        suspects = [
            Suspect(row - top, *labels[row], cells, row > foot or not labels[row][0])
            for row, cells in zip(rows.tolist(), filled.tolist(), strict=True)
        ]
        table = np.concatenate(numbers)
        table[~is_data[top:end] & ~np.isin(np.arange(top, end), rows)] = np.nan
        is_whole = not top and end == size and window.ends_table
        totals = find_totals(suspects, table, is_whole)
        # In a column of numbers the word is proof, unless many rows have it: a dose of 10 or Max.
        uses = Counter(suspect.word for suspect in suspects)
        rare = (s for s in suspects if uses[s.word] <= max(1, MOST_STRAYS * len(table)))
        totals += [s for s in rare if self._unlike(sample, [*[""] * s.place, s.word])]
        window.roles[[top + total.row for total in totals if is_data[top + total.row]]] = Role.TOTAL
        self._values |= {labels[row][0] for row in own} - {total.word for total in totals} - {""}

    def _other_cells(self, batch: Batch) -> Integers:
        """How many cells of each row hold a value, other than a word such as Total."""
        counts = np.zeros(len(batch.lines), int)
        for cells in map(trim, map(spelled, batch.columns)):
            is_none = is_token(cells, self._tokens) | matches(cells, TOTAL_WORD)
            counts += matches(cells, r"[\pL\pN]") & ~is_none
        return counts

    def _numbers(self, batch: Batch, sample: Sample) -> Floats:
        numbers = np.full((len(batch.lines), len(batch.columns)), np.nan)
        for place in filter(sample.is_numeric, range(len(batch.columns))):
            cells = batch.columns[place]
            column = read_if_certain(self._file, place, cells, batch.lines, AsNumbers())
            if not isinstance(column, NumberColumn):
                numbers[:, place] = column.as_values.spread(rough_numbers(column.as_values))
            elif column.form.scale == "number":
                numbers[:, place] = column.values
        return numbers

    def _unlike(self, sample: Sample, cells: Sequence[str]) -> list[int]:
        """The places of the cells that are unlike their columns. Under --text, no cell is."""
        unlike = [place for place, cell in enumerate(cells) if sample.is_unlike(cell, place)]
        as_text = self._file.choose_all(self._file.options.text, "--text") if unlike else []
        return [p for p in unlike if p not in as_text and cells[p].lower() not in self._values]

    def _sample_above(self, window: _Window, row: int) -> Sample:
        """The table's first rows that are beyond doubt. For the very first, those below it."""
        if len(self._sample.rows) < _SAMPLE_ROWS:
            plain = np.flatnonzero((window.roles == Role.DATA) & ~window.is_odd & ~window.is_named)
            plain = plain[plain < row] if (plain < row).any() else plain[plain > row]
            self._sample = Sample(window.cells(*plain[:_SAMPLE_ROWS]), self._tokens)
        return self._sample


def _could_name(cells: Sequence[str], below: Sequence[str]) -> bool:
    """Whether the cells differ, and there is one for each cell of the row below but its first."""
    return 1 < reach_of(below) <= reach_of(cells) <= len(set(cells) - {""}) + (not cells[0])
