"""How well an equation fits, how closely the data pins it down, and what its residuals show."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from gdcli.data.columns import Floats, Integers, Mask

LEVEL = 0.95  # of a parameter's interval, and of the band around a curve
_FALSE_ALARMS = 0.01  # the share of sound fits on which each of the four remarks may appear
_NEGLIGIBLE_R_SQUARED = 0.05

Matrix = tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class FitQuality:
    """NaN where the data cannot tell. Away from a minimum, it tells nothing of the parameters."""

    parameters: tuple[str, ...]
    rows: int
    spare_rows: int  # the degrees of freedom: rows, less the combinations of parameters fitted
    rmse: float  # in the data's own units, whatever the weights
    r_squared: float
    residual_sum: float  # of the weighted squares. Under the log loss it is the deviance.
    aic: float
    variance: float = math.nan  # of an observation whose weight is 1
    is_weighted: bool = False
    has_known_errors: bool = False  # so that the variance is 1, and the residual sum is χ²
    # R, with a line for each parameter, where the covariance is RRᵀ. A prediction's variance from
    # the covariance itself would cancel to noise for a cubic in years. Parameters that trade off
    # are held to the one combination that the data fixes, so R is finite for them too.
    covariance_root: Matrix | None = None
    undetermined: tuple[str, ...] = ()  # the parameters that can change and leave the fit as it is
    on_bound: tuple[str, ...] = ()
    # With other groups. The spare rows, the variance and the AIC are then those of all together.
    shared: tuple[str, ...] = ()
    # Under the log loss: the share of rows classified right, and how much higher the
    # log-likelihood is than with one probability for every row.
    accuracy: float | None = None
    likelihood_gain: float | None = None
    nonlinear: int = 0  # how many parameters do not enter linearly

    @property
    def is_log_loss(self) -> bool:
        return self.accuracy is not None

    @property
    @np.errstate(all="ignore")
    def covariance(self) -> list[list[float]]:
        root = np.array(self.covariance_root or [[math.nan]] * len(self.parameters))
        matrix: list[list[float]] = (root @ root.T).tolist()
        return matrix

    @property
    def standard_errors(self) -> tuple[float, ...]:
        lines = self.covariance_root or [[math.nan]] * len(self.parameters)
        pairs, without = zip(self.parameters, lines, strict=True), self.undetermined + self.on_bound
        return tuple(math.nan if name in without else math.hypot(*line) for name, line in pairs)

    def intervals(self, point: Sequence[float]) -> dict[str, tuple[float, float] | None]:
        reach = self.multiplier(LEVEL) if self.covariance_root else math.nan
        return {
            name: None if math.isnan(error) else (x - reach * error, x + reach * error)
            for name, x, error in zip(self.parameters, point, self.standard_errors, strict=True)
        }

    def multiplier(self, level: float) -> float:
        """Of a standard error. Student's t allows for a variance that the residuals gave."""
        is_known = self.has_known_errors or self.is_log_loss
        return t_multiplier(level, math.inf if is_known else self.spare_rows)

    @property
    def chi_squared_chance(self) -> float:
        """Of a χ² at least this large, if the equation and the errors are right."""
        is_tested = self.has_known_errors and self.covariance_root and not self.shared
        freedom = self.spare_rows * bool(is_tested)
        return _chi_squared_tail(self.residual_sum, freedom) if freedom > 0 else math.nan

    @property
    def has_improbable_chi_squared(self) -> bool:
        return abs(self.chi_squared_chance - 0.5) > (1 - _FALSE_ALARMS) / 2

    @property
    def explains_nothing(self) -> bool:
        """Allowing for what so many parameters would explain of pure noise.

        For probabilities that is Akaike's criterion, since R² is low for any rare class.
        """
        if self.likelihood_gain is not None:
            return self.likelihood_gain <= self._fitted - 1
        if self._fitted >= self.rows:
            return False
        adjusted = 1 - (1 - self.r_squared) * (self.rows - 1) / (self.rows - self._fitted)
        return adjusted < _NEGLIGIBLE_R_SQUARED

    @property
    def could_be_chance(self) -> bool:
        """Some wave or peak fits any noise fairly well, since there are so many to choose from.

        This is the Bayesian information criterion, with each nonlinear parameter counted twice.
        """
        cost = self._fitted - 1 + self.nonlinear
        return self.nonlinear > 0 and 1 - self.r_squared > self.rows ** (-cost / self.rows)

    @property
    def _fitted(self) -> int:
        own = len(self.parameters) - len(self.shared)
        return own if self.shared else self.rows - self.spare_rows


# What the residuals show. Each remark is a t test, with Bonferroni's allowance for the number of
# rows or shapes that were tried. The equation is taken as linear around its minimum.

_MOST_TESTED = 2000  # rows, for a pattern or a spread
_SHAPES = 5  # cosines that are tried, beyond one for each parameter
_TREND = 3  # of those, that follow the weights' own rise or fall
_LEAST_SHARE = 0.02  # of the residuals' variance. A fainter pattern does an interval no harm.
_MOST_ROUNDS = 12  # of setting rows aside
_MOST_MASKING = 2  # rows that are set aside on trial, since far rows can hide each other
_TRIAL_STRICTNESS = 20  # what each of those divides the chance of a false alarm by
_LEAST_SLACK = 0.01  # the share of its own error that a row's residual is taken to keep
_FOR_SHAPES, _FOR_NEIGHBOURS = 0.7, 0.3  # how the two tests for a pattern divide its false alarms
_ROUNDING = 1e-9  # a share of a length, below which nothing is left of it


class Remarks(NamedTuple):
    outliers: tuple[int, ...] = ()  # the lines of rows that are far off
    has_pattern: bool = False
    has_uneven_spread: bool = False


@np.errstate(all="ignore")
def remarks_on(
    residuals: Floats,
    root_weights: Floats,
    directions: Floats,
    orders: Sequence[Floats],
    least_error: float,
    lines: Integers,
) -> Remarks:
    """The orthonormal columns of `directions` are those in which the parameters move the rows.

    A pattern is looked for along each of the `orders`. No row is far off by `least_error` alone.
    """
    is_far = _far_rows(residuals, directions, least_error)
    outliers = tuple(lines[is_far].tolist())
    # Shuffled, since replicates may have been sorted by their result.
    rows = np.random.default_rng(0).permutation(len(residuals))[:_MOST_TESTED]
    basis, usual = np.linalg.qr(directions[rows[~is_far[rows]]])[0], ~is_far[rows]
    left = residuals[rows[usual]] - basis @ (residuals[rows[usual]] @ basis)
    if len(left) < basis.shape[1] + 3 or left.std() <= _ROUNDING * least_error:
        return Remarks(outliers)
    # A far row counts as the largest usual one, or it would look like a spread by itself.
    sizes = np.empty(len(rows))
    slack = np.maximum(1 - np.vecdot(basis, basis), _LEAST_SLACK)
    sizes[usual] = np.sqrt(np.abs(left) / np.sqrt(slack))
    sizes[~usual] = sizes[usual].max()
    places = [_places(order[rows]) for order in orders]
    roots = root_weights[rows[usual]]
    shapes = np.vstack([_shapes(place[usual], roots, basis.shape[1]) for place in places])
    neighbours = [_previous(left, place[usual]) for place in places]
    alike = [values for values in neighbours if values @ left > 0]
    return Remarks(
        outliers,
        _follows_any(left, shapes, basis, _FOR_SHAPES)
        or _follows_any(left, np.array(alike), basis[:, :0], _FOR_NEIGHBOURS / len(orders)),
        _follows_any(sizes, np.array(places), np.full((len(rows), 1), len(rows) ** -0.5), share=1),
    )


def _far_rows(residuals: Floats, directions: Floats, least_error: float) -> Mask:
    """Each row is measured against a fit without it, and without the far rows found so far."""
    (rows, size), on_trial = directions.shape, 0
    is_far = is_aside = np.zeros(rows, bool)
    for _ in range(_MOST_ROUNDS):
        aside = directions[is_aside]
        if (freedom := rows - size - len(aside) - 1) < 2 or 4 * len(aside) > rows:
            break
        pulls = directions @ np.linalg.pinv(np.eye(size) - aside.T @ aside)
        left = np.where(is_aside, 0, residuals + pulls @ (residuals[is_aside] @ aside))
        slack = 1 - np.vecdot(pulls, directions)
        squares = np.where(slack > _ROUNDING, left**2 / slack, 0)
        variances = np.maximum((left @ left - squares) / freedom, least_error**2)
        chance = _FALSE_ALARMS / rows / _TRIAL_STRICTNESS**on_trial
        are_beyond = squares > t_multiplier(1 - chance, freedom) ** 2 * variances
        is_aside = is_aside | are_beyond | (squares == squares.max())
        if are_beyond.any():
            is_far, on_trial = is_aside, 0
        elif (on_trial := on_trial + 1) > _MOST_MASKING:
            break
    return is_far


def _places(values: Floats) -> Floats:
    """Each value's rank among the different ones, from 0 to 1."""
    different, ranks = np.unique(values, return_inverse=True)
    return (ranks + 0.5) / len(different)


def _shapes(places: Floats, root_weights: Floats, parameters: int) -> Floats:
    """Weights such as 1/y^2 hold the rows' own noise, and the slopes with them.

    The shapes must carry it too, or what the slopes leave of a shape would be that very noise.
    """
    shapes: Floats = np.cos(np.pi * np.arange(parameters + _SHAPES)[:, None] * places)
    if not np.ptp(logs := np.log(root_weights)):
        return shapes
    trend = np.linalg.lstsq(shapes[:_TREND].T, logs)[0] @ shapes[:_TREND]
    shapes *= np.exp(logs - trend)
    return shapes


def _previous(residuals: Floats, places: Floats) -> Floats:
    """Each row's neighbour shows a pattern that turns too often for the shapes."""
    order, previous = places.argsort(kind="stable"), np.zeros(len(places))
    previous[order[1:]] = residuals[order[:-1]]
    return previous


def _follows_any(values: Floats, shapes: Floats, known: Floats, share: float) -> bool:
    """Beyond what the `known` directions explain. It may raise a `share` of the false alarms."""
    shapes = shapes.reshape(-1, len(values))
    values, own = (x - (x @ known) @ known.T for x in (values, shapes))
    own = own[np.vecdot(own, own) > _ROUNDING * np.vecdot(shapes, shapes)]
    explained = np.max((own @ values) ** 2 / np.vecdot(own, own), initial=0) / (values @ values)
    freedom = len(values) - known.shape[1] - 1
    least_t = t_multiplier(1 - share * _FALSE_ALARMS / max(len(own), 1), freedom)
    return bool(explained > max(_LEAST_SHARE, least_t**2 / (least_t**2 + freedom)))


# The distributions, by the finite sums of Abramowitz and Stegun (1964), 26.7.3 and 26.4.4.

_NEARLY_NORMAL = 10_000  # degrees of freedom, from which Wallace's (1959) formula has nine digits
_HALVINGS = 55  # of a range whose ends differ by a factor of 2, for all of a float's digits


@cache
def t_multiplier(level: float, freedom: float) -> float:
    """The t for which ±t holds the share `level` of the distribution: 2.228 for 0.95 and 10."""
    if freedom > _NEARLY_NORMAL:
        from statistics import NormalDist

        z = -NormalDist().inv_cdf(max(1 - level, 1e-300) / 2)
        return z if freedom == math.inf else (freedom * math.expm1(z**2 / (freedom - 0.5))) ** 0.5
    steps = np.arange(1 + freedom % 2, freedom - 1, 2)
    factors = np.append(1, np.cumprod(steps / (steps + 1)))[: int(freedom) // 2]

    def share_within(t: float) -> float:
        angle = math.atan(t / math.sqrt(freedom))
        terms = math.sin(angle) * float(factors @ math.cos(angle) ** (2 * np.arange(len(factors))))
        return (angle + math.cos(angle) * terms) * 2 / math.pi if freedom % 2 else terms

    low = high = level  # t is larger, since the density is below 1/2
    while share_within(high) < level and high < 1e17:
        low, high = high, 2 * high
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if share_within(middle) < level else (low, middle)
    return high


@np.errstate(divide="ignore")
def _chi_squared_tail(value: float, freedom: int) -> float:
    half, first = value / 2, freedom % 2 / 2
    if not half > 0:
        return 1.0
    log_first = first * math.log(half) - half - math.lgamma(first + 1)
    steps = np.log(half / np.arange(first + 1, freedom / 2))
    terms = np.exp(log_first + np.append(0, np.cumsum(steps)))[: freedom // 2]
    return min(1.0, float(terms.sum()) + math.erfc(math.sqrt(half)) * (freedom % 2))
