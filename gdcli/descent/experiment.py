"""All the runs that were asked for on one formula, and what came of them."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import islice, product
from typing import Protocol

import numpy as np

from gdcli.descent.given import Start, points_around
from gdcli.descent.gradient_descent import Epoch
from gdcli.descent.options import DTYPES, DescentOptions
from gdcli.descent.problem import Formula, Problem, pose
from gdcli.descent.run import Run, Trace, negated
from gdcli.descent.verdict import Landmark, Verdict
from gdcli.descent.verdict.diagnosis import Diagnosis, diagnose, near_radius
from gdcli.descent.verdict.landmarks import landmark_near, look_downhill
from gdcli.descent.verdict.lookout import Lookout
from gdcli.errors import Listener

_STARTS_TRIED = 5  # in place of a default start, each by a careful descent


class Finder(Protocol):
    """A search for the lowest of several minima."""

    def values_for(self, start: Start) -> Mapping[str, float]: ...
    def lower_minimum(self, diagnosis: Diagnosis) -> Landmark | None: ...


class Experiment:
    """Read each run's `epochs` as they are computed, or go straight to the `result`.

    Unless it `is_recorded`, it keeps nothing, so any number of epochs fits in memory.
    """

    def __init__(
        self,
        formula: Formula,
        options: DescentOptions,
        listener: Listener,
        finder: Finder | None = None,
        explained: int = 0,
        is_recorded: bool = False,
        any_width: bool = False,
    ) -> None:
        self.formula = formula
        self._options, self._finder, self._listener = options, finder, listener
        self._new_trace = partial(Trace, len(formula.variables), explained, any_width)
        self._is_recorded = is_recorded
        self._diagnoses: dict[str, Diagnosis] = {}
        self._lookout: Lookout | None = None

    @cached_property
    def runs(self) -> dict[str, Run]:
        """Each by its label, ready to start. Finding the starts may take a search."""
        settings = self._options.settings(has_data=bool(self.formula.data))
        for each in settings.values():
            each.check_within(self.formula.region)
        problem_from, runs = cache(self._problem), {}
        for how, where in product(settings, self._options.starts()):
            problem = problem_from(where, bool(self._finder) and settings[how].is_damped_newton)
            runs[f"{how} {where}".strip()] = Run(problem, settings[how])
        return runs

    @np.errstate(all="ignore")  # a start may have no value, and the verdict says so
    def _problem(self, where: str, may_search: bool) -> Problem:
        formula, options = self.formula, self._options
        start, dtype = options.starts()[where], DTYPES[options.dtype]
        found = self._finder.values_for(start) if self._finder and may_search else None
        problem = pose(formula, start, options.seed, dtype, options.maximize, found)
        self._lookout = self._lookout or Lookout(problem, options.global_)
        if options.global_ and (lowest := self._lookout.lowest_start(self._listener)):
            problem = pose(formula, Start(named=lowest), options.seed, dtype, options.maximize)
            problem = replace(problem, found=lowest)
        if problem.found:
            return problem
        problem = _with_a_useful_start(problem, start.leaves_open(formula.variables))
        if formula.region.is_whole and problem.starts_stationary:
            self._listener.notify(
                f"The gradient is zero at the start{' ' * bool(where)}{where}, "
                "so the run cannot move. Try another --x0."
            )
        return problem

    def epochs(self, label: str) -> Iterator[Epoch]:
        """As the user's function has them."""
        run, trace = self.runs[label], self._new_trace()
        self._listener.begin("Descending", run.settings.most_epochs)
        for epoch in self._upright(run):
            self._listener.advance()
            if self._is_recorded:
                trace.add(epoch)
            yield epoch
        if self._is_recorded and self._options.fractions:
            from gdcli.descent.worksheet import exact_epochs

            trace.exact = list(self._upright(exact_epochs(run, trace)))
        self._diagnoses[label] = replace(self._diagnosis(run), trace=trace, label=label)

    def result(self) -> Diagnosis:
        """Of the best run: one with an answer, and then the furthest down."""
        for label in self.runs:
            if label not in self._diagnoses:
                deque(self.epochs(label), maxlen=0)

        def rank(diagnosis: Diagnosis) -> tuple[bool, float]:
            value = diagnosis.run.problem.sign * diagnosis.value
            return not diagnosis.has_answer, math.inf if math.isnan(value) else value

        diagnoses = tuple(self._diagnoses.values())
        best = min(diagnoses, key=rank)
        return replace(best, compared=diagnoses) if len(diagnoses) > 1 else best

    def _upright(self, epochs: Iterable[Epoch]) -> Iterable[Epoch]:
        """A run only ever descends. To climb it descends -f, which is undone here."""
        return map(negated, epochs) if self._options.maximize else epochs

    def _diagnosis(self, run: Run) -> Diagnosis:
        found = diagnose(run)
        if self._lookout and self._lookout.ends_in_a_fall(found.optimum):
            found = replace(found, verdict=Verdict.UNBOUNDED, landmark=None, cure=None)
        if self._lookout and found.optimum:
            self._lookout.minima.append(found.optimum)
        lower = self._finder.lower_minimum if self._finder else None
        return replace(found, find_lower=lower, lookout=self._lookout)


def _with_a_useful_start(problem: Problem, untyped: Sequence[str]) -> Problem:
    """Give the variables that --x0 left open other starts, if no run could leave this one."""
    start = problem.start
    if not (untyped and problem.starts_inside) or _is_of_use(problem):
        return problem
    is_open = np.isin(problem.formula.variables, untyped)
    points = (np.where(is_open, point, start).tolist() for point in points_around(start))
    others = (replace(problem, start=problem.place(point)) for point in points)
    useful = list(islice(filter(_is_of_use, others), _STARTS_TRIED))
    if not useful:
        return problem
    leads_down = (o for o in useful if look_downhill(o, o.start).kind is Verdict.MINIMUM)
    best = next(leads_down, useful[0])
    return replace(best, asked_start=problem.asked_start or start, is_replaced=True)


def _is_of_use(problem: Problem) -> bool:
    """A run can leave its start, or has no need to."""
    if problem.has_slope(problem.start) and not problem.starts_stationary:
        return True
    if not math.isfinite(problem.objective.value(problem.start) + sum(problem.start)):
        return False
    landmark = landmark_near(problem, problem.start, near_radius(problem.start, 0))
    return landmark is not None and landmark.kind is Verdict.MINIMUM
