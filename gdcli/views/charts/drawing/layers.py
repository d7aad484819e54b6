"""Each kind of layer, drawn on Matplotlib's axes."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm
from matplotlib.patches import FancyArrowPatch, PathPatch
from matplotlib.path import Path

from gdcli.data.columns import Mask
from gdcli.views.charts.drawing.looks import (
    AMOUNTS,
    DEPTHS,
    TEXT,
    colour_of,
    literal,
    look_of,
)
from gdcli.views.charts.picture import (
    GREY,
    Band,
    Bars,
    Boundary,
    Caption,
    Contours,
    Edge,
    Layer,
    Note,
    Panel,
    Regions,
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

_VEIL = "#D9D9D9"  # over what lies outside a region
_TINT = 0.17  # of a class's colour, behind its rows
_MOST_MARKED = 120  # points of a trail; more dots would only thicken the line
_FEW_RINGS = 20  # more are drawn fainter
_SHORTEST_ARROW, _MOST_ARROWS = 0.055, 8  # a share of the panel, and a count


def draw_layer(axes: Axes, layer: Layer, panel: Panel) -> Sequence[Artist]:
    match layer:
        case Series():
            return draw_series(axes, layer, panel, len(layer.x))
        case Band(x, low, high, _):
            look: dict[str, Any] = {"color": colour_of(0), "alpha": _TINT, "lw": 0}
            return [axes.fill_between(x, drawable(low), drawable(high), **look)]
        case Bars(lengths):
            return list(axes.barh(range(len(lengths)), lengths, 0.65, color=colour_of(GREY)))
        case Contours():
            return _surface(axes, layer, panel.z.limits) if panel.z else _contours(axes, layer)
        case Boundary(x, y, z):
            levels, tints = [-LARGEST, 0, LARGEST], [colour_of(0), colour_of(1)]
            return [
                axes.contourf(x, y, z, levels, colors=tints, alpha=_TINT, zorder=1),
                axes.contour(x, y, z, [0], colors=TEXT, linewidths=1.6),
            ]
        case Edge(x, y, z, shuts_out):
            z = np.clip(z, -LARGEST, LARGEST)
            drawn = [axes.contour(x, y, z, [0], colors=TEXT, linewidths=1.3, zorder=1.9)]
            if shuts_out:
                veil = axes.contourf(x, y, z, [0, LARGEST], colors=_VEIL, alpha=0.7, zorder=1.8)
                return [*drawn, veil]
            return list(drawn)
        case Regions():
            return list(_regions(axes, layer))
        case Shades(x, y, z, (low, high), _):
            return [axes.pcolorfast(x, y, z, cmap=AMOUNTS, vmin=low, vmax=high, zorder=1)]
        case Note(x, y, text, (right, up)):
            note = axes.annotate(
                literal(text), (x, y), (5 * right, 10 * up), "data", "offset points"
            )
            note.set(ha="left" if right > 0 else "right", va="center", size=9.5, in_layout=False)
            return [note]
        case Caption():  # the sheet places them, as they decide the room under a title
            return []


def draw_series(axes: Axes, series: Series, panel: Panel, length: int) -> list[Artist]:
    """`series` may be a piece of a longer one, whose `length` sets the size of the dots."""
    x, y = drawable(series.x), drawable(series.y, panel.y.is_log)
    look = look_of(series, 6.5 if length < 35 else 5 if length < 400 else 3.5)
    if series.mark in ("trail", "path") and length > _MOST_MARKED:
        look["marker"] = ""
    if series.z is not None:
        # Axes in three dimensions do not cut off what lies outside them.
        heights = np.where(panel.shows(series), drawable(series.z), np.nan)
        return [*axes.plot(x, y, heights, **look, clip_on=False)]
    if series.sizes is None:
        return [*axes.plot(x, y, **look)]
    widths, is_ring = np.sqrt(series.sizes) * 9, series.mark == "rings"
    return [
        axes.scatter(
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
    ]


def draw_arrows(axes: Axes, series: Series, panel: Panel) -> Iterator[tuple[int, Artist]]:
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
            arrow = FancyArrowPatch(
                tuple(start), tuple(0.33 * start + 0.67 * end), shrinkA=0, shrinkB=0
            )
            arrow.set_arrowstyle("-|>", head_length=8, head_width=3.8)
            arrow.set(color=colour_of(series.colour), linewidth=0, zorder=5)
            yield place + 1, axes.add_patch(arrow)
            travelled, drawn = 0.0, drawn + 1


def _contours(axes: Axes, field: Contours) -> list[Artist]:
    if len(levels := round_levels(field.z)) < 2:
        return []
    x, y, z = field.x, field.y, drawable(field.z)
    colours = DEPTHS(np.linspace(0, 1, len(levels) + 1))
    fill = axes.contourf(x, y, z, levels, colors=colours, extend="both", zorder=1)
    fill.set_rasterized(True)  # its outlines would be most of an SVG file
    lines = axes.contour(x, y, z, levels, colors="#7D93A8", linewidths=0.5, linestyles="solid")
    axes.clabel(lines, levels[1::2], fontsize=7.5, colors="#4A6178", fmt=label_in_full)
    return [fill, lines]


def _surface(axes: Any, field: Contours, heights: Range) -> list[Artist]:
    if len(levels := quantile_levels(field.z, 40)) < 2:
        return []
    x, y = np.meshgrid(field.x, field.y)
    colouring = {"cmap": DEPTHS, "norm": BoundaryNorm(levels, DEPTHS.N, extend="both")}
    surface = axes.plot_surface(x, y, drawable(field.z), rcount=48, ccount=48, **colouring)
    surface.set(edgecolor="#7D93A8", linewidth=0.15, rasterized=True, zorder=1, clip_on=False)
    axes.set_zlim(heights)
    return [surface]


def _regions(axes: Axes, field: Regions) -> Iterator[Artist]:
    """Neighbouring cells of one class are joined, and a line runs only between classes."""
    x, y, codes = field
    rows = np.flatnonzero(np.r_[True, (codes[1:] != codes[:-1]).any(axis=1)])
    y, codes = np.append(y[rows], y[-1]), codes[rows]
    for code in np.unique(codes).tolist():
        row, start, stop = _stretches(codes == code)
        corners = [
            (x[start], y[row]),
            (x[stop], y[row]),
            (x[stop], y[row + 1]),
            (x[start], y[row + 1]),
        ]
        outline = Path.make_compound_path_from_polys(np.transpose(corners, (2, 0, 1)))
        yield axes.add_artist(
            PathPatch(outline, fc=colour_of(max(code, GREY)), alpha=_TINT, lw=0, zorder=1)
        )
    row, start, stop = _stretches(codes[1:] != codes[:-1])
    column, bottom, top = _stretches((codes[:, 1:] != codes[:, :-1]).T)
    ends = np.block([[x[start], x[column + 1]], [x[stop], x[column + 1]]])
    heights = np.block([[y[row + 1], y[bottom]], [y[row + 1], y[top]]])
    apart = np.full(ends.shape[1], np.nan)
    lines = (np.vstack([values, apart]).T.ravel() for values in (ends, heights))
    yield from axes.plot(*lines, color=TEXT, linewidth=1.3 if len(apart) < 20 else 0.8, zorder=2)


def _stretches(chosen: Mask) -> tuple[Any, Any, Any]:
    """The row, start and stop of each unbroken stretch of True along a row."""
    changes = np.diff(chosen.astype(np.int8), axis=1, prepend=0, append=0)
    row, start = np.nonzero(changes > 0)
    return row, start, np.nonzero(changes < 0)[1]
