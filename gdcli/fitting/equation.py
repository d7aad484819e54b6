"""An equation to be fitted to a table: a formula whose function is the loss of its two sides."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gdcli.data.columns import Floats, Integers, Mask
from gdcli.descent.objective import DType, Objective, Point
from gdcli.descent.problem import Formula
from gdcli.descent.quadratic import EPSILON, Quadratic
from gdcli.errors import DataError, UsageError, listing
from gdcli.expression.program import evaluate
from gdcli.expression.tree import REDUCTIONS, Node, apply, names_in, number, symbol, walk
from gdcli.fitting.losses import Loss, Weighting
from gdcli.fitting.quality import FitQuality

if TYPE_CHECKING:
    from gdcli.data.schema import Schema


class MeanAndSd(NamedTuple):
    mean: float
    sd: float  # with n as the divisor

    def apply(self, values: Floats) -> Floats:
        return (values - self.mean) / self.sd


class Sharing(NamedTuple):
    """What a group knows of the fit of all groups together."""

    names: tuple[str, ...]
    places: Sequence[int]  # of its own parameters among those of the whole
    whole: FitQuality


@dataclass(frozen=True, kw_only=True)
class Equation(Formula):
    tree: Node = field(init=False)
    observed: Node  # the side without parameters, if there is one
    modelled: Node
    loss: type[Loss]
    schema: "Schema"  # how its columns were read, for a saved fit
    weighting: Weighting | None = None
    penalty: Node | None = None
    scaling: Mapping[str, MeanAndSd] = field(default_factory=dict)  # already applied to `data`
    sharing: Sharing | None = None
    # Of all groups as one equation: each group, and the places of its parameters.
    members: Sequence[tuple["Equation", Integers]] = ()
    row_word: str = "line"

    def __post_init__(self) -> None:
        """Its tree is the loss as a textbook has it."""
        cost = self.loss.printed(*self.sides)
        mean = apply("mean", self.weighting.applied(cost) if self.weighting else cost)
        object.__setattr__(self, "tree", mean + self.penalty if self.penalty else mean)

    @property
    def sides(self) -> tuple[Node, Node]:
        return self.observed, self.modelled

    @property
    def predicts_data(self) -> bool:
        """Whether its observed side has no parameter."""
        return self.observed.uses_only(self.data)

    @property
    def has_reduction(self) -> bool:
        return any(side.first_reduction for side in self.sides)

    @property
    def inputs(self) -> list[str]:
        """The columns on the modelled side."""
        return [name for name in names_in(self.modelled) if name in self.data]

    def objective(self, dtype: DType, maximize: bool) -> Objective:
        if maximize:
            raise UsageError(
                "--maximize cannot be used to fit an equation: its error has no maximum."
            )
        return self.precise if dtype is np.float64 else self._objective(dtype)

    @cached_property
    def precise(self) -> Objective:
        """In float64. All runs share it, and the search for their start does too."""
        return self._objective(np.float64)

    @cached_property
    def misfit(self) -> Loss:
        """The loss without the penalty."""
        return self._misfit(np.float64)

    def _misfit(self, dtype: DType) -> Loss:
        return self.loss(*self.sides, self.variables, self.data, dtype, self.weighting)

    def _objective(self, dtype: DType) -> Objective:
        if self.members:
            rows = sum(group.misfit.rows for group, _ in self.members)
            parts = [
                _Part(group.objective(dtype, False), places, group.misfit.rows / rows)
                for group, places in self.members
            ]
            total = Lasso if isinstance(parts[0].objective, Lasso) else Total
            return total(self.tree, self.variables, self.data, parts)
        misfit = self.misfit if dtype is np.float64 else self._misfit(dtype)
        if not self.penalty:
            return misfit
        penalty = Objective(self.penalty, self.variables, dtype=dtype)
        parts = [_Part(each, np.arange(len(self.variables)), 1) for each in (misfit, penalty)]
        total = Lasso if Lasso.suits(misfit, penalty) else Total
        return total(misfit.tree + self.penalty, self.variables, self.data, parts)

    @cached_property
    def judgements(self) -> dict[tuple[tuple[float, ...], bool], Any]:
        """Kept for `judgement_of`, since a report and its pictures ask many times."""
        return {}


# Objectives that are sums of others.

_TINY_STEP, _SAME_CURVATURE = 1e-6, 1e-3  # shares of a parameter, and of a curvature


class _Part(NamedTuple):
    objective: Objective
    places: Integers  # of its variables among those of the total
    share: float


class Total(Objective):
    """A loss with its penalty, or the losses of groups that share parameters.

    `tree` spells the sum out. But each part knows a quicker way to its own derivatives.
    """

    def __init__(
        self, tree: Node, variables: Sequence[str], data: Mapping[str, Floats], parts: list[_Part]
    ) -> None:
        super().__init__(tree, variables, data, parts[0].objective.dtype)
        self._parts, self.evaluate = parts, self._value_and_slopes

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.tree, self.variables, self.data, self._parts)

    def value(self, point: Point) -> float:
        return sum(share * part.value(own) for part, own, _, share in self._at(point))

    def rounding(self, point: Point) -> float:
        return sum(share * part.rounding(own) for part, own, _, share in self._at(point))

    def hessian(self, point: Point) -> Floats:
        return self._assembled(point, lambda part, own: part.hessian(own))

    def quadratic(self, point: Point, least_scale: Floats | float = 0.0) -> Quadratic:
        matrix = self._assembled(point, lambda part, own: part.quadratic(own).matrix)
        return Quadratic.from_hessian(np.array(self.evaluate(*point)[1:]), matrix, least_scale)

    def curvature(self, point: Point) -> Quadratic:
        return super().quadratic(point)

    def is_parabola_between(self, start: Point, end: Point) -> bool:
        """Trying each axis would take a pass over all groups for each of their parameters."""
        if self.is_kinked or (np.abs(np.subtract(end, start)) > _TINY_STEP * np.abs(end)).any():
            return False
        before, after = (self.hessian(point).diagonal() for point in (start, end))
        return np.allclose(before, after, rtol=_SAME_CURVATURE, atol=0)

    @cached_property
    def value_without_a_fit(self) -> float:
        return sum(share * part.value_without_a_fit for part, _, share in self._parts)

    @cached_property
    def is_kinked(self) -> bool:
        return any(part.objective.is_kinked for part in self._parts)

    @property
    def needs_corner_steps(self) -> bool:
        return any(part.objective.needs_corner_steps for part in self._parts)

    def _value_and_slopes(self, *point: float) -> tuple[float, ...]:
        total = np.zeros(len(point) + 1)
        for part, own, places, share in self._at(point):
            value, *slopes = part.evaluate(*own)
            total[0] += share * value
            total[places + 1] += np.multiply(share, slopes)
        return tuple(total.tolist())

    def _assembled(self, point: Point, matrix_of: Callable[[Objective, Point], Floats]) -> Floats:
        matrix = np.zeros((len(point), len(point)))
        for part, own, places, share in self._at(point):
            matrix[places[:, None], places] += share * matrix_of(part, own)
        return matrix

    def _at(self, point: Point) -> Iterator[tuple[Objective, Point, Integers, float]]:
        values = np.array(point, float)
        return ((part, values[at].tolist(), at, share) for part, at, share in self._parts)


_HAIR = 1e-300  # to one side of a corner
_LASSO_STEPS, _HALVINGS = 30, 40  # for each parameter, and of each step
_DUST = 1e-10  # the share of the residuals by which a parameter that is as good as 0 moves them
_SETTLED = 1e-15  # a share of the loss that a step would gain


class Lasso(Total):
    """Its only corners are those of |w|. With the zeros known, the rest is smooth.

    Lee, Battle, Raina and Ng (2007), "Efficient sparse coding algorithms": the feature-sign search.
    """

    @staticmethod
    def suits(misfit: Loss, penalty: Objective) -> bool:
        corners = [node for node in walk(penalty.tree) if node.op == "abs"]
        rest = penalty.tree.substituted({node: node.args[0] for node in corners})
        is_smooth = not (misfit.is_kinked or Objective(rest, penalty.variables).is_kinked)
        return is_smooth and bool(corners) and all(node.args[0].op == "name" for node in corners)

    def curvature(self, point: Point) -> Quadratic:
        """A corner that falls away on neither side holds its parameter, as a bound would."""
        model = super().curvature(point)
        is_free = np.abs(point) * model.scale > _DUST * math.sqrt(abs(self.value(point)))
        falls = self._falls((point * is_free).tolist())
        return _along(model, is_free | falls.any())

    @np.errstate(all="ignore")
    def minimum_from(self, start: Point) -> Point:
        """Newton's steps, which stop where a parameter reaches 0. Then the steepest is let go."""
        point = np.array(start)
        for _ in range(_LASSO_STEPS * len(point)):
            whole, value = self.quadratic(point.tolist()), self.value(point.tolist())
            model = _along(whole, point != 0)
            if model.gain(model.to_stationary()) <= _SETTLED * abs(value):
                if not (falls := self._falls(point.tolist()) / whole.scale).any():
                    break
                steepest = np.abs(falls).argmax()
                point[steepest] = math.copysign(_HAIR, falls[steepest])
                model = _along(self.quadratic(point.tolist()), point != 0)
            step = model.unscale(model.to_stationary())
            to_zero = np.where(point * np.sign(step) < 0, -point / step, np.inf)
            for share in min(1, to_zero.min()) / 2 ** np.arange(_HALVINGS):
                trial = np.where(to_zero == share, 0, point + share * step)
                if self.value(trial.tolist()) <= value + self.rounding(trial.tolist()):
                    point = trial
                    break
            else:
                break
        return [*map(float, point)]

    def _falls(self, point: Point) -> Floats:
        """For each parameter at 0, how steeply the loss falls to the right, or less to the left."""
        is_zero = np.equal(point, 0)
        right, left = (self.evaluate(*(point + x * is_zero).tolist())[1:] for x in (_HAIR, -_HAIR))
        falls: Floats = -(np.minimum(right, 0) + np.maximum(left, 0)) * is_zero
        return falls


def _along(model: Quadratic, is_free: Mask) -> Quadratic:
    """With more parameters than rows, the penalty slopes where nothing curves. That is no rest."""
    size = len(is_free)
    model = model.restricted(is_free, np.zeros((0, size)), np.zeros((size, size)))
    curvatures = np.where(model.resolved, model.curvatures, EPSILON)
    return replace(model, curvatures=curvatures, resolved=model.resolved | (model.slopes != 0))


def scaling_of(formula: Formula) -> Mapping[str, MeanAndSd]:
    return formula.scaling if isinstance(formula, Equation) else {}


@np.errstate(over="ignore", invalid="ignore")
def standardized(equation: Equation) -> Equation:
    """Give each column on the modelled side a mean of 0 and a standard deviation of 1."""
    columns = equation.inputs
    if shared := [name for name in names_in(equation.observed) if name in columns]:
        raise UsageError(f"--standardize cannot scale {listing(shared)}, which is on both sides.")
    data, scaling, as_read = dict(equation.data), {}, {}
    for name in columns:
        scale = MeanAndSd(float(data[name].mean()), float(data[name].std()))
        if data[name].min() == data[name].max() or not 0 < scale.sd < math.inf:
            fault = "has the same value in every row" if scale.sd < math.inf else "is too large"
            raise DataError(f"{equation.source}: '{name}' {fault}, so it cannot be standardized.")
        data[name], scaling[name] = scale.apply(data[name]), scale
        as_read[symbol(name)] = symbol(name) * number(scale.sd) + number(scale.mean)
    weighting = equation.weighting
    if weighting:  # 1/x^2 is meant of x as it stands in the table
        weighting = weighting._replace(formula=weighting.formula.substituted(as_read))
    return replace(equation, data=data, scaling=scaling, weighting=weighting)


def with_reductions_fixed(root: Node, values: Mapping[str, Any], rows: int) -> Node:
    """Put its number in place of each `mean` and `sum` that `values` are enough to work out.

    Inside an equation they are facts of the whole table, whichever rows are at hand.
    """

    def fixed(node: Node) -> Node:
        is_known = node.op in REDUCTIONS and node.uses_only(values)
        return number(float(evaluate(node, values, rows))) if is_known else node

    return root.rewritten(fixed)
