"""Panels on one figure. It holds every frame at once, so that only the run moves, not the axes."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, cast

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import XAxis, YAxis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.text import Annotation
from matplotlib.ticker import MaxNLocator, NullLocator

from gdcli.views.charts.drawing.layers import draw_arrows, draw_layer, draw_series
from gdcli.views.charts.drawing.looks import (
    AMOUNTS,
    FAINT_TEXT,
    TITLE_SIZE,
    colour_of,
    in_lines,
    literal,
    literals,
    look_of,
)
from gdcli.views.charts.picture import Axis, Band, Caption, Layer, Panel, Series, Shades
from gdcli.views.charts.scales import Range, label_in_full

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
            if isinstance(layer, Caption):
                return [self._add_caption(outer, layer)]
            return draw_layer(axes, layer, panel)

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
            line.set(size=TITLE_SIZE, weight="bold")
            self._changing_titles.append(line)
        else:
            line.set(size=_CAPTION_SIZE, color=FAINT_TEXT)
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
                drawn = draw_series(axes, piece, panel, len(series.x))
                self.appearances += [Appearance(artist, frame, last) for artist in drawn]
        if series.mark == "path" and series.z is None:
            for place, arrow in draw_arrows(axes, series, panel):
                frame = int(np.searchsorted(self.steps, series.steps[place]))
                self.appearances.append(Appearance(arrow, frame, last))

    def _add_keys(self, axes: Axes, layers: Sequence[Layer]) -> None:
        for layer in layers:
            if isinstance(layer, Series) and layer.label and layer.label not in self.keys:
                self.keys[layer.label] = Line2D([], [], **look_of(layer))
            elif isinstance(layer, Band):
                self.keys[layer.label] = Patch(color=colour_of(0), alpha=0.2, linewidth=0)
        if shades := next((layer for layer in layers if isinstance(layer, Shades)), None):
            scale = ScalarMappable(Normalize(*shades.limits), AMOUNTS)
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
