"""What the user asks of training. Each field is named as its option, and is checked here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from gdcli.boosting.booster import Plan
from gdcli.boosting.learners.thresholds import Grid, parse_thresholds
from gdcli.checks import check_count, check_number, check_share
from gdcli.errors import Notify, UsageError, warn

MAX_GRID = 100_000
MAX_RATE = 1e250  # alphas must still add up to a finite score
MAX_THREADS = 1024


@dataclass(frozen=True)
class Boosting:
    """How to train."""

    thresholds: str | None = None
    grid: int | None = None
    rounds: int | None = None
    lr: float = 1.0
    threads: int | None = None
    show_weights: bool = False
    fractions: bool = False

    def __post_init__(self) -> None:
        check_count("--grid", self.grid, 2, MAX_GRID)
        check_count("--rounds", self.rounds, 1)
        check_number("--lr", self.lr, 1 / MAX_RATE, MAX_RATE)
        check_count("--threads", self.threads, 1, MAX_THREADS)
        if self.thresholds is not None and self.grid:
            raise UsageError("--thresholds and --grid both set the thresholds. Give one of them.")
        if self.fractions and self.lr != 1:
            raise UsageError(
                "--fractions needs --lr 1: at other rates the weights are not fractions."
            )

    def threshold_grid(self) -> Grid:
        if self.thresholds is None:
            return self.grid and int(self.grid)
        return parse_thresholds(self.thresholds)

    def plan(self) -> Plan:
        return Plan(self.rounds and int(self.rounds), float(self.lr))


@dataclass(frozen=True)
class Testing:
    """Which rows to measure the model on."""

    test: Any = None
    holdout: float | None = None
    cv: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_share("--holdout", self.holdout)
        check_count("--cv", self.cv, 2)
        check_count("--seed", self.seed, 0)
        if sum(way is not None for way in (self.test, self.holdout, self.cv)) > 1:
            raise UsageError(
                "--test, --holdout and --cv each set the unseen rows. Give one of them."
            )


@dataclass(frozen=True)
class Extras:
    """Work that is done only if someone will look at it. None of it changes a round."""

    explained_rounds: int = 0
    pictures: bool = False

    def __post_init__(self) -> None:
        check_count("--explain-steps", self.explained_rounds, 0)


class Listener(NamedTuple):
    """Hears how the work is going: notices, each stage with its number of steps, and each step."""

    notify: Notify = warn
    begin: Callable[[str, int | None], None] = lambda stage, steps: None
    advance: Callable[[], None] = lambda: None
