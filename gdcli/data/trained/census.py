"""Count what a new table holds that training never saw, since it changes predictions quietly."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from gdcli.data.columns import Column, Form, NumberColumn, TextColumn
from gdcli.data.trained.schema import Feature
from gdcli.data.trained.vocabulary import Unseen, Vocabulary
from gdcli.errors import DataError, Notify, plural, shorten

_OPEN_TO_NEW_CELLS = {
    "decimal": ("decimal mark", ", and name its mark with --decimal"),
    "date_order": ("order of day and month", ", and name it with --date-order"),
    "prefix": ("unit", ""),
    "suffix": ("unit", ""),
}


class FittedRange(NamedTuple):
    """The numbers that an equation was fitted to."""

    least: float
    most: float


class Input(NamedTuple):
    """A column that a model needs."""

    feature: Feature
    seen: Vocabulary | FittedRange | None = None  # in training


class ColumnCensus(NamedTuple):
    """Of one column, in some rows."""

    is_empty: bool
    unseen: Unseen
    form: Form | None  # how those rows turned out to be written


def matched(
    inputs: Sequence[Input], columns: Iterable[Column]
) -> tuple[list[Column], list[ColumnCensus]]:
    """The columns, with their text coded by the trained values."""
    results, tallies = [], []
    for (_, seen), column in zip(inputs, columns, strict=True):
        unseen = Unseen()
        if isinstance(seen, Vocabulary) and isinstance(column, TextColumn):
            column, unseen = seen.recode(column)
        elif isinstance(seen, FittedRange) and isinstance(column, NumberColumn):
            unseen = _outside(seen, column)
        form = column.form if isinstance(column, NumberColumn) else None
        results.append(column)
        tallies.append(ColumnCensus(bool(column.missing.all()), unseen, form))
    return results, tallies


class Census:
    def __init__(self, source: str, inputs: Sequence[Input]) -> None:
        self._source, self._inputs = source, inputs
        self._tallies: Sequence[ColumnCensus] = ()

    def add(self, tallies: Sequence[ColumnCensus]) -> None:
        """Rows are added in the table's order, so that each example is the first."""
        if self._tallies and tallies:
            tallies = list(map(self._sum, self._inputs, self._tallies, tallies))
        self._tallies = tallies or self._tallies

    def report(self, notify: Notify) -> None:
        for notice in self._notices():
            notify(f"{self._source}: {notice}")

    def _notices(self) -> Iterator[str]:
        for (feature, seen), (is_empty, unseen, _) in zip(
            self._inputs, self._tallies, strict=False
        ):
            if is_empty:
                yield f"column '{feature.name}' is empty in every row."
            elif unseen.cells and isinstance(seen, FittedRange):
                yield (
                    f"column '{feature.name}' has {plural(unseen.cells, 'cell')} outside the range "
                    f"that was fitted, such as {unseen.example}."
                )
            elif unseen.cells and isinstance(seen, Vocabulary) and seen.is_complete:
                yield (
                    f"column '{feature.name}' has {plural(unseen.cells, 'cell')} with a value "
                    f"unseen in training, such as '{shorten(unseen.example)}'."
                )

    def _sum(self, needed: Input, earlier: ColumnCensus, later: ColumnCensus) -> ColumnCensus:
        count = earlier.unseen.cells + later.unseen.cells
        unseen = Unseen(count, earlier.unseen.example or later.unseen.example)
        form = earlier.form and later.form and self._one_form(needed, earlier.form, later.form)
        return ColumnCensus(earlier.is_empty and later.is_empty, unseen, form)

    def _one_form(self, needed: Input, earlier: Form, later: Form) -> Form:
        """What training left open, the new cells may settle, but only in one way."""
        settled = {}
        for field, (what, hint) in _OPEN_TO_NEW_CELLS.items():
            above, below = getattr(earlier, field), getattr(later, field)
            if above and below and above != below:
                raise DataError(
                    f"{self._source}: column '{needed.feature.name}' changes its {what} "
                    f"part-way, from '{above}' to '{below}'.",
                    f"Write the whole column in one way{hint}.",
                )
            settled[field] = above or below
        return replace(earlier, **settled)


def _outside(span: FittedRange, column: NumberColumn) -> Unseen:
    values = column.values[(column.values < span.least) | (column.values > span.most)]
    return Unseen(len(values), column.form.spell(float(values[0]))) if len(values) else Unseen()
