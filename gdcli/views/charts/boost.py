"""The panels of a training run."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gdcli.boosting.adaboost import AdaBoostRound
from gdcli.boosting.losses import ADABOOST, GradientLoss, Loss
from gdcli.boosting.measures import ClassEvaluation, NumberEvaluation, Ranking
from gdcli.boosting.model import Ensemble, decide
from gdcli.boosting.result import TrainingResult
from gdcli.boosting.scorecard import Linear
from gdcli.data.columns import Column, Floats, Integers, Mask, NumberColumn, TextColumn, sample_rows
from gdcli.data.schema import Schema
from gdcli.errors import plural
from gdcli.trees.tree import Stump, Tree
from gdcli.views.boost.rounds import wording_of
from gdcli.views.charts.model import importance_panel
from gdcli.views.charts.picture import (
    GREY,
    INK,
    VIOLET,
    Animation,
    Axis,
    Caption,
    Field,
    Layer,
    Panel,
    PanelMaker,
    Series,
    Shades,
    Timeline,
    Window,
    diagonal,
    heads,
    zero_line,
)
from gdcli.views.charts.scales import Range, finite, label_number, padded_range, thinned, ticks_for
from gdcli.views.text import brief

_MOST_RINGS = 60  # around the combined classifier's mistakes; more would bury its regions
_TREE, _SUM = 1, 0  # their colours
_FEW_ROUNDS = 30
_ALL_ROUNDS = 6  # a run of up to this many shows each
_STILL_PANELS = 6  # a longer one shows as many of its first rounds as fill two rows
_MOST_MOVING_ROWS = 400  # more would make a page too large


def possible_panels(schema: Schema, loss: Loss, has_unseen_rows: bool) -> list[str]:
    """Known before the run. Only on one or two columns can the whole model be seen."""
    has_rounds = loss == ADABOOST or schema.votes == 1  # a row must have one residual to draw
    is_flat = len(schema.features) <= 2
    return [
        *["rounds"] * has_rounds,
        *["round"] * (has_rounds and is_flat),
        *["classifier" if schema.classes else "fit"] * is_flat,
        "error",
        *["roc"] * (has_unseen_rows and len(schema.classes) == 2),
        *["predicted"] * (not schema.classes),
        "importance",
    ]


def training_animation(result: TrainingResult) -> Animation:
    schema, loss, rounds = result.schema, result.plan.loss, len(result.rounds)
    numbers, evaluation = 1 + thinned(rounds), result.checked or result.seen
    ranking = evaluation.ranking if isinstance(evaluation, ClassEvaluation) else None
    names = possible_panels(schema, loss, has_unseen_rows=bool(ranking))
    whole = [name for name in names if name not in ("rounds", "round", "importance")]
    first = range(1, 1 + (rounds if rounds <= _ALL_ROUNDS else _STILL_PANELS - len(whole)))
    one_round = partial(_weights_panel if loss == ADABOOST else _residual_panel, result)
    makers: dict[str, PanelMaker] = {
        "rounds": lambda window: [_held_at(one_round(n, window), n) for n in first],
        "round": partial(one_round, 1),
        "classifier": partial(_classifier_panel, result),
        "fit": partial(_fit_panel, result),
        "error": lambda _: _error_panel(result, numbers),
        "roc": lambda _: _roc_panel(ranking, schema.classes[1]) if ranking else [],
        "predicted": lambda _: _predicted_panel(result),
        "importance": lambda _: importance_panel(result.ensemble),
    }
    still = moving = [*whole, "importance"]
    if len(schema.features) <= 2:
        still = ["rounds", *whole]
        moving = [*["round"] * (len(result.sample) <= _MOST_MOVING_ROWS), *whole]
    method = "Gradient boosting" if loss.has_classes else "Boosted regression"
    title = f"{'AdaBoost' if loss == ADABOOST else method} on {schema.target.name}"
    timeline = Timeline("round", [0, *numbers.tolist()], f"after {plural(rounds, 'round')}")
    return Animation(title, timeline, {name: makers[name] for name in names}, still, moving)


def _held_at(panel: Panel, step: int) -> Panel:
    return Panel(panel.title, panel.x, panel.y, panel.layers_at(step))


# How well the model does.


def _error_panel(result: TrainingResult, numbers: Integers) -> Panel:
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

    x = Axis("round", padded_range([0, numbers[-1]], margin=0.04), is_count=True)
    y = Axis(measure, padded_range([0, top or 1], margin=0.04))
    return Panel("Error per round", x, y, layers, moment)


def _roc_panel(ranking: Ranking, positive: str) -> Panel:
    false_alarms, hits = (shares[sample_rows(len(shares))] for shares in ranking.roc_curve)
    limits = padded_range([0, 1], margin=0.02)
    layers: list[Layer] = [
        diagonal((0, 1)),
        Series(false_alarms, hits, "line", VIOLET),
        Caption(f"AUC = {ranking.auc:.4f} for '{positive}'"),
    ]
    x, y = Axis("false positive rate", limits), Axis("true positive rate", limits)
    return Panel("ROC curve on unseen rows", x, y, layers)


def _predicted_panel(result: TrainingResult) -> Panel:
    evaluation, is_unseen = result.checked or result.seen, result.checked is not None
    assert isinstance(evaluation, NumberEvaluation)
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
    x, y = (Axis(f"{kind} {result.schema.target.name}", limits) for kind in ("actual", "predicted"))
    return Panel(f"Predictions for {'unseen' if is_unseen else 'training'} rows", x, y, layers)


# The training rows on two axes, and what learners say of each cell between them.


_MOST_EDGES = 200  # finer cells could not be seen
_MOST_NAMES = 14
_JITTER = 0.28  # of a band's width, each way
_GOLDEN = 0.618034  # steps of this size fill a band evenly
_FEW_ROWS = 30  # more get smaller dots, which are spread out within their class
_SIZE_LIMITS = (0.05, 10)  # so that no row vanishes, and none covers the panel


@dataclass(frozen=True)
class _ColumnAxis:
    """A column laid along an axis: numbers as they are, and text as one band for each value."""

    index: int | None  # among the features; None for the target
    column: Column
    limits: Range

    @classmethod
    def along(cls, index: int | None, column: Column, window: Range | None) -> "_ColumnAxis":
        if isinstance(column, NumberColumn):
            return cls(index, column, window or padded_range(column.values, margin=0.09))
        return cls(index, column, window or (-0.5, len(column.labels) - 0.5))

    def places(self, is_jittered: bool = True) -> Floats:
        """NaN where a cell is missing. Rows with the same text would hide each other."""
        if isinstance(column := self.column, NumberColumn):
            return column.values
        step = _GOLDEN if self.index else _GOLDEN**0.5  # so that two axes differ
        shifts = _JITTER * (2 * ((np.arange(len(column)) * step) % 1) - 1) * is_jittered
        return np.where(column.missing, np.nan, column.codes + shifts)

    @property
    def axis(self) -> Axis:
        if isinstance(column := self.column, NumberColumn):
            return Axis(column.name, self.limits, ticks_for(column.form, self.limits))
        named = list(enumerate(column.labels))
        return Axis(column.name, self.limits, named[:: 1 + (len(named) - 1) // _MOST_NAMES])

    def edges(self, learners: Sequence[Stump | Tree], linear: Linear) -> Floats:
        """Of the cells within which no learner changes its mind, or along a slope of small ones."""
        if isinstance(self.column, NumberColumn) and self.index in linear:
            return np.linspace(*self.limits, _MOST_EDGES)
        cuts: Sequence[float] = []
        if isinstance(self.column, NumberColumn):
            asked = (q for learner in learners for q in learner.questions if q.column == self.index)
            cuts = [question.threshold for question in asked if question.threshold is not None]
        elif self.index is not None:
            cuts = [code + 0.5 for code in range(len(self.column.labels) - 1)]
        edges = np.unique(np.clip([*self.limits, *cuts], *self.limits))
        return edges if len(edges) <= _MOST_EDGES else np.linspace(*self.limits, _MOST_EDGES)

    def cells_from(self, edges: Floats) -> Column:
        """A range includes its low end, so that is where a cell is judged."""
        if isinstance(self.column, NumberColumn):
            return NumberColumn(self.column.name, edges, self.column.form)
        codes = np.clip(np.floor(edges + 0.5), 0, len(self.column.labels) - 1)
        return replace(self.column, codes=codes.astype(int))


class _CellGrid(NamedTuple):
    x: Floats  # edges
    y: Floats
    columns: list[Column]  # a row for each cell

    def filled(self, values: NDArray[Any]) -> tuple[Floats, Floats, NDArray[Any]]:
        return self.x, self.y, values.reshape(len(self.y) - 1, len(self.x) - 1)

    def staircase(self, values: NDArray[Any], colour: int, label: str) -> Series:
        return Series(np.repeat(self.x, 2)[1:-1], np.repeat(values, 2), "line", colour, label)


class _Plane:
    def __init__(self, result: TrainingResult, features: Sequence[int], window: Window) -> None:
        """With one feature, the target takes the other axis."""
        self._rows = rows = result.sample
        name = result.schema.target.name
        target: Column = NumberColumn(name, rows.labels.astype(float))
        if rows.classes:
            target = TextColumn(name, rows.labels, rows.classes)
        self.x = _ColumnAxis.along(features[0], rows.columns[features[0]], window.x)
        self.y = _ColumnAxis.along(None, target, window.y)
        if len(features) > 1:
            self.y = _ColumnAxis.along(features[1], rows.columns[features[1]], window.y)
        self.places = self.x.places(), self.y.places(len(features) > 1 or len(rows) > _FEW_ROWS)

    def grid(self, learners: Sequence[Stump | Tree], linear: Linear | None = None) -> _CellGrid:
        """For learners that ask about no other columns than the plane's."""
        x = self.x.edges(learners, linear or {})
        y = self.y.edges(learners if self.y.index is not None else [], linear or {})
        across, up = np.meshgrid(x[:-1], y[:-1])
        columns = [self.x.cells_from(across.ravel())] * len(self._rows.columns)
        if self.y.index is not None:
            columns[self.y.index] = self.y.cells_from(up.ravel())
        return _CellGrid(x, y, columns)

    def dots(self, weights: Floats | None = None) -> list[Series]:
        """A dot's area is in proportion to its weight."""
        x, y = self.places
        return [
            Series(x[chosen], y[chosen], "dots", code, name, self._sizes(weights)[chosen])
            for code, name in enumerate(self._rows.classes)
            if (chosen := self._rows.labels == code).any()
        ]

    def rings(self, wrong: Mask, weights: Floats | None = None) -> Series:
        x, y = self.places
        return Series(x[wrong], y[wrong], "rings", INK, "wrong", self._sizes(weights)[wrong])

    def _sizes(self, weights: Floats | None) -> Floats:
        usual = min(1.0, (_FEW_ROWS / len(self._rows)) ** 0.5)
        sizes = usual * (np.ones(len(self._rows)) if weights is None else weights)
        return np.clip(sizes, *_SIZE_LIMITS)


def _columns_asked(learner: Stump | Tree) -> list[int]:
    """In the order of its questions."""
    asked = dict.fromkeys(question.column for question in learner.questions)
    return [column for column in asked if column is not None]


def _learner_caption(result: TrainingResult, number: int) -> Caption:
    words = wording_of(result.table).rule(result.rounds[number - 1].learner)
    # A rule spells its threshold to the last digit, which no eye needs in a picture.
    words = re.sub(r"\d+\.0*\d{8,}", lambda long: f"{float(long[0]):.7g}", words)
    return Caption(words.replace(" >= ", " ≥ "))


class _RunningScores:
    """Some rows' scores after any round. Going forward, each learner is applied only once."""

    def __init__(self, ensemble: Ensemble, columns: Sequence[Column]) -> None:
        self._ensemble, self._columns = ensemble, columns
        self._start = ensemble.scorecard_after(0).scores(columns)
        self._rounds, self._scores = 0, self._start

    def after(self, rounds: int) -> Floats:
        if rounds < self._rounds:
            self._rounds, self._scores = 0, self._start
        for learner, alpha in self._ensemble.terms[self._rounds : rounds]:
            self._scores = self._scores + alpha * learner.predict(self._columns)
        self._rounds = rounds
        return self._scores


def _weights_panel(result: TrainingResult, number: int, window: Window) -> Panel:
    """Each round of AdaBoost in turn, on the columns that suit round `number`."""
    plane = _Plane(result, _features(result, number), window)

    def moment(step: int) -> list[Layer]:
        if not step:
            starting = Caption("The starting weights", is_title=True)
            return [*plane.dots(_weights_before(result, 1)), starting]
        found = result.rounds[step - 1]
        assert isinstance(found, AdaBoostRound)
        figures = f"Round {step}:  ε = {found.error:.4f},  α = {found.alpha:.4f}"
        captions = Caption(figures, is_title=True), _learner_caption(result, step)
        return [*_round_layers(result, plane, step), *captions]

    return Panel("", plane.x.axis, plane.y.axis, [], moment)


def _classifier_panel(result: TrainingResult, window: Window) -> Panel:
    model, rows = result.ensemble, result.sample
    plane = _Plane(result, range(len(rows.columns)), window)
    grid = plane.grid([term.learner for term in model.terms], model.linear)
    of_cells, of_rows = _RunningScores(model, grid.columns), _RunningScores(model, rows.columns)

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
        regions = Field(*grid.filled(cells), "regions")
        return [regions, *rings, Caption(f"After {plural(rounds, 'round')}: {count}")]

    return Panel("The combined classifier", plane.x.axis, plane.y.axis, plane.dots(), moment)


def _round_layers(result: TrainingResult, plane: _Plane, number: int) -> Iterator[Layer]:
    """With more than two classes, a row is wrong if the learner votes against its class."""
    learner, rows = result.rounds[number - 1].learner, result.sample
    if {*_columns_asked(learner)} <= {plane.x.index, plane.y.index}:
        grid = plane.grid([learner])
        favoured = _favoured(learner.predict(grid.columns))
        # A side that is for several classes, or none, is grey. Each such side has its own code.
        patterns = np.unique(favoured, axis=0, return_inverse=True)[1].ravel()
        codes = np.where(favoured.sum(axis=1) == 1, favoured.argmax(axis=1), GREY - patterns)
        yield Field(*grid.filled(codes), "regions")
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
    asked = _columns_asked(result.rounds[number - 1].learner)
    return list(dict.fromkeys([*asked, *result.ensemble.importance(), *features]))[:2]


def _favoured(votes: NDArray[Any]) -> Mask:
    """[row, class]. Two classes share one vote."""
    return (np.hstack([-votes, votes]) if votes.shape[1] == 1 else votes) > 0


def _weights_before(result: TrainingResult, number: int) -> Floats | None:
    if number > 1:
        return result.rounds[number - 2].sample_weights
    given = result.sample.weights
    return None if given is None else given / given.mean()


def _residual_panel(result: TrainingResult, number: int, window: Window) -> Panel:
    """Each round in turn and on one scale, along the column that round `number` asks first."""
    model, rows = result.ensemble, result.sample
    asked = _columns_asked(model.terms[number - 1].learner)
    plane = _Plane(result, asked[:1] or [0], Window(window.x))
    scores, loss = _RunningScores(model, rows.columns), model.loss
    assert isinstance(loss, GradientLoss)

    def residuals_after(rounds: int) -> Floats:
        return -loss.slopes(loss.targets(rows), scores.after(rounds))[0][:, 0]

    def moment(step: int) -> list[Layer]:
        residuals = residuals_after(max(step - 1, 0))
        found: list[Layer] = [Series(plane.places[0], residuals, "dots", GREY, "residual")]
        if not step:
            return [*found, Caption("The first residuals", is_title=True)]
        learner, label = model.terms[step - 1].learner, "the round's tree"
        if {*_columns_asked(learner)} <= {plane.x.index}:
            grid = plane.grid([learner])
            found.append(grid.staircase(learner.predict(grid.columns)[:, 0], _TREE, label))
        else:
            outputs = learner.predict(rows.columns)[:, 0]
            found.append(Series(plane.places[0], outputs, "dots", _TREE, label))
        return [*found, Caption(f"Round {step}", is_title=True), _learner_caption(result, step)]

    first, values = residuals_after(0), model.trees[0][0].values
    y = Axis("residual", padded_range(first, -first, values))
    return Panel("", plane.x.axis, y, [zero_line(plane.x.axis)], moment)


def _fit_panel(result: TrainingResult, window: Window) -> Panel:
    """A staircase over one column, or shades over two."""
    model, rows = result.ensemble, result.sample
    plane = _Plane(result, range(len(rows.columns)), window)
    grid = plane.grid([term.learner for term in model.terms], model.linear)
    scores, limits = _RunningScores(model, grid.columns), padded_range(rows.labels, margin=0)

    def moment(rounds: int) -> list[Layer]:
        caption = Caption(f"The start, and {plural(rounds, 'tree')}")
        sums = model.numbers(scores.after(rounds))
        if len(rows.columns) == 1:
            return [grid.staircase(sums, _SUM, "prediction"), caption]
        name = f"predicted {result.schema.target.name}"
        return [Shades(*grid.filled(sums), limits, name), caption]

    dots = Series(*plane.places, "dots", INK, "rows")
    return Panel("The combined model", plane.x.axis, plane.y.axis, [dots], moment)
