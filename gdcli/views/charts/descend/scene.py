"""What the panels of a descent have in common: its runs, and the function under them."""

from functools import cached_property

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.experiment import Results
from gdcli.errors import plural
from gdcli.expression.numeric.program import Program, array_program
from gdcli.expression.numeric.stable import stabilise
from gdcli.views.charts.descend.tracks import Track
from gdcli.views.charts.picture import INK, Series, Timeline
from gdcli.views.charts.scales import thinned
from gdcli.views.descend.verdicts import verdict_label

ERRORS_IN_VIEW = 3  # the view goes at least this many standard errors past a fit's end
_RUNAWAY_ROOM = 3  # times as far as the other runs go
# A loss is computed on all its rows, so more rows mean fewer points, down to a least number.
_MOST_WORK, _FEWEST_SAMPLES, _MOST_LOSS_SAMPLES = 10**8, 25**2, 120**2
_FUNCTION_SAMPLES = 240**2


class Scene:
    def __init__(self, results: Results) -> None:
        self.problem, self.best = results.problem, results.outcomes[results.best]
        self.formula = self.problem.formula
        self.variables = self.formula.variables
        lengths = [len(trace) for trace in results.traces.values()]
        kept = np.union1d(thinned(max(lengths) + 1), lengths)
        self.tracks = [
            Track(label, colour, outcome, results.traces[label], kept)
            for colour, (label, outcome) in enumerate(results.outcomes.items())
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
            ending = f"after {plural(self.last, 'epoch')}: {verdict_label(self.best.verdict)}"
        self.timeline = Timeline("epoch", kept[kept <= self.last].tolist(), ending)

    @property
    def value_name(self) -> str:
        return "loss" if self.formula.data else "f"

    @property
    def cut_short(self) -> str:
        """For the title of a panel that a lone run soon leaves."""
        track = self.alone
        return (
            f" (first {plural(track.in_view, 'epoch')})"
            if track and track.in_view < track.last
            else ""
        )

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
        for outcome in (track.outcome for track in self.tracks):
            if landmark := outcome.finding.landmark:
                row = [*landmark.point, outcome.unflipped(landmark.value)]
                found.setdefault(outcome.as_asked(landmark.kind), []).append(row)
        return {kind: np.array(rows) for kind, rows in found.items()}

    def stars(self) -> list[Series]:
        """With one variable, the second coordinate is the value."""
        return [
            Series(rows[:, 0], rows[:, 1], "star", INK, kind)
            for kind, rows in self.landmarks.items()
        ]

    def places(self, axis: int) -> Floats:
        """One variable's values that must be in view."""
        visited = [track.path[track.is_near, axis] for track in self.tracks]
        return np.concatenate([*visited, *(rows[:, axis] for rows in self.landmarks.values())])

    def heights(self, *grids: Floats) -> Floats:
        """The function on a grid for each variable."""
        if not (columns := list(self.formula.data.values())):
            return np.broadcast_to(self._program(1, *grids)[0], grids[0].shape)
        points = zip(*(grid.ravel() for grid in grids), strict=True)
        losses = [self._program(len(columns[0]), *point, *columns)[0] for point in points]
        return np.reshape(losses, grids[0].shape)

    @cached_property
    def _program(self) -> Program:
        return array_program([stabilise(self.formula.tree)], [*self.variables, *self.formula.data])
