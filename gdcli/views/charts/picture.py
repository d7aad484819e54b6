"""A picture as plain data, for Matplotlib or the terminal to draw."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gdcli.data.columns import Floats, Integers, Mask
from gdcli.errors import UsageError, listing
from gdcli.views.charts.scales import AxisTicks, Range, is_drawable_range, is_within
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

    def take(self, places: NDArray[Any] | list[int]) -> "Series":
        heights = None if self.z is None else self.z[places]
        return self._replace(x=self.x[places], y=self.y[places], z=heights, steps=None)


class Band(NamedTuple):
    """Around a lone curve, in the first colour."""

    x: Floats
    low: Floats
    high: Floats
    label: str


class Bars(NamedTuple):
    """Grey and horizontal, at y = 0, 1, 2 and so on."""

    lengths: Floats


FieldKind = Literal[
    "heights",  # as contours, or in a panel with a z axis as a surface
    "boundary",  # a line where z is 0, with colour 0 below it and colour 1 above
    "edge",  # a line where z is 0
    "veil",  # an edge that shuts out all where z is above 0
    "regions",  # z is a class for each cell between x and y. Codes below 0 are all grey
]


class Field(NamedTuple):
    """A z for each crossing of x and y."""

    x: Floats
    y: Floats
    z: NDArray[Any]
    kind: FieldKind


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


Layer = Series | Band | Bars | Field | Shades | Note | Caption


class Axis(NamedTuple):
    label: str
    limits: Range
    ticks: AxisTicks = ()  # with none, round numbers are chosen
    is_log: bool = False
    is_count: bool = False  # of epochs or rounds


@dataclass(frozen=True)
class Panel:
    title: str
    x: Axis
    y: Axis
    layers: Sequence[Layer]
    moment: Callable[[int], Sequence[Layer]] = lambda _: ()  # what one step alone shows
    to_scale: bool = False  # a unit is as long on either axis, so that angles are true
    z: Axis | None = None

    def layers_at(self, step: int) -> list[Layer]:
        return [*self.layers, *self.moment(step)]

    def shows(self, series: Series) -> Mask:
        """Which of its points lie within the axes."""
        return is_within(series.x, self.x.limits) & is_within(series.y, self.y.limits)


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
            yield line.take([reached - 1])._replace(mark="head", label="")


def zero_line(x: Axis) -> Series:
    return Series(np.array(x.limits), np.zeros(2), "dashed", GREY)


def diagonal(limits: Range, label: str = "") -> Series:
    """Where y equals x."""
    return Series(np.array(limits), np.array(limits), "dashed", GREY, label)


# Everything that a run can show, and the user's choice among it.


class Window(NamedTuple):
    """What a panel is asked to show. None leaves an axis to the panel."""

    x: Range | None = None
    y: Range | None = None
    is_wide: bool = False  # the panel has a slide to itself
    is_moving: bool = False  # it is one of many frames, in a GIF or on a page


def read_window(text: str) -> Window:
    """-4:3 for x, -4:3,-7:8 for x and y, and ,-7:8 for y alone."""
    hint = "Give LOW:HIGH for x, as in -4:3, or for x and y, as in -4:3,-7:8."

    def read(part: str) -> Range | None:
        if not part:
            return None
        low, high = map(float, part.split(":"))
        if is_drawable_range(low, high):
            return low, high
        problem = "is too wide or too narrow to draw" if low < high else "must go from low to high"
        raise UsageError(f"--window {part} {problem}.", hint)

    x, _, y = text.replace("−", "-").partition(",")
    with suppress(ValueError):
        if (window := Window(read(x.strip()), read(y.strip()))) != Window():
            return window
    raise UsageError(f"--window cannot read '{text}'.", hint)


PanelMaker = Callable[[Window], Panel | list[Panel]]


@dataclass(frozen=True)
class Animation:
    """Panels are made only when they are chosen. A name such as `rounds` stands for several."""

    title: str | Maths
    timeline: Timeline
    panels: Mapping[str, PanelMaker]
    usual: Sequence[str]  # the names that a picture shows unless told otherwise
    usual_moving: Sequence[str] = ()  # those of a GIF or a page, if they differ
    on_request: Mapping[str, PanelMaker] = field(default_factory=dict)  # left out of "all"

    @np.errstate(all="ignore")  # runs overflow on purpose, and what has no value is not drawn
    def picture(
        self, names: Sequence[str] = (), window: Window | None = None, is_moving: bool = False
    ) -> Picture:
        """The window applies to the first panel, and to the others with the same axes."""
        usual = (is_moving and self.usual_moving) or self.usual
        names = names or [name for name in usual if name in self.panels]
        makers = dict.fromkeys(make for name in names for make in self._makers(name))
        window = (window or Window())._replace(is_wide=len(makers) == 1, is_moving=is_moving)
        panels: list[Panel] = []
        for make in makers:
            made = _listed(make(window._replace(x=None, y=None)))
            axes = _axes((panels or made)[0])
            if (window.x or window.y) and axes in map(_axes, made):
                pairs = zip(made, _listed(make(window)), strict=True)
                made = [_within(new, window) if _axes(old) == axes else old for old, new in pairs]
            panels += made
        return Picture(self.title, panels, self.timeline)

    def _makers(self, name: str) -> list[PanelMaker]:
        if name == "all":
            return list(self.panels.values())
        known = {**self.panels, **self.on_request, **self.panels}
        return [known[panel_named(name, list(known))]]


def panel_named(name: str, known: Sequence[str]) -> str:
    """In any letter case."""
    matches = [key for key in known if key.casefold() == name.casefold()]
    if not matches:
        raise UsageError(
            f"There is no panel called '{name}' here.",
            f"--panels takes all, or any of {listing(known, 30)}.",
        )
    return name if name in known else matches[0]


def _listed(made: Panel | list[Panel]) -> list[Panel]:
    return made if isinstance(made, list) else [made]


def _within(panel: Panel, window: Window) -> Panel:
    if window.y and window.y[0] <= 0 and panel.y.is_log:
        raise UsageError(f"--window must be above 0 on the logarithmic axis of '{panel.title}'.")
    x = panel.x._replace(limits=window.x or panel.x.limits)
    y = panel.y._replace(limits=window.y or panel.y.limits)
    return replace(panel, x=x, y=y)


def _axes(panel: Panel) -> tuple[str, str, bool]:
    return panel.x.label, panel.y.label, panel.y.is_log
