"""A report for a pipe or a file: every row, with no colour, box lines or wrapping."""

import re
from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len

from gdcli.views.document import (
    Block,
    Conclusion,
    Facts,
    Formulas,
    Heading,
    Matrix,
    Paragraph,
    Preformatted,
    ReportTable,
    with_gaps,
)
from gdcli.views.formats import Style
from gdcli.views.text import printable


def report_lines(blocks: Iterable[Block], style: Style) -> Iterator[str]:
    for block in with_gaps(blocks):
        match block:
            case None:
                yield ""
            case Heading(text) | Paragraph(text):
                yield printable(text)
            case Facts(items):
                width = max(len(printable(label)) for label, _ in items)
                for label, value in items:
                    yield f"{printable(label):{width}}  {printable(str(value))}"
            case Formulas(lines):
                yield from (f"  {printable(line.text)}" for line in lines)
            case Matrix() | Preformatted():
                yield from (f"  {printable(line)}" for line in block.lines)
            case Conclusion():
                yield printable(str(block))
            case ReportTable():
                yield from table_lines(block, style.precision)


def table_lines(table: ReportTable, precision: int) -> Iterator[str]:
    headers, numeric = [printable(header) for header in table.headers], table.is_numeric
    widths = column_widths([headers], table.texts(precision))
    yield aligned(headers, widths, numeric)
    yield from (aligned(row, widths, numeric) for row in table.texts(precision))


def column_widths(*groups: Iterable[Sequence[str]]) -> list[int]:
    widths: list[int] = []
    for row in (row for rows in groups for row in rows):
        sizes = [len(text) if text.isascii() else cell_len(text) for text in row]
        widths = list(map(max, widths or sizes, sizes))
    return widths


def aligned(row: Sequence[str], widths: Sequence[int], numeric: Sequence[bool]) -> str:
    cells = []
    for text, width, right in zip(row, widths, numeric, strict=True):
        padding = " " * (width - (len(text) if text.isascii() else cell_len(text)))
        cells.append(padding + text if right else text + padding)
    return "  ".join(cells).rstrip()


# Where a line may break: at any space but those that tie a name to its value, as in `x = 1`.


_RELATION = re.compile(r"(?<=\S) ([=≈<>]|[<>!]=) (?=\S)")
_TIE = "\0"  # printable text has no control codes


def tied(text: str, tie: str) -> str:
    """With `tie`, a space that does not break, on both sides of each sign such as = or <."""
    return _RELATION.sub(rf"{tie}\1{tie}", text)


def wrapped(text: str, width: int) -> str:
    """With a newline at each break. What is tied but wider than a line is left to the caller."""
    lines: list[str] = []
    for word in tied(text, _TIE).split(" "):
        word = word.replace(_TIE, " ")
        if lines and cell_len(lines[-1]) + 1 + cell_len(word) <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return "\n".join(lines)
