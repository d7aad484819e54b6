"""How well an equation fits, and how closely the data pins its parameters down."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gdcli.descent.quadratic import Quadratic

_INVOLVED = 1e-6  # a parameter's share in a level direction, above which it is not just rounding
_NEGLIGIBLE_R_SQUARED = 0.05

Matrix = tuple[tuple[float, ...], ...]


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
    covariance_root: Matrix | None = None
    undetermined: tuple[str, ...] = ()  # the parameters that can change and leave the fit as it is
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


def covariance_root(bowl: Quadratic, dispersion: float) -> Matrix | None:
    """The covariance is `dispersion` times the inverse of the loss's curvature at its minimum."""
    axes = bowl.axes[:, bowl.resolved] / bowl.scale[:, None]
    root = axes * np.sqrt(dispersion / bowl.curvatures[bowl.resolved])
    return tuple(map(tuple, root.tolist())) if np.isfinite(root).all() else None


def undetermined(bowl: Quadratic, parameters: Sequence[str]) -> list[str]:
    """Those with a part in a direction along which the loss is level."""
    shares = np.abs(bowl.axes[:, ~bowl.resolved]).sum(axis=1)
    return [name for name, share in zip(parameters, shares, strict=True) if share > _INVOLVED]
