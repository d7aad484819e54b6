"""Where a table is, and what the user or a saved model says about it before it is read."""

import codecs
import io
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from gdcli.errors import DataError
from gdcli.options import (
    READING,
    Choice,
    Count,
    Flag,
    Kind,
    Options,
    Texts,
    option,
    refusal,
    threads_option,
)

MARKS = (".", ",")
DATE_ORDERS = ("dmy", "mdy", "ymd")
# A model reads new cells by the rules of the format that it was first saved in. Those of format 2
# let `one_year` stand for `One year`. Those of format 3 let `t` stand for `true`, compare --missing
# by value, and know periods and intervals.
RULES = 3
NO_DELIMITER = "\x1f"  # for a table of one column: a control code that no text holds

# Some shells make the signs themselves hard to type.
MARK_NAMES = {".": "point", ",": "comma"}
_DELIMITER_NAMES = {
    "tab": "\t",
    "\\t": "\t",
    "space": " ",
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
}


class ArrowStream(Protocol):
    """A table of pandas, Polars, DuckDB or pyarrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


TableSource: TypeAlias = str | PathLike[str] | Mapping[str, Any] | ArrowStream


def source_name(path: str) -> str:
    return "standard input" if path == "-" else path


def open_bytes(path: str) -> io.BufferedReader:
    if path == "-" and sys.stdin is None:
        raise DataError("Standard input is closed.")
    try:
        if path == "-":
            return open(sys.stdin.fileno(), "rb", closefd=False)
        return Path(path).open("rb")
    except OSError as error:
        raise DataError(f"{source_name(path)}: {error.strerror or error}.") from None


class _Delimiter(Kind):
    def check(self, flag: str, value: Any) -> str:
        sign = _DELIMITER_NAMES.get(str(value).lower(), str(value))
        if len(sign) != 1 or not sign.isascii() or sign.isalnum() or sign in '"\r\n':
            raise refusal(flag, "one sign such as ; or the word tab or space", value)
        return sign


class _Mark(Kind):
    def check(self, flag: str, value: Any) -> str:
        mark = next((m for m, name in MARK_NAMES.items() if name == str(value).lower()), str(value))
        if mark not in MARKS:
            raise refusal(flag, "point or comma", value)
        return mark


class _Encoding(Kind):
    def check(self, flag: str, value: Any) -> str:
        try:
            "a".encode(value)
        except (LookupError, ValueError, TypeError):
            raise refusal(flag, "a text encoding, such as cp1252 or utf-16", value) from None
        return codecs.lookup(value).name


@dataclass(frozen=True)
class ReadOptions(Options):
    """None means: work it out from the file."""

    sheet: str | int | None = option(
        None, Kind(), READING, "Of a workbook.  [default: the first table]", "NAME"
    )
    delimiter: str | None = option(
        None, _Delimiter(), READING, "The separator: a sign, tab or space.", "SIGN"
    )
    header: bool | None = option(
        None,
        Flag(),
        READING,
        "Whether the first row names the columns.",
        flags=("--header/--no-header",),
    )
    skip: int | None = option(None, Count(0), READING, "Lines above the table.")
    keep_rows: bool = option(False, Flag(), READING, "Keep rows that look like totals or units.")
    decimal: str | None = option(None, _Mark(), READING, "The decimal mark.", "[point|comma]")
    date_order: str | None = option(None, Choice(DATE_ORDERS), READING, "How to read 01/02/2024.")
    percent: str | None = option(
        None, Choice(("fraction", "whole")), READING, "For a model: whether 45% is 0.45 or 45."
    )
    missing: tuple[str, ...] = option(
        (), Texts(), READING, "Another way to write 'no value'. Repeatable.", "TOKEN"
    )
    text: tuple[str, ...] = option(
        (), Texts(), READING, "Read as text, with spellings kept apart.", "COLUMNS"
    )
    encoding: str = option("utf-8", _Encoding(), READING, "Of the file.", "NAME")
    threads: int | None = threads_option()


@dataclass(frozen=True)
class Expected:
    """The shape of the file that a model was trained on. One new row cannot show its own."""

    names: tuple[str, ...] = ()  # empty if that file had no header
    width: int | None = None
    delimiter: str | None = None
    missing: tuple[str, ...] = ()  # what --missing named there
    rules: int = RULES
