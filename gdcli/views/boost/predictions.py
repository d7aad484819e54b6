"""`--save-predictions`: each unseen row as it is in its table, and what was predicted for it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from gdcli.boosting.measures import Scored
from gdcli.boosting.model import Ensemble
from gdcli.boosting.result import TrainingResult
from gdcli.data.table_file import Batch, TableFile, spelled
from gdcli.predict.boosted import answer_names, answers
from gdcli.predict.predicted import make_room
from gdcli.views.model.predictions import csv_rows
from gdcli.views.records import csv_line


def prediction_lines(result: TrainingResult, file: TableFile) -> Iterator[str]:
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


def _answers(model: Ensemble, fold: Scored, number: int | None) -> pa.Table:
    """As `predict` would give them, from the model that did not see these rows."""
    model = replace(model, calibration=fold.calibration)
    table = pa.table(answers(model, fold.scores, fold.cutoff), answer_names(model))
    return table.append_column("fold", pa.repeat(number, len(table))) if number else table
