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
    INFEASIBLE = "infeasible"
    TOO_FEW_ROWS = "too_few_rows"  # of a group, which is then not run

    @property
    def mirrored(self) -> "Verdict":
        """The verdict on -f: a minimum and a maximum change places."""
        pairs = {Verdict.MINIMUM: Verdict.MAXIMUM, Verdict.MAXIMUM: Verdict.MINIMUM}
        return pairs.get(self, self)


class Landmark(NamedTuple):
    """A minimum, a maximum or a saddle. A careful descent may also end unbounded, or stalled."""

    kind: Verdict
    point: tuple[float, ...]
    value: float
    is_curved: bool = False  # the second derivatives were enough to tell its kind

    @property
    def mirrored(self) -> "Landmark":
        return self._replace(kind=self.kind.mirrored, value=0 - self.value)
