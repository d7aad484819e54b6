"""A report as a list of blocks, which the writer of each format reads."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

from gdcli.views.text import Maths, fixed, printable

if TYPE_CHECKING:
    from gdcli.views.charts.picture import Picture

Cell = str | int | float | Fraction


class Heading(NamedTuple):
    text: str


class Paragraph(NamedTuple):
    text: str


class Facts(NamedTuple):
    """Labelled lines."""

    items: Sequence[tuple[str, str | Maths]]


class Formulas(NamedTuple):
    lines: Sequence[Maths]


class Matrix(NamedTuple):
    """`name = ` and a matrix, with a line for each row."""

    name: Maths
    rows: Sequence[Sequence[Maths]]

    @property
    def lines(self) -> list[str]:
        widths = [max(len(cell.text) for cell in column) for column in zip(*self.rows, strict=True)]
        lead = f"{self.name.text} = "
        return [
            (" " * len(lead) if index else lead)
            + f"[ {'  '.join(c.text.rjust(w) for c, w in zip(row, widths, strict=True))} ]"
            for index, row in enumerate(self.rows)
        ]

    @property
    def tex(self) -> str:
        body = r" \\ ".join(" & ".join(cell.tex for cell in row) for row in self.rows)
        return rf"{self.name.tex} = \begin{{bmatrix}} {body} \end{{bmatrix}}"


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
        rows: Sequence[Sequence[Cell]],
        keys: int = 1,
        right_aligned: Sequence[str] = (),
    ) -> "ReportTable":
        return cls(headers, len(rows), rows.__getitem__, keys, right_aligned)

    @property
    def is_numeric(self) -> list[bool]:
        first = self.row(0) if self.length else [""] * len(self.headers)
        pairs = zip(self.headers, first, strict=True)
        return [not isinstance(cell, str) or header in self.right_aligned for header, cell in pairs]

    def texts(self, precision: int, rows: Iterable[int] | None = None) -> Iterator[list[str]]:
        for index in range(self.length) if rows is None else rows:
            yield [cell_text(cell, precision) for cell in self.row(index)]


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
