"""`gdcli.descend`, and the job that it and the command both drive."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any, overload

from gdcli.api.descended import Descent, GroupedDescent
from gdcli.api.presentation import Drawn, Explaining, Plots
from gdcli.data.options import ReadOptions
from gdcli.descent.experiment import Experiment
from gdcli.descent.given import merged, split_constraints
from gdcli.descent.options import DescentOptions
from gdcli.descent.problem import Formula, read_formula
from gdcli.errors import Listener, Notify, UsageError
from gdcli.expression.parser import asks_to_maximize
from gdcli.fitting.options import FitOptions
from gdcli.options import refusal, split_keywords, takes_keywords
from gdcli.saving import check_outputs
from gdcli.views.descend.records import descent_records
from gdcli.views.output import Format, Style
from gdcli.views.records import Records

if TYPE_CHECKING:
    from gdcli.fitting.binding import Grouping

_BUNDLES = DescentOptions, FitOptions, Explaining, Plots, Style, ReadOptions


@overload
def descend(expression: str, *, by: None = None, **keywords: Any) -> Descent: ...
@overload
def descend(expression: str, *, by: str | int, **keywords: Any) -> GroupedDescent: ...
@takes_keywords(*_BUNDLES)
def descend(expression: str, **keywords: Any) -> Descent | GroupedDescent:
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
    _result: Callable[[], Descent | GroupedDescent]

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
        is_recorded = style.is_report or self._draws  # records go out as they come
        self._experiment = experiment = Experiment(
            formula, options, listener, finder, explained, is_recorded, any_width=is_kept
        )
        self._result = lambda: Descent(experiment.result(), style.precision)

    def records(self) -> Records:
        if not (experiment := self._experiment):
            return self._result().records()
        epochs = {label: experiment.epochs(label) for label in experiment.runs}
        problem = next(iter(experiment.runs.values())).problem
        return descent_records(problem, epochs, experiment.result)

    def finish(self) -> Descent | GroupedDescent:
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
