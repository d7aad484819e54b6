"""Whether a short step ends a run.

In the article it always does. But momentum takes short steps at every turn, and a line search
takes them in any narrow valley, so the other methods stop only where the gradient vanishes.
"""

import math
from collections.abc import Sequence

import numpy as np

from gdcli.descent.gradient_descent import Epoch
from gdcli.descent.problem.definition import Problem
from gdcli.descent.settings import Method, Settings

# After n checks have failed, n² / this many are skipped. At a corner a check costs far more.
_SMOOTH_PATIENCE = 64
_KINKED_PATIENCE = 4
_LEVEL = 1e-14  # a relative change in the value that is only rounding


class StopRule:
    def __init__(self, problem: Problem, settings: Settings, recent: Sequence[Epoch]) -> None:
        self._problem, self._settings, self._recent = problem, settings, recent
        self._failed_checks = self._checks_to_skip = 0

    def __call__(self, epoch: Epoch) -> bool:
        is_stuck = epoch.error == 0 and len(self._recent) > 1 and self._recent[-2].error == 0
        if self._settings.is_the_articles or is_stuck:
            return True
        return not self._is_gaining_digits(epoch) and self._is_stationary(epoch)

    def _is_gaining_digits(self, epoch: Epoch) -> bool:
        """A fitted parameter may be far smaller than the tolerance, and deserves its digits too."""
        objective = self._problem.objective
        if not (self._settings.optimizer is Method.NEWTON and objective.rows and epoch.value > 0):
            return False
        steps = np.abs(np.subtract(epoch.next, epoch.point))
        is_moving = bool((steps > self._settings.tolerance * np.abs(epoch.next)).any())
        if not (is_moving and (reached := objective.clean_value(epoch.next))):
            return False
        return not math.isclose(reached, epoch.value, rel_tol=_LEVEL)

    def _is_stationary(self, epoch: Epoch) -> bool:
        """Each check costs a Hessian, so a long crawl is checked ever less often."""
        if self._checks_to_skip and epoch.error:
            self._checks_to_skip -= 1
            return False
        if self._problem.landmark_near(epoch.next, self._settings.tolerance):
            return True
        self._failed_checks += 1
        patience = _KINKED_PATIENCE if self._problem.objective.is_kinked else _SMOOTH_PATIENCE
        self._checks_to_skip = self._failed_checks**2 // patience
        return False
