"""The direction that each optimizer steps against. How far it goes is in `rates.py`."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np

from gdcli.descent.gradient_descent import NoStepError
from gdcli.descent.objective import Objective, Point
from gdcli.descent.quadratic import Quadratic
from gdcli.descent.region import Region
from gdcli.expression.rational import solve_exactly

# From a point and its gradient: the direction to step against, and the figures behind it.
Direction = Callable[[Point, Point], tuple[Point, object]]
Vector = Any  # an array with an entry for each variable, or the 0 that every entry starts at
SquareArray = Any  # of floats, or of fractions


class Safeguard(StrEnum):
    """A way in which a step left its method's formula: a move's state, or its `safeguard`."""

    DAMPED = "damped"
    TURNED = "turned"
    LINEAR = "linear"
    STAYED = "stayed"
    RESTARTED = "restarted"
    SKIPPED = "skipped"
    PROJECTED = "projected"
    EDGE = "edge"


def steepest(point: Point, gradient: Point) -> tuple[Point, None]:
    """The article's direction, from Cauchy (1847)."""
    return gradient, None


def along_sides(region: Region, direction: Direction) -> Direction:
    """A direction that learns the curvature must not learn from slopes that it cannot follow."""

    def within_the_box(point: Point, gradient: Point) -> tuple[Point, None]:
        open_slopes = region.along_sides(point, gradient)
        parts = zip(direction(point, open_slopes)[0], gradient, open_slopes, strict=True)
        return region.along_sides(point, [d * (g == kept) for d, g, kept in parts]), None

    return within_the_box


# Directions made of the gradients g so far. Each follows `torch.optim` step for step.


class Moments(NamedTuple):
    """What is remembered of the gradients: m adds them up, and v their squares."""

    m: Vector = 0
    m_before: Vector = 0
    v: Vector = 0
    v_before: Vector = 0
    m_hat: Vector = 0
    v_hat: Vector = 0
    t: int = 0


def momentum(g: Vector, last: Moments, beta: float) -> tuple[Vector, Moments]:
    """Polyak (1964), "Some methods of speeding up the convergence of iteration methods"."""
    m = beta * last.m + g
    return m, Moments(m, last.m)


def nesterov(g: Vector, last: Moments, beta: float) -> tuple[Vector, Moments]:
    """Nesterov (1983), with the look ahead moved into the step so that one gradient is enough.

    That form is from Bengio and others (2013), "Advances in optimizing recurrent networks".
    """
    m = beta * last.m + g
    return g + beta * m, Moments(m, last.m)


def adagrad(g: Vector, last: Moments, eps: float) -> tuple[Vector, Moments]:
    """Duchi, Hazan and Singer (2011), "Adaptive subgradient methods for online learning"."""
    v = last.v + g * g
    return g / (np.sqrt(v) + eps), Moments(0, 0, v, last.v)


def rmsprop(g: Vector, last: Moments, beta: float, eps: float) -> tuple[Vector, Moments]:
    """Tieleman and Hinton (2012), "Neural networks for machine learning", lecture 6."""
    v = beta * last.v + (1 - beta) * g * g
    return g / (np.sqrt(v) + eps), Moments(0, 0, v, last.v)


def adam(g: Vector, last: Moments, beta: float, beta2: float, eps: float) -> tuple[Vector, Moments]:
    """Kingma and Ba (2015), "Adam: a method for stochastic optimization"."""
    t = last.t + 1
    m = beta * last.m + (1 - beta) * g
    v = beta2 * last.v + (1 - beta2) * g * g
    m_hat, v_hat = m / (1 - beta**t), v / (1 - beta2**t)
    return m_hat / (np.sqrt(v_hat) + eps), Moments(m, last.m, v, last.v, m_hat, v_hat, t)


def averaging(
    rule: Callable[..., tuple[Vector, Moments]], objective: Objective, **constants: float
) -> Direction:
    """One of the rules above, with the moments that it carries from step to step."""
    moments = Moments()

    def direction(point: Point, gradient: Point) -> tuple[Point, Moments]:
        nonlocal moments
        d, moments = rule(np.array(gradient, objective.dtype), moments, **constants)
        return d.tolist(), moments

    return direction


# Newton's method as the books print it: the true Hessian, no damping, and free to fail.


class Curvature(NamedTuple):
    hessian: SquareArray


@dataclass(frozen=True)
class Newton:
    """The direction d solves H d = g."""

    objective: Objective

    def __call__(self, point: Point, gradient: Point) -> tuple[Point, Curvature]:
        hessian = self.objective.hessian(point)
        if not any(gradient):  # d = 0 solves it, even if H is singular
            return gradient, Curvature(hessian)
        if hessian.dtype == object:
            return solve_exactly(hessian, gradient), Curvature(hessian)
        _require_regular(hessian, gradient)
        return np.linalg.solve(hessian, gradient).tolist(), Curvature(hessian)


def _require_regular(hessian: SquareArray, gradient: Point) -> None:
    what = "The second derivative" if len(gradient) == 1 else "The Hessian"
    if not np.isfinite(hessian).all():
        raise NoStepError(f"{what} has no finite value here, so Newton's method has no step.")
    # Each variable is scaled first, so that units far apart do not pass for a singularity.
    if not Quadratic.from_hessian(np.array(gradient), hessian, 0.0).resolved.all():
        fault = "0, which makes the Hessian singular" if len(gradient) == 1 else "singular"
        raise NoStepError(f"{what} here is {fault}, so Newton's method has no step.")


# Directions that learn the curvature from the gradients alone.
#
# With an exact search, either reaches the minimum of a quadratic in n variables in n steps.


class Conjugation(NamedTuple):
    squared: float  # |g|²
    squared_before: float
    beta: float
    d_before: Vector
    safeguard: Safeguard | None


class Estimate(NamedTuple):
    inverse: SquareArray  # of the Hessian
    s: Vector = None  # the last step, if there was one
    y: Vector = None  # the change in the gradient over it
    safeguard: Safeguard | None = None


@dataclass
class FletcherReeves:
    """Fletcher and Reeves (1964), "Function minimization by conjugate gradients"."""

    objective: Objective
    d: Vector = None
    squared: float = 0

    def __call__(self, point: Point, gradient: Point) -> tuple[Point, Conjugation | None]:
        g, d_before, squared_before = np.array(gradient, self.objective.dtype), self.d, self.squared
        self.d, self.squared = g, np.dot(g, g)
        if not squared_before:
            return gradient, None
        beta = self.squared / squared_before
        conjugate = g + beta * d_before
        is_restart = self.squared > 0 and not g @ conjugate > 0
        self.d = g if is_restart else conjugate
        safeguard = Safeguard.RESTARTED if is_restart else None
        return self.d.tolist(), Conjugation(self.squared, squared_before, beta, d_before, safeguard)


@dataclass
class BFGS:
    """Broyden, Fletcher, Goldfarb and Shanno (each 1970), from the identity."""

    objective: Objective
    x: Vector = None
    g: Vector = None
    inverse: SquareArray = None

    def __call__(self, point: Point, gradient: Point) -> tuple[Point, Estimate]:
        x, g = np.array(point, self.objective.dtype), np.array(gradient, self.objective.dtype)
        if self.inverse is None:
            state = Estimate(np.eye(len(x), dtype=self.objective.dtype))
        else:
            s, y = x - self.x, g - self.g
            safeguard = None if s @ y > 0 or not s.any() else Safeguard.SKIPPED
            state = Estimate(updated_inverse(self.inverse, s, y), s, y, safeguard)
        self.x, self.g, self.inverse = x, g, state.inverse
        return (self.inverse @ g).tolist(), state


def updated_inverse(inverse: SquareArray, s: Vector, y: Vector) -> SquareArray:
    """(I - s yᵀ/y·s) B (I - y sᵀ/y·s) + s sᵀ/y·s, multiplied out to cost n² and not n³."""
    if not (bend := s @ y) > 0:  # the update would lead uphill
        return inverse
    pulled = inverse @ y / bend
    both = np.outer(s, pulled)
    return inverse + ((1 + y @ pulled) / bend * np.outer(s, s) - both - both.T)
