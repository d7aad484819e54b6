"""A picture as plain data, for Matplotlib or the terminal to draw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gdcli.data.columns import Floats, Integers

GREY = -1
LARGEST = 1e150  # plot libraries overflow on the way to larger axes

Range = tuple[float, float]
Mark = Literal["line", "steps", "dashed", "path", "dots", "star"]


class Series(NamedTuple):
    """NaN breaks a line. A path is a line with a dot at each point."""

    x: NDArray[Any]
    y: NDArray[Any]
    mark: Mark = "line"
    colour: int = 0  # a place in the palette, or GREY
    label: str = ""
    sizes: Floats | None = None  # of dots, where 1 is usual


class Field(NamedTuple):
    """Heights at the crossings of x and y, or for regions a colour between them."""

    kind: Literal["contours", "regions"]
    x: Floats
    y: Floats
    z: NDArray[Any]


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    field: Field | None = None
    x_range: Range | None = None
    y_range: Range | None = None
    log_y: bool = False
    counts_x: bool = False  # epochs or rounds
    x_ticks: Sequence[tuple[float, str]] = ()
    y_ticks: Sequence[tuple[float, str]] = ()


class Picture(NamedTuple):
    title: str
    panels: Sequence[Panel]


class Animation(NamedTuple):
    """The picture after any number of steps. The last one is the still."""

    frame: Callable[[int], Picture]
    steps: int

    @property
    def still(self) -> Picture:
        return self.frame(self.steps)


def thinned(count: int, most: int = 1500) -> Integers:
    """Indices to draw: all of a short run; of a long one the start, the end and an even spread."""
    if count <= most:
        return np.arange(count)
    spread = [np.geomspace(1, count, most // 2) - 1, np.linspace(0, count - 1, most // 2)]
    return np.unique(np.concatenate(spread).round().astype(int))


def drawable(values: NDArray[Any], log: bool = False) -> Floats:
    shown = (np.abs(values) < LARGEST) & ((values > 1 / LARGEST) | (not log))
    return np.where(shown, values, np.nan)


def padded_range(values: NDArray[Any], margin: float = 0.08) -> Range:
    values = values[np.abs(values) < LARGEST]
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
    size = max(abs(low), abs(high))
    room = margin * (high - low) if high - low > 1e-10 * size + 1 / LARGEST else max(1, size / 10)
    return low - room, high + room


def contour_levels(heights: Floats, count: int = 14) -> Floats:
    """By quantiles, so that a steep wall or a pole does not take all the lines."""
    heights = heights[np.abs(heights) < LARGEST]
    return (
        np.unique(np.quantile(heights, np.linspace(0.08, 0.97, count) ** 2))
        if len(heights)
        else heights
    )
