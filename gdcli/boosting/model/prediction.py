"""Apply a saved model to a table, batch by batch."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gdcli.boosting.model.decision import decide
from gdcli.boosting.model.ensemble import Ensemble
from gdcli.boosting.model.scorecard import build_scorecard
from gdcli.data.columns import Column, Floats, Integers, NumberColumn, TextColumn
from gdcli.data.sources.cells import Batch
from gdcli.data.sources.table_file import TableFile
from gdcli.data.trained.matching import find_columns, reading_for, recode
from gdcli.data.trained.stream import stream_table


class Predictions(NamedTuple):
    batch: Batch
    classes: Integers
    probabilities: Floats
    # The base points, each used column's, and their sum. Of many classes, for the predicted one.
    reasons: list[Floats]


class Predictor:
    def __init__(self, model: Ensemble, file: TableFile) -> None:
        self._model, self._file = model, file
        self._scorecard = build_scorecard(model)
        self.features = [card.feature for card in self._scorecard.cards.values()]
        self._places = find_columns(model.schema, file, self.features)

    def __iter__(self) -> Iterator[Predictions]:
        model, scorecard = self._model, self._scorecard
        readings = {
            place: reading_for(feature)
            for place, feature in zip(self._places, self.features, strict=True)
        }
        for batch, typed in stream_table(self._file, readings):
            blank = NumberColumn("", np.zeros(len(batch.lines)))
            columns: list[Column] = [blank] * len(model.schema.features)
            for (index, card), column in zip(scorecard.cards.items(), typed.values(), strict=True):
                is_text = isinstance(column, TextColumn)
                columns[index] = column
                if is_text:
                    recoded = recode(column, card.categories)
                    columns[index] = replace(recoded, labels=(*card.categories, ""))
            scores = scorecard.scores(columns)
            classes = decide(scores, model.total_alpha, model.calibration, model.cutoff)
            rows, votes = np.arange(len(classes)), classes * (scores.shape[1] > 1)
            reasons = [
                scorecard.base[votes],
                *scorecard.points(columns, votes),
                scores[rows, votes],
            ]
            yield Predictions(
                batch, classes, model.calibration.probabilities(scores)[rows, classes], reasons
            )
