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
from gdcli.data.values.arrays import from_bytes, starts_and_bytes

_TO_SHAPE = bytes.maketrans(b"123456789", b"000000000")
LONGEST = 400  # bytes in a number or a date; a float written out in full has 309 digits


def shape_of(cell: str) -> bytes:
    return cell.encode(errors="replace").translate(_TO_SHAPE)


class Shapes:
    def __init__(self, cells: pa.Array) -> None:
        starts, self._text = starts_and_bytes(cells)
        self._starts = starts[:-1]
        digits = self._text - ord("0")  # which wraps round, so that only a digit gives under 10
        encoded = pc.dictionary_encode(from_bytes(starts, self._text - digits * (digits < 10)))
        self.shapes: list[bytes] = encoded.dictionary.view(pa.binary()).to_pylist()
        self.codes: Integers = encoded.indices.to_numpy().astype(np.intp)  # the quickest index

    def by_shape(self, chosen: list[int]) -> Iterator[tuple[int, Integers, NDArray[np.uint8]]]:
        """Each chosen shape's place, its cells' places, and a row of bytes for each cell."""
        small_codes = self.codes.astype(np.min_scalar_type(len(self.shapes)))  # which sort faster
        order = np.argsort(small_codes, kind="stable")
        borders = np.append(0, np.cumsum(np.bincount(self.codes)))
        for place in chosen:
            rows = order[borders[place] : borders[place + 1]]
            windows = sliding_window_view(self._text, len(self.shapes[place]))
            yield place, rows, windows[self._starts[rows]]

    def bytes_at(self, positions: Integers) -> NDArray[np.uint8]:
        """A byte of each cell, from a position for each shape."""
        text = self._text if len(self._text) else np.zeros(1, np.uint8)
        return text.take(self._starts + positions[self.codes], mode="clip")

    def slices(self, starts: Integers, ends: Integers) -> pa.Array:
        """A piece of each cell, from a start and an end for each shape."""
        if not len(self.codes):
            return pa.array([], pa.string())
        # Cut the text into the wanted pieces and the gaps between them, and keep the former.
        borders = np.column_stack([self._starts + at[self.codes] for at in (starts, ends)])
        pieces = from_bytes(borders.ravel(), self._text)
        return pieces.take(np.arange(0, len(pieces), 2))
