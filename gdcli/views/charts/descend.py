"""The panels of one descent, or of several on the same problem."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.problem import Formula
from gdcli.descent.run import MAX_TRACED_VARIABLES
from gdcli.descent.verdict.diagnosis import Diagnosis
from gdcli.fitting.equation import Equation
from gdcli.fitting.judgement import quality_of
from gdcli.views.charts.equation import FitPanels, equation_title
from gdcli.views.charts.picture import (
    GREY,
    INK,
    Animation,
    Axis,
    Caption,
    Field,
    Layer,
    Note,
    Panel,
    PanelMaker,
    Series,
    Window,
    heads,
    zero_line,
)
from gdcli.views.charts.scales import (
    Range,
    View,
    finite,
    is_within,
    label_number,
    log_range,
    padded_range,
    quantile_levels,
    survey,
)
from gdcli.views.charts.scene import Scene, Track, figure_at
from gdcli.views.descend.notation import function_name
from gdcli.views.maths import maths, tree
from gdcli.views.text import abridged_apart

_ERRORS_IN_VIEW = 3  # the view goes at least this many standard errors past a fit's end
_LOG_SPAN = 100  # values that span more than this factor get a logarithmic axis


def possible_panels(formula: Formula, is_searched: bool, is_grouped: bool = False) -> list[str]:
    """Known before the run."""
    if is_grouped:
        return [*["fit", "residuals", "groups"] * isinstance(formula, Equation), "parameters"]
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
    valley = cache(partial(_valley_view, scene))
    makers: dict[str, PanelMaker] = {
        "path": lambda w: _curve_panel(scene, valley(), w) if count == 1 else _map_panel(scene, w),
        "overview": lambda window: _overview_panel(scene, valley(), window),
        "surface": partial(_surface_panel, scene),
        "proof": partial(_proof_panel, scene),
        "position": lambda window: [_position_panel(scene, n, window) for n in range(count)],
        "loss": partial(_value_panel, scene, "Loss"),
        "value": partial(_value_panel, scene, "Value"),
        "error": lambda _: _error_panel(scene, log=True),
        "linear-error": lambda _: _error_panel(scene, log=False),
    }
    has_overview = count == 1 and not scene.is_costly and valley().hides_start
    path = [] if scene.is_costly else ["path"]
    if isinstance(formula, Equation):
        fit, title = FitPanels(scene), equation_title(*formula.sides)
        makers |= {"fit": fit.fit, "residuals": fit.residuals}
        usual = ["fit", *path, "loss", *["residuals"] * (best.has_answer and not fit.is_classifier)]
    else:
        title = maths("{} = {}", function_name(scene.variables), tree(formula.tree))
        beside = "loss" if formula.data else "position" if count == 1 else "value"
        usual = [*path, "overview" if has_overview else beside, "error"]
        if best.is_searched and count <= 2:
            usual = ["proof"]  # a run from the best point goes nowhere
    known = {name: makers[name] for name in possible_panels(formula, best.is_searched)}
    panels = {name: make for name, make in known.items() if name != "overview" or has_overview}
    return Animation(title, scene.timeline, panels, usual, on_request=known)


# A figure against the epoch.


def _position_panel(scene: Scene, axis: int, window: Window) -> Panel:
    name = abridged_apart(scene.variables, 20)[axis]
    return _history(scene, name, name, lambda track: track.path[:, axis], False, window.is_moving)


def _value_panel(scene: Scene, title: str, window: Window) -> Panel:
    values = finite(*(track.values for track in scene.tracks))
    log = bool(len(values) and values.min() >= 0 and values.max() > _LOG_SPAN * values.min())
    return _history(scene, title, scene.value_name, lambda t: t.values, log, window.is_moving)


def _error_panel(scene: Scene, log: bool) -> Panel:
    log = log and any((track.errors > 0).any() for track in scene.tracks)
    return _history(scene, "Error", "error (step length)", lambda t: t.errors, log, False)


def _history(
    scene: Scene, title: str, label: str, of: Callable[[Track], Floats], log: bool, as_move: bool
) -> Panel:
    """On a log axis a runaway can be followed to its end, unless that would squash other runs."""
    lines, in_view = [], []
    for track in scene.tracks:
        is_whole = log and track in scene.leading
        until = track.last if is_whole else track.in_view
        lines.append(track.series(track.epochs, of(track), "trail", until))
        in_view.append(of(track)[track.is_near | is_whole])

    def moment(step: int) -> Sequence[Layer]:
        name = label.partition(" (")[0]
        stated = figure_at(name, of(scene.alone), step, as_move) if scene.alone else ""
        return [*heads(lines, step), *[Caption(stated)] * bool(stated)]

    x = Axis("epoch", padded_range([0, 1], *(line.x for line in lines), margin=0.04), is_count=True)
    y = Axis(label, log_range(*in_view) if log else padded_range(*in_view), is_log=log)
    title = f"{title} per epoch{', log scale' if log else scene.cut_short}"
    return Panel(title, x, y, lines, moment)


# The path: on its curve for one variable, and on contours or a surface for two.


def _path_panel(
    scene: Scene, bare: Panel, window: Window, lifted: Callable[[Floats], Floats] | None = None
) -> Panel:
    """Adds the runs, with their starts and ends, to a `bare` panel of the function."""
    paths, stars = [], scene.stars()
    for track in scene.tracks:
        up = track.values if len(scene.variables) == 1 else track.path[:, 1]
        paths.append(track.series(track.path[:, 0], up, "path", track.in_view))
    if lifted:
        paths = [p._replace(z=lifted(t.values)) for p, t in zip(paths, scene.tracks, strict=True)]
        stars = [star._replace(z=lifted(scene.landmarks[star.label][:, 2])) for star in stars]
    edges = () if lifted else scene.edges(bare.x.limits, bare.y.limits)
    starts = [path.take([0])._replace(mark="start", colour=INK, label="start") for path in paths]

    def moment(step: int) -> list[Layer]:
        moving = [  # a run that has come to rest on a star leaves it uncovered
            path
            for track, path in zip(scene.tracks, paths, strict=True)
            if step < track.last or track.diagnosis.verdict not in scene.landmarks
        ]
        return [*_tangent(scene, step, bare), *heads(moving, step), *scene.captions(step, window)]

    layers = [*bare.layers, *edges, *paths, *starts, *stars]
    return replace(bare, title=bare.title + scene.cut_short, layers=layers, moment=moment)


_CURVE_SAMPLES, _SURVEY_SAMPLES = 600, 3000
_TANGENT = 0.2  # its reach each way, as a share of the panel


def _valley_view(scene: Scene) -> View:
    places, landmarks = scene.places(0), list(scene.landmarks.values())
    # With no landmark, a run is heading for its last point, unless it runs away.
    visited = finite([0], scene.leading[0].path[scene.leading[0].is_near, 0])
    floor = visited[len(visited) // 2 if scene.leading[0].runs_away else -1]
    if landmarks and len(finite(landmarks[0][0, 0])):
        floor = landmarks[0][0, 0]
    if (fit := quality_of(scene.best)) and (error := fit.standard_errors[0]) > 0:
        places = np.append(places, floor + _ERRORS_IN_VIEW * error)
    return survey(scene.heights, float(floor), places, min(_SURVEY_SAMPLES, scene.most_samples))


def _overview_panel(scene: Scene, valley: View, window: Window) -> Panel:
    whole = View(padded_range(scene.places(0), valley.x_range), valley.floor)
    return _curve_panel(scene, whole, window)


def _curve_panel(scene: Scene, view: View, window: Window) -> Panel:
    across = Axis(scene.variables[0], window.x or view.x_range)
    x = np.linspace(*across.limits, _CURVE_SAMPLES)
    y, roots = scene.heights(x), np.array(view.roots)
    up = Axis(
        scene.value_name if scene.formula.data else f"f({across.label})",
        window.y or _heights_in_view(scene, y, across.limits, None if window.x else view.heights),
    )
    layers: list[Layer] = [Series(x, _broken_at_poles(y, up.limits), "line", GREY)]
    if len(roots):
        layers += [zero_line(across), Series(roots, np.zeros(len(roots)), "root", INK, "root")]
    for root in roots:
        layers.append(Note(root, 0, label_number(root, 4), _clear_side(x, y, root, view.floor)))
    title = "The valley, closer" if view.hides_start else "The path"
    return _path_panel(scene, Panel(title, across, up, layers), window)


def _tangent(scene: Scene, step: int, panel: Panel) -> Iterator[Series]:
    if (track := scene.alone) and scene.shows_slope(track, step):
        x, y, slope = track.path[step - 1, 0], track.values[step - 1], track.slopes[step - 1]
        reach = _TANGENT / np.hypot(1 / np.ptp(panel.x.limits), slope / np.ptp(panel.y.limits))
        along = np.array([-reach, reach])
        yield Series(x + along, y + slope * along, "line", 1, "tangent")


def _clear_side(x: Floats, y: Floats, root: float, floor: float) -> tuple[int, int]:
    """Away from the valley, and across the axis from where the curve goes on."""
    outwards = 1 if root > floor else -1
    return outwards, -1 if np.interp(root + outwards * (x[1] - x[0]), x, y) > 0 else 1


def _heights_in_view(scene: Scene, y: Floats, x_range: Range, bounds: Range | None) -> Range:
    """The bulk of the curve and the path's part in view, so that a pole runs off the panel."""
    marked = [t.values[t.is_near & is_within(t.path[:, 0], x_range)] for t in scene.tracks]
    marked += [star.y[is_within(star.x, x_range)] for star in scene.stars()]
    y = finite(y)
    if not len(y):
        return padded_range(*marked)
    low, high = np.quantile(y, [0.1, 0.9])
    heights = finite(y[is_within(y, (1.5 * low - 0.5 * high, 1.5 * high - 0.5 * low))], *marked)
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


def _map_panel(scene: Scene, window: Window) -> Panel:
    return _path_panel(scene, _ground(scene, window)[1], window)


def _ground(scene: Scene, window: Window) -> tuple[Field, Panel]:
    """The function's contours, and a panel of them alone."""
    shape = _WIDE_SHAPE if window.is_wide else _SHAPE
    ranges = _plane_view(scene, window, shape)
    x, y = (np.linspace(*limits, math.isqrt(scene.most_samples)) for limits in ranges)
    ground = Field(x, y, scene.heights(*np.meshgrid(x, y)), "heights")
    stretch = np.ptp(ranges[0]) / np.ptp(ranges[1]) / shape
    to_scale = not scene.formula.data and 1 / _MOST_SLACK < stretch < _MOST_SLACK
    across, up = map(Axis, scene.variables, ranges)
    return ground, Panel("The path", across, up, [ground], to_scale=to_scale)


def _surface_panel(scene: Scene, window: Window) -> Panel:
    """The contours, lifted. Walls that would flatten the path get a logarithmic scale."""
    ground, flat = _ground(scene, window._replace(is_wide=False))
    walked = padded_range(*(track.values[track.is_near] for track in scene.tracks), margin=0)
    floor, climb = walked[scene.problem.maximize], np.ptp(walked)
    is_steep = bool(np.ptp(padded_range(ground.z)) > _HIGHEST_WALL * climb)

    def lifted(heights: Floats) -> Floats:
        return np.arcsinh(_HIGHEST_WALL * (heights - floor) / climb) if is_steep else heights

    surface = ground._replace(z=lifted(ground.z))
    levels = quantile_levels(ground.z, 5) if is_steep else np.zeros(0)
    ticks = list(zip(lifted(levels), map(label_number, levels), strict=True))
    z = Axis(scene.value_name, padded_range(surface.z, margin=0), ticks)
    bare = replace(flat, title=f"The surface{', log scale' * is_steep}", layers=[surface], z=z)
    return _path_panel(scene, bare, window, lifted)


def _plane_view(scene: Scene, window: Window, shape: float) -> tuple[Range, Range]:
    """The path, and enough beyond its end to show the bowl. Axes share a scale where they can."""
    places = [finite(scene.places(axis)) for axis in (0, 1)]
    ends = np.vstack([np.zeros((0, 3)), *scene.landmarks.values()])
    spans = np.array([np.ptp(values) if len(values) else 0 for values in places])
    beyond = _BEYOND * spans / max(1, len(np.unique(ends.round(6), axis=0)))
    if (fit := quality_of(scene.best)) and all(error > 0 for error in fit.standard_errors):
        # The contours of a loss are ellipses, whose sides are in proportion to these errors.
        errors = np.array(fit.standard_errors)
        beyond = errors * max(_ERRORS_IN_VIEW, (beyond / errors).max())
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


def _proof_panel(scene: Scene, window: Window) -> Panel:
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
        panel = _curve_panel(scene, View(views[0], 0), window)
    else:
        panel = _map_panel(scene, window._replace(y=window.y or views[1]))
    search = scene.best.lookout and scene.best.lookout.survey
    if not search or search.left_at_first is None:
        words = "settled exactly" if scene.best.standing.is_global else "nothing was ruled out"
        return replace(panel, title="The region", moment=lambda _: [Caption(words)])
    grids = [np.linspace(*limits, _VEIL_SAMPLES) for limits in (panel.x.limits, panel.y.limits)]
    is_out = np.ones((_VEIL_SAMPLES, _VEIL_SAMPLES))
    for box in search.left_at_first.transpose(2, 0, 1):
        cells = [slice(None), slice(None)]
        for axis, (low, high) in enumerate(box):  # a cell too wide, so that the thinnest shows
            first, last = np.searchsorted(grids[axis], [low, high])
            cells[axis] = slice(max(first - 1, 0), last + (last > 0))
        is_out[cells[1], cells[0]] = -1
    later = ", and the last only the stars" * bool(scene.best.standing.is_global)
    caption = Caption(f"the first cut left only what is framed{later}")
    layers = [panel.layers[0], Field(grids[0], grids[1], is_out, "veil"), *panel.layers[1:]]
    return replace(panel, title="The search", layers=layers, moment=lambda _: [caption])
