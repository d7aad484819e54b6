"""Read one column's cells as numbers, dates or text.

A column of numbers or dates has one `Form`: one decimal mark and unit, or one order of dates. A
cell that does not fit it, or that could be read in two ways, is refused.
"""

from contextlib import suppress
from dataclasses import replace
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdcli.data.cells import NAMES, AsText, Cells, Kind, Reading
from gdcli.data.columns import DAY, Column, Floats, Form, Integers, Mask, NumberColumn, TextColumn
from gdcli.data.numbers import read_plain
from gdcli.data.options import MARK_NAMES
from gdcli.data.sources import TableFile
from gdcli.data.stored import is_text, read_stored
from gdcli.data.text import as_mask, case_has_meaning, matches, merge_spellings, trim
from gdcli.errors import DataError, Notify, listing, shorten

# Spreadsheets separate cells by the sign that is not their decimal mark.
_MARK_BESIDE = {",": ".", ";": ","}
_RUPIAH = {"Rp", "IDR"}
_PERCENT_DECIMALS = 13  # beyond which 0.07 × 100 is not 7


def read_if_certain(
    file: TableFile, place: int, cells: pa.Array, lines: Integers, reading: Reading
) -> NumberColumn | Cells:
    """Numbers or dates that leave no doubt. Any other cells wait for the rest of the table."""
    if (clean := _read_clean(file, place, cells, reading)) is not None:
        return clean
    found = Cells.of(file, place, cells, lines, reading)
    if found.kind != Kind.TEXT and not waits_for_a_mark(found):
        with suppress(DataError):  # the stray may be in a row of totals
            return ordered_column(found)
    return found


def read_as(
    file: TableFile, place: int, cells: pa.Array, lines: Integers, reading: Form | AsText
) -> Column:
    """Read new cells as training read its own. No cell's value depends on another."""
    found = read_if_certain(file, place, cells, lines, reading)
    if isinstance(found, Cells):
        return text_column(found) if found.kind == Kind.TEXT else ordered_column(found)
    return found


def _read_clean(
    file: TableFile, place: int, cells: pa.Array, reading: Reading
) -> NumberColumn | None:
    """The quick ways, for stored values and for text that holds nothing but ordinary numbers."""
    if isinstance(reading, AsText):
        return None
    trained = reading if isinstance(reading, Form) else None
    name, form = file.names[place], trained or Form()
    if not is_text(cells):
        stored = read_stored(cells, file.stand_ins, trained)
        return stored and NumberColumn(name, stored[0], replace(form, scale=stored[1]))
    if form.scale != "number" or form.suffix == "%" or place in file.stored_numbers:
        return None
    if file.stand_ins.has_words:
        cells = pc.if_else(file.stand_ins.among(trim(cells), by_value=False), "", cells)
    if not (plain := read_plain(cells)) or (not trained and np.isnan(plain.values).all()):
        return None  # with no number at all, Nan may be a name
    mark = file.options.decimal or form.decimal
    # Where training saw no mark, a comma goes the slow way, which looks at each cell alone.
    allowed = mark or ("." if trained else plain.mark)
    if plain.mark not in (None, allowed):
        return None
    values = file.stand_ins.blanked(plain.values)
    return NumberColumn(name, values, replace(form, decimal=mark or plain.mark))


def keep_quiet(notice: str) -> None:
    """Notices are given once for a whole table, and not for each batch."""


def text_column(cells: Cells, na_is_value: bool = False, notify: Notify = keep_quiet) -> TextColumn:
    reading = cells.reading if isinstance(cells.reading, AsText) else AsText(kept_words=None)
    verbatim, kept = reading.verbatim, reading.kept_words
    if kept is None:
        names = (*NAMES, "NA") if na_is_value else NAMES
        words = sorted(cells.distinct.filter(cells.says_missing).to_pylist())
        kept = tuple(word for word in words if verbatim or word in names)
        verbatim = verbatim or case_has_meaning(cells.distinct.filter(~cells.says_missing))
    is_kept = as_mask(pc.is_in(cells.distinct, pa.array(kept, pa.string())))
    cells = cells.without(cells.says_missing & ~is_kept)
    codes, labels, merged = merge_spellings(cells.distinct, cells.codes, verbatim)
    if na_is_value:
        notify(f"Column '{cells.name}': NA is a value. If it is not, give --missing NA.")
    if pairs := [f"'{shorten(old, 24)}' as '{shorten(new, 24)}'" for old, new in merged]:
        notify(f"Column '{cells.name}': read {listing(pairs, 4)}. --text keeps spellings apart.")
    return TextColumn(cells.name, codes, labels, verbatim, kept)


def ordered_column(
    cells: Cells, usual_mark: str | None = None, notify: Notify = keep_quiet
) -> NumberColumn:
    """Numbers or dates. `usual_mark` is the decimal mark that the other columns prove."""
    is_date, cells = cells.kind == Kind.DATE, cells.as_values
    if cells.trained and cells.trained.zero_or_one and not is_date:
        cells = cells.with_truths_as_numbers()
    values, form = _dates(cells) if is_date else _numbers(cells, usual_mark, notify)
    return NumberColumn(cells.name, cells.spread(values), form)


def rough_numbers(cells: Cells) -> Floats:
    """A first look that refuses nothing: a number for each distinct cell, or NaN for a stray."""
    usual = _MARK_BESIDE.get(cells.file.layout.delimiter, ".")
    mark = cells.file.options.decimal or cells.proven_mark or _currency_mark(cells) or usual
    return cells.file.stand_ins.blanked(cells.numbers.values(mark))


def waits_for_a_mark(cells: Cells) -> bool:
    """Whether every mark in the column, as in 1.200, could be decimal or mark thousands."""
    if cells.kind != Kind.NUMBER or cells.trained or cells.file.options.decimal:
        return False
    return not cells.as_values.proven_mark and bool(cells.as_values.numbers.two_way.any())


def _numbers(cells: Cells, usual_mark: str | None, notify: Notify) -> tuple[Floats, Form]:
    trained = cells.trained
    cells.refuse_strays(~cells.numbers.readable, "is not a number")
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
    cells.refuse_strays(np.isinf(values), "is too large a number")
    return _in_one_unit(cells, values, replace(trained or Form(), decimal=mark))


def _likely_mark(cells: Cells, usual_mark: str | None, notify: Notify) -> str | None:
    """The column speaks first, then its currency, the other columns, and the separator."""
    two_way, delimiter = cells.numbers.two_way, cells.file.layout.delimiter
    if cells.proven_mark or not two_way.any():
        return cells.proven_mark or usual_mark
    if mark := _currency_mark(cells):
        return mark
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
    if not trained.decimal or _prefixes(cells) & _RUPIAH:
        return _currency_mark(cells) or _point_or_refusal(cells)
    delimiter = cells.file.layout.delimiter
    saved_elsewhere = delimiter != cells.file.expected.delimiter
    if saved_elsewhere and _MARK_BESIDE.get(delimiter, trained.decimal) != trained.decimal:
        _refuse_two_way(cells)
    return trained.decimal


def _currency_mark(cells: Cells) -> str | None:
    """Rupiah never have three decimals, and dollars never have them after a comma."""
    commas, prefixes = _commas(cells), _prefixes(cells)
    if prefixes & _RUPIAH and (commas.all() or not commas.any()):
        return "." if commas.any() else ","
    return "." if "$" in "".join(prefixes) and commas.any() else None


def _prefixes(cells: Cells) -> set[str]:
    return {(cells.trained or Form()).prefix, *(unit.prefix for unit in cells.numbers.units)}


def _commas(cells: Cells) -> Mask:
    """For each cell that reads two ways, whether its mark is a comma."""
    return matches(cells.distinct.filter(cells.numbers.two_way), ",[0-9]")


def _point_or_refusal(cells: Cells) -> str:
    """With nothing else to go by, a point is decimal, unless the separator casts doubt on it."""
    delimiter = cells.file.layout.delimiter
    if delimiter == ";" or (_commas(cells).any() and delimiter not in (",", "")):
        _refuse_two_way(cells)
    return "."


def _refuse_two_way(cells: Cells) -> None:
    hint = "Say which mark is decimal: --decimal point or --decimal comma."
    cells.refuse(cells.numbers.two_way, "may have a decimal mark or a thousands mark", hint)


def _in_one_unit(cells: Cells, values: Floats, form: Form) -> tuple[Floats, Form]:
    """Training's unit, or else the commonest one. A cell in any other is refused."""
    units, codes, trained = cells.numbers.units, cells.numbers.unit_codes, cells.trained
    signs = ["".join(unit) for unit in units]  # €5 and 5 € are in one unit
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


def _dates(cells: Cells) -> tuple[Floats, Form]:
    dates, given_order = cells.dates, cells.file.options.date_order
    form = cells.trained or Form(dates.scale)
    order = given_order or form.date_order or _likely_order(cells)
    values = dates.values(order or "dmy")
    if (wrong := np.isnan(values) | (dates.has_day == (form.scale == "time"))).any():
        for other in dates.orders if order and (cells.trained or given_order) else ():
            cells.refuse(
                np.isnan(values) & ~np.isnan(dates.values(other)),
                f"is not a date in the column's order, {order}",
                f"If the whole column is written that way, give --date-order {other}.",
            )
        cells.refuse_strays(wrong, "is not a time" if form.scale == "time" else "is not a date")
    return values // DAY * DAY if form.scale == "date" else values, replace(form, date_order=order)


def _likely_order(cells: Cells) -> str | None:
    """The order that fits the most cells, or None if it makes no difference.

    For a model, each cell must settle its order alone, or its answer would depend on other rows.
    """
    dates, each_alone = cells.dates, bool(cells.trained)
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
