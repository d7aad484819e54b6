"""The parabola that fits a function at one point, along its principal axes.

Each variable is scaled by its own curvature first, so parameters of 1e-7 and 1e3 can share a fit.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gdcli.data.columns import Floats, Mask

EPSILON = float(np.finfo(float).eps)
# A curvature or a singular value is real from this many roundings up, for each variable.
_CURVATURE_NOISE, _SINGULAR_NOISE = 16, 64
_SQUARABLE = 1e150  # the largest number that can be squared, with room to spare
_FAINT_SLOPE = 1e-8  # of the whole gradient: along a flat axis, less than this is rounding
_LEAST_DAMPING = 1e-40  # of the most that could be needed
_DAMPING_TOLERANCE = 1.01


@dataclass(frozen=True)
class Quadratic:
    scale: Floats
    axes: Floats  # one per column, in scaled units
    curvatures: Floats  # along each axis
    slopes: Floats
    resolved: Mask  # where the curvature is more than rounding error

    @classmethod
    def from_hessian(cls, gradient: Floats, hessian: Floats, least_scale: Floats | float) -> Self:
        hessian = np.where(np.isfinite(hessian), hessian, 0)
        scale = _usable(np.maximum(np.sqrt(np.abs(hessian.diagonal())), least_scale))
        scaled = np.clip(hessian / scale / scale[:, None], -_SQUARABLE, _SQUARABLE)
        curvatures, axes = np.linalg.eigh(scaled)
        noise = _CURVATURE_NOISE * len(scale) * EPSILON * np.abs(curvatures).max()
        return cls(scale, axes, curvatures, axes.T @ (gradient / scale), np.abs(curvatures) > noise)

    @classmethod
    def from_residuals(cls, factor: Floats, rows: int, least_scale: Floats | float) -> Self:
        """Gauss-Newton, from the R of [Jacobian | residuals]. JᵀJ would square the conditioning."""
        factor = np.where(np.isfinite(factor), factor, 0) * math.sqrt(2 / rows)
        jacobian, residuals = factor[:-1, :-1], factor[:-1, -1]
        scale = _usable(np.maximum(np.hypot.reduce(jacobian, axis=0, initial=0), least_scale))
        left, sizes, right = np.linalg.svd(jacobian / scale)
        resolved = sizes > _SINGULAR_NOISE * len(scale) * EPSILON * sizes[0]
        return cls(scale, right.T, sizes**2, sizes * (left.T @ residuals) * resolved, resolved)

    @classmethod
    def spanned_by(cls, blocks: list[Floats], rows: int) -> Self:
        """The same from blocks of rows, each of which is a gradient and then its value."""
        padding = np.zeros((blocks[0].shape[1],) * 2)  # so that R is square
        return cls.from_residuals(triangle(np.nan_to_num(np.vstack([padding, *blocks]))), rows, 0)

    def restricted(self, is_free: Mask, normals: Floats, bend: Floats) -> Self:
        """With `bend` added, for moves of the free variables at right angles to the `normals`."""
        across = np.nan_to_num(normals / self.scale, posinf=0, neginf=0)[:, is_free]
        across /= _usable(np.hypot.reduce(across, axis=1, initial=0))[:, None]
        _, sizes, directions = np.linalg.svd(across)
        rank = int((sizes > _SINGULAR_NOISE * len(is_free) * EPSILON).sum())
        basis = np.eye(len(is_free))[:, is_free] @ directions[rank:].T
        parts = self.axes * self.curvatures @ self.axes.T, bend / self.scale / self.scale[:, None]
        curvatures, turn = np.linalg.eigh(basis.T @ sum(parts) @ basis)
        noise = _CURVATURE_NOISE * len(is_free) * EPSILON
        largest = np.abs(parts)[:, is_free][:, :, is_free].max(initial=0)
        resolved = np.abs(curvatures) > noise * largest
        axes, gradient = basis @ turn, self.axes @ self.slopes
        slopes = axes.T @ gradient
        slopes *= resolved | (np.abs(slopes) > noise * norm(gradient[is_free]))
        return type(self)(self.scale, axes, curvatures, slopes, resolved)

    def tipped(self, length: float) -> Self:
        """With a slope, along each ridge that has none, for a step of this length off it."""
        wanted = -self.curvatures * length
        is_ridge = self.resolved & (np.abs(self.slopes) < _FAINT_SLOPE * wanted)
        return replace(self, slopes=np.where(is_ridge, wanted, self.slopes))

    @property
    def is_bowl(self) -> bool:
        return bool((self.resolved & (self.curvatures > 0)).all())

    @property
    def matrix(self) -> Floats:
        """The curvatures that `downhill` steps by: negative ones are turned positive."""
        unscaled = self.axes * self.scale[:, None]
        matrix: Floats = unscaled * (np.abs(self.curvatures) * self.resolved) @ unscaled.T
        return matrix

    @property
    def inverse_root(self) -> Floats:
        """R, where RRᵀ is the inverse of `matrix` along the axes that are curved."""
        lengths = np.sqrt(np.abs(self.curvatures[self.resolved]))
        root: Floats = self.axes[:, self.resolved] / lengths / self.scale[:, None]
        return root

    def unscale(self, along_axes: Floats) -> Floats:
        return self.axes @ along_axes / self.scale

    def to_stationary(self) -> Floats:
        """Newton's step along the axes, whether it leads up or down. Flat axes are left alone."""
        return -self.slopes * self.resolved / np.where(self.resolved, self.curvatures, 1)

    def gain(self, along_axes: Floats) -> float:
        """The fall in value that the parabola promises for a step."""
        return float(-(self.slopes + self.curvatures * along_axes / 2) @ along_axes)

    def gain_across(self, axis: int, gradient: Floats) -> float:
        """The fall from a place with this gradient to the floor of the valley along `axis`."""
        slopes = self.axes.T @ (gradient / self.scale)
        slopes[axis] = 0
        there = replace(self, slopes=slopes)
        return there.gain(there.to_stationary())

    def downhill(self, radius: float) -> tuple[Floats, float]:
        """The step along the axes, damped just enough to stay within `radius`, and the damping."""
        is_real = self.resolved | (np.abs(self.slopes) > _FAINT_SLOPE * norm(self.slopes))
        falls = 0 - self.slopes * is_real
        curvatures = np.where(falls == 0, 1, np.abs(self.curvatures) * self.resolved)

        def step(damping: float) -> Floats:
            return falls / (curvatures + damping)

        if norm(step(0)) <= radius:
            return step(0), 0.0
        enough = norm(falls) / radius
        too_little = enough * _LEAST_DAMPING
        while enough > _DAMPING_TOLERANCE * too_little > 0:
            middle = math.sqrt(enough) * math.sqrt(too_little)
            is_within = norm(step(middle)) <= radius
            enough, too_little = (middle, too_little) if is_within else (enough, middle)
        return step(enough), enough


def triangle(matrix: Floats) -> Floats:
    """The R of its QR decomposition."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def norm(vector: Floats) -> float:
    """Without the overflow of squaring."""
    return math.hypot(*vector.tolist())


def _usable(scale: Floats) -> Floats:
    return np.where(scale > 1 / _SQUARABLE, scale, 1.0)
