"""Each round as it is reported: the algorithm's own figures, and those that were asked for."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gdcli.boosting.booster import Booster
from gdcli.boosting.learners.stump import Stump
from gdcli.boosting.options import Boosting, Extras
from gdcli.boosting.weights.rational import MAX_DIGITS
from gdcli.boosting.working import Amount, Working, WorkingRecorder, current_weights
from gdcli.data.columns import Floats, Integers
from gdcli.errors import Notify

SAMPLE_ROWS = 1500  # as many as a picture can show


@dataclass(frozen=True, eq=False)
class Step:
    number: int
    learner: Stump
    error: float
    alpha: float
    z: float
    train_error: float
    test_error: float | None = None
    exact_errors: tuple[Fraction, Fraction] | None = None  # of the learner, and in training
    weights: NDArray[Any] | None = None  # [row, vote], after the round
    working: Working | None = None
    sample_weights: Floats | None = None  # of `sample_rows`, after the round; 1 is average

    @property
    def errors(self) -> tuple[Amount, Amount]:
        """Of the learner, and in training. They are fractions while those last."""
        return self.exact_errors or (self.error, self.train_error)


def sample_rows(rows: int) -> Integers:
    """Evenly spaced. A small table is its own sample."""
    return np.linspace(0, rows - 1, min(rows, SAMPLE_ROWS)).astype(int)


def record_steps(
    booster: Booster, boosting: Boosting, extras: Extras, notify: Notify
) -> Iterator[Step]:
    weights, rows = booster.weights, len(booster.data)
    sample = sample_rows(rows)
    recorder = WorkingRecorder(booster.search, weights) if extras.explained_rounds else None
    for found in booster:
        exact_errors = None
        if exact := weights.fractions:
            exact_errors = exact.last_error, exact.share(weights.scores.misjudged())
        assert isinstance(found.learner, Stump)
        yield Step(
            found.number,
            found.learner,
            found.error,
            found.alpha,
            z=found.z,
            train_error=found.train_error,
            exact_errors=exact_errors,
            weights=current_weights(weights) if boosting.show_weights else None,
            working=recorder.close(found) if recorder else None,
            sample_weights=weights.values[sample].sum(axis=1) / weights.total * rows
            if extras.pictures
            else None,
        )
        if booster.stop:
            return
        if exact and not exact.is_readable:
            notify(f"Fractions pass {MAX_DIGITS} digits in round {found.number}. Decimals follow.")
            weights.fractions = None
        explains_next = found.number < extras.explained_rounds
        recorder = WorkingRecorder(booster.search, weights) if explains_next else None
