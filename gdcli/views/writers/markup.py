"""A report in GitHub's Markdown, or as a LaTeX document that needs only the base packages."""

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
from gdcli.views.maths import figure, text_tex
from gdcli.views.text import Maths, printable, tied

# < opens a tag only before a word, and : or . make a link only inside one.
_MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]|&$~#@]|<(?![ =])|^[>+]|:(?=//|\w+:)|(?<=www)\.")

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


def markdown_lines(blocks: Iterable[Block], precision: int) -> Iterator[str]:
    for index, block in enumerate(blocks):
        if index:
            yield ""
        match block:
            case Heading(text):
                yield f"### {_escape(text)}"
            case Paragraph(text):
                yield _escape(text)
            case Facts(items):
                yield from (f"- **{_escape(label)}:** {_inline(value)}" for label, value in items)
            case Formulas(lines):
                body = " \\\\\n".join(f"&{_with_any_script(line.tex)}" for line in lines)
                yield f"```math\n\\begin{{aligned}}\n{body}\n\\end{{aligned}}\n```"
            case Matrix(formula):
                yield f"```math\n{_with_any_script(formula.tex)}\n```"
            case Preformatted():
                body = "\n".join(map(printable, block.lines))
                fence = _fence(body).ljust(3, "`")
                yield f"{fence}text\n{body}\n{fence}"
            case Conclusion():
                yield f"**{_escape(block.lead)}** {_escape(block.message)}"
            case ReportTable():
                yield _row(map(_escape, block.headers))
                yield _row("---:" if numeric else "---" for numeric in block.is_numeric)
                yield from (_row(map(_escape, row)) for row in block.texts(precision))


def _escape(text: str) -> str:
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", printable(text))


def _inline(value: str | Maths) -> str:
    if isinstance(value, str):
        return _escape(value)
    fence = _fence(value.text)
    padding = " " * (len(fence) > 1)
    return f"{fence}{padding}{printable(value.text)}{padding}{fence}"


def _fence(text: str) -> str:
    """More backticks than the text has in a row."""
    return "`" * (1 + max(map(len, re.findall("`+", text)), default=0))


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _with_any_script(tex: str) -> str:
    """For a reader that has more fonts than pdflatex: each character in place of its code."""

    def character(code: re.Match[str]) -> str:
        found = chr(int(code[1], 16))
        return found if not found.isascii() and printable(found) == found else code[0]

    return re.sub(r"\{\[\}U\+([0-9A-F]{4,5})\{\]\}", character, tex)


def latex_lines(blocks: Iterable[Block], precision: int) -> Iterator[str]:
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
            case Matrix(formula):
                yield rf"\quad $\displaystyle {formula.tex}$\par"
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
                yield from _tabular_lines(block, precision)
    yield "\n\\end{document}"


def _prose(text: str) -> str:
    return text_tex(tied(printable(text), "\xa0"))


def _tabular_lines(table: ReportTable, precision: int) -> Iterator[str]:
    numeric, full = table.is_numeric, table.widths(precision)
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
