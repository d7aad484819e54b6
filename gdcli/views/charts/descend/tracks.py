"""A recorded run, thinned for drawing."""

import numpy as np

from gdcli.data.columns import Floats, Integers
from gdcli.descent.diagnosis.outcome import Outcome
from gdcli.descent.problem.objective import Point
from gdcli.descent.trace import Trace
from gdcli.views.charts.picture import Series, thinned

_MOST_GROWTH = 12  # a path is followed until it is this many times as far out as its first step


class Track:
    """One run's thinned history: entry k is the state after `epochs[k]` epochs."""

    def __init__(self, label: str, outcome: Outcome, trace: Trace, colour: int) -> None:
        self.label = label
        self.colour = colour
        self._end = outcome.finding.point
        problem = outcome.run.problem
        path = trace.path if len(trace) else np.array([problem.start[: trace.width]])
        ends_with_value = not len(trace) or outcome.finding.point == outcome.run.recent[-1].next
        self.epochs = thinned(len(path))
        self.path = path[self.epochs]
        self.values = np.append(trace.values, outcome.value if ends_with_value else np.nan)[
            self.epochs
        ]
        self.errors = np.append(np.nan, trace.errors)[self.epochs]
        self.distances = (
            np.abs(self.path - self.path[0]).max(axis=1)
            if trace.width
            else np.nancumsum(self.errors)  # with many variables, no path is kept
        )
        self.runs_away = outcome.verdict in ("diverged", "unbounded")
        self.is_near = np.ones(len(self.epochs), bool)  # the entries that set the axes
        if self.runs_away:
            self.follow_within(_MOST_GROWTH * self.distances[:2].max())

    @property
    def in_view(self) -> int:
        """The last epoch to draw. The first step is drawn even if it leaves the panel."""
        return int(max(self.epochs[self.is_near].max(initial=0), self.epochs[:2].max()))

    def follow_within(self, distance: float) -> None:
        self.is_near = np.logical_and.accumulate(self.distances <= distance)

    def series(self, x: Floats | Integers, y: Floats, step: int, label: str = "") -> Series:
        shown = self.epochs <= step
        return Series(x[shown], y[shown], "path", self.colour, self.label or label)

    def point_at(self, step: int) -> Point | None:
        """A trace of many variables keeps no path, so it gives the end throughout."""
        if step >= self.epochs[-1] or not self.path.shape[1]:
            return self._end
        point: Point = self.path[self.epochs <= step][-1].tolist()
        return point
