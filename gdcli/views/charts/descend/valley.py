"""Which part of a curve to show: the valley that a run goes down, with its roots and its rims."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gdcli.data.columns import Floats, Integers
from gdcli.views.charts.picture import Range
from gdcli.views.charts.scales import finite, padded_range

Heights = Callable[[Floats], Floats]

_REACH = 6  # how far to look for roots and turns, in lengths of the run
_NEAREST = 1e-4  # and how near
_TURNS = 2  # on each side: the rim, and the floor of the next valley
_STEEP = 25  # a start this many times higher than the valley is deep would flatten the valley
_HEADROOM = 3  # the view of a valley alone, in its depths
_NOISE = 1e-9  # of a value: smaller differences may be rounding


class View(NamedTuple):
    x_range: Range
    floor: float
    roots: Floats
    heights: Range = (-np.inf, np.inf)  # the curve may run off the panel beyond these
    hides_start: bool = False


def survey(curve: Heights, floor: float, places: Floats, samples: int) -> View:
    """`floor` is where the run is heading, and `places` are those that it visits."""
    length = np.abs(finite(places) - floor).max(initial=0) or max(1, abs(floor) / 10)
    offsets = length * np.geomspace(_NEAREST, _REACH, samples // 2)
    x = floor + np.concatenate([-offsets[::-1], [0], offsets])
    y, middle = curve(x), len(offsets)
    if not np.isfinite(y[middle]):
        return View((x[0], x[-1]), floor, np.zeros(0))
    rise, noise = np.abs(y - y[middle]), _NOISE * max(1, abs(y[middle]))
    crossings = _nearest(_crossings(y), middle, 1) if abs(y[middle]) > noise else []
    roots = np.array([_root(curve, x[place], x[place + 1]) for place in crossings])
    turns = _turns(y)
    features = [*crossings, *_nearest(turns[rise[turns] > noise], middle, _TURNS)]
    # The valley is as deep as its roots and turns show, or else as its lower wall is high.
    walls = finite(rise[np.abs(x - floor) <= length][[0, -1]])
    depth = rise[features].max() if features else walls.min(initial=np.inf)
    rises = np.abs(curve(places) - y[middle])
    if noise < depth < finite(rises).max(initial=0) / _STEEP:
        is_shown = (rise <= _HEADROOM * depth) & (np.abs(x - floor) <= length)
        # A wall that stays low would take the whole width from the one that the run comes down.
        width = min(floor - x[is_shown].min(), x[is_shown].max() - floor)
        is_shown &= np.abs(x - floor) <= 2 * width
        shown = padded_range(x[is_shown], x[features], margin=0.08)
        return View(
            shown,
            floor,
            roots,
            (y[middle] - _HEADROOM * depth, y[middle] + _HEADROOM * depth),
            True,
        )
    # Both walls, as high as the run has been.
    is_below = (rise <= finite(rises).max(initial=0)) & (np.abs(x - floor) <= length)
    heights = padded_range(curve(places), y[features], y[middle], margin=_HEADROOM / 2)
    return View(padded_range(places, x[is_below], x[features], margin=0.17), floor, roots, heights)


def _crossings(y: Floats) -> Integers:
    """Samples after which the sign changes. Values grow away from a root, unlike a pole."""
    sizes, is_positive = np.abs(y), y > 0
    grows = (sizes[:-3] > sizes[1:-2]) & (sizes[3:] > sizes[2:-1])
    return 1 + np.flatnonzero((is_positive[1:-2] != is_positive[2:-1]) & grows)


def _turns(y: Floats) -> Integers:
    """Where the slope changes sign gently. At a pole it is steepest just where it changes."""
    return 1 + _crossings(np.diff(y))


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
