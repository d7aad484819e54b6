"""What is minimised when an equation is fitted: least squares, or the log loss.

A loss is an objective that knows the equation's two sides. So it can step by Gauss-Newton, take a
long table block by block, and say how well a point fits.
"""

import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.objective import DType, Objective, Point
from gdcli.descent.quadratic import Quadratic, triangle
from gdcli.expression.program import Program, array_program, evaluate
from gdcli.expression.rounding import stabilise, stable_gradient
from gdcli.expression.tree import ONE, Node, apply, first_reduction, names_in, number
from gdcli.fitting.quality import FitQuality, covariance_root, undetermined

_BLOCK = 16384  # rows that fit in the processor's cache
# A fit this close to the best one is as good for every purpose.
_NEAR_STANDARD_ERRORS = 0.1
_NEAR_R_SQUARED = 0.9999  # where the best fit is perfect, and has no standard errors


class Loss(Objective, ABC):
    """The mean over the rows of what each one costs."""

    name: ClassVar[str]  # as --loss and a saved fit have it
    method: ClassVar[str]

    def __init__(
        self,
        observed: Node,
        modelled: Node,
        variables: Sequence[str],
        data: Mapping[str, Floats],
        dtype: DType = np.float64,
    ) -> None:
        self._sides = observed, modelled
        super().__init__(apply("mean", self.of_a_row(observed, modelled)), variables, data, dtype)
        size = self.rows if any(map(first_reduction, self._sides)) else _BLOCK
        self._blocks = [
            [values[n : n + size] for values in self.data.values()]
            for n in range(0, self.rows, size)
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (*self._sides, self.variables, self.data, self.dtype)

    @staticmethod
    @abstractmethod
    def of_a_row(observed: Node, modelled: Node) -> Node:
        """As it is computed."""

    @classmethod
    def printed(cls, observed: Node, modelled: Node) -> Node:
        return apply("mean", cls.of_a_row(observed, modelled))

    @classmethod
    @abstractmethod
    def residual(cls, observed: Node, modelled: Node) -> Node:
        """Its square is what a row costs."""

    @cached_property
    def observed(self) -> Floats | None:
        """The observed side of each row, unless it has a parameter."""
        side = self._sides[0]
        if not self.data.keys() >= {*names_in(side)}:
            return None
        return np.broadcast_to(evaluate(side, self.data, self.rows), self.rows)

    @cached_property
    def value_without_a_fit(self) -> float:
        """That of always guessing the mean."""
        return self._variance or super().value_without_a_fit

    @np.errstate(all="ignore")
    def quality(self, point: Point, at_minimum: bool) -> FitQuality:
        quality = self._goodness(point)
        if not at_minimum:
            return quality
        bowl = self.quadratic(point)
        spare_rows = self.rows - int(bowl.resolved.sum())
        root = (
            covariance_root(bowl, self._dispersion(point, spare_rows)) if spare_rows > 0 else None
        )
        free = undetermined(bowl, quality.parameters)
        return replace(quality, spare_rows=spare_rows, covariance_root=root, undetermined=free)

    def is_as_good(self, point: Point, minimum: Point) -> bool:
        if self.clean_value(minimum) == 0:
            return self._goodness(point).r_squared >= _NEAR_R_SQUARED
        errors = np.sqrt(np.diagonal(self.quality(minimum, at_minimum=True).covariance))
        return bool((np.abs(np.subtract(point, minimum)) <= _NEAR_STANDARD_ERRORS * errors).all())

    @abstractmethod
    def _goodness(self, point: Point) -> FitQuality:
        """The figures that any point has."""

    @abstractmethod
    def _dispersion(self, minimum: Point, spare_rows: int) -> float:
        """The parameters' covariance is this times the inverse of the loss's curvature."""

    def _scored(self, mean_square_error: float, **figures: Any) -> FitQuality:
        r_squared = 1 - mean_square_error / self._variance if self._variance else math.nan
        names, rmse = tuple(self.variables), math.sqrt(mean_square_error)
        return FitQuality(rmse, r_squared, self.rows, self.rows - len(names), names, **figures)

    @cached_property
    def _variance(self) -> float:
        observed = self.observed
        return float(np.var(observed)) if observed is not None and np.ptp(observed) else 0.0

    def _run(self, program: Program, values: Sequence[Any]) -> Sequence[Any]:
        """Every output is a mean over the rows, so it can be taken block by block."""
        if len(self._blocks) == 1:
            return super()._run(program, values)
        shares = [len(block[0]) / self.rows for block in self._blocks]
        parts = [program(len(block[0]), *values, *block) for block in self._blocks]
        return [sum(map(operator.mul, shares, outputs)) for outputs in zip(*parts, strict=True)]


# Shares of the largest curvature, from which the Hessian's smallest can be trusted.
_CLEAR_CURVATURE = 1e-11
_CLEAR_SADDLE = 1e-8
_UNEVEN = 30  # a ratio of columns' sizes. Plain descent slows down by its square.


class LeastSquares(Loss):
    name, method = "squared", "least squares"
    needs_corner_steps = False  # squaring smooths the corners enough for Newton's method
    least_value = 0.0

    @staticmethod
    def of_a_row(observed: Node, modelled: Node) -> Node:
        return apply("^", apply("-", modelled, observed), number(2))

    @classmethod
    def residual(cls, observed: Node, modelled: Node) -> Node:
        return apply("-", modelled, observed)

    def quadratic(self, point: Point, least_scale: Floats | float = 0.0) -> Quadratic:
        """Gauss-Newton, which makes damped Newton Levenberg-Marquardt."""
        return Quadratic.from_residuals(self._factor(point), self.rows, least_scale)

    def curvature(self, point: Point) -> Quadratic:
        """Gauss-Newton is blind to a saddle, but resolves a narrower valley than the Hessian."""
        exact = super().quadratic(point)
        shares = exact.curvatures / np.abs(exact.curvatures).max()
        is_clear = np.abs(shares).min() > _CLEAR_CURVATURE or shares.min() < -_CLEAR_SADDLE
        return exact if is_clear else self.quadratic(point)

    def first_guess(self, point: Point) -> Point | None:
        """Solve for the parameters that enter linearly, such as a and c in a*exp(-k*t) + c.

        While those are far off, the others would be bent out of shape to make up for them.
        """
        linear = self._linear
        if not 0 < len(linear) < len(point):
            return None
        factor = triangle(self._factor(point)[:, [*linear, -1]])
        model, guess = Quadratic.from_residuals(factor, self.rows, 0), np.array(point)
        guess[linear] += model.unscale(model.to_stationary())
        return list(map(float, guess.astype(self.dtype)))

    @cached_property
    def is_kinked(self) -> bool:
        """Roots and powers in a model are taken to be away from their cusps."""
        return self.has_corners

    @property
    def has_uneven_columns(self) -> bool:
        """For a linear regression with a constant, which rescaling its columns leaves the same."""
        slopes = stable_gradient(self._residual, self.variables)
        columns = [self.data[slope.name] for slope in slopes if slope.name in self.data]
        if ONE not in slopes or len(columns) != len(slopes) - 1:
            return False
        sizes = [1, *(float(np.abs(values).mean()) for values in columns)]
        return max(sizes) > _UNEVEN * min(sizes)

    def _goodness(self, point: Point) -> FitQuality:
        return self._scored(self.value(point), nonlinear=len(point) - len(self._linear))

    def _dispersion(self, minimum: Point, spare_rows: int) -> float:
        return 2 * self.value(minimum) / spare_rows

    def _factor(self, point: Point) -> Floats:
        """The R of [Jacobian | residuals], built up block by block."""
        size = len(point) + 1
        triangles: list[Floats] = [np.zeros((size, size))]
        for block in self._blocks:
            columns = np.empty((size, len(block[0])))
            outputs = self._jacobian(len(block[0]), *map(self.dtype, point), *block)
            for column, values in zip(columns, outputs, strict=True):
                column[:] = values
            triangles.append(triangle(columns.T))
        return triangle(np.vstack(triangles))

    @cached_property
    def _residual(self) -> Node:
        return stabilise(self.residual(*self._sides))

    @cached_property
    def _jacobian(self) -> Program:
        outputs = [*stable_gradient(self._residual, self.variables), self._residual]
        return array_program(outputs, [*self.variables, *self.data], self.dtype)

    @cached_property
    def _linear(self) -> list[int]:
        return [*map(self.variables.index, linear_parameters(self._residual, self.variables))]


_TINY = number(1e-300)


class LogLoss(Loss):
    """The observed side is 0 or 1, and the modelled side is the probability of 1."""

    name, method = "log", "log loss"

    @staticmethod
    def of_a_row(observed: Node, modelled: Node) -> Node:
        """A row that is certain and right costs 0, not 0 × ln(0).

        So the logarithm that is multiplied by 0 is kept off 0. That of a sigmoid needs no help.
        """
        y, p, q = observed, modelled, apply("-", ONE, modelled)
        if stabilise(p).op != "sigmoid":
            p = apply("+", p, apply("*", _TINY, apply("-", ONE, y)))
            q = apply("+", q, apply("*", _TINY, y))
        return _surprise(y, p, q)

    @classmethod
    def printed(cls, observed: Node, modelled: Node) -> Node:
        return apply("mean", _surprise(observed, modelled, apply("-", ONE, modelled)))

    @classmethod
    def residual(cls, observed: Node, modelled: Node) -> Node:
        return apply("sqrt", cls.of_a_row(observed, modelled))

    def _goodness(self, point: Point) -> FitQuality:
        """A row counts as 1 from a probability of 1/2 up."""
        values = dict(zip(self.variables, map(np.float64, point), strict=True)) | self.data
        chances = evaluate(stabilise(self._sides[1]), values, self.rows)
        observed = np.asarray(self.observed)
        fitted, flat = (np.where(observed, p, 1 - p) for p in (chances, observed.mean()))
        return self._scored(
            float(np.mean((chances - observed) ** 2)),
            accuracy=float(np.mean((chances >= 0.5) == observed)),
            likelihood_gain=float(np.log(fitted / flat).sum()),
        )

    def _dispersion(self, minimum: Point, spare_rows: int) -> float:
        return 1 / self.rows


LOSSES: Mapping[str, type[Loss]] = {loss.name: loss for loss in (LeastSquares, LogLoss)}


def linear_parameters(residual: Node, names: Sequence[str]) -> list[str]:
    """Those that enter linearly all together. Of a*b*x, that is a or b, but not both."""
    slopes = dict(zip(names, map(names_in, stable_gradient(residual, names)), strict=True))
    linear: list[str] = []
    for name in names:
        if not {name, *linear}.intersection(slopes[name]):
            linear.append(name)
    return linear


def _surprise(y: Node, p: Node, q: Node) -> Node:
    """-(y*ln(p) + (1 - y)*ln(q))"""
    if_one, if_zero = apply("*", y, apply("ln", p)), apply("*", apply("-", ONE, y), apply("ln", q))
    return apply("neg", apply("+", if_one, if_zero))
