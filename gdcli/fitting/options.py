"""What the user asks of a fit, beyond how to descend."""

from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

from gdcli.data.options import TableSource
from gdcli.errors import UsageError
from gdcli.fitting.losses import LOSSES
from gdcli.options import (
    FITTING,
    Choice,
    Flag,
    InputTable,
    Options,
    OutputFile,
    Text,
    Texts,
    option,
    refusal,
)


class _Expression(Text):
    metavar = "EXPR"

    def check(self, flag: str, value: Any) -> str:
        if not isinstance(value, str | Real) or not str(value).strip():
            raise refusal(flag, "a number, or a formula as text", value)
        return str(value)


@dataclass(frozen=True)
class FitOptions(Options):
    data: TableSource | None = option(
        None,
        InputTable(),
        FITTING,
        "A table. Names that match its columns are data; the others are fitted.",
    )
    loss: str | None = option(
        None,
        Choice(LOSSES),
        FITTING,
        "An equation's loss; log is for a left side of 0 or 1.  [default: squared]",
    )
    sigma: str | None = option(
        None, _Expression(), FITTING, "Each row's known error: a column, a number or a formula."
    )
    weight: str | None = option(
        None, _Expression(), FITTING, "Each row's relative weight, such as 1/y^2."
    )
    penalty: str | None = option(
        None, _Expression(), FITTING, "Added to the mean loss, such as 0.1*(a^2 + b^2)."
    )
    by: str | None = option(None, Text(), FITTING, "One fit for each of its values.", "COLUMN")
    shared: tuple[str, ...] = option(
        (), Texts(), FITTING, "Parameters that all groups have in common.", "NAMES"
    )
    standardize: bool = option(
        False, Flag(), FITTING, "Scale each column on the right to (x - mean) / sd."
    )
    save: Path | None = option(
        None, OutputFile(), FITTING, "Write the fitted equation, for predict and show."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.data is None:
            self.refuse("penalty", "by", "standardize", because="needs --data.")
            self.refuse_without_an_equation()
        if self.shared and not self.by:
            raise UsageError("--shared needs --by, which names the groups.")
        if self.weight:
            self.refuse("sigma", because="and --weight both weigh the rows. Give one of them.")
        if self.loss == "log":
            self.refuse("sigma", because="is the error of a measurement, not of a 0 or a 1.")

    def refuse_without_an_equation(self) -> None:
        reason = 'needs an equation and --data, as in "y = m*x + b" --data FILE.'
        self.refuse("loss", "sigma", "weight", "shared", "standardize", because=reason)

    def refuse(self, *names: str, because: str) -> None:
        for name in names:
            if getattr(self, name):
                raise UsageError(f"--{name} {because}")
