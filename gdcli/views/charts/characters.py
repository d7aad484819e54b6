"""Pictures in the terminal, through plotext: one panel under another, as wide as the window."""

import math
from typing import Any, TextIO

import numpy as np
import plotext
from rich.console import Console

from gdcli.errors import shorten
from gdcli.views.charts.picture import (
    GREY,
    Field,
    Panel,
    Picture,
    Range,
    Series,
    contour_levels,
    drawable,
    padded_range,
)
from gdcli.views.escapes import printable

_COLOURS = (32, 166, 36, 175, 178, 74, 250)  # the file palette, as terminals number it
_SYMBOLS = "●■▲◆▼+x"
_WIDEST = 120


def print_picture(picture: Picture, stream: TextIO) -> None:
    columns, lines = Console(file=stream).size
    width, height = max(20, min(columns, _WIDEST)), max(8, min(lines - 4, 20))
    plotext.terminal.limit(False, False)
    for panel in picture.panels:
        drawing = _draw(panel, width, height).string(colorless=not stream.isatty())
        stream.write(f"\n{drawing.rstrip()}\n")
        stream.writelines(f"{line}\n" for line in _legend(panel, width, stream.isatty()))
    stream.flush()


def _draw(panel: Panel, width: int, height: int) -> Any:
    figure = plotext.figure
    figure.clear()
    figure.theme("colorless")
    figure.plot_size(width, height)
    series = [s._replace(x=drawable(s.x), y=drawable(s.y, panel.log_y)) for s in panel.series]
    if panel.log_y:
        series = [s._replace(y=np.log10(s.y)) for s in series]
    x_range = panel.x_range or padded_range(np.concatenate([[], *(s.x for s in series)]), 0)
    y_range = panel.y_range or padded_range(np.concatenate([[], *(s.y for s in series)]), 0)
    if panel.field and panel.field.kind == "regions":
        _shade_regions(figure, panel.field, width, height)
    elif panel.field:
        series.insert(0, _contour_dots(panel.field))
    for layer in series:
        _draw_series(figure, layer, x_range, y_range)
    figure.title(shorten(printable(panel.title), width - 4))
    for axis, label, limits, ticks in (
        ("x", panel.x_label, x_range, panel.x_ticks),
        ("y", panel.y_label, y_range, panel.y_ticks),
    ):
        figure.label(shorten(printable(label), width // 3), axis)
        ticks = ticks or _ticks(limits, axis == "x" and panel.counts_x, axis == "y" and panel.log_y)
        figure.ruler(axis).lim(*limits)
        figure.ruler(axis).ticks(
            [place for place, _ in ticks], [shorten(printable(text), 19) for _, text in ticks]
        )
    return figure.build()


def _ticks(limits: Range, whole: bool, log: bool) -> list[tuple[float, str]]:
    """At round numbers: 1, 2 or 5 times a power of ten apart."""
    low, high = limits
    power = 10.0 ** math.floor(math.log10((high - low) / 6))
    step = next(n * power for n in (1, 2, 5, 10) if 6 * n * power >= (high - low) * 0.999)
    if whole or (log and high - low > 2):
        step = max(step, 1)
    places = [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
    return [(place, f"{10**place:.3g}" if log else f"{place:.10g}") for place in places]


def _draw_series(figure: Any, series: Series, x_range: Range, y_range: Range) -> None:
    x, y = series.x, series.y
    inside = (x >= x_range[0]) & (x <= x_range[1]) & (y >= y_range[0]) & (y <= y_range[1])
    if series.mark in ("line", "steps", "path", "dashed"):
        for piece in np.split(np.arange(len(x)), np.flatnonzero(~inside)):
            if len(piece := piece[inside[piece]]):
                marker = plotext.marker(
                    "·" if series.mark == "dashed" else "braille", _colour(series)
                )
                figure.draw(
                    figure.signal(x[piece].tolist(), y[piece].tolist(), marker=marker).lines()
                )
    if series.mark in ("path", "dots", "star") and inside.any():
        marker = plotext.marker(_symbol(series), _colour(series))
        figure.draw(figure.signal(x[inside].tolist(), y[inside].tolist(), marker=marker))


def _shade_regions(figure: Any, field: Field, width: int, height: int) -> None:
    x, y = (
        np.linspace(field.x[0], field.x[-1], 2 * width),
        np.linspace(field.y[0], field.y[-1], 2 * height),
    )
    cells = field.z[np.ix_(np.searchsorted(field.y[1:-1], y), np.searchsorted(field.x[1:-1], x))]
    for code in np.unique(cells[cells > 0]).tolist():
        rows, columns = np.nonzero(cells == code)
        marker = plotext.marker("▒░"[code % 2], _COLOURS[code % len(_COLOURS)])
        figure.draw(figure.signal(x[columns].tolist(), y[rows].tolist(), marker=marker))


def _contour_dots(field: Field) -> Series:
    """The grid points where the level changes."""
    bands = np.digitize(field.z, contour_levels(field.z, 5))
    rows, columns = np.nonzero(
        (bands[1:, 1:] != bands[:-1, 1:]) | (bands[1:, 1:] != bands[1:, :-1])
    )
    return Series(field.x[columns + 1], field.y[rows + 1], "dots", GREY)


def _legend(panel: Panel, width: int, coloured: bool) -> list[str]:
    """Under the plot, as plotext's own would cover part of it."""
    lines, used = [], width
    for series in (series for series in panel.series if series.label):
        label = shorten(printable(series.label), min(30, width - 4))
        key = (
            f"\x1b[38;5;{_colour(series)}m{_symbol(series)}\x1b[0m" if coloured else _symbol(series)
        )
        if (used := used + len(label) + 4) > width:
            lines.append("")
            used = len(label) + 4
        lines[-1] += f"  {key} {label}"
    return lines


def _symbol(series: Series) -> str:
    if series.mark in ("path", "dots"):
        return "braille" if series.colour == GREY else _SYMBOLS[series.colour % len(_SYMBOLS)]
    return {"star": "★", "dashed": "·"}.get(series.mark, "⠒")


def _colour(series: Series) -> int:
    return (
        220
        if series.mark == "star"
        else 244
        if series.colour == GREY
        else _COLOURS[series.colour % len(_COLOURS)]
    )
