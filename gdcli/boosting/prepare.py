"""From a table file to a dataset: the target, the features, the weights, and what is left out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gdcli.boosting.dataset import Dataset
from gdcli.data.columns import Column, Floats, Mask, NumberColumn, TextColumn
from gdcli.data.layout.header import TARGET_NAMES
from gdcli.data.sources.table_file import TableFile
from gdcli.data.table import Table, read_table
from gdcli.data.trained.census import Census, Input, matched
from gdcli.data.trained.matching import find_columns, reading_for
from gdcli.data.trained.schema import Feature, Schema, describe
from gdcli.data.trained.vocabulary import Vocabulary
from gdcli.data.values.identifiers import is_named_identifier, looks_like_identifier
from gdcli.data.values.labels import find_labels
from gdcli.data.values.typed import AsNumbers, Reading
from gdcli.errors import DataError, Notify, UsageError, listing, plural

MAX_CLASSES = 100


@dataclass(frozen=True)
class Roles:
    """The user's words for which column does what."""

    target: str | None = None
    positive: str | None = None
    features: Sequence[str] = ()
    drop: Sequence[str] = ()
    weight: str | None = None


class Prepared(NamedTuple):
    data: Dataset
    schema: Schema
    weight: Feature | None
    left_out: dict[str, str]  # what, and why
    other_targets: list[str]  # likely ones, if the target was not named


def prepare_training(file: TableFile, roles: Roles, notify: Notify) -> Prepared:
    weight = file.choose(roles.weight, "--weight") if roles.weight else None
    target, places = _choose_columns(file, roles, weight)
    readings: dict[int, Reading] = dict.fromkeys((*places, target))
    readings |= {} if weight is None else {weight: AsNumbers()}
    table = read_table(file, readings, notify, target)
    left_out = _useless_columns(file, table, places, named=bool(roles.features))
    for name, reason in left_out.items():
        back = "" if reason == "empty" else " --features brings it back."
        notify(f"Left out column '{name}': {reason}.{back}")
    places = [place for place in places if file.names[place] not in left_out]
    lines, table = table.lines, _usable_rows(file, table, target, weight, left_out, notify)
    kept_rows = np.searchsorted(lines, table.lines) if len(table.lines) < len(lines) else None
    others = [] if roles.target else _likely_targets(table, places)
    labels = _classes(file, table.columns[target], roles.positive, others)
    if not places:
        raise DataError(
            f"{file.name} has no column to learn from, only the target '{labels.name}'.",
            "If its columns were not told apart, give --delimiter.",
        )
    columns = [table.columns[place] for place in places]
    data = Dataset(columns, labels.codes, labels.labels, _weights(table, weight), kept_rows)
    schema = Schema(
        describe(labels, target),
        labels.labels,
        tuple(map(describe, columns, places)),
        len(file.names),
        file.layout.has_header,
        file.layout.delimiter,
        file.options.missing,
    )
    weight_column = None if weight is None else describe(table.columns[weight], weight)
    return Prepared(data, schema, weight_column, left_out, others)


def prepare_test(file: TableFile, training: Prepared, notify: Notify) -> Dataset:
    schema = training.schema
    wanted = [schema.target, *schema.features]
    if training.weight and (not schema.has_header or file.find(training.weight.name) is not None):
        wanted.append(training.weight)
    elif training.weight:
        notify(f"{file.name} has no column '{training.weight.name}', so its rows count equally.")
    places = find_columns(schema, file, wanted)
    readings = {p: reading_for(feature) for p, feature in zip(places, wanted, strict=True)}
    weight = places[-1] if training.weight in wanted else None
    table = read_table(file, readings, notify, places[0])
    table = _usable_rows(file, table, places[0], weight, {}, notify)
    found = _as_text(table.columns[places[0]])
    labels = Vocabulary(schema.classes, found.verbatim).recode(found)[0].codes
    if (unknown := labels == len(schema.classes)).any():
        names = listing([found.labels[code] for code in np.unique(found.codes[unknown])])
        if unknown.all():
            message = f"{file.name}: none of its labels ({names}) was seen in training."
            raise DataError(message, f"The classes are {listing(schema.classes)}.")
        rows = plural(int(unknown.sum()), "row")
        notify(f"{file.name}: labels that training never saw count as errors: {names} ({rows}).")
    inputs = [
        Input(feature, Vocabulary(c.labels, c.verbatim) if isinstance(c, TextColumn) else None)
        for feature, c in zip(schema.features, training.data.columns, strict=True)
    ]
    columns, tallies = matched(inputs, (table.columns[p] for p in places[1 : len(inputs) + 1]))
    census = Census(file.name, inputs)
    census.add(tallies)
    census.report(notify)
    return Dataset(columns, labels, schema.classes, _weights(table, weight))


def _choose_columns(file: TableFile, roles: Roles, weight: int | None) -> tuple[int, list[int]]:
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


def _useless_columns(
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


def _usable_rows(
    file: TableFile,
    table: Table,
    target: int,
    weight: int | None,
    left_out: dict[str, str],
    notify: Notify,
) -> Table:
    def without(rows: Mask, reason: str) -> Table:
        if rows.all():
            raise DataError(f"{file.name}: every row has {reason}.", "Check --target and --weight.")
        if count := int(rows.sum()):
            what = plural(count, "row")
            left_out[plural(count, "more row") if what in left_out else what] = reason
            notify(f"{file.name}: left out {plural(count, 'row')} with {reason}.")
        return table.take(~rows)

    table = without(table.columns[target].missing, f"no label in '{file.names[target]}'")
    if weight is None or (weights := _weights(table, weight)) is None:
        return table
    if (bad := ~(weights >= 0)).any():
        place = file.locate(table.lines[bad.argmax()], file.names[weight])
        problem = "missing" if np.isnan(weights[bad][0]) else f"negative ({weights[bad][0]:g})"
        raise DataError(
            f"{place}: the weight is {problem}.", "Every row needs a weight of 0 or more."
        )
    return without(weights == 0, "a weight of 0")


def _classes(
    file: TableFile, column: Column, positive: str | None, others: Sequence[str]
) -> TextColumn:
    target = _as_text(column)
    present, codes = np.unique(target.codes, return_inverse=True)
    classes = tuple(target.labels[code] for code in present)
    hint = "Name the column of classes with --target" + (
        f", such as {listing(others, 5)}." if others else "."
    )
    if len(classes) == 1:
        raise DataError(
            f"{file.name}: the target '{target.name}' has only one class, '{classes[0]}'.", hint
        )
    if len(classes) > MAX_CLASSES or (len(codes) > 20 and 2 * len(classes) > len(codes)):
        raise DataError(
            f"{file.name}: the target '{target.name}' has {len(classes):,} different values in "
            f"{len(codes):,} rows, so it looks like a measurement, not a class.",
            f"{hint} To fit a measurement, use gdcli descend --data.",
        )
    if positive is None and len(classes) == 2 and classes[0] == "+":
        positive = "+"  # although it sorts first
    if positive is not None:
        place = find_labels([positive.strip()], classes, target.verbatim)[0]
        if len(classes) > 2 or place < 0:
            problem = "needs two classes" if len(classes) > 2 else f"'{positive}' is not a class"
            raise UsageError(f"--positive {problem}.", f"'{target.name}' has {listing(classes)}.")
        if place == 0:
            classes, codes = classes[::-1], 1 - codes
    return replace(target, codes=codes.astype(np.int32), labels=classes)


def _likely_targets(table: Table, places: Sequence[int]) -> list[str]:
    """Complete columns of a few values, fewest first."""
    sizes = {}
    for place in places[:1000]:
        column = table.columns[place]
        cells = column.codes if isinstance(column, TextColumn) else column.values
        most = min(10 if isinstance(column, TextColumn) else 3, len(cells) // 2)
        promising = len(np.unique(cells[:1000])) <= most and not column.missing.any()
        if promising and 1 < (size := len(np.unique(cells))) <= most:
            sizes[column.name] = size
    return sorted(sizes, key=lambda name: sizes[name])


def _weights(table: Table, place: int | None) -> Floats | None:
    column = None if place is None else table.columns[place]
    return column.values if isinstance(column, NumberColumn) else None


def _as_text(column: Column) -> TextColumn:
    assert isinstance(column, TextColumn)
    return column
