"""A report as one page that needs no network, with a player for its pictures."""

import base64
import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Sequence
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
    Matrix,
    Opening,
    Paragraph,
    Preformatted,
    ReportTable,
    cell_text,
)
from gdcli.views.maths import math_elements
from gdcli.views.text import Maths, printable, tied

if TYPE_CHECKING:
    from gdcli.views.charts.picture import Picture

_MOST_STEP_ROWS = 300
_FIRST_ROWS, _LAST_ROWS = 100, 10
_MOST_OPEN_ROWS, _MOST_OPEN_STEPS = 40, 12  # beside pictures, a longer table scrolls in a box
_LONGEST_LABEL = 12  # letters; a column of longer texts may wrap anywhere


def page_lines(blocks: Iterable[Block], precision: int, all_rows: bool = False) -> Iterator[str]:
    blocks = list(blocks)
    picture = next((block.picture for block in blocks if isinstance(block, Illustration)), None)
    openings = [block for block in blocks if isinstance(block, Opening)]
    title = picture.title if picture else "".join(opening.title for opening in openings)
    stage, steps = _stage(picture) if picture else ("", ())
    unit = picture.timeline.unit if picture else ""
    script = _asset("player.js")
    head, tail = _asset("page.html").split("$report\n")
    fields = {
        "title": _text(str(title) or "gdcli"),
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "styles": _asset("page.css"),
        "opening": "\n".join(_opening_lines(title, openings)),
        "stage": stage,
        "script": script,
    }
    yield Template(head).substitute(fields)
    for block in blocks:
        if isinstance(block, ReportTable):
            has_steps = block.headers[0].lower() == unit
            yield from _table_lines(block, precision, all_rows, steps, has_steps)
        else:
            yield from _block_lines(block, unit)
    yield Template(tail).substitute(fields).rstrip()


def notebook_lines(blocks: Sequence[Block], precision: int) -> Iterator[str]:
    """The page is in a frame, so that neither the notebook's styles nor another cell reach it.

    Jupyter strips the frame from a notebook that came from someone else, so the result stands
    outside it too.
    """
    findings = [line for block in blocks if isinstance(block, Opening) for line in block.findings]
    yield from (f"<p>{_inline(line)}</p>" for line in findings)
    for block in blocks:
        if isinstance(block, Facts | Conclusion):
            yield from _block_lines(_in_plain_text(block), "")
    page = "\n".join(page_lines(blocks, precision))
    quoted = page.replace("&", "&amp;").replace('"', "&quot;")
    size = "width: 100%; height: 48rem; border: 0"  # until the page's script fits the height
    yield f'<iframe title="gdcli report" style="{size}" srcdoc="{quoted}"></iframe>'


def _in_plain_text(block: Facts | Conclusion) -> Block:
    """Jupyter strips MathML too."""
    if isinstance(block, Conclusion):
        return block
    return Facts([(label, str(fact)) for label, fact in block.items])


def _opening_lines(title: str | Maths, openings: Sequence[Opening]) -> Iterator[str]:
    if title:
        yield f"<h1>{_inline(title)}</h1>"
    findings = [line for opening in openings for line in opening.findings]
    notices = [f"Note: {line}" for opening in openings for line in opening.notices]
    for name, lines in (("findings", findings), ("notices", notices)):
        if lines:
            items = "".join(f"<li>{_inline(line)}</li>" for line in lines)
            yield f'<ul class="{name}">{items}</ul>'


def _asset(name: str) -> str:
    return (files(__package__) / "page" / name).read_text("utf-8")


def _stage(picture: "Picture") -> tuple[str, Sequence[int]]:
    """The pictures under their player, and the steps that it stops at."""
    from gdcli.views.charts.drawing.files import inline_picture

    steps, (lead, *others), legend = inline_picture(picture)
    timeline = picture.timeline
    frames = [
        {
            "step": step,
            "label": timeline.describe(step),
            "readout": "\n".join(map(printable, timeline.readout(step))),
        }
        for step in steps
    ]
    stage = Template(_asset("stage.html")).substitute(
        classes="stage moves" if len(steps) > 1 else "stage",
        frames=escape(json.dumps(frames)),
        unit=timeline.unit,
        last=len(steps) - 1,
        ending=_text(timeline.ending),
        lead=lead,
        legend=legend,
        others="\n".join(others),
    )
    return stage, steps


def _block_lines(block: Block, unit: str) -> Iterator[str]:
    match block:
        case Heading(text):
            step = re.fullmatch(rf"{unit} (\d+)", text.lower())  # over the working of one step
            mark = f' data-step="{step[1]}"' if step else ""
            yield f"<h2{mark}>{_text(text)}</h2>"
        case Paragraph(text):
            yield f"<p>{_inline(text)}</p>"
        case Facts(items):
            yield "<dl>"
            yield from (f"<dt>{_text(label)}</dt><dd>{_inline(fact)}</dd>" for label, fact in items)
            yield "</dl>"
        case Formulas(lines):
            yield from (f'<div class="formula">{_inline(line)}</div>' for line in lines)
        case Matrix(formula):
            yield f'<div class="formula">{_inline(formula)}</div>'
        case Preformatted(lines):
            yield '<pre tabindex="0">' + "\n".join(map(_text, lines)) + "</pre>"
        case Conclusion(_, message, is_good):
            lead = f"<strong>{_text(block.lead)}</strong>"
            yield f'<p class="result {"good" if is_good else "bad"}">{lead} {_inline(message)}</p>'


def _table_lines(
    table: ReportTable, precision: int, all_rows: bool, steps: Sequence[int], has_steps: bool
) -> Iterator[str]:
    """A table of steps follows the player. A long one keeps its ends and the player's stops."""
    shown: Sequence[int] = range(table.length)
    if has_steps and table.length > _MOST_STEP_ROWS and not all_rows:
        stops = (step - 1 for step in steps if 0 < step <= table.length)
        shown = sorted({*shown[:_FIRST_ROWS], *stops, *shown[-_LAST_ROWS:]})
    rows = list(table.texts(precision, shown))
    kinds = [
        _column_kind(is_numeric, [row[column] for row in rows])
        for column, is_numeric in enumerate(table.is_numeric)
    ]
    headers = (
        f'<th scope="col"{kind}>{_text(name)}</th>'
        for name, kind in zip(table.headers, kinds, strict=True)
    )
    is_long = table.length > (_MOST_OPEN_STEPS if has_steps else _MOST_OPEN_ROWS)
    yield f'<div class="table{" long" * is_long}" tabindex="0"><table>'
    yield f"<thead><tr>{''.join(headers)}</tr></thead><tbody>"
    frames = list(map(table.rows_at, steps)) if table.rows_at else []
    previous = -1
    for index, row in zip(shown, rows, strict=True):
        marks = ' class="after-gap"' * (index > previous + 1)
        marks += f' data-step="{escape(row[0])}"' * has_steps
        cells = (
            _cell(text, kind, [cell_text(at[index][column], precision) for at in frames])
            for column, (text, kind) in enumerate(zip(row, kinds, strict=True))
        )
        yield f"<tr{marks}>{''.join(cells)}</tr>"
        previous = index
    yield "</tbody></table></div>"
    if hidden := table.length - len(shown):
        yield f'<p class="aside">{hidden:,} rows are hidden; --all shows them.</p>'


def _column_kind(is_numeric: bool, texts: Sequence[str]) -> str:
    if is_numeric:
        return ""
    return f' class="words{" phrase" * any(len(text) > _LONGEST_LABEL for text in texts)}"'


def _cell(text: str, kind: str, in_each_frame: Sequence[str]) -> str:
    changes = f' data-texts="{escape(json.dumps(in_each_frame))}"' * (len({*in_each_frame}) > 1)
    return f"<td{kind}{changes}>{escape(text)}</td>"


def _inline(value: str | Maths) -> str:
    if isinstance(value, str):
        return escape(tied(printable(value), "\xa0"))
    return math_elements(value)


def _text(text: str) -> str:
    return escape(printable(text))
