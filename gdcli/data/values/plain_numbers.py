"""The quick way to read a clean column of numbers, which is one cast."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdcli.data.columns import Floats
from gdcli.data.options import MARKS
from gdcli.data.values.arrays import commas_to_points, matches, starts_and_bytes
from gdcli.data.values.missing import TOKENS, trim, without_missing

_SIGNS_OF_MISSING = (b"n", b"N", b"?", b"#")  # each of TOKENS but the empty one holds one
_EITHER_MARK = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"


class PlainNumbers(NamedTuple):
    values: Floats
    mark: str | None  # the decimal mark that they prove


def read_plain(cells: pa.Array, tokens: frozenset[str]) -> PlainNumbers | None:
    """None unless every cell is missing or an ordinary number, and their mark is beyond doubt."""
    starts, codes = starts_and_bytes(cells)
    text = codes.tobytes()
    mark = "".join(mark for mark in MARKS if mark.encode() in text)
    # A failed cast is slow, so the first cells are tried before the rest.
    if len(mark) > 1 or not all(_may_be_plain(cell, tokens) for cell in cells[:3].to_pylist()):
        return None
    if tokens != TOKENS or any(sign in text for sign in _SIGNS_OF_MISSING):
        cells = without_missing(trim(cells), tokens)
    elif b" " in text or (starts[1:] == starts[:-1]).any():
        cells = pc.ascii_trim_whitespace(cells)
        cells = pc.if_else(pc.equal(cells, ""), None, cells)
    try:
        numbers = pc.cast(commas_to_points(cells) if mark == "," else cells, pa.float64())
    except pa.ArrowInvalid:
        return None
    values = numbers.to_numpy(zero_copy_only=False)
    if np.isinf(values).any():
        return None
    if mark and not (_proves_mark(cells[:64], mark) or _proves_mark(cells, mark)):
        return None
    return PlainNumbers(values, mark or None)


def _may_be_plain(cell: str, tokens: frozenset[str]) -> bool:
    return cell.strip().lower() in tokens or bool(
        re.fullmatch(r" *[-+]?[0-9.,]+(?:[eE].*)? *", cell)
    )


def _proves_mark(cells: pa.Array, mark: str) -> bool:
    first = (cells[0].as_py() or "").strip()
    if mark in first and not re.match(_EITHER_MARK, first):
        return True
    return bool((matches(cells, f"[{mark}]") & ~matches(cells, _EITHER_MARK)).any())
