"""Rows that sum up other rows, and must not be learnt from."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gdcli.data.arrays import matches
from gdcli.data.cells import Batch
from gdcli.data.columns import Column, Floats, Integers, NumberColumn

_WORDS = (
    r"(?i)^\s*(?:(?:grand |sub[- ]?)?totals?(?:[ :].{0,30})?|.{1,30} total"
    r"|(?:sum|jumlah|average|mean|rata-rata):?)\s*$"
)
_MOST_TOTALS = 1000


class Suspect(NamedTuple):
    """A row that starts with a word such as Total."""

    line: int
    word: str
    has_gaps: bool


def find_suspects(batch: Batch, text_places: Sequence[int]) -> list[Suspect]:
    suspects = []
    for place in text_places:
        for row in np.flatnonzero(matches(batch.columns[place], _WORDS))[: _MOST_TOTALS + 1]:
            cells = [column[row].as_py().strip() for column in batch.columns[:50]]
            suspects.append(Suspect(int(batch.lines[row]), cells[place].lower(), "" in cells))
    return suspects


def worded_totals(
    suspects: Sequence[Suspect], lines: Integers, numbers: Callable[[], Sequence[Floats]]
) -> list[int]:
    """The suspects that are totals. Total may also be a company, and Average a rating."""
    if not 0 < len(suspects) <= _MOST_TOTALS:
        return []
    rows = np.searchsorted(lines, [suspect.line for suspect in suspects])
    is_data = ~np.isin(np.arange(len(lines)), rows)
    columns = numbers()
    wholes = [column[is_data] for column in columns]
    sums = np.array([np.nansum(whole) for whole in wholes])
    means = sums / np.maximum([np.count_nonzero(~np.isnan(whole)) for whole in wholes], 1)
    by_word: dict[str, list[tuple[int, bool]]] = defaultdict(list)
    for suspect, row in zip(suspects, rows.tolist(), strict=True):
        values = np.array([column[row] for column in columns])
        start = rows[rows < row].max(initial=-1) + 1
        group = np.array([np.nansum(column[start:row]) for column in columns])
        at_foot = not is_data[row:].any()
        sums_up = _agree(values, sums) or (row - start > 1 and _agree(values, group))
        closes = at_foot and (suspect.has_gaps or _agree(values, means))
        by_word[suspect.word].append((row, sums_up or closes))
    return sorted(
        {row for found in by_word.values() if all(ok for _, ok in found) for row, _ in found}
    )


def ends_in_bare_total(columns: Sequence[Column]) -> bool:
    """A last row without a word, whose every number is the sum of its column."""
    numbers = [
        c.values for c in columns if isinstance(c, NumberColumn) and not np.isnan(c.values[-1])
    ]
    labelled = any(
        not isinstance(c, NumberColumn) and c.codes[-1] >= 0 and c.labels[c.codes[-1]][0].isalpha()
        for c in columns
    )
    if labelled or len(numbers) < 2 or len(numbers[0]) < 6:
        return False
    return all(
        _agree(values[-1:], np.nansum(values[:-1], keepdims=True))
        and abs(values[-1]) > np.nanmax(np.abs(values[:-1]))
        for values in numbers
    )


def _agree(values: Floats, expected: Floats) -> bool:
    given = ~np.isnan(values)
    return bool(values[given].any() and np.allclose(values[given], expected[given], 1e-3, 0))
