"""`gdcli boost`."""

from typing import Any

import click

from gdcli.api.boost import BoostJob
from gdcli.api.presentation import StepDisplay
from gdcli.boosting.options import BoostOptions
from gdcli.cli.command import FILE, Command, given_or_piped, run
from gdcli.data.options import ReadOptions

EXAMPLES = """\b
Examples:
  gdcli boost samples/data.csv --thresholds 1:1:9 --explain --fractions
  gdcli boost samples/penguins.csv --target species --cv 5
  gdcli boost samples/penguins.csv --target sex --holdout 0.25 --save model.json
  gdcli boost samples/points.csv --rounds 3 --explain
  cat samples/data.csv | gdcli boost - --format csv
"""


@click.command(
    cls=Command,
    bundles={"display": StepDisplay, "options": BoostOptions, "reading": ReadOptions},
    first="--target --thresholds --rounds --explain --plot --auto --save",
    short_help="Train AdaBoost on a table, or boost a number.",
    epilog=EXAMPLES,
)
@click.argument("file", type=FILE, required=False)
def boost(file: str | None, **bundles: Any) -> None:
    """Train AdaBoost on the table in FILE, or gradient boosting if its target is a number.

    FILE is CSV in any usual dialect, .gz, a workbook, ARFF or Parquet. With - it is read from
    standard input.
    """
    run(BoostJob(given_or_piped(file), **bundles))
