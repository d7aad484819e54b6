"""What a boosted model says of new rows: the prediction, how sure it is, and why."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdcli.boosting.model import Ensemble, decide
from gdcli.boosting.scoring import scorer_for
from gdcli.data.columns import Column, Floats, Integers, NumberColumn, TextColumn
from gdcli.data.matching import Input, Vocabulary
from gdcli.data.schema import Feature
from gdcli.data.table import Table
from gdcli.data.table_file import Batch, spelled
from gdcli.data.text import trim
from gdcli.errors import UsageError
from gdcli.predict.options import PredictOptions
from gdcli.trees.tree import TIE

# A row's reasons in words, such as `tenure = 2`.


def reason_columns(
    pushes: Floats, features: Sequence[Feature], table: Table, batch: Batch, count: int
) -> list[pa.Array]:
    """`pushes` is [feature, row]. Only a push towards the prediction is a reason."""
    strongest = np.argsort(-pushes, axis=0, kind="stable")[:count]
    rounding = TIE * np.abs(pushes).max(axis=0, initial=0)
    strongest[np.take_along_axis(pushes, strongest, axis=0) <= rounding] = -1
    # Each reason is spelled among those of its feature, and then put back in its place.
    texts, spelled_at, done = [], np.zeros(strongest.shape, np.int64), 0
    for index, (feature, place) in enumerate(zip(features, table.columns, strict=True)):
        ranks, chosen = np.nonzero(strongest == index)
        cells = trim(spelled(batch.columns[place].take(chosen)))
        stated = pc.binary_join_element_wise(feature.name, cells, " = ")
        missing = table.columns[place].take(chosen).missing
        texts.append(pc.if_else(missing, f"{feature.name} is missing", stated))
        spelled_at[ranks, chosen] = np.arange(done, done := done + len(chosen))
    reasons = pa.concat_arrays([*texts, pa.array([], pa.string())])
    places = zip(spelled_at, strongest < 0, strict=True)
    columns = [reasons.take(pa.array(at, mask=is_none)) for at, is_none in places]
    return columns + [pa.nulls(len(table.lines), pa.string())] * (count - len(columns))


class Answers:
    """The columns that follow from the scores alone: the prediction and its probabilities."""

    def __init__(self, model: Ensemble, every_class: bool = False) -> None:
        self._model, classes = model, model.schema.classes
        self._listed = range(len(classes)) if every_class else [1] if len(classes) == 2 else []
        self.names = ["prediction", "probability"] if classes else ["prediction"]
        self.names += [f"probability_{classes[code]}" for code in self._listed]

    def classes(self, scores: Floats) -> Integers:
        model = self._model
        return decide(scores, model.total_alpha, model.calibration, model.cutoff)

    def columns(self, scores: Floats) -> list[pa.Array]:
        if not self._model.schema.classes:
            return [pa.array(self._model.loss.predict(scores)[:, 0])]
        classes = self.classes(scores)
        shares = self._model.calibration.probabilities(scores)
        figures = [shares[np.arange(len(classes)), classes], *shares.T[list(self._listed)]]
        return [pa.array(self._model.schema.classes).take(classes), *map(pa.array, figures)]


class BoostedPredictor:
    def __init__(self, model: Ensemble, options: PredictOptions) -> None:
        _check(model, options)
        self._model = replace(model, cutoff=options.cutoff or model.cutoff)
        self._scorer, self._why = scorer_for(model), options.why
        self._answers = Answers(self._model, options.probabilities)
        self._profile = sorted(model.profile, key=lambda profile: profile.column)
        self._reasons = options.reasons or 0
        self._asked: dict[int, tuple[str, ...]] = {}
        self.schema = model.schema
        self.inputs: Sequence[Input] = [self._input(p.column, p.values) for p in self._profile]
        names = [*self._answers.names, *(f"reason_{n + 1}" for n in range(self._reasons))]
        if options.why:
            names += ["base_points", *(f"points_{f.name}" for f, _ in self.inputs), "score"]
        self.names: Sequence[str] = names

    def ranks(self, table: Table) -> Floats:
        highest: Floats = self._scorer.scores(self._columns(table)).max(axis=1)
        return highest

    def predict(self, table: Table, cells: Batch) -> list[pa.Array]:
        columns = self._columns(table)
        scores = self._scorer.scores(columns)
        added = self._answers.columns(scores)
        if not (self._why or self._reasons):
            return added
        # With many classes, it is the predicted class's score that is explained.
        classes = self._answers.classes(scores)
        votes = classes if self.schema.votes > 1 else np.zeros_like(classes)
        points = self._scorer.points(columns, votes)
        if self._reasons:
            features = [feature for feature, _ in self.inputs]
            pushes = self._pushes(points, classes, votes)
            added += reason_columns(pushes, features, table, cells, self._reasons)
        if self._why:
            score = scores[np.arange(len(table.lines)), votes]
            added += map(pa.array, (self._scorer.base[votes], *points, score))
        return added

    def _pushes(self, points: Floats, classes: Integers, votes: Integers) -> Floats:
        """How far each column moves each row from the average one, towards its prediction."""
        averages = np.array([profile.average_points for profile in self._profile])
        changes: Floats = points - averages.reshape(-1, self.schema.votes)[:, votes]
        if len(self.schema.classes) == 2:
            changes *= 2 * classes - 1
        elif not self.schema.classes:
            changes *= np.where(changes.sum(axis=0) >= 0, 1, -1)
        return changes

    def _input(self, column: int, values: Sequence[str]) -> Input:
        feature = self.schema.features[column]
        if feature.form:
            return Input(feature)
        asked = self._scorer.categories(column)
        known = tuple(dict.fromkeys((*asked, *values)))
        rules = self.schema.rules
        self._asked[column] = asked
        return Input(feature, Vocabulary(known, feature.verbatim, rules, is_complete=bool(values)))

    def _columns(self, table: Table) -> list[Column]:
        """One for each feature, as in training. Those that no learner reads are blank."""
        blank = NumberColumn("", np.broadcast_to(np.nan, len(table.lines)))
        columns: list[Column] = [blank] * len(self.schema.features)
        for profile, column in zip(self._profile, table.columns.values(), strict=True):
            if isinstance(column, TextColumn):
                # The values that are asked about come first, and all the rest are alike.
                asked = self._asked[profile.column]
                column = replace(column, codes=np.minimum(column.codes, len(asked)), labels=asked)
            columns[profile.column] = column
        return columns


def _check(model: Ensemble, options: PredictOptions) -> None:
    classes = model.schema.classes
    options.refuse("interval", because="is for an equation that gdcli descend fitted")
    if not classes:
        options.refuse("probabilities", "cutoff", because="needs a model that predicts classes")
    if len(classes) > 2:
        options.refuse("cutoff", because=f"needs two classes, and this model has {len(classes)}")
    if options.reasons and not all(profile.average_points for profile in model.profile):
        raise UsageError(
            "--reasons needs the average training row, which gdcli 0.1.0 did not save.",
            "Train and save the model again, or give --why.",
        )
