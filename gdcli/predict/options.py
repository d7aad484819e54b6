"""What `predict` is asked for, beyond the prediction."""

from collections.abc import Sequence
from dataclasses import dataclass

from gdcli.checks import check_count, check_share
from gdcli.errors import UsageError

MAX_REASONS = 100


@dataclass(frozen=True)
class PredictOptions:
    why: bool = False
    reasons: int | None = None
    probabilities: bool = False
    cutoff: float | None = None
    interval: float | None = None
    top: int | None = None
    columns: str | Sequence[str] = ()

    def __post_init__(self) -> None:
        check_count("--reasons", self.reasons, 1, MAX_REASONS)
        check_count("--top", self.top, 1)
        check_share("--cutoff", self.cutoff)
        check_share("--interval", self.interval)

    def refuse(self, *names: str, because: str) -> None:
        """For the options that mean nothing for the model at hand."""
        for name in names:
            if getattr(self, name):
                raise UsageError(f"--{name} {because}.")
