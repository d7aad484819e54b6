"""A report as a list of blocks, which the terminal, Markdown and LaTeX writers all read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from gdcli.views.escapes import printable
from gdcli.views.number_text import fixed

Cell = str | int | float | Fraction


@dataclass(frozen=True)
class Maths:
    text: str
    tex: str

    def __str__(self) -> str:
        return self.text


class Heading(NamedTuple):
    text: str


class Paragraph(NamedTuple):
    text: str


class Facts(NamedTuple):
    """Labelled lines."""

    items: Sequence[tuple[str, str | Maths]]


class Formulas(NamedTuple):
    lines: Sequence[Maths]


class Verdict(NamedTuple):
    word: str
    message: str
    is_good: bool


@dataclass(frozen=True)
class Table:
    """Rows are made on demand, so a million of them need not be held as text."""

    headers: Sequence[str]
    length: int
    row: Callable[[int], Sequence[Cell]]
    keys: int = 1  # leading columns, repeated when a wide table is split
    right_aligned: Sequence[str] = ()  # headers of text columns that hold numbers

    @classmethod
    def of(cls, headers: Sequence[str], rows: Sequence[Sequence[Cell]], keys: int = 1) -> "Table":
        return cls(headers, len(rows), rows.__getitem__, keys)

    @property
    def is_numeric(self) -> list[bool]:
        first = self.row(0) if self.length else [""] * len(self.headers)
        pairs = zip(self.headers, first, strict=True)
        return [not isinstance(cell, str) or header in self.right_aligned for header, cell in pairs]

    def texts(self, precision: int, rows: Iterable[int] | None = None) -> Iterator[list[str]]:
        for index in range(self.length) if rows is None else rows:
            yield [cell_text(cell, precision) for cell in self.row(index)]


Block = Heading | Paragraph | Facts | Formulas | Verdict | Table


def with_gaps(blocks: Iterable[Block]) -> Iterator[Block | None]:
    """None is a blank line. A heading keeps to what follows it, and formulas to what leads in."""
    previous = None
    for block in blocks:
        if previous and not isinstance(previous, Heading) and not isinstance(block, Formulas):
            yield None
        yield block
        previous = block


def cell_text(cell: Cell, precision: int) -> str:
    if isinstance(cell, str):
        return printable(cell)
    return str(cell) if isinstance(cell, int) else fixed(cell, precision)


def text_line(row: Iterable[Cell], precision: int) -> str:
    return "\t".join(cell_text(cell, precision) for cell in row)


def split_columns(widths: Sequence[int], keys: int, room: int, gap: int = 2) -> list[list[int]]:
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
