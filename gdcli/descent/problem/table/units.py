"""An equation counts dates in days, so that rates are per day. The reader holds seconds."""

from gdcli.data.columns import DAY, Form

UNIT_NAMES = {
    "date": "days since 1970-01-01",
    "datetime": "days since 1970-01-01",
    "time": "seconds since midnight",
}


def plain_unit(form: Form | None) -> int:
    """What a column's values are divided by."""
    return DAY if form and form.scale in ("date", "datetime") else 1
