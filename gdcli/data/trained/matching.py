"""Find a model's columns in another file, and read them as training did."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from gdcli.data.columns import Form, TextColumn
from gdcli.data.opening import open_table
from gdcli.data.options import Expected, ReadOptions, TableSource
from gdcli.data.sources.table_file import TableFile
from gdcli.data.trained.schema import Feature, Schema
from gdcli.data.values.labels import find_labels
from gdcli.data.values.typed import AsText
from gdcli.errors import DataError, Notify, listing, plural


def open_like(
    schema: Schema, source: TableSource, options: ReadOptions, notify: Notify
) -> TableFile:
    names = tuple(column.name for column in (*schema.features, schema.target))
    expected = Expected(names if schema.has_header else (), schema.width, schema.delimiter)
    options = replace(options, missing=options.missing + schema.missing_tokens)
    return open_table(source, options, notify, expected)


def find_columns(schema: Schema, file: TableFile, wanted: Iterable[Feature]) -> list[int]:
    wanted = list(wanted)
    if not schema.has_header:
        by_name = [file.find(feature.name) for feature in wanted if file.layout.has_header]
        if not by_name or None in by_name:
            return _by_position(schema, file, wanted)
    places = [_by_name(schema, file, feature) for feature in wanted]
    if absent := [f.name for f, place in zip(wanted, places, strict=True) if place is None]:
        found = f"Its columns are {listing(file.names, 30)}."
        raise DataError(
            f"{file.name} lacks {listing(absent)}, which the model needs.",
            found
            if file.layout.has_header
            else "It needs a header line, as the training file had.",
        )
    return [place for place in places if place is not None]


def reading_for(feature: Feature) -> Form | AsText:
    return feature.form or AsText(feature.verbatim)


def recode(column: TextColumn, labels: Sequence[str]) -> TextColumn:
    """The same cells, coded by `labels`. Any other value gets the code after the last."""
    places = find_labels(column.labels, labels, column.verbatim)
    codes = np.append(np.where(places < 0, len(labels), places), -1)[column.codes]
    return replace(column, codes=codes, labels=tuple(labels))


def _by_name(schema: Schema, file: TableFile, feature: Feature) -> int | None:
    """A column with no heading is x1 by its position alone, and need not be the model's x1."""
    place = file.find(feature.name)
    if place is None or file.layout.headings[place]:
        return place
    lacks_target = feature.position < schema.target.position and len(file.names) == schema.width - 1
    laid_out_alike = len(file.names) == schema.width or lacks_target
    return place if laid_out_alike and place + 1 == feature.position else None


def _by_position(schema: Schema, file: TableFile, wanted: Sequence[Feature]) -> list[int]:
    width = len(file.names)
    if width == schema.width:
        return [feature.position - 1 for feature in wanted]
    if width == schema.width - 1 and schema.target not in wanted:
        return [f.position - 1 - (f.position > schema.target.position) for f in wanted]
    raise DataError(
        f"{file.name} has {plural(width, 'column')}, but the training file had {schema.width}.",
        "That file had no header, so columns are matched by position."
        + ("" if schema.target in wanted else " Only the target may be left out."),
    )
