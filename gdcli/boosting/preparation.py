"""From a table file to a dataset: the target, the features, the weights, and what is left out."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from gdcli.boosting import new_rows
from gdcli.boosting.dataset import Dataset, present_classes
from gdcli.boosting.losses import Task
from gdcli.boosting.options import BoostOptions
from gdcli.data.cells import AsNumbers, AsText, Reading
from gdcli.data.columns import Column, Floats, Integers, Mask, NumberColumn, TextColumn
from gdcli.data.identifiers import is_named_identifier, looks_like_identifier
from gdcli.data.likeness import TARGET_NAMES
from gdcli.data.matching import Census, Input, Vocabulary, find_columns, matched, reading_for
from gdcli.data.schema import Feature, Schema, feature_of
from gdcli.data.sources import TableFile
from gdcli.data.table import Table, read_table
from gdcli.errors import DataError, Notify, UsageError, listing, plural
from gdcli.parallel import in_parallel

MAX_CLASSES = 100
_CELLS_WORTH_PACKING = 10_000_000  # fewer take less memory than the libraries do
_FEW_ROWS = 20  # so few may well have a class for every other row
_MOST_COUNTED, _MOST_CODES = 12, 10  # classes numbered in a run, as months are, and with gaps
_MOST_FRACTIONS = 2  # among codes, as in doses of 0.5, 1 and 2
_NAMES_OF_CLASSES = ("class", "label")
# For suggesting another target.
_MOST_LOOKED_AT = 1000  # columns, and the first cells of each
_FEW_WORDS, _FEW_NUMBERS = 10, 3  # different values
# So that sums and ratios of weights stay within what a float can hold.
LEAST_WEIGHT, MOST_WEIGHT = 1e-100, 1e100


@dataclass(frozen=True)
class TableSummary:
    """What was read, without its rows."""

    name: str
    schema: Schema
    rows: int
    class_rows: tuple[int, ...]
    target_range: tuple[float, float]  # in regression
    pairs: dict[int, tuple[str, ...]]  # the values of each text column that has just two
    weight: Feature | None
    left_out: dict[str, str]  # what, and why
    other_targets: Sequence[str]  # likely ones, if the target was not named
    structure: new_rows.Structure = field(default_factory=new_rows.Structure)


def prepare_training(
    file: TableFile, options: BoostOptions, notify: Notify, may_divide: bool = True
) -> tuple[TableSummary, Dataset]:
    """Unless training `may_divide` the rows, columns that are no features need not be read."""
    roles = {"--weight": options.weight, "--group": options.group, "--time": options.time}
    weight, group, time = (
        file.choose(name, flag) if name else None for flag, name in roles.items()
    )
    target, places = _choose_columns(file, options, weight, group, time)
    named = [place for place in (group, time) if place is not None]
    readings: dict[int, Reading] = dict.fromkeys((*places, *named, target))
    readings |= {} if weight is None else {weight: AsNumbers()}
    readings |= {} if group is None else {group: AsText()}
    if options.task == Task.REGRESSION:
        readings[target] = AsNumbers()
    table = read_table(
        file,
        readings,
        notify,
        target,
        None if options.task else partial(is_measurement, file.names[target]),
    )
    left_out = _useless_columns(file, table, places, named=bool(options.features))
    if not (named or options.shuffle):
        table = _with_unused_columns(file, table) if may_divide else table
        others = {p: column for p, column in table.columns.items() if p not in (target, weight)}
        unasked = {p: c for p, c in others.items() if not (options.features and p in places)}
        group, time = new_rows.find_group(unasked), new_rows.find_time(others)
    structure = new_rows.Structure(*(None if p is None else file.names[p] for p in (group, time)))
    # Under a heading such as id, new rows may well share the groups, so the column stays.
    if structure.members and group in places and len(places) > len(left_out) + 1:
        left_out.setdefault(file.names[group], f"it names {structure.members}")
    for name, reason in left_out.items():
        back = "" if reason == "empty" else " --features brings it back."
        notify(f"Left out column '{name}': {reason}.{back}")
    places = [place for place in places if file.names[place] not in left_out]
    lines, table = table.lines, _usable_rows(file, table, target, weight, left_out, notify)
    kept_rows = np.searchsorted(lines, table.lines) if len(table.lines) < len(lines) else None
    likely_targets = [] if options.target else _likely_targets(table, places)
    column = _checked_target(file, table.columns[target], options, likely_targets)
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
    data = replace(
        data,
        groups=None if group is None else new_rows.groups_of(table.columns[group]),
        times=None if time is None else new_rows.times_of(table.columns[time], file.name),
        are_counts=group is None and time is None and new_rows.are_counts(data),
    )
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
    summary = TableSummary(
        file.name,
        schema,
        len(data),
        tuple(np.bincount(data.labels).tolist()) if data.classes else (),
        (float(data.labels.min()), float(data.labels.max())),
        {
            place: column.labels
            for place, column in enumerate(columns)
            if isinstance(column, TextColumn) and len(column.labels) == 2
        },
        weight_column,
        left_out,
        likely_targets,
        structure,
    )
    if len(data) * len(columns) >= _CELLS_WORTH_PACKING:
        data = replace(data, columns=list(in_parallel(_packed, columns)))
    return summary, data


def _packed(column: Column) -> Column:
    return column.packed() if isinstance(column, NumberColumn) else column


def prepare_test(file: TableFile, training: TableSummary, data: Dataset, notify: Notify) -> Dataset:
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
        for feature, c in zip(schema.features, data.columns, strict=True)
    ]
    columns, tallies = matched(inputs, (table.columns[p] for p in places[1 : len(inputs) + 1]))
    census = Census(file.name, inputs)
    census.add(tallies)
    census.report(notify)
    return Dataset(columns, labels, schema.classes, _weights(table, weight), lines=table.lines)


def _choose_columns(
    file: TableFile, options: BoostOptions, weight: int | None, group: int | None, time: int | None
) -> tuple[int, list[int]]:
    dropped = {*file.choose_all(options.drop, "--drop")}
    named = file.choose_all(options.features, "--features")
    if options.target:
        target = file.choose(options.target, "--target")
    else:
        columns = range(file.index_width, len(file.names))
        free = [place for place in columns if place not in (weight, group, time, *dropped)]
        headed = (place for place in free if file.names[place].lower() in TARGET_NAMES)
        target = next(headed, free[-1] if free else 0)
    if target in (*named, *dropped, weight, group, time):
        raise UsageError(
            f"'{file.names[target]}' is the target, so no other option can name it.",
            "Name another with --target.",
        )
    for place, role in ((weight, "weights"), (group, "groups")):
        if place is not None and place in named:
            raise UsageError(f"'{file.names[place]}' holds the {role}, so it cannot be a feature.")
    taken = {target, weight, group, *dropped}
    return target, [place for place in named or range(len(file.names)) if place not in taken]


def _with_unused_columns(file: TableFile, table: Table) -> Table:
    """Those that may hold groups or dates, since dropping such a column unties no rows."""
    for place, name in enumerate(file.names):
        is_name = new_rows.may_hold_groups(name)
        if place not in table.columns and (is_name or new_rows.may_hold_dates(name)):
            with suppress(DataError):  # it may have been dropped because it cannot be read
                more = read_table(file, {place: AsText() if is_name else None}, lambda _: None)
                table = replace(table, columns=table.columns | more.columns)
    return table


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


def is_measurement(name: str, distinct: Floats, rows: int) -> bool:
    """Numbers are classes only if they look like codes or ratings: a few values that repeat."""
    count, fractions = len(distinct), np.count_nonzero(distinct != np.floor(distinct))
    if count <= 2:
        return False
    if distinct[0] in (-1, 0, 1) and np.array_equal(distinct, distinct[0] + np.arange(count)):
        most = min(_MOST_COUNTED, rows - 1)  # in a run from the start, one repeat is enough
    else:
        most = min(_MOST_CODES, rows // 2)
    if name.lower() in _NAMES_OF_CLASSES:
        most = max(most, min(MAX_CLASSES, rows // 2))
    return bool(count > most or fractions > _MOST_FRACTIONS)


def _checked_target(
    file: TableFile, column: Column, options: BoostOptions, others: Sequence[str]
) -> Column:
    """Classes come with the positive one last. `others` are columns that might be meant instead."""
    hint = "Name the column to predict with --target"
    hint += f", such as {listing(others, 5)}." if others else "."
    subject = f"{file.name}: the target '{column.name}'"
    if isinstance(column, NumberColumn):
        if options.positive is not None:
            raise UsageError(
                f"--positive names a class, and '{column.name}' looks like a measurement.",
                f"{hint} If its values are classes, give --task {Task.CLASSIFICATION}.",
            )
        return column
    codes, classes = present_classes(column.codes, column.labels)
    if len(classes) == 1:
        raise DataError(f"{subject} has only one class, '{classes[0]}'.", hint)
    seldom_repeats = len(codes) > _FEW_ROWS and 2 * len(classes) > len(codes)
    if len(classes) > MAX_CLASSES or (seldom_repeats and not options.task):
        if len(classes) <= MAX_CLASSES:
            hint += f" If they are classes, give --task {Task.CLASSIFICATION}."
        raise DataError(
            f"{subject} has {len(classes):,} different values in {len(codes):,} rows, "
            "which is too many for classes.",
            hint,
        )
    target = replace(column, codes=codes, labels=classes)
    return _with_positive_last(target, options.positive)


def _likely_targets(table: Table, places: Sequence[int]) -> list[str]:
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


def _with_positive_last(target: TextColumn, positive: str | None) -> TextColumn:
    classes = target.labels
    if positive is None and len(classes) == 2 and classes[0] == "+":
        positive = "+"  # although it sorts first
    if positive is None:
        return target
    place = Vocabulary(classes, target.verbatim, rules=1).find([positive.strip()])[0]
    if len(classes) > 2 or place < 0:
        problem = "needs two classes" if len(classes) > 2 else f"'{positive}' is not a class"
        raise UsageError(f"--positive {problem}.", f"'{target.name}' has {listing(classes)}.")
    return target if place else replace(target, codes=1 - target.codes, labels=classes[::-1])


def _test_classes(file: TableFile, found: TextColumn, schema: Schema, notify: Notify) -> Integers:
    labels = Vocabulary(schema.classes, found.verbatim).recode(found).codes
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
