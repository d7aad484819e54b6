"""`gdcli.descend`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal

from gdcli.api.presentation import check_presentation, steps_to_explain
from gdcli.checks import refusal, split_keywords
from gdcli.data.options import ReadOptions, TableSource
from gdcli.descent.experiment import Experiment
from gdcli.descent.options import Arithmetic, DescentOptions
from gdcli.descent.problem.definition import read_formula
from gdcli.descent.problem.losses import Loss, needs_an_equation
from gdcli.descent.problem.start import GivenStarts, merged
from gdcli.descent.settings import DEFAULT_TOLERANCE
from gdcli.errors import Notify, warn
from gdcli.views.formats import DEFAULT_PRECISION

if TYPE_CHECKING:
    from gdcli.api.descent_result import Descent


def descend(
    expression: str,
    *,
    x0: GivenStarts = (),
    lr: float | str | Iterable[float | str] = "auto",
    epochs: int | None = None,
    tol: float = DEFAULT_TOLERANCE,
    optimizer: str | Iterable[str] = (),
    beta: float | None = None,
    beta2: float | None = None,
    eps: float | None = None,
    armijo: float | None = None,
    shrink: float | None = None,
    batch: int | None = None,
    shuffle: bool = True,
    seed: int = 0,
    maximize: bool = False,
    dtype: Arithmetic = "float64",
    data: TableSource | None = None,
    loss: Literal["squared", "log"] | None = None,
    standardize: bool = False,
    fractions: bool = False,
    explain: bool = False,
    explain_steps: int | None = None,
    precision: int = DEFAULT_PRECISION,
    **reading: Any,
) -> "Descent":
    """Run gradient descent on an expression, or fit it to the table `data`.

    A table is a path, a mapping of columns, or anything that exports an Arrow stream.
    Keywords are the options of `gdcli descend`. `x0` is a number, a list with a number for each
    variable, a mapping by name, or text as on the command line. A list of such starts, of rates
    or of optimizers compares them. A run that fails is no error: see `verdict` and `has_answer`.

    >>> descend("x^2+x-6", x0=1, lr=0.15).epochs[0].next
    {'x': 0.55}
    """
    from gdcli.api.descent_result import Descent

    if not isinstance(expression, str):
        raise refusal("descend", "an expression as text, such as 'x^2+x-6'", expression)
    check_presentation(explain_steps, precision)
    options = DescentOptions(
        x0=x0,
        lr=lr,
        epochs=epochs,
        tol=tol,
        optimizer=optimizer,
        beta=beta,
        beta2=beta2,
        eps=eps,
        armijo=armijo,
        shrink=shrink,
        batch=batch,
        shuffle=shuffle,
        seed=seed,
        maximize=maximize,
        dtype=dtype,
        loss=loss,
        standardize=standardize,
        fractions=fractions,
    )
    (read_options,) = split_keywords(reading, ReadOptions)
    experiment = set_up(expression, data, options, read_options, warn)
    experiment.record(steps_to_explain(explain, explain_steps), any_width=True)
    return Descent(experiment.results(), precision)


def set_up(
    expression: str,
    data: TableSource | None,
    options: DescentOptions,
    reading: ReadOptions,
    notify: Notify,
) -> Experiment:
    """Read the expression and its table. No epoch is run yet."""
    options.settings(has_data=data is not None)  # so that a bad option is refused before the wait
    start = merged(options.starts().values())
    loss = None if options.loss is None else Loss(options.loss)
    if data is None:
        if loss:
            raise needs_an_equation()
        return Experiment(read_formula(expression, start), options, notify)
    from gdcli.data.opening import open_table
    from gdcli.descent.problem.table.binding import bind_formula
    from gdcli.descent.problem.table.standardizing import standardized

    formula = bind_formula(expression, start, loss, open_table(data, reading, notify), notify)
    return Experiment(standardized(formula) if options.standardize else formula, options, notify)
