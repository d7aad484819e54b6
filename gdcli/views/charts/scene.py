"""What the panels of a descent have in common: its runs, and the function under them."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from gdcli.data.columns import Floats, Integers
from gdcli.descent.methods import Method
from gdcli.descent.objective import Point
from gdcli.descent.verdict import Verdict
from gdcli.descent.verdict.diagnosis import Diagnosis
from gdcli.errors import plural
from gdcli.expression.program import Program, array_program, evaluate
from gdcli.expression.rounding import stabilise
from gdcli.views.charts.picture import INK, VIOLET, Caption, Field, Mark, Series, Timeline, Window
from gdcli.views.charts.scales import LARGEST, Range, finite, label_number, thinned
from gdcli.views.descend.verdicts import ending_label
from gdcli.views.text import abridged, abridged_apart

_MOST_GROWTH = 12  # a path is followed until it is this many times as far out as its first step
_SIDES_IN_VIEW = 10  # a side of the region is shown up to this many times as far out as the run
_RUNAWAY_ROOM = 3  # times as far as the other runs go
# A loss is computed on all its rows, so more rows mean fewer points, down to a least number.
_MOST_WORK, _FEWEST_SAMPLES, _MOST_LOSS_SAMPLES = 10**8, 25**2, 120**2
_FUNCTION_SAMPLES = 240**2
_EDGE_SAMPLES = 200  # along each axis
_MOST_EQUALS = 20  # other points that are as low
_MOST_READ_OUT = 6  # runs, whose points are listed under a page's picture


class Track:
    """A recorded run. Entry k of each array is the state after k epochs."""

    def __init__(self, colour: int, diagnosis: Diagnosis, kept: Integers) -> None:
        """`kept` has the epochs to draw. It may go on past this run's end."""
        self.label, self.colour, self.diagnosis = diagnosis.label, colour, diagnosis
        trace = diagnosis.trace
        self.last = len(trace)
        self.epochs = np.arange(self.last + 1)
        self._drawn = np.append(kept[kept < self.last], self.last)
        start = diagnosis.run.problem.start[: trace.width]
        self.path = trace.path if self.last else np.array([start])
        end_value = diagnosis.value if diagnosis.ends_with_value or not self.last else np.nan
        self.values = np.append(trace.values, end_value)
        self.slopes = np.append(trace.slopes, np.nan)
        self.errors = np.append(np.nan, trace.errors)
        self.distances = (
            np.abs(self.path - self.path[0]).max(axis=1)
            if trace.width
            else np.nancumsum(self.errors)  # with many variables, no path is kept
        )
        self.runs_away = diagnosis.verdict in (Verdict.DIVERGED, Verdict.UNBOUNDED)
        self.is_near = np.ones(len(self.epochs), bool)  # the entries that set the axes
        if self.runs_away:
            self.follow_within(_MOST_GROWTH * self.distances[:2].max())

    @property
    def in_view(self) -> int:
        """The last epoch to draw. The first step is drawn even if it leaves the panel."""
        return int(max(self.epochs[self.is_near].max(initial=0), min(self.last, 1)))

    def follow_within(self, distance: float) -> None:
        self.is_near = np.logical_and.accumulate(self.distances <= distance)

    def series(self, x: Floats | Integers, y: Floats, mark: Mark, until: int) -> Series:
        shown = self._drawn[self._drawn <= until]
        return Series(x[shown], y[shown], mark, self.colour, self.label, steps=shown)

    def point_at(self, step: int) -> Point | None:
        """A trace of many variables keeps no path, so it gives the end throughout."""
        if step >= self.last or not self.path.shape[1]:
            return self.diagnosis.point
        point: list[float] = self.path[step].tolist()
        return point


class Scene:
    def __init__(self, best: Diagnosis) -> None:
        self.problem, self.best = best.run.problem, best
        self.formula = self.problem.formula
        self.variables = self.formula.variables
        lengths = [len(diagnosis.trace) for diagnosis in best.runs.values()]
        kept = np.union1d(thinned(max(lengths) + 1), lengths)
        self.tracks = [
            Track(colour, diagnosis, kept) for colour, diagnosis in enumerate(best.runs.values())
        ]
        # Beside runs that stay, one that runs away must not set the axes.
        self.leading = [track for track in self.tracks if not track.runs_away] or self.tracks
        for track in self.tracks:
            if track not in self.leading:
                track.follow_within(_RUNAWAY_ROOM * max(t.distances.max() for t in self.leading))
        self.last = max(track.last for track in self.leading)
        self.alone = self.tracks[0] if len(self.tracks) == 1 else None
        ending = f"{len(self.tracks)} runs, after {plural(self.last, 'epoch')}"
        if self.alone:
            ending = f"after {plural(self.last, 'epoch')}: {ending_label(self.best)}"
        self.timeline = Timeline("epoch", kept[kept <= self.last].tolist(), ending, self._readout)

    def _readout(self, step: int) -> list[str]:
        """Where each of several runs is. A lone run has its figures in the captions."""
        return [
            f"{track.label}: {self._figures(track, step, as_move=True)}"
            for track in (() if self.alone else self.tracks[:_MOST_READ_OUT])
        ]

    def captions(self, step: int, window: Window) -> Iterator[Caption]:
        if not (track := self.alone):
            if ended := [f"{t.label}: {t.last:,}" for t in self.tracks if t.last <= step]:
                yield Caption(f"epochs taken by {',  '.join(ended)}")
        elif self.shows_slope(track, step):
            move = figure_at(abridged(self.variables[0], 16), track.path[:, 0], step, as_move=True)
            yield Caption(f"slope {label_number(track.slopes[step - 1])}, so {move}")
        else:
            shown = step if window.is_moving else min(step, track.in_view)
            yield Caption(self._figures(track, shown, window.is_moving))

    def shows_slope(self, track: Track, step: int) -> bool:
        """Only plain descent in one variable takes a step that the slope alone explains."""
        settings = track.diagnosis.run.settings
        is_plain = settings.optimizer is Method.GD and not settings.batch
        is_free = len(self.variables) == 1 and self.problem.region.is_whole
        return is_plain and is_free and 0 < step < track.in_view

    def _figures(self, track: Track, step: int, as_move: bool) -> str:
        names = abridged_apart(self.variables, 16)[: track.path.shape[1]]
        columns = [*zip(names, track.path.T, strict=True), (self.value_name, track.values)]
        stated = (figure_at(name, values, step, as_move) for name, values in columns)
        return ",  ".join(filter(None, stated))

    @property
    def value_name(self) -> str:
        return "loss" if self.formula.data else "f"

    @property
    def cut_short(self) -> str:
        """For the title of a panel that a lone run soon leaves."""
        if (track := self.alone) and track.in_view < track.last:
            return f" (first {plural(track.in_view, 'epoch')})"
        return ""

    @property
    def most_samples(self) -> int:
        """At how many points the function may be computed for one panel."""
        if not self.formula.data:
            return _FUNCTION_SAMPLES
        affordable = _MOST_WORK // self.problem.objective.rows
        return max(_FEWEST_SAMPLES, min(affordable, _MOST_LOSS_SAMPLES))

    @property
    def is_costly(self) -> bool:
        return self.most_samples < 4 * _FEWEST_SAMPLES

    @cached_property
    def landmarks(self) -> dict[str, Floats]:
        """For minima, maxima and saddles: a row for each, of its coordinates and its value."""
        found: dict[str, list[list[float]]] = {}
        for diagnosis in (track.diagnosis for track in self.tracks):
            if landmark := diagnosis.landmark:
                row = [*landmark.point, landmark.value]
                found.setdefault(landmark.kind, []).append(row)
        standing = self.best.standing
        for point in standing.equals[:_MOST_EQUALS]:
            found[self.best.goal].append([*point, found[self.best.goal][0][-1]])
        if (lower := standing.lower_minimum) and not self.formula.data:
            name = f"{'higher' if self.problem.maximize else 'lower'} {lower.kind}"
            found[name] = [[*lower.point, lower.value]]
        return {kind: np.array(rows) for kind, rows in found.items()}

    def stars(self) -> list[Series]:
        """With one variable, the second coordinate is the value."""
        return [
            Series(rows[:, 0], rows[:, 1], "star", INK if kind in [*Verdict] else VIOLET, kind)
            for kind, rows in self.landmarks.items()
        ]

    def places(self, axis: int) -> Floats:
        """One variable's values that must be in view."""
        visited = [track.path[track.is_near, axis] for track in self.tracks]
        places = np.concatenate([*visited, *(rows[:, axis] for rows in self.landmarks.values())])
        if (region := self.problem.region).is_whole or not len(known := finite(places)):
            return places
        sides = np.array([region.lows[axis], region.highs[axis]])
        reach = _SIDES_IN_VIEW * max(np.ptp(known), np.abs(known).max(), not self.formula.data)
        return np.append(places, sides[np.abs(sides - known[0]) <= reach])

    def heights(self, *grids: Floats) -> Floats:
        """The function on a grid for each variable."""
        if not (columns := list(self.formula.data.values())):
            return np.broadcast_to(self._program(1, *grids)[0], grids[0].shape)
        points = zip(*(grid.ravel() for grid in grids), strict=True)
        losses = [self._program(len(columns[0]), *point, *columns)[0] for point in points]
        return np.reshape(losses, grids[0].shape)

    def edges(self, x_range: Range, y_range: Range) -> Iterator[Field]:
        """Of the region: one for all inequalities, and one for each equality."""
        x, y = (np.linspace(*limits, _EDGE_SAMPLES) for limits in (x_range, y_range))
        grids, inequalities = dict(zip(self.variables, np.meshgrid(x, y), strict=False)), []
        for wall in self.problem.region.walls:
            excess = wall.sign * evaluate(wall.constraint.gap, grids)
            if wall.is_equality:
                yield Field(x, y, excess, "edge")
            else:
                inequalities.append(np.nan_to_num(excess, nan=LARGEST))
        if inequalities:
            yield Field(x, y, np.max(inequalities, axis=0), "veil")

    @cached_property
    def _program(self) -> Program:
        return array_program([stabilise(self.formula.tree)], [*self.variables, *self.formula.data])


def figure_at(name: str, values: Floats, step: int, as_move: bool) -> str:
    """A row of the table has the figures before its step, so a move gives both: x = 1 → 0.55."""
    entry = min(step, len(values) - 1)
    first = entry - 1 if as_move and 0 < step < len(values) else entry
    numbers = [label_number(value) for value in values[first : entry + 1] if not math.isnan(value)]
    return f"{name} = {' → '.join(numbers)}" if numbers else ""
