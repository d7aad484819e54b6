"""`gdcli descend`."""

import math
import re
import sys
from pathlib import Path
from typing import Any

import click

from gdcli.api.descend import set_up
from gdcli.cli.options import (
    FILE,
    OUTPUT,
    Command,
    Count,
    Explaining,
    Number,
    bundled,
    explain_options,
    reader_options,
    seed_option,
    style_options,
)
from gdcli.cli.pipes import given_or_piped, stream_lines
from gdcli.cli.plots import Drawn, Plots, plot_options
from gdcli.data.options import ReadOptions
from gdcli.data.sources.raw import open_bytes
from gdcli.descent.experiment import Experiment, Results
from gdcli.descent.options import DTYPES, DescentOptions
from gdcli.descent.settings import BACKTRACKING, DEFAULT_EPOCHS, DEFAULT_TOLERANCE, Method
from gdcli.descent.start import read_number
from gdcli.errors import NO_ANSWER, UsageError, listing
from gdcli.expression.tokens import MAX_LENGTH
from gdcli.fitting.losses import LOSSES
from gdcli.saving import check_outputs
from gdcli.views.descend.records import DescentRecords
from gdcli.views.descend.report import report_blocks, result_lines
from gdcli.views.formats import Format, Style
from gdcli.views.messages import Progress, notify, say
from gdcli.views.output import write_report
from gdcli.views.records import record_lines

# The options that say where to start and how to descend.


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
        type=click.Choice(list(LOSSES)),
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


EXAMPLES = """\b
Examples:
  gdcli descend "x^2+x-6" --x0 1 --lr 0.15 --explain
  gdcli descend "(1-x)^2+100(y-x^2)^2" --x0 -1.2,1 --optimizer newton
  gdcli descend "x^2+x-6" --lr 0.01,0.15,0.9 --plot
  gdcli descend "y = m*x + b" --data samples/points.csv
  gdcli descend "celsius = a*exp(-k*seconds) + c" --data samples/cooling.csv --save fit.json
"""
_MOST_BYTES = 4 * MAX_LENGTH + 8  # of UTF-8: enough to see that an expression is too long

# What courses call them. Click would suggest --all for --alpha.
_OTHER_NAMES = {
    **dict.fromkeys(["--alpha", "--eta", "--rate", "--learning-rate", "--step"], "--lr"),
    **dict.fromkeys(["--iterations", "--max-iter", "--steps"], "--epochs"),
    "--start": "--x0",
    "--method": "--optimizer",
}


class MinusIsMaths(Command):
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
            elif option := _OTHER_NAMES.get(arg):
                raise UsageError(f"There is no option {arg}.", f"Use {option}.")
            elif arg in valued:
                if (value := next(rest, None)) is None:
                    return super().parse_args(ctx, [*flags, arg])  # for Click to report
                flags += [arg, value]
            elif re.fullmatch(r"-h|--[a-z][a-z0-9-]+(=.*)?", arg, re.DOTALL):
                flags.append(arg)
            else:
                words.append(arg)
        return super().parse_args(ctx, [*flags, "--", *words] if words else flags)


@click.command(cls=MinusIsMaths, epilog=EXAMPLES)
@click.argument("words", nargs=-1, metavar="EXPRESSION")
@method_options
@click.option(
    "--data",
    type=FILE,
    metavar="FILE",
    help="A table. Names that match its columns are data; the others are fitted.",
)
@click.option(
    "--save", type=OUTPUT, metavar="FILE", help="Write the fitted equation, for predict and show."
)
@explain_options
@plot_options
@style_options()
@reader_options
def descend(
    words: tuple[str, ...],
    options: DescentOptions,
    data: str | None,
    save: Path | None,
    explaining: Explaining,
    plots: Plots,
    style: Style,
    reading: ReadOptions,
) -> None:
    """Run gradient descent on EXPRESSION, or fit it to a table.

    Type the maths as on paper, in quotes. With - it is read from standard input.
    """
    check_outputs({"--save": save, "--save-plot": plots.save_plot}, [data])
    if options.fractions and not style.is_report:
        notify("--fractions is left out: it needs a report, such as --format table.")
    draws, drawn = plots.are_wanted(style), Drawn()
    expression = _expression(words, data)
    with Progress(style.allows_progress) as progress:
        experiment = set_up(expression, data, options, reading, notify)
        if save:
            from gdcli.fitting.fit import check_can_be_saved

            check_can_be_saved(experiment.formula)
        if draws:
            from gdcli.views.charts import descend as pictures

            plots.check_panels(pictures.possible_panels(experiment.formula))
        experiment.watch = lambda epochs, most: progress.track(epochs, "Descending", most)
        results = _run(
            experiment,
            style,
            draws,
            explaining.steps(style),
            must_finish=bool(save or plots.save_plot),
        )
        if save:
            _save(results, save)
        if draws:
            progress.begin("Drawing")
            drawn = plots.draw(pictures.descent_animation(results), style)
    if style.is_report:
        write_report(drawn.illustrate(report_blocks(results, style.precision)), style)
    elif style.format is not Format.JSON:
        for line in result_lines(results, style.precision):
            say(line)
    drawn.show(style)
    if not results.has_answer:
        sys.exit(NO_ANSWER)


def _run(
    experiment: Experiment, style: Style, draws: bool, explained: int, must_finish: bool
) -> Results:
    """Records go out as they are computed. Only a report or a picture needs the epochs kept."""
    if style.is_report or draws:
        experiment.record(explained)
    if not style.is_report:
        epochs = {label: experiment.epochs(label) for label in experiment.runs}
        problem = next(iter(experiment.runs.values())).problem
        lines = record_lines(DescentRecords(problem, epochs, experiment.results), style)
        stream_lines(lines, must_finish)
    return experiment.results()


def _save(results: Results, path: Path) -> None:
    from gdcli.api.fit import Fit

    if results.has_answer:
        Fit.of(results.outcomes[results.best]).save(path)
    else:
        notify(f"{path} was not written, because the run has no answer.")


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
        return stream.read(_MOST_BYTES).decode("utf-8-sig", "replace").strip()
