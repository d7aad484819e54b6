"""What training leaves, and what the model is to remember of how it did on unseen rows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gdcli.boosting.auto import Candidate
from gdcli.boosting.dataset import Dataset, mean
from gdcli.boosting.losses import ADABOOST, LOG
from gdcli.boosting.measures import ClassEvaluation, Evaluation
from gdcli.boosting.model import Ensemble, Residuals, UnseenFigures
from gdcli.boosting.new_rows import Structure
from gdcli.boosting.options import BoostOptions
from gdcli.boosting.preparation import TableSummary
from gdcli.boosting.profile import with_profile
from gdcli.boosting.rounds import Round
from gdcli.boosting.run import Plan, Stop
from gdcli.boosting.scored import Scored, joint_weights
from gdcli.boosting.splitters import FEWEST_ROWS_FOR_FOLDS, Splitter
from gdcli.data.columns import Floats, Integers
from gdcli.data.schema import Schema
from gdcli.errors import plural

_MOST_STEPS = 2_000_000  # of a row through a tree, in measuring importance. One fold may take more
_ROWS_FOR_A_MEAN = 300
_TOP = 0.1  # of the ranking


@dataclass(frozen=True, eq=False, repr=False)
class TrainingResult:
    """Reports, records and pictures all read this."""

    table: TableSummary
    options: BoostOptions  # without the table of --test
    plan: Plan
    candidates: tuple[Candidate, ...]  # those that --auto compared
    rounds: tuple[Round, ...]
    stop: Stop
    ensemble: Ensemble
    seen: Evaluation  # how it does on the training rows
    unseen: Evaluation | None
    out_of_fold: Evaluation | None  # on the folds by which --auto or --cutoff chose
    splitter: Splitter | None  # if any rows were held out
    repeated_rows: int  # of --test, that training also had
    held_out: tuple[Scored, ...]  # the unseen rows and their scores, fold by fold
    sample: Dataset  # some of the training rows, or all of a small table
    row_numbers: Integers  # of the training rows
    total_weight: float  # theirs

    @property
    def schema(self) -> Schema:
        return self.table.schema

    @property
    def train_error(self) -> float | None:
        """It is the last round's, unless the model was changed after that."""
        if not self.rounds:
            return None
        is_changed = self.ensemble.cutoff or self.shift or self.candidates
        return self.seen.error if is_changed else self.rounds[-1].train_error

    @property
    def shift(self) -> float:
        """What AdaBoost's scores gain, so that the probabilities of a rare class match its rate."""
        return self.ensemble.start[0] if self.plan.loss == ADABOOST else 0.0

    @property
    def checked(self) -> Evaluation | None:
        """The best evidence on new rows."""
        return self.unseen or self.out_of_fold

    @property
    def checked_rows(self) -> str:
        """What that evidence is, in words."""
        assert self.checked
        if self.repeated_rows:
            rows = plural(self.checked.rows, "test row")
            return f"{rows}, {self.repeated_rows:,} of which training also had"
        is_divided = self.options.holdout or self.options.cv or not self.unseen
        structure = self.table.structure if is_divided else Structure()
        return structure.in_words(self.checked.parts, "unseen" if self.unseen else "out-of-fold")


def with_evidence(
    result: TrainingResult, data: Dataset, inner: Sequence[Scored], threads: int
) -> TrainingResult:
    """`data` is the training rows, and `inner` their folds under --auto."""
    model, checked = result.ensemble, result.checked
    if checked:
        model = replace(model, unseen=_figures(checked, result.checked_rows))
    if not data.classes and (folds := result.held_out if result.options.cv else inner):
        predicted = np.concatenate([fold.numbers for fold in folds])
        truths = np.concatenate([fold.rows.labels for fold in folds])
        model = replace(model, residuals=Residuals.of(predicted, truths, joint_weights(folds)))
    folds = [fold for fold in result.held_out or inner if fold.replay]
    is_enough = sum(fold.rows.size for fold in folds) >= FEWEST_ROWS_FOR_FOLDS
    usual = data.sample(_ROWS_FOR_A_MEAN)
    importance = partial(_unseen_importance, model.schema, folds, usual) if is_enough else None
    return replace(result, ensemble=with_profile(model, data, threads, importance))


def _figures(checked: Evaluation, rows: str) -> UnseenFigures:
    if not isinstance(checked, ClassEvaluation):
        return UnseenFigures(rows, checked.measures, {"rmse": checked.baseline})
    guessing, top = {"error": checked.baseline}, None
    if checked.has_cutoff:
        guessing["balanced_accuracy"] = 0.5
    if ranking := checked.ranking:
        guessing |= {"auc": 0.5, "average_precision": ranking.positive_share}
        flagged = np.append(0, ranking.hits + ranking.false_alarms)
        top = float(np.interp(_TOP * flagged[-1], flagged, ranking.roc_curve[1]))
    return UnseenFigures(rows, checked.measures, guessing, top)


def _unseen_importance(schema: Schema, folds: Sequence[Scored], usual: Dataset) -> dict[int, float]:
    """How much the loss grows when a column's points are replaced by their mean.

    The mean is of `usual` rows, since a fold's own may all be from one month or one group.
    Points that were learned from noise only add to the loss of new rows, and so earn nothing.
    """
    unit = max(float(np.abs(fold.rows.labels).max()) for fold in folds) or 1.0
    growth, steps = defaultdict[int, float](float), 0
    for fold in reversed(folds):  # in time, the last has learned from most rows
        assert fold.replay
        terms, linear, rows, places = fold.replay
        model = Ensemble(schema, terms, fold.loss, (0.0,) * schema.votes, linear=linear)
        scores, points = fold.scores[places], model.every_point(rows.columns)
        whole, means = _cost(fold, rows, scores, unit), model.every_point(usual.columns)
        for column, own in points.items():
            without = scores - own + np.average(means[column], axis=0, weights=usual.weights)
            growth[column] += (_cost(fold, rows, without, unit) - whole) * fold.rows.total_weight
        if (steps := steps + len(rows) * len(terms) * rows.votes) > _MOST_STEPS:
            break
    return {column: max(grown, 0.0) for column, grown in growth.items()}


def _cost(fold: Scored, rows: Dataset, scores: Floats, unit: float) -> float:
    """The log loss, or the mean squared error in a `unit` that keeps it finite."""
    if rows.classes:
        return mean(LOG.costs(LOG.targets(rows), fold.calibration.scale * scores), rows.weights)
    return mean(((rows.labels - fold.loss.predict(scores)[:, 0]) / unit) ** 2, rows.weights)
