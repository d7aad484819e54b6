"""What the user asks of training. Each field is named as its option, and is checked here."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from gdcli.boosting import gradient_boosting
from gdcli.boosting import weights as rational
from gdcli.boosting.booster import Plan
from gdcli.boosting.calibration import Cutoff
from gdcli.boosting.dataset import Dataset
from gdcli.checks import check_count, check_number, check_share, refusal
from gdcli.errors import Notify, UsageError, warn
from gdcli.trees.candidates import Grid, parse_thresholds
from gdcli.trees.tree import MAX_DEPTH

MAX_GRID = 100_000
MAX_RATE = 1e250  # alphas must still add up to a finite score
MAX_THREADS = 1024
REGRESSION_TREE_RATE = 0.1  # at 1, a deep tree would fit the noise in a round or two


@dataclass(frozen=True)
class Boosting:
    """How to train."""

    thresholds: str | Iterable[float] | None = None
    grid: int | None = None
    rounds: int | None = None
    lr: float | None = None
    depth: int | None = None
    auto: bool = False
    cutoff: Cutoff = None
    threads: int | None = None
    show_weights: bool = False
    fractions: bool = False

    def __post_init__(self) -> None:
        check_count("--grid", self.grid, 2, MAX_GRID)
        check_count("--rounds", self.rounds, 1)
        check_number("--lr", self.lr, 1 / MAX_RATE, MAX_RATE)
        check_count("--depth", self.depth, 1, MAX_DEPTH)
        check_count("--threads", self.threads, 1, MAX_THREADS)
        if self.cutoff != "auto":
            check_share("--cutoff", self.cutoff)
        if self.thresholds is not None:
            object.__setattr__(self, "thresholds", _as_typed(self.thresholds))
            if self.grid:
                raise UsageError(
                    "--thresholds and --grid both set the thresholds. Give one of them."
                )
            self.threshold_grid()
        if self.fractions and self.lr != 1 and (self.lr or self.auto):
            raise UsageError(
                "--fractions needs --lr 1: at other rates the weights are not fractions."
            )

    def check_for(self, data: Dataset, target: str) -> None:
        """The options that suit only some targets and tables."""
        for option in ("cutoff", "fractions", "show_weights") if not data.classes else ():
            if getattr(self, option):
                raise UsageError(
                    f"--{option.replace('_', '-')} is for classes, and '{target}' is a number.",
                    "If its values are classes, give --task classification.",
                )
        if self.cutoff and len(data.classes) > 2:
            message = f"--cutoff needs two classes, and '{target}' has {len(data.classes)}."
            raise UsageError(message, "To make a class count for more, give --weight.")
        if self.fractions and len(data) > rational.MAX_ROWS:
            raise UsageError(f"--fractions is for tables of up to {rational.MAX_ROWS:,} rows.")
        if not data.classes and (self.lr or 1) >= gradient_boosting.OVERSHOOTING_RATE:
            raise UsageError(
                f"At --lr {self.lr:g} the squared error cannot fall: each step overshoots too far.",
                f"For regression, give a rate under {gradient_boosting.OVERSHOOTING_RATE}.",
            )

    def threshold_grid(self) -> Grid:
        if self.thresholds is None:
            return self.grid and int(self.grid)
        return parse_thresholds(str(self.thresholds))

    def plan(self, has_classes: bool) -> Plan:
        depth = int(self.depth or 1)
        rate = self.lr or (1 if has_classes or depth == 1 else REGRESSION_TREE_RATE)
        return Plan(self.rounds and int(self.rounds), float(rate), depth)


def _as_typed(thresholds: object) -> str:
    if isinstance(thresholds, str):
        return thresholds
    if not isinstance(thresholds, Iterable):
        raise refusal("--thresholds", "text such as '1:1:9', or a list of numbers", thresholds)
    return ",".join(map(str, thresholds))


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
    predictions: bool = False  # the unseen rows will be written out
    probabilities: bool = False  # the model will be kept. Unseen rows and a cutoff need them anyway

    def __post_init__(self) -> None:
        check_count("--explain-steps", self.explained_rounds, 0)


class Listener(NamedTuple):
    """Hears how the work is going: notices, each stage with its number of steps, and each step."""

    notify: Notify = warn
    begin: Callable[[str, int | None], None] = lambda stage, steps: None
    advance: Callable[[], None] = lambda: None
