"""A stump: one question about one column, and a vote for each answer."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gdcli.data.columns import Column, Mask, NumberColumn

TIE = 1e-12  # errors this close are equal


@dataclass(frozen=True)
class Stump:
    """Rows are "above" where `x >= threshold` or `x = category`.

    With neither, the missing cells are above. With no column, every row is.
    Rows above get `votes`, and the rest get their opposite. Two classes share one vote, the
    article's polarity; more classes have one each.
    """

    votes: tuple[int, ...]
    column: int | None = None
    threshold: float | None = None
    category: str | None = None
    missing_above: bool = True

    def above(self, columns: Sequence[Column]) -> Mask:
        if self.column is None:
            return np.ones(len(columns[0]), bool)
        column = columns[self.column]
        if isinstance(column, NumberColumn) and self.threshold is not None:
            # Any comparison with NaN is false, which places the missing cells in one pass.
            values = column.values
            return ~(values < self.threshold) if self.missing_above else values >= self.threshold
        if not isinstance(column, NumberColumn) and self.category is not None:
            matching: Mask = column.codes == column.labels.index(self.category)
            return matching | (column.missing & self.missing_above)
        return column.missing

    def predict(self, columns: Sequence[Column]) -> NDArray[np.int8]:
        """h(x): +1 or -1 for each row and vote."""
        votes = np.array(self.votes, np.int8)
        signs = self.above(columns).view(np.int8)[:, None] * (2 * votes)
        signs -= votes
        return signs
