"""Pictures as files, through Matplotlib. No display is needed."""

import io
import warnings
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from PIL import Image

from gdcli.errors import shorten
from gdcli.views.charts.picture import (
    GREY,
    Animation,
    Field,
    Panel,
    Picture,
    Series,
    contour_levels,
    drawable,
)
from gdcli.views.escapes import printable

# Okabe and Ito's colours, which stay apart under colour blindness. Markers tell them apart too.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "os^Dv<>PX"
_DASHES = ("-", "--", ":", "-.")
_MOST_FRAMES = 20
_MOST_IN_LEGEND = 30
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def render(animation: Animation, kind: str) -> bytes:
    """`kind` is png, svg, pdf or gif. The same animation gives the same bytes."""
    buffer = io.BytesIO()
    with (
        mpl.rc_context({"svg.hashsalt": "gdcli", "svg.fonttype": "none"}),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")  # glyphs that the font lacks, and axes with no data
        if kind == "gif":
            first, *rest = _frames(animation)
            durations = [400] * len(rest) + [2000]
            first.save(buffer, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
        else:
            draw(animation.still).savefig(buffer, format=kind, dpi=110, metadata=_UNDATED.get(kind))
    return buffer.getvalue()


def draw(picture: Picture) -> Figure:
    count = len(picture.panels)
    columns = 2 if count == 4 else min(count, 3)
    rows = -(-count // columns)
    figure = Figure(figsize=(max(4.6 * columns, 7), 3.7 * rows + 0.9), layout="constrained")
    figure.suptitle(_literal(picture.title, 40 * columns + 25), fontweight="bold")
    for place, panel in enumerate(picture.panels, 1):
        _draw_panel(figure.add_subplot(rows, columns, place), panel)
    # One legend under all the panels covers no data, and holds still in an animation.
    labelled = {s.label: s for panel in picture.panels for s in panel.series if s.label}
    if keyed := list(labelled.values())[:_MOST_IN_LEGEND]:
        keys = [Line2D([], [], **_look(series, dot_size=6)) for series in keyed]
        labels = [_literal(series.label, 24) for series in keyed]
        figure.legend(
            keys, labels, loc="outside lower center", ncols=max(4, 3 * columns), frameon=False
        )
    return figure


def _frames(animation: Animation) -> list[Image.Image]:
    """Every frame keeps the last one's axes, so that only the run moves."""
    last = draw(animation.still)
    last.draw_without_rendering()
    early = np.arange(1, min(animation.steps, _MOST_FRAMES // 2) + 1)
    later = np.geomspace(max(len(early), 1), max(animation.steps, 1), _MOST_FRAMES // 2 + 1).round()
    images = []
    for step in np.union1d(early, later).astype(int).tolist():
        figure = draw(animation.frame(min(step, animation.steps)))
        figure.set_layout_engine("none")
        for axes, final in zip(figure.axes, last.axes, strict=True):
            axes.set(xlim=final.get_xlim(), ylim=final.get_ylim(), position=final.get_position())
        figure.set_dpi(80)
        pixels, size = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
        images.append(Image.frombytes("RGBA", size, pixels).convert("RGB"))
    return images


def _draw_panel(axes: Axes, panel: Panel) -> None:
    sized = ", sized by weight" * any(series.sizes is not None for series in panel.series)
    axes.set(
        title=_literal(panel.title + sized, 50),
        xlabel=_literal(panel.x_label),
        ylabel=_literal(panel.y_label),
    )
    if panel.log_y:
        axes.set_yscale("log")
        axes.minorticks_off()
    if panel.field:
        _draw_field(axes, panel.field)
    else:
        axes.grid(alpha=0.25)
    for series in panel.series:
        _draw_series(axes, series, panel.log_y)
    if panel.counts_x:
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    for axis, ticks in ((axes.xaxis, panel.x_ticks), (axes.yaxis, panel.y_ticks)):
        if ticks:
            axis.set_ticks([place for place, _ in ticks], [_literal(text, 20) for _, text in ticks])
    if sum(len(text) for _, text in panel.x_ticks) > 36:
        axes.tick_params("x", labelrotation=30, labelrotation_mode="xtick")
    axes.set_xlim(panel.x_range)
    axes.set_ylim(panel.y_range)


def _draw_series(axes: Axes, series: Series, log_y: bool) -> None:
    x, y, look = (
        drawable(series.x),
        drawable(series.y, log_y),
        _look(series, 4 if len(series.x) < 200 else 2),
    )
    if series.sizes is None:
        axes.plot(x, y, **look)
    else:
        area = np.clip((90 if len(x) < 30 else 20) * series.sizes, 9, 500)
        axes.scatter(
            x,
            y,
            area,
            look["color"],
            marker=look["marker"],
            alpha=0.8,
            edgecolors="white",
            linewidths=0.3,
            zorder=3,
        )


def _look(series: Series, dot_size: float) -> dict[str, Any]:
    colour = "#808080" if series.colour == GREY else PALETTE[series.colour % len(PALETTE)]
    dots = {
        "marker": _MARKERS[max(series.colour, 0) % len(_MARKERS)],
        "markersize": dot_size,
    }
    looks: dict[str, dict[str, Any]] = {
        "line": {},
        # Classes often share their points, and a solid line would hide the one below.
        "steps": {"linestyle": _DASHES[series.colour % len(_DASHES)], "linewidth": 2},
        "dashed": {"linestyle": "--", "linewidth": 0.9},
        "path": dots | {"linewidth": 1},
        "dots": dots | {"linestyle": "none"},
        "star": {
            "marker": "*",
            "markersize": 15,
            "linestyle": "none",
            "color": "black",
            "markerfacecolor": "#F0E442",
            "zorder": 1.9,
        },
    }
    return {"color": colour} | looks[series.mark]


def _draw_field(axes: Axes, field: Field) -> None:
    if field.kind == "regions":
        colours = ListedColormap(PALETTE)
        axes.pcolormesh(
            field.x,
            field.y,
            field.z % len(PALETTE),
            cmap=colours,
            vmin=-0.5,
            vmax=len(PALETTE) - 0.5,
            alpha=0.16,
            rasterized=True,
        )
    elif len(levels := contour_levels(field.z)) > 1:
        lines = axes.contour(
            field.x,
            field.y,
            drawable(field.z),
            levels,
            colors="#A0A0A0",
            linewidths=0.7,
            linestyles="solid",
        )
        axes.clabel(lines, levels[::3], fontsize="x-small", fmt="%.3g")


def _literal(text: str, limit: int = 40) -> str:
    """Two dollar signs would start a formula."""
    return shorten(printable(text), limit).replace("$", r"\$")
