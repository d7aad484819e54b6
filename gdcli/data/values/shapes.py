"""Cells that differ only in their digits have one shape, as $12.50 and $99.99 have $00.00.

A million prices or dates have a few dozen shapes. Each shape is taken apart once, by a pattern,
and the digits of all its cells are then picked out by their positions.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from gdcli.data.columns import Integers
from gdcli.data.values.arrays import translated

_DIGITS = b"123456789"
_ZEROS = b"0" * len(_DIGITS)
_TO_SHAPE = bytes.maketrans(_DIGITS, _ZEROS)
LONGEST = 400  # bytes in a number or a date; a float written out in full has 309 digits


def shape_of(cell: str) -> bytes:
    return cell.encode(errors="replace").translate(_TO_SHAPE)


class Shapes:
    def __init__(self, cells: pa.Array) -> None:
        encoded = pc.dictionary_encode(translated(cells, _DIGITS, _ZEROS).view(pa.binary()))
        self.shapes: list[bytes] = encoded.dictionary.to_pylist()
        self.codes: Integers = encoded.indices.to_numpy()
        _, offsets, text = cells.buffers()
        self._text = text or pa.py_buffer(b"")
        self._starts = np.frombuffer(offsets or b"", np.int32)[cells.offset :][: len(cells)]

    def by_shape(self, chosen: list[int]) -> Iterator[tuple[int, Integers, NDArray[np.uint8]]]:
        """Each chosen shape's place, its cells' places, and a row of bytes for each cell."""
        small_codes = self.codes.astype(np.min_scalar_type(len(self.shapes)))  # which sort faster
        order = np.argsort(small_codes, kind="stable")
        borders = np.append(0, np.cumsum(np.bincount(self.codes)))
        text = np.frombuffer(self._text, np.uint8)
        for place in chosen:
            rows = order[borders[place] : borders[place + 1]]
            yield (
                place,
                rows,
                sliding_window_view(text, len(self.shapes[place]))[self._starts[rows]],
            )

    def bytes_at(self, positions: Integers) -> NDArray[np.uint8]:
        """A byte of each cell, from a position for each shape."""
        text = np.frombuffer(self._text or b" ", np.uint8)
        return text.take(self._starts + positions[self.codes], mode="clip")

    def slices(self, starts: Integers, ends: Integers) -> pa.Array:
        """A piece of each cell, from a start and an end for each shape."""
        if not len(self.codes):
            return pa.array([], pa.string())
        # Cut the text into the wanted pieces and the gaps between them, and keep the former.
        borders = np.column_stack([self._starts + at[self.codes] for at in (starts, ends)])
        buffers = [None, pa.py_buffer(borders.astype(np.int32)), self._text]
        pieces = pa.Array.from_buffers(pa.string(), borders.size - 1, buffers)
        return pieces.take(np.arange(0, len(pieces), 2))
