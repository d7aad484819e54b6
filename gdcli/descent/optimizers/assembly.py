"""Put together the optimizer that a run's settings ask for."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from gdcli.descent.gradient_descent import Epoch, Optimizer, descend
from gdcli.descent.optimizers.averaging import Adagrad, Adam, Momentum, Nesterov, RMSProp
from gdcli.descent.optimizers.conjugate import BFGS, FletcherReeves
from gdcli.descent.optimizers.corners import AcrossCorners
from gdcli.descent.optimizers.damped_newton import DampedNewton
from gdcli.descent.optimizers.newton import Newton
from gdcli.descent.optimizers.stepping import AtSearchedRate, AtSetRate, Direction, steepest
from gdcli.descent.optimizers.sweeps import Batches, ByCoordinates, InBatches, InCheckedBatches
from gdcli.descent.problem.least_squares import LeastSquares
from gdcli.descent.problem.objective import Objective, Point
from gdcli.descent.rates.backtracking import Backtracking
from gdcli.descent.rates.doubling import Doubling
from gdcli.descent.rates.exact import ExactSearch
from gdcli.descent.rates.kinds import Schedule, Search
from gdcli.descent.settings import Method, Settings

_AVERAGING: Mapping[Method, Callable[..., Direction]] = {
    Method.MOMENTUM: Momentum,
    Method.NESTEROV: Nesterov,
    Method.ADAGRAD: Adagrad,
    Method.RMSPROP: RMSProp,
    Method.ADAM: Adam,
}

# Makes a direction into an optimizer, by giving it a way to choose its rate.
Pace = Callable[[Direction], Optimizer]


def make_optimizer(objective: Objective, settings: Settings) -> Optimizer:
    if settings.is_damped_newton:
        return _careful(objective, needs_corner_steps(objective))
    if settings.batch and settings.search:
        return InCheckedBatches(_batches(objective, settings))
    return assemble(objective, settings, partial(_paced, objective, settings))


def assemble(objective: Objective, settings: Settings, pace: Pace) -> Optimizer:
    if settings.optimizer is Method.COORDINATE:
        return ByCoordinates(objective, pace)
    optimizer = pace(_direction(objective, settings))
    return InBatches(_batches(objective, settings), optimizer) if settings.batch else optimizer


def needs_corner_steps(objective: Objective) -> bool:
    """Squaring smooths an equation's corners enough for Newton's method."""
    return objective.has_corners and not isinstance(objective, LeastSquares)


def careful_descent(
    objective: Objective, point: Point, steps: int, across_corners: bool = False
) -> Iterator[Epoch]:
    """Steps that only go downhill, for finding out what lies below a point."""
    return descend(objective, _careful(objective, across_corners), point, steps, tolerance=0)


def _careful(objective: Objective, across_corners: bool) -> Optimizer:
    return AcrossCorners(objective) if across_corners else DampedNewton(objective)


def _direction(objective: Objective, settings: Settings) -> Direction:
    match settings.optimizer:
        case Method.GD:
            return steepest
        case Method.NEWTON:
            return Newton(objective)
        case Method.CG:
            return FletcherReeves(objective.dtype)
        case Method.BFGS:
            return BFGS(objective.dtype)
    return _AVERAGING[settings.optimizer](objective.dtype, **settings.all_constants)


def _paced(objective: Objective, settings: Settings, direction: Direction) -> Optimizer:
    if rate := settings.fixed_rate:
        return AtSetRate(objective, direction, lambda _: rate)
    if isinstance(settings.rate, Schedule):
        return AtSetRate(objective, direction, settings.rate.rates())
    if settings.search is Search.BACKTRACK:
        return AtSearchedRate(objective, direction, Backtracking(**settings.all_constants))
    is_exact = settings.search is Search.EXACT
    return AtSearchedRate(objective, direction, ExactSearch() if is_exact else Doubling())


def _batches(objective: Objective, settings: Settings) -> Batches:
    return Batches(objective, settings.batch or objective.rows, settings.seed, settings.shuffle)
