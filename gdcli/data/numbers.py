"""Numbers as people write them: 12,5 and 1,200.5, $12.00, 45% and (0.75)."""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdcli.data.columns import Floats, Integers, Mask
from gdcli.data.options import MARKS
from gdcli.data.text import (
    LONGEST,
    TOKENS,
    Shapes,
    commas_to_points,
    is_token,
    matches,
    shape_of,
    starts_and_bytes,
    trim,
)

# These patterns are for shapes, in which every digit is 0.
_GAP = "[ \xa0\u2009\u202f]"
_CURRENCY = r"(?:US|AU|A|C|R|S|HK|NZ)?\$|[€£¥₹₩₽₺₫₱฿]|[Rr][Pp]\.?|IDR|USD|EUR|GBP|JPY|CHF|RM"
_EXPONENT = "(?:[eE][-+]?0+|[dD][-+]00+)?"  # Fortran writes 1.0D+01, but 1D2 is a seat
_CELL = re.compile(
    r"(?:'(?=[-+]))?"  # the apostrophe that stops a spreadsheet from running it
    rf"(?P<lead>[-+−(]?){_GAP}?(?P<prefix>{_CURRENCY}|){_GAP}*(?P<sign>[-+−(]?)"
    rf"(?P<digits>[.,]?0(?:(?:[0.,'’]|{_GAP})*0)?\.?{_EXPONENT})(?:,-)?"
    rf"(?P<close>\)?){_GAP}?(?P<suffix>%|{_CURRENCY}|)(?P<trail>[-)]?| ?[CD][Rr])"
)
_SIGNS = {"": 1, "+": 1, "cr": 1, "-": -1, "−": -1, "()": -1, "dr": -1}  # credit and debit
_LAKHS = "|00?(?:,00)+,000"  # India groups as 12,34,567
_DIGITS = [
    re.compile(
        rf"(?:(?:0+|(?P<grouped>0{{1,3}}(?:(?:[{other}'’]|{_GAP})000)+{lakhs}))(?:[{mark}]0*)?"
        rf"|[{mark}]0+){_EXPONENT}"
    )
    for mark, other, lakhs in ((".", ",", _LAKHS), (",", ".", ""))
]


class Unit(NamedTuple):
    prefix: str = ""
    suffix: str = ""


class _Spelling(NamedTuple):
    """What a shape says. The pairs have an entry for each of MARKS."""

    fits: tuple[bool, ...] = (False, False)
    is_grouped: tuple[bool, ...] = (False, False)
    sign: int = 1
    unit: Unit = Unit()
    digits: str = ""
    start: int = 0  # of the digits, in bytes
    end: int = 0


def looks_like_number(cell: str) -> bool:
    return any(_spelling(shape_of(cell)).fits)


class Numbers:
    """Cells taken apart into sign, unit and digits, before the decimal mark is known."""

    def __init__(self, cells: pa.Array, is_stored: Mask | bool = False) -> None:
        """A stored number is spelled with a point, but says nothing of its column's mark."""
        if pc.any(pc.ends_with(cells, "-")).as_py():  # accounts write nothing as Rp -
            cells = pc.replace_substring_regex(cells, rf"^({_CURRENCY}){_GAP}*-$", r"\1 0")
        self._shapes = Shapes(cells)
        self._spellings = spellings = list(map(_spelling, self._shapes.shapes))
        self._starts = np.array([spelling.start for spelling in spellings], int)
        starts_with_zero = self._shapes.bytes_at(self._starts) == ord("0")  # 0,125 is no 125
        self.fits: dict[str, Mask] = {
            mark: self._each([s.fits[n] for s in spellings])
            & ~(self._each([s.is_grouped[n] for s in spellings]) & starts_with_zero)
            for n, mark in enumerate(MARKS)
        }
        self._is_stored = self.fits["."] & is_stored
        self.fits[","] |= self._is_stored
        self.readable: Mask = self.fits["."] | self.fits[","]
        marked = self._each(["." in s.digits or "," in s.digits for s in spellings])
        # 1.200 reads in two ways.
        self.two_way: Mask = marked & self.fits["."] & self.fits[","] & ~self._is_stored
        self.units = list(dict.fromkeys(spelling.unit for spelling in spellings))

    @property
    def unit_codes(self) -> Integers:
        """Each cell's place in `units`."""
        places = np.array([self.units.index(spelling.unit) for spelling in self._spellings], int)
        return places[self._shapes.codes]

    def proving(self, mark: str) -> Mask:
        """The cells that are numbers only with this decimal mark."""
        return self.fits[mark] & ~(self.fits["."] & self.fits[","])

    def values(self, mark: str) -> Floats:
        """NaN where a cell is no number with this mark."""
        digits = self._shapes.slices(self._starts, np.array([s.end for s in self._spellings], int))
        digits = digits if self.fits[mark].all() else pc.if_else(self.fits[mark], digits, None)
        characters = set().union(*(spelling.digits for spelling in self._spellings))
        for other in characters.difference("0eE+-", mark):  # it groups, or it is Fortran's
            digits = pc.replace_substring(digits, other, "e" if other in "dD" else "")
        sizes = pc.cast(commas_to_points(digits) if mark == "," else digits, pa.float64())
        signs = np.array([spelling.sign for spelling in self._spellings], int)[self._shapes.codes]
        values: Floats = signs * sizes.to_numpy(zero_copy_only=False)
        if mark != "." and self._is_stored.any():
            return np.where(self._is_stored, self.values("."), values)
        return values

    def _each(self, by_shape: list[bool]) -> Mask:
        return np.array(by_shape, bool)[self._shapes.codes]


def _spelling(shape: bytes) -> _Spelling:
    return _take_apart(shape) if len(shape) < LONGEST and b"0" in shape else _Spelling()


@lru_cache(maxsize=4096)
def _take_apart(shape: bytes) -> _Spelling:
    text = shape.decode()
    if not (cell := _CELL.fullmatch(text)):
        return _Spelling()
    sign = "".join(cell.group("lead", "sign", "close", "trail")).strip().lower()
    if sign not in _SIGNS:
        return _Spelling()
    readings = [pattern.fullmatch(cell["digits"]) for pattern in _DIGITS]
    start, end = (len(text[:at].encode()) for at in cell.span("digits"))
    prefix = "Rp" if cell["prefix"].lower().startswith("rp") else cell["prefix"]
    return _Spelling(
        fits=tuple(map(bool, readings)),
        is_grouped=tuple(bool(reading and reading["grouped"]) for reading in readings),
        sign=_SIGNS[sign],
        unit=Unit(prefix, cell["suffix"]),
        digits=cell["digits"],
        start=start,
        end=end,
    )


_SIGNS_OF_MISSING = (b"n", b"N", b"?", b"#")  # each of TOKENS but the empty one holds one
_FIRST_CELLS = 3  # a failed cast is slow, so these are tried before the rest
_CELLS_THAT_PROVE = 64  # one of so many nearly always proves the mark
_EITHER_MARK = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"


class PlainNumbers(NamedTuple):
    values: Floats
    mark: str | None  # the decimal mark that they prove


def read_plain(cells: pa.Array) -> PlainNumbers | None:
    """One cast, if every cell is missing or an ordinary number, and their mark is beyond doubt."""
    starts, codes = starts_and_bytes(cells)
    text = codes.tobytes()
    mark = "".join(mark for mark in MARKS if mark.encode() in text)
    if len(mark) > 1 or not all(map(_may_be_plain, cells[:_FIRST_CELLS].to_pylist())):
        return None
    if any(sign in text for sign in _SIGNS_OF_MISSING):
        cells = trim(cells)
        cells = pc.if_else(is_token(cells), None, cells)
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
    if mark and not (_proves_mark(cells[:_CELLS_THAT_PROVE], mark) or _proves_mark(cells, mark)):
        return None
    return PlainNumbers(values, mark or None)


def _may_be_plain(cell: str) -> bool:
    return cell.strip().lower() in TOKENS or bool(re.fullmatch(r" *[-+]?[0-9.,]+([eE].*)? *", cell))


def _proves_mark(cells: pa.Array, mark: str) -> bool:
    first = (cells[0].as_py() or "").strip()
    if mark in first and not re.match(_EITHER_MARK, first):
        return True
    return bool((matches(cells, f"[{mark}]") & ~matches(cells, _EITHER_MARK)).any())
