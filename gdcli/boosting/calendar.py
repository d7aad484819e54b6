"""A date's weekday, month and hour, as features of their own. All are those of UTC.

Such a feature has the `position` of its date column, which is all that a new table needs.
"""

from dataclasses import replace

import numpy as np

from gdcli.boosting.dataset import Dataset
from gdcli.data.columns import DAY, Column, NumberColumn, TextColumn
from gdcli.data.schema import Feature, Schema, feature_of

# Each from 1 January 1970, where the seconds of a date begin.
WEEKDAYS = ("Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday")
MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
# Until its values have come round again, a part says no more than the date itself.
_LEAST_SPAN = {"weekday": 14 * DAY, "month": 400 * DAY, "hour": 2 * DAY}


def parts_of(feature: Feature) -> tuple[str, ...]:
    parts = {"date": ("weekday", "month"), "datetime": ("weekday", "month", "hour")}
    return parts.get(feature.form.scale, ()) if feature.form else ()


def with_calendar(schema: Schema, data: Dataset) -> tuple[Schema, Dataset]:
    """The training rows, with the parts of their dates as further columns."""
    features, columns = list(schema.features), list(data.columns)
    names = {feature.name for feature in (schema.target, *features)}
    for feature, dates in zip(schema.features, data.columns, strict=True):
        for part in parts_of(feature):
            least, most = span_of(dates)
            column = part_of(dates, part)
            if most - least >= _LEAST_SPAN[part] and column.name not in names and _varies(column):
                features.append(replace(feature_of(column, feature.position - 1), part=part))
                columns.append(column)
    return replace(schema, features=tuple(features)), replace(data, columns=columns)


def with_calendar_like(schema: Schema, data: Dataset) -> Dataset:
    """Other rows, with the further columns that training was given."""
    added = [part_of(data.columns[schema.source_of(f)], f.part) for f in schema.features if f.part]
    return replace(data, columns=[*data.columns, *added])


def part_of(dates: Column, part: str) -> Column:
    """Hours are numbers, so that one question can tell the night from the day."""
    assert isinstance(dates, NumberColumn)
    name = f"{part} of {dates.name}"
    if part == "hour":
        return NumberColumn(name, dates.values % DAY // 3600)
    days = (np.nan_to_num(dates.values) // DAY).astype("datetime64[D]")
    words, counted = (WEEKDAYS, days) if part == "weekday" else (MONTHS, days.astype("M8[M]"))
    labels = tuple(sorted(words))
    codes = np.searchsorted(labels, words)[counted.astype(np.int64) % len(words)]
    return TextColumn(name, np.where(dates.missing, -1, codes).astype(np.int32), labels)


def span_of(column: Column) -> tuple[float, float]:
    """The least and the greatest number, or NaN for a column with none."""
    assert isinstance(column, NumberColumn)
    return float(np.fmin.reduce(column.values)), float(np.fmax.reduce(column.values))


def _varies(column: Column) -> bool:
    cells = column.codes if isinstance(column, TextColumn) else column.values
    return bool(np.ptp(cells[~column.missing]))
