"""Which cells are missing."""

import re
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

_SPREADSHEET_ERRORS = (
    "#n/a",
    "#div/0!",
    "#value!",
    "#ref!",
    "#name?",
    "#num!",
    "#null!",
    "#spill!",
    "#calc!",
)
NA = "NA"
TOKENS = frozenset(("", "?", "na", "n/a", "nan", "-nan", "nat", "null", *_SPREADSHEET_ERRORS))
PADDING = " \t\r\n\0\x1a\xa0\u2009\u200b\u202f\u3000\ufeff"
_ZERO_DECIMALS = (".0", ".00", ",0", ",00")  # three zeros could be a thousand


def missing_tokens(extra: Iterable[str]) -> frozenset[str]:
    return TOKENS | {token.strip(PADDING).lower() for token in extra}


def with_zero_decimals(tokens: tuple[str, ...]) -> tuple[str, ...]:
    """In a column with fractions, programs write -999 as -999.0."""
    whole = [token.strip() for token in tokens if re.fullmatch(r"\s*-?[0-9]+\s*", token)]
    return (*tokens, *(number + zeros for number in whole for zeros in _ZERO_DECIMALS))


def trim(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim(cells, PADDING)


def without_missing(cells: pa.Array, tokens: frozenset[str]) -> pa.Array:
    """Put nulls in place of the missing cells, which must have been trimmed."""
    shortest = pc.min(pc.binary_length(cells)).as_py() or 0
    if tokens == TOKENS and shortest > max(map(len, TOKENS)):
        return cells
    lower = pc.ascii_lower if tokens == TOKENS else pc.utf8_lower  # the first is far quicker
    is_missing = pc.is_in(lower(cells), pa.array(sorted(tokens)))
    return pc.if_else(is_missing, None, cells) if is_missing.true_count else cells
