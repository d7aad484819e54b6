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
from gdcli.views.messages import Progress, say
from gdcli.views.output import Record, Style, json_document, write_report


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
                stream_lines(self._lines(), must_finish=plots.save_plot is not None)
            film = None
            if plots:
                from gdcli.views.charts.descend.pictures import descent_film

                self._progress.begin("Drawing")
                film = descent_film(self._outcomes, self._traces)
                plots.save(film)
        if style.is_report:
            write_report(self._blocks(), style)
        elif style.format != "json":
            for label, outcome in self._outcomes.items():
                say(f"{label}{': ' * bool(label)}{report.result_line(outcome, style.precision)}")
        if film:
            plots.show(film, style)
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

    def _lines(self) -> Iterator[str]:
        form, variables = self._style.format, self._variables
        if form == "text":
            for label in self._runs:
                yield from records.text_lines(
                    self._epochs(label), variables, self._style.precision, label
                )
        elif form == "csv":
            yield records.csv_header(variables, compared=len(self._runs) > 1)
            for label in self._runs:
                yield from records.csv_lines(self._epochs(label), label)
        else:
            lines = (
                line
                for k in self._runs
                for line in records.json_lines(self._epochs(k), variables, k)
            )
            head = records.problem_record(self._problem) if form == "json" else None
            yield from json_document(head, "epochs", lines, self._results) if head else lines

    def _results(self) -> Record:
        return records.results_record(self._outcomes)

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
