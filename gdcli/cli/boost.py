"""`gdcli boost`."""

import sys

import click

from gdcli.api.boost import BoostJob
from gdcli.api.presentation import Explaining, Plots
from gdcli.boosting.options import BoostOptions
from gdcli.cli.options import FILE, Command, declared, given_or_piped, stream_lines
from gdcli.data.options import ReadOptions
from gdcli.errors import NO_ANSWER
from gdcli.views.boost.records import training_records
from gdcli.views.boost.report import result_line, training_blocks
from gdcli.views.output import Format, Progress, Style, record_lines, say, write_report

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
@declared(
    style=Style, explaining=Explaining, options=BoostOptions, plots=Plots, reading=ReadOptions
)
def boost(
    file: str | None,
    options: BoostOptions,
    explaining: Explaining,
    plots: Plots,
    style: Style,
    reading: ReadOptions,
) -> None:
    """Train AdaBoost on the table in FILE, or gradient boosting if its target is a number.

    FILE is CSV in any usual dialect, .gz, a workbook, ARFF or Parquet. With - it is read from
    standard input.
    """
    with Progress(style.allows_progress) as progress:
        job = BoostJob(given_or_piped(file), options, explaining, plots, style, reading, progress)
        if not style.is_report:
            stream_lines(record_lines(training_records(job.training), style), job.writes_files)
        trained = job.finish()
    if style.is_report:
        write_report(job.drawn.illustrate(training_blocks(trained, style.precision)), style)
    elif style.format is not Format.JSON:
        say(result_line(trained, style.precision))
    job.drawn.show(style)
    if not trained.has_answer:
        sys.exit(NO_ANSWER)
