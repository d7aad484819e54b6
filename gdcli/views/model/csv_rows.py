"""Many rows as CSV at once, with users' text kept inert as `csv_cell` keeps it."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdcli.data.values.arrays import from_bytes, matches, starts_and_bytes
from gdcli.views.escapes import CONTROL, FORMULA, NEEDS_QUOTES, SIGNED_NUMBER, csv_cell

# Cells that `csv_cell` is sure to leave alone. It has the last word on any other.
_SPECIAL = CONTROL[1:-1] + NEEDS_QUOTES[1:-1]
_HARMLESS = (
    rf" *(?:[^-+=@\pZ{_SPECIAL}][^{_SPECIAL}]*|[-+][0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)?"
)
_HARMLESS_LINES = rf"^(?:{_HARMLESS}(?:,|\r?\n))*$"


def csv_rows(columns: Sequence[pa.Array]) -> str:
    """One line for each row, with no line end after the last."""
    return _joined(list(map(_csv_cells, columns)))


def extended_lines(text: bytes, added: Sequence[pa.Array]) -> str | None:
    """Lines of CSV with more cells after each, or None if a cell of theirs must be rewritten."""
    if not matches(from_bytes(np.array([0, len(text)]), text), _HARMLESS_LINES)[0]:
        return None
    ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1
    lines = pc.ascii_rtrim(from_bytes(np.append(0, ends), text), "\r\n")
    return _joined([lines, *map(_csv_cells, added)])


def _joined(columns: Sequence[pa.Array]) -> str:
    *others, last = columns
    if not others:
        last = pc.if_else(pc.equal(last.fill_null(""), ""), '""', last)  # readers skip a blank line
    ends = pc.binary_join_element_wise(last, "\n", "", null_handling="replace")
    lines = pc.binary_join_element_wise(*others, ends, ",", null_handling="replace")
    return str(starts_and_bytes(lines)[1][:-1].data, "utf-8")


def _csv_cells(cells: pa.Array) -> pa.Array:
    """`csv_cell` for a column. Only distinct cells that are dangerous are handled one by one."""
    if cells.type != pa.string():
        return cells.cast(pa.string())
    special = ~matches(cells, f"^{_HARMLESS}$")
    if not special.any():
        return cells
    encoded = cells.filter(special).fill_null("").dictionary_encode()
    distinct = encoded.dictionary
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(distinct, '"', '""'), '"', "")
    safe = pc.if_else(matches(distinct, NEEDS_QUOTES), quoted, distinct)
    formula = matches(distinct, rf"{FORMULA}|^[\pZ\s]+[-+=@]") & ~matches(distinct, SIGNED_NUMBER)
    if (dangerous := formula | matches(distinct, CONTROL)).any():
        inert = pa.array(map(csv_cell, distinct.filter(dangerous).to_pylist()), pa.string())
        safe = pc.replace_with_mask(safe, pa.array(dangerous), inert)
    return pc.replace_with_mask(cells, pa.array(special), safe.take(encoded.indices))
