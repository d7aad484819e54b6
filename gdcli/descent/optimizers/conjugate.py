"""Directions that learn the curvature from the gradients alone.

With an exact search, either reaches the minimum of a quadratic in n variables in n steps.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gdcli.descent.optimizers.averaging import Vector
from gdcli.descent.optimizers.stepping import Safeguard
from gdcli.descent.problem.objective import DType, Point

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

    dtype: DType
    d: Vector = None
    squared: float = 0

    def __call__(self, point: Point, gradient: Point) -> tuple[Point, Conjugation | None]:
        g, d_before, squared_before = np.array(gradient, self.dtype), self.d, self.squared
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

    dtype: DType
    x: Vector = None
    g: Vector = None
    inverse: SquareArray = None

    def __call__(self, point: Point, gradient: Point) -> tuple[Point, Estimate]:
        x, g = np.array(point, self.dtype), np.array(gradient, self.dtype)
        if self.inverse is None:
            state = Estimate(np.eye(len(x), dtype=self.dtype))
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
