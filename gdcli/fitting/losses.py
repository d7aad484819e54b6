"""What is minimised when an equation is fitted: least squares, or the log loss.

The parameters reach a row through one number, its score: a residual, or the log-odds. A loss says
what a score costs. Its curvature is then mostly one matrix product of the scores' slopes, which is
far quicker than a mean over the rows for each pair of parameters.
"""

import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, ClassVar, NamedTuple

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.objective import DType, Objective, Point
from gdcli.descent.quadratic import EPSILON, Quadratic, triangle
from gdcli.expression.derivative import is_linear, linear_parameters
from gdcli.expression.program import Program, array_program, evaluate, per_row
from gdcli.expression.rounding import stabilise, stable_gradient
from gdcli.expression.tree import ONE, ZERO, Node, apply, number, symbol
from gdcli.fitting.quality import FitQuality

_SCORE = symbol("`score")  # no user's name has a `
_BLOCK = 8192  # rows that fit in the processor's cache
_LEAST_ROUNDING = 32 * EPSILON  # of a value, for the rows that a sample has missed
_FEW_PARAMETERS = 8  # up to which dot products are quicker than a matrix product
# A fit this close to the best one is as good for every purpose.
_NEAR_STANDARD_ERRORS = 0.1
_NEAR_R_SQUARED = 0.9999  # where the best fit is perfect, and has no standard errors

Sides = tuple[Node, Node]  # the observed one, and the modelled one


class Weighting(NamedTuple):
    formula: Node  # of columns
    is_absolute: bool  # it is each row's known error, and not a relative weight

    @property
    def root(self) -> Node:
        """What a row's residual is multiplied by."""
        return ONE / self.formula if self.is_absolute else apply("sqrt", self.formula)

    def applied(self, cost: Node) -> Node:
        return cost / self.formula**2 if self.is_absolute else self.formula * cost


class Loss(Objective, ABC):
    """The mean over the rows of what each one costs."""

    name: ClassVar[str]  # as --loss and a saved fit have it
    method: ClassVar[str]
    information_cost: ClassVar[int]  # its curvature in the score, where a row's variance is 1

    def __init__(
        self,
        observed: Node,
        modelled: Node,
        variables: Sequence[str],
        data: Mapping[str, Floats],
        dtype: DType = np.float64,
        weighting: Weighting | None = None,
    ) -> None:
        self._sides, self._weighting = (observed, modelled), weighting
        self._score, self._cost = self.score_and_cost(self._sides, weighting)
        super().__init__(apply("mean", _at_score(self._score, self._cost)), variables, data, dtype)
        self._sums, self._slopes_alone = lru_cache(maxsize=3)(self._summed), self.evaluate
        is_whole = self.rows <= _BLOCK or self.tree.args[0].first_reduction
        size = self.rows if is_whole else _BLOCK
        self._blocks = [
            [values[n : n + size] for values in self.data.values()]
            for n in range(0, self.rows, size)
        ]
        self._is_one_pass, self.evaluate = False, self._value_and_slopes

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (*self._sides, self.variables, self.data, self.dtype, self._weighting)

    @staticmethod
    @abstractmethod
    def score_and_cost(sides: Sides, weighting: Weighting | None) -> tuple[Node, Node]:
        """A row's score, and its cost as a function of `_SCORE`."""

    @classmethod
    @abstractmethod
    def printed(cls, observed: Node, modelled: Node) -> Node:
        """What a row costs, as a textbook has it."""

    @classmethod
    def residual(cls, observed: Node, modelled: Node) -> Node:
        """Its square is what a row costs."""
        return apply("sqrt", _at_score(*cls.score_and_cost((observed, modelled), None)))

    @abstractmethod
    def goodness(self, point: Point) -> FitQuality:
        """The figures that any point has."""

    @abstractmethod
    def variance(self, minimum: Point, spare_rows: int) -> float:
        """Of an observation whose weight is 1, as a multiple of what the loss assumes."""

    @property
    def curvature_per_row(self) -> float:
        """The covariance is this times the variance, over the loss's curvature."""
        return self.information_cost / self.rows

    @cached_property
    def root_weights(self) -> Floats:
        return per_row(self._weighting.root if self._weighting else ONE, self.data, self.rows)

    @cached_property
    def observed(self) -> Floats | None:
        """The observed side of each row, unless it has a parameter."""
        side = self._sides[0]
        return per_row(side, self.data, self.rows) if side.uses_only(self.data) else None

    @cached_property
    def value_without_a_fit(self) -> float:
        """That of always guessing the mean."""
        return self._variance or super().value_without_a_fit

    @cached_property
    def linear(self) -> list[int]:
        """The places of the parameters that enter the score linearly."""
        return [*map(self.variables.index, linear_parameters(self._score, *self.variables))]

    @property
    def is_logistic_regression(self) -> bool:
        return False

    def expect_newton(self) -> None:
        """It wants the curvature wherever it goes, so one pass over a long table gives all."""
        self._is_one_pass = len(self._blocks) > 1 and self.dtype is np.float64

    def value(self, point: Point) -> float:
        return self._sums(*point)[0][0] if self._is_one_pass else super().value(point)

    def rounding(self, point: Point) -> float:
        """Its bound is a mean over the rows, so some of a long table stand for all."""
        if len(self._blocks) == 1:
            return super().rounding(point)
        return max(self._sample.rounding(point), _LEAST_ROUNDING * abs(self.value(point)))

    def hessian(self, point: Point) -> Floats:
        hessian = self._products(point).copy()
        pairs, program = self._bends
        for (i, j), bend in zip(pairs, program(*point), strict=True):
            hessian[j, i] = hessian[i, j] = hessian[i, j] + bend
        return hessian

    @np.errstate(all="ignore")
    def is_as_good(self, point: Point, minimum: Point) -> bool:
        if self.clean_value(minimum) == 0:
            return self.goodness(point).r_squared >= _NEAR_R_SQUARED
        root = self.quadratic(minimum).inverse_root
        variance = self.variance(minimum, self.rows - root.shape[1]) * self.curvature_per_row
        errors = np.sqrt(variance * np.vecdot(root, root))
        return bool((np.abs(np.subtract(point, minimum)) <= _NEAR_STANDARD_ERRORS * errors).all())

    def _scored(self, rmse: float, mean_square: float, **figures: Any) -> FitQuality:
        """R² weighs the rows as the loss does."""
        r_squared = 1 - mean_square / self._variance if self._variance else math.nan
        names, figures = tuple(self.variables), figures | {"is_weighted": bool(self._weighting)}
        return FitQuality(names, self.rows, self.rows - len(names), rmse, r_squared, **figures)

    @cached_property
    def _variance(self) -> float:
        if (observed := self.observed) is None or not np.ptp(observed):
            return 0.0
        if not self._weighting:
            return float(np.var(observed))
        weights = self.root_weights**2
        return float(np.mean(weights * (observed - np.average(observed, weights=weights)) ** 2))

    @cached_property
    def _sample(self) -> "Loss":
        data: dict[str, Any] = {name: x[:: len(self._blocks)] for name, x in self.data.items()}
        return type(self)(*self._sides, self.variables, data, self.dtype, self._weighting)

    def _value_and_slopes(self, *point: float) -> tuple[float, ...]:
        # A slope may be infinite on a row that has no pull, which only the plain gradient allows.
        if self._is_one_pass and math.isfinite(sum(found := self._sums(*point)[0])):
            return found
        return self._slopes_alone(*point)

    def _products(self, point: Point) -> Floats:
        """The mean of cost'' × slope × slope: the Hessian, if the score were linear."""
        self.expect_newton()
        return self._sums(*point)[1]

    @np.errstate(all="ignore")
    def _summed(self, *point: float) -> tuple[tuple[float, ...], Floats]:
        trees = _row_trees(self._score, self._cost, tuple(self.variables))
        program = array_program(trees, [*self.variables, *self.data], self.dtype)
        size, value = len(point), 0.0
        slopes, products = np.zeros(size), np.zeros((size, size))
        room = np.empty((size, len(self._blocks[0][0])))  # new memory for each block would be slow
        for block in self._blocks:
            rows = len(block[0])
            costs, pulls, roots, *outputs = program(rows, *map(self.dtype, point), *block)
            lines = _stacked(outputs, room[:, :rows])
            value += costs.sum()
            slopes += lines @ pulls
            if np.ndim(roots):
                lines *= roots
                lines[:, np.flatnonzero(roots == 0)] = 0  # a certain row's slope may be infinite
            is_few = size <= _FEW_PARAMETERS
            dots = np.vecdot(lines[:, None], lines) if is_few else lines @ lines.T
            products += dots if np.ndim(roots) else dots * roots**2
        return (float(value) / self.rows, *(slopes / self.rows).tolist()), products / self.rows

    @cached_property
    def _bends(self) -> tuple[Sequence[tuple[int, int]], Program]:
        bends = _bend_trees(self._score, self._cost, tuple(self.variables))
        return list(bends), self._compile(list(bends.values())) if bends else lambda *_: ()

    @cached_property
    def _slopes(self) -> Sequence[Node]:
        return stable_gradient(self._score, self.variables)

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
_WELL_CONDITIONED = 1e-5  # and from which JᵀJ keeps ten digits
_TINY_GAIN, _SMALL_BENDS = 1e-8, 0.3  # shares of the loss, and of the slopes' curvature
_UNEVEN = 30  # a ratio of columns' sizes. Plain descent slows down by its square.


class LeastSquares(Loss):
    name, method = "squared", "least squares"
    needs_corner_steps = False  # squaring smooths the corners enough for Newton's method
    least_value = 0.0
    information_cost = 2

    @staticmethod
    def score_and_cost(sides: Sides, weighting: Weighting | None) -> tuple[Node, Node]:
        residual = stabilise(LeastSquares.residual(*sides))
        return residual * weighting.root if weighting else residual, _SCORE**2

    @classmethod
    def printed(cls, observed: Node, modelled: Node) -> Node:
        return (modelled - observed) ** 2

    @classmethod
    def residual(cls, observed: Node, modelled: Node) -> Node:
        return modelled - observed

    def quadratic(self, point: Point, least_scale: Floats | float = 0.0) -> Quadratic:
        """Gauss-Newton, which makes damped Newton Levenberg-Marquardt."""
        if len(self._blocks) > 1:  # where a QR decomposition would take most of the time
            products, slopes = self._products(point), np.array(self.evaluate(*point)[1:])
            model = Quadratic.from_hessian(slopes, products, least_scale)
            if model.curvatures.min() > _WELL_CONDITIONED * model.curvatures.max():
                return model
        return Quadratic.from_residuals(self._factor(point), self.rows, least_scale)

    def curvature(self, point: Point) -> Quadratic:
        """Gauss-Newton is blind to a saddle, but resolves a narrower valley than the Hessian."""
        exact = super().quadratic(point)
        shares = exact.curvatures / np.abs(exact.curvatures).max()
        is_clear = np.abs(shares).min() > _CLEAR_CURVATURE or shares.min() < -_CLEAR_SADDLE
        return exact if is_clear else self.quadratic(point)

    @np.errstate(all="ignore")
    def is_parabola_between(self, start: Point, end: Point) -> bool:
        """It is, over a step that gains next to nothing, if the rows' slopes give its curvature.

        On a tail or at a point of inflection the slopes have faded, and their bends give it all.
        """
        products, step = self._products(start), np.subtract(end, start)
        if self.is_kinked or not step @ products @ step < _TINY_GAIN * self.value(start):
            return False
        model = Quadratic.from_hessian(step, products, 0)
        root, bends = model.inverse_root, self.hessian(start) - products
        is_clear = model.curvatures.min() > _CLEAR_SADDLE * model.curvatures.max()
        return bool(is_clear and np.linalg.norm(root.T @ bends @ root) < _SMALL_BENDS)

    def first_guess(self, point: Point) -> Point | None:
        """Solve for the parameters that enter linearly, such as a and c in a*exp(-k*t) + c.

        While those are far off, the others would be bent out of shape to make up for them.
        """
        linear = self.linear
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
        slopes = self._slopes
        columns = [self.data[slope.name] for slope in slopes if slope.name in self.data]
        if ONE not in slopes or len(columns) != len(slopes) - 1:
            return False
        sizes = [1, *(float(np.abs(values).mean()) for values in columns)]
        return max(sizes) > _UNEVEN * min(sizes)

    def goodness(self, point: Point) -> FitQuality:
        """AIC counts the variance as a parameter, as R does."""
        value = plain = self.value(point)
        log_variance = np.log(2 * np.pi * self.clean_value(point))
        if self._weighting:
            plain = float(np.mean(self.per_row(self.residual(*self._sides), point) ** 2))
            log_variance -= 2 * np.log(self.root_weights).mean()
        return self._scored(
            math.sqrt(plain),
            value,
            residual_sum=value * self.rows,
            aic=float(self.rows * (log_variance + 1) + 2 * (len(point) + 1)),
            has_known_errors=bool(self._weighting and self._weighting.is_absolute),
            nonlinear=len(point) - len(self.linear),
        )

    def variance(self, minimum: Point, spare_rows: int) -> float:
        if self._weighting and self._weighting.is_absolute:
            return 1.0
        return self.value(minimum) * self.rows / spare_rows if spare_rows > 0 else math.nan

    def slopes_and_residuals(self, point: Point) -> Floats:
        """A line for each parameter, and a last one. All are weighted."""
        return np.hstack([*self._jacobians(point)])

    def _factor(self, point: Point) -> Floats:
        """The R of [Jacobian | residuals], built up block by block."""
        blocks = self._jacobians(point)
        padding = np.zeros((len(point) + 1,) * 2)  # so that R is square, however few the rows
        parts = (triangle(block.T) if len(self._blocks) > 1 else block.T for block in blocks)
        return triangle(np.vstack([padding, *parts]))

    def _jacobians(self, point: Point) -> Iterator[Floats]:
        outputs = [*self._slopes, self._score]
        program = array_program(outputs, [*self.variables, *self.data], self.dtype)
        for block in self._blocks:
            room = np.empty((len(outputs), len(block[0])))
            yield _stacked(program(len(block[0]), *map(self.dtype, point), *block), room)


_TINY = number(1e-300)
_SHORT_STEP = 1e-3  # in log-odds


class LogLoss(Loss):
    """The observed side is 0 or 1, and the modelled side is the probability of 1."""

    name, method = "log", "log loss"
    information_cost = 1

    @staticmethod
    def score_and_cost(sides: Sides, weighting: Weighting | None) -> tuple[Node, Node]:
        """A row that is certain and right costs 0, not 0 × ln(0)."""
        y, score = sides[0], stabilise(sides[1])
        if score.op == "sigmoid":
            against = ONE - number(2) * y  # -1 for a 1, and 1 for a 0
            score, cost = score.args[0], apply("softplus", against * _SCORE)
        else:
            cost = _surprise(y, _SCORE + _TINY * (ONE - y), ONE - _SCORE + _TINY * y)
        return score, weighting.applied(cost) if weighting else cost

    @classmethod
    def printed(cls, observed: Node, modelled: Node) -> Node:
        return _surprise(observed, modelled, ONE - modelled)

    @property
    def is_logistic_regression(self) -> bool:
        return is_linear(self._score, self.variables) and stabilise(self._sides[1]).op == "sigmoid"

    def is_parabola_between(self, start: Point, end: Point) -> bool:
        """A row's curvature changes by at most the factor e^d while its log-odds change by d."""
        if not self.is_logistic_regression:
            return False
        return bool(np.abs(np.subtract(end, start)) @ self._steepest < _SHORT_STEP)

    @cached_property
    def _steepest(self) -> Floats:
        """The most that each parameter of a logistic regression moves a row's log-odds."""
        slopes = (evaluate(slope, self.data, self.rows) for slope in self._slopes)
        return np.array([max(np.max(values), -np.min(values)) for values in slopes])

    def goodness(self, point: Point) -> FitQuality:
        """A row counts as 1 from a probability of 1/2 up."""
        chances, weights = self._chances(point), self.root_weights**2
        observed = np.asarray(self.observed)
        flat = np.average(observed, weights=weights)
        surprise = self.value(point) * self.rows
        gain = -float(surprise + weights @ np.log(np.where(observed, flat, 1 - flat)))
        return self._scored(
            math.sqrt(np.mean((chances - observed) ** 2)),
            float(np.mean(weights * (chances - observed) ** 2)),
            residual_sum=2 * surprise,
            aic=2 * (surprise + len(point)),
            accuracy=float(np.average((chances >= 0.5) == observed, weights=weights)),
            likelihood_gain=gain if self._counts_cases else gain / float(weights.mean()),
        )

    def variance(self, minimum: Point, spare_rows: int) -> float:
        """Pearson's residuals give relative weights their scale, as in R's quasibinomial."""
        if spare_rows <= 0:
            return math.nan
        if self._counts_cases:
            return 1.0
        chances = self._chances(minimum)
        right = np.where(np.asarray(self.observed), chances, 1 - chances)
        return float(self.root_weights**2 @ (1 / right - 1)) / spare_rows

    @cached_property
    def _counts_cases(self) -> bool:
        """Whole weights say how many cases a row stands for, as in R's binomial."""
        weights = self.root_weights**2
        return np.allclose(weights, weights.round(), rtol=1e-12, atol=0)

    def _chances(self, point: Point) -> Floats:
        return self.per_row(stabilise(self._sides[1]), point)


LOSSES: Mapping[str, type[Loss]] = {loss.name: loss for loss in (LeastSquares, LogLoss)}


def _stacked(outputs: Sequence[Any], matrix: Floats) -> Floats:
    """A line for each output, though some are the same for all rows."""
    for line, values in zip(matrix, outputs, strict=True):
        line[:] = values
    return matrix


@lru_cache(maxsize=16)  # one equation is often fitted to many small tables
def _row_trees(score: Node, cost: Node, names: Sequence[str]) -> Sequence[Node]:
    """A row's cost, cost', √cost'', and the score's slopes."""
    (pull,) = stable_gradient(cost, [_SCORE.name])
    root = apply("sqrt", *stable_gradient(pull, [_SCORE.name]))
    return [_at_score(score, tree) for tree in (cost, pull, root)] + stable_gradient(score, names)


@lru_cache(maxsize=16)
def _bend_trees(score: Node, cost: Node, names: Sequence[str]) -> Mapping[tuple[int, int], Node]:
    """The rest of the Hessian: the mean of cost' × the score's second derivatives."""
    _, pull, _, *slopes = _row_trees(score, cost, names)
    return {
        (i, j): apply("mean", apply("unless_level", pull * bend, pull, pull))
        for i, slope in enumerate(slopes)
        if slope.uses(names)
        for j, bend in enumerate(stable_gradient(slope, names)[: i + 1])
        if bend is not ZERO
    }


@lru_cache(maxsize=16)
def _at_score(score: Node, cost: Node) -> Node:
    return cost.substituted({_SCORE: score})


def _surprise(y: Node, p: Node, q: Node) -> Node:
    return -(y * apply("ln", p) + (ONE - y) * apply("ln", q))
