"""Output for programs: what a command provides, and how each format is made of that."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from gdcli.views.text import csv_cell

Record = Mapping[str, Any]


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
