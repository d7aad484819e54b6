"""Each round as it is reported: the algorithm's own record, and whatever else was asked for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from fractions import Fraction
from typing import Any

from numpy.typing import NDArray

from gdcli.boosting.adaboost import Round
from gdcli.boosting.booster import ClassBooster, NumberBooster
from gdcli.boosting.gradient_boosting import RegressionRound
from gdcli.boosting.options import Boosting, Extras
from gdcli.boosting.weights import MAX_DIGITS
from gdcli.boosting.working import (
    ResidualRecorder,
    ResidualWorking,
    WeightRecorder,
    WeightWorking,
    current_weights,
)
from gdcli.data.columns import Amount, Floats, sample_rows
from gdcli.errors import Notify

# Gives the loss on the unseen rows after a round, if there are any.
Tester = Callable[[Round | RegressionRound], float | None]


@dataclass(frozen=True, eq=False)
class ClassStep(Round):
    test_error: float | None = None
    exact_errors: tuple[Fraction, Fraction] | None = None  # of the learner, and in training
    weights: NDArray[Any] | None = None  # [row, vote], after the round
    working: WeightWorking | None = None
    sample_weights: Floats | None = None  # of `sample_rows`, after the round; 1 is average

    @property
    def errors(self) -> tuple[Amount, Amount]:
        """Of the learner, and in training. They are fractions while those last."""
        return self.exact_errors or (self.error, self.train_error)

    @property
    def train_loss(self) -> float:
        return self.train_error

    @property
    def test_loss(self) -> float | None:
        return self.test_error


@dataclass(frozen=True, eq=False)
class NumberStep(RegressionRound):
    test_rmse: float | None = None
    working: ResidualWorking | None = None

    @property
    def train_loss(self) -> float:
        return self.train_rmse

    @property
    def test_loss(self) -> float | None:
        return self.test_rmse


Step = ClassStep | NumberStep


def class_steps(
    booster: ClassBooster, test: Tester, boosting: Boosting, extras: Extras, notify: Notify
) -> Iterator[ClassStep]:
    weights, rows = booster.weights, len(booster.data)
    sample = sample_rows(rows)
    recorder = WeightRecorder(booster) if extras.explained_rounds else None
    for found in booster:
        exact_errors = sample_weights = None
        if exact := weights.fractions:
            exact_errors = exact.last_error, exact.share(weights.scores.misjudged())
        if extras.pictures:
            sample_weights = weights.values[sample].sum(axis=1) / weights.total * rows
        yield ClassStep(
            **_fields_of(found),
            test_error=test(found),
            exact_errors=exact_errors,
            weights=current_weights(weights) if boosting.show_weights else None,
            working=recorder.close(found) if recorder else None,
            sample_weights=sample_weights,
        )
        if booster.stop:
            return
        if exact and not exact.is_readable:
            notify(f"Fractions pass {MAX_DIGITS} digits in round {found.number}. Decimals follow.")
            weights.fractions = None
        recorder = WeightRecorder(booster) if found.number < extras.explained_rounds else None


def number_steps(booster: NumberBooster, test: Tester, extras: Extras) -> Iterator[NumberStep]:
    recorder = ResidualRecorder(booster) if extras.explained_rounds else None
    for found in booster:
        is_explained = found.number <= extras.explained_rounds
        working = recorder.record(found) if recorder and is_explained else None
        yield NumberStep(**_fields_of(found), test_rmse=test(found), working=working)


def _fields_of(found: Round | RegressionRound) -> dict[str, Any]:
    return {field.name: getattr(found, field.name) for field in fields(found)}
