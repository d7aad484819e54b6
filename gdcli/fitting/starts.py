"""Find a start from which Newton's method reaches a fit's lowest minimum.

Each round draws many candidates, keeps those that fit a sample of the rows best, and polishes them.
Every second round varies the best point so far, which mends a fit that has found one peak of two.
Rounds end when several bring no progress. A run from a typed start is checked against the result.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, combinations, islice
from typing import NamedTuple

import numpy as np

from gdcli.data.columns import Floats, Integers
from gdcli.descent.given import DEFAULT_START, Start
from gdcli.descent.methods import Method, Settings
from gdcli.descent.objective import Objective
from gdcli.descent.problem import Formula, pose
from gdcli.descent.run import Run
from gdcli.descent.verdict import Landmark, Verdict
from gdcli.descent.verdict.diagnosis import Diagnosis, diagnose
from gdcli.expression.derivative import gradient
from gdcli.expression.program import evaluate
from gdcli.expression.rounding import stabilise
from gdcli.expression.tree import (
    ONE,
    REDUCTIONS,
    Node,
    apply,
    first_reduction,
    names_in,
    number,
    rewrite,
    symbol,
    walk,
)
from gdcli.fitting.candidates import CandidateMaker
from gdcli.fitting.curve import Bounds, Curve, Sample
from gdcli.fitting.equation import Equation, Lasso, substituted, with_reductions_fixed
from gdcli.fitting.losses import linear_parameters

# Past these, a search would take long and find nothing.
_MOST_PARAMETERS = 50
_MOST_NODES = 400
_LONG_TABLE, _SAMPLE_EPOCHS = 50_000, 6
_CLEARLY_LOWER = 0.01  # by this share of the loss that the run reached
_EXACT_FIT = 1e-12  # a share of the data, or of its variance, that is rounding alone
# The start is rounded, so that it can be typed back in, while that raises its loss by no more.
_FEWEST_DIGITS = 3
_ROUNDED_LOSS = 0.05
_ROUNDED_EXACT_FIT = 1e-8  # as a share of the variance

Values = Mapping[str, float]


class Residuals(NamedTuple):
    """The search knows only least squares. The weighted mean square of `tree` stands for a loss."""

    tree: Node
    observed: Floats
    root_weights: Floats

    def given(self, values: Values) -> "Residuals":
        numbers = {name: number(value) for name, value in values.items()}
        return self._replace(tree=substituted(self.tree, numbers)) if values else self


class StartFinder:
    def __init__(
        self, formula: Formula, seed: int, maximize: bool = False, best: Values | None = None
    ) -> None:
        """`best` stands for the search, where one for many groups at once has found it."""
        self._formula, self._seed, self._maximize, self._known = formula, seed, maximize, best

    def values_for(self, start: Start) -> Values:
        """A start for each parameter that `start` leaves open, if the formula needs one."""
        formula, names = self._formula, start.leaves_open(self._formula.variables)
        if isinstance(formula, Equation):
            formula.misfit.expect_newton()  # no other method asks for a start
        is_free = names == formula.variables and formula.region.is_whole
        if is_free and isinstance(formula, Equation) and isinstance(formula.precise, Lasso):
            near = [(self._best or {}).get(name, 0.0) for name in names]
            return dict(zip(names, formula.precise.minimum_from(near), strict=True))
        if names and self._known and not start.named:
            return self._known
        if names and isinstance(formula, Equation) and formula.misfit.is_logistic_regression:
            return self._logistic_start(formula, names)
        if not (names and self._residuals):
            return {}
        found = self.search(start.named) if start.named else self._best
        return self._rounded(found, start.named) if found else {}

    @np.errstate(all="ignore")
    def lower_minimum(self, diagnosis: Diagnosis) -> Landmark | None:
        """A minimum that is clearly lower than where the run ended, or was heading."""
        problem, settings = diagnosis.run.problem, diagnosis.run.settings
        has_failed = settings.is_damped_newton and not diagnosis.has_answer
        is_worth_a_look = diagnosis.verdict is Verdict.MINIMUM or has_failed
        was_searched = len(problem.found) == len(problem.start)
        if was_searched or self._maximize or not is_worth_a_look:
            return None
        if problem.objective is not problem.precise or not self._best:
            return None
        reached = np.nanmin(
            [diagnosis.value, diagnosis.landmark.value if diagnosis.landmark else math.inf]
        )
        rounding = _EXACT_FIT * problem.precise.value_without_a_fit
        enough = min(reached * (1 - _CLEARLY_LOWER), reached * (1 + _CLEARLY_LOWER)) - rounding
        # For any loss but plain squares the search only comes near, so its find is run in any case.
        is_exact = isinstance(self._formula, Equation) and not self._formula.penalty
        if is_exact and not self._value(self._best) < enough:
            return None
        afresh = pose(self._formula, Start(named=self._rounded(self._best, {})))
        trial = diagnose(Run(afresh, Settings(Method.NEWTON)).finish())
        return trial.landmark if trial.verdict is Verdict.MINIMUM and trial.value < enough else None

    def search(self, given: Values) -> Values | None:
        """Values for all but the `given` parameters, if the formula needs a search."""
        if not self._residuals:
            return None
        formula, residuals = self._formula, self._residuals.given(given)
        used = [name for name in names_in(residuals.tree) if name not in formula.data]
        found = search(residuals, used, formula.data, bounds_of(formula), self._seed)
        usual = {name: DEFAULT_START for name in formula.variables if name not in given}
        return found and {**usual, **found}

    def _logistic_start(self, equation: Equation, names: Sequence[str]) -> Values:
        """Its loss is convex, and steepest at even odds. Of a long table, a sample comes nearer."""
        zeros, rows = dict.fromkeys(names, 0.0), equation.misfit.rows
        if rows < _LONG_TABLE or len(names) < len(equation.variables):
            return zeros
        sample = equation.on_rows(np.random.default_rng(self._seed).integers(rows, size=rows // 20))
        steps = Settings(Method.NEWTON, epochs=_SAMPLE_EPOCHS, tolerance=0)
        last = Run(pose(sample, Start(named=zeros)), steps).finish().recent[-1:]
        # It does not settle if the sample's classes are separable.
        has_settled = last and np.allclose(last[0].point, last[0].next, rtol=0.01, atol=0)
        return dict(zip(names, last[0].next, strict=True)) if has_settled else zeros

    @cached_property
    def _residuals(self) -> Residuals | None:
        return residuals_of(self._formula, self._maximize)

    @cached_property
    def _best(self) -> Values | None:
        return self._known or self.search({})

    @cached_property
    def _objective(self) -> Objective:
        return self._formula.objective(np.float64, self._maximize)

    def _value(self, values: Values) -> float:
        point = [values[name] for name in self._formula.variables]
        return self._objective.value(self._formula.region.clip(point))

    def _rounded(self, found: Values, given: Values) -> Values:
        least = self._value({**given, **found})
        allowed = least + _ROUNDED_LOSS * abs(least)
        allowed += _ROUNDED_EXACT_FIT * self._objective.value_without_a_fit
        for digits in range(_FEWEST_DIGITS, 17):
            rounded = {name: float(f"{x:.{digits}g}") + 0.0 for name, x in found.items()}
            if self._value({**given, **rounded}) <= allowed:
                return rounded
        return found


def bounds_of(formula: Formula) -> Bounds:
    ranges = zip(formula.variables, formula.region.lows, formula.region.highs, strict=False)
    return {name: (low, high) for name, low, high in ranges if (low, high) != (-math.inf, math.inf)}


def residuals_of(formula: Formula, maximize: bool = False) -> Residuals | None:
    """None unless the loss may have several minima, and the lowest is worth finding.

    With parameters on both sides it is not: y^p = a*x has a loss of 0 once both sides vanish.
    """
    data, rows = formula.data, len(next(iter(formula.data.values())))
    if len(formula.variables) > _MOST_PARAMETERS:
        return None
    if not isinstance(formula, Equation):
        trees = _inside_a_loss(with_reductions_fixed(formula.tree, data, rows), formula, maximize)
    elif formula.predicts_data and not formula.misfit.is_logistic_regression:
        residual = with_reductions_fixed(formula.loss.residual(*formula.sides), data, rows)
        trees = residual, formula.observed, formula.weighting.root if formula.weighting else ONE
    else:
        return None
    if not trees or len(walk(tree := stabilise(trees[0]))) > _MOST_NODES:
        return None
    names = [name for name in names_in(tree) if name not in data]
    # A mean over parameters needs every row, and the search takes a sample.
    if first_reduction(tree) or len(linear_parameters(tree, *names)) == len(names):
        return None
    observed, roots = (np.broadcast_to(evaluate(x, data, rows), rows) for x in trees[1:])
    is_usable = np.isfinite(observed).all() and np.isfinite(roots).all()
    return Residuals(tree, observed, roots) if is_usable else None


_MOST_GAIN = number(50)  # by which a row may lower a likelihood's loss: a density of e^50
_STAND_IN = symbol("`part")  # no user's name has a `


def _inside_a_loss(loss: Node, formula: Formula, maximize: bool) -> tuple[Node, Node, Node] | None:
    """A typed loss's residual, what is observed in it, and the root of its weight.

    Squares, absolute values and Huber's loss hold the residual as a sum with a term of data.
    Poisson's and the log loss hold it as y*ln(model). Failing that, each row's cost is searched.
    """
    means = [node for node in walk(loss) if node.op in REDUCTIONS]
    if not means or len(walk(loss)) > 2 * _MOST_NODES:
        return None

    def is_data(node: Node) -> bool:
        return bool(names := names_in(node)) and formula.data.keys() >= {*names}

    def count(node: Node) -> int:
        return len({*names_in(node)} - formula.data.keys())

    found, column = [], symbol(next(iter(formula.data)))
    for node in walk(*means):
        terms = [node]
        for term in terms:
            terms += term.args if term.op in ("+", "-", "neg") else ()
        found += [(node, term) for term in terms[1:] if is_data(term)][:1]
        if node.op in ("^", "abs") and formula.data.keys() & names_in(node.args[0]):
            found += [(node.args[0], column)] * (node.args[0].op in ("+", "-"))  # as in model/y - 1
        if node.op == "*":
            pairs = (node.args, node.args[::-1])
            logs = [(log.args[0], y) for y, log in pairs if is_data(y) and log.op == "ln"]
            found += [(apply("-", model, y), y) for model, y in logs]
    found.sort(key=lambda pair: (-count(pair[0]), len(walk(pair[0]))))
    if found and 2 * count(found[0][0]) > len(formula.variables):
        residual, observed = found[0]
        if (model := stabilise(residual.args[0])).op == "sigmoid":
            names = formula.variables
            if len(linear_parameters(model.args[0], *names)) == len(names):
                return None  # logistic regression has one minimum
        weight = _slope(means[0].args[0], apply("^", residual, number(2)))
        return residual, observed, apply("sqrt", apply("abs", weight)) if is_data(weight) else ONE
    if len(means) > 1 or names_in(slope := _slope(loss, means[0])):
        return None
    cost = means[0].args[0]
    cost = cost if (evaluate(slope) > 0) != maximize else apply("neg", cost)
    return apply("sqrt", apply("+", cost, _MOST_GAIN)), column, ONE


def _slope(root: Node, part: Node) -> Node:
    marked = rewrite(root, lambda node: _STAND_IN if node is part else node)
    return gradient(marked, [_STAND_IN.name])[0]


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
_MOST_SWAPS = 4000  # ways to exchange so many pairs of parameters
_MOST_WORK = 4000  # rounds × nodes, so that a long equation does not take minutes


@np.errstate(all="ignore")  # most candidates are absurd
def search(
    residuals: Residuals,
    names: Sequence[str],
    data: Mapping[str, Floats],
    bounds: Bounds,
    seed: int,
) -> Values | None:
    """Values for `names` that make the mean square least. None if none gives it a value."""
    random, observed = np.random.default_rng(seed), residuals.observed
    curve, sampler = Curve(residuals.tree, names, data, bounds), Sampler(data, residuals, random)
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
    curve: Curve, candidates: CandidateMaker, sampler: "Sampler", judging: Sample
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
            points, losses = _best_first(*curve.polish(points[:count], rows, steps))
        points = points[:_FINALISTS]
        if sampler.leaves_rows_out or len(curve.nonlinear) > 1:
            points, losses = _best_first(*curve.polish(points, judging, _FINAL_STEPS))
        finalists.append(points)
        is_new = not len(_ties(np.array([_PROGRESS * least]), losses[0], judging))
        idle = 0 if is_new else idle + 1
        if losses[0] < least:
            best, least = points[0], losses[0]
        if idle >= patience and least < np.inf:
            break
    points = np.vstack(finalists)
    points = points[curve.losses(points, judging).argsort(kind="stable")]
    return _best_first(*curve.polish(points[: 4 * _FINALISTS], judging, _LAST_STEPS))


def _best_first(points: Floats, losses: Floats) -> tuple[Floats, Floats]:
    order = losses.argsort(kind="stable")
    return points[order], losses[order]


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


def like_the_first(
    curve: Curve, points: Floats, sample: Callable[[int], Sample]
) -> Iterator[tuple[int, Values]]:
    """Groups' values, rewritten where an equal fit is nearer to the first group's.

    Otherwise k could be the fast one of two rates in one group, and the slow one in the next.
    """
    first, rows, size = points[0], sample(0), points.shape[1]
    changes = [np.diag(signs) for signs in _sign_changes(np.ones(size))]
    for count in range(1, size // 2 + 1):
        for pairs in islice(combinations(combinations(range(size), 2), count), _MOST_SWAPS):
            if len({*chain(*pairs)}) == 2 * count:
                order = np.arange(size)
                order[np.ravel(pairs)] = np.fliplr(pairs).ravel()
                changes.append(np.eye(size)[order])
    losses = curve.losses(first @ np.array(changes), rows)
    symmetries = np.array(changes)[_ties(losses, curve.losses(first[None], rows)[0], rows)]
    units, nearest = curve.parabolas(first[None], rows)[1][0].diagonal(), points
    for change in [*symmetries] * size:
        distances = [(x - first) ** 2 @ units for x in (nearest @ change, nearest)]
        nearest = np.where(np.less(*distances)[:, None], nearest @ change, nearest)
    for place in np.flatnonzero((nearest != points).any(axis=1)).tolist():
        both = curve.solve(np.array([nearest[place], points[place]]), rows := sample(place))
        if 0 in _ties(both.losses, both.losses[1], rows):
            values = [*both.linear[0].tolist(), *nearest[place].tolist()]
            yield place, dict(zip([*curve.linear, *curve.nonlinear], values, strict=True))


def _sign_changes(point: Floats) -> Iterator[Floats]:
    """Of one parameter or two. And 1 in place of each, in case it makes no difference."""
    places = np.arange(len(point))
    for changed in (*combinations(places, 1), *combinations(places, 2)):
        yield np.where(np.isin(places, changed), -point, point)
    for place in places:
        yield np.where(places == place, 1.0, point)


def _ties(losses: Floats, least: float, rows: Sample) -> Integers:
    """The places of the losses that are as good as `least`."""
    rounding = np.sum((_EXACT_FIT * rows.observed * rows.weights) ** 2)
    return np.flatnonzero(losses <= least * (1 + _SAME_LOSS) + rounding)


class Sampler:
    """A narrow peak holds few rows, so a sample gets the highest and lowest ones as well."""

    def __init__(
        self, data: Mapping[str, Floats], residuals: Residuals, random: np.random.Generator
    ) -> None:
        self._data, self._residuals, self._random = data, residuals, random
        observed = residuals.observed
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
        _, observed, roots = self._residuals
        return Sample(columns, observed[chosen], roots[chosen] * np.sqrt(counts / counts.sum()))
