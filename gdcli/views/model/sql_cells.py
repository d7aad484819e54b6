"""SQL that reads a cell as `predict` would, whatever type the database gave its column.

Every cell is first cast to text. That is exact for any type, and turns a 32-bit 0.7 back into the
0.7 that was written. A cell that cannot be read stops the query, as it would stop `predict`.
Users' text is always quoted.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import product
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gdcli.boosting.calendar import MONTHS, WEEKDAYS
from gdcli.data.columns import DAY, Form
from gdcli.data.matching import Vocabulary, open_like, reading_for
from gdcli.data.options import ReadOptions
from gdcli.data.readings import read_as
from gdcli.data.schema import Feature, Schema
from gdcli.data.text import TRUTHS, missing_tokens
from gdcli.errors import UsageError, warn

ROW = "t"  # the table's alias. SQLite would take an unknown name for a string, were it bare
NEXT_BRANCH = "\n    "

_PADDING = "' \t\xa0'"
_DIGITS = "'0123456789'"
_GAPS = " _-"  # between words
_ANY_DAY = "1970-01-01 "  # before a time of day, which makes it a moment like any other
_DAY_OF_1970 = 719_469  # its first, where 1 March of the year 0 is day 1
_ISO_MOMENT = r"^\d{4}-\d\d-\d\d([ T]\d\d?:\d\d(:\d\d(\.\d+)?)?)?"
_ZONE = r" ?(Z|UTC|[-+]\d\d(:?\d\d)?)"


class Dialect(NamedTuple):
    """What the databases write differently. Each is a template."""

    title: str
    double: str  # a literal that is added as a float. PostgreSQL's own are slow decimals
    number: str  # of a `cell` whose `text` is a plain number. SQLite's text has only 15 digits
    is_text: str | None  # whether the column holds a `cell` as text
    moment: str | None  # ISO `text` with or without a zone, as text in UTC, or else NULL
    fail: str  # stops the query with a `message`


_FROM_TEXT = "CAST({text} AS DOUBLE PRECISION)"
_FROM_CELL = "CAST({cell} AS DOUBLE PRECISION)"
_FAILED_CAST = "CAST({message} AS DOUBLE PRECISION)"
_BY_PATTERN = (
    "CAST(CASE WHEN {text} ~ {plain} THEN CAST({text} AS TIMESTAMP) WHEN {text} ~ {zoned} "
    "THEN CAST({text} AS TIMESTAMPTZ) AT TIME ZONE 'UTC' END AS VARCHAR)"
)
DIALECTS = {
    "sqlite": Dialect(
        "SQLite",
        "{}",
        _FROM_CELL,
        "TYPEOF({cell}) = 'text'",
        "CASE WHEN {text} LIKE '____-__-__%' THEN STRFTIME('%Y-%m-%d %H:%M:%f', {text}) END",
        "JSON_EXTRACT('0', {message})",  # no cast fails there, but a bad path does
    ),
    "duckdb": Dialect(
        "DuckDB", "{}", _FROM_TEXT, "TYPEOF({cell}) = 'VARCHAR'", _BY_PATTERN, "ERROR({message})"
    ),
    "postgres": Dialect(
        "PostgreSQL",
        "{}::float8",
        _FROM_TEXT,
        "PG_TYPEOF({cell}) IN ('text', 'varchar', 'bpchar')",
        _BY_PATTERN,
        _FAILED_CAST,
    ),
    None: Dialect(
        "SQLite, DuckDB or PostgreSQL",
        "CAST({} AS DOUBLE PRECISION)",
        # Only in SQLite does LIKE ignore case, and only there does it take an overflow to fail.
        f"CASE WHEN 'a' LIKE 'A' THEN {_FROM_CELL} ELSE {_FROM_TEXT} END",
        None,
        None,
        _FAILED_CAST + " + ABS(-9223372036854775807 - SIGN(LENGTH({message})))",
    ),
}


def name(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def number(value: float) -> str:
    """Without an exponent it would be a decimal, which may not turn back into the same float."""
    digits = repr(float(value))
    return digits if "e" in digits else f"{digits}e0"


def case(branches: Sequence[tuple[str, str]], otherwise: str, gap: str = " ") -> str:
    """`gap` comes before each branch."""
    if not branches:
        return otherwise
    whens = "".join(f"{gap}WHEN {test} THEN {result}" for test, result in branches)
    return f"CASE{whens}{gap}ELSE {otherwise} END"


class Converted:
    """A feature under its `alias`, and tests of that. Text is spelled as in training."""

    def __init__(self, feature: Feature) -> None:
        self._feature, self.alias = feature, _alias(feature)
        self.is_missing = f"{self.alias} IS NULL"

    @property
    def as_number(self) -> str:
        """A moment is its seconds since 1970."""
        form = self._feature.form
        if form is None or form.scale == "number":
            return self.alias
        seconds = f"{_days(self.alias)} * {_FROM_TEXT.format(text=DAY)}"
        if form.scale != "date":
            hours, minutes = _digits_at(self.alias, 12), _digits_at(self.alias, 15)
            rest = _FROM_TEXT.format(text=f"SUBSTR({self.alias}, 18)")
            seconds += f" + 3600 * {hours} + 60 * {minutes} + {rest}"
        return f"({seconds})"

    def compares(self, sign: str, threshold: float) -> str:
        form = self._feature.form
        if form is None or form.scale == "number":
            return f"{self.alias} {sign} {number(threshold)}"
        moment = _ANY_DAY * (form.scale == "time") + form.spell(threshold)
        return f"{self.alias} {sign} {string(moment.rstrip('0') if '.' in moment else moment)}"

    def equals(self, value: str) -> str:
        return f"{self.alias} = {string(value)}"


class InputColumn:
    """One column of the table: its `conversion`, and the features that are made from that."""

    def __init__(
        self, schema: Schema, feature: Feature, seen: Vocabulary | None, dialect: Dialect
    ) -> None:
        self._schema, self._feature, self._seen, self._dialect = schema, feature, seen, dialect
        self.alias = _alias(feature) + "_text" * (feature.form is None)
        self._cell = f"{ROW}.{name(feature.name)}"
        self._text = f"TRIM(CAST({self._cell} AS VARCHAR), {_PADDING})"
        self._folds = _Folds.of(seen) if seen else _Folds()

    def conversion(self) -> str:
        """To a float, a moment as text in UTC, or text in one spelling. Missing is NULL."""
        form = self._feature.form
        if form is None:
            branches, otherwise = self._folds.sql(self._text)
        else:
            branches, otherwise = (self._number if form.scale == "number" else self._moment)(form)
        value = case([(self._says_missing(), "NULL"), *branches], otherwise, NEXT_BRANCH)
        if form and form.scale == "number":
            for token in self._schema.missing_tokens:
                if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", token):
                    value = f"NULLIF({value}, {number(float(token))})"
        return value

    def trained_value(self, values: Iterable[str]) -> str:
        """One of `values`, or empty for any other. DuckDB makes a join of each long list of
        spellings, so a list is written here once, and not in every tree.
        """
        assert self._seen
        branches = [(f"{self.alias} IS NULL", "NULL")]
        for value in values:
            literals = dict.fromkeys(map(self._folds.literal, _spellings(value, self._seen)))
            branches.append((f"{self.alias} IN ({', '.join(literals)})", string(value)))
        return case(branches, "CAST('' AS VARCHAR)", NEXT_BRANCH)

    def date_part(self, part: str) -> str:
        if part == "hour":
            return _digits_at(self.alias, 12)
        if part == "weekday":  # a remainder is negative before 1970
            place, words = f"({_days(self.alias)} % 7 + 7) % 7", list(WEEKDAYS)
        else:
            place, words = f"{_digits_at(self.alias, 6)} - 1", list(MONTHS)
        whens = " ".join(f"WHEN {count} THEN '{word}'" for count, word in enumerate(words))
        return f"CASE {place}{NEXT_BRANCH}{whens} END"

    def _says_missing(self) -> str:
        feature = self._feature
        words = sorted(missing_tokens(self._schema.missing_tokens))
        if feature.form:
            words.append(".")
        else:  # the reader itself says which of them are missing in this column
            words += [f"{word}.0" for word in words if word[-1:].isdigit()]
            file = open_like(self._schema, {feature.name: words}, ReadOptions(), warn)
            read = read_as(file, 0, pa.array(words), np.arange(len(words)), reading_for(feature))
            words = [word for word, is_gap in zip(words, read.missing, strict=True) if is_gap]
        text, kept = f"COALESCE({self._text}, '')", feature.kept_words
        return _is_among(f"LOWER({text})", words) + f" AND NOT {_is_among(text, kept)}" * bool(kept)

    def _number(self, form: Form) -> tuple[list[tuple[str, str]], str]:
        text, dialect = self._text, self._dialect
        point, group = (",", ".") if form.decimal == "," else (".", ",")
        unit = [(sign, "") for sign in (form.prefix, form.suffix) if sign]
        bare = _replaced(text, [*unit, ("−", "-"), ("(", "-"), (")", "")])
        bare = _replaced(f"TRIM({bare}, {_PADDING})", [(gap, group) for gap in " \xa0\u202f"])
        digits = _replaced(bare, [(group, ""), (point, ".")])
        in_threes = f"{bare} || '{point}' LIKE '%{group}___{point}%'"
        is_written = f"{_is_plain(digits)} AND ({bare} NOT LIKE '%{group}%' OR {in_threes})"
        is_plain = _is_plain(text)
        if point == ",":  # 1.200 is then a thousand in text, but not in a column of numbers
            if dialect.is_text:
                is_plain = f"NOT {dialect.is_text.format(cell=self._cell)}"
            else:
                is_written += f" AND NOT ({is_plain})"
                is_plain += f" AND {text} NOT LIKE '%.___'"
        # PostgreSQL would refuse the very mention of a cast from a boolean to a float.
        plain = _FROM_TEXT if form.zero_or_one and dialect == DIALECTS[None] else dialect.number
        truths = zip(TRUTHS if form.zero_or_one else (), "10", strict=False)
        branches = [
            *((_is_among(f"LOWER({text})", words), value) for words, value in truths),
            (is_plain, plain.format(cell=self._cell, text=text)),
            (is_written, _FROM_TEXT.format(text=digits)),
        ]
        needs_dialect = point == "," and not dialect.is_text
        return branches, self._refusal("a number" + " without --dialect" * needs_dialect)

    def _moment(self, form: Form) -> tuple[list[tuple[str, str]], str]:
        text, wanted = f"UPPER({self._text})", "a time" if form.scale == "time" else "a date"
        if form.scale == "time":
            iso = f"'{_ANY_DAY}' || " + case([(f"{text} LIKE '_:%'", f"'0' || {text}")], text)
        else:
            iso = _year_first(text, form.date_order)
        iso, refusal = f"({iso})", f"CAST({self._refusal(wanted)} AS VARCHAR)"
        if template := self._dialect.moment:
            plain, zoned = string(f"{_ISO_MOMENT}$"), string(f"{_ISO_MOMENT}{_ZONE}$")
            return [], f"COALESCE({template.format(text=iso, plain=plain, zoned=zoned)}, {refusal})"
        if form.scale != "date":
            raise UsageError(
                f"'{self._feature.name}' has times of day, which databases read differently.",
                "Give --dialect sqlite, duckdb or postgres.",
            )
        has_no_zone = f"TRIM(SUBSTR({iso}, 11), ' T:.Z' || {_DIGITS}) = ''"
        return [(f"{iso} LIKE '____-__-__%' AND {has_no_zone}", iso)], refusal

    def _refusal(self, wanted: str) -> str:
        words = string(f"gdcli: {self._feature.name} cannot be read as {wanted}: ")
        return self._dialect.fail.format(message=f"{words} || {self._text}")


class _Folds(NamedTuple):
    """The differences of spelling that a column ignores, so that the query can take them out."""

    case: bool = False
    double_spaces: bool = False
    gaps: bool = False

    @classmethod
    def of(cls, seen: Vocabulary) -> "_Folds":
        """The vocabulary is asked, so that its rules are written only once."""

        def ignores(respelled: Iterable[str]) -> bool:
            return np.array_equal(seen.find(list(respelled)), np.arange(len(values)))

        values = seen.values
        folds = cls(
            ignores(value.swapcase() for value in values),
            ignores(value.replace(" ", "  ") for value in values),
            ignores(f"{value[:1]}_{value[1:]}" for value in values),
        )
        stay_apart = len(set(map(folds.literal, values))) == len(values)
        return folds if stay_apart else folds._replace(gaps=False)

    def sql(self, text: str) -> tuple[list[tuple[str, str]], str]:
        text = f"LOWER({text})" if self.case else text
        if self.gaps:  # the hyphen of AB- stands between no words
            has_sign = f"TRIM({text}, '{_GAPS}') <> {text}"
            return [(has_sign, text)], _replaced(text, [(gap, "") for gap in _GAPS])
        return [], _replaced(text, [("    ", " "), ("  ", " "), ("  ", " ")] * self.double_spaces)

    def literal(self, text: str) -> str:
        """What `sql` makes of it. Each database lowers the letters beyond A to Z in its own way."""
        if self.gaps and text.strip(_GAPS) == text:
            text = "".join(letter for letter in text if letter not in _GAPS)
        elif self.double_spaces:
            text = " ".join(filter(None, text.split(" ")))
        if not self.case:
            return string(text)
        return string(text.lower()) if text.isascii() else f"LOWER({string(text)})"


def _alias(feature: Feature) -> str:
    words = "".join(c if c.isascii() and c.isalnum() else "_" for c in feature.name[:40])
    return f"gdcli_{feature.position}_{words.lower()}"


def _spellings(value: str, seen: Vocabulary) -> list[str]:
    """The usual ways to write `value` that are taken for it, and that no fold takes care of."""
    tried = [*seen.spellings(value), f"{value}.", value.removesuffix(".")]
    with suppress(ValueError):  # a column of codes may have been loaded as numbers
        tried += [str(float(value)), str(float(value)).removesuffix(".0")]
    if not value.isascii():
        cased = (value, value.lower(), value.upper(), value.title())
        tried += [unicodedata.normalize(form, text) for text in cased for form in ("NFC", "NFD")]
    places = seen.find(tried)
    return [text for text, place in zip(tried, places, strict=True) if place == places[0]]


def _year_first(text: str, order: str | None) -> str:
    """A date with a year of four digits as ISO has it, with whatever follows it."""
    dashed = _replaced(text, [("/", "-")])
    branches = [(f"{dashed} LIKE '____-__'", f"{dashed} || '-01'")]
    for first, second in product((2, 1), repeat=2) if order in ("dmy", "mdy") else ():
        year_at = first + second + 3
        parts = [
            f"{string('0' * (2 - width))} || SUBSTR({text}, {start}, {width})"
            for start, width in ((1, first), (first + 2, second))
        ]
        month, day = parts if order == "mdy" else parts[::-1]
        year, rest = f"SUBSTR({text}, {year_at}, 4)", f"SUBSTR({text}, {year_at + 4})"
        shape = string(f"{'_' * first}-{'_' * second}-____%")
        fits = f"{_replaced(dashed, [('.', '-')])} LIKE {shape} AND TRIM({year}, {_DIGITS}) = ''"
        branches.append((fits, f"{year} || '-' || {month} || '-' || {day} || {rest}"))
    return case(branches, dashed)


def _days(moment: str) -> str:
    """Since 1970, by arithmetic, since the databases share no function of dates.

    Years are counted from March, so that a leap day comes last.
    """

    def whole(dividend: str, divisor: int) -> str:  # DuckDB's own division keeps the fraction
        return f"({dividend} - {dividend} % {divisor}) / {divisor}"

    month = _digits_at(moment, 6)
    year = f"({_digits_at(moment, 1, 4)} - {case([(f'{month} < 3', '1')], '0')})"
    leap_days = f"{whole(year, 4)} - {whole(year, 100)} + {whole(year, 400)}"
    earlier_months = whole(f"(153 * (({month} + 9) % 12) + 2)", 5)
    day = _digits_at(moment, 9)
    return f"(365 * {year} + {leap_days} + {earlier_months} + {day} - {_DAY_OF_1970})"


def _digits_at(text: str, start: int, width: int = 2) -> str:
    return f"CAST(SUBSTR({text}, {start}, {width}) AS INTEGER)"


def _is_plain(text: str) -> str:
    """Such as -1.5e3. SQLite would cast anything else to 0, and has no regular expressions."""
    exponent = f"TRIM(LTRIM(TRIM(LTRIM({text}, '+-'), {_DIGITS}), '.'), {_DIGITS})"
    return f"LOWER({exponent}) IN ('', 'e', 'e+', 'e-') AND TRIM({text}, '+-.eE') <> ''"


def _is_among(text: str, words: Iterable[str]) -> str:
    return f"{text} IN ({', '.join(map(string, words))})"


def _replaced(text: str, pairs: Iterable[tuple[str, str]]) -> str:
    for old, new in pairs:
        text = text if old == new else f"REPLACE({text}, {string(old)}, {string(new)})"
    return text
