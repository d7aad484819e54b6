"""Cells as numbers or dates in one `Form`: one decimal mark and unit, or one order of dates.

A cell that does not fit, or that could be read in two ways, is refused.
"""

from dataclasses import replace
from itertools import combinations

import numpy as np

from gdcli.data.cells import Cells
from gdcli.data.columns import DAY, Floats, Form, Mask, NumberColumn
from gdcli.data.dates import Dates
from gdcli.data.text import matches
from gdcli.errors import Notify, shorten

# Spreadsheets separate cells by the sign that is not their decimal mark.
_MARK_BESIDE = {",": ".", ";": ","}
_MARK_NAMES = {".": "point", ",": "comma"}
_PERCENT_DECIMALS = 13  # beyond which 0.07 × 100 is not 7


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
