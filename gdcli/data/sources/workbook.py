"""Excel and OpenDocument workbooks. A formula gives the value that was saved with it."""

import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

import numpy as np
import python_calamine as calamine

from gdcli.data.layout import FIRST_LINES, Line, find_layout
from gdcli.data.options import Expected, ReadOptions
from gdcli.data.sources import Batch, Places, T, TableFile, rows_per_batch
from gdcli.data.stored import column_of, spell, text_or_stored
from gdcli.data.text import PADDING
from gdcli.errors import DataError, Notify, UsageError, listing, shorten

MAX_UNPACKED = 10**9  # bytes
MAX_CELLS = 30_000_000  # in the rectangle around a sheet's filled cells

_EXCEL_LOCK = "EncryptedPackage".encode("utf-16-le")  # the stream that holds such a workbook
_ODS_MANIFEST, _ODS_LOCK = "META-INF/manifest.xml", b"encryption-data"
_FAULTS = (
    calamine.CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
)
_FEWEST_TABLE_ROWS = 3  # a cover sheet may have a line or two of several cells

_NumberedRows = Iterator[tuple[int, list[Any]]]


class Workbook(TableFile):
    row_word = "row"
    takes = ("header", "skip", "sheet")

    def __init__(
        self,
        stream: io.BufferedReader,
        name: str,
        options: ReadOptions,
        expected: Expected,
        notify: Notify,
    ) -> None:
        self.name, self.options, self.expected = name, options, expected
        self.stored_numbers: dict[int, frozenset[str]] = {}
        with _refusing_faults(name):
            self._book = _open_book(stream, name)
            self._sheet = self._first_table() if options.sheet is None else self._named_sheet()
        if len(self._book.sheet_names) > 1:
            self.name = f"{name}, sheet '{self._sheet.name}'"
            if options.sheet is None:
                others = listing([s for s in self._book.sheet_names if s != self._sheet.name])
                notify(f"{name}: read the sheet '{self._sheet.name}'. --sheet can name {others}.")
        self.layout = find_layout(self._first_rows(self._sheet), "", self.name, options, expected)

    def scan(self, work: Callable[[Batch], T], numbers: Places | None = None) -> Iterator[T]:
        return self.map(work, self._batches())

    def _batches(self) -> Iterator[Batch]:
        width = len(self.names)
        numbered = _filled_down(self._sheet, _numbered_rows(self._sheet, self.layout.data_start))
        while some := list(islice(numbered, rows_per_batch(self._sheet.width))):
            lines, rows = zip(*some, strict=True)
            values = list(zip(*rows, strict=True))
            wider = (_line(n, row) for n, row in some if row[width:].count(None) < len(row) - width)
            misfits = {line.end: (line.reach, line.text) for line in wider if line.reach > width}
            columns = []
            for place, cells in enumerate(values[:width]):
                column, stored = column_of(cells)
                columns.append(text_or_stored(column))
                if stored:
                    self.stored_numbers[place] = stored.union(self.stored_numbers.get(place, ()))
            yield Batch(columns, np.array(lines), misfits=misfits)

    def _named_sheet(self) -> calamine.CalamineSheet:
        """By its name in any letter case, or by its position from 1."""
        names, wanted = self._book.sheet_names, str(self.options.sheet)
        by_position = {str(position): name for position, name in enumerate(names, 1)}
        by_name = {name.strip().casefold(): name for name in names}
        if name := (by_position | by_name).get(wanted.strip().casefold()):
            return self._load(name)
        raise UsageError(
            f"--sheet: {self.name} has no sheet '{shorten(wanted)}'.",
            f"Its sheets are {listing(names, 30)}.",
        )

    def _first_table(self) -> calamine.CalamineSheet:
        """For a model, the first with its columns. If no sheet is clearly a table, the longest."""
        known = {name.casefold() for name in self.expected.names}
        longest = None
        for about in self._book.sheets_metadata:
            is_shown = about.visible == calamine.SheetVisibleEnum.Visible
            if not is_shown or about.typ != calamine.SheetTypeEnum.WorkSheet:
                continue
            rows = self._first_rows(sheet := self._load(about.name))
            has_known_name = any(cell.casefold() in known for row in rows for cell in row.cells)
            is_table = sum(sum(map(bool, row.cells)) > 1 for row in rows) >= _FEWEST_TABLE_ROWS
            if has_known_name if known else is_table:
                return sheet
            longest = sheet if longest is None or sheet.height > longest.height else longest
        if longest is None:
            raise DataError(f"{self.name} shows no sheet of cells.", "Name one with --sheet.")
        return longest

    def _load(self, name: str) -> calamine.CalamineSheet:
        try:
            sheet = self._book.get_sheet_by_name(name, load_merged_cells=True)
        except calamine.MergedCellsNotSupported:  # in OpenDocument
            sheet = self._book.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.height * sheet.width > MAX_CELLS:
            raise _too_many_cells(self.name)
        return sheet

    def _first_rows(self, sheet: calamine.CalamineSheet) -> list[Line]:
        rows = _numbered_rows(sheet, self.options.skip or 0)
        return [_line(number, values) for number, values in islice(rows, FIRST_LINES)]


def _numbered_rows(sheet: calamine.CalamineSheet, skipped: int) -> _NumberedRows:
    """With the numbers that a spreadsheet shows. Empty rows are passed over, as blank lines are."""
    for number, row in enumerate(sheet.iter_rows(empty_as_none=True) if sheet.height else (), 1):
        if number > skipped and (len(row) == 1 or row.count(None) < len(row)):
            yield number, row


def _line(number: int, values: list[Any]) -> Line:
    cells = [spell(value).strip(PADDING) for value in values]
    return Line(cells, number - 1, number, ", ".join(filter(None, cells)))


def _filled_down(sheet: calamine.CalamineSheet, rows: _NumberedRows) -> _NumberedRows:
    """A merged cell is stored in its first row only, but belongs to every row that it spans."""
    merges: dict[int, dict[int, int]] = {}  # by their first row and their place: their last row
    first_column = sheet.start[1] if sheet.start else 0  # rows come without the empty margin
    with suppress(calamine.MergedCellsNotSupported):
        for (top, left), (bottom, right) in sheet.merged_cell_ranges:
            if left == right and 0 <= left - first_column < sheet.width:
                merges.setdefault(top + 1, {})[left - first_column] = bottom + 1
    spanning: dict[int, tuple[Any, int]] = {}
    for number, row in rows:
        for place, last in merges.get(number, {}).items():
            spanning[place] = row[place], last
        for place, (value, last) in spanning.items():
            if number <= last:
                row[place] = value
        yield number, row


def _open_book(stream: io.BufferedReader, name: str) -> calamine.CalamineWorkbook:
    data = stream.read(MAX_UNPACKED + 1)
    if len(data) > MAX_UNPACKED:
        raise _too_large(name)
    if data.startswith(b"PK"):
        _check_archive(zipfile.ZipFile(io.BytesIO(data)), name)
    elif _EXCEL_LOCK in data:
        raise _encrypted(name)
    return calamine.load_workbook(io.BytesIO(data))


@contextmanager
def _refusing_faults(name: str) -> Iterator[None]:
    try:
        yield
    except calamine.PasswordError:
        raise _encrypted(name) from None
    except BaseException as error:
        # A panic in calamine's Rust is no Exception, and its class cannot be imported.
        if not isinstance(error, _FAULTS) and type(error).__name__ != "PanicException":
            raise
        if "Cell limit" in str(error):
            raise _too_many_cells(name) from None
        raise DataError(
            f"{name} is a damaged workbook, or none: {shorten(str(error), 120)}.",
            "Open it in a spreadsheet and save it again. If it has a password, or a sheet of over "
            f"{MAX_CELLS:,} cells, save the table as CSV.",
        ) from None


def _too_many_cells(name: str) -> DataError:
    return DataError(
        f"{name} has a sheet that spans more than the limit of {MAX_CELLS:,} cells.",
        "Delete any stray cell far from the table, or save the sheet as CSV.",
    )


def _check_archive(archive: zipfile.ZipFile, name: str) -> None:
    """Reading through it shows that it is whole, and no larger than it says."""
    members = archive.namelist()
    if not any(member.lower().startswith(("xl/", "xl\\", "meta-inf/")) for member in members):
        raise DataError(f"{name} is an archive, but no workbook.", "Unpack it first.")
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
        raise _too_large(name)
    if broken := archive.testzip():
        raise zipfile.BadZipFile(f"{broken} fails its checksum")
    if _ODS_MANIFEST in members and _ODS_LOCK in archive.read(_ODS_MANIFEST):
        raise _encrypted(name)


def _too_large(name: str) -> DataError:
    hint = "Save the sheet as CSV, and give that."
    return DataError(f"{name} unpacks to more than the limit of 1 GB.", hint)


def _encrypted(name: str) -> DataError:
    return DataError(f"{name} is encrypted.", "Save a copy without its password, and give that.")
