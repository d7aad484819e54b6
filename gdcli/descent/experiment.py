"""All the runs that were asked for on one formula, and what came of them."""

import math
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import islice, product
from typing import Protocol

import numpy as np

from gdcli.descent.gradient_descent import Epoch
from gdcli.descent.lowest.lookout import Lookout
from gdcli.descent.options import DTYPES, DescentOptions
from gdcli.descent.problem import Formula, Problem, pose
from gdcli.descent.run import Running, Trace
from gdcli.descent.start import Start, points_around
from gdcli.descent.verdict import Landmark, Verdict
from gdcli.descent.verdict.diagnosis import Diagnosis, diagnose, near_radius
from gdcli.descent.verdict.landmarks import landmark_near, look_downhill
from gdcli.errors import Listener

_STARTS_TRIED = 5  # in place of a default start, each by a careful descent


class Finder(Protocol):
    """A search for the lowest of several minima."""

    def values_for(self, start: Start) -> Mapping[str, float]: ...
    def lower_minimum(self, diagnosis: Diagnosis) -> Landmark | None: ...


@dataclass(frozen=True)
class Results:
    """Each run by its label. A lone run's label is empty."""

    outcomes: Mapping[str, Diagnosis]
    traces: Mapping[str, Trace]  # empty unless the runs were recorded
    explained: int = 0  # how many epochs are to be worked through

    @cached_property
    def best(self) -> str:
        """One with an answer, and then the furthest down."""

        def rank(label: str) -> tuple[bool, float]:
            outcome = self.outcomes[label]
            value = -outcome.value if outcome.run.problem.maximize else outcome.value
            return not outcome.has_answer, math.inf if math.isnan(value) else value

        return min(self.outcomes, key=rank)

    @property
    def problem(self) -> Problem:
        """The best run's. The others differ only in their start."""
        return self.outcomes[self.best].run.problem

    @property
    def has_answer(self) -> bool:
        return self.outcomes[self.best].has_answer

    def only(self, label: str) -> "Results":
        """One of the runs, as if it had been alone."""
        return Results({"": self.outcomes[label]}, {"": self.traces[label]}, self.explained)


class Experiment:
    """Read each run's `epochs` as they are computed, or go straight to the `results`.

    Unless it is asked to `record`, it keeps nothing, so any number of epochs fits in memory.
    """

    def __init__(
        self,
        formula: Formula,
        options: DescentOptions,
        listener: Listener,
        finder: Finder | None = None,
    ) -> None:
        self.formula = formula
        self._outcomes: dict[str, Diagnosis] = {}
        self._traces: dict[str, Trace] = {}
        self.explained, self._any_width = 0, False
        self._options, self._finder, self._listener = options, finder, listener
        self._is_recorded = False
        self._lookout: Lookout | None = None

    def record(self, explained: int = 0, any_width: bool = False) -> None:
        """Keep a trace of each run. Call it before any epoch is read."""
        self._is_recorded, self.explained, self._any_width = True, explained, any_width

    @cached_property
    def runs(self) -> dict[str, Running]:
        """Each by its label, ready to start. Finding the starts may take a search."""
        settings = self._options.settings(has_data=bool(self.formula.data))
        for each in settings.values():
            each.check_within(self.formula.region)
        problem_from, runs = cache(self._problem), {}
        for how, where in product(settings, self._options.starts()):
            problem = problem_from(where, bool(self._finder) and settings[how].is_damped_newton)
            runs[f"{how} {where}".strip()] = Running(problem, settings[how])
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
        run = self.runs[label]
        self._listener.begin("Descending", run.settings.most_epochs)
        if self._is_recorded:
            self._traces[label] = Trace(len(run.problem.start), self.explained, self._any_width)
        trace, advance = self._traces.get(label), self._listener.advance
        for epoch in run:
            advance()
            if trace is not None:
                trace.add(epoch)
            yield epoch
        if trace is not None and self._options.fractions:
            from gdcli.descent.worksheet import exact_epochs

            trace.exact = exact_epochs(run.finished, trace)
        outcome = diagnose(run.finished)
        if self._lookout and self._lookout.ends_in_a_fall(outcome.optimum):
            outcome = replace(outcome, verdict=Verdict.UNBOUNDED, landmark=None, cure=None)
        lower = self._finder.lower_minimum if self._finder else None
        self._outcomes[label] = replace(outcome, find_lower=lower, lookout=self._lookout)
        if self._lookout and outcome.optimum:
            self._lookout.minima.append(outcome.optimum)

    def results(self) -> Results:
        for label in self.runs:
            if label not in self._outcomes:
                deque(self.epochs(label), maxlen=0)
        return Results(self._outcomes, self._traces, self.explained)


def _with_a_useful_start(problem: Problem, untyped: Sequence[str]) -> Problem:
    """Give the variables that --x0 left open other starts, if no run could leave this one."""
    start = problem.start
    if not (untyped and problem.starts_inside) or _is_of_use(problem):
        return problem
    is_open = np.isin(problem.formula.variables, untyped)
    points = (np.where(is_open, point, start).tolist() for point in points_around(start))
    others = (replace(problem, start=problem.place(point)) for point in points)
    useful = list(islice(filter(_is_of_use, others), _STARTS_TRIED))
    leads_down = (o for o in useful if look_downhill(o, o.start).kind is Verdict.MINIMUM)
    best = next(leads_down, useful[0]) if useful else None
    return (
        replace(best, asked_start=problem.asked_start or start, is_replaced=True)
        if best
        else problem
    )


def _is_of_use(problem: Problem) -> bool:
    """A run can leave its start, or has no need to."""
    if problem.has_slope(problem.start) and not problem.starts_stationary:
        return True
    if not math.isfinite(problem.objective.value(problem.start) + sum(problem.start)):
        return False
    landmark = landmark_near(problem, problem.start, near_radius(problem.start, 0))
    return landmark is not None and landmark.kind is Verdict.MINIMUM
