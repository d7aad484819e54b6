"""What gdcli says when it cannot go on: a message, a hint and an exit code."""

import warnings
from collections.abc import Callable, Sequence

NO_ANSWER = 3

Notify = Callable[[str], None]


class GdcliError(Exception):
    exit_code: int

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".strip()


class DataError(GdcliError):
    """A data or model file cannot be used."""

    exit_code = 1


class UsageError(GdcliError):
    """The options ask for something that makes no sense."""

    exit_code = 2


class ExpressionError(UsageError):
    """A fault at one place in a typed expression."""

    def __init__(self, message: str, text: str, position: int, hint: str = "") -> None:
        super().__init__(message, hint)
        self.text = text
        self.position = position

    def __reduce__(self) -> tuple[type["ExpressionError"], tuple[str, str, int, str]]:
        """So that it can come back from another process."""
        return type(self), (self.message, self.text, self.position, self.hint)


class GdcliWarning(UserWarning):
    """A notice, such as a row that was left out."""


def warn(notice: str) -> None:
    """How notices reach a Python caller. The commands print them instead."""
    warnings.warn(notice, GdcliWarning, stacklevel=2)


class Listener:
    """Hears how the work is going. This one suits a Python caller, who gets only the notices."""

    def notify(self, notice: str) -> None:
        warn(notice)

    def begin(self, stage: str, steps: int | None = None) -> None:
        pass

    def advance(self) -> None:
        pass


def shorten(text: str, limit: int = 60) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."


def listing(items: Sequence[str], limit: int = 12) -> str:
    """Join items with commas, and count those that do not fit."""
    shown = ", ".join(shorten(item) for item in items[:limit])
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit:,} more"


def plural(count: int, noun: str) -> str:
    ending = "" if count == 1 else "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{ending}"
