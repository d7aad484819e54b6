"""One column's cells: which type they suggest, and their values as numbers or dates.

A column has one `Form`: one decimal mark and unit, or one order of dates. A cell that does not fit
it, or that could be read in two ways, is refused.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdcli.data.columns import DAY, Floats, Form, Integers, Mask, NumberColumn
from gdcli.data.dates import Dates
from gdcli.data.numbers import Numbers
from gdcli.data.options import MARK_NAMES, MARKS
from gdcli.data.table_file import TableFile, is_text, spelled
from gdcli.data.text import (
    DIGITS,
    TRUTHS,
    WEKA_NUMBER,
    as_mask,
    has_any,
    matches,
    trim,
    without_missing,
)
from gdcli.errors import DataError, Notify, shorten
from gdcli.parallel import computed_once

# A stray is a cell that is no number, in a column of numbers. With more, the column holds codes.
MOST_STRAYS = 0.05
NAMES = ("Na", "Nan", "Nat")  # sodium and people; no program spells a missing cell this way

_MISSING = -1  # as a code, it picks the entry that is appended for it
_INFINITE = "(?i)^[-+−]?(?:inf|infinity|∞)$"
_FIRST_CELLS, _SELDOM_REPEATING = 1000, 980  # if so many of those differ, so will most of a batch

# Spreadsheets separate cells by the sign that is not their decimal mark.
_MARK_BESIDE = {",": ".", ";": ","}
_PERCENT_DECIMALS = 13  # beyond which 0.07 × 100 is not 7


class Kind(Enum):
    NUMBER = auto()
    DATE = auto()
    TEXT = auto()


@dataclass(eq=False)
class Cells:
    """Each distinct cell is held once, and read once."""

    file: TableFile
    place: int
    distinct: pa.Array  # trimmed; none is empty or named by --missing, but NA may be a value
    codes: Integers  # for each row, a place in `distinct` or -1 if the cell is missing
    lines: Integers
    stored: pa.Array  # the spellings of values that the source did not hold as text

    @classmethod
    def of(cls, file: TableFile, place: int, cells: pa.Array, lines: Integers) -> "Cells":
        encoded = pc.dictionary_encode(cells, null_encoding="encode")
        values = encoded.dictionary
        spellings = pc.if_else(values.is_null(nan_is_null=True), "", spelled(values))
        stored = _stored_among_text(file, place) if is_text(cells) else spellings
        return cls(file, place, spellings, encoded.indices.to_numpy(), lines, stored)._tidied()

    @classmethod
    def quickly(cls, file: TableFile, place: int, cells: pa.Array, lines: Integers) -> "Cells":
        """For numbers and dates, or to be `joined`: a cell may be in `distinct` more than once.

        Among prices or times, looking for the few repeats takes longer than reading them again.
        """
        if not is_text(cells) or len(pc.unique(cells[:_FIRST_CELLS])) < _SELDOM_REPEATING:
            return cls.of(file, place, cells, lines)
        codes = np.arange(len(cells), dtype=np.int32)
        return cls(file, place, cells, codes, lines, _stored_among_text(file, place))._tidied()

    @classmethod
    def joined(cls, parts: Sequence["Cells"], lines: Integers) -> "Cells":
        """The cells of several batches, as one column."""
        first = parts[0]
        if len(parts) == 1 and len(first.codes) < _SELDOM_REPEATING:  # too few to be read `quickly`
            return first
        encoded = pc.dictionary_encode(pa.chunked_array([part.distinct for part in parts]))
        new_codes = np.concatenate([np.zeros(0, np.int32), *(c.indices for c in encoded.chunks)])
        borders = np.cumsum([len(part.distinct) for part in parts])[:-1]
        codes = map(Cells._recoded, parts, np.split(new_codes, borders))
        distinct = encoded.chunk(0).dictionary if encoded.num_chunks else first.distinct
        stored = pa.concat_arrays([part.stored for part in parts])
        return cls(first.file, first.place, distinct, np.concatenate(list(codes)), lines, stored)

    @property
    def name(self) -> str:
        return self.file.names[self.place]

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
        return as_mask(without_missing(self.distinct).is_null())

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

    @computed_once
    def kind(self) -> Kind:
        """A few strays do not make text: they are refused when the column is read."""
        cells = self.as_values
        is_filled = len(cells.distinct) or any(c in NAMES for c in self.distinct.to_pylist())
        if is_filled and not has_any(cells.distinct, DIGITS + b"-"):  # Rp - is 0
            return Kind.TEXT
        may_be_numbers = cells._may_be(lambda first: _or_infinite(Numbers(first).readable, first))
        if may_be_numbers and cells._is_nearly_all(
            _or_infinite(cells.numbers.readable, cells.distinct)
        ):
            return Kind.NUMBER
        if not cells._may_be(lambda first: Dates(first).readable):
            return Kind.TEXT
        readings = (cells.dates.values(order) for order in cells.dates.orders)
        return Kind.DATE if any(cells._is_nearly_all(~np.isnan(r)) for r in readings) else Kind.TEXT

    @computed_once
    def numbers(self) -> Numbers:
        is_stored = as_mask(pc.is_in(self.distinct, self.stored)) if len(self.stored) else None
        return Numbers(self.distinct, is_stored)

    @computed_once
    def dates(self) -> Dates:
        return Dates(self.distinct)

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

    def refuse_strays(self, strays: Mask, problem: str, trained: Form | None) -> None:
        hint = "Mend it, or give --missing if it means 'no value'"
        # Once a model has read the column as numbers, it is too late for --text.
        self.refuse(
            strays, problem, hint + ("." if trained else ", or --text for a column of codes.")
        )

    def _tidied(self) -> "Cells":
        cells = self._respelled(trim(self.distinct))
        is_empty = as_mask(pc.equal(cells.distinct, ""))
        return cells.without(self.file.stand_ins.among(cells.distinct) | is_empty)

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


def _stored_among_text(file: TableFile, place: int) -> pa.Array:
    return pa.array(file.stored_numbers.get(place, ()), pa.string())


def number_column(
    cells: Cells, trained: Form | None, usual_mark: str | None, notify: Notify
) -> NumberColumn:
    """`usual_mark` is the decimal mark that the other columns prove."""
    cells = cells.as_values
    if trained and trained.zero_or_one:
        cells = cells.with_truths_as_numbers()
    cells.refuse_strays(~cells.numbers.readable, "is not a number", trained)
    mark = cells.file.options.decimal or (
        _trained_mark(cells, trained) if trained else _likely_mark(cells, usual_mark, notify)
    )
    values = cells.numbers.values(mark or ".")
    whose = "that training read" if trained and trained.decimal == mark else "of the rest"
    cells.refuse(
        np.isnan(values),
        f"does not fit the decimal mark '{mark}' {whose}",
        "Write the column in one way, and name its mark: --decimal point or --decimal comma.",
    )
    values = cells.file.stand_ins.blanked(values)
    cells.refuse_strays(np.isinf(values), "is too large a number", trained)
    values, form = _in_one_unit(cells, values, trained)
    return NumberColumn(cells.name, cells.spread(values), replace(form, decimal=mark))


def needs_a_mark(cells: Cells) -> bool:
    """Whether every mark in the column, as in 1.200, could be decimal or mark thousands."""
    cells = cells.as_values
    is_open = not (cells.file.options.decimal or cells.proven_mark)
    return is_open and bool(cells.numbers.two_way.any())


def rough_numbers(cells: Cells) -> Floats:
    """A first look that refuses nothing: NaN for any stray."""
    return cells.as_values.spread(_rough_values(cells.as_values))


def different_numbers(cells: Cells) -> tuple[Floats, int]:
    """At that first look: each number once, and how many rows have a number."""
    cells = cells.as_values
    values = _rough_values(cells)
    is_number = ~np.isnan(values)
    return np.unique(values[is_number]), cells.count(is_number)


def _rough_values(cells: Cells) -> Floats:
    usual = _MARK_BESIDE.get(cells.file.layout.delimiter, ".")
    mark = cells.file.options.decimal or cells.proven_mark or _currency_mark(cells) or usual
    return cells.file.stand_ins.blanked(cells.numbers.values(mark))


def _likely_mark(cells: Cells, usual_mark: str | None, notify: Notify) -> str | None:
    """The column speaks first, then its currency, the other columns, and the separator."""
    if not needs_a_mark(cells):
        return cells.proven_mark or usual_mark
    if mark := _currency_mark(cells):
        return mark
    two_way, delimiter = cells.numbers.two_way, cells.file.layout.delimiter
    has_commas = _commas(cells).any()
    if usual_mark:
        mark, reason = usual_mark, "as in the other columns"
    elif delimiter == ";" and not has_commas and not two_way.all():
        mark, reason = ",", "as is usual between semicolons"
    else:
        mark, reason = _point_or_refusal(cells), "as is usual between commas"
    if has_commas or mark == "," or delimiter == ";":  # elsewhere, 1.200 as 1.2 is no news
        row = int(two_way.argmax())
        notify(
            f"Column '{cells.name}': read '{shorten(cells.distinct[row].as_py())}' as "
            f"{cells.numbers.values(mark)[row]:g}, with a decimal {MARK_NAMES[mark]} {reason}. "
            "--decimal changes that."
        )
    return mark


def _trained_mark(cells: Cells, trained: Form) -> str | None:
    """Other rows have no say in a cell that reads two ways, or its answer would depend on them."""
    if not cells.numbers.two_way.any():
        return trained.decimal or cells.proven_mark
    currency_mark = _currency_mark(cells, trained.prefix)
    if not trained.decimal or _is_rupiah(cells, trained.prefix):
        return currency_mark or _point_or_refusal(cells)
    delimiter = cells.file.layout.delimiter
    saved_elsewhere = delimiter != cells.file.expected.delimiter
    if saved_elsewhere and _MARK_BESIDE.get(delimiter, trained.decimal) != trained.decimal:
        _refuse_two_way(cells)
    return trained.decimal


def _currency_mark(cells: Cells, prefix: str = "") -> str | None:
    """Rupiah never have three decimals, and dollars never have them after a comma."""
    commas = _commas(cells)
    if _is_rupiah(cells, prefix) and (commas.all() or not commas.any()):
        return "." if commas.any() else ","
    in_dollars = "$" in prefix or any("$" in unit.prefix for unit in cells.numbers.units)
    return "." if in_dollars and commas.any() else None


def _commas(cells: Cells) -> Mask:
    """For each cell that reads two ways, whether its mark is a comma."""
    return matches(cells.distinct.filter(cells.numbers.two_way), ",[0-9]")


def _is_rupiah(cells: Cells, prefix: str) -> bool:
    return not {"Rp", "IDR"}.isdisjoint([prefix, *(unit.prefix for unit in cells.numbers.units)])


def _point_or_refusal(cells: Cells) -> str:
    """With nothing else to go by, a point is decimal, unless the separator casts doubt on it."""
    delimiter = cells.file.layout.delimiter
    if delimiter == ";" or (_commas(cells).any() and delimiter not in (",", "")):
        _refuse_two_way(cells)
    return "."


def _refuse_two_way(cells: Cells) -> None:
    cells.refuse(
        cells.numbers.two_way,
        "may have a decimal mark or a thousands mark",
        "Say which mark is decimal: --decimal point or --decimal comma.",
    )


def _in_one_unit(cells: Cells, values: Floats, trained: Form | None) -> tuple[Floats, Form]:
    """Training's unit, or else the commonest one. A cell in any other is refused."""
    units, codes = cells.numbers.units, cells.numbers.unit_codes
    signs = ["".join(unit) for unit in units]  # €5 and 5 € are in one unit
    form = trained or Form()
    if any(signs) and not (form.prefix or form.suffix):
        usual = units[np.argmax(np.bincount(codes, cells.counts) * list(map(bool, signs)))]
        if not trained or usual.suffix != "%":
            form = replace(form, prefix=usual.prefix, suffix=usual.suffix)
    unit = form.prefix + form.suffix
    is_bare, is_percent, fits = (
        np.array([sign == wanted for sign in signs], bool)[codes] for wanted in ("", "%", unit)
    )
    # $5 may be typed as 5, but 45% may be 0.45, as a workbook stores it, or 45.
    fits |= np.isnan(values) | (is_bare & ((values == 0) | (unit != "%")))
    in_doubt = ~fits & {"%": is_bare, "": is_percent}.get(unit, False) & bool(trained)
    problem = f"is not in the column's unit ({unit or 'none'})"
    if not cells.file.options.percent:
        hint = "If 45% is 0.45, as in a workbook, give --percent fraction. If 45, --percent whole."
        cells.refuse(in_doubt, problem, hint)
    elif cells.file.options.percent == "fraction":
        scaled = (values * 100 if unit else values / 100).round(_PERCENT_DECIMALS)
        values = np.where(in_doubt, scaled, values)
    hint = "Write the whole column in one unit." + " Or read it with --text." * (not trained)
    cells.refuse(~fits & ~in_doubt, problem, hint)
    return values, form


def date_column(cells: Cells, trained: Form | None) -> NumberColumn:
    cells = cells.as_values
    dates = Dates(cells.distinct, trained.first_year) if trained else cells.dates
    form = trained or Form(dates.scale)
    order = cells.file.options.date_order or form.date_order or _order(cells, dates, bool(trained))
    values = dates.values(order or "dmy")
    if (wrong := np.isnan(values) | (dates.has_day == (form.scale == "time"))).any():
        if order and (trained or cells.file.options.date_order):
            _refuse_other_orders(cells, dates, order)
        problem = "is not a time" if form.scale == "time" else "is not a date"
        cells.refuse_strays(wrong, problem, trained)
    values = values // DAY * DAY if form.scale == "date" else values
    return NumberColumn(cells.name, cells.spread(values), replace(form, date_order=order))


def _order(cells: Cells, dates: Dates, each_alone: bool) -> str | None:
    """The order that fits the most cells, or None if it makes no difference.

    For a model, each cell must settle its order alone, or its answer would depend on other rows.
    """
    if not dates.needs_order.any():
        return None
    misfits = {order: cells.count(np.isnan(dates.values(order))) for order in dates.orders}
    best = [order for order, count in misfits.items() if count == min(misfits.values())]
    for one, other in combinations(dates.orders if each_alone else best, 2):
        cells.refuse(
            np.abs(dates.values(one) - dates.values(other)) > 0,
            "is a date whose day and month cannot be told apart",
            f"Give --date-order {one} or --date-order {other}.",
        )
    return best[0] if len(best) == 1 or (each_alone and misfits[best[0]]) else None


def _refuse_other_orders(cells: Cells, dates: Dates, order: str) -> None:
    for other in dates.orders:
        cells.refuse(
            np.isnan(dates.values(order)) & ~np.isnan(dates.values(other)),
            f"is not a date in the column's order, {order}",
            f"If the whole column is written that way, give --date-order {other}.",
        )
