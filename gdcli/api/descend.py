"""`gdcli.descend`, and the job that it and the command both drive."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from gdcli.api.descended import Descent, GroupedDescent
from gdcli.api.presentation import Job, StepDisplay
from gdcli.data.options import ReadOptions
from gdcli.descent.experiment import Experiment
from gdcli.descent.given import merged, split_constraints
from gdcli.descent.options import DescentOptions
from gdcli.descent.problem import Formula, read_formula
from gdcli.errors import UsageError
from gdcli.expression.parser import asks_to_maximize
from gdcli.fitting.options import FitOptions
from gdcli.options import refusal, split_keywords, takes_keywords
from gdcli.saving import check_outputs
from gdcli.views.descend.records import descent_records
from gdcli.views.output import Format
from gdcli.views.records import Records

if TYPE_CHECKING:
    from gdcli.fitting.binding import Grouping
    from gdcli.fitting.groups import GroupFitting

_BUNDLES = DescentOptions, FitOptions, StepDisplay, ReadOptions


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
    options, fitting, display, reading = split_keywords(keywords, *_BUNDLES)
    return DescendJob(expression, options, fitting, display=display, reading=reading).finish()


@dataclass
class DescendJob(Job):
    expression: str
    options: DescentOptions
    fitting: FitOptions

    @property
    def outputs(self) -> dict[str, Path | None]:
        return {"--save": self.fitting.save, "--save-plot": self.display.save_plot}

    def records(self) -> Records:
        if not isinstance(experiment := self._work, Experiment):
            return self._descent.records()
        epochs = {label: experiment.epochs(label) for label in experiment.runs}
        problem = next(iter(experiment.runs.values())).problem
        return descent_records(problem, epochs, experiment.result)

    def finish(self) -> "Descent | GroupedDescent":
        descent, path = self._descent, self.fitting.save
        if path and descent.has_any_answer:
            descent.save(path)
        elif path:
            self.listener.notify(f"{path} was not written, because the run has no answer.")
        self.drawn = self.display.draw(descent, self.listener)
        return descent

    @cached_property
    def _descent(self) -> "Descent | GroupedDescent":
        if isinstance(self._work, Experiment):
            return Descent(self._work.result(), style=self.display)
        return GroupedDescent(self._work.results(self.listener), style=self.display)

    @cached_property
    def _work(self) -> "Experiment | GroupFitting":
        """Ready to run: the options are checked, and the table is read."""
        fitting, display, notify = self.fitting, self.display, self.listener.notify
        check_outputs(self.outputs, [fitting.data])
        if self.options.fractions and not display.is_report:
            notify("--fractions is left out: it needs a report, such as --format table.")
        expression, options = _without_instructions(self.expression, self.options)
        options.settings(has_data=fitting.data is not None)  # to refuse a bad one before the wait
        formula, grouping = self._formula(expression, options)
        if display.draws:
            from gdcli.views.charts.descend import possible_panels

            display.check_panels(possible_panels(formula, options.global_, bool(grouping)))
        is_algebra = display.format is Format.JSON and not formula.data  # for the critical points
        explained = (is_algebra and display.explain) or display.explained_steps(notify)
        if grouping:
            from gdcli.fitting.groups import GroupFitting

            return GroupFitting(formula, grouping, fitting.shared, options, explained)
        finder = None
        if formula.data:
            from gdcli.fitting.starts import StartFinder

            finder = StartFinder(formula, options.seed, options.maximize)
        is_recorded = display.is_report or display.draws  # records go out as they come
        return Experiment(
            formula, options, self.listener, finder, explained, is_recorded, any_width=self.is_kept
        )

    def _formula(self, text: str, options: DescentOptions) -> tuple[Formula, "Grouping | None"]:
        """What is to be descended, and the groups of its rows if it has any."""
        fitting, notify = self.fitting, self.listener.notify
        if fitting.data is None:
            formula, grouping = read_formula(text, merged(options.x0)), None
        else:
            from gdcli.data.table import open_table
            from gdcli.fitting.binding import bind_formula

            file = open_table(fitting.data, self.reading, notify)
            formula, grouping = bind_formula(text, merged(options.x0), fitting, file, notify)
        if fitting.save:
            from gdcli.fitting.fit import check_can_be_saved

            check_can_be_saved(formula)
        return formula.within(options.bounds, options.subject_to), grouping


def _without_instructions(expression: str, options: DescentOptions) -> tuple[str, DescentOptions]:
    """A typed "maximize" or "subject to" stands for its option."""
    if (climbs := asks_to_maximize(expression)) is False and options.maximize:
        raise UsageError("The expression says to minimize, but --maximize is given.", "Keep one.")
    function, constraints = split_constraints(expression)
    return function, replace(
        options, maximize=climbs or options.maximize, subject_to=(*constraints, *options.subject_to)
    )
