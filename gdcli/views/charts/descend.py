"""The panels of one descent, or of several on the same problem."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from gdcli.data.columns import Floats, sample_rows
from gdcli.descent.experiment import Results
from gdcli.descent.objective import Point
from gdcli.descent.problem import Formula
from gdcli.descent.run import MAX_TRACED_VARIABLES
from gdcli.expression.program import array_program
from gdcli.expression.rounding import stabilise
from gdcli.expression.tree import first_reduction
from gdcli.fitting.equation import (
    Equation,
    quality_of,
    scaling_of,
)
from gdcli.fitting.fit import FittedEquation
from gdcli.views.charts.equation import (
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
from gdcli.views.charts.paths import View, contour_panel, curve_panel, surface_panel, valley_view
from gdcli.views.charts.picture import (
    INK,
    Animation,
    Caption,
    Layer,
    Panel,
    PanelMaker,
    Series,
    diagonal,
    heads,
    zero_line,
)
from gdcli.views.charts.scales import Window, finite, label_number, log_range, padded_range
from gdcli.views.charts.scene import Scene, Track, figure_at, step_caption
from gdcli.views.descend.notation import function_name
from gdcli.views.maths import maths, tree
from gdcli.views.text import abridged_apart

_LOG_SPAN = 100  # values that span more than this factor get a logarithmic axis


def position_panel(scene: Scene, axis: int, window: Window) -> Panel:
    name = abridged_apart(scene.variables, 20)[axis]
    return _history(scene, name, name, lambda track: track.path[:, axis], False, window.is_moving)


def value_panel(scene: Scene, window: Window) -> Panel:
    values = finite(*(track.values for track in scene.tracks))
    log = bool(len(values) and values.min() >= 0 and values.max() > _LOG_SPAN * values.min())
    title = "Loss" if scene.formula.data else "Value"
    return _history(scene, title, scene.value_name, lambda t: t.values, log, window.is_moving)


def error_panel(scene: Scene, log: bool) -> Panel:
    log = log and any((track.errors > 0).any() for track in scene.tracks)
    return _history(scene, "Error", "error (step length)", lambda t: t.errors, log, False)


def _history(
    scene: Scene,
    title: str,
    label: str,
    figures: Callable[[Track], Floats],
    log: bool,
    as_move: bool,
) -> Panel:
    """On a log axis a runaway can be followed to its end, unless that would squash other runs."""
    lines, in_view = [], []
    for track in scene.tracks:
        is_whole = log and track in scene.leading
        lines.append(
            track.series(
                track.epochs, figures(track), "trail", track.last if is_whole else track.in_view
            )
        )
        in_view.append(figures(track)[track.is_near | is_whole])

    def moment(step: int) -> Sequence[Layer]:
        name = label.partition(" (")[0]
        stated = figure_at(name, figures(scene.alone), step, as_move) if scene.alone else ""
        return [*heads(lines, step), *[Caption(stated)] * bool(stated)]

    return Panel(
        f"{title} per epoch{', log scale' if log else scene.cut_short}",
        "epoch",
        label,
        lines,
        padded_range([0, 1], *(line.x for line in lines), margin=0.04),
        log_range(*in_view) if log else padded_range(*in_view),
        moment,
        log_y=log,
        counts_x=True,
    )


class FitPanels:
    """The data of a fit, and the equation drawn through it."""

    def __init__(self, scene: Scene) -> None:
        formula, self._scene = scene.formula, scene
        assert isinstance(formula, Equation)
        sides = [stabilise(side) for side in formula.sides]
        self._program = array_program(sides, [*formula.variables, *formula.data])
        self._rows = sample_rows(scene.problem.objective.rows)
        self._name = side_label(formula.observed)
        self._observed, self._fitted = self._sides(scene.best.point or scene.problem.start)
        self.is_classifier = {*self._observed.tolist()} == {0, 1}
        # With parameters on both sides, or a mean over the rows, there is no curve to draw.
        has_curve = formula.predicts_data and not first_reduction(formula.modelled)
        self._equation = FittedEquation.of(scene.best) if has_curve and scene.best.point else None
        self._inputs = list(self._equation.ranges) if self._equation else []

    def fit(self, window: Window) -> Panel:
        if self._equation and len(self._inputs) == 1:
            return self._curve(self._equation, window)
        if self._equation and len(self._inputs) == 2 and self.is_classifier:
            return self._boundary(self._equation, window)
        return self._against_fitted()

    def residuals(self, window: Window) -> Panel:
        residuals, fit = self._observed - self._fitted, quality_of(self._scene.best)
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
            return [
                *(band(equation, name, limits) if is_finished else ()),
                *lines,
                *(step_caption(scene, step, window) if window.is_moving else ()),
            ]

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
        mean, sd = scaling_of(formula).get(name, (0, 1))
        return formula.data[name][self._rows] * sd + mean

    def _sides(self, point: Point) -> tuple[Floats, Floats]:
        """Observed and fitted, for the rows that are drawn."""
        rows = self._scene.problem.objective.rows
        sides = self._program(rows, *np.array(point), *self._scene.formula.data.values())
        observed, fitted = (np.broadcast_to(side, rows)[self._rows] for side in sides)
        return observed, fitted


def _with(equation: FittedEquation, point: Point) -> FittedEquation:
    return replace(equation, parameters=dict(zip(equation.parameters, point, strict=True)))


def possible_panels(formula: Formula) -> list[str]:
    """Known before the run."""
    count = len(formula.variables)
    return [
        *["fit", "residuals"] * isinstance(formula, Equation),
        *{1: ["path", "overview"], 2: ["path", "surface"]}.get(count, []),
        *["position"] * (count <= MAX_TRACED_VARIABLES),
        "loss" if formula.data else "value",
        "error",
        "linear-error",
    ]


@np.errstate(all="ignore")
def descent_animation(results: Results) -> Animation:
    scene = Scene(results)
    formula, count = scene.formula, len(scene.variables)
    panels: dict[str, PanelMaker] = {}
    on_request: dict[str, PanelMaker] = {}
    view = cache(lambda: valley_view(scene))
    if isinstance(formula, Equation):
        fit = FitPanels(scene)
        panels |= {"fit": lambda w: [fit.fit(w)], "residuals": lambda w: [fit.residuals(w)]}
    if count == 1:
        panels["path"] = lambda w: [curve_panel(scene, view(), w)]
        adds_to_path = not scene.is_costly and view().hides_start
        group = panels if adds_to_path else on_request
        group["overview"] = lambda w: [curve_panel(scene, _whole(scene, view()), w)]
    if count == 2:
        panels["path"] = lambda w: [contour_panel(scene, w)]
        panels["surface"] = lambda w: [surface_panel(scene, w)]
    if count <= MAX_TRACED_VARIABLES:
        panels["position"] = lambda w: [position_panel(scene, axis, w) for axis in range(count)]
    panels["loss" if formula.data else "value"] = lambda w: [value_panel(scene, w)]
    panels["error"] = lambda _: [error_panel(scene, log=True)]
    panels["linear-error"] = lambda _: [error_panel(scene, log=False)]

    path = [] if scene.is_costly else ["path"]
    if isinstance(formula, Equation):
        title = maths("{} = {}", *map(tree, formula.sides))
        usual = [
            "fit",
            *path,
            "loss",
            *["residuals"] * (scene.best.has_answer and not fit.is_classifier),
        ]
    else:
        title = maths("{} = {}", function_name(scene.variables), tree(formula.tree))
        usual = [*path, _beside_the_path(scene, "overview" in panels), "error"]
    return Animation(title, scene.timeline, panels, usual, usual, on_request)


def _whole(scene: Scene, valley: View) -> View:
    return View(padded_range(scene.places(0), valley.x_range), valley.floor, valley.roots[:0])


def _beside_the_path(scene: Scene, has_overview: bool) -> str:
    if has_overview:
        return "overview"
    if scene.formula.data:
        return "loss"
    return "position" if len(scene.variables) == 1 else "value"
