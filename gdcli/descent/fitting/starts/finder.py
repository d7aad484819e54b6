"""When a fit's start is searched for, and when a run is checked against what the search finds."""

import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.diagnosis.outcome import Outcome, conclude
from gdcli.descent.diagnosis.verdict import Landmark, Verdict
from gdcli.descent.fitting.reductions import with_reductions_fixed
from gdcli.descent.fitting.starts.search import Found, search
from gdcli.descent.problem.definition import Equation, Formula, Problem
from gdcli.descent.problem.least_squares import linear_parameters
from gdcli.descent.problem.losses import Loss, log_loss_of_a_row
from gdcli.descent.problem.start import Start
from gdcli.descent.run import finish
from gdcli.descent.settings import Method, Settings
from gdcli.expression.numeric.program import evaluate
from gdcli.expression.numeric.stable import stabilise
from gdcli.expression.tree import Node, apply, first_reduction, names_in, number, rewrite, walk

# Past these, a search would take long and find nothing.
MAX_PARAMETERS = 50
MAX_NODES = 400
_CLEARLY_LOWER = 0.99  # as a share of the loss that the run reached
_ZERO_LOSS = 1e-12  # as a share of the variance, a loss that is as good as 0


class StartFinder:
    def __init__(self, formula: Formula, equation: Equation, seed: int) -> None:
        self._formula, self._equation, self._seed = formula, equation, seed
        self._rows = len(next(iter(formula.data.values())))

    def values_for(self, start: Start) -> Mapping[str, float]:
        """A start for each parameter that `start` leaves open, if the equation needs one."""
        names = start.leaves_open(self._formula.variables)
        if names and self._is_logistic_regression:
            return dict.fromkeys(names, 0.0)  # its loss is convex, and steepest at even odds
        if not (names and self._needs_a_search):
            return {}
        found = self._search(start.named) if start.named else self._best
        return found.start if found else {}

    @np.errstate(all="ignore")
    def lower_minimum(self, outcome: Outcome) -> Landmark | None:
        """A minimum that is clearly lower than where the run ended, or was heading."""
        problem, finding, settings = outcome.run.problem, outcome.finding, outcome.run.settings
        has_failed = settings.is_damped_newton and not outcome.has_answer
        is_worth_a_look = outcome.verdict is Verdict.MINIMUM or has_failed
        was_searched = len(problem.found) == len(problem.start)
        if was_searched or not is_worth_a_look or problem.objective is not problem.precise:
            return None
        if self._is_logistic_regression or not (self._needs_a_search and self._best):
            return None
        reached = np.nanmin(
            [finding.value, finding.landmark.value if finding.landmark else math.inf]
        )
        enough = _CLEARLY_LOWER * reached - _ZERO_LOSS * np.var(self._observed)
        if not problem.precise.value(list(self._best.point.values())) < enough:
            return None
        afresh = Problem(self._formula, Start(named=self._best.start))
        trial = conclude(finish(afresh, Settings(Method.NEWTON))).finding
        return trial.landmark if trial.verdict is Verdict.MINIMUM and trial.value < enough else None

    @cached_property
    def _best(self) -> Found | None:
        return self._search({})

    def _search(self, given: Mapping[str, float]) -> Found | None:
        residual = rewrite(
            self._residual, lambda n: number(given[n.name]) if n.name in given else n
        )
        names = [name for name in self._formula.variables if name not in given]
        return search(residual, names, self._formula.data, self._observed, self._seed)

    @cached_property
    def _residual(self) -> Node:
        """Its mean square is the loss."""
        residual = self._equation.residual
        if self._formula.loss is Loss.LOG:
            residual = apply("sqrt", log_loss_of_a_row(*self._equation))
        return stabilise(with_reductions_fixed(residual, self._formula.data, self._rows))

    @cached_property
    def _observed(self) -> Floats:
        values: Floats = evaluate(self._equation.observed, self._formula.data, self._rows)
        return np.broadcast_to(values, self._rows)

    @cached_property
    def _needs_a_search(self) -> bool:
        """Whether the loss may have several minima, and the lowest is worth finding.

        With parameters on both sides it is not: y^p = a*x has a loss of 0 once both sides vanish.
        """
        names, residual = self._formula.variables, self._residual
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
        model, names = stabilise(self._equation.modelled), self._formula.variables
        if self._formula.loss is not Loss.LOG or model.op != "sigmoid":
            return False
        return len(linear_parameters(model.args[0], names)) == len(names)
