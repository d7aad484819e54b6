"""AdaBoost round by round: the weights, each learner's regions, and their combined vote."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gdcli.boosting.learners.stump import Stump
from gdcli.boosting.model.decision import decide
from gdcli.boosting.result import TrainingResult
from gdcli.data.columns import Floats, Mask
from gdcli.errors import plural
from gdcli.views.boost.rules import rule
from gdcli.views.charts.boost.axes import columns_asked
from gdcli.views.charts.boost.plane import Plane, RunningScores
from gdcli.views.charts.framing import Window
from gdcli.views.charts.picture import GREY, Caption, Layer, Panel, Regions

_MOST_RINGS = 60  # around the combined classifier's mistakes; more would bury its regions


def round_panel(result: TrainingResult, number: int, window: Window) -> Panel:
    """On the columns that the round asks about, and then the model's most important."""
    features: Sequence[int] = range(len(result.sample.columns))
    if len(features) > 2:
        asked = columns_asked(result.rounds[number - 1].learner)
        features = list(dict.fromkeys([*asked, *result.ensemble.importance(), *features]))
    plane = Plane(result, features[:2], window)
    layers = [*_round_layers(result, plane, number), Caption(_rule(result, number))]
    return plane.panel(_figures(result, number), layers)


def current_round_panel(result: TrainingResult, window: Window) -> Panel:
    plane = Plane(result, range(len(result.sample.columns)), window)

    def moment(number: int) -> Sequence[Layer]:
        if not number:
            return [*plane.dots(_weights_before(result, 1)), Caption("The starting weights", True)]
        words = Caption(_figures(result, number), is_title=True), Caption(_rule(result, number))
        return [*_round_layers(result, plane, number), *words]

    return plane.panel("", [], moment)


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


def _favoured(votes: NDArray[Any]) -> Mask:
    """[row, class]. Two classes share one vote."""
    return (np.hstack([-votes, votes]) if votes.shape[1] == 1 else votes) > 0


def _weights_before(result: TrainingResult, number: int) -> Floats | None:
    if number > 1:
        return result.rounds[number - 2].sample_weights
    given = result.sample.weights
    return None if given is None else given / given.mean()


def _figures(result: TrainingResult, number: int) -> str:
    step = result.rounds[number - 1]
    return f"Round {number}:  ε = {step.error:.4f},  α = {step.alpha:.4f}"


def _rule(result: TrainingResult, number: int) -> str:
    learner = result.rounds[number - 1].learner
    if isinstance(learner, Stump):
        return rule(learner, result.schema).replace(" >= ", " ≥ ")
    return f"a tree with {len(learner.sizes)} leaves"
