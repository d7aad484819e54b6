"""`--lr backtrack`: from 1 each epoch, shrink the rate until the value falls enough.

Armijo (1966), "Minimization of functions having Lipschitz continuous first partial derivatives".
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gdcli.descent.gradient_descent import NoStepError
from gdcli.descent.rates.line import Line

_MOST_TRIALS = 10_000
_KEPT_TRIALS = 40


class Attempt(NamedTuple):
    rate: float
    value: float  # there
    bound: float  # that it must not pass


class Attempts(NamedTuple):
    kept: Sequence[Attempt]  # the first ones, and the last, which passed
    tried: int


@dataclass(frozen=True)
class Backtracking:
    armijo: float
    shrink: float

    def __call__(self, line: Line) -> tuple[float, Attempts]:
        line.require_downhill()
        rate, fall = self.shrink**0, line.fall  # 1, as the same kind of number
        kept: list[Attempt] = []
        for tried in range(1, _MOST_TRIALS + 1):
            value = line.objective.value(line.at(rate))
            bound = line.value - self.armijo * rate * fall
            kept[_KEPT_TRIALS:] = [Attempt(rate, value, bound)]
            if value <= bound:
                return rate, Attempts(kept, tried)
            rate *= self.shrink
        raise NoStepError(
            f"None of the {_MOST_TRIALS:,} rates that backtracking tried meets Armijo's condition."
        )
