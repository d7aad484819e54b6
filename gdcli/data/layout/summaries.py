"""The totals and notes of a table that has been read to its end."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from gdcli.data.columns import Column, Floats, Integers, Mask, NumberColumn, TextColumn
from gdcli.data.layout.suspects import Claim, Suspect, rows_of
from gdcli.data.layout.tally import tallies_between
from gdcli.data.layout.totals import Totals
from gdcli.data.values.cells import MISSING, MOST_STRAYS, Cells, Kind
from gdcli.data.values.number_column import rough_numbers
from gdcli.data.values.readings import Reading, kind_of


def summary_rows(
    suspects: Sequence[Suspect],
    lines: Integers,
    unnamed: Integers,
    columns: Mapping[int, NumberColumn | Cells],
    readings: Mapping[int, Reading],
    labels: Cells | None,
    is_quantity: bool,
    keep_rows: bool,
) -> Mask:
    """`labels` is the target's column, if there is a target. It holds classes, or a quantity."""
    rows = rows_of(suspects, lines)
    ordinary = np.ones(len(lines), bool)
    ordinary[rows] = False
    if not ordinary.any() or not (suspects or (is_quantity and len(unnamed))):
        return np.zeros(len(lines), bool)
    if not suspects:  # only the target can show a total, so the rest need not be summed
        columns = {place: column for place, column in columns.items() if column is labels}
    numbers: dict[int, Floats] = {}
    has_stray = np.zeros(len(rows), bool)
    for place, column in columns.items():
        if isinstance(column, NumberColumn):
            numbers |= {place: column.values} if column.form.scale == "number" else {}
        elif (kind := _kind_among(column, ordinary, readings[place])) != Kind.TEXT:
            has_stray |= column is not labels and strays(column.take(~ordinary))
            numbers |= {place: rough_numbers(column)} if kind == Kind.NUMBER else {}

    uses = Counter(suspect.word for suspect in suspects)
    # Where many rows have it, the word is rather a value: a dose of 10, 20 or Max.
    is_rare = np.array([uses[s.word] <= max(1, MOST_STRAYS * len(lines)) for s in suspects], bool)
    claims = np.array([suspect.claim for suspect in suspects], object)
    unlabelled, shares_label = label_facts(labels, rows)
    is_note = (claims == Claim.NOTE) & ~shares_label
    if keep_rows:
        ordinary[rows] = ~((claims != Claim.NOTHING) & unlabelled | is_note & (labels is None))
        return ~ordinary
    cannot_be_data = is_note | has_stray & is_rare | unlabelled & (claims != Claim.NOTHING)
    # A few class labels easily sum to another, so theirs counts only if no feature is a number.
    is_target = np.array([columns[place] is labels for place in numbers], bool)
    totals = Totals(
        ~is_target | is_quantity | (len(numbers) == 1),
        int(is_target.argmax()) if is_quantity and is_target.any() else None,
    )
    shares_class = shares_label & (not is_quantity)  # a maximum is always some row's quantity
    figures = list(numbers.values())
    return totals.find(suspects, lines, figures, cannot_be_data, shares_class, unnamed)


def ends_in_total_class(columns: Iterable[Column], labels: TextColumn) -> bool:
    """Whether the last row has a class of its own, such as Total, and sums the rows above."""
    code = labels.codes[-1]
    is_total = code >= 0 and re.fullmatch(Claim.SUM.value, labels.labels[code].lower())
    if not is_total or np.count_nonzero(labels.codes == code) > 1:
        return False
    numbers = [column.values for column in columns if isinstance(column, NumberColumn)]
    above, _ = tallies_between(numbers, np.array([len(labels) - 1]))
    return bool(above.summed_by(np.array([values[-1] for values in numbers])).any())


def label_facts(labels: Cells | None, rows: Integers) -> tuple[Mask, Mask]:
    """Which of `rows` have no label, and which have one that another row has too."""
    if labels is None:
        return np.zeros(len(rows), bool), np.zeros(len(rows), bool)
    codes = labels.codes[rows]
    return codes == MISSING, np.append(labels.counts > 1, [True, False])[codes]


def strays(cells: Cells) -> Mask:
    """The rows whose cell is neither missing, nor a number, nor a date."""
    cells = cells.as_values
    return cells.rows_with(~cells.numbers.readable & ~cells.dates.readable)


def _kind_among(cells: Cells, rows: Mask, reading: Reading) -> Kind:
    others = cells.take(rows)
    is_empty = reading is None and not len(others.distinct)
    return Kind.TEXT if is_empty else kind_of(others, reading)
