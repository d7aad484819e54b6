"""Put together the optimizer that a run's settings ask for."""

from collections.abc import Callable, Iterator, Mapping

from gdcli.descent.gradient_descent import Epoch, Optimizer, descend
from gdcli.descent.optimizers.averaging import Adagrad, Adam, Momentum, Nesterov, RMSProp
from gdcli.descent.optimizers.batches import Batches, InBatches, InCheckedBatches
from gdcli.descent.optimizers.corners import AcrossCorners
from gdcli.descent.optimizers.damped_newton import DampedNewton
from gdcli.descent.optimizers.stepping import AtSearchedRate, AtSetRate, Direction, steepest
from gdcli.descent.problem.least_squares import LeastSquares
from gdcli.descent.problem.objective import Objective, Point
from gdcli.descent.rates.doubling import Doubling
from gdcli.descent.settings import Method, Settings

_AVERAGING: Mapping[Method, Callable[..., Direction]] = {
    Method.MOMENTUM: Momentum,
    Method.NESTEROV: Nesterov,
    Method.ADAGRAD: Adagrad,
    Method.RMSPROP: RMSProp,
    Method.ADAM: Adam,
}


def make_optimizer(objective: Objective, settings: Settings) -> Optimizer:
    rate = settings.fixed_rate
    if settings.optimizer is Method.NEWTON:
        if needs_corner_steps(objective):
            return AcrossCorners(objective)
        return DampedNewton(objective, rate or 1.0)
    batches = Batches(objective, settings.batch, settings.seed) if settings.batch else None
    if rate is None:
        if batches:
            return InCheckedBatches(batches)
        return AtSearchedRate(objective, steepest, Doubling())
    optimizer = AtSetRate(objective, _direction(objective, settings), lambda _: rate)
    return InBatches(batches, optimizer) if batches else optimizer


def needs_corner_steps(objective: Objective) -> bool:
    """Squaring smooths an equation's corners enough for Newton's method."""
    return objective.has_corners and not isinstance(objective, LeastSquares)


def careful_descent(
    objective: Objective, point: Point, steps: int, across_corners: bool = False
) -> Iterator[Epoch]:
    """Steps that only go downhill, for finding out what lies below a point."""
    optimizer = AcrossCorners(objective) if across_corners else DampedNewton(objective)
    return descend(objective, optimizer, point, steps, tolerance=0)


def _direction(objective: Objective, settings: Settings) -> Direction:
    if averaging := _AVERAGING.get(settings.optimizer):
        return averaging(objective.dtype, **settings.all_constants)
    return steepest
