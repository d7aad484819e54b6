"""Directions made of the gradients g so far. Each follows `torch.optim` step for step."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gdcli.descent.problem.objective import DType, Point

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

    dtype: DType
    beta: float
    m: Vector = 0

    def __call__(self, point: Point, gradient: Point) -> tuple[Point, Velocity]:
        g, m_before = np.array(gradient, self.dtype), self.m
        self.m = self.beta * m_before + g
        return self.m.tolist(), Velocity(m_before, self.m)


@dataclass
class Nesterov:
    """Nesterov (1983), with the look ahead moved into the step so that one gradient is enough.

    That form is from Bengio and others (2013), "Advances in optimizing recurrent networks".
    """

    dtype: DType
    beta: float
    m: Vector = 0

    def __call__(self, point: Point, gradient: Point) -> tuple[Point, Velocity]:
        g, m_before = np.array(gradient, self.dtype), self.m
        self.m = self.beta * m_before + g
        return (g + self.beta * self.m).tolist(), Velocity(m_before, self.m)


@dataclass
class Adagrad:
    """Duchi, Hazan and Singer (2011), "Adaptive subgradient methods for online learning"."""

    dtype: DType
    eps: float
    v: Vector = 0

    def __call__(self, point: Point, gradient: Point) -> tuple[Point, Squares]:
        g, v_before = np.array(gradient, self.dtype), self.v
        self.v = v_before + g * g
        return (g / (np.sqrt(self.v) + self.eps)).tolist(), Squares(v_before, self.v)


@dataclass
class RMSProp:
    """Tieleman and Hinton (2012), "Neural networks for machine learning", lecture 6."""

    dtype: DType
    beta: float
    eps: float
    v: Vector = 0

    def __call__(self, point: Point, gradient: Point) -> tuple[Point, Squares]:
        g, v_before = np.array(gradient, self.dtype), self.v
        self.v = self.beta * v_before + (1 - self.beta) * g * g
        return (g / (np.sqrt(self.v) + self.eps)).tolist(), Squares(v_before, self.v)


@dataclass
class Adam:
    """Kingma and Ba (2015), "Adam: a method for stochastic optimization"."""

    dtype: DType
    beta: float
    beta2: float
    eps: float
    t: int = 0
    m: Vector = 0
    v: Vector = 0

    def __call__(self, point: Point, gradient: Point) -> tuple[Point, Moments]:
        g, m_before, v_before = np.array(gradient, self.dtype), self.m, self.v
        self.t += 1
        self.m = self.beta * m_before + (1 - self.beta) * g
        self.v = self.beta2 * v_before + (1 - self.beta2) * g * g
        m_hat, v_hat = self.m / (1 - self.beta**self.t), self.v / (1 - self.beta2**self.t)
        state = Moments(self.t, m_before, self.m, v_before, self.v, m_hat, v_hat)
        return (m_hat / (np.sqrt(v_hat) + self.eps)).tolist(), state
