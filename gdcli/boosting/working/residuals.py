"""A round of regression: the residuals, the splits that were compared, and the new predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gdcli.boosting.booster import NumberBooster
from gdcli.boosting.gradient_boosting import RegressionRound
from gdcli.boosting.learners.splits.candidates import Candidates, Split
from gdcli.boosting.learners.stump import Stump
from gdcli.boosting.learners.stumps.regression import RegressionStumpSearch
from gdcli.boosting.working.splits import (
    MAX_LISTED_ROWS,
    NodeSums,
    every_split,
    node_sums,
    without_rounding,
)
from gdcli.data.columns import Floats


class SplitTrial(NamedTuple):
    question: Stump
    below: float  # the mean residual of each side
    above: float
    squared_error: float  # of the residuals, about those means


class ResidualRows(NamedTuple):
    targets: Floats
    before: Floats  # the predictions
    residuals: Floats
    outputs: Floats  # h(x)
    after: Floats
    left: Floats  # the next round's residuals


@dataclass(frozen=True, eq=False)
class ResidualWorking:
    trials: Sequence[SplitTrial]  # only for a stump on a small table
    nodes: NodeSums
    squared_error: float  # after the round
    rows: ResidualRows | None  # only for a small table


class ResidualRecorder:
    """Follows the rounds from the first, for as long as they are explained."""

    def __init__(self, booster: NumberBooster) -> None:
        self._data, self._weights = booster.data, booster.data.row_weights
        self._predictions = np.full(len(booster.data), booster.start)
        self._search = booster.search

    @np.errstate(over="ignore", invalid="ignore")  # squares of huge targets, which are only shown
    def record(self, found: RegressionRound) -> ResidualWorking:
        data, before = self._data, self._predictions
        outputs = found.learner.predict(data.columns)[:, 0]
        after = self._predictions = before + found.alpha * outputs
        residuals, left = (without_rounding(data.labels - f, np.abs(f)) for f in (before, after))
        rows = ResidualRows(data.labels, before, residuals, outputs, after, left)
        return ResidualWorking(
            self._trials(residuals),
            node_sums(found.learner, data.columns, self._weights[:, None], residuals[:, None]),
            float(self._weights @ left**2),
            rows if len(data) <= MAX_LISTED_ROWS else None,
        )

    def _trials(self, residuals: Floats) -> list[SplitTrial]:
        if not isinstance(self._search, RegressionStumpSearch):
            return []
        candidates = self._search.candidates
        trials = (
            self._trial(candidates, split, residuals) for split in every_split(candidates) or ()
        )
        return [trial for trial in trials if trial]

    def _trial(self, candidates: Candidates, split: Split, residuals: Floats) -> SplitTrial | None:
        """With the missing cells on their better side. None if a side would be empty."""
        trials = []
        for missing_above in (True, False):
            question = candidates.stump(split, (1,), missing_above)
            sides = question.above(candidates.columns).astype(int)
            if np.bincount(sides, minlength=2).min() > 0:
                sums = np.bincount(sides, self._weights * residuals)
                means = sums / np.bincount(sides, self._weights)
                error = float(self._weights @ (residuals - means[sides]) ** 2)
                trials.append(SplitTrial(question, float(means[0]), float(means[1]), error))
        return min(trials, key=lambda trial: trial.squared_error, default=None)
