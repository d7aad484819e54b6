"""The data of a fit, and the equation drawn through it."""

from collections.abc import Iterator, Mapping

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.problem.objective import Point
from gdcli.expression.numeric.program import array_program
from gdcli.expression.syntax.printer import to_text
from gdcli.expression.tree import first_reduction, names_in
from gdcli.views.charts.descend.scene import Scene
from gdcli.views.charts.descend.tracks import Track
from gdcli.views.charts.framing import Window
from gdcli.views.charts.picture import GREY, INK, Caption, Layer, Panel, Series
from gdcli.views.charts.scales import label_number, padded_range, spaced

_CURVE_SAMPLES = 400


class FitPanels:
    def __init__(self, scene: Scene) -> None:
        formula = scene.formula
        assert formula.equation
        self._scene, self._data = scene, formula.data
        observed, modelled = formula.equation[:2]
        self._program = array_program([observed, modelled], [*formula.variables, *formula.data])
        self._modelled = modelled
        self._rows = spaced(scene.problem.objective.rows)
        self._end = scene.best.finding.point or scene.problem.start
        self._name = to_text(observed, 200) or "observed"
        self._observed, self._fitted = self._sides(self._end)
        # A mean or a sum inside the equation needs the table's own rows.
        names = [] if first_reduction(modelled) else names_in(modelled)
        self._inputs = [name for name in names if name in formula.data]

    def fit(self, window: Window) -> Panel:
        return self._curve(window) if len(self._inputs) == 1 else self._against_fitted()

    def residuals(self) -> Panel:
        residuals, has_one = self._observed - self._fitted, len(self._inputs) == 1
        x = self._column(0) if has_one else self._fitted
        x_range, fit = padded_range(x), self._scene.best.fit
        layers: list[Layer] = [
            Series(np.array(x_range), np.zeros(2), "dashed", GREY),
            Series(x, residuals, "dots", INK),
            *([Caption(f"RMSE = {label_number(fit.rmse)}")] if fit else []),
        ]
        x_label = self._inputs[0] if has_one else "fitted"
        y_range = padded_range(residuals, -residuals)
        return Panel("Residuals at the end", x_label, "observed − fitted", layers, x_range, y_range)

    def _curve(self, window: Window) -> Panel:
        x_range = window.x or padded_range(self._column(0), margin=0.04)
        along = np.linspace(*x_range, _CURVE_SAMPLES)

        def moment(step: int) -> list[Layer]:
            return [
                Series(
                    along, self._predicted(point, along), "line", track.colour, track.label or "fit"
                )
                for track, point in self._points(step)
            ]

        rows = Series(self._column(0), self._observed, "dots", INK, "data")
        return Panel(
            "The fit",
            self._inputs[0],
            self._name,
            [rows],
            x_range,
            padded_range(self._observed, margin=0.12),
            moment,
        )

    def _against_fitted(self) -> Panel:
        limits = padded_range(self._observed, margin=0.12)

        def moment(step: int) -> list[Layer]:
            return [
                Series(
                    self._sides(point)[1],
                    self._observed,
                    "dots",
                    track.colour,
                    track.label or "rows",
                )
                for track, point in self._points(step)
            ]

        diagonal = Series(np.array(limits), np.array(limits), "dashed", GREY, "a perfect fit")
        return Panel("The fit", "fitted", self._name, [diagonal], limits, limits, moment)

    def _points(self, step: int) -> Iterator[tuple[Track, Point]]:
        return ((t, point) for t in self._scene.tracks if (point := t.point_at(step)))

    def _column(self, place: int) -> Floats:
        return self._data[self._inputs[place]][self._rows]

    def _sides(self, point: Point) -> tuple[Floats, Floats]:
        """Observed and fitted, for the rows that are drawn."""
        rows = self._scene.problem.objective.rows
        sides = self._program(rows, *np.array(point), *self._data.values())
        observed, fitted = (np.broadcast_to(side, rows)[self._rows] for side in sides)
        return observed, fitted

    def _predicted(self, point: Point, *grids: Floats) -> Floats:
        given: Mapping[str, Floats] = dict(zip(self._inputs, grids, strict=True))
        columns = (given.get(name, values[0]) for name, values in self._data.items())
        return np.broadcast_to(self._program(1, *np.array(point), *columns)[1], grids[0].shape)
