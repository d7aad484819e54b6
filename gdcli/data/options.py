"""What the user, or a saved model, says about a table before it is read."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from typing import Any, Protocol, TypeAlias

from gdcli.checks import as_texts, check_count, refusal

MARKS = (".", ",")
DATE_ORDERS = ("dmy", "mdy", "ymd")
NO_DELIMITER = "\x1f"  # for a table of one column: a control code that no text holds

# Some shells make the signs themselves hard to type.
_MARK_NAMES = {"point": ".", "comma": ","}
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


@dataclass(frozen=True)
class ReadOptions:
    """None means: work it out from the file."""

    delimiter: str | None = None
    header: bool | None = None
    skip: int | None = None
    decimal: str | None = None
    date_order: str | None = None
    missing: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    encoding: str = "utf-8"
    sheet: str | int | None = None
    keep_rows: bool = False
    threads: int | None = None

    def __post_init__(self) -> None:
        check_count("--skip", self.skip, 0)
        check_count("--threads", self.threads, 1)
        for option, flag in (("--header", self.header), ("--keep-rows", self.keep_rows)):
            if flag not in (None, True, False):
                raise refusal(option, "True or False", flag)
        if self.date_order not in (None, *DATE_ORDERS):
            raise refusal("--date-order", "dmy, mdy or ymd", self.date_order)
        tidied = {
            "delimiter": None if self.delimiter is None else _delimiter(self.delimiter),
            "decimal": None if self.decimal is None else _mark(self.decimal),
            "missing": as_texts(self.missing),
            "text": as_texts(self.text),
            "encoding": _encoding(self.encoding),
        }
        for name, value in tidied.items():
            object.__setattr__(self, name, value)


@dataclass(frozen=True)
class Expected:
    """The shape of the file that a model was trained on. One new row cannot show its own."""

    names: tuple[str, ...] = ()  # empty if that file had no header
    width: int | None = None
    delimiter: str | None = None
    missing: tuple[str, ...] = ()  # every spelling that --missing stood for there


def _delimiter(given: object) -> str:
    sign = _DELIMITER_NAMES.get(str(given).lower(), str(given))
    if len(sign) != 1 or not sign.isascii() or sign.isalnum() or sign in '"\r\n':
        raise refusal("--delimiter", "one sign such as ; or the word tab or space", given)
    return sign


def _mark(given: object) -> str:
    mark = _MARK_NAMES.get(str(given).lower(), str(given))
    if mark not in MARKS:
        raise refusal("--decimal", "point or comma", given)
    return mark


def _encoding(given: str) -> str:
    try:
        "a".encode(given)
    except (LookupError, ValueError, TypeError):
        raise refusal("--encoding", "a text encoding, such as cp1252 or utf-16", given) from None
    return codecs.lookup(given).name
