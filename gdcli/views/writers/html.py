"""A report as one page that needs no network, with a player for its pictures."""

import base64
import hashlib
import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from html import escape
from importlib.resources import files
from string import Template
from typing import TYPE_CHECKING

from gdcli.views.document import (
    Block,
    Conclusion,
    Facts,
    Formulas,
    Heading,
    Illustration,
    Maths,
    Matrix,
    Paragraph,
    Preformatted,
    ReportTable,
)
from gdcli.views.formats import Style
from gdcli.views.text import printable
from gdcli.views.writers.mathml import UnknownNotationError, mathml
from gdcli.views.writers.plain import tied

if TYPE_CHECKING:
    from gdcli.views.charts.picture import Picture

_MOST_STEP_ROWS = 300
_FIRST_ROWS, _LAST_ROWS = 100, 10
_MOST_OPEN_ROWS, _MOST_OPEN_STEPS = 40, 12  # beside pictures, a longer table scrolls in a box


def report_lines(blocks: Iterable[Block], style: Style) -> Iterator[str]:
    blocks = list(blocks)
    picture = next((block.picture for block in blocks if isinstance(block, Illustration)), None)
    stage, steps = _stage(picture) if picture else ("", ())
    script = _asset("player.js")
    head, tail = _asset("page.html").split("$report\n")
    fields = {
        "title": _text(str(picture.title if picture else "") or "gdcli"),
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "styles": _asset("page.css"),
        "heading": f"<h1>{_inline(picture.title)}</h1>" if picture and picture.title else "",
        "stage": stage,
        "script": script,
    }
    yield Template(head).substitute(fields)
    for block in blocks:
        if isinstance(block, ReportTable):
            is_stepped = picture and block.headers[0].lower() == picture.timeline.unit
            yield from _table_lines(block, style, {*steps} if is_stepped else None)
        else:
            yield from _block_lines(block)
    yield Template(tail).substitute(fields).rstrip()


def _asset(name: str) -> str:
    return (files(__package__) / "page" / name).read_text("utf-8")


def _stage(picture: "Picture") -> tuple[str, Sequence[int]]:
    """The pictures under their player, and the steps that it stops at."""
    from gdcli.views.charts.drawing.files import inline_picture

    steps, (lead, *others), legend = inline_picture(picture)
    frames = [{"step": step, "label": picture.timeline.describe(step)} for step in steps]
    stage = Template(_asset("stage.html")).substitute(
        frames=escape(json.dumps(frames)),
        unit=picture.timeline.unit,
        last=len(steps) - 1,
        ending=_text(picture.timeline.ending),
        lead=lead,
        legend=legend,
        others="\n".join(others),
    )
    return stage, steps


def _block_lines(block: Block) -> Iterator[str]:
    match block:
        case Heading(text):
            yield f"<h2>{_text(text)}</h2>"
        case Paragraph(text):
            yield f"<p>{_inline(text)}</p>"
        case Facts(items):
            yield "<dl>"
            yield from (f"<dt>{_text(label)}</dt><dd>{_inline(fact)}</dd>" for label, fact in items)
            yield "</dl>"
        case Formulas(lines):
            yield from (f'<div class="formula">{_inline(line)}</div>' for line in lines)
        case Matrix():
            yield f'<div class="formula">{_inline(Maths(" ".join(block.lines), block.tex))}</div>'
        case Preformatted(lines):
            yield '<pre tabindex="0">' + "\n".join(map(_text, lines)) + "</pre>"
        case Conclusion(_, message, is_good):
            lead = f"<strong>{_text(block.lead)}</strong>"
            yield f'<p class="result {"good" if is_good else "bad"}">{lead} {_inline(message)}</p>'


def _table_lines(table: ReportTable, style: Style, steps: Collection[int] | None) -> Iterator[str]:
    """A table of steps follows the player. A long one keeps its ends and the player's stops."""
    shown: Sequence[int] = range(table.length)
    if steps is not None and table.length > _MOST_STEP_ROWS and not style.all_rows:
        stops = (step - 1 for step in steps if 0 < step <= table.length)
        shown = sorted({*shown[:_FIRST_ROWS], *stops, *shown[-_LAST_ROWS:]})
    sides = ["" if is_numeric else ' class="words"' for is_numeric in table.is_numeric]
    headers = (
        f'<th scope="col"{side}>{_text(name)}</th>'
        for name, side in zip(table.headers, sides, strict=True)
    )
    is_long = table.length > (_MOST_OPEN_ROWS if steps is None else _MOST_OPEN_STEPS)
    yield f'<div class="table{" long" * is_long}" tabindex="0"><table>'
    yield f"<thead><tr>{''.join(headers)}</tr></thead><tbody>"
    previous = -1
    for index, row in zip(shown, table.texts(style.precision, shown), strict=True):
        marks = ' class="after-gap"' * (index > previous + 1)
        marks += "" if steps is None else f' data-step="{escape(row[0])}"'
        cells = (f"<td{side}>{escape(text)}</td>" for text, side in zip(row, sides, strict=True))
        yield f"<tr{marks}>{''.join(cells)}</tr>"
        previous = index
    yield "</tbody></table></div>"
    if hidden := table.length - len(shown):
        yield f'<p class="aside">{hidden:,} rows are hidden; --all shows them.</p>'


def _inline(value: str | Maths) -> str:
    if isinstance(value, str):
        return escape(tied(printable(value), "\xa0"))
    try:
        return mathml(value.tex)
    except (UnknownNotationError, RecursionError):
        return f"<code>{_text(value.text)}</code>"


def _text(text: str) -> str:
    return escape(printable(text))
