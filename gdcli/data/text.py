"""A whole column of text at once: its bytes and shapes, its spellings, and its missing cells."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from string import ascii_lowercase

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from gdcli.data.columns import Floats, Integers, Mask

PADDING = " \t\r\n\0\x1a\xa0\u2009\u200b\u202f\u3000\ufeff"
LONGEST = 400  # bytes in a number or a date; a float written out in full has 309 digits
DIGITS = b"0123456789"
_TO_SHAPE = bytes.maketrans(b"123456789", b"000000000")

_SPREADSHEET_ERRORS = "#n/a #div/0! #value! #ref! #name? #num! #null! #spill! #calc!"
TOKENS = frozenset(
    ("", "?", "na", "n/a", "nan", "-nan", "nat", "null", *_SPREADSHEET_ERRORS.split())
)

# Not -999.000, which may be thousands. That waits until its column's decimal mark is known.
_ONE_WAY_NUMBER = r"^[-+]?[0-9]+(?:[.,](?:[0-9]{0,2}|[0-9]{4,}))?$"


def trim(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim(cells, PADDING)


def as_mask(flags: pa.Array) -> Mask:
    filled = flags.fill_null(False) if flags.null_count else flags
    mask: Mask = filled.to_numpy(zero_copy_only=False)
    return mask


def matches(cells: pa.Array, pattern: str) -> Mask:
    return as_mask(pc.match_substring_regex(cells, pattern))


def starts_and_bytes(cells: pa.Array) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Where each cell starts and the last one ends, and the cells' bytes end to end."""
    if not len(cells):
        return np.zeros(1, np.int32), np.zeros(0, np.uint8)
    _, offsets, text = cells.buffers()
    starts = np.frombuffer(offsets, np.int32)[cells.offset :][: len(cells) + 1]
    codes = np.frombuffer(text or b"", np.uint8)[starts[0] : starts[-1]]  # a slice shares the rest
    return starts - starts[0] if starts[0] else starts, codes


def from_bytes(starts: Integers, codes: NDArray[np.uint8] | bytes) -> pa.Array:
    """The reverse of `starts_and_bytes`."""
    buffers = map(pa.py_buffer, (starts.astype(np.int32, copy=False), codes))
    return pa.StringArray.from_buffers(len(starts) - 1, *buffers)


def highest_character(cells: pa.Array) -> str:
    """Of their bytes. It shows in an instant that a column has no letters, or is all ASCII."""
    return chr(starts_and_bytes(cells)[1].max(initial=0))


def has_any(cells: pa.Array, characters: bytes) -> bool:
    """Quicker than a pattern, which Arrow compiles anew for each column."""
    text = starts_and_bytes(cells)[1].tobytes()
    return any(character in text for character in characters)


def commas_to_points(cells: pa.Array) -> pa.Array:
    starts, codes = starts_and_bytes(cells)
    swapped = from_bytes(starts, codes.tobytes().replace(b",", b"."))
    return pc.if_else(cells.is_valid(), swapped, None) if cells.null_count else swapped


def shape_of(cell: str) -> bytes:
    return cell.encode(errors="replace").translate(_TO_SHAPE)


class Shapes:
    """Cells that differ only in their digits have one shape, as $12.50 and $99.99 have $00.00.

    A million prices or dates have a few dozen shapes. Each shape is taken apart once, by a
    pattern, and the digits of all its cells are then picked out by their positions.
    """

    def __init__(self, cells: pa.Array) -> None:
        starts, self._text = starts_and_bytes(cells)
        self._starts = starts[:-1]
        digits = self._text - ord("0")  # which wraps round, so that only a digit gives under 10
        encoded = pc.dictionary_encode(from_bytes(starts, self._text - digits * (digits < 10)))
        self.shapes: list[bytes] = encoded.dictionary.view(pa.binary()).to_pylist()
        self.codes: Integers = encoded.indices.to_numpy().astype(np.intp)  # the quickest index

    def by_shape(self, chosen: list[int]) -> Iterator[tuple[int, Integers, NDArray[np.uint8]]]:
        """Each chosen shape's place, its cells' places, and a row of bytes for each cell."""
        small_codes = self.codes.astype(np.min_scalar_type(len(self.shapes)))  # which sort faster
        order = np.argsort(small_codes, kind="stable")
        borders = np.append(0, np.cumsum(np.bincount(self.codes)))
        for place in chosen:
            rows = order[borders[place] : borders[place + 1]]
            windows = sliding_window_view(self._text, len(self.shapes[place]))
            yield place, rows, windows[self._starts[rows]]

    def bytes_at(self, positions: Integers) -> NDArray[np.uint8]:
        """A byte of each cell, from a position for each shape."""
        text = self._text if len(self._text) else np.zeros(1, np.uint8)
        return text.take(self._starts + positions[self.codes], mode="clip")

    def slices(self, starts: Integers, ends: Integers) -> pa.Array:
        """A piece of each cell, from a start and an end for each shape."""
        if not len(self.codes):
            return pa.array([], pa.string())
        # Cut the text into the wanted pieces and the gaps between them, and keep the former.
        borders = np.column_stack([self._starts + at[self.codes] for at in (starts, ends)])
        pieces = from_bytes(borders.ravel(), self._text)
        return pieces.take(np.arange(0, len(pieces), 2))


# Up to 15 digits, so that two long codes never round to one number.
_NUMBER = r"^[-+]?(?:[0-9]{1,15}(?:\.[0-9]*|,[0-9]{1,2})?|\.[0-9]+|[0-9]\.[0-9]+e[-+][0-9]{2})$"
WEKA_NUMBER = r"^'([-+]?[0-9.]+(?:[eE][-+]?[0-9]+)?)'$"
# In a new table, each stands for the others.
TRUTHS = (("true", "yes", "t", "y", "1"), ("false", "no", "f", "n", "0"))
_GENOTYPE = re.compile(r"(?:([a-z])/?\1 ?)+")  # in lower case
_MOST_SYMBOLS = 1000  # values of a column, to look among for those whose case has a meaning
_HYBRID = "|".join(c.upper() + c for c in ascii_lowercase)
_SYMBOL = rf"^(?:\p{{Ll}}\p{{Lu}}\pL?|{_HYBRID})$"  # as mM, mAh or Aa
_REWRITES = {
    WEKA_NUMBER: r"\1",
    "−": "-",
    r"\s\s+|[^\S ]": " ",
    r"([^.])\.$": r"\1",
    "^'([-+=@])": r"\1",  # the apostrophe that stops a spreadsheet from running it
    r"^\(([0-9.,]+)\)$|^([0-9.,]+)-$": r"-\1\2",  # accountants write -1 as (1) or 1-
}


def label_keys(spellings: pa.Array, verbatim: bool) -> pa.Array:
    """Spellings with one key are one value: `Yes`, `yes` and `yes.`; `1`, `1.0` and `+1`."""
    if verbatim:
        return spellings
    if highest_character(spellings).isascii():  # which is several times as quick
        keys = pc.ascii_lower(spellings)
    else:
        keys = pc.utf8_lower(pc.utf8_normalize(spellings, "NFKD"))
    if matches(keys, "|".join(_REWRITES)).any():  # most columns need none, which one pass shows
        for pattern, replacement in _REWRITES.items():
            keys = pc.replace_substring_regex(keys, pattern, replacement)
    return pc.coalesce(pc.cast(_as_numbers(keys), pa.string()), keys)


def case_has_meaning(spellings: pa.Array) -> bool:
    """Whether some differ in case alone, and are symbols, not words: AA and Aa, or mM and MM."""
    counts = Counter(map(str.lower, spellings[:_MOST_SYMBOLS].to_pylist()))
    if max(counts.values(), default=0) < 2:
        return False
    symbols = spellings.filter(matches(spellings, _SYMBOL)).to_pylist()
    are_genotypes = all(map(_GENOTYPE.fullmatch, counts))
    return are_genotypes or any(counts[symbol.lower()] > 1 for symbol in symbols)


def merge_spellings(
    spellings: pa.Array, codes: Integers, verbatim: bool
) -> tuple[Integers, tuple[str, ...], list[tuple[str, str]]]:
    """New codes, their labels, and each spelling that was merged away beside the commonest one."""
    keys = label_keys(spellings, verbatim)
    numbers = _as_numbers(spellings if verbatim else keys)
    table = {
        "number": numbers if numbers.null_count == 0 else pa.nulls(len(keys), pa.float64()),
        "key": keys,
        "rarity": -np.bincount(codes[codes >= 0], minlength=len(keys)),
        "length": pc.utf8_length(spellings),
        "spelling": spellings,
    }
    order = pc.sort_indices(pa.table(table), [(field, "ascending") for field in table]).to_numpy()
    keys = keys.take(order)
    leads = np.ones(len(keys), bool)
    leads[1:] = as_mask(pc.not_equal(keys[1:], keys[:-1]))
    groups = np.cumsum(leads) - 1
    labels = tuple(spellings.take(order[leads]).to_pylist())
    new_codes = np.full(len(keys) + 1, -1, np.int32)  # the last entry keeps -1 as -1
    new_codes[order] = groups
    merged = zip(spellings.take(order[~leads]).to_pylist(), groups[~leads], strict=True)
    return new_codes[codes], labels, [(spelling, labels[group]) for spelling, group in merged]


def _as_numbers(texts: pa.Array) -> pa.Array:
    if not has_any(texts, DIGITS):
        return pa.nulls(len(texts), pa.float64())
    numeric = pc.if_else(matches(texts, _NUMBER), texts, None)
    return pc.add(pc.cast(pc.replace_substring(numeric, ",", "."), pa.float64()), 0.0)  # -0 is 0


def missing_tokens(extra: Iterable[str]) -> frozenset[str]:
    return TOKENS | set(map(_token, extra))


def is_token(cells: pa.Array, tokens: frozenset[str] = TOKENS) -> Mask:
    """Which of the cells, already trimmed, are a way to write 'no value'."""
    shortest = pc.min(pc.binary_length(cells)).as_py() or 0
    if shortest > max(map(len, map(str.encode, tokens))):
        return np.zeros(len(cells), bool)
    lower = pc.ascii_lower if tokens == TOKENS else pc.utf8_lower  # the first is far quicker
    return as_mask(pc.is_in(lower(cells), pa.array(sorted(tokens))))


class StandIns:
    """What --missing names. A number is compared as a number, so -999 is also -999.00.

    Those in `as_spelled` are not. A file's threads share this, and it keeps what they met.
    """

    def __init__(self, given: Iterable[str], as_spelled: Iterable[str], mark: str | None) -> None:
        self._spellings = set(map(_token, given))
        self._stored = {t: n for t in self._spellings if (n := _number(t, mark)) is not None}
        self.numbers = {t: self._stored[t] for t in self._stored.keys() - map(_token, as_spelled)}
        self.has_words = len(self.numbers) < len(self._spellings)
        self._met: set[str] = set()

    def among(self, cells: pa.Array, by_value: bool = True) -> Mask:
        """The cells, already trimmed, that are stand-ins whatever their column holds."""
        found = np.zeros(len(cells), bool)
        if self._spellings:
            lower = pc.utf8_lower(cells)
            found |= as_mask(pc.is_in(lower, pa.array(self._spellings)))
            self._met.update(pc.unique(lower.filter(found)).to_pylist())
        if self.numbers and by_value:
            is_number = matches(cells, _ONE_WAY_NUMBER)
            values = pc.replace_substring(cells.filter(is_number), ",", ".").cast(pa.float64())
            found[is_number] |= np.isnan(self.blanked(values.to_numpy()))
        return found

    def blanked(self, values: Floats, are_stored: bool = False) -> Floats:
        """With NaN for each stand-in. Stored numbers have no spelling to be compared by."""
        for token, number in (self._stored if are_stored else self.numbers).items():
            if (found := values == number).any():
                self._met.add(token)
                values = np.where(found, np.nan, values)
        return values

    def was_met(self, given: str) -> bool:
        token = _token(given)
        numbers = {self._stored[met] for met in self._met & self._stored.keys()}
        return token in self._met or self._stored.get(token) in numbers


def _token(given: str) -> str:
    return given.strip(PADDING).lower()


def _number(token: str, mark: str | None) -> float | None:
    if matches(pa.array([token]), _ONE_WAY_NUMBER)[0]:
        return float(token.replace(",", "."))
    with suppress(ValueError):
        number = float(token.replace(".", "").replace(",", ".") if mark == "," else token)
        return None if np.isnan(number) else number
    return None
