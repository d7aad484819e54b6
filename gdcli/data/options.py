"""What the user, or a saved model, says about a table before it is read."""

from dataclasses import dataclass

MARKS = (".", ",")
DATE_ORDERS = ("dmy", "mdy", "ymd")
NO_DELIMITER = "\x1f"  # for a table of one column: a control code that no text holds


@dataclass(frozen=True)
class ReadOptions:
    """None means: work it out from the file."""

    delimiter: str | None = None
    header: bool | None = None
    skip: int | None = None
    decimal: str | None = None
    date_order: str | None = None
    missing: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    encoding: str = "utf-8"


@dataclass(frozen=True)
class Expected:
    """The shape of the file that a model was trained on. One new row cannot show its own."""

    names: tuple[str, ...] = ()  # empty if that file had no header
    width: int | None = None
    delimiter: str | None = None
