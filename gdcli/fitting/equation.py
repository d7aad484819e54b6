"""An equation to be fitted to a table: a formula whose function is the loss of its two sides."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.objective import DType
from gdcli.descent.problem import Formula
from gdcli.descent.verdict import Verdict
from gdcli.descent.verdict.diagnosis import Diagnosis
from gdcli.errors import DataError, UsageError, listing
from gdcli.expression.program import evaluate
from gdcli.expression.tree import REDUCTIONS, Node, names_in, number, rewrite
from gdcli.fitting.losses import Loss
from gdcli.fitting.quality import FitQuality

if TYPE_CHECKING:
    from gdcli.data.schema import Schema


class MeanAndSd(NamedTuple):
    mean: float
    sd: float  # with n as the divisor

    def apply(self, values: Floats) -> Floats:
        return (values - self.mean) / self.sd


@dataclass(frozen=True, kw_only=True)
class Equation(Formula):
    observed: Node  # the side without parameters, if there is one
    modelled: Node
    loss: type[Loss]
    schema: "Schema"  # how its columns were read, for a saved fit
    scaling: Mapping[str, MeanAndSd] = field(default_factory=dict)  # already applied to `data`

    @property
    def sides(self) -> tuple[Node, Node]:
        return self.observed, self.modelled

    @property
    def predicts_data(self) -> bool:
        """Whether its observed side has no parameter."""
        return self.data.keys() >= {*names_in(self.observed)}

    def objective(self, dtype: DType, maximize: bool) -> Loss:
        if maximize:
            raise UsageError(
                "--maximize cannot be used to fit an equation: its error has no maximum."
            )
        if dtype is np.float64:
            return self.precise
        return self.loss(*self.sides, self.variables, self.data, dtype)

    @cached_property
    def precise(self) -> Loss:
        """In float64. All runs share it, and the search for their start does too."""
        return self.loss(*self.sides, self.variables, self.data)


def quality_of(diagnosis: Diagnosis) -> FitQuality | None:
    """How well a run's end fits, if it fitted an equation that has a value there."""
    loss, point = diagnosis.run.problem.precise, diagnosis.point
    if not isinstance(loss, Loss) or point is None:
        return None
    return loss.quality(point, at_minimum=diagnosis.verdict is Verdict.MINIMUM)


def scaling_of(formula: Formula) -> Mapping[str, MeanAndSd]:
    return formula.scaling if isinstance(formula, Equation) else {}


@np.errstate(over="ignore", invalid="ignore")
def standardized(formula: Formula) -> Equation:
    """Give each column on the modelled side a mean of 0 and a standard deviation of 1."""
    if not isinstance(formula, Equation):
        raise UsageError(
            "--standardize needs an equation, whose right side shows the columns to scale.",
            'Type one such as "y = m*x + b". For logistic regression, add --loss log.',
        )
    columns = [name for name in names_in(formula.modelled) if name in formula.data]
    if shared := [name for name in names_in(formula.observed) if name in columns]:
        raise UsageError(f"--standardize cannot scale {listing(shared)}, which is on both sides.")
    data, scaling = dict(formula.data), {}
    for name in columns:
        scale = MeanAndSd(float(data[name].mean()), float(data[name].std()))
        if data[name].min() == data[name].max() or not 0 < scale.sd < math.inf:
            fault = "has the same value in every row" if scale.sd < math.inf else "is too large"
            raise DataError(f"{formula.source}: '{name}' {fault}, so it cannot be standardized.")
        data[name], scaling[name] = scale.apply(data[name]), scale
    return replace(formula, data=data, scaling=scaling)


def needs_an_equation() -> UsageError:
    return UsageError(
        "--loss needs an equation and --data.",
        'For example: gdcli descend "passed = sigmoid(w*hours + b)" --data FILE --loss log',
    )


def with_reductions_fixed(root: Node, values: Mapping[str, Any], rows: int) -> Node:
    """Put its number in place of each `mean` and `sum` that `values` are enough to work out.

    Inside an equation they are facts of the whole table, whichever rows are at hand.
    """

    def fixed(node: Node) -> Node:
        is_known = node.op in REDUCTIONS and values.keys() >= {*names_in(node)}
        return number(float(evaluate(node, values, rows))) if is_known else node

    return rewrite(root, fixed)
