"""The path of a run in one variable, on the curve of its function."""

from collections.abc import Iterator

import numpy as np

from gdcli.data.columns import Floats
from gdcli.views.charts.descend.markers import path_heads, path_starts, shows_slope, step_caption
from gdcli.views.charts.descend.scene import ERRORS_IN_VIEW, Scene
from gdcli.views.charts.descend.valley import View, survey
from gdcli.views.charts.framing import Window
from gdcli.views.charts.picture import (
    GREY,
    INK,
    Layer,
    Note,
    Panel,
    Range,
    Series,
    zero_line,
)
from gdcli.views.charts.scales import finite, label_number, padded_range

_CURVE_SAMPLES, _SURVEY_SAMPLES = 600, 3000
_TANGENT = 0.2  # its reach each way, as a share of the panel


def valley_view(scene: Scene) -> View:
    places, landmarks = scene.places(0), list(scene.landmarks.values())
    # With no landmark, a run is heading for its last point, unless it runs away.
    visited = finite([0], scene.leading[0].path[scene.leading[0].is_near, 0])
    floor = visited[len(visited) // 2 if scene.leading[0].runs_away else -1]
    if landmarks and len(finite(landmarks[0][0, 0])):
        floor = landmarks[0][0, 0]
    if (fit := scene.best.fit) and (error := fit.standard_errors[0]) > 0:
        places = np.append(places, floor + ERRORS_IN_VIEW * error)
    return survey(scene.heights, float(floor), places, min(_SURVEY_SAMPLES, scene.most_samples))


def curve_panel(scene: Scene, view: View, window: Window) -> Panel:
    name, x_range = scene.variables[0], window.x or view.x_range
    x = np.linspace(*x_range, _CURVE_SAMPLES)
    y, roots = scene.heights(x), view.roots
    y_range = window.y or _heights_in_view(scene, y, x_range, None if window.x else view.heights)
    layers: list[Layer] = [Series(x, _broken_at_poles(y, y_range), "line", GREY)]
    if len(roots):
        layers += [
            zero_line(x_range),
            Series(roots, np.zeros(len(roots)), "root", INK, "root"),
            *(
                Note(root, 0, label_number(root, 4), _clear_side(x, y, root, view.floor))
                for root in roots
            ),
        ]
    paths = [t.series(t.path[:, 0], t.values, "path", t.in_view) for t in scene.tracks]

    def moment(step: int) -> list[Layer]:
        return [
            *_tangent(scene, step, x_range, y_range),
            *path_heads(scene, paths, step),
            *step_caption(scene, step),
        ]

    layers += [*paths, *path_starts(paths), *scene.stars()]
    title = "The valley, closer" if view.hides_start else "The path"
    y_label = scene.value_name if scene.formula.data else f"f({name})"
    return Panel(title + scene.cut_short, name, y_label, layers, x_range, y_range, moment)


def _tangent(scene: Scene, step: int, x_range: Range, y_range: Range) -> Iterator[Series]:
    if (track := scene.alone) and shows_slope(scene, track, step):
        entry = track.entry(step - 1)
        x, y, slope = track.path[entry, 0], track.values[entry], track.slopes[entry]
        reach = _TANGENT / np.hypot(1 / np.ptp(x_range), slope / np.ptp(y_range))
        along = np.array([-reach, reach])
        yield Series(x + along, y + slope * along, "line", 1, "tangent")


def _clear_side(x: Floats, y: Floats, root: float, floor: float) -> tuple[int, int]:
    """Away from the valley, and across the axis from where the curve goes on."""
    outwards = 1 if root > floor else -1
    return outwards, -1 if np.interp(root + outwards * (x[1] - x[0]), x, y) > 0 else 1


def _heights_in_view(scene: Scene, y: Floats, x_range: Range, bounds: Range | None) -> Range:
    """The bulk of the curve and the path's part in view, so that a pole runs off the panel."""
    marked = [
        t.values[t.is_near & (t.path[:, 0] >= x_range[0]) & (t.path[:, 0] <= x_range[1])]
        for t in scene.tracks
    ]
    marked += [s.y[(s.x >= x_range[0]) & (s.x <= x_range[1])] for s in scene.stars()]
    y = finite(y)
    if not len(y):
        return padded_range(*marked)
    low, high = np.quantile(y, [0.1, 0.9])
    heights = finite(y[(y >= 1.5 * low - 0.5 * high) & (y <= 1.5 * high - 0.5 * low)], *marked)
    return padded_range(np.clip(heights, *bounds) if bounds else heights, margin=0.08)


def _broken_at_poles(y: Floats, limits: Range) -> Floats:
    """A line from far above the panel to far below it would be no part of the curve."""
    side = (y > limits[1]).astype(int) - (y < limits[0])
    return np.where(np.append(side[:-1] * side[1:] < 0, False), np.nan, y)
