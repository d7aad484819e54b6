"""`gdcli show`."""

import re
import sys
from dataclasses import dataclass, replace

import click

from gdcli.api.presentation import Display
from gdcli.api.saved import Model, Saved, load
from gdcli.cli.command import FILE, Command, given_or_piped
from gdcli.errors import UsageError
from gdcli.predict.options import SqlOptions
from gdcli.saving import check_outputs
from gdcli.views.output import (
    Format,
    Progress,
    format_option,
    record_lines,
    write_lines,
    write_report,
)
from gdcli.views.text import CONTROL

EXAMPLES = """\b
Examples:
  gdcli show model.json
  gdcli show model.json --save-plot points.png
  gdcli show model.json --format sql --table penguins --dialect sqlite > model.sql
"""


@dataclass(frozen=True)
class _Display(Display):
    format: Format = format_option(Format.TABLE, tuple(Format))


@click.command(
    cls=Command,
    bundles={"display": _Display, "sql": SqlOptions},
    first="--format --plot",
    short_help="Print a saved model for people, or as SQL.",
    epilog=EXAMPLES,
)
@click.argument("model_file", type=FILE, required=False, metavar="MODEL")
def show(model_file: str | None, sql: SqlOptions, display: Display) -> None:
    """Print MODEL: stumps as a scorecard, trees as rules, or a fitted equation."""
    if sql.dialect and display.format is not Format.SQL:
        raise UsageError("--dialect is for --format sql.")
    model_file = given_or_piped(model_file)
    check_outputs({"--save-plot": display.save_plot}, [model_file])
    model = replace(load(model_file), style=display)
    drawn = display.draw(model, Progress(wanted=False))
    if display.format is Format.SQL:
        write_lines([_sql(model, sql)])
    elif display.is_report:
        write_report(drawn.illustrate(model.blocks()), display)
    else:
        write_lines(record_lines(model.records(), display))
    drawn.show(display)


def _sql(model: Saved, options: SqlOptions) -> str:
    """SQL has no common way to spell a control code, so the query holds it as it is."""
    if not isinstance(model, Model):
        raise UsageError("--format sql is for a boosted model, not a fitted equation.")
    query = model.to_sql(options.table, options.dialect)
    if sys.stdout.isatty() and re.search(f"{CONTROL}|\r", query):
        raise UsageError(
            "A name or value in this model holds a control code, which would act on the terminal.",
            "Send the query to a file: gdcli show MODEL --format sql > model.sql",
        )
    return query
