"""What the user asks of a fit, beyond how to descend."""

from dataclasses import dataclass
from pathlib import Path

from gdcli.data.options import TableSource
from gdcli.fitting.losses import LOSSES
from gdcli.options import FITTING, Choice, Flag, InputTable, Options, OutputFile, option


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
    standardize: bool = option(
        False, Flag(), FITTING, "Scale each column on the right to (x - mean) / sd."
    )
    save: Path | None = option(
        None, OutputFile(), FITTING, "Write the fitted equation, for predict and show."
    )
