"""How good the model is: its errors round by round."""

import math

import numpy as np

from gdcli.boosting.result import TrainingResult
from gdcli.data.columns import Integers
from gdcli.views.charts.picture import GREY, INK, VIOLET, Caption, Layer, Panel, Series, heads
from gdcli.views.charts.scales import finite, padded_range

_FEW_ROUNDS = 30


def error_panel(result: TrainingResult, numbers: Integers) -> Panel:
    """In colours that no class has."""
    steps = [result.rounds[number - 1] for number in numbers]
    train = np.array([step.train_error for step in steps])
    lines = [Series(numbers, train, "trail", INK, "training error", steps=numbers)]
    if steps[0].test_error is not None:
        test = np.array([step.test_error for step in steps])
        lines.append(Series(numbers, test, "trail", VIOLET, "test error", steps=numbers))
    bounds = math.sqrt(len(result.schema.classes) - 1) * np.cumprod([s.z for s in result.rounds])
    bound = Series(numbers, bounds[numbers - 1], "dashed", GREY, "bound", steps=numbers)
    # Over many rounds the bound comes down by itself, and its start would squash the errors.
    in_view = bound.y if numbers[-1] <= _FEW_ROUNDS else bound.y[-1:]
    top = min(1.0, finite(in_view, *(1.5 * line.y for line in lines)).max()) or 1.0

    def moment(number: int) -> list[Layer]:
        place = np.searchsorted(numbers, number)
        figures = ",  ".join(f"{line.label} {line.y[place]:.4f}" for line in lines)
        return [*heads(lines, number), Caption(figures)] if number else []

    x_range, y_range = padded_range([0, numbers[-1]], margin=0.04), (-0.03 * top, 1.05 * top)
    return Panel(
        "Error per round",
        "round",
        "error",
        [bound, *lines],
        x_range,
        y_range,
        moment,
        counts_x=True,
    )
