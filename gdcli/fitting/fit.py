"""An equation with its fitted parameters, ready for new rows: to read forwards, or backwards."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from gdcli.data.columns import DAY, Column, Floats, Form, Integers, Mask, TextColumn
from gdcli.data.schema import Schema
from gdcli.descent.problem import Formula
from gdcli.descent.verdict.diagnosis import Diagnosis
from gdcli.errors import UsageError
from gdcli.expression.program import array_program, evaluate
from gdcli.expression.rounding import stabilise, stable_gradient
from gdcli.expression.tree import ONE, Node, names_in
from gdcli.fitting.equation import (
    Equation,
    MeanAndSd,
    judgement_of,
    substituted,
    with_reductions_fixed,
)
from gdcli.fitting.losses import LeastSquares, Loss, Weighting
from gdcli.fitting.quality import FitQuality, Remarks

Columns = Mapping[str, Floats]

# An equation counts dates in days, so that rates are per day. The reader holds seconds.
UNIT_NAMES = {
    "date": "days since 1970-01-01",
    "datetime": "days since 1970-01-01",
    "time": "seconds since midnight",
}
_GRID = 257  # evenly spaced places in a range, and as many in even ratios
_LEAST_RATIO = 1e-9  # of the first of those, to the range's length
_PARTS, _ROUNDS = 8, 16  # in narrowing a bracket down
_CELLS_AT_ONCE = 1 << 19  # rows × places
_FIRST_STEP, _DOUBLINGS = 1e-12, 54  # as a share of the range: a band is followed 10,000 past it
_ROUNDING = 1e-12  # as a share of the curve's rise, or of a step
_CLOSED = 1e-3  # the share of the gap around a root that narrowing must leave at most


@dataclass(frozen=True)
class FittedEquation:
    """Columns are given in the table's own units, and dates in days."""

    left: Node
    right: Node
    loss: type[Loss]
    parameters: Mapping[str, float]
    quality: FitQuality
    remarks: Remarks
    schema: Schema  # its features are the columns on the right, and then any others in use
    ranges: Mapping[str, tuple[float, float]]  # the least and the largest value that were fitted
    scaling: Mapping[str, MeanAndSd]
    weighting: Weighting | None
    penalty: Node | None

    @classmethod
    def of(cls, diagnosis: Diagnosis) -> Self:
        formula, point = diagnosis.run.problem.formula, diagnosis.point
        judgement = judgement_of(diagnosis)
        if not (isinstance(formula, Equation) and formula.predicts_data and point and judgement):
            raise UsageError("The run has not fitted an equation that predicts its left side.")
        parameters = dict(zip(formula.variables, point, strict=True))
        values = {**formula.data, **{name: np.float64(x) for name, x in parameters.items()}}
        left, right = (with_reductions_fixed(x, values, formula.misfit.rows) for x in formula.sides)
        ranges = {}
        for name in formula.inputs:
            mean, sd = formula.scaling.get(name, MeanAndSd(0, 1))
            column = formula.data[name]
            ranges[name] = float(column.min() * sd + mean), float(column.max() * sd + mean)
        return cls(
            left=left,
            right=right,
            loss=formula.loss,
            parameters=parameters,
            quality=judgement.quality,
            remarks=judgement.remarks,
            schema=formula.schema,
            ranges=ranges,
            scaling=formula.scaling,
            weighting=formula.weighting,
            penalty=formula.penalty,
        )

    @property
    def has_intervals(self) -> bool:
        """They need the scatter about a least-squares minimum, with rows to spare."""
        return self.loss is LeastSquares and self.quality.covariance_root is not None

    @property
    def error_columns(self) -> list[str]:
        """Those that a new row's error depends on, besides the ones on the right."""
        names = names_in(self._root_weight)
        return [name for name in names if name not in (*self.ranges, *self.parameters)]

    def values(self, columns: Columns) -> Floats:
        """The right side. NaN where it has no value."""
        (values,) = self._evaluate(columns, [stabilise(self.right)])
        return np.where(np.isfinite(values), values, np.nan)

    @cached_property
    def _root_weight(self) -> Node:
        """A weight such as 1/y^2 takes the prediction for y."""
        known = {self.left.name: stabilise(self.right)} if self.left.op == "name" else {}
        return substituted(self.weighting.root, known) if self.weighting else ONE

    @np.errstate(all="ignore")
    def bounds(self, columns: Columns, level: float, of_curve: bool = False) -> list[Floats]:
        """Of a new observation: value ± t × √(s²/w + gᵀCg), for the slopes g by the parameters."""
        right, quality = stabilise(self.right), self.quality
        trees = [right, ONE if of_curve else self._root_weight]
        values, root, *slopes = self._evaluate(
            columns, [*trees, *stable_gradient(right, list(self.parameters))]
        )
        variance = np.where(root > 0, 0 if of_curve else quality.variance / root**2, np.nan)
        # One column of the root at a time, and no matrix product, so that a row's bounds do not
        # depend on how many rows stand beside it.
        for column in zip(*quality.covariance_root or (), strict=True):
            variance = variance + sum(map(np.multiply, slopes, column)) ** 2
        margins = quality.multiplier(level) * np.sqrt(variance)
        margins = np.where(np.isfinite(values + margins), margins, np.nan)
        return [values - margins, values + margins]

    @np.errstate(all="ignore")
    def _evaluate(self, columns: Columns, trees: Sequence[Node]) -> list[Floats]:
        inputs = {
            name: self.scaling[name].apply(x) if name in self.scaling else x
            for name, x in columns.items()
        }
        program = array_program(trees, [*self.parameters, *inputs])
        outputs = program(1, *map(np.float64, self.parameters.values()), *inputs.values())
        # A missing cell leaves no answer, even where x^0 or 1^x would give one.
        is_missing = np.isnan(sum(inputs[name] * 0 for name in self.ranges))
        return [np.where(is_missing, np.nan, output) for output in outputs]


class Solutions(NamedTuple):
    """NaN for a row that has not just one. An end that the band never closes is NaN too."""

    counts: Integers  # -1 where a cell is missing
    values: Floats
    lower: Floats
    upper: Floats


@np.errstate(all="ignore")
def solve(fit: FittedEquation, name: str, columns: Columns, level: float | None) -> Solutions:
    """The values of one column, within its fitted range, at which the two sides are equal."""
    grid, rows, parts = _grid(*fit.ranges[name]), len(next(iter(columns.values()))), []
    for some in np.array_split(np.arange(rows), 1 + rows * len(grid) // _CELLS_AT_ONCE):
        inverse = _Inverse(fit, name, {key: x[some, None] for key, x in columns.items()})
        counts, values = inverse.roots(grid)
        ends = inverse.interval(grid, values, level) if level else [values, values]
        parts.append((counts, values, *ends))
    return Solutions(*map(np.concatenate, zip(*parts, strict=True)))


class _Inverse(NamedTuple):
    """Arrays have a line for each row, and a column for each value that is tried."""

    fit: FittedEquation
    name: str
    columns: Columns

    def gap(self, x: Floats) -> Floats:
        columns = {**self.columns, self.name: x}
        gaps: Floats = self.fit.values(columns) - evaluate(self.fit.left, columns)
        return gaps

    def roots(self, grid: Floats) -> tuple[Integers, Floats]:
        gaps = self.gap(grid)
        # An observation that is on the curve's very end may be a rounding beyond it.
        rise = np.fmax.reduce(gaps, axis=1) - np.fmin.reduce(gaps, axis=1)
        is_short = (gaps >= 0).all(axis=1) | (gaps <= 0).all(axis=1)
        for end in (0, -1):
            gaps[is_short & (np.abs(gaps[:, end]) <= _ROUNDING * rise), end] = 0
        signs = np.sign(gaps)
        values, counts = np.full(len(gaps), np.nan), np.count_nonzero(signs == 0, axis=1)
        rows, places = np.nonzero(signs == 0)
        values[rows] = grid[places]
        rows, places = np.nonzero(signs[:, :-1] * signs[:, 1:] < 0)
        each = self._replace(columns={key: x[rows] for key, x in self.columns.items()})
        before, after = gaps[rows, places, None], gaps[rows, places + 1, None]
        brackets = grid[places, None], grid[places + 1, None]
        found = _edge(lambda x: each.gap(x) * np.sign(before) >= 0, *brackets)
        # The sign changes at a pole or a step too, but there the sides stay apart.
        meets = (np.abs(each.gap(found)) <= _CLOSED * np.abs(before - after))[:, 0]
        values[rows[meets]] = found[meets, 0]
        counts += np.bincount(rows[meets], minlength=len(gaps))
        values[counts != 1] = np.nan
        counts[np.isnan([*self.columns.values()]).any(axis=(0, 2)) & (counts == 0)] = -1
        return counts, values

    def interval(self, grid: Floats, values: Floats, level: float) -> Iterator[Floats]:
        """The ends of the values whose prediction interval holds the observation.

        They may lie out of the fitted range, since to cut them off would claim too much.
        """

        def holds(x: Floats) -> Mask:
            columns = {**self.columns, self.name: x}
            (low, high), seen = self.fit.bounds(columns, level), evaluate(self.fit.left, columns)
            is_inside: Mask = (low <= seen) & (seen <= high)
            return is_inside

        held, has_band = holds(grid), holds(values[:, None])
        for sign in (-1, 1):
            furthest = np.where(held, sign * grid, -np.inf).max(axis=1)
            start = sign * np.maximum(furthest, sign * values)[:, None]
            steps = sign * np.ptp(grid) * np.append(0, _FIRST_STEP * 2.0 ** np.arange(_DOUBLINGS))
            last = holds(start + steps[1:]).argmin(axis=1)[:, None]
            inside, outside = start + steps[last], start + steps[last + 1]
            end = _edge(holds, inside, outside)
            end[np.abs(end) < _ROUNDING * np.abs(outside - inside)] = 0  # where a power's base ends
            yield np.where(has_band & ~holds(outside), end, np.nan)[:, 0]


def _grid(least: float, most: float) -> Floats:
    """Doses span decades, so the places crowd towards the low end."""
    shares = np.append(np.linspace(0, 1, _GRID), np.geomspace(_LEAST_RATIO, 1, _GRID))
    return np.append(np.unique(least + (most - least) * shares[shares < 1]), most)


def _edge(holds: Callable[[Floats], Mask], inside: Floats, outside: Floats) -> Floats:
    """The last value for which it holds. Each round keeps one of the parts between the two."""
    for _ in range(_ROUNDS):
        step = (outside - inside) / _PARTS
        are_inside = holds(inside + step * np.arange(1, _PARTS))
        inside = inside + step * are_inside.cumprod(axis=1).sum(axis=1, keepdims=True)
        outside = inside + step
    return inside


class Fits(NamedTuple):
    """What a file holds: one equation with an empty label, or one for each group."""

    equations: Mapping[str, FittedEquation]
    by: str | None = None

    @property
    def first(self) -> FittedEquation:
        """All have the same columns and parameters."""
        return next(iter(self.equations.values()))

    def range_of(self, name: str) -> tuple[float, float]:
        lows, highs = zip(*(fit.ranges[name] for fit in self.equations.values()), strict=True)
        return min(lows), max(highs)


class Grouping(NamedTuple):
    column: str
    labels: Sequence[str]  # sorted
    codes: Integers  # each row's place among them

    def rows(self) -> dict[str, Integers]:
        order = self.codes.argsort(kind="stable")
        parts = np.split(order, np.bincount(self.codes).cumsum()[:-1])
        return dict(zip(self.labels, parts, strict=False))


def grouping_of(column: Column) -> Grouping:
    """Numbers and dates are sorted as such. A missing or unknown cell's label is empty."""
    if isinstance(column, TextColumn):
        known = np.where(column.codes < len(column.labels), column.codes, -1)
        found, codes = np.unique(known, return_inverse=True)
        return Grouping(column.name, [(*column.labels, "")[code] for code in found], codes)
    values, codes = np.unique(column.values, return_inverse=True)
    labels = ["" if math.isnan(x) else column.form.spell(x) for x in values.tolist()]
    return Grouping(column.name, labels, codes)


def check_can_be_saved(formula: Formula) -> None:
    if not (isinstance(formula, Equation) and formula.predicts_data):
        raise UsageError(
            "--save needs an equation with all its parameters on one side, to predict the other.",
            'For example: gdcli descend "y = m*x + b" --data FILE --save fit.json',
        )


def plain_unit(form: Form | None) -> int:
    """What a column's values are divided by."""
    return DAY if form and form.scale in ("date", "datetime") else 1
