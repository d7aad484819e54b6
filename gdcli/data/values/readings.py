"""Read a column from its own cells alone, as soon as a batch of them arrives."""

from contextlib import suppress
from dataclasses import dataclass, replace

import pyarrow as pa

from gdcli.data.columns import Column, Form, Integers, NumberColumn
from gdcli.data.sources.batch import is_text
from gdcli.data.sources.table_file import TableFile
from gdcli.data.values.cells import Cells, Kind
from gdcli.data.values.date_column import date_column
from gdcli.data.values.number_column import needs_a_mark, number_column
from gdcli.data.values.plain_numbers import read_plain
from gdcli.data.values.stored import read_stored
from gdcli.data.values.text_column import text_column
from gdcli.errors import DataError, Notify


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
