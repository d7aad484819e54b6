"""Read a table batch by batch, with the column types that a model dictates."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import pyarrow as pa

from gdcli.data.cells import Batch
from gdcli.data.columns import Column, Form, NumberColumn
from gdcli.data.files import TableFile
from gdcli.data.meaning import Cells
from gdcli.data.table import Reading, suits_plain, try_plain, type_columns

_MOST_WITNESSES = 50


def stream_table(
    file: TableFile, readings: Mapping[int, Reading]
) -> Iterator[tuple[Batch, dict[int, Column]]]:
    """Every row, untouched and typed. What one batch proves about a column holds for the next."""
    readings = dict(readings)
    for batch in file.scan(lambda batch: batch):
        quick = (p for p, reading in readings.items() if suits_plain(reading))
        plain = {p: found for p in quick if (found := try_plain(file, batch.columns[p]))}
        places = {*readings} - {*plain}
        if any(isinstance(readings[place], Form) for place in places):
            places |= {*range(min(len(batch.columns), _MOST_WITNESSES))} - {*plain}
        cells = {
            place: Cells(file, place, pa.chunked_array([batch.columns[place]]), batch.lines)
            for place in places
        }
        columns = type_columns(file, readings, plain, cells, notify=lambda _: None)
        for place, column in columns.items():
            if isinstance(form := readings[place], Form) and isinstance(column, NumberColumn):
                readings[place] = replace(
                    form,
                    decimal=column.form.decimal or form.decimal,
                    date_order=column.form.date_order or form.date_order,
                )
        yield batch, columns
