"""`gdcli predict`."""

from dataclasses import dataclass

import click

from gdcli.api.saved import load
from gdcli.cli.command import FILE, Command, given_or_piped
from gdcli.data.options import ReadOptions
from gdcli.errors import UsageError
from gdcli.predict.options import PredictOptions
from gdcli.views.document import Opening
from gdcli.views.model.predictions import prediction_records, prediction_table
from gdcli.views.output import (
    Format,
    Progress,
    Style,
    format_option,
    record_lines,
    write_lines,
    write_report,
)

EXAMPLES = """\b
Examples:
  gdcli predict model.json samples/penguins.csv > predictions.csv
  gdcli predict model.json samples/penguins.csv --top 10 --reasons 2 --format table
  gdcli predict model.json samples/penguins.csv --columns island,guess=prediction
  cat samples/penguins.csv | gdcli predict model.json --why | head -3
"""


@dataclass(frozen=True)
class _Style(Style):
    format: Format = format_option(Format.CSV)


@click.command(
    cls=Command,
    bundles={"options": PredictOptions, "style": _Style, "reading": ReadOptions},
    first="--top --reasons --columns",
    epilog=EXAMPLES,
)
@click.argument("model_file", type=FILE, metavar="MODEL")
@click.argument("file", type=FILE, required=False)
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
        predicted = model.apply(file, options, reading, progress.notify)
        if not style.is_report:
            write_lines(record_lines(prediction_records(predicted), style))
            return
        table = prediction_table(predicted)
    title = f"Predictions of {predicted.added.schema.target.name}"
    write_report([Opening(title), table], style)
