"""A fitted equation over its columns: a curve with its band, or a classifier's boundary."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from gdcli.data.columns import Floats
from gdcli.errors import plural
from gdcli.expression.printer import to_text
from gdcli.expression.tree import Node
from gdcli.fitting.fit import FittedEquation, plain_unit
from gdcli.fitting.losses import LogLoss
from gdcli.views.charts.picture import (
    GREY,
    Animation,
    Band,
    Boundary,
    Caption,
    Layer,
    Panel,
    PanelMaker,
    Series,
    Timeline,
)
from gdcli.views.charts.scales import (
    AxisTicks,
    Range,
    Window,
    label_number,
    log_range,
    padded_range,
    ticks_for,
)
from gdcli.views.maths import maths, tree

_CURVE_SAMPLES, _PLANE_SAMPLES = 400, 120
_LEVEL = 0.95
_MOST_CURVES = 12
_WIDE_RATIO = 1000  # of a column's ends, from which its axis may be logarithmic
_LEFT_EDGE = 0.05  # of an even axis


def equation_animation(equation: FittedEquation) -> Animation:
    """A saved fit holds no rows, so it is drawn over the ranges that it was fitted on."""
    names = list(equation.ranges)

    def curves(chosen: Sequence[str], window: Window) -> list[Panel]:
        return [_curve_panel(equation, name, window) for name in chosen]

    panels: dict[str, PanelMaker] = {"fit": partial(curves, names[:_MOST_CURVES] or [""])}
    if equation.loss is LogLoss and len(names) == 2:
        panels = {"boundary": lambda window: [_boundary_panel(equation, window)], **panels}
    title = maths("{} = {}", tree(equation.left), tree(equation.right))
    timeline = Timeline("epoch", [0], f"fitted to {plural(equation.quality.rows, 'row')}")
    singles = {name: partial(curves, [name]) for name in names}
    return Animation(title, timeline, panels, list(panels), list(panels), singles)


def _column_range(equation: FittedEquation, name: str) -> Range:
    return padded_range(equation.ranges.get(name, (0, 1)), margin=0.05)


def curve_range(equation: FittedEquation, name: str, window: Window) -> Range:
    """For a column along the x axis."""
    if window.x or not _spans_decades(equation, name):
        return window.x or _column_range(equation, name)
    return log_range(equation.ranges[name])


def _spans_decades(equation: FittedEquation, name: str) -> bool:
    """As doses do. On an even axis, most of the curve's rise would lie against the left edge."""
    low, high = equation.ranges.get(name, (0, 1))
    if not 0 < _WIDE_RATIO * low <= high:
        return False
    x = np.geomspace(low, high, _CURVE_SAMPLES)
    y = np.broadcast_to(equation.values(_columns(equation, name, x)), x.shape)
    return bool(np.ptp(y[x < _LEFT_EDGE * high]) > np.ptp(y[x >= _LEFT_EDGE * high]))


def side_label(side: Node) -> str:
    """A column's name needs no backticks on an axis."""
    return side.name or to_text(side, 200) or "observed"


def _column_ticks(equation: FittedEquation, name: str, limits: Range) -> AxisTicks:
    form = next((f.form for f in equation.schema.features if f.name == name), None)
    unit = plain_unit(form)
    ticks = ticks_for(form, (limits[0] * unit, limits[1] * unit))
    return [(place / unit, text) for place, text in ticks]


def over_column(panel: Panel, equation: FittedEquation, name: str) -> Panel:
    """With the scale and the ticks that suit the column along its x axis."""
    log_x = panel.x_range[0] > 0 and _spans_decades(equation, name)
    return replace(panel, log_x=log_x, x_ticks=_column_ticks(equation, name, panel.x_range))


def curve(equation: FittedEquation, name: str, limits: Range, colour: int, label: str) -> Series:
    x, columns = _along(equation, name, limits)
    return Series(x, np.broadcast_to(equation.values(columns), x.shape), "line", colour, label)


def band(equation: FittedEquation, name: str, limits: Range) -> Iterator[Band]:
    if equation.has_intervals:
        x, columns = _along(equation, name, limits)
        low, high = (np.broadcast_to(edge, x.shape) for edge in equation.bounds(columns, _LEVEL))
        yield Band(x, low, high, 0, f"{_LEVEL:.0%} band for a new row")


def crossings(probabilities: Series) -> Iterator[Layer]:
    """Where a curve of probabilities passes a half."""
    x, y = probabilities.x, probabilities.y - 0.5
    before = np.flatnonzero(y[:-1] * y[1:] < 0)
    places = x[before] - y[before] * (x[before + 1] - x[before]) / (y[before + 1] - y[before])
    for place in places:
        yield Series(np.full(2, place), np.array([0, 1]), "dashed", GREY, "boundary")
    if len(places) == 1:
        yield Caption(f"probability 0.5 at {label_number(places[0])}")


def boundary(equation: FittedEquation, x_range: Range, y_range: Range) -> Boundary:
    """In log odds, which run evenly between the samples where a probability would leap."""
    x, y = (np.linspace(*limits, _PLANE_SAMPLES) for limits in (x_range, y_range))
    chances = equation.values(dict(zip(equation.ranges, np.meshgrid(x, y), strict=True)))
    chances = np.clip(chances, np.finfo(float).eps, 1 - np.finfo(float).eps)
    return Boundary(x, y, np.log(chances / (1 - chances)))


def plane_panel(equation: FittedEquation, window: Window) -> Panel:
    """Empty axes over two columns."""
    x, y = equation.ranges
    x_range, y_range = (
        window.x or _column_range(equation, x),
        window.y or _column_range(equation, y),
    )
    x_ticks, y_ticks = _column_ticks(equation, x, x_range), _column_ticks(equation, y, y_range)
    return Panel("The boundary", x, y, [], x_range, y_range, x_ticks=x_ticks, y_ticks=y_ticks)


def _boundary_panel(equation: FittedEquation, window: Window) -> Panel:
    panel, none = plane_panel(equation, window), np.zeros(0)
    keys = [Series(none, none, "dots", code, class_name(equation, code)) for code in (0, 1)]
    return replace(panel, layers=[boundary(equation, panel.x_range, panel.y_range), *keys])


def class_name(equation: FittedEquation, code: int) -> str:
    return f"{side_label(equation.left)} = {code}"


def _curve_panel(equation: FittedEquation, name: str, window: Window) -> Panel:
    limits = curve_range(equation, name, window)
    line, bands = curve(equation, name, limits, 0, "fit"), list(band(equation, name, limits))
    layers: list[Layer] = [*bands, line]
    y_range = padded_range(line.y, *(edge for b in bands for edge in (b.low, b.high)))
    if len(equation.ranges) > 1:
        layers.append(Caption("other columns at the middle of their ranges"))
    elif equation.loss is LogLoss:
        layers += crossings(line)
    if equation.loss is LogLoss:
        y_range = padded_range([0, 1])
    panel = Panel(name or "The fit", name, side_label(equation.left), layers, limits, y_range)
    return over_column(panel, equation, name)


def _along(
    equation: FittedEquation, name: str, limits: Range
) -> tuple[Floats, Mapping[str, Floats]]:
    # The curve may end just where the column does, as at a dose of 0.
    ends = np.clip(equation.ranges[name], *limits)
    x = np.union1d(np.linspace(*limits, _CURVE_SAMPLES), ends)
    if 0 < 10 * limits[0] < limits[1]:  # over a decade, the axis may be logarithmic
        x = np.union1d(x, np.geomspace(*limits, _CURVE_SAMPLES // 4))
    return x, _columns(equation, name, x)


def _columns(equation: FittedEquation, name: str, x: Floats) -> Mapping[str, Floats]:
    middles = {other: np.full_like(x, sum(ends) / 2) for other, ends in equation.ranges.items()}
    return middles | {name: x}
