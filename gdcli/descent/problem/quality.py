"""How well a fitted equation fits, and how closely the data pins its parameters down."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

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
    parameters: tuple[str, ...]
    # R, with a line for each parameter, where the covariance is RRᵀ. A prediction's variance from
    # the covariance itself would cancel to noise for a cubic in years. Parameters that trade off
    # are held to the one combination that the data fixes, so R is finite for them too.
    covariance_root: tuple[tuple[float, ...], ...] | None
    undetermined: tuple[str, ...]  # the parameters that can change and leave the fit as it is
    # Under the log loss: the share of rows classified right, and how much higher the
    # log-likelihood is than with one probability for every row.
    accuracy: float | None = None
    likelihood_gain: float | None = None
    nonlinear: int = 0  # how many parameters do not enter linearly

    @property
    @np.errstate(all="ignore")
    def covariance(self) -> list[list[float]]:
        root = np.array(self.covariance_root or [[math.nan]] * len(self.parameters))
        matrix: list[list[float]] = (root @ root.T).tolist()
        return matrix

    @property
    def standard_errors(self) -> tuple[float, ...]:
        lines = self.covariance_root or [[math.nan]] * len(self.parameters)
        pairs = zip(self.parameters, lines, strict=True)
        return tuple(math.nan if n in self.undetermined else math.hypot(*line) for n, line in pairs)

    @property
    def explains_nothing(self) -> bool:
        """Allowing for what so many parameters would explain of pure noise.

        For probabilities that is Akaike's criterion, since R² is low for any rare class.
        """
        if self.likelihood_gain is not None:
            return self.likelihood_gain <= self.rows - self.spare_rows - 1
        if self.spare_rows <= 0:
            return False
        adjusted = 1 - (1 - self.r_squared) * (self.rows - 1) / self.spare_rows
        return adjusted < _NEGLIGIBLE_R_SQUARED

    @property
    def could_be_chance(self) -> bool:
        """Some wave or peak fits any noise fairly well, since there are so many to choose from.

        This is the Bayesian information criterion, with each nonlinear parameter counted twice.
        """
        cost = self.rows - self.spare_rows - 1 + self.nonlinear
        return self.nonlinear > 0 and 1 - self.r_squared > self.rows ** (-cost / self.rows)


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
    root, is_free, spare_rows = np.array([[math.nan]]), np.zeros(size, bool), rows - size
    if model:
        spare_rows = rows - int(model.resolved.sum())
        if variance is None:
            variance = 2 * mean_square_error / spare_rows if spare_rows > 0 else math.nan
        axes = model.axes[:, model.resolved] / model.scale[:, None]
        root = axes * np.sqrt(variance / model.curvatures[model.resolved])
        is_free = np.abs(model.axes[:, ~model.resolved]).sum(axis=1) > _INVOLVED
    spread = 0.0 if observed is None else float(np.var(observed))
    return FitQuality(
        math.sqrt(mean_square_error),
        1 - mean_square_error / spread if spread else math.nan,
        rows,
        spare_rows,
        tuple(variables),
        tuple(map(tuple, root.tolist())) if np.isfinite(root).all() and spare_rows > 0 else None,
        tuple(name for name, free in zip(variables, is_free, strict=True) if free),
    )


def assess_probabilities(
    variables: Sequence[str], chances: Floats, observed: Floats, model: Quadratic | None
) -> FitQuality:
    """For the log loss. A row counts as 1 from a probability of 1/2 up."""
    rows, error = len(observed), float(np.mean((chances - observed) ** 2))
    quality = assess_fit(variables, rows, error, observed, model, variance=1 / rows)
    accuracy = float(np.mean((chances >= 0.5) == observed))
    fitted, flat = (np.where(observed, p, 1 - p) for p in (chances, observed.mean()))
    return replace(quality, accuracy=accuracy, likelihood_gain=float(np.log(fitted / flat).sum()))
