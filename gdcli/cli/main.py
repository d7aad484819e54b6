"""The entry point: find the command, and turn whatever ends it into an exit code."""

import atexit
import gc
import io
import os
import sys
from importlib import import_module
from typing import Any

import click

from gdcli import __version__
from gdcli.cli.pipes import discard_output
from gdcli.errors import DataError, GdcliError
from gdcli.views.messages import show_error

COMMANDS = ("descend", "boost", "predict", "show")
INTERRUPTED = 130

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
        return (
            getattr(import_module(f"gdcli.cli.{cmd_name}"), cmd_name)
            if cmd_name in COMMANDS
            else None
        )

    def invoke(self, ctx: click.Context) -> Any:
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except BrokenPipeError:
            discard_output()
            ctx.exit(0)
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)
        except OSError as error:
            discard_output()
            failure: GdcliError = DataError(
                f"{error.filename or 'The output'}: {error.strerror or error}."
            )
        except MemoryError:
            failure = DataError("There is not enough memory for this input.")
        except GdcliError as error:
            failure = error
        show_error(failure)
        return ctx.exit(failure.exit_code)


@click.group(
    cls=Commands,
    epilog=EXAMPLES,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="gdcli", message="%(prog)s %(version)s")
def cli() -> None:
    """Gradient descent and AdaBoost, with every step shown."""


def main() -> None:
    # Idle BLAS threads spin on the cores that gdcli's own threads need, and its matrices are small.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage, yet collecting takes a tenth of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(
                encoding="utf-8", errors="backslashreplace", newline="", write_through=False
            )
    cli(prog_name="gdcli", windows_expand_args=False)  # or x*2 could become a file name
