"""The options that say what to train on, how, and how to test it."""

from dataclasses import dataclass

import click

from gdcli.boosting.evaluation.unseen import holdout_rows
from gdcli.boosting.learners.thresholds import parse_thresholds
from gdcli.boosting.prepare import Prepared, Roles, prepare_test
from gdcli.boosting.training import DEFAULT_ROUNDS, Plan, Training, cross_validate
from gdcli.cli.options.shared import (
    FILE,
    Count,
    Number,
    bundled,
    seed_option,
)
from gdcli.data.options import ReadOptions
from gdcli.data.trained.matching import open_like
from gdcli.errors import UsageError
from gdcli.parallel import available_cores
from gdcli.views.messages import Progress, notify

DRAWN_ROWS = 1500
MAX_GRID = 100_000
MAX_RATE = 1e250  # alphas must still add up to a finite score


@dataclass(frozen=True)
class Boosting:
    thresholds: str | None
    grid: int | None
    rounds: int | None
    lr: float
    threads: int | None
    show_weights: bool
    fractions: bool

    def plan(self, explained_rounds: int, drawn: bool) -> Plan:
        if self.thresholds is not None and self.grid:
            raise UsageError("--thresholds and --grid both set the thresholds. Give one of them.")
        if self.fractions and self.lr != 1:
            raise UsageError(
                "--fractions needs --lr 1: at other rates the weights are not fractions."
            )
        return Plan(
            self.grid or parse_thresholds("auto" if self.thresholds is None else self.thresholds),
            self.rounds,
            self.lr,
            self.threads or available_cores(),
            explained_rounds,
            self.show_weights,
            self.fractions,
            DRAWN_ROWS * drawn,
        )


@dataclass(frozen=True)
class Testing:
    test: str | None
    holdout: float | None
    cv: int | None
    seed: int

    def __post_init__(self) -> None:
        if sum(way is not None for way in (self.test, self.holdout, self.cv)) > 1:
            raise UsageError(
                "--test, --holdout and --cv each set the unseen rows. Give one of them."
            )

    def set_up(
        self, prepared: Prepared, plan: Plan, reading: ReadOptions, progress: Progress
    ) -> Training:
        data = prepared.data
        if self.test is not None:
            test = prepare_test(
                open_like(prepared.schema, self.test, reading, notify), prepared, notify
            )
            return Training(data, plan, notify, test)
        if self.holdout:
            held_out = holdout_rows(data, self.holdout, self.seed)
            return Training(data.take(~held_out), plan, notify, data.take(held_out))
        if self.cv:
            progress.begin("Cross-validating", self.cv * plan.most_rounds)
            return Training(
                data,
                plan,
                notify,
                cross_validate(data, plan, self.cv, self.seed, notify, progress.advance),
            )
        return Training(data, plan, notify)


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
        default=1,
        show_default=True,
        help="Multiplies alpha.",
    ),
    click.option(
        "--threads",
        type=Count(1, 1024),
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
)
testing_options = bundled(
    "testing",
    Testing,
    click.option("--test", type=FILE, metavar="FILE", help="Measure the error on this table."),
    click.option(
        "--holdout",
        type=Number(0, 1, True, True),
        metavar="SHARE",
        help="Measure it on a share of the rows.",
    ),
    click.option(
        "--cv", type=Count(2), metavar="N", help="Measure it by cross-validation in N folds."
    ),
    seed_option,
)
