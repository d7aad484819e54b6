"""Newton's method, damped so that it only goes downhill."""

import math

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.loop import State
from gdcli.descent.objective import Objective, Point
from gdcli.descent.quadratic import Quadratic, norm


class Newton:
    """Step to the bottom of the local parabola, within the radius where it has proved true."""

    def __init__(self, objective: Objective, rate: float = 1.0) -> None:
        self._objective, self._rate = objective, rate
        self._radius = 0.0
        # Scales never shrink, so a variable whose effect fades is not sent off to infinity.
        self._scale: Floats | float = 0.0

    def step(self, point: Point, value: float, gradient: Point) -> tuple[Point, State]:
        model = self._objective.quadratic(point, self._scale)
        self._scale = model.scale
        self._radius = self._radius or _first_radius(model, point)
        rounding = 4 * float(np.finfo(self._objective.dtype).eps) * abs(value)
        while 0 < self._radius < math.inf:
            along_axes, damping = model.downhill(self._radius)
            step, promised = model.unscale(along_axes), model.gain(self._rate * along_axes)
            following = (point + self._rate * step).astype(self._objective.dtype).tolist()
            gained, length = value - self._objective.value(following), norm(along_axes)
            state = {"rate": self._rate, "damping": damping, "d": -step, "model": model}
            if abs(promised) <= rounding or following == list(point):
                self._radius = 0.9 * length  # too small to check, so make sure that it ends
                if gained >= 0:
                    return following, state
                break
            if gained >= 0.1 * promised > 0 and not self._objective.jumps_a_pole(point, following):
                kept_promise = gained > 0.75 * promised
                self._radius = min(max(self._radius, 3 * length), 1e300) if kept_promise else length
                return following, state
            self._radius = length / 3
        return point, {
            "rate": self._rate,
            "damping": math.inf,
            "d": np.zeros(len(point)),
            "model": model,
        }


def _first_radius(model: Quadratic, point: Point) -> float:
    reach = norm(model.scale * np.maximum(np.abs(point), 1))
    return min(max(reach, norm(model.to_stationary()) if model.is_bowl else 0), 1e300)


class QuasiNewton:
    """BFGS, for functions with corners. Second derivatives are blind to a corner, but the jump in
    the gradient across it is not."""

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self._inverse: Floats | None = None  # of the estimated Hessian

    def step(self, point: Point, value: float, gradient: Point) -> tuple[Point, State]:
        slopes = np.array(gradient)
        if self._inverse is None:
            cautious = 0.1 * max(1, math.hypot(*point)) / (norm(slopes) or 1)
            self._inverse = np.eye(len(point)) * cautious
        direction = -self._inverse @ slopes
        rate, new_slopes = self._search(point, value, float(slopes @ direction), direction)
        step = rate * direction
        if new_slopes is None:
            self._inverse *= max(rate, 1)  # the slope never eased, so go further next time
        elif (bend := step @ (change := new_slopes - slopes)) > 0:
            pulled = self._inverse @ change / bend
            both = np.outer(step, pulled)
            self._inverse += (1 + change @ pulled) / bend * np.outer(step, step) - both - both.T
        return (point + step).astype(self._objective.dtype).tolist(), {
            "rate": rate,
            "d": -direction,
        }

    def _search(
        self, point: Point, value: float, slope: float, direction: Floats
    ) -> tuple[float, Floats | None]:
        """The weak Wolfe conditions: far enough down, and past the point where the slope eases."""
        short, long, rate = 0.0, math.inf, 1.0
        for _ in range(64 if slope < 0 else 0):
            following = (point + rate * direction).tolist()
            reached, *slopes = self._objective.evaluate(*following)
            fell = reached < value + 1e-4 * rate * slope and np.isfinite(slopes).all()
            if not fell or self._objective.jumps_a_pole(point, following):
                long = rate
            elif direction @ slopes < 0.9 * slope:
                short = rate
            else:
                return rate, np.array(slopes)
            rate = (short + long) / 2 if long < math.inf else 2 * short
        return short, None
