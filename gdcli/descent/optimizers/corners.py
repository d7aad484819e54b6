"""BFGS, for functions with corners.

Second derivatives are blind to a corner, but the jump in the gradient across it is not.
Lewis and Overton (2013), "Nonsmooth optimization via quasi-Newton methods".
"""

import math

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.gradient_descent import Move
from gdcli.descent.optimizers.conjugate import updated_inverse
from gdcli.descent.problem.objective import Objective, Point, size_of
from gdcli.descent.problem.quadratic import norm
from gdcli.descent.problem.redundancy import even_axes

_FIRST_STEP = 0.1  # as a share of the start's size
_MOST_TRIALS = 64  # halvings enough to use up a float's digits
# Wolfe's two constants, at their usual values.
_FALL = 1e-4
_EASING = 0.9


class AcrossCorners:
    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self._axes: Floats | None = None
        self._inverse = np.eye(len(objective.variables))  # of the Hessian, along the axes

    def choose(self, number: int, point: Point, value: float, gradient: Point) -> Move:
        if self._axes is None:
            self._axes = even_axes(self._objective, point)
            first_move = norm(self._axes @ (self._axes.T @ gradient))
            self._inverse *= _FIRST_STEP * size_of(point) / (first_move or 1)
        slopes = self._axes.T @ gradient
        along_axes = -self._inverse @ slopes
        direction = self._axes @ along_axes
        rate, new_gradient = self._search(point, value, float(slopes @ along_axes), direction)
        if not rate:  # far out on a tail, the direction itself may have overflowed
            return Move(rate, (-direction).tolist(), landing=point)
        if new_gradient is None:
            self._inverse *= max(rate, 1)  # the slope never eased, so go further next time
        else:
            change = self._axes.T @ new_gradient - slopes
            self._inverse = updated_inverse(self._inverse, rate * along_axes, change)
        following = (point + rate * direction).astype(self._objective.dtype).tolist()
        return Move(rate, (-direction).tolist(), landing=following)

    def _search(
        self, point: Point, value: float, slope: float, direction: Floats
    ) -> tuple[float, Floats | None]:
        """The weak Wolfe conditions: far enough down, and past the point where the slope eases."""
        short, long, rate = 0.0, math.inf, 1.0
        for _ in range(_MOST_TRIALS if slope < 0 else 0):
            following = (point + rate * direction).tolist()
            reached, *slopes = self._objective.evaluate(*following)
            fell = reached < value + _FALL * rate * slope and np.isfinite(slopes).all()
            if not fell or self._objective.jumps_a_pole(point, following):
                long = rate
            elif direction @ slopes < _EASING * slope:
                short = rate
            else:
                return rate, np.array(slopes)
            rate = (short + long) / 2 if long < math.inf else 2 * short
        return short, None
