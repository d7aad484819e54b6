"""Gather a table's batches into whole columns, holding as little text as possible."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gdcli.data.columns import Form, Integers, NumberColumn
from gdcli.data.layout.clutter import empty_rows, repeated_headers, unnamed_lines
from gdcli.data.layout.suspects import LEADING_COLUMNS, Suspect, find_suspects
from gdcli.data.sources.batch import Batch
from gdcli.data.sources.table_file import TableFile
from gdcli.data.values.cells import Cells
from gdcli.data.values.readings import AsText, Reading, read_if_certain
from gdcli.errors import DataError

# Bytes in a column, less what repeats within a batch. Arrow's strings end at 2 GB, and tidying
# their spellings can triple them.
MAX_TEXT = 700 * 10**6
_MOST_RESERVED = 300_000_000  # cells, as the estimate of a file's rows may be wrong


@dataclass
class Gathered:
    """The rows of one batch, or of all."""

    columns: dict[int, NumberColumn | Cells]
    lines: Integers
    skipped: Counter[str]  # how many of each kind of clutter
    suspects: list[Suspect]
    unnamed: Integers  # the lines that may be a total with no word


def gather(file: TableFile, readings: Mapping[int, Reading], target: int | None) -> Gathered:
    """The target stays as cells, since a label such as +1 is printed as it was written."""
    readings = {place: AsText() if place == target else r for place, r in readings.items()}
    likely_rows = min(file.likely_rows, _MOST_RESERVED // len(file.names))
    collectors = {place: _Collector(likely_rows) for place in readings}
    parts = []
    untyped = [place for place, reading in readings.items() if reading is None]
    for part in file.scan_numbers(partial(_read_batch, file, readings, target), untyped):
        for place, collector in collectors.items():
            collector.add(part.columns.pop(place))
        parts.append(part)
    lines = np.concatenate([np.zeros(0, int), *(part.lines for part in parts)])
    if not len(lines):
        is_text = file.layout.has_header and file.layout.delimiter
        hint = "If its one line is data, give --no-header." if is_text else ""
        raise DataError(f"{file.name} has no rows of data.", hint)
    # Where batches disagree, the column is read again as cells, to be judged as a whole.
    disputed = [place for place, collector in collectors.items() if not collector.agrees]
    columns = gather(file, dict.fromkeys(disputed, AsText()), target).columns if disputed else {}
    agreed = [place for place in readings if place not in columns]
    columns |= zip(agreed, file.map(lambda p: collectors.pop(p).whole(lines), agreed), strict=True)
    skipped = sum((part.skipped for part in parts), Counter[str]())
    suspects = [suspect for part in parts for suspect in part.suspects]
    return Gathered(columns, lines, skipped, suspects, np.concatenate([p.unnamed for p in parts]))


def _read_batch(
    file: TableFile, readings: Mapping[int, Reading], target: int | None, batch: Batch
) -> Gathered:
    empty, lone = empty_rows(batch)
    headers = repeated_headers(batch, file.layout)
    counts = {"empty row": empty.sum(), "repeated header": headers.sum()}
    skipped = Counter(
        {what: int(n) for what, n in counts.items()} | {"comment line": batch.comments}
    )
    kept = ~(empty | headers)
    batch = batch.take(kept)
    columns = {
        place: read_if_certain(file, place, batch.columns[place], batch.lines, reading)
        for place, reading in readings.items()
    }
    wordy = [
        place
        for place in range(len(batch.columns))[:LEADING_COLUMNS]
        if place != target and not isinstance(columns.get(place), NumberColumn)
    ]
    suspects = find_suspects(batch, wordy, lone[kept])
    return Gathered(columns, batch.lines, skipped, suspects, unnamed_lines(batch, target))


class _Collector:
    """One column's parts. Numbers go straight into one buffer, so that none is held twice."""

    def __init__(self, likely_rows: int) -> None:
        self._likely_rows = likely_rows
        self._size = 0
        self._name = ""
        self._numbers = np.empty(0)
        self._forms: set[Form] = set()
        self._cells: list[Cells] = []
        self._text_size = 0

    def add(self, part: NumberColumn | Cells) -> None:
        self._name = part.name
        if isinstance(part, Cells):
            self._add_cells(part)
            return
        start, self._size = self._size, self._size + len(part)
        if self._size > len(self._numbers):  # room that is never written to takes no memory
            room = np.empty(max(2 * self._size, self._likely_rows * 5 // 4))
            room[:start] = self._numbers[:start]
            self._numbers = room
        self._numbers[start : self._size] = part.values
        if part.form not in self._forms and not part.missing.all():
            self._forms.add(part.form)

    @property
    def agrees(self) -> bool:
        return not self._size or (not self._cells and self._form() is not None)

    def whole(self, lines: Integers) -> NumberColumn | Cells:
        if self._cells:
            return Cells.joined(self._cells, lines)
        self._numbers.resize(self._size, refcheck=False)
        return NumberColumn(self._name, self._numbers, self._form() or Form())

    def _add_cells(self, part: Cells) -> None:
        self._cells += [part] if len(part.codes) else []
        self._text_size += part.distinct.nbytes
        if self._text_size > MAX_TEXT:
            raise DataError(
                f"{part.file.name}: column '{part.name}' holds more than the limit of "
                f"{MAX_TEXT // 10**6} MB of text.",
                "Leave it out with --drop.",
            )

    def _form(self) -> Form | None:
        """One batch may prove a mark or an order, or have a clock, where another does not."""
        mark = next((form.decimal for form in self._forms if form.decimal), None)
        order = next((form.date_order for form in self._forms if form.date_order), None)
        has_clock = any(form.scale == "datetime" for form in self._forms)
        forms = {
            replace(
                form,
                scale="datetime" if has_clock and form.scale == "date" else form.scale,
                decimal=form.decimal or mark,
                date_order=form.date_order or order,
            )
            for form in self._forms or [Form()]
        }
        return forms.pop() if len(forms) == 1 else None
