"""An equation fitted to data, and how well it fits."""

import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from gdcli.checks import refusal
from gdcli.data.columns import Floats
from gdcli.descent.objective import DType, Objective, Point
from gdcli.descent.quadratic import Quadratic, triangle
from gdcli.errors import UsageError
from gdcli.expression.program import Program, array_program
from gdcli.expression.rounding import stabilise, stable_gradient
from gdcli.expression.tree import ONE, Node, apply, first_reduction, names_in, number

# How well a fitted equation fits, and how closely the data pins its parameters down.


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


# Shares of the largest curvature, from which the Hessian's smallest can be trusted.
_CLEAR_CURVATURE = 1e-11
_CLEAR_SADDLE = 1e-8
_UNEVEN = 30  # a ratio of columns' sizes. Plain descent slows down by its square.


class LeastSquares(Objective):
    """The mean squared difference of an equation's two sides."""

    BLOCK = 16384  # rows that fit in the processor's cache

    def __init__(
        self,
        residual: Node,
        variables: Sequence[str],
        data: Mapping[str, Floats],
        dtype: DType = np.float64,
    ) -> None:
        super().__init__(mean_square(residual), variables, data, dtype)
        self._source = residual
        residual = stabilise(residual)
        self._residual_slopes = stable_gradient(residual, variables)
        self._jacobian = array_program(
            [*self._residual_slopes, residual], [*variables, *data], dtype
        )
        size = self.rows if first_reduction(residual) else self.BLOCK
        self._blocks = [
            [values[n : n + size] for values in self.data.values()]
            for n in range(0, self.rows, size)
        ]

    def quadratic(self, point: Point, least_scale: Floats | float = 0.0) -> Quadratic:
        """Gauss-Newton, which makes damped Newton Levenberg-Marquardt."""
        return Quadratic.from_residuals(self._factor(point, self._blocks), self.rows, least_scale)

    def first_guess(self, point: Point) -> Point | None:
        """Solve for the parameters that enter linearly, such as a and c in a*exp(-k*t) + c.

        While those are far off, the others would be bent out of shape to make up for them.
        """
        linear = self._linear
        if not 0 < len(linear) < len(point):
            return None
        factor = triangle(self._factor(point, self._blocks)[:, [*linear, -1]])
        model, guess = Quadratic.from_residuals(factor, self.rows, 0), np.array(point)
        guess[linear] += model.unscale(model.to_stationary())
        return list(map(float, guess.astype(self.dtype)))

    @cached_property
    def is_kinked(self) -> bool:
        """Roots and powers in a model are taken to be away from their cusps."""
        return self.has_corners

    def curvature(self, point: Point) -> Quadratic:
        """Gauss-Newton is blind to a saddle, but resolves a narrower valley than the Hessian."""
        exact = super().quadratic(point)
        shares = exact.curvatures / np.abs(exact.curvatures).max()
        is_clear = np.abs(shares).min() > _CLEAR_CURVATURE or shares.min() < -_CLEAR_SADDLE
        return exact if is_clear else self.quadratic(point)

    @property
    def has_uneven_columns(self) -> bool:
        """For a linear regression with a constant, which rescaling its columns leaves the same."""
        slopes = self._residual_slopes
        columns = [self.data[slope.name] for slope in slopes if slope.name in self.data]
        if ONE not in slopes or len(columns) != len(slopes) - 1:
            return False
        sizes = [1, *(float(np.abs(values).mean()) for values in columns)]
        return max(sizes) > _UNEVEN * min(sizes)

    def quality(self, point: Point, observed: Floats | None, at_minimum: bool) -> FitQuality:
        model = self.quadratic(point) if at_minimum else None
        quality = assess_fit(self.variables, self.rows, self.value(point), observed, model)
        return replace(quality, nonlinear=len(point) - len(self._linear))

    @cached_property
    def _linear(self) -> list[int]:
        return [*map(self.variables.index, linear_parameters(self._source, self.variables))]

    def _factor(self, point: Point, blocks: Sequence[Sequence[Any]]) -> Floats:
        """The R of [Jacobian | residuals], built up block by block."""
        size = len(point) + 1
        triangles: list[Floats] = [np.zeros((size, size))]
        for block in blocks:
            columns = np.empty((size, len(block[0])))
            outputs = self._jacobian(len(block[0]), *map(self.dtype, point), *block)
            for column, values in zip(columns, outputs, strict=True):
                column[:] = values
            triangles.append(triangle(columns.T))
        return triangle(np.vstack(triangles))

    def _run(self, program: Program, values: Sequence[Any]) -> Sequence[Any]:
        """Every output is a mean over the rows, so it can be taken block by block."""
        if len(self._blocks) == 1:
            return super()._run(program, values)
        shares = [len(block[0]) / self.rows for block in self._blocks]
        parts = [program(len(block[0]), *values, *block) for block in self._blocks]
        return [sum(map(operator.mul, shares, outputs)) for outputs in zip(*parts, strict=True)]


def linear_parameters(residual: Node, names: Sequence[str]) -> list[str]:
    """Those that enter linearly all together. Of a*b*x, that is a or b, but not both."""
    slopes = dict(zip(names, map(names_in, stable_gradient(residual, names)), strict=True))
    linear: list[str] = []
    for name in names:
        if not {name, *linear}.intersection(slopes[name]):
            linear.append(name)
    return linear


def mean_square(residual: Node) -> Node:
    return apply("mean", apply("^", residual, number(2)))


# `--loss`: what is minimised when an equation is fitted.


_TINY = number(1e-300)


class Loss(StrEnum):
    SQUARED = "squared"
    LOG = "log"  # the left side is 0 or 1, and the right side is the probability of 1

    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        raise refusal("--loss", " or ".join(cls), value)


def needs_an_equation() -> UsageError:
    return UsageError(
        "--loss needs an equation and --data.",
        'For example: gdcli descend "passed = sigmoid(w*hours + b)" --data FILE --loss log',
    )


def log_loss(y: Node, p: Node) -> Node:
    """As it is printed: mean(-(y*ln(p) + (1 - y)*ln(1 - p)))."""
    return apply("mean", apply("neg", _log_likelihood(y, p, apply("-", ONE, p))))


def log_loss_of_a_row(y: Node, p: Node) -> Node:
    """As it is computed. A row that is certain and right costs 0, not 0 × ln(0).

    So the logarithm that is multiplied by 0 is kept off 0. That of a sigmoid needs no such help.
    """
    q = apply("-", ONE, p)
    if stabilise(p).op != "sigmoid":
        p = apply("+", p, apply("*", _TINY, apply("-", ONE, y)))
        q = apply("+", q, apply("*", _TINY, y))
    return apply("neg", _log_likelihood(y, p, q))


def _log_likelihood(y: Node, p: Node, q: Node) -> Node:
    if_one, if_zero = apply("*", y, apply("ln", p)), apply("*", apply("-", ONE, y), apply("ln", q))
    return apply("+", if_one, if_zero)
