"""Numbers as people write them: 12,5 and 1,200.5, $12.00, 45% and (0.75)."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdcli.data.columns import Floats, Mask
from gdcli.data.options import MARKS
from gdcli.data.values.arrays import fields, matches, translated
from gdcli.data.values.shapes import Shapes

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


def looks_like_number(cell: str) -> bool:
    match = re.match(_CELL, cell)
    return bool(match and any(re.match(_DIGITS[mark], match["digits"]) for mark in MARKS))


class Numbers:
    """Cells taken apart into sign, unit and digits, before the decimal mark is known."""

    def __init__(self, cells: pa.Array) -> None:
        if pc.any(pc.ends_with(cells, "-")).as_py():  # accounts write nothing as Rp -
            cells = pc.replace_substring_regex(cells, rf"^({_CURRENCY}){_GAP}*-$", r"\1 0")
        self._shapes = shapes = Shapes(cells)
        parts = fields(shapes.examples, _CELL)
        signs = [parts[name] for name in ("lead", "sign", "close", "trail")]
        sign = pc.binary_join_element_wise(*signs, "")
        negative = matches(sign, r"^(?:[-−]|\(\))$")
        well_signed = negative | matches(sign, r"^\+?$")
        prefixes = pc.replace_substring_regex(parts["prefix"], r"(?i)rp\.?", "Rp")
        self._negative = negative[shapes.codes]
        self._characters = set("".join(parts["digits"].drop_null().to_pylist()))
        self.prefixes = prefixes.take(shapes.codes)
        self.suffixes = parts["suffix"].take(shapes.codes)
        self.fits = {
            mark: (matches(parts["digits"], _DIGITS[mark]) & well_signed)[shapes.codes]
            for mark in MARKS
        }
        self.readable: Mask = self.fits["."] | self.fits[","]
        marked = matches(parts["digits"], "[.,]")[shapes.codes]
        self.two_way: Mask = marked & self.fits["."] & self.fits[","]  # as 1.200 is

    def proving(self, mark: str) -> Mask:
        """The cells that are numbers only with this decimal mark."""
        return self.fits[mark] & ~(self.fits["."] & self.fits[","])

    def values(self, mark: str) -> Floats:
        """NaN where a cell is no number with this mark."""
        [(_, digits)] = self._shapes.groups(_CELL, "digits")
        digits = pc.if_else(self.fits[mark], digits, None)
        for grouping in self._characters.difference("0123456789eE+-", mark):
            digits = pc.replace_substring(digits, grouping, "")
        sizes = pc.cast(translated(digits, b",", b"."), pa.float64())
        values: Floats = np.where(self._negative, -1, 1) * sizes.to_numpy(zero_copy_only=False)
        return values
