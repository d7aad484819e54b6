"""`gdcli descend`."""

import re
from typing import Any

import click

from gdcli.api.descend import DescendJob
from gdcli.api.presentation import StepDisplay
from gdcli.cli.command import Command, given_or_piped, run
from gdcli.data.options import ReadOptions, open_bytes
from gdcli.descent.options import DescentOptions
from gdcli.errors import UsageError, listing
from gdcli.expression.tokens import MAX_LENGTH
from gdcli.fitting.options import FitOptions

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


@click.command(
    cls=MinusIsMaths,
    bundles={
        "display": StepDisplay,
        "fitting": FitOptions,
        "options": DescentOptions,
        "reading": ReadOptions,
    },
    first="--x0 --lr --epochs --explain --plot --data",
    epilog=EXAMPLES,
)
@click.argument("words", nargs=-1, metavar="EXPRESSION")
def descend(words: tuple[str, ...], fitting: FitOptions, **bundles: Any) -> None:
    """Run gradient descent on EXPRESSION, or fit it to a table.

    Type the maths as on paper, in quotes. With - it is read from standard input.
    """
    run(DescendJob(_expression(words, fitting.data), fitting=fitting, **bundles))


def _expression(words: tuple[str, ...], data: object) -> str:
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
