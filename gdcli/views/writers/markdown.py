"""A report in GitHub's Markdown."""

import re
from collections.abc import Iterable, Iterator

from gdcli.views.document import Block, Facts, Formulas, Heading, Maths, Paragraph, Table, Verdict
from gdcli.views.escapes import printable

# < opens a tag only before a word, and : or . make a link only inside one.
_SPECIAL = re.compile(r"[\\`*_\[\]|&$~#@]|<(?![ =])|^[>+]|:(?=//|\w+:)|(?<=www)\.")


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
                yield from (f"- **{label}:** {_inline(value)}" for label, value in items)
            case Formulas(lines):
                body = " \\\\\n".join(f"&{line.tex}" for line in lines)
                yield f"```math\n\\begin{{aligned}}\n{body}\n\\end{{aligned}}\n```"
            case Verdict(word, message, _):
                yield f"**Result: {word}.** {_escape(message)}"
            case Table():
                yield _row(map(_escape, block.headers))
                yield _row("---:" if numeric else "---" for numeric in block.is_numeric)
                yield from (_row(map(_escape, row)) for row in block.texts(precision))


def _escape(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", printable(text))


def _inline(value: str | Maths) -> str:
    if isinstance(value, str):
        return _escape(value)
    fence = "`" * (1 + max(map(len, re.findall("`+", value.text)), default=0))
    padding = " " * (len(fence) > 1)
    return f"{fence}{padding}{printable(value.text)}{padding}{fence}"


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
