"""Work on a whole column of text at once."""

import pyarrow as pa
import pyarrow.compute as pc

from gdcli.data.columns import Mask


def as_mask(flags: pa.Array) -> Mask:
    mask: Mask = flags.fill_null(False).to_numpy(zero_copy_only=False)
    return mask


def matches(cells: pa.Array, pattern: str) -> Mask:
    return as_mask(pc.match_substring_regex(cells, pattern))


def joined(cells: pa.Array, separator: str) -> pa.Scalar:
    return pc.binary_join(pa.ListArray.from_arrays([0, len(cells)], cells), separator)[0]


def joined_bytes(cells: pa.Array) -> bytes:
    return (cells.buffers()[2] or pa.py_buffer(b"")).to_pybytes()  # type: ignore[no-any-return]


def translated(cells: pa.Array, old: bytes, new: bytes) -> pa.Array:
    """Swapping one byte for another leaves the cells' offsets as they are."""
    text = pa.py_buffer(joined_bytes(cells).translate(bytes.maketrans(old, new)))
    return pa.Array.from_buffers(
        cells.type, len(cells), [*cells.buffers()[:2], text], offset=cells.offset
    )
