"""AdaBoost round by round: the weights, each learner's regions, and their combined vote."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gdcli.boosting.model.decision import decide
from gdcli.boosting.result import TrainingResult
from gdcli.boosting.steps import ClassStep
from gdcli.data.columns import Floats, Mask
from gdcli.errors import plural
from gdcli.views.charts.boost.axes import columns_asked
from gdcli.views.charts.boost.plane import Plane, RunningScores, learner_caption
from gdcli.views.charts.framing import Window
from gdcli.views.charts.picture import GREY, Caption, Layer, Panel, Regions

_MOST_RINGS = 60  # around the combined classifier's mistakes; more would bury its regions


def round_panel(result: TrainingResult, number: int | None, window: Window) -> Panel:
    """Of one round, or with no `number` of each round in turn."""
    plane = Plane(result, _features(result, number or 1), window)

    def layers(step: int) -> list[Layer]:
        if not step:
            starting = Caption("The starting weights", is_title=True)
            return [*plane.dots(_weights_before(result, 1)), starting]
        found = _step(result, step)
        figures = f"Round {step}:  ε = {found.error:.4f},  α = {found.alpha:.4f}"
        captions = Caption(figures, is_title=True), learner_caption(result, step)
        return [*_round_layers(result, plane, step), *captions]

    return plane.panel("", layers(number)) if number else plane.panel("", [], layers)


def classifier_panel(result: TrainingResult, window: Window) -> Panel:
    model, rows = result.ensemble, result.sample
    plane = Plane(result, range(len(rows.columns)), window)
    grid = plane.grid([term.learner for term in model.terms])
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
        return _step(result, number - 1).sample_weights
    given = result.sample.weights
    return None if given is None else given / given.mean()


def _step(result: TrainingResult, number: int) -> ClassStep:
    step = result.rounds[number - 1]
    assert isinstance(step, ClassStep)
    return step
