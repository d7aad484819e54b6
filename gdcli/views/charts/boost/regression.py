"""Boosted regression round by round: the residuals, the tree that fits them, and the sum."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gdcli.boosting.result import TrainingResult
from gdcli.errors import plural
from gdcli.views.charts.boost.axes import columns_asked
from gdcli.views.charts.boost.plane import CellGrid, Plane, RunningScores, learner_caption
from gdcli.views.charts.framing import Window
from gdcli.views.charts.picture import GREY, INK, Caption, Layer, Panel, Series, Shades, zero_line
from gdcli.views.charts.scales import padded_range

_TREE, _SUM = 1, 0  # their colours


def residual_panel(result: TrainingResult, number: int | None, window: Window) -> Panel:
    """Of one round, or with no `number` of each round in turn. All rounds share one scale."""
    model, rows = result.ensemble, result.sample
    asked = columns_asked(model.terms[(number or 1) - 1].learner)
    plane = Plane(result, asked[:1] or [0], Window(window.x))
    scores = RunningScores(model, rows.columns)

    def layers(step: int) -> list[Layer]:
        residuals = rows.labels - scores.after(max(step - 1, 0))[:, 0]
        found: list[Layer] = [Series(plane.places[0], residuals, "dots", GREY, "residual")]
        if not step:
            return [*found, Caption("The residuals from the mean", is_title=True)]
        learner = model.terms[step - 1].learner
        if {*columns_asked(learner)} <= {plane.x.index}:
            grid = plane.grid([learner])
            found.append(_staircase(grid, learner.predict(grid.columns), _TREE, "the round's tree"))
        else:
            outputs = learner.predict(rows.columns)[:, 0]
            found.append(Series(plane.places[0], outputs, "dots", _TREE, "the round's tree"))
        return [*found, Caption(f"Round {step}", is_title=True), learner_caption(result, step)]

    zero = zero_line(plane.x.limits)
    panel = plane.panel("", [zero, *layers(number)]) if number else plane.panel("", [zero], layers)
    first = rows.labels - model.start
    return replace(panel, y_label="residual", y_range=padded_range(first, -first))


def fit_panel(result: TrainingResult, window: Window) -> Panel:
    """A staircase over one column, or shades over two."""
    model, rows = result.ensemble, result.sample
    plane = Plane(result, range(len(rows.columns)), window)
    grid = plane.grid([term.learner for term in model.terms])
    scores, limits = RunningScores(model, grid.columns), padded_range(rows.labels, margin=0)

    def moment(rounds: int) -> list[Layer]:
        caption, sums = Caption(f"The mean, and {plural(rounds, 'tree')}"), scores.after(rounds)
        if len(rows.columns) == 1:
            return [_staircase(grid, sums, _SUM, "prediction"), caption]
        name = f"predicted {result.schema.target.name}"
        return [Shades(grid.x, grid.y, sums.reshape(grid.shape), limits, name), caption]

    return plane.panel("The combined model", [Series(*plane.places, "dots", INK, "rows")], moment)


def _staircase(grid: CellGrid, outputs: NDArray[Any], colour: int, label: str) -> Series:
    return Series(np.repeat(grid.x, 2)[1:-1], np.repeat(outputs[:, 0], 2), "line", colour, label)
