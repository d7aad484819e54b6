"""Standard input and output as parts of a pipeline."""

import os
import sys
from collections import deque
from collections.abc import Iterator

import click

from gdcli.views.output import write_lines


def given_or_piped(argument: str | None) -> str:
    """With no argument, read a pipe. On a terminal, show the usage rather than wait."""
    if argument is None and (sys.stdin is None or sys.stdin.isatty()):
        raise click.exceptions.NoArgsIsHelpError(click.get_current_context())
    return "-" if argument is None else argument


def stream_lines(lines: Iterator[str], must_finish: bool) -> None:
    """`| head` must not cost the user a file that the run is yet to write."""
    try:
        write_lines(lines)
    except BrokenPipeError:
        if not must_finish:
            raise
        discard_output()
        deque(lines, maxlen=0)


def discard_output() -> None:
    """What is still buffered would otherwise fail again, noisily, as Python exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
