"""Weka's ARFF: a line that names each attribute, and then the rows."""

import re
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from gdcli.data.layout import Layout, check_headings
from gdcli.data.options import Expected, ReadOptions
from gdcli.data.sources import Batch, Places, T, TableFile
from gdcli.data.sources.chunks import MAX_ROW, Chunk, TextInput
from gdcli.errors import DataError, shorten

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
_CELL = re.compile(rf"({_QUOTED}|[^\s,]+)\s*,?|,")
_UNTIL_COMMENT = re.compile(rf"(?:{_QUOTED}|\S%|[^%])*")
_CELLS_PER_CHUNK = 1 << 24
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def is_arff(lines: list[str]) -> bool:
    first = next(filter(None, map(_without_comment, lines)), "")
    return bool(re.match(r"@relation\s", first, re.IGNORECASE))


class ArffFile(TableFile):
    takes = ("skip",)

    def __init__(self, text: TextInput, options: ReadOptions, expected: Expected) -> None:
        self.name, self.options, self.expected = text.name, options, expected
        self._text = text
        self._zeros: list[str] = []  # what a sparse row means by leaving an attribute out
        headings: list[str] = []
        for number, line in enumerate(map(_without_comment, self._header_lines()), 1):
            if line.lower() == "@data":
                check_headings(headings, self.name)
                self.layout = Layout(headings, True, data_start=(options.skip or 0) + number)
                return
            if line.lower().startswith("@attribute"):
                attribute = _ATTRIBUTE.match(line)
                if not attribute or attribute[2].lower().startswith("relational"):
                    problem = "is not a column with a name and a plain type"
                    raise DataError(f"{self.name}, line {number}: '{shorten(line)}' {problem}.")
                headings.append(_unquoted(attribute[1]).strip())
                values = _cells(attribute[2].strip("{}")) if attribute[2][0] == "{" else []
                self._zeros.append(values[0] if values else "0")
        raise DataError(f"{self.name} starts as ARFF, but has no @data line.")

    def scan(self, work: Callable[[Batch], T], numbers: Places | None = None) -> Iterator[T]:
        # A sparse row of a few bytes stands for a whole row of cells.
        size = max(1, _CELLS_PER_CHUNK // len(self.names))
        chunks = self._text.chunks(self.layout.data_start, None, size, numbers is not None)
        return (work(self._batch(chunk)) for chunk in chunks)

    def _header_lines(self) -> list[str]:
        lines = self._text.first_lines()
        has_end = any(_without_comment(line).lower() == "@data" for line in lines)
        return lines if has_end else self._text.first_lines(MAX_ROW, most=None)

    def _batch(self, chunk: Chunk) -> Batch:
        lines, rows = [], []
        for number, line in enumerate(chunk.data.splitlines(), chunk.first_line):
            if text := _without_comment(line.decode()):
                lines.append(number)
                rows.append(self._row(text, number))
        columns = zip(*rows, strict=True) if rows else [()] * len(self.names)
        return Batch([pa.array(cells, pa.string()) for cells in columns], np.array(lines, int))

    def _row(self, line: str, number: int) -> list[str]:
        width, place = len(self.names), f"{self.name}, line {number}"
        if re.search(r",\s*\{[^{}]*\}$", line):
            raise DataError(f"{place}: the row has a weight.", "Make it a column, for --weight.")
        if line.startswith("{"):
            cells, pairs = self._zeros.copy(), _cells(line.strip("{}"))
            positions = [int(p) if p.isdecimal() and len(p) < 9 else width for p in pairs[::2]]
            if len(pairs) % 2 or max(positions, default=0) >= width:
                raise DataError(f"{place}: '{shorten(line)}' is no list of positions and values.")
            for position, value in zip(positions, pairs[1::2], strict=True):
                cells[position] = value
            return cells
        if len(cells := _cells(line)) != width:
            raise self.misfit_error(number, len(cells), line)
        return cells


def _without_comment(line: str) -> str:
    """A % starts a comment, unless it is quoted or ends a word such as 45%."""
    before = _UNTIL_COMMENT.match(line) if "%" in line else None
    return (before[0] if before else line).strip()


def _cells(text: str) -> list[str]:
    return [_unquoted(cell) for cell in _CELL.findall(text)]


def _unquoted(cell: str) -> str:
    if len(cell) < 2 or cell[0] != cell[-1] or cell[0] not in "'\"":
        return cell
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), cell[1:-1])
