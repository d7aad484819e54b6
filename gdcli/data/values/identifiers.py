"""Columns that name rows rather than describe them. In a sorted file they give the label away."""

import re

import numpy as np

from gdcli.data.columns import Column, NumberColumn

_FEW_ROWS = 20
_ALWAYS = re.compile(r"id|unnamed: 0(?:\.[0-9]+)?|", re.IGNORECASE)
_COUNTER = re.compile(r"(?i:#|no\.?|nr\.?|nomor|index|idx|row|row ?number|.*[ _]id)|.*[a-z]I[dD]")


def identifier_kind(column: Column, heading: str | None, has_company: bool) -> str | None:
    """Why the column is an identifier, if it is one. `heading` is None in a headerless file."""
    if heading is not None and _ALWAYS.fullmatch(heading) and _never_repeats(column):
        return "an identifier"
    if not isinstance(column, NumberColumn):
        many = np.count_nonzero(~column.missing) > _FEW_ROWS
        return "text that never repeats" if many and _never_repeats(column) else None
    values = column.values[~column.missing]
    if len(values) <= _FEW_ROWS or not has_company or column.form.scale != "number":
        return None
    counting = (np.diff(values[:1000]) == 1).mean() > 0.9 and values[0] in (0, 1)
    if counting and (np.diff(values) >= 1).all() and (np.diff(values) == 1).mean() > 0.9:
        return "row numbers"
    # Sorted, filtered or started again, they no longer count up, but their heading still tells.
    named = heading is not None and (_COUNTER.fullmatch(heading) or _ALWAYS.fullmatch(heading))
    whole = named and (values % 1 == 0).all()
    return "row numbers" if whole and (counting or _never_repeats(column)) else None


def _never_repeats(column: Column) -> bool:
    if isinstance(column, NumberColumn):
        return not (np.diff(np.sort(column.values)) == 0).any()
    return bool(np.bincount(column.codes + 1)[1:].max(initial=0) <= 1)
