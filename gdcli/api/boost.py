"""`gdcli.boost`."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal, NamedTuple

from gdcli.api.model import Model
from gdcli.api.presentation import check_presentation, steps_to_explain
from gdcli.boosting.calibration import Cutoff
from gdcli.boosting.model import Task
from gdcli.boosting.options import Boosting, Extras, Listener, Testing
from gdcli.boosting.preparation import Roles, prepare_test, prepare_training
from gdcli.boosting.result import TrainingResult
from gdcli.boosting.training import Training
from gdcli.checks import as_texts, split_keywords
from gdcli.data.matching import open_like
from gdcli.data.opening import open_table
from gdcli.data.options import ReadOptions, TableSource
from gdcli.data.table_file import TableFile
from gdcli.errors import DataError, UsageError
from gdcli.saving import check_outputs, write_file
from gdcli.views.boost.records import TrainingRecords
from gdcli.views.boost.report import conclusion, result_line, training_blocks
from gdcli.views.formats import DEFAULT_PRECISION, Format, Style
from gdcli.views.output import report_lines
from gdcli.views.records import as_dict

# The files that training writes when it is asked to.


_NOT_CSV = (".xlsx", ".xls", ".ods", ".parquet", ".arff", ".gz")  # kinds that gdcli only reads


class SavedFiles(NamedTuple):
    model: Path | None = None
    predictions: Path | None = None
    plot: Path | None = None  # only checked here

    def check(self, source: TableSource, testing: Testing) -> None:
        """Before the work, so that a bad name costs no time and no input is overwritten."""
        if self.predictions and testing.test is None and not (testing.holdout or testing.cv):
            raise UsageError(
                "--save-predictions writes the unseen rows, so it needs --test, --holdout or --cv.",
                "To predict any table, give --save and then use gdcli predict.",
            )
        if self.predictions and self.predictions.suffix.lower() in _NOT_CSV:
            raise UsageError(
                f"--save-predictions writes CSV, so {self.predictions} would not open.",
                f"Name it {self.predictions.with_suffix('.csv')}.",
            )
        tables = (source, testing.test)
        check_outputs(
            dict(zip(("--save", "--save-predictions", "--save-plot"), self, strict=True)),
            [os.fspath(table) for table in tables if isinstance(table, str | os.PathLike)],
        )

    def write(self, result: TrainingResult, unseen_file: TableFile | None) -> None:
        """With no model there is nothing to write."""
        if self.model and result.rounds:
            from gdcli.api.model import Model

            Model(result.ensemble).save(self.model)
        if self.predictions and unseen_file and result.rounds:
            from gdcli.views.boost.predictions import prediction_lines

            lines = prediction_lines(result, unseen_file)
            write_file(self.predictions, (f"{line}\n".encode() for line in lines))


ColumnName = str | int  # a number is a position from 1


def boost(
    table: TableSource,
    *,
    target: ColumnName | None = None,
    positive: object = None,
    features: ColumnName | Iterable[ColumnName] = (),
    drop: ColumnName | Iterable[ColumnName] = (),
    weight: ColumnName | None = None,
    task: Literal["classification", "regression"] | Task | None = None,
    thresholds: str | Iterable[float] | None = None,
    grid: int | None = None,
    rounds: int | None = None,
    lr: float | None = None,
    depth: int | None = None,
    auto: bool = False,
    cutoff: Cutoff = None,
    test: TableSource | None = None,
    holdout: float | None = None,
    cv: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    show_weights: bool = False,
    fractions: bool = False,
    save: str | PathLike[str] | None = None,
    save_predictions: str | PathLike[str] | None = None,
    explain: bool = False,
    explain_steps: int | None = None,
    precision: int = DEFAULT_PRECISION,
    **reading: Any,
) -> "Trained":
    """Train AdaBoost on a table, or gradient boosting if its target is a number.

    A table is a path, a mapping of columns, or anything that exports an Arrow stream, such as a
    pandas or Polars DataFrame. Keywords are the options of `gdcli boost`, those that say how to
    read the table included. Finding no model is no error: see `has_answer`.

    >>> round(boost("samples/data.csv", thresholds="1:1:9").rounds[0].alpha, 4)
    0.4904
    """

    check_presentation(explain_steps, precision)
    files = SavedFiles(*(None if path is None else Path(path) for path in (save, save_predictions)))
    testing = Testing(test, holdout, cv, seed)
    files.check(table, testing)
    training, unseen_file = start_training(
        table,
        split_keywords(reading, ReadOptions)[0],
        Roles(
            _text(target), _text(positive), as_texts(features), as_texts(drop), _text(weight), task
        ),
        Boosting(
            thresholds, grid, rounds, lr, depth, auto, cutoff, threads, show_weights, fractions
        ),
        testing,
        Extras(
            steps_to_explain(explain, explain_steps),
            pictures=True,
            probabilities=True,
            predictions=bool(files.predictions),
        ),
        Listener(),
    )
    trained = Trained(**vars(training.finish()), precision=precision)
    files.write(trained, unseen_file)
    return trained


def start_training(
    source: TableSource,
    reading: ReadOptions,
    roles: Roles,
    boosting: Boosting,
    testing: Testing,
    extras: Extras,
    listener: Listener,
) -> tuple[Training, TableFile | None]:
    """Read the tables. The rounds run when they are asked for.

    The table of the unseen rows stays open if their predictions are to be written beside them.
    """
    notify = listener.notify
    if isinstance(source, str) and isinstance(testing.test, str) and source == testing.test == "-":
        raise UsageError("FILE and --test cannot both come from standard input.")
    reading = replace(reading, threads=boosting.threads)
    file = unseen_file = open_table(source, reading, notify)
    prepared = prepare_training(file, roles, notify)
    test = None
    if testing.test is not None:
        unseen_file = open_like(prepared.schema, testing.test, reading, notify)
        test = prepare_test(unseen_file, prepared, notify)
    name, kept = file.name, unseen_file if extras.predictions else None
    del file, unseen_file  # a table from a pipe is held in memory
    return Training(name, prepared, test, boosting, testing, extras, listener), kept


def _text(given: object) -> str | None:
    return None if given is None else str(given)


# What `gdcli.boost` returns.


@dataclass(frozen=True, eq=False, repr=False)
class Trained(TrainingResult):
    """A finished training: its `rounds`, its `model`, and how that does on `unseen` rows."""

    precision: int = DEFAULT_PRECISION

    @property
    def has_answer(self) -> bool:
        """Whether there is a model, so that the command would exit with 0."""
        return bool(self.rounds)

    @property
    def message(self) -> str:
        return conclusion(self).message

    @property
    def model(self) -> Model:
        if not self.has_answer:
            raise DataError(self.message)
        return Model(self.ensemble)

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        return as_dict(TrainingRecords(self))

    def __str__(self) -> str:
        """The report, as the command prints it."""
        blocks = training_blocks(self, self.precision)
        return "\n".join(report_lines(blocks, Style(Format.TABLE, self.precision)))

    def __repr__(self) -> str:
        return result_line(self, self.precision)

    def _repr_html_(self) -> str:
        from gdcli.views.charts.boost import training_animation
        from gdcli.views.notebook import notebook_page

        animation = training_animation(self) if self.has_answer else None
        return notebook_page(training_blocks(self, self.precision), animation, self.precision)
