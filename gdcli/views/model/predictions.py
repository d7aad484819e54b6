"""`gdcli predict`: the input's cells, then what the model makes of them."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from gdcli.boosting.model.prediction import Predictions, Predictor
from gdcli.data.values.arrays import joined, matches
from gdcli.errors import Notify
from gdcli.views.document import ReportTable, text_line
from gdcli.views.escapes import CONTROL, FORMULA, NEEDS_QUOTES, SIGNED_NUMBER, csv_cell
from gdcli.views.records import Record, Records, csv_line, json_line


class PredictionView(Records):
    key = "predictions"

    def __init__(
        self,
        predictor: Predictor,
        names: Sequence[str],
        classes: Sequence[str],
        why: bool,
        notify: Notify,
    ) -> None:
        self._batches, self._classes, self._why = predictor, pa.array(classes), why
        self._added = ["prediction", "probability"]
        if why:
            self._added += [
                "base_points",
                *(f"points_{f.name}" for f in predictor.features),
                "score",
            ]
        self._headers = [self._free_name(name, names, notify) for name in names] + self._added

    def text_lines(self, precision: int) -> Iterator[str]:
        return (text_line(row[-len(self._added) :], precision) for row in self._rows())

    def csv_lines(self) -> Iterator[str]:
        """The header waits for the first batch, so that a refusal there leaves no output."""
        header = [csv_line(self._headers)]
        for predictions in self._batches:
            if len(predictions.classes):
                rows = pc.binary_join_element_wise(
                    *map(_csv_cells, self._columns(predictions)), ","
                )
                yield "\n".join([*header, joined(rows, "\n").as_py()])
                header = []
        yield from header

    def json_lines(self) -> Iterator[str]:
        return (json_line(dict(zip(self._headers, row, strict=True))) for row in self._rows())

    def head(self) -> Record:
        return {"classes": self._classes.to_pylist()}

    def table(self) -> ReportTable:
        parts = [self._columns(predictions) for predictions in self._batches]
        columns = [pa.chunked_array(chunks) for chunks in zip(*parts, strict=True)]
        length = len(columns[0]) if columns else 0
        return ReportTable(
            ["Row", *self._headers], length, lambda i: [i + 1, *(c[i].as_py() for c in columns)]
        )

    def _free_name(self, name: str, names: Sequence[str], notify: Notify) -> str:
        """A script that asks for `prediction` must get the new one."""
        free = name
        while free in self._added or (free != name and free in names):
            free = f"input_{free}"
        if free != name:
            notify(f"The input's column '{name}' is written as '{free}'.")
        return free

    def _columns(self, predictions: Predictions) -> list[pa.Array]:
        figures = [predictions.probabilities, *(predictions.reasons if self._why else ())]
        return [
            *predictions.batch.columns,
            self._classes.take(predictions.classes),
            *map(pa.array, figures),
        ]

    def _rows(self) -> Iterator[tuple[Any, ...]]:
        for predictions in self._batches:
            yield from zip(
                *(column.to_pylist() for column in self._columns(predictions)), strict=True
            )


def _csv_cells(cells: pa.Array) -> pa.Array:
    """`csv_cell` for a column. Only the distinct cells that need care are handled one by one."""
    if cells.type != pa.string():
        return cells.cast(pa.string())
    careful = matches(cells, f"{CONTROL}|{NEEDS_QUOTES}")
    if (suspect := matches(cells, FORMULA)).any():
        careful[suspect] |= ~matches(cells.filter(suspect), SIGNED_NUMBER)
    if not careful.any():
        return cells
    encoded = cells.filter(careful).dictionary_encode()
    safe = pa.array(map(csv_cell, encoded.dictionary.to_pylist()), pa.string())
    return pc.replace_with_mask(cells, pa.array(careful), safe.take(encoded.indices))
