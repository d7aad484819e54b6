"""A straight line through the rows: ridge, logistic or Poisson regression, as the loss decides."""

import numpy as np

from gdcli.boosting.losses import GradientLoss
from gdcli.data.columns import Floats

_MOST_STEPS, _MOST_HALVINGS = 100, 30
_SMALL_GAIN = 1e-6  # of the cost, relative
_LEAST_CURVATURE = 1e-9  # of the greatest. Terms that repeat each other leave a direction flat


class Regression:
    """The rows of one fit. `x` is [row, term], and its first term is the constant 1."""

    def __init__(self, x: Floats, y: Floats, weights: Floats, loss: GradientLoss) -> None:
        self._x, self._y, self._loss = x, y, loss
        self._weights = (weights / weights.mean())[:, None]
        self._products = x.T @ (self._weights * x)

    def fit(self, start: Floats, penalty: float = 0.0) -> Floats:
        """The coefficients [term, vote] with the least total loss + `penalty` / 2 × their squares.

        It is gradient descent with conjugate directions, in coordinates where the terms are
        unrelated. There the squared loss takes one step, and the others about ten.
        """
        x, y, loss, weights = self._x, self._y, self._loss, self._weights
        penalties = np.append(0, np.full(x.shape[1] - 1, penalty))[:, None]  # spare the constant

        def cost_of(coefficients: Floats, scores: Floats) -> float:
            misses = weights[:, 0] @ loss.costs(y, scores)
            return float(misses + (penalties * coefficients**2).sum() / 2)

        found, scores = start, x @ start
        cost, earlier = cost_of(found, scores), None
        for _ in range(_MOST_STEPS):
            slopes, curvatures = loss.slopes(y, scores)
            curvatures = weights if curvatures is None else weights * curvatures
            gradient = x.T @ (weights * slopes) + penalties * found
            if earlier is None:
                hessian = curvatures.mean() * self._products + np.diagflat(penalties)
                inverse = np.linalg.pinv(hessian, _LEAST_CURVATURE, hermitian=True)
            direction = downhill = -inverse @ gradient
            if not (steepness := -np.vdot(downhill, gradient)) > _SMALL_GAIN * cost:
                break
            if earlier:
                old_gradient, old_steepness, old_direction = earlier
                share = (steepness + np.vdot(downhill, old_gradient)) / old_steepness
                direction = downhill + max(share, 0) * old_direction
            earlier = gradient, steepness, direction

            moves = x @ direction
            bend = (curvatures * moves**2).sum() + (penalties * direction**2).sum()
            step = -np.vdot(gradient, direction) / bend  # Newton's, along that direction
            for _ in range(_MOST_HALVINGS):
                trial = found + step * direction, scores + step * moves
                if (new_cost := cost_of(*trial)) < cost:
                    (found, scores), cost = trial, new_cost
                    break
                step /= 2
            else:
                break
        return found
