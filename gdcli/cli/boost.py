"""`gdcli boost`."""

import sys
from pathlib import Path

import click

from gdcli.api.boost import start_training
from gdcli.api.boost_files import SavedFiles
from gdcli.boosting.options import Boosting, Extras, Listener, Testing
from gdcli.boosting.preparation.roles import Roles
from gdcli.cli.command import Command
from gdcli.cli.options.plots import Drawn, Plots, plot_options
from gdcli.cli.options.shared import (
    FILE,
    OUTPUT,
    Explaining,
    explain_options,
    reader_options,
    style_options,
)
from gdcli.cli.options.training import boosting_options, role_options, testing_options
from gdcli.cli.pipes import given_or_piped, stream_lines
from gdcli.data.options import ReadOptions
from gdcli.errors import NO_ANSWER
from gdcli.views.boost.records import TrainingRecords
from gdcli.views.boost.report import result_line, training_blocks
from gdcli.views.formats import Format, Style
from gdcli.views.messages import Progress, notify, say
from gdcli.views.output import write_report
from gdcli.views.records import record_lines

EXAMPLES = """\b
Examples:
  gdcli boost samples/data.csv --thresholds 1:1:9 --explain --fractions
  gdcli boost samples/penguins.csv --target species --cv 5
  gdcli boost samples/penguins.csv --target sex --holdout 0.25 --save model.json
  gdcli boost samples/points.csv --rounds 3 --explain
  cat samples/data.csv | gdcli boost - --format csv
"""


@click.command(
    cls=Command, short_help="Train AdaBoost on a table, or boost a number.", epilog=EXAMPLES
)
@click.argument("file", type=FILE, required=False)
@role_options
@boosting_options
@testing_options
@click.option("--save", type=OUTPUT, metavar="FILE", help="Write the model, as JSON.")
@click.option(
    "--save-predictions",
    type=OUTPUT,
    metavar="FILE",
    help="Write the unseen rows and their predictions, as CSV.",
)
@explain_options
@plot_options
@style_options()
@reader_options
def boost(
    file: str | None,
    roles: Roles,
    boosting: Boosting,
    testing: Testing,
    save: Path | None,
    save_predictions: Path | None,
    explaining: Explaining,
    plots: Plots,
    style: Style,
    reading: ReadOptions,
) -> None:
    """Train AdaBoost on the table in FILE, or gradient boosting if its target is a number.

    FILE is CSV in any usual dialect, .gz, a workbook, ARFF or Parquet. With - it is read from
    standard input.
    """
    file = given_or_piped(file)
    files = SavedFiles(save, save_predictions, plots.save_plot)
    files.check(file, testing)
    draws, drawn = plots.are_wanted(style), Drawn()
    extras = Extras(
        explaining.steps(style),
        pictures=draws,
        predictions=bool(save_predictions),
        probabilities=bool(save),
    )
    with Progress(style.allows_progress) as progress:
        listener = Listener(notify, progress.begin, progress.advance)
        training, unseen_file = start_training(
            file, reading, roles, boosting, testing, extras, listener
        )
        if draws:
            from gdcli.views.charts.boost import pictures

            is_tested = bool(testing.test or testing.holdout or testing.cv)
            plots.check_panels(pictures.possible_panels(training.table.schema, is_tested))
        if not style.is_report:
            lines = record_lines(TrainingRecords(training), style)
            stream_lines(lines, must_finish=any(files))
        result = training.finish()
        files.write(result, unseen_file)
        if draws and result.rounds:
            progress.begin("Drawing")
            drawn = plots.draw(pictures.training_animation(result), style)
    if style.is_report:
        write_report(drawn.illustrate(training_blocks(result, style.precision)), style)
    elif style.format is not Format.JSON:
        say(result_line(result, style.precision))
    drawn.show(style)
    if not result.rounds:
        sys.exit(NO_ANSWER)
