"""How good the model is: its error round by round, and on rows that it has not seen."""

import numpy as np

from gdcli.boosting.evaluation.measures import Ranking
from gdcli.boosting.evaluation.regression import NumberEvaluation
from gdcli.boosting.result import TrainingResult
from gdcli.boosting.steps import ClassStep
from gdcli.data.columns import Integers
from gdcli.data.sampling import sample_rows
from gdcli.views.charts.picture import (
    GREY,
    INK,
    VIOLET,
    Caption,
    Layer,
    Panel,
    Series,
    diagonal,
    heads,
)
from gdcli.views.charts.scales import finite, label_number, padded_range
from gdcli.views.number_text import brief

_FEW_ROUNDS = 30


def error_panel(result: TrainingResult, numbers: Integers) -> Panel:
    """In colours that no class has. Violet always stands for unseen rows."""
    steps = [result.rounds[number - 1] for number in numbers]
    measure = "error" if result.schema.classes else "RMSE"
    train = np.array([step.train_loss for step in steps])
    lines = [Series(numbers, train, "trail", INK, f"training {measure}", steps=numbers)]
    if steps[0].test_loss is not None:
        test = np.array([step.test_loss for step in steps])
        lines.append(Series(numbers, test, "trail", VIOLET, f"test {measure}", steps=numbers))
    layers, top = list(lines), finite(*(line.y for line in lines)).max(initial=0)
    if len(bounds := np.array([step.bound for step in steps if isinstance(step, ClassStep)])):
        layers.insert(0, Series(numbers, bounds, "dashed", GREY, "bound", steps=numbers))
        # Over many rounds the bound comes down by itself, and its start would squash the errors.
        in_view = bounds if numbers[-1] <= _FEW_ROUNDS else bounds[-1:]
        top = min(1, finite(in_view, 1.5 * top).max())

    def moment(number: int) -> list[Layer]:
        place = np.searchsorted(numbers, number)
        figures = ",  ".join(f"{line.label} {brief(line.y[place])}" for line in lines)
        return [*heads(lines, number), Caption(figures)] if number else []

    x_range, y_range = (
        padded_range([0, numbers[-1]], margin=0.04),
        padded_range([0, top or 1], margin=0.04),
    )
    return Panel(
        "Error per round", "round", measure, layers, x_range, y_range, moment, counts_x=True
    )


def roc_panel(ranking: Ranking, positive: str) -> Panel:
    false_alarms, hits = (shares[sample_rows(len(shares))] for shares in ranking.roc_curve)
    limits = padded_range([0, 1], margin=0.02)
    layers: list[Layer] = [
        diagonal((0, 1)),
        Series(false_alarms, hits, "line", VIOLET),
        Caption(f"AUC = {ranking.auc:.4f} for '{positive}'"),
    ]
    return Panel(
        "ROC curve on unseen rows",
        "false positive rate",
        "true positive rate",
        layers,
        limits,
        limits,
    )


def predicted_panel(evaluation: NumberEvaluation, is_unseen: bool, target: str) -> Panel:
    rows = sample_rows(len(evaluation.targets))
    actual, predicted = evaluation.targets[rows], evaluation.predictions[rows]
    limits, figures = padded_range(actual, predicted), f"RMSE = {label_number(evaluation.rmse)}"
    if not np.isnan(evaluation.r_squared):
        figures += f",  R² = {label_number(evaluation.r_squared, 4)}"
    layers: list[Layer] = [
        diagonal(limits),
        Series(actual, predicted, "dots", VIOLET if is_unseen else INK),
        Caption(figures),
    ]
    title = f"Predictions for {'unseen' if is_unseen else 'training'} rows"
    return Panel(title, f"actual {target}", f"predicted {target}", layers, limits, limits)
