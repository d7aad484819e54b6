"""`gdcli.descend`."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, overload

from gdcli.api.presentation import check_presentation, steps_to_explain
from gdcli.checks import refusal, split_keywords
from gdcli.data.options import ReadOptions, TableSource
from gdcli.descent.experiment import Experiment, Results
from gdcli.descent.options import Arithmetic, DescentOptions
from gdcli.descent.problem import read_formula
from gdcli.descent.run import Trace
from gdcli.descent.settings import DEFAULT_TOLERANCE
from gdcli.descent.start import GivenStarts, merged
from gdcli.descent.verdict import Verdict
from gdcli.descent.verdict.diagnosis import Diagnosis
from gdcli.errors import Notify, UsageError, warn
from gdcli.expression.parser import asks_to_maximize
from gdcli.fitting.equation import (
    Equation,
    needs_an_equation,
    quality_of,
    standardized,
)
from gdcli.fitting.losses import LOSSES
from gdcli.views.descend.records import DescentRecords
from gdcli.views.descend.report import report_blocks, result_lines
from gdcli.views.descend.verdicts import verdict_message
from gdcli.views.formats import DEFAULT_PRECISION, Format, Style
from gdcli.views.output import report_lines
from gdcli.views.records import as_dict

if TYPE_CHECKING:
    import pyarrow as pa

    from gdcli.api.fit import Fit
    from gdcli.data.options import TableSource


def descend(
    expression: str,
    *,
    x0: GivenStarts = (),
    lr: float | str | Iterable[float | str] = "auto",
    epochs: int | None = None,
    tol: float = DEFAULT_TOLERANCE,
    optimizer: str | Iterable[str] = (),
    beta: float | None = None,
    beta2: float | None = None,
    eps: float | None = None,
    armijo: float | None = None,
    shrink: float | None = None,
    batch: int | None = None,
    shuffle: bool = True,
    seed: int = 0,
    maximize: bool = False,
    dtype: Arithmetic = "float64",
    data: TableSource | None = None,
    loss: Literal["squared", "log"] | None = None,
    standardize: bool = False,
    fractions: bool = False,
    explain: bool = False,
    explain_steps: int | None = None,
    precision: int = DEFAULT_PRECISION,
    **reading: Any,
) -> "Descent":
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
    check_presentation(explain_steps, precision)
    options = DescentOptions(
        x0=x0,
        lr=lr,
        epochs=epochs,
        tol=tol,
        optimizer=optimizer,
        beta=beta,
        beta2=beta2,
        eps=eps,
        armijo=armijo,
        shrink=shrink,
        batch=batch,
        shuffle=shuffle,
        seed=seed,
        maximize=maximize,
        dtype=dtype,
        loss=loss,
        standardize=standardize,
        fractions=fractions,
    )
    (read_options,) = split_keywords(reading, ReadOptions)
    experiment = set_up(expression, data, options, read_options, warn)
    experiment.record(steps_to_explain(explain, explain_steps), any_width=True)
    return Descent(experiment.results(), precision)


def set_up(
    expression: str,
    data: TableSource | None,
    options: DescentOptions,
    reading: ReadOptions,
    notify: Notify,
) -> Experiment:
    """Read the expression and its table. No epoch is run yet."""
    if (goal := asks_to_maximize(expression)) is False and options.maximize:
        raise UsageError("The expression says to minimize, but --maximize is given.", "Keep one.")
    options = replace(options, maximize=True) if goal else options
    options.settings(has_data=data is not None)  # so that a bad option is refused before the wait
    start = merged(options.starts().values())
    if options.loss not in (None, *LOSSES):
        raise refusal("--loss", " or ".join(LOSSES), options.loss)
    loss = LOSSES.get(options.loss or "")
    if data is None:
        if loss:
            raise needs_an_equation()
        return Experiment(read_formula(expression, start), options, notify)
    from gdcli.data.opening import open_table
    from gdcli.fitting.binding import bind_formula
    from gdcli.fitting.starts import StartFinder

    formula = bind_formula(expression, start, loss, open_table(data, reading, notify), notify)
    formula = standardized(formula) if options.standardize else formula
    finder = StartFinder(formula, options.seed) if isinstance(formula, Equation) else None
    return Experiment(formula, options, notify, finder)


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


@dataclass(frozen=True, repr=False)
class Descent:
    """A finished descent. Where several runs were compared, its figures are the best one's."""

    _results: Results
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
    def has_answer(self) -> bool:
        """Whether the command would exit with 0."""
        return self._outcome.has_answer

    @property
    def epochs(self) -> Epochs:
        results = self._results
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
    def accuracy(self) -> float | None:
        """Under the log loss, the share of rows that are classified right."""
        return fit.accuracy if (fit := quality_of(self._outcome)) else None

    @property
    def undetermined(self) -> tuple[str, ...]:
        """The parameters that the data cannot tell apart."""
        return fit.undetermined if (fit := quality_of(self._outcome)) else ()

    @property
    def fit(self) -> "Fit":
        """The fitted equation, as `gdcli.load` gives it. A run without an answer has none."""
        from gdcli.api.fit import Fit

        return Fit.of(self._outcome)

    def save(self, path: str | os.PathLike[str]) -> None:
        self.fit.save(path)

    def predict(self, table: "TableSource", **options: Any) -> "pa.Table":
        return self.fit.predict(table, **options)

    @property
    def runs(self) -> dict[str, "Descent"]:
        """Each compared run, by its label."""
        results = self._results
        return {label: replace(self, _results=results.only(label)) for label in results.outcomes}

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        results = self._results
        epochs = {
            label: map(trace.epoch, range(len(trace))) for label, trace in results.traces.items()
        }
        return as_dict(DescentRecords(results.problem, epochs, lambda: results))

    def __str__(self) -> str:
        """The report, as the command prints it."""
        blocks = report_blocks(self._results, self._precision)
        return "\n".join(report_lines(blocks, Style(Format.TABLE, self._precision)))

    def __repr__(self) -> str:
        return "\n".join(result_lines(self._results, self._precision))

    def _repr_html_(self) -> str:
        from gdcli.views.charts.descend import descent_animation
        from gdcli.views.notebook import notebook_page

        blocks = report_blocks(self._results, self._precision)
        return notebook_page(blocks, descent_animation(self._results), self._precision)

    @property
    def _outcome(self) -> Diagnosis:
        return self._results.outcomes[self._results.best]

    def _by_name(self, values: Sequence[float]) -> dict[str, float]:
        return dict(zip(self._results.problem.formula.variables, values, strict=True))
