"""Rows that sum up or comment on other rows, and must not be learnt from."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gdcli.data.columns import Column, Floats, Integers, Mask, NumberColumn
from gdcli.data.sources.batch import Batch
from gdcli.data.values.arrays import matches

# English and Indonesian.
_WORDS = {
    "sum": r"(?:grand |sub[- ]?)?(?:totals?|jumlah)(?:[ :].{0,30})?|.{1,30} total|sum|all",
    "mean": "average|avg|mean|rata[- ]rata|rerata",
    "max": "max|maximum|maksimum|tertinggi",
    "min": "min|minimum|terendah",
}
_ANY_WORD = rf"(?i)^\s*(?:{'|'.join(_WORDS.values())}):?\s*$"
_MOST_SUSPECTS = 1000


class Suspect(NamedTuple):
    """A row that starts with a word such as Total, or a note with nothing beside it."""

    line: int
    word: str
    kind: str  # a key of _WORDS, or note
    has_gaps: bool


def find_suspects(batch: Batch, text_places: Sequence[int], lone: Mask) -> list[Suspect]:
    """`lone` marks the rows whose first cell is their only one."""
    notes = np.flatnonzero(lone)[-20:]
    notes = notes[matches(batch.columns[0].take(notes), r"\pL{4}")]
    suspects = {row: Suspect(int(batch.lines[row]), "", "note", True) for row in notes.tolist()}
    for place in text_places:
        for row in np.flatnonzero(matches(batch.columns[place], _ANY_WORD))[: _MOST_SUSPECTS + 1]:
            cells = [column[row].as_py().strip() for column in batch.columns[:50]]
            word = batch.columns[place][row].as_py().strip().lower().removesuffix(":")
            kind = next((kind for kind in _WORDS if re.fullmatch(_WORDS[kind], word)), "sum")
            suspects[row] = Suspect(int(batch.lines[row]), word, kind, "" in cells)
    return sorted(suspects.values())


def summary_rows(
    suspects: Sequence[Suspect], lines: Integers, numbers: Callable[[], Sequence[Floats]]
) -> Integers:
    """The suspects that are no data. Total may also be a company, and Average a rating."""
    uses = Counter(suspect.word for suspect in suspects)
    suspects = [
        suspect for suspect in suspects if uses[suspect.word] <= _MOST_SUSPECTS or not suspect.word
    ]
    rows = np.searchsorted(lines, [suspect.line for suspect in suspects])
    if len(rows) in (0, len(lines)):
        return rows[:0]
    is_data = ~np.isin(np.arange(len(lines)), rows)
    columns = numbers()
    whole = _statistics([column[is_data] for column in columns])
    foot = np.flatnonzero(is_data)[-1]
    confirmed, closed = [], False
    for suspect, row, start in zip(suspects, rows, np.append(0, rows + 1), strict=False):
        values = np.array([column[row] for column in columns])
        group = np.array([np.nansum(column[start:row]) for column in columns])
        sums_up = suspect.kind == "sum" and (
            _agrees(values, whole["sum"]) or _agrees(values, group)
        )
        closed = row > foot and (closed or _closes_table(suspect, values, whole))
        confirmed.append(sums_up or closed)
    doubted = {suspect.word for suspect, ok in zip(suspects, confirmed, strict=True) if not ok}
    return rows[
        [
            ok and (not s.word or s.word not in doubted)
            for s, ok in zip(suspects, confirmed, strict=True)
        ]
    ]


def ends_in_bare_total(columns: Sequence[Column]) -> bool:
    """A last row without a word, whose every number is the sum of its column."""
    numbers = [
        c.values for c in columns if isinstance(c, NumberColumn) and not np.isnan(c.values[-1])
    ]
    words = (
        c.labels[c.codes[-1]]
        for c in columns
        if not isinstance(c, NumberColumn) and c.codes[-1] >= 0
    )
    if len(numbers) < 2 or len(numbers[0]) < 6 or any(word[0].isalpha() for word in words):
        return False
    return all(
        _agrees(values[-1:], np.nansum(values[:-1], keepdims=True))
        and abs(values[-1]) > np.nanmax(np.abs(values[:-1]))
        for values in numbers
    )


def _closes_table(suspect: Suspect, values: Floats, whole: dict[str, Floats]) -> bool:
    if suspect.kind == "note":
        return True
    if suspect.kind != "sum":
        return _agrees(values, whole[suspect.kind], rounding=0.02)
    # Totals go stale, and may average one column while they sum the next.
    too_large = 2 * np.count_nonzero(values > whole["max"]) > len(values)
    one_sums = np.isclose(values, whole["sum"], 1e-3, 0)[values != 0].any()
    return bool(suspect.has_gaps or too_large or one_sums)


def _statistics(columns: Sequence[Floats]) -> dict[str, Floats]:
    present = [column[~np.isnan(column)] for column in columns]
    return {
        kind: np.array([getattr(values, kind)() if len(values) else np.nan for values in present])
        for kind in _WORDS
    }


def _agrees(values: Floats, expected: Floats, rounding: float = 1e-3) -> bool:
    given = ~np.isnan(values)
    return bool(values[given].any() and np.allclose(values[given], expected[given], rounding, 0))
