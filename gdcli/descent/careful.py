"""Careful descent, which finds its own steps and only goes downhill.

It is `--optimizer newton --lr auto`, and it is how a verdict finds what lies below a point.
"""

import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.directions import Safeguard, SquareArray, Vector, updated_inverse
from gdcli.descent.gradient_descent import Epoch, Move, Optimizer, descend
from gdcli.descent.objective import FIRST_STEP, Objective, Point, size_of
from gdcli.descent.problem import Problem
from gdcli.descent.quadratic import Quadratic, norm
from gdcli.descent.region import Wall
from gdcli.expression.derivative import gradient as gradient_of
from gdcli.expression.program import array_program


def careful(problem: Problem, across_corners: bool) -> Optimizer:
    if not (across_corners or problem.region.has_corners):
        return DampedNewton(problem)
    return AcrossCorners(problem) if problem.region.is_whole else BehindFence(problem)


# Newton's method, damped so that it only goes downhill.
#
# On an equation it is the method of Levenberg (1944) and Marquardt (1963), with the scaling and the
# trust radius of Moré (1978), "The Levenberg-Marquardt algorithm: implementation and theory".

# Shares of the fall that the parabola promised for a step.
_ACCEPTABLE = 0.1
_GOOD = 0.75  # the radius may grow
_PROVEN = 0.99  # asked of a leap, which could otherwise land in another valley

_LEAP = 2  # a step this many times a variable's own size
_RADIUS_FACTOR = 3
_LARGEST_RADIUS = 1e300
_ROUNDINGS = 4  # a promised fall of fewer roundings of the value cannot be checked
_DYING_AWAY = 0.9  # so each such step must be shorter than the last


class Damped(NamedTuple):
    model: Quadratic
    damping: float  # infinite where no step lowers the value

    @property
    def safeguard(self) -> Safeguard | None:
        if self.damping:
            return Safeguard.STAYED if self.damping == math.inf else Safeguard.DAMPED
        # A negative curvature is taken as positive, so as to step downhill.
        is_turned = (self.model.resolved & (self.model.curvatures < 0)).any()
        return Safeguard.TURNED if is_turned else None


def _move_to(landing: Point, point: Point, state: object = None) -> Move:
    return Move(1.0, np.subtract(point, landing).tolist(), state, landing=landing)


class DampedNewton:
    """Step to the bottom of the local parabola, within the radius where it has proved true."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        # Scales never shrink, so a variable whose effect fades is not sent off to infinity.
        self._scale: Floats | float = 0.0
        # The radius, kept as a step, so that it means the same when the scales change.
        self._reach: Floats | float = 0.0

    def choose(self, number: int, point: Point, value: float, gradient: Point) -> Move:
        problem, objective, may_guess = self._problem, self._problem.objective, number == 1
        face = problem.region.face(point, gradient)
        model = face.restrict(objective.quadratic(point, self._scale), point)
        self._scale = model.scale
        size, level = norm(model.scale * np.maximum(np.abs(point), 1)), model
        radius = min(norm(model.scale * self._reach) or _first_radius(model, size), _LARGEST_RADIUS)
        may_tip = number > 1 and not problem.region.is_whole  # walls often lead onto a ridge
        rounding = _ROUNDINGS * float(np.finfo(objective.dtype).eps) * abs(value)
        while radius > 0:
            model = level.tipped(FIRST_STEP * min(radius, size)) if may_tip else level
            along_axes, damping = model.downhill(radius)
            step, promised = model.unscale(along_axes), model.gain(along_axes)
            free = (point + step).astype(objective.dtype).tolist()
            following = self._landing(free, face.held, model.scale)
            gained, length = value - objective.value(following), norm(along_axes)
            move = Move(1.0, (-step).tolist(), Damped(model, damping), landing=following)
            if face.held or following != free:  # it kept to the walls, or was stopped by one
                move = _move_to(following, point, Safeguard.EDGE)
            if abs(promised) <= rounding or free == list(point):
                self._reach = _DYING_AWAY * step
                if gained >= 0 and following != list(point):
                    return move
                break
            if following != free:
                promised = model.gain(model.axes.T @ (model.scale * np.subtract(following, point)))
            leaps = (np.abs(step) > _LEAP * np.maximum(np.abs(point), 1)).any()
            enough = (_PROVEN if leaps else _ACCEPTABLE) * promised
            if gained >= enough > 0 and not objective.jumps_a_pole(point, following):
                grows = gained > _GOOD * promised
                self._reach = step * (max(radius / length, _RADIUS_FACTOR) if grows else 1)
                return move
            # In place of a failed first step, the parameters that enter linearly are solved for.
            guess, may_guess = objective.first_guess(point) if may_guess else None, False
            if guess and objective.value(guess := problem.place(guess)) < value / 2:
                self._scale = 0.0
                return _move_to(guess, point, Safeguard.LINEAR)
            radius = min(length, radius) / _RADIUS_FACTOR if math.isfinite(length) else 0
        self._scale = self._reach = 0.0  # old scales may be hiding a way on, so start afresh
        return _move_to(point, point, Damped(model, math.inf))

    def _landing(self, target: Point, held: list[Wall], scale: Floats) -> Point:
        """A side of the box where the slope is infinite is no place to stop, unless it holds."""
        problem = self._problem
        on_side = problem.place(target, held, scale)
        if (inside := problem.off_the_sides(on_side)) is on_side:
            return on_side
        rises = np.subtract(inside, on_side) * problem.objective.evaluate(*inside)[1:] >= 0
        return inside if problem.has_slope(inside) and rises.all() else [math.nan] * len(target)


def _first_radius(model: Quadratic, size: float) -> float:
    return max(size, norm(model.to_stationary()) if model.is_bowl else 0)


# BFGS, for functions with corners.
#
# Second derivatives are blind to a corner, but the jump in the gradient across it is not.
# Lewis and Overton (2013), "Nonsmooth optimization via quasi-Newton methods".

_MOST_TRIALS = 64  # halvings enough to use up a float's digits
# These two are text, so that each reads exactly as a float and as a decimal.
_EASING = "0.9"  # the usual share
_WOLFE_FALL = "1e-4"  # of what the slope promises
# The rate doubles or halves at first, so as not to pass over anything near. Then it leaps.
_CAREFUL_TRIALS, _LEAP_FACTOR = 12, 64
_NUDGE = 1e-7
_SAMPLED_ROWS = 5000


def nudged(point: Point, dust: float = 0) -> Point:
    """Exactly on a corner, every first step may go up. Up to `dust` is as good as 0."""
    nudge = _NUDGE * np.random.default_rng(0).standard_normal(len(point))
    return list(map(float, point + nudge * np.where(np.abs(point) > dust, np.abs(point), 1)))


def even_axes(objective: Objective, point: Point) -> Floats:
    """Directions along which the rows' corners move equally."""
    variables = objective.variables
    if not (objective.rows and objective.corners):
        return np.eye(len(point))
    sample = [values[:: 1 + objective.rows // _SAMPLED_ROWS] for values in objective.data.values()]
    rows, blocks = len(sample[0]), []
    for gap in objective.corners:
        program = array_program([*gradient_of(gap, variables), gap], [*variables, *objective.data])
        columns = program(rows, *np.array(point), *sample)
        blocks.append(np.column_stack([np.broadcast_to(column, rows) for column in columns]))
    model = Quadratic.spanned_by(blocks, rows)
    axes: Floats = model.axes / np.sqrt(np.where(model.resolved, model.curvatures, 1))
    return axes / model.scale[:, None]


class BehindFence:
    """With corners anyway, the region's walls may as well be more of them."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._epochs: Iterator[Epoch] = iter(())

    def choose(self, number: int, point: Point, value: float, gradient: Point) -> Move:
        following = self._lower_than(value)
        if not following:  # begin again, with a fence that suits this place
            fenced = self._problem.fenced(point)
            optimizer = AcrossCorners(fenced)
            self._epochs = descend(fenced.objective, optimizer, nudged(point), sys.maxsize, 0)
            following = self._lower_than(value) or point
        return _move_to(self._on_the_walls(following, math.dist(point, following)), point)

    def _on_the_walls(self, point: Point, reach: float) -> Point:
        """Steps only ever close in on a corner of the fence, so try the walls that push."""
        objective, region = self._problem.objective, self._problem.region
        held = region.face(point, objective.evaluate(*point)[1:], reach).onto(point)
        is_lower = region.allows(held) and objective.value(held) < objective.value(point)
        return held if is_lower and self._problem.has_slope(held) else point

    def _lower_than(self, value: float) -> Point | None:
        problem = self._problem
        for epoch in islice(self._epochs, _MOST_TRIALS):
            following = problem.off_the_sides(problem.unfenced(epoch.next))
            if problem.objective.value(following) < value and problem.has_slope(following):
                return following
            if not epoch.error:
                break
        return None


class AcrossCorners:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._strides: Iterator[Stride] | None = None

    def choose(self, number: int, point: Point, value: float, gradient: Point) -> Move:
        if self._strides is None:
            self._axes = axes = even_axes(self._problem.objective, point)
            first_move = norm(axes @ (axes.T @ gradient))
            inverse = np.eye(len(point)) * (FIRST_STEP * size_of(point) / (first_move or 1))
            search = WolfeSearch(self._advance, _EASING, lambda trials, _: trials < _MOST_TRIALS)
            self._strides = bfgs(Spot(point, value, axes.T @ gradient), inverse, search)
        end, rate, direction, _ = next(self._strides)
        return Move(rate, (-self._axes @ direction).tolist(), landing=end.place)

    def _advance(self, here: "Spot", rate: float, direction: Floats) -> "Spot":
        """Directions and gradients are along the axes."""
        objective = self._problem.objective
        place = self._problem.place((here.place + rate * (self._axes @ direction)).tolist())
        value, *gradient = objective.evaluate(*place)
        is_barred = not np.isfinite(gradient).all() or objective.jumps_a_pole(here.place, place)
        return Spot(place, math.nan if is_barred else value, self._axes.T @ gradient)


class Spot(NamedTuple):
    """In floats or in decimals."""

    place: Vector
    value: Any
    gradient: Vector


class Stride(NamedTuple):
    end: Spot
    rate: Any
    direction: Vector
    has_eased: bool  # the slope at its end. Before a wall it never does


@dataclass
class WolfeSearch:
    """For a step that goes far enough down, and ends where the slope has eased."""

    advance: Callable[[Spot, Any, Vector], Spot]  # from a spot, at a rate, along a direction
    easing: str  # the share of the slope that may be left
    may_go_on: Callable[[int, Any], bool]  # after so many trials, with such a length in doubt
    is_allowed: Callable[[Spot], bool] = lambda _: True  # a search ends at a spot that is not

    def __call__(self, here: Spot, direction: Vector) -> Stride:
        number = type(here.value)
        fall, easing = number(_WOLFE_FALL), number(self.easing)
        slope, length = number(direction @ here.gradient), max(map(abs, direction))
        endless, rate, trials = number("inf"), number(1), 0
        short, long = Stride(here, number(0), direction, False), endless
        while -endless < slope < 0 and self.may_go_on(trials, (long - short.rate) * length):
            there, trials = self.advance(here, rate, direction), trials + 1
            if not there.value < here.value + fall * rate * slope:
                long = rate
            elif direction @ there.gradient < easing * slope and self.is_allowed(there):
                short = Stride(there, rate, direction, has_eased=False)
            else:
                return Stride(there, rate, direction, has_eased=True)
            factor = 2 if trials <= _CAREFUL_TRIALS else _LEAP_FACTOR
            if long == endless:
                rate = factor * short.rate
            else:
                rate = (short.rate + long) / 2 if short.rate else long / factor
        return short


def bfgs(here: Spot, inverse: SquareArray, search: WolfeSearch) -> Iterator[Stride]:
    """Strides for ever, from a first estimate of the Hessian's inverse."""
    while True:
        uphill = inverse @ here.gradient.astype(inverse.dtype)
        yield (stride := search(here, -np.array([*map(type(here.value), uphill)])))
        if stride.has_eased:
            changes = stride.rate * stride.direction, stride.end.gradient - here.gradient
            inverse = updated_inverse(inverse, *(each.astype(inverse.dtype) for each in changes))
        else:  # go further next time
            inverse = inverse * max(stride.rate, 1)
        here = stride.end
