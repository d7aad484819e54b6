"""Output for programs: what a command provides, and how CSV and JSON are written."""

import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from gdcli.views.text import CONTROL, spelled_out

Record = Mapping[str, Any]

# Of a cell of CSV. Each pattern suits both `re` and RE2.
FORMULA = r"^\s*[-+=@]|^[\t\r]"
NEEDS_QUOTES = '[",;\t\r\n]'  # some spreadsheets would start a new cell at a semicolon
SIGNED_NUMBER = r"^\s*[-+](?:[$€£]|Rp ?)?(?:[0-9.,]*[0-9]\.?(?:[eE][-+]?[0-9]+)?%?)?\s*$"


class Records(NamedTuple):
    """A command's steps or rows in each format. One is read, once, and computed as it is read."""

    key: str  # names the list of items in the JSON document
    items: Iterator[Record]
    csv: Iterator[str]
    text: Callable[[int], Iterator[str]]  # at a precision
    head: Callable[[], Record]  # what the document holds before the list
    tail: Callable[[], Record] = dict  # and after it, when the list has been read to its end


def as_dict(records: Records) -> dict[str, Any]:
    """Just what `--format json` prints."""
    document: dict[str, Any] = json.loads("".join(json_document(records)))
    return document


def csv_cell(text: str) -> str:
    """Users' text must not act on a spreadsheet. A leading apostrophe tells one that it is text."""
    text = re.sub(CONTROL, spelled_out, text)
    if re.search(FORMULA, text) and not re.match(SIGNED_NUMBER, text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if re.search(NEEDS_QUOTES, text) else text


def csv_line(cells: Iterable[object]) -> str:
    return ",".join(
        "" if cell is None else csv_cell(cell) if isinstance(cell, str) else str(cell)
        for cell in cells
    )


def json_line(value: object) -> str:
    try:
        return json.dumps(value, allow_nan=False)
    except ValueError:
        return json.dumps(_finite(value))


def json_document(records: Records) -> Iterator[str]:
    """One object, whose list is written as it is computed."""
    head = records.head()
    yield "{"
    yield from (f"  {json_line(name)}: {json_line(value)}," for name, value in head.items())
    yield f"  {json_line(records.key)}: ["
    previous = None
    for item in map(json_line, records.items):
        if previous is not None:
            yield f"    {previous},"
        previous = item
    if previous is not None:
        yield f"    {previous}"
    rest = (f"  {json_line(name)}: {json_line(value)}" for name, value in records.tail().items())
    yield ",\n".join(["  ]", *rest])
    yield "}"


def _finite(value: object) -> object:
    """Strict JSON has no NaN or infinity."""
    if isinstance(value, Mapping):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
