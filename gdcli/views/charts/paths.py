"""The path of a run: on its curve for one variable, and on contours or a surface for two."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gdcli.data.columns import Floats, Integers
from gdcli.fitting.judgement import quality_of
from gdcli.views.charts.picture import (
    GREY,
    INK,
    Caption,
    Contours,
    Edge,
    Layer,
    Note,
    Panel,
    Series,
    zero_line,
)
from gdcli.views.charts.scales import (
    Range,
    Window,
    finite,
    label_number,
    padded_range,
    quantile_levels,
)
from gdcli.views.charts.scene import (
    ERRORS_IN_VIEW,
    Scene,
    path_heads,
    path_starts,
    shows_slope,
    step_caption,
)

Heights = Callable[[Floats], Floats]

_REACH = 6  # how far to look for roots and turns, in lengths of the run
_NEAREST = 1e-4  # and how near
_TURNS = 2  # on each side: the rim, and the floor of the next valley
_STEEP = 25  # a start this many times higher than the valley is deep would flatten the valley
_HEADROOM = 3  # the view of a valley alone, in its depths
_NOISE = 1e-9  # of a value: smaller differences may be rounding


class View(NamedTuple):
    """Which part of a curve to show: the valley that a run goes down, with its roots and rims."""

    x_range: Range
    floor: float
    roots: Floats
    heights: Range = (-np.inf, np.inf)  # the curve may run off the panel beyond these
    hides_start: bool = False


def survey(curve: Heights, floor: float, places: Floats, samples: int) -> View:
    """`floor` is where the run is heading, and `places` are those that it visits."""
    length = np.abs(finite(places) - floor).max(initial=0) or max(1, abs(floor) / 10)
    offsets = length * np.geomspace(_NEAREST, _REACH, samples // 2)
    x = floor + np.concatenate([-offsets[::-1], [0], offsets])
    y, middle = curve(x), len(offsets)
    if not np.isfinite(y[middle]):
        return View((x[0], x[-1]), floor, np.zeros(0))
    rise, noise = np.abs(y - y[middle]), _NOISE * max(1, abs(y[middle]))
    crossings = _nearest(_crossings(y), middle, 1) if abs(y[middle]) > noise else []
    roots = np.array([_root(curve, x[place], x[place + 1]) for place in crossings])
    turns = _turns(y)
    features = [*crossings, *_nearest(turns[rise[turns] > noise], middle, _TURNS)]
    # The valley is as deep as its roots and turns show, or else as its lower wall is high.
    walls = finite(rise[np.abs(x - floor) <= length][[0, -1]])
    depth = rise[features].max() if features else walls.min(initial=np.inf)
    rises = np.abs(curve(places) - y[middle])
    if noise < depth < finite(rises).max(initial=0) / _STEEP:
        is_shown = (rise <= _HEADROOM * depth) & (np.abs(x - floor) <= length)
        # A wall that stays low would take the whole width from the one that the run comes down.
        width = min(floor - x[is_shown].min(), x[is_shown].max() - floor)
        is_shown &= np.abs(x - floor) <= 2 * width
        shown = padded_range(x[is_shown], x[features], margin=0.08)
        return View(
            shown,
            floor,
            roots,
            (y[middle] - _HEADROOM * depth, y[middle] + _HEADROOM * depth),
            True,
        )
    # Both walls, as high as the run has been.
    is_below = (rise <= finite(rises).max(initial=0)) & (np.abs(x - floor) <= length)
    heights = padded_range(curve(places), y[features], y[middle], margin=_HEADROOM / 2)
    return View(padded_range(places, x[is_below], x[features], margin=0.17), floor, roots, heights)


def _crossings(y: Floats) -> Integers:
    """Samples after which the sign changes. Values grow away from a root, unlike a pole."""
    sizes, is_positive = np.abs(y), y > 0
    grows = (sizes[:-3] > sizes[1:-2]) & (sizes[3:] > sizes[2:-1])
    return 1 + np.flatnonzero((is_positive[1:-2] != is_positive[2:-1]) & grows)


def _turns(y: Floats) -> Integers:
    """Where the slope changes sign gently. At a pole it is steepest just where it changes."""
    return 1 + _crossings(np.diff(y))


def _nearest(places: Integers, middle: int, count: int) -> list[int]:
    return [*places[places < middle][-count:].tolist(), *places[places >= middle][:count].tolist()]


def _root(curve: Heights, low: float, high: float) -> float:
    for _ in range(4):
        x = np.linspace(low, high, 9)
        y = curve(x)
        place = int(np.argmax((y[1:] > 0) != (y[:-1] > 0)))
        low, high = x[place : place + 2]
    if low <= 0 <= high:  # or its label would show rounding error
        return 0.0
    return float(low - y[place] * (high - low) / (y[place + 1] - y[place]))


_CURVE_SAMPLES, _SURVEY_SAMPLES = 600, 3000
_TANGENT = 0.2  # its reach each way, as a share of the panel


def valley_view(scene: Scene) -> View:
    places, landmarks = scene.places(0), list(scene.landmarks.values())
    # With no landmark, a run is heading for its last point, unless it runs away.
    visited = finite([0], scene.leading[0].path[scene.leading[0].is_near, 0])
    floor = visited[len(visited) // 2 if scene.leading[0].runs_away else -1]
    if landmarks and len(finite(landmarks[0][0, 0])):
        floor = landmarks[0][0, 0]
    if (fit := quality_of(scene.best)) and (error := fit.standard_errors[0]) > 0:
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
            *step_caption(scene, step, window),
        ]

    layers += [*scene.edges(x_range, y_range), *paths, *path_starts(paths), *scene.stars()]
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


_SHAPE, _WIDE_SHAPE = 1.35, 2.3  # a panel's width over its height
_MOST_SLACK = 1.5  # how far that shape may give way to keep both axes to one scale
_HIGHEST_WALL = 10  # on a surface, in heights of the path
_BEYOND = 0.45  # how far the view goes past the end, in spans of the path
_MOST_STRETCH = 6  # of one axis, to bring both to one scale
_AROUND = 5  # how far the view of an unbounded search goes past the points of note
_VEIL_SAMPLES = 400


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
        [ground, *scene.edges(x_range, y_range), *paths, *path_starts(paths), *scene.stars()],
        x_range,
        y_range,
        lambda step: [*path_heads(scene, paths, step), *step_caption(scene, step, window)],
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
        moment=lambda step: [*path_heads(scene, paths, step), *step_caption(scene, step, window)],
        z_label=scene.value_name,
        z_ticks=list(zip(lifted(levels), map(label_number, levels), strict=True)),
    )


def proof_panel(scene: Scene, window: Window) -> Panel:
    """The whole region, with a veil over what the first cut of a search ruled out."""
    region, views = scene.problem.region, []
    for axis in range(len(scene.variables)):
        places = finite(scene.places(axis))
        room = _AROUND * max(1, np.ptp(places) / 4) if len(places) else 0
        around = padded_range(places - room, places + room, margin=0)
        sides = around if region.is_whole else (region.lows[axis], region.highs[axis])
        views.append(padded_range(np.where(np.isfinite(sides), sides, around), margin=0.03))
    window = window._replace(x=window.x or views[0])
    if len(views) == 1:
        panel = curve_panel(scene, View(views[0], 0, np.zeros(0)), window)
    else:
        panel = contour_panel(scene, window._replace(y=window.y or views[1]))
    survey = scene.best.lookout and scene.best.lookout.survey
    if not survey or survey.left_at_first is None:
        words = "settled exactly" if scene.best.standing.is_global else "nothing was ruled out"
        return replace(panel, title="The region", moment=lambda _: [Caption(words)])
    grids = [np.linspace(*limits, _VEIL_SAMPLES) for limits in (panel.x_range, panel.y_range)]
    is_out = np.ones((_VEIL_SAMPLES, _VEIL_SAMPLES))
    for box in survey.left_at_first.transpose(2, 0, 1):
        cells = [slice(None), slice(None)]
        for axis, (low, high) in enumerate(box):  # a cell too wide, so that the thinnest shows
            first, last = np.searchsorted(grids[axis], [low, high])
            cells[axis] = slice(max(first - 1, 0), last + (last > 0))
        is_out[cells[1], cells[0]] = -1
    later = ", and the last only the stars" * bool(scene.best.standing.is_global)
    return replace(
        panel,
        title="The search",
        layers=[panel.layers[0], Edge(grids[0], grids[1], is_out, True), *panel.layers[1:]],
        moment=lambda _: [Caption(f"the first cut left only what is framed{later}")],
    )


def _plane_view(scene: Scene, window: Window, shape: float) -> tuple[Range, Range]:
    """The path, and enough beyond its end to show the bowl. Axes share a scale where they can."""
    places = [finite(scene.places(axis)) for axis in (0, 1)]
    ends = np.vstack([np.zeros((0, 3)), *scene.landmarks.values()])
    spans = np.array([np.ptp(values) if len(values) else 0 for values in places])
    beyond = _BEYOND * spans / max(1, len(np.unique(ends.round(6), axis=0)))
    if (fit := quality_of(scene.best)) and all(error > 0 for error in fit.standard_errors):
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
