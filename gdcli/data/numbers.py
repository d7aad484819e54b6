"""Numbers as people write them: 12,5 and 1,200.5, $12.00, 45% and (0.75)."""

import re
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdcli.data.arrays import fields, matches
from gdcli.data.columns import Floats, Mask
from gdcli.data.missing import TOKENS, without_missing

MARKS = (".", ",")

_GAP = "[ \xa0\u2009\u202f]"
_CURRENCY = r"(?:US|AU|A|C|R|S|HK|NZ)?\$|[€£¥₹₩₽₺₫₱฿]|[Rr][Pp]\.?|IDR|USD|EUR|GBP|JPY|CHF|RM"
_CELL = (
    rf"^(?P<lead>[-+−(]?){_GAP}?(?P<prefix>{_CURRENCY}|){_GAP}*(?P<sign>[-+−(]?)"
    rf"(?P<digits>[.,]?[0-9](?:(?:[0-9.,'’]|{_GAP})*[0-9])?\.?(?:[eE][-+]?[0-9]+)?)(?:,-)?"
    rf"(?P<close>\)?){_GAP}?(?P<suffix>%|{_CURRENCY}|)(?P<trail>[-)]?)$"
)
_LAKHS = "[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # India groups as 12,34,567
_DIGITS = {
    mark: (
        rf"^(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:(?:[{other}'’]|{_GAP})[0-9]{{3}})+{lakhs})"
        rf"(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?$"
    )
    for mark, other, lakhs in ((".", ",", f"|{_LAKHS}"), (",", ".", ""))
}
_EITHER_MARK = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"


def looks_like_number(cell: str) -> bool:
    match = re.match(_CELL, cell)
    return bool(match and any(re.match(_DIGITS[mark], match["digits"]) for mark in MARKS))


class Plain(NamedTuple):
    """Cells that are all ordinary numbers, and the decimal mark that they prove ("" if none)."""

    values: Floats
    mark: str


def read_plain(cells: pa.Array, tokens: frozenset[str]) -> Plain | None:
    """The quick reading of a clean column. None leaves the cells to `Numbers`."""
    text = cells.buffers()[2].to_pybytes() if len(cells) and cells.buffers()[2] else b""
    marks = [mark for mark in MARKS if mark.encode() in text]
    if len(marks) == 2 or not _may_be_numbers(cells, tokens):
        return None
    mark = "".join(marks)
    # A token such as -999 would be read as a number if it were not taken out first.
    values = _cast(cells, mark) if tokens == TOKENS else None
    if values is None:
        cells = without_missing(cells, tokens)
        values = _cast(cells, mark)
    if values is None or np.isinf(values).any():
        return None
    if mark and not (_proves_mark(cells[:64], mark) or _proves_mark(cells, mark)):
        return None
    return Plain(values, mark)


def _may_be_numbers(cells: pa.Array, tokens: frozenset[str]) -> bool:
    """A failed cast costs as much as a good one, so text is told by its first cell."""
    first = cells[0].as_py().strip() if len(cells) else ""
    return not first[:1].isalpha() or first.lower() in tokens


def _cast(cells: pa.Array, mark: str) -> Floats | None:
    with suppress(pa.ArrowInvalid):
        with_points = pc.replace_substring(cells, ",", ".") if mark == "," else cells
        values: Floats = pc.cast(with_points, pa.float64()).to_numpy(zero_copy_only=False)
        return values
    return None


def _proves_mark(cells: pa.Array, mark: str) -> bool:
    first = (cells[0].as_py() or "").strip()
    if mark in first and not re.match(_EITHER_MARK, first):
        return True
    return bool((matches(cells, f"[{mark}]") & ~matches(cells, _EITHER_MARK)).any())


class Numbers:
    """Cells taken apart into sign, unit and digits, before the decimal mark is known."""

    def __init__(self, cells: pa.Array) -> None:
        parts = fields(cells, _CELL)
        signs = [parts[name] for name in ("lead", "sign", "close", "trail")]
        sign = pc.binary_join_element_wise(*signs, "")
        self._negative = matches(sign, r"^(?:[-−]|\(\))$")
        self._digits = parts["digits"]
        self.prefixes = pc.replace_substring_regex(parts["prefix"], r"(?i)rp\.?", "Rp")
        self.suffixes = parts["suffix"]
        well_signed = self._negative | matches(sign, r"^\+?$")
        self.fits = {mark: matches(self._digits, _DIGITS[mark]) & well_signed for mark in MARKS}
        self.readable: Mask = self.fits["."] | self.fits[","]
        self.marked = matches(self._digits, "[.,]") & self.readable

    def proving(self, mark: str) -> Mask:
        """The cells that are numbers only with this decimal mark."""
        return self.fits[mark] & ~(self.fits["."] & self.fits[","])

    def values(self, mark: str) -> Floats:
        """NaN where a cell is no number with this mark."""
        digits = pc.if_else(self.fits[mark], self._digits, None)
        digits = pc.replace_substring_regex(digits, rf"[^0-9eE+\-{mark}]", "")
        sizes = pc.cast(pc.replace_substring(digits, ",", "."), pa.float64())
        values: Floats = np.where(self._negative, -1, 1) * sizes.to_numpy(zero_copy_only=False)
        return values
