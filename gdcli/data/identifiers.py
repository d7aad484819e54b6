"""Columns that name rows rather than describe them. In a sorted file they give the label away."""

import re

import numpy as np

from gdcli.data.columns import Column, NumberColumn, TextColumn

_FEWEST_NAMES = 8  # in a shorter table, even colours may all differ
_FEWEST_NUMBERS = 21  # a textbook's x often runs 1, 2, 3 up to 10 or 20
_NEARLY_ALL = 0.9
_FIRST_CELLS = 1000  # they rule out most columns

_ALWAYS = re.compile(r"id|unnamed: 0(?:\.[0-9]+)?|", re.IGNORECASE)  # pandas leaves its index blank
_COUNTER = re.compile(r"(?i:#|no\.?|nr\.?|nomor|index|idx|row|row ?number|.*[ _]id)|.*[a-z]I[dD]")
_TIME = re.compile(
    r"(?:.*[ _])?(?:t|time|(?:second|minute|hour|day|week|month|quarter|year|period)s?"
    r"|waktu|detik|menit|jam|hari|minggu|bulan|tahun|periode)(?:[ _(\[].*)?",
    re.IGNORECASE,
)


def is_named_identifier(column: Column, heading: str | None) -> bool:
    """`heading` is None in a headerless file."""
    return heading is not None and bool(_ALWAYS.fullmatch(heading)) and _never_repeats(column)


def looks_like_identifier(column: Column, heading: str | None) -> str | None:
    """What the values look like, if they would only name the rows."""
    if isinstance(column, TextColumn):
        counts = column.counts()
        differs = np.count_nonzero(counts) > _NEARLY_ALL * counts.sum()
        return "text that hardly repeats" if differs and counts.sum() >= _FEWEST_NAMES else None
    return (
        "row numbers" if column.form.scale == "number" and _counts_rows(column, heading) else None
    )


def _counts_rows(column: NumberColumn, heading: str | None) -> bool:
    is_named = heading is not None and (_COUNTER.fullmatch(heading) or _ALWAYS.fullmatch(heading))
    if not is_named and _TIME.fullmatch(heading or ""):
        return False
    start = column.values[:_FIRST_CELLS]
    start = start[~np.isnan(start)]
    if len(start) < _FEWEST_NUMBERS:
        return False
    counts_up = (np.diff(start) == 1).mean() > _NEARLY_ALL and start[0] in (0, 1)
    if not counts_up and not is_named:
        return False
    values = column.values[~column.missing]
    if is_named:  # sorted, filtered or started again, they no longer count up
        return bool((values % 1 == 0).all() and (counts_up or _never_repeats(column)))
    steps = np.diff(values)
    return bool((steps >= 1).all() and (steps == 1).mean() > _NEARLY_ALL)


def _never_repeats(column: Column) -> bool:
    if isinstance(column, NumberColumn):
        return not (np.diff(np.sort(column.values)) == 0).any()
    return bool(column.counts().max(initial=0) <= 1)
