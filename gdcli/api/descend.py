"""`gdcli.descend`, and the job that it and the command both drive."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple, overload

from gdcli.api.presentation import Drawn, Explaining, Plots, notebook_page
from gdcli.data.options import ReadOptions, TableSource
from gdcli.descent.constraints import split_constraints
from gdcli.descent.experiment import Experiment, Results
from gdcli.descent.options import DescentOptions
from gdcli.descent.problem import Formula, read_formula
from gdcli.descent.run import Trace
from gdcli.descent.start import merged
from gdcli.descent.verdict import Verdict
from gdcli.descent.verdict.diagnosis import Diagnosis
from gdcli.errors import Listener, Notify, UsageError
from gdcli.expression.parser import asks_to_maximize
from gdcli.fitting.equation import quality_of, remarks_of
from gdcli.fitting.options import FitOptions
from gdcli.options import refusal, split_keywords, takes_keywords
from gdcli.saving import check_outputs
from gdcli.views.descend.constraints import constraint_records
from gdcli.views.descend.records import DescentRecords
from gdcli.views.descend.report import report_blocks, result_lines
from gdcli.views.descend.verdicts import verdict_message
from gdcli.views.formats import Format, Style
from gdcli.views.output import report_lines
from gdcli.views.records import Record, Records, as_dict

if TYPE_CHECKING:
    import pyarrow as pa

    from gdcli.api.fit import Fit
    from gdcli.fitting.fit import Grouping
    from gdcli.fitting.groups import Groups
    from gdcli.views.charts.picture import Animation
    from gdcli.views.document import Block

_BUNDLES = DescentOptions, FitOptions, Explaining, Plots, Style, ReadOptions


@overload
def descend(expression: str, *, by: None = None, **keywords: Any) -> "Descent": ...
@overload
def descend(expression: str, *, by: str | int, **keywords: Any) -> "GroupedDescent": ...
@takes_keywords(*_BUNDLES)
def descend(expression: str, **keywords: Any) -> "Descent | GroupedDescent":
    """Run gradient descent on an expression, or fit it to the table `data`.

    A table is a path, a mapping of columns, or anything that exports an Arrow stream.
    Keywords are the options of `gdcli descend`. `x0` is a number, a list with a number for each
    variable, a mapping by name, or text as on the command line. A list of such starts, of rates
    or of optimizers compares them. A run that fails is no error: see `verdict` and `has_answer`.

    >>> descend("x^2+x-6", x0=1, lr=0.15).epochs[0].next
    {'x': 0.55}
    """
    if not isinstance(expression, str):
        raise refusal("descend", "an expression as text, such as 'x^2+x-6'", expression)
    options, fitting, explaining, plots, style, reading = split_keywords(keywords, *_BUNDLES)
    return DescendJob(
        expression, options, fitting, explaining, plots, style, reading, Listener(), is_kept=True
    ).finish()


class DescendJob:
    """Making one checks the options and reads the table. `records` then gives the epochs."""

    _experiment: Experiment | None = None  # groups have one each
    _result: Callable[[], "Descent | GroupedDescent"]

    def __init__(
        self,
        expression: str,
        options: DescentOptions,
        fitting: FitOptions,
        explaining: Explaining,
        plots: Plots,
        style: Style,
        reading: ReadOptions,
        listener: Listener,
        is_kept: bool = False,
    ) -> None:
        """A result that `is_kept` may later be asked for any epoch, or for its pictures."""
        self._save, self._plots, self._style, self._listener = fitting.save, plots, style, listener
        outputs = {"--save": fitting.save, "--save-plot": plots.save_plot}
        is_file = isinstance(fitting.data, str | os.PathLike)
        check_outputs(outputs, [str(fitting.data)] if is_file else [])
        self.writes_files, self._draws = any(outputs.values()), plots.are_wanted(style)
        self.drawn = Drawn()
        if options.fractions and not style.is_report:
            listener.notify("--fractions is left out: it needs a report, such as --format table.")

        expression, options = _without_instructions(expression, options)
        options.settings(has_data=fitting.data is not None)  # to refuse a bad one before the wait
        formula, grouping = _formula(expression, options, fitting, reading, listener.notify)
        if self._draws:
            from gdcli.views.charts.descend import possible_panels
            from gdcli.views.charts.equation import group_panels

            known = group_panels(formula) if grouping else possible_panels(formula, options.global_)
            plots.check_panels(known)
        is_algebra = style.format is Format.JSON and not formula.data  # for the critical points
        explained = (is_algebra and explaining.explain) or explaining.steps(style, listener.notify)
        if grouping:
            from gdcli.fitting.groups import GroupFitting

            groups = GroupFitting(formula, grouping, fitting.shared, options, explained)
            self._result = cache(lambda: GroupedDescent(groups.results(listener), style.precision))
            return
        finder = None
        if formula.data:
            from gdcli.fitting.starts import StartFinder

            finder = StartFinder(formula, options.seed, options.maximize)
        self._experiment = experiment = Experiment(formula, options, listener, finder)
        self._result = lambda: Descent(experiment.results(), style.precision)
        experiment.explained = explained
        if style.is_report or self._draws:  # records go out as they come, and need nothing kept
            experiment.record(explained, any_width=is_kept)

    def records(self) -> Records:
        if not (experiment := self._experiment):
            return self._result().records()
        epochs = {label: experiment.epochs(label) for label in experiment.runs}
        problem = next(iter(experiment.runs.values())).problem
        return DescentRecords(problem, epochs, experiment.results)

    def finish(self) -> "Descent | GroupedDescent":
        """Run the epochs that are left, write the files and draw."""
        descent = self._result()
        if self._save and descent.has_any_answer:
            descent.save(self._save)
        elif self._save:
            self._listener.notify(f"{self._save} was not written, because the run has no answer.")
        if self._draws:
            self._listener.begin("Drawing")
            self.drawn = self._plots.draw(descent.animation(), self._style, self._listener.notify)
        return descent


def _without_instructions(expression: str, options: DescentOptions) -> tuple[str, DescentOptions]:
    """A typed "maximize" or "subject to" stands for its option."""
    if (climbs := asks_to_maximize(expression)) is False and options.maximize:
        raise UsageError("The expression says to minimize, but --maximize is given.", "Keep one.")
    function, constraints = split_constraints(expression)
    return function, replace(
        options, maximize=climbs or options.maximize, subject_to=(*constraints, *options.subject_to)
    )


def _formula(
    text: str, options: DescentOptions, fitting: FitOptions, reading: ReadOptions, notify: Notify
) -> tuple[Formula, "Grouping | None"]:
    """What is to be descended, and the groups of its rows if it has any."""
    if fitting.data is None:
        formula, grouping = read_formula(text, merged(options.x0)), None
    else:
        from gdcli.data.table import open_table
        from gdcli.fitting.binding import bind_formula

        file = open_table(fitting.data, reading, notify)
        formula, grouping = bind_formula(text, merged(options.x0), fitting, file, notify)
    if fitting.save:
        from gdcli.fitting.fit import check_can_be_saved

        check_can_be_saved(formula)
    return formula.within(options.bounds, options.subject_to), grouping


# What `gdcli.descend` returns.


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


class _Finished(ABC):
    """What one descent and the descents of several groups have in common."""

    _precision: int

    @property
    @abstractmethod
    def fit(self) -> "Fit":
        """The fitted equation, as `gdcli.load` gives it. A run without an answer has none."""

    @abstractmethod
    def blocks(self) -> Iterator["Block"]: ...

    @abstractmethod
    def result_lines(self) -> Iterator[str]: ...

    @abstractmethod
    def records(self) -> Records: ...

    @abstractmethod
    def animation(self) -> "Animation": ...

    def save(self, path: str | os.PathLike[str]) -> None:
        self.fit.save(path)

    def predict(self, table: TableSource, **options: Any) -> "pa.Table":
        return self.fit.predict(table, **options)

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        return as_dict(self.records())

    def __str__(self) -> str:
        """The report, as the command prints it."""
        return "\n".join(report_lines(self.blocks(), Style(precision=self._precision)))

    def __repr__(self) -> str:
        return "\n".join(self.result_lines())

    def _repr_html_(self) -> str:

        return notebook_page(self.blocks(), self.animation(), self._precision)


@dataclass(frozen=True, repr=False)
class Descent(_Finished):
    """A finished descent. Where several runs were compared, its figures are the best one's."""

    results: Results
    _precision: int

    @property
    def point(self) -> dict[str, float] | None:
        """Where the run ended. None if the function has no value even at the start."""
        point = self._outcome.point
        return None if point is None else self._by_name(point)

    @property
    def value(self) -> float:
        return self._outcome.value

    @property
    def verdict(self) -> Verdict:
        """Equal to its word, such as "minimum" or "diverged"."""
        return self._outcome.verdict

    @property
    def message(self) -> str:
        return verdict_message(self._outcome, self._precision)

    @property
    def is_global(self) -> bool | None:
        """True if the minimum is proved the lowest, False if a lower point is known, or None."""
        return self._outcome.standing.is_global

    @property
    def lower_bound(self) -> float | None:
        """Proved: no value is below it."""
        return None if self.results.problem.maximize else self._outcome.standing.bound

    @property
    def upper_bound(self) -> float | None:
        """The same under `maximize`."""
        return self._outcome.standing.bound if self.results.problem.maximize else None

    @property
    def has_answer(self) -> bool:
        """Whether the command would exit with 0."""
        return self._outcome.has_answer

    has_any_answer = has_answer

    @property
    def constraints(self) -> list[Record]:
        """For each of `subject_to`: its `text`, whether it `is_active`, and its `multiplier`."""
        return constraint_records(self._outcome)

    @property
    def epochs(self) -> Epochs:
        results = self.results
        return Epochs(results.traces[results.best], results.problem.formula.variables)

    @property
    def standard_errors(self) -> dict[str, float] | None:
        """Of a fitted equation. NaN for a parameter that the data cannot pin down."""
        return self._by_name(fit.standard_errors) if (fit := quality_of(self._outcome)) else None

    @property
    def rmse(self) -> float | None:
        return fit.rmse if (fit := quality_of(self._outcome)) else None

    @property
    def r_squared(self) -> float | None:
        return fit.r_squared if (fit := quality_of(self._outcome)) else None

    @property
    def intervals(self) -> dict[str, tuple[float, float] | None] | None:
        """At 95%. None for a parameter that has no standard error."""
        fit, point = quality_of(self._outcome), self._outcome.point
        return fit.intervals(point) if fit and point else None

    @property
    def residual_sum(self) -> float | None:
        return fit.residual_sum if (fit := quality_of(self._outcome)) else None

    @property
    def chi_squared(self) -> float | None:
        fit = quality_of(self._outcome)
        return fit.residual_sum if fit and fit.has_known_errors else None

    @property
    def degrees_of_freedom(self) -> int | None:
        return fit.spare_rows if (fit := quality_of(self._outcome)) else None

    @property
    def aic(self) -> float | None:
        return fit.aic if (fit := quality_of(self._outcome)) else None

    @property
    def outliers(self) -> tuple[int, ...]:
        """The lines of the rows that are far off. In a table in memory they count from 1."""
        return remarks_of(self._outcome).outliers

    @property
    def accuracy(self) -> float | None:
        """Under the log loss, the share of rows that are classified right."""
        return fit.accuracy if (fit := quality_of(self._outcome)) else None

    @property
    def undetermined(self) -> tuple[str, ...]:
        """The parameters that the data cannot tell apart."""
        return fit.undetermined if (fit := quality_of(self._outcome)) else ()

    @property
    def fit(self) -> "Fit":
        from gdcli.api.fit import Fit

        return Fit.of({"": self._outcome})

    @property
    def runs(self) -> dict[str, "Descent"]:
        """Each compared run, by its label."""
        results = self.results
        return {label: replace(self, results=results.only(label)) for label in results.outcomes}

    def records(self) -> Records:
        results = self.results
        epochs = {
            label: map(trace.epoch, range(len(trace))) for label, trace in results.traces.items()
        }
        return DescentRecords(results.problem, epochs, lambda: results)

    def blocks(self) -> Iterator["Block"]:
        return report_blocks(self.results, self._precision)

    def result_lines(self) -> Iterator[str]:
        return result_lines(self.results, self._precision)

    def animation(self) -> "Animation":
        from gdcli.views.charts.descend import descent_animation

        return descent_animation(self.results)

    @property
    def _outcome(self) -> Diagnosis:
        return self.results.outcomes[self.results.best]

    def _by_name(self, values: Sequence[float]) -> dict[str, float]:
        return dict(zip(self.results.problem.formula.variables, values, strict=True))


@dataclass(frozen=True, repr=False)
class GroupedDescent(_Finished):
    """What `by` gives: a descent for each group."""

    _groups: "Groups"
    _precision: int

    @property
    def groups(self) -> dict[str, Descent]:
        """By label, in order. A group that is too small has the verdict "too_few_rows"."""
        return {label: Descent(x, self._precision) for label, x in self._groups.results.items()}

    @property
    def has_answer(self) -> bool:
        """Whether every group has one, so that the command would exit with 0."""
        return self._groups.has_answer

    @property
    def has_any_answer(self) -> bool:
        return any(results.has_answer for results in self._groups.results.values())

    @property
    def fit(self) -> "Fit":
        from gdcli.api.fit import Fit

        return Fit.of(self._groups.outcomes, self._groups.column)

    def records(self) -> Records:
        from gdcli.views.descend.fits import GroupRecords

        return GroupRecords(self._groups)

    def blocks(self) -> Iterator["Block"]:
        from gdcli.views.descend.fits import group_blocks

        return group_blocks(self._groups, self._precision)

    def result_lines(self) -> Iterator[str]:
        from gdcli.views.descend.fits import group_result_lines

        return group_result_lines(self._groups, self._precision)

    def animation(self) -> "Animation":
        from gdcli.views.charts.equation import group_animation

        return group_animation(self._groups)
