"""The path of a run over its function: on a curve, on contours, or on a surface."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.settings import Method
from gdcli.errors import shorten
from gdcli.views.charts.descend.scene import Scene
from gdcli.views.charts.descend.tracks import Track
from gdcli.views.charts.descend.valley import View, survey
from gdcli.views.charts.framing import Window
from gdcli.views.charts.picture import (
    GREY,
    INK,
    Caption,
    Contours,
    Layer,
    Note,
    Panel,
    Range,
    Series,
    heads,
)
from gdcli.views.charts.scales import finite, label_number, padded_range, quantile_levels

_CURVE_SAMPLES, _SURVEY_SAMPLES = 600, 3000
_SHAPE, _WIDE_SHAPE = 1.35, 2.3  # a panel's width over its height
_MOST_SLACK = 1.5  # how far that shape may give way to keep both axes to one scale
_HIGHEST_WALL = 10  # on a surface, in heights of the path
_BEYOND = 0.45  # how far the view goes past the end, in spans of the path
_LEAST_ERRORS = 3  # or past a fit's end, in standard errors
_MOST_STRETCH = 6  # of one axis, to bring both to one scale
_TANGENT = 0.2  # its reach each way, as a share of the panel


def valley_view(scene: Scene) -> View:
    places, landmarks = scene.places(0), list(scene.landmarks.values())
    # With no landmark, a run is heading for its last point, unless it runs away.
    visited = finite([0], scene.leading[0].path[scene.leading[0].is_near, 0])
    floor = visited[len(visited) // 2 if scene.leading[0].runs_away else -1]
    if landmarks and len(finite(landmarks[0][0, 0])):
        floor = landmarks[0][0, 0]
    if (fit := scene.best.fit) and (error := fit.standard_errors[0]) > 0:
        places = np.append(places, floor + _LEAST_ERRORS * error)
    return survey(scene.heights, float(floor), places, min(_SURVEY_SAMPLES, scene.most_samples))


def curve_panel(scene: Scene, view: View, window: Window) -> Panel:
    name, x_range = scene.variables[0], window.x or view.x_range
    x = np.linspace(*x_range, _CURVE_SAMPLES)
    y, roots = scene.heights(x), view.roots
    y_range = window.y or _heights_in_view(scene, y, x_range, None if window.x else view.heights)
    layers: list[Layer] = [Series(x, _broken_at_poles(y, y_range), "line", GREY)]
    if len(roots):
        layers += [
            Series(np.array(x_range), np.zeros(2), "dashed", GREY),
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
            *_heads(scene, paths, step),
            *_caption(scene, step),
        ]

    layers += [*paths, *_starts(paths), *scene.stars()]
    title = "The valley, closer" if view.hides_start else "The path"
    y_label = scene.value_name if scene.formula.data else f"f({name})"
    return Panel(title + scene.cut_short, name, y_label, layers, x_range, y_range, moment)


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
        [ground, *paths, *_starts(paths), *scene.stars()],
        x_range,
        y_range,
        lambda step: [*_heads(scene, paths, step), *_caption(scene, step)],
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
        layers=[ground._replace(z=lifted(ground.z)), *paths, *_starts(paths), *stars],
        moment=lambda step: [*_heads(scene, paths, step), *_caption(scene, step)],
        z_label=scene.value_name,
        z_ticks=list(zip(lifted(levels), map(label_number, levels), strict=True)),
    )


def _heads(scene: Scene, paths: Sequence[Series], step: int) -> Iterator[Series]:
    """A run that has come to rest on a star leaves it uncovered."""
    for track, path in zip(scene.tracks, paths, strict=True):
        if step < track.last or track.outcome.verdict not in scene.landmarks:
            yield from heads([path], step)


def _starts(paths: Sequence[Series]) -> list[Series]:
    return [
        path.take(np.array([0]))._replace(mark="start", colour=INK, label="start") for path in paths
    ]


def _caption(scene: Scene, step: int) -> Iterator[Caption]:
    if not (track := scene.alone):
        if ended := [f"{t.label}: {t.last:,}" for t in scene.tracks if t.last <= step]:
            yield Caption(f"epochs taken by {',  '.join(ended)}")
        return
    entry, names = (
        track.entry(min(step, track.in_view)),
        [shorten(name, 12) for name in scene.variables],
    )
    if _shows_slope(scene, track, step):
        (before,), (after,) = track.path[entry - 1 : entry + 1]
        move = f"{names[0]} = {label_number(before)} → {label_number(after)}"
        yield Caption(f"slope {label_number(track.slopes[entry - 1])}, so {move}")
        return
    figures = zip(
        [*names, scene.value_name], [*track.path[entry], track.values[entry]], strict=True
    )
    yield Caption(",  ".join(f"{n} = {label_number(v)}" for n, v in figures if not math.isnan(v)))


def _shows_slope(scene: Scene, track: Track, step: int) -> bool:
    """That which led to this step. Other methods than the plain one go by more than the slope."""
    settings = track.outcome.run.settings
    is_plain = len(scene.variables) == 1 and settings.optimizer is Method.GD and not settings.batch
    return is_plain and 0 < step < track.in_view and step - 1 in track.epochs


def _tangent(scene: Scene, step: int, x_range: Range, y_range: Range) -> Iterator[Series]:
    if (track := scene.alone) and _shows_slope(scene, track, step):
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


def _plane_view(scene: Scene, window: Window, shape: float) -> tuple[Range, Range]:
    """The path, and enough beyond its end to show the bowl. Axes share a scale where they can."""
    places = [finite(scene.places(axis)) for axis in (0, 1)]
    ends = np.vstack([np.zeros((0, 3)), *scene.landmarks.values()])
    spans = np.array([np.ptp(values) if len(values) else 0 for values in places])
    beyond = _BEYOND * spans / max(1, len(np.unique(ends.round(6), axis=0)))
    if (fit := scene.best.fit) and all(error > 0 for error in fit.standard_errors):
        # The contours of a loss are ellipses, whose sides are in proportion to these errors.
        errors = np.array(fit.standard_errors)
        beyond = errors * max(_LEAST_ERRORS, (beyond / errors).max())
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
