"""Rows that hold no data: bare separators, and the header again where two files were joined."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdcli.data.columns import Integers, Mask
from gdcli.data.layout.placement import Layout
from gdcli.data.sources.batch import Batch, is_text, may_hold_words
from gdcli.data.values.arrays import as_mask
from gdcli.data.values.missing import trim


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
