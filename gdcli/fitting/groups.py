"""`--by` and `--shared`: one fit for each group of rows, which may have parameters in common.

Each group gets a run and a verdict of its own. Where there are many, they search for their starts
together, and only a group whose start looks doubtful gets a search to itself.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gdcli.data.columns import Floats, Integers
from gdcli.descent.experiment import Experiment
from gdcli.descent.given import DEFAULT_START, Start, split_list
from gdcli.descent.gradient_descent import Epoch, Move
from gdcli.descent.options import DescentOptions
from gdcli.descent.problem import MAX_VARIABLES, Formula
from gdcli.descent.region import Constraint, Region
from gdcli.descent.run import Run, Trace
from gdcli.descent.verdict import Verdict
from gdcli.descent.verdict.diagnosis import Diagnosis, Multiplier
from gdcli.descent.verdict.lookout import Standing
from gdcli.errors import Listener, UsageError, listing, plural
from gdcli.expression.tree import ONE, ZERO, Node, apply, number, symbol
from gdcli.fitting.binding import Grouping
from gdcli.fitting.curve import Values
from gdcli.fitting.equation import Equation, Lasso, Sharing
from gdcli.fitting.judgement import quality_of
from gdcli.fitting.starts import StartFinder, group_starts

MAX_GROUPS = 100_000
_MOST_GUESSES = 3  # groups whose own values are tried for the shared parameters


@dataclass(frozen=True)
class Groups:
    formula: Formula  # on all the rows
    column: str
    diagnoses: Mapping[str, Diagnosis]  # by label, in order
    shared: tuple[str, ...] = ()
    together: Diagnosis | None = None  # the run of all groups at once, if they share parameters

    @property
    def failed(self) -> list[str]:
        return [label for label, diagnosis in self.diagnoses.items() if not diagnosis.has_answer]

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
        self._least_rows = own = len(formula.variables) - len(self._shared)
        most = (MAX_VARIABLES - len(self._shared)) // max(own, 1) if shared else MAX_GROUPS
        if len(grouping.rows) > most:
            count = plural(len(grouping.rows), "group")
            limit = f"the limit of {most:,}{' for this equation with --shared' * bool(shared)}"
            raise UsageError(f"--by {grouping.column} makes {count}, which is over {limit}.")

    def results(self, listener: Listener) -> Groups:
        rows = self._grouping.rows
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
            starts = group_starts(self._formula, left, {}, self._options, listener)
            listener.begin("Fitting groups", len(left))
            for label in left:
                results[label] = self._alone(parts[label], starts.get(label))
                listener.advance()
        ordered = {label: results[label] for label in rows}
        return Groups(self._formula, self._grouping.column, ordered, self._shared, together)

    def _alone(self, part: Formula, best: Values | None) -> Diagnosis:
        options = self._options
        diagnosis = self._run(
            part, options, StartFinder(part, options.seed, options.maximize, best)
        )
        return self._alone(part, None) if best and not diagnosis.has_answer else diagnosis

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
                diagnosis = self._alone(_pinned(part, self._shared, end[places]), None)
                failed |= {} if diagnosis.has_answer else {label: diagnosis}
            if 0 < len(failed) < len(rows):
                others = {label: own for label, own in rows.items() if label not in failed}
                together, found = self._with_sharing(equation, others)
                return together, found | failed
        members = zip(rows, joint.members, strict=True)
        return together, {label: self._share_of(together, *member) for label, member in members}

    def _joint_start(
        self, joint: Equation, equation: Equation, rows: Mapping[str, Integers], start: Start
    ) -> list[float]:
        """The shared values come from all rows pooled, or from the groups' own fits."""
        names, seed = equation.variables, self._options.seed
        usual = dict(zip(names, start.point(names, seed, lambda _: True), strict=True))
        left_open = start.leaves_open(names)
        settings = self._options.settings(has_data=True).values()

        def values_given(given: Values) -> Floats:
            """A line for each group."""
            found = group_starts(equation, rows, given, self._options, _Unheard())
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
        diagnosis = _Share(run, whole.verdict, point, value, landmark, whole=whole, places=places)
        return replace(diagnosis, separable=whole.separable, trace=own_trace)


def _shared_names(lists: Sequence[str], formula: Formula) -> tuple[str, ...]:
    names = [name.strip().strip("`") for text in lists for name in split_list(text)]
    if unknown := [name for name in names if name not in formula.variables]:
        known = listing(formula.variables)
        raise UsageError(f"--shared names {listing(unknown)}, but the parameters are {known}.")
    if names and isinstance(formula, Equation) and formula.has_reduction:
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


def _renamed(constraint: Constraint, copies: Mapping[str, str]) -> Constraint:
    symbols = {symbol(name): symbol(copy) for name, copy in copies.items()}
    left, right = (side.substituted(symbols) for side in (constraint.left, constraint.right))
    return constraint._replace(left=left, right=right)


def _joined(equation: Equation, rows: Mapping[str, Integers], shared: Sequence[str]) -> Equation:
    names, region = equation.variables, equation.region
    copies = [
        {name: name if name in shared else f"{name}[{label}]" for name in names} for label in rows
    ]
    variables = {copy: name for own in copies for name, copy in own.items()}
    places = {copy: place for place, copy in enumerate(variables)}

    def by_group(name: str) -> Node:
        """Each copy, times 1 on its own group's rows and 0 on all others."""
        distances = (apply("abs", _GROUP - number(code)) for code in range(len(copies)))
        flags = (apply("max", ZERO, ONE - distance) for distance in distances)
        terms = [symbol(own[name]) * flag for own, flag in zip(copies, flags, strict=True)]
        return sum(terms[1:], terms[0])

    constraints = (_renamed(wall.constraint, own) for own in copies for wall in region.walls)
    whole = equation.on_rows(np.concatenate([*rows.values()]))
    codes = np.repeat(np.arange(float(len(rows))), [*map(len, rows.values())])
    trees = {symbol(name): by_group(name) for name in names if name not in shared}
    penalty = equation.penalty and apply("mean", equation.penalty.substituted(trees))
    observed, modelled = (side.substituted(trees) for side in equation.sides)
    return replace(
        whole,
        variables=list(variables),
        data={**whole.data, _GROUP.name: codes},
        region=Region.of([*variables], (), [*dict.fromkeys(constraints)]),
        observed=observed,
        modelled=modelled,
        penalty=penalty,
        scaling={},
        members=[
            (equation.on_rows(own_rows), np.array([places[copy] for copy in own.values()]))
            for own_rows, own in zip(rows.values(), copies, strict=True)
        ],
    )
