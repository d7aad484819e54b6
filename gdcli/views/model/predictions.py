"""`predict` and `--save-predictions`: the input's cells, then what the model makes of them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdcli.boosting.model import Ensemble
from gdcli.data.sources import Batch, TableFile
from gdcli.data.stored import spelled
from gdcli.data.text import from_bytes, matches, starts_and_bytes
from gdcli.predict.boosted import answers
from gdcli.predict.predicted import PredictedTable, make_room
from gdcli.views.document import Cell, ReportTable, text_lines
from gdcli.views.records import FORMULA, NEEDS_QUOTES, SIGNED_NUMBER, Records, csv_cell, csv_line
from gdcli.views.text import CONTROL

if TYPE_CHECKING:
    from gdcli.boosting.result import TrainingResult
    from gdcli.boosting.scored import Scored

# Cells that `csv_cell` is sure to leave alone. It has the last word on any other.
_SPECIAL = CONTROL[1:-1] + NEEDS_QUOTES[1:-1]
_HARMLESS = (
    rf" *(?:[^-+=@\pZ{_SPECIAL}][^{_SPECIAL}]*|[-+][0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)?"
)
_HARMLESS_LINES = rf"^(?:{_HARMLESS}(?:,|\r?\n))*$"


def csv_rows(columns: Sequence[pa.Array]) -> str:
    """One line for each row, with no line end after the last. Users' text is kept inert."""
    return _joined(list(map(_csv_cells, columns)))


def extended_lines(text: bytes, added: Sequence[pa.Array]) -> str | None:
    """Lines of CSV with more cells after each, or None if a cell of theirs must be rewritten."""
    if not matches(from_bytes(np.array([0, len(text)]), text), _HARMLESS_LINES)[0]:
        return None
    ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1
    lines = pc.ascii_rtrim(from_bytes(np.append(0, ends), text), "\r\n")
    return _joined([lines, *map(_csv_cells, added)])


def _joined(columns: Sequence[pa.Array]) -> str:
    *others, last = columns
    if not others:
        last = pc.if_else(pc.equal(last.fill_null(""), ""), '""', last)  # readers skip a blank line
    ends = pc.binary_join_element_wise(last, "\n", "", null_handling="replace")
    lines = pc.binary_join_element_wise(*others, ends, ",", null_handling="replace")
    return str(starts_and_bytes(lines)[1][:-1].data, "utf-8")


def _csv_cells(cells: pa.Array) -> pa.Array:
    """`csv_cell` for a column. Only distinct cells that are dangerous are handled one by one."""
    if cells.type != pa.string():
        return cells.cast(pa.string())
    special = ~matches(cells, f"^{_HARMLESS}$")
    if not special.any():
        return cells
    encoded = cells.filter(special).fill_null("").dictionary_encode()
    distinct = encoded.dictionary
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(distinct, '"', '""'), '"', "")
    safe = pc.if_else(matches(distinct, NEEDS_QUOTES), quoted, distinct)
    formula = matches(distinct, rf"{FORMULA}|^[\pZ\s]+[-+=@]") & ~matches(distinct, SIGNED_NUMBER)
    if (dangerous := formula | matches(distinct, CONTROL)).any():
        inert = pa.array(map(csv_cell, distinct.filter(dangerous).to_pylist()), pa.string())
        safe = pc.replace_with_mask(safe, pa.array(dangerous), inert)
    return pc.replace_with_mask(cells, pa.array(special), safe.take(encoded.indices))


_ROWS_AS_OBJECTS = 2000  # at a time: a Python object takes many times the room of its cell


def prediction_records(table: PredictedTable) -> Records:
    """As text, just the added columns, unless others were chosen."""
    added = _rows(table, 0 if table.is_chosen else len(table.file.names))
    return Records(
        "predictions",
        (dict(zip(table.headers, row, strict=True)) for row in _rows(table)),
        _csv_lines(table),
        partial(text_lines, (("" if cell is None else cell for cell in row) for row in added)),
        head=lambda: {"classes": table.added.schema.classes},
    )


def _csv_lines(table: PredictedTable) -> Iterator[str]:
    """The header waits for the first rows, so that a refusal there leaves no output."""

    def write(part: Batch) -> str:
        """A line that only passes through is not taken apart and written again."""
        text = None if table.is_chosen or table.file.layout.delimiter != "," else part.text
        lines = text and extended_lines(text, part.columns[len(table.file.names) :])
        return lines or csv_rows(table.shown(part))

    header = [csv_line(table.headers)]
    for lines in filter(None, table.map(write)):
        yield from (*header, lines)
        header = []
    yield from header


def _rows(table: PredictedTable, first_column: int = 0) -> Iterator[tuple[Any, ...]]:
    for columns in table.map(table.shown):
        rows = pa.Table.from_arrays(columns[first_column:], table.headers[first_column:])
        for piece in rows.to_batches(_ROWS_AS_OBJECTS):
            yield from zip(*(column.to_pylist() for column in piece.columns), strict=True)


def prediction_table(table: PredictedTable) -> ReportTable:
    parts = list(table.map(lambda part: (part.lines, table.shown(part))))
    positions = np.concatenate([positions for positions, _ in parts])
    columns = [pa.chunked_array(chunks) for chunks in zip(*(c for _, c in parts), strict=True)]
    blanks = ["" if column.type == pa.string() else np.nan for column in columns]

    def row(index: int) -> list[Cell]:
        cells = zip((column[index].as_py() for column in columns), blanks, strict=True)
        return [int(positions[index]) + 1, *(blank if c is None else c for c, blank in cells)]

    return ReportTable(["Row", *table.headers], len(positions), row)


def prediction_lines(result: "TrainingResult", file: TableFile) -> Iterator[str]:
    """CSV, in the order of `file`, which the rows were read from. `--cv` adds each row's fold."""
    added = pa.concat_tables(
        _answers(result.ensemble, fold, number if len(result.held_out) > 1 else None)
        for number, fold in enumerate(result.held_out, 1)
    )
    lines = np.concatenate([fold.rows.lines for fold in result.held_out])
    order = np.argsort(lines)
    added, lines = added.take(order).combine_chunks(), lines[order]

    def write(batch: Batch) -> str:
        places = np.searchsorted(lines, batch.lines).clip(max=len(lines) - 1)
        is_unseen = lines[places] == batch.lines
        if not is_unseen.any():
            return ""
        beside = [column.chunk(0).take(places[is_unseen]) for column in added.columns]
        return csv_rows([*map(spelled, batch.take(is_unseen).columns), *beside])

    yield csv_line([*make_room(file.names, added.column_names), *added.column_names])
    yield from filter(None, file.scan(write))


def _answers(model: Ensemble, fold: "Scored", number: int | None) -> pa.Table:
    """As `predict` would give them, from the model that did not see these rows."""
    model = replace(model, calibration=fold.calibration)
    table = pa.table(answers(model, fold.scores, fold.cutoff))
    return table.append_column("fold", pa.repeat(number, len(table))) if number else table
