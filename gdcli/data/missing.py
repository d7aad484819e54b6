"""Which cells hold no value: the words that programs write for that, and those of --missing."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdcli.data.columns import Floats, Mask
from gdcli.data.text import PADDING, as_mask, matches

_SPREADSHEET_ERRORS = "#n/a #div/0! #value! #ref! #name? #num! #null! #spill! #calc!"
TOKENS = frozenset(
    ("", "?", "na", "n/a", "nan", "-nan", "nat", "null", *_SPREADSHEET_ERRORS.split())
)

# Not -999.000, which may be thousands. That waits until its column's decimal mark is known.
_ONE_WAY_NUMBER = r"^[-+]?[0-9]+(?:[.,](?:[0-9]{0,2}|[0-9]{4,}))?$"


def missing_tokens(extra: Iterable[str]) -> frozenset[str]:
    return TOKENS | set(map(_token, extra))


def without_missing(cells: pa.Array, tokens: frozenset[str] = TOKENS) -> pa.Array:
    """Put nulls in place of the missing cells, which must have been trimmed."""
    shortest = pc.min(pc.binary_length(cells)).as_py() or 0
    if shortest > max(len(token.encode()) for token in tokens):
        return cells
    lower = pc.ascii_lower if tokens == TOKENS else pc.utf8_lower  # the first is far quicker
    is_missing = pc.is_in(lower(cells), pa.array(sorted(tokens)))
    return pc.if_else(is_missing, None, cells) if is_missing.true_count else cells


class StandIns:
    """What --missing names. A number is compared as a number, so -999 is also -999.00.

    Those in `as_spelled` are not. A file's threads share this, and it keeps what they met.
    """

    def __init__(self, given: Iterable[str], as_spelled: Iterable[str], mark: str | None) -> None:
        self._spellings = set(map(_token, given))
        self._stored = {t: n for t in self._spellings if (n := _number(t, mark)) is not None}
        self.numbers = {t: self._stored[t] for t in self._stored.keys() - map(_token, as_spelled)}
        self.has_words = len(self.numbers) < len(self._spellings)
        self._met: set[str] = set()

    def among(self, cells: pa.Array, by_value: bool = True) -> Mask:
        """The cells, already trimmed, that are stand-ins whatever their column holds."""
        found = np.zeros(len(cells), bool)
        if self._spellings:
            lower = pc.utf8_lower(cells)
            found |= as_mask(pc.is_in(lower, pa.array(self._spellings)))
            self._met.update(pc.unique(lower.filter(found)).to_pylist())
        if self.numbers and by_value:
            is_number = matches(cells, _ONE_WAY_NUMBER)
            values = pc.replace_substring(cells.filter(is_number), ",", ".").cast(pa.float64())
            found[is_number] |= np.isnan(self.blanked(values.to_numpy()))
        return found

    def blanked(self, values: Floats, are_stored: bool = False) -> Floats:
        """With NaN for each stand-in. Stored numbers have no spelling to be compared by."""
        for token, number in (self._stored if are_stored else self.numbers).items():
            if (found := values == number).any():
                self._met.add(token)
                values = np.where(found, np.nan, values)
        return values

    def was_met(self, given: str) -> bool:
        token = _token(given)
        numbers = {self._stored[met] for met in self._met & self._stored.keys()}
        return token in self._met or self._stored.get(token) in numbers


def _token(given: str) -> str:
    return given.strip(PADDING).lower()


def _number(token: str, mark: str | None) -> float | None:
    if matches(pa.array([token]), _ONE_WAY_NUMBER)[0]:
        return float(token.replace(",", "."))
    with suppress(ValueError):
        number = float(token.replace(".", "").replace(",", ".") if mark == "," else token)
        return None if np.isnan(number) else number
    return None
