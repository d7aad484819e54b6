"""Standard input and output as parts of a pipeline."""

import errno
import io
import os
import sys
from collections import deque
from collections.abc import Iterator

import click

from gdcli.views.messages import discard
from gdcli.views.output import write_lines

# Writing to a pipe that nobody reads any more is an "invalid argument" on Windows.
CLOSED_PIPE_CODES = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)


def set_up_streams() -> None:
    """The same bytes on every system, whatever its language settings."""
    if sys.stderr is None:  # closed by `2>&-`, after which `print` would use standard output
        sys.stderr = open(os.devnull, "w")  # noqa: PTH123, SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(
                encoding="utf-8", errors="backslashreplace", newline="", write_through=False
            )


def is_closed_pipe(error: OSError) -> bool:
    return error.errno in CLOSED_PIPE_CODES and error.filename is None


def given_or_piped(argument: str | None) -> str:
    """With no argument, read a pipe. On a terminal, show the usage rather than wait."""
    if argument is None and (sys.stdin is None or sys.stdin.isatty()):
        raise click.exceptions.NoArgsIsHelpError(click.get_current_context())
    return "-" if argument is None else argument


def stream_lines(lines: Iterator[str], must_finish: bool) -> None:
    """`| head` must not cost the user a file that the run is yet to write."""
    try:
        write_lines(lines)
    except OSError as error:
        if not (must_finish and is_closed_pipe(error)):
            raise
        discard(sys.stdout)
        deque(lines, maxlen=0)
