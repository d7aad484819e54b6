"""Newton's method, damped so that it only goes downhill.

On an equation it is the method of Levenberg (1944) and Marquardt (1963), with the scaling and the
trust radius of Moré (1978), "The Levenberg-Marquardt algorithm: implementation and theory".
"""

import math
from typing import NamedTuple

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.gradient_descent import Move
from gdcli.descent.optimizers.stepping import Safeguard
from gdcli.descent.problem.objective import Objective, Point
from gdcli.descent.problem.quadratic import Quadratic, norm

# Shares of the fall that the parabola promised for a step.
_ACCEPTABLE = 0.1
_GOOD = 0.75  # the radius may grow
_PROVEN = 0.99  # asked of a leap, which could otherwise land in another valley

_LEAP = 2  # a step this many times a variable's own size
_RADIUS_FACTOR = 3
_LARGEST_RADIUS = 1e300
_ROUNDINGS = 4  # a promised fall of fewer roundings of the value cannot be checked
_DYING_AWAY = 0.9  # so each such step must be shorter than the last


class Damped(NamedTuple):
    model: Quadratic
    damping: float  # infinite where no step lowers the value

    @property
    def is_turned(self) -> bool:
        """Whether a negative curvature was taken as positive, so as to step downhill."""
        return bool((self.model.resolved & (self.model.curvatures < 0)).any())

    @property
    def safeguard(self) -> Safeguard | None:
        if self.damping:
            return Safeguard.STAYED if self.damping == math.inf else Safeguard.DAMPED
        return Safeguard.TURNED if self.is_turned else None


class LinearPartSolved:
    """In place of a failed first step, the parameters that enter linearly were solved for."""

    safeguard = Safeguard.LINEAR


class DampedNewton:
    """Step to the bottom of the local parabola, within the radius where it has proved true."""

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        # Scales never shrink, so a variable whose effect fades is not sent off to infinity.
        self._scale: Floats | float = 0.0
        # The radius, kept as a step, so that it means the same when the scales change.
        self._reach: Floats | float = 0.0

    def choose(self, number: int, point: Point, value: float, gradient: Point) -> Move:
        objective, may_guess = self._objective, number == 1
        model = objective.quadratic(point, self._scale)
        self._scale = model.scale
        radius = norm(model.scale * self._reach) or _first_radius(model, point)
        radius = min(radius, _LARGEST_RADIUS)
        rounding = _ROUNDINGS * float(np.finfo(objective.dtype).eps) * abs(value)
        while radius > 0:
            along_axes, damping = model.downhill(radius)
            step, promised = model.unscale(along_axes), model.gain(along_axes)
            following = (point + step).astype(objective.dtype).tolist()
            gained, length = value - objective.value(following), norm(along_axes)
            move = Move(1.0, (-step).tolist(), Damped(model, damping), landing=following)
            if abs(promised) <= rounding or following == list(point):
                self._reach = _DYING_AWAY * step
                if gained >= 0 and following != list(point):
                    return move
                break
            leaps = (np.abs(step) > _LEAP * np.maximum(np.abs(point), 1)).any()
            enough = (_PROVEN if leaps else _ACCEPTABLE) * promised
            if gained >= enough > 0 and not objective.jumps_a_pole(point, following):
                grows = gained > _GOOD * promised
                self._reach = step * (max(radius / length, _RADIUS_FACTOR) if grows else 1)
                return move
            guess, may_guess = objective.first_guess(point) if may_guess else None, False
            if guess and objective.value(guess) < value / 2:
                self._scale = 0.0
                direction = np.subtract(point, guess).tolist()
                return Move(1.0, direction, LinearPartSolved(), landing=guess)
            radius = min(length, radius) / _RADIUS_FACTOR if math.isfinite(length) else 0
        self._scale = self._reach = 0.0  # old scales may be hiding a way on, so start afresh
        return Move(1.0, [0.0] * len(point), Damped(model, math.inf), landing=point)


def _first_radius(model: Quadratic, point: Point) -> float:
    reach = norm(model.scale * np.maximum(np.abs(point), 1))
    return max(reach, norm(model.to_stationary()) if model.is_bowl else 0)
