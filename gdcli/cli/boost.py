"""`gdcli boost`."""

import sys
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np

from gdcli.boosting.model.ensemble import Ensemble
from gdcli.boosting.model.model_file import dump_model
from gdcli.boosting.prepare import Prepared, Roles, prepare_training
from gdcli.boosting.training import Step, Training
from gdcli.boosting.weights import rational
from gdcli.cli.options.shared import (
    FILE,
    OUTPUT,
    Explaining,
    Plots,
    explain_options,
    plot_options,
    reader_options,
    style_options,
)
from gdcli.cli.options.training import (
    Boosting,
    Testing,
    boosting_options,
    role_options,
    testing_options,
)
from gdcli.cli.pipes import given_or_piped, stream_lines
from gdcli.data.options import ReadOptions
from gdcli.data.sources.raw import source_name
from gdcli.data.sources.table_file import open_table
from gdcli.errors import NO_ANSWER, UsageError
from gdcli.saving import check_outputs, write_file
from gdcli.views.boost import records, report, results
from gdcli.views.document import Block, Heading
from gdcli.views.formats import Format, Style
from gdcli.views.messages import Progress, notify, say
from gdcli.views.output import write_report
from gdcli.views.records import record_lines

EXAMPLES = """\b
Examples:
  gdcli boost samples/data.csv --thresholds 1:1:9 --explain --fractions
  gdcli boost samples/penguins.csv --target species --cv 5
  gdcli boost samples/penguins.csv --target sex --holdout 0.25 --save model.json
  cat samples/data.csv | gdcli boost - --format csv
"""


@click.command(epilog=EXAMPLES)
@click.argument("file", type=FILE, required=False)
@role_options
@boosting_options
@testing_options
@click.option("--save", type=OUTPUT, metavar="FILE", help="Write the model, as JSON.")
@explain_options
@plot_options
@style_options()
@reader_options
@np.errstate(all="ignore")  # a large rate overflows figures that are only shown
def boost(
    file: str | None,
    roles: Roles,
    boosting: Boosting,
    testing: Testing,
    save: Path | None,
    explaining: Explaining,
    plots: Plots,
    style: Style,
    reading: ReadOptions,
) -> None:
    """Train AdaBoost with decision stumps on the table in FILE.

    FILE is CSV in any usual dialect, .gz or Parquet. With - it is read from standard input.
    """
    file = given_or_piped(file)
    plan = boosting.plan(explaining.steps(style), bool(plots))
    if file == testing.test == "-":
        raise UsageError("FILE and --test cannot both come from standard input.")
    check_outputs({"--save": save, "--save-plot": plots.save_plot}, [file, testing.test])
    with Progress(style.allows_progress) as progress:
        prepared = prepare_training(open_table(file, reading, notify), roles, notify)
        if plan.fractions and len(prepared.data) > rational.MAX_ROWS:
            raise UsageError(f"--fractions is for tables of up to {rational.MAX_ROWS:,} rows.")
        training = testing.set_up(prepared, plan, reading, progress)
        arriving = progress.track(training, "Boosting", plan.most_rounds)
        steps = list(arriving) if style.is_report else []
        if not style.is_report:
            kept = _keeping(arriving, steps) if plots else arriving
            stream_lines(
                record_lines(records.TrainingRecords(kept, prepared, training), style),
                must_finish=bool(save or plots.save_plot),
            )
        model = Ensemble(prepared.schema, training.terms)
        if save and model.terms:
            write_file(save, dump_model(model).encode())
        animation = None
        if plots and steps:
            from gdcli.views.charts.boost.pictures import training_animation

            progress.begin("Drawing")
            animation = training_animation(training, steps, model)
            plots.save(animation)
    if style.is_report:
        write_report(_blocks(source_name(file), prepared, training, steps, style.precision), style)
    elif style.format is not Format.JSON:
        say(results.result_line(training, style.precision))
    if animation:
        plots.show(animation, style)
    if not model.terms:
        sys.exit(NO_ANSWER)


def _keeping(steps: Iterator[Step], kept: list[Step]) -> Iterator[Step]:
    for step in steps:
        kept.append(step)
        yield step


def _blocks(
    source: str, prepared: Prepared, training: Training, steps: list[Step], precision: int
) -> Iterator[Block]:
    schema = prepared.schema
    yield report.data_facts(source, prepared, training)
    if training.plan.explained_rounds and steps:
        from gdcli.views.boost.working import working_blocks

        yield from working_blocks(training, steps, schema, precision)
        yield Heading("All rounds")
    yield from report.round_blocks(steps, schema, training.data.row_numbers)
    yield from results.result_blocks(training, Ensemble(schema, training.terms), precision)
