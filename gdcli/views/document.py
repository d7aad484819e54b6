"""A report as a list of blocks, which the writer of each format reads, and as plain text."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from rich.cells import cell_len, set_cell_size

from gdcli.views.text import Maths, fixed, printable

if TYPE_CHECKING:
    from gdcli.views.charts.picture import Picture

Cell = str | int | float | Fraction
Fact = tuple[str, str | Maths]  # a label, and what it says

GAP = 2  # characters between the columns of a table


class Heading(NamedTuple):
    text: str


class Paragraph(NamedTuple):
    text: str


class Facts(NamedTuple):
    items: Sequence[Fact]


class Formulas(NamedTuple):
    lines: Sequence[Maths]


class Matrix(NamedTuple):
    """A formula whose text has a line for each row, which must stay aligned."""

    formula: Maths

    @property
    def lines(self) -> list[str]:
        return self.formula.text.splitlines()


class Preformatted(NamedTuple):
    """Lines whose leading spaces matter, such as a tree's indented rules."""

    lines: Sequence[str]


class Illustration(NamedTuple):
    """Only a page can show one."""

    picture: "Picture"


class Opening(NamedTuple):
    """What a page says before all else, since it is read by people who did not see the run."""

    title: str = ""  # for a page that has no picture to take it from
    findings: Sequence[str] = ()
    notices: Sequence[str] = ()


class Conclusion(NamedTuple):
    """The `Result:` line. Its label is a verdict or a few plain words, and may be empty."""

    label: str
    message: str
    is_good: bool

    @property
    def lead(self) -> str:
        return f"Result: {self.label}." if self.label else "Result:"

    def __str__(self) -> str:
        return f"{self.lead} {self.message}"


@dataclass(frozen=True)
class ReportTable:
    """Rows are made on demand, so a million of them need not be held as text."""

    headers: Sequence[str]
    length: int
    row: Callable[[int], Sequence[Cell]]
    keys: int = 1  # leading columns, repeated when a wide table is split
    right_aligned: Sequence[str] = ()  # headers of text columns that hold numbers
    # For a table that changes as the run goes on: its rows at a step, for a page's player.
    rows_at: Callable[[int], Sequence[Sequence[Cell]]] | None = None

    @classmethod
    def of(
        cls,
        headers: Sequence[str],
        rows: Iterable[Sequence[Cell]],
        keys: int = 1,
        right_aligned: Sequence[str] = (),
    ) -> "ReportTable":
        held = list(rows)
        return cls(headers, len(held), held.__getitem__, keys, right_aligned)

    @property
    def is_numeric(self) -> list[bool]:
        first = self.row(0) if self.length else [""] * len(self.headers)
        pairs = zip(self.headers, first, strict=True)
        return [not isinstance(cell, str) or header in self.right_aligned for header, cell in pairs]

    def texts(self, precision: int, rows: Iterable[int] | None = None) -> Iterator[list[str]]:
        for index in range(self.length) if rows is None else rows:
            yield [cell_text(cell, precision) for cell in self.row(index)]

    def widths(self, precision: int, rows: Iterable[int] | None = None) -> list[int]:
        widths = [cell_len(printable(header)) for header in self.headers]
        for row in self.texts(precision, rows):
            sizes = [len(text) if text.isascii() else cell_len(text) for text in row]
            widths = list(map(max, widths, sizes))
        return widths

    def lines(self, precision: int) -> Iterator[str]:
        widths, numeric, gap = self.widths(precision), self.is_numeric, " " * GAP
        for row in chain([list(map(printable, self.headers))], self.texts(precision)):
            cells = []
            for text, width, is_right in zip(row, widths, numeric, strict=True):
                padding = " " * (width - (len(text) if text.isascii() else cell_len(text)))
                cells.append(padding + text if is_right else text + padding)
            yield gap.join(cells).rstrip()


Block = (
    Heading
    | Paragraph
    | Facts
    | Formulas
    | Matrix
    | Preformatted
    | Conclusion
    | Illustration
    | Opening
    | ReportTable
)


def plain_lines(blocks: Iterable[Block], precision: int) -> Iterator[str]:
    """For a pipe or a file: every row, with no colour, box lines or wrapping."""
    for block in with_gaps(blocks):
        match block:
            case None:
                yield ""
            case Heading(text) | Paragraph(text):
                yield printable(text)
            case Facts(items):
                width = max(cell_len(printable(label)) for label, _ in items)
                for label, value in items:
                    yield f"{set_cell_size(printable(label), width)}  {printable(str(value))}"
            case Formulas(lines):
                yield from (f"  {printable(line.text)}" for line in lines)
            case Matrix() | Preformatted():
                yield from (f"  {printable(line)}" for line in block.lines)
            case Conclusion():
                yield printable(str(block))
            case ReportTable():
                yield from block.lines(precision)


def with_gaps(blocks: Iterable[Block]) -> Iterator[Block | None]:
    """None is a blank line. A heading keeps to what follows it, and formulas to their words."""
    previous = None
    for block in blocks:
        is_led_in = isinstance(block, Formulas | Matrix) and not isinstance(previous, ReportTable)
        if previous and not isinstance(previous, Heading) and not is_led_in:
            yield None
        yield block
        previous = block


def cell_text(cell: Cell, precision: int) -> str:
    if isinstance(cell, str):
        return printable(cell)
    return str(cell) if isinstance(cell, int) else fixed(cell, precision)


def text_lines(rows: Iterable[Iterable[Cell]], precision: int) -> Iterator[str]:
    return ("\t".join(cell_text(cell, precision) for cell in row) for row in rows)


def split_columns(widths: Sequence[int], keys: int, room: int, gap: int = GAP) -> list[list[int]]:
    """Groups of columns that each fit in `room`, and each start with the key columns."""
    groups: list[list[int]] = []
    used = room
    for column in range(keys, len(widths)):
        used += gap + widths[column]
        if used > room:
            groups.append(list(range(keys)))
            used = sum(widths[:keys]) + gap * keys + widths[column]
        groups[-1].append(column)
    return groups or [list(range(len(widths)))]
