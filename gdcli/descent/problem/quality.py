"""How well a fitted equation fits, and how closely the data pins its parameters down."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.problem.quadratic import Quadratic

_INVOLVED = 1e-6  # a parameter's share in a level direction, above which it is not just rounding
_NEGLIGIBLE_R_SQUARED = 0.05


@dataclass(frozen=True)
class FitQuality:
    """NaN where the data cannot tell. Away from a minimum, it tells nothing of the parameters."""

    rmse: float
    r_squared: float
    rows: int
    spare_rows: int  # the degrees of freedom: rows, less the combinations of parameters fitted
    # Of the parameters. Those that trade off are held to the one combination that the data
    # fixes, so this is finite for them too, and right for the variance of a prediction.
    covariance: tuple[tuple[float, ...], ...]
    standard_errors: tuple[float, ...]
    undetermined: tuple[str, ...]  # the parameters that can change and leave the fit as it is

    @property
    def explains_nothing(self) -> bool:
        """By R² adjusted for what so many parameters would explain of pure noise."""
        if self.spare_rows <= 0:
            return False
        adjusted = 1 - (1 - self.r_squared) * (self.rows - 1) / self.spare_rows
        return adjusted < _NEGLIGIBLE_R_SQUARED


def assess_fit(
    variables: Sequence[str],
    rows: int,
    mean_square_error: float,
    observed: Floats | None,
    model: Quadratic | None,
    variance: float | None = None,
) -> FitQuality:
    """`model` is the loss's parabola at a minimum.

    The covariance is `variance` times the inverse of its curvature. For least squares that
    factor is left out, and is estimated from the residuals.
    """
    size = len(variables)
    covariance, is_free, spare_rows = (
        np.full((size, size), np.nan),
        np.zeros(size, bool),
        rows - size,
    )
    if model:
        spare_rows = rows - int(model.resolved.sum())
        if variance is None:
            variance = 2 * mean_square_error / spare_rows if spare_rows > 0 else math.nan
        axes = model.axes[:, model.resolved] / model.scale[:, None]
        covariance = variance * axes / model.curvatures[model.resolved] @ axes.T
        is_free = np.abs(model.axes[:, ~model.resolved]).sum(axis=1) > _INVOLVED
    spread = 0.0 if observed is None else float(np.var(observed))
    return FitQuality(
        math.sqrt(mean_square_error),
        1 - mean_square_error / spread if spread else math.nan,
        rows,
        spare_rows,
        tuple(map(tuple, covariance.tolist())),
        tuple(np.where(is_free, np.nan, np.sqrt(covariance.diagonal())).tolist()),
        tuple(name for name, free in zip(variables, is_free, strict=True) if free),
    )
