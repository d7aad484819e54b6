"""An equation with its fitted parameters, ready for new rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from gdcli.data.columns import DAY, Floats, Form
from gdcli.data.schema import Schema
from gdcli.descent.problem import Formula
from gdcli.descent.verdict.diagnosis import Diagnosis
from gdcli.errors import UsageError
from gdcli.expression.program import array_program
from gdcli.expression.rounding import stabilise, stable_gradient
from gdcli.expression.tree import Node
from gdcli.fitting.equation import Equation, MeanAndSd, quality_of, with_reductions_fixed
from gdcli.fitting.losses import LeastSquares, Loss
from gdcli.fitting.quality import FitQuality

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
    schema: Schema  # its features are the columns on the right
    ranges: Mapping[str, tuple[float, float]]  # the least and the largest value that were fitted
    scaling: Mapping[str, MeanAndSd]

    @classmethod
    def of(cls, diagnosis: Diagnosis) -> Self:
        formula, point, quality = (
            diagnosis.run.problem.formula,
            diagnosis.point,
            quality_of(diagnosis),
        )
        if not (isinstance(formula, Equation) and formula.predicts_data and point and quality):
            raise UsageError("The run has not fitted an equation that predicts its left side.")
        parameters = dict(zip(formula.variables, point, strict=True))
        values = {**formula.data, **{name: np.float64(x) for name, x in parameters.items()}}
        left, right = formula.sides
        ranges = {}
        for name in (feature.name for feature in formula.schema.features):
            mean, sd = formula.scaling.get(name, MeanAndSd(0, 1))
            column = formula.data[name]
            ranges[name] = float(column.min() * sd + mean), float(column.max() * sd + mean)
        right = with_reductions_fixed(right, values, quality.rows)
        return cls(
            left, right, formula.loss, parameters, quality, formula.schema, ranges, formula.scaling
        )

    @property
    def has_intervals(self) -> bool:
        """They need the scatter about a least-squares minimum, with rows to spare."""
        return self.loss is LeastSquares and self.quality.covariance_root is not None

    def values(self, columns: Mapping[str, Floats]) -> Floats:
        """The right side. NaN where it has no value."""
        values = self._evaluate(columns, with_slopes=False)[0]
        return np.where(np.isfinite(values), values, np.nan)

    @np.errstate(all="ignore")
    def bounds(self, columns: Mapping[str, Floats], level: float) -> tuple[Floats, Floats]:
        """Of a new observation: value ± t × √(s² + gᵀCg), for the slopes g by the parameters."""
        from gdcli.expression.student import t_multiplier

        quality = self.quality
        values, *slopes = self._evaluate(columns, with_slopes=True)
        variance = quality.rmse**2 * quality.rows / quality.spare_rows
        # One column of the root at a time, and no matrix product, so that a row's bounds do not
        # depend on how many rows stand beside it.
        for column in zip(*quality.covariance_root or (), strict=True):
            variance = variance + sum(map(np.multiply, slopes, column)) ** 2
        margin = t_multiplier(level, quality.spare_rows) * np.sqrt(variance)
        margin = np.where(np.isfinite(values + margin), margin, np.nan)
        return values - margin, values + margin

    @np.errstate(all="ignore")
    def _evaluate(self, columns: Mapping[str, Floats], with_slopes: bool) -> list[Floats]:
        inputs = [
            self.scaling[name].apply(columns[name]) if name in self.scaling else columns[name]
            for name in self.ranges
        ]
        right, names = stabilise(self.right), list(self.parameters)
        slopes = stable_gradient(right, names) if with_slopes else []
        program = array_program([right, *slopes], [*names, *self.ranges])
        outputs = program(1, *map(np.float64, self.parameters.values()), *inputs)
        # A missing cell leaves no answer, even where x^0 or 1^x would give one.
        is_missing = np.isnan(inputs).any(axis=0)
        return [np.where(is_missing, np.nan, output) for output in outputs]


def check_can_be_saved(formula: Formula) -> None:
    if not (isinstance(formula, Equation) and formula.predicts_data):
        raise UsageError(
            "--save needs an equation with all its parameters on one side, to predict the other.",
            'For example: gdcli descend "y = m*x + b" --data FILE --save fit.json',
        )


def plain_unit(form: Form | None) -> int:
    """What a column's values are divided by."""
    return DAY if form and form.scale in ("date", "datetime") else 1
