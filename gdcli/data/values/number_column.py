"""Cells as a column of numbers, with one decimal mark and one unit."""

from dataclasses import replace

import numpy as np

from gdcli.data.columns import Floats, Form, Mask, NumberColumn
from gdcli.data.values.arrays import matches
from gdcli.data.values.cells import Cells
from gdcli.errors import Notify, shorten

# Spreadsheets separate cells by the sign that is not their decimal mark.
_MARK_BESIDE = {",": ".", ";": ","}
_MARK_NAMES = {".": "point", ",": "comma"}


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
    cells.refuse_strays(np.isinf(values), "is too large a number", trained)
    form = replace(_unit(cells, values, trained), decimal=mark)
    return NumberColumn(cells.name, cells.spread(values), form)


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
    return cells.numbers.values(mark)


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
            f"{cells.numbers.values(mark)[row]:g}, with a decimal {_MARK_NAMES[mark]} {reason}. "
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


def _unit(cells: Cells, values: Floats, trained: Form | None) -> Form:
    """Training's unit, or else the commonest one. A cell in any other is refused."""
    units, codes = cells.numbers.units, cells.numbers.unit_codes
    signs = ["".join(unit) for unit in units]  # €5 and 5 € are in one unit
    form = trained or Form()
    if any(signs) and not (form.prefix or form.suffix):
        usual = units[np.argmax(np.bincount(codes, cells.counts) * list(map(bool, signs)))]
        if not trained or usual.suffix != "%":
            form = replace(form, prefix=usual.prefix, suffix=usual.suffix)
    unit = form.prefix + form.suffix
    # $5 may be typed as 5, but 0.45 beside 45% may mean either.
    is_bare = np.array([not sign for sign in signs], bool)[codes]
    fits = np.array([sign == unit for sign in signs], bool)[codes]
    fits |= is_bare & ((values == 0) | (unit != "%"))
    cells.refuse(
        ~fits,
        f"is not in the column's unit ({unit or 'none'})",
        "Write the whole column in one unit." + " Or read it with --text." * (not trained),
    )
    return form
