"""`gdcli boost`."""

import sys
from dataclasses import replace
from pathlib import Path

import click

from gdcli.api.boost import SavedFiles, start_training
from gdcli.boosting.booster import DEFAULT_ROUNDS
from gdcli.boosting.calibration import Cutoff
from gdcli.boosting.model import Task
from gdcli.boosting.options import (
    MAX_GRID,
    MAX_RATE,
    Boosting,
    Extras,
    Listener,
    Testing,
)
from gdcli.boosting.preparation import Roles
from gdcli.cli.options import (
    FILE,
    OUTPUT,
    SHARE,
    Command,
    Count,
    Explaining,
    Number,
    bundled,
    explain_options,
    reader_options,
    seed_option,
    style_options,
)
from gdcli.cli.pipes import given_or_piped, stream_lines
from gdcli.cli.plots import Drawn, Plots, plot_options
from gdcli.data.options import ReadOptions
from gdcli.errors import NO_ANSWER
from gdcli.trees.tree import MAX_DEPTH
from gdcli.views.boost.records import TrainingRecords
from gdcli.views.boost.report import result_line, training_blocks
from gdcli.views.formats import Format, Style
from gdcli.views.messages import Progress, notify, say
from gdcli.views.output import write_report
from gdcli.views.records import record_lines

# The options that say what to train on, how, and how to test it.


def _cutoff(context: click.Context, option: click.Parameter, text: str | None) -> Cutoff:
    if text is None:
        return None
    is_auto = text.strip().lower() == "auto"
    return "auto" if is_auto else SHARE.convert(text, option, context)


boosting_options = bundled(
    "boosting",
    Boosting,
    click.option(
        "--thresholds",
        metavar="RANGE",
        help="START:STEP:STOP, START:STOP or 2,4,6.  [default: auto, every midpoint]",
    ),
    click.option(
        "--grid",
        type=Count(2, MAX_GRID),
        metavar="N",
        help="N even thresholds over each column's range.",
    ),
    click.option(
        "--rounds",
        type=Count(1),
        metavar="N",
        help=f"Run N rounds.  [default: until the training error is 0, or {DEFAULT_ROUNDS}]",
    ),
    click.option(
        "--lr",
        type=Number(1 / MAX_RATE, MAX_RATE),
        help="Multiplies alpha.  [default: 1, or 0.1 for regression with trees]",
    ),
    click.option(
        "--depth",
        type=Count(1, MAX_DEPTH),
        metavar="N",
        help="Boost trees of up to N levels.  [default: 1, stumps]",
    ),
    click.option(
        "--auto", is_flag=True, help="Choose the depth and the rounds by cross-validation."
    ),
    click.option(
        "--cutoff",
        callback=_cutoff,
        metavar="P|auto",
        help="Positive from this probability up. auto helps to find a rare class.",
    ),
    click.option("--show-weights", is_flag=True, help="Add the row weights after each round."),
    click.option("--fractions", is_flag=True, help="Show errors and weights as exact fractions."),
)
role_options = bundled(
    "roles",
    Roles,
    click.option(
        "--target",
        metavar="COLUMN",
        help="A name, or a position from 1.  [default: class, label, target or the last]",
    ),
    click.option(
        "--positive",
        metavar="CLASS",
        help="The class that counts as +1.  [default: the last in sorted order]",
    ),
    click.option(
        "--features", multiple=True, metavar="COLUMNS", help="Use only these, comma-separated."
    ),
    click.option("--drop", multiple=True, metavar="COLUMNS", help="Leave these out."),
    click.option("--weight", metavar="COLUMN", help="Starting row weights."),
    click.option(
        "--task",
        type=click.Choice([task.value for task in Task], case_sensitive=False),
        help="Predict classes or a number.  [default: as the target's values suggest]",
    ),
)
testing_options = bundled(
    "testing",
    Testing,
    click.option("--test", type=FILE, metavar="FILE", help="Measure the error on this table."),
    click.option(
        "--holdout",
        type=SHARE,
        metavar="SHARE",
        help="Measure it on a share of the rows.",
    ),
    click.option(
        "--cv", type=Count(2), metavar="N", help="Measure it by cross-validation in N folds."
    ),
    seed_option,
)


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
    boosting = replace(boosting, threads=reading.threads)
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
            from gdcli.views.charts import boost as pictures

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
