"""What can be asked of `descend`, named as its options are, and the runs that it stands for."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, product
from typing import Any

import numpy as np

from gdcli.descent.given import Bound, Start, read_bounds, read_number, read_starts
from gdcli.descent.methods import (
    BACKTRACKING,
    DEFAULT_EPOCHS,
    DEFAULT_TOLERANCE,
    Method,
    Settings,
    default_constants,
)
from gdcli.descent.objective import DType
from gdcli.descent.rates import Rate, Search, read_rates
from gdcli.errors import UsageError
from gdcli.options import (
    FITTING,
    METHOD,
    OUTPUT,
    REGION,
    Choice,
    Count,
    Flag,
    Number,
    Options,
    Repeated,
    Texts,
    option,
    seed_option,
)

DTYPES: Mapping[str, DType] = {"float64": np.float64, "float32": np.float32}


class _Worked(Number):
    """It may be typed as arithmetic, as a course sheet writes 1/2 and 10^-6."""

    def read(self, text: str) -> Any:
        return number if math.isfinite(number := read_number(text)) else super().read(text)


class _Starts(Repeated):
    def check(self, flag: str, value: Any) -> tuple[Start, ...]:
        is_read = isinstance(value, tuple) and value and isinstance(value[0], Start)
        return value if is_read else tuple(read_starts(value))


class _Bounds(Repeated):
    def check(self, flag: str, value: Any) -> tuple[Bound, ...]:
        return read_bounds(value)


_DECAY, _SHARE = _Worked(0, below=1), _Worked(above=0, below=1)


@dataclass(frozen=True)
class DescentOptions(Options):
    """Several starts, rates or optimizers ask for one run of each combination."""

    x0: tuple[Start, ...] = option(
        (),
        _Starts(),
        METHOD,
        "A number, a list such as 1,2 or x=1,y=2, or random. Repeat it to compare starts.  "
        "[default: 1; a curve that is fitted finds its own]",
        "START",
    )
    lr: tuple[str, ...] = option(
        (),
        Texts(),
        METHOD,
        "Learning rate: a number such as 0.1 or 1/4, a schedule such as 0.3/t, exact or "
        "backtrack; or several to compare.  [default: auto]",
        "RATE",
    )
    epochs: int | None = option(
        None,
        Count(0),
        METHOD,
        f"Most epochs; 0 shows the start alone.  [default: {DEFAULT_EPOCHS}]",
    )
    optimizer: tuple[str, ...] = option(
        (),
        Texts(),
        METHOD,
        f"{', '.join(Method)}; or several to compare.  "
        "[default: gd; newton for a fit or a region with no --lr or --batch]",
        "NAME",
    )
    tol: float = option(
        DEFAULT_TOLERANCE,
        _Worked(0),
        METHOD,
        "Stop at a step shorter than this; 0 never stops early.",
    )
    gtol: float | None = option(
        None, _Worked(above=0), METHOD, "Stop at a gradient shorter than this, in place of --tol."
    )
    maximize: bool = option(False, Flag(), METHOD, "Climb instead.")
    beta: float | None = option(
        None, _DECAY, METHOD, "The momentum, RMSProp's decay or Adam's first beta."
    )
    beta2: float | None = option(None, _DECAY, METHOD, "Adam's second beta.")
    eps: float | None = option(
        None, _Worked(above=0), METHOD, "Added to the root in Adagrad, RMSProp and Adam."
    )
    first_rate: float | None = option(
        None, _Worked(above=0), METHOD, "The rate that backtracking begins at.  [default: 1]"
    )
    armijo: float | None = option(
        None,
        _SHARE,
        METHOD,
        "The share of the promised fall that backtracking asks for.  "
        f"[default: {BACKTRACKING['armijo']}]",
    )
    shrink: float | None = option(
        None,
        _SHARE,
        METHOD,
        f"What backtracking multiplies a failed rate by.  [default: {BACKTRACKING['shrink']}]",
    )
    dtype: str = option(
        "float64", Choice(DTYPES), METHOD, "float32 is PyTorch's default arithmetic."
    )

    global_: bool = option(
        False,
        Flag(),
        REGION,
        "Search the whole region for the lowest point, and prove it if that can be done.",
        flags=("--global",),
    )
    bounds: tuple[Bound, ...] = option(
        (),
        _Bounds(),
        REGION,
        "-5:5 for every variable, 0:3,0:2 in order, or k=0: by name.",
        "RANGES",
    )
    subject_to: tuple[str, ...] = option(
        (),
        Texts(),
        REGION,
        'Constraints with =, <= or >=, such as "x + y = 1, 0 <= x <= 3".',
        "CONSTRAINTS",
    )

    batch: int | None = option(None, Count(1), FITTING, "Rows in a mini-batch.  [default: all]")
    shuffle: bool = option(
        True,
        Flag(),
        FITTING,
        "Whether mini-batches are shuffled, or taken in the file's order.  [default: shuffle]",
        flags=("--shuffle/--no-shuffle",),
    )
    fractions: bool = option(
        False, Flag(), OUTPUT, "Show exact steps, while they are rational and readable."
    )
    seed: int = seed_option()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.fractions and self.dtype != "float64":
            raise UsageError("--fractions is exact, so it cannot be used with --dtype float32.")
        if self.gtol and self.tol != DEFAULT_TOLERANCE:
            raise UsageError("--gtol takes the place of --tol.", "Give one of them.")
        if self.global_ and len(self.x0) > 1:
            raise UsageError("--global finds its own start, so there are no starts to compare.")

    def starts(self) -> dict[str, Start]:
        """Each by its label. A lone one has none."""
        starts = self.x0 or [Start()]
        return {f"x0={start}" if len(starts) > 1 else "": start for start in starts}

    def settings(self, has_data: bool) -> dict[str, Settings]:
        """Each by its label. A lone one has none."""
        if self.batch and not has_data:
            raise UsageError("--batch needs --data.")
        rates = list(dict.fromkeys(chain.from_iterable(map(read_rates, self.lr)))) or [Search.AUTO]
        # These ask for an answer more than for the article's steps.
        wants_an_answer = has_data or self.global_ or self.bounds or self.subject_to
        suits_newton = wants_an_answer and rates == [Search.AUTO] and not self.batch
        names = (name.strip().lower() for given in self.optimizer for name in given.split(","))
        methods = list(dict.fromkeys(map(Method, names)))
        methods = methods or [Method.NEWTON if suits_newton else Method.GD]
        given = {name: getattr(self, name) for name in ("beta", "beta2", "eps", *BACKTRACKING)}
        constants = {name: value for name, value in given.items() if value is not None}
        shared = {name: getattr(self, name) for name in ("batch", "seed", "shuffle", "gtol")}
        runs = {}
        for method, rate in product(methods, rates):
            label = [str(method)] * (len(methods) > 1) + [f"lr={rate}"] * (len(rates) > 1)
            usable = default_constants(method, rate)
            own = {name: value for name, value in constants.items() if name in usable}
            runs[" ".join(label)] = Settings(method, rate, self.epochs, self.tol, own, **shared)
        for name in constants:
            if not any(name in settings.constants for settings in runs.values()):
                raise _has_no_effect(name, methods, rates)
        return runs


def _has_no_effect(constant: str, methods: Sequence[Method], rates: Sequence[Rate]) -> UsageError:
    if constant == "beta" and Search.BACKTRACK in rates:  # as some books call it
        return UsageError("--beta has no effect on backtracking.", "Its factor is --shrink.")
    flag = f"--{constant.replace('_', '-')}"
    if constant in BACKTRACKING:
        return UsageError(f"{flag} has no effect without backtracking.", "Add --lr backtrack.")
    users = " or ".join(method for method in Method if constant in method.recipe.constants)
    hint = f"Add --optimizer {users}."
    return UsageError(f"{flag} has no effect on {' or '.join(methods)}.", hint)
