"""`--lr`: what a rate can be."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import pairwise

import numpy as np

from gdcli.descent.gradient_descent import NoStepError
from gdcli.descent.start import split_list
from gdcli.errors import UsageError, shorten
from gdcli.expression.parser import parse
from gdcli.expression.program import evaluate, scalar_program
from gdcli.expression.tree import Node, first_reduction, names_in

EPOCH_NAME = "t"
_ROUNDING = 1e-12  # a fall to this share of the last rate is a 0 that rounding has missed


@dataclass(frozen=True)
class Constant:
    value: float
    text: str = field(default="", compare=False)  # as it was typed, unless as a plain number

    def __post_init__(self) -> None:
        if not 0 < self.value < math.inf:
            raise UsageError(f"--lr {shorten(str(self))} is out of range.", _ABOVE_ZERO)

    def __str__(self) -> str:
        return self.text or str(self.value)


@dataclass(frozen=True)
class Schedule:
    """A formula of the epoch's number, which starts at 1."""

    tree: Node
    text: str = field(compare=False)

    def __post_init__(self) -> None:
        try:
            self.rates()(1)
        except NoStepError as error:
            raise UsageError(str(error), f"t counts the epochs from 1. {_ABOVE_ZERO}") from None

    def __str__(self) -> str:
        return self.text

    def rates(self) -> Callable[[int], float]:
        """For one run, which asks for them in order."""
        program, last = scalar_program([self.tree], [EPOCH_NAME]), 0.0

        def rate_at(number: int) -> float:
            nonlocal last
            try:
                rate: float = program(float(number))[0]
            except (ArithmeticError, ValueError):  # NumPy goes on, to NaN or past an overflow
                rate = float(evaluate(self.tree, {EPOCH_NAME: np.float64(number)}))
            if not _ROUNDING * last < rate < math.inf:
                fault = _fault(0 if abs(rate) <= _ROUNDING * last else rate)
                raise NoStepError(f"The schedule {shorten(self.text)} {fault} at t = {number}.")
            last = rate
            return rate

        return rate_at


class Search(StrEnum):
    AUTO = "auto"  # whatever suits the optimizer
    EXACT = "exact"
    BACKTRACK = "backtrack"


Rate = Constant | Schedule | Search

_ABOVE_ZERO = "A rate is a finite number above 0."


def read_rates(text: str) -> list[Rate]:
    """One rate, or several between commas."""
    parts = split_list(text)
    for whole, decimals in pairwise(parts):
        if re.fullmatch(r"[0-9]+,[0-9]+(?:e-?[0-9]+|[*/].*)?", f"{whole},{decimals}"):
            raise UsageError(
                f"--lr {shorten(text)} looks like a decimal comma.",
                "Write a rate with a point, as in 0.15, and several as in 0.1,0.5 or 1.0,2.0.",
            )
    return [_read_rate(part.strip()) for part in parts]


def _read_rate(text: str) -> Rate:
    if text.lower() in tuple(Search):
        return Search(text.lower())
    with suppress(ValueError):
        return Constant(float(text))
    tree = parse(text) if text else None
    if not tree or first_reduction(tree) or {*names_in(tree)} - {EPOCH_NAME}:
        raise UsageError(
            f"--lr: '{shorten(text)}' is not a rate.",
            "Give a number such as 0.1 or 1/4, a formula of the epoch t such as 0.3/t, "
            f"or one of {', '.join(Search)}.",
        )
    return Schedule(tree, text) if names_in(tree) else Constant(float(evaluate(tree)), text)


def _fault(rate: float) -> str:
    if not math.isfinite(rate):
        return "has no finite value"
    return f"is negative, {rate:.4g}," if rate else "reaches 0"
