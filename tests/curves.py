"""Everyday curves on awkward scales, for the tests and the benchmark of the search for a start."""

from typing import NamedTuple

import numpy as np

from gdcli.expression.parser import parse
from gdcli.expression.program import evaluate


class Curve(NamedTuple):
    right: str
    span: tuple[float, float]
    truth: dict[str, float]


CURVES = {
    "decay": Curve("a*exp(-k*x) + c", (0, 4000), {"a": -70, "k": 1e-3, "c": 95}),
    "far peak": Curve(
        "a*exp(-(x-m)^2/(2*s^2)) + c", (650, 660), {"a": 3e15, "m": 656, "s": 0.6, "c": 1e15}
    ),
    "two peaks": Curve(
        "a*exp(-((x-m)/s)^2) + b/(1+((x-n)/w)^2)",
        (-0.02, 0.03),
        {"a": 4, "m": -0.005, "s": 0.004, "b": 9, "n": 0.015, "w": 0.003},
    ),
    "years": Curve("K/(1+exp(p-r*x))", (1850, 2020), {"K": 400, "p": 97, "r": 0.05}),
    "wave": Curve("a*sin(w*x+p) + c", (0, 300), {"a": 2, "w": 0.31, "p": -2, "c": -7}),
    "ringing": Curve(
        "a*exp(-x/tau)*cos(2*pi*x/T+p)", (0, 2e-3), {"a": 5, "tau": 8e-4, "T": 3e-4, "p": 1}
    ),
    "tiny constant": Curve("a*exp(-E/(1.38e-23*x))", (280, 360), {"a": 1e7, "E": 7e-20}),
    "base near 1": Curve("a*b^x", (0, 3000), {"a": 250, "b": 1.001}),
    "no linear part": Curve("1/(a+b*x)", (0, 50), {"a": 2e-6, "b": 3e-7}),
    "hinge": Curve("a + b*max(x-k, 0)", (100, 900), {"a": 3, "b": -0.02, "k": 610}),
    "hill": Curve("v*x^h/(k^h+x^h)", (1e-9, 1e-7), {"v": 100, "k": 3e-8, "h": 2.5}),
    "rational": Curve("(a+b*x)/(1+c*x+d*x^2)", (0, 800), {"a": 1, "b": 0.1, "c": 2e-3, "d": 3e-5}),
}


def noisy_table(curve, rows, noise=0.01):
    x = np.linspace(*curve.span, rows)
    y = evaluate(parse(curve.right), {"x": x, **curve.truth})
    return {"x": x, "y": y + np.random.default_rng(0).normal(0, noise * y.std(), rows)}
