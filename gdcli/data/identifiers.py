"""Columns that name rows rather than describe them. In a sorted file they give the label away.

Rising whole numbers may as well be a sorted income, so numbers are judged by their heading, unless
they count up one by one.
"""

import re

import numpy as np

from gdcli.data.columns import Column, NumberColumn, TextColumn

_FEWEST_NAMES = 8  # in a shorter table, even colours may all differ
_FEWEST_COUNTED = 21  # a textbook's x often runs 1, 2, 3 up to 10 or 20
_LEAST_SERIAL = 10_000  # ages, years and wavelengths go up by one too, but from lower starts
_NEARLY_ALL = 0.9
_FIRST_CELLS = 100  # they rule out most columns

_ALWAYS = re.compile(r"id|unnamed: 0(?:\.[0-9]+)?|", re.IGNORECASE)  # pandas leaves its index blank
# These patterns are for a heading's words, in lower case with a space between them.
_KEY = "(?:#|id|no|nr|nbr|number|nummer|nomor|code|kode|key|ref|reference|serial)"
_THING = (
    "(?:account|acct|applicant|application|booking|case|claim|client|contract|cust|customer|emp"
    "|employee|invoice|item|member|order|participant|passenger|patient|person|policy|product"
    "|receipt|record|respondent|row|sample|serial|student|subject|ticket|transaction|user)"
)
_NAMES_ROWS = (
    rf"(?:.* )?{_KEY}|.*(?:number|nummer)|{_THING}(?: ?(?:{_KEY}|num))?"
    r"|(?:id|kode|nomor|nomer) .*|no (?!of ).*[^s]"  # No. Faktur, but not No. Employees
    r"|index|idx|sku|mrn|ssn|ni[kmps]|nisn|npm|npwp|nrp|(?:tele)?phone|unnamed 0.*|"
)
_QUANTITY = (
    r".*(?:atomic|cell|copy|cycle|mass|rayleigh|reynolds|total|wave) ?number"
    r"|(?:.* )?(?:t|time|timestamp|date|(?:second|minute|hour|day|week|month|quarter|year|period)s?"
    r"|waktu|tanggal|detik|menit|jam|hari|minggu|bulan|tahun|periode)(?! id$)(?: .*)?"
)


def is_named_identifier(column: Column, heading: str | None) -> bool:
    """`heading` is None in a headerless file."""
    is_named = heading is not None and _ALWAYS.fullmatch(heading)
    return bool(is_named) and _different_values(column) == np.count_nonzero(~column.missing)


def looks_like_identifier(column: Column, heading: str | None) -> str | None:
    """What the values look like, if they would only name the rows."""
    if len(column) < _FEWEST_NAMES:
        return None
    if isinstance(column, TextColumn):
        return "text that hardly repeats" if _hardly_repeats(column) else None
    words = "x" if heading is None else _words(heading)
    if column.form.scale != "number" or re.fullmatch(_QUANTITY, words):
        return None
    is_named = bool(re.fullmatch(_NAMES_ROWS, words))
    if _counts_rows(column, may_start_again=is_named):
        return "row numbers"
    is_whole = is_named and not (column.values % 1 > 0).any()
    return "an identifier" if is_whole and _hardly_repeats(column) else None


def _words(heading: str) -> str:
    """`EmployeeNumber`, `employee_number` and `Employee number:` are one heading."""
    parted = re.sub("(?<=[a-z])(?=[A-Z])", " ", heading)
    return " ".join(re.findall(r"[^\W_]+|#", parted)).lower()


def _counts_rows(column: NumberColumn, may_start_again: bool) -> bool:
    first = column.values[:_FIRST_CELLS]
    if np.count_nonzero(np.diff(first) == 1) < len(first) / 2:
        return False
    if len(values := column.values[~column.missing]) < _FEWEST_COUNTED:
        return False
    starts_a_count = values[0] in (0, 1) or values[0] >= _LEAST_SERIAL
    steps = np.diff(values)
    rises = may_start_again or (steps >= 1).all()
    return bool(starts_a_count and rises and (steps == 1).mean() > _NEARLY_ALL)


def _hardly_repeats(column: Column) -> bool:
    filled = np.count_nonzero(~column.missing)
    return bool(filled >= _FEWEST_NAMES and _different_values(column) > _NEARLY_ALL * filled)


def _different_values(column: Column) -> int:
    if isinstance(column, TextColumn):
        return int(np.count_nonzero(column.counts()))
    return len(np.unique(column.values[~column.missing]))
