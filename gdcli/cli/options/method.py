"""The options that say where to start and how to descend."""

import math
from typing import Any

import click

from gdcli.cli.options.shared import Count, Number, bundled, seed_option
from gdcli.descent.options import DTYPES, DescentOptions
from gdcli.descent.problem.losses import Loss
from gdcli.descent.settings import BACKTRACKING, DEFAULT_EPOCHS, DEFAULT_TOLERANCE, Method
from gdcli.descent.typed_numbers import read_number


class WorkedNumber(Number):
    """It may be typed as arithmetic, as a course sheet writes 1/2 and 10^-6."""

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        number = read_number(value)
        return super().convert(number if math.isfinite(number) else value, param, ctx)


_DECAY = WorkedNumber(0, 1, max_open=True)
_SHARE = WorkedNumber(0, 1, min_open=True, max_open=True)

method_options = bundled(
    "options",
    DescentOptions,
    click.option(
        "--x0",
        multiple=True,
        metavar="START",
        help="A number, a list such as 1,2 or x=1,y=2, or random. Repeat it to compare starts.  "
        "[default: 1; a curve that is fitted finds its own]",
    ),
    click.option(
        "--lr",
        multiple=True,
        metavar="RATE",
        help="Learning rate: a number such as 0.1 or 1/4, a schedule such as 0.3/t, exact or "
        "backtrack; or several to compare.  [default: auto]",
    ),
    click.option(
        "--epochs", type=Count(1), metavar="N", help=f"Most epochs.  [default: {DEFAULT_EPOCHS}]"
    ),
    click.option(
        "--tol",
        type=WorkedNumber(0),
        default=DEFAULT_TOLERANCE,
        show_default=True,
        help="Stop at a step shorter than this; 0 never stops early.",
    ),
    click.option(
        "--optimizer",
        multiple=True,
        metavar="NAME",
        help=f"{', '.join(Method)}; or several to compare.  "
        "[default: gd; newton for a fit with no --lr or --batch]",
    ),
    click.option("--beta", type=_DECAY, help="The momentum, RMSProp's decay or Adam's first beta."),
    click.option("--beta2", type=_DECAY, help="Adam's second beta."),
    click.option(
        "--eps",
        type=WorkedNumber(0, min_open=True),
        help="Added to the root in Adagrad, RMSProp and Adam.",
    ),
    click.option(
        "--armijo",
        type=_SHARE,
        help="The share of the promised fall that backtracking asks for.  "
        f"[default: {BACKTRACKING['armijo']}]",
    ),
    click.option(
        "--shrink",
        type=_SHARE,
        help=f"What backtracking multiplies a failed rate by.  [default: {BACKTRACKING['shrink']}]",
    ),
    click.option(
        "--batch", type=Count(1), metavar="N", help="Rows in a mini-batch.  [default: all]"
    ),
    click.option(
        "--shuffle/--no-shuffle",
        default=True,
        help="Whether mini-batches are shuffled, or taken in the file's order.  [default: shuffle]",
    ),
    click.option(
        "--loss",
        type=click.Choice([loss.value for loss in Loss]),
        help="An equation's loss; log is for a left side of 0 or 1.  [default: squared]",
    ),
    click.option(
        "--standardize", is_flag=True, help="Scale each column on the right to (x - mean) / sd."
    ),
    click.option(
        "--fractions", is_flag=True, help="Show exact steps, while they are rational and readable."
    ),
    seed_option,
    click.option("--maximize", is_flag=True, help="Climb instead."),
    click.option(
        "--dtype",
        type=click.Choice(list(DTYPES)),
        default="float64",
        show_default=True,
        help="float32 is PyTorch's default arithmetic.",
    ),
)
