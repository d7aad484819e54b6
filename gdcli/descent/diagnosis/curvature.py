"""The second-derivative test. It is quick, and settles most points in plain floats."""

import math
from collections.abc import Callable

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.diagnosis.verdict import Landmark, Verdict
from gdcli.descent.problem.least_squares import LeastSquares
from gdcli.descent.problem.objective import Objective, Point
from gdcli.descent.problem.quadratic import EPSILON, Quadratic, norm
from gdcli.descent.problem.redundancy import best_rank

_NEWTON_STEPS = 20  # where the curvature is real, a handful are enough
_CONVERGED = 1e-6  # a step this much shorter than the first
_LEAST_REACH = 1e-9  # of a probe, as a share of the point's size, so that it is another float
_CLEAR = 100  # a probe goes this far beyond the last step, and this far above rounding
_MISFIT = 2  # the factor by which a probe's rise may differ from the parabola's


def curved_landmark(
    objective: Objective, point: Point, is_near: Callable[[Point], bool]
) -> Landmark | None:
    """Newton's method finds where the gradient vanishes, and the function must bear it out."""
    centre, lengths = np.array(point), list[float]()
    for _ in range(_NEWTON_STEPS):
        model = objective.curvature(centre.tolist())
        along_axes = model.to_stationary()
        centre = centre + model.unscale(along_axes)
        lengths.append(norm(along_axes))
        if not (math.isfinite(lengths[-1]) and is_near(centre.tolist())):
            return None
        if lengths[-1] <= _CONVERGED * lengths[0] + EPSILON * norm(model.scale * centre):
            break
    if not _follows_parabola(objective, centre, model, lengths[-1]):
        return None
    if not model.resolved.all():  # a level direction may be a tail that floats have lost
        is_perfect = isinstance(objective, LeastSquares) and not objective.clean_value([*centre])
        if not (objective.rows and (is_perfect or model.resolved.sum() >= best_rank(objective))):
            return None
    rises = model.curvatures[model.resolved] > 0
    kind = Verdict.MINIMUM if rises.all() else Verdict.SADDLE if rises.any() else Verdict.MAXIMUM
    # A coordinate that is smaller than the doubt about it is only rounding error.
    doubt = np.abs(model.axes) @ np.abs(along_axes) + EPSILON * norm(model.scale * centre)
    place = np.where(np.abs(centre) <= doubt / model.scale + np.finfo(float).tiny, 0, centre)
    return Landmark(kind, tuple(place.tolist()), objective.clean_value(place.tolist()), True)


def _follows_parabola(objective: Objective, centre: Floats, model: Quadratic, doubt: float) -> bool:
    """Both ways along each curved axis. A tail, a pole and a flat bottom all fail this."""
    value, visible = objective.value(centre.tolist()), _CLEAR * objective.rounding(centre.tolist())
    for index, (curvature, axis) in enumerate(zip(model.curvatures, model.axes.T, strict=True)):
        reach = max(_CLEAR * doubt, _LEAST_REACH * np.abs(axis) @ np.abs(model.scale * centre))
        if is_curved := model.resolved[index]:
            reach = max(reach, math.sqrt(2 * visible / abs(curvature)))
        expected = curvature * reach * reach / 2
        for side in (reach, -reach):
            probe = (centre + side * axis / model.scale).tolist()
            rise = objective.value(probe) - value
            if is_curved and rise / expected >= _MISFIT:  # the valley may bend away from the probe
                rise -= model.gain_across(index, np.array(objective.evaluate(*probe)[1:]))
            if not (1 / _MISFIT < rise / expected < _MISFIT if is_curved else rise > -visible):
                return False
    return bool(model.resolved.any())
