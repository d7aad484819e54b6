"""Choosing what to draw: ranges, round numbers, a long run's steps, and what the user asks for."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gdcli.data.columns import MOST_POINTS, Floats, Form, Integers
from gdcli.errors import UsageError, listing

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


# What --panels, --window and --title ask for.


class Window(NamedTuple):
    """None leaves an axis to the panel."""

    x: Range | None = None
    y: Range | None = None
    is_wide: bool = False  # the panel has a slide to itself
    is_moving: bool = False  # it is one of many frames, in a GIF or on a page


class Framing(NamedTuple):
    panels: tuple[str, ...] = ()
    window: Window = Window()
    title: str | None = None


def panel_named(name: str, known: Sequence[str]) -> str:
    """In any letter case."""
    matches = [key for key in known if key.casefold() == name.casefold()]
    if not matches:
        raise UsageError(
            f"There is no panel called '{name}' here.",
            f"--panels takes all, or any of {listing(known, 30)}.",
        )
    return name if name in known else matches[0]


def is_drawable_range(low: float, high: float) -> bool:
    size = max(abs(low), abs(high))
    return size < LARGEST and high - low > _FINEST * size + 1 / LARGEST


def read_window(text: str) -> Window:
    """-4:3 for x, -4:3,-7:8 for x and y, and ,-7:8 for y alone."""
    hint = "Give LOW:HIGH for x, as in -4:3, or for x and y, as in -4:3,-7:8."
    ranges: list[Range | None] = []
    for part in text.replace("−", "-").split(",", 1):
        try:
            low, high = map(float, part.split(":"))
        except ValueError:
            if part.strip() or not text.strip(", "):
                raise UsageError(f"--window cannot read '{text}'.", hint) from None
            ranges.append(None)
            continue
        if not is_drawable_range(low, high):
            problem = (
                "is too wide or too narrow to draw" if low < high else "must go from low to high"
            )
            raise UsageError(f"--window {part.strip()} {problem}.", hint)
        ranges.append((low, high))
    return Window(ranges[0], ranges[1] if len(ranges) > 1 else None)
