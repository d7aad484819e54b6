"""Pictures of training: the errors, and for one or two number columns the rows and regions."""

import math
from collections.abc import Sequence

import numpy as np

from gdcli.boosting.adaboost import winners
from gdcli.boosting.dataset import Dataset
from gdcli.boosting.model.ensemble import Ensemble
from gdcli.boosting.model.scoring import scorer_for
from gdcli.boosting.result import TrainingResult
from gdcli.boosting.steps import Step
from gdcli.data.columns import Floats, Integers, NumberColumn
from gdcli.errors import plural
from gdcli.views.charts.boost.axes import ticks_for
from gdcli.views.charts.picture import (
    GREY,
    Animation,
    Field,
    Panel,
    Picture,
    Range,
    Series,
    padded_range,
    thinned,
)

_MOST_STUMP_LINES = 30


def training_animation(result: TrainingResult) -> Animation:
    columns, steps, model = result.sample.columns, result.rounds, result.ensemble
    numeric = [column for column in columns if isinstance(column, NumberColumn)]

    def frame(rounds: int) -> Picture:
        panels = [_errors(steps[:rounds], len(model.schema.classes))]
        if len(numeric) == len(columns) <= 2:
            so_far = Ensemble(model.schema, model.terms[:rounds])
            panels.append(_regions(result.sample, numeric, so_far, steps[rounds - 1]))
        return Picture(f"AdaBoost on {model.schema.target.name}: {plural(rounds, 'round')}", panels)

    return Animation(frame, len(steps))


def _errors(steps: Sequence[Step], classes: int) -> Panel:
    shown = thinned(len(steps))
    # Of K classes, a wrong row holds at least 1/√(K-1) of its starting weight.
    bound = math.sqrt(classes - 1) * np.cumprod([step.z for step in steps])
    train = np.array([step.train_error for step in steps])
    series = [Series(shown + 1, train[shown], "path", 0, "training error")]
    if steps[0].test_error is not None:
        test = np.array([step.test_error for step in steps])
        series.append(Series(shown + 1, test[shown], "path", 1, "test error"))
    series.append(Series(shown + 1, bound[shown], "line", GREY, "exponential bound"))
    top = min(1.0, max(float(np.nanmax(line.y)) for line in series)) or 1.0
    return Panel(
        "Error per round",
        "round",
        "error",
        series,
        y_range=(-0.03 * top, 1.05 * top),
        counts_x=True,
    )


def _regions(
    sample: Dataset, columns: Sequence[NumberColumn], model: Ensemble, step: Step
) -> Panel:
    """With one column, each class has a line of its own."""
    assert step.sample_weights is not None
    classes, labels = model.schema.classes, sample.labels
    places = [column.values for column in columns] + [labels.astype(float)]
    limits = [padded_range(values) for values in places[: len(columns)]] + [
        (-0.7, len(classes) - 0.3)
    ]
    edges = [_edges(model, axis, limits[axis]) for axis in (0, 1)]
    sizes = step.sample_weights
    rows = [
        Series(places[0][chosen], places[1][chosen], "dots", code, name, sizes[chosen])
        for code, name in enumerate(classes)
        if (chosen := labels == code).any()
    ]
    return Panel(
        "Regions and rows",
        columns[0].name,
        columns[1].name if len(columns) == 2 else model.schema.target.name,
        [*_stump_lines(model, limits), *rows],
        Field("regions", edges[0], edges[1], _winners_between(model, edges)),
        limits[0],
        limits[1],
        x_ticks=ticks_for(columns[0].form, limits[0]),
        y_ticks=ticks_for(columns[1].form, limits[1])
        if len(columns) == 2
        else list(enumerate(classes)),
    )


def _edges(model: Ensemble, axis: int, limits: Range) -> Floats:
    cuts = [s.threshold for s, _ in model.terms if s.column == axis and s.threshold is not None]
    return np.unique(np.clip([*limits, *cuts], *limits))


def _winners_between(model: Ensemble, edges: Sequence[Floats]) -> Integers:
    """A range includes its low end, so each cell is judged at its lower left corner."""
    corners = np.meshgrid(edges[0][:-1], edges[1][:-1])
    scores = scorer_for(model).scores([NumberColumn("", values.ravel()) for values in corners])
    return winners(scores, model.total_alpha).reshape(corners[0].shape)


def _stump_lines(model: Ensemble, limits: Sequence[Range]) -> list[Series]:
    cuts = dict.fromkeys((s.column, s.threshold) for s, _ in model.terms if s.threshold is not None)
    lines: list[Series] = []
    for column, threshold in list(cuts)[:_MOST_STUMP_LINES]:
        across, along = np.full(2, threshold), np.array(limits[0 if column else 1])
        x, y = (along, across) if column else (across, along)
        lines.append(Series(x, y, "dashed", GREY, "" if lines else "stumps"))
    return lines
