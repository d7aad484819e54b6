"""Standard error: notices, errors, results beside machine output, and progress."""

import os
import sys
import threading
from typing import Self, TextIO

from rich.cells import cell_len

from gdcli.errors import ExpressionError, GdcliError, Listener
from gdcli.views.text import printable

_CONTEXT = 35  # characters on each side of a caret

notices: list[str] = []  # those of the command so far, for a page to repeat


def say(text: str) -> None:
    try:
        print(printable(text), file=sys.stderr, flush=True)
    except OSError:  # nobody is reading, as after `2>&1 | head`, and the work must go on
        discard(sys.stderr)


def discard(stream: TextIO) -> None:
    """What is still buffered would otherwise fail again, noisily, as Python exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def notify(text: str) -> None:
    notices.append(text)
    say(f"Note: {text}")


def show_error(error: GdcliError) -> None:
    say(f"Error: {error.message}")
    if isinstance(error, ExpressionError) and error.text.strip():
        start, stop = max(0, error.position - _CONTEXT), error.position + _CONTEXT
        before = "..." * (start > 0) + printable(error.text[start : error.position])
        say(f"  {before}{error.text[error.position : stop]}{'...' * (stop < len(error.text))}")
        say(f"  {' ' * cell_len(before)}^")
    if error.hint:
        say(f"Hint: {error.hint}")


class Progress(Listener):
    """A bar that appears on a terminal once the work has taken a second."""

    def __init__(self, wanted: bool = True) -> None:
        self._enabled = wanted and sys.stderr.isatty()
        self._label, self._done = "Reading", 0
        self._total: int | None = None
        self._finished = threading.Event()
        self._thread = threading.Thread(target=self._show, daemon=True)

    def __enter__(self) -> Self:
        if self._enabled:
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._finished.set()
        if self._enabled:
            self._thread.join()

    def notify(self, notice: str) -> None:
        notify(notice)

    def begin(self, stage: str, steps: int | None = None) -> None:
        self._label, self._total, self._done = stage, steps, 0

    def advance(self) -> None:
        self._done += 1

    def _show(self) -> None:
        if self._finished.wait(1):
            return
        from rich.console import Console
        from rich.progress import Progress as Bar

        with Bar(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(self._label, total=self._total)
            while not self._finished.wait(0.1):
                bar.update(task, description=self._label, total=self._total, completed=self._done)
