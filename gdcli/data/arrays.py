"""Regular expressions over a whole column. The patterns suit both RE2 and Python's `re`."""

import pyarrow as pa
import pyarrow.compute as pc

from gdcli.data.columns import Mask


def as_mask(flags: pa.Array) -> Mask:
    mask: Mask = flags.fill_null(False).to_numpy(zero_copy_only=False)
    return mask


def matches(cells: pa.Array, pattern: str) -> Mask:
    return as_mask(pc.match_substring_regex(cells, pattern))


def fields(cells: pa.Array, pattern: str) -> dict[str, pa.Array]:
    """The named groups of each cell; nulls where the cell does not match."""
    found = pc.extract_regex(cells, pattern)
    return {field.name: column for field, column in zip(found.type, found.flatten(), strict=True)}
