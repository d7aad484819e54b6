"""Match a new table's text to the values that a column held in training."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gdcli.data.columns import Integers, TextColumn
from gdcli.data.values.labels import TRUTHS, label_keys
from gdcli.parallel import computed_once

UNSEEN = -1

# What may stand between two words. The hyphen of `temp -5` is a sign, and stays.
_BETWEEN_WORDS = re.compile(r"(?<=[^\W_])(?:[ _-]*[ _]|-)(?=[^\W_])")


class Unseen(NamedTuple):
    """The cells of a column whose values training never saw."""

    cells: int = 0
    example: str = ""


class Vocabulary:
    """A column's trained values. Unless `exact`, `one_year` is `One year`, and `1` is `True`."""

    def __init__(
        self, values: Sequence[str], verbatim: bool, exact: bool = False, is_complete: bool = True
    ) -> None:
        self.values = tuple(values)
        self.is_complete = is_complete  # format 1 kept only the values that its stumps ask about
        self._verbatim, self._exact = verbatim, exact or verbatim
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
        truths = [(words, places[word]) for words in TRUTHS for word in words if word in places]
        if len(self.values) == 2 and tuple(words for words, _ in truths) == TRUTHS:
            return {word: place for words, place in truths for word in words}
        return places


def _run_together(key: str) -> str:
    """Two numbers stay apart: 1-2 is not 12."""

    def replacement(gap: re.Match[str]) -> str:
        return " " if (key[gap.start() - 1] + key[gap.end()]).isdigit() else ""

    return _BETWEEN_WORDS.sub(replacement, key)
