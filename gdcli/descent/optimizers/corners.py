"""BFGS, for functions with corners.

Second derivatives are blind to a corner, but the jump in the gradient across it is not.
Lewis and Overton (2013), "Nonsmooth optimization via quasi-Newton methods".
"""

import math

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.gradient_descent import Move
from gdcli.descent.problem.objective import CORNERED, Objective, Point
from gdcli.descent.problem.quadratic import Quadratic, norm, triangle
from gdcli.expression.derivative import gradient as differentiate
from gdcli.expression.numeric.program import array_program
from gdcli.expression.tree import apply, depending_on, walk

_SAMPLED_ROWS = 5000
_FIRST_STEP = 0.1  # as a share of the start's size
_MOST_TRIALS = 64  # halvings enough to use up a float's digits
# Wolfe's two constants, at their usual values.
_FALL = 1e-4
_EASING = 0.9


class AcrossCorners:
    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self._axes: Floats | None = None
        self._inverse = np.eye(len(objective.variables))  # of the Hessian, along the axes

    def choose(self, number: int, point: Point, value: float, gradient: Point) -> Move:
        if self._axes is None:
            self._axes = _even_axes(self._objective, point)
            first_move = norm(self._axes @ (self._axes.T @ gradient))
            self._inverse *= _FIRST_STEP * max(1, math.hypot(*point)) / (first_move or 1)
        slopes = self._axes.T @ gradient
        along_axes = -self._inverse @ slopes
        direction = self._axes @ along_axes
        rate, new_gradient = self._search(point, value, float(slopes @ along_axes), direction)
        if not rate:  # far out on a tail, the direction itself may have overflowed
            return Move(rate, (-direction).tolist(), landing=point)
        if new_gradient is None:
            self._inverse *= max(rate, 1)  # the slope never eased, so go further next time
        else:
            self._learn(rate * along_axes, self._axes.T @ new_gradient - slopes)
        following = (point + rate * direction).astype(self._objective.dtype).tolist()
        return Move(rate, (-direction).tolist(), landing=following)

    def _learn(self, step: Floats, change: Floats) -> None:
        if (bend := step @ change) > 0:
            pulled = self._inverse @ change / bend
            both = np.outer(step, pulled)
            self._inverse += (1 + change @ pulled) / bend * np.outer(step, step) - both - both.T

    def _search(
        self, point: Point, value: float, slope: float, direction: Floats
    ) -> tuple[float, Floats | None]:
        """The weak Wolfe conditions: far enough down, and past the point where the slope eases."""
        short, long, rate = 0.0, math.inf, 1.0
        for _ in range(_MOST_TRIALS if slope < 0 else 0):
            following = (point + rate * direction).tolist()
            reached, *slopes = self._objective.evaluate(*following)
            fell = reached < value + _FALL * rate * slope and np.isfinite(slopes).all()
            if not fell or self._objective.jumps_a_pole(point, following):
                long = rate
            elif direction @ slopes < _EASING * slope:
                short = rate
            else:
                return rate, np.array(slopes)
            rate = (short + long) / 2 if long < math.inf else 2 * short
        return short, None


def _even_axes(objective: Objective, point: Point) -> Floats:
    """Directions along which the rows' corners move equally, whatever the columns' units."""
    variables, size = objective.variables, len(point)
    varying = depending_on(variables, objective.tree)
    corners = [node for node in walk(objective.tree) if node.op in CORNERED and node in varying]
    if not (corners and objective.rows):
        return np.eye(size)
    sample = [values[:: 1 + objective.rows // _SAMPLED_ROWS] for values in objective.data.values()]
    rows, blocks = len(sample[0]), [np.zeros((size + 1, size + 1))]
    for corner in corners:
        gap = apply("-", *corner.args) if len(corner.args) == 2 else corner.args[0]
        program = array_program(
            [*differentiate(gap, variables), gap], [*variables, *objective.data]
        )
        blocks.append(
            np.column_stack(
                [np.broadcast_to(c, rows) for c in program(rows, *np.array(point), *sample)]
            )
        )
    model = Quadratic.from_residuals(triangle(np.nan_to_num(np.vstack(blocks))), rows, 0)
    axes: Floats = model.axes / np.sqrt(np.where(model.resolved, model.curvatures, 1))
    return axes / model.scale[:, None]
