"""Find a start from which Newton's method reaches a fit's lowest minimum.

Each round draws many candidates, keeps those that fit a sample of the rows best, and polishes them.
Every second round varies the best point so far, which mends a fit that has found one peak of two.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.fitting.starts.candidates import CandidateMaker
from gdcli.descent.fitting.starts.conventions import conventional, ties
from gdcli.descent.fitting.starts.curve import Curve
from gdcli.descent.fitting.starts.sampling import Sample, Sampler
from gdcli.expression.numeric.program import evaluate
from gdcli.expression.tree import Node, walk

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
    for number in range(int(np.clip(_MOST_WORK / len(walk(curve.residual)), 2, _MOST_ROUNDS))):
        rows = sampler.for_a_trial()
        if number % 2:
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
