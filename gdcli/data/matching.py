"""Match a new table to a model: find its columns, recognise their values, and say what is new."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gdcli.data.cells import AsText
from gdcli.data.columns import Column, Form, Integers, NumberColumn, TextColumn
from gdcli.data.options import RULES, Expected, ReadOptions, TableSource
from gdcli.data.schema import Feature, Schema
from gdcli.data.table import open_table
from gdcli.data.table_file import TableFile
from gdcli.data.text import TRUTHS, label_keys
from gdcli.errors import DataError, Notify, listing, plural, shorten
from gdcli.parallel import computed_once


def open_like(
    schema: Schema, source: TableSource, options: ReadOptions, notify: Notify
) -> TableFile:
    names = tuple(column.name for column in (*schema.features, schema.target))
    headings = names if schema.has_header else ()
    expected = Expected(
        headings, schema.width, schema.delimiter, schema.missing_tokens, schema.rules
    )
    return open_table(source, options, notify, expected)


def find_columns(schema: Schema, file: TableFile, wanted: Sequence[Feature]) -> list[int]:
    find = _by_name if _goes_by_name(schema, file, wanted) else _by_position
    places = [find(schema, file, feature) for feature in wanted]
    uses = Counter(places)  # one column cannot stand for both `Size` and `size`
    if absent := [
        feature.name
        for feature, place in zip(wanted, places, strict=True)
        if place is None or (uses[place] > 1 and file.names[place] != feature.name)
    ]:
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
    return feature.form or AsText(feature.verbatim, feature.kept_words)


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


UNSEEN = -1
_LETTERS = ("t", "f", "y", "n")  # which stand for true and false from format 3 on

# What may stand between two words. The hyphen of `temp -5` is a sign, and stays.
_BETWEEN_WORDS = re.compile(r"(?<=[^\W_])(?:[ _-]*[ _]|-)(?=[^\W_])")


class Unseen(NamedTuple):
    """The cells of a column whose values training never saw."""

    cells: int = 0
    example: str = ""


class Vocabulary:
    """A column's trained values. By today's `rules`, `one_year` is `One year` and `t` is `True`."""

    def __init__(
        self, values: Sequence[str], verbatim: bool, rules: int = RULES, is_complete: bool = True
    ) -> None:
        self.values = tuple(values)
        self.is_complete = is_complete  # format 1 kept only the values that its stumps ask about
        self._verbatim, self._exact = verbatim, verbatim or rules == 1
        self._truths = tuple(
            tuple(w for w in words if rules > 2 or w not in _LETTERS) for words in TRUTHS
        )
        self._places = {key: place for place, key in enumerate(self._keys(values))}

    def find(self, spellings: Sequence[str]) -> Integers:
        """Each spelling's place among the values, or UNSEEN."""
        return np.array([self._place(key) for key in self._keys(spellings)], np.intp)

    def spellings(self, value: str) -> list[str]:
        """The usual ways to write `value` that `find` takes for it. SQL has to list them."""
        gaps = [_BETWEEN_WORDS.sub(gap, value) for gap in (" ", "_", "-", "")]
        tried = list(dict.fromkeys([value, *gaps, *(word for words in TRUTHS for word in words)]))
        places = self.find(tried)
        return [
            spelling for spelling, place in zip(tried, places, strict=True) if place == places[0]
        ]

    def recode(self, column: TextColumn) -> tuple[TextColumn, Unseen]:
        """The same cells, coded by the values. Any other value gets the code after the last."""
        places, other = self.find(column.labels), len(self.values)
        codes = np.append(np.where(places == UNSEEN, other, places), -1)[column.codes]
        unseen = column.codes[codes == other]
        example = column.labels[unseen[0]] if len(unseen) else ""
        return replace(column, codes=codes, labels=self.values), Unseen(len(unseen), example)

    def _keys(self, spellings: Sequence[str]) -> list[str]:
        """The spellings that training itself takes for one value have one key."""
        keys: list[str] = label_keys(pa.array(spellings, pa.string()), self._verbatim).to_pylist()
        return keys

    def _place(self, key: str) -> int:
        if key in self._places or self._exact:
            return self._places.get(key, UNSEEN)
        return self._loose_places.get(_run_together(key), UNSEEN)

    @computed_once
    def _loose_places(self) -> dict[str, int]:
        """A spelling that could be either of two values is neither."""
        pairs = [(_run_together(key), place) for key, place in self._places.items()]
        claims = Counter(key for key, _ in pairs)
        places = {key: place for key, place in pairs if claims[key] == 1}
        truths = [
            (words, places[word]) for words in self._truths for word in words if word in places
        ]
        if len(self.values) == 2 and tuple(words for words, _ in truths) == self._truths:
            return {word: place for words, place in truths for word in words}
        return places


def _run_together(key: str) -> str:
    """Two numbers stay apart: 1-2 is not 12."""

    def replacement(gap: re.Match[str]) -> str:
        return " " if (key[gap.start() - 1] + key[gap.end()]).isdigit() else ""

    return _BETWEEN_WORDS.sub(replacement, key)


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
    """Counts what a new table holds that training never saw, as it changes predictions quietly."""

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
