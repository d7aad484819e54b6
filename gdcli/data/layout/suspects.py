"""Rows that may sum up the others or comment on them. Total is also a company, and Max a name."""

import re
from collections import Counter
from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gdcli.data.columns import Integers, Mask
from gdcli.data.sources.batch import Batch, is_text, may_hold_words
from gdcli.data.values.arrays import matches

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
