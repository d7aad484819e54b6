"""A straight line through the rows: ridge, logistic or Poisson regression, as the loss decides.

A number is clipped a little beyond most of its training values, and standardised. A gap gets the
median and a flag. Text gets a flag for each value.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, Self

import numpy as np

from gdcli.boosting.dataset import Dataset
from gdcli.boosting.losses import GradientLoss
from gdcli.boosting.scorecard import Levels, Linear, Points, Scorecard, Slope
from gdcli.data.columns import Column, Floats, Integers, NumberColumn, TextColumn
from gdcli.data.schema import feature_of
from gdcli.parallel import computed_once
from gdcli.trees.tree import as_numbers

MOST_TERMS = 600  # the time grows with their cube, so the rarest values and last columns get none
_MOST_SCORES, _MOST_CELLS = 50_000, 10_000_000  # rows times votes, or times terms, in a sample
_TAIL = 0.01  # of the rows at each end, which may be wild
_MARGIN = 0.2  # of the range without those: so far beyond it, the line goes on
_MOST_STEPS, _MOST_HALVINGS = 40, 30
_SMALL_GAIN = 1e-4  # of the cost, relative
_LEAST_CURVATURE = 1e-9  # of the greatest. Terms that repeat each other leave a direction flat


class Regression:
    """The rows of one fit. `x` is [row, term]. Coefficients are [term, vote], after a constant."""

    def __init__(self, x: Floats, y: Floats, weights: Floats, loss: GradientLoss) -> None:
        self._y, self._loss, self._weights = y, loss, (weights / weights.mean())[:, None]
        self._x = with_constant(x)

    @computed_once
    def _axes(self) -> tuple[Floats, Floats]:
        """The directions in which the terms are unrelated, and the sum of squares along each."""
        scaled = np.sqrt(self._weights) * self._x
        squares, axes = np.linalg.eigh(scaled.T @ scaled)
        return np.maximum(squares, _LEAST_CURVATURE * squares.max())[:, None], axes

    @np.errstate(all="ignore")  # the squares of huge targets overflow, and the start then stays
    def fit(self, start: Floats, penalty: float = 0.0) -> Floats:
        """The coefficients [term, vote] with the least total loss + `penalty` / 2 × their squares.

        It is gradient descent with conjugate directions, in coordinates where the terms are
        unrelated. There it takes about ten steps.
        """
        x, y, loss, weights = self._x, self._y, self._loss, self._weights
        penalties = np.append(0, np.full(x.shape[1] - 1, penalty))[:, None]  # spare the constant

        def cost_of(coefficients: Floats, scores: Floats) -> float:
            misses = weights[:, 0] @ loss.costs(y, scores)
            return float(misses + (penalties * coefficients**2).sum() / 2)

        (squares, axes), found, scores = self._axes, start, x @ start
        cost, earlier = cost_of(found, scores), None
        for _ in range(_MOST_STEPS):
            slopes, curvatures = loss.slopes(y, scores)
            curvatures = weights if curvatures is None else weights * curvatures
            gradient = x.T @ (weights * slopes) + penalties * found
            if earlier is None:
                bends = squares * curvatures.mean(axis=0) + axes.T**2 @ penalties
            direction = downhill = -axes @ (axes.T @ gradient / bends)
            if not (steepness := -np.vdot(downhill, gradient)) > _SMALL_GAIN * cost:
                break
            if earlier:
                old_gradient, old_steepness, old_direction = earlier
                share = (steepness + np.vdot(downhill, old_gradient)) / old_steepness
                direction = downhill + max(share, 0) * old_direction
            earlier = gradient, steepness, direction

            moves = x @ direction
            bend = (curvatures * moves**2).sum() + (penalties * direction**2).sum()
            if y.shape[1] > 1:  # a class can gain probability only from the others
                gains = (slopes + y) * moves
                bend += weights[:, 0] @ ((gains**2).sum(axis=1) - gains.sum(axis=1) ** 2)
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


def linear_scores(start: Floats, linear: Linear, columns: Sequence[Column]) -> Floats:
    if not linear:
        return np.tile(start, (len(columns[0]), 1))
    features = [feature_of(column, place) for place, column in enumerate(columns)]
    return Scorecard.of(tuple(start), linear, (), features).scores(columns)


def blended_linear(models: Sequence[tuple[Linear, float]]) -> Linear:
    """Each comes with its share. No two use the same column."""

    def times(share: float, points: Points) -> Points:
        return tuple(share * value for value in points)

    blended: dict[int, Slope | Levels] = {}
    for linear, share in models:
        for place, part in linear.items():
            missing = times(share, part.missing)
            if isinstance(part, Slope):
                blended[place] = part._replace(rise=times(share, part.rise), missing=missing)
            else:
                points = {value: times(share, own) for value, own in part.points.items()}
                blended[place] = Levels(points, missing)
    return blended


def group_offsets(groups: TextColumn, slopes: Floats, curvatures: Floats) -> Levels | None:
    """What a model misses in each group, shrunk by as much as chance could explain.

    These are a mixed model's random intercepts. Their variance is that which the residuals of two
    rows of one group have in common.
    """

    def sums(values: Floats) -> Floats:
        """[group, vote]."""
        by_vote = [np.bincount(groups.codes + 1, own, len(groups.labels) + 1) for own in values.T]
        return np.transpose(by_vote)[1:].astype(float)

    unit = np.abs(slopes).max() or 1.0
    pull, mass = sums(slopes / unit), sums(curvatures)
    squares, mass_squares = sums((slopes / unit) ** 2).sum(), sums(curvatures**2).sum()
    variance = ((pull**2).sum() - squares) / ((mass**2).sum() - mass_squares or np.inf)
    if not variance > 0:
        return None
    noise = max(squares - variance * mass_squares, 0) / mass.sum()
    offsets = -unit * pull / np.where(mass > 0, mass + noise / variance, 1)
    points = dict(zip(groups.labels, map(tuple, offsets.tolist()), strict=True))
    return Levels(points, (0.0,) * slopes.shape[1])


def with_constant(x: Floats) -> Floats:
    return np.hstack([np.ones((len(x), 1)), x])


class _Number(NamedTuple):
    """Two terms: the standardised value, and if training had gaps a flag for them."""

    low: float
    high: float
    # These three are in shares of the range, which keeps huge values from overflowing.
    median: float
    mean: float
    deviation: float
    has_gaps: bool

    @classmethod
    def of(cls, column: NumberColumn) -> Self:
        values = column.values[~column.missing]
        least, low, high, most = np.quantile(values, [0, _TAIL, 1 - _TAIL, 1]).tolist()
        low, high = (low, high) if low < high else (least, most)
        if 0 < (margin := _MARGIN * (high - low)) < np.inf:
            digits = 1 - math.floor(math.log10(margin))  # round ends are easier to read
            low, high = round(low - margin, digits), round(high + margin, digits)
        is_sound = low < high < low + np.inf
        shares = (values.clip(low, high) - low) / (high - low) if is_sound else np.zeros(1)
        median, mean, deviation = map(float, (np.median(shares), shares.mean(), shares.std()))
        return cls(low, high, median, mean, deviation or np.inf, len(values) < len(column))

    @property
    def width(self) -> int:
        return 1 + self.has_gaps

    def terms(self, column: Column) -> Floats:
        assert isinstance(column, NumberColumn)
        shares = (column.values.clip(self.low, self.high) - self.low) / (self.high - self.low or 1)
        standard = (np.where(column.missing, self.median, shares) - self.mean) / self.deviation
        return np.column_stack([standard, column.missing][: self.width])

    def part(self, coefficients: Floats) -> tuple[Slope, Floats]:
        """Its part of the model, and what that leaves for the constant."""
        rise = coefficients[0] / self.deviation
        missing = rise * self.median + coefficients[1:].sum(axis=0)
        slope = Slope(self.low, self.high, tuple(rise.tolist()), tuple(missing.tolist()))
        return slope, -rise * self.mean


class _Text(NamedTuple):
    """A flag for each of some codes, of which -1 is a gap."""

    labels: tuple[str, ...]
    codes: Integers

    @property
    def width(self) -> int:
        return len(self.codes)

    def terms(self, column: Column) -> Floats:
        assert isinstance(column, TextColumn)
        flags: Floats = (column.codes[:, None] == self.codes).astype(float)
        return flags

    def part(self, coefficients: Floats) -> tuple[Levels, Floats]:
        nothing = np.zeros(coefficients.shape[1])
        points = dict(zip(self.codes.tolist(), map(tuple, coefficients.tolist()), strict=True))
        missing = points.pop(-1, tuple(nothing.tolist()))
        return Levels({self.labels[code]: own for code, own in points.items()}, missing), nothing


def _varies(column: Column) -> bool:
    """A gap counts as a value."""
    cells = as_numbers(column)
    return not (column.missing.all() or (cells == cells[0]).all())


@dataclass(frozen=True, eq=False)
class LinearFit:
    """A table's columns as terms, and their regression."""

    codings: dict[int, _Number | _Text]  # by column
    data: Dataset
    loss: GradientLoss

    @classmethod
    def of(cls, data: Dataset, loss: GradientLoss) -> Self:
        varying = ((place, c) for place, c in enumerate(data.columns) if _varies(c))
        columns = dict(islice(varying, MOST_TERMS // 2))
        codings: dict[int, _Number | _Text] = {
            place: _Number.of(c) for place, c in columns.items() if isinstance(c, NumberColumn)
        }
        room = MOST_TERMS - sum(coding.width for coding in codings.values())
        texts = {place: c for place, c in columns.items() if isinstance(c, TextColumn)}
        counts = {place: np.bincount(column.codes + 1) for place, column in texts.items()}
        too_rare = np.sort(np.concatenate([np.zeros(room + 1), *counts.values()]))[-room - 1]
        for place, column in texts.items():
            codings[place] = _Text(column.labels, np.flatnonzero(counts[place] > too_rare) - 1)
        most_rows = _MOST_CELLS // (1 + sum(coding.width for coding in codings.values()))
        return cls(codings, data.sample(min(most_rows, _MOST_SCORES // data.votes)), loss)

    def terms(self, data: Dataset) -> Floats:
        terms = (coding.terms(data.columns[c]) for c, coding in self.codings.items())
        return np.hstack([np.empty((len(data), 0)), *terms])

    @computed_once
    def _regression(self) -> Regression:
        data = self.data
        return Regression(self.terms(data), self.loss.targets(data), data.row_weights, self.loss)

    @property
    def first_guess(self) -> Floats:
        terms = sum(coding.width for coding in self.codings.values())
        return np.vstack([self.loss.start(self.data), np.zeros((terms, self.data.votes))])

    def coefficients(self, penalty: float, start: Floats) -> Floats:
        """`penalty` counts in rows, whatever the loss and the target's unit."""
        return self._regression.fit(start, penalty * self.loss.usual_curvature(self.data))

    def model(self, penalty: float) -> tuple[Floats, Linear]:
        """The constant, and each column's part."""
        coefficients = self.coefficients(penalty, self.first_guess)
        ends = np.cumsum([coding.width for coding in self.codings.values()], dtype=int)
        constant, linear = coefficients[0], dict[int, Slope | Levels]()
        for (place, coding), own in zip(
            self.codings.items(), np.split(coefficients[1:], ends)[:-1], strict=True
        ):
            if own.any():
                linear[place], left = coding.part(own)
                constant = constant + left
        return constant, dict(sorted(linear.items()))
