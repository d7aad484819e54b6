"""Count what a new table holds that training never saw, since it changes predictions quietly."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gdcli.data.columns import Column, NumberColumn, TextColumn
from gdcli.data.trained.schema import Feature
from gdcli.data.trained.vocabulary import Unseen, Vocabulary
from gdcli.errors import plural, shorten


class Span(NamedTuple):
    """The numbers that an equation was fitted to."""

    least: float
    most: float


class Input(NamedTuple):
    """A column that a model needs."""

    feature: Feature
    seen: Vocabulary | Span | None = None  # in training


class Tally(NamedTuple):
    """Of one column, in some rows."""

    is_empty: bool
    unseen: Unseen


def matched(inputs: Sequence[Input], columns: Sequence[Column]) -> tuple[list[Column], list[Tally]]:
    """The columns, with their text coded by the trained values."""
    results, tallies = [], []
    for (_, seen), column in zip(inputs, columns, strict=True):
        unseen = Unseen()
        if isinstance(seen, Vocabulary) and isinstance(column, TextColumn):
            column, unseen = seen.recode(column)
        elif isinstance(seen, Span) and isinstance(column, NumberColumn):
            unseen = _outside(seen, column)
        results.append(column)
        tallies.append(Tally(bool(column.missing.all()), unseen))
    return results, tallies


class Census:
    def __init__(self, inputs: Sequence[Input]) -> None:
        self._inputs = inputs
        self._tallies: Sequence[Tally] = ()

    def add(self, tallies: Sequence[Tally]) -> None:
        """Rows are added in the table's order, so that each example is the first."""
        self._tallies = list(map(_sum, self._tallies, tallies)) if self._tallies else tallies

    def notices(self) -> Iterator[str]:
        for (feature, seen), (is_empty, unseen) in zip(self._inputs, self._tallies, strict=False):
            if is_empty:
                yield f"column '{feature.name}' is empty in every row."
            elif unseen.cells and isinstance(seen, Span):
                yield (
                    f"column '{feature.name}' has {plural(unseen.cells, 'cell')} outside the range "
                    f"that was fitted, such as {unseen.example}."
                )
            elif unseen.cells and isinstance(seen, Vocabulary) and seen.is_complete:
                yield (
                    f"column '{feature.name}' has {plural(unseen.cells, 'cell')} with a value "
                    f"unseen in training, such as '{shorten(unseen.example)}'."
                )


def _outside(span: Span, column: NumberColumn) -> Unseen:
    values = column.values[(column.values < span.least) | (column.values > span.most)]
    return Unseen(len(values), column.form.spell(float(values[0]))) if len(values) else Unseen()


def _sum(earlier: Tally, later: Tally) -> Tally:
    count = earlier.unseen.cells + later.unseen.cells
    example = earlier.unseen.example or later.unseen.example
    return Tally(earlier.is_empty and later.is_empty, Unseen(count, example))
