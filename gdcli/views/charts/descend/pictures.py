"""The panels of one descent, or of several on the same problem."""

from functools import cache

import numpy as np

from gdcli.descent.experiment import Results
from gdcli.descent.problem.definition import Formula
from gdcli.descent.trace import MAX_TRACED_VARIABLES
from gdcli.views.charts.animation import Animation, PanelMaker
from gdcli.views.charts.descend.contours import contour_panel, surface_panel
from gdcli.views.charts.descend.curve import curve_panel, valley_view
from gdcli.views.charts.descend.fit import FitPanels
from gdcli.views.charts.descend.history import error_panel, position_panel, value_panel
from gdcli.views.charts.descend.scene import Scene
from gdcli.views.charts.descend.valley import View
from gdcli.views.charts.scales import padded_range
from gdcli.views.descend.notation import function_name
from gdcli.views.maths import maths, tree


def possible_panels(formula: Formula) -> list[str]:
    """Known before the run."""
    count = len(formula.variables)
    return [
        *["fit", "residuals"] * bool(formula.equation),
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
    if formula.equation:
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
        panels["position"] = lambda _: [position_panel(scene, axis) for axis in range(count)]
    panels["loss" if formula.data else "value"] = lambda _: [value_panel(scene)]
    panels["error"] = lambda _: [error_panel(scene, log=True)]
    panels["linear-error"] = lambda _: [error_panel(scene, log=False)]

    path = [] if scene.is_costly else ["path"]
    if formula.equation:
        title = maths("{} = {}", *map(tree, formula.equation))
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
