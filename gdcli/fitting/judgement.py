"""What the end of a run says of an equation: the quality of the fit, and remarks on its rows."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.objective import Objective, Point
from gdcli.descent.quadratic import Quadratic, triangle
from gdcli.descent.verdict import Verdict
from gdcli.descent.verdict.diagnosis import Diagnosis
from gdcli.fitting.equation import Equation, Sharing
from gdcli.fitting.losses import LeastSquares
from gdcli.fitting.quality import FitQuality, Matrix, Remarks, remarks_on

_INVOLVED = 1e-6  # a parameter's share in a direction, above which it is not just rounding
_LEAST_ERROR = 1e-7  # of the largest observation. Smaller residuals may be the solver's own.
_MOST_ORDERS = 8  # columns along which the residuals are looked at


class Judgement:
    """An equation at the point where a run ended. Each figure is worked out when it is wanted."""

    def __init__(self, equation: Equation, point: Point, at_minimum: bool) -> None:
        self._equation, self._point, self._at_minimum = equation, point, at_minimum
        self._loss, self._names = equation.misfit, equation.variables

    @cached_property
    @np.errstate(all="ignore")
    def quality(self) -> FitQuality:
        equation, quality = self._equation, self._loss.goodness(self._point)
        if not self._at_minimum:
            return quality
        if equation.sharing:
            return _as_part_of(equation.sharing, quality)
        bowl = self._bowl
        fitted = self._effective_parameters() if equation.penalty else int(bowl.resolved.sum())
        quality = replace(
            quality,
            spare_rows=quality.rows - round(fitted),
            aic=quality.aic + 2 * (fitted - len(self._names)),
        )
        if equation.penalty:  # it pulls the parameters off their true values, by an unknown amount
            return quality
        variance = self._loss.variance(self._point, quality.spare_rows)
        root = self._unit_root * math.sqrt(variance)
        return replace(
            quality,
            variance=variance,
            covariance_root=_as_matrix(root) if np.isfinite([variance, *root.flat]).all() else None,
            on_bound=tuple(self._involved(bowl.axes, is_in=False)),
            undetermined=tuple(self._involved(bowl.axes[:, ~bowl.resolved], is_in=True)),
        )

    @cached_property
    @np.errstate(all="ignore")
    def remarks(self) -> Remarks:
        """A penalty leaves a pattern on purpose, and a row of 0 or 1 has no error to speak of."""
        equation, loss = self._equation, self._loss
        if not (self._at_minimum and isinstance(loss, LeastSquares) and equation.lines is not None):
            return Remarks()
        *slopes, residuals = loss.slopes_and_residuals(self._point)
        directions = np.transpose(slopes) @ self._unit_root
        residuals = residuals - directions @ (residuals @ directions)
        fitted = loss.per_row(equation.modelled, self._point)
        columns = [equation.data[name] for name in equation.inputs]
        orders = columns if len(columns) == 1 else [fitted, *columns[:_MOST_ORDERS]]
        rounding = _LEAST_ERROR * float(np.abs(fitted * loss.root_weights).max())
        if not np.isfinite(directions).all() or np.abs(residuals).max() <= rounding:
            return Remarks()
        least_error = 1.0 if self.quality.has_known_errors else rounding
        return remarks_on(
            residuals, loss.root_weights, directions, orders, least_error, equation.lines
        )

    @cached_property
    def _bowl(self) -> Quadratic:
        """The loss without its penalty, along the directions in which the point is free."""
        equation = self._equation
        return self._unheld(self._loss if equation.penalty else equation.precise)

    def _unheld(self, objective: Objective) -> Quadratic:
        """A bound, a constraint, the other groups or a lasso's corner may hold a parameter."""
        equation, point, size = self._equation, self._point, len(self._point)
        bowl, walls = objective.quadratic(point), equation.region.face(point, [0.0] * size).forces
        is_held = np.isin(self._names, equation.sharing.names if equation.sharing else [])
        is_held[[wall.side.place for wall in walls if wall.side]] = True
        if equation.penalty and equation.precise.has_corners:
            is_held |= np.equal(point, 0)
        if not (walls or is_held.any()):
            return bowl
        normals = np.reshape([wall.normal(point) for wall in walls if not wall.side], (-1, size))
        return bowl.restricted(~is_held, normals, np.zeros((size, size)))

    @property
    def _unit_root(self) -> Floats:
        """Of the covariance, for observations whose variance is 1."""
        return self._bowl.inverse_root * math.sqrt(self._loss.curvature_per_row)

    def _effective_parameters(self) -> float:
        """Ridge counts each as less than one, and a lasso counts those that are not 0."""
        root = self._unheld(self._equation.precise).inverse_root
        return float(np.trace(root.T @ self._bowl.matrix @ root))

    def _involved(self, directions: Floats, is_in: bool) -> list[str]:
        shares = zip(self._names, np.abs(directions).sum(axis=1), strict=True)
        return [name for name, share in shares if (share > _INVOLVED) == is_in]


def _as_part_of(sharing: Sharing, own: FitQuality) -> FitQuality:
    names, places, whole = sharing
    root = whole.covariance_root and [whole.covariance_root[place] for place in places]

    def among(found: Sequence[str]) -> tuple[str, ...]:
        pairs = zip(own.parameters, places, strict=True)
        return tuple(name for name, place in pairs if whole.parameters[place] in found)

    return replace(
        own,
        spare_rows=whole.spare_rows,
        aic=whole.aic,
        variance=whole.variance,
        covariance_root=_as_matrix(triangle(np.transpose(root)).T) if root else None,
        undetermined=among(whole.undetermined),
        on_bound=among(whole.on_bound),
        shared=names,
    )


def _as_matrix(values: Floats) -> Matrix:
    return tuple(map(tuple, values.tolist()))


def judgement_of(diagnosis: Diagnosis) -> Judgement | None:
    """Of a run's end, if it fitted an equation that has a value there."""
    equation, point = diagnosis.run.problem.formula, diagnosis.point
    if not isinstance(equation, Equation) or point is None:
        return None
    end = tuple(point), diagnosis.verdict is Verdict.MINIMUM
    judgement: Judgement = equation.judgements.setdefault(end, Judgement(equation, *end))
    return judgement


def quality_of(diagnosis: Diagnosis) -> FitQuality | None:
    return judgement.quality if (judgement := judgement_of(diagnosis)) else None


def remarks_of(diagnosis: Diagnosis) -> Remarks:
    return judgement.remarks if (judgement := judgement_of(diagnosis)) else Remarks()
