"""Newton's method as the books print it: the true Hessian, no damping, and free to fail."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gdcli.descent.gradient_descent import NoStepError
from gdcli.descent.optimizers.conjugate import SquareArray
from gdcli.descent.problem.objective import Objective, Point
from gdcli.descent.problem.quadratic import Quadratic
from gdcli.descent.rational.arithmetic import solve_exactly


class Curvature(NamedTuple):
    hessian: SquareArray


@dataclass(frozen=True)
class Newton:
    """The direction d solves H d = g."""

    objective: Objective

    def __call__(self, point: Point, gradient: Point) -> tuple[Point, Curvature]:
        hessian = self.objective.hessian(point)
        if not any(gradient):  # d = 0 solves it, even if H is singular
            return gradient, Curvature(hessian)
        if hessian.dtype == object:
            return solve_exactly(hessian, gradient), Curvature(hessian)
        _require_regular(hessian, gradient)
        return np.linalg.solve(hessian, gradient).tolist(), Curvature(hessian)


def _require_regular(hessian: SquareArray, gradient: Point) -> None:
    what = "The second derivative" if len(gradient) == 1 else "The Hessian"
    if not np.isfinite(hessian).all():
        raise NoStepError(f"{what} has no finite value here, so Newton's method has no step.")
    # Each variable is scaled first, so that units far apart do not pass for a singularity.
    if not Quadratic.from_hessian(np.array(gradient), hessian, 0.0).resolved.all():
        fault = "0, which makes the Hessian singular" if len(gradient) == 1 else "singular"
        raise NoStepError(f"{what} here is {fault}, so Newton's method has no step.")
