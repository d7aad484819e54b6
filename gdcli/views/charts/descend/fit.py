"""The data of a fit, and the equation drawn through it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gdcli.data.columns import Floats
from gdcli.data.sampling import sample_rows
from gdcli.descent.fitting.fitted import FittedEquation
from gdcli.descent.problem.objective import Point
from gdcli.expression.numeric.program import array_program
from gdcli.expression.numeric.stable import stabilise
from gdcli.expression.tree import first_reduction
from gdcli.views.charts.descend.scene import Scene
from gdcli.views.charts.descend.tracks import Track
from gdcli.views.charts.framing import Window
from gdcli.views.charts.model.equation import (
    band,
    boundary,
    class_name,
    crossings,
    curve,
    curve_range,
    over_column,
    plane_panel,
    side_label,
)
from gdcli.views.charts.picture import INK, Caption, Layer, Panel, Series, diagonal, zero_line
from gdcli.views.charts.scales import label_number, padded_range


class FitPanels:
    def __init__(self, scene: Scene) -> None:
        formula, self._scene = scene.formula, scene
        assert formula.equation
        sides = [stabilise(side) for side in formula.equation]
        self._program = array_program(sides, [*formula.variables, *formula.data])
        self._rows = sample_rows(scene.problem.objective.rows)
        self._name = side_label(formula.equation.observed)
        self._observed, self._fitted = self._sides(scene.best.finding.point or scene.problem.start)
        self.is_classifier = {*self._observed.tolist()} == {0, 1}
        # With parameters on both sides, or a mean over the rows, there is no curve to draw.
        has_curve = formula.predicts_data and not first_reduction(formula.equation.modelled)
        self._equation = FittedEquation.of(scene.best) if has_curve and scene.best.fit else None
        self._inputs = list(self._equation.ranges) if self._equation else []

    def fit(self, window: Window) -> Panel:
        if self._equation and len(self._inputs) == 1:
            return self._curve(self._equation, window)
        if self._equation and len(self._inputs) == 2 and self.is_classifier:
            return self._boundary(self._equation, window)
        return self._against_fitted()

    def residuals(self, window: Window) -> Panel:
        residuals, fit = self._observed - self._fitted, self._scene.best.fit
        curve_of = self._equation if len(self._inputs) == 1 else None
        name, x = (self._inputs[0], self._column(0)) if curve_of else ("fitted", self._fitted)
        x_range = curve_range(curve_of, name, window) if curve_of else window.x or padded_range(x)
        layers: list[Layer] = [
            zero_line(x_range),
            Series(x, residuals, "dots", INK),
            *([Caption(f"RMSE = {label_number(fit.rmse)}")] if fit else []),
        ]
        y_range = padded_range(residuals, -residuals)
        panel = Panel("Residuals at the end", name, "observed − fitted", layers, x_range, y_range)
        return over_column(panel, curve_of, name) if curve_of else panel

    def _curve(self, equation: FittedEquation, window: Window) -> Panel:
        scene, name = self._scene, self._inputs[0]
        limits = curve_range(equation, name, window)

        def moment(step: int) -> list[Layer]:
            lines = [
                curve(_with(equation, point), name, limits, track.colour, track.label or "fit")
                for track, point in self._points(step)
            ]
            if self.is_classifier:
                return [*lines, *crossings(lines[0])] if scene.alone else [*lines]
            is_finished = scene.alone and step == scene.last
            return [*band(equation, name, limits), *lines] if is_finished else [*lines]

        rows = Series(self._column(0), self._observed, "dots", INK, "data")
        y_range = padded_range(self._observed, margin=0.15)
        panel = Panel("The fit", name, self._name, [rows], limits, y_range, moment)
        return over_column(panel, equation, name)

    def _boundary(self, equation: FittedEquation, window: Window) -> Panel:
        """Of compared runs, the best one's."""
        panel, scene = plane_panel(equation, window), self._scene
        best = next(track for track in scene.tracks if track.outcome is scene.best)
        x, y = self._column(0), self._column(1)
        dots = [
            Series(
                x[self._observed == code],
                y[self._observed == code],
                "dots",
                code,
                class_name(equation, code),
            )
            for code in (0, 1)
        ]

        def moment(step: int) -> list[Layer]:
            then = _with(equation, best.point_at(step) or ())
            return [boundary(then, panel.x_range, panel.y_range)]

        return replace(panel, layers=dots, moment=moment)

    def _against_fitted(self) -> Panel:
        limits = padded_range(self._observed, margin=0.12)

        def moment(step: int) -> list[Layer]:
            return [
                Series(*self._sides(point)[::-1], "dots", track.colour, track.label or "rows")
                for track, point in self._points(step)
            ]

        perfect = diagonal(limits, "a perfect fit")
        return Panel("The fit", "fitted", self._name, [perfect], limits, limits, moment)

    def _points(self, step: int) -> Iterator[tuple[Track, Point]]:
        return ((t, point) for t in self._scene.tracks if (point := t.point_at(step)))

    def _column(self, place: int) -> Floats:
        """In the table's own units, though the run may have standardized it."""
        formula, name = self._scene.formula, self._inputs[place]
        mean, sd = formula.scaling.get(name, (0, 1))
        return formula.data[name][self._rows] * sd + mean

    def _sides(self, point: Point) -> tuple[Floats, Floats]:
        """Observed and fitted, for the rows that are drawn."""
        rows = self._scene.problem.objective.rows
        sides = self._program(rows, *np.array(point), *self._scene.formula.data.values())
        observed, fitted = (np.broadcast_to(side, rows)[self._rows] for side in sides)
        return observed, fitted


def _with(equation: FittedEquation, point: Point) -> FittedEquation:
    return replace(equation, parameters=dict(zip(equation.parameters, point, strict=True)))
