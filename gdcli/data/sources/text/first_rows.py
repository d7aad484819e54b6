"""The first rows of a file, split into cells, and the separator that splits them best."""

import csv
import re
from collections.abc import Sequence
from itertools import islice

from gdcli.data.layout.placement import MAX_CELL, MAX_COLUMNS, too_wide
from gdcli.data.layout.rows import SAMPLE_ROWS, Row, is_ordered, usual_width
from gdcli.data.options import NO_DELIMITER, Expected
from gdcli.data.sources.text.chunks import MAX_ROW
from gdcli.data.values.missing import PADDING

DELIMITERS = ("\t", ";", "|", ",", " ")  # the first wins a tie: 1,5;2,5 has decimal commas
_SAMPLE_CELLS, _END_ROWS = 40, 10  # of each row, and at each end of the first rows
_SCORE_OF_WIDTH_ALONE = 0.25  # what rows of one width earn, even if no cell is clean


def split_rows(lines: Sequence[str], delimiter: str, lines_above: int = 0) -> list[Row]:
    """Leaves out blank lines."""
    csv.field_size_limit(2 * MAX_ROW)
    even = (line.replace("\t", " ").strip() + "\n" for line in lines) if delimiter == " " else lines
    reader = csv.reader(even, delimiter=delimiter, skipinitialspace=True)
    rows, start = [], 0
    for cells in islice(reader, SAMPLE_ROWS):
        cells = [cell.strip(PADDING) for cell in cells]
        if len(cells) > 1 or any(cells):
            end = lines_above + reader.line_num
            rows.append(Row(cells, lines_above + start, end, lines[start].strip()))
        start = reader.line_num
    return rows


def refuse_wide_lines(lines: Sequence[str], delimiter: str, name: str) -> None:
    """Before they are split, which would take gigabytes."""
    if delimiter != " " and any(line.count(delimiter) > 10 * MAX_COLUMNS for line in lines):
        raise too_wide(name)


def choose_delimiter(lines: Sequence[str], expected: Expected) -> str:
    first = next((line.strip() for line in lines if line.strip()), "")
    if declared := re.fullmatch(r'"?sep=([,;|])"?', first, re.IGNORECASE):  # Excel's own hint
        return declared[1]
    if first.strip('"').casefold() in map(str.casefold, expected.names):
        return NO_DELIMITER
    if len(first) > MAX_CELL:  # too long to try every separator on
        return max(DELIMITERS, key=first.count)
    lines = [line for line in lines if not line.startswith("#")] or lines
    present = [d for d in DELIMITERS if any(d in line for line in lines[:SAMPLE_ROWS])]
    if expected.width == 2 and not expected.names:
        # One feature and no header: San Jose and 2,5 must not pass for a feature and a label.
        present = [d for d in present if d not in " ," or d == expected.delimiter]
    scores = {delimiter: _score(lines, delimiter) for delimiter in present}
    best = max(scores, key=lambda delimiter: scores[delimiter], default=NO_DELIMITER)
    return best if scores.get(best, (0, 0))[0] > 0 else NO_DELIMITER


def _score(lines: Sequence[str], delimiter: str) -> tuple[float, float]:
    """A right separator gives rows of one width, and cells free of the other separators."""
    if delimiter == " ":  # keep tabs in sight, or a tab-separated file would score here too
        lines = [re.sub(r"(?<=\S)\t(?=\S)", "|", line) for line in lines[:SAMPLE_ROWS]]
    rows = split_rows(lines, delimiter)
    width = usual_width(rows)
    if width < 2:
        return 0, 0
    regular = [row for row in rows if row.reach <= width <= len(row.cells)]
    sample = regular[:_END_ROWS] + regular[-_END_ROWS:]
    cells = [cell for row in sample for cell in row.cells[:_SAMPLE_CELLS]]
    quoted = "".join(line for row in sample for line in lines[row.start : row.end] if '"' in line)
    ordered = [is_ordered(cell) for cell in cells]
    clean = sum(
        is_value or not re.search(r"[\t;|,]", cell) or f'"{cell}"' in quoted
        for cell, is_value in zip(cells, ordered, strict=True)
    )
    regularity = len(regular) / len(rows)
    return round(regularity * (_SCORE_OF_WIDTH_ALONE + clean / len(cells)), 6), sum(ordered) / len(
        cells
    )
