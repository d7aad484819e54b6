"""A recorded run, thinned for drawing."""

import numpy as np

from gdcli.data.columns import Floats, Integers
from gdcli.descent.objective import Point
from gdcli.descent.outcome import Outcome
from gdcli.descent.trace import Trace
from gdcli.views.pictures.picture import Series, thinned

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
        self.in_view = int(self.epochs[-1])
        if outcome.verdict in ("diverged", "unbounded"):
            distances = np.abs(self.path - self.path[0]).max(axis=1, initial=0)
            lost = ~(distances <= _MOST_GROWTH * distances[:2].max())
            self.in_view = (
                max(1, int(self.epochs[lost.argmax()]) - 1) if lost.any() else self.in_view
            )

    def series(self, x: Floats | Integers, y: Floats, step: int, label: str = "") -> Series:
        shown = self.epochs <= step
        return Series(x[shown], y[shown], "path", self.colour, self.label or label)

    def point_at(self, step: int) -> Point | None:
        """A trace of many variables keeps no path, so it gives the end throughout."""
        if step >= self.epochs[-1] or not self.path.shape[1]:
            return self._end
        point: Point = self.path[self.epochs <= step][-1].tolist()
        return point
