"""A recorded run, thinned for drawing."""

import numpy as np

from gdcli.data.columns import Floats, Integers
from gdcli.descent.diagnosis.outcome import Outcome
from gdcli.descent.diagnosis.verdict import Verdict
from gdcli.descent.problem.objective import Point
from gdcli.descent.trace import Trace
from gdcli.views.charts.picture import Mark, Series

_MOST_GROWTH = 12  # a path is followed until it is this many times as far out as its first step


class Track:
    """Entry k is the state after `epochs[k]` epochs."""

    def __init__(
        self, label: str, colour: int, outcome: Outcome, trace: Trace, kept: Integers
    ) -> None:
        """`kept` has the epochs to draw. It may go on past this run's end."""
        self.label, self.colour, self.outcome = label, colour, outcome
        self.last = len(trace)
        self.epochs = np.append(kept[kept < self.last], self.last)
        start = outcome.run.problem.start[: trace.width]
        self.path = (trace.path if self.last else np.array([start]))[self.epochs]
        end_value = outcome.value if outcome.ends_with_value or not self.last else np.nan
        self.values = np.append(trace.values, end_value)[self.epochs]
        self.slopes = np.append(trace.slopes, np.nan)[self.epochs]
        self.errors = np.append(np.nan, trace.errors)[self.epochs]
        self.distances = (
            np.abs(self.path - self.path[0]).max(axis=1)
            if trace.width
            else np.nancumsum(self.errors)  # with many variables, no path is kept
        )
        self.runs_away = outcome.verdict in (Verdict.DIVERGED, Verdict.UNBOUNDED)
        self.is_near = np.ones(len(self.epochs), bool)  # the entries that set the axes
        if self.runs_away:
            self.follow_within(_MOST_GROWTH * self.distances[:2].max())

    @property
    def in_view(self) -> int:
        """The last epoch to draw. The first step is drawn even if it leaves the panel."""
        return int(max(self.epochs[self.is_near].max(initial=0), self.epochs[:2].max()))

    def follow_within(self, distance: float) -> None:
        self.is_near = np.logical_and.accumulate(self.distances <= distance)

    def entry(self, step: int) -> int:
        """A run that has ended stays at its last entry."""
        return int(np.searchsorted(self.epochs, step, "right")) - 1

    def series(self, x: Floats | Integers, y: Floats, mark: Mark, until: int) -> Series:
        shown = self.epochs <= until
        return Series(x[shown], y[shown], mark, self.colour, self.label, steps=self.epochs[shown])

    def point_at(self, step: int) -> Point | None:
        """A trace of many variables keeps no path, so it gives the end throughout."""
        if step >= self.last or not self.path.shape[1]:
            return self.outcome.finding.point
        point: list[float] = self.path[self.entry(step)].tolist()
        return point
