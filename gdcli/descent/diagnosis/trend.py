"""What the last epochs of a run show: growth, bouncing or a standstill."""

import math
from itertools import pairwise

import numpy as np

from gdcli.descent.run import FinishedRun

_STREAK = 3  # epochs in a row that make a trend
_LONGEST_CYCLE = 16
_RETURN = 1e-7  # of a step's length: this close to an earlier point, the run is back at it
_LEAST_SAMPLE = 10  # epochs, before two stretches of a run are compared
_OFTEN = 0.2  # the share of epochs that go up, in a run that jumps about
_LEAST_GAIN = 0.25  # of the values' own scatter


def is_rising(run: FinishedRun, end_value: float, rounding: float) -> bool:
    """Above the start, and at a new height within the last quarter of the epochs."""
    start_value = run.problem.objective.value(run.problem.start)
    values = [*(epoch.value for epoch in run.recent), end_value]
    quarter = max(1, len(values) // 4)
    record = max([start_value, *values[:-quarter]])
    if max(values[-quarter:]) > record + rounding and end_value > start_value + rounding:
        return True
    # One variable may blow up while the others' progress still hides it in the total.
    climbs = [b > a + rounding for a, b in pairwise(values[-_STREAK - 1 :])]
    grows = [b.error > a.error for a, b in pairwise(run.recent[-_STREAK:])]
    return run.settings.is_plain and sum(climbs) == _STREAK and all(grows)


def is_bouncing(run: FinishedRun, rounding: float) -> bool:
    """Back at an earlier point, or jumping about with no gain to show for it."""
    last, earlier = run.recent[-1], run.recent[-_LONGEST_CYCLE - 1 : -1]
    if any(math.dist(epoch.point, last.next) < _RETURN * last.error for epoch in earlier):
        return True
    values = np.array([epoch.value for epoch in run.recent])
    half, quarter = len(values) // 2, len(values) // 4
    has_lost_ground = half >= _LEAST_SAMPLE and min(values[half:]) > min(values[:half]) + rounding
    if run.settings.is_plain and has_lost_ground:
        return True
    if quarter < _LEAST_SAMPLE:
        return False
    before, after = values[-2 * quarter : -quarter], values[-quarter:]
    goes_up_often = np.mean(np.diff(after) > rounding) >= _OFTEN
    return bool(goes_up_often and before.mean() - after.mean() <= _LEAST_GAIN * after.std())


def has_stalled(run: FinishedRun) -> bool:
    """One short step stops the article's method, but momentum takes one at every turn."""
    settings = run.settings
    last = run.recent[-1 if settings.is_the_articles else -_STREAK :]
    is_short = all(epoch.error < settings.tolerance or epoch.error == 0 for epoch in last)
    return is_short or run.epochs < settings.most_epochs
