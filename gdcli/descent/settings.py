"""How one run is to descend. Settings that make no sense cannot be made."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple, NoReturn, Self

from gdcli.descent.rates import Constant, Rate, Search
from gdcli.errors import UsageError, shorten

DEFAULT_EPOCHS = 1000
DEFAULT_TOLERANCE = 1e-4


class Method(StrEnum):
    """The names that `--optimizer` takes."""

    GD = "gd"
    MOMENTUM = "momentum"
    NESTEROV = "nesterov"
    ADAGRAD = "adagrad"
    RMSPROP = "rmsprop"
    ADAM = "adam"
    NEWTON = "newton"
    CG = "cg"
    BFGS = "bfgs"
    COORDINATE = "coordinate"

    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        hints = (hint for start, hint in _OTHER_NAMES.items() if str(value).startswith(start))
        hint = next(hints, f"Choose from {', '.join(cls)}.")
        raise UsageError(f"There is no optimizer '{shorten(str(value))}'.", hint)


_OTHER_NAMES = {
    "sgd": "Stochastic descent is the default, gd, with --data and --batch N.",
    "steepest": "Steepest descent is the default, gd. For its line search, give --lr exact.",
    "conjugate": "Conjugate gradients are cg.",
}


class Defaults(NamedTuple):
    rate: float  # one that solves the article's function
    constants: Mapping[str, float]  # PyTorch's, with the customary momentum


# The methods that average past gradients. They need not go downhill, so they cannot search a line.
AVERAGING = {
    Method.MOMENTUM: Defaults(0.05, {"beta": 0.9}),
    Method.NESTEROV: Defaults(0.05, {"beta": 0.9}),
    Method.ADAGRAD: Defaults(0.5, {"eps": 1e-10}),
    Method.RMSPROP: Defaults(0.01, {"beta": 0.99, "eps": 1e-8}),
    Method.ADAM: Defaults(0.1, {"beta": 0.9, "beta2": 0.999, "eps": 1e-8}),
}
# Those that divide by the root of past squared gradients, so a step ignores the slope's size.
ADAPTIVE = (Method.ADAGRAD, Method.RMSPROP, Method.ADAM)
BACKTRACKING = {"armijo": 1e-4, "shrink": 0.5}


def default_constants(method: Method, rate: Rate) -> Mapping[str, float]:
    if method in AVERAGING:
        return AVERAGING[method].constants
    return BACKTRACKING if rate is Search.BACKTRACK else {}


@dataclass(frozen=True)
class Settings:
    optimizer: Method = Method.GD
    rate: Rate = Search.AUTO
    epochs: int | None = None  # None is the default, under which running out is no answer
    tolerance: float = DEFAULT_TOLERANCE
    constants: Mapping[str, float] = field(default_factory=dict)  # those not left at their defaults
    batch: int | None = None
    seed: int = 0
    shuffle: bool = True

    def __post_init__(self) -> None:
        method, searches = self.optimizer, self.rate in (Search.EXACT, Search.BACKTRACK)
        if searches and method in AVERAGING:
            raise UsageError(
                f"--lr {self.rate} needs a direction that leads downhill, and {method}'s may not.",
                "Give a number or a schedule, or another optimizer.",
            )
        if self.batch and method is not Method.GD and method not in AVERAGING:
            raise UsageError(f"--batch cannot be used with {method}, which needs all the rows.")
        if self.batch and searches:
            raise UsageError(f"--batch cannot be used with --lr {self.rate}, which needs all rows.")
        if not (self.shuffle or self.batch):
            raise UsageError("--no-shuffle has no effect without batches.", "Add --batch N.")

    @property
    def most_epochs(self) -> int:
        return self.epochs or DEFAULT_EPOCHS

    @property
    def all_constants(self) -> dict[str, float]:
        return {**default_constants(self.optimizer, self.rate), **self.constants}

    @property
    def fixed_rate(self) -> float | None:
        """The rate, if it is the same number in every epoch."""
        if isinstance(self.rate, Constant):
            return self.rate.value
        has_a_usual_one = self.rate is Search.AUTO and self.optimizer in AVERAGING
        return AVERAGING[self.optimizer].rate if has_a_usual_one else None

    @property
    def search(self) -> Search | None:
        """How each step is found by trying the function, unless the rate is known beforehand."""
        if self.optimizer in AVERAGING or not isinstance(self.rate, Search):
            return None
        has_its_own = self.optimizer in (Method.GD, Method.NEWTON)
        return Search.EXACT if self.rate is Search.AUTO and not has_its_own else self.rate

    @property
    def is_damped_newton(self) -> bool:
        return self.optimizer is Method.NEWTON and self.rate is Search.AUTO

    @property
    def only_descends(self) -> bool:
        """Whether each step is checked to go downhill, so that the rate is never to blame."""
        return self.search is not None

    @property
    def is_the_articles(self) -> bool:
        return self.optimizer is Method.GD and isinstance(self.rate, Constant)

    @property
    def is_plain(self) -> bool:
        """The article's descent on all rows, which loses ground only if its rate is too large."""
        return self.is_the_articles and not self.batch

    def with_rate(self, rate: float) -> Self:
        return replace(self, rate=Constant(rate))

    def automatic(self, optimizer: str) -> Self:
        """The same limits, for a method that finds its own steps on all rows."""
        return type(self)(Method(optimizer), Search.AUTO, self.epochs, self.tolerance)
