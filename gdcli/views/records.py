"""Output for programs: what a command provides, and how each format is made of that."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from gdcli.views.formats import Format, Style
from gdcli.views.text import csv_cell

Record = Mapping[str, Any]


class Records(ABC):
    """A command's steps or rows. Lines are asked for once, and may be computed as they are read."""

    key: str  # names the list in the JSON document

    @abstractmethod
    def text_lines(self, precision: int) -> Iterator[str]: ...

    @abstractmethod
    def csv_lines(self) -> Iterator[str]: ...

    @abstractmethod
    def json_lines(self) -> Iterator[str]: ...

    @abstractmethod
    def head(self) -> Record:
        """What the JSON document holds before the list."""

    def tail(self) -> Record:
        """What it holds after the list. By then the list has been read to its end."""
        return {}


_WRITERS: Mapping[Format, Callable[[Records, Style], Iterator[str]]] = {
    Format.TEXT: lambda records, style: records.text_lines(style.precision),
    Format.CSV: lambda records, _: records.csv_lines(),
    Format.JSONL: lambda records, _: records.json_lines(),
    Format.JSON: lambda records, _: json_document(records),
}


def record_lines(records: Records, style: Style) -> Iterator[str]:
    return _WRITERS[style.format](records, style)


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
    for item in records.json_lines():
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
