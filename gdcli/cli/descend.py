"""`gdcli descend`."""

import re
import sys

import click
import numpy as np

from gdcli.cli.descent_output import DescentOutput
from gdcli.cli.options.method import Method, method_options
from gdcli.cli.options.shared import (
    FILE,
    Explaining,
    Plots,
    explain_options,
    plot_options,
    reader_options,
    style_options,
)
from gdcli.cli.pipes import given_or_piped
from gdcli.data.options import ReadOptions
from gdcli.data.sources.raw import open_bytes
from gdcli.descent.problem.definition import Formula, Problem, read_formula
from gdcli.descent.problem.start import Start
from gdcli.errors import NO_ANSWER, UsageError, listing
from gdcli.expression.syntax.tokens import MAX_LENGTH
from gdcli.saving import check_outputs
from gdcli.views.formats import Style
from gdcli.views.messages import Progress, notify

EXAMPLES = """\b
Examples:
  gdcli descend "x^2+x-6" --x0 1 --lr 0.15 --explain
  gdcli descend "(1-x)^2+100(y-x^2)^2" --x0 -1.2,1 --optimizer newton
  gdcli descend "x^2+x-6" --lr 0.01,0.15,0.9 --plot
  gdcli descend "y = m*x + b" --data samples/points.csv
"""


class MinusIsMaths(click.Command):
    """Hands `-x^2` and `-tanh(x)` to Click as arguments, before it can take them for options."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = (param for param in self.params if isinstance(param, click.Option))
        valued = {name for option in options if not option.is_flag for name in option.opts}
        flags: list[str] = []
        words: list[str] = []
        rest = iter(args)
        for arg in rest:
            if arg == "--":
                words += rest
            elif arg in valued:
                if (value := next(rest, None)) is None:
                    return super().parse_args(ctx, [*flags, arg])  # for Click to report
                flags += [arg, value]
            else:
                (
                    flags if re.fullmatch(r"-h|--[a-z][a-z0-9-]+(=.*)?", arg, re.DOTALL) else words
                ).append(arg)
        return super().parse_args(ctx, [*flags, "--", *words] if words else flags)


@click.command(cls=MinusIsMaths, epilog=EXAMPLES)
@click.argument("words", nargs=-1, metavar="EXPRESSION")
@click.option(
    "--x0",
    default="1",
    metavar="START",
    show_default=True,
    help="A number, a list such as 1,2 or x=1,y=2, or random.",
)
@method_options
@click.option("--maximize", is_flag=True, help="Climb instead.")
@click.option(
    "--dtype",
    type=click.Choice(["float64", "float32"]),
    default="float64",
    show_default=True,
    help="float32 is PyTorch's default arithmetic.",
)
@click.option(
    "--data",
    type=FILE,
    metavar="FILE",
    help="A table. Names that match its columns are data; the others are fitted.",
)
@explain_options
@plot_options
@style_options()
@reader_options
@np.errstate(all="ignore")  # runs overflow on purpose, and the verdict says so
def descend(
    words: tuple[str, ...],
    x0: str,
    method: Method,
    maximize: bool,
    dtype: str,
    data: str | None,
    explaining: Explaining,
    plots: Plots,
    style: Style,
    reading: ReadOptions,
) -> None:
    """Run gradient descent on EXPRESSION, or fit it to a table.

    Type the maths as on paper, in quotes. With - it is read from standard input.
    """
    runs, start = method.runs(data is not None), Start(x0)
    check_outputs({"--save-plot": plots.save_plot}, [data])
    formula = _formula(_expression(words, data), start, data, reading)
    problem = Problem(formula, start, method.seed, np.dtype(dtype).type, maximize)
    if problem.starts_stationary:
        notify("The gradient is zero at the start, so the run cannot move. Try another --x0.")
    outcomes = DescentOutput(problem, runs, style, plots, explaining.steps(style)).write()
    if not any(outcome.has_answer for outcome in outcomes):
        sys.exit(NO_ANSWER)


def _expression(words: tuple[str, ...], data: str | None) -> str:
    if len(words) > 1:
        raise UsageError(
            f"Expected one expression, but got {len(words)} words: {listing(words)}.",
            'Put the expression in quotes, as in "x^2 + x - 6". Options start with two dashes.',
        )
    text = given_or_piped(words[0] if words else None)
    if text != "-":
        return text
    if data == "-":
        raise UsageError("The expression and --data cannot both come from standard input.")
    with open_bytes("-") as stream:
        return stream.read(4 * MAX_LENGTH + 8).decode("utf-8-sig", "replace").strip()


def _formula(text: str, start: Start, data: str | None, reading: ReadOptions) -> Formula:
    if data is None:
        return read_formula(text, start)
    from gdcli.data.sources.table_file import open_table
    from gdcli.descent.problem.binding import bind_formula

    with Progress():
        return bind_formula(text, start, open_table(data, reading, notify), notify)
