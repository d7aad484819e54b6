"""Cells that differ only in their digits from 1 to 9 have one shape.

A million prices or dates have a few thousand shapes, so a slow pattern is tried on one cell of
each. It must treat those digits alike.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdcli.data.columns import Integers, Mask
from gdcli.data.values.arrays import matches, translated


class Shapes:
    def __init__(self, cells: pa.Array) -> None:
        self._cells = cells
        shapes = pc.dictionary_encode(translated(cells, b"23456789", b"11111111"))
        self.codes: Integers = shapes.indices.to_numpy()
        rows = np.empty(len(shapes.dictionary), int)
        rows[self.codes] = np.arange(len(cells))
        self.examples = cells.take(rows)

    def matches(self, pattern: str) -> Mask:
        return matches(self.examples, pattern)[self.codes]

    def groups(self, pattern: str, *names: str) -> Iterator[tuple[str, pa.Array]]:
        """Each cell's text for the named groups, or for all. It is "" where nothing matches."""
        found = pc.extract_regex_span(self.examples, pattern)
        for name in names or found.type.names:
            spans = pc.struct_field(found, name).fill_null([0, 0])
            starts, lengths = spans.flatten().to_numpy().reshape(-1, 2).T
            yield name, _slices(self._cells, starts[self.codes], lengths[self.codes])


def _slices(cells: pa.Array, starts: Integers, lengths: Integers) -> pa.Array:
    """Cut the cells' bytes into the wanted pieces and the gaps between, and keep the former."""
    if not lengths.any():
        return pa.repeat("", len(cells))
    _, offsets, text = cells.buffers()
    starts = starts + np.frombuffer(offsets, np.int32)[cells.offset :][: len(cells)]
    borders = pa.py_buffer(np.column_stack([starts, starts + lengths]))
    pieces = pa.Array.from_buffers(pa.string(), 2 * len(cells) - 1, [None, borders, text])
    return pieces.take(np.arange(0, len(pieces), 2))
