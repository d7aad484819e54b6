"""A picture as plain data, for Matplotlib or the terminal to draw."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gdcli.data.columns import Floats, Integers, Mask
from gdcli.errors import UsageError
from gdcli.views.charts.scales import AxisTicks, Framing, Range, Window, panel_named
from gdcli.views.text import Maths

# Colours from 0 up tell classes or runs apart. These are for everything else.
GREY, INK, VIOLET = -1, -2, -3

Mark = Literal[
    "line",
    "steps",  # a line whose dashes depend on its colour, so that it hides no line below it
    "dashed",
    "errors",  # error bars
    "trail",  # a line with a dot at each point
    "path",  # a trail with arrows
    "dots",
    "rings",
    "start",
    "head",  # where a run is now
    "root",
    "star",
]
LINE_MARKS = ("line", "steps", "dashed", "errors", "trail", "path")


class Series(NamedTuple):
    """NaN breaks a line."""

    x: NDArray[Any]
    y: NDArray[Any]
    mark: Mark = "line"
    colour: int = 0
    label: str = ""
    sizes: Floats | None = None  # areas of dots or rings, where 1 is usual
    steps: Integers | None = None  # the step at which each point appears
    z: Floats | None = None  # heights, on a surface

    def is_inside(self, x_range: Range, y_range: Range) -> Mask:
        (left, right), (bottom, top) = x_range, y_range
        return (self.x >= left) & (self.x <= right) & (self.y >= bottom) & (self.y <= top)

    def take(self, places: NDArray[Any]) -> "Series":
        heights = None if self.z is None else self.z[places]
        return self._replace(x=self.x[places], y=self.y[places], z=heights, steps=None)


class Band(NamedTuple):
    x: Floats
    low: Floats
    high: Floats
    colour: int
    label: str


class Bars(NamedTuple):
    """Horizontal, at y = 0, 1, 2 and so on."""

    lengths: Floats
    colour: int


class Contours(NamedTuple):
    """Heights at the crossings of x and y. A panel with a `z_label` shows them as a surface."""

    x: Floats
    y: Floats
    z: Floats


class Boundary(NamedTuple):
    """Where z, given at the crossings of x and y, is 0. Colour 0 lies below it, and 1 above."""

    x: Floats
    y: Floats
    z: Floats


class Edge(NamedTuple):
    """Where z, given at the crossings of x and y, is 0. It may shut out all where z is above 0."""

    x: Floats
    y: Floats
    z: Floats
    shuts_out: bool


class Regions(NamedTuple):
    """A class for each cell between the edges x and y. Codes below 0 are all grey."""

    x: Floats
    y: Floats
    z: Integers


class Shades(NamedTuple):
    """A number for each cell between the edges x and y."""

    x: Floats
    y: Floats
    z: Floats
    limits: Range
    label: str


class Note(NamedTuple):
    """A few words beside a point."""

    x: float
    y: float
    text: str
    side: tuple[int, int]  # the signs of its offset: (1, -1) is below and to the right


class Caption(NamedTuple):
    """A line under the panel's title, or for a panel with no title of its own, in its place."""

    text: str
    is_title: bool = False


Layer = Series | Band | Bars | Contours | Boundary | Edge | Regions | Shades | Note | Caption


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    y_label: str
    layers: Sequence[Layer]
    x_range: Range
    y_range: Range
    moment: Callable[[int], Sequence[Layer]] = lambda _: ()  # what one step alone shows
    log_x: bool = False
    log_y: bool = False
    counts_x: bool = False  # epochs or rounds
    to_scale: bool = False  # a unit is as long on either axis, so that angles are true
    x_ticks: AxisTicks = ()
    y_ticks: AxisTicks = ()
    z_label: str = ""
    z_ticks: AxisTicks = ()


class Timeline(NamedTuple):
    unit: str  # epoch or round
    steps: Sequence[int]  # those that were recorded for drawing, in order
    ending: str  # what to say of the last one
    readout: Callable[[int], Sequence[str]] = lambda _: ()  # a step's figures, for a page

    def describe(self, step: int) -> str:
        last = self.steps[-1]
        if step == last:
            return self.ending
        return f"after {self.unit} {step:,} of {last:,}" if step else "at the start"


class Picture(NamedTuple):
    title: str | Maths
    panels: Sequence[Panel]
    timeline: Timeline


def heads(lines: Sequence[Series], step: int) -> Iterator[Series]:
    """The point that each line has reached."""
    for line in lines:
        assert line.steps is not None
        if reached := int(np.searchsorted(line.steps, step, "right")):
            yield line.take(np.array([reached - 1]))._replace(mark="head", label="")


def zero_line(x_range: Range) -> Series:
    return Series(np.array(x_range), np.zeros(2), "dashed", GREY)


def diagonal(limits: Range, label: str = "") -> Series:
    """Where y equals x."""
    return Series(np.array(limits), np.array(limits), "dashed", GREY, label)


# Everything that a run can show, and the user's choice among it.


PanelMaker = Callable[[Window], Sequence[Panel]]


@dataclass(frozen=True)
class Animation:
    """Panels are made only when they are chosen. A name such as `rounds` stands for several."""

    title: str | Maths
    timeline: Timeline
    panels: Mapping[str, PanelMaker]
    still: Sequence[str]  # the names that a still picture shows unless told otherwise
    moving: Sequence[str]  # and those of a GIF or a page
    on_request: Mapping[str, PanelMaker] = field(default_factory=dict)  # left out of "all"

    @np.errstate(all="ignore")  # runs overflow on purpose, and what has no value is not drawn
    def picture(self, framing: Framing, is_moving: bool = False) -> Picture:
        """The window applies to the first panel, and to the others with the same axes."""
        usual = [name for name in (self.moving if is_moving else self.still) if name in self.panels]
        makers = dict.fromkeys(m for name in framing.panels or usual for m in self._makers(name))
        window = framing.window._replace(is_wide=len(makers) == 1, is_moving=is_moving)
        panels: list[Panel] = []
        for make in makers:
            made = make(window._replace(x=None, y=None))
            axes = _axes((panels or made)[0])
            if (window.x or window.y) and axes in map(_axes, made):
                pairs = zip(made, make(window), strict=True)
                made = [_within(new, window) if _axes(old) == axes else old for old, new in pairs]
            panels += made
        title = self.title if framing.title is None else framing.title
        return Picture(title, panels, self.timeline)

    def _makers(self, name: str) -> list[PanelMaker]:
        if name == "all":
            return list(self.panels.values())
        known = {**self.panels, **self.on_request, **self.panels}
        return [known[panel_named(name, list(known))]]


def _within(panel: Panel, window: Window) -> Panel:
    if window.y and window.y[0] <= 0 and panel.log_y:
        raise UsageError(f"--window must be above 0 on the logarithmic axis of '{panel.title}'.")
    return replace(panel, x_range=window.x or panel.x_range, y_range=window.y or panel.y_range)


def _axes(panel: Panel) -> tuple[str, str, bool]:
    return panel.x_label, panel.y_label, panel.log_y
