"""Most optimizers are two choices that know nothing of each other: a direction, and a rate."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np

from gdcli.descent.gradient_descent import Move
from gdcli.descent.objective import Objective, Point
from gdcli.descent.problem import Problem
from gdcli.descent.rates import Line, LineSearch
from gdcli.descent.region import Region

# From a point and its gradient: the direction to step against, and the figures behind it.
Direction = Callable[[Point, Point], tuple[Point, object]]


class Safeguard(StrEnum):
    """A way in which a step left its method's formula. A state names it as its `safeguard`."""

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


@dataclass
class AtSetRate:
    """The rate is known beforehand, from the epoch's number."""

    problem: Problem
    direction: Direction
    rate_at: Callable[[int], float]

    def choose(self, number: int, point: Point, value: float, gradient: Point) -> Move:
        rate = self.rate_at(number)
        direction, state = self.direction(point, gradient)
        return self.problem.move(point, rate, direction, state)


@dataclass
class AtSearchedRate:
    """The rate is found by trying the function along the direction."""

    problem: Problem
    direction: Direction
    search: LineSearch

    def choose(self, number: int, point: Point, value: float, gradient: Point) -> Move:
        direction, state = self.direction(point, gradient)
        rate, search = self.search(Line(self.problem, point, value, gradient, direction))
        return self.problem.move(point, rate, direction, state, search)


@dataclass
class AlongSides:
    """A direction that learns the curvature must not learn from slopes that it cannot follow."""

    region: Region
    direction: Direction

    def __call__(self, point: Point, gradient: Point) -> tuple[Point, None]:
        direction, _ = self.direction(point, self.region.along_sides(point, gradient))
        parts = zip(direction, gradient, self.region.along_sides(point, gradient), strict=True)
        return self.region.along_sides(point, [d * (g == kept) for d, g, kept in parts]), None


# Directions made of the gradients g so far. Each follows `torch.optim` step for step.


Vector = Any  # an array with an entry for each variable, or the 0 that every entry starts at


class Velocity(NamedTuple):
    m_before: Vector
    m: Vector


class Squares(NamedTuple):
    v_before: Vector
    v: Vector


class Moments(NamedTuple):
    t: int
    m_before: Vector
    m: Vector
    v_before: Vector
    v: Vector
    m_hat: Vector
    v_hat: Vector


@dataclass
class Momentum:
    """Polyak (1964), "Some methods of speeding up the convergence of iteration methods"."""

    objective: Objective
    beta: float
    m: Vector = 0

    def __call__(self, point: Point, gradient: Point) -> tuple[Point, Velocity]:
        g, m_before = np.array(gradient, self.objective.dtype), self.m
        self.m = self.beta * m_before + g
        return self.m.tolist(), Velocity(m_before, self.m)


class Nesterov(Momentum):
    """Nesterov (1983), with the look ahead moved into the step so that one gradient is enough.

    That form is from Bengio and others (2013), "Advances in optimizing recurrent networks".
    """

    def __call__(self, point: Point, gradient: Point) -> tuple[Point, Velocity]:
        _, state = super().__call__(point, gradient)
        return (np.array(gradient, self.objective.dtype) + self.beta * self.m).tolist(), state


@dataclass
class Adagrad:
    """Duchi, Hazan and Singer (2011), "Adaptive subgradient methods for online learning"."""

    objective: Objective
    eps: float
    v: Vector = 0

    def __call__(self, point: Point, gradient: Point) -> tuple[Point, Squares]:
        g, v_before = np.array(gradient, self.objective.dtype), self.v
        self.v = v_before + g * g
        return (g / (np.sqrt(self.v) + self.eps)).tolist(), Squares(v_before, self.v)


@dataclass
class RMSProp:
    """Tieleman and Hinton (2012), "Neural networks for machine learning", lecture 6."""

    objective: Objective
    beta: float
    eps: float
    v: Vector = 0

    def __call__(self, point: Point, gradient: Point) -> tuple[Point, Squares]:
        g, v_before = np.array(gradient, self.objective.dtype), self.v
        self.v = self.beta * v_before + (1 - self.beta) * g * g
        return (g / (np.sqrt(self.v) + self.eps)).tolist(), Squares(v_before, self.v)


@dataclass
class Adam:
    """Kingma and Ba (2015), "Adam: a method for stochastic optimization"."""

    objective: Objective
    beta: float
    beta2: float
    eps: float
    t: int = 0
    m: Vector = 0
    v: Vector = 0

    def __call__(self, point: Point, gradient: Point) -> tuple[Point, Moments]:
        g, m_before, v_before = np.array(gradient, self.objective.dtype), self.m, self.v
        self.t += 1
        self.m = self.beta * m_before + (1 - self.beta) * g
        self.v = self.beta2 * v_before + (1 - self.beta2) * g * g
        m_hat, v_hat = self.m / (1 - self.beta**self.t), self.v / (1 - self.beta2**self.t)
        state = Moments(self.t, m_before, self.m, v_before, self.v, m_hat, v_hat)
        return (m_hat / (np.sqrt(v_hat) + self.eps)).tolist(), state


# Directions that learn the curvature from the gradients alone.
#
# With an exact search, either reaches the minimum of a quadratic in n variables in n steps.


SquareArray = Any  # of floats, or of fractions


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
