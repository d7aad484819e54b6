"""A descent in high precision, which the verdict uses to find out what lies below a place.

It is BFGS with the weak Wolfe conditions, as in `corners`, because that copes with corners, flat
bottoms and valleys alike and needs no second derivatives.
"""

from collections.abc import Callable
from decimal import Decimal
from itertools import pairwise
from typing import Any

import numpy as np

from gdcli.descent.closeup.terrain import (
    Decimals,
    InconclusiveError,
    Spot,
    Terrain,
    decimals,
    length,
)

# Wolfe's two constants: the fall that a step must make, and how far the slope must flatten.
_FALL = Decimal("1e-4")
_EASING = Decimal("0.3")  # far below the usual 0.9, at which a flat bottom is slow going
# Along a tail such as exp(-x), steps keep their length and never arrive. A descent is given up
# after this many such stretches, of this many steps for each variable.
_STRETCHES, _STRETCH = 3, 8
# A search doubles or halves its step at first, so as not to pass over anything near. Then it leaps.
_CAREFUL_TRIALS, _LEAP = 12, 64


def settle(terrain: Terrain, here: Spot, is_allowed: Callable[[Spot], bool]) -> tuple[Spot, bool]:
    """Where the descent ends, and whether it came to rest before it left the allowed region."""
    size, steps = len(here.place), list[Decimal]()
    kind: Any = object if terrain.has_few_variables else float
    inverse = np.diag([terrain.ring / length(here.gradient)] * size).astype(kind)  # of the Hessian
    while is_allowed(here):
        direction = -decimals(inverse @ here.gradient.astype(kind))
        there, has_eased = _search(terrain, here, direction, is_allowed)
        steps.append(length(there.place - here.place))
        if not has_eased or (len(steps) > size and max(steps[-size - 1 :]) < terrain.shortest_step):
            return there, is_allowed(there)
        if _never_slows(steps, _STRETCH * (size + 1)):
            raise InconclusiveError
        step = (there.place - here.place).astype(kind)
        change = (there.gradient - here.gradient).astype(kind)
        if (bend := step @ change) > 0:
            pulled = inverse @ change / bend
            half = np.outer(step, (1 + change @ pulled) / (2 * bend) * step - pulled)
            inverse += half + half.T
        here = there
    return here, False


def _search(
    terrain: Terrain, here: Spot, direction: Decimals, is_allowed: Callable[[Spot], bool]
) -> tuple[Spot, bool]:
    """A spot far enough down, and whether the slope eases there. Before a wall it never does."""
    slope, lowest, reach = sum(direction * here.gradient, Decimal()), here, length(direction)
    short, long, rate, trials = Decimal(0), Decimal("inf"), Decimal(1), 0
    while (
        slope.is_finite()
        and slope < 0
        and (long - short) * reach > terrain.shortest_step * terrain.ring
    ):
        spot = terrain.at(here.place + rate * direction)
        if spot.value.is_finite() and spot.value < here.value + _FALL * rate * slope:
            if not (direction @ spot.gradient < _EASING * slope and is_allowed(spot)):
                return spot, True
            short, lowest = rate, spot
        else:
            long = rate
        trials += 1
        factor = 2 if trials <= _CAREFUL_TRIALS else _LEAP
        rate = (
            factor * short if long.is_infinite() else (short + long) / 2 if short else long / factor
        )
    return lowest, False


def _never_slows(steps: list[Decimal], stretch: int) -> bool:
    if len(steps) % stretch or len(steps) < _STRETCHES * stretch:
        return False
    longest = [max(steps[n : n + stretch]) for n in range(0, len(steps), stretch)][-_STRETCHES:]
    return all(earlier / 2 < later < 2 * earlier for earlier, later in pairwise(longest))
