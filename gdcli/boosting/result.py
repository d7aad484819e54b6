"""What a finished training leaves. Reports, records and pictures all read this."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gdcli.boosting.booster import Plan, Stop
from gdcli.boosting.dataset import Dataset
from gdcli.boosting.evaluation.classification import ClassEvaluation
from gdcli.boosting.model.ensemble import Ensemble
from gdcli.boosting.options import Boosting
from gdcli.boosting.prepare import Prepared
from gdcli.boosting.steps import Step
from gdcli.data.columns import Integers
from gdcli.data.trained.schema import Schema


@dataclass(frozen=True)
class TableSummary:
    """What was read, without its rows."""

    name: str
    schema: Schema
    rows: int
    class_rows: tuple[int, ...]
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
            tuple(np.bincount(data.labels).tolist()),
            prepared.weight.name if prepared.weight else None,
            prepared.left_out,
            tuple(prepared.other_targets),
        )


@dataclass(frozen=True, eq=False, repr=False)
class TrainingResult:
    table: TableSummary
    boosting: Boosting
    plan: Plan
    rounds: tuple[Step, ...]
    stop: Stop
    ensemble: Ensemble
    seen: ClassEvaluation  # how it does on the training rows
    unseen: ClassEvaluation | None
    sample: Dataset  # some of the training rows, or all of a small table
    row_numbers: Integers  # of the training rows

    @property
    def schema(self) -> Schema:
        return self.table.schema
