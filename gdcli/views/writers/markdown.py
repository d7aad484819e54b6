"""A report in GitHub's Markdown."""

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
)
from gdcli.views.formats import Style
from gdcli.views.text import Maths, printable
from gdcli.views.writers.tex import with_any_script

# < opens a tag only before a word, and : or . make a link only inside one.
_SPECIAL = re.compile(r"[\\`*_\[\]|&$~#@]|<(?![ =])|^[>+]|:(?=//|\w+:)|(?<=www)\.")


def report_lines(blocks: Iterable[Block], style: Style) -> Iterator[str]:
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
                body = " \\\\\n".join(f"&{with_any_script(line.tex)}" for line in lines)
                yield f"```math\n\\begin{{aligned}}\n{body}\n\\end{{aligned}}\n```"
            case Matrix():
                yield f"```math\n{with_any_script(block.tex)}\n```"
            case Preformatted():
                body = "\n".join(map(printable, block.lines))
                fence = _fence(body).ljust(3, "`")
                yield f"{fence}text\n{body}\n{fence}"
            case Conclusion():
                yield f"**{_escape(block.lead)}** {_escape(block.message)}"
            case ReportTable():
                yield _row(map(_escape, block.headers))
                yield _row("---:" if numeric else "---" for numeric in block.is_numeric)
                yield from (_row(map(_escape, row)) for row in block.texts(style.precision))


def _escape(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", printable(text))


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
