"""The rows of a stream that hold data. A model has no answer for the others."""

from collections.abc import Iterable, Set

import numpy as np

from gdcli.data.columns import Floats, Mask, NumberColumn
from gdcli.data.layout.clutter import empty_rows, repeated_headers, unnamed_lines
from gdcli.data.layout.summaries import BareTotal, label_facts, strays
from gdcli.data.layout.suspects import LEADING_COLUMNS, Claim, find_suspects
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
        self._bare_total, self._cells_tallied = BareTotal(), 0
        self._totals = Totals(np.ones(len(self._tallied), bool), ordinary_words=values)

    def select(self, batch: Batch) -> Mask:
        """Call it for each batch in order, since a total sums the batches before it."""
        is_data = ~repeated_headers(batch, self._file.layout)
        if is_data.any():
            is_data[is_data] = ~self._summaries(batch.take(is_data))
        return is_data

    def _summaries(self, batch: Batch) -> Mask:
        suspects = find_suspects(batch, self._leading, empty_rows(batch)[1])
        rows = np.searchsorted(batch.lines, [suspect.line for suspect in suspects])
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
        found = self._totals.find(suspects, batch.lines, numbers, cannot_be_data, shares_label)
        if self._quantity is not None:
            is_unnamed = np.isin(batch.lines, unnamed_lines(batch, self._quantity))
            found |= self._bare_total.find(numbers[0], ~found, is_unnamed)
        return found

    def _tallied_numbers(self, batch: Batch) -> list[Floats]:
        is_long = self._cells_tallied > _CELLS_TALLIED_IN_FULL
        self._cells_tallied += len(batch.lines) * len(self._tallied)
        read = self._tallied[:_ALWAYS_TALLIED] if is_long else self._tallied
        unread = [np.full(len(batch.lines), np.nan)] * (len(self._tallied) - len(read))
        return [self._numbers(batch, place) for place in read] + unread

    def _numbers(self, batch: Batch, place: int) -> Floats:
        cells, no_numbers = batch.columns[place], np.full(len(batch.lines), np.nan)
        column = read_if_certain(self._file, place, cells, batch.lines, AsNumbers())
        if not isinstance(column, NumberColumn):
            return rough_numbers(column)
        return column.values if column.form.scale == "number" else no_numbers
