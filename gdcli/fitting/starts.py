"""When a fit's start is searched for, and when a run is checked against what the search finds."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from gdcli.data.columns import Floats, Integers
from gdcli.descent.problem import Problem
from gdcli.descent.run import finish
from gdcli.descent.settings import Method, Settings
from gdcli.descent.start import Start
from gdcli.descent.verdict.diagnosis import Diagnosis, diagnose
from gdcli.descent.verdict.verdict import Landmark, Verdict
from gdcli.expression.program import evaluate
from gdcli.expression.rounding import stabilise
from gdcli.expression.tree import Node, first_reduction, names_in, number, rewrite, walk
from gdcli.fitting.candidates import CandidateMaker
from gdcli.fitting.curve import Curve, Sample, Sampler
from gdcli.fitting.equation import (
    Equation,
    with_reductions_fixed,
)
from gdcli.fitting.losses import LogLoss, linear_parameters

# Of several points that fit equally well, choose the one that a person would write down.
#
# Widths and amplitudes come out positive, and a parameter that makes no difference is 1.


_SAME_LOSS = 1e-7
_EXACT_FIT = 1e-12  # residuals under this share of the data are rounding alone


def ties(losses: Floats, least: float, rows: Sample) -> Integers:
    """The places of the losses that are as good as `least`."""
    rounding = np.mean((_EXACT_FIT * rows.observed) ** 2)
    return np.flatnonzero(losses <= least * (1 + _SAME_LOSS) + rounding)


def conventional(curve: Curve, point: Floats, rows: Sample) -> Floats:
    """Try changes that often leave a curve as it is, for as long as one gives a plainer point."""
    are_sizes = np.isin(range(len(point)), curve.phases.places, invert=True)
    least = curve.losses(point[None], rows)[0]
    for _ in range(3 * len(point)):
        changed = [point, *_sign_changes(point), *curve.phases.half_turned(point)]
        variants = curve.phases.wrapped(np.array(changed))
        variants = variants[ties(curve.losses(variants, rows), least, rows)]
        oddness = (  # the last counts most
            np.abs(np.log(np.abs(variants[:, are_sizes]))).sum(axis=1),
            (curve.solve(variants, rows).linear < 0).sum(axis=1),
            (variants[:, are_sizes] < 0).sum(axis=1),
        )
        if not len(variants) or (plainest := np.lexsort(oddness)[0]) == 0:
            break
        point = variants[plainest]
    return point


def _sign_changes(point: Floats) -> Iterator[Floats]:
    """Of one parameter or two. And 1 in place of each, in case it makes no difference."""
    places = np.arange(len(point))
    for changed in (*combinations(places, 1), *combinations(places, 2)):
        yield np.where(np.isin(places, changed), -point, point)
    for place in places:
        yield np.where(places == place, 1.0, point)


# Find a start from which Newton's method reaches a fit's lowest minimum.
#
# Each round draws many candidates, keeps those that fit a sample of the rows best, and polishes
# them.
# Every second round varies the best point so far, which mends a fit that has found one peak of two.


_CANDIDATES = 1000
_POLISHING = ((48, 6), (12, 12))  # how many of the best go on, and for how many steps
_FINALISTS, _FINAL_STEPS = 3, 25
_LAST_STEPS = 200
_PROGRESS = 0.999  # a round that leaves more of the loss has found nothing new
_MOST_ROUNDS = 40
_MOST_WORK = 4000  # rounds × nodes, so that a long equation does not take minutes
# The start is rounded, so that it can be typed back in, as far as that keeps its loss this low.
_FEWEST_DIGITS = 3
_ROUNDED_LOSS = 1.05
_ROUNDED_EXACT_FIT = 1e-8  # as a share of the variance


class Found(NamedTuple):
    point: dict[str, float]  # the best on a sample of the rows
    start: dict[str, float]  # the same, rounded


@np.errstate(all="ignore")  # most candidates are absurd
def search(
    residual: Node, names: Sequence[str], data: Mapping[str, Floats], observed: Floats, seed: int
) -> Found | None:
    """Values for `names` that make mean(residual^2) least. None if none gives it a value."""
    random = np.random.default_rng(seed)
    curve, sampler = Curve(residual, names, data), Sampler(data, observed, random)
    rows = sampler.for_judging()
    point = np.empty(0)
    if curve.nonlinear:
        candidates = CandidateMaker(curve, data, observed, random)
        points, losses = _finalists(curve, candidates, sampler, rows)
        if not np.isfinite(losses[0]):
            return None
        points = points[ties(losses, losses[0], rows)]
        slowest = curve.wave_speeds.half_turns(points, rows.columns).argmin()
        point = conventional(curve, points[slowest], rows)
    solution = curve.solve(point[None], rows)
    values = np.concatenate([solution.linear[0], point])
    if not np.isfinite([*solution.losses, *values]).all():
        return None
    found = dict(zip([*curve.linear, *curve.nonlinear], values.tolist(), strict=True))
    found = {name: found[name] for name in names}
    return Found(found, _rounded(found, residual, rows))


def _finalists(
    curve: Curve, candidates: CandidateMaker, sampler: Sampler, judging: Sample
) -> tuple[Floats, Floats]:
    """The best points of all rounds and their losses, the best first."""
    patience = 2 + 2 * len(curve.nonlinear)  # rounds without progress
    best, least, idle = np.ones(len(curve.nonlinear)), np.inf, 0
    finalists = []
    for trial in range(int(np.clip(_MOST_WORK / len(walk(curve.residual)), 2, _MOST_ROUNDS))):
        rows = sampler.for_a_trial()
        if trial % 2:
            residuals = curve.solve(best[None], rows).residuals[0]
            points = candidates.near(best, _CANDIDATES, rows, residuals)
        else:
            points = candidates.drawn(_CANDIDATES, rows)
        points = points[curve.losses(points, rows).argsort(kind="stable")]
        for count, steps in _POLISHING:
            points, _ = curve.polish(points[:count], rows, steps)
        points, losses = curve.polish(points[:_FINALISTS], judging, _FINAL_STEPS)
        finalists.append(points)
        is_new = not len(ties(np.array([_PROGRESS * least]), losses[0], judging))
        idle = 0 if is_new else idle + 1
        if losses[0] < least:
            best, least = points[0], losses[0]
        if idle == patience:
            break
    points = np.vstack(finalists)
    points = points[curve.losses(points, judging).argsort(kind="stable")]
    return curve.polish(points[: 4 * _FINALISTS], judging, _LAST_STEPS)


def _rounded(point: dict[str, float], residual: Node, rows: Sample) -> dict[str, float]:
    def loss(values: Mapping[str, float]) -> float:
        numbers = {name: np.float64(value) for name, value in values.items()}
        return float(np.sum((evaluate(residual, {**rows.columns, **numbers}) * rows.weights) ** 2))

    allowed = _ROUNDED_LOSS * loss(point) + _ROUNDED_EXACT_FIT * np.var(rows.observed)
    for digits in range(_FEWEST_DIGITS, 17):
        rounded = {name: float(f"{value:.{digits}g}") + 0.0 for name, value in point.items()}
        if loss(rounded) <= allowed:
            return rounded
    return point


# Past these, a search would take long and find nothing.
MAX_PARAMETERS = 50
MAX_NODES = 400
_CLEARLY_LOWER = 0.99  # as a share of the loss that the run reached
_ZERO_LOSS = 1e-12  # as a share of the variance, a loss that is as good as 0


class StartFinder:
    def __init__(self, equation: Equation, seed: int) -> None:
        self._equation, self._seed = equation, seed
        self._rows = len(next(iter(equation.data.values())))

    def values_for(self, start: Start) -> Mapping[str, float]:
        """A start for each parameter that `start` leaves open, if the equation needs one."""
        names = start.leaves_open(self._equation.variables)
        if names and self._is_logistic_regression:
            return dict.fromkeys(names, 0.0)  # its loss is convex, and steepest at even odds
        if not (names and self._needs_a_search):
            return {}
        found = self._search(start.named) if start.named else self._best
        return found.start if found else {}

    @np.errstate(all="ignore")
    def lower_minimum(self, diagnosis: Diagnosis) -> Landmark | None:
        """A minimum that is clearly lower than where the run ended, or was heading."""
        problem, settings = diagnosis.run.problem, diagnosis.run.settings
        has_failed = settings.is_damped_newton and not diagnosis.has_answer
        is_worth_a_look = diagnosis.verdict is Verdict.MINIMUM or has_failed
        was_searched = len(problem.found) == len(problem.start)
        if was_searched or not is_worth_a_look or problem.objective is not problem.precise:
            return None
        if self._is_logistic_regression or not (self._needs_a_search and self._best):
            return None
        reached = np.nanmin(
            [diagnosis.value, diagnosis.landmark.value if diagnosis.landmark else math.inf]
        )
        enough = _CLEARLY_LOWER * reached - _ZERO_LOSS * np.var(self._observed)
        if not problem.precise.value(list(self._best.point.values())) < enough:
            return None
        afresh = Problem(self._equation, Start(named=self._best.start))
        trial = diagnose(finish(afresh, Settings(Method.NEWTON)))
        return trial.landmark if trial.verdict is Verdict.MINIMUM and trial.value < enough else None

    @cached_property
    def _best(self) -> Found | None:
        return self._search({})

    def _search(self, given: Mapping[str, float]) -> Found | None:
        residual = rewrite(
            self._residual, lambda n: number(given[n.name]) if n.name in given else n
        )
        names = [name for name in self._equation.variables if name not in given]
        return search(residual, names, self._equation.data, self._observed, self._seed)

    @cached_property
    def _residual(self) -> Node:
        """Its mean square is the loss."""
        residual = self._equation.loss.residual(*self._equation.sides)
        return stabilise(with_reductions_fixed(residual, self._equation.data, self._rows))

    @cached_property
    def _observed(self) -> Floats:
        values: Floats = evaluate(self._equation.observed, self._equation.data, self._rows)
        return np.broadcast_to(values, self._rows)

    @cached_property
    def _needs_a_search(self) -> bool:
        """Whether the loss may have several minima, and the lowest is worth finding.

        With parameters on both sides it is not: y^p = a*x has a loss of 0 once both sides vanish.
        """
        names, residual = self._equation.variables, self._residual
        if len(names) > MAX_PARAMETERS or len(walk(residual)) > MAX_NODES:
            return False
        if {*names} & {*names_in(self._equation.observed)}:
            return False
        if first_reduction(residual):  # a mean over parameters cannot be worked out from a sample
            return False
        is_linear = len(linear_parameters(residual, names)) == len(names)
        return not is_linear and bool(np.isfinite(self._observed).all())

    @cached_property
    def _is_logistic_regression(self) -> bool:
        model, names = stabilise(self._equation.modelled), self._equation.variables
        if self._equation.loss is not LogLoss or model.op != "sigmoid":
            return False
        return len(linear_parameters(model.args[0], names)) == len(names)
