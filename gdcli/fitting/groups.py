"""`--by` and `--shared`: one fit for each group of rows, which may have parameters in common.

Each group gets a run and a verdict of its own. Where there are many, they search for their starts
together, and only a group whose start looks doubtful gets a search to itself.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import compress
from typing import NamedTuple

import numpy as np

from gdcli.data.columns import Column, Floats, Integers, Mask, TextColumn
from gdcli.descent.experiment import Experiment
from gdcli.descent.given import DEFAULT_START, Start, split_list
from gdcli.descent.gradient_descent import Epoch, Move
from gdcli.descent.lowest.lookout import Standing
from gdcli.descent.objective import DType, Objective
from gdcli.descent.options import DescentOptions
from gdcli.descent.problem import MAX_VARIABLES, Formula, Multiplier
from gdcli.descent.region import Constraint, Region
from gdcli.descent.run import Run, Trace
from gdcli.descent.verdict import Verdict
from gdcli.descent.verdict.diagnosis import Diagnosis
from gdcli.errors import Listener, UsageError, listing, plural
from gdcli.expression.tree import ONE, ZERO, Node, apply, first_reduction, names_in, number, symbol
from gdcli.fitting.candidates import CandidateMaker
from gdcli.fitting.curve import Curve, Sample, Solution
from gdcli.fitting.equation import Equation, Lasso, Part, Sharing, Total, printed_loss, substituted
from gdcli.fitting.judgement import quality_of
from gdcli.fitting.starts import (
    Residuals,
    Sampler,
    StartFinder,
    Values,
    bounds_of,
    like_the_first,
    residuals_of,
)

MAX_GROUPS = 100_000
_MOST_GUESSES = 3  # groups whose own values are tried for the shared parameters


class Grouping(NamedTuple):
    column: str
    labels: Sequence[str]  # sorted
    codes: Integers  # each row's place among them

    def rows(self) -> dict[str, Integers]:
        order = self.codes.argsort(kind="stable")
        parts = np.split(order, np.bincount(self.codes).cumsum()[:-1])
        return dict(zip(self.labels, parts, strict=False))


def grouping_of(column: Column) -> Grouping:
    """Numbers and dates are sorted as such. A missing or unknown cell's label is empty."""
    if isinstance(column, TextColumn):
        known = np.where(column.codes < len(column.labels), column.codes, -1)
        found, codes = np.unique(known, return_inverse=True)
        return Grouping(column.name, [(*column.labels, "")[code] for code in found], codes)
    values, codes = np.unique(column.values, return_inverse=True)
    labels = ["" if math.isnan(x) else column.form.spell(x) for x in values.tolist()]
    return Grouping(column.name, labels, codes)


@dataclass(frozen=True)
class Groups:
    formula: Formula  # on all the rows
    column: str
    outcomes: Mapping[str, Diagnosis]  # by label, in order
    shared: tuple[str, ...] = ()
    together: Diagnosis | None = None  # the run of all groups at once, if they share parameters

    @property
    def failed(self) -> list[str]:
        return [label for label, outcome in self.outcomes.items() if not outcome.has_answer]

    @property
    def has_answer(self) -> bool:
        return not self.failed


@dataclass(frozen=True, kw_only=True)
class _Share(Diagnosis):
    """One group's view of the run of all. What holds the point, and what is proved, are of all."""

    whole: Diagnosis
    places: Integers  # of its parameters among those of the whole

    @cached_property
    def standing(self) -> Standing:
        return Standing(self.whole.standing.is_global)

    @cached_property
    def multipliers(self) -> list[Multiplier]:
        own, joint = self.run.problem.formula, self.whole.run.problem.formula
        copies = dict(zip(own.variables, (joint.variables[x] for x in self.places), strict=True))
        found = {each.constraint: each for each in self.whole.multipliers}
        constraints = (wall.constraint for wall in own.region.walls)
        return [found[_renamed(each, copies)]._replace(constraint=each) for each in constraints]


class _Unheard(Listener):
    def notify(self, notice: str) -> None:
        """A group's verdict says what its notice would, and says of which group."""


class GroupFitting:
    """Making one checks what is asked. `results` then fits the groups."""

    def __init__(
        self,
        formula: Formula,
        grouping: Grouping,
        shared: Sequence[str],
        options: DescentOptions,
        explained: int,
    ) -> None:
        self._formula, self._grouping, self._options = formula, grouping, options
        self._shared, self._explained = _shared_names(shared, formula), explained
        own = len(formula.variables) - len(self._shared)
        most = (MAX_VARIABLES - len(self._shared)) // max(own, 1) if shared else MAX_GROUPS
        if len(grouping.labels) > most:
            count = plural(len(grouping.labels), "group")
            limit = f"the limit of {most:,}{' for this equation with --shared' * bool(shared)}"
            raise UsageError(f"--by {grouping.column} makes {count}, which is over {limit}.")
        self._least_rows = own

    def results(self, listener: Listener) -> Groups:
        rows = self._grouping.rows()
        parts = {label: self._formula.on_rows(own) for label, own in rows.items()}
        results = {
            label: self._too_small(parts[label], len(own))
            for label, own in rows.items()
            if len(own) < self._least_rows
        }
        left, together = {label: rows[label] for label in rows if label not in results}, None
        if isinstance(self._formula, Equation) and self._shared and left:
            listener.begin("Fitting groups")
            together, found = self._with_sharing(self._formula, left)
            results |= found
        else:
            starts = _GroupSearch(self._formula, left, {}, self._options).bests(listener)
            listener.begin("Fitting groups", len(left))
            for label in left:
                results[label] = self._alone(parts[label], starts.get(label))
                listener.advance()
        ordered = {label: results[label] for label in rows}
        return Groups(self._formula, self._grouping.column, ordered, self._shared, together)

    def _alone(self, part: Formula, best: Values | None) -> Diagnosis:
        options = self._options
        outcome = self._run(part, options, StartFinder(part, options.seed, options.maximize, best))
        return self._alone(part, None) if best and not outcome.has_answer else outcome

    def _run(self, part: Formula, options: DescentOptions, finder: StartFinder | None) -> Diagnosis:
        return Experiment(
            part, options, _Unheard(), finder, self._explained, is_recorded=True, any_width=True
        ).result()

    def _unrun(self, part: Formula, start: Sequence[float] = ()) -> Run:
        options = replace(self._options, x0=(Start(start),)) if start else self._options
        return next(iter(Experiment(part, options, _Unheard()).runs.values()))

    def _too_small(self, part: Formula, rows: int) -> Diagnosis:
        needed = plural(self._least_rows, "parameter") + " of its own" * bool(self._shared)
        obstacle = f"The group has only {plural(rows, 'row')} for {needed}."
        run = replace(self._unrun(part), obstacle=obstacle)
        return Diagnosis(run, Verdict.TOO_FEW_ROWS, None, np.nan, trace=Trace(len(part.variables)))

    def _with_sharing(
        self, equation: Equation, rows: Mapping[str, Integers]
    ) -> tuple[Diagnosis, dict[str, Diagnosis]]:
        """A group that has no minimum even at the shared values is left out of the others' fit."""
        joint = _joined(equation, rows, self._shared)
        starts = [
            self._joint_start(joint, equation, rows, s) for s in self._options.starts().values()
        ]
        together = self._run(joint, replace(self._options, x0=tuple(map(Start, starts))), None)
        if not together.has_answer:
            end = np.array(together.point or together.run.problem.start)
            failed: dict[str, Diagnosis] = {}
            for label, (part, places) in zip(rows, joint.members, strict=True):
                outcome = self._alone(_pinned(part, self._shared, end[places]), None)
                failed |= {} if outcome.has_answer else {label: outcome}
            if 0 < len(failed) < len(rows):
                others = {label: own for label, own in rows.items() if label not in failed}
                together, found = self._with_sharing(equation, others)
                return together, found | failed
        members = zip(rows, joint.members, strict=True)
        return together, {label: self._share_of(together, *member) for label, member in members}

    def _joint_start(
        self, joint: "_Joint", equation: Equation, rows: Mapping[str, Integers], start: Start
    ) -> list[float]:
        """The shared values come from all rows pooled, or from the groups' own fits."""
        names, seed = equation.variables, self._options.seed
        usual = dict(zip(names, start.point(names, seed, lambda _: True), strict=True))
        left_open = start.leaves_open(names)
        settings = self._options.settings(has_data=True).values()

        def values_given(given: Values) -> Floats:
            """A line for each group."""
            found = _GroupSearch(equation, rows, given, self._options).bests(_Unheard())
            return np.array([[*{**usual, **given, **found.get(x, {})}.values()] for x in rows])

        def as_point(lines: Floats) -> list[float]:
            point = np.empty(len(joint.variables))
            point[[places for _, places in joint.members]] = lines
            return list(joint.region.clip(point.tolist()))

        usual |= StartFinder(equation, seed).values_for(start) if left_open else {}
        if not (left_open and any(each.is_damped_newton for each in settings)):
            usual |= dict.fromkeys(left_open, DEFAULT_START)
            return as_point(np.array([*usual.values()]))
        alone = values_given(start.named)
        guesses = [[*usual.values()], np.median(alone, axis=0), *alone[:_MOST_GUESSES]]
        places = [names.index(name) for name in self._shared]
        points = [
            as_point(values_given({**start.named, **dict(zip(self._shared, guess, strict=True))}))
            for guess in np.unique(np.array(guesses)[:, places], axis=0).tolist()
        ]
        best = min(points, key=lambda x: np.nan_to_num(joint.precise.value(x), nan=np.inf))
        if isinstance(joint.precise, Lasso) and joint.region.is_whole and not start.named:
            return [*joint.precise.minimum_from(best)]
        return best

    def _share_of(self, whole: Diagnosis, part: Equation, places: Integers) -> Diagnosis:
        def own(point: Sequence[float]) -> tuple[float, ...]:
            return tuple(point[place] for place in places)

        def seen(epoch: Epoch) -> Epoch:
            value, *slopes = part.precise.evaluate(*own(epoch.point))
            following, move = own(epoch.next), Move(epoch.move.rate, ())
            return Epoch(
                epoch.number, own(epoch.point), value, slopes, following, epoch.error, move
            )

        if quality := quality_of(whole):
            part = replace(part, sharing=Sharing(self._shared, places.tolist(), quality))
        epochs, own_trace = [*map(seen, whole.run.recent)], Trace(len(places), any_width=True)
        for epoch in epochs if len(epochs) == len(whole.trace) else ():
            own_trace.add(epoch)
        problem = self._unrun(part, own(whole.run.problem.start)).problem
        run = Run(problem, whole.run.settings, tuple(epochs))
        point, landmark = whole.point and own(whole.point), whole.landmark
        if landmark:
            place = own(landmark.point)
            landmark = landmark._replace(point=place, value=part.precise.value(place))
        value = part.precise.value(point) if point else np.nan
        outcome = _Share(run, whole.verdict, point, value, landmark, whole=whole, places=places)
        return replace(outcome, separable=whole.separable, trace=own_trace)


def _shared_names(lists: Sequence[str], formula: Formula) -> tuple[str, ...]:
    names = [name.strip().strip("`") for text in lists for name in split_list(text)]
    if unknown := [name for name in names if name not in formula.variables]:
        known = listing(formula.variables)
        raise UsageError(f"--shared names {listing(unknown)}, but the parameters are {known}.")
    if names and isinstance(formula, Equation) and any(map(first_reduction, formula.sides)):
        raise UsageError(
            "--shared cannot take a mean or a sum in the equation.", "Type its number."
        )
    return tuple(name for name in formula.variables if name in names)


def _pinned(part: Equation, names: Sequence[str], point: Floats) -> Equation:
    values = zip(part.variables, point.tolist(), strict=True)
    pins = [Constraint(x, symbol(x), "=", number(value)) for x, value in values if x in names]
    walls = [wall.constraint for wall in part.region.walls]
    return replace(part, region=Region.of(part.variables, (), [*walls, *pins]))


# All groups as one equation, in which a parameter that is not shared has a copy for each group.

_GROUP = symbol("`group")  # no user's name has a `


@dataclass(frozen=True, kw_only=True)
class _Joint(Equation):
    members: Sequence[tuple[Equation, Integers]]  # each group, and the places of its parameters

    def _objective(self, dtype: DType) -> Objective:
        rows = len(self.data[_GROUP.name])
        parts = [
            Part(part.objective(dtype, False), places, part.misfit.rows / rows)
            for part, places in self.members
        ]
        total = Lasso if isinstance(parts[0].objective, Lasso) else Total
        return total(self.tree, self.variables, self.data, parts)


def _renamed(constraint: Constraint, copies: Mapping[str, str]) -> Constraint:
    symbols = {name: symbol(copy) for name, copy in copies.items()}
    left, right = (substituted(side, symbols) for side in (constraint.left, constraint.right))
    return constraint._replace(left=left, right=right)


def _joined(equation: Equation, rows: Mapping[str, Integers], shared: Sequence[str]) -> _Joint:
    names, region = equation.variables, equation.region
    copies = [
        {name: name if name in shared else f"{name}[{label}]" for name in names} for label in rows
    ]
    variables = {copy: name for own in copies for name, copy in own.items()}
    places = {copy: place for place, copy in enumerate(variables)}

    def by_group(name: str) -> Node:
        """Each copy, times 1 on its own group's rows and 0 on all others."""
        distances = (apply("abs", apply("-", _GROUP, number(code))) for code in range(len(copies)))
        flags = (apply("max", ZERO, apply("-", ONE, distance)) for distance in distances)
        terms = (
            apply("*", symbol(own[name]), flag) for own, flag in zip(copies, flags, strict=True)
        )
        return reduce(lambda total, term: apply("+", total, term), terms)

    constraints = (_renamed(wall.constraint, own) for own in copies for wall in region.walls)
    whole = equation.on_rows(np.concatenate([*rows.values()]))
    codes = np.repeat(np.arange(float(len(rows))), [*map(len, rows.values())])
    trees = {name: by_group(name) for name in names if name not in shared}
    penalty = equation.penalty and apply("mean", substituted(equation.penalty, trees))
    observed, modelled = (substituted(side, trees) for side in equation.sides)
    return _Joint(
        printed_loss(equation.loss, (observed, modelled), equation.weighting, penalty),
        list(variables),
        {**whole.data, _GROUP.name: codes},
        whole.source,
        whole.lines,
        Region.of([*variables], (), [*dict.fromkeys(constraints)]),
        observed=observed,
        modelled=modelled,
        loss=equation.loss,
        schema=equation.schema,
        weighting=equation.weighting,
        penalty=penalty,
        members=[
            (equation.on_rows(own_rows), np.array([places[copy] for copy in own.values()]))
            for own_rows, own in zip(rows.values(), copies, strict=True)
        ],
    )


# The search for many groups at once. A few get a search of their own. Every group then tries their
# results, some fresh candidates and, in a second round, the other groups' results.

_FEWEST_TOGETHER, _SEARCHED = 16, 6  # groups
_MOST_ROWS = 400  # of a group. For a larger one, a search of its own costs little more.
_DRAWN, _BORROWED, _POLISHED, _STEPS = 60, 30, 2, 20
_CELLS_AT_ONCE = 60_000  # groups × candidates × rows
# A start is doubtful if neighbouring residuals are this alike, or if its loss is this many times
# the median, both as it is and as a share of the group's variance.
_ALIKE, _MUCH_WORSE = 0.3, 3


@dataclass(frozen=True)
class _GroupSearch:
    formula: Formula
    rows: Mapping[str, Integers]
    given: Values
    options: DescentOptions

    @np.errstate(all="ignore")  # most candidates are absurd
    def bests(self, listener: Listener) -> dict[str, Values]:
        """Each group's best values for all but the `given` parameters, if it needs a search."""
        formula, found = self.formula, self._borrowed()
        listener.begin("Searching", len(self.rows) - len(found))
        for label in (label for label in self.rows if label not in found):
            found[label] = self._alone(label)
            listener.advance()
        found = {label: found[label] for label in self.rows if found[label]}
        if not (found and (residuals := self._residuals) and self._curve.nonlinear):
            return found
        curve, labels = self._curve, [*found]

        def sample(place: int) -> Sample:
            rows = self.rows[labels[place]]
            data = {name: values[rows] for name, values in formula.data.items()}
            own = Residuals(residuals.tree, *(values[rows] for values in residuals[1:]))
            return Sampler(data, own, np.random.default_rng(0)).for_judging()

        points = np.array([[found[label][name] for name in curve.nonlinear] for label in labels])
        for place, values in like_the_first(curve, points, sample):
            found[labels[place]] = {**found[labels[place]], **values}
        return found

    @cached_property
    def _residuals(self) -> Residuals | None:
        whole = residuals_of(self.formula, self.options.maximize)
        return whole and whole.given(self.given)

    @cached_property
    def _curve(self) -> Curve:
        assert self._residuals
        tree, data = self._residuals.tree, self.formula.data
        names = [name for name in names_in(tree) if name not in data]
        return Curve(tree, names, data, bounds_of(self.formula))

    def _alone(self, label: str) -> Values:
        part, options = self.formula.on_rows(self.rows[label]), self.options
        return StartFinder(part, options.seed, options.maximize).search(self.given) or {}

    def _borrowed(self) -> dict[str, Values]:
        """For those groups whose start leaves no doubt."""
        formula, residuals = self.formula, self._residuals
        rows = {label: own for label, own in self.rows.items() if len(own) <= _MOST_ROWS}
        if not (residuals and isinstance(formula, Equation) and len(rows) >= _FEWEST_TOGETHER):
            return {}
        # A mean is each group's own, and so is the fastest wave that its rows can show.
        if (curve := self._curve).wave_speeds or any(map(first_reduction, formula.sides)):
            return {}
        along, sizes = formula.data[formula.inputs[0]], np.array([[len(x)] for x in rows.values()])
        chosen = np.array([np.resize(x[along[x].argsort()], sizes.max()) for x in rows.values()])
        weights = residuals.root_weights[chosen] * (np.arange(sizes.max()) < sizes) / np.sqrt(sizes)
        columns = {name: values[chosen] for name, values in formula.data.items()}
        sample = Sample(columns, residuals.observed[chosen], weights)
        points = np.empty((len(rows), 0))
        if curve.nonlinear:
            random = np.random.default_rng(self.options.seed)
            few = filter(None, map(self._alone, [*rows][:: -(-len(rows) // _SEARCHED)]))
            searched = [[values[name] for name in curve.nonlinear] for values in few]
            maker = CandidateMaker(curve, formula.data, residuals.observed, random)
            drawn = maker.drawn(_DRAWN, Sampler(formula.data, residuals, random).for_judging())
            points, losses = _best_for_each(curve, np.vstack([*searched, drawn]), sample)
            others, lower = _best_for_each(curve, random.permutation(points)[:_BORROWED], sample)
            points = np.where((lower < losses)[:, None], others, points)
        solution = curve.solve(points, sample)
        values = np.hstack([solution.linear, points])
        is_sound = np.isfinite(solution.losses + values.sum(axis=1))
        if curve.nonlinear:
            is_sound &= ~_are_doubtful(solution, sample)
        return {
            label: dict(zip([*curve.linear, *curve.nonlinear], line, strict=True))
            for label, line in compress(zip(rows, values.tolist(), strict=True), is_sound)
        }


def _are_doubtful(solution: Solution, sample: Sample) -> Mask:
    losses, residuals = solution.losses, solution.residuals
    shares = losses / np.var(sample.observed * sample.weights, axis=1)
    is_worse = np.all([x > _MUCH_WORSE * np.median(x) for x in (losses, shares)], axis=0)
    has_pattern = np.vecdot(residuals[:, 1:], residuals[:, :-1]) > _ALIKE * losses
    are_doubtful: Mask = has_pattern | is_worse
    return are_doubtful


def _best_for_each(curve: Curve, pool: Floats, sample: Sample) -> tuple[Floats, Floats]:
    """Each group's best point and loss, from the candidates in the pool that suit it best."""
    groups, ranks = np.arange(len(sample.weights)), []
    for some in np.array_split(groups, 1 + len(pool) * sample.weights.size // _CELLS_AT_ONCE):
        tried = curve.solve(np.tile(pool, (len(some), 1)), sample.take(some.repeat(len(pool))))
        ranks.append(tried.losses.reshape(-1, len(pool)).argsort(axis=1)[:, :_POLISHED])
    chosen = pool[np.concatenate(ranks).ravel()]
    points, losses = curve.polish(chosen, sample.take(groups.repeat(_POLISHED)), _STEPS)
    best = groups * _POLISHED + losses.reshape(-1, _POLISHED).argmin(axis=1)
    return points[best], losses[best]
