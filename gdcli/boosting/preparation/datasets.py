"""From a table file to a dataset: the target, the features, the weights, and what is left out."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gdcli.boosting.dataset import Dataset
from gdcli.boosting.model.ensemble import Task
from gdcli.boosting.preparation.roles import Roles, choose_columns, useless_columns
from gdcli.boosting.preparation.target import checked_target, is_measurement, likely_targets
from gdcli.data.columns import Floats, Integers, Mask, NumberColumn, TextColumn
from gdcli.data.sources.table_file import TableFile
from gdcli.data.table import Table, read_table
from gdcli.data.trained.census import Census, Input, matched
from gdcli.data.trained.matching import find_columns, reading_for
from gdcli.data.trained.schema import Feature, Schema, feature_of
from gdcli.data.trained.vocabulary import Vocabulary
from gdcli.data.values.readings import AsNumbers, Reading
from gdcli.errors import DataError, Notify, listing, plural

# So that sums and ratios of weights stay within what a float can hold.
LEAST_WEIGHT, MOST_WEIGHT = 1e-100, 1e100


class Prepared(NamedTuple):
    data: Dataset
    schema: Schema
    weight: Feature | None
    left_out: dict[str, str]  # what, and why
    other_targets: list[str]  # likely ones, if the target was not named


def prepare_training(file: TableFile, roles: Roles, notify: Notify) -> Prepared:
    weight = file.choose(roles.weight, "--weight") if roles.weight else None
    target, places = choose_columns(file, roles, weight)
    readings: dict[int, Reading] = dict.fromkeys((*places, target))
    readings |= {} if weight is None else {weight: AsNumbers()}
    if roles.task == Task.REGRESSION:
        readings[target] = AsNumbers()
    table = read_table(file, readings, notify, target, None if roles.task else is_measurement)
    left_out = useless_columns(file, table, places, named=bool(roles.features))
    for name, reason in left_out.items():
        back = "" if reason == "empty" else " --features brings it back."
        notify(f"Left out column '{name}': {reason}.{back}")
    places = [place for place in places if file.names[place] not in left_out]
    lines, table = table.lines, _usable_rows(file, table, target, weight, left_out, notify)
    kept_rows = np.searchsorted(lines, table.lines) if len(table.lines) < len(lines) else None
    others = [] if roles.target else likely_targets(table, places)
    column = checked_target(file, table.columns[target], roles, others, notify)
    if not places:
        raise DataError(
            f"{file.name} has no column to learn from, only the target '{column.name}'.",
            "If its columns were not told apart, give --delimiter.",
        )
    columns = [table.columns[place] for place in places]
    if isinstance(column, TextColumn):
        data = Dataset(columns, column.codes, column.labels)
    else:
        data = Dataset(columns, column.values, ())
    data = replace(data, weights=_weights(table, weight), kept_rows=kept_rows, lines=table.lines)
    schema = Schema(
        feature_of(column, target),
        data.classes,
        tuple(map(feature_of, columns, places)),
        len(file.names),
        file.layout.has_header,
        file.layout.delimiter,
        file.options.missing,
    )
    weight_column = None if weight is None else feature_of(table.columns[weight], weight)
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
    target = table.columns[places[0]]
    labels = (
        _test_classes(file, target, schema, notify)
        if isinstance(target, TextColumn)
        else target.values
    )
    inputs = [
        Input(feature, Vocabulary(c.labels, c.verbatim) if isinstance(c, TextColumn) else None)
        for feature, c in zip(schema.features, training.data.columns, strict=True)
    ]
    columns, tallies = matched(inputs, (table.columns[p] for p in places[1 : len(inputs) + 1]))
    census = Census(file.name, inputs)
    census.add(tallies)
    census.report(notify)
    return Dataset(columns, labels, schema.classes, _weights(table, weight), lines=table.lines)


def _test_classes(file: TableFile, found: TextColumn, schema: Schema, notify: Notify) -> Integers:
    labels = Vocabulary(schema.classes, found.verbatim).recode(found)[0].codes
    if (unknown := labels == len(schema.classes)).any():
        names = listing([found.labels[code] for code in np.unique(found.codes[unknown])])
        if unknown.all():
            message = f"{file.name}: none of its labels ({names}) was seen in training."
            raise DataError(message, f"The classes are {listing(schema.classes)}.")
        rows = plural(int(unknown.sum()), "row")
        notify(f"{file.name}: labels that training never saw count as errors: {names} ({rows}).")
    return labels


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
            raise DataError(
                f"{file.name} has only rows with {reason}.", "Check --target and --weight."
            )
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
    if (extreme := (weights > MOST_WEIGHT) | ((weights > 0) & (weights < LEAST_WEIGHT))).any():
        place = file.locate(table.lines[extreme.argmax()], file.names[weight])
        raise DataError(
            f"{place}: the weight {weights[extreme][0]:g} is out of range.",
            f"A weight is 0, or from {LEAST_WEIGHT:g} to {MOST_WEIGHT:g}.",
        )
    return without(weights == 0, "a weight of 0")


def _weights(table: Table, place: int | None) -> Floats | None:
    column = None if place is None else table.columns[place]
    return column.values if isinstance(column, NumberColumn) else None
