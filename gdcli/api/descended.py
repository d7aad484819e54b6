"""What `gdcli.descend` returns: one descent, or one fit for each group."""

import os
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, overload

from gdcli.api.presentation import Finished
from gdcli.data.options import TableSource
from gdcli.descent.run import Trace
from gdcli.descent.verdict import Verdict
from gdcli.descent.verdict.diagnosis import Diagnosis
from gdcli.errors import UsageError
from gdcli.fitting.judgement import quality_of, remarks_of
from gdcli.views.descend.records import constraint_records, descent_records
from gdcli.views.descend.report import report_blocks, result_lines
from gdcli.views.descend.verdicts import verdict_message
from gdcli.views.document import Block
from gdcli.views.records import Record, Records

if TYPE_CHECKING:
    import pyarrow as pa

    from gdcli.api.saved import Fit
    from gdcli.fitting.groups import Groups
    from gdcli.views.charts.picture import Animation


class NamedEpoch(NamedTuple):
    """One epoch, with the keys that it has in JSON."""

    epoch: int
    point: dict[str, float]  # before the step
    value: float
    gradient: dict[str, float]
    next: dict[str, float]
    error: float  # the step's length
    rate: float


@dataclass(frozen=True, repr=False)
class Epochs(Sequence[NamedEpoch]):
    """Each is made when it is asked for, so a million of them take little room."""

    _trace: Trace
    _variables: Sequence[str]

    def __len__(self) -> int:
        return len(self._trace)

    @overload
    def __getitem__(self, index: int) -> NamedEpoch: ...
    @overload
    def __getitem__(self, index: slice) -> list[NamedEpoch]: ...
    def __getitem__(self, index: int | slice) -> NamedEpoch | list[NamedEpoch]:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self[place] for place in chosen]
        epoch = self._trace.epoch(chosen)
        point, gradient, following = (
            dict(zip(self._variables, vector, strict=True))
            for vector in (epoch.point, epoch.gradient, epoch.next)
        )
        return NamedEpoch(
            epoch.number, point, epoch.value, gradient, following, epoch.error, epoch.move.rate
        )

    def __repr__(self) -> str:
        return f"<{len(self):,} epochs>"


class _Descended(Finished):
    """What one descent and the descents of several groups have in common."""

    @property
    @abstractmethod
    def fit(self) -> "Fit":
        """The fitted equation, as `gdcli.load` gives it. A run without an answer has none."""

    def save(self, path: str | os.PathLike[str]) -> None:
        self.fit.save(path)

    def predict(self, table: TableSource, **options: Any) -> "pa.Table":
        return self.fit.predict(table, **options)


@dataclass(frozen=True, repr=False)
class Descent(_Descended):
    """A finished descent. Where several runs were compared, its figures are the best one's."""

    _diagnosis: Diagnosis

    @property
    def point(self) -> dict[str, float] | None:
        """Where the run ended. None if the function has no value even at the start."""
        point = self._diagnosis.point
        return None if point is None else self._by_name(point)

    @property
    def value(self) -> float:
        return self._diagnosis.value

    @property
    def verdict(self) -> Verdict:
        """Equal to its word, such as "minimum" or "diverged"."""
        return self._diagnosis.verdict

    @property
    def message(self) -> str:
        return verdict_message(self._diagnosis, self.style.precision)

    @property
    def is_global(self) -> bool | None:
        """True if the minimum is proved the lowest, False if a lower point is known, or None."""
        return self._diagnosis.standing.is_global

    @property
    def lower_bound(self) -> float | None:
        """Proved: no value is below it."""
        return None if self._diagnosis.run.problem.maximize else self._diagnosis.standing.bound

    @property
    def upper_bound(self) -> float | None:
        """The same under `maximize`."""
        return self._diagnosis.standing.bound if self._diagnosis.run.problem.maximize else None

    @property
    def has_answer(self) -> bool:
        return self._diagnosis.has_answer

    has_any_answer = has_answer

    @property
    def constraints(self) -> list[Record]:
        """For each of `subject_to`: its `text`, whether it `is_active`, and its `multiplier`."""
        return constraint_records(self._diagnosis)

    @property
    def epochs(self) -> Epochs:
        return Epochs(self._diagnosis.trace, self._diagnosis.run.problem.formula.variables)

    @property
    def standard_errors(self) -> dict[str, float] | None:
        """Of a fitted equation. NaN for a parameter that the data cannot pin down."""
        return self._by_name(fit.standard_errors) if (fit := quality_of(self._diagnosis)) else None

    @property
    def rmse(self) -> float | None:
        return fit.rmse if (fit := quality_of(self._diagnosis)) else None

    @property
    def r_squared(self) -> float | None:
        return fit.r_squared if (fit := quality_of(self._diagnosis)) else None

    @property
    def intervals(self) -> dict[str, tuple[float, float] | None] | None:
        """At 95%. None for a parameter that has no standard error."""
        fit, point = quality_of(self._diagnosis), self._diagnosis.point
        return fit.intervals(point) if fit and point else None

    @property
    def residual_sum(self) -> float | None:
        return fit.residual_sum if (fit := quality_of(self._diagnosis)) else None

    @property
    def chi_squared(self) -> float | None:
        fit = quality_of(self._diagnosis)
        return fit.residual_sum if fit and fit.has_known_errors else None

    @property
    def degrees_of_freedom(self) -> int | None:
        return fit.spare_rows if (fit := quality_of(self._diagnosis)) else None

    @property
    def aic(self) -> float | None:
        return fit.aic if (fit := quality_of(self._diagnosis)) else None

    @property
    def outliers(self) -> tuple[int, ...]:
        """The lines of the rows that are far off. In a table in memory they count from 1."""
        return remarks_of(self._diagnosis).outliers

    @property
    def accuracy(self) -> float | None:
        """Under the log loss, the share of rows that are classified right."""
        return fit.accuracy if (fit := quality_of(self._diagnosis)) else None

    @property
    def undetermined(self) -> tuple[str, ...]:
        """The parameters that the data cannot tell apart."""
        return fit.undetermined if (fit := quality_of(self._diagnosis)) else ()

    @property
    def fit(self) -> "Fit":
        return _fit_of({"": self._diagnosis})

    @property
    def runs(self) -> dict[str, "Descent"]:
        """Each compared run, by its label."""
        runs = self._diagnosis.runs.items()
        return {label: Descent(replace(run, label=""), style=self.style) for label, run in runs}

    def records(self) -> Records:
        best = self._diagnosis
        epochs = {label: run.trace.epochs() for label, run in best.runs.items()}
        return descent_records(best.run.problem, epochs, lambda: best)

    def blocks(self) -> Iterator[Block]:
        return report_blocks(self._diagnosis, self.style.precision)

    def result_lines(self) -> Iterator[str]:
        return result_lines(self._diagnosis, self.style.precision)

    def animation(self) -> "Animation":
        from gdcli.views.charts.descend import descent_animation

        return descent_animation(self._diagnosis)

    def _by_name(self, values: Sequence[float]) -> dict[str, float]:
        return dict(zip(self._diagnosis.run.problem.formula.variables, values, strict=True))


@dataclass(frozen=True, repr=False)
class GroupedDescent(_Descended):
    """What `by` gives: a descent for each group."""

    _groups: "Groups"

    @property
    def groups(self) -> dict[str, Descent]:
        """By label, in order. A group that is too small has the verdict "too_few_rows"."""
        return {label: Descent(x, style=self.style) for label, x in self._groups.diagnoses.items()}

    @property
    def has_answer(self) -> bool:
        """Whether every group has one, so that the command would exit with 0."""
        return self._groups.has_answer

    @property
    def has_any_answer(self) -> bool:
        return any(diagnosis.has_answer for diagnosis in self._groups.diagnoses.values())

    @property
    def fit(self) -> "Fit":
        return _fit_of(self._groups.diagnoses, self._groups.column)

    def records(self) -> Records:
        from gdcli.views.descend.fits import group_records

        return group_records(self._groups)

    def blocks(self) -> Iterator[Block]:
        from gdcli.views.descend.fits import group_blocks

        return group_blocks(self._groups, self.style.precision)

    def result_lines(self) -> Iterator[str]:
        from gdcli.views.descend.fits import group_result_lines

        return group_result_lines(self._groups, self.style.precision)

    def animation(self) -> "Animation":
        from gdcli.views.charts.equation import group_animation

        return group_animation(self._groups)


def _fit_of(diagnoses: Mapping[str, Diagnosis], by: str | None = None) -> "Fit":
    """Of the groups that have an answer."""
    from gdcli.api.saved import Fit
    from gdcli.fitting.fit import Fits, FittedEquation, check_can_be_saved

    first = next(iter(diagnoses.values()))
    check_can_be_saved(first.run.problem.formula)
    equations = {label: FittedEquation.of(x) for label, x in diagnoses.items() if x.has_answer}
    if not equations:
        message = f"The run has no answer to use: its verdict is {first.verdict}."
        raise UsageError(message, "Its message says what to try.")
    return Fit(Fits(equations, by))
