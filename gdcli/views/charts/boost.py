"""The panels of a training run."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gdcli.boosting.adaboost import AdaBoostRound
from gdcli.boosting.losses import ADABOOST, GradientLoss, Loss
from gdcli.boosting.measures import ClassEvaluation, NumberEvaluation, Ranking
from gdcli.boosting.model import decide
from gdcli.boosting.result import TrainingResult
from gdcli.boosting.training import Training
from gdcli.data.columns import Floats, Integers, Mask, sample_rows
from gdcli.data.schema import Schema
from gdcli.errors import plural
from gdcli.views.charts.model import importance_panel
from gdcli.views.charts.picture import (
    GREY,
    INK,
    VIOLET,
    Animation,
    Caption,
    Layer,
    Panel,
    PanelMaker,
    Regions,
    Series,
    Shades,
    Timeline,
    diagonal,
    heads,
    zero_line,
)
from gdcli.views.charts.plane import CellGrid, Plane, RunningScores, columns_asked, learner_caption
from gdcli.views.charts.scales import Window, finite, label_number, padded_range, thinned
from gdcli.views.text import brief

_MOST_RINGS = 60  # around the combined classifier's mistakes; more would bury its regions
_TREE, _SUM = 1, 0  # their colours
_FEW_ROUNDS = 30
_ALL_ROUNDS = 6  # a run of up to this many shows each
_STILL_PANELS = 6  # a longer one shows as many of its first rounds as fill two rows
_MOST_MOVING_ROWS = 400  # more would make a page too large

RoundPanel = Callable[[TrainingResult, int | None, Window], Panel]


def round_panel(result: TrainingResult, number: int | None, window: Window) -> Panel:
    """Of one round, or with no `number` of each round in turn."""
    plane = Plane(result, _features(result, number or 1), window)

    def layers(step: int) -> list[Layer]:
        if not step:
            starting = Caption("The starting weights", is_title=True)
            return [*plane.dots(_weights_before(result, 1)), starting]
        found = result.rounds[step - 1]
        assert isinstance(found, AdaBoostRound)
        figures = f"Round {step}:  ε = {found.error:.4f},  α = {found.alpha:.4f}"
        captions = Caption(figures, is_title=True), learner_caption(result, step)
        return [*_round_layers(result, plane, step), *captions]

    return plane.panel("", layers(number)) if number else plane.panel("", [], layers)


def classifier_panel(result: TrainingResult, window: Window) -> Panel:
    model, rows = result.ensemble, result.sample
    plane = Plane(result, range(len(rows.columns)), window)
    grid = plane.grid([term.learner for term in model.terms], model.linear)
    of_cells, of_rows = RunningScores(model, grid.columns), RunningScores(model, rows.columns)

    def moment(rounds: int) -> list[Layer]:
        if not rounds:
            return []
        # The cutoff was chosen for the finished model's probabilities.
        cutoff = model.cutoff if rounds == len(model.terms) else None
        total = sum(term.alpha for term in model.terms[:rounds])
        cells, guesses = (
            decide(scores.after(rounds), total, model.calibration, cutoff)
            for scores in (of_cells, of_rows)
        )
        wrong = guesses != rows.labels
        drawn = " drawn" * (len(rows) < len(result.row_numbers))
        count = f"{wrong.sum():,} of {plural(len(rows), 'row')}{drawn} wrong"
        rings = [plane.rings(wrong)] if 0 < wrong.sum() <= _MOST_RINGS else []
        regions = Regions(grid.x, grid.y, cells.reshape(grid.shape))
        return [regions, *rings, Caption(f"After {plural(rounds, 'round')}: {count}")]

    return plane.panel("The combined classifier", plane.dots(), moment)


def _round_layers(result: TrainingResult, plane: Plane, number: int) -> Iterator[Layer]:
    """With more than two classes, a row is wrong if the learner votes against its class."""
    learner, rows = result.rounds[number - 1].learner, result.sample
    if {*columns_asked(learner)} <= {plane.x.index, plane.y.index}:
        grid = plane.grid([learner])
        favoured = _favoured(learner.predict(grid.columns))
        # A side that is for several classes, or none, is grey. Each such side has its own code.
        patterns = np.unique(favoured, axis=0, return_inverse=True)[1].ravel()
        codes = np.where(favoured.sum(axis=1) == 1, favoured.argmax(axis=1), GREY - patterns)
        yield Regions(grid.x, grid.y, codes.reshape(grid.shape))
    weights = _weights_before(result, number)
    yield from plane.dots(weights)
    right = _favoured(learner.predict(rows.columns))[np.arange(len(rows)), rows.labels]
    yield plane.rings(~right, weights)
    yield Series(np.zeros(0), np.zeros(0), "dots", GREY, "size = weight")  # for the legend


def _features(result: TrainingResult, number: int) -> Sequence[int]:
    """Of a wide table, the two that a round asks about first, or else the most important."""
    features = range(len(result.sample.columns))
    if len(features) <= 2:
        return features
    asked = columns_asked(result.rounds[number - 1].learner)
    return list(dict.fromkeys([*asked, *result.ensemble.importance(), *features]))[:2]


def _favoured(votes: NDArray[Any]) -> Mask:
    """[row, class]. Two classes share one vote."""
    return (np.hstack([-votes, votes]) if votes.shape[1] == 1 else votes) > 0


def _weights_before(result: TrainingResult, number: int) -> Floats | None:
    if number > 1:
        return result.rounds[number - 2].sample_weights
    given = result.sample.weights
    return None if given is None else given / given.mean()


def residual_panel(result: TrainingResult, number: int | None, window: Window) -> Panel:
    """Of one round, or with no `number` of each round in turn. All rounds share one scale."""
    model, rows = result.ensemble, result.sample
    asked = columns_asked(model.terms[(number or 1) - 1].learner)
    plane = Plane(result, asked[:1] or [0], Window(window.x))
    scores, loss = RunningScores(model, rows.columns), model.loss
    assert isinstance(loss, GradientLoss)

    def residuals_after(rounds: int) -> Floats:
        return -loss.slopes(loss.targets(rows), scores.after(rounds))[0][:, 0]

    def layers(step: int) -> list[Layer]:
        residuals = residuals_after(max(step - 1, 0))
        found: list[Layer] = [Series(plane.places[0], residuals, "dots", GREY, "residual")]
        if not step:
            return [*found, Caption("The first residuals", is_title=True)]
        learner = model.terms[step - 1].learner
        if {*columns_asked(learner)} <= {plane.x.index}:
            grid = plane.grid([learner])
            found.append(_staircase(grid, learner.predict(grid.columns), _TREE, "the round's tree"))
        else:
            outputs = learner.predict(rows.columns)[:, 0]
            found.append(Series(plane.places[0], outputs, "dots", _TREE, "the round's tree"))
        return [*found, Caption(f"Round {step}", is_title=True), learner_caption(result, step)]

    zero = zero_line(plane.x.limits)
    panel = plane.panel("", [zero, *layers(number)]) if number else plane.panel("", [zero], layers)
    first, values = residuals_after(0), model.trees[0][0].values
    y_range = padded_range(first, -first, values)
    return replace(panel, y_label="residual", y_range=y_range, y_ticks=())


def fit_panel(result: TrainingResult, window: Window) -> Panel:
    """A staircase over one column, or shades over two."""
    model, rows = result.ensemble, result.sample
    plane = Plane(result, range(len(rows.columns)), window)
    grid = plane.grid([term.learner for term in model.terms], model.linear)
    scores, limits = RunningScores(model, grid.columns), padded_range(rows.labels, margin=0)

    def moment(rounds: int) -> list[Layer]:
        caption = Caption(f"The start, and {plural(rounds, 'tree')}")
        sums = model.numbers(scores.after(rounds))[:, None]
        if len(rows.columns) == 1:
            return [_staircase(grid, sums, _SUM, "prediction"), caption]
        name = f"predicted {result.schema.target.name}"
        return [Shades(grid.x, grid.y, sums.reshape(grid.shape), limits, name), caption]

    return plane.panel("The combined model", [Series(*plane.places, "dots", INK, "rows")], moment)


def _staircase(grid: CellGrid, outputs: NDArray[Any], colour: int, label: str) -> Series:
    return Series(np.repeat(grid.x, 2)[1:-1], np.repeat(outputs[:, 0], 2), "line", colour, label)


def error_panel(result: TrainingResult, numbers: Integers) -> Panel:
    """In colours that no class has. Violet always stands for unseen rows."""
    steps = [result.rounds[number - 1] for number in numbers]
    measure = result.plan.loss.measure
    train = np.array([step.train_error for step in steps])
    lines = [Series(numbers, train, "trail", INK, f"training {measure}", steps=numbers)]
    if steps[0].test_error is not None:
        test = np.array([step.test_error for step in steps])
        lines.append(Series(numbers, test, "trail", VIOLET, f"test {measure}", steps=numbers))
    layers, top = list(lines), finite(*(line.y for line in lines)).max(initial=0)
    if len(bounds := np.array([step.bound for step in steps if isinstance(step, AdaBoostRound)])):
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
    limits, figures = padded_range(actual, predicted), f"RMSE = {label_number(evaluation.error)}"
    if not np.isnan(evaluation.r_squared):
        figures += f",  R² = {label_number(evaluation.r_squared, 4)}"
    layers: list[Layer] = [
        diagonal(limits),
        Series(actual, predicted, "dots", VIOLET if is_unseen else INK),
        Caption(figures),
    ]
    title = f"Predictions for {'unseen' if is_unseen else 'training'} rows"
    return Panel(title, f"actual {target}", f"predicted {target}", layers, limits, limits)


def _method(loss: Loss) -> str:
    if loss == ADABOOST:
        return "AdaBoost"
    return "Gradient boosting" if loss.has_classes else "Boosted regression"


def _round_panel_for(schema: Schema, loss: Loss) -> RoundPanel | None:
    """Residuals can be drawn only where a row has one."""
    if loss == ADABOOST:
        return round_panel
    return residual_panel if schema.votes == 1 else None


def possible_panels(training: Training) -> list[str]:
    """Known before the run."""
    schema, options = training.table.schema, training.options
    has_rounds = bool(_round_panel_for(schema, training.plan.loss))
    is_flat = len(schema.features) <= 2
    return [
        *["rounds"] * has_rounds,
        *["round"] * (has_rounds and is_flat),
        *["classifier" if schema.classes else "fit"] * is_flat,
        "error",
        *["roc"] * ((options.has_unseen_rows or options.auto) and len(schema.classes) == 2),
        *["predicted"] * (not schema.classes),
        "importance",
    ]


def training_animation(result: TrainingResult) -> Animation:
    """Only on one or two columns can the whole model be seen."""
    schema, rounds, is_flat = result.schema, len(result.rounds), len(result.sample.columns) <= 2
    numbers, evaluation = 1 + thinned(rounds), result.checked or result.seen
    one_round = _round_panel_for(schema, result.plan.loss)
    whole: dict[str, PanelMaker] = {}
    if is_flat:
        name, make = ("classifier", classifier_panel) if schema.classes else ("fit", fit_panel)
        whole[name] = lambda window: [make(result, window)]
    whole["error"] = lambda _: [error_panel(result, numbers)]
    if isinstance(evaluation, ClassEvaluation) and (ranking := evaluation.ranking):
        whole["roc"] = lambda _: [roc_panel(ranking, schema.classes[1])]
    if isinstance(evaluation, NumberEvaluation):
        is_unseen = result.checked is not None
        whole["predicted"] = lambda _: [predicted_panel(evaluation, is_unseen, schema.target.name)]

    first = range(1, 1 + (rounds if rounds <= _ALL_ROUNDS else _STILL_PANELS - len(whole)))
    panels: dict[str, PanelMaker] = {}
    if one_round:
        panels["rounds"] = lambda window: [one_round(result, n, window) for n in first]
    if one_round and is_flat:
        panels["round"] = lambda window: [one_round(result, None, window)]
    panels |= whole | {"importance": lambda _: [importance_panel(result.ensemble)]}
    still = moving = [*whole, "importance"]
    if is_flat:
        still = ["rounds", *whole]
        moving = [*["round"] * (len(result.sample) <= _MOST_MOVING_ROWS), *whole]
    title = f"{_method(result.plan.loss)} on {schema.target.name}"
    timeline = Timeline("round", [0, *numbers.tolist()], f"after {plural(rounds, 'round')}")
    return Animation(title, timeline, panels, still, moving)
