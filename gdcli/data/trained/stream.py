"""Read a table batch by batch, with the column types that a model dictates."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import pyarrow as pa

from gdcli.data.columns import Column, Form, NumberColumn
from gdcli.data.sources.batch import Batch
from gdcli.data.sources.table_file import TableFile
from gdcli.data.values.meaning import Cells
from gdcli.data.values.numbers import Plain
from gdcli.data.values.typed import Reading, marks_elsewhere, suits_plain, try_plain, type_columns


def stream_table(
    file: TableFile, readings: Mapping[int, Reading]
) -> Iterator[tuple[Batch, dict[int, Column]]]:
    """Every row, untouched and typed. What one batch proves about a column holds for the next."""
    readings = dict(readings)

    def prepare(batch: Batch) -> tuple[Batch, dict[int, Plain | Cells]]:
        return batch, {
            place: (suits_plain(readings[place]) and try_plain(file, cells))
            or Cells(file, place, pa.chunked_array([cells]), batch.lines)
            for place, cells in enumerate(batch.columns)
            if place in readings
        }

    for batch, prepared in file.scan(prepare):
        other_marks = partial(marks_elsewhere, file, readings, batch)
        columns = type_columns(file, readings, prepared, other_marks, notify=lambda _: None)
        for place, column in columns.items():
            if isinstance(form := readings[place], Form) and isinstance(column, NumberColumn):
                readings[place] = replace(
                    form,
                    decimal=column.form.decimal or form.decimal,
                    date_order=column.form.date_order or form.date_order,
                )
        yield batch, columns
