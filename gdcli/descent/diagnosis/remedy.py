"""Find settings that work. Each one is run before it is suggested."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gdcli.descent.diagnosis.examination import Finding, examine
from gdcli.descent.diagnosis.landmarks import Outlook, look_downhill
from gdcli.descent.diagnosis.verdict import Verdict
from gdcli.descent.run import FinishedRun, finish
from gdcli.descent.settings import (
    ADAPTIVE,
    AVERAGING,
    DEFAULT_EPOCHS,
    DEFAULT_TOLERANCE,
    Method,
    Settings,
)

_WORK = 1e7  # for all trials of rates, in the units of Objective.cost: about half a second
_BATCH_COST = 2000  # of taking one mini-batch, in the same units
_LEAST_TRIALS, _FEWEST_EPOCHS = 4, 20  # whatever they cost
_NEWTON_WORK = 2.5e7  # each of its epochs costs the cube of the number of variables
_FACTORS = (1, 0.5, 0.1, 2, 0.01, 10, 1e-3, 100, 1e-4, 1e-6)  # of the best guess, likeliest first
_FALLBACKS = (0.1, 1e-3)  # of the rate that failed
_AUTOMATIC = (Method.GD, Method.NEWTON)
_TOO_FAST = (Verdict.DIVERGED, Verdict.CYCLE, Verdict.UNDEFINED)


class Cure(NamedTuple):
    """Settings that were tried, and the epochs that they took."""

    settings: Settings
    epochs: int


class Remedies(NamedTuple):
    cure: Cure | None = None  # reaches a minimum
    steady_rate: float | None = None  # at least goes downhill, where no rate is a cure


def find_remedies(run: FinishedRun, finding: Finding) -> Remedies:
    problem, failed, objective = run.problem, run.settings, run.problem.objective
    if finding.bottomless or finding.verdict is Verdict.UNBOUNDED:
        return Remedies()  # only a lucky leap could reach a minimum
    outlook, too_fast = Outlook(finding.landmark), finding.verdict in _TOO_FAST
    if not (outlook.minimum or too_fast or failed.only_descends):
        outlook = look_downhill(problem.precise, problem.start)
    if not (outlook.minimum or finding.verdict in (Verdict.DIVERGED, Verdict.CYCLE)):
        return Remedies()
    cost = objective.cost + (_BATCH_COST * objective.rows / failed.batch if failed.batch else 0)
    left = max(int(_WORK / cost), _LEAST_TRIALS * _FEWEST_EPOCHS)
    epochs = min(left // _LEAST_TRIALS, DEFAULT_EPOCHS)
    usual = replace(failed, epochs=epochs, tolerance=failed.tolerance or DEFAULT_TOLERANCE)

    def attempt(settings: Settings) -> tuple[Finding, Cure]:
        trial = finish(problem, settings)
        return examine(trial, lambda _: outlook), Cure(settings, trial.epochs)

    steady: dict[float, float] = {}  # the value that each steady rate reached
    for rate in _rates(run, outlook, too_fast):
        reached, cure = attempt(usual.with_rate(rate))
        if reached.verdict is Verdict.MINIMUM:
            return Remedies(cure)
        if reached.verdict not in _TOO_FAST and reached.value < objective.value(problem.start):
            steady[rate] = reached.value
        left -= cure.epochs
        if (left <= 0 or not outlook.minimum) and (steady or not too_fast):
            break
    steady_rate = min(steady, key=steady.__getitem__) if steady and too_fast else None
    epochs = min(epochs, max(_FEWEST_EPOCHS, int(_NEWTON_WORK / len(problem.start) ** 3)))
    for method in (Method.NEWTON,) if failed.optimizer is Method.NEWTON else _AUTOMATIC:
        if (other := usual.automatic(method)) != replace(usual, seed=other.seed):
            reached, cure = attempt(replace(other, epochs=epochs))
            if reached.verdict is Verdict.MINIMUM:
                return Remedies(cure, steady_rate)
    return Remedies(None, steady_rate)


def _rates(run: FinishedRun, outlook: Outlook, too_fast: bool) -> Iterator[float]:
    """Round numbers around the best guess, which for plain descent is 1 over the curvature."""
    rate, method = run.settings.fixed_rate, run.settings.optimizer
    if not rate or method is Method.NEWTON:
        return
    if method in ADAPTIVE:
        guess = AVERAGING[method].rate
    else:
        points = [run.problem.start, *([outlook.minimum.point] if outlook.minimum else [])]
        hessians = np.abs([run.problem.precise.hessian(point) for point in points])
        guess = 1 / np.nanmax(hessians.sum(axis=2), initial=0)  # bounds the largest eigenvalue
    rates = [*(guess * factor for factor in _FACTORS), *(rate * factor for factor in _FALLBACKS)]
    ceiling = rate if too_fast else math.inf
    rounded = (_round_down(value) for value in rates if 0 < value < math.inf)
    yield from (value for value in dict.fromkeys(rounded) if 0 < value < ceiling and value != rate)


def _round_down(rate: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    digits, exponent = f"{rate:e}".split("e")
    return float(f"{max(digit for digit in (1, 2, 5) if digit <= float(digits))}e{exponent}")
