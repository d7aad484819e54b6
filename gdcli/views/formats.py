"""The output formats. A report is for people to read, and records are for programs."""

import sys
from dataclasses import dataclass
from enum import StrEnum

DEFAULT_PRECISION = 4  # decimals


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
# What every command offers. Only a model can be written as SQL.
COMMON_FORMATS = tuple(form for form in Format if form is not Format.SQL)


@dataclass(frozen=True)
class Style:
    format: Format = Format.TABLE
    precision: int = DEFAULT_PRECISION
    all_rows: bool = False

    @property
    def is_report(self) -> bool:
        return self.format in REPORT_WRITERS

    @property
    def allows_progress(self) -> bool:
        """Lines that stream to the terminal would tear through the bar."""
        return self.is_report or not sys.stdout.isatty()
