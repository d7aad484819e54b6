"""Choosing what to draw: ranges, round numbers, a long run's steps, and the part of a curve."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gdcli.data.columns import MOST_POINTS, Floats, Form, Integers, Mask

Range = tuple[float, float]
AxisTicks = Sequence[tuple[float, str]]

LARGEST = 1e150  # plot libraries overflow on the way to larger axes
_FINEST = 1e-10  # of a range's distance from 0: ticks in a narrower one could not be told apart
_WIDE_FLOOR = 0.04  # of a panel's area


def thinned(count: int, most: int = MOST_POINTS) -> Integers:
    """Indices to draw: all of a short run; of a long one the start, the end and an even spread."""
    if count <= most:
        return np.arange(count)
    spread = [np.geomspace(1, count, most // 2) - 1, np.linspace(0, count - 1, most // 2)]
    return np.unique(np.concatenate(spread).round().astype(int))


def frame_steps(steps: Sequence[int], most: int) -> list[int]:
    """The first steps one by one, then ever longer strides, and an even spread for a slow run."""
    if len(steps) <= most:
        return list(steps)
    first = max(2, most // 3)
    growing = np.geomspace(steps[first], steps[-1], most // 3).round()
    even = np.linspace(steps[first], steps[-1], most - first - most // 3 + 2).round()
    later = np.unique(np.searchsorted(steps, [*growing, *even]))
    return [*steps[:first], *(steps[place] for place in later.tolist())]


def drawable(values: NDArray[Any], log: bool = False) -> Floats:
    shown = (np.abs(values) < LARGEST) & ((values > 1 / LARGEST) | (not log))
    return np.where(shown, values, np.nan)


def finite(*values: ArrayLike) -> Floats:
    """Those that can be drawn, in one flat array."""
    joined: Floats = np.concatenate([[], *map(np.ravel, values)])
    return joined[np.abs(joined) < LARGEST]


def is_within(values: NDArray[Any], limits: Range) -> Mask:
    return (values >= limits[0]) & (values <= limits[1])


def is_drawable_range(low: float, high: float) -> bool:
    size = max(abs(low), abs(high))
    return size < LARGEST and high - low > _FINEST * size + 1 / LARGEST


def padded_range(*values: ArrayLike, margin: float = 0.06) -> Range:
    found = finite(*values)
    low, high = (float(found.min()), float(found.max())) if len(found) else (0.0, 0.0)
    is_wide = is_drawable_range(low, high)
    room = margin * (high - low) if is_wide else max(1, abs(low) / 10)
    return low - room, high + room


def log_range(*values: ArrayLike) -> Range:
    low, high = padded_range(np.log10(drawable(finite(*values), log=True)))
    return 10**low, 10**high


def round_levels(heights: Floats, count: int = 14) -> Floats:
    """Evenly spaced, so that close lines mean a steep slope, unless a wall would take them."""
    if not len(found := finite(heights)):
        return found
    low, lower, upper, high = np.quantile(found, [0, 0.3, 0.7, 1]).tolist()
    if is_drawable_range(low, high) and min(upper - low, high - lower) > (high - low) / 4:
        even = round_ticks((low, high), most=count + count // 2)
        levels = [np.array(even)]
        # A run ends where the ground is flattest, so a wide floor or summit gets lines of its own.
        for sign, edge in ((1, even[even[0] <= low]), (-1, even[-1 - (even[-1] >= high)])):
            if np.mean(sign * found < sign * edge) > _WIDE_FLOOR:
                finer = quantile_levels(sign * found, 3 * count // 4)
                levels.append(sign * finer[finer < sign * edge])
        return np.unique(np.concatenate(levels))
    return quantile_levels(found, count)


def quantile_levels(heights: Floats, count: int) -> Floats:
    """Round numbers near the heights' quantiles, so that no steep wall takes all the lines."""
    found = finite(heights)
    if not len(found) or not is_drawable_range(found.min(), found.max()):
        return np.zeros(0)
    bounds = np.unique(np.quantile(found, np.linspace(0.03, 0.99, count + 1) ** 2)).tolist()
    return np.array([_roundest(*pair) for pair in pairwise(bounds) if is_drawable_range(*pair)])


def round_ticks(limits: Range, least_step: float = 0, most: int = 6) -> list[float]:
    """They are 1, 2 or 5 times a power of ten apart, and cut the range into up to `most` parts."""
    low, high = limits
    power = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(n * power for n in (1, 2, 5, 10) if most * n * power >= (high - low) * 0.999)
    step = max(step, least_step)
    return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]


def label_number(value: float, digits: int = 5) -> str:
    """Short, and with the minus sign that the axes have."""
    text = f"{value + 0.0:.{digits}g}"
    return (f"{value:.{digits - 2}g}" if "e" in text else text).replace("-", "−")


def label_in_full(value: float) -> str:
    """A round number, with every digit that it has."""
    rounded = float(f"{value:.13g}") + 0.0
    is_plain = not rounded or 1e-4 <= abs(rounded) < 1e7
    text = f"{rounded:.13g}" if is_plain else np.format_float_scientific(rounded, trim="-")
    return text.replace("-", "−")


def ticks_for(form: Form | None, limits: Range) -> AxisTicks:
    """Dates and times in the column's own form. Plain numbers are left to the plot library."""
    if not form or form.scale == "number":
        return []
    return [(place, form.spell(place)) for place in np.linspace(*limits, 7)[1::2].round().tolist()]


def _roundest(low: float, high: float) -> float:
    """The number above `low` and up to `high` that has the fewest digits."""
    if low < 0 <= high:
        return 0.0
    step = 10.0 ** math.ceil(math.log10(max(abs(low), abs(high))))
    while True:
        for unit in (step, step / 2, step / 5):
            if low < (level := float(f"{round((low + high) / 2 / unit) * unit:.14g}")) <= high:
                return level
        step /= 10


# The part of a curve that is worth showing.


Heights = Callable[[Floats], Floats]

_REACH = 6  # how far to look for roots and turns, in lengths of the run
_NEAREST = 1e-4  # and how near
_TURNS = 2  # on each side: the rim, and the floor of the next valley
_STEEP = 25  # a start this many times higher than the valley is deep would flatten the valley
_HEADROOM = 3  # the view of a valley alone, in its depths
_NOISE = 1e-9  # of a value: smaller differences may be rounding


class View(NamedTuple):
    """Which part of a curve to show: the valley that a run goes down, with its roots and rims."""

    x_range: Range
    floor: float
    roots: Sequence[float] = ()
    heights: Range = (-np.inf, np.inf)  # the curve may run off the panel beyond these
    hides_start: bool = False


def survey(curve: Heights, floor: float, places: Floats, samples: int) -> View:
    """`floor` is where the run is heading, and `places` are those that it visits."""
    length = np.abs(finite(places) - floor).max(initial=0) or max(1, abs(floor) / 10)
    offsets = length * np.geomspace(_NEAREST, _REACH, samples // 2)
    x = floor + np.concatenate([-offsets[::-1], [0], offsets])
    y, middle = curve(x), len(offsets)
    if not np.isfinite(y[middle]):
        return View((x[0], x[-1]), floor)
    rise, noise = np.abs(y - y[middle]), _NOISE * max(1, abs(y[middle]))
    crossings = _nearest(_crossings(y), middle, 1) if abs(y[middle]) > noise else []
    roots = [_root(curve, x[place], x[place + 1]) for place in crossings]
    turns = 1 + _crossings(np.diff(y))  # the slope changes sign gently, as it does not at a pole
    features = [*crossings, *_nearest(turns[rise[turns] > noise], middle, _TURNS)]
    # The valley is as deep as its roots and turns show, or else as its lower wall is high.
    is_near = np.abs(x - floor) <= length
    walls = finite(rise[is_near][[0, -1]])
    depth = rise[features].max() if features else walls.min(initial=np.inf)
    visited = curve(places)
    climb = finite(np.abs(visited - y[middle])).max(initial=0)
    if noise < depth < climb / _STEEP:
        is_shown = (rise <= _HEADROOM * depth) & is_near
        # A wall that stays low would take the whole width from the one that the run comes down.
        width = min(floor - x[is_shown].min(), x[is_shown].max() - floor)
        is_shown &= np.abs(x - floor) <= 2 * width
        shown = padded_range(x[is_shown], x[features], margin=0.08)
        heights = y[middle] - _HEADROOM * depth, y[middle] + _HEADROOM * depth
        return View(shown, floor, roots, heights, hides_start=True)
    # Both walls, as high as the run has been.
    is_below = (rise <= climb) & is_near
    heights = padded_range(visited, y[features], y[middle], margin=_HEADROOM / 2)
    return View(padded_range(places, x[is_below], x[features], margin=0.17), floor, roots, heights)


def _crossings(y: Floats) -> Integers:
    """Samples after which the sign changes. Values grow away from a root, unlike a pole."""
    sizes, is_positive = np.abs(y), y > 0
    grows = (sizes[:-3] > sizes[1:-2]) & (sizes[3:] > sizes[2:-1])
    return 1 + np.flatnonzero((is_positive[1:-2] != is_positive[2:-1]) & grows)


def _nearest(places: Integers, middle: int, count: int) -> list[int]:
    return [*places[places < middle][-count:].tolist(), *places[places >= middle][:count].tolist()]


def _root(curve: Heights, low: float, high: float) -> float:
    for _ in range(4):
        x = np.linspace(low, high, 9)
        y = curve(x)
        place = int(np.argmax((y[1:] > 0) != (y[:-1] > 0)))
        low, high = x[place : place + 2]
    if low <= 0 <= high:  # or its label would show rounding error
        return 0.0
    return float(low - y[place] * (high - low) / (y[place + 1] - y[place]))
