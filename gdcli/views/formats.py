"""The output formats. A report is for people to read, and records are for programs."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from gdcli.options import OUTPUT, Choice, Count, Flag, Options, option

DEFAULT_PRECISION = 4  # decimals
MAX_PRECISION = 17  # the digits of a float


class Format(StrEnum):
    TABLE = "table"
    TEXT = "text"
    CSV = "csv"
    JSON = "json"
    JSONL = "jsonl"
    MARKDOWN = "markdown"
    LATEX = "latex"
    HTML = "html"
    SQL = "sql"


# The module in `writers/` that writes each kind of report.
REPORT_WRITERS = {
    Format.TABLE: "plain",
    Format.MARKDOWN: "markdown",
    Format.LATEX: "latex",
    Format.HTML: "html",
}
FORMAT_OF_ENDING = {
    ".txt": Format.TABLE,
    ".md": Format.MARKDOWN,
    ".tex": Format.LATEX,
    ".htm": Format.HTML,
    **{
        f".{form}": form
        for form in (Format.HTML, Format.CSV, Format.JSON, Format.JSONL, Format.SQL)
    },
}
# What every command offers. Only a model can be written as SQL.
COMMON_FORMATS = tuple(form for form in Format if form is not Format.SQL)


def format_option(default: Format, formats: Sequence[Format] = COMMON_FORMATS) -> Any:
    text = f"{', '.join(formats)}."
    return option(default, Choice(formats), OUTPUT, text, "FORMAT", is_keyword=False)


@dataclass(frozen=True)
class Style(Options):
    format: Format = format_option(Format.TABLE)
    precision: int = option(
        DEFAULT_PRECISION, Count(0, MAX_PRECISION), OUTPUT, "Decimals in tables."
    )
    all_rows: bool = option(
        False,
        Flag(),
        OUTPUT,
        "Show every row of a long table or model.",
        flags=("--all",),
        is_keyword=False,
    )

    @property
    def is_report(self) -> bool:
        return self.format in REPORT_WRITERS

    @property
    def allows_progress(self) -> bool:
        """Lines that stream to the terminal would tear through the bar."""
        return self.is_report or not sys.stdout.isatty()
