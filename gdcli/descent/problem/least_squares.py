"""An equation fitted to data, and how well it fits."""

import math
import operator
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.problem.objective import DType, Objective, Point
from gdcli.descent.problem.quadratic import Quadratic, triangle
from gdcli.expression.numeric.program import Program, array_program
from gdcli.expression.numeric.stable import stabilise, stable_gradient
from gdcli.expression.tree import Node, apply, first_reduction, names_in, number


class FitQuality(NamedTuple):
    """NaN where the data cannot tell."""

    rmse: float
    r_squared: float
    standard_errors: list[float]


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
        linear: list[int] = []
        for place, name in enumerate(self.variables):
            chosen = {name, *(self.variables[other] for other in linear)}
            if chosen.isdisjoint(names_in(self._residual_slopes[place])):
                linear.append(place)
        if not 0 < len(linear) < len(point):
            return None
        factor = triangle(self._factor(point, self._blocks)[:, [*linear, -1]])
        model, guess = Quadratic.from_residuals(factor, self.rows, 0), np.array(point)
        guess[linear] += model.unscale(model.to_stationary())
        return list(map(float, guess.astype(self.dtype)))

    def hides_a_slope(self, point: Point) -> bool:
        """Whether the Jacobian still promises a fall, or has lost a direction to rounding.

        Parameters that truly trade off still do so with small columns and ordinary values.

        The powers of a timestamp only seem to, as do a and c in a*t^k + c when k nears 0.
        """
        model = self.quadratic(point)
        promised, rank = model.gain(model.to_stationary()), model.resolved.sum()
        if not self.has_corners and promised > 1e-6 * self.value(point) + 8 * self.rounding(point):
            return True
        if rank == len(point):
            return False
        sample = [values[:: 1 + self.rows // self.BLOCK] for values in self.data.values()]
        moved = [0.5 + (values - values.min()) / (np.ptp(values) or 1) for values in sample]
        ordinary = np.random.default_rng(0).uniform(0.5, 1.5, len(point)).tolist()
        factors = (self._factor(values, [moved]) for values in (point, ordinary))
        return any(Quadratic.from_residuals(f, 1, 0).resolved.sum() > rank for f in factors)

    def curvature(self, point: Point) -> Quadratic:
        exact = super().quadratic(point)
        sizes = np.abs(exact.curvatures)
        well_conditioned = sizes.min() > 1e-11 * sizes.max()
        return (
            exact
            if well_conditioned or exact.curvatures[0] < -1e-8 * sizes.max()
            else self.quadratic(point)
        )

    def quality(self, point: Point, observed: Floats | None, at_minimum: bool) -> FitQuality:
        """Standard errors mean nothing away from the minimum, or along a valley of minima."""
        mean_square_error, spare_rows = self.value(point), self.rows - len(point)
        spread = 0.0 if observed is None else float(np.var(observed))
        errors = np.full(len(point), np.nan)
        if at_minimum and spare_rows > 0:
            model = self.quadratic(point)
            inverse = model.axes[:, model.resolved] ** 2 @ (2 / model.curvatures[model.resolved])
            free = np.abs(model.axes[:, ~model.resolved]).sum(axis=1) > 1e-6
            errors[~free] = (np.sqrt(inverse * mean_square_error / spare_rows) / model.scale)[~free]
        r_squared = 1 - mean_square_error / spread if spread else math.nan
        return FitQuality(math.sqrt(mean_square_error), r_squared, errors.tolist())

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


def mean_square(residual: Node) -> Node:
    return apply("mean", apply("^", residual, number(2)))
