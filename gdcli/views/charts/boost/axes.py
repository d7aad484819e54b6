"""A column laid along an axis: numbers as they are, and text as one band for each value."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gdcli.boosting.learners.stump import Stump
from gdcli.boosting.learners.tree import LEAF, Tree
from gdcli.data.columns import Column, Floats, NumberColumn
from gdcli.views.charts.picture import AxisTicks, Range
from gdcli.views.charts.scales import padded_range, ticks_for

_MOST_EDGES = 200  # finer cells could not be seen
_MOST_NAMES = 14
_JITTER = 0.28  # of a band's width, each way
_GOLDEN = 0.618034  # steps of this size fill a band evenly


@dataclass(frozen=True)
class Axis:
    index: int | None  # among the features; None for the target
    column: Column
    limits: Range

    @classmethod
    def along(cls, index: int | None, column: Column, window: Range | None) -> "Axis":
        if isinstance(column, NumberColumn):
            return cls(index, column, window or padded_range(column.values, margin=0.09))
        return cls(index, column, window or (-0.5, len(column.labels) - 0.5))

    def places(self, is_jittered: bool = True) -> Floats:
        """NaN where a cell is missing. Rows with the same text would hide each other."""
        if isinstance(column := self.column, NumberColumn):
            return column.values
        step = _GOLDEN if self.index else _GOLDEN**0.5  # so that two axes differ
        shifts = _JITTER * (2 * ((np.arange(len(column)) * step) % 1) - 1) * is_jittered
        return np.where(column.missing, np.nan, column.codes + shifts)

    @property
    def ticks(self) -> AxisTicks:
        if isinstance(self.column, NumberColumn):
            return ticks_for(self.column.form, self.limits)
        named = list(enumerate(self.column.labels))
        return named[:: 1 + (len(named) - 1) // _MOST_NAMES]

    def edges(self, learners: Sequence[Stump | Tree]) -> Floats:
        """Of the cells within which no learner changes its mind."""
        cuts: Sequence[float] = []
        if isinstance(self.column, NumberColumn):
            cuts = [cut for learner in learners for cut in _thresholds(learner, self.index)]
        elif self.index is not None:
            cuts = [code + 0.5 for code in range(len(self.column.labels) - 1)]
        edges = np.unique(np.clip([*self.limits, *cuts], *self.limits))
        return edges if len(edges) <= _MOST_EDGES else np.linspace(*self.limits, _MOST_EDGES)

    def cells_from(self, edges: Floats) -> Column:
        """A range includes its low end, so that is where a cell is judged."""
        if isinstance(self.column, NumberColumn):
            return replace(self.column, values=edges)
        codes = np.clip(np.floor(edges + 0.5), 0, len(self.column.labels) - 1)
        return replace(self.column, codes=codes.astype(int))


def columns_asked(learner: Stump | Tree) -> list[int]:
    """In the order of its questions."""
    asked = [learner.column] if isinstance(learner, Stump) else learner.column.tolist()
    return [column for column in dict.fromkeys(asked) if column not in (None, LEAF)]


def _thresholds(learner: Stump | Tree, column: int | None) -> Iterator[float]:
    if isinstance(learner, Tree):
        yield from learner.threshold[(learner.column == column) & ~np.isnan(learner.threshold)]
    elif learner.column == column and learner.threshold is not None:
        yield learner.threshold
