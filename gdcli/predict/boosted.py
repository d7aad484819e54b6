"""What a boosted model says of new rows: the prediction, how sure it is, and why."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdcli.boosting.model import Ensemble, decide
from gdcli.data.columns import Column, Floats, Integers, NumberColumn
from gdcli.data.matching import Input
from gdcli.data.schema import Feature
from gdcli.data.table import Table
from gdcli.data.table_file import Batch, spelled
from gdcli.data.text import trim
from gdcli.errors import UsageError
from gdcli.predict.options import PredictOptions
from gdcli.trees.tree import TIE


class BoostedPredictor:
    def __init__(self, model: Ensemble, options: PredictOptions) -> None:
        _check(model, options)
        self._model, self._options, self.schema = model, options, model.schema
        self.inputs: Sequence[Input] = list(model.inputs.values())
        names = answer_names(model, options.probabilities)
        names += [f"reason_{number + 1}" for number in range(options.reasons or 0)]
        if options.why:
            names += ["base_points", *(f"points_{f.name}" for f, _ in self.inputs), "score"]
        self.names: Sequence[str] = names

    def closing_notices(self) -> Sequence[str]:
        return ()

    def ranks(self, table: Table) -> Floats:
        highest: Floats = self._model.scorer.scores(self._columns(table)).max(axis=1)
        return highest

    def predict(self, table: Table, cells: Batch) -> list[pa.Array]:
        model, options, columns = self._model, self._options, self._columns(table)
        scores, cutoff = model.scorer.scores(columns), options.cutoff or model.cutoff
        added = answers(model, scores, cutoff, options.probabilities)
        if not (options.why or options.reasons):
            return added
        # With many classes, it is the predicted class's score that is explained.
        classes = decide(scores, model.total_alpha, model.calibration, cutoff)
        votes = classes if self.schema.votes > 1 else np.zeros_like(classes)
        points = model.scorer.points(columns, votes[:, None])[:, :, 0]
        if options.reasons:
            features = [feature for feature, _ in self.inputs]
            pushes = self._pushes(points, classes, votes)
            added += _reasons(pushes, features, table, cells, options.reasons)
        if options.why:
            score = scores[np.arange(len(scores)), votes]
            added += map(pa.array, (model.scorer.base[votes], *points, score))
        return added

    def _pushes(self, points: Floats, classes: Integers, votes: Integers) -> Floats:
        """How far each column moves each row from the average one, towards its prediction."""
        profile = sorted(self._model.profile, key=lambda column: column.column)
        averages = np.array([column.average_points for column in profile])
        changes: Floats = points - averages.reshape(-1, self.schema.votes)[:, votes]
        if not self._model.loss.has_classes:
            changes *= np.where(changes.sum(axis=0) >= 0, 1, -1)
        elif self.schema.votes == 1:
            changes *= 2 * classes - 1
        return changes

    def _columns(self, table: Table) -> list[Column]:
        """One for each feature, as in training. Those that no learner reads are blank."""
        blank = NumberColumn("", np.broadcast_to(np.nan, len(table.lines)))
        read = dict(zip(self._model.inputs, table.columns.values(), strict=True))
        return [read.get(index, blank) for index in range(len(self.schema.features))]


def answers(
    model: Ensemble, scores: Floats, cutoff: float | None, every_class: bool = False
) -> list[pa.Array]:
    """The columns that follow from the scores alone: the prediction and its probabilities."""
    if not model.loss.has_classes:
        return [pa.array(model.loss.predict(scores)[:, 0])]
    classes = decide(scores, model.total_alpha, model.calibration, cutoff)
    shares = model.calibration.probabilities(scores)
    figures = [shares[np.arange(len(classes)), classes], *shares.T[_listed(model, every_class)]]
    return [pa.array(model.schema.classes).take(classes), *map(pa.array, figures)]


def answer_names(model: Ensemble, every_class: bool = False) -> list[str]:
    listed = (f"probability_{model.schema.classes[c]}" for c in _listed(model, every_class))
    return ["prediction", "probability", *listed] if model.loss.has_classes else ["prediction"]


def _listed(model: Ensemble, every_class: bool) -> list[int]:
    """The classes that get a column of probabilities. Of two, the positive one always does."""
    count = len(model.schema.classes)
    return list(range(count)) if every_class else [1] * (count == 2)


def _reasons(
    pushes: Floats, features: Sequence[Feature], table: Table, batch: Batch, count: int
) -> list[pa.Array]:
    """Such as `tenure = 2`. `pushes` is [feature, row], and only a positive one is a reason."""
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


def _check(model: Ensemble, options: PredictOptions) -> None:
    classes = model.schema.classes
    options.refuse("interval", because="is for an equation that gdcli descend fitted")
    if not model.loss.has_classes:
        options.refuse("probabilities", "cutoff", because="needs a model that predicts classes")
    if len(classes) > 2:
        options.refuse("cutoff", because=f"needs two classes, and this model has {len(classes)}")
    if options.reasons and not all(profile.average_points for profile in model.profile):
        raise UsageError(
            "--reasons needs the average training row, which gdcli 0.1.0 did not save.",
            "Train and save the model again, or give --why.",
        )
