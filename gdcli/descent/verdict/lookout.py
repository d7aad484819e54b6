"""Whether a run's minimum is the global one: a quick look unasked, and a search for --global."""

import math
import operator
from collections.abc import Sequence
from functools import cached_property, partial, reduce
from typing import NamedTuple

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.lowest.exact import Bowl, Curve, Survey, exact_survey
from gdcli.descent.objective import Point
from gdcli.descent.problem import Formula, Problem
from gdcli.descent.verdict import Landmark, Verdict
from gdcli.descent.verdict.landmarks import look_downhill
from gdcli.errors import Listener, UsageError
from gdcli.expression.program import evaluate
from gdcli.expression.rounding import stabilise
from gdcli.expression.tree import REDUCTIONS, Node, number, symbol, walk

_MOST_GLANCED, _MOST_SEARCHED = 1000, 3000  # parts of an expression, unasked and for --global
_DRIFT = 1e-6  # of a value: what a descent may lose in meeting its constraints
_STAGES = 20  # of a search. Before the 1st, 2nd, 4th and so on, descent improves its best point.


class Standing(NamedTuple):
    """Of a run's minimum, among all the points of the region."""

    is_global: bool | None = None
    bound: float | None = None  # proved: no value lies beyond it
    lower: Landmark | None = None  # a minimum; or where the function is unbounded, or only lower
    falls: bool = False  # without limit, somewhere
    equals: Sequence[Point] = ()  # other points that are as low
    has_more: bool = False  # of those, perhaps

    @property
    def lower_minimum(self) -> Landmark | None:
        is_one = self.lower and self.lower.kind in (Verdict.MINIMUM, Verdict.MAXIMUM)
        return self.lower if is_one else None

    @property
    def mirrored(self) -> "Standing":
        bound = None if self.bound is None else 0 - self.bound
        return self._replace(bound=bound, lower=self.lower and self.lower.mirrored)


class Lookout:
    """All the runs on one formula share it, so that each is measured against the others too."""

    def __init__(self, problem: Problem, is_asked: bool) -> None:
        self._problem, self.is_asked = problem.in_float64, is_asked
        self._largest = float(np.finfo(problem.objective.dtype).max)
        self.minima: list[Point] = []  # those that the runs have found

    @np.errstate(all="ignore")
    def lowest_start(self, listener: Listener) -> dict[str, float]:
        """Search the whole region. Empty if no point of it has a value."""
        from gdcli.descent.lowest.boxes import FULL_WORK, QUICK_WORK, BoxSearch

        if isinstance(search := self.survey, BoxSearch) and not search.rounds:
            listener.begin("Searching", _STAGES)
            search.consider(self._problem.start)
            search.work(QUICK_WORK)
            followed: Sequence[Point] = ()
            for stage in range(1, _STAGES + 1):
                if search.is_finished:
                    break
                if stage.bit_count() == 1 and search.points != followed:
                    below = look_downhill(self._problem, search.points[0])
                    if below.kind is Verdict.UNBOUNDED:
                        break
                    search.consider(below.point)
                    search.work(0)
                    followed = search.points
                search.work(FULL_WORK / _STAGES)
                listener.advance()
            search.find_equals()
        if not (search and search.points) or max(map(abs, search.points[0])) > self._largest:
            return {}
        return dict(zip(self._problem.formula.variables, search.points[0], strict=True))

    @cached_property
    def survey(self) -> Survey | None:
        """Unasked, it is made after the runs."""
        formula, region = self._problem.formula, self._problem.region
        if formula.data and not self.is_asked:
            is_convex = _is_convex(formula) and region.is_box
            return Bowl() if is_convex and not self._problem.maximize else None
        if exact := exact_survey(self._tree, formula.variables, region):
            return exact
        size = len(walk(self._tree))
        if self.is_asked and size > _MOST_SEARCHED:
            limit = f"{_MOST_SEARCHED:,} operations"
            raise UsageError(f"--global takes at most {limit}, and this has {size:,}.")
        if not self.is_asked and size > _MOST_GLANCED:
            return None
        from gdcli.descent.lowest.boxes import QUICK_WORK, BoxSearch

        search = BoxSearch(self._tree, formula.variables, region)
        if not self.is_asked:
            for minimum in self.minima:
                search.consider(minimum)
            search.work(QUICK_WORK)
        return search

    @cached_property
    def negative_base(self) -> Node | None:
        """Of a fractional power. The survey leaves that part out, where a textbook may not."""
        if not (self.survey and self.survey.rounds):
            return None
        from gdcli.descent.lowest.boxes import negative_base

        return negative_base(self._tree, self._problem.formula.variables, self._problem.region)

    @cached_property
    def _tree(self) -> Node:
        return _row_by_row(self._problem) if self._problem.formula.data else self._problem.tree

    @np.errstate(all="ignore")
    def standing(self, minimum: Point | None) -> Standing:
        """`minimum` is None for a run that did not end at one."""
        if not (survey := (minimum or self.is_asked) and self.survey):
            return Standing()
        bound = survey.bound + 0.0 if math.isfinite(survey.bound) else None
        if not minimum:
            return Standing(bound=bound, falls=survey.falls)
        if (is_global := survey.is_lowest(minimum)) is not False:
            if not (is_global and self.is_asked):
                return Standing(is_global, bound)
            own = min(survey.points, key=partial(math.dist, minimum), default=None)
            equals = [point for point in survey.points if point is not own]
            return Standing(True, bound, equals=equals, has_more=survey.has_more)
        is_the_best_valley = isinstance(survey, Curve) and survey.is_in_a_lowest_valley(minimum)
        lower = None if is_the_best_valley else self._lowest_found
        falls = survey.falls or bool(lower and lower.kind is Verdict.UNBOUNDED)
        return Standing(False, bound, lower, falls)

    @np.errstate(all="ignore")
    def ends_in_a_fall(self, minimum: Point | None) -> bool:
        """Whether --global started the run at a pole or far out, where its steps are no guide."""
        if not (self.is_asked and (survey := self.survey) and survey.bound == -math.inf):
            return False
        if survey.falls:
            return bool(survey.rounds) or not minimum  # an exact one starts in the lowest valley
        return bool(self._lowest_found and self._lowest_found.kind is Verdict.UNBOUNDED)

    @cached_property
    def _lowest_found(self) -> Landmark | None:
        if not (self.survey and self.survey.points):
            return None
        point = tuple(self.survey.points[0])
        here = Landmark(Verdict.MINIMUM, point, self._problem.objective.value(point))
        if not self.survey.rounds:
            return here
        below = look_downhill(self._problem, point)
        highest = here.value + self._problem.rounding(point) + _DRIFT * abs(here.value)
        is_of_note = below.value <= highest and below.kind in (Verdict.MINIMUM, Verdict.UNBOUNDED)
        return below if is_of_note else here._replace(kind=Verdict.STALLED)


def _is_convex(formula: Formula) -> bool:
    """As the squared, absolute or log loss is, of a model that is linear in its parameters."""
    tree = stabilise(formula.tree)
    varying = tree.parts_using(formula.variables)
    # 1 if a part never curves down, -1 if it never curves up, 0 if it is linear, and else NaN.
    bends = dict.fromkeys(map(symbol, formula.variables), 0.0)
    for node in (node for node in walk(tree) if node in varying and node.args):
        first, last = node.args[0], node.args[-1]
        factor = first if node.op == "*" and last in varying else last
        parts = [bends.get(part, 0.0) for part in node.args]
        if node.op in ("-", "neg"):
            parts[-1] *= -1
        elif node.op in ("abs", "softplus") or (node.op == "^" and last is number(2)):
            parts = [math.nan if any(parts) else 1]
        elif node.op in ("*", "/") and factor not in varying:
            parts = [part * _sign(evaluate(factor, formula.data)) for part in parts if part]
        elif node.op not in ("+", *REDUCTIONS):
            parts = [math.nan]
        bend, *others = {*filter(None, parts)} or {0.0}
        bends[node] = math.nan if others else bend
    return bends.get(tree) in (0, 1)


def _sign(values: Floats) -> float:
    return 1 if np.all(values >= 0) else -1 if np.all(values <= 0) else math.nan


def _row_by_row(problem: Problem) -> Node:
    """The loss with each sum written out, and the table's numbers in place of its columns."""
    formula, rows = problem.formula, problem.objective.rows
    if rows > (most := _MOST_SEARCHED // len(walk(formula.tree))):
        raise UsageError(
            f"With this equation, --global takes at most {most:,} rows, but there are {rows:,}.",
            "Without --global, a fit searches for its start, though it proves nothing.",
        )

    def written_out(node: Node) -> Node:
        if node.op not in REDUCTIONS:
            return node
        cells = (
            {symbol(name): number(float(column[row])) for name, column in formula.data.items()}
            for row in range(rows)
        )
        total = reduce(operator.add, (node.args[0].substituted(row) for row in cells))
        return total / number(rows) if node.op == "mean" else total

    return problem.tree.rewritten(written_out)
