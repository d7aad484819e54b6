"""Fit many candidates at once, solving exactly for the parameters that enter linearly.

In a*exp(-k*x) + c, the best a and c for a given k are a linear regression, so a candidate is just
its k. This is variable projection (Golub and Pereyra, 1973), with Kaufman's Jacobian (1975).
Arrays have a candidate on each line, and a row of the table in each column.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.fitting.starts.phases import Phases
from gdcli.descent.fitting.starts.sampling import Sample
from gdcli.descent.fitting.starts.waves import WaveSpeeds
from gdcli.descent.problem.least_squares import linear_parameters
from gdcli.expression.numeric.program import array_program
from gdcli.expression.numeric.stable import stable_gradient
from gdcli.expression.tree import ZERO, Node, names_in, rewrite

_NEW_DIRECTION = 1e-11  # a term with a smaller share of its own only repeats the earlier ones
_NYQUIST = 1.000001  # half turns from row to row, with room for rounding
_CANDIDATES_IN_CACHE = 200
_FIRST_DAMPING, _LEAST_DAMPING, _MOST_DAMPING = 1e-3, 1e-13, 1e3
_EASING, _STIFFENING = 8, 10  # what divides the damping after a fall, and multiplies it otherwise
_SETTLED = 1e-10  # a smaller relative fall in the loss ends the polishing


class Solution(NamedTuple):
    losses: Floats  # infinite where the equation has no value, or a wave is too fast for the rows
    linear: Floats  # the best values of the linear parameters
    residuals: Floats
    directions: list[Floats]  # in which the linear parameters move the residuals; orthonormal


class Curve:
    """A residual as a function of its `nonlinear` parameters alone."""

    def __init__(self, residual: Node, names: Sequence[str], data: Mapping[str, Floats]) -> None:
        linear = linear_parameters(residual, names)
        self.residual = residual
        self.nonlinear = [name for name in names if name not in linear]
        terms = dict(zip(linear, stable_gradient(residual, linear), strict=True))
        # Terms that are the same for all candidates come first, and are worked on only once.
        self.linear = sorted(linear, key=lambda name: bool({*names} & {*names_in(terms[name])}))
        rest = rewrite(residual, lambda node: _at_zero(node, linear))
        inputs = [*self.nonlinear, *data]
        self._terms = array_program([rest, *(terms[name] for name in self.linear)], inputs)
        slopes = stable_gradient(residual, self.nonlinear)
        self._slopes = array_program(slopes, [*self.linear, *inputs]) if slopes else None
        self.wave_speeds = WaveSpeeds(residual, self.nonlinear, data)
        self.phases = Phases(residual, self.nonlinear, data)

    def losses(self, points: Floats, rows: Sample) -> Floats:
        blocks = np.array_split(points, 1 + len(points) // _CANDIDATES_IN_CACHE)
        return np.concatenate([self.solve(block, rows).losses for block in blocks])

    def solve(self, points: Floats, rows: Sample) -> Solution:
        """By modified Gram-Schmidt, which keeps the digits that the normal equations lose."""
        count, size = len(points), len(self.linear)
        outputs = self._terms(1, *points.T[:, :, None], *rows.columns.values())
        rest, *terms = (np.atleast_2d(output * rows.weights) for output in outputs)
        directions: list[Floats] = []
        triangle = np.zeros((size + 1, size, count))
        for place, term in enumerate(terms):
            own, triangle[place, :place] = _without(directions, term, count)
            length = np.sqrt(np.vecdot(own, own))
            length[~(length > _NEW_DIRECTION * np.sqrt(np.vecdot(term, term)))] = np.inf
            directions.append(own / length[:, None])
            triangle[place, place] = length
        residuals, shares = _without(directions, rest, count)
        linear = np.zeros((size, count))
        for place in reversed(range(size)):
            later = (triangle[place + 1 : size, place] * linear[place + 1 :]).sum(axis=0)
            linear[place] = -(shares[place] + later) / triangle[place, place]
        losses = np.vecdot(residuals, residuals) + np.zeros(count)
        is_valid = (losses >= 0) & (self.wave_speeds.half_turns(points, rows.columns) <= _NYQUIST)
        return Solution(np.where(is_valid, losses, np.inf), linear.T, residuals, directions)

    def polish(self, points: Floats, rows: Sample, steps: int) -> tuple[Floats, Floats]:
        """Levenberg-Marquardt steps for each candidate. Gives points and losses, the best first."""
        points, damping = self.phases.wrapped(points), np.full(len(points), _FIRST_DAMPING)
        losses, matrices, slopes = self._parabolas(points, rows)
        for _ in range(steps):
            scale = np.sqrt(np.einsum("cii->ci", matrices))
            scale[scale == 0] = 1
            damped = matrices / scale[:, None] / scale[:, :, None]
            damped += damping[:, None, None] * np.eye(points.shape[1])
            step = np.linalg.solve(damped, (slopes / scale)[:, :, None])[:, :, 0] / scale
            tried = self.phases.wrapped(points - step)
            found = self._parabolas(tried, rows)
            falls = found[0] < losses
            if ((abs(found[0] - losses) <= _SETTLED * losses) | (damping > _MOST_DAMPING)).all():
                break
            for kept, new in zip((points, losses, matrices, slopes), (tried, *found), strict=True):
                kept[falls] = new[falls]
            damping = np.where(
                falls, np.maximum(damping / _EASING, _LEAST_DAMPING), damping * _STIFFENING
            )
        order = losses.argsort(kind="stable")
        return points[order], losses[order]

    def _parabolas(self, points: Floats, rows: Sample) -> tuple[Floats, Floats, Floats]:
        """The loss, JᵀJ and Jᵀr of each candidate."""
        solution = self.solve(points, rows)
        parameters = np.hstack([solution.linear, points]).T[:, :, None]
        jacobian = np.empty((len(points), points.shape[1], len(rows.weights)))
        slopes = self._slopes(1, *parameters, *rows.columns.values()) if self._slopes else ()
        for place, slope in enumerate(slopes):
            jacobian[:, place] = slope * rows.weights
        jacobian[~np.isfinite(jacobian)] = 0
        for direction in solution.directions:
            jacobian -= np.vecdot(jacobian, direction[:, None])[:, :, None] * direction[:, None]
        matrices = jacobian @ jacobian.transpose(0, 2, 1)
        matrices[~np.isfinite(matrices).all(axis=(1, 2))] = 0
        return solution.losses, matrices, np.vecdot(jacobian, solution.residuals[:, None])


def _without(directions: Sequence[Floats], vectors: Floats, count: int) -> tuple[Floats, Floats]:
    """What is left of the vectors, and how much of each direction was taken out."""
    shares = np.empty((len(directions), count))
    for place, direction in enumerate(directions):
        shares[place] = share = np.vecdot(vectors, direction)
        vectors = vectors - share[:, None] * direction
    return vectors, shares


def _at_zero(node: Node, linear: Sequence[str]) -> Node:
    """With the linear parameters at 0, whole terms drop out."""
    vanishes = (
        node.name in linear
        or (node.op == "*" and ZERO in node.args)
        or (node.op in ("/", "neg") and node.args[0] is ZERO)
        or (node.op in ("+", "-") and node.args == (ZERO, ZERO))
    )
    return ZERO if vanishes else node
