"""Fit many candidates at once, solving exactly for the parameters that enter linearly.

In a*exp(-k*x) + c, the best a and c for a given k are a linear regression, so a candidate is just
its k. This is variable projection (Golub and Pereyra, 1973), with Kaufman's Jacobian (1975).
Arrays have a candidate on each line, and a row of the table in each column. The rows may be the
same for all candidates, or each may have its own.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gdcli.data.columns import Floats, Integers, Mask
from gdcli.expression.derivative import gradient, linear_parameters
from gdcli.expression.program import Program, array_program
from gdcli.expression.rounding import stable_gradient
from gdcli.expression.tree import ONE, ZERO, Node, names_in, symbol, walk

WAVES = ("sin", "cos")
_NEW_DIRECTION = 1e-11  # a term with a smaller share of its own only repeats the earlier ones
_NYQUIST = 1.000001  # half turns from row to row, with room for rounding
_CELLS_IN_CACHE = 16_000  # candidates × rows
_FIRST_DAMPING, _LEAST_DAMPING, _MOST_DAMPING = 1e-3, 1e-13, 1e3
_EASING, _STIFFENING = 8, 10  # what divides the damping after a fall, and multiplies it otherwise
_SETTLED = 1e-10  # a smaller relative fall in the loss ends the polishing
_SAME_LOSS = 1e-7
EXACT_FIT = 1e-12  # a share of the data, or of its variance, that is rounding alone
_TRIAL_ROWS, _JUDGING_ROWS = 160, 2000  # so that a million rows cost no more than a few thousand
_EXTREME_SHARE = 0.05  # of a sample is the highest rows, and as many are the lowest

Values = Mapping[str, float]
Bounds = Mapping[str, tuple[float, float]]  # of the parameters that have any


class Rows(NamedTuple):
    columns: Mapping[str, Floats]
    observed: Floats
    weights: Floats  # of each residual. A sample's make the squares add up to the table's mean.

    def take(self, places: Integers, factors: Floats | float = 1.0) -> "Rows":
        columns = {name: values[places] for name, values in self.columns.items()}
        return Rows(columns, self.observed[places], self.weights[places] * factors)

    def ties(self, losses: Floats | float, least: float) -> Mask:
        """Whether each loss on these rows is as good as `least`."""
        rounding = np.sum((EXACT_FIT * self.observed * self.weights) ** 2)
        return np.less_equal(losses, least * (1 + _SAME_LOSS) + rounding)


class Sampler:
    """A narrow peak holds few rows, so a sample gets the highest and lowest ones as well."""

    def __init__(self, table: Rows, random: np.random.Generator) -> None:
        self._table, self._random = table, random
        columns, observed, _ = table
        self._count = len(observed)
        self.leaves_rows_out = self._count > _TRIAL_ROWS
        # A candidate that has no value somewhere usually has none at the end of a column.
        self._ends = np.array([end(x) for x in columns.values() for end in (np.argmin, np.argmax)])
        most = min(int(_JUDGING_ROWS * _EXTREME_SHARE), self._count // 2)
        order = np.argpartition(observed, [most - 1, self._count - most - 1])
        lowest, highest = order[:most], order[self._count - most :]
        self._extremes = np.column_stack(
            [lowest[observed[lowest].argsort()], highest[(-observed[highest]).argsort()]]
        )

    def for_judging(self) -> Rows:
        """Weighted so that its loss estimates that of the whole table."""
        certain = np.union1d(self._ends, self._extremes)
        drawn = np.setdiff1d(self._drawn(_JUDGING_ROWS), certain)
        stands_for = (self._count - len(certain)) / max(len(drawn), 1)
        counts = np.repeat([1, stands_for], [len(certain), len(drawn)])
        return self._table.take(np.concatenate([certain, drawn]), np.sqrt(counts / counts.sum()))

    def for_a_trial(self, with_extremes: bool) -> Rows:
        extremes = self._extremes[: with_extremes * int(_TRIAL_ROWS * _EXTREME_SHARE)]
        chosen = np.unique([*self._drawn(_TRIAL_ROWS), *self._ends, *extremes.ravel()])
        return self._table.take(chosen, np.sqrt(1 / len(chosen)))

    def _drawn(self, count: int) -> Integers:
        return self._random.choice(self._count, min(count, self._count), replace=False)


class Solution(NamedTuple):
    losses: Floats  # infinite where the equation has no value, or a wave is too fast for the rows
    linear: Floats  # the best values of the linear parameters
    residuals: Floats
    directions: list[Floats]  # in which the linear parameters move the residuals; orthonormal


class Curve:
    """The weighted mean square of a residual, as a function of its `nonlinear` parameters alone."""

    def __init__(self, residual: Node, table: Rows, bounds: Bounds) -> None:
        self.residual, self.table, data = residual, table, table.columns
        names = [name for name in names_in(residual) if name not in data]
        linear = linear_parameters(residual, *names)
        self.nonlinear = [name for name in names if name not in linear]
        terms = dict(zip(linear, stable_gradient(residual, linear), strict=True))
        # Terms that are the same for all candidates come first, and are worked on only once.
        self.linear = sorted(linear, key=lambda name: terms[name].uses(names))
        rest = residual.rewritten(lambda node: _at_zero(node, linear))
        inputs = [*self.nonlinear, *data]
        self._terms = array_program([rest, *(terms[name] for name in self.linear)], inputs)
        slopes = stable_gradient(residual, self.nonlinear)
        self._slopes = array_program(slopes, [*self.linear, *inputs]) if slopes else None
        self.wave_speeds = WaveSpeeds(residual, self.nonlinear, data)
        self.phases = Phases(residual, self.nonlinear, data, bounds)
        self.box, self._linear_box = _box(self.nonlinear, bounds), _box(self.linear, bounds)

    def named(self, linear: Floats, point: Floats) -> Values:
        values = [*linear.tolist(), *point.tolist()]
        return dict(zip([*self.linear, *self.nonlinear], values, strict=True))

    def losses(self, points: Floats, rows: Rows) -> Floats:
        blocks = np.array_split(points, 1 + len(points) * len(rows.weights) // _CELLS_IN_CACHE)
        return np.concatenate([self.solve(block, rows).losses for block in blocks])

    def solve(self, points: Floats, rows: Rows) -> Solution:
        """A linear parameter that breaks its bound is held there, and the others solved again."""
        outputs = self._terms(1, *points.T[:, :, None], *rows.columns.values())
        rest, *terms = (np.atleast_2d(output * rows.weights) for output in outputs)
        solution = _regression(rest, terms, len(points))
        if box := self._linear_box:
            held = np.full(solution.linear.shape, np.nan)
            while (is_out := box.excludes(solution.linear)).any():
                held[is_out] = box.clip(solution.linear)[is_out]
                is_free, values = np.isnan(held).T[:, :, None], np.nan_to_num(held).T[:, :, None]
                shifted = rest + sum(map(np.multiply, values, terms))
                solution = _regression(shifted, [*map(np.multiply, is_free, terms)], len(points))
                solution.linear[:] = np.where(np.isnan(held), solution.linear, held)
        is_valid = solution.losses >= 0
        if self.wave_speeds:
            is_valid &= self.wave_speeds.half_turns(points, rows.columns) <= _NYQUIST
        if self.box:
            is_valid &= ~self.box.excludes(points).any(axis=1)
        return solution._replace(losses=np.where(is_valid, solution.losses, np.inf))

    def polish(self, points: Floats, rows: Rows, steps: int) -> tuple[Floats, Floats]:
        """Levenberg-Marquardt steps for each candidate. Gives the points and their losses."""
        points, damping = self.phases.wrapped(points), np.full(len(points), _FIRST_DAMPING)
        losses, matrices, slopes = self.parabolas(points, rows)
        for _ in range(steps):
            scale = np.sqrt(np.einsum("cii->ci", matrices))
            scale[scale == 0] = 1
            damped = matrices / scale[:, None] / scale[:, :, None]
            damped += damping[:, None, None] * np.eye(points.shape[1])
            step = np.linalg.solve(damped, (slopes / scale)[:, :, None])[:, :, 0] / scale
            tried = self.phases.wrapped(self.box.clip(points - step) if self.box else points - step)
            found = self.parabolas(tried, rows)
            falls = found[0] < losses
            if ((abs(found[0] - losses) <= _SETTLED * losses) | (damping > _MOST_DAMPING)).all():
                break
            for kept, new in zip((points, losses, matrices, slopes), (tried, *found), strict=True):
                kept[falls] = new[falls]
            damping = np.where(
                falls, np.maximum(damping / _EASING, _LEAST_DAMPING), damping * _STIFFENING
            )
        return points, losses

    def parabolas(self, points: Floats, rows: Rows) -> tuple[Floats, Floats, Floats]:
        """The loss, JᵀJ and Jᵀr of each candidate."""
        solution = self.solve(points, rows)
        parameters = np.hstack([solution.linear, points]).T[:, :, None]
        jacobian = np.empty((len(points), points.shape[1], rows.weights.shape[-1]))
        slopes = self._slopes(1, *parameters, *rows.columns.values()) if self._slopes else ()
        for place, slope in enumerate(slopes):
            jacobian[:, place] = slope * rows.weights
        jacobian[~np.isfinite(jacobian)] = 0
        for direction in solution.directions:
            jacobian -= np.vecdot(jacobian, direction[:, None])[:, :, None] * direction[:, None]
        pulls = np.vecdot(jacobian, solution.residuals[:, None])
        if box := self.box:  # a parameter that presses against its bound sits this step out
            is_held = np.where(pulls > 0, points == box.lows, points == box.highs)
            jacobian[is_held], pulls[is_held] = 0, 0
        matrices = jacobian @ jacobian.transpose(0, 2, 1)
        matrices[~np.isfinite(matrices).all(axis=(1, 2))] = 0
        return solution.losses, matrices, pulls


def _regression(rest: Floats, terms: Sequence[Floats], count: int) -> Solution:
    """By modified Gram-Schmidt, which keeps the digits that the normal equations lose."""
    size, directions = len(terms), list[Floats]()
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
    return Solution(losses, linear.T, residuals, directions)


def _without(directions: Sequence[Floats], vectors: Floats, count: int) -> tuple[Floats, Floats]:
    """What is left of the vectors, and how much of each direction was taken out."""
    shares = np.empty((len(directions), count))
    for place, direction in enumerate(directions):
        shares[place] = share = np.vecdot(vectors, direction)
        vectors = vectors - share[:, None] * direction
    return vectors, shares


class Box(NamedTuple):
    lows: Floats
    highs: Floats

    def excludes(self, points: Floats) -> Mask:
        return (points < self.lows) | (points > self.highs)

    def clip(self, points: Floats) -> Floats:
        return np.clip(points, self.lows, self.highs)


def _box(names: Sequence[str], bounds: Bounds) -> Box | None:
    ends = [bounds.get(name, (-np.inf, np.inf)) for name in names]
    return Box(*np.transpose(ends)) if bounds.keys() & names else None


class WaveSpeeds:
    """Through evenly spaced rows, endless fast waves fit just as well as the true, slow one."""

    def __init__(self, root: Node, names: Sequence[str], data: Mapping[str, Floats]) -> None:
        speeds = [
            (column, speed)
            for angle in _angles_in(root)
            for column, speed in zip(data, gradient(angle, list(data)), strict=True)
            if speed.uses(names) and speed.uses_only([*names, *data])
        ]
        self._gaps = [least_gap(data[column]) for column, _ in speeds]
        trees = [speed for _, speed in speeds]
        self._speeds = array_program(trees, [*names, *data]) if trees else lambda *_: ()

    def __bool__(self) -> bool:
        return bool(self._gaps)

    def half_turns(self, points: Floats, columns: Mapping[str, Floats]) -> Floats:
        """From one row to the next, for each point's fastest wave. Above 1 is past Nyquist."""
        fastest = np.zeros(len(points))
        speeds = self._speeds(1, *points.T[:, :, None], *columns.values())
        for speed, gap in zip(speeds, self._gaps, strict=True):
            fastest = np.fmax(fastest, np.abs(speed).min(axis=1) * gap / np.pi)
        return fastest


class Phases:
    """Parameters that only shift a wave are kept within half a turn, or they would drift far.

    The p of sin(w*x + p) is kept near 0, and the m of sin(w*(x - m)) near the first x.
    """

    def __init__(
        self, root: Node, names: Sequence[str], data: Mapping[str, Floats], bounds: Bounds
    ) -> None:
        without_waves = root.rewritten(lambda node: ONE if node.op in WAVES else node)
        are_no_phases = {*names_in(without_waves), *bounds}
        self._programs: dict[int, Program] = {}
        for place, name in enumerate(names):
            angles = [angle for angle in _angles_in(root) if angle.uses([name])]
            speeds = [gradient(angle, [name])[0] for angle in angles]
            depends_on = {*names_in(*speeds)}
            if name not in are_no_phases and depends_on <= {*names} - {name}:
                is_a_time = depends_on and angles[0].uses_only([*names, *data])
                offset = angles[0] / speeds[0] if is_a_time else symbol(name)
                self._programs[place] = array_program([offset, *speeds], [*names, *data])
        self.places = list(self._programs)
        self._first_row = [values.min() for values in data.values()] if self.places else []

    def wrapped(self, points: Floats) -> Floats:
        points = points.copy()
        for place, offset, turn in self._turns(points):
            points[:, place] -= np.nan_to_num(turn * np.round(offset / turn))
        return points

    def half_turned(self, point: Floats) -> Iterator[Floats]:
        for place, _, turn in self._turns(point[None]):
            yield point + np.where(np.arange(len(point)) == place, turn / 2, 0)

    def _turns(self, points: Floats) -> Iterator[tuple[int, Floats, Floats]]:
        """How far each phase is from its home, and its whole turn. NaN if its waves share none."""
        for place, program in self._programs.items():
            offset, *speeds = np.broadcast_arrays(*program(1, *points.T, *self._first_row))
            slowest = np.abs(speeds).min(axis=0)
            are_harmonics = (speeds / slowest % 1 == 0).all(axis=0)
            yield place, offset, np.where(are_harmonics, 2 * np.pi / slowest, np.nan)


def least_gap(values: Floats) -> float:
    gaps = np.diff(np.sort(values))
    return float(gaps[gaps > 0].min()) if gaps.any() else 0.0


def _angles_in(root: Node) -> list[Node]:
    return [node.args[0] for node in walk(root) if node.op in WAVES]


def _at_zero(node: Node, linear: Sequence[str]) -> Node:
    """With the linear parameters at 0, whole terms drop out."""
    vanishes = (
        node.name in linear
        or (node.op == "*" and ZERO in node.args)
        or (node.op in ("/", "neg") and node.args[0] is ZERO)
        or (node.op in ("+", "-") and node.args == (ZERO, ZERO))
    )
    return ZERO if vanishes else node
