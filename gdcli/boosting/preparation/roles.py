"""Which column is the target, which are features, and which are of no use."""

from collections.abc import Sequence
from dataclasses import dataclass

from gdcli.boosting.model.ensemble import Task
from gdcli.checks import refusal
from gdcli.data.columns import NumberColumn
from gdcli.data.layout.header import TARGET_NAMES
from gdcli.data.sources.table_file import TableFile
from gdcli.data.table import Table
from gdcli.data.values.identifiers import is_named_identifier, looks_like_identifier
from gdcli.errors import UsageError


@dataclass(frozen=True)
class Roles:
    """The user's words for which column does what. A column is a name, or a position from 1."""

    target: str | None = None
    positive: str | None = None
    features: Sequence[str] = ()
    drop: Sequence[str] = ()
    weight: str | None = None
    task: str | None = None

    def __post_init__(self) -> None:
        if self.task not in (None, *Task):
            raise refusal("--task", "classification or regression", self.task)
        if self.task == Task.REGRESSION and self.positive is not None:
            raise UsageError("--positive names a class, and regression has none.")


def choose_columns(file: TableFile, roles: Roles, weight: int | None) -> tuple[int, list[int]]:
    dropped = {*file.choose_all(roles.drop, "--drop")}
    named = file.choose_all(roles.features, "--features")
    if roles.target:
        target = file.choose(roles.target, "--target")
    else:
        columns = range(file.index_width, len(file.names))
        free = [place for place in columns if place != weight and place not in dropped]
        headed = (place for place in free if file.names[place].lower() in TARGET_NAMES)
        target = next(headed, free[-1] if free else 0)
    if target in (*named, *dropped, weight):
        raise UsageError(
            f"'{file.names[target]}' is the target. It cannot be a feature, a weight or dropped.",
            "Name another with --target.",
        )
    if weight in named:
        raise UsageError(f"'{roles.weight}' holds the weights, so it cannot be a feature too.")
    taken = {target, weight, *dropped}
    return target, [place for place in named or range(len(file.names)) if place not in taken]


def useless_columns(
    file: TableFile, table: Table, places: Sequence[int], named: bool
) -> dict[str, str]:
    """The reason for each. What only looks like an identifier stays if nothing else would."""
    sure, likely = {}, {}
    for place in places:
        column = table.columns[place]
        heading = file.layout.headings[place] if file.layout.has_header else None
        if column.missing.all():
            sure[place] = "empty"
        elif not named and is_named_identifier(column, heading):
            sure[place] = "an identifier"
        elif not named and (reason := looks_like_identifier(column, heading)):
            likely[place] = reason
    if len(sure) + len(likely) == len(places):
        # Numbers can order new rows, which names that never recur cannot.
        counters = [place for place in likely if isinstance(table.columns[place], NumberColumn)]
        likely = {
            place: reason for place, reason in likely.items() if counters and place not in counters
        }
    return {file.names[place]: reason for place, reason in sorted((sure | likely).items())}
