"""`--standardize`: give each column on the right a mean of 0 and a standard deviation of 1."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gdcli.data.columns import Floats
from gdcli.errors import DataError, UsageError, listing
from gdcli.expression.tree import names_in

if TYPE_CHECKING:
    from gdcli.descent.problem.definition import Formula


class MeanAndSd(NamedTuple):
    mean: float
    sd: float  # with n as the divisor

    def apply(self, values: Floats) -> Floats:
        return (values - self.mean) / self.sd


@np.errstate(over="ignore", invalid="ignore")
def standardized(formula: "Formula") -> "Formula":
    if not formula.equation:
        raise UsageError(
            "--standardize needs an equation, whose right side shows the columns to scale.",
            'Type one such as "y = m*x + b". For logistic regression, add --loss log.',
        )
    observed, modelled = formula.equation.observed, formula.equation.modelled
    columns = [name for name in names_in(modelled) if name in formula.data]
    if shared := [name for name in names_in(observed) if name in columns]:
        raise UsageError(f"--standardize cannot scale {listing(shared)}, which is on both sides.")
    data, scaling = dict(formula.data), {}
    for name in columns:
        scale = MeanAndSd(float(data[name].mean()), float(data[name].std()))
        if data[name].min() == data[name].max() or not 0 < scale.sd < math.inf:
            fault = "has the same value in every row" if scale.sd < math.inf else "is too large"
            raise DataError(f"{formula.source}: '{name}' {fault}, so it cannot be standardized.")
        data[name], scaling[name] = scale.apply(data[name]), scale
    return replace(formula, data=data, scaling=scaling)
