"""What --panels, --window and --title ask for."""

from collections.abc import Sequence
from typing import NamedTuple

from gdcli.errors import UsageError, listing

LARGEST = 1e150  # plot libraries overflow on the way to larger axes
_FINEST = 1e-10  # of a range's distance from 0: ticks in a narrower one could not be told apart


class Window(NamedTuple):
    """None leaves an axis to the panel."""

    x: tuple[float, float] | None = None
    y: tuple[float, float] | None = None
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
    ranges: list[tuple[float, float] | None] = []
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
