"""The columns of a table that an expression uses, as plain numbers with no gaps."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gdcli.data.columns import Column, Floats, Integers, NumberColumn, TextColumn
from gdcli.data.sources.table_file import TableFile
from gdcli.data.table import read_table
from gdcli.data.trained.schema import Feature, feature_of
from gdcli.data.values.labels import TRUTHS
from gdcli.data.values.numbers import looks_like_number
from gdcli.descent.problem.table.units import UNIT_NAMES, plain_unit
from gdcli.errors import DataError, Notify, UsageError, listing, plural


class FitTable(NamedTuple):
    data: dict[str, Floats]
    lines: Integers  # of each row in the file
    features: dict[str, Feature]  # how each column was read


def read_columns(file: TableFile, names: Sequence[str], notify: Notify) -> FitTable:
    places = [file.names.index(name) for name in names]
    as_text = file.choose_all(file.options.text, "--text")
    if refused := [file.names[place] for place in places if place in as_text]:
        raise UsageError(
            f"--text keeps {listing(refused)} as text, but an expression needs numbers.",
            "Leave the column out of --text, or out of the expression.",
        )
    table = read_table(file, dict.fromkeys(places), notify)
    columns = {place: _truths_as_numbers(column, notify) for place, column in table.columns.items()}
    table = replace(table, columns=columns)
    features = {column.name: feature_of(column, place) for place, column in columns.items()}
    incomplete = np.any([column.missing for column in table.columns.values()], axis=0)
    if incomplete.all():
        raise DataError(f"{file.name} has no row with a value in each of {listing(names)}.")
    if count := int(incomplete.sum()):
        notify(f"{file.name}: left out {plural(count, 'row')} with a missing cell.")
    table = table.take(~incomplete)
    data = {}
    for column in table.columns.values():
        if isinstance(column, TextColumn):
            code = int(np.argmax([not looks_like_number(label) for label in column.labels]))
            line = table.lines[np.argmax(column.codes == code)]
            message = f"{file.locate(line, column.name)}: '{column.labels[code]}' is not a number."
            raise DataError(message, "An expression needs numbers. Code two classes as 0 and 1.")
        data[column.name] = _in_plain_units(column, notify)
    return FitTable(data, table.lines, features)


def _truths_as_numbers(column: Column, notify: Notify) -> Column:
    """A column of yes and no, or of True and False, is 1 and 0."""
    if isinstance(column, NumberColumn):
        return column
    words, (true, false) = [label.casefold() for label in column.labels], TRUTHS
    if not {*words} <= {*true, *false}:
        return column
    counts = (f"{label} as {int(label.casefold() in true)}" for label in column.labels)
    notify(f"Column '{column.name}' counts {' and '.join(counts)}.")
    values = np.array([*(word in true for word in words), np.nan])  # a missing cell's code is -1
    return NumberColumn(column.name, values[column.codes])


def _in_plain_units(column: NumberColumn, notify: Notify) -> Floats:
    if column.form.scale not in UNIT_NAMES:
        return column.values
    notify(f"Column '{column.name}' counts as {UNIT_NAMES[column.form.scale]}.")
    return column.values / plain_unit(column.form)
