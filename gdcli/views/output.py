"""Standard output: reports for people, and records for programs."""

import json
import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from gdcli.views.document import Block
from gdcli.views.escapes import csv_cell

REPORT_FORMATS = ("table", "markdown", "latex")
FORMATS = ("table", "text", "csv", "json", "jsonl", "markdown", "latex")

Record = Mapping[str, Any]

_FLUSH_SECONDS = 0.05


@dataclass(frozen=True)
class Style:
    format: str = "table"
    precision: int = 4
    all_rows: bool = False

    @property
    def is_report(self) -> bool:
        return self.format in REPORT_FORMATS

    @property
    def allows_progress(self) -> bool:
        """Lines that stream to the terminal would tear through the bar."""
        return self.is_report or not sys.stdout.isatty()


def write_report(blocks: Iterable[Block], style: Style) -> None:
    if style.format == "markdown":
        from gdcli.views.writers.markdown import markdown_lines

        write_lines(markdown_lines(blocks, style.precision))
    elif style.format == "latex":
        from gdcli.views.writers.latex import latex_lines

        write_lines(latex_lines(blocks, style.precision))
    elif sys.stdout.isatty():
        from gdcli.views.writers.terminal import print_report

        print_report(blocks, style.precision, style.all_rows)
    else:
        from gdcli.views.writers.plain import plain_lines

        write_lines(plain_lines(blocks, style.precision))


def write_lines(lines: Iterable[str]) -> None:
    """Slow lines go out as they come, and quick ones in bunches."""
    write, clock, due = sys.stdout.write, time.monotonic, 0.0
    for line in lines:
        write(line + "\n")
        if clock() > due:
            sys.stdout.flush()
            due = clock() + _FLUSH_SECONDS
    sys.stdout.flush()


def csv_line(cells: Iterable[object]) -> str:
    return ",".join(
        "" if cell is None else csv_cell(cell) if isinstance(cell, str) else str(cell)
        for cell in cells
    )


def json_line(value: object) -> str:
    try:
        return json.dumps(value, allow_nan=False)
    except ValueError:
        return json.dumps(_finite(value))


def json_document(
    head: Record, key: str, items: Iterable[str], tail: Callable[[], Record] = dict
) -> Iterator[str]:
    """One object whose list `key` is written as it is computed. `tail` is called after that."""
    yield "{"
    yield from (f"  {json_line(name)}: {json_line(value)}," for name, value in head.items())
    yield f"  {json_line(key)}: ["
    previous = None
    for item in items:
        if previous is not None:
            yield f"    {previous},"
        previous = item
    if previous is not None:
        yield f"    {previous}"
    rest = (f"  {json_line(name)}: {json_line(value)}" for name, value in tail().items())
    yield ",\n".join(["  ]", *rest])
    yield "}"


def _finite(value: object) -> object:
    """Strict JSON has no NaN or infinity."""
    if isinstance(value, Mapping):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
