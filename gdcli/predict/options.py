"""What is asked of a saved model: more than its predictions, or a query in their place."""

from dataclasses import dataclass

from gdcli.errors import UsageError
from gdcli.options import (
    OUTPUT,
    PREDICTIONS,
    SHARE,
    Choice,
    Count,
    Flag,
    Kind,
    Options,
    Text,
    Texts,
    option,
)

MAX_REASONS = 100


@dataclass(frozen=True)
class PredictOptions(Options):
    top: int | None = option(
        None, Count(1), PREDICTIONS, "Only the N rows of highest score or value, highest first."
    )
    reasons: int | None = option(
        None,
        Count(1, MAX_REASONS),
        PREDICTIONS,
        "Add the N columns that push most towards each prediction, or to the --top.",
    )
    why: bool = option(False, Flag(), PREDICTIONS, "Add each column's points, and their sum.")
    probabilities: bool = option(False, Flag(), PREDICTIONS, "Add the probability of every class.")
    cutoff: float | None = option(
        None, SHARE, PREDICTIONS, "Predict the positive class from this probability up.", "P"
    )
    interval: float | None = option(
        None,
        SHARE,
        PREDICTIONS,
        "For a number: add the range of a new observation, such as 0.95.",
        "LEVEL",
    )
    solve: str | None = option(
        None,
        Text(),
        PREDICTIONS,
        "For a fitted equation: read the curve backwards, to this column's value.",
        "COLUMN",
    )
    columns: tuple[str, ...] = option(
        (),
        Texts(),
        PREDICTIONS,
        "Choose and rename the output's columns: id,Survived=prediction.",
        "NAMES",
    )

    def refuse(self, *names: str, because: str) -> None:
        """For the options that mean nothing for the model at hand."""
        for name in names:
            if getattr(self, name):
                raise UsageError(f"--{name} {because}.")


@dataclass(frozen=True)
class SqlOptions(Options):
    table: str = option("data", Kind(), OUTPUT, "What the SQL reads, as in sales.leads.", "NAME")
    dialect: str | None = option(
        None,
        Choice(("sqlite", "duckdb", "postgres")),
        OUTPUT,
        "The SQL's database.  [default: any of them]",
    )
