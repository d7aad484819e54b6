"""Give columns their types: batch by batch where the cells leave no doubt, or else as a table.

In a table, one column may bear on another, by its decimal mark or by what it means by NA.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdcli.data.cells import NAMES, Cells, Kind, date_column, needs_a_mark, number_column
from gdcli.data.columns import Column, Form, Integers, NumberColumn, TextColumn
from gdcli.data.dates import Dates
from gdcli.data.numbers import Numbers, read_plain
from gdcli.data.table_file import Batch, TableFile, is_text, read_stored
from gdcli.data.text import (
    DIGITS,
    as_mask,
    case_has_meaning,
    has_any,
    matches,
    merge_spellings,
    trim,
)
from gdcli.errors import DataError, Notify, listing, shorten

_MOST_SEARCHED = 100  # unused columns that are searched for a decimal mark
_SAMPLE = 1000  # distinct cells that are enough to tell what a column looks like
_FEW_VALUES = 10  # up to here, 5 kg and 10 kg serve well enough as text
_WITH_UNIT = r"^[-+]?[0-9.,]+ ?[^\d\s_-]{1,6}$"  # as 50 kg is, and the code 7590-VHVEG is not
_YES_OR_NO = "^(?:TRUE|FALSE|YES|NO|T|F|Y|N)$"


@dataclass(frozen=True)
class AsText:
    """Read a column as text, whatever it holds."""

    verbatim: bool = False
    kept_words: tuple[str, ...] | None = ()  # None: as the cells suggest


@dataclass(frozen=True)
class AsNumbers:
    """Read a column as numbers, and refuse any other cell."""


Reading = Form | AsText | AsNumbers | None  # a Form is training's; None: as the cells suggest


def read_as(
    file: TableFile, place: int, cells: pa.Array, lines: Integers, reading: Form | AsText
) -> Column:
    """Read new cells as training read its own. No cell's value depends on another."""
    if isinstance(reading, AsText):
        return _text_column(Cells.of(file, place, cells, lines), reading, _keep_quiet)
    clean = _read_clean(file, place, cells, reading)
    if clean is not None:
        return clean
    return _ordered_column(Cells.quickly(file, place, cells, lines), reading, None, _keep_quiet)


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
    if _kind_of(found, reading) != Kind.TEXT and not _waits_for_a_mark(found, reading):
        with suppress(DataError):  # the stray may be in a row of totals
            return _ordered_column(found, reading, None, _keep_quiet)
    return found


def _kind_of(cells: Cells, reading: Reading) -> Kind:
    if isinstance(reading, Form):
        return Kind.NUMBER if reading.scale == "number" else Kind.DATE
    if reading is None:
        return cells.kind
    return Kind.TEXT if isinstance(reading, AsText) else Kind.NUMBER


def _waits_for_a_mark(cells: Cells, reading: Reading) -> bool:
    """Whether other columns may have to tell this one's decimal mark."""
    is_free = not isinstance(reading, Form) and _kind_of(cells, reading) == Kind.NUMBER
    return is_free and needs_a_mark(cells)


def _ordered_column(
    cells: Cells, reading: Reading, usual_mark: str | None, notify: Notify
) -> NumberColumn:
    trained = reading if isinstance(reading, Form) else None
    if _kind_of(cells, reading) == Kind.DATE:
        return date_column(cells, trained)
    return number_column(cells, trained, usual_mark, notify)


def _read_clean(
    file: TableFile, place: int, cells: pa.Array, trained: Form | None
) -> NumberColumn | None:
    """The quick ways, for stored values and for text that holds nothing but ordinary numbers."""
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


def _keep_quiet(notice: str) -> None:
    """Notices are given once for a whole table, and not for each batch."""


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

    def type_column(place: int) -> tuple[Column, list[str], list[str]]:
        reading, column = readings[place], columns.pop(place)
        notices: list[str] = []  # kept until this column's turn, or threads would shuffle them
        if isinstance(column, NumberColumn):
            form = column.form
            if form.scale == "number" and not form.decimal:
                form = replace(form, decimal=usual_mark)
            return replace(column, form=form), notices, []
        if place != labels and _kind_of(column, reading) != Kind.TEXT:
            return _ordered_column(column, reading, usual_mark, notices.append), notices, []
        wanted = reading if isinstance(reading, AsText) else AsText(kept_words=None)
        if place == labels and not wanted.verbatim and column.kind == Kind.NUMBER:
            column = column.as_values
            if reading is None:
                column.refuse_strays(~column.numbers.readable, "is not a number", None)
        elif reading is None and place != labels:
            _mention_lookalikes(column.as_values, notices.append)
        if wanted.kept_words is not None:
            return _text_column(column, wanted, notices.append), notices, []
        wanted, lost = _as_its_cells_suggest(column, wanted, place == na_place, notices.append)
        return _text_column(column, wanted, notices.append), notices, lost

    typed, lost_words = {}, dict[str, list[str]]()
    for place, (column, notices, lost) in zip(
        readings, file.map(type_column, readings), strict=True
    ):
        typed[place] = column
        lost_words |= {f"'{column.name}'": lost} if lost else {}
        for notice in notices:
            notify(notice)
    if words := sorted({f"'{word}'" for lost in lost_words.values() for word in lost}):
        notify(
            f"Took {listing(words)} as missing in {listing(list(lost_words))}. "
            "--text keeps such a word as a value."
        )
    typed_now = (token for token in file.options.missing if not file.expected.width)
    if idle := [f"'{token}'" for token in typed_now if not file.stand_ins.was_met(token)]:
        notify(f"--missing {listing(idle)} matched no cell in the columns that were read.")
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
        place != labels and isinstance(column, Cells) and _waits_for_a_mark(column, readings[place])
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
    return column.as_values.proven_mark if _kind_of(column, reading) == Kind.NUMBER else None


def _column_where_na_is_a_value(
    file: TableFile, readings: Mapping[int, Reading], columns: Mapping[int, NumberColumn | Cells]
) -> int | None:
    """A file that writes NA for a missing cell is likely to have it in other columns too."""
    for place, column in columns.items():
        is_open = readings[place] in (None, AsText(kept_words=None))
        if is_open and isinstance(column, Cells) and _has_na_among_codes(column):
            return None if any(list(file.scan(partial(_has_na_beside, place)))) else place
    return None


def _has_na_beside(place: int, batch: Batch) -> bool:
    others = (c for p, c in enumerate(batch.columns) if p != place and is_text(c))
    return any(pc.any(pc.equal(trim(cells), "NA")).as_py() for cells in others)


def _has_na_among_codes(cells: Cells) -> bool:
    """Beside EU or ZA, NA may be North America or Namibia. Beside TRUE or HIGH, it is R's."""
    if not pc.any(pc.equal(cells.distinct, "NA")).as_py():
        return False
    codes = cells.as_values.distinct
    return bool(
        matches(codes, "^[A-Z]{2,5}$").all()
        and matches(codes, "^(?:..|APAC|ASIA|EMEA|LATAM)$").any()
        and not matches(codes, _YES_OR_NO).any()
    )


def _as_its_cells_suggest(
    cells: Cells, reading: AsText, na_is_value: bool, notify: Notify
) -> tuple[AsText, list[str]]:
    """How to read a column of text, and the words in it that will be taken as missing."""
    if na_is_value:
        notify(f"Column '{cells.name}': NA is a value. If it is not, give --missing NA.")
    words = sorted(cells.distinct.filter(cells.says_missing).to_pylist())
    names = (*NAMES, "NA") if na_is_value else NAMES
    kept = tuple(word for word in words if reading.verbatim or word in names)
    verbatim = reading.verbatim or case_has_meaning(cells.distinct.filter(~cells.says_missing))
    return AsText(verbatim, kept), [word for word in words if word not in (*kept, "?")]


def _text_column(cells: Cells, reading: AsText, notify: Notify) -> TextColumn:
    kept = reading.kept_words or ()
    is_kept = as_mask(pc.is_in(cells.distinct, pa.array(kept, pa.string())))
    cells = cells.without(cells.says_missing & ~is_kept)
    column, merged = merge_spellings(cells.name, cells.distinct, cells.codes, reading.verbatim)
    if merged:
        pairs = [f"'{shorten(old, 24)}' as '{shorten(new, 24)}'" for old, new in merged]
        notify(f"Column '{cells.name}': read {listing(pairs, 4)}. --text keeps spellings apart.")
    return replace(column, kept_words=kept)


def _mention_lookalikes(cells: Cells, notify: Notify) -> None:
    """Say why a column that looks ordered was read as text."""
    sample, counts = cells.distinct[:_SAMPLE], cells.counts[:_SAMPLE]
    if not has_any(sample, DIGITS):
        return
    ordered = Numbers(sample).readable | Dates(sample).readable
    measured = matches(sample, _WITH_UNIT) & (len(sample) > _FEW_VALUES)
    if 2 * counts[ordered | measured].sum() >= counts.sum():
        example = shorten(sample[int(np.argmax(counts * ~ordered))].as_py())
        notify(
            f"Column '{cells.name}' is read as text, because many cells, such as '{example}', "
            "are neither numbers nor dates. Take units out, or give --missing for 'no value'."
        )
