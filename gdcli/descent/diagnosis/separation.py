"""Why a logistic loss may have no minimum: the model can split some rows' classes perfectly."""

import numpy as np

from gdcli.descent.problem.objective import Objective, Point
from gdcli.expression.numeric.program import evaluate
from gdcli.expression.tree import depending_on

_CERTAIN = 20  # log-odds beyond which a probability is 0 or 1 to eight digits
_SPENT = 1e-9  # of the loss at even odds: a gain that is not worth having


def separates_classes(objective: Objective, point: Point) -> bool:
    """For the end of a careful descent that found no minimum.

    It has brought the loss as low as it goes, and has done so by making some rows certain.
    """
    if not objective.rows:
        return False
    value, at_even_odds = objective.value(point), objective.value([0.0] * len(point))
    # A log loss is computed through softplus. Under other losses a row can be certain and wrong
    # with no slope to show for it, so only a perfect fit counts.
    logistic = ("softplus", "sigmoid") if value <= _SPENT * at_even_odds else ("softplus",)
    varying = depending_on(objective.variables, objective.tree)
    values = dict(zip(objective.variables, np.array(point), strict=True)) | objective.data
    log_odds = (evaluate(n.args[0], values, objective.rows) for n in varying if n.op in logistic)
    if not (value < at_even_odds and any(np.abs(z).max() > _CERTAIN for z in log_odds)):
        return False
    model = objective.quadratic(point)
    return abs(model.gain(model.to_stationary())) <= _SPENT * at_even_odds
