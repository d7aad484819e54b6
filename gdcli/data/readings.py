"""Read a column from its own cells alone, as soon as a batch of them arrives."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdcli.data.batch import is_text, read_stored
from gdcli.data.cells import MISSING, SAYS_NA, Cells, Kind
from gdcli.data.columns import DAY, Column, Floats, Form, Integers, Mask, NumberColumn, TextColumn
from gdcli.data.dates import Dates
from gdcli.data.numbers import Numbers, read_plain
from gdcli.data.table_file import Batch, TableFile
from gdcli.data.text import NA, matches, merge_spellings, trim
from gdcli.errors import DataError, Notify, listing, shorten

# Cells as a column of numbers, with one decimal mark and one unit.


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


# Cells as a column of dates or times, with one order of day and month.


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


# Cells as a column of text values or class labels.


_SAMPLE = 1000  # distinct cells that are enough to tell what a column looks like
_FEW_VALUES = 10  # up to here, 5 kg and 10 kg serve well enough as text
_WITH_UNIT = r"^[-+]?[0-9.,]+ ?[^\d\s_-]{1,6}$"  # as 50 kg is, and the code 7590-VHVEG is not
_YES_OR_NO = "^(?:TRUE|FALSE|YES|NO|T|F|Y|N)$"


def text_column(cells: Cells, verbatim: bool, na_is_value: bool, notify: Notify) -> TextColumn:
    spellings, na_code = cells.distinct, MISSING
    if na_is_value and (cells.codes == SAYS_NA).any():
        spellings, na_code = pa.concat_arrays([spellings, pa.array([NA])]), len(spellings)
    codes = np.where(cells.codes == SAYS_NA, na_code, cells.codes)
    column, merged = merge_spellings(cells.name, spellings, codes, verbatim)
    if merged:
        pairs = [f"'{shorten(old, 24)}' as '{shorten(new, 24)}'" for old, new in merged]
        notify(f"Column '{cells.name}': read {listing(pairs, 4)}. --text keeps spellings apart.")
    return replace(column, na_is_value=na_is_value)


def has_na_among_codes(cells: Cells) -> bool:
    """Beside EU or ZA, NA may be North America or Namibia. Beside TRUE or HIGH, it is R's."""
    codes = cells.distinct
    return bool(
        (cells.codes == SAYS_NA).any()
        and matches(codes, "^[A-Z]{2,5}$").all()
        and matches(codes, "^(?:..|APAC|ASIA|EMEA|LATAM)$").any()
        and not matches(codes, _YES_OR_NO).any()
    )


def mention_lookalikes(cells: Cells, notify: Notify) -> None:
    """Say why a column that looks ordered was read as text."""
    sample, counts = cells.distinct[:_SAMPLE], cells.counts[:_SAMPLE]
    if 2 * counts[matches(sample, "[0-9]")].sum() < counts.sum():
        return
    ordered = Numbers(sample).readable | Dates(sample).readable
    measured = matches(sample, _WITH_UNIT) & (len(sample) > _FEW_VALUES)
    if 2 * counts[ordered | measured].sum() >= counts.sum():
        example = shorten(sample[int(np.argmax(counts * ~ordered))].as_py())
        notify(
            f"Column '{cells.name}' is read as text, because many cells, such as '{example}', "
            "are neither numbers nor dates. Take units out, or give --missing for 'no value'."
        )


@dataclass(frozen=True)
class AsText:
    """Read a column as text, whatever it holds."""

    verbatim: bool = False
    na_is_value: bool | None = False  # None: as the cells suggest


@dataclass(frozen=True)
class AsNumbers:
    """Read a column as numbers, and refuse any other cell."""


Reading = Form | AsText | AsNumbers | None  # a Form is training's; None: as the cells suggest


def read_as(
    file: TableFile, place: int, cells: pa.Array, lines: Integers, reading: Form | AsText
) -> Column:
    """Read new cells as training read its own. No cell's value depends on another."""
    if isinstance(reading, AsText):
        found = Cells.of(file, place, cells, lines)
        return text_column(found, reading.verbatim, bool(reading.na_is_value), _keep_quiet)
    clean = _read_clean(file, place, cells, reading)
    if clean is not None:
        return clean
    return ordered_column(Cells.quickly(file, place, cells, lines), reading, None, _keep_quiet)


def read_if_certain(
    file: TableFile, place: int, cells: pa.Array, lines: Integers, reading: Reading
) -> NumberColumn | Cells:
    """Numbers or dates that leave no doubt. Any other cells wait for the rest of the table."""
    if isinstance(reading, AsText):
        return Cells.of(file, place, cells, lines)
    clean = _read_clean(file, place, cells, reading if isinstance(reading, Form) else None)
    if clean is not None:
        return clean
    found = Cells.quickly(file, place, cells, lines)
    if kind_of(found, reading) != Kind.TEXT and not waits_for_a_mark(found, reading):
        with suppress(DataError):  # the stray may be in a row of totals
            return ordered_column(found, reading, None, _keep_quiet)
    return found


def kind_of(cells: Cells, reading: Reading) -> Kind:
    if isinstance(reading, Form):
        return Kind.NUMBER if reading.scale == "number" else Kind.DATE
    if reading is None:
        return cells.kind
    return Kind.TEXT if isinstance(reading, AsText) else Kind.NUMBER


def waits_for_a_mark(cells: Cells, reading: Reading) -> bool:
    """Whether other columns may have to tell this one's decimal mark."""
    is_free = not isinstance(reading, Form) and kind_of(cells, reading) == Kind.NUMBER
    return is_free and needs_a_mark(cells)


def ordered_column(
    cells: Cells, reading: Reading, usual_mark: str | None, notify: Notify
) -> NumberColumn:
    trained = reading if isinstance(reading, Form) else None
    if kind_of(cells, reading) == Kind.DATE:
        return date_column(cells, trained)
    return number_column(cells, trained, usual_mark, notify)


def _read_clean(
    file: TableFile, place: int, cells: pa.Array, trained: Form | None
) -> NumberColumn | None:
    """The quick ways, for stored values and for text that holds nothing but ordinary numbers."""
    name, form = file.names[place], trained or Form()
    if not is_text(cells):
        stored = read_stored(cells, file.missing_tokens, trained)
        return stored and NumberColumn(name, stored[0], replace(form, scale=stored[1]))
    if form.scale != "number" or form.suffix == "%" or place in file.stored_numbers:
        return None
    if not (plain := read_plain(cells, file.missing_tokens)):
        return None
    mark = file.options.decimal or form.decimal
    # Where training saw no mark, a comma goes the slow way, which looks at each cell alone.
    allowed = mark or ("." if trained else plain.mark)
    if plain.mark not in (None, allowed):
        return None
    return NumberColumn(name, plain.values, replace(form, decimal=mark or plain.mark))


def _keep_quiet(notice: str) -> None:
    """Notices are given once for a whole table, and not for each batch."""


# Give the columns of a whole table their types, where one column may bear on another.


_MOST_SEARCHED = 100  # unused columns that are searched for a decimal mark


def type_columns(
    file: TableFile,
    readings: Mapping[int, Reading],
    columns: dict[int, NumberColumn | Cells],
    notify: Notify,
    labels: int | None,
) -> dict[int, Column]:
    """Empties `columns`, to free their cells. The one at `labels` holds classes."""
    usual_mark = _usual_mark(file, readings, columns, labels)
    na_place = _column_where_na_is_a_value(file, readings, columns)

    def type_column(place: int) -> tuple[Column, list[str]]:
        reading, column = readings[place], columns.pop(place)
        notices: list[str] = []  # kept until this column's turn, or threads would shuffle them
        if isinstance(column, NumberColumn):
            form = column.form
            if form.scale == "number" and not form.decimal:
                form = replace(form, decimal=usual_mark)
            return replace(column, form=form), notices
        if place != labels and kind_of(column, reading) != Kind.TEXT:
            return ordered_column(column, reading, usual_mark, notices.append), notices
        wanted = reading if isinstance(reading, AsText) else AsText()
        if place == labels and not wanted.verbatim and column.kind == Kind.NUMBER:
            column = column.as_values
            if reading is None:
                column.refuse_strays(~column.numbers.readable, "is not a number", None)
        elif reading is None and place != labels:
            mention_lookalikes(column, notices.append)
        if place == na_place:
            notices.append(
                f"Column '{column.name}': NA is a value. If it is not, give --missing NA."
            )
        na_is_value = place == na_place or bool(wanted.na_is_value)
        return text_column(column, wanted.verbatim, na_is_value, notices.append), notices

    typed = {}
    for place, (column, notices) in zip(readings, file.map(type_column, readings), strict=True):
        typed[place] = column
        for notice in notices:
            notify(notice)
    return typed


def _usual_mark(
    file: TableFile,
    readings: Mapping[int, Reading],
    columns: Mapping[int, NumberColumn | Cells],
    labels: int | None,
) -> str | None:
    """The decimal mark that the columns prove, if they agree on one."""
    marks = set(file.map(lambda place: _mark_of(columns[place], readings[place]), columns))
    in_doubt = any(
        place != labels and isinstance(column, Cells) and waits_for_a_mark(column, readings[place])
        for place, column in columns.items()
    )
    # Dropping a column should not change its neighbour. Between commas, though, a column of
    # "1,2" and "2,4" is as likely to hold lists.
    unused = [place for place in range(len(file.names)) if place not in readings]
    if in_doubt and unused and file.layout.delimiter not in (",", ""):
        marks.update(*file.scan(partial(_marks_in, file, unused[:_MOST_SEARCHED])))
    marks.discard(None)
    return marks.pop() if len(marks) == 1 else None


def _marks_in(file: TableFile, places: list[int], batch: Batch) -> set[str | None]:
    found = (read_if_certain(file, p, batch.columns[p], batch.lines, None) for p in places)
    return {_mark_of(column, None) for column in found}


def _mark_of(column: NumberColumn | Cells, reading: Reading) -> str | None:
    if isinstance(column, NumberColumn):
        return column.form.decimal
    return column.as_values.proven_mark if kind_of(column, reading) == Kind.NUMBER else None


def _column_where_na_is_a_value(
    file: TableFile, readings: Mapping[int, Reading], columns: Mapping[int, NumberColumn | Cells]
) -> int | None:
    """A file that writes NA for a missing cell is likely to have it in other columns too."""
    if NA.lower() in (token.strip().lower() for token in file.options.missing):
        return None
    undecided = (None, AsText(True, None), AsText(False, None))
    for place, column in columns.items():
        if (
            isinstance(column, Cells)
            and readings[place] in undecided
            and has_na_among_codes(column)
        ):
            return None if any(list(file.scan(partial(_has_na_beside, place)))) else place
    return None


def _has_na_beside(place: int, batch: Batch) -> bool:
    others = (c for p, c in enumerate(batch.columns) if p != place and is_text(c))
    return any(pc.any(pc.equal(trim(cells), NA)).as_py() for cells in others)
