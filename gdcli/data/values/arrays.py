"""Work on a whole column of text at once."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gdcli.data.columns import Integers, Mask


def as_mask(flags: pa.Array) -> Mask:
    filled = flags.fill_null(False) if flags.null_count else flags
    mask: Mask = filled.to_numpy(zero_copy_only=False)
    return mask


def matches(cells: pa.Array, pattern: str) -> Mask:
    return as_mask(pc.match_substring_regex(cells, pattern))


def starts_and_bytes(cells: pa.Array) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Where each cell starts and the last one ends, and the cells' bytes end to end."""
    if not len(cells):
        return np.zeros(1, np.int32), np.zeros(0, np.uint8)
    _, offsets, text = cells.buffers()
    starts = np.frombuffer(offsets, np.int32)[cells.offset :][: len(cells) + 1]
    codes = np.frombuffer(text or b"", np.uint8)[starts[0] : starts[-1]]  # a slice shares the rest
    return starts - starts[0] if starts[0] else starts, codes


def from_bytes(starts: Integers, codes: NDArray[np.uint8] | bytes) -> pa.Array:
    """The reverse of `starts_and_bytes`."""
    buffers = map(pa.py_buffer, (starts.astype(np.int32, copy=False), codes))
    return pa.StringArray.from_buffers(len(starts) - 1, *buffers)


def highest_character(cells: pa.Array) -> str:
    """Of their bytes. It shows in an instant that a column has no letters, or is all ASCII."""
    return chr(starts_and_bytes(cells)[1].max(initial=0))


def commas_to_points(cells: pa.Array) -> pa.Array:
    starts, codes = starts_and_bytes(cells)
    swapped = from_bytes(starts, codes.tobytes().replace(b",", b"."))
    return pc.if_else(cells.is_valid(), swapped, None) if cells.null_count else swapped
