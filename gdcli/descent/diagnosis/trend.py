"""What the last epochs of a run show: growth, or bouncing."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from gdcli.descent.gradient_descent import Epoch


def is_rising(
    recent: Sequence[Epoch], start_value: float, end_value: float, rounding: float, is_plain: bool
) -> bool:
    values = [*(epoch.value for epoch in recent), end_value]
    margin = max(16 * rounding, 1e-9 * (max(values[-4:]) - min(values[-50:])))
    tail = max(1, len(values) // 4)
    record = max(start_value, *values[:-tail])
    if max(values[-tail:]) > record + margin and end_value > start_value + margin:
        return True
    # One variable may blow up while the others' progress still hides it in the total.
    climbing = len(values) > 3 and all(b > a + margin for a, b in pairwise(values[-4:]))
    return is_plain and climbing and recent[-1].error > recent[-2].error > recent[-3].error


def is_bouncing(recent: Sequence[Epoch]) -> bool:
    """Back at an earlier point, or jumping about with no gain to show for it."""
    last = recent[-1]
    earlier = (epoch.point for epoch in list(recent)[-17:-1])
    if any(math.dist(point, last.next) < 1e-7 * last.error for point in earlier):
        return True
    if len(recent) < 40:
        return False
    values = np.array([epoch.value for epoch in recent])
    span = len(values) // 4
    before, after = values[-2 * span : -span], values[-span:]
    rises = np.count_nonzero(np.diff(after) > 0)
    return bool(rises >= span / 5 and before.mean() - after.mean() <= 0.25 * after.std())


def has_lost_ground(recent: Sequence[Epoch]) -> bool:
    """The later half of the epochs never got back down to the best of the earlier half."""
    values = [epoch.value for epoch in recent]
    half = len(values) // 2
    return half >= 10 and min(values[half:]) > min(values[:half]) + 1e-9 * abs(values[-1])
