"""The data of a fit, and the equation drawn through it."""

from collections.abc import Mapping, Sequence

import numpy as np

from gdcli.data.columns import Floats
from gdcli.descent.problem.definition import Problem
from gdcli.descent.problem.objective import Point
from gdcli.expression.numeric.program import evaluate
from gdcli.expression.syntax.printer import to_text
from gdcli.expression.tree import Node, first_reduction, names_in
from gdcli.views.charts.descend.tracks import Track
from gdcli.views.charts.picture import GREY, Panel, Series, padded_range

_MOST_DOTS = 2000


def fit_panel(problem: Problem, tracks: Sequence[Track], step: int) -> Panel:
    """Against the one input column, or else the observed values against the fitted ones."""
    formula, rows = problem.formula, problem.objective.rows
    assert formula.equation
    observed, modelled = formula.equation

    def values_of(side: Node, point: Point, columns: Mapping[str, Floats]) -> Floats:
        size = len(next(iter(columns.values())))
        parameters = dict(zip(formula.variables, np.array(point), strict=True))
        return np.broadcast_to(evaluate(side, {**parameters, **columns}, size), size)

    fits = [(track, point) for track in tracks if (point := track.point_at(step))]
    sample = np.linspace(0, rows - 1, min(rows, _MOST_DOTS)).astype(int)
    y = values_of(observed, fits[0][1] if fits else problem.start, formula.data)[sample]
    y_label, y_range = to_text(observed, 200) or "observed", padded_range(y)
    inputs = [name for name in names_in(modelled) if name in formula.data]
    if len(inputs) == 1 and not first_reduction(modelled):
        x = formula.data[inputs[0]]
        along = {inputs[0]: np.linspace(x.min(), x.max(), 400)}
        series = [Series(x[sample], y, "dots", len(tracks), "data")]
        for track, point in fits:
            curve = values_of(modelled, point, along)
            series.append(
                Series(along[inputs[0]], curve, "line", track.colour, track.label or "fit")
            )
        return Panel("The fit", inputs[0], y_label, series, y_range=y_range)
    series = [Series(np.array(y_range), np.array(y_range), "dashed", GREY, "a perfect fit")]
    for track, point in fits:
        fitted = values_of(modelled, point, formula.data)[sample]
        series.append(Series(fitted, y, "dots", track.colour, track.label or "rows"))
    return Panel("The fit", "fitted", y_label, series, None, padded_range(y, 0.2), y_range)
