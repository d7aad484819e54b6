"""Pictures in the terminal, through plotext: one panel under another, as wide as the window."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, TextIO

import numpy as np
import plotext
from numpy.typing import ArrayLike
from rich.cells import cell_len
from rich.console import Console

from gdcli.data.columns import Floats, Integers
from gdcli.views.charts.picture import (
    GREY,
    INK,
    VIOLET,
    Axis,
    Band,
    Bars,
    Caption,
    Field,
    Layer,
    Panel,
    Picture,
    Series,
    Shades,
)
from gdcli.views.charts.scales import drawable, round_levels, round_ticks
from gdcli.views.text import abridged, abridged_apart, printable, wrapped

_COLOURS = (32, 166, 36, 175, 178, 74, 137)  # the files' palette, as terminals number it
_NEUTRALS: dict[int, int | str] = {GREY: 244, INK: "default", VIOLET: 135}
_LINES, _TRAILS = ("line", "steps", "dashed", "errors"), ("trail", "path")
_DOTS = "●■▲◆▼+x"
_SYMBOLS = {"star": "★", "dashed": "·", "rings": "◌", "start": "○", "root": "×"}
_SHADES = " ░▒▓"
_WIDEST = 120


@np.errstate(all="ignore")
def print_picture(picture: Picture, stream: TextIO) -> None:
    columns, lines = Console(file=stream).size
    width, height = max(20, min(columns, _WIDEST)), max(8, min(lines - 6, 20))
    plotext.terminal.limit(False, False)
    stream.write(f"\n{_cut(str(picture.title), width)}\n" * bool(picture.title))
    for panel in picture.panels:
        layers = panel.layers_at(picture.timeline.steps[-1])
        captions = [layer.text for layer in layers if isinstance(layer, Caption)]
        headings = (wrapped(printable(text), width) for text in (panel.title, *captions) if text)
        heads = [line.center(width).rstrip() for text in headings for line in text.split("\n")]
        drawing = _draw(panel, layers, width, height).string(colorless=not stream.isatty())
        legend = _legend(layers, width, stream.isatty())
        # plotext would put the y label under the plot, beside the x label.
        for line in ("", *heads, _cut(panel.y.label, width), drawing.rstrip(), *legend):
            stream.write(f"{line}\n")
    stream.flush()


def _draw(panel: Panel, layers: Sequence[Layer], width: int, height: int) -> Any:
    figure = plotext.figure
    figure.clear()
    figure.theme("colorless")
    bars = [len(layer.lengths) for layer in layers if isinstance(layer, Bars)]
    figure.plot_size(width, 2 * sum(bars) + 5 if bars else height)
    even = replace(panel, x=_even(panel.x), y=_even(panel.y))
    for layer in layers:
        match layer:
            case Shades() | Field(kind="regions" | "boundary"):
                _shade(figure, layer, width, height)
            case Bars(lengths):
                for place, length in enumerate(lengths):
                    figure.draw(_signal(figure, [0, length], [place, place], "█", GREY).lines())
    drawn = [series for layer in layers for series in _as_series(layer)]
    # A cell holds one character, so a table's rows go on top of the curve through them.
    for series in sorted(drawn, key=lambda series: series.mark == "dots" and bool(series.label)):
        x = np.log10(drawable(series.x, log=True)) if panel.x.is_log else series.x
        y = np.log10(drawable(series.y, log=True)) if panel.y.is_log else series.y
        _draw_series(figure, series._replace(x=x, y=y), even)
    figure.label(_cut(panel.x.label, width // 2), "x")
    for name, axis in (("x", even.x), ("y", even.y)):
        figure.ruler(name).lim(*axis.limits)
        labels = abridged_apart([printable(text) for _, text in axis.ticks], min(19, width // 3))
        figure.ruler(name).ticks([place for place, _ in axis.ticks], labels)
    return figure.build()


def _even(axis: Axis) -> Axis:
    """With its ticks chosen. A logarithmic axis becomes an even one, of powers of ten."""
    low, high = map(math.log10, axis.limits) if axis.is_log else axis.limits
    places = round_ticks((low, high), least_step=axis.is_count or (axis.is_log and high - low > 2))
    ticks = [(place, f"{10**place:.3g}" if axis.is_log else f"{place:.10g}") for place in places]
    return Axis(axis.label, (low, high), axis.ticks or ticks)


def _as_series(layer: Layer) -> Iterator[Series]:
    match layer:
        case Series() if layer.mark != "head":
            yield layer
        case Band(x, low, high, label):
            yield from (Series(x, edge, "dashed", label=label) for edge in (low, high))
        case Field(x, y, z, "heights"):
            yield Series(*_outlines(x, y, np.digitize(z, round_levels(z, 5))), "dots", GREY)
        case Field(x, y, z, "edge" | "veil"):
            yield Series(*_outlines(x, y, np.digitize(z, [0])), "rings", GREY, "edge")


def _outlines(x: Floats, y: Floats, bands: Integers) -> tuple[Floats, Floats]:
    inner = bands[1:, 1:]
    rows, columns = np.nonzero((inner != bands[:-1, 1:]) | (inner != bands[1:, :-1]))
    return x[columns + 1], y[rows + 1]


def _draw_series(figure: Any, series: Series, panel: Panel) -> None:
    x, y, inside = series.x, series.y, panel.shows(series)
    if series.mark in (*_LINES, *_TRAILS):
        sign = "·" if series.mark == "dashed" else "braille"
        for piece in np.split(np.arange(len(x)), np.flatnonzero(~inside)):
            if len(piece := piece[inside[piece]]):
                figure.draw(_signal(figure, x[piece], y[piece], sign, series.colour).lines())
    if series.mark not in _LINES and inside.any():
        is_contour = series.mark == "dots" and series.colour == GREY and not series.label
        sign = "braille" if is_contour else _symbol(series)
        figure.draw(_signal(figure, x[inside], y[inside], sign, series.colour))


def _signal(figure: Any, x: ArrayLike, y: ArrayLike, sign: str, colour: int) -> Any:
    marker = plotext.marker(sign, _colour(colour))
    return figure.signal(np.asarray(x).tolist(), np.asarray(y).tolist(), marker=marker)


def _shade(figure: Any, field: Field | Shades, width: int, height: int) -> None:
    """The first class, and the lowest numbers, stay blank."""
    x = np.linspace(field.x[0], field.x[-1], 2 * width)
    y = np.linspace(field.y[0], field.y[-1], 2 * height)
    cells = field.z[np.ix_(np.searchsorted(field.y[1:-1], y), np.searchsorted(field.x[1:-1], x))]
    if isinstance(field, Shades):
        cells = np.digitize(cells, np.linspace(*field.limits, len(_SHADES) + 1)[1:-1])
    elif field.kind == "boundary":
        cells = (cells > 0).astype(int)
    for code in np.unique(cells[cells > 0]).tolist():
        rows, columns = np.nonzero(cells == code)
        look = (_SHADES[code], GREY) if isinstance(field, Shades) else ("▒░"[code % 2], code)
        figure.draw(_signal(figure, x[columns], y[rows], *look))


def _legend(layers: Sequence[Layer], width: int, coloured: bool) -> list[str]:
    """Under the plot, as plotext's own would cover part of it."""
    labelled = {s.label: s for layer in layers for s in _as_series(layer) if s.label}
    lines, used = [], width
    labels = abridged_apart([*map(printable, labelled)], min(30, width // 2))
    for label, series in zip(labels, labelled.values(), strict=True):
        key = _symbol(series)
        if coloured and series.colour != INK:
            key = f"\x1b[38;5;{_colour(series.colour)}m{key}\x1b[0m"
        if (used := used + cell_len(label) + 4) > width:
            lines.append("")
            used = cell_len(label) + 4
        lines[-1] += f"  {key} {label}"
    return lines


def _symbol(series: Series) -> str:
    if series.mark in (*_TRAILS, "dots"):
        return _DOTS[{INK: 0, GREY: 5, VIOLET: 3}.get(series.colour, series.colour % len(_DOTS))]
    return _SYMBOLS.get(series.mark, "⠒")


def _colour(place: int) -> int | str:
    return _NEUTRALS[place] if place < 0 else _COLOURS[place % len(_COLOURS)]


def _cut(text: str, limit: int) -> str:
    return abridged(printable(text), limit)
