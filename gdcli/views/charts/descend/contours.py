"""The path of a run in two variables, on contours or on a surface."""

import math
from dataclasses import replace

import numpy as np

from gdcli.data.columns import Floats
from gdcli.views.charts.descend.markers import path_heads, path_starts, step_caption
from gdcli.views.charts.descend.scene import ERRORS_IN_VIEW, Scene
from gdcli.views.charts.framing import Window
from gdcli.views.charts.picture import (
    Contours,
    Panel,
    Range,
)
from gdcli.views.charts.scales import finite, label_number, padded_range, quantile_levels

_SHAPE, _WIDE_SHAPE = 1.35, 2.3  # a panel's width over its height
_MOST_SLACK = 1.5  # how far that shape may give way to keep both axes to one scale
_HIGHEST_WALL = 10  # on a surface, in heights of the path
_BEYOND = 0.45  # how far the view goes past the end, in spans of the path
_MOST_STRETCH = 6  # of one axis, to bring both to one scale


def contour_panel(scene: Scene, window: Window) -> Panel:
    shape = _WIDE_SHAPE if window.is_wide else _SHAPE
    x_range, y_range = _plane_view(scene, window, shape)
    x, y = (np.linspace(*limits, math.isqrt(scene.most_samples)) for limits in (x_range, y_range))
    paths = [t.series(t.path[:, 0], t.path[:, 1], "path", t.in_view) for t in scene.tracks]
    ground = Contours(x, y, scene.heights(*np.meshgrid(x, y)))
    stretch = np.ptp(x_range) / np.ptp(y_range) / shape
    return Panel(
        f"The path{scene.cut_short}",
        scene.variables[0],
        scene.variables[1],
        [ground, *paths, *path_starts(paths), *scene.stars()],
        x_range,
        y_range,
        lambda step: [*path_heads(scene, paths, step), *step_caption(scene, step)],
        to_scale=not scene.formula.data and 1 / _MOST_SLACK < stretch < _MOST_SLACK,
    )


def surface_panel(scene: Scene, window: Window) -> Panel:
    """The contour panel, lifted. Walls that would flatten the path get a logarithmic scale."""
    flat = contour_panel(scene, window._replace(is_wide=False))
    ground = next(layer for layer in flat.layers if isinstance(layer, Contours))
    walked = padded_range(*(track.values[track.is_near] for track in scene.tracks), margin=0)
    floor, climb = walked[scene.problem.maximize], np.ptp(walked)
    is_steep = bool(np.ptp(padded_range(ground.z)) > _HIGHEST_WALL * climb)

    def lifted(heights: Floats) -> Floats:
        return np.arcsinh(_HIGHEST_WALL * (heights - floor) / climb) if is_steep else heights

    paths = [
        t.series(t.path[:, 0], t.path[:, 1], "path", t.in_view)._replace(z=lifted(t.values))
        for t in scene.tracks
    ]
    stars = [
        star._replace(z=lifted(rows[:, 2]))
        for star, rows in zip(scene.stars(), scene.landmarks.values(), strict=True)
    ]
    levels = quantile_levels(ground.z, 5) if is_steep else np.zeros(0)
    return replace(
        flat,
        title=f"The surface{', log scale' * is_steep}{scene.cut_short}",
        layers=[ground._replace(z=lifted(ground.z)), *paths, *path_starts(paths), *stars],
        moment=lambda step: [*path_heads(scene, paths, step), *step_caption(scene, step)],
        z_label=scene.value_name,
        z_ticks=list(zip(lifted(levels), map(label_number, levels), strict=True)),
    )


def _plane_view(scene: Scene, window: Window, shape: float) -> tuple[Range, Range]:
    """The path, and enough beyond its end to show the bowl. Axes share a scale where they can."""
    places = [finite(scene.places(axis)) for axis in (0, 1)]
    ends = np.vstack([np.zeros((0, 3)), *scene.landmarks.values()])
    spans = np.array([np.ptp(values) if len(values) else 0 for values in places])
    beyond = _BEYOND * spans / max(1, len(np.unique(ends.round(6), axis=0)))
    if (fit := scene.best.fit) and all(error > 0 for error in fit.standard_errors):
        # The contours of a loss are ellipses, whose sides are in proportion to these errors.
        errors = np.array(fit.standard_errors)
        beyond = errors * max(ERRORS_IN_VIEW, (beyond / errors).max())
    ranges = [
        padded_range(places[n], ends[:, n] - beyond[n], ends[:, n] + beyond[n], margin=0.12)
        for n in (0, 1)
    ]
    widths = np.ptp(ranges, axis=1)
    wanted = max(widths[0] / shape, widths[1]) * np.array([shape, 1])
    if not scene.formula.data and (wanted < _MOST_STRETCH * widths).all():
        ranges = [
            (low - room, high + room)
            for (low, high), room in zip(ranges, (wanted - widths) / 2, strict=True)
        ]
    return window.x or ranges[0], window.y or ranges[1]
