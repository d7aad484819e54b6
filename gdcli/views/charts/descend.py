"""The panels of one descent, or of several on the same problem."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.problem import Formula
from gdcli.descent.run import MAX_TRACED_VARIABLES
from gdcli.descent.verdict.diagnosis import Diagnosis
from gdcli.fitting.equation import Equation
from gdcli.views.charts.equation import FitPanels
from gdcli.views.charts.paths import (
    View,
    contour_panel,
    curve_panel,
    proof_panel,
    surface_panel,
    valley_view,
)
from gdcli.views.charts.picture import Animation, Caption, Layer, Panel, PanelMaker, heads
from gdcli.views.charts.scales import Window, finite, log_range, padded_range
from gdcli.views.charts.scene import Scene, Track, figure_at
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


def possible_panels(formula: Formula, is_searched: bool) -> list[str]:
    """Known before the run."""
    count = len(formula.variables)
    return [
        *["fit", "residuals"] * isinstance(formula, Equation),
        *{1: ["path", "overview"], 2: ["path", "surface"]}.get(count, []),
        *["proof"] * (is_searched and count <= 2),
        *["position"] * (count <= MAX_TRACED_VARIABLES),
        "loss" if formula.data else "value",
        "error",
        "linear-error",
    ]


@np.errstate(all="ignore")
def descent_animation(best: Diagnosis) -> Animation:
    scene = Scene(best)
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
    if scene.best.is_searched and count <= 2:
        panels["proof"] = lambda w: [proof_panel(scene, w)]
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
        usual = ["proof"] if "proof" in panels else usual  # a run from the best point goes nowhere
    return Animation(title, scene.timeline, panels, usual, usual, on_request)


def _whole(scene: Scene, valley: View) -> View:
    return View(padded_range(scene.places(0), valley.x_range), valley.floor, valley.roots[:0])


def _beside_the_path(scene: Scene, has_overview: bool) -> str:
    if has_overview:
        return "overview"
    if scene.formula.data:
        return "loss"
    return "position" if len(scene.variables) == 1 else "value"
