"""`gdcli.boost`."""

from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from gdcli.api.boost_files import SavedFiles
from gdcli.api.presentation import check_presentation, steps_to_explain
from gdcli.boosting.evaluation.calibration import Cutoff
from gdcli.boosting.model.ensemble import Task
from gdcli.boosting.options import Boosting, Extras, Listener, Testing
from gdcli.boosting.preparation.datasets import prepare_test, prepare_training
from gdcli.boosting.preparation.roles import Roles
from gdcli.boosting.training import Training
from gdcli.checks import as_texts, split_keywords
from gdcli.data.opening import open_table
from gdcli.data.options import ReadOptions, TableSource
from gdcli.data.sources.table_file import TableFile
from gdcli.data.trained.matching import open_like
from gdcli.errors import UsageError
from gdcli.views.formats import DEFAULT_PRECISION

if TYPE_CHECKING:
    from gdcli.api.boost_result import Trained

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
    from gdcli.api.boost_result import Trained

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
