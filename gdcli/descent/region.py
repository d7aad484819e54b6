"""The points that a run may visit: how to reach the nearest one, and which walls hold it there.

Every constraint and every bound is a wall. A wall's excess is how far a point is beyond it, and its
normal points out. Nocedal and Wright (2006), "Numerical optimization", chapters 12, 16 and 18.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from gdcli.data.columns import Floats, Mask
from gdcli.descent.objective import Objective, Point
from gdcli.descent.quadratic import EPSILON, Quadratic, norm
from gdcli.expression.program import evaluate
from gdcli.expression.tree import Node, names_in

_HAIR = 1e-30  # as near to a wall at 0 as the float next to any other wall is to that
_TOUCHING = 1e-10  # of the terms that make up a constraint
_NEGLIGIBLE = 1e-13  # of the figures in a linear system: less than this is their rounding
_MOST_ROUNDS = 80  # of a projection. From far outside a circle, each halves the distance
_LEAST_BEND = 0.01  # of the distance's own curvature, which a hollow wall may cancel


class Constraint(NamedTuple):
    text: str
    left: Node
    relation: str  # =, <= or >=
    right: Node

    @property
    def gap(self) -> Node:
        return self.left - self.right


@dataclass(frozen=True, eq=False)
class Wall:
    constraint: Constraint
    variables: Sequence[str]

    @property
    def is_equality(self) -> bool:
        return self.constraint.relation == "="

    @property
    def sign(self) -> int:
        """The excess is this times left - right."""
        return -1 if self.constraint.relation == ">=" else 1

    @cached_property
    def side(self) -> "Side | None":
        """If it sets a lone variable against a number, and so is a side of a box."""
        _, left, _, right = self.constraint
        for name, limit, sign in ((left, right, self.sign), (right, left, -self.sign)):
            if name.op == "name" and not names_in(limit):
                return Side(self.variables.index(name.name), float(evaluate(limit)), sign)
        return None

    @cached_property
    def gap(self) -> Objective:
        return Objective(self.constraint.gap, self.variables)

    @property
    def has_corners(self) -> bool:
        return not self.side and self.gap.has_corners

    def excess(self, point: Point) -> float:
        if side := self.side:
            return side.outward * (point[side.place] - side.limit)
        return self.sign * self.gap.value(point)

    def normal(self, point: Point) -> Floats:
        if side := self.side:
            return np.where(np.arange(len(point)) == side.place, float(side.outward), 0.0)
        return np.array([self.sign * slope for slope in self.gap.evaluate(*point)[1:]])

    def slack(self, point: Point, reach: float = 0) -> float:
        """The excess that counts as none: rounding, and what a move of `reach` could make up."""
        if side := self.side:
            return 2 * hair(side.limit) + reach
        normal = np.nan_to_num(self.normal(point), posinf=0, neginf=0)
        terms = float(np.abs(normal) @ np.abs(point))
        return _TOUCHING * terms + self.gap.rounding(point) + (reach + _HAIR) * norm(normal)

    def allows(self, point: Point) -> bool:
        excess = self.excess(point)
        return (abs(excess) if self.is_equality else excess) <= self.slack(point)


class Side(NamedTuple):
    place: int  # of its variable
    limit: float
    outward: int  # 1 for an upper limit, and -1 for a lower one


def hair(limit: float) -> float:
    return max(math.ulp(limit), _HAIR)


@dataclass(frozen=True)
class Region:
    """A box, in the order of the variables, and the constraints that hold within it.

    The box is already narrowed by constraints such as x >= 1, so it may be empty.
    """

    lows: tuple[float, ...] = ()
    highs: tuple[float, ...] = ()
    constraints: tuple[Constraint, ...] = ()
    walls: tuple[Wall, ...] = ()  # one for each constraint, and then those of --bounds

    @classmethod
    def of(
        cls, variables: Sequence[str], typed: Sequence[Constraint], bounds: Sequence[Constraint]
    ) -> Self:
        walls = tuple(Wall(constraint, variables) for constraint in (*typed, *bounds))
        lows, highs = [-math.inf] * len(variables), [math.inf] * len(variables)
        for wall in walls:
            if (side := wall.side) and (side.outward < 0 or wall.is_equality):
                lows[side.place] = max(lows[side.place], side.limit)
            if side and (side.outward > 0 or wall.is_equality):
                highs[side.place] = min(highs[side.place], side.limit)
        return cls(tuple(lows), tuple(highs), tuple(typed), walls)

    @cached_property
    def is_whole(self) -> bool:
        """Whether every point is allowed."""
        return not self.walls

    @cached_property
    def is_box(self) -> bool:
        return all(wall.side for wall in self.walls)

    @cached_property
    def has_corners(self) -> bool:
        """Whether a single wall may have one, as |x| + |y| <= 1 has."""
        return any(wall.has_corners for wall in self.walls)

    def allows(self, point: Point) -> bool:
        return all(wall.allows(point) for wall in self.walls)

    def clip(self, point: Point) -> Point:
        """The nearest point of the box."""
        if self.is_whole:
            return point
        ranges = zip(point, self.lows, self.highs, strict=True)
        return [min(max(x, low), high) for x, low, high in ranges]

    def along_sides(self, point: Point, direction: Point) -> Point:
        """A direction to step against, without the parts that a side of the box would stop."""
        if self.is_whole:
            return direction
        ranges = zip(point, direction, self.lows, self.highs, strict=True)
        return [0 * d if (x <= low if d > 0 else x >= high) else d for x, d, low, high in ranges]

    def project(
        self, target: Point, held: Collection[Wall] = (), scale: Floats | float = 1.0
    ) -> Point:
        """The nearest allowed point that is on the `held` walls. NaNs if none is found."""
        if self.is_box:
            return self.clip(target)
        if not held and all(w.excess(target) <= 0 and not w.is_equality for w in self.walls):
            return target
        return self.clip(_nearest(self.walls, held, target, self.clip(target), scale))

    def face(self, point: Point, gradient: Point, reach: float = 0) -> "Face":
        """The walls within `reach` of a point, and how hard each pushes back against descent."""
        near = [w for w in self.walls if w.is_equality or w.excess(point) >= -w.slack(point, reach)]
        rest, forces = np.array(gradient, float), dict.fromkeys(near, 0.0)
        if self.is_box:  # its sides are at right angles, so each can be taken alone
            for wall in near:
                assert wall.side
                place, _, outward = wall.side
                if wall.is_equality or outward * rest[place] < 0:
                    forces[wall], rest[place] = float(-outward * rest[place]), 0
        elif near:
            normals = np.nan_to_num([wall.normal(point) for wall in near], posinf=0, neginf=0)
            is_free = np.array([wall.is_equality for wall in near])
            weights = _least_squares_above_zero(normals.T, -rest, is_free)
            forces, rest = dict(zip(near, weights.tolist(), strict=True)), rest + weights @ normals
        return Face(forces, rest)


@dataclass(frozen=True)
class Face:
    """Where the walls that push meet. Descent goes on along it, as if there were no others."""

    forces: dict[Wall, float]  # of each wall that is touched
    rest: Floats  # of the gradient, which the walls do not balance

    @cached_property
    def held(self) -> list[Wall]:
        return [wall for wall, force in self.forces.items() if force or wall.is_equality]

    def at(self, point: Point, objective: Objective) -> "Face":
        """The same walls, with the forces that they have at another of its points."""
        if all(wall.side for wall in self.held):  # only the force of a bent wall is ever needed
            return self
        gradient = np.nan_to_num(objective.evaluate(*point)[1:])
        normals = np.nan_to_num([wall.normal(point) for wall in self.held])
        forces = _least_squares_above_zero(normals.T, -gradient, np.ones(len(normals), bool))
        return Face(dict(zip(self.held, forces.tolist(), strict=True)), gradient + forces @ normals)

    def place(self, target: Point) -> Point:
        """Back onto the face, from a move along its tangent."""
        if all(wall.side for wall in self.held):
            return target
        return _nearest(self.held, self.held, target, target, 1.0)

    def onto(self, point: Point) -> Point:
        """From a point that is only near its walls."""
        limits = {wall.side.place: wall.side.limit for wall in self.held if wall.side}
        return self.place([limits.get(place, x) for place, x in enumerate(point)])

    def restrict(self, model: Quadratic, point: Point) -> Quadratic:
        """The parabola along the face, which the bend of its walls is part of."""
        if not self.held:
            return model
        is_free = np.ones(len(point), bool)
        is_free[[wall.side.place for wall in self.held if wall.side]] = False
        bent = {wall: self.forces[wall] for wall in self.held if not wall.side}
        normals = np.reshape([wall.normal(point) for wall in bent], (-1, len(point)))
        return model.restricted(is_free, normals, _bend(bent, point))


def _bend(forces: dict[Wall, float], point: Point) -> Floats:
    """What the walls add to the Hessian of the Lagrangian."""
    bends = (f * w.sign * w.gap.hessian(point) for w, f in forces.items() if f and not w.side)
    return np.nan_to_num(sum(bends, np.zeros((len(point), len(point)))), posinf=0, neginf=0)


@np.errstate(all="ignore")
def _nearest(
    walls: Sequence[Wall],
    held: Collection[Wall],
    target: Point,
    start: Point,
    scale: Floats | float,
) -> Point:
    """Sequential quadratic programming on the distance from `target`, in units of 1/`scale`."""
    point, units = np.array(start, float), np.broadcast_to(scale, len(start))
    forces: dict[Wall, float] = {}
    planes: list[tuple[Wall, Floats, float]] = []  # each has normal·x <= offset
    step = np.zeros(len(point))
    for _ in range(_MOST_ROUNDS):
        here = point.tolist()
        fresh = [(w, n := w.normal(here), float(n @ point) - w.excess(here)) for w in walls]
        if not all(math.isfinite(offset) for _, _, offset in fresh):  # out of a wall's domain
            if not step.any():
                break
            step /= 2
            point -= step
            continue
        # One tangent cannot show a corner, so a wall that has corners keeps its earlier ones.
        planes = [*fresh, *(plane for plane in planes if plane[0].has_corners)]
        hessian = np.eye(len(point)) + _bend(forces, here) / units / units[:, None]
        bends, axes = np.linalg.eigh(hessian)
        root = axes / np.sqrt(np.maximum(np.abs(bends), _LEAST_BEND)) / units[:, None]
        unhindered = root @ (root.T @ (units**2 * (np.array(target, float) - point)))
        normals = np.array([normal for _, normal, _ in planes])
        excesses = normals @ (point + unhindered) - [offset for _, _, offset in planes]
        is_equality = np.array([wall.is_equality or wall in held for wall in walls])
        is_equality = np.pad(is_equality, (0, len(planes) - len(walls)))
        if not (found := _shortest_move(normals @ root, excesses, is_equality)):
            break
        step, forces = unhindered + root @ found[0], dict(zip(walls, found[1], strict=False))
        point += step
        for side in (wall.side for wall in walls if wall.side and (forces[wall] or wall in held)):
            point[side.place] = side.limit
        if norm(step * units) <= _TOUCHING * max(norm(point * units), norm(target * units)):
            break
    nearest: Point = point.tolist()
    is_on_held = all(abs(wall.excess(nearest)) <= wall.slack(nearest) for wall in held)
    is_found = is_on_held and all(wall.side or wall.allows(nearest) for wall in walls)
    return nearest if is_found else [math.nan] * len(point)


def _shortest_move(
    normals: Floats, excesses: Floats, is_equality: Mask
) -> tuple[Floats, list[float]] | None:
    """The shortest z with normals·z + excesses <= 0, and the walls' forces, if there is one.

    Lawson and Hanson (1974), "Solving least squares problems", chapter 23.
    """
    lengths = np.hypot.reduce(normals, axis=1, initial=0)
    lengths[lengths == 0] = 1
    distances = excesses / lengths
    if not (unit := np.where(is_equality, np.abs(distances), distances).max(initial=0)):
        return np.zeros(normals.shape[1]), [0.0] * len(normals)
    matrix = np.vstack([-normals.T / lengths, distances / unit])
    if not np.isfinite(matrix).all():
        return None
    wanted = np.eye(1, len(matrix), len(matrix) - 1)[0]
    weights = _least_squares_above_zero(matrix, wanted, is_equality)
    *move, overshoot = matrix @ weights - wanted
    if not -overshoot > _NEGLIGIBLE:
        return None
    return np.array(move) * unit / -overshoot, (weights * unit / -overshoot / lengths).tolist()


def _least_squares_above_zero(matrix: Floats, wanted: Floats, is_free: Mask) -> Floats:
    """The weights of the columns that come nearest to `wanted`. Only free ones may be negative."""
    lengths = np.hypot.reduce(matrix, axis=0, initial=0)
    matrix = matrix / np.where(lengths > 0, lengths, 1)
    weights, is_used = np.zeros(len(is_free)), is_free.copy()
    for _ in range(4 * len(is_free) + 1):
        best = np.zeros(len(weights))
        best[is_used] = np.linalg.lstsq(matrix[:, is_used], wanted)[0]
        if (turned := is_used & ~is_free & (best < 0)).any():  # go until the first reaches 0
            shares = np.where(turned, weights / np.where(turned, weights - best, 1), np.inf)
            weights += shares.min() * (best - weights)
            weights[shares.argmin()], is_used[shares.argmin()] = 0, False
            continue
        weights = best
        gains = np.where(is_used, 0, (wanted - matrix @ weights) @ matrix)
        if not gains.max() > EPSILON * (norm(wanted) + np.abs(weights).sum()) * len(wanted):
            break
        is_used[gains.argmax()] = True
    return weights / np.where(lengths > 0, lengths, 1)
