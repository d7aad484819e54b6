"""The training rows on two axes, and what learners say of each cell between them."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gdcli.boosting.model import Ensemble
from gdcli.boosting.result import TrainingResult
from gdcli.boosting.scorecard import Linear
from gdcli.data.columns import Column, Floats, Mask, NumberColumn, TextColumn
from gdcli.trees.tree import Stump, Tree
from gdcli.views.boost.rounds import wording_of
from gdcli.views.charts.picture import INK, Caption, Layer, Panel, Series
from gdcli.views.charts.scales import AxisTicks, Range, Window, padded_range, ticks_for

# A column laid along an axis: numbers as they are, and text as one band for each value.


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

    def edges(self, learners: Sequence[Stump | Tree], linear: Linear) -> Floats:
        """Of the cells within which no learner changes its mind, or along a slope of small ones."""
        if isinstance(self.column, NumberColumn) and self.index in linear:
            return np.linspace(*self.limits, _MOST_EDGES)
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
    asked = dict.fromkeys(question.column for question in learner.questions)
    return [column for column in asked if column is not None]


def _thresholds(learner: Stump | Tree, column: int | None) -> Iterator[float]:
    for question in learner.questions:
        if question.column == column and question.threshold is not None:
            yield question.threshold


_FEW_ROWS = 30  # more get smaller dots, which are spread out within their class
_SIZE_LIMITS = (0.05, 10)  # so that no row vanishes, and none covers the panel


@dataclass(frozen=True)
class CellGrid:
    x: Floats  # edges
    y: Floats
    columns: list[Column]  # a row for each cell

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.y) - 1, len(self.x) - 1


class Plane:
    def __init__(self, result: TrainingResult, features: Sequence[int], window: Window) -> None:
        """With one feature, the target takes the other axis."""
        self._rows = rows = result.sample
        name = result.schema.target.name
        target: Column = NumberColumn(name, rows.labels.astype(float))
        if rows.classes:
            target = TextColumn(name, rows.labels, rows.classes)
        self.x = Axis.along(features[0], rows.columns[features[0]], window.x)
        self.y = Axis.along(None, target, window.y)
        if len(features) > 1:
            self.y = Axis.along(features[1], rows.columns[features[1]], window.y)
        self.places = (
            self.x.places(),
            self.y.places(self.y.index is not None or len(rows) > _FEW_ROWS),
        )

    def grid(self, learners: Sequence[Stump | Tree], linear: Linear | None = None) -> CellGrid:
        """For learners that ask about no other columns than the plane's."""
        x = self.x.edges(learners, linear or {})
        y = self.y.edges(learners if self.y.index is not None else [], linear or {})
        across, up = np.meshgrid(x[:-1], y[:-1])
        columns = [self.x.cells_from(across.ravel())] * len(self._rows.columns)
        if self.y.index is not None:
            columns[self.y.index] = self.y.cells_from(up.ravel())
        return CellGrid(x, y, columns)

    def dots(self, weights: Floats | None = None) -> list[Series]:
        """A dot's area is in proportion to its weight."""
        x, y = self.places
        return [
            Series(x[chosen], y[chosen], "dots", code, name, self._sizes(weights)[chosen])
            for code, name in enumerate(self._rows.classes)
            if (chosen := self._rows.labels == code).any()
        ]

    def rings(self, wrong: Mask, weights: Floats | None = None) -> Series:
        x, y = self.places
        return Series(x[wrong], y[wrong], "rings", INK, "wrong", self._sizes(weights)[wrong])

    def panel(
        self,
        title: str,
        layers: Sequence[Layer],
        moment: Callable[[int], Sequence[Layer]] = lambda _: (),
    ) -> Panel:
        x, y = self.x, self.y
        return Panel(
            title,
            x.column.name,
            y.column.name,
            layers,
            x.limits,
            y.limits,
            moment,
            x_ticks=x.ticks,
            y_ticks=y.ticks,
        )

    def _sizes(self, weights: Floats | None) -> Floats:
        usual = min(1.0, (_FEW_ROWS / len(self._rows)) ** 0.5)
        sizes: Floats = np.clip(
            usual * (np.ones(len(self._rows)) if weights is None else weights), *_SIZE_LIMITS
        )
        return sizes


def learner_caption(result: TrainingResult, number: int) -> Caption:
    words = wording_of(result.table).rule(result.rounds[number - 1].learner)
    # A rule spells its threshold to the last digit, which no eye needs in a picture.
    words = re.sub(r"\d+\.0*\d{8,}", lambda long: f"{float(long[0]):.7g}", words)
    return Caption(words.replace(" >= ", " ≥ "))


class RunningScores:
    """Some rows' scores after any round. Going forward, each learner is applied only once."""

    def __init__(self, ensemble: Ensemble, columns: Sequence[Column]) -> None:
        self._ensemble, self._columns = ensemble, columns
        self._start = ensemble.scorecard_after(0).scores(columns)
        self._rounds, self._scores = 0, self._start

    def after(self, rounds: int) -> Floats:
        if rounds < self._rounds:
            self._rounds, self._scores = 0, self._start
        for learner, alpha in self._ensemble.terms[self._rounds : rounds]:
            self._scores = self._scores + alpha * learner.predict(self._columns)
        self._rounds = rounds
        return self._scores
