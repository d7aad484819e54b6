"""The first rows of a file, split into cells, and the separator that splits them best."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from gdcli.data.sources.blocks import MAX_ROW
from gdcli.data.values.dates import looks_like_date
from gdcli.data.values.missing import PADDING
from gdcli.data.values.numbers import looks_like_number

DELIMITERS = ("\t", ";", "|", ",", " ")  # the first wins a tie: 1,5;2,5 has decimal commas
NO_DELIMITER = "\x1f"  # for a table of one column

_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 40


class Row(NamedTuple):
    cells: list[str]
    start: int  # lines above this row
    end: int  # lines above the next row

    @property
    def reach(self) -> int:
        """The number of cells up to the last one that is filled."""
        return next((n for n in range(len(self.cells), 0, -1) if self.cells[n - 1]), 0)

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")


@lru_cache(maxsize=4096)
def is_ordered(cell: str) -> bool:
    return len(cell) < 400 and (looks_like_number(cell) or looks_like_date(cell))


def split_rows(lines: Sequence[str], delimiter: str) -> list[Row]:
    """Leaves out blank lines."""
    csv.field_size_limit(2 * MAX_ROW)
    if delimiter == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, start = [], 0
    for cells in islice(reader, _SAMPLE_ROWS):
        row = Row([cell.strip(PADDING) for cell in cells], start, reader.line_num)
        start = row.end
        if len(cells) > 1 or row.filled:
            rows.append(row)
    return rows


def usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def choose_delimiter(lines: Sequence[str]) -> str:
    lines = [line for line in lines if not line.startswith("#")] or lines
    present = [d for d in DELIMITERS if any(d in line for line in lines[:_SAMPLE_ROWS])]
    scores = {delimiter: _score(lines, delimiter) for delimiter in present}
    best = max(scores, key=lambda delimiter: scores[delimiter], default=NO_DELIMITER)
    return best if scores.get(best, (0, 0))[0] > 0 else NO_DELIMITER


def _score(lines: Sequence[str], delimiter: str) -> tuple[float, float]:
    """A right separator gives rows of one width, and cells free of the other separators."""
    if delimiter == " ":  # keep tabs in sight, or a tab-separated file would score here too
        lines = [re.sub(r"(?<=\S)\t(?=\S)", "|", line) for line in lines[:_SAMPLE_ROWS]]
    rows = split_rows(lines, delimiter)
    width = usual_width(rows)
    if width < 2:
        return 0, 0
    regular = [row for row in rows if row.reach <= width <= len(row.cells)]
    sample = regular[:10] + regular[-10:]
    cells = [cell for row in sample for cell in row.cells[:_SAMPLE_CELLS]]
    quoted = "".join(line for row in sample for line in lines[row.start : row.end] if '"' in line)
    ordered = [is_ordered(cell) for cell in cells]
    clean = sum(
        is_value or not re.search(r"[\t;|,]", cell) or f'"{cell}"' in quoted
        for cell, is_value in zip(cells, ordered, strict=True)
    )
    regularity = len(regular) / len(rows)
    return round(regularity * (0.25 + clean / len(cells)), 6), sum(ordered) / len(cells)
