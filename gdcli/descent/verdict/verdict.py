"""How a run can end."""

from enum import StrEnum
from typing import NamedTuple


class Verdict(StrEnum):
    """The values are the words that JSON reports."""

    MINIMUM = "minimum"
    MAXIMUM = "maximum"
    SADDLE = "saddle"
    STALLED = "stalled"
    LIMIT = "limit"
    CYCLE = "cycle"
    DIVERGED = "diverged"
    UNBOUNDED = "unbounded"
    UNDEFINED = "undefined"

    @property
    def mirrored(self) -> "Verdict":
        """The verdict on -f: a minimum and a maximum change places."""
        pairs = {Verdict.MINIMUM: Verdict.MAXIMUM, Verdict.MAXIMUM: Verdict.MINIMUM}
        return pairs.get(self, self)


class Landmark(NamedTuple):
    """A minimum, a maximum or a saddle."""

    kind: Verdict
    point: tuple[float, ...]
    value: float
    is_curved: bool  # the second derivatives were enough to tell its kind
