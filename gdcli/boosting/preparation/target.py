"""Whether the target holds classes or a number, and whether it can be learned."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gdcli.boosting.dataset import present_classes
from gdcli.boosting.model.ensemble import Task
from gdcli.boosting.preparation.roles import Roles
from gdcli.data.columns import Column, Floats, NumberColumn, TextColumn
from gdcli.data.sources.table_file import TableFile
from gdcli.data.table import Table
from gdcli.data.values.labels import find_labels
from gdcli.errors import DataError, Notify, UsageError, listing

MAX_CLASSES = 100
_FEW_ROWS = 20  # so few may well have a class for every other row
_MANY_NUMBERED_CLASSES = 12  # more than the months, or any scale of ratings
# For suggesting another target.
_MOST_LOOKED_AT = 1000  # columns, and the first cells of each
_FEW_WORDS, _FEW_NUMBERS = 10, 3  # different values


def is_measurement(distinct: Floats, rows: int) -> bool:
    """Whether a target with these different numbers, in so many rows, calls for regression."""
    seldom_repeats = len(distinct) > max(2, rows / 2)
    has_fraction = bool((distinct != np.floor(distinct)).any())
    return _are_too_many(len(distinct), rows) or (seldom_repeats and has_fraction)


def checked_target(
    file: TableFile, column: Column, roles: Roles, others: Sequence[str], notify: Notify
) -> Column:
    """Classes come with the positive one last. `others` are columns that might be meant instead."""
    hint = "Name the column to predict with --target"
    hint += f", such as {listing(others, 5)}." if others else "."
    subject = f"{file.name}: the target '{column.name}'"
    if isinstance(column, NumberColumn):
        if roles.positive is not None:
            raise UsageError(
                f"--positive names a class, and '{column.name}' looks like a measurement.",
                f"{hint} If its values are classes, give --task {Task.CLASSIFICATION}.",
            )
        return column
    codes, classes = present_classes(column.codes, column.labels)
    if len(classes) == 1:
        raise DataError(f"{subject} has only one class, '{classes[0]}'.", hint)
    if len(classes) > MAX_CLASSES or (not roles.task and _are_too_many(len(classes), len(codes))):
        if len(classes) <= MAX_CLASSES:
            hint += f" If they are classes, give --task {Task.CLASSIFICATION}."
        raise DataError(
            f"{subject} has {len(classes):,} different values in {len(codes):,} rows, "
            "which is too many for classes.",
            hint,
        )
    if not roles.task and len(classes) > _MANY_NUMBERED_CLASSES and _are_numbers(classes):
        notify(
            f"The {len(classes)} values of '{column.name}' count as classes. "
            f"If it is a quantity, give --task {Task.REGRESSION}."
        )
    target = replace(column, codes=codes, labels=classes)
    return _with_positive_last(target, roles.positive)


def likely_targets(table: Table, places: Sequence[int]) -> list[str]:
    """Complete columns of a few values, fewest first."""
    sizes = {}
    for place in places[:_MOST_LOOKED_AT]:
        column = table.columns[place]
        cells = column.codes if isinstance(column, TextColumn) else column.values
        most = min(_FEW_WORDS if isinstance(column, TextColumn) else _FEW_NUMBERS, len(cells) // 2)
        promising = len(np.unique(cells[:_MOST_LOOKED_AT])) <= most and not column.missing.any()
        if promising and 1 < (size := len(np.unique(cells))) <= most:
            sizes[column.name] = size
    return sorted(sizes, key=lambda name: sizes[name])


def _are_too_many(classes: int, rows: int) -> bool:
    return classes > MAX_CLASSES or (rows > _FEW_ROWS and 2 * classes > rows)


def _are_numbers(classes: Sequence[str]) -> bool:
    return all(re.fullmatch(r"[-+]?[0-9.,]+", name) for name in classes)


def _with_positive_last(target: TextColumn, positive: str | None) -> TextColumn:
    classes = target.labels
    if positive is None and len(classes) == 2 and classes[0] == "+":
        positive = "+"  # although it sorts first
    if positive is None:
        return target
    place = find_labels([positive.strip()], classes, target.verbatim)[0]
    if len(classes) > 2 or place < 0:
        problem = "needs two classes" if len(classes) > 2 else f"'{positive}' is not a class"
        raise UsageError(f"--positive {problem}.", f"'{target.name}' has {listing(classes)}.")
    return target if place else replace(target, codes=1 - target.codes, labels=classes[::-1])
