"""The panels of a training run."""

from gdcli.boosting.result import TrainingResult
from gdcli.errors import plural
from gdcli.views.charts.animation import Animation, PanelMaker
from gdcli.views.charts.boost.classes import classifier_panel, current_round_panel, round_panel
from gdcli.views.charts.boost.errors import error_panel
from gdcli.views.charts.model.importance import importance_panel
from gdcli.views.charts.picture import Timeline
from gdcli.views.charts.scales import thinned

_FIRST_ROUNDS, _ALL_ROUNDS = 4, 6  # a run as short as that is shown whole


def training_animation(result: TrainingResult) -> Animation:
    """Only on one or two columns can the whole model be seen."""
    rounds, is_flat = len(result.rounds), len(result.sample.columns) <= 2
    numbers, first = (
        1 + thinned(rounds),
        range(1, 1 + (rounds if rounds <= _ALL_ROUNDS else _FIRST_ROUNDS)),
    )
    panels: dict[str, PanelMaker] = {"rounds": lambda w: [round_panel(result, n, w) for n in first]}
    if is_flat:
        panels["round"] = lambda w: [current_round_panel(result, w)]
        panels["classifier"] = lambda w: [classifier_panel(result, w)]
    panels["error"] = lambda _: [error_panel(result, numbers)]
    panels["importance"] = lambda _: [importance_panel(result.ensemble)]
    still = moving = ["error", "importance"]
    if is_flat:
        still, moving = ["rounds", "classifier", "error"], ["round", "classifier", "error"]
    timeline = Timeline("round", [0, *numbers.tolist()], f"after {plural(rounds, 'round')}")
    return Animation(f"AdaBoost on {result.schema.target.name}", timeline, panels, still, moving)
