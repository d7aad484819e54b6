"""Find the command, and turn whatever ends it into an exit code."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import click

from gdcli import __version__
from gdcli.cli.command import is_closed_pipe
from gdcli.errors import DataError, GdcliError
from gdcli.views.output import discard, show_error

COMMANDS = ("descend", "boost", "predict", "show")

EXAMPLES = """\b
Examples:
  gdcli descend "x^2+x-6" --x0 1 --lr 0.15
  gdcli boost samples/data.csv --thresholds 1:1:9
  gdcli boost samples/penguins.csv --target species --save model.json
  gdcli predict model.json samples/penguins.csv
"""


class Commands(click.Group):
    """Imports only the command that runs, which keeps start-up short."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"gdcli.cli.{cmd_name}"), cmd_name)
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _without_traceback():  # --help and --version print from here
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _without_traceback():
            return super().invoke(ctx)


@contextmanager
def _without_traceback() -> Iterator[None]:
    try:
        if sys.stdout is None:
            raise DataError("Standard output is closed.", "To discard it, send it to /dev/null.")
        try:
            yield
        finally:
            sys.stdout.flush()
        return
    except OSError as error:
        discard(sys.stdout)
        if is_closed_pipe(error):
            sys.exit(0)
        place = error.filename or "The output"
        failure: GdcliError = DataError(f"{place}: {error.strerror or error}.")
    except MemoryError:
        failure = DataError("There is not enough memory for this input.")
    except GdcliError as error:
        failure = error
    show_error(failure)
    sys.exit(failure.exit_code)


@click.group(
    cls=Commands,
    epilog=EXAMPLES,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="gdcli", message="%(prog)s %(version)s")
def cli() -> None:
    """Gradient descent and AdaBoost, with every step shown."""


def _set_up_streams() -> None:
    """The same bytes on every system, whatever its language settings."""
    if sys.stderr is None:  # closed by `2>&-`, after which `print` would use standard output
        sys.stderr = open(os.devnull, "w")  # noqa: PTH123, SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(
                encoding="utf-8", errors="backslashreplace", newline="", write_through=False
            )


def main() -> None:
    _set_up_streams()
    cli(prog_name="gdcli", windows_expand_args=False)  # or x*2 could become a file name
