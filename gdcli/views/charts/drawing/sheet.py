"""Panels on one figure. It holds every frame at once, so that only the run moves, not the axes."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, cast

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import XAxis, YAxis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colors import BoundaryNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, Patch, PathPatch
from matplotlib.path import Path
from matplotlib.text import Annotation
from matplotlib.ticker import MaxNLocator, NullLocator

from gdcli.data.columns import Mask
from gdcli.views.charts.drawing import looks
from gdcli.views.charts.drawing.looks import colour_of, in_lines, literal, literals, look_of
from gdcli.views.charts.picture import (
    GREY,
    Axis,
    Band,
    Bars,
    Caption,
    Field,
    Layer,
    Note,
    Panel,
    Series,
    Shades,
)
from gdcli.views.charts.scales import (
    LARGEST,
    Range,
    drawable,
    label_in_full,
    quantile_levels,
    round_levels,
)

_MOST_IN_LEGEND = 30
_CAPTION_SIZE, _CAPTION_LINE, _TITLE_PAD = 9.5, 13, 8  # points
_CAPTION_LETTERS = 11  # to an inch of a panel's width, with its margins
_MOST_CAPTION_LINES = 3
_MOST_LEVEL_LETTERS = 44  # along the x axis; more are set at a slant
_ROUND_STEPS = [1, 2, 5, 10]
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class Appearance(NamedTuple):
    artist: Artist
    first: int  # frames, counted from 0
    last: int


class Sheet:
    def __init__(self, size: tuple[float, float], steps: Sequence[int], columns: int = 1) -> None:
        """`size` is in inches. There is a frame for each of the `steps`."""
        self.figure = Figure(size, layout="constrained")
        self.canvas = FigureCanvasAgg(self.figure)
        self.steps = steps
        self.appearances: list[Appearance] = []
        self.keys: dict[str, Artist] = {}  # for a legend
        self._caption_width = int(_CAPTION_LETTERS * size[0] / columns)
        self._caption_lines = 0
        self._titled: list[Axes] = []
        self._changing_titles: list[Annotation] = []

    def add_panel(self, panel: Panel, place: Any = 111) -> None:
        outer = axes = self.figure.add_subplot(place)
        outer.set_title(literal(panel.title, 42) or " ")  # keeps the room for one that changes
        self._titled.append(outer)
        if panel.z:
            axes = _space_within(outer, panel.x, panel.y, panel.z)
        else:
            _set_up(axes, panel)

        def draw(layer: Layer) -> Sequence[Artist]:
            if isinstance(layer, Caption):  # it decides the room under a title
                return [self._add_caption(outer, layer)]
            return [*_draw_layer(axes, layer, panel)]

        for layer in panel.layers:
            if isinstance(layer, Series) and layer.steps is not None:
                self._add_growing(axes, layer, panel)
            else:
                draw(layer)
        layers = list(panel.layers)
        for frame, step in enumerate(self.steps):
            layers += (moment := panel.moment(step))
            for layer in moment:
                self.show_only_in(frame, draw(layer))
        self._add_keys(axes, layers)
        self._make_room_for_captions()

    def show_only_in(self, frame: int, artists: Iterable[Artist]) -> None:
        self.appearances += [Appearance(artist, frame, frame) for artist in artists]

    def add_legend(self, keys: dict[str, Artist], place: Any = "outside lower center") -> None:
        """One legend under all the panels covers no data."""
        labels = literals([*keys][:_MOST_IN_LEGEND], 32)
        if labels:
            widest = 0.65 + 0.075 * max(map(len, "\n".join(labels).split("\n")))  # inches
            rows = math.ceil(len(labels) / max(1, self.figure.get_figwidth() // widest))
            self.figure.legend(
                [*keys.values()], labels, loc=place, ncols=math.ceil(len(labels) / rows)
            )

    def turn_to(self, frame: int) -> None:
        for artist, first, last in self.appearances:
            artist.set_visible(first <= frame <= last)

    def fix_layout(self) -> None:
        """As the last frame has it."""
        self.turn_to(len(self.steps) - 1)
        self.figure.draw_without_rendering()
        self.figure.set_layout_engine("none")

    def _add_caption(self, axes: Axes, caption: Caption) -> Artist:
        text = in_lines(caption.text, self._caption_width, _MOST_CAPTION_LINES)
        line = axes.annotate(text, (0, 1), (0, 6), "axes fraction", "offset points")
        line.set(in_layout=False)
        if caption.is_title:
            line.set(size=looks.TITLE_SIZE, weight="bold")
            self._changing_titles.append(line)
        else:
            line.set(size=_CAPTION_SIZE, color=looks.FAINT_TEXT)
            self._caption_lines = max(self._caption_lines, 1 + text.count("\n"))
        return line

    def _make_room_for_captions(self) -> None:
        """All titles stand at one height, above the longest caption of any frame."""
        pad = _TITLE_PAD + _CAPTION_LINE * self._caption_lines
        for axes in self._titled:
            axes.set_title(axes.get_title("left"), pad=pad, y=1)
        for title in self._changing_titles:
            title.set_position((0, pad))

    def _add_growing(self, axes: Axes, series: Series, panel: Panel) -> None:
        """In pieces, each of which appears in one frame and stays."""
        assert series.steps is not None
        last = len(self.steps) - 1
        stops = np.searchsorted(series.steps, self.steps, "right").tolist()
        for frame, (start, stop) in enumerate(pairwise([0, *stops])):
            if stop > start:
                piece = series.take(np.arange(max(start - 1, 0), stop))
                drawn = _draw_series(axes, piece, panel, len(series.x))
                self.appearances.append(Appearance(drawn, frame, last))
        if series.mark == "path" and series.z is None:
            for place, arrow in _draw_arrows(axes, series, panel):
                frame = int(np.searchsorted(self.steps, series.steps[place]))
                self.appearances.append(Appearance(arrow, frame, last))

    def _add_keys(self, axes: Axes, layers: Sequence[Layer]) -> None:
        for layer in layers:
            if isinstance(layer, Series) and layer.label and layer.label not in self.keys:
                self.keys[layer.label] = Line2D([], [], **look_of(layer))
            elif isinstance(layer, Band):
                self.keys[layer.label] = Patch(color=colour_of(0), alpha=0.2, linewidth=0)
        if shades := next((layer for layer in layers if isinstance(layer, Shades)), None):
            scale = ScalarMappable(Normalize(*shades.limits), looks.AMOUNTS)
            self.figure.colorbar(scale, ax=axes, label=literal(shades.label))


def _space_within(outer: Axes, x: Axis, y: Axis, z: Axis) -> Axes:
    """Axes in three dimensions upset the layout, so flat ones keep their place."""
    outer.set_axis_off()
    axes: Any = outer.inset_axes((-0.04, -0.02, 1, 1.1), projection="3d", computed_zorder=False)
    axes.set(xlabel=literal(x.label), ylabel=literal(y.label), zlabel=z.label)
    axes.set(xlim=x.limits, ylim=y.limits, in_layout=False, facecolor="none")
    axes.view_init(30, -62)
    axes.set_box_aspect((1.3, 1.1, 0.75), zoom=1.1)
    axes.locator_params(nbins=5, steps=_ROUND_STEPS)
    axes.tick_params(pad=0)
    if z.ticks:
        axes.set_zticks(*zip(*z.ticks, strict=True))
    for axis in (axes.xaxis, axes.yaxis, axes.zaxis):
        axis.set_pane_color("white")
    return cast(Axes, axes)


def _set_up(axes: Axes, panel: Panel) -> None:
    x, y = panel.x, panel.y
    axes.set(xscale="log" if x.is_log else "linear", yscale="log" if y.is_log else "linear")
    axes.set(xlabel=literal(x.label), ylabel=literal(y.label), xlim=x.limits, ylim=y.limits)
    axes.grid()
    axes.spines[["top", "right"]].set_visible(False)
    if panel.to_scale:
        axes.set_aspect("equal", anchor="N")
    if not x.is_log:
        most = 7 if max(map(abs, x.limits)) < 1e4 else 5
        places = MaxNLocator(most, steps=_ROUND_STEPS, integer=x.is_count, min_n_ticks=1)
        axes.xaxis.set_major_locator(places)
    if not y.is_log and _needs_offset(y.limits):
        rounding = 1e-9 * np.ptp(y.limits)  # the tick at 0 may be a hair off
        axes.yaxis.set_major_formatter(lambda y, _: label_in_full(y if abs(y) > rounding else 0))
    for ruler, axis in ((axes.xaxis, x), (axes.yaxis, y)):
        if axis.is_log:
            _label_log_scale(ruler, axis.limits)
        if axis.ticks:
            shown = [tick for tick in axis.ticks if axis.limits[0] <= tick[0] <= axis.limits[1]]
            ruler.set_ticks([at for at, _ in shown], literals([text for _, text in shown], 20))
    if len(x.ticks) * max((len(text) for _, text in x.ticks), default=0) > _MOST_LEVEL_LETTERS:
        for label in axes.get_xticklabels():
            label.set(rotation=30, ha="right", rotation_mode="anchor")


def _needs_offset(limits: Range) -> bool:
    """Whether Matplotlib would put a factor or an offset above the axis, where the caption is."""
    size = max(map(abs, limits))
    return not 1e-3 <= size < 1e6 or limits[1] - limits[0] < size / 100


def _label_log_scale(axis: XAxis | YAxis, limits: Range) -> None:
    """Matplotlib's own labels are formulas, which an SVG file shows in whatever font is at hand."""
    axis.set_minor_locator(NullLocator())
    if limits[1] < 30 * limits[0]:
        axis.set_major_locator(MaxNLocator(5, steps=_ROUND_STEPS))
        axis.set_major_formatter("{x:.10g}")
    else:
        axis.set_major_formatter(
            lambda place, _: f"10{str(round(math.log10(place))).translate(_SUPERSCRIPTS)}"
        )


# Each kind of layer, on Matplotlib's axes.


_VEIL = "#D9D9D9"  # over what lies outside a region
_TINT = 0.17  # of a class's colour, behind its rows
_MOST_MARKED = 120  # points of a trail; more dots would only thicken the line
_FEW_RINGS = 20  # more are drawn fainter
_FEW_BORDERS = 20  # straight pieces between regions; more are drawn thinner
_SHORTEST_ARROW, _MOST_ARROWS = 0.055, 8  # a share of the panel, and a count


def _draw_layer(axes: Axes, layer: Layer, panel: Panel) -> Iterator[Artist]:
    match layer:
        case Series():
            yield _draw_series(axes, layer, panel, len(layer.x))
        case Band(x, low, high, _):
            low, high = drawable(low), drawable(high)
            yield axes.fill_between(x, low, high, color=colour_of(0), alpha=_TINT, lw=0)
        case Bars(lengths):
            yield from axes.barh(range(len(lengths)), lengths, 0.65, color=colour_of(GREY))
        case Field(kind="heights"):
            yield from _surface(axes, layer, panel.z.limits) if panel.z else _contours(axes, layer)
        case Field(x, y, z, "boundary"):
            levels, tints = [-LARGEST, 0, LARGEST], [colour_of(0), colour_of(1)]
            yield axes.contourf(x, y, z, levels, colors=tints, alpha=_TINT, zorder=1)
            yield axes.contour(x, y, z, [0], colors=looks.TEXT, linewidths=1.6)
        case Field(x, y, z, "edge" | "veil"):
            z = np.clip(z, -LARGEST, LARGEST)
            yield axes.contour(x, y, z, [0], colors=looks.TEXT, linewidths=1.3, zorder=1.9)
            if layer.kind == "veil":
                yield axes.contourf(x, y, z, [0, LARGEST], colors=_VEIL, alpha=0.7, zorder=1.8)
        case Field(kind="regions"):
            yield from _regions(axes, layer)
        case Shades(x, y, z, (low, high), _):
            yield axes.pcolorfast(x, y, z, cmap=looks.AMOUNTS, vmin=low, vmax=high, zorder=1)
        case Note(x, y, text, (right, up)):
            offset = 5 * right, 10 * up
            note = axes.annotate(literal(text), (x, y), offset, "data", "offset points")
            note.set(ha="left" if right > 0 else "right", va="center", size=9.5, in_layout=False)
            yield note


def _draw_series(axes: Axes, series: Series, panel: Panel, length: int) -> Artist:
    """`series` may be a piece of a longer one, whose `length` sets the size of the dots."""
    x, y = drawable(series.x), drawable(series.y, panel.y.is_log)
    look = look_of(series, 6.5 if length < 35 else 5 if length < 400 else 3.5)
    if series.mark in ("trail", "path") and length > _MOST_MARKED:
        look["marker"] = ""
    if series.z is not None:
        # Axes in three dimensions do not cut off what lies outside them.
        heights = np.where(panel.shows(series), drawable(series.z), np.nan)
        return axes.plot(x, y, heights, **look, clip_on=False)[0]
    if series.sizes is None:
        return axes.plot(x, y, **look)[0]
    widths, is_ring = np.sqrt(series.sizes) * 9, series.mark == "rings"
    return axes.scatter(
        x,
        y,
        (1.3 * widths + 4 if is_ring else widths) ** 2,
        marker=look["marker"],
        facecolors="none" if is_ring else look["color"],
        edgecolors=look["color"] if is_ring else "white",
        linewidths=np.clip(widths / 8, 0.5, 1.2) if is_ring else 0.5,
        alpha=0.55 if is_ring and length > _FEW_RINGS else None,
        zorder=look["zorder"],
    )


def _draw_arrows(axes: Axes, series: Series, panel: Panel) -> Iterator[tuple[int, Artist]]:
    """An arrowhead along the path at intervals, each with the index of the point it leads to."""
    points = np.column_stack([series.x, series.y])
    sides, inside = np.ptp([panel.x.limits, panel.y.limits], axis=1), panel.shows(series)
    lengths = np.hypot(*(np.diff(points, axis=0) / sides).T)
    travelled, drawn = 0.0, 0
    for place in np.flatnonzero(inside[:-1] & inside[1:]).tolist():
        travelled += lengths[place]
        is_due = travelled > _SHORTEST_ARROW * (1 if lengths[place] > _SHORTEST_ARROW else 3)
        # Between dots that lie close, a head would only blot them out.
        has_room = lengths[place] > _SHORTEST_ARROW or len(points) > _MOST_MARKED
        if is_due and has_room and drawn < _MOST_ARROWS:
            start, end = points[place : place + 2]
            tip = 0.33 * start + 0.67 * end
            arrow = FancyArrowPatch(tuple(start), tuple(tip), shrinkA=0, shrinkB=0)
            arrow.set_arrowstyle("-|>", head_length=8, head_width=3.8)
            arrow.set(color=colour_of(series.colour), linewidth=0, zorder=5)
            yield place + 1, axes.add_patch(arrow)
            travelled, drawn = 0.0, drawn + 1


def _contours(axes: Axes, field: Field) -> list[Artist]:
    if len(levels := round_levels(field.z)) < 2:
        return []
    x, y, z = field.x, field.y, drawable(field.z)
    colours = looks.DEPTHS(np.linspace(0, 1, len(levels) + 1))
    fill = axes.contourf(x, y, z, levels, colors=colours, extend="both", zorder=1)
    fill.set_rasterized(True)  # its outlines would be most of an SVG file
    lines = axes.contour(x, y, z, levels, colors="#7D93A8", linewidths=0.5, linestyles="solid")
    axes.clabel(lines, levels[1::2], fontsize=7.5, colors="#4A6178", fmt=label_in_full)
    return [fill, lines]


def _surface(axes: Any, field: Field, heights: Range) -> list[Artist]:
    if len(levels := quantile_levels(field.z, 40)) < 2:
        return []
    x, y = np.meshgrid(field.x, field.y)
    colouring = {"cmap": looks.DEPTHS, "norm": BoundaryNorm(levels, looks.DEPTHS.N, extend="both")}
    surface = axes.plot_surface(x, y, drawable(field.z), rcount=48, ccount=48, **colouring)
    surface.set(edgecolor="#7D93A8", linewidth=0.15, rasterized=True, zorder=1, clip_on=False)
    axes.set_zlim(heights)
    return [surface]


def _regions(axes: Axes, field: Field) -> Iterator[Artist]:
    """Neighbouring cells of one class are joined, and a line runs only between classes."""
    x, y, codes, _ = field
    rows = np.flatnonzero(np.r_[True, (codes[1:] != codes[:-1]).any(axis=1)])
    y, codes = np.append(y[rows], y[-1]), codes[rows]
    for code in np.unique(codes).tolist():
        row, start, stop = _stretches(codes == code)
        left, right, bottom, top = x[start], x[stop], y[row], y[row + 1]
        corners = [(left, bottom), (right, bottom), (right, top), (left, top)]
        outline = Path.make_compound_path_from_polys(np.transpose(corners, (2, 0, 1)))
        fill = colour_of(max(code, GREY))
        yield axes.add_artist(PathPatch(outline, fc=fill, alpha=_TINT, lw=0, zorder=1))
    row, start, stop = _stretches(codes[1:] != codes[:-1])
    column, low, high = _stretches((codes[:, 1:] != codes[:, :-1]).T)
    ends = np.block([[x[start], x[column + 1]], [x[stop], x[column + 1]]])
    heights = np.block([[y[row + 1], y[low]], [y[row + 1], y[high]]])
    apart = np.full(ends.shape[1], np.nan)
    lines = (np.vstack([values, apart]).T.ravel() for values in (ends, heights))
    width = 1.3 if len(apart) < _FEW_BORDERS else 0.8
    yield from axes.plot(*lines, color=looks.TEXT, linewidth=width, zorder=2)


def _stretches(chosen: Mask) -> tuple[Any, Any, Any]:
    """The row, start and stop of each unbroken stretch of True along a row."""
    changes = np.diff(chosen.astype(np.int8), axis=1, prepend=0, append=0)
    row, start = np.nonzero(changes > 0)
    return row, start, np.nonzero(changes < 0)[1]
