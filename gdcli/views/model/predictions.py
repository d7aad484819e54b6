"""`gdcli predict`: the input's cells, then what the model makes of them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from gdcli.data.trained.predicted import OutputRows, PredictedTable
from gdcli.views.document import Cell, ReportTable, text_line
from gdcli.views.model.csv_rows import csv_rows, extended_lines
from gdcli.views.records import Record, Records, csv_line, json_line

_ROWS_AS_OBJECTS = 2000  # at a time: a Python object takes many times the room of its cell


class PredictionRecords(Records):
    key = "predictions"

    def __init__(self, table: PredictedTable) -> None:
        self._table, self._width = table, len(table.file.names)

    def text_lines(self, precision: int) -> Iterator[str]:
        """Just the added columns, unless others were chosen."""
        first = 0 if self._table.is_chosen else self._width
        for row in self._rows(first):
            yield text_line(("" if cell is None else cell for cell in row), precision)

    def csv_lines(self) -> Iterator[str]:
        """The header waits for the first rows, so that a refusal there leaves no output."""
        header = [csv_line(self._table.headers)]
        for lines in filter(None, self._table.map(self._csv)):
            yield from (*header, lines)
            header = []
        yield from header

    def json_lines(self) -> Iterator[str]:
        return (json_line(dict(zip(self._table.headers, row, strict=True))) for row in self._rows())

    def head(self) -> Record:
        return {"classes": self._table.predictor.schema.classes}

    def _csv(self, part: OutputRows) -> str:
        """A line that only passes through is not taken apart and written again."""
        table = self._table
        text = None if table.is_chosen or table.file.layout.delimiter != "," else part.text
        lines = text and extended_lines(text, part.columns[self._width :])
        return lines or csv_rows(table.shown(part))

    def _rows(self, first_column: int = 0) -> Iterator[tuple[Any, ...]]:
        for columns in self._table.map(self._table.shown):
            rows = pa.Table.from_arrays(columns[first_column:], self._table.headers[first_column:])
            for piece in rows.to_batches(_ROWS_AS_OBJECTS):
                yield from zip(*(column.to_pylist() for column in piece.columns), strict=True)


def prediction_table(table: PredictedTable) -> ReportTable:
    parts = list(table.map(lambda part: (part.positions, table.shown(part))))
    positions = np.concatenate([positions for positions, _ in parts])
    columns = [pa.chunked_array(chunks) for chunks in zip(*(c for _, c in parts), strict=True)]
    blanks = ["" if column.type == pa.string() else np.nan for column in columns]

    def row(index: int) -> list[Cell]:
        cells = zip((column[index].as_py() for column in columns), blanks, strict=True)
        return [int(positions[index]) + 1, *(blank if c is None else c for c, blank in cells)]

    return ReportTable(["Row", *table.headers], len(positions), row)
