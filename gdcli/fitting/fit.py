"""An equation with its fitted parameters, ready for new rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from gdcli.data.columns import DAY, Floats, Form
from gdcli.data.schema import Schema
from gdcli.descent.problem import Formula
from gdcli.descent.verdict.diagnosis import Diagnosis
from gdcli.errors import UsageError
from gdcli.expression.program import array_program
from gdcli.expression.rounding import stabilise, stable_gradient
from gdcli.expression.tree import ONE, Node, names_in
from gdcli.fitting.equation import Equation, MeanAndSd, substituted, with_reductions_fixed
from gdcli.fitting.judgement import judgement_of
from gdcli.fitting.losses import LeastSquares, Loss, Weighting
from gdcli.fitting.quality import FitQuality, Remarks

Columns = Mapping[str, Floats]

# An equation counts dates in days, so that rates are per day. The reader holds seconds.
UNIT_NAMES = {
    "date": "days since 1970-01-01",
    "datetime": "days since 1970-01-01",
    "time": "seconds since midnight",
}


@dataclass(frozen=True)
class FittedEquation:
    """Columns are given in the table's own units, and dates in days."""

    left: Node
    right: Node
    loss: type[Loss]
    parameters: Mapping[str, float]
    quality: FitQuality
    remarks: Remarks
    schema: Schema  # its features are the columns on the right, and then any others in use
    ranges: Mapping[str, tuple[float, float]]  # the least and the largest value that were fitted
    scaling: Mapping[str, MeanAndSd]
    weighting: Weighting | None
    penalty: Node | None

    @classmethod
    def of(cls, diagnosis: Diagnosis) -> Self:
        formula, point = diagnosis.run.problem.formula, diagnosis.point
        judgement = judgement_of(diagnosis)
        if not (isinstance(formula, Equation) and formula.predicts_data and point and judgement):
            raise UsageError("The run has not fitted an equation that predicts its left side.")
        parameters = dict(zip(formula.variables, point, strict=True))
        values = {**formula.data, **{name: np.float64(x) for name, x in parameters.items()}}
        left, right = (with_reductions_fixed(x, values, formula.misfit.rows) for x in formula.sides)
        ranges = {}
        for name in formula.inputs:
            mean, sd = formula.scaling.get(name, MeanAndSd(0, 1))
            column = formula.data[name]
            ranges[name] = float(column.min() * sd + mean), float(column.max() * sd + mean)
        return cls(
            left=left,
            right=right,
            loss=formula.loss,
            parameters=parameters,
            quality=judgement.quality,
            remarks=judgement.remarks,
            schema=formula.schema,
            ranges=ranges,
            scaling=formula.scaling,
            weighting=formula.weighting,
            penalty=formula.penalty,
        )

    @property
    def has_intervals(self) -> bool:
        """They need the scatter about a least-squares minimum, with rows to spare."""
        return self.loss is LeastSquares and self.quality.covariance_root is not None

    @property
    def error_columns(self) -> list[str]:
        """Those that a new row's error depends on, besides the ones on the right."""
        names = names_in(self._root_weight)
        return [name for name in names if name not in (*self.ranges, *self.parameters)]

    def values(self, columns: Columns) -> Floats:
        """The right side. NaN where it has no value."""
        (values,) = self._evaluate(columns, [stabilise(self.right)])
        return np.where(np.isfinite(values), values, np.nan)

    @cached_property
    def _root_weight(self) -> Node:
        """A weight such as 1/y^2 takes the prediction for y."""
        known = {self.left.name: stabilise(self.right)} if self.left.op == "name" else {}
        return substituted(self.weighting.root, known) if self.weighting else ONE

    @np.errstate(all="ignore")
    def bounds(self, columns: Columns, level: float, of_curve: bool = False) -> list[Floats]:
        """Of a new observation: value ± t × √(s²/w + gᵀCg), for the slopes g by the parameters."""
        right, quality = stabilise(self.right), self.quality
        trees = [right, ONE if of_curve else self._root_weight]
        values, root, *slopes = self._evaluate(
            columns, [*trees, *stable_gradient(right, list(self.parameters))]
        )
        variance = np.where(root > 0, 0 if of_curve else quality.variance / root**2, np.nan)
        # One column of the root at a time, and no matrix product, so that a row's bounds do not
        # depend on how many rows stand beside it.
        for column in zip(*quality.covariance_root or (), strict=True):
            variance = variance + sum(map(np.multiply, slopes, column)) ** 2
        margins = quality.multiplier(level) * np.sqrt(variance)
        margins = np.where(np.isfinite(values + margins), margins, np.nan)
        return [values - margins, values + margins]

    @np.errstate(all="ignore")
    def _evaluate(self, columns: Columns, trees: Sequence[Node]) -> list[Floats]:
        inputs = {
            name: self.scaling[name].apply(x) if name in self.scaling else x
            for name, x in columns.items()
        }
        program = array_program(trees, [*self.parameters, *inputs])
        outputs = program(1, *map(np.float64, self.parameters.values()), *inputs.values())
        # A missing cell leaves no answer, even where x^0 or 1^x would give one.
        is_missing = np.isnan(sum(inputs[name] * 0 for name in self.ranges))
        return [np.where(is_missing, np.nan, output) for output in outputs]


class Fits(NamedTuple):
    """What a file holds: one equation with an empty label, or one for each group."""

    equations: Mapping[str, FittedEquation]
    by: str | None = None

    @property
    def first(self) -> FittedEquation:
        """All have the same columns and parameters."""
        return next(iter(self.equations.values()))

    def range_of(self, name: str) -> tuple[float, float]:
        lows, highs = zip(*(fit.ranges[name] for fit in self.equations.values()), strict=True)
        return min(lows), max(highs)


def check_can_be_saved(formula: Formula) -> None:
    if not (isinstance(formula, Equation) and formula.predicts_data):
        raise UsageError(
            "--save needs an equation with all its parameters on one side, to predict the other.",
            'For example: gdcli descend "y = m*x + b" --data FILE --save fit.json',
        )


def plain_unit(form: Form | None) -> int:
    """What a column's values are divided by."""
    return DAY if form and form.scale in ("date", "datetime") else 1
