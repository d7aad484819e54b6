"""What a command writes: a report or records on standard output, and messages on standard error.

A report is for people to read, and records are for programs. Each writer is imported only by the
run that needs it.
"""

import os
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self, TextIO

from rich.cells import cell_len

from gdcli.errors import ExpressionError, GdcliError, Listener
from gdcli.options import OUTPUT, Choice, Count, Flag, Options, option
from gdcli.views.document import Block, Opening, plain_lines
from gdcli.views.records import Records, json_document, json_line
from gdcli.views.text import DEFAULT_PRECISION, printable

MAX_PRECISION = 17  # the digits of a float
_FLUSH_SECONDS = 0.05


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


FORMAT_OF_ENDING = {
    ".txt": Format.TABLE,
    ".md": Format.MARKDOWN,
    ".tex": Format.LATEX,
    ".htm": Format.HTML,
    **{f".{word}": Format(word) for word in ("html", "csv", "json", "jsonl", "sql")},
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
        return self.format in (Format.TABLE, Format.MARKDOWN, Format.LATEX, Format.HTML)

    @property
    def allows_progress(self) -> bool:
        """Lines that stream to the terminal would tear through the bar."""
        return self.is_report or not sys.stdout.isatty()


def record_lines(records: Records, style: Style) -> Iterator[str]:
    match style.format:
        case Format.TEXT:
            return records.text(style.precision)
        case Format.CSV:
            return records.csv
        case Format.JSONL:
            return map(json_line, records.items)
    return json_document(records)


def report_lines(blocks: Iterable[Block], style: Style) -> Iterator[str]:
    if style.format is Format.TABLE:
        return plain_lines(_without_opening(blocks), style.precision)
    if style.format is Format.HTML:
        from gdcli.views.writers.html import page_lines

        return page_lines(blocks, style.precision, style.all_rows)
    from gdcli.views.writers.markup import latex_lines, markdown_lines

    lines = latex_lines if style.format is Format.LATEX else markdown_lines
    return lines(_without_opening(blocks), style.precision)


def write_report(blocks: Iterable[Block], style: Style) -> None:
    if style.format is Format.TABLE and sys.stdout.isatty():
        from gdcli.views.writers.terminal import print_report

        print_report(_without_opening(blocks), style.precision, style.all_rows)
    elif style.format is Format.HTML:
        write_lines(report_lines([*blocks, Opening(notices=notices)], style))
    else:
        write_lines(report_lines(blocks, style))


def _without_opening(blocks: Iterable[Block]) -> Iterator[Block]:
    return (block for block in blocks if not isinstance(block, Opening))


def write_lines(lines: Iterable[str]) -> None:
    """Slow lines go out as they come, and quick ones in bunches."""
    write, clock, due = sys.stdout.write, time.monotonic, 0.0
    for line in lines:
        write(line + "\n")
        if clock() > due:
            sys.stdout.flush()
            due = clock() + _FLUSH_SECONDS
    sys.stdout.flush()


# Standard error: notices, errors, results beside records, and progress.

_CONTEXT = 35  # characters on each side of a caret

notices: list[str] = []  # those of the command so far, for a page to repeat


def say(text: str) -> None:
    try:
        print(printable(text), file=sys.stderr, flush=True)
    except OSError:  # nobody is reading, as after `2>&1 | head`, and the work must go on
        discard(sys.stderr)


def discard(stream: TextIO) -> None:
    """What is still buffered would otherwise fail again, noisily, as Python exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def notify(text: str) -> None:
    notices.append(text)
    say(f"Note: {text}")


def show_error(error: GdcliError) -> None:
    say(f"Error: {error.message}")
    if isinstance(error, ExpressionError) and error.text.strip():
        start, stop = max(0, error.position - _CONTEXT), error.position + _CONTEXT
        before = "..." * (start > 0) + printable(error.text[start : error.position])
        say(f"  {before}{error.text[error.position : stop]}{'...' * (stop < len(error.text))}")
        say(f"  {' ' * cell_len(before)}^")
    if error.hint:
        say(f"Hint: {error.hint}")


class Progress(Listener):
    """A bar that appears on a terminal once the work has taken a second."""

    def __init__(self, wanted: bool = True) -> None:
        self._enabled = wanted and sys.stderr.isatty()
        self._label, self._done = "Reading", 0
        self._total: int | None = None
        self._finished = threading.Event()
        self._thread = threading.Thread(target=self._show, daemon=True)

    def __enter__(self) -> Self:
        if self._enabled:
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._finished.set()
        if self._enabled:
            self._thread.join()

    def notify(self, notice: str) -> None:
        notify(notice)

    def begin(self, stage: str, steps: int | None = None) -> None:
        self._label, self._total, self._done = stage, steps, 0

    def advance(self) -> None:
        self._done += 1

    def _show(self) -> None:
        if self._finished.wait(1):
            return
        from rich.console import Console
        from rich.progress import Progress as Bar

        with Bar(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(self._label, total=self._total)
            while not self._finished.wait(0.1):
                bar.update(task, description=self._label, total=self._total, completed=self._done)
