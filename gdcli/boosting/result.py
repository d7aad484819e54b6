"""What a finished training leaves. Reports, records and pictures all read this."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gdcli.boosting.booster import Plan, Stop
from gdcli.boosting.dataset import Dataset
from gdcli.boosting.measures import ClassEvaluation, NumberEvaluation, Scored
from gdcli.boosting.model import Ensemble, Task
from gdcli.boosting.options import Boosting
from gdcli.boosting.preparation import Prepared
from gdcli.boosting.steps import Step
from gdcli.boosting.validation import MOST_ROUNDS, TriedPlan
from gdcli.data.columns import Integers, TextColumn
from gdcli.data.schema import Schema

Evaluation = ClassEvaluation | NumberEvaluation


@dataclass(frozen=True)
class TableSummary:
    """What was read, without its rows."""

    name: str
    schema: Schema
    rows: int
    class_rows: tuple[int, ...]
    target_range: tuple[float, float]  # in regression
    pairs: dict[int, tuple[str, ...]]  # the values of each text column that has just two
    weight: str | None
    left_out: dict[str, str]  # what, and why
    other_targets: tuple[str, ...]  # likely ones, if the target was not named

    @classmethod
    def of(cls, name: str, prepared: Prepared) -> Self:
        data = prepared.data
        return cls(
            name,
            prepared.schema,
            len(data),
            tuple(np.bincount(data.labels).tolist()) if data.classes else (),
            (float(data.labels.min()), float(data.labels.max())),
            {
                place: column.labels
                for place, column in enumerate(data.columns)
                if isinstance(column, TextColumn) and len(column.labels) == 2
            },
            prepared.weight.name if prepared.weight else None,
            prepared.left_out,
            tuple(prepared.other_targets),
        )

    @property
    def task(self) -> Task:
        return Task.of(self.schema)


@dataclass(frozen=True, eq=False, repr=False)
class TrainingResult:
    table: TableSummary
    boosting: Boosting
    plan: Plan
    candidates: tuple[TriedPlan, ...]  # those that --auto compared
    rounds: tuple[Step, ...]
    stop: Stop
    ensemble: Ensemble
    seen: Evaluation  # how it does on the training rows
    unseen: Evaluation | None
    held_out: tuple[Scored, ...]  # the unseen rows and their scores, fold by fold
    sample: Dataset  # some of the training rows, or all of a small table
    row_numbers: Integers  # of the training rows
    total_weight: float  # theirs

    @property
    def schema(self) -> Schema:
        return self.table.schema

    @property
    def train_loss(self) -> float | None:
        """The training error, or the RMSE. It is the last round's, unless a cutoff changes it."""
        if not self.rounds:
            return None
        return self.seen.loss if self.ensemble.cutoff else self.rounds[-1].train_loss

    @property
    def is_still_improving(self) -> bool:
        """Whether more rounds than were allowed are likely to help."""
        if self.candidates:
            return self.plan.rounds == (self.boosting.rounds or MOST_ROUNDS)
        if self.stop is not Stop.ROUNDS or not (self.unseen or self.schema.classes):
            return False  # in regression the training error always falls, which proves nothing
        *earlier, last = (s.train_loss if s.test_loss is None else s.test_loss for s in self.rounds)
        # The last round must beat every round before the last fifth.
        before = earlier[: len(self.rounds) - max(1, len(self.rounds) // 5)]
        return 0 < last < min(before, default=0)
