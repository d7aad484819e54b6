"""Optimizers with a fixed rate. Those after plain descent follow `torch.optim` step for step."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.gradient_descent import State
from gdcli.descent.problem.objective import DType, Point

Update = tuple[Floats, State]  # the direction to step against, and what to remember


def momentum(g: Floats, old: State) -> Update:
    m = old["beta"] * old["m"] + g
    return m, {"m": m}


def nesterov(g: Floats, old: State) -> Update:
    m = old["beta"] * old["m"] + g
    return g + old["beta"] * m, {"m": m}


def adagrad(g: Floats, old: State) -> Update:
    v = old["v"] + g * g
    return g / (np.sqrt(v) + old["eps"]), {"v": v}


def rmsprop(g: Floats, old: State) -> Update:
    v = old["beta"] * old["v"] + (1 - old["beta"]) * g * g
    return g / (np.sqrt(v) + old["eps"]), {"v": v}


def adam(g: Floats, old: State) -> Update:
    t, beta, beta2 = old["t"] + 1, old["beta"], old["beta2"]
    m = beta * old["m"] + (1 - beta) * g
    v = beta2 * old["v"] + (1 - beta2) * g * g
    m_hat, v_hat = m / (1 - beta**t), v / (1 - beta2**t)
    return m_hat / (np.sqrt(v_hat) + old["eps"]), {
        "t": t,
        "m": m,
        "v": v,
        "m_hat": m_hat,
        "v_hat": v_hat,
    }


class Rule(NamedTuple):
    update: Callable[[Floats, State], Update]
    rate: float  # one that solves the article's function
    constants: Mapping[str, float]


RULES = {
    "momentum": Rule(momentum, 0.05, {"beta": 0.9}),
    "nesterov": Rule(nesterov, 0.05, {"beta": 0.9}),
    "adagrad": Rule(adagrad, 0.5, {"eps": 1e-10}),
    "rmsprop": Rule(rmsprop, 0.01, {"beta": 0.99, "eps": 1e-8}),
    "adam": Rule(adam, 0.1, {"beta": 0.9, "beta2": 0.999, "eps": 1e-8}),
}
OPTIMIZERS = ("gd", *RULES, "newton")


class Plain:
    """x = x - rate·g"""

    def __init__(self, rate: float, dtype: DType) -> None:
        # A float32 factor makes the whole step float32; a Python float keeps it quick.
        self._rate: Any = rate if dtype is np.float64 else dtype(rate)
        self._state = {"rate": rate}

    def step(self, point: Point, value: float, gradient: Point) -> tuple[Point, State]:
        rate = self._rate
        return [float(x - rate * gradient[i]) for i, x in enumerate(point)], self._state


class Remembering:
    """x = x - rate·direction, where a rule makes the direction from the gradients so far."""

    def __init__(
        self, rule: Rule, rate: float, constants: Mapping[str, float], dtype: DType
    ) -> None:
        self._update, self._dtype = rule.update, dtype
        self._state: State = {
            "rate": rate,
            "t": 0,
            "m": 0.0,
            "v": 0.0,
            **rule.constants,
            **constants,
        }

    def step(self, point: Point, value: float, gradient: Point) -> tuple[Point, State]:
        old = self._state
        direction, new = self._update(np.array(gradient, self._dtype), old)
        self._state = {**old, **new, "m_before": old["m"], "v_before": old["v"]}
        return (np.array(point, self._dtype) - old["rate"] * direction).tolist(), self._state
