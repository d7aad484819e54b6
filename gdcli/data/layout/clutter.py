"""Rows that hold no data: bare separators, and the header again where two files were joined."""

import numpy as np
import pyarrow.compute as pc

from gdcli.data.columns import Mask
from gdcli.data.layout.placement import Layout
from gdcli.data.sources.batch import Batch
from gdcli.data.values.arrays import as_mask, matches
from gdcli.data.values.missing import trim


def empty_rows(batch: Batch) -> tuple[Mask, Mask]:
    """The rows with no cell filled, and those with only the first."""
    rows = np.arange(len(batch.lines))
    for cells in batch.columns[1:]:
        if not len(rows):
            break
        rows = rows[~matches(cells if len(rows) == len(cells) else cells.take(rows), r"\S")]
    empty, lone = np.zeros((2, len(batch.lines)), bool)
    filled = matches(batch.columns[0].take(rows), r"\S")
    empty[rows[~filled]] = True
    lone[rows[filled]] = len(batch.columns) > 1
    return empty, lone


def repeated_headers(batch: Batch, layout: Layout) -> Mask:
    """Headings such as 0, 1, 2 could be a real row, so at least one must be a word."""
    same = np.full(len(batch.lines), any(heading[:1].isalpha() for heading in layout.headings))
    for cells, heading in zip(batch.columns, layout.headings, strict=True):
        if not same.any():
            break
        same &= as_mask(pc.ends_with(pc.ascii_rtrim_whitespace(cells), heading))
        same[same] = as_mask(pc.equal(trim(cells.filter(same)), heading))
    return same
