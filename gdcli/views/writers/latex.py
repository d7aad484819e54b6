"""A report as a LaTeX document that needs only the base packages."""

import re
from collections.abc import Iterable, Iterator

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
    split_columns,
)
from gdcli.views.formats import Style
from gdcli.views.maths import figure
from gdcli.views.text import printable
from gdcli.views.writers.plain import column_widths, tied
from gdcli.views.writers.tex import text_tex

_PREAMBLE = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage[a4paper,margin=2cm]{geometry}
\usepackage{amsmath,array}
\setlength{\parindent}{0pt}
\setlength{\parskip}{6pt}
\raggedright
\begin{document}"""
_PAGE_WIDTH = 92  # characters
_WIDEST_TEXT = 42
_ROWS_PER_PIECE = 25


def report_lines(blocks: Iterable[Block], style: Style) -> Iterator[str]:
    yield _PREAMBLE
    for block in blocks:
        yield ""
        match block:
            case Heading(text):
                yield rf"\subsection*{{{text_tex(text)}}}"
            case Paragraph(text):
                yield _prose(text)
            case Facts(items):
                yield "\\\\\n".join(
                    rf"\textbf{{{text_tex(label)}:}} "
                    + (_prose(value) if isinstance(value, str) else f"${value.tex}$")
                    for label, value in items
                )
            case Formulas(lines):
                # Inline maths, unlike a display, breaks at the edge of the page.
                yield from (rf"\quad $\displaystyle {line.tex}$\par" for line in lines)
            case Matrix():
                yield rf"\quad $\displaystyle {block.tex}$\par"
            case Preformatted():
                yield r"{\setlength{\parskip}{0pt}\medskip"
                for indented in block.lines:
                    rule = indented.lstrip(" ")
                    indent = 1 + (len(indented) - len(rule)) / 2
                    yield rf"\hspace*{{{indent}em}}{text_tex(rule)}\par"
                yield "}"
            case Conclusion():
                yield rf"\textbf{{{text_tex(block.lead)}}} {_prose(block.message)}"
            case ReportTable():
                yield from _table_lines(block, style.precision)
    yield "\n\\end{document}"


def _prose(text: str) -> str:
    return text_tex(tied(printable(text), "\xa0"))


def _table_lines(table: ReportTable, precision: int) -> Iterator[str]:
    numeric, full = table.is_numeric, column_widths([table.headers], table.texts(precision))
    widths = [min(width, _WIDEST_TEXT) for width in full]
    for group in split_columns(widths, table.keys, _PAGE_WIDTH, gap=3):
        wrapped = rf">{{\raggedright\arraybackslash}}p{{{_WIDEST_TEXT / 2}em}}"
        kinds = (wrapped if full[c] > _WIDEST_TEXT else "r" if numeric[c] else "l" for c in group)
        opening = rf"\begin{{tabular}}{{{''.join(kinds)}}}"
        header = " & ".join(text_tex(table.headers[column]) for column in group)
        # In pieces that fit a page: longtable would need a second run to line up its columns.
        for first in range(0, table.length, _ROWS_PER_PIECE):
            yield rf"{opening} \hline {header} \\ \hline"
            for row in table.texts(precision, range(first, table.length)[:_ROWS_PER_PIECE]):
                cells = (_number(row[c]) if numeric[c] else text_tex(row[c]) for c in group)
                yield " & ".join(cells) + r" \\"
            yield r"\hline \end{tabular}\par"


def _number(text: str) -> str:
    if not re.fullmatch(r"[-+]?(\d[./\d]*(e[-+]?\d+)?|inf)|-", text):
        return text_tex(text)
    return f"${text if '/' in text else figure(text).tex}$"
