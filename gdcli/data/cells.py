"""One column's cells before they have a type, and the kind of column that they make."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdcli.data.columns import Floats, Form, Integers, Mask
from gdcli.data.dates import Dates
from gdcli.data.numbers import Numbers
from gdcli.data.options import MARKS
from gdcli.data.sources import TableFile
from gdcli.data.stored import is_text, spelled
from gdcli.data.text import DIGITS, TRUTHS, WEKA_NUMBER, as_mask, has_any, is_token, matches, trim
from gdcli.errors import DataError, shorten
from gdcli.parallel import computed_once

# A stray is a cell that is no number, in a column of numbers. With more, the column holds codes.
MOST_STRAYS = 0.05
NAMES = ("Na", "Nan", "Nat")  # sodium and people; no program spells a missing cell this way

_MISSING = -1  # as a code, it picks the entry that is appended for it
_INFINITE = "(?i)^[-+−]?(?:inf|infinity|∞)$"
_FIRST_CELLS, _SELDOM_REPEATING = 1000, 980  # if so many of those differ, so will most of a batch


class Kind(Enum):
    NUMBER = auto()
    DATE = auto()
    TEXT = auto()


@dataclass(frozen=True)
class AsText:
    """Read a column as text, whatever it holds."""

    verbatim: bool = False
    kept_words: tuple[str, ...] | None = ()  # None: as the cells suggest


@dataclass(frozen=True)
class AsNumbers:
    """Read a column as numbers, and refuse any other cell."""


Reading = Form | AsText | AsNumbers | None  # a Form is training's; None: as the cells suggest


@dataclass(eq=False)
class Cells:
    """Each distinct cell is held once, and read once."""

    file: TableFile
    place: int
    reading: Reading
    distinct: pa.Array  # trimmed; none is empty or named by --missing, but NA may be a value
    codes: Integers  # for each row, a place in `distinct` or -1 if the cell is missing
    lines: Integers
    stored: pa.Array  # the spellings of values that the source did not hold as text

    @classmethod
    def of(
        cls, file: TableFile, place: int, cells: pa.Array, lines: Integers, reading: Reading
    ) -> "Cells":
        """Of one batch. Until it is `joined`, a number or a date may be in `distinct` twice.

        Among prices or times, looking for the few repeats takes longer than reading them again.
        """
        may_repeat = is_text(cells) and not isinstance(reading, AsText)
        if may_repeat and len(pc.unique(cells[:_FIRST_CELLS])) >= _SELDOM_REPEATING:
            distinct, codes = cells, np.arange(len(cells), dtype=np.int32)
        else:
            encoded = pc.dictionary_encode(cells, null_encoding="encode")
            values, codes = encoded.dictionary, encoded.indices.to_numpy()
            distinct = pc.if_else(values.is_null(nan_is_null=True), "", spelled(values))
        among_text = pa.array(file.stored_numbers.get(place, ()), pa.string())
        stored = among_text if is_text(cells) else distinct
        found = cls(file, place, reading, distinct, codes, lines, stored)._respelled(trim(distinct))
        is_empty = as_mask(pc.equal(found.distinct, ""))
        return found.without(file.stand_ins.among(found.distinct) | is_empty)

    @classmethod
    def joined(cls, parts: Sequence["Cells"], lines: Integers) -> "Cells":
        """The cells of several batches, as one column."""
        first = parts[0]
        if len(parts) == 1 and len(first.codes) < _SELDOM_REPEATING:  # too few to be held twice
            return first
        encoded = pc.dictionary_encode(pa.chunked_array([part.distinct for part in parts]))
        new_codes = np.concatenate([np.zeros(0, np.int32), *(c.indices for c in encoded.chunks)])
        borders = np.cumsum([len(part.distinct) for part in parts])[:-1]
        codes = np.concatenate(list(map(Cells._recoded, parts, np.split(new_codes, borders))))
        distinct = encoded.chunk(0).dictionary if encoded.num_chunks else first.distinct
        stored = pa.concat_arrays([part.stored for part in parts])
        return replace(first, distinct=distinct, codes=codes, lines=lines, stored=stored)

    @property
    def name(self) -> str:
        return self.file.names[self.place]

    @property
    def trained(self) -> Form | None:
        return self.reading if isinstance(self.reading, Form) else None

    @computed_once
    def counts(self) -> Integers:
        """How many rows have each distinct cell."""
        return np.bincount(self.codes + 1, minlength=len(self.distinct) + 1)[1:]

    def without(self, missing: Mask) -> "Cells":
        """With some of the distinct cells taken as missing."""
        if not missing.any():
            return replace(self)
        codes = np.where(missing, _MISSING, np.cumsum(~missing) - 1)
        return replace(self, distinct=self.distinct.filter(~missing), codes=self._recoded(codes))

    @computed_once
    def says_missing(self) -> Mask:
        """The distinct cells such as NA or null."""
        return is_token(self.distinct)

    @computed_once
    def as_values(self) -> "Cells":
        """As a number column has them: NA and Stata's . are missing, and Weka's '1' is 1."""
        cells = self.without(self.says_missing | as_mask(pc.equal(self.distinct, ".")))
        if not has_any(cells.distinct, b"'"):
            return cells
        return cells._respelled(pc.replace_substring_regex(cells.distinct, WEKA_NUMBER, r"\1"))

    def with_truths_as_numbers(self) -> "Cells":
        words = [word for synonyms in TRUTHS for word in synonyms]
        numbers = pa.array([synonyms[-1] for synonyms in TRUTHS for _ in synonyms])
        found = numbers.take(pc.index_in(pc.ascii_lower(self.distinct), pa.array(words)))
        return self._respelled(pc.coalesce(found, self.distinct))

    @property
    def kind(self) -> Kind:
        if self.reading is None:
            return self.likely_kind
        if isinstance(self.reading, AsText):
            return Kind.TEXT
        return Kind.DATE if self.trained and self.trained.scale != "number" else Kind.NUMBER

    @computed_once
    def likely_kind(self) -> Kind:
        """A few strays do not make text: they are refused when the column is read."""
        cells = self.as_values
        is_filled = len(cells.distinct) or any(c in NAMES for c in self.distinct.to_pylist())
        if is_filled and not has_any(cells.distinct, DIGITS + b"-"):  # Rp - is 0
            return Kind.TEXT
        may_be = cells._may_be(lambda first: _or_infinite(Numbers(first).readable, first))
        if may_be and cells._is_nearly_all(_or_infinite(cells.numbers.readable, cells.distinct)):
            return Kind.NUMBER
        if not cells._may_be(lambda first: Dates(first).readable):
            return Kind.TEXT
        readings = (cells.dates.values(order) for order in cells.dates.orders)
        return Kind.DATE if any(cells._is_nearly_all(~np.isnan(r)) for r in readings) else Kind.TEXT

    @computed_once
    def numbers(self) -> Numbers:
        is_stored = as_mask(pc.is_in(self.distinct, self.stored)) if len(self.stored) else False
        return Numbers(self.distinct, is_stored)

    @computed_once
    def dates(self) -> Dates:
        return Dates(self.distinct, (self.trained or Form()).first_year)

    @computed_once
    def proven_mark(self) -> str | None:
        """The decimal mark that the most cells cannot do without."""
        proofs = {mark: self.count(self.numbers.proving(mark)) for mark in MARKS}
        return max(MARKS, key=lambda mark: proofs[mark]) if any(proofs.values()) else None

    def count(self, chosen: Mask) -> int:
        """The rows that hold one of the `chosen` distinct cells."""
        return int(self.counts[chosen].sum())

    def spread(self, values: Floats) -> Floats:
        """From a value for each distinct cell to one for each row."""
        return np.append(values, np.nan)[self.codes]

    def refuse(self, bad: Mask, problem: str, hint: str) -> None:
        """Raise an error about the first row that holds a `bad` distinct cell, if one does."""
        if bad.any():
            row = np.append(bad, False)[self.codes].argmax()
            cell = shorten(self.distinct[int(self.codes[row])].as_py())
            place = self.file.locate(self.lines[row], self.name)
            raise DataError(f"{place}: '{cell}' {problem}.", hint)

    def refuse_strays(self, strays: Mask, problem: str) -> None:
        # Once a model has read the column as numbers, it is too late for --text.
        or_text = "" if self.trained else ", or --text for a column of codes"
        self.refuse(strays, problem, f"Mend it, or give --missing if it means 'no value'{or_text}.")

    def _respelled(self, spellings: pa.Array) -> "Cells":
        if spellings.equals(self.distinct):
            return self
        encoded = pc.dictionary_encode(spellings)
        codes = self._recoded(encoded.indices.to_numpy())
        return replace(self, distinct=encoded.dictionary, codes=codes)

    def _recoded(self, new_codes: Integers) -> Integers:
        return np.append(new_codes, _MISSING).astype(np.int32)[self.codes]

    def _is_nearly_all(self, good: Mask) -> bool:
        """Cells past the end of `good` count as good."""
        total, strays = self.counts.sum(), self.counts[: len(good)][~good].sum()
        return bool(strays <= MOST_STRAYS * total or (strays == 1 and total >= 3))

    def _may_be(self, test: Callable[[pa.Array], Mask]) -> bool:
        """A tenth of the cells can rule a kind out, which spares taking the rest apart."""
        first = self.distinct[: len(self.distinct) // 10 + 100]
        return self._is_nearly_all(test(first))


def _or_infinite(readable: Mask, cells: pa.Array) -> Mask:
    """However many cells say inf, the numbers beside them stay numbers."""
    return readable | matches(cells, _INFINITE) if 0 < readable.sum() < len(cells) else readable
