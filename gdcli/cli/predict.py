"""`gdcli predict`."""

import click

from gdcli.api.model import load
from gdcli.boosting.model.prediction import Predictor
from gdcli.cli.options.shared import FILE, reader_options, style_options
from gdcli.cli.pipes import given_or_piped
from gdcli.data.options import ReadOptions
from gdcli.data.trained.matching import open_like
from gdcli.errors import UsageError
from gdcli.views.formats import Format, Style
from gdcli.views.messages import Progress, notify
from gdcli.views.model.predictions import PredictionView
from gdcli.views.output import write_lines, write_report
from gdcli.views.records import record_lines

EXAMPLES = """\b
Examples:
  gdcli predict model.json samples/penguins.csv > predictions.csv
  cat samples/penguins.csv | gdcli predict model.json --why | head -3
"""


@click.command(epilog=EXAMPLES)
@click.argument("model_file", type=FILE, metavar="MODEL")
@click.argument("file", type=FILE, required=False)
@click.option("--why", is_flag=True, help="Add each column's points, and their sum.")
@style_options(default=Format.CSV)
@reader_options
def predict(
    model_file: str, file: str | None, why: bool, style: Style, reading: ReadOptions
) -> None:
    """Add a prediction and its probability to each row of FILE.

    MODEL comes from gdcli boost --save. With - or no FILE, rows are read from standard input.
    """
    file = given_or_piped(file)
    if model_file == file == "-":
        raise UsageError("MODEL and FILE cannot both come from standard input.")
    model = load(model_file).ensemble
    with Progress(style.allows_progress) as progress:
        progress.begin("Predicting")
        table = open_like(model.schema, file, reading, notify)
        predictor = Predictor(model, table)
        view = PredictionView(predictor, table.names, model.schema.classes, why, notify)
        if not style.is_report:
            write_lines(record_lines(view, style))
            return
        rows = view.table()
    write_report([rows], style)
