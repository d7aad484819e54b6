"""The rows of a stream that hold data. A model has no answer for the others."""

from collections.abc import Iterable, Set

import numpy as np

from gdcli.data.columns import Floats, Mask, NumberColumn
from gdcli.data.layout.clutter import empty_rows, repeated_headers
from gdcli.data.layout.summaries import label_facts, strays
from gdcli.data.layout.suspects import LEADING_COLUMNS, Claim, find_suspects
from gdcli.data.layout.totals import Totals
from gdcli.data.sources.batch import Batch, is_text, spelled
from gdcli.data.sources.table_file import TableFile
from gdcli.data.values.cells import Cells
from gdcli.data.values.number_column import rough_numbers
from gdcli.data.values.readings import AsNumbers, read_if_certain

_TALLIED_COLUMNS = 3  # each is read once more, only to check rows of totals


class DataRows:
    """A row that merely lacks its label or its values is data: it can be predicted."""

    def __init__(
        self,
        file: TableFile,
        number_places: Iterable[int],
        target: int | None,
        values: Set[str],
    ) -> None:
        """`values` are words that training saw in rows of data, in lower case."""
        self._file, self._target, self._values = file, target, values
        self._number_places = sorted(number_places)
        self._leading = range(len(file.names))[:LEADING_COLUMNS]
        # In a number column, the word itself shows that its row is no data.
        needs_figures = any(place not in self._number_places for place in self._leading)
        self._tallied = self._number_places[:_TALLIED_COLUMNS] if needs_figures else []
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
            if (target := self._target) is not None:
                labels = Cells.of(self._file, target, spelled(batch.columns[target]), batch.lines)
        is_note = np.array(
            [s.claim == Claim.NOTE and s.word not in self._values for s in suspects], bool
        )
        cannot_be_data = has_stray | is_note
        if self._file.options.keep_rows:
            return np.isin(np.arange(len(batch.lines)), rows[cannot_be_data])
        numbers = [self._numbers(batch, place) for place in self._tallied]
        shares_label = label_facts(labels, rows)[1]
        return self._totals.find(suspects, batch.lines, numbers, cannot_be_data, shares_label)

    def _numbers(self, batch: Batch, place: int) -> Floats:
        cells, no_numbers = batch.columns[place], np.full(len(batch.lines), np.nan)
        column = read_if_certain(self._file, place, cells, batch.lines, AsNumbers())
        if not isinstance(column, NumberColumn):
            return rough_numbers(column)
        return column.values if column.form.scale == "number" else no_numbers
