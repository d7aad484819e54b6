"""An equation fitted to data, and how well it fits."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.problem.objective import DType, Objective, Point
from gdcli.descent.problem.quadratic import Quadratic, triangle
from gdcli.descent.problem.quality import FitQuality, assess_fit
from gdcli.expression.numeric.program import Program, array_program
from gdcli.expression.numeric.stable import stabilise, stable_gradient
from gdcli.expression.tree import ONE, Node, apply, first_reduction, names_in, number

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
