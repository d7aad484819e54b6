"""Standard output: a report goes to the writer of its format, and lines go out as they come."""

import sys
import time
from collections.abc import Iterable, Iterator
from importlib import import_module
from typing import Protocol

from gdcli.views.document import Block, Opening
from gdcli.views.formats import REPORT_WRITERS, Format, Style
from gdcli.views.messages import notices

_FLUSH_SECONDS = 0.05


class ReportWriter(Protocol):
    """What each module in `REPORT_WRITERS` provides."""

    def report_lines(self, blocks: Iterable[Block], style: Style) -> Iterator[str]: ...


def report_lines(blocks: Iterable[Block], style: Style) -> Iterator[str]:
    if style.format is not Format.HTML:
        blocks = _without_opening(blocks)
    writer: ReportWriter = import_module(f"gdcli.views.writers.{REPORT_WRITERS[style.format]}")
    return writer.report_lines(blocks, style)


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
