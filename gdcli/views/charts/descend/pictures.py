"""Pictures of one descent, or of several on the same problem."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.diagnosis.outcome import Outcome
from gdcli.descent.trace import Trace
from gdcli.expression.numeric.program import evaluate
from gdcli.expression.numeric.stable import stabilise
from gdcli.expression.syntax.printer import to_text
from gdcli.views.charts.descend.fit_picture import fit_panel
from gdcli.views.charts.descend.tracks import Track
from gdcli.views.charts.picture import (
    GREY,
    Animation,
    Field,
    Panel,
    Picture,
    Range,
    Series,
    padded_range,
)


class _Scene:
    def __init__(self, outcomes: Mapping[str, Outcome], traces: Mapping[str, Trace]) -> None:
        self._outcomes = list(outcomes.values())
        self._problem = self._outcomes[0].run.problem
        self._formula = self._problem.formula
        self._tracks = [Track(run, outcomes[run], traces[run], n) for n, run in enumerate(outcomes)]
        self._landmarks = [o.finding.landmark for o in self._outcomes if o.finding.landmark]
        # Beside runs that stay, one that runs away must not set the axes.
        self._scaling = [track for track in self._tracks if not track.runs_away] or self._tracks
        for track in self._tracks:
            if track not in self._scaling:
                track.follow_within(3 * max(other.distances.max() for other in self._scaling))
        self.steps = max(int(track.epochs[-1]) for track in self._scaling)
        cut_short = [track.in_view for track in self._tracks if track.in_view < track.epochs[-1]]
        self._note = (
            f" (first {min(cut_short)} epochs)" if len(self._tracks) == 1 and cut_short else ""
        )

    def frame(self, step: int) -> Picture:
        formula = self._formula
        if formula.equation:
            panels = [fit_panel(self._problem, self._tracks, step), self._values(step)]
        elif formula.data or len(formula.variables) > 2:
            panels = [self._values(step), self._errors(step)]
        elif len(formula.variables) == 2:
            panels = [self._contours(step), self._values(step), self._errors(step)]
        else:
            panels = [self._curve(step), self._positions(step), self._errors(step)]
        sides = formula.equation or [formula.tree]
        title = " = ".join(to_text(side, 200) or "a long expression" for side in sides)
        if step < self.steps:
            return Picture(f"{title}: epoch {step:,}", panels)
        return Picture(
            f"{title}: {self._outcomes[0].verdict}" if len(self._outcomes) == 1 else title, panels
        )

    def _curve(self, step: int) -> Panel:
        name = self._formula.variables[0]
        x, y, y_range = self._sampled_curve
        paths = [
            t.series(t.path[:, 0], t.values, min(step, t.in_view), "path") for t in self._tracks
        ]
        series = [Series(x, y, "line", GREY), *paths, *self._stars()]
        return Panel(
            f"The path{self._note}", name, f"f({name})", series, None, self._view(0), y_range
        )

    def _contours(self, step: int) -> Panel:
        paths = [
            t.series(t.path[:, 0], t.path[:, 1], min(step, t.in_view), "path") for t in self._tracks
        ]
        x_name, y_name = self._formula.variables
        title, series = f"The path{self._note}", [*paths, *self._stars()]
        return Panel(title, x_name, y_name, series, self._heights, self._view(0), self._view(1))

    def _positions(self, step: int) -> Panel:
        name = self._formula.variables[0]
        series = [t.series(t.epochs, t.path[:, 0], min(step, t.in_view)) for t in self._tracks]
        title = f"{name} per epoch{self._note}"
        return Panel(title, "epoch", name, series, y_range=self._view(0), counts_x=True)

    def _values(self, step: int) -> Panel:
        values = np.concatenate([track.values for track in self._tracks])
        values = values[np.isfinite(values)]
        log = bool(len(values) and values.min() >= 0 and values.max() > 100 * values.min())
        series = [
            t.series(t.epochs, t.values, self._until(t, step) if log else min(step, t.in_view))
            for t in self._tracks
        ]
        name = "loss" if self._formula.data else "value"
        title = f"{name.title()} per epoch{'' if log else self._note}"
        return Panel(title, "epoch", name, series, log_y=log, counts_x=True)

    def _errors(self, step: int) -> Panel:
        series = [t.series(t.epochs, t.errors, self._until(t, step)) for t in self._tracks]
        log = any((track.errors > 0).any() for track in self._tracks)
        return Panel(
            "Error per epoch", "epoch", "error (step length)", series, log_y=log, counts_x=True
        )

    def _until(self, track: Track, step: int) -> int:
        """On a log axis a runaway can be followed to its end, unless that would squash others."""
        return step if track in self._scaling else min(step, track.in_view)

    def _stars(self) -> list[Series]:
        outcome, stars = self._outcomes[0], []
        for kind in dict.fromkeys(landmark.kind for landmark in self._landmarks):
            found = [
                (*m.point, outcome.unflipped(m.value)) for m in self._landmarks if m.kind == kind
            ]
            x, y = np.array(found).T[:2]
            stars.append(Series(x, y, "star", label=outcome.as_asked(kind)))
        return stars

    def _view(self, axis: int) -> Range:
        seen = [track.path[track.is_near, axis] for track in self._tracks]
        return padded_range(np.concatenate([*seen, [m.point[axis] for m in self._landmarks]]), 0.3)

    @cached_property
    def _sampled_curve(self) -> tuple[Floats, Floats, Range]:
        x = np.linspace(*self._view(0), 601)
        y = self._height({self._formula.variables[0]: x})
        finite = y[np.isfinite(y)]
        marked = [t.values[t.is_near] for t in self._tracks] + [s.y for s in self._stars()]
        # The bulk of the curve sets the scale, so that a pole runs off the panel.
        bulk = np.quantile(finite, [0.08, 0.92]) if len(finite) else finite
        low, high = padded_range(np.concatenate([bulk, *marked]), 0.15)
        return x, np.where((y > 2 * low - high) & (y < 2 * high - low), y, np.nan), (low, high)

    @cached_property
    def _heights(self) -> Field:
        x, y = (np.linspace(*self._view(axis), 160) for axis in (0, 1))
        return Field(
            "contours",
            x,
            y,
            self._height(dict(zip(self._formula.variables, np.meshgrid(x, y), strict=True))),
        )

    def _height(self, grid: dict[str, Floats]) -> Floats:
        heights: Floats = evaluate(stabilise(self._formula.tree), grid)
        return heights


def descent_animation(outcomes: Mapping[str, Outcome], traces: Mapping[str, Trace]) -> Animation:
    scene = _Scene(outcomes, traces)
    return Animation(scene.frame, scene.steps)
