"""`--lr`: what a rate can be."""

import math
import re
from dataclasses import dataclass
from enum import StrEnum

from gdcli.errors import UsageError, shorten


@dataclass(frozen=True)
class Constant:
    value: float

    def __post_init__(self) -> None:
        if not 0 < self.value < math.inf:
            raise UsageError(f"--lr {self.value:g} is out of range: a rate is finite and above 0.")

    def __str__(self) -> str:
        return str(self.value)


class Search(StrEnum):
    AUTO = "auto"  # whatever suits the optimizer


Rate = Constant | Search


def read_rates(text: str) -> list[Rate]:
    """One rate, or several between commas."""
    if re.search(r"(?:^|,)[0-9]+,[0-9]+(?:e-?[0-9]+)?(?:$|,)", text):
        raise UsageError(
            f"--lr {shorten(text)} looks like a decimal comma.",
            "Write a rate with a point, as in 0.15, and several as in 0.1,0.5 or 1.0,2.0.",
        )
    return [_read_rate(part.strip()) for part in text.split(",")]


def _read_rate(text: str) -> Rate:
    if text.lower() in tuple(Search):
        return Search(text.lower())
    try:
        return Constant(float(text))
    except ValueError:
        raise UsageError(f"--lr: '{shorten(text)}' is not a number.") from None
