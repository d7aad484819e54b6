"""Apply a saved model to a table, batch by batch."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gdcli.boosting.model.decision import probabilities, winners
from gdcli.boosting.model.ensemble import Ensemble
from gdcli.boosting.model.scorecard import build_scorecard
from gdcli.data.columns import Floats, Integers, TextColumn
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
        scorecard = self._scorecard
        readings = {
            place: reading_for(feature)
            for place, feature in zip(self._places, self.features, strict=True)
        }
        for batch, typed in stream_table(self._file, readings):
            columns = {
                index: recode(column, card.categories) if isinstance(column, TextColumn) else column
                for (index, card), column in zip(
                    scorecard.cards.items(), typed.values(), strict=True
                )
            }
            shares = scorecard.shares(columns)
            scores = scorecard.scores(shares, len(batch.lines))
            classes = winners(scores, self._model.total_alpha)
            chosen = np.arange(len(classes)), classes * (scores.shape[1] > 1)
            parts = (np.broadcast_to(scorecard.base, scores.shape), *shares, scores)
            reasons = [part[chosen] for part in parts]
            yield Predictions(batch, classes, probabilities(scores, classes), reasons)
