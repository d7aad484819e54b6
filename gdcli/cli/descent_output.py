"""Run each setting of a descent, and send its epochs to the format that was asked for."""

from collections import deque
from collections.abc import Iterator, Mapping

from gdcli.cli.options.shared import Plots
from gdcli.cli.pipes import stream_lines
from gdcli.descent.diagnosis.outcome import Outcome, conclude
from gdcli.descent.gradient_descent import Epoch
from gdcli.descent.problem.definition import Problem
from gdcli.descent.run import Run, Settings
from gdcli.descent.trace import Trace
from gdcli.views.descend import records, report
from gdcli.views.document import Block, Heading
from gdcli.views.formats import Format, Style
from gdcli.views.messages import Progress, say
from gdcli.views.output import write_report
from gdcli.views.records import record_lines


class DescentOutput:
    def __init__(
        self,
        problem: Problem,
        runs: Mapping[str, Settings],
        style: Style,
        plots: Plots,
        explained: int,
    ) -> None:
        self._problem, self._runs, self._style, self._plots = problem, runs, style, plots
        self._variables = problem.formula.variables
        self._explained = explained
        self._traces = {label: Trace(len(self._variables), explained) for label in runs}
        self._outcomes: dict[str, Outcome] = {}
        self._progress = Progress(style.allows_progress)

    def write(self) -> list[Outcome]:
        style, plots = self._style, self._plots
        with self._progress:
            if style.is_report:
                deque((epoch for label in self._runs for epoch in self._epochs(label)), maxlen=0)
            else:
                epochs = {label: self._epochs(label) for label in self._runs}
                found = records.DescentRecords(self._problem, epochs, self._outcomes)
                stream_lines(record_lines(found, style), must_finish=plots.save_plot is not None)
            animation = None
            if plots:
                from gdcli.views.charts.descend.pictures import descent_animation

                self._progress.begin("Drawing")
                animation = descent_animation(self._outcomes, self._traces)
                plots.save(animation)
        if style.is_report:
            write_report(self._blocks(), style)
        elif style.format is not Format.JSON:
            for label, outcome in self._outcomes.items():
                say(f"{label}{': ' * bool(label)}{report.result_line(outcome, style.precision)}")
        if animation:
            plots.show(animation, style)
        return list(self._outcomes.values())

    def _epochs(self, label: str) -> Iterator[Epoch]:
        """Machine formats keep nothing, so that any number of epochs fits in memory."""
        run = Run(self._problem, self._runs[label])
        epochs = self._progress.track(run, "Descending", run.settings.most_epochs)
        if self._style.is_report or self._plots:
            for epoch in epochs:
                self._traces[label].add(epoch)
                yield epoch
        else:
            yield from epochs
        self._outcomes[label] = conclude(run)

    def _blocks(self) -> Iterator[Block]:
        precision, compared = self._style.precision, len(self._runs) > 1
        yield report.problem_facts(self._problem, None if compared else self._runs[""], precision)
        if self._explained:
            from gdcli.views.descend.algebra import algebra_blocks
            from gdcli.views.descend.working import working_blocks

            yield from algebra_blocks(self._problem, precision)
            for label, outcome in self._outcomes.items():
                yield from [Heading(f"Run {label}")] * compared
                yield from working_blocks(outcome, self._traces[label], precision)
            yield Heading("All runs" if compared else "All epochs")
        if compared:
            yield from report.comparison_blocks(self._outcomes, precision)
        else:
            yield from report.epoch_blocks(self._outcomes[""], self._traces[""])
            yield from report.result_blocks(self._outcomes[""], precision)
