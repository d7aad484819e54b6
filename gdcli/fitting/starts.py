"""Find a start from which Newton's method reaches a fit's lowest minimum.

Each of a table's groups gets its own. A run from a typed start is checked against the result.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import chain, combinations, compress, islice

import numpy as np

from gdcli.data.columns import Floats, Integers, Mask
from gdcli.descent.given import DEFAULT_START, Start
from gdcli.descent.methods import Method, Settings
from gdcli.descent.objective import Objective
from gdcli.descent.options import DescentOptions
from gdcli.descent.problem import Formula, pose
from gdcli.descent.run import Run
from gdcli.descent.verdict import Landmark, Verdict
from gdcli.descent.verdict.diagnosis import Diagnosis, diagnose
from gdcli.errors import Listener
from gdcli.expression.derivative import gradient, is_linear
from gdcli.expression.program import evaluate, per_row
from gdcli.expression.rounding import stabilise
from gdcli.expression.tree import ONE, REDUCTIONS, Node, apply, names_in, number, symbol, walk
from gdcli.fitting.curve import EXACT_FIT, Curve, Rows, Sampler, Solution, Values
from gdcli.fitting.equation import Equation, Lasso, with_reductions_fixed
from gdcli.fitting.search import CandidateMaker, search, sign_changes

# Past these, a search would take long and find nothing.
_MOST_PARAMETERS = 50
_MOST_NODES = 400
# A logistic regression on a long table starts where it settles on a sample.
_LONG_TABLE, _SAMPLED_ONE_IN, _SAMPLE_EPOCHS, _SETTLED = 50_000, 20, 6, 0.01
_CLEARLY_LOWER = 0.01  # by this share of the loss that the run reached
# The start is rounded, so that it can be typed back in, while that raises its loss by no more.
_FEWEST_DIGITS = 3
_ROUNDED_LOSS = 0.05
_ROUNDED_EXACT_FIT = 1e-8  # as a share of the variance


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
            near = [self._best.get(name, 0.0) for name in names]
            return dict(zip(names, formula.precise.minimum_from(near), strict=True))
        if names and self._known and not start.named:
            return self._known
        if names and isinstance(formula, Equation) and formula.misfit.is_logistic_regression:
            return self._logistic_start(formula, names)
        if not names:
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
        rounding = EXACT_FIT * problem.precise.value_without_a_fit
        enough = min(reached * (1 - _CLEARLY_LOWER), reached * (1 + _CLEARLY_LOWER)) - rounding
        # For any loss but plain squares the search only comes near, so its find is run in any case.
        is_exact = isinstance(self._formula, Equation) and not self._formula.penalty
        if is_exact and not self._value(self._best) < enough:
            return None
        afresh = pose(self._formula, Start(named=self._rounded(self._best, {})))
        trial = diagnose(Run(afresh, Settings(Method.NEWTON)).finish())
        return trial.landmark if trial.verdict is Verdict.MINIMUM and trial.value < enough else None

    def search(self, given: Values) -> Values:
        """Values for all but the `given` parameters. Empty if the formula needs no search."""
        curve = _curve_of(self._formula, given, self._maximize)
        found = search(curve, self._seed) if curve else {}
        left_open = (name for name in self._formula.variables if name not in given)
        return found and {name: found.get(name, DEFAULT_START) for name in left_open}

    def _logistic_start(self, equation: Equation, names: Sequence[str]) -> Values:
        """Its loss is convex, and steepest at even odds. Of a long table, a sample comes nearer."""
        zeros, rows = dict.fromkeys(names, 0.0), equation.misfit.rows
        if rows < _LONG_TABLE or len(names) < len(equation.variables):
            return zeros
        sample = equation.on_rows(
            np.random.default_rng(self._seed).integers(rows, size=rows // _SAMPLED_ONE_IN)
        )
        steps = Settings(Method.NEWTON, epochs=_SAMPLE_EPOCHS, tolerance=0)
        last = Run(pose(sample, Start(named=zeros)), steps).finish().recent[-1:]
        # It does not settle if the sample's classes are separable.
        has_settled = last and np.allclose(last[0].point, last[0].next, rtol=_SETTLED, atol=0)
        return dict(zip(names, last[0].next, strict=True)) if has_settled else zeros

    @cached_property
    def _best(self) -> Values:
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


@np.errstate(all="ignore")
def _curve_of(formula: Formula, given: Values, maximize: bool) -> Curve | None:
    """None unless the loss may have several minima, and the lowest is worth finding.

    With parameters on both sides it is not: y^p = a*x has a loss of 0 once both sides vanish.
    The search knows only least squares, so for any other loss the curve is a stand-in.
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
    if tree.first_reduction or is_linear(tree, names):
        return None
    observed, weights = (per_row(each, data, rows) for each in trees[1:])
    if not (np.isfinite(observed).all() and np.isfinite(weights).all()):
        return None
    ranges = zip(formula.variables, formula.region.lows, formula.region.highs, strict=False)
    bounds = {name: (low, high) for name, low, high in ranges if (low, high) != (-np.inf, np.inf)}
    tree = tree.substituted({symbol(name): number(value) for name, value in given.items()})
    return Curve(tree, Rows(data, observed, weights), bounds)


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
        return node.uses(formula.data) and node.uses_only(formula.data)

    def count(node: Node) -> int:
        return len({*names_in(node)} - formula.data.keys())

    found, column = [], symbol(next(iter(formula.data)))
    for node in walk(*means):
        terms = [node]
        for term in terms:
            terms += term.args if term.op in ("+", "-", "neg") else ()
        found += [(node, term) for term in terms[1:] if is_data(term)][:1]
        if node.op in ("^", "abs") and node.args[0].uses(formula.data):
            found += [(node.args[0], column)] * (node.args[0].op in ("+", "-"))  # as in model/y - 1
        if node.op == "*":
            pairs = (node.args, node.args[::-1])
            logs = [(log.args[0], y) for y, log in pairs if is_data(y) and log.op == "ln"]
            found += [(model - y, y) for model, y in logs]
    found.sort(key=lambda pair: (-count(pair[0]), len(walk(pair[0]))))
    if found and 2 * count(found[0][0]) > len(formula.variables):
        residual, observed = found[0]
        model = stabilise(residual.args[0])
        if model.op == "sigmoid" and is_linear(model.args[0], formula.variables):
            return None  # logistic regression has one minimum
        weight = _slope(means[0].args[0], residual**2)
        return residual, observed, apply("sqrt", apply("abs", weight)) if is_data(weight) else ONE
    if len(means) > 1 or names_in(slope := _slope(loss, means[0])):
        return None
    cost = means[0].args[0] if (evaluate(slope) > 0) != maximize else -means[0].args[0]
    return apply("sqrt", cost + _MOST_GAIN), column, ONE


def _slope(root: Node, part: Node) -> Node:
    return gradient(root.substituted({part: _STAND_IN}), [_STAND_IN.name])[0]


# The search for many groups at once. A few get a search of their own. Every group then tries their
# results, some fresh candidates and, in a second round, the other groups' results.

_FEWEST_TOGETHER, _SEARCHED = 16, 6  # groups
_MOST_ROWS = 400  # of a group. For a larger one, a search of its own costs little more.
_DRAWN, _BORROWED, _POLISHED, _STEPS = 60, 30, 2, 20
_CELLS_AT_ONCE = 60_000  # groups × candidates × rows
# A start is doubtful if neighbouring residuals are this alike, or if its loss is this many times
# the median, both as it is and as a share of the group's variance.
_ALIKE, _MUCH_WORSE = 0.3, 3
_MOST_SWAPS = 4000  # ways to exchange so many pairs of parameters


@np.errstate(all="ignore")  # most candidates are absurd
def group_starts(
    formula: Formula,
    rows: Mapping[str, Integers],
    given: Values,
    options: DescentOptions,
    listener: Listener,
) -> dict[str, Values]:
    """Each group's best values for all but the `given` parameters, if it needs a search."""

    def alone(own: Integers) -> Values:
        return StartFinder(formula.on_rows(own), options.seed, options.maximize).search(given)

    curve, found = _curve_of(formula, given, options.maximize), {}
    if curve and isinstance(formula, Equation):
        found = _together(curve, formula, rows, alone, options.seed)
    listener.begin("Searching", len(rows) - len(found))
    for label in (label for label in rows if label not in found):
        found[label] = alone(rows[label])
        listener.advance()
    found = {label: found[label] for label in rows if found[label]}
    return _like_the_first(curve, rows, found) if found and curve and curve.nonlinear else found


def _together(
    curve: Curve,
    equation: Equation,
    all_rows: Mapping[str, Integers],
    alone: Callable[[Integers], Values],
    seed: int,
) -> dict[str, Values]:
    """For those groups whose start leaves no doubt."""
    rows = {label: own for label, own in all_rows.items() if len(own) <= _MOST_ROWS}
    # A mean is each group's own, and so is the fastest wave that its rows can show.
    if len(rows) < _FEWEST_TOGETHER or equation.has_reduction or curve.wave_speeds:
        return {}
    along = equation.data[equation.inputs[0]]
    sizes = np.array([[len(own)] for own in rows.values()])
    chosen = np.array([np.resize(own[along[own].argsort()], sizes.max()) for own in rows.values()])
    lines, is_own = curve.table.take(chosen), np.arange(sizes.max()) < sizes
    lines = lines._replace(weights=lines.weights * is_own / np.sqrt(sizes))
    points = np.empty((len(rows), 0))
    if curve.nonlinear:
        random = np.random.default_rng(seed)
        few = filter(None, map(alone, [*rows.values()][:: math.ceil(len(rows) / _SEARCHED)]))
        known = [[values[name] for name in curve.nonlinear] for values in few]
        sample = Sampler(curve.table, random).for_judging()
        drawn = CandidateMaker(curve, random).drawn(_DRAWN, sample)
        points, losses = _best_for_each(curve, np.vstack([*known, drawn]), lines)
        others, lower = _best_for_each(curve, random.permutation(points)[:_BORROWED], lines)
        points = np.where((lower < losses)[:, None], others, points)
    solution = curve.solve(points, lines)
    is_sound = np.isfinite(solution.losses + solution.linear.sum(axis=1) + points.sum(axis=1))
    if curve.nonlinear:
        is_sound &= ~_are_doubtful(solution, lines)
    found = zip(rows, map(curve.named, solution.linear, points), strict=True)
    return dict(compress(found, is_sound))


def _are_doubtful(solution: Solution, lines: Rows) -> Mask:
    losses, residuals = solution.losses, solution.residuals
    shares = losses / np.var(lines.observed * lines.weights, axis=1)
    is_worse = np.all([x > _MUCH_WORSE * np.median(x) for x in (losses, shares)], axis=0)
    has_pattern = np.vecdot(residuals[:, 1:], residuals[:, :-1]) > _ALIKE * losses
    are_doubtful: Mask = has_pattern | is_worse
    return are_doubtful


def _best_for_each(curve: Curve, pool: Floats, lines: Rows) -> tuple[Floats, Floats]:
    """Each group's best point and loss, from the candidates in the pool that suit it best."""
    groups, ranks = np.arange(len(lines.weights)), []
    for some in np.array_split(groups, 1 + len(pool) * lines.weights.size // _CELLS_AT_ONCE):
        tried = curve.solve(np.tile(pool, (len(some), 1)), lines.take(some.repeat(len(pool))))
        ranks.append(tried.losses.reshape(-1, len(pool)).argsort(axis=1)[:, :_POLISHED])
    chosen = pool[np.concatenate(ranks).ravel()]
    points, losses = curve.polish(chosen, lines.take(groups.repeat(_POLISHED)), _STEPS)
    best = groups * _POLISHED + losses.reshape(-1, _POLISHED).argmin(axis=1)
    return points[best], losses[best]


def _like_the_first(
    curve: Curve, rows: Mapping[str, Integers], found: dict[str, Values]
) -> dict[str, Values]:
    """Groups' values, rewritten where an equal fit is nearer to the first group's.

    Otherwise k could be the fast one of two rates in one group, and the slow one in the next.
    """

    def sample_of(label: str) -> Rows:
        return Sampler(curve.table.take(rows[label]), np.random.default_rng(0)).for_judging()

    points = np.array([[values[name] for name in curve.nonlinear] for values in found.values()])
    first, sample = points[0], sample_of(next(iter(found)))
    changes = _exchanges(len(first))
    losses = curve.losses(first @ changes, sample)
    symmetries = changes[sample.ties(losses, curve.losses(first[None], sample)[0])]
    units, nearest = curve.parabolas(first[None], sample)[1][0].diagonal(), points
    for change in [*symmetries] * len(first):
        distances = [(x - first) ** 2 @ units for x in (nearest @ change, nearest)]
        nearest = np.where(np.less(*distances)[:, None], nearest @ change, nearest)
    has_moved = (nearest != points).any(axis=1)
    for label, new, old in compress(zip(found, nearest, points, strict=True), has_moved):
        both = curve.solve(np.array([new, old]), sample := sample_of(label))
        if sample.ties(*both.losses):
            found[label] = {**found[label], **curve.named(both.linear[0], new)}
    return found


def _exchanges(size: int) -> Floats:
    """The matrices that change the signs of parameters, or swap pairs of them."""
    changes = [np.diag(signs) for signs in sign_changes(np.ones(size))]
    for count in range(1, size // 2 + 1):
        for pairs in islice(combinations(combinations(range(size), 2), count), _MOST_SWAPS):
            if len({*chain(*pairs)}) == 2 * count:
                order = np.arange(size)
                order[np.ravel(pairs)] = np.fliplr(pairs).ravel()
                changes.append(np.eye(size)[order])
    return np.array(changes)
