"""Find a start from which Newton's method reaches a fit's lowest minimum.

Each round draws many candidates, keeps those that fit a sample of the rows best, and polishes them.
Every second round varies the best point so far, which mends a fit that has found one peak of two.
Rounds end when several bring no progress. A run from a typed start is checked against the result.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import combinations

import numpy as np

from gdcli.data.columns import Floats, Integers
from gdcli.descent.methods import Method, Settings
from gdcli.descent.problem import pose
from gdcli.descent.run import finish
from gdcli.descent.start import Start
from gdcli.descent.verdict import Landmark, Verdict
from gdcli.descent.verdict.diagnosis import Diagnosis, diagnose
from gdcli.expression.rounding import stabilise
from gdcli.expression.tree import Node, first_reduction, number, rewrite, walk
from gdcli.fitting.candidates import CandidateMaker
from gdcli.fitting.curve import Curve, Sample
from gdcli.fitting.equation import (
    Equation,
    with_reductions_fixed,
)
from gdcli.fitting.losses import linear_parameters

# Past these, a search would take long and find nothing.
_MOST_PARAMETERS = 50
_MOST_NODES = 400
_CLEARLY_LOWER = 0.99  # as a share of the loss that the run reached
_EXACT_FIT = 1e-12  # a share of the data, or of its variance, that is rounding alone
# The start is rounded, so that it can be typed back in, as far as that keeps its loss this low.
_FEWEST_DIGITS = 3
_ROUNDED_LOSS = 1.05
_ROUNDED_EXACT_FIT = 1e-8  # as a share of the variance

Values = Mapping[str, float]


class StartFinder:
    def __init__(self, equation: Equation, seed: int) -> None:
        self._equation, self._seed = equation, seed

    def values_for(self, start: Start) -> Values:
        """A start for each parameter that `start` leaves open, if the equation needs one."""
        names = start.leaves_open(self._equation.variables)
        if names and self._equation.precise.is_logistic_regression:
            return dict.fromkeys(names, 0.0)  # its loss is convex, and steepest at even odds
        if not (names and self._needs_a_search):
            return {}
        found = self._search(start.named) if start.named else self._best
        return self._rounded(found, start.named) if found else {}

    @np.errstate(all="ignore")
    def lower_minimum(self, diagnosis: Diagnosis) -> Landmark | None:
        """A minimum that is clearly lower than where the run ended, or was heading."""
        problem, settings = diagnosis.run.problem, diagnosis.run.settings
        has_failed = settings.is_damped_newton and not diagnosis.has_answer
        is_worth_a_look = diagnosis.verdict is Verdict.MINIMUM or has_failed
        was_searched = len(problem.found) == len(problem.start)
        if was_searched or not is_worth_a_look or problem.objective is not problem.precise:
            return None
        if not (self._needs_a_search and self._best):
            return None
        reached = np.nanmin(
            [diagnosis.value, diagnosis.landmark.value if diagnosis.landmark else math.inf]
        )
        enough = _CLEARLY_LOWER * reached - _EXACT_FIT * problem.precise.value_without_a_fit
        if not problem.precise.value(list(self._best.values())) < enough:
            return None
        afresh = pose(self._equation, Start(named=self._rounded(self._best, {})))
        trial = diagnose(finish(afresh, Settings(Method.NEWTON)))
        return trial.landmark if trial.verdict is Verdict.MINIMUM and trial.value < enough else None

    @cached_property
    def _needs_a_search(self) -> bool:
        """Whether the loss may have several minima, and the lowest is worth finding.

        With parameters on both sides it is not: y^p = a*x has a loss of 0 once both sides vanish.
        """
        loss, names, residual = self._equation.precise, self._equation.variables, self._residual
        return (
            len(names) <= _MOST_PARAMETERS
            and len(walk(residual)) <= _MOST_NODES
            and not loss.is_logistic_regression
            and len(linear_parameters(residual, *names)) < len(names)
            and not first_reduction(residual)  # a mean over parameters needs every row
            and loss.observed is not None
            and bool(np.isfinite(loss.observed).all())
        )

    @cached_property
    def _residual(self) -> Node:
        """Its mean square is the loss."""
        equation = self._equation
        residual = equation.loss.residual(*equation.sides)
        return stabilise(with_reductions_fixed(residual, equation.data, equation.precise.rows))

    @cached_property
    def _best(self) -> Values | None:
        return self._search({})

    def _search(self, given: Values) -> Values | None:
        equation = self._equation
        residual = rewrite(
            self._residual, lambda n: number(given[n.name]) if n.name in given else n
        )
        names = [name for name in equation.variables if name not in given]
        observed = np.asarray(equation.precise.observed)
        return search(residual, names, equation.data, observed, self._seed)

    def _rounded(self, found: Values, given: Values) -> Values:
        loss = self._equation.precise

        def value(values: Values) -> float:
            return loss.value([{**given, **values}[name] for name in loss.variables])

        allowed = _ROUNDED_LOSS * value(found) + _ROUNDED_EXACT_FIT * loss.value_without_a_fit
        for digits in range(_FEWEST_DIGITS, 17):
            rounded = {name: float(f"{x:.{digits}g}") + 0.0 for name, x in found.items()}
            if value(rounded) <= allowed:
                return rounded
        return found


_TRIAL_ROWS, _JUDGING_ROWS = 160, 2000  # so that a million rows cost no more than a few thousand
_EXTREME_SHARE = 0.05  # of a sample is the highest rows, and as many are the lowest
_CANDIDATES = 1000
_POLISHING = ((48, 6), (12, 12))  # how many of the best go on, and for how many steps
_FINALISTS, _FINAL_STEPS = 3, 25
_LAST_STEPS = 200
_PROGRESS = 0.999  # a round that leaves more of the loss has found nothing new
_SAME_LOSS = 1e-7
_PATIENCE = 3  # rounds without progress, for each nonlinear parameter after the first
_MOST_ROUNDS = 40
_MOST_WORK = 4000  # rounds × nodes, so that a long equation does not take minutes


@np.errstate(all="ignore")  # most candidates are absurd
def search(
    residual: Node, names: Sequence[str], data: Mapping[str, Floats], observed: Floats, seed: int
) -> Values | None:
    """Values for `names` that make mean(residual^2) least. None if none gives it a value."""
    random = np.random.default_rng(seed)
    curve, sampler = Curve(residual, names, data), _Sampler(data, observed, random)
    rows = sampler.for_judging()
    point = np.empty(0)
    if curve.nonlinear:
        candidates = CandidateMaker(curve, data, observed, random)
        points, losses = _finalists(curve, candidates, sampler, rows)
        if not np.isfinite(losses[0]):
            return None
        points = points[_ties(losses, losses[0], rows)]
        slowest = curve.wave_speeds.half_turns(points, rows.columns).argmin()
        point = _conventional(curve, points[slowest], rows)
    solution = curve.solve(point[None], rows)
    values = np.concatenate([solution.linear[0], point])
    if not np.isfinite([*solution.losses, *values]).all():
        return None
    found = dict(zip([*curve.linear, *curve.nonlinear], values.tolist(), strict=True))
    return {name: found[name] for name in names}


def _finalists(
    curve: Curve, candidates: CandidateMaker, sampler: "_Sampler", judging: Sample
) -> tuple[Floats, Floats]:
    """The best points of all rounds and their losses, the best first."""
    # One round covers a lone parameter's range. More bring other combinations, and other rows.
    patience = _PATIENCE * (len(curve.nonlinear) - 1) + sampler.leaves_rows_out
    best, least, idle = np.ones(len(curve.nonlinear)), np.inf, 0
    finalists = []
    for trial in range(int(np.clip(_MOST_WORK / len(walk(curve.residual)), 2, _MOST_ROUNDS))):
        # Extreme rows may be mere outliers, so both kinds of round also go without them.
        rows = sampler.for_a_trial(with_extremes=trial % 4 in (0, 3))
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
        is_new = not len(_ties(np.array([_PROGRESS * least]), losses[0], judging))
        idle = 0 if is_new else idle + 1
        if losses[0] < least:
            best, least = points[0], losses[0]
        if idle >= patience and least < np.inf:
            break
    points = np.vstack(finalists)
    points = points[curve.losses(points, judging).argsort(kind="stable")]
    return curve.polish(points[: 4 * _FINALISTS], judging, _LAST_STEPS)


def _conventional(curve: Curve, point: Floats, rows: Sample) -> Floats:
    """Of several points that fit equally well, the one that a person would write down.

    Widths and amplitudes come out positive, and a parameter that makes no difference is 1.
    """
    are_sizes = np.isin(range(len(point)), curve.phases.places, invert=True)
    least = curve.losses(point[None], rows)[0]
    for _ in range(3 * len(point)):
        changed = [point, *_sign_changes(point), *curve.phases.half_turned(point)]
        variants = curve.phases.wrapped(np.array(changed))
        variants = variants[_ties(curve.losses(variants, rows), least, rows)]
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


def _ties(losses: Floats, least: float, rows: Sample) -> Integers:
    """The places of the losses that are as good as `least`."""
    rounding = np.mean((_EXACT_FIT * rows.observed) ** 2)
    return np.flatnonzero(losses <= least * (1 + _SAME_LOSS) + rounding)


class _Sampler:
    """A narrow peak holds few rows, so a sample gets the highest and lowest ones as well."""

    def __init__(
        self, data: Mapping[str, Floats], observed: Floats, random: np.random.Generator
    ) -> None:
        self._data, self._observed, self._random = data, observed, random
        self._count = len(observed)
        self.leaves_rows_out = self._count > _TRIAL_ROWS
        # A candidate that has no value somewhere usually has none at the end of a column.
        self._ends = np.array([end(x) for x in data.values() for end in (np.argmin, np.argmax)])
        most = min(int(_JUDGING_ROWS * _EXTREME_SHARE), self._count // 2)
        order = np.argpartition(observed, [most - 1, self._count - most - 1])
        lowest, highest = order[:most], order[self._count - most :]
        self._extremes = np.column_stack(
            [lowest[observed[lowest].argsort()], highest[(-observed[highest]).argsort()]]
        )

    def for_judging(self) -> Sample:
        """Weighted so that its loss estimates that of the whole table."""
        certain = np.union1d(self._ends, self._extremes)
        drawn = np.setdiff1d(self._drawn(_JUDGING_ROWS), certain)
        stands_for = (self._count - len(certain)) / max(len(drawn), 1)
        counts = np.repeat([1, stands_for], [len(certain), len(drawn)])
        return self._rows(np.concatenate([certain, drawn]), counts)

    def for_a_trial(self, with_extremes: bool) -> Sample:
        extremes = self._extremes[: with_extremes * int(_TRIAL_ROWS * _EXTREME_SHARE)]
        chosen = np.unique([*self._drawn(_TRIAL_ROWS), *self._ends, *extremes.ravel()])
        return self._rows(chosen, np.ones(len(chosen)))

    def _drawn(self, count: int) -> Integers:
        return self._random.choice(self._count, min(count, self._count), replace=False)

    def _rows(self, chosen: Integers, counts: Floats) -> Sample:
        columns = {name: values[chosen] for name, values in self._data.items()}
        return Sample(columns, self._observed[chosen], np.sqrt(counts / counts.sum()))
