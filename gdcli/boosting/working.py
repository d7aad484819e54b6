"""The figures behind a round, recorded for a reader who wants to check them."""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gdcli.boosting.adaboost import Round
from gdcli.boosting.learners.stump import Stump
from gdcli.boosting.learners.stumps.search import StumpSearch
from gdcli.boosting.weights.distribution import Weights
from gdcli.data.columns import Floats

MAX_LISTED_ROWS = 60
MAX_LISTED_SPLITS = 200
_MOST_ALIKE = 20  # thresholds listed between the same two values

Amount = float | Fraction


class Trial(NamedTuple):
    """A split that was tried: its error with these votes, and with their opposite."""

    stump: Stump
    error: Amount
    opposite: Amount


class RowFigures(NamedTuple):
    """Each is indexed [row, vote]."""

    signs: NDArray[np.int8]
    guesses: NDArray[np.int8]
    before: NDArray[Any]
    multiplied: Floats
    after: NDArray[Any]


@dataclass(frozen=True)
class Working:
    trials: list[Trial]
    lists_every_split: bool  # or only the best of each column
    shrink: float  # exp(-alpha), for the rows that the stump gets right
    grow: float
    rows: RowFigures | None  # only for a small table


class WorkingRecorder:
    """Opened before a round changes the weights, and closed after."""

    def __init__(self, search: StumpSearch, weights: Weights) -> None:
        candidates, self._weights = search.candidates, weights
        self._columns = candidates.columns
        self._is_small = candidates.rows <= MAX_LISTED_ROWS
        self._complete = self._is_small and candidates.is_cut.sum() <= MAX_LISTED_SPLITS
        if self._complete:
            splits = [s for c in range(len(candidates.columns)) for s in candidates.splits(c)]
        else:
            splits = search.best_of_each_column(weights)[:MAX_LISTED_SPLITS]
        splits += [candidates.constant] * candidates.has_constant
        self._trials = []
        for split in splits:
            trial = self._trial(*search.settle(split, weights))
            alike = candidates.thresholds(split)[1 : _MOST_ALIKE * self._complete].tolist()
            stumps = (replace(trial.stump, threshold=threshold) for threshold in alike)
            self._trials += [trial, *(trial._replace(stump=stump) for stump in stumps)]
        self._before = current_weights(weights) if self._is_small else None

    def close(self, step: Round) -> Working:
        shrink, grow = step.shrink, step.grow
        rows = None
        if self._before is not None:
            signs, guesses = self._weights.signs, step.learner.predict(self._columns)
            with np.errstate(invalid="ignore"):
                multiplied = self._before.astype(float) * np.where(signs == guesses, shrink, grow)
            after = current_weights(self._weights)
            rows = RowFigures(signs, guesses, self._before, multiplied, after)
        return Working(self._trials, self._complete, shrink, grow, rows)

    def _trial(self, stump: Stump, error: float) -> Trial:
        exact = self._weights.fractions
        found: Amount = exact.error_of(stump) if exact else error
        if stump.votes == (-1,):  # the article lists polarity +1 first
            return Trial(replace(stump, votes=(1,)), 1 - found, found)
        return Trial(stump, found, 1 - found)


def current_weights(weights: Weights) -> NDArray[Any]:
    return weights.fractions.values if weights.fractions else weights.normalised()
