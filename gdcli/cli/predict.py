"""`gdcli predict`."""

import click

from gdcli.api.model import load
from gdcli.cli.options import FILE, SHARE, Command, Count, bundled, reader_options, style_options
from gdcli.cli.pipes import given_or_piped
from gdcli.data.options import ReadOptions
from gdcli.errors import UsageError
from gdcli.predict.options import MAX_REASONS, PredictOptions
from gdcli.views.formats import Format, Style
from gdcli.views.messages import Progress, notify
from gdcli.views.model.predictions import PredictionRecords, prediction_table
from gdcli.views.output import write_lines, write_report
from gdcli.views.records import record_lines

EXAMPLES = """\b
Examples:
  gdcli predict model.json samples/penguins.csv > predictions.csv
  gdcli predict model.json samples/penguins.csv --top 10 --reasons 2 --format table
  gdcli predict model.json samples/penguins.csv --columns island,guess=prediction
  cat samples/penguins.csv | gdcli predict model.json --why | head -3
"""

predict_options = bundled(
    "options",
    PredictOptions,
    click.option(
        "--top",
        type=Count(1),
        metavar="N",
        help="Only the N rows of highest score or value, highest first.",
    ),
    click.option(
        "--reasons",
        type=Count(1, MAX_REASONS),
        metavar="N",
        help="Add the N columns that push most towards each prediction.",
    ),
    click.option("--why", is_flag=True, help="Add each column's points, and their sum."),
    click.option("--probabilities", is_flag=True, help="Add the probability of every class."),
    click.option(
        "--cutoff",
        type=SHARE,
        metavar="P",
        help="Predict the positive class from this probability up.",
    ),
    click.option(
        "--interval",
        type=SHARE,
        metavar="LEVEL",
        help="For a fitted equation: add the range of a new observation, such as 0.95.",
    ),
    click.option(
        "--columns",
        multiple=True,
        metavar="NAMES",
        help="Choose and rename the output's columns: id,Survived=prediction.",
    ),
)


@click.command(cls=Command, epilog=EXAMPLES)
@click.argument("model_file", type=FILE, metavar="MODEL")
@click.argument("file", type=FILE, required=False)
@predict_options
@style_options(default=Format.CSV)
@reader_options
def predict(
    model_file: str, file: str | None, options: PredictOptions, style: Style, reading: ReadOptions
) -> None:
    """Add a prediction to each row of FILE.

    MODEL comes from the --save of gdcli boost or gdcli descend. With - or no FILE, rows are read
    from standard input.
    """
    file = given_or_piped(file)
    if model_file == file == "-":
        raise UsageError("MODEL and FILE cannot both come from standard input.")
    model = load(model_file)
    with Progress(style.allows_progress) as progress:
        progress.begin("Predicting")
        predicted = model.apply(file, options, reading, notify)
        if not style.is_report:
            write_lines(record_lines(PredictionRecords(predicted), style))
            return
        table = prediction_table(predicted)
    write_report([table], style)
