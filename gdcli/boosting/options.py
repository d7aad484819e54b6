"""What the user asks of training."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gdcli.boosting.dataset import Dataset
from gdcli.boosting.gradient_boosting import OVERSHOOTING_RATE
from gdcli.boosting.losses import ADABOOST, LOSSES, GradientLoss, Task, usual_loss
from gdcli.boosting.run import DEFAULT_ROUNDS, Plan
from gdcli.boosting.weights import MAX_ROWS as MAX_FRACTION_ROWS
from gdcli.data.options import TableSource
from gdcli.errors import UsageError
from gdcli.options import (
    COLUMNS,
    OUTPUT,
    PREDICTIONS,
    SHARE,
    TESTING,
    TRAINING,
    Choice,
    Count,
    Flag,
    InputTable,
    Kind,
    Number,
    Options,
    OutputFile,
    Text,
    Texts,
    option,
    refusal,
    seed_option,
)
from gdcli.trees.candidates import Grid, parse_thresholds
from gdcli.trees.tree import MAX_DEPTH

MAX_GRID = 100_000
MAX_RATE = 1e250  # alphas must still add up to a finite score
_AIM = Number(most=1, above=0)
_NOT_CSV = (".xlsx", ".xls", ".ods", ".parquet", ".arff", ".gz")  # kinds that gdcli only reads

Cutoff = float | str | None  # a probability, or an aim: auto, recall=0.8 or precision=0.5


class _Thresholds(Kind):
    def check(self, flag: str, value: Any) -> str:
        if not isinstance(value, Iterable):
            raise refusal(flag, "text such as '1:1:9', or a list of numbers", value)
        text = value if isinstance(value, str) else ",".join(map(str, value))
        parse_thresholds(text)
        return text


class _Cutoff(Kind):
    def read(self, text: str) -> Any:
        return SHARE.read(text)

    def check(self, flag: str, value: Any) -> Cutoff:
        if not isinstance(value, str):
            return SHARE.check(flag, value)
        measure, equals, figure = (part.strip() for part in value.lower().partition("="))
        if measure in ("recall", "precision"):
            return f"{measure}={_AIM.check(f'{flag} {measure}=', _AIM.read(figure))}"
        if measure != "auto" or equals:
            raise refusal(flag, "a probability such as 0.3, auto, recall=P or precision=P", value)
        return measure


@dataclass(frozen=True)
class BoostOptions(Options):
    """A column is a name, or a position from 1."""

    target: str | None = option(
        None,
        Text(),
        COLUMNS,
        "A name, or a position from 1.  [default: class, label, target or the last]",
        "COLUMN",
    )
    positive: str | None = option(
        None,
        Text(),
        COLUMNS,
        "The class that counts as +1.  [default: the last in sorted order]",
        "CLASS",
    )
    features: tuple[str, ...] = option(
        (), Texts(), COLUMNS, "Use only these, comma-separated.", "COLUMNS"
    )
    drop: tuple[str, ...] = option((), Texts(), COLUMNS, "Leave these out.", "COLUMNS")
    weight: str | None = option(None, Text(), COLUMNS, "Starting row weights.", "COLUMN")
    task: Task | None = option(
        None,
        Choice(Task),
        COLUMNS,
        "classification or regression.  [default: as the target's values suggest]",
        "TASK",
    )

    thresholds: str | None = option(
        None,
        _Thresholds(),
        TRAINING,
        "START:STEP:STOP, START:STOP or 2,4,6.  [default: auto, every midpoint]",
        "RANGE",
    )
    rounds: int | None = option(
        None,
        Count(1),
        TRAINING,
        f"Run N rounds.  [default: until the training error is 0, or {DEFAULT_ROUNDS}]",
    )
    auto: bool = option(
        False, Flag(), TRAINING, "Train the model that predicts best, by cross-validation."
    )
    depth: int | None = option(
        None, Count(1, MAX_DEPTH), TRAINING, "Boost trees of up to N levels.  [default: 1, stumps]"
    )
    lr: float | None = option(
        None,
        Number(1 / MAX_RATE, MAX_RATE),
        TRAINING,
        "Multiplies each round's step.  [default: 1 for AdaBoost, 0.1 for other trees]",
    )
    grid: int | None = option(
        None, Count(2, MAX_GRID), TRAINING, "N even thresholds over each column's range."
    )
    loss: str | None = option(
        None,
        Choice(name for name, loss in LOSSES.items() if loss != ADABOOST),
        TRAINING,
        "Gradient boosting on squared, log or poisson.  [default: AdaBoost for classes]",
        "LOSS",
    )
    l2: float = option(0, Number(0), TRAINING, "Gradient boosting's penalty on a leaf, λ.")
    start: float | None = option(
        None,
        Number(),
        TRAINING,
        "Its first prediction.  [default: the mean, or the share of the positive class]",
    )

    test: TableSource | None = option(
        None, InputTable(), TESTING, "Measure the error on this table."
    )
    holdout: float | None = option(
        None, SHARE, TESTING, "Measure it on a share of the rows.", "SHARE"
    )
    cv: int | None = option(None, Count(2), TESTING, "Measure it by cross-validation in N folds.")
    group: str | None = option(
        None, Text(), TESTING, "Hold out whole groups, such as patients.", "COLUMN"
    )
    time: str | None = option(None, Text(), TESTING, "Hold out the later rows.", "COLUMN")
    shuffle: bool = option(
        False, Flag(), TESTING, "Hold out rows at random, even if they have groups or dates."
    )
    save_predictions: Path | None = option(
        None, OutputFile(), TESTING, "Write the unseen rows and their predictions, as CSV."
    )
    cutoff: Cutoff = option(
        None,
        _Cutoff(),
        PREDICTIONS,
        "Positive from this probability up. Or aim: auto, recall=0.8, precision=0.5.",
        "P|AIM",
    )

    save: Path | None = option(None, OutputFile(), OUTPUT, "Write the model, as JSON.")
    show_weights: bool = option(False, Flag(), OUTPUT, "Add the row weights after each round.")
    fractions: bool = option(False, Flag(), OUTPUT, "Show errors and weights as exact fractions.")
    seed: int = seed_option()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.loss:
            implied = LOSSES[self.loss].task
            if self.task not in (None, implied):
                raise UsageError(f"--loss {self.loss} is for {implied}, not {self.task}.")
            object.__setattr__(self, "task", implied)
        if self.task is Task.REGRESSION and self.positive is not None:
            raise UsageError("--positive names a class, and regression has none.")
        if self.thresholds is not None and self.grid:
            raise UsageError("--thresholds and --grid both set the thresholds. Give one of them.")
        if self.auto and (flag := self._given("fractions", "show_weights", "start")):
            raise UsageError(f"{flag} is for a run that is checked by hand.", "Leave out --auto.")
        if self.fractions and self.lr not in (None, 1):
            raise UsageError(
                "--fractions needs --lr 1: at other rates the weights are not fractions."
            )
        if sum(way is not None for way in (self.test, self.holdout, self.cv)) > 1:
            raise UsageError(
                "--test, --holdout and --cv each set the unseen rows. Give one of them."
            )
        if self.shuffle and (flag := self._given("group", "time")):
            raise UsageError(f"--shuffle and {flag} each say how rows are held out. Give one.")
        if self.save_predictions:
            self._check_predictions_file(self.save_predictions)

    @property
    def has_unseen_rows(self) -> bool:
        return self.test is not None or bool(self.holdout or self.cv)

    @property
    def asks_for_folds(self) -> bool:
        return self.has_unseen_rows or self.auto or bool(self.cutoff)

    @property
    def threshold_grid(self) -> Grid:
        return self.grid if self.thresholds is None else parse_thresholds(self.thresholds)

    def plan(self, classes: tuple[str, ...]) -> Plan:
        loss, depth = LOSSES[self.loss] if self.loss else usual_loss(classes), self.depth or 1
        rate = float(self.lr or loss.rates[depth > 1])
        return Plan(self.rounds, rate, depth, None, loss, self.l2, self.start)

    def check_for(self, data: Dataset, target: str) -> None:
        """The options that suit only some targets and tables."""
        loss = self.plan(data.classes).loss
        loss.check(data, target)
        if self.cv and self.cv > data.size:
            message = f"--cv {self.cv} needs at least that many rows, and there are {data.size:,}."
            raise UsageError(message)
        if not loss.has_classes and (flag := self._given("cutoff", "fractions", "show_weights")):
            raise UsageError(
                f"{flag} is for classes, and '{target}' is a number.",
                "If its values are classes, give --task classification.",
            )
        if self.cutoff and len(data.classes) > 2:
            message = f"--cutoff needs two classes, and '{target}' has {len(data.classes)}."
            raise UsageError(message, "To make a class count for more, give --weight.")
        if isinstance(loss, GradientLoss):
            self._check_gradient_boosting(loss, data)
        elif not self.auto and (flag := self._given("l2", "start")):
            raise UsageError(f"{flag} has no meaning in AdaBoost.", "Add --loss log.")
        elif self.fractions and len(data) > MAX_FRACTION_ROWS:
            raise UsageError(f"--fractions is for tables of up to {MAX_FRACTION_ROWS:,} rows.")

    def _check_gradient_boosting(self, loss: GradientLoss, data: Dataset) -> None:
        if flag := self._given("fractions", "show_weights"):
            raise UsageError(f"{flag} is for AdaBoost's weights.", "Leave out --loss.")
        if (self.lr or 1) >= OVERSHOOTING_RATE:
            raise UsageError(
                f"At --lr {self.lr:g} the loss cannot fall: each step overshoots too far.",
                f"For gradient boosting, give a rate under {OVERSHOOTING_RATE}.",
            )
        if self.start is not None:
            loss.check_start(self.start, data)

    def _check_predictions_file(self, path: Path) -> None:
        if not self.has_unseen_rows:
            raise UsageError(
                "--save-predictions writes the unseen rows, so it needs --test, --holdout or --cv.",
                "To predict any table, give --save and then use gdcli predict.",
            )
        if path.suffix.lower() in _NOT_CSV:
            raise UsageError(
                f"--save-predictions writes CSV, so {path} would not open.",
                f"Name it {path.with_suffix('.csv')}.",
            )

    def _given(self, *names: str) -> str | None:
        """The flag of the first of these that is not at its default."""
        declared = self.declarations()
        given = (name for name in names if getattr(self, name) != declared[name].default)
        return next((declared[name].flags[0] for name in given), None)
