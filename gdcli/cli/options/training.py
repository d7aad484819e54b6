"""The options that say what to train on, how, and how to test it."""

import click

from gdcli.boosting.booster import DEFAULT_ROUNDS
from gdcli.boosting.evaluation.calibration import Cutoff
from gdcli.boosting.learners.tree import MAX_DEPTH
from gdcli.boosting.model.ensemble import Task
from gdcli.boosting.options import MAX_GRID, MAX_RATE, MAX_THREADS, Boosting, Testing
from gdcli.boosting.preparation.roles import Roles
from gdcli.cli.options.shared import FILE, SHARE, Count, Number, bundled, seed_option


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
    click.option(
        "--threads",
        type=Count(1, MAX_THREADS),
        metavar="N",
        help="They never change the result.  [default: all cores]",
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
