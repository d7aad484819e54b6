"""The rows of a stream that hold data. A model has no answer for the others."""

from collections.abc import Iterable, Iterator, Set
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from gdcli.data.columns import Floats, Mask, NumberColumn
from gdcli.data.layout.clutter import empty_rows, repeated_headers, unnamed_lines
from gdcli.data.layout.summaries import label_facts, strays
from gdcli.data.layout.suspects import LEADING_COLUMNS, Claim, Suspect, find_suspects, rows_of
from gdcli.data.layout.totals import Totals
from gdcli.data.sources.batch import Batch, is_text, spelled
from gdcli.data.sources.table_file import TableFile
from gdcli.data.values.cells import Cells
from gdcli.data.values.number_column import rough_numbers
from gdcli.data.values.readings import AsNumbers, read_if_certain

# A column is read once more to check rows of totals. A table longer than a report would be
# slowed by that, so from here on only its first few number columns are.
_CELLS_TALLIED_IN_FULL = 1_000_000
_ALWAYS_TALLIED = 3


class _Screened(NamedTuple):
    batch: Batch
    in_body: Mask  # all its rows but repeated headers
    body: Batch
    suspects: list[Suspect]
    empty: int


class DataRows:
    """A row that merely lacks its label or its values is data: it can be predicted."""

    def __init__(
        self,
        file: TableFile,
        number_places: Iterable[int],
        target: int | None,
        values: Set[str],
        is_quantity: bool = False,
    ) -> None:
        """`values` are words that training saw in rows of data, in lower case.

        The `target` holds classes, unless it `is_quantity`.
        """
        self._file, self._values = file, values
        self._classes = None if is_quantity else target
        self._quantity = target if is_quantity else None
        self._number_places = sorted(number_places)
        self._leading = range(len(file.names))[:LEADING_COLUMNS]
        # In a number column, the word itself shows that its row is no data.
        needs_figures = any(place not in self._number_places for place in self._leading)
        self._tallied = [] if self._quantity is None else [self._quantity]
        self._tallied += self._number_places if needs_figures else []
        self._rows_tallied = 0
        summable = np.ones(len(self._tallied), bool)
        self._totals = Totals(summable, None if self._quantity is None else 0, values)

    def mark(self, batches: Iterable[Batch]) -> Iterator[tuple[Batch, Mask, int]]:
        """Each batch, its rows of data, and how many rows are empty.

        A batch waits for the next, which shows whether the table goes on.
        """
        for screened, following in pairwise(chain(map(self._screen, batches), [None])):
            assert screened
            batch, is_data, body, suspects, empty = screened
            ends_table = following is None or len(following.suspects) == len(following.body.lines)
            if is_data.any():
                is_data[is_data] = ~self._summaries(body, suspects, ends_table)
            yield batch, is_data, empty

    def _screen(self, batch: Batch) -> _Screened:
        in_body = ~repeated_headers(batch, self._file.layout)
        body = batch.take(in_body)
        empty, lone = empty_rows(body)
        suspects = find_suspects(body, self._leading, lone)
        return _Screened(batch, in_body, body, suspects, int(empty.sum()))

    def _summaries(self, batch: Batch, suspects: list[Suspect], ends_table: bool) -> Mask:
        rows = rows_of(suspects, batch.lines)
        has_stray, labels = np.zeros(len(rows), bool), None
        if suspects:
            for place in (p for p in self._number_places if is_text(batch.columns[p])):
                cells = batch.columns[place].take(rows)
                has_stray |= strays(Cells.of(self._file, place, cells, batch.lines[rows]))
            if (target := self._classes) is not None:
                labels = Cells.of(self._file, target, spelled(batch.columns[target]), batch.lines)
        is_note = np.array(
            [s.claim == Claim.NOTE and s.word not in self._values for s in suspects], bool
        )
        cannot_be_data = has_stray | is_note
        if self._file.options.keep_rows:
            return np.isin(np.arange(len(batch.lines)), rows[cannot_be_data])
        numbers = self._tallied_numbers(batch)
        shares_label = label_facts(labels, rows)[1]
        unnamed = unnamed_lines(batch, self._quantity)
        return self._totals.find(
            suspects, batch.lines, numbers, cannot_be_data, shares_label, unnamed, ends_table
        )

    def _tallied_numbers(self, batch: Batch) -> list[Floats]:
        rows = self._rows_tallied + np.arange(1, len(batch.lines) + 1)
        self._rows_tallied = int(rows[-1])
        is_late = rows * len(self._tallied) > _CELLS_TALLIED_IN_FULL
        always, rest = self._tallied[:_ALWAYS_TALLIED], self._tallied[_ALWAYS_TALLIED:]
        unread = np.full(len(rows), np.nan)
        return [self._numbers(batch, place) for place in always] + [
            unread if is_late[0] else np.where(is_late, unread, self._numbers(batch, place))
            for place in rest
        ]

    def _numbers(self, batch: Batch, place: int) -> Floats:
        cells, no_numbers = batch.columns[place], np.full(len(batch.lines), np.nan)
        column = read_if_certain(self._file, place, cells, batch.lines, AsNumbers())
        if not isinstance(column, NumberColumn):
            return rough_numbers(column)
        return column.values if column.form.scale == "number" else no_numbers
