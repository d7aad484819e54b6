"""A report on a terminal, through Rich. A wide table is split, so that no number is cut off."""

from collections.abc import Iterable

from rich import box
from rich.cells import cell_len
from rich.console import Console, JustifyMethod
from rich.padding import Padding
from rich.table import Table as RichTable
from rich.text import Text

from gdcli.views.document import (
    GAP,
    Block,
    Conclusion,
    Facts,
    Formulas,
    Heading,
    Matrix,
    Paragraph,
    Preformatted,
    ReportTable,
    split_columns,
    with_gaps,
)
from gdcli.views.text import printable, wrapped

_MOST_ROWS = 60
_FIRST_ROWS, _LAST_ROWS = 20, 10
_MOST_RICH_ROWS = 500  # Rich takes 0.6 s per 1,000 rows
_LONGEST_WORD = 26  # longer than any number, so only other words are folded


def print_report(
    blocks: Iterable[Block], precision: int, all_rows: bool, console: Console | None = None
) -> None:
    console = console or Console()
    for block in with_gaps(blocks):
        match block:
            case None:
                console.line()
            case Heading(text):
                console.print(Text(printable(text), "bold cyan"))
            case Paragraph(text):
                console.print(_fitted(text, console.width))
            case Facts(items):
                grid = RichTable.grid(padding=(0, GAP))
                grid.add_column(style="bold", no_wrap=True)
                grid.add_column(overflow="fold")
                labels = [printable(label) for label, _ in items]
                room = console.width - max(map(cell_len, labels)) - GAP
                for label, (_, value) in zip(labels, items, strict=True):
                    grid.add_row(Text(label), _fitted(str(value), room))
                console.print(grid)
            case Formulas(lines):
                for line in lines:
                    formula = _fitted(line.text, console.width - 2)
                    console.print(Padding(formula, (0, 0, 0, 2), expand=False))
            case Matrix() | Preformatted():
                for text in block.lines:
                    console.print(Text(f"  {printable(text)}"), soft_wrap=True)
            case Conclusion():
                result = _fitted(str(block), console.width)
                result.stylize("bold green" if block.is_good else "bold red", 0, len(block.lead))
                console.print(result)
            case ReportTable():
                _print_table(console, block, precision, all_rows)


def _fitted(text: str, width: int) -> Text:
    return Text(wrapped(printable(text), width))


def _print_table(console: Console, table: ReportTable, precision: int, all_rows: bool) -> None:
    is_whole = all_rows or table.length <= _MOST_ROWS
    if is_whole and table.length > _MOST_RICH_ROWS:
        console.file.writelines(line + "\n" for line in table.lines(precision))
        return
    hidden = 0 if is_whole else table.length - _FIRST_ROWS - _LAST_ROWS
    shown = [*range(_FIRST_ROWS), *range(_FIRST_ROWS + hidden, table.length)] if hidden else None
    headers, numeric = [printable(header) for header in table.headers], table.is_numeric
    rows, full = list(table.texts(precision, shown)), table.widths(precision, shown)
    least = [max(1, _longest_word(header)) for header in headers]
    for row in rows:
        needs = (len(x) if numeric[c] else _longest_word(x) for c, x in enumerate(row))
        least = list(map(max, least, needs))
    for number, group in enumerate(split_columns(least, table.keys, console.width)):
        # The spare room goes to text first, and then to headers that would wrap.
        widths = {column: least[column] for column in group}
        gaps = GAP * (len(group) - 1)
        for column in sorted(group, key=lambda c: (numeric[c], full[c] - least[c])):
            spare = console.width - gaps - sum(widths.values())
            widths[column] += max(0, min(spare, full[column] - least[column]))
        part = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        for column, width in widths.items():
            side: JustifyMethod = "right" if numeric[column] else "left"
            part.add_column(Text(headers[column]), justify=side, width=width, overflow="fold")
        for index, row in enumerate(rows):
            if hidden and index == _FIRST_ROWS:
                part.add_row(*["⋮"] * len(group), style="dim")
            part.add_row(*(Text(row[column]) for column in group))
        if number:
            console.line()
        part.width = sum(widths.values()) + gaps
        console.print(part, crop=False)
    if hidden:
        console.print(Text(f"{hidden:,} rows are hidden; --all shows them.", "dim"))


def _longest_word(text: str) -> int:
    return min(max(map(cell_len, text.split()), default=0), _LONGEST_WORD)
