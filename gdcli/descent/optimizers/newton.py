"""Newton's method, damped so that it only goes downhill."""

import math

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.gradient_descent import State
from gdcli.descent.problem.objective import Objective, Point
from gdcli.descent.problem.quadratic import Quadratic, norm

_LEAP = 2


class Newton:
    """Step to the bottom of the local parabola, within the radius where it has proved true."""

    def __init__(self, objective: Objective, rate: float = 1.0) -> None:
        self._objective, self._rate = objective, rate
        # Scales never shrink, so a variable whose effect fades is not sent off to infinity.
        self._scale: Floats | float = 0.0
        # The radius, kept as a step, so that it means the same when the scales change.
        self._reach: Floats | float = 0.0
        self._has_moved = False

    def step(self, point: Point, value: float, gradient: Point) -> tuple[Point, State]:
        objective, rate = self._objective, self._rate
        may_guess, self._has_moved = rate == 1 and not self._has_moved, True
        model = objective.quadratic(point, self._scale)
        self._scale = model.scale
        radius = min(norm(model.scale * self._reach) or _first_radius(model, point), 1e300)
        rounding = 4 * float(np.finfo(objective.dtype).eps) * abs(value)
        while radius > 0:
            along_axes, damping = model.downhill(radius)
            step, promised = model.unscale(along_axes), model.gain(rate * along_axes)
            following = (point + rate * step).astype(objective.dtype).tolist()
            gained, length = value - objective.value(following), norm(along_axes)
            state = {"rate": rate, "damping": damping, "d": -step, "model": model}
            if abs(promised) <= rounding or following == list(point):
                self._reach = 0.9 * step  # too small to check, so make sure that it ends
                if gained >= 0 and following != list(point):
                    return following, state
                break
            # A leap far beyond the variables' own size must prove that the parabola holds.
            leaps = (np.abs(step) > _LEAP * np.maximum(np.abs(point), 1)).any()
            enough = (0.99 if leaps else 0.1) * promised
            if gained >= enough > 0 and not objective.jumps_a_pole(point, following):
                kept_promise = gained > 0.75 * promised
                self._reach = step * (max(radius / length, 3) if kept_promise else 1)
                return following, state
            guess, may_guess = objective.first_guess(point) if may_guess else None, False
            if guess and objective.value(guess) < value / 2:
                self._scale = 0.0
                return guess, {"rate": rate, "d": np.subtract(point, guess), "guessed": True}
            radius = min(length, radius) / 3 if math.isfinite(length) else 0
        self._scale = self._reach = 0.0  # old scales may be hiding a way on, so start afresh
        return point, {"rate": rate, "damping": math.inf, "d": np.zeros(len(point)), "model": model}


def _first_radius(model: Quadratic, point: Point) -> float:
    reach = norm(model.scale * np.maximum(np.abs(point), 1))
    return max(reach, norm(model.to_stationary()) if model.is_bowl else 0)
