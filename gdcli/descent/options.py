"""What can be asked of `descend`, named as its options are, and the runs that it stands for."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal, TypeVar

import numpy as np

from gdcli.checks import refusal
from gdcli.descent.objective import DType
from gdcli.descent.rates import Rate, Search, read_rates
from gdcli.descent.settings import (
    AVERAGING,
    BACKTRACKING,
    DEFAULT_TOLERANCE,
    Method,
    Settings,
    default_constants,
)
from gdcli.descent.start import GivenStarts, Start, read_starts
from gdcli.errors import UsageError

T = TypeVar("T")

Arithmetic = Literal["float64", "float32"]
DTYPES: Mapping[str, DType] = {"float64": np.float64, "float32": np.float32}


@dataclass(frozen=True)
class DescentOptions:
    """Several starts, rates or optimizers ask for one run of each combination."""

    x0: GivenStarts = ()
    lr: float | str | Iterable[float | str] = ()
    optimizer: str | Iterable[str] = ()
    epochs: int | None = None
    tol: float = DEFAULT_TOLERANCE
    beta: float | None = None
    beta2: float | None = None
    eps: float | None = None
    armijo: float | None = None
    shrink: float | None = None
    batch: int | None = None
    shuffle: bool = True
    seed: int = 0
    maximize: bool = False
    dtype: Arithmetic = "float64"
    loss: str | None = None
    standardize: bool = False
    fractions: bool = False

    def __post_init__(self) -> None:
        if self.dtype not in DTYPES:
            raise refusal("--dtype", "float64 or float32", self.dtype)
        if self.fractions and self.dtype != "float64":
            raise UsageError("--fractions is exact, so it cannot be used with --dtype float32.")
        for name in ("x0", "lr", "optimizer"):
            if isinstance(given := getattr(self, name), Iterator):  # it could be read only once
                object.__setattr__(self, name, tuple(given))

    def starts(self) -> dict[str, Start]:
        """Each by its label. A lone one has none."""
        starts = read_starts(self.x0)
        return {f"x0={start}" if len(starts) > 1 else "": start for start in starts}

    def settings(self, has_data: bool) -> dict[str, Settings]:
        """Each by its label. A lone one has none."""
        if (self.batch or self.standardize) and not has_data:
            raise UsageError(f"--{'batch' if self.batch else 'standardize'} needs --data.")
        rates = self._rates() or [Search.AUTO]
        is_plain_fit = has_data and rates == [Search.AUTO] and not self.batch
        methods = self._methods() or [Method.NEWTON if is_plain_fit else Method.GD]
        given = {name: getattr(self, name) for name in ("beta", "beta2", "eps", "armijo", "shrink")}
        constants = {name: value for name, value in given.items() if value is not None}
        runs = {}
        for method, rate in product(methods, rates):
            label = [str(method)] * (len(methods) > 1) + [f"lr={rate}"] * (len(rates) > 1)
            usable = default_constants(method, rate)
            own = {name: value for name, value in constants.items() if name in usable}
            runs[" ".join(label)] = Settings(
                method, rate, self.epochs, self.tol, own, self.batch, self.seed, self.shuffle
            )
        for name in constants:
            if not any(name in settings.constants for settings in runs.values()):
                raise _has_no_effect(name, methods, rates)
        return runs

    def _rates(self) -> list[Rate]:
        return _distinct(rate for given in _each(self.lr) for rate in read_rates(str(given)))

    def _methods(self) -> list[Method]:
        names = (name for given in _each(self.optimizer) for name in str(given).split(","))
        return _distinct(Method(name.strip().lower()) for name in names)


def _each(given: object) -> Iterable[object]:
    if given is None:
        return ()
    return given if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _distinct(items: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(items))


def _has_no_effect(constant: str, methods: Sequence[Method], rates: Sequence[Rate]) -> UsageError:
    if constant == "beta" and Search.BACKTRACK in rates:  # as some books call it
        return UsageError("--beta has no effect on backtracking.", "Its factor is --shrink.")
    users = (method for method, defaults in AVERAGING.items() if constant in defaults.constants)
    if constant in BACKTRACKING:
        return UsageError(
            f"--{constant} has no effect without backtracking.", "Add --lr backtrack."
        )
    return UsageError(
        f"--{constant} has no effect on {' or '.join(methods)}.",
        f"Add --optimizer {' or '.join(users)}.",
    )
