"""Match a new table to a model: find its columns, recognise their values, and say what is new."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gdcli.data.cells import AsText
from gdcli.data.columns import Column, Form, Integers, NumberColumn, TextColumn
from gdcli.data.options import RULES, Expected, ReadOptions, TableSource
from gdcli.data.schema import Feature, Schema
from gdcli.data.sources import TableFile
from gdcli.data.table import open_table
from gdcli.data.text import TRUTHS, label_keys
from gdcli.errors import DataError, Notify, listing, plural, shorten
from gdcli.parallel import computed_once

UNSEEN = -1
_LETTERS = ("t", "f", "y", "n")  # which stand for true and false from format 3 on

# What may stand between two words. The hyphen of `temp -5` is a sign, and stays.
_BETWEEN_WORDS = re.compile(r"(?<=[^\W_])(?:[ _-]*[ _]|-)(?=[^\W_])")

# What training may leave open in a `Form`, for the new cells to settle.
_OPEN_TO_NEW_CELLS = {
    "decimal": ("decimal mark", ", and name its mark with --decimal"),
    "date_order": ("order of day and month", ", and name it with --date-order"),
    "prefix": ("unit", ""),
    "suffix": ("unit", ""),
}


def open_like(
    schema: Schema, source: TableSource, options: ReadOptions, notify: Notify
) -> TableFile:
    names = tuple(column.name for column in (*schema.features, schema.target))
    names = names if schema.has_header else ()
    expected = Expected(names, schema.width, schema.delimiter, schema.missing_tokens, schema.rules)
    return open_table(source, options, notify, expected)


def find_columns(schema: Schema, file: TableFile, wanted: Sequence[Feature]) -> list[int]:
    # The columns of a file with no header are x1, x2 and so on, and a new file may say so.
    is_headed = file.layout.has_header and all(file.find(f.name) is not None for f in wanted)
    if not (schema.has_header or is_headed):
        return _by_position(schema, file, wanted)
    places = [_by_name(schema, file, feature) for feature in wanted]
    uses = Counter(places)  # one column cannot stand for both `Size` and `size`
    if absent := [
        feature.name
        for feature, place in zip(wanted, places, strict=True)
        if place is None or (uses[place] > 1 and file.names[place] != feature.name)
    ]:
        raise DataError(
            f"{file.name} lacks {listing(absent)}, which the model needs.",
            f"Its columns are {listing(file.names, 30)}."
            if file.layout.has_header
            else "It needs a header line, as the training file had.",
        )
    return [place for place in places if place is not None]


def reading_for(feature: Feature) -> Form | AsText:
    return feature.form or AsText(feature.verbatim, feature.kept_words)


def _by_name(schema: Schema, file: TableFile, feature: Feature) -> int | None:
    """A column with no heading is x1 by its position alone, and need not be the model's x1."""
    place = file.find(feature.name)
    if place is None or file.layout.headings[place]:
        return place
    lacks_target = feature.position < schema.target.position and len(file.names) == schema.width - 1
    laid_out_alike = len(file.names) == schema.width or lacks_target
    return place if laid_out_alike and place + 1 == feature.position else None


def _by_position(schema: Schema, file: TableFile, wanted: Sequence[Feature]) -> list[int]:
    target, needs_target = schema.target.position, schema.target in wanted
    lacks_target = len(file.names) == schema.width - 1 and not needs_target
    if wanted and not lacks_target and len(file.names) != schema.width:
        raise DataError(
            f"{file.name} has {plural(len(file.names), 'column')}, "
            f"but the training file had {schema.width}.",
            "That file had no header, so columns are matched by position."
            + ("" if needs_target else " Only the target may be left out."),
        )
    return [f.position - 1 - (lacks_target and f.position > target) for f in wanted]


class Vocabulary:
    """A column's trained values. By today's `rules`, `one_year` is `One year` and `t` is `True`."""

    def __init__(
        self, values: Sequence[str], verbatim: bool, rules: int = RULES, is_complete: bool = True
    ) -> None:
        self.values = tuple(values)
        self.is_complete = is_complete  # format 1 kept only the values that its stumps ask about
        self._verbatim, self._exact = verbatim, verbatim or rules == 1
        self._truths = [[w for w in words if rules > 2 or w not in _LETTERS] for words in TRUTHS]
        self._places = {key: place for place, key in enumerate(self._keys(values))}

    def find(self, spellings: Sequence[str]) -> Integers:
        """Each spelling's place among the values, or UNSEEN."""
        return np.array([self._place(key) for key in self._keys(spellings)], np.intp)

    def spellings(self, value: str) -> list[str]:
        """The usual ways to write `value` that `find` takes for it. SQL has to list them."""
        gaps = [_BETWEEN_WORDS.sub(gap, value) for gap in (" ", "_", "-", "")]
        tried = list(dict.fromkeys([value, *gaps, *(word for words in TRUTHS for word in words)]))
        places = self.find(tried)
        return list(compress(tried, places == places[0]))

    def recode(self, column: TextColumn) -> TextColumn:
        """The same cells, coded by the values. Any other value gets the code after the last."""
        places = self.find(column.labels)
        codes = np.append(np.where(places == UNSEEN, len(self.values), places), -1)[column.codes]
        return replace(column, codes=codes, labels=self.values)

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
        truths = [(words, places[w]) for words in self._truths for w in words if w in places]
        if len(self.values) == 2 and [words for words, _ in truths] == self._truths:
            return {word: place for words, place in truths for word in words}
        return places


def _run_together(key: str) -> str:
    """Two numbers stay apart: 1-2 is not 12."""

    def replacement(gap: re.Match[str]) -> str:
        return " " if (key[gap.start() - 1] + key[gap.end()]).isdigit() else ""

    return _BETWEEN_WORDS.sub(replacement, key)


class FittedRange(NamedTuple):
    """The numbers that an equation was fitted to."""

    least: float
    most: float


class Input(NamedTuple):
    """A column that a model needs."""

    feature: Feature
    seen: Vocabulary | FittedRange | None = None  # in training


class Tally(NamedTuple):
    """What a column holds, in some rows."""

    is_empty: bool
    form: Form  # how those rows turned out to be written
    unseen: int  # cells that are unlike any in training
    example: str  # how they are, and the first of them


def matched(inputs: Sequence[Input], columns: Iterable[Column]) -> tuple[list[Column], list[Tally]]:
    """The columns, with their text coded by the trained values."""
    results, tallies = [], []
    for (_, seen), column in zip(inputs, columns, strict=True):
        result, unseen, example = column, 0, ""
        if isinstance(seen, Vocabulary) and isinstance(column, TextColumn):
            result = seen.recode(column)
            codes = column.codes[result.codes == len(seen.values)]
            if seen.is_complete and (unseen := len(codes)):
                first = shorten(column.labels[codes[0]])
                example = f"with a value unseen in training, such as '{first}'"
        elif isinstance(seen, FittedRange) and isinstance(column, NumberColumn):
            values = column.values[(column.values < seen.least) | (column.values > seen.most)]
            if unseen := len(values):
                first = column.form.spell(float(values[0]))
                example = f"outside the range that was fitted, such as {first}"
        form = column.form if isinstance(column, NumberColumn) else Form()
        results.append(result)
        tallies.append(Tally(bool(column.missing.all()), form, unseen, example))
    return results, tallies


class Census:
    """Counts what a new table holds that training never saw, as it changes predictions quietly."""

    def __init__(self, source: str, inputs: Sequence[Input]) -> None:
        self._subjects = [f"{source}: column '{feature.name}'" for feature, _ in inputs]
        self._tallies: Sequence[Tally] = ()

    def add(self, tallies: Sequence[Tally]) -> None:
        """Rows are added in the table's order, so that each example is the first."""
        if self._tallies and tallies:
            tallies = list(map(_sum, self._subjects, self._tallies, tallies))
        self._tallies = tallies or self._tallies

    def report(self, notify: Notify) -> None:
        for subject, tally in zip(self._subjects, self._tallies, strict=False):
            if tally.is_empty:
                notify(f"{subject} is empty in every row.")
            elif tally.unseen:
                notify(f"{subject} has {plural(tally.unseen, 'cell')} {tally.example}.")


def _sum(subject: str, earlier: Tally, later: Tally) -> Tally:
    """All the rows must settle the form in one way."""
    settled = {}
    for field, (what, hint) in _OPEN_TO_NEW_CELLS.items():
        above, below = getattr(earlier.form, field), getattr(later.form, field)
        if above and below and above != below:
            raise DataError(
                f"{subject} changes its {what} part-way, from '{above}' to '{below}'.",
                f"Write the whole column in one way{hint}.",
            )
        settled[field] = above or below
    is_empty, form = earlier.is_empty and later.is_empty, replace(earlier.form, **settled)
    return Tally(is_empty, form, earlier.unseen + later.unseen, earlier.example or later.example)
