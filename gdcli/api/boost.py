"""`gdcli.boost`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from gdcli.boosting.evaluation.calibration import Cutoff
from gdcli.boosting.options import Boosting, Extras, Listener, Testing
from gdcli.boosting.prepare import Roles, prepare_test, prepare_training
from gdcli.boosting.training import Training
from gdcli.checks import check_count, split_keywords
from gdcli.data.opening import open_table
from gdcli.data.options import ReadOptions
from gdcli.data.trained.matching import open_like
from gdcli.errors import UsageError

if TYPE_CHECKING:
    from gdcli.api.boost_result import Trained


def boost(
    table: str,
    *,
    target: str | None = None,
    positive: str | None = None,
    features: Sequence[str] = (),
    drop: Sequence[str] = (),
    weight: str | None = None,
    thresholds: str | Iterable[float] | None = None,
    grid: int | None = None,
    rounds: int | None = None,
    lr: float | None = None,
    depth: int | None = None,
    auto: bool = False,
    cutoff: Cutoff = None,
    test: str | None = None,
    holdout: float | None = None,
    cv: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    show_weights: bool = False,
    fractions: bool = False,
    explain: bool = False,
    explain_steps: int | None = None,
    precision: int = 4,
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

    check_count("--explain-steps", explain_steps, 1)
    check_count("--precision", precision, 0, 17)
    training = start_training(
        table,
        split_keywords(reading, ReadOptions)[0],
        Roles(target, positive, features, drop, weight),
        Boosting(
            thresholds, grid, rounds, lr, depth, auto, cutoff, threads, show_weights, fractions
        ),
        Testing(test, holdout, cv, seed),
        Extras(explain_steps or 3 * explain, pictures=True, probabilities=True),
        Listener(),
    )
    return Trained(**vars(training.finish()), precision=precision)


def start_training(
    source: str,
    reading: ReadOptions,
    roles: Roles,
    boosting: Boosting,
    testing: Testing,
    extras: Extras,
    listener: Listener,
) -> Training:
    """Read the tables. The rounds run when they are asked for."""
    notify = listener.notify
    if isinstance(source, str) and isinstance(testing.test, str) and source == testing.test == "-":
        raise UsageError("FILE and --test cannot both come from standard input.")
    reading = replace(reading, threads=boosting.threads)
    file = open_table(source, reading, notify)
    prepared = prepare_training(file, roles, notify)
    test = None
    if testing.test is not None:
        test_file = open_like(prepared.schema, testing.test, reading, notify)
        test = prepare_test(test_file, prepared, notify)
    return Training(file.name, prepared, test, boosting, testing, extras, listener)
