"""Find a model's columns in another file, and read them as training did."""

from collections.abc import Sequence

from gdcli.data.columns import Form
from gdcli.data.opening import open_table
from gdcli.data.options import Expected, ReadOptions, TableSource
from gdcli.data.sources.table_file import TableFile
from gdcli.data.trained.schema import Feature, Schema
from gdcli.data.values.readings import AsText
from gdcli.errors import DataError, Notify, listing, plural


def open_like(
    schema: Schema, source: TableSource, options: ReadOptions, notify: Notify
) -> TableFile:
    names = tuple(column.name for column in (*schema.features, schema.target))
    headings = names if schema.has_header else ()
    expected = Expected(headings, schema.width, schema.delimiter, schema.missing_tokens)
    return open_table(source, options, notify, expected)


def locate(
    schema: Schema, file: TableFile, features: Sequence[Feature], needed: Sequence[Feature]
) -> list[int | None]:
    """Each one's place in the file, or None. The `needed` ones decide how columns are matched."""
    find = _by_name if _goes_by_name(schema, file, needed) else _by_position
    return [find(schema, file, feature) for feature in features]


def find_columns(schema: Schema, file: TableFile, wanted: Sequence[Feature]) -> list[int]:
    places = locate(schema, file, wanted, wanted)
    if absent := [f.name for f, place in zip(wanted, places, strict=True) if place is None]:
        if not _goes_by_name(schema, file, wanted):
            raise DataError(
                f"{file.name} has {plural(len(file.names), 'column')}, "
                f"but the training file had {schema.width}.",
                "That file had no header, so columns are matched by position."
                + ("" if schema.target in wanted else " Only the target may be left out."),
            )
        raise DataError(
            f"{file.name} lacks {listing(absent)}, which the model needs.",
            f"Its columns are {listing(file.names, 30)}."
            if file.layout.has_header
            else "It needs a header line, as the training file had.",
        )
    return [place for place in places if place is not None]


def reading_for(feature: Feature) -> Form | AsText:
    return feature.form or AsText(feature.verbatim, feature.na_is_value)


def _goes_by_name(schema: Schema, file: TableFile, needed: Sequence[Feature]) -> bool:
    """The columns of a file with no header are x1, x2 and so on, and a new file may say so."""
    is_headed = file.layout.has_header and all(file.find(f.name) is not None for f in needed)
    return schema.has_header or is_headed


def _by_name(schema: Schema, file: TableFile, feature: Feature) -> int | None:
    """A column with no heading is x1 by its position alone, and need not be the model's x1."""
    place = file.find(feature.name)
    if place is None or file.layout.headings[place]:
        return place
    lacks_target = feature.position < schema.target.position and len(file.names) == schema.width - 1
    laid_out_alike = len(file.names) == schema.width or lacks_target
    return place if laid_out_alike and place + 1 == feature.position else None


def _by_position(schema: Schema, file: TableFile, feature: Feature) -> int | None:
    if len(file.names) == schema.width:
        return feature.position - 1
    if len(file.names) == schema.width - 1 and feature != schema.target:
        return feature.position - 1 - (feature.position > schema.target.position)
    return None
