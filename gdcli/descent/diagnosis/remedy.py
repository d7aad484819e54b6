"""Find settings that work. Each one is run before it is suggested."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gdcli.descent.diagnosis.examination import Finding, examine
from gdcli.descent.diagnosis.landmarks import Landmark
from gdcli.descent.diagnosis.verdict import Verdict
from gdcli.descent.problem.definition import Problem
from gdcli.descent.run import finish
from gdcli.descent.settings import AVERAGING, DEFAULT_EPOCHS, DEFAULT_TOLERANCE, Settings

_BUDGET = 1e7  # in the units of Objective.cost: about half a second
_FEWEST_EPOCHS = 20


class Trial(NamedTuple):
    settings: Settings
    epochs: int


class Remedies(NamedTuple):
    cure: Trial | None = None  # reaches a minimum
    calm_rate: float | None = None  # at least goes downhill, where no rate is a cure


def find_remedies(problem: Problem, failed: Settings, finding: Finding) -> Remedies:
    too_fast = finding.verdict in (Verdict.DIVERGED, Verdict.CYCLE, Verdict.UNDEFINED)
    target = finding.landmark
    objective = problem.objective
    cost = objective.cost + (2000 * objective.rows / failed.batch if failed.batch else 0)
    left = max(int(_BUDGET / cost), 4 * _FEWEST_EPOCHS)
    epochs = min(left // 4, DEFAULT_EPOCHS)
    usual = replace(failed, epochs=epochs, tolerance=failed.tolerance or DEFAULT_TOLERANCE)
    calm: dict[float, float] = {}  # the value that each rate reached
    for rate in _rates(problem, failed, target):
        reached, trial = _try(problem, usual.with_rate(rate))
        if reached.verdict == Verdict.MINIMUM:
            return Remedies(trial)
        if reached.verdict in (Verdict.LIMIT, Verdict.STALLED) and reached.value < objective.value(
            problem.start
        ):
            calm[rate] = reached.value
        left -= trial.epochs
        if left <= 0 and (calm or not too_fast):
            break
    # A smaller rate only puts off the edge of the domain, if no minimum comes before it.
    helps = too_fast and not finding.bottomless and (target or finding.verdict != Verdict.UNDEFINED)
    calm_rate = min(calm, key=lambda rate: calm[rate]) if calm and helps else None
    for optimizer in ("gd", "newton"):
        other = usual.automatic(optimizer)
        if (other.optimizer, other.rate, None) != (failed.optimizer, failed.rate, failed.batch):
            reached, trial = _try(problem, replace(other, epochs=min(epochs, _most_tried(problem))))
            if reached.verdict == Verdict.MINIMUM:
                return Remedies(trial, calm_rate)
    return Remedies(None, calm_rate)


def _most_tried(problem: Problem) -> int:
    """Each of Newton's epochs costs the cube of the number of variables."""
    return 200 if len(problem.start) <= 50 else _FEWEST_EPOCHS


def _try(problem: Problem, settings: Settings) -> tuple[Finding, Trial]:
    run = finish(problem, settings)
    return examine(run, look_ahead=False), Trial(settings, run.epochs)


def _rates(problem: Problem, failed: Settings, target: Landmark | None) -> Iterator[float]:
    """Round numbers around the best guess, which for plain descent is 1 over the curvature."""
    if failed.only_descends or not (rate := failed.fixed_rate):
        return
    if failed.optimizer in ("adagrad", "rmsprop", "adam"):  # their steps ignore the slope's size
        guess = AVERAGING[failed.optimizer].rate
    else:
        points = [problem.start, *([target.point] if target else [])]
        hessians = np.nan_to_num(
            [problem.precise.hessian(point) for point in points], posinf=0, neginf=0
        )
        steepest = float(np.abs(hessians).sum(axis=2).max())  # bounds the largest eigenvalue
        guess = 1 / steepest if 1e-300 < steepest < 1e300 else rate / 3
    factors = (1, 0.5, 0.1, 2, 0.01, 10, 1e-3, 100, 1e-4, 1e-6)
    rates = [*(guess * factor for factor in factors), rate / 10, rate / 1000]
    rounded = (_round_down(value) for value in rates if 1e-300 < value < 1e300)
    yield from (value for value in dict.fromkeys(rounded) if value != rate)


def _round_down(rate: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    exponent = math.floor(math.log10(rate * 1.000001))
    return max(v for digit in (1, 2, 5) if (v := float(f"{digit}e{exponent}")) <= rate * 1.00001)
