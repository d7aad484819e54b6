"""What a boosted model says of new rows: the prediction, how sure it is, and why."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdcli.boosting.calendar import part_of
from gdcli.boosting.losses import Poisson
from gdcli.boosting.model import Ensemble, decide
from gdcli.boosting.profile import checksum, spelled_cells
from gdcli.data.columns import Column, Floats, Integers, NumberColumn
from gdcli.data.matching import Input
from gdcli.data.sources import Batch
from gdcli.data.stored import spelled
from gdcli.data.table import Table
from gdcli.data.text import trim
from gdcli.errors import UsageError, listing, plural
from gdcli.predict.options import PredictOptions
from gdcli.trees.tree import TIE


class BoostedColumns:
    def __init__(self, model: Ensemble, options: PredictOptions) -> None:
        _check(model, options)
        self._model, self._options, self.schema = model, options, model.schema
        self.inputs: Sequence[Input] = list(model.inputs.values())
        self._used = {index: model.schema.features[index] for index in model.columns}
        names = answer_names(model, options.probabilities)
        names += ["lower", "upper"] if options.interval else []
        names += [f"reason_{number + 1}" for number in range(options.reasons or 0)]
        if options.why:
            names += ["base_points", *(f"points_{f.name}" for f in self._used.values()), "score"]
        self.names: Sequence[str] = names
        # For each part of the table: its rows, its checksum, and each input's gaps.
        self._tallies: list[list[int]] = []
        self._is_as_wide_as_training = False

    def ranks(self, table: Table) -> Floats:
        self._tally(table)
        highest: Floats = self._model.scores(self._columns(table)).max(axis=1)
        return highest

    def predict(self, table: Table, cells: Batch) -> list[pa.Array]:
        model, options, columns = self._model, self._options, self._columns(table)
        self._is_as_wide_as_training = len(cells.columns) == self.schema.width
        if not options.top:  # or else `ranks` has had these rows
            self._tally(table)
        scores, cutoff = model.scores(columns), options.cutoff or model.cutoff
        added = list(answers(model, scores, cutoff, options.probabilities).values())
        if options.interval:
            added += map(pa.array, _bounds(model, scores, options.interval))
        if not (options.why or options.reasons):
            return added
        # With many classes, it is the predicted class's score that is explained.
        classes = decide(scores, model.total_alpha, model.calibration, cutoff)
        votes = classes if self.schema.votes > 1 else np.zeros_like(classes)
        points = model.points(columns, votes[:, None])[:, :, 0]
        if options.reasons:
            pushes = self._pushes(points, columns, classes, votes)
            written = (cells.columns[place] for place in table.columns)
            added += self._reasons(pushes, columns, dict(zip(model.sources, written, strict=True)))
        if options.why:
            score = scores[np.arange(len(scores)), votes]
            added += map(pa.array, (model.base[votes], *points, score))
        return added

    def closing_notices(self) -> Iterator[str]:
        rows, total, *gaps = np.sum(self._tallies, axis=0).tolist()
        if self._is_as_wide_as_training and 0 < total == self._model.fingerprint.checksum:
            yield "the model was trained on these rows, so it will do less well on new ones."
        guessed = [
            f"'{feature.name}' ({plural(count, 'cell')})"
            for (feature, _), count in zip(self.inputs, gaps, strict=True)
            if 0 < count < rows and not feature.missing  # a wholly empty one has its own notice
        ]
        if guessed:
            yield f"training saw no gaps in {listing(guessed)}, so their effect is a guess."

    def _tally(self, table: Table) -> None:
        columns = list(table.columns.values())
        marked = np.flatnonzero(np.isin(table.lines, self._model.fingerprint.lines))
        gaps = (int(np.count_nonzero(column.missing)) for column in columns)
        self._tallies.append([len(table.lines), checksum(columns, table.lines, marked), *gaps])

    def _columns(self, table: Table) -> list[Column]:
        """One for each feature, as in training. Those that the model does not use are blank."""
        blank = NumberColumn("", np.broadcast_to(np.nan, len(table.lines)))
        read = dict(zip(self._model.sources, table.columns.values(), strict=True))
        for index, feature in self._used.items():
            if feature.part:
                read[index] = part_of(read[self.schema.source_of(feature)], feature.part)
        return [read.get(index, blank) for index in range(len(self.schema.features))]

    def _pushes(
        self, points: Floats, columns: Sequence[Column], classes: Integers, votes: Integers
    ) -> Floats:
        """[column in use, row]: how far it moves the row from the average one.

        That is towards the row's prediction or, in a ranking, towards the top.
        """
        profile = sorted(self._model.profile, key=lambda column: column.column)
        averages = np.array([column.average_points for column in profile])
        changes: Floats = points - averages.reshape(-1, self.schema.votes)[:, votes]
        if self.schema.votes == 1 and not self._options.top:
            is_upwards = classes == 1 if self.schema.classes else changes.sum(axis=0) >= 0
            changes *= np.where(is_upwards, 1, -1)
        for own, (index, feature) in zip(changes, self._used.items(), strict=True):
            if not feature.missing:  # the points of a gap then rest on no evidence
                own[columns[index].missing] = 0
        return changes

    def _reasons(
        self, pushes: Floats, columns: Sequence[Column], written: dict[int, pa.Array]
    ) -> list[pa.Array]:
        """Such as `tenure = 2`, with the cell as it was written. Only a positive push is one."""
        count = self._options.reasons or 0
        strongest = np.argsort(-pushes, axis=0, kind="stable")[:count]
        rounding = TIE * np.abs(pushes).max(axis=0, initial=0)
        strongest[np.take_along_axis(pushes, strongest, axis=0) <= rounding] = -1
        # Each reason is spelled among those of its feature, and then put back in its place.
        texts, spelled_at, done = [], np.zeros(strongest.shape, np.int64), 0
        for number, (index, feature) in enumerate(self._used.items()):
            ranks, chosen = np.nonzero(strongest == number)
            column = columns[index].take(chosen)
            if feature.part:
                cells = pa.array(spelled_cells(column), pa.string())
            else:
                cells = trim(spelled(written[index].take(chosen)))
            stated = pc.binary_join_element_wise(feature.name, cells, " = ")
            texts.append(pc.if_else(column.missing, f"{feature.name} is missing", stated))
            spelled_at[ranks, chosen] = np.arange(done, done := done + len(chosen))
        reasons = pa.concat_arrays([*texts, pa.array([], pa.string())])
        ranked = zip(spelled_at, strongest < 0, strict=True)
        added = [reasons.take(pa.array(at, mask=is_none)) for at, is_none in ranked]
        return added + [pa.nulls(pushes.shape[1], pa.string())] * (count - len(added))


def answers(
    model: Ensemble, scores: Floats, cutoff: float | None, every_class: bool = False
) -> dict[str, pa.Array]:
    """The columns that follow from the scores alone: the prediction and its probabilities."""
    if not model.loss.has_classes:
        return {"prediction": pa.array(model.numbers(scores))}
    classes = decide(scores, model.total_alpha, model.calibration, cutoff)
    shares = model.calibration.probabilities(scores)
    figures = [shares[np.arange(len(classes)), classes], *shares.T[_listed(model, every_class)]]
    columns = [pa.array(model.schema.classes).take(classes), *map(pa.array, figures)]
    return dict(zip(answer_names(model, every_class), columns, strict=True))


def answer_names(model: Ensemble, every_class: bool = False) -> list[str]:
    listed = (f"probability_{model.schema.classes[c]}" for c in _listed(model, every_class))
    return ["prediction", "probability", *listed] if model.loss.has_classes else ["prediction"]


def _listed(model: Ensemble, every_class: bool) -> list[int]:
    """The classes that get a column of probabilities. Of two, the positive one always does."""
    count = len(model.schema.classes)
    return list(range(count)) if every_class else [1] * (count == 2)


def _bounds(model: Ensemble, scores: Floats, level: float) -> Floats:
    assert model.residuals
    bounds = model.residuals.bounds(model.numbers(scores), level)
    least = 0 if model.least is None and isinstance(model.loss, Poisson) else model.least
    return bounds if least is None else np.maximum(bounds, least)


def _check(model: Ensemble, options: PredictOptions) -> None:
    classes = model.schema.classes
    options.refuse("solve", because="is for an equation that gdcli descend fitted")
    if classes:
        options.refuse("interval", because="needs a model that predicts a number")
    elif not model.residuals:
        options.refuse("interval", because="needs a model that was trained with --auto or --cv")
    elif (options.interval or 0) > (most := model.residuals.highest_level):
        raise UsageError(
            f"The errors that this model kept allow --interval up to {int(1000 * most) / 1000}."
        )
    if not model.loss.has_classes:
        options.refuse("probabilities", "cutoff", because="needs a model that predicts classes")
    if len(classes) > 2:
        options.refuse("cutoff", because=f"needs two classes, and this model has {len(classes)}")
    if options.reasons and not all(profile.average_points for profile in model.profile):
        raise UsageError(
            "--reasons needs the average training row, which gdcli 0.1.0 did not save.",
            "Train and save the model again, or give --why.",
        )
